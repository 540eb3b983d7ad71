"""Estimates and standard errors against slow, plain twins of the likelihoods."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm
from support import bank_table, close, codes, every_pattern, frame, likelihoods, notice, refused, scores

import ogive
from ogive.calibration import marginal_errors
from ogive.items.item import curves_of


def moved(bank, x):
    values = iter(x)
    return curves_of(
        [replace(item, parameters={name: next(values) for name in item.parameters}) for item in bank.items]
    )


def derivatives(function, x, step=2e-3):
    steps = step * np.eye(len(x))
    gradient = np.array([function(x + s / 20) - function(x - s / 20) for s in steps]) / (step / 10)
    hessian = np.zeros((len(x), len(x)))
    for a, b in zip(*np.triu_indices(len(x)), strict=True):
        one, two = steps[a], steps[b]
        hessian[a, b] = hessian[b, a] = (
            function(x + one + two) - function(x + one - two) - function(x - one + two) + function(x - one - two)
        )
    return gradient, hessian / (4 * step**2)


def estimates(fit):
    pairs = [
        (value, fit.fit.errors[item.name].get(name))
        for item in fit.bank.items
        for name, value in item.parameters.items()
    ]
    return np.array(pairs, float).T


@pytest.mark.parametrize(
    ("model", "width", "blanks"), [("2pl", 2, 0), ("2pl", 2, 0.3), ("grm", 3, 0.1), ("gpcm", 3, 0), ("rasch", 3, 0.1)]
)
def test_marginal_estimates_are_the_maximum_with_its_curvature(model, width, blanks):
    data, nodes = scores(500, 5, model, width, blanks), np.linspace(-7, 7, 71)
    fit = ogive.calibrate(data, model, "mml")
    x, se = estimates(fit)
    free = model == "rasch"

    def loglik(at):
        theta = nodes * (at[-1] if free else 1)
        return np.log(likelihoods(moved(fit.bank, at), data, theta) @ norm.pdf(nodes) * 0.2).sum()

    at = np.append(x, [fit.bank.population.sd] * free)
    gradient, hessian = derivatives(loglik, at)
    close(fit.loglik, loglik(at), 1e-4)
    close(np.linalg.solve(hessian, gradient), 0, 5e-4)
    np.testing.assert_allclose(se, np.sqrt(np.diag(np.linalg.inv(-hessian)))[: len(se)], rtol=2e-3)


@pytest.mark.parametrize(("width", "blanks"), [(2, 0), (2, 0.25), (3, 0.2)])
def test_conditional_estimates_against_enumeration(width, blanks):
    data = scores(300, 4, "rasch", width, blanks)
    fit = ogive.calibrate(data)
    x, se = estimates(fit)
    patterns = every_pattern(fit.bank.curves).astype(float)
    forms, form = np.unique(np.isnan(data), axis=0, return_inverse=True)

    def loglik(at):
        curves, total = moved(fit.bank, at), 0.0
        for number, absent in enumerate(forms):
            possible, own = np.where(absent, np.nan, patterns[~patterns[:, absent].any(axis=1)]), data[form == number]
            by_score = np.bincount(np.nansum(possible, axis=1).astype(int), likelihoods(curves, possible, [0])[:, 0])
            total += np.log(likelihoods(curves, own, [0])[:, 0] / by_score[np.nansum(own, axis=1).astype(int)]).sum()
        return total

    gradient, hessian = derivatives(loglik, x)
    close([fit.loglik, x.sum()], [loglik(x), 0], 1e-8)
    close(gradient, 0, 1e-3)
    np.testing.assert_allclose(se, np.sqrt(np.diag(np.linalg.pinv(-hessian, 1e-6))), rtol=1e-3)


@pytest.mark.parametrize("method", ["cml", "pairwise", "mml"])
def test_rating_scale_items_share_their_steps(method):
    true = bank_table(10, "rsm", 4)
    items = ogive.calibrate(ogive.simulate(true, 6000, seed=1), "rsm", method).items
    names = ["threshold_1", "threshold_2", "threshold_3"]
    close(np.ptp(items.select(names).to_numpy() - items["difficulty"].to_numpy()[:, None], axis=0), 0, 1e-10)
    for name in names:
        assert (np.abs(items[name] - true[name]) < 4 * items[f"{name}_se"]).all()


@pytest.mark.parametrize(("model", "method"), [("rasch", "cml"), ("rasch", "pairwise"), ("2pl", "mml"), ("3pl", "mml")])
def test_whole_weights_are_repeated_rows(model, method):
    data, weights = scores(600, 8, model, blanks=0.1), np.random.default_rng(0).integers(0, 4, 600)
    weighted, repeated = (
        ogive.calibrate(data, model, method, weight=weights),
        ogive.calibrate(np.repeat(data, weights, 0), model, method),
    )
    close(estimates(weighted), estimates(repeated), 1e-3)
    close(weighted.loglik, repeated.loglik, 5e-3)


def test_the_scale_of_sampling_weights_changes_nothing():
    data, weights = scores(500, 8), np.random.default_rng(0).uniform(0.5, 2, 500)
    close(*(estimates(ogive.calibrate(data, "2pl", weight=weights * scale)) for scale in (1, 321.5)), 1e-8)


def test_priors_are_on_for_the_3pl_and_can_be_turned_off():
    data = scores(3000, 15, "3pl")
    mild, none = ogive.calibrate(data, "3pl"), ogive.calibrate(data, "3pl", priors=False)
    assert mild.converged and none.converged
    assert none.loglik > mild.loglik > ogive.calibrate(data, "2pl").loglik
    assert mild.items["guessing"].std() < none.items["guessing"].std()


@pytest.mark.parametrize(("model", "method"), [("rasch", "cml"), ("rasch", "mml"), ("2pl", "mml")])
def test_groups_get_their_own_means_and_sds(model, method):
    random = np.random.default_rng(3)
    theta = np.append(random.normal(0, 1, 6000), random.normal(0.8, 1.4, 3000))
    data = ogive.simulate(bank_table(20, model), theta=theta, seed=1).to_numpy()
    fit = ogive.calibrate(data, model, method, group=["a"] * 6000 + ["b"] * 3000)
    (_, _, low, _, narrow, _), (_, _, high, error, wide, _) = fit.groups.rows()
    close([(high - low) / narrow, wide / narrow], [0.8, 1.4], 0.08)
    assert 0.01 < error < 0.04
    if method == "mml":
        close(2 * low + high, 0, 1e-9)


@pytest.mark.parametrize("model", ["rasch", "2pl", "3pl"])
def test_anchors_keep_their_values_and_recover_growth(model):
    true = bank_table(30, model)
    theta = np.random.default_rng(1).normal(0.5, 1, 8000)
    fit = ogive.calibrate(ogive.simulate(true, theta=theta, seed=2), anchors=true.head(12))
    assert fit.items["difficulty"].head(12).to_list() == true["difficulty"].head(12).to_list()
    assert fit.items["difficulty_se"].head(12).null_count() == 12
    close([fit.bank.population.mean, fit.bank.population.sd], [0.5, 1], 0.05)
    assert not codes(fit)


def test_a_drifting_anchor_is_named_and_can_be_freed():
    true = bank_table(20, "rasch")
    answers = ogive.simulate(
        true.with_columns(difficulty=true["difficulty"] - 1.0 * (true["item"] == "Q3")), 2000, seed=1
    )
    assert notice(ogive.calibrate(answers, anchors=true.head(10)), "anchor_drift").items == ("Q3",)
    assert "anchor_drift" not in codes(ogive.calibrate(answers, anchors=true.head(10), unanchor="Q3"))
    with refused("None of the anchors"):
        ogive.calibrate(answers, anchors={"item": ["other"], "difficulty": [0]})


def test_errors_from_own_blocks_are_close_to_the_whole_matrix(monkeypatch):
    data = scores(1500, 60, blanks=0.5)
    whole = estimates(ogive.calibrate(data, "2pl"))[1]
    monkeypatch.setattr(marginal_errors, "WHOLE_MATRIX", 10)
    np.testing.assert_allclose(estimates(ogive.calibrate(data, "2pl"))[1], whole, rtol=0.03)


def test_sparse_and_dense_ways_to_the_information_agree():
    data = scores(3000, 40)
    data[(np.arange(40) - np.arange(3000)[:, None]) % 40 >= 5] = np.nan
    padded = np.vstack([data, scores(1, 40)])
    sparse, dense = (
        ogive.calibrate(data, "2pl"),
        ogive.calibrate(padded, "2pl", weight=[1] * 3000 + [1e-9], weight_kind="counts"),
    )
    np.testing.assert_allclose(estimates(sparse)[1], estimates(dense)[1], rtol=5e-3)


def test_an_unscored_item_is_calibrated_but_moves_no_measure():
    table = frame(scores(500, 10))
    items = {"item": table.columns[1:], "scored": ["yes"] * 9 + ["no"]}
    with_trial, without = ogive.analyze(table, "2pl", items=items), ogive.analyze(table.drop("Q10"), "2pl")
    close(with_trial.persons.select("raw_score", "theta"), without.persons.select("raw_score", "theta"), 1e-9)
    assert with_trial.items["discrimination"][9] > 0.5


def test_results_do_not_depend_on_the_number_of_threads(monkeypatch):
    data, found = scores(12_000, 20), []
    for threads in ("1", "3"):
        monkeypatch.setenv("OGIVE_THREADS", threads)
        found.append(ogive.calibrate(data, "2pl").bank)
    assert found[0] == found[1]


def test_booklets_need_hardly_more_steps_than_complete_data():
    data = scores(6000, 120)
    data[(np.arange(120) - 10 * np.arange(6000)[:, None]) % 120 >= 20] = np.nan
    fit = ogive.calibrate(data, "2pl", se=False)
    assert fit.converged and fit.summary["iterations"] <= 8


def test_errors_in_booklets_are_the_same_for_counts_as_for_repeated_rows():
    """Repeated, the booklets are common enough for matrix products. Counted, each person is added alone."""
    data = scores(15 * 40, 200)
    data[(np.arange(200) - 5 * np.arange(600)[:, None]) % 200 >= 20] = np.nan
    counted = ogive.calibrate(data, "2pl", priors=True, weight=np.full(600, 3)).items
    repeated = ogive.calibrate(np.repeat(data, 3, axis=0), "2pl", priors=True).items
    close(counted["discrimination_se"] / repeated["discrimination_se"], 1, 1e-3)
