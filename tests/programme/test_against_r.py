"""DIF, RMSD and linking against stored results from R, on simulated data. results_from_r.R makes them."""

from pathlib import Path

import numpy as np
import pytest
from support import close, read_json

import ogive

HERE = Path(__file__).parent
R = read_json(HERE / "results_from_r.json")


def test_mantel_haenszel():
    dif = ogive.analyze(HERE / "binary.csv", group="group").dif
    assert (
        dif.filter(~dif["matching"])["item"].to_list() == dif.filter(dif["category"] != "A")["item"].to_list() == ["Q3"]
    )
    close(dif.select("effect", "se", "chi_square", "p"), R["dif"], 1e-6)
    close(dif["p_adjusted"], R["dif_adjusted"], 1e-6)


@pytest.mark.parametrize(("file", "model"), [("binary.csv", "2pl"), ("graded.csv", "grm")])
def test_rmsd(file, model):
    close(ogive.calibrate(HERE / file, model).items["rmsd"], R[f"rmsd_{model}"], 2e-4)


@pytest.mark.parametrize(("method", "key"), [("haebara", "Hae"), ("stocking-lord", "SL"), ("mean-sigma", "mean_sigma")])
def test_linking_constants(method, key):
    # sirt weighs the gaps over the second group's scale, where ogive uses the scale that it links to.
    found = ogive.link(HERE / "old.csv", HERE / "new.csv", method)
    close([-found.shift / found.stretch, 1 / found.stretch], np.ravel(R[key]), 1e-4)
