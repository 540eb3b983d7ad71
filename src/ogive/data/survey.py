"""One look over all the sheets: who is there, and which answers each item got."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ogive import limits
from ogive.data.blocks import Blocks
from ogive.data.sheets import Sheet
from ogive.data.text import EMPTY_MARKS, number_of, refuse_near_twins
from ogive.kernels.arrays import Floats, Ints
from ogive.kernels.counting import crosstab, trailing, value_counts
from ogive.notices import InputError
from ogive.values import record


@record
class Survey:
    """`counts` is items by labels, unweighted. `answered` and `empty` count cells, by named form and item."""

    source: str
    sheets: Blocks[Sheet]
    labels: tuple[str, ...]
    counts: Floats
    filled: list[int]
    """The number of cells in each sheet that are not blank."""
    groups: tuple[str, ...]
    forms: tuple[str, ...]
    answered: Floats
    empty: Floats
    weights: tuple[float, float, bool]
    """The sum of the weights and of their squares, and whether all are whole."""

    def cell(self, item: int, name: str, labels: Sequence[str]) -> str:
        """The first cell of an item that has one of these labels, in words."""
        place = next(filter(None, self.sheets.map(Sheet.first_row, item, labels)))
        return f"{self.source}, item {name}, {place}"


class _Look(NamedTuple):
    labels: tuple[str, ...]
    cells: Ints
    counts: Floats
    filled: int
    hashes: Ints
    groups: list[str]
    answered: dict[str, Floats]
    weights: tuple[float, float, bool]


def survey(source: str, sheets: Blocks[Sheet], n_items: int, missing: Sequence[str]) -> Survey:
    """Look over the sheets, and refuse a repeated id."""
    looks = list(sheets.map(_look, n_items, missing))
    _refuse_repeated_ids(source, sheets, np.concatenate([look.hashes for look in looks]))
    labels = natural_order({label for look in looks for label in look.labels})
    place = {label: number for number, label in enumerate(labels)}
    counts = np.zeros((n_items, len(labels)))
    for look in looks:
        items, own = np.divmod(look.cells, len(look.labels))
        counts[items, np.array([place[label] for label in look.labels])[own]] += look.counts
    groups = natural_order({group for look in looks for group in look.groups})
    forms = natural_order({form for look in looks for form in look.answered})
    limits.GROUPS.check(len(groups), source, "Is --group the right column?")
    limits.FORMS.check(len(forms), source, "Is --form the right column?")
    refuse_near_twins(source, "groups", groups)
    refuse_near_twins(source, "forms", forms)
    answered = np.zeros((2, len(forms), n_items))
    for look in looks:
        for form, seen in look.answered.items():
            answered[:, forms.index(form)] += seen
    totals, squares, whole = zip(*(look.weights for look in looks), strict=True)
    weights = (sum(totals), sum(squares), all(whole))
    return Survey(
        source,
        sheets,
        labels,
        counts,
        [look.filled for look in looks],
        groups,
        forms,
        answered[0],
        answered[1],
        weights,
    )


def natural_order(labels: set[str]) -> tuple[str, ...]:
    """The empty label, then numbers by size, then text."""
    return tuple(sorted(labels, key=lambda text: (bool(text), number_of(text) is None, number_of(text) or 0, text)))


def numbers_of(persons: pl.DataFrame, role: str, names: Sequence[str]) -> Ints:
    """Each person's group or form as a place among the names: 0 where none is used, -1 where it is empty."""
    if role not in persons:
        return np.zeros(persons.height, np.int64)
    places = persons[role].cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(-1)
    return places.to_numpy(writable=True)


def _look(sheet: Sheet, n_items: int, missing: Sequence[str]) -> _Look:
    persons, offsets, ones = sheet.persons, sheet.offsets(n_items), np.ones(sheet.persons.height)
    counts = value_counts(sheet.rows, n_items, len(sheet.labels)).reshape(-1)
    real = np.array([label not in EMPTY_MARKS and label not in missing for label in sheet.labels])
    answered = {}
    if "form" in persons:
        forms = persons["form"].unique().to_list()
        limits.FORMS.check(len(forms), "--form", "Is it the right column?")
        present = trailing(sheet.rows, offsets, np.tile(real, n_items))
        table = crosstab(
            sheet.rows, offsets, numbers_of(persons, "form", forms), len(forms), np.where(present, 1.0, 0.0)
        )
        table = table.reshape(len(forms), n_items, -1)
        answered = dict(
            zip(forms, np.stack([table @ real, table @ np.isin(sheet.labels, list(EMPTY_MARKS))], 1), strict=True)
        )
    weights = persons["weight"].to_numpy() if "weight" in persons else ones
    cells = np.flatnonzero(counts)
    return _Look(
        sheet.labels,
        cells,
        counts[cells],
        int(counts.reshape(n_items, -1)[:, real].sum()),
        persons["id"].hash().to_numpy() if persons["id"].dtype == pl.String else np.zeros(0, np.uint64),
        persons["group"].drop_nulls().unique().to_list() if "group" in persons else [],
        answered,
        (float(weights.sum()), float((weights**2).sum()), bool((weights == np.rint(weights)).all())),
    )


def _with_hashes(sheet: Sheet, hashes: Ints) -> pl.DataFrame:
    return sheet.persons.filter(np.isin(sheet.persons["id"].hash().to_numpy(), hashes)).select("id", "row")


def _refuse_repeated_ids(source: str, sheets: Blocks[Sheet], hashes: Ints) -> None:
    hashes.sort()
    suspects = hashes[1:][hashes[1:] == hashes[:-1]]
    if not len(suspects):
        return
    repeated = pl.concat(sheets.map(_with_hashes, suspects)).filter(pl.col("id").is_duplicated())
    if repeated.height:
        name = repeated["id"][0]
        rows = repeated.filter(pl.col("id") == name)["row"]
        more = repeated["id"].n_unique() - 1
        raise InputError(
            f"{source}: id {name} is in rows {rows[0]} and {rows[1]}"
            + (f", and {more:,} more ids repeat" if more else "")
            + ". Give each row an id of its own, or name the right column with --id."
        )
