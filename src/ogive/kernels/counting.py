"""Passes over rows that count and sum."""

import numpy as np

from ogive.kernels.arrays import Bytes, Flags, Floats, Ints
from ogive.kernels.compiled import kernel
from ogive.kernels.lanes import lane_table, load, store
from ogive.kernels.packing import Packed, pack, unpack
from ogive.kernels.rows import Rows, form_sums

ZERO, PERFECT, INNER = range(3)


def crosstab(rows: Rows, offsets: Ints, bins: Ints, n_bins: int, weights: Floats) -> Floats:
    """Sum the persons' weights by bin and cell. A negative bin is skipped."""
    counts = np.zeros((n_bins, offsets[-1]))
    _crosstab(rows, offsets, bins, weights, np.empty(len(offsets), np.uint64), counts)
    return counts


@kernel
def _crosstab(rows: Rows, offsets: Ints, bins: Ints, weights: Floats, places: Ints, counts: Floats) -> None:
    form = -1
    for p in range(len(weights)):
        if bins[p] < 0 or weights[p] == 0:
            continue
        given, table, weight = rows.values[rows.start[p] : rows.start[p + 1]], counts[bins[p]], weights[p]
        if rows.form[p] != form:
            form = rows.form[p]
            for j in range(len(given)):
                places[j] = offsets[np.uint32(rows.form_items[np.uint64(rows.form_start[form] + j)])]
        for j in range(len(given)):
            table[places[j] + given[j]] += weight


def cell_counts(rows: Rows, offsets: Ints, weights: Floats) -> Floats:
    """The weighted number of persons in each cell."""
    return np.asarray(crosstab(rows, offsets, np.zeros(len(weights), np.int64), 1, weights)[0])


def value_counts(rows: Rows, n_items: int, n_values: int) -> Floats:
    """Items by values: the number of persons."""
    n = len(rows.form)
    if len(rows.values) < n * n_items or len(rows.form_start) > 2 or n_values > 12 or n_items * n > 1 << 26:
        return cell_counts(rows, np.arange(n_items + 1) * n_values, np.ones(n)).reshape(n_items, n_values)
    # With few values, comparing whole stretches of bytes is five times faster than a look-up for each.
    tallies = np.zeros((n_values, n_items * -(-2048 // n_items)), np.uint16)
    _tally(rows.values, tallies)
    counts = np.zeros((n_items, n_values))
    counts[rows.form_items] = tallies.reshape(n_values, -1, n_items).sum(axis=1).T
    counts[:, 0] = n - counts.sum(axis=1)
    return counts


@kernel
def _tally(values: Bytes, tallies: Ints) -> None:
    for first in range(len(values) // tallies.shape[1] + 1):
        stretch = values[first * tallies.shape[1] : (first + 1) * tallies.shape[1]]
        for value in range(1, len(tallies)):
            for j in range(len(stretch)):
                tallies[value, j] += stretch[j] == np.uint8(value)


def cell_moments(rows: Rows, offsets: Ints, weights: Floats, u: Floats, v: Floats) -> Floats:
    """For each cell, the weighted sums over its persons of 1, u, u u, v, u v and v v."""
    packed = pack(rows, offsets)
    by_chunk, by_cell = lane_table(len(packed.cell_start), 6), lane_table(offsets[-1], 6)
    _cell_moments(packed, weights, u, v, by_chunk, by_cell)
    return by_cell[:, :6]


@kernel
def _cell_moments(packed: Packed, weights: Floats, u: Floats, v: Floats, by_chunk: Floats, by_cell: Floats) -> None:
    own = by_chunk[-1]
    for p in range(len(weights)):
        own[0], own[1], own[3] = weights[p], weights[p] * u[p], weights[p] * v[p]
        own[2], own[4], own[5] = own[1] * u[p], own[1] * v[p], own[3] * v[p]
        terms = load(by_chunk, len(by_chunk) - 1, 0)
        for chunk in packed.chunks[packed.start[p] : packed.start[p + 1]]:
            store(by_chunk, chunk, 0, load(by_chunk, chunk, 0) + terms)
    unpack(packed, by_chunk, by_cell)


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
    lowest, steps = by_cell[offsets[:-1]], np.delete(np.diff(by_cell), offsets[1:-1] - 1)
    if np.abs(steps - 1).max(initial=0) < 1e-14:
        return form_sums(rows, lowest)[rows.form] + category_totals(rows)
    return row_sums(rows, offsets, by_cell, np.zeros(len(offsets) - 1, np.int64), 1)[:, 0]


def category_totals(rows: Rows) -> Ints:
    """Each person's sum of values."""
    out = np.empty(len(rows.form), np.int64)
    _category_totals(rows.start, rows.values, out)
    return out


@kernel
def _category_totals(start: Ints, values: Bytes, out: Ints) -> None:
    for p in range(len(out)):
        given, total = values[start[p] : start[p + 1]], np.uint32(0)
        for j in range(len(given)):
            total = np.uint32(total + given[j])
        out[p] = total


def score_kinds(rows: Rows, top: Ints) -> Ints:
    """Whether each person's total is `ZERO`, `PERFECT` or `INNER`, where item i holds at most `top[i]`."""
    total = category_totals(rows)
    return np.where(total == 0, ZERO, np.where(total == form_sums(rows, top)[rows.form], PERFECT, INNER))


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
