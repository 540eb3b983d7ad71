"""Real data against R's results. The tolerances are those that the stored references support."""

import numpy as np
import polars as pl
import pytest
from support import close, command, notice, read_json, real_set

import ogive

SETS = ["lsat7", "ecpe", "iqitems", "mathexam14w", "verbal_aggression", "timss2011_austria"]
MARGINAL = [(name, model) for name in SETS for model in (("grm", "gpcm") if name == "verbal_aggression" else ("2pl",))]


def analysed(name, tmp_path, *options):
    folder = real_set(name)
    command(
        "analyze",
        folder / "responses.csv",
        "--items",
        folder / "items.csv",
        "--blank",
        "missing",
        "--out",
        tmp_path,
        *options,
    )
    tables = {path.stem: pl.read_csv(path, infer_schema_length=None) for path in tmp_path.glob("*.csv")}
    return tables, read_json(tmp_path / "summary.json"), read_json(folder / "reference.json")


def same_where_known(found, wanted, tolerance):
    wanted = np.array(wanted, float)
    close(found.head(20).filter(np.isfinite(wanted)), wanted[np.isfinite(wanted)], tolerance)


def measures(name, tmp_path, estimator):
    return ogive.score(real_set(name) / "responses.csv", tmp_path / "bank.json", estimator)


@pytest.mark.parametrize("name", SETS)
def test_conditional_rasch(name, tmp_path):
    tables, summary, reference = analysed(
        name, tmp_path, "--estimator", "ml", "--subscores", "summed" if name not in ("lsat7", "mathexam14w") else "none"
    )
    items, wanted, fit = tables["items"], reference["rasch_cml"], reference["rasch_fit"]
    close(summary["loglik"], wanted["loglik"], 1e-4)
    close(items["difficulty"], wanted["difficulty"], 1e-4)
    np.testing.assert_allclose(items["difficulty_se"], wanted["difficulty_se"], rtol=1e-3)
    if "threshold_1" in items:
        close(items.select("threshold_1", "threshold_2"), wanted["thresholds"], 1e-4)
        np.testing.assert_allclose(items.select("threshold_1_se", "threshold_2_se"), wanted["thresholds_se"], rtol=1e-3)
    for estimator in ("ml", "wle"):
        for column, key in (("theta", estimator), ("se", f"{estimator}_se")):
            same_where_known(measures(name, tmp_path, estimator)[column], reference["rasch_persons"][key], 1e-4)
    for key in ("infit", "outfit"):
        close(items[key], fit[key], 1e-3)
        close(items[f"{key}_t"], fit[f"{key}_t"], 1e-2)
        same_where_known(tables["persons"][key], fit[f"person_{key}"], 1e-3)
    close(summary["separation_index_without_extremes"], fit["separation_index"], 1e-5)
    if "alpha" in reference:
        close(summary["alpha"], reference["alpha"]["alpha"], 1e-7)
    if "subscores" in reference:
        wanted, scales = reference["subscores"], tables["subscales"]
        scales = pl.DataFrame({"subscale": wanted["subscales"]}).join(scales, "subscale", maintain_order="left")
        found = (
            tables["subscores"]
            .filter(pl.col("id").is_in(wanted["ids"]))
            .pivot("subscale", index="id", values="augmented")
        )
        top = scales["n_items"].to_numpy() * max(reference["max_score"])
        close(found.select(wanted["subscales"]), np.clip(wanted["wainer"], 0, top), 1e-6)
        close(scales["augmented_reliability"], wanted["own"]["prmse_wainer"], 1e-6)
        close(
            scales.select("prmse_s", "prmse_x", "prmse_sx"),
            np.transpose([wanted[f"prmse_{k}"] for k in ("s", "x", "sx")]),
            1e-6,
        )


@pytest.mark.parametrize(("name", "model"), MARGINAL)
def test_marginal(name, model, tmp_path):
    tables, summary, reference = analysed(name, tmp_path, "--model", model, "--subscores", "none")
    items, wanted = tables["items"], reference[model]
    close(summary["loglik"], wanted["loglik"], 1e-3)
    close(items["discrimination"], wanted["a"], 5e-4)
    np.testing.assert_allclose(items["discrimination_se"], wanted["a_se"], rtol=2e-3)
    steps = ["threshold_1", "threshold_2"] if model != "2pl" else ["difficulty"]
    shown = items["difficulty"].is_not_null().to_numpy()
    assert items["item"].filter(~shown).to_list() == ["M051075"] * (name == "timss2011_austria")
    close(items.filter(shown).select(steps), np.array(wanted["b"])[shown], 1e-3)
    np.testing.assert_allclose(
        items.filter(shown).select(f"{step}_se" for step in steps), np.array(wanted["b_se"])[shown], rtol=2e-3
    )
    for estimator, source in (("eap", "persons"), ("wle", "persons_own"), ("ml", "persons_own")):
        same_where_known(measures(name, tmp_path, estimator)["theta"], wanted[source][estimator], 5e-4)
    if "sum_score_table" in wanted:
        close(
            tables["score_table"].select("eap", "eap_se"),
            np.transpose([wanted["sum_score_table"][k] for k in ("eap", "eap_se")]),
            5e-4,
        )


def test_omit_codes_can_be_declared_missing():
    folder = real_set("iqitems")
    fit = ogive.calibrate(folder / "responses.csv", items=folder / "items.csv", missing=0, blank="missing")
    close(fit.items["difficulty"], read_json(folder / "reference_omit_missing.json")["rasch_cml"]["difficulty"], 1e-4)


@pytest.mark.parametrize("method", ["bayes", "summed", "summed-eap", "pattern-eap"])
@pytest.mark.parametrize("name", ["ecpe", "iqitems", "verbal_aggression", "timss2011_austria"])
def test_subscores_are_sensible(name, method):
    folder = real_set(name)
    found = ogive.augment(folder / "responses.csv", method, "gpcm", items=folder / "items.csv")
    scales, scored = found.subscales, found.scores.drop_nulls("unaugmented")
    assert (scales["reliability"] > 0.25).all() and (
        scales["augmented_reliability"].is_between(scales["reliability"], 0.99)
    ).all()
    assert np.linalg.eigvalsh(found.model.correlations)[0] > 0 and np.min(found.model.correlations) > 0.3
    assert scored.select(pl.col("augmented", "se", "expected_score").is_finite().all()).row(0) == (True,) * 3
    assert scored.select(pl.corr("unaugmented", "augmented")).item() > 0.7
    if name == "ecpe":
        assert "report it" not in scales["verdict"]


def test_dif_by_sitting_points_at_the_reworded_items():
    folder = real_set("mathexam14w")
    found = ogive.analyze(
        folder / "responses.csv", items=folder / "items.csv", persons=folder / "persons.csv", group="group"
    )
    reworded = set(found.items.filter(differs_by_group="1")["item"])
    assert {"quad", "payflow", "planning"} <= set(notice(found, "dif").items) <= reworded
