"""Modal estimates of theta: the best root of each person's estimating equation, from tables."""

import numpy as np

from ogive.kernels.arrays import Floats, Ints
from ogive.kernels.compiled import inner, kernel
from ogive.kernels.rows import Rows

STENCIL = 8


@inner
def _interpolate(differences: Floats, x: float) -> tuple[float, float]:
    """The value and slope at x of the polynomial with these divided differences at 0, 1, 2..."""
    value, slope = differences[STENCIL - 1], 0.0
    for k in range(STENCIL - 2, -1, -1):
        slope = slope * (x - k) + value
        value = value * (x - k) + differences[k]
    return value, slope


def best_roots(
    rows: Rows,
    order: Ints,
    offsets: Ints,
    slope: Floats,
    information: Floats,
    bias: Floats,
    prior_slope: Floats,
    tilt: Floats,
    widths: Floats,
) -> Floats:
    """Solve sum(slope) + sum(bias) / (2 sum(information)) + prior_slope + tilt = 0 on a grid.

    `slope` is cells by nodes; `information` and `bias` (empty but for Warm's estimate) are items by
    nodes; `widths` are the gaps between nodes. Of several roots the highest maximum wins, as the
    3PL needs. Returns persons by 2: the root as a fractional node number, or an infinity where an
    end of the grid is highest, and the information there.
    """
    out, work = np.empty((len(rows.form), 2)), (*np.empty((3, slope.shape[1])), np.empty((2, STENCIL)))
    _best_roots(rows, order, offsets, (slope, information, bias, prior_slope, widths), tilt, work, out)
    return out


@kernel
def _best_roots(
    rows: Rows,
    order: Ints,
    offsets: Ints,
    tables: tuple[Floats, ...],
    tilt: Floats,
    work: tuple[Floats, ...],
    out: Floats,
) -> None:
    slope, information, bias, prior_slope, widths = tables
    equation, total, shift, differences = work
    n_nodes, form = slope.shape[1], -1
    for p in order:
        given = rows.values[rows.start[p] : rows.start[p + 1]]
        items = rows.form_items[rows.form_start[rows.form[p]] :]
        if rows.form[p] != form:
            form = rows.form[p]
            for q in range(n_nodes):
                total[q], shift[q] = 1e-22, 0.0
            for j in range(len(given)):
                item = np.uint32(items[j])
                for q in range(n_nodes):
                    total[q] += information[item, q]
                for q in range(n_nodes if len(bias) else 0):
                    shift[q] += bias[item, q]
            for q in range(n_nodes):
                shift[q] = shift[q] / (2.0 * total[q]) + prior_slope[q]
        for q in range(n_nodes):
            equation[q] = shift[q] + tilt[p]
        paired = len(given) // 2 * 2
        for j in range(0, paired, 2):
            one = np.uint64(offsets[items[j]] + given[j])
            two = np.uint64(offsets[items[j + 1]] + given[j + 1])
            for q in range(n_nodes):
                equation[q] += slope[one, q] + slope[two, q]
        for j in range(paired, len(given)):
            for q in range(n_nodes):
                equation[q] += slope[offsets[items[j]] + given[j], q]
        # A root must beat the ends by a margin, or rounding noise on a flat tail would count as one.
        # A tilt makes any flat tail rise without end, so then the ends do not compete.
        height, best, where = 0.0, -np.inf if tilt[p] else 1e-9, -1
        for q in range(n_nodes - 1):
            if equation[q] > 0.0 >= equation[q + 1]:
                peak = height + 0.5 * widths[q] * equation[q] ** 2 / (equation[q] - equation[q + 1])
                if peak > best:
                    best, where = peak, q
            height += 0.5 * widths[q] * (equation[q] + equation[q + 1])
        if where < 0 or (height > best - 1e-9 and not tilt[p]):
            out[p, 0], out[p, 1] = np.inf if height > 0.0 else -np.inf, 0.0
            continue
        first = max(0, min(where - STENCIL // 2 + 1, n_nodes - STENCIL))
        for k in range(STENCIL):
            differences[0, k], differences[1, k] = equation[first + k], np.log(total[first + k])
        for k in range(1, STENCIL):
            for m in range(STENCIL - 1, k - 1, -1):
                differences[0, m] = (differences[0, m] - differences[0, m - 1]) / k
                differences[1, m] = (differences[1, m] - differences[1, m - 1]) / k
        left = float(where - first)
        x = left + equation[where] / (equation[where] - equation[where + 1])
        for _ in range(4):
            value, derivative = _interpolate(differences[0], x)
            if derivative < 0.0:
                x = max(left, min(left + 1.0, x - value / derivative))
        out[p, 0], out[p, 1] = first + x, np.exp(_interpolate(differences[1], x)[0])
