"""Flags are rare under a true model, and planted faults are found."""

import numpy as np
import polars as pl
import pytest
from support import bank_table, close, codes, frame, keyed, notice, scores, subscale_scores

import ogive
from ogive.diagnostics.dif import mantel_haenszel


@pytest.mark.parametrize(
    ("model", "width", "n_persons"),
    [("rasch", 2, 200), ("rasch", 4, 1000), ("2pl", 2, 50_000), ("3pl", 2, 3000), ("grm", 5, 1000)],
)
def test_a_true_model_flags_next_to_nothing(model, width, n_persons):
    found = ogive.analyze(scores(n_persons, 30, model, width, blanks=0.1), model, group=np.arange(n_persons) % 2)
    assert (found.items["flags"] == "").all() and (found.persons["flags"] == "misfit").mean() < 0.015
    assert not found.notices


def test_rumm_statistics_are_calibrated_under_the_model_and_find_a_poor_item():
    data = scores(1500, 40, "rasch")
    items = ogive.calibrate(data).items
    close(
        [
            items["fit_residual"].mean(),
            items["fit_residual"].std(),
            (items["chi_square"] / items["chi_square_df"]).mean(),
        ],
        [0, 1, 1],
        0.35,
    )
    data[:1000, 0] = np.random.default_rng(0).permutation(data[:1000, 0])
    fit = ogive.calibrate(frame(data))
    assert (
        notice(fit, "misfit").items == ("Q1",) and fit.items["fit_residual"][0] > 5 and fit.items["chi_square"][0] > 50
    )


def test_erratic_persons_are_flagged():
    data = scores(1000, 60, "rasch")
    data[:10] = (bank_table(60, "rasch")["difficulty"] > 0).to_numpy()
    assert (ogive.analyze(data).persons["flags"].head(10) == "misfit").all()


def test_dependent_items_and_q3():
    data = scores(1500, 20, "rasch")
    data[:700, 1] = data[:700, 0]
    found = ogive.analyze(frame(data), estimator="ml")
    assert notice(found, "local_dependence").items == ("Q1", "Q2")
    inner = (found.persons["flags"].is_in(["", "misfit"])).to_numpy()
    residuals = data[inner] - found.bank.curves.probabilities(found.persons["theta"].to_numpy()[inner])[1::2].T
    close(found.dependence.q3, np.corrcoef(residuals.T), 1e-3)


def test_a_second_dimension_is_found_unless_it_is_the_subscales():
    data, labels, _ = subscale_scores(1500, (15, 15), 0.3, "rasch")
    table = frame(data)
    assert "second_dimension" in codes(ogive.analyze(table))
    assert "second_dimension" not in codes(ogive.analyze(table, items={"item": table.columns[1:], "subscale": labels}))


def test_disordered_thresholds():
    bank = bank_table(8, "rasch", 3)
    bank = bank.with_columns(bank["threshold_1"].scatter(2, 1.0), bank["threshold_2"].scatter(2, -1.0))
    assert notice(ogive.calibrate(ogive.simulate(bank, 2000, seed=1)), "disordered_thresholds").items == ("Q3",)


def test_a_richer_model_is_named_when_it_fits_markedly_better():
    bank = bank_table(20).with_columns(discrimination=np.linspace(0.5, 2.5, 20))
    assert "--model 2pl" in notice(ogive.analyze(ogive.simulate(bank, 2000, seed=1)), "richer_model").message


def test_item_and_option_statistics():
    data = scores(1000, 12)
    table, items = keyed(data)
    found = ogive.analyze(table, items=items)
    close(found.items["facility"], data.mean(axis=0), 1e-12)
    close(found.items["item_rest"], [np.corrcoef(own, data.sum(axis=1) - own)[0, 1] for own in data.T], 1e-10)
    keys = found.options.filter("key")
    close(keys.select("share", "option_rest"), found.items.select("facility", "item_rest"), 1e-10)
    assert (keys["highest"] > keys["lowest"] + 0.3).all()
    close(found.options.group_by("item").agg(pl.col("middle").sum())["middle"], 1, 1e-12)


@pytest.mark.parametrize(("model", "width"), [("rasch", 2), ("2pl", 2), ("grm", 4)])
@pytest.mark.parametrize("design", ["complete", "blanks", "booklets"])
def test_planted_dif_is_found_and_a_difference_in_ability_is_not(model, width, design):
    random, bank = np.random.default_rng(2), bank_table(30, model, width)
    harder = bank.with_columns(pl.col("^(difficulty|threshold_.)$") + 0.9 * pl.col("item").is_in(["Q4", "Q14"]))
    parts = (bank, 0.5, 1), (harder, -0.5, 2)
    data = np.vstack(
        [ogive.simulate(own, theta=random.normal(mean, 1, 4000), seed=seed).to_numpy() for own, mean, seed in parts]
    )
    data[random.random(data.shape) < 0.2 * (design == "blanks")] = np.nan
    if design == "booklets":
        data[np.arange(30) // 10 == np.arange(8000)[:, None] % 3] = np.nan
    flagged = ogive.analyze(frame(data), model, group=["r"] * 4000 + ["f"] * 4000, reference="r").dif.filter(
        pl.col("category") != "A"
    )
    assert flagged["item"].to_list() == ["Q4", "Q14"] and (flagged["effect"] < -1.5).all()


def test_the_polytomous_odds_ratio_has_the_stated_error_and_mantels_test_its_size():
    random = np.random.default_rng(0)

    def counts(shift):
        below = 1 / (1 + np.exp(np.linspace(-1, 1, 6)[:, None] + shift - np.array([-1.0, 0.2, 1.0])))
        return random.multinomial(40, np.diff(below, prepend=0, append=1)[:, None], (6, 3000)).astype(float)

    effect, se, _ = mantel_haenszel(counts(0.7), counts(0))
    close([effect.mean(), se.mean() / effect.std()], [0.7, 1], 0.03)
    close((mantel_haenszel(counts(0), counts(0))[2] > 3.841).mean(), 0.05, 0.012)
