"""The contract that every item model keeps, and a model defined only here."""

from dataclasses import dataclass

import numpy as np
import pytest
from support import bank_table, close, scores

import ogive
from ogive.items.models import MODELS, ItemModel

THETA = np.linspace(-4, 4, 9)


class Cloglog(ItemModel):
    name = "cloglog"

    def names(self, n_categories):
        return ("difficulty",)

    def start(self, counts, slope):
        return np.log(counts[:, :1] / counts[:, 1:])

    def log_probabilities(self, params, theta):
        rate = np.exp(np.clip(theta - params, -30, 5))
        return np.stack([-rate, np.log(-np.expm1(-rate))], axis=1)


@pytest.mark.parametrize(("name", "width"), [(n, w) for n in MODELS for w in (2, 4) if w == 2 or "pl" not in n])
def test_contract(name, width):
    family = ogive.load(bank_table(3, name, width)).curves.families[0]
    model, params = family.model, family.params
    close(np.exp(model.log_probabilities(params, THETA)).sum(axis=1), 1, 1e-12)
    close(np.log(model.probabilities(params, 9 * THETA)), model.log_probabilities(params, 9 * THETA), 1e-10)
    close(model.gradients(params, THETA), ItemModel.gradients(model, params, THETA), 1e-7)
    close(model.slopes(params, THETA), ItemModel.slopes(model, params, THETA), 1e-6)
    close(model.internal(model.report(params)), params, 1e-12)
    assert np.isfinite(model.log_probabilities(params, np.array([-60.0, 60.0]))).all()
    assert model.start(np.full((3, width), 10.0), np.ones(3)).shape == params.shape
    stretch = 1.0 if model.rasch else 1.7
    moved = family.rescaled(0.4, stretch).params
    close(model.log_probabilities(moved, 0.4 + stretch * THETA), model.log_probabilities(params, THETA), 1e-10)


def test_formulas():
    def chances(model, **parameters):
        table = {"item": ["Q"], "model": [model]} | {name: [value] for name, value in parameters.items()}
        return ogive.load(table).curves.probabilities(np.array([0.5]))[:, 0]

    close(chances("3pl", a=2, b=-0.5, c=0.2)[1], 0.2 + 0.8 / (1 + np.exp(-2)), 1e-12)
    close(chances("grm", a=2, b1=0, b2=1)[2], 1 / (1 + np.e), 1e-12)
    close(np.diff(np.log(chances("gpcm", a=2, b1=0, b2=1.5))), [1, -2], 1e-12)


def test_a_model_defined_here_is_calibrated_scored_and_saved(tmp_path, monkeypatch):
    random, difficulty = np.random.default_rng(1), np.linspace(-1, 1, 15)
    theta = random.standard_normal((4000, 1))
    data = random.random((4000, 15)) < 1 - np.exp(-np.exp(theta - difficulty))
    fit = ogive.calibrate(data, Cloglog())
    assert fit.converged
    assert (np.abs(fit.items["difficulty"] - difficulty) < 4 * fit.items["difficulty_se"]).all()
    for estimator in ("wle", "ml", "eap", "map"):
        assert np.corrcoef(ogive.score(data, fit.bank, estimator)["theta"], theta[:, 0])[0, 1] > 0.88
    monkeypatch.setitem(MODELS, "cloglog", Cloglog())
    fit.bank.save(tmp_path / "bank.json")
    assert ogive.load(tmp_path / "bank.json") == fit.bank


def test_models_mix_in_one_test():
    import polars as pl

    parts = [bank_table(4, "2pl"), bank_table(4, "grm", 4), bank_table(4, "gpcm", 3), bank_table(4, "3pl")]
    table = pl.concat(parts, how="diagonal").with_columns(item=pl.int_range(16).cast(pl.String))
    fit = ogive.calibrate(ogive.simulate(table, 20_000, seed=2).to_numpy(), items=table.select("item", "model"))
    assert fit.items["model"].to_list() == table["model"].to_list()
    assert (np.abs(fit.items["discrimination"] - table["discrimination"]) < 4 * fit.items["discrimination_se"]).all()


def test_a_binary_model_refuses_more_categories():
    with pytest.raises(ogive.InputError, match="grm or gpcm"):
        ogive.calibrate(scores(200, 5, "grm", 3), "2pl")


@dataclass(frozen=True)
class Rough(Cloglog):
    name = "rough"
    kind: type = np.float32

    def log_probabilities(self, params, theta):
        return super().log_probabilities(params, theta).astype(self.kind)


def test_a_model_may_be_a_dataclass_and_give_single_precision(tmp_path, monkeypatch):
    monkeypatch.setitem(MODELS, "rough", Rough())
    bank = ogive.calibrate(scores(300, 6), Rough(), se=False).bank
    bank.save(tmp_path / "bank.json")
    assert ogive.load(tmp_path / "bank.json") == bank
