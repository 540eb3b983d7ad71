"""Answers stored by person, and the passes that recode and count them.

A *form* here is a set of items that somebody answered. A *cell* is one value of one item, numbered
`offsets[item] + value`.
"""

from typing import Any, NamedTuple

import numpy as np

from ogive.kernels.arrays import Bytes, Floats, Ints, spans, starts_of
from ogive.kernels.compiled import kernel

DROP = 255
"""In a recoding table: leave this answer out."""

MIX = np.uint64(0x9E3779B97F4A7C15)


class Rows(NamedTuple):
    """Person p gave `values[start[p]:start[p + 1]]` to the items of form `form[p]`.

    Form f holds `form_items[form_start[f]:form_start[f + 1]]`. An answer costs one byte, and an item
    that was not given costs nothing.
    """

    start: Ints
    values: Bytes
    form: Ints
    form_start: Ints
    form_items: Ints


def dense_rows(values: Bytes, items: Ints | None = None) -> Rows:
    """Rows in which everyone has a value for every item."""
    n_persons, n_items = values.shape
    return Rows(
        np.arange(n_persons + 1, dtype=np.int64) * n_items,
        np.require(values, np.uint8, ["C", "W"]).reshape(-1),
        np.zeros(n_persons, np.int32),
        np.array([0, n_items], np.int64),
        np.array(np.arange(n_items) if items is None else items, np.int32),
    )


def take(rows: Rows, persons: Ints) -> Rows:
    """The rows of some persons."""
    lengths = np.diff(rows.start)[persons]
    values = rows.values[spans(rows.start[persons], lengths)]
    return rows._replace(start=starts_of(lengths), values=values, form=rows.form[persons])


def items_of(rows: Rows) -> Ints:
    """The item of each stored value."""
    return rows.form_items[spans(rows.form_start[rows.form], np.diff(rows.start))]


def form_sums(rows: Rows, by_item: Floats | Ints) -> Floats:
    """For each form, the sum over its items."""
    owner = np.repeat(np.arange(len(rows.form_start) - 1), np.diff(rows.form_start))
    return np.bincount(owner, by_item[rows.form_items], len(rows.form_start) - 1).astype(np.float64)


def as_matrix(rows: Rows, columns: Ints, values: Floats, n_columns: int) -> Any:
    """Persons by columns, with each stored answer's value in its column: sparse if mostly empty."""
    if len(values) > 0.04 * len(rows.form) * n_columns:
        out = np.zeros((len(rows.form), n_columns))
        out.reshape(-1)[np.repeat(np.arange(len(out)) * n_columns, np.diff(rows.start)) + columns] = values
        return out
    from scipy.sparse import csr_array

    return csr_array((values, columns, rows.start), shape=(len(rows.form), n_columns))


def cross_products(matrix: Any) -> Floats:
    """The products of the columns of an `as_matrix`."""
    products = matrix.T @ matrix
    return np.asarray(products if isinstance(products, np.ndarray) else products.toarray())


def filled(rows: Rows, form: Ints, total: Ints, top: Ints) -> Rows:
    """A row on each given form with the given total, where item i holds at most `top[i]`."""
    lengths = np.diff(rows.form_start)[form]
    start = starts_of(lengths)
    room = top[rows.form_items[spans(rows.form_start[form], lengths)]]
    before = starts_of(room)
    left = np.repeat(total + before[start[:-1]], lengths) - before[:-1]
    values = np.clip(left, 0, room).astype(np.uint8)
    return rows._replace(start=start, values=values, form=form.astype(np.int32))


@kernel
def table_size(entries: int) -> int:
    """A power of two with room to hash that many entries."""
    size = 16
    while size < 2 * entries:
        size *= 2
    return size


@kernel
def recode(rows: Rows, offsets: Ints, tables: Bytes, which: Ints, item_map: Ints) -> Rows:
    """Replace each value of person p by `tables[which[p], cell]`, and item i by `item_map[i]`."""
    n = len(rows.form)
    start = np.zeros(n + 1, np.int64)
    values = np.empty(len(rows.values) + 1, np.uint8)
    form = np.empty(n, np.int32)
    form_start = np.zeros(n + 2, np.int64)
    form_items = np.empty(len(rows.values) + 1, np.int32)
    mask = table_size(n) - 1
    slots = np.zeros(mask + 1, np.int32)
    whole = np.zeros(len(rows.form_start), np.int32)
    n_forms, zeros, sparse = 0, 0, True
    for t in range(len(tables)):
        for i in range(len(offsets) - 1):
            sparse &= tables[t, offsets[i]] == DROP
    for j in range(min(len(rows.values), 10_000)):
        zeros += rows.values[j] == 0
    sparse &= zeros > 7000  # Skipping the zeros pays only where that branch is easy to predict.
    for p in range(n):
        given = rows.values[rows.start[p] : rows.start[p + 1]]
        items = rows.form_items[rows.form_start[rows.form[p]] :]
        table = tables[which[p]]
        out = values[start[p] :]
        kept_items = form_items[form_start[n_forms] :]
        kept = np.uint64(0)
        for j in range(len(given)):
            if sparse and given[j] == 0:
                continue
            item = np.uint32(items[j])
            value = table[np.uint64(offsets[item] + given[j])]
            out[kept] = value
            kept_items[kept] = item_map[item]
            kept += np.uint64(value != DROP)
        length = np.int64(kept)
        start[p + 1] = start[p] + length
        if length == len(given) and whole[rows.form[p]]:
            form[p] = whole[rows.form[p]] - 1
            continue
        key = np.uint64(length)
        for j in range(length):
            key = (key + np.uint64(kept_items[j])) * MIX
        slot = np.int64(key >> np.uint64(32)) & mask
        while slots[slot]:
            f = slots[slot] - 1
            same = form_start[f + 1] - form_start[f] == length
            for j in range(length if same else 0):
                same &= form_items[form_start[f] + j] == kept_items[j]
            if same:
                break
            slot = (slot + 1) & mask
        if not slots[slot]:
            n_forms += 1
            slots[slot] = n_forms
            form_start[n_forms] = form_start[n_forms - 1] + length
        form[p] = slots[slot] - 1
        if length == len(given):
            whole[rows.form[p]] = slots[slot]
    used = form_items[: form_start[n_forms]]
    return Rows(start, values[: start[n]].copy(), form, form_start[: n_forms + 1].copy(), used.copy())


@kernel
def distinct(rows: Rows) -> tuple[Ints, Ints]:
    """Number the different rows. Returns each person's number, and the first person with each."""
    n = len(rows.form)
    label = np.empty(n, np.int64)
    first = np.empty(n, np.int64)
    mask = table_size(n) - 1
    slots = np.zeros(mask + 1, np.int32)
    count = 0
    for p in range(n):
        given = rows.values[rows.start[p] : rows.start[p + 1]]
        key = np.uint64(rows.form[p]) * MIX
        for j in range(len(given)):
            key = (key + np.uint64(given[j])) * MIX
        slot = np.int64(key >> np.uint64(32)) & mask
        while slots[slot]:
            other = first[slots[slot] - 1]
            same = rows.form[other] == rows.form[p]
            for j in range(len(given) if same else 0):
                same &= rows.values[rows.start[other] + j] == given[j]
            if same:
                break
            slot = (slot + 1) & mask
        if not slots[slot]:
            first[count] = p
            count += 1
            slots[slot] = count
        label[p] = slots[slot] - 1
    return label, first[:count]


@kernel
def crosstab(rows: Rows, offsets: Ints, bins: Ints, n_bins: int, weights: Floats) -> Floats:
    """Sum `weights` (persons by 1 or 4 columns) by bin, cell and column. A negative bin is skipped."""
    start, values, form, form_start, form_items = rows
    width = weights.shape[1]
    counts, places = np.zeros(n_bins * offsets[-1] * width), np.empty(len(offsets), np.uint64)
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
        if width == 1:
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
    return counts.reshape(n_bins, offsets[-1], width)


@kernel
def row_sums(rows: Rows, offsets: Ints, by_cell: Floats, column: Ints, n_columns: int) -> Floats:
    """For each person, the sum of `by_cell` over their answers, split by each item's column."""
    sums = np.zeros((len(rows.form), n_columns))
    for p in range(len(rows.form)):
        given = rows.values[rows.start[p] : rows.start[p + 1]]
        items = rows.form_items[rows.form_start[rows.form[p]] :]
        if n_columns == 1:
            total = 0.0
            for j in range(len(given)):
                total += by_cell[np.uint64(offsets[np.uint32(items[j])] + given[j])]
            sums[p, 0] = total
            continue
        for j in range(len(given)):
            item = np.uint32(items[j])
            sums[p, np.uint32(column[item])] += by_cell[np.uint64(offsets[item] + given[j])]
    return sums


def totals(rows: Rows, offsets: Ints, by_cell: Floats) -> Floats:
    """For each person, the sum of `by_cell` over their answers."""
    return row_sums(rows, offsets, by_cell, np.zeros(len(offsets) - 1, np.int64), 1)[:, 0]


@kernel
def category_totals(rows: Rows) -> Ints:
    """Each person's sum of values."""
    out = np.empty(len(rows.form), np.int64)
    for p in range(len(out)):
        given, total = rows.values[rows.start[p] : rows.start[p + 1]], 0
        for j in range(len(given)):
            total += given[j]
        out[p] = total
    return out


def cell_counts(rows: Rows, offsets: Ints, weights: Floats) -> Floats:
    """The weighted number of persons in each cell."""
    bins = np.zeros(len(weights), np.int64)
    return crosstab(rows, offsets, bins, 1, weights.reshape(-1, 1))[0, :, 0]


@kernel
def trailing(rows: Rows, offsets: Ints, state: Bytes, which: Ints) -> Ints:
    """For each person, the position after their last answer.

    `state[which[p], cell]` is 1 for a cell that counts as an answer.
    """
    end = np.zeros(len(rows.form), np.int64)
    for p in range(len(rows.form)):
        first = rows.form_start[rows.form[p]]
        for j in range(rows.start[p + 1] - rows.start[p] - 1, -1, -1):
            if state[which[p], offsets[rows.form_items[first + j]] + rows.values[rows.start[p] + j]]:
                end[p] = j + 1
                break
    return end


@kernel
def spread(rows: Rows, offsets: Ints, weights: Floats, source: Bytes, target: Bytes, reached: Bytes) -> Bytes:
    """One pass of a search over cells: who holds a reached source cell reaches all their target cells.

    `source` and `target` are 0 for a cell that takes no part, else 1 plus the step from the cell to
    the node that it stands for: 1 for itself, 2 for the next cell.
    """
    reached = reached.copy()
    missing = len(reached) - (len(offsets) - 1)
    for cell in range(len(reached)):
        missing -= reached[cell]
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
    return reached
