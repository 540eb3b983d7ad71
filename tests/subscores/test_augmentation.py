"""The four methods against the formulas and a brute-force grid."""

import itertools

import numpy as np
import polars as pl
import pytest
from scipy.stats import multivariate_normal, norm
from support import close, codes, command, frame, likelihoods, notice, refused, subscale_scores

import ogive
from ogive.subscores.correlations import nearest_valid

EVERY = pytest.mark.parametrize("method", ["bayes", "summed", "summed-eap", "pattern-eap"])


def wide(found, column):
    return found.scores[column].to_numpy().reshape(-1, len(found.model.subscales))


def check_linear(found, x, reliability):
    observed = np.cov(x.T)
    true = observed - np.diag((1 - reliability) * np.diag(observed))
    weights = true @ np.linalg.inv(observed)
    close(wide(found, "augmented"), x.mean(axis=0) + (x - x.mean(axis=0)) @ weights.T, 1e-6)
    close(wide(found, "se")[0], np.sqrt(np.diag(true - weights @ true)), 1e-6)
    close(
        found.subscales.select("reliability", "augmented_reliability"),
        np.transpose([reliability, np.diag(weights @ true) / np.diag(true)]),
        1e-6,
    )
    close(found.weights.drop("subscale"), weights, 1e-6)


def test_summed_scores_follow_the_papers_formulas():
    data, labels, _ = subscale_scores(800, (6, 6, 6), 0.6)
    parts = data.reshape(800, 3, 6)
    alpha = 6 / 5 * (1 - parts.var(axis=0).sum(axis=1) / parts.sum(axis=2).var(axis=0))
    check_linear(ogive.augment(data, "summed", subscales=labels), parts.sum(axis=2), alpha)


@pytest.mark.parametrize("method", ["summed-eap", "pattern-eap"])
def test_eaps_are_unshrunk_and_then_follow_the_same_formulas(method):
    data, labels, _ = subscale_scores(800, (5, 5), 0.6, "grm", 3)
    found, grid = ogive.augment(data, method, "grm", subscales=labels), np.linspace(-8, 8, 161)
    eap, variance, patterns = (
        np.empty((800, 2)),
        np.empty((800, 2)),
        np.array(list(itertools.product(range(3), repeat=5))),
    )
    for v, (scale, own) in enumerate(zip(found.model.subscales, np.hsplit(data, 2), strict=True)):
        by_score = (own.sum(axis=1)[:, None] == patterns.sum(axis=1)) @ likelihoods(scale.curves, patterns, grid)
        joint = (by_score if method == "summed-eap" else likelihoods(scale.curves, own, grid)) * norm.pdf(grid)
        eap[:, v] = joint @ grid / joint.sum(axis=1)
        variance[:, v] = joint @ grid**2 / joint.sum(axis=1) - eap[:, v] ** 2
    reliability = eap.var(axis=0, ddof=1) / (eap.var(axis=0, ddof=1) + variance.mean(axis=0))
    close(wide(found, "unaugmented"), eap, 1e-6)
    check_linear(found, eap / reliability, reliability)


@pytest.mark.parametrize(
    ("size", "model", "correlation"), [(2, "2pl", 0.9), (2, "3pl", 0.7), (3, "rasch", 0.8), (3, "2pl", 0.6)]
)
def test_bayes_against_a_brute_force_grid(size, model, correlation):
    data, labels, _ = subscale_scores(1500, (8,) * size, correlation, model)
    data[:10, :8] = np.nan
    found, grid = ogive.augment(data, "bayes", model, subscales=labels), np.linspace(-5, 5, 41)
    index = np.array(list(itertools.product(range(41), repeat=size)))
    joint = multivariate_normal(cov=found.model.correlations).pdf(grid[index])
    for v, scale in enumerate(found.model.subscales):
        joint = joint * likelihoods(scale.curves, data[:60, 8 * v : 8 * v + 8], scale.unit * grid)[:, index[:, v]]
    posterior, theta = (
        joint / joint.sum(axis=1, keepdims=True),
        grid[index] * [scale.unit for scale in found.model.subscales],
    )
    # Expectation propagation approximates. Guessing skews the likelihoods, and costs it the most.
    tolerance = 0.02 if model == "3pl" else 0.006
    close(wide(found, "augmented")[:60], posterior @ theta, tolerance)
    close(wide(found, "se")[:60], np.sqrt(posterior @ theta**2 - (posterior @ theta) ** 2), tolerance)


@pytest.mark.parametrize(
    ("lengths", "correlation", "unseen"), [((10,) * 4, 0.9, 0), ((8,) * 6, 0.93, 0), ((10,) * 4, 0.8, 0.4)]
)
def test_bayes_beats_the_linear_method_and_its_intervals_cover(lengths, correlation, unseen):
    data, labels, theta = subscale_scores(6000, lengths, correlation, "3pl")
    hidden = np.random.default_rng(5).random(theta.shape) < unseen
    data[np.repeat(hidden, lengths, axis=1)] = np.nan
    bayes, linear = (ogive.augment(data, method, "3pl", subscales=labels) for method in ("bayes", "pattern-eap"))
    errors = wide(bayes, "augmented") - theta
    assert np.nanmean(errors**2) <= np.nanmean((wide(linear, "augmented") - theta) ** 2)
    for chosen in (~hidden, hidden & np.isfinite(errors))[: 1 + bool(unseen)]:
        assert 0.925 < (np.abs(errors) < 1.96 * wide(bayes, "se"))[chosen].mean() < 0.975
    close(np.array(bayes.model.correlations)[np.triu_indices(len(lengths), 1)].mean(), correlation, 0.02)


def test_equal_rasch_subscores_tie_exactly():
    data, labels, _ = subscale_scores(1000, (5, 7), 0.7, "rasch")
    found = ogive.augment(data, subscales=labels)
    both = np.hstack([wide(found, "raw_score"), wide(found, "augmented"), wide(found, "se")])
    assert len(np.unique(both, axis=0)) == len(np.unique(both[:, :2], axis=0))


@EVERY
def test_subscales_that_are_one_trait_are_said_to_be_and_stay_in_range(method):
    data, labels, _ = subscale_scores(400, (4,) * 5, 1.0)
    found = ogive.augment(data, method, "2pl", subscales=labels)
    assert ("indistinct_subscales" if method == "bayes" else "covariance_repaired") in codes(found)
    assert np.linalg.eigvalsh(found.model.correlations)[0] > 0 and found.scores["expected_score"].is_between(0, 4).all()
    assert "report it" not in found.subscales["verdict"]


def test_the_repair_is_highams_example():
    repaired = nearest_valid(np.array([[1.0, 1, 0], [1, 1, 1], [0, 1, 1]]))[0]
    close([repaired[0, 1], repaired[0, 2]], [0.7607, 0.1573], 1e-4)


@EVERY
def test_a_missing_subscale_is_scored_from_the_others(method):
    data, labels, theta = subscale_scores(1500, (10, 10), 0.85)
    data[:300, :10] = np.nan
    found = ogive.augment(data, method, "2pl", subscales=labels)
    assert (
        np.isnan(wide(found, "unaugmented")[:300, 0]).all()
        and np.corrcoef(wide(found, "augmented")[:300, 0], theta[:300, 0])[0, 1] > 0.6
    )
    assert wide(found, "se")[:300, 0].mean() > 1.2 * wide(found, "se")[300:, 0].mean()


@EVERY
def test_one_item_constant_and_two_item_subscales(method):
    data, labels, _ = subscale_scores(500, (8, 2, 1, 2), 0.7)
    data[:, -2:] = 1
    found = ogive.augment(data, method, "2pl", subscales=labels)
    assert notice(found, "short_subscales").items == ("C", "D") and found.scores["augmented"].is_finite().all()
    assert found.subscales["verdict"].to_list()[2:] == ["too few varying items to score"] * 2
    assert all(abs(item.parameters.get("discrimination", 1)) < 4 for item in found.model.subscales[1].items)


def test_verdicts_and_standing_follow_the_truth():
    data, labels, theta = subscale_scores(4000, (25, 25, 25), 0.4)
    found = ogive.augment(data, model="2pl", subscales=labels)
    assert set(found.subscales["verdict"]) == {"report it"}
    strong = wide(found, "standing") == "strength"
    assert strong.mean() > 0.05 and (theta > theta.mean(axis=1, keepdims=True))[strong].mean() > 0.975
    data, labels, _ = subscale_scores(4000, (5, 40), 0.8)
    assert ogive.augment(data, "summed", subscales=labels).subscales["verdict"][0] == "report it only augmented"


@EVERY
def test_a_late_candidate_gets_what_they_would_have_on_the_day(method, tmp_path):
    data, labels, _ = subscale_scores(400, (6, 6), 0.7)
    data[5, :3] = np.nan
    table = frame(data)
    day = ogive.analyze(table, "2pl", items={"item": table.columns[1:], "subscale": labels}, subscores=method)
    day.bank.save(tmp_path / "bank.json")
    table[5].select(table.columns[::-1]).write_csv(tmp_path / "late.csv")
    command("score", tmp_path / "late.csv", "--bank", tmp_path / "bank.json", "--out", tmp_path / "out")
    numbers = pl.exclude("id", "subscale", "standing")
    close(
        pl.read_csv(tmp_path / "out/subscores.csv").select(numbers),
        day.subscores.scores.filter(id="P6").select(numbers),
        1e-9,
    )


def test_subscores_need_subscales():
    with refused("subscale"):
        ogive.augment(subscale_scores(50, (4, 4), 0.5)[0])


def test_the_reports_sample_is_spread_over_a_sorted_file():
    data, labels, _ = subscale_scores(30_000, (5, 5), 0.5)
    found = ogive.augment(data[np.argsort(data.sum(axis=1))], method="summed", subscales=labels)
    assert 18_000 < found.some_scores.height < 22_000
    close(found.some_scores["raw_score"].mean(), found.scores["raw_score"].mean(), 0.05)
