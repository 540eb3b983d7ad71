"""Responses: scored answers in blocks of persons, with what is known of the items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from ogive.data.blocks import Blocks
from ogive.data.sheets import place_of
from ogive.items.bank import Policy
from ogive.items.item import Item, offsets_of, points_of
from ogive.kernels.arrays import Bytes, Floats, Ints
from ogive.kernels.counting import cell_counts
from ogive.kernels.recoding import recode
from ogive.kernels.rows import DROP, Rows, items_of, narrowed, take
from ogive.notices import InputError, Notice, counted, listing
from ogive.values import record


@record
class Block:
    """Some persons' responses.

    `persons` has `id`, `row` and the counts `omitted` and `not_reached`. `scores` holds categories;
    `reached` is the same without not-reached answers, under that policy; `answers` holds places in
    `Responses.options`, for keyed data. `groups` and `forms` number the names in `Responses`.
    """

    persons: pl.DataFrame
    scores: Rows
    weights: Floats
    groups: Ints
    forms: Ints
    reached: Rows | None = None
    answers: Rows | None = None


class Sample(NamedTuple):
    """A block's categories on chosen items, which are numbered in the order chosen."""

    rows: Rows
    weights: Floats
    groups: Ints


def _scattered(n_persons: int, stride: int) -> Ints:
    """About one person in `stride`, chosen so as to miss any cycle in the file."""
    return np.flatnonzero(np.random.default_rng(0).random(n_persons) * stride < 1)


def thinned_block(block: Block, stride: int) -> Block:
    """The scores of about one person in `stride`."""
    kept = _scattered(len(block.weights), stride)
    return Block(
        block.persons[kept], take(block.scores, kept), block.weights[kept], block.groups[kept], block.forms[kept]
    )


def thinned(sample: Sample, stride: int) -> Sample:
    """About one person in `stride`, weighted to stand for all."""
    if stride == 1:
        return sample
    kept = _scattered(len(sample.weights), stride)
    scale = len(sample.weights) / max(len(kept), 1)
    return Sample(take(sample.rows, kept), sample.weights[kept] * scale, sample.groups[kept])


@record
class Selection:
    """Turns a block into a sample. While `calibrating`, not-reached answers may be left out."""

    calibrating: bool
    recoding: tuple[Ints, Bytes, Ints] | None

    def __call__(self, block: Block) -> Sample:
        rows = block.reached if self.calibrating and block.reached is not None else block.scores
        if self.recoding:
            offsets, table, item_map = self.recoding
            rows = narrowed(rows, np.minimum.reduceat(table[0], offsets[:-1]) != DROP)
            rows = recode(rows, offsets, table, np.zeros(len(rows.form), np.int64), item_map)
        return Sample(rows, block.weights, block.groups)


@dataclass(frozen=True)
class BlankCounts:
    """How many cells are of each kind. Omitted and not-reached answers are scored as wrong."""

    answered: int
    omitted: int
    not_reached: int
    not_presented: int
    empty: int
    """Cells left empty by persons who answered something, whatever they were taken to mean."""


@dataclass(frozen=True, eq=False)
class Responses:
    """Scored answers, as `read_responses` gives them. `columns` says what each column was taken to be."""

    items: tuple[Item, ...]
    blocks: Blocks[Block]
    counts: Floats
    """The unweighted number of persons in each cell."""
    policy: Policy
    blanks: BlankCounts
    source: str
    named: bool = True
    groups: tuple[str, ...] = ()
    forms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    options: tuple[str, ...] = ()
    weight_kind: str | None = None
    blank_chosen: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    notices: tuple[Notice, ...] = ()
    true_theta: Floats | None = None
    """The abilities behind simulated responses."""

    @property
    def n_persons(self) -> int:
        """The number of persons, including those with no answers."""
        return self.blocks.n_persons

    @property
    def n_items(self) -> int:
        """The number of items."""
        return len(self.items)

    @cached_property
    def offsets(self) -> Ints:
        """Where each item's categories start among the cells."""
        return offsets_of(self.items)

    @cached_property
    def ids(self) -> pl.Series:
        """The persons' ids as text, in input order."""
        return pl.concat(self.blocks.map(_ids))

    @cached_property
    def weights(self) -> Floats:
        """The persons' weights, as used in estimation."""
        return self.blocks.join(_weights)

    def to_numpy(self) -> Floats:
        """The scores in the user's codes, persons by items, with NaN where not presented."""
        return self.blocks.join(_dense, self.offsets, points_of(self.items))

    def to_polars(self) -> pl.DataFrame:
        """The same scores as a table, with an `id` column."""
        scores = pl.DataFrame(self.to_numpy(), [item.name for item in self.items], orient="row").fill_nan(None)
        whole = [item.name for item in self.items if not any(code % 1 for code in item.codes)]
        return scores.cast(dict.fromkeys(whole, pl.Int32)).insert_column(0, self.ids)

    def __len__(self) -> int:
        return self.n_persons

    def __array__(self, dtype: object = None, copy: object = None) -> Floats:
        return self.to_numpy()

    def sample(self, items: Sequence[Item], calibrating: bool = False) -> Blocks[Sample]:
        """The responses to some items, as `selection` picks them."""
        selection = self.selection(items, calibrating)
        return self.blocks.derive(selection) if selection.recoding else self.blocks.view(selection)

    def selection(self, items: Sequence[Item], calibrating: bool = False) -> Selection:
        """Picks the responses to some items, matched by name, in the categories of their own codes."""
        if [(item.name, item.codes) for item in items] == [(item.name, item.codes) for item in self.items]:
            return Selection(calibrating, None)
        place = {item.name: number for number, item in enumerate(items)}
        item_map = np.array([place.get(item.name, 0) for item in self.items], np.int32)
        table = np.full(self.offsets[-1], DROP, np.uint8)
        for number, item in enumerate(self.items):
            wanted = items[place[item.name]].codes if item.name in place else ()
            for category, code in enumerate(item.codes if wanted else ()):
                cell = self.offsets[number] + category
                if code in wanted:
                    table[cell] = wanted.index(code)
                elif self.counts[cell]:
                    raise self.unknown_code(number, category, wanted)
        return Selection(calibrating, (self.offsets, table[None], item_map))

    def unknown_code(self, item: int, category: int, known: Sequence[float]) -> InputError:
        """The refusal of a score that a bank does not know."""
        place = next(filter(None, self.blocks.map(_first_row, item, category)))
        code = f"{self.items[item].codes[category]:g}"
        return InputError(
            f"{self.source}, item {self.items[item].name}, {place}: found {code}, but the bank knows the scores "
            f"{listing([f'{c:g}' for c in known], 12)}. If {code} means no answer, pass --missing {code}; if it "
            "is a score, calibrate again with this person."
        )

    def with_subscales(self, labels: Sequence[object]) -> "Responses":
        """The same responses with a subscale for each item, in order. None is no subscale."""
        if len(labels) != self.n_items:
            raise InputError(f"There are {len(labels)} subscale labels, but {counted(self.n_items, 'item')}.")
        names = [None if label is None or label != label or label == "" else str(label) for label in labels]
        return replace(self, items=tuple(i.but(subscale=n) for i, n in zip(self.items, names, strict=True)))

    def __repr__(self) -> str:
        size = f"{counted(self.n_persons, 'person')} by {counted(self.n_items, 'item')}"
        return f"<Responses: {size}; a blank is {'wrong' if self.policy.blank == 'wrong' else 'not presented'}>"


def _ids(block: Block) -> pl.Series:
    return block.persons["id"].cast(pl.String)


def _weights(block: Block) -> Floats:
    return block.weights


def block_counts(block: Block, offsets: Ints) -> Floats:
    """The unweighted number of a block's persons in each cell."""
    return cell_counts(block.scores, offsets, np.ones(len(block.weights)))


def _dense(block: Block, offsets: Ints, points: Floats) -> Floats:
    rows, items = block.scores, items_of(block.scores)
    out = np.full((len(rows.form), len(offsets) - 1), np.nan)
    out[np.repeat(np.arange(len(out)), np.diff(rows.start)), items] = points[offsets[items] + rows.values]
    return out


def _first_row(block: Block, item: int, category: int) -> str | None:
    places = np.flatnonzero((items_of(block.scores) == item) & (block.scores.values == category))
    if not len(places):
        return None
    return place_of(block.persons, int(np.searchsorted(block.scores.start, places[0], "right")) - 1)
