"""The table of persons: raw scores, measures, flags and decisions, a block at a time."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from ogive.data.blanks import refuse_unsettled_blanks
from ogive.data.reading import unmatched_notices
from ogive.data.responses import Block, Responses, Selection
from ogive.items.bank import ItemBank
from ogive.items.item import Item, countable, offsets_of, points_of
from ogive.kernels.arrays import Floats
from ogive.kernels.counting import PERFECT, ZERO, score_kinds, totals
from ogive.kernels.rows import Rows, form_sums
from ogive.notices import InputError, listing
from ogive.scoring.decisions import SLACK, decision_columns, levels_of, scaled_scores
from ogive.scoring.forms import Form, as_scores
from ogive.scoring.measures import Measurer
from ogive.values import record

FLAGS = ("", "no_answers", "zero_score", "perfect_score", "no_finite_estimate")


def aligned(responses: Responses, bank: ItemBank) -> Responses:
    """Responses that were read by themselves, checked against a bank and under its item names."""
    known = {item.name: item for item in bank.items}
    if not responses.named and [item.name for item in responses.items] != list(known):
        if responses.n_items != len(known):
            raise InputError(f"The responses have {responses.n_items} unnamed items, but the bank has {len(known)}.")
        renamed = (item.but(name=name) for item, name in zip(responses.items, known, strict=True))
        responses = replace(responses, items=tuple(renamed), named=True)
    present = {item.name: item for item in responses.items}
    if not any(item.name in present for item in bank.measuring):
        raise InputError(f"None of the bank's items ({listing(list(known), 4)}) is among {listing(list(present), 4)}.")
    for name, item in present.items():
        if name in known and item.keyed_unlike(known[name]):
            raise InputError(f"Item {name} was read with a key that differs from the bank's. Calibrate again.")
    differing = bank.policy.blank not in (None, responses.policy.blank) and not responses.blank_chosen
    if differing and responses.blanks.empty:
        raise InputError(
            f"The bank takes a blank as {bank.policy.blank}, but these responses were read otherwise. Pass "
            f"blank='{bank.policy.blank}' to read_responses, or give the file itself."
        )
    unknown = (name for name in present if name not in known)
    absent = (name for name, item in known.items() if name not in present and item.scored)
    notices = unmatched_notices(unknown, absent, "the bank")
    return replace(responses, notices=tuple(dict.fromkeys([*responses.notices, *notices])))


@record
class Scorer:
    """Scores blocks of some responses with a bank. `counted` picks its scored items, as `items` lists them."""

    bank: ItemBank
    items: tuple[Item, ...]
    counted: Selection
    measuring: Selection
    labels: dict[str, tuple[str, ...]]

    @classmethod
    def of(cls, responses: Responses, bank: ItemBank) -> "Scorer":
        """A scorer for these responses. It refuses any score that the bank does not know."""
        if bank.standard:
            refuse_unsettled_blanks(responses)
        items = countable(bank.form(None))
        labels = {"group": responses.groups, "form": tuple(responses.forms)}
        return cls(bank, items, responses.selection(items), responses.selection(bank.measuring), labels)

    @cached_property
    def measurer(self) -> Measurer:
        """Measures with the bank's estimator."""
        return Measurer(self.bank.curves, self.bank.estimator, self.bank.prior)

    def __call__(self, block: Block, known: Floats | None = None) -> pl.DataFrame:
        """The block's rows of persons.csv. `known` has the parts of their `Measures`, if those are at hand."""
        rows, curves = self.measuring(block).rows, self.bank.curves
        given = rows if len(self.items) == curves.n_items else self.counted(block).rows
        presented, measured = np.diff(given.start), np.diff(rows.start) > 0
        raw = np.where(presented > 0, totals(given, offsets_of(self.items), points_of(self.items)), np.nan)
        (theta, se, extreme), kind = self.measurer(rows) if known is None else known.T, score_kinds(rows, curves.top)
        flag = np.select([~measured, kind == ZERO, kind == PERFECT, extreme > 0], [1, 2, 3, 4], 0)
        skipped = block.persons["omitted"].to_numpy().astype(np.int64) + block.persons["not_reached"].to_numpy()
        columns = {
            "id": block.persons["id"].cast(pl.String),
            "raw_score": as_scores(raw, self.items),
            "answered": pl.Series(np.maximum(presented - skipped, 0)),
            "presented": pl.Series(presented),
            "theta": pl.Series(theta, nan_to_null=True),
            "se": pl.Series(se, nan_to_null=True),
            "flags": pl.Series(FLAGS).gather(flag),
        }
        for role, numbers in (("group", block.groups), ("form", block.forms)):
            if self.labels[role]:
                columns[role] = pl.Series([*self.labels[role], None]).gather(numbers)
        if not self.bank.standard:
            return pl.DataFrame(columns)
        decided = pl.DataFrame(self._decisions(given, raw, theta))
        return pl.DataFrame(columns).hstack(decided.select(pl.when(pl.Series(measured)).then(pl.all()).name.keep()))

    @cached_property
    def _knots(self) -> Floats:
        """Items by knots: the lowest score, the score expected at each cut, and the highest."""
        assert self.bank.standard is not None
        scored, cuts = self.bank.form(None), np.array(self.bank.standard.cuts)
        knots = np.array([[item.codes[0]] * (len(cuts) + 1) + [item.codes[-1]] for item in scored])
        expected = self.bank.curves.expected(cuts, points_of(self.bank.measuring))
        knots[[bool(item.parameters) for item in scored], 1:-1] = expected
        return knots

    def _decisions(self, given: Rows, raw: Floats, theta: Floats) -> dict[str, pl.Series]:
        standard = self.bank.standard
        assert standard is not None
        if standard.basis == "theta":
            levels, scaled = levels_of(theta, np.array(standard.cuts), standard), None
            if standard.scale:
                nodes = np.union1d(np.linspace(-12, 12, 961) + standard.cuts[0], standard.cuts)
                true_scores = np.interp(theta, nodes, Form(self.bank.form(None)).expected(nodes))
                scaled = scaled_scores(true_scores, np.tile(self._knots.sum(axis=0), (len(raw), 1)), levels, standard)
            return decision_columns(levels, scaled, standard)
        knots = np.column_stack([form_sums(given, column) for column in self._knots.T])[given.form]
        levels = levels_of(raw, knots[:, 1:-1], standard)
        scaled = scaled_scores(raw, knots, levels, standard) if standard.scale else None
        needed = np.ceil((knots[:, 1] - SLACK) * 100) / 100
        whole = not any(code % 1 for item in self.items for code in item.codes)
        cut_score = as_scores(np.ceil(needed) if whole else needed, self.items)
        return decision_columns(levels, scaled, standard) | {"cut_score": cut_score}
