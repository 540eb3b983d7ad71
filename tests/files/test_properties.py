"""Seeded properties: what must not change a result, and that no table gives a traceback."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import close, frame, scores

import ogive
from ogive.data import blocks

CASES = st.tuples(
    st.sampled_from([("rasch", 2), ("rasch", 3), ("2pl", 2), ("grm", 4)]),
    st.sampled_from([0, 0.15]),
    st.integers(0, 99),
)


def results(source, model):
    found = ogive.analyze(source, model, items={"item": [f"Q{n + 1}" for n in range(8)], "subscale": list("AB" * 4)})
    parts = (
        found.persons.sort("id").select("raw_score", "theta", "se"),
        found.items.select("difficulty", "difficulty_se", "infit"),
    )
    return np.concatenate(
        [part.to_numpy().ravel() for part in (*parts, found.subscores.scores.sort("id", "subscale")["augmented"])]
    )


@settings(max_examples=12)
@given(CASES, st.sampled_from(["csv", "parquet", "xlsx", "long", "parts"]))
def test_order_format_and_layout_change_nothing(case, form):
    (model, width), blanks, seed = case
    table = frame(scores(250, 8, model, width, blanks, seed))
    other = table.sample(fraction=1, shuffle=True, seed=seed).select(
        np.random.default_rng(seed).permutation(table.columns)
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"answers.{form}")
        if form == "long":
            path = other.unpivot(index="id", variable_name="item", value_name="resp").drop_nulls()
        elif form == "parts":
            path = Path(folder)
            other[:100].write_csv(path / "a.csv")
            other[100:].write_parquet(path / "b.parquet")
        else:
            getattr(other, f"write_{form.replace('xlsx', 'excel')}")(path)
        close(results(path, model), results(table, model), 1e-6)


@settings(max_examples=8)
@given(CASES, st.integers(100, 900))
def test_block_size_and_spilling_to_disk_change_nothing(case, cells):
    (model, width), blanks, seed = case
    table = frame(scores(250, 8, model, width, blanks, seed))
    whole = results(table, model)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_CELLS", cells)
        patch.setattr(blocks, "MEMORY_ANSWERS", 500)
        assert len(ogive.read_responses(table).blocks.sizes) > 1
        close(results(table, model), whole, 1e-4)


CELLS = st.sampled_from([*"0101010122", "", "", "A", "b", "9", "-1", "0.5", "NA", " ", '"', "1e999", "=1", "é", "key"])
HEADINGS = st.sampled_from(
    ["id", "item", "resp", "Q1", "Q2", "Q3", "q1", "", "total", "key", "a", "b", "model", "subscale"]
)


@settings(max_examples=250)
@given(st.lists(HEADINGS, max_size=5), st.lists(st.lists(CELLS, max_size=5), max_size=6), st.sampled_from(",;\t"))
def test_no_file_gives_a_traceback(header, rows, separator):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        path.write_text("\n".join(separator.join(row) for row in [header, *rows]), encoding="utf-8")
        for use in (
            ogive.analyze,
            ogive.load,
            lambda items: ogive.read_responses({"Q1": [0, 1], "0": [1, 0]}, items=items),
        ):
            with contextlib.suppress(ogive.InputError):
                assert use(path) is not None


@settings(max_examples=120)
@given(
    st.integers(0, 10**6),
    st.integers(1, 25),
    st.integers(1, 7),
    st.sampled_from(["rasch", "rsm", "2pl", "3pl", "grm", "gpcm"]),
)
def test_tiny_and_odd_data_gives_results_or_a_refusal(seed, n_persons, n_items, model):
    random = np.random.default_rng(seed)
    data = random.binomial(
        1 if "pl" in model else random.integers(1, 4), random.random((n_persons, 1)), (n_persons, n_items)
    ).astype(float)
    data[random.random(data.shape) < random.choice([0, 0.2, 0.6])] = np.nan
    options = {
        "items": pl.DataFrame(
            {"item": [f"Q{n + 1}" for n in range(n_items)], "subscale": random.choice(list("AB"), n_items)}
        ),
        "group": random.choice(list("xyz"), n_persons) if seed % 2 else None,
        "subscores": random.choice(["bayes", "summed", "summed-eap", "pattern-eap"]),
        "estimator": random.choice(["wle", "ml", "eap", "map"]),
        "blank": "missing",
    } | [{}, {"cut_theta": 0.0}, {"cut_score": 2}][seed % 3]
    with contextlib.suppress(ogive.InputError):
        found = ogive.analyze(frame(data), model, **options)
        measured = found.persons.filter(pl.col("flags") != "no_answers")
        assert (
            found.persons.height == n_persons and measured["theta"].is_finite().all() and not measured["se"].has_nulls()
        )
        assert found.items.height == n_items and found.summary["n_persons"] == n_persons
        if found.subscores:
            assert found.subscores.scores.drop_nulls("unaugmented")["augmented"].is_finite().all()
        if seed % 10 == 0:
            with tempfile.TemporaryDirectory() as folder:
                found.write(folder, candidate_reports=True)
