"""Answers stored by person.

A *form* here is a set of items that somebody answered. A *cell* is one value of one item, numbered
`offsets[item] + value`.
"""

from typing import Any, NamedTuple

import numpy as np

from ogive.kernels.arrays import Bytes, Flags, Floats, Ints, spans, starts_of

DROP = 255
"""In a recoding table: leave this answer out."""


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


def narrowed(rows: Rows, wanted: Flags) -> Rows:
    """The rows without the other items, where that is quick: if everyone has one form, and most of it goes."""
    kept = np.flatnonzero(wanted[rows.form_items])
    if len(rows.form_start) != 2 or not 0 < len(kept) < len(rows.form_items) / 2:
        return rows
    return dense_rows(rows.values.reshape(len(rows.form), len(rows.form_items)).take(kept, 1), rows.form_items[kept])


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
