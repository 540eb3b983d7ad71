"""Marking: sheets and rules in, blocks of scores out."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from ogive.data.blocks import Size
from ogive.data.responses import Block
from ogive.data.rules import ANSWER, EMPTY, MISSING, OMITTED, Rules
from ogive.data.sheets import MOST_LABELS, Sheet
from ogive.data.survey import numbers_of
from ogive.kernels.arrays import Bytes, Flags, Ints, renumber
from ogive.kernels.counting import totals, trailing
from ogive.kernels.recoding import joined, recode, tidied
from ogive.kernels.rows import DROP, Rows
from ogive.values import record


class _Marked(NamedTuple):
    persons: pl.DataFrame
    scores: Rows
    reached: Rows | None
    answers: Rows | None


@record
class Marker:
    """`on_form` is named forms by items, or one row of True. `options` are the labels kept for key checks."""

    rules: Rules
    groups: tuple[str, ...]
    forms: tuple[str, ...]
    on_form: Flags
    options: tuple[str, ...]
    not_reached: bool
    weight_scale: float

    def block(self, sheets: Iterable[Sheet]) -> tuple[Block, Size]:
        """One block from a run of sheets."""
        marked = [self._mark(sheet) for sheet in sheets]
        persons = pl.concat(part.persons for part in marked)
        weights = persons["weight"].to_numpy() * self.weight_scale if "weight" in persons else np.ones(persons.height)
        n_items = len(self.rules.items)
        scores = joined([part.scores for part in marked], n_items)
        reached = joined([part.reached for part in marked if part.reached], n_items) if self.not_reached else None
        answers = joined([part.answers for part in marked if part.answers], n_items) if self.options else None
        groups, forms = numbers_of(persons, "group", self.groups), numbers_of(persons, "form", self.forms)
        extra = [role for role in ("group", "form", "weight") if role in persons]
        kept = persons.drop(extra) if extra else persons
        return Block(kept, scores, weights, groups, forms, reached, answers), Size(persons.height, len(scores.values))

    def _mark(self, sheet: Sheet) -> _Marked:
        rules, rows, n_items = self.rules, sheet.rows, len(self.rules.items)
        place = {label: number for number, label in enumerate(rules.labels)}
        own = [place[label] for label in sheet.labels]
        kinds, offsets, same = rules.kinds[:, own], sheet.offsets(n_items), np.arange(n_items, dtype=np.int32)
        used, which = renumber(numbers_of(sheet.persons, "form", self.forms))
        # The last table is for a person whose cells are all empty: nothing was presented to them.
        absent = np.ones((len(used) + 1, *kinds.shape), bool)
        absent[:-1] = (rules.categories[:, own] == DROP) | (~self.on_form[used, :, None] & (kinds != ANSWER))
        skipped = (kinds == OMITTED) | (kinds == EMPTY)
        occurs = rules.occurs[:, own]
        any_wrong = (skipped & occurs & ~absent).any()
        if any_wrong:
            which[trailing(rows, offsets, (kinds != EMPTY) & (kinds != MISSING)) == 0] = len(used)

        def marked(source: Rows, values: Bytes) -> Rows:
            tables = np.where(absent, DROP, values).astype(np.uint8).reshape(len(absent), -1)
            return recode(source, offsets, tables, which, same)

        shifts = (np.arange(len(own)) - rules.categories[:, own])[occurs]
        if (
            len(rows.form_start) == 2
            and shifts.size
            and not (any_wrong or np.ptp(shifts) or (absent[:-1] & occurs).any())
        ):
            # Complete scores that run from the same code need no table.
            scores = rows._replace(values=rows.values - np.uint8(shifts[0] % 256))
        else:
            scores = marked(rows, rules.categories[:, own])
        omitted, unreached = np.zeros((2, len(which)), np.uint16)
        reached = scores if self.not_reached else None
        if any_wrong:
            skips, pairs = marked(rows, skipped.astype(np.uint8)), np.arange(n_items + 1) * 2
            omitted = totals(skips, pairs, np.tile([0.0, 1.0], n_items)).astype(np.uint16)
            end = trailing(skips, pairs, np.tile([True, False], n_items))
            unreached = (np.diff(skips.start) - end).astype(np.uint16)
            reached = _cut_short(scores, end, n_items) if self.not_reached else None
        answers = None
        if self.options:
            option = {label: number for number, label in enumerate(self.options)}
            numbers = np.array([option.get(label, MOST_LABELS) for label in sheet.labels], np.uint8)
            answers = marked(rows, np.where(skipped, 0, numbers).astype(np.uint8))
        persons = sheet.persons.hstack([pl.Series("omitted", omitted - unreached), pl.Series("not_reached", unreached)])
        return _Marked(persons, scores, reached, answers)


def _cut_short(rows: Rows, end: Ints, n_items: int) -> Rows:
    """The rows without each person's values from position `end` on."""
    limit = np.repeat(rows.start[:-1] + end, np.diff(rows.start))
    values = np.where(np.arange(len(limit)) < limit, rows.values, DROP).astype(np.uint8)
    return tidied(rows._replace(values=values), n_items)
