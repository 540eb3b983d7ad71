"""Decisions against a standard, and reported scores that agree with them."""

import numpy as np
import polars as pl

from ogive.items.standard import Standard
from ogive.kernels.arrays import Floats, Ints, ratio

SLACK = 1e-6
"""A raw cut comes back from theta with rounding error, which must not fail a person who is exactly on it."""


def levels_of(values: Floats, cuts: Floats, standard: Standard) -> Ints:
    """How many cuts each value reaches. `cuts` has a row for each value, or one for all."""
    return np.asarray((values[:, None] >= cuts - SLACK * (standard.basis == "score")).sum(axis=1))


def scaled_scores(values: Floats, knots: Floats, levels: Ints, standard: Standard) -> Floats:
    """Reported scores, linear between the knots: each value's lowest possible, its cuts and its highest.

    Rounding never carries a score over a cut that the person did not reach.
    """
    scale, each = np.array(standard.scale), np.arange(len(values))
    low, high = knots[each, levels], knots[each, levels + 1]
    exact = scale[levels] + np.clip(ratio(values - low, high - low, 1.0), 0, 1) * np.diff(scale)[levels]
    step = 10.0**-standard.decimals
    ceiling = scale[levels + 1] - step * (levels < len(standard.cuts))
    return np.asarray(np.round(np.minimum(np.floor(exact / step + 0.5) * step, ceiling), standard.decimals))


def decision_columns(levels: Ints, scaled: Floats | None, standard: Standard) -> dict[str, pl.Series]:
    """The columns `passed` and, where they apply, `level` and `scaled_score`."""
    columns = {"passed": pl.Series(levels > 0)}
    if len(standard.cuts) > 1 or standard.levels:
        columns["level"] = pl.Series(standard.names).gather(levels)
    if scaled is not None:
        column = pl.Series(scaled, nan_to_null=True)
        columns["scaled_score"] = column if standard.decimals else column.cast(pl.Int64)
    return columns
