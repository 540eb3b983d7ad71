"""Pass marks, reporting scales and their carriage between forms."""

import numpy as np
import polars as pl
import pytest
from support import bank_table, close, command, frame, notice, read_json, refused, scores

import ogive


@pytest.mark.parametrize(("model", "width"), [("rasch", 2), ("3pl", 2), ("gpcm", 3)])
def test_a_raw_pass_mark_is_exactly_that(model, width):
    data = scores(800, 12, model, width)
    bank = ogive.calibrate(data, model, subscores="none").bank
    for cut in (4, 6.5, 11, 12 * (width - 1)):
        assert ogive.score(data, bank, cut_score=cut)["passed"].to_list() == (data.sum(axis=1) >= cut).tolist()
    with refused("at most"):
        ogive.score(data, bank, cut_score=25)


@pytest.mark.parametrize("cut", [{"cut_score": 9}, {"cut_theta": -0.3}, {"cut_score": [7, 14]}])
@pytest.mark.parametrize(("model", "estimator"), [("rasch", "wle"), ("2pl", "wle"), ("3pl", "eap")])
def test_accuracy_and_consistency_match_a_simulated_retest(model, estimator, cut):
    true = bank_table(20, model)
    first = ogive.simulate(true, 40_000, seed=1)
    found = ogive.analyze(first, anchors=true, estimator=estimator, **cut)
    column = "level" if "level" in found.persons else "passed"
    again = ogive.score(ogive.simulate(true, theta=first.true_theta, seed=2), found.bank)
    level = found.persons[column].rank("dense").to_numpy() - 1
    close(found.summary["consistency"], (again[column] == found.persons[column]).mean(), 0.01)
    close(
        found.summary["accuracy"], (level == np.searchsorted(found.bank.standard.cuts, first.true_theta)).mean(), 0.01
    )
    assert found.summary["pass_rate"] == found.persons["passed"].mean() == found.pass_marks.nearby["pass_rate"][3]


@pytest.mark.parametrize("cut", [{"cut_score": 150}, {"cut_theta": 0.1}])
def test_rounding_a_reported_score_never_changes_a_decision(cut):
    data = np.vstack([scores(3000, 250), np.zeros(250), np.ones(250)])
    found = ogive.score(data, bank_table(250), scale=[0, 7, 10], **cut)
    assert ((found["scaled_score"] >= 7) == found["passed"]).all() and found["scaled_score"].tail(2).to_list() == [
        0,
        10,
    ]


def test_named_levels():
    found = ogive.score(np.tril(np.ones((5, 4)), -1), bank_table(4), cut_score=[4, 2], levels=["low", "fair", "top"])
    assert found.select("level", "passed").rows() == [("low", False)] * 2 + [("fair", True)] * 2 + [("top", True)]


def test_angoff_and_ebel_ratings():
    table, names = frame(scores(300, 4)), ["Q1", "Q2", "Q3", "Q4"]
    wide = pl.DataFrame({"item": names, "one": [50, 60, 70, 80], "two": [60, 70, 80, 90]})
    long = wide.unpivot(index="item", variable_name="judge", value_name="rating").with_columns(pl.col("rating") / 100)
    ebel = {"relevance": ["essential", "useful"], "n_items": [3, 1], "one": [70, 50], "two": [80, 60]}
    for ratings in (wide, long, ebel):
        summary = ogive.analyze(table, cut_ratings=ratings).summary
        close([summary["panel"]["cut_score"], summary["panel"]["se"], summary["cut_score"]], [2.8, 0.2, 3], 1e-9)
    with refused("rates 3 items"):
        ogive.analyze(table, cut_ratings=wide.head(3))
    with refused("all ratings as percentages"):
        ogive.analyze(table, cut_ratings=wide.with_columns(two=pl.col("two") / 100))


def test_a_raw_pass_mark_on_booklets_needs_its_form_and_is_equated():
    data, order = scores(4000, 21, "rasch"), bank_table(21, "rasch")["difficulty"].arg_sort().to_numpy()
    data[:2000, order[-7:]] = data[2000:, order[:7]] = np.nan
    forms = ["easy"] * 2000 + ["hard"] * 2000
    with refused("--cut-form", "easy and hard"):
        ogive.analyze(data, form=forms, cut_score=9)
    found = ogive.analyze(data, form=forms, cut_score=9, cut_form="easy")
    easy, hard = (
        found.persons.group_by("form", maintain_order=True)
        .agg(pl.col("cut_score").max(), pl.col("passed").mean())
        .rows()
    )
    chances = found.bank.curves.probabilities(np.array(found.bank.standard.cuts))[1::2, 0]
    close(chances[order[:-7]].sum(), 9, 1e-6)
    assert easy[1] == 9 > hard[1] == np.ceil(chances[order[7:]].sum())
    assert hard[2] == (np.nansum(data[2000:], axis=1) >= hard[1]).mean()


@pytest.mark.parametrize("method", ["stocking-lord", "haebara", "mean-sigma"])
@pytest.mark.parametrize(("model", "width"), [("rasch", 3), ("3pl", 2), ("grm", 4)])
def test_an_exact_rescaling_is_recovered(model, width, method):
    old, stretch = ogive.load(bank_table(8, model, width)), 1.0 if model == "rasch" else 1.3
    found = ogive.link(old.rescaled(-0.4 / stretch, 1 / stretch), old, method)
    close([found.shift, found.stretch], [0.4, stretch], 1e-7)
    close(found.bank.curves.locations, old.curves.locations, 1e-7)
    assert not found.notices


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_two_years_by_anchors_and_by_linking(model, example, tmp_path):
    year2 = (
        example / "responses_year2.csv",
        "--items",
        example / "items_year2.csv",
        "--model",
        model,
        "--subscores",
        "none",
    )
    command(
        "calibrate",
        example / "responses.csv",
        "--items",
        example / "items.csv",
        "--model",
        model,
        "--cut-score",
        60,
        "--out",
        tmp_path / "1",
    )
    command("calibrate", *year2, "--out", tmp_path / "2")
    old = ogive.load(tmp_path / "1/bank.json")
    assert notice(ogive.link(tmp_path / "2/bank.json", old), "anchor_drift").items == ("Q004",)
    command(
        "link",
        tmp_path / "2/bank.json",
        "--to",
        tmp_path / "1/bank.json",
        "--unanchor",
        "Q004",
        "--out",
        tmp_path / "linked",
    )
    command(
        "analyze", *year2, "--anchors", tmp_path / "1/bank.json", "--unanchor", "Q004", "--out", tmp_path / "anchored"
    )
    for name in ("linked", "anchored"):
        bank = ogive.load(tmp_path / name / "bank.json")
        close((bank.population.mean - old.population.mean) / old.population.sd, 0.3, 0.1)
        assert bank.standard == old.standard
    assert (
        abs(
            read_json(tmp_path / "anchored/summary.json")["cut_score"]
            - pl.read_csv(tmp_path / "linked/cuts.csv")["cut_score"][0]
        )
        <= 1
    )
