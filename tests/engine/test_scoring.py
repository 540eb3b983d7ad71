"""Measures and score tables against brute force, and the book's figures."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm
from support import bank_table, close, every_pattern, likelihoods, scores

import ogive

MODELS = [("rasch", 2), ("rasch", 4), ("2pl", 2), ("3pl", 2), ("grm", 4), ("gpcm", 3)]


@pytest.mark.parametrize(("model", "width"), MODELS)
def test_every_estimator_against_a_fine_grid(model, width):
    bank, data, grid = (
        ogive.load(bank_table(9, model, width)),
        scores(60, 9, model, width, blanks=0.15),
        np.linspace(-9, 9, 9001),
    )
    likelihood, information = likelihoods(bank.curves, data, grid), np.isfinite(data) @ bank.curves.information(grid)
    correction = np.cumsum(np.isfinite(data) @ bank.curves.bias(grid) / (2 * information), axis=1) * 0.002
    for estimator, weight in (("ml", 1), ("map", norm.pdf(grid)), ("wle", np.exp(correction))):
        found, best = ogive.score(data, bank, estimator), (likelihood * weight).argmax(axis=1)
        inside = np.abs(grid[best]) < 6
        assert inside.mean() > 0.7 and found["theta"].is_finite().all()
        close(found["theta"].filter(inside), grid[best][inside], 2.5e-3)
        se = (information[np.arange(60), best] + (estimator == "map")) ** -0.5
        np.testing.assert_allclose(found["se"].filter(inside), se[inside], rtol=5e-3)
    posterior = likelihood * norm.pdf(grid) / (likelihood @ norm.pdf(grid))[:, None]
    found = ogive.score(data, bank, "eap")
    close(found["theta"], posterior @ grid, 1e-6)
    close(found["se"] ** 2, posterior @ grid**2 - (posterior @ grid) ** 2, 1e-6)


@pytest.mark.parametrize(("model", "width"), MODELS)
def test_summed_score_eaps_against_enumeration(model, width):
    bank, grid = ogive.load(bank_table(4, model, width)), np.linspace(-8, 8, 321)
    patterns = every_pattern(bank.curves)
    joint = (
        np.eye(patterns.sum(axis=1).max() + 1)[patterns.sum(axis=1)].T
        @ likelihoods(bank.curves, patterns, grid)
        * norm.pdf(grid)
    )
    close(ogive.score_table(bank)["eap"], joint @ grid / joint.sum(axis=1), 1e-6)


@pytest.mark.parametrize("estimator", ["ml", "wle", "eap", "map"])
@pytest.mark.parametrize("n_items", [2, 7])
def test_rasch_persons_get_their_row_of_the_table(estimator, n_items):
    bank = ogive.load(bank_table(n_items, "rasch"))
    persons, table = ogive.score(every_pattern(bank.curves), bank, estimator), ogive.score_table(bank, estimator)
    assert persons.select("raw_score", "theta").n_unique() == n_items + 1
    close(persons.select("theta", "se"), table[persons["raw_score"]].select("theta", "se"), 1e-7)
    assert (table["theta"].diff().drop_nulls() > 0).all()


def test_a_short_test_solves_three_tenths_inside_the_extreme():
    bank = ogive.load(bank_table(2, "rasch"))
    theta = ogive.score_table(bank, "ml")["theta"].to_numpy()
    close(bank.curves.probabilities(theta)[1::2].sum(axis=0), [0.3, 1, 1.7], 1e-5)


def test_the_books_table_10_4(example):
    found = ogive.analyze(example / "andrich_marais.csv", method="pairwise", estimator="ml")
    difficulties = """-2.004 -1.296 -1.264 -1.100 -.676 -.672 -.539 -.335 -.338
        -.220 .063 .421 .435 .551 .598 1.573 2.269 2.535"""
    locations = """-4.543 -3.316 -2.515 -1.993 -1.584 -1.235 -.920 -.625 -.340 -.059
        .227 .523 .837 1.181 1.570 2.030 2.615 3.481 4.762"""
    errors = "1.679 1.050 .784 .672 .611 .573 .550 .537 .531 .531 .538 .551 .572 .602 .647 .714 .826 1.081 1.658"
    close(found.items["difficulty"], difficulties.split(), 0.0005)
    # The book's program stopped early at the ends.
    tolerance = np.array([0.06, 0.013, *[0.001] * 15, 0.013, 0.06])
    for column, printed in (("theta", locations), ("se", errors)):
        assert (np.abs(found.score_table[column].to_numpy() - np.array(printed.split(), float)) <= tolerance).all()
    assert found.score_table["frequency"].to_list() == [0] * 6 + [1, 1, 1, 0, 2, 3, 5, 11, 9, 6, 5, 5, 1]
    close([found.summary["mean_theta"], found.summary["separation_index"]], [1.58, 0.57], 0.005)


def test_the_books_table_10_2():
    bank = {"item": list("abcdefghij"), "difficulty": [-2.5, -2, -1.5, -1, -0.5, 0.5, 1, 1.05, 1.5, 2]}
    close(ogive.score_table(bank, "ml")["theta"][6], 0.499, 0.0005)


@pytest.mark.parametrize(("mean", "code"), [(3.2, "ceiling"), (-3.2, "floor"), (2.5, "targeting")])
def test_a_poorly_aimed_test_gets_a_notice(mean, code):
    assert code in {notice.code for notice in ogive.analyze(scores(800, 20, "rasch", mean=mean)).notices}


def test_each_booklet_gets_a_score_table():
    data = scores(600, 12, "rasch")
    data[:300, :3] = data[300:, -4:] = np.nan
    found = ogive.analyze(data, form=["long"] * 300 + ["short"] * 300)
    assert found.score_table.group_by("form", maintain_order=True).agg(pl.len(), pl.col("frequency").sum()).rows() == [
        ("long", 10, 300),
        ("short", 9, 300),
    ]
    joined = found.persons.join(found.score_table, ["form", "raw_score"])
    close(joined["theta"], joined["theta_right"], 1e-6)
    assert np.isnan(found.summary["alpha"])
