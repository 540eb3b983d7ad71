"""What the pass marks mean for these people."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ogive.diagnostics.booklets import Booklet
from ogive.diagnostics.classification import Classifier, raw_cuts
from ogive.diagnostics.curve_fit import CurveFit
from ogive.items.bank import ItemBank
from ogive.items.standard import Standard
from ogive.kernels.arrays import Floats
from ogive.notices import InputError
from ogive.scoring.decisions import SLACK
from ogive.values import record


@record
class PassMarks:
    """`summary` has the headline figures, `cuts` a row for each cut on each form, and `nearby` other pass marks."""

    summary: dict[str, Any]
    cuts: pl.DataFrame
    nearby: pl.DataFrame


def _cut_rows(booklet: Booklet, bank: ItemBank, standard: Standard) -> pl.DataFrame:
    form, cuts = booklet.form, np.array(standard.cuts)
    columns = {
        "form": form.name,
        "level": standard.names[1:],
        "cut_theta": cuts,
        "expected_score": form.expected(cuts),
        "cut_score": raw_cuts(form, bank, standard) if standard.basis == "score" or form.sufficient else np.nan * cuts,
        "se_theta": form.curves.information(cuts).sum(axis=0) ** -0.5,
        "se_score": form.error(cuts),
    }
    return pl.DataFrame(columns).fill_nan(None)


def _nearby(booklet: Booklet, standard: Standard) -> list[tuple[float, Standard]]:
    """Pass marks a few raw points, or tenths of a logit, to either side, each with its distance."""
    cut, out = standard.cuts[0], []
    unit, here = np.diff(booklet.form.scores)[0], float(booklet.form.expected(np.array([cut]))[0])
    for step in range(-3, 4):
        if standard.basis == "theta":
            out.append((step / 10, Standard((cut + step / 10,))))
            continue
        try:
            out.append((step * unit, Standard((booklet.form.theta_at(here + step * unit) if step else cut,), "score")))
        except InputError:
            continue  # That mark is off the end of the test.
    return out


def pass_marks(
    bank: ItemBank, persons: pl.DataFrame, weights: Floats, booklets: Sequence[Booklet], found: CurveFit
) -> PassMarks:
    """The observed pass rate, and the accuracy and consistency that the model expects."""
    standard = bank.standard
    assert standard is not None
    classifier, nearby = Classifier.of(bank, booklets, found), _nearby(booklets[0], standard)
    figures = classifier.figures([standard, *(other for _, other in nearby)])
    weights = weights * persons["passed"].is_not_null().to_numpy()
    if standard.basis == "score":
        margin = (persons["raw_score"] - persons["cut_score"]).to_numpy() + SLACK
    else:
        margin = persons["theta"].to_numpy() - standard.cuts[0]
    rates = [weights @ (margin >= distance) / weights.sum() for distance, _ in nearby]
    common = [booklet for booklet in booklets if booklet.takers >= 0.01 * weights.sum()] or booklets[:1]
    cuts = pl.concat(_cut_rows(booklet, bank, standard) for booklet in common)
    first = cuts.row(0, named=True)
    summary = {
        "pass_rate": float(weights @ persons["passed"].fill_null(False).to_numpy() / weights.sum()),
        **figures.row(0, named=True),
    }
    summary |= {"cut_score": first["cut_score"], "se_at_cut": first["se_theta"], "se_at_cut_score": first["se_score"]}
    if "level" in persons:
        shares = (weights @ (persons["level"] == name).fill_null(False).to_numpy() for name in standard.names)
        summary["levels"] = {
            name: float(share / weights.sum()) for name, share in zip(standard.names, shares, strict=True)
        }
    marks = {"cut_theta": [other.cuts[0] for _, other in nearby], "pass_rate": rates}
    if standard.basis == "score":
        marks = {"cut_score": [first["cut_score"] + distance for distance, _ in nearby]} | marks
    return PassMarks(summary, cuts, pl.DataFrame(marks).hstack(figures.slice(1).drop("expected_pass_rate")))
