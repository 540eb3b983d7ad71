"""Assembly, caps on error and exposure, and the command."""

import numpy as np
import polars as pl
import pytest
from support import SAMPLES, bank_table, close, codes, command, notice, read_json, refused

import ogive

POOL = pl.read_csv(SAMPLES / "pool110/bank.csv")
CUT, BASELINE = -0.5244, 0.076416
SHORT = {"content": "A=3,B=2", "max_testlets": 12, "max_exposure": 1}


def homes(found):
    return dict(found.testlets.select("item", "testlet").rows())


@pytest.mark.parametrize(("options", "most"), [({"content": "A=6,B=4"}, 20), (SHORT, 12.5)])
def test_half_the_papers_length_at_no_more_error(options, most):
    found = ogive.design(POOL, CUT, min_testlets=1, max_error=BASELINE, **options)
    assert found.summary["mean_items"] <= most and found.summary["false_pass"] + found.summary["false_fail"] <= BASELINE


@pytest.mark.parametrize("seed", range(3))
def test_the_gain_holds_on_other_pools(seed):
    random = np.random.default_rng(seed)
    pool = POOL.with_columns(
        pl.Series(name, random.normal(POOL[name].mean(), POOL[name].std(), 110)).clip(
            POOL[name].min(), POOL[name].max()
        )
        for name in POOL.columns[2:]
    )
    spread = (
        pool.sort("subscale", "difficulty")
        .with_columns(testlet=pl.int_range(110) % 11)
        .filter(pl.col("testlet") % 2 == 0)
    )
    baseline = ogive.design(spread, CUT).summary["fixed_form"]["error"]
    assert ogive.design(pool, CUT, min_testlets=1, max_error=baseline).summary["mean_items"] < 23
    assert ogive.design(pool, CUT, min_testlets=1, max_error=baseline, **SHORT).summary["mean_items"] < 15


def test_each_kind_of_error_can_be_capped():
    summary = ogive.design(POOL, CUT, max_false_pass=0.015, max_false_fail=0.07).summary
    assert 0.012 < summary["false_pass"] <= 0.015 and summary["false_fail"] <= 0.07
    with refused("best reachable error is 0.06"):
        ogive.design(POOL, CUT, max_error=0.02)


def test_testlets_are_the_most_informative_parallel_and_repeatable():
    found = ogive.design(POOL, CUT)
    information = POOL.with_columns(own=ogive.load(POOL).curves.information(np.array([CUT]))[:, 0]).sort(
        "own", descending=True
    )
    best = [*information.filter(subscale="A")["item"][:36], *information.filter(subscale="B")["item"][:24]]
    assert set(found.testlets["item"]) == set(best) and found.summary["optimality_gap"] < 1e-3
    assert set(found.testlets.group_by("testlet", "subscale").len().select("subscale", "len").rows()) == {
        ("A", 6),
        ("B", 4),
    }
    assert (
        np.ptp(found.parallelism["mean_at_cut"].to_numpy()) < 0.03
        and abs(found.summary["pooling_cost"]["error"]) < 0.002
    )
    assert ogive.design(POOL, CUT).plan == found.plan


def test_passages_stay_together_and_enemies_never_meet():
    best = ogive.design(POOL, CUT).testlets["item"].to_list()
    enemies = pl.col("item").replace_strict({best[0]: best[15], best[1]: f"{best[30]}|{best[31]}"}, default=None)
    pool = POOL.with_columns(passage=pl.when(pl.int_range(110) < 45).then(pl.int_range(110) // 3), enemies=enemies)
    home = homes(ogive.design(pool, CUT, content="A=6,B=4"))
    assert all(len({home.get(name) for name in names}) == 1 for names in pool["item"].to_numpy()[:45].reshape(-1, 3))
    assert not any(best[a] in home and best[b] in home for a, b in ((0, 15), (1, 30), (1, 31)))


def test_a_tight_bank_keeps_enemies_in_different_testlets_and_says_so():
    found = ogive.design(bank_table(60).with_columns(enemies=pl.Series(["Q2|Q3|Q4"] + [None] * 59)), 0.0)
    assert "enemies_may_meet" in codes(found) and all(
        homes(found)["Q1"] != homes(found)[name] for name in ("Q2", "Q3", "Q4")
    )


@pytest.mark.parametrize(
    ("bank", "options", "words"),
    [
        (POOL.head(50), {}, ["need 60 items"]),
        (POOL, {"content": "A=2,B=8"}, ["B=8", "48", "44"]),
        (POOL, {"content": "A=6,C=4"}, ["'C'"]),
        (POOL, {"content": "A=6,B=6", "testlet_size": 10}, ["sum to 12"]),
        (POOL.with_columns(passage=pl.int_range(110) // 11), {}, ["passage together"]),
        (bank_table(60).with_columns(enemies=pl.lit("Q1")), {}, ["enemy items apart"]),
        (POOL.with_columns(testlet=pl.int_range(110) // 9), {}, ["equally long"]),
        (POOL, {"max_exposure": 0.1}, ["lowest reachable exposure"]),
        (POOL, {"loss": "40", "rule": "two-point"}, ["40/20"]),
        (POOL, {"min_testlets": 7}, ["--min-testlets"]),
    ],
)
def test_what_cannot_be_done_is_named(bank, options, words):
    with refused(*words):
        ogive.design(bank, CUT, **options)


def test_exposure_is_traded_for_length():
    plans = [
        ogive.design(POOL, CUT, min_testlets=1, max_error=BASELINE, **SHORT | {"max_exposure": cap})
        for cap in (0.27, 0.5, 1)
    ]
    assert all(plan.summary["max_exposure"] <= cap for plan, cap in zip(plans, (0.27, 0.5, 1), strict=True))
    assert plans[0].summary["mean_items"] > plans[1].summary["mean_items"] > plans[2].summary["mean_items"]


def test_a_backwards_item_is_never_used():
    name = ogive.design(POOL, CUT).testlets["item"][0]
    found = ogive.design(POOL.with_columns(pl.col("discrimination") * pl.when(item=name).then(-1).otherwise(1)), CUT)
    assert notice(found, "negative_slope").items == (name,) and name not in homes(found)


def test_a_retake_needs_twice_the_testlets():
    assert "no_retake" in codes(ogive.design(POOL, CUT, max_testlets=4))
    assert "no_retake" not in codes(ogive.design(POOL, CUT, max_testlets=4, testlets=8))


def test_from_an_analysis_to_a_plan(example, tmp_path):
    command(
        "calibrate",
        example / "responses.csv",
        "--items",
        example / "items.csv",
        "--cut-score",
        60,
        "--out",
        tmp_path / "a",
    )
    bank = ogive.load(tmp_path / "a/bank.json")
    for name, options in (("own", []), ("raw", ["--cut-score", 60]), ("theta", ["--cut-theta", bank.standard.cuts[0]])):
        command("design", tmp_path / "a/bank.json", "--out", tmp_path / name, *options)
        assert (tmp_path / name / "plan.json").read_text() == (tmp_path / "own/plan.json").read_text()
    summary = read_json(tmp_path / "own/summary.json")
    close(summary["population"]["mean"], bank.population.mean, 1e-12)
    assert summary["mean_items"] < summary["best_fixed_form"]["mean_items"] < 60
    close(pl.read_csv(tmp_path / "own/thresholds.csv")["share_stopping"].sum(), 1, 1e-9)
