"""The simulation study, and the paper's figures."""

import polars as pl
import pytest
from support import bank_table, close, command, refused

import ogive


def test_the_command_is_seeded_and_writes_its_report(tmp_path):
    for name in "ab":
        command(
            "study",
            "subscores",
            "--lengths",
            "5,10",
            "--correlation",
            "0.8",
            "--replications",
            6,
            "--n-persons",
            400,
            "--out",
            tmp_path / name,
        )
    assert (tmp_path / "a/results.csv").read_text() == (tmp_path / "b/results.csv").read_text()
    results = pl.read_csv(tmp_path / "a/results.csv")
    assert results.height == 4 and (results["reliability_augmented"] > results["reliability"]).all()
    assert (tmp_path / "a/report.html").read_text().count("<svg") == 4


def test_a_users_own_bank():
    bank = bank_table(12, "grm", 3).with_columns(subscale=pl.Series(list("xxy" * 4)))
    results = ogive.study_subscores(bank=bank, correlation=0.8, methods=["bayes"], replications=3).results
    assert results.select("subscale", "n_items").rows() == [("x", 8), ("y", 4)]
    close(results["estimated_reliability_augmented"], results["reliability_augmented"], 0.02)


def test_a_design_is_needed():
    with refused("--lengths", "--preset"):
        ogive.study_subscores()


@pytest.mark.slow
def test_the_papers_figures():
    results = ogive.study_subscores(preset="paper-two").results.with_columns(
        gain=pl.col("percent_classified_augmented") - pl.col("percent_classified")
    )

    def cell(own, other, r, *names, method="summed-eap"):
        return results.filter(n_items=own, other_items=other, correlation=r, method=method).select(names).mean().row(0)

    alone = results.filter(method="summed-eap").group_by("n_items").agg(pl.col("reliability").mean()).sort("n_items")
    close(alone["reliability"], [0.43, 0.59, 0.75, 0.85], 0.015)
    close(
        cell(5, 40, 0.9, "rmse", "rmse_augmented") + cell(40, 5, 0.3, "rmse", "rmse_augmented"),
        [0.757, 0.507, 0.387, 0.386],
        0.015,
    )
    close(
        cell(5, 40, 0.9, "percent_closer", "gain") + cell(5, 40, 0.9, "percent_closer", method="summed"),
        [66, 13.43, 76],
        1.5,
    )
    close(cell(20, 20, 0.3, "gain") + cell(20, 20, 0.9, "gain"), [0.15, 3.82], 1.5)
