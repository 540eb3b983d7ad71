"""Thresholds and operating characteristics against the reference pool and enumeration."""

import itertools

import numpy as np
import polars as pl
import pytest
from support import SAMPLES, bank_table, close, every_pattern, likelihoods, read_json, refused

import ogive
from ogive.items.item import curves_of

REFERENCE = read_json(SAMPLES / "pool110/reference.json")
TESTLETS, CUT = SAMPLES / "pool110/testlets.csv", REFERENCE["cut"]


@pytest.mark.parametrize("loss", REFERENCE["rules"])
def test_the_reference_pool(loss):
    wanted, found = REFERENCE["rules"][loss], ogive.design(TESTLETS, CUT, rule="two-point", loss=loss)
    assert [list(row) for row in found.thresholds.select("fail_at_most", "pass_at_least").rows()] == wanted[
        "count_thresholds"
    ]
    early = ogive.design(TESTLETS, CUT, rule="two-point", loss=loss, min_testlets=1)
    close(early.thresholds.select("fail_below", "pass_from"), wanted["posterior_thresholds"], 1e-6)
    # The reference integrated over a plain grid, which is good to about 2e-5.
    for name, value in wanted["operating"].items():
        close(found.summary[name], value, 2e-4 if name == "mean_items" else 3e-5)
    close(found.summary["fixed_form"]["error"], REFERENCE["fixed_60_error"], 3e-5)


def small(**options):
    bank = bank_table(8, "gpcm", 3).with_columns(testlet=pl.Series(list("AABBCCDD")))
    return ogive.design(bank, 0.2, **{"min_testlets": 1, "max_testlets": 3, "loss": (30, 20), "zone": 0.5} | options)


def chances(plan, theta):
    out = {}
    for testlet in plan.testlets:
        curves = curves_of([item for item in plan.bank.items if item.name in testlet.items])
        patterns = every_pattern(curves)
        out[testlet] = (np.arange(5)[:, None] == patterns.sum(axis=1)) @ likelihoods(curves, patterns, theta)
    return out


@pytest.mark.parametrize(
    "options", [{}, {"rule": "two-point"}, {"max_exposure": 1}, {"max_exposure": 0.6}, {"min_testlets": 3}]
)
def test_operating_characteristics_against_every_path(options):
    found = small(**options)
    plan, theta = found.plan, found.operating["theta"].to_numpy()
    table, passing, length = chances(plan, theta), 0 * theta, 0 * theta

    def walk(seen, scores, chance):
        nonlocal passing, length
        if (decision := plan.decide(scores)) != "continue":
            passing, length = passing + chance * (decision == "pass"), length + chance * 2 * len(scores)
            return
        choices = [testlet for testlet in plan.eligible(len(scores) + 1) if testlet not in seen]
        for testlet, score in itertools.product(choices, range(5)):
            walk([*seen, testlet], [*scores, score], chance * table[testlet][score] / len(choices))

    walk([], [], 1.0)
    close(found.operating.select("pass_probability", "mean_items"), np.transpose([passing, length]), 1e-12)


def test_posterior_decisions_against_the_plain_recursion():
    costs = (1.0, 0.5, 2.0)
    plan = small(rule="two-point", metric="posterior", cost=costs, prior=0.6).plan
    low, high = np.mean(list(chances(plan, [-0.3, 0.7]).values()), axis=0).T

    def losses(p, stage):
        joint = p * high + (1 - p) * low
        going_on = (
            costs[stage] + sum(g * min(losses(p * m / g, stage + 1)) for g, m in zip(joint, high, strict=True))
            if stage < 3
            else np.inf
        )
        return 20 * p, going_on, 30 * (1 - p)

    for scores in (own for n in (1, 2, 3) for own in itertools.product(range(5), repeat=n)):
        if plan.decide(scores[:-1]) != "continue":
            assert plan.decide(scores) == plan.decide(scores[:-1])
            continue
        odds = 1.5 * np.prod((high / low)[list(scores)])
        assert plan.decide(scores) == ("fail", "continue", "pass")[np.argmin(losses(odds / (1 + odds), len(scores)))]


def test_the_population_rule_is_the_best_of_all_threshold_rules():
    found = small(max_testlets=2)
    rules = np.array([[(a, b), (c, c)] for a in range(6) for b in range(a, 6) for c in range(10)])
    search = found.solution.setting.search
    close((search.sketch(found.solution.rule[None]) @ (1, 30, 20))[0], (search.sketch(rules) @ (1, 30, 20)).min(), 2e-3)


@pytest.mark.parametrize("options", [{}, {"rule": "two-point"}, {"max_exposure": 0.7}])
def test_simulated_candidates_agree_with_the_exact_figures(options):
    summary = ogive.design(TESTLETS, CUT, **options).summary
    for name in ("mean_items", "pass_rate", "false_pass", "false_fail"):
        assert abs(summary["simulation"][name] - summary[name]) < 5 * summary["simulation"]["sampling_error"][name]


@pytest.mark.parametrize("rule", ["two-point", "population"])
def test_the_posterior_metric_does_about_as_the_count_does(rule, tmp_path):
    count, posterior = (ogive.design(TESTLETS, CUT, rule=rule, metric=metric) for metric in ("count", "posterior"))
    close(posterior.summary["error"], count.summary["error"], 0.005)
    close(posterior.summary["mean_items"], count.summary["mean_items"], 1.0)
    assert ogive.load(posterior.write(tmp_path) / "plan.json") == posterior.plan


def test_sampled_orders_agree_with_every_order():
    found = ogive.design(bank_table(39).with_columns(testlet=pl.int_range(39) // 3), 0.0, max_testlets=13).solution
    sampled, exact = found.operating, found.setting.evaluate(found.rule, effort=10**6)
    assert sampled.replicates and not exact.replicates
    for name in ("mean_items", "false_pass", "false_fail"):
        assert abs(sampled.figures()[name] - exact.figures()[name]) < 5 * sampled.sampling_errors()[name]


@pytest.mark.parametrize("scores", [[11], [-1], [2.5], [5] * 7, 7, ["7"]])
def test_impossible_scores_are_refused(scores):
    with refused("score"):
        ogive.design(TESTLETS, CUT).decide(scores)
