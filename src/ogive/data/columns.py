"""What each column of a response table is, and which layout the table has."""

import re
from collections.abc import Sequence
from dataclasses import field, replace
from enum import StrEnum

import numpy as np
import polars as pl

from ogive import limits
from ogive.data.formats import ROW, UNNAMED
from ogive.data.options import Reading
from ogive.data.tables import Table
from ogive.data.text import EMPTY_MARKS, as_text, heading_of, label_of, number_of
from ogive.items.item import Item
from ogive.notices import InputError, listing
from ogive.values import record

PEOPLE = ("person", "candidate", "student", "examinee", "respondent", "pupil", "participant", "subject")
ID = ("id", *(f"{who}{joint}id" for who in PEOPLE for joint in ("_", "")), *PEOPLE, UNNAMED)
ITEM = ("item", "item_id", "question", "question_id")
ANSWER = ("resp", "response", "answer", "score", "item_score", "value")
STRING = ("answers", "responses", "answer_string", "response_string", "string", "resp", "response", "answer")
NOT_ITEM = re.compile(
    r"(.*_)?(id|total|totals|sum|date|time|timestamp|name|group|gender|sex|age|weight|booklet|school|cohort)"
    r"|(total|sum|date)_.*|(raw_?|sum_?|total_?|test_?|final_?)?score|raw|mark|mean|percent|percentage|pct|%"
    r"|wt|wgt|form|version|class|grade|year|site|centre|center|country|region|language|female|male|treat(ment)?"
    r"|condition|sitting|session|attempt|pass|passed|result|theta|email|e_mail|duration|index|row|unnamed:_\d+"
    r"|eal|ell|esl|lep|sen|send|sped|iep|fsm|frl|pupil_premium|ses|ethnicity|race|native|immigrant|urban|rural"
    r"|disability|accommodations?|extra_time|resit|retake|repeater|consent|teacher|district|department|campus"
    r"|progress|finished|status|education|tenure|income|(start|end|recorded)date|responseid|ipaddress"
)
SHORT_ITEM = re.compile(r"[a-z]{1,4}_?\d+[a-z]?_.*")
NUMBERED = re.compile(r"(total|sum|date)_\d+[a-z]?")
"""Such a column is a question on sums or dates if it holds only 0 and 1."""


class Layout(StrEnum):
    """How answers are laid out."""

    WIDE = "wide"
    LONG = "long"
    STRINGS = "strings"


@record
class Columns:
    """The columns by their use.

    `person` maps id, group, form and weight to columns. `answers` holds a column for each item of a
    wide table, the item and answer columns of a long one, or the column of answer strings.
    `names` are the items' names for a wide table; `unused` maps other columns to the reason.
    """

    layout: Layout
    person: dict[str, str]
    answers: tuple[str, ...]
    names: tuple[str, ...] = ()
    unused: dict[str, str] = field(default_factory=dict)

    def roles(self) -> dict[str, str]:
        """What each column was taken to be."""
        kinds = {Layout.LONG: ("item name", "answer"), Layout.STRINGS: ("answer string",)}
        answers = dict(zip(self.answers, kinds.get(self.layout, ["item"] * len(self.answers)), strict=True))
        unused = {column: f"not used: {reason}" for column, reason in self.unused.items()}
        return {column: role for role, column in self.person.items()} | answers | unused


UNLISTED = "it is not a listed item"
IGNORED = "ignored"


def classify(table: Table, reading: Reading, listed: Sequence[Item] | None, elsewhere: Sequence[str]) -> Columns:
    """Give each column its use. `elsewhere` names the person columns that the persons table supplies."""
    person = {
        role: table.require(name)
        for role in ("id", "group", "form", "weight")
        if isinstance(name := getattr(reading, role), str) and role not in elsewhere
    }
    ignored = {table.require(name): IGNORED for name in reading.ignore}
    items = {item.name for item in listed or ()}
    free = [name for name in table.columns if name not in {*person.values(), *ignored}]
    others = replace(table, columns=tuple(name for name in free if name not in items))
    if "id" not in person and (found := others.find(*ID) or _unnamed_id(table, free, items, listed is None)):
        person = {"id": found} | person
    if person.get("id") == UNNAMED and as_text(table.sample[UNNAMED]).str.contains(r"^\d+$").all():
        # R and pandas write row numbers there, and the real ids may come next.
        person["id"] = _unnamed_id(table, [name for name in free if name != UNNAMED], items, True) or UNNAMED
    free = [name for name in free if name not in person.values()]
    layout, answers = _layout(table, replace(others, columns=tuple(n for n in others.columns if n in free)), free)
    if layout is not Layout.WIDE:
        unused = dict.fromkeys((name for name in free if name not in answers), "it holds no answers")
        return Columns(layout, person, answers, unused=ignored | unused)
    if listed is None:
        unused = _not_items(table.sample, free)
        pairs = {name: name for name in free if name not in unused}
    else:
        pairs = match_names([item.name for item in listed], free)
        unused = dict.fromkeys(sorted(set(free) - set(pairs.values()), key=free.index), UNLISTED)
    if not pairs:
        wanted = f" The items are {listing([item.name for item in listed])}." if listed else ""
        raise InputError(f"{table.name}: none of its columns ({listing(table.columns)}) is an item.{wanted}")
    return Columns(layout, person, tuple(pairs.values()), tuple(pairs), ignored | unused)


def match_names(wanted: Sequence[str], present: Sequence[str]) -> dict[str, str]:
    """Pair names that are the same, or that differ only in case and have no rival."""
    exact = set(wanted) & set(present)
    folded: dict[str, list[str]] = {}
    for name in (*present, *wanted):
        if name not in exact:
            folded.setdefault(name.casefold(), []).append(name)
    there = set(present)
    pairs = {name: name if name in exact else folded[name.casefold()][0] for name in wanted}
    return {
        a: b for a, b in pairs.items() if (a == b and a in exact) or (b in there and len(folded[a.casefold()]) == 2)
    }


def _unnamed_id(table: Table, free: Sequence[str], items: set[str], guessing: bool) -> str | None:
    """The first column, if no value repeats in it and it cannot be an item."""
    if len(free) < 2 or free[0].casefold() in {name.casefold() for name in items}:
        return None
    values = as_text(table.sample[free[0]]).drop_nulls()
    wordy = all(number_of(value) is None and len(value) > 1 for value in values.head(20))
    unique = len(values) > 0 and values.n_unique() == len(values)
    return free[0] if unique and (len(values) > 11 or wordy or not guessing) else None


def _layout(table: Table, others: Table, free: Sequence[str]) -> tuple[Layout, tuple[str, ...]]:
    item = others.find(*ITEM)
    if item and (answers := [name for heading in ANSWER if (name := others.find(heading))]):
        if len(answers) > 1:
            raise InputError(
                f"{table.name}: {listing(answers)} could each hold the answers. Pass --ignore for all but one."
            )
        return Layout.LONG, (item, answers[0])
    candidates = [name for name in others.columns if not NOT_ITEM.fullmatch(heading_of(name))]
    strings = others.find(*STRING) or (candidates[0] if len(candidates) == 1 else None)
    alone = len(free) - len(others.columns) + len(candidates) <= 2
    if strings and alone and (table.sample[strings].cast(pl.String).str.len_chars().max() or 0) > 1:  # type: ignore[operator]
        return Layout.STRINGS, (strings,)
    return Layout.WIDE, ()


def _named_otherwise(heading: str, cells: pl.Series) -> bool:
    if NUMBERED.fullmatch(heading):
        return not set(map(label_of, cells.unique())) <= {"0", "1", *EMPTY_MARKS}
    return bool(NOT_ITEM.fullmatch(heading)) and not SHORT_ITEM.fullmatch(heading)


def _not_items(sample: pl.DataFrame, free: Sequence[str]) -> dict[str, str]:
    """The columns that are not items, judged by their names and first rows, each with the reason."""
    unused = {
        name: "its name is not an item's"
        for name in free
        if name == UNNAMED or _named_otherwise(heading_of(name), sample[name])
    }
    names = [name for name in free if name not in unused]
    if not names:
        return unused
    sample = sample.drop(ROW).select(names).head(max(50, 400_000 // len(names)))
    cells = sample.cast(pl.String).unpivot(variable_name=ROW, value_name="\0cell")["\0cell"]
    labels = {cell: label_of(cell) for cell in cells.drop_nulls().unique()}
    numbers = {cell: number_of(label) for cell, label in labels.items() if label not in EMPTY_MARKS}
    kinds = {cell: np.inf if number is None else number for cell, number in numbers.items()}
    values = cells.replace_strict(kinds, default=np.nan, return_dtype=pl.Float64).fill_null(np.nan).to_numpy()
    values = values.reshape(len(names), -1)
    numeric, wordy = np.isfinite(values).sum(axis=1), np.isinf(values).sum(axis=1)
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan), axis=1)
    variety = 1 + (np.diff(ordered, axis=1) > 0).sum(axis=1)
    mostly_scores = (numeric > wordy).sum() >= (wordy > numeric).sum()
    for place, name in enumerate(names):
        if mostly_scores and wordy[place] and not numeric[place]:
            unused[name] = "it holds text or dates, not scores"
        elif variety[place] > limits.CATEGORIES.most and np.median(variety) < 12:
            unused[name] = "it has too many different values to be an item"
    kept = np.array([name not in unused for name in names])
    for place in _sums(np.where(np.isfinite(values), values, 0.0), variety, kept):
        unused[names[place]] = "it is a total of other columns"
    return unused


def _sums(values: np.ndarray, variety: np.ndarray, kept: np.ndarray) -> list[int]:
    """The columns (here rows) that have more values than most, and follow from the plainer ones."""
    found = []
    for place in np.flatnonzero(kept & (variety > np.median(variety)))[:40]:
        total, parts = values[place], values[kept & (variety < variety[place])]
        everything = values[kept].sum(axis=0) - total
        is_sum = np.allclose(total, everything) or np.allclose(total, parts.sum(axis=0))
        if (
            not is_sum
            and 2 <= len(parts) <= min(len(total) - 15, 400)
            and len(np.unique(parts.T, axis=0)) > len(parts) + 10
        ):
            fitted = parts.T @ np.linalg.lstsq(parts.T, total, rcond=None)[0]
            is_sum = bool(np.abs(fitted - total).max() < 0.02 * np.ptp(total))
        if is_sum:
            found.append(int(place))
    return found
