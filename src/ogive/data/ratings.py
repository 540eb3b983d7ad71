"""A raw pass mark from a panel's Angoff or Ebel ratings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.data.formats import ROW
from ogive.data.item_tables import FIELDS, NAME
from ogive.data.small_tables import Row
from ogive.data.tables import Source, Table, open_table
from ogive.data.text import number_of
from ogive.items.item import Item
from ogive.notices import InputError, counted, listing

JUDGE = ("judge", "rater", "panelist", "panellist")
RATING = ("rating", "percent", "percentage", "probability")
COUNT = ("n_items", "items", "count")
LABELS = ("relevance", "difficulty", *(heading for headings in FIELDS.values() for heading in headings))


@dataclass(frozen=True)
class Panel:
    """The mean of the judges' raw cuts, and its standard error; NaN with one judge."""

    method: str
    cut_score: float
    se: float
    n_judges: int


def _ratings(table: Table, fixed: str) -> list[tuple[str, Row, float]]:
    """Each rating with its judge and row, from a row for each rating or a column for each judge."""
    judge, rating = table.find(*JUDGE), table.find(*RATING)
    labels = {fixed, *(table.find(heading) for heading in LABELS)}
    columns = [rating] if rating else [column for column in table.columns if column not in labels]
    out = []
    for cells in table.text().iter_rows(named=True):
        row = Row(f"{table.name}, row {cells.pop(ROW)}", cells, {})
        for column in columns:
            value = number_of(row.text(column).removesuffix("%"))
            if value is None or value < 0:
                raise InputError(
                    f"{row.where}: {column} is {row.text(column)!r}, but each judge must give a rating from 0."
                )
            out.append((row.text(judge) if judge and rating else column, row, value))
    if not out:
        raise InputError(f"{table.name} has no ratings. Give each judge a column, or use `judge` and `rating`.")
    return out


def read_ratings(source: Source, items: Sequence[Item]) -> Panel:
    """The cut on a form of these items.

    An Angoff table rates each `item`: a borderline candidate's expected score, or that as a percentage.
    An Ebel table rates cells, each with its number of 0/1 items in `n_items`.
    """
    table = open_table(source, "ratings")
    count = table.find(*COUNT)
    fixed = count or table.require(*NAME)
    ratings, by_name = _ratings(table, fixed), {item.name: item for item in items}
    if not count and (unknown := sorted({row.text(fixed) for _, row, _ in ratings} - set(by_name))):
        raise InputError(f"{table.name} rates {listing(unknown)}, which the form does not score. Remove those rows.")
    ends = np.array([(0, 1) if count else _ends(by_name[row.text(fixed)]) for _, row, _ in ratings])
    values = np.array([value for _, _, value in ratings])
    if (values > ends[:, 1]).any():
        if values.max() > 100 or np.median(values) <= ends[:, 1].max() or ((values > 0) & (values < 1)).any():
            place = int(values.argmax())
            raise InputError(
                f"{ratings[place][1].where}: found {values[place]:g}. Give all ratings as percentages, or all as "
                "expected scores (for 0/1 items, chances from 0 to 1)."
            )
        values = ends[:, 0] + values / 100 * (ends[:, 1] - ends[:, 0])
    sizes = np.array([(row.number(fixed) or 0.0) if count else 1.0 for _, row, _ in ratings])
    judges, cuts = np.array([judge for judge, _, _ in ratings]), []
    for judge in dict.fromkeys(judges.tolist()):
        own = judges == judge
        rated = {row.text(fixed) for name, row, _ in ratings if name == judge}
        if sizes[own].sum() != len(items) or not (count or len(rated) == len(items)):
            raise InputError(
                f"{table.name}: {judge} rates {counted(sizes[own].sum(), 'item')}, but the form has {len(items)}. "
                "Each must be rated once."
            )
        cuts.append(float(sizes[own] @ values[own]))
    if count and any(_ends(item) != (0, 1) for item in items):
        raise InputError(f"{table.name}: Ebel's method needs items scored 0 or 1. Rate each item instead.")
    se = float(np.std(cuts, ddof=1) / np.sqrt(len(cuts))) if len(cuts) > 1 else np.nan
    return Panel("Ebel" if count else "Angoff", round(float(np.mean(cuts)), 9), se, len(cuts))


def _ends(item: Item) -> tuple[float, float]:
    return (item.codes[0], item.codes[-1]) if item.parameters else (min(item.codes[0], 0), max(item.codes[-1], 1))
