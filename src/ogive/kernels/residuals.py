"""Residuals of answers from their expectations at each person's measure, and their sums."""

import numpy as np

from ogive.kernels.arrays import Floats, Ints
from ogive.kernels.compiled import kernel
from ogive.kernels.rows import Rows

N_SUMS = 8
COUNT, OBSERVED, EXPECTED, VARIANCE, SQUARES, STANDARD_SQUARES, INFIT_SPREAD, OUTFIT_SPREAD = range(N_SUMS)


def residual_sums(
    rows: Rows, position: Floats, bins: Ints, n_bins: int, weights: Floats, moments: Floats
) -> tuple[Floats, Floats, Floats]:
    """Sums by bin and item; unweighted sums by person; and each answer's residual and its variance.

    `moments` is nodes by items by the mean, variance and fourth central moment of the category. A person
    is at the fractional node `position`, and is skipped if their bin is negative.
    """
    out = np.zeros((n_bins, moments.shape[1], N_SUMS)), np.zeros((len(bins), N_SUMS)), np.zeros((2, len(rows.values)))
    _residual_sums(rows, position, bins, weights, moments, out)
    return out


@kernel
def _residual_sums(
    rows: Rows, position: Floats, bins: Ints, weights: Floats, moments: Floats, out: tuple[Floats, Floats, Floats]
) -> None:
    by_item, by_person, residuals = out
    for p in range(len(bins)):
        if bins[p] < 0:
            continue
        given = rows.values[rows.start[p] : rows.start[p + 1]]
        items = rows.form_items[rows.form_start[rows.form[p]] :]
        node = min(int(position[p]), len(moments) - 2)
        below, above, share, sums = moments[node], moments[node + 1], position[p] - node, by_item[bins[p]]
        for j in range(len(given)):
            i = np.uint32(items[j])
            mean = below[i, 0] + share * (above[i, 0] - below[i, 0])
            variance = max(below[i, 1] + share * (above[i, 1] - below[i, 1]), 1e-12)
            fourth = below[i, 2] + share * (above[i, 2] - below[i, 2])
            square, inverse = (given[j] - mean) ** 2, 1.0 / variance
            terms = (
                1.0,
                np.float64(given[j]),
                mean,
                variance,
                square,
                square * inverse,
                fourth - variance**2,
                fourth * inverse**2 - 1.0,
            )
            for k, term in enumerate(terms):
                sums[i, k] += weights[p] * term
                by_person[p, k] += term
            residuals[0, rows.start[p] + j], residuals[1, rows.start[p] + j] = given[j] - mean, variance
