"""Simulated banks and data, and a way to run commands, for all the tests."""

import contextlib
import io
import itertools
import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import ogive
from ogive import cli

SAMPLES = Path(__file__).with_name("samples")


def bank_table(n_items, model="2pl", categories=2, seed=0):
    random = np.random.default_rng(seed)
    table = {"item": [f"Q{n + 1}" for n in range(n_items)], "model": [model] * n_items}
    if model not in ("rasch", "rsm"):
        table["discrimination"] = random.lognormal(0.2, 0.25, n_items)
    if model == "3pl":
        table["guessing"] = random.uniform(0.12, 0.25, n_items)
    centre = random.permutation(np.linspace(-1.3, 1.3, n_items))
    if categories == 2:
        return pl.DataFrame(table | {"difficulty": centre})
    steps = np.linspace(-1, 1, categories - 1) + random.uniform(-0.2, 0.2, (n_items, categories - 1)) * (model != "rsm")
    return pl.DataFrame(table | {f"threshold_{k + 1}": 0.6 * centre + own for k, own in enumerate(steps.T)})


def scores(n_persons, n_items, model="2pl", categories=2, blanks=0.0, seed=0, mean=0.0):
    random = np.random.default_rng(seed + 1000)
    bank, theta = bank_table(n_items, model, categories, seed), random.normal(mean, 1, n_persons)
    data = ogive.simulate(bank, theta=theta, seed=seed).to_numpy()
    data[random.random(data.shape) < blanks] = np.nan
    return data


def subscale_scores(n_persons, lengths, correlation, model="2pl", categories=2, seed=0):
    """Scores, each item's subscale, and the true abilities."""
    size = len(lengths)
    theta = np.random.default_rng(seed).multivariate_normal(
        np.zeros(size), correlation + (1 - correlation) * np.eye(size), n_persons
    )
    banks = [bank_table(length, model, categories, seed + v) for v, length in enumerate(lengths)]
    parts = [ogive.simulate(bank, theta=theta[:, v], seed=seed + 100 + v).to_numpy() for v, bank in enumerate(banks)]
    return np.hstack(parts), np.repeat(list("ABCDEFGH"[:size]), lengths).tolist(), theta


def frame(data, **columns):
    table = pl.DataFrame(data, [f"Q{n + 1}" for n in range(data.shape[1])], orient="row").fill_nan(None)
    table = table.cast(pl.Int64) if not np.nansum(data % 1) else table
    return pl.DataFrame({"id": [f"P{n + 1}" for n in range(len(data))]}).hstack(table).with_columns(**columns)


def keyed(data, seed=0):
    """Raw answers for 0/1 scores, and their items table."""
    random, letters = np.random.default_rng(seed), np.array(list("ABCD"))
    keys = random.integers(0, 4, data.shape[1])
    answers = letters[(keys + (data != 1) * random.integers(1, 4, data.shape)) % 4]
    names = [f"Q{n + 1}" for n in range(data.shape[1])]
    table = pl.DataFrame(
        {"id": [f"P{n + 1}" for n in range(len(data))]}
        | dict(zip(names, np.where(np.isnan(data), "", answers).T, strict=True))
    )
    return table.with_columns(pl.all().replace("", None)), pl.DataFrame({"item": names, "key": letters[keys]})


def every_pattern(curves):
    return np.array(list(itertools.product(*(range(top + 1) for top in curves.top))))


def likelihoods(curves, data, theta):
    """Persons by theta, the slow and plain way."""
    chances, out = curves.probabilities(np.asarray(theta, float)), np.ones((len(data), len(theta)))
    for item, column in enumerate(data.T):
        seen = np.isfinite(column)
        out[seen] *= chances[curves.offsets[item] + column[seen].astype(int)]
    return out


def notice(result, code):
    found = [own for own in result.notices if own.code == code]
    assert found, f"no {code} among {[own.code for own in result.notices]}"
    return found[0]


def codes(result):
    return {own.code for own in result.notices}


def close(found, wanted, tolerance):
    np.testing.assert_allclose(np.array(found, float), np.array(wanted, float), rtol=0, atol=tolerance)


def refused(*words):
    """Expects an InputError whose message holds all these words."""
    return pytest.raises(ogive.InputError, check=lambda error: all(word in str(error) for word in words))


def command(*arguments, status=0):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        found = cli.run([str(argument) for argument in arguments])
    assert found == status, err.getvalue()
    return SimpleNamespace(out=out.getvalue(), err=err.getvalue())


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def real_set(name):
    """The folder of a real data set, which the tests cannot hold because of its licence."""
    if "OGIVE_REFERENCE_DATA" not in os.environ:
        pytest.skip("OGIVE_REFERENCE_DATA does not name the folder of real data sets")
    return Path(os.environ["OGIVE_REFERENCE_DATA"], name)
