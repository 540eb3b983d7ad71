"""Passes over rows that count and sum."""

import numpy as np

from ogive.kernels.arrays import Bytes, Flags, Floats, Ints
from ogive.kernels.compiled import kernel
from ogive.kernels.rows import Rows


def crosstab(rows: Rows, offsets: Ints, bins: Ints, n_bins: int, weights: Floats) -> Floats:
    """Sum `weights` (persons by 1 or 4 columns) by bin, cell and column. A negative bin is skipped."""
    counts = np.zeros((n_bins, offsets[-1], weights.shape[1]))
    _crosstab(rows, offsets, bins, weights, np.empty(len(offsets), np.uint64), counts.reshape(-1))
    return counts


@kernel
def _crosstab(rows: Rows, offsets: Ints, bins: Ints, weights: Floats, places: Ints, counts: Floats) -> None:
    start, values, form, form_start, form_items = rows
    last = -1
    for p in range(len(form)):
        if bins[p] < 0 or weights[p, 0] == 0:
            continue
        first, length = np.uint64(start[p]), np.uint64(start[p + 1] - start[p])
        if form[p] != last:
            last = form[p]
            for j in range(length):
                places[j] = offsets[np.uint32(form_items[np.uint64(form_start[last]) + j])]
        table, a = np.uint64(bins[p] * offsets[-1]), weights[p, 0]
        if weights.shape[1] == 1:
            for j in range(length):
                counts[table + places[j] + values[first + j]] += a
            continue
        b, c, d = weights[p, 1], weights[p, 2], weights[p, 3]
        for j in range(length):
            cell = np.uint64(4) * (table + places[j] + values[first + j])
            counts[cell] += a
            counts[cell + np.uint64(1)] += b
            counts[cell + np.uint64(2)] += c
            counts[cell + np.uint64(3)] += d


def cell_counts(rows: Rows, offsets: Ints, weights: Floats) -> Floats:
    """The weighted number of persons in each cell."""
    bins = np.zeros(len(weights), np.int64)
    return crosstab(rows, offsets, bins, 1, weights.reshape(-1, 1))[0, :, 0]


def row_sums(rows: Rows, offsets: Ints, by_cell: Floats, column: Ints, n_columns: int) -> Floats:
    """For each person, the sum of `by_cell` over their answers, split by each item's column."""
    sums = np.zeros((len(rows.form), n_columns))
    _row_sums(rows, offsets, by_cell, column, sums)
    return sums


@kernel
def _row_sums(rows: Rows, offsets: Ints, by_cell: Floats, column: Ints, sums: Floats) -> None:
    for p in range(len(sums)):
        given = rows.values[rows.start[p] : rows.start[p + 1]]
        items = rows.form_items[rows.form_start[rows.form[p]] :]
        if sums.shape[1] == 1:
            total = 0.0
            for j in range(len(given)):
                total += by_cell[np.uint64(offsets[np.uint32(items[j])] + given[j])]
            sums[p, 0] = total
            continue
        for j in range(len(given)):
            item = np.uint32(items[j])
            sums[p, np.uint32(column[item])] += by_cell[np.uint64(offsets[item] + given[j])]


def totals(rows: Rows, offsets: Ints, by_cell: Floats) -> Floats:
    """For each person, the sum of `by_cell` over their answers."""
    return row_sums(rows, offsets, by_cell, np.zeros(len(offsets) - 1, np.int64), 1)[:, 0]


def category_totals(rows: Rows) -> Ints:
    """Each person's sum of values."""
    out = np.empty(len(rows.form), np.int64)
    _category_totals(rows.start, rows.values, out)
    return out


@kernel
def _category_totals(start: Ints, values: Bytes, out: Ints) -> None:
    for p in range(len(out)):
        given, total = values[start[p] : start[p + 1]], 0
        for j in range(len(given)):
            total += given[j]
        out[p] = total


def trailing(rows: Rows, offsets: Ints, answer: Flags) -> Ints:
    """For each person, the position after their last answer. `answer` marks the cells that count as one."""
    end = np.zeros(len(rows.form), np.int64)
    _trailing(rows, offsets, answer.astype(np.uint8).reshape(-1), end)
    return end


@kernel
def _trailing(rows: Rows, offsets: Ints, answer: Bytes, end: Ints) -> None:
    for p in range(len(end)):
        first = rows.form_start[rows.form[p]]
        for j in range(rows.start[p + 1] - rows.start[p] - 1, -1, -1):
            if answer[offsets[rows.form_items[first + j]] + rows.values[rows.start[p] + j]]:
                end[p] = j + 1
                break


def spread(rows: Rows, offsets: Ints, weights: Floats, source: Bytes, target: Bytes, reached: Bytes) -> Bytes:
    """One pass of a search over cells: who holds a reached source cell reaches all their target cells.

    `source` and `target` are 0 for a cell that takes no part, else 1 plus the step from the cell to
    the node that it stands for: 1 for itself, 2 for the next cell.
    """
    reached = reached.copy()
    _spread(rows, offsets, weights, source, target, len(reached) - (len(offsets) - 1) - int(reached.sum()), reached)
    return reached


@kernel
def _spread(
    rows: Rows, offsets: Ints, weights: Floats, source: Bytes, target: Bytes, missing: int, reached: Bytes
) -> None:
    for p in range(len(rows.form)):
        if missing <= 0:
            break
        given = rows.values[rows.start[p] : rows.start[p + 1]]
        items = rows.form_items[rows.form_start[rows.form[p]] :]
        found = False
        for j in range(len(given) if weights[p] > 0 else 0):
            cell = offsets[items[j]] + given[j]
            found |= source[cell] > 0 and reached[cell + source[cell] - 1] > 0
        for j in range(len(given) if found else 0):
            cell = offsets[items[j]] + given[j]
            if target[cell] and not reached[cell + target[cell] - 1]:
                reached[cell + target[cell] - 1] = 1
                missing -= 1
