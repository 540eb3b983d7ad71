"""Pairwise conditional estimation: conditional ML in which every pair of items is a form of its own."""

from typing import Any

import numpy as np

from ogive import limits
from ogive.calibration.conditional import Conditional, Statistics
from ogive.calibration.slots import Slots
from ogive.data.blocks import Blocks, Size
from ogive.data.responses import Sample
from ogive.items.curves import Curves
from ogive.kernels.arrays import Floats, Ints, ratio, starts_of
from ogive.kernels.convolution import FormScores
from ogive.kernels.rows import as_matrix, cross_products, items_of


def _indicators(sample: Sample, offsets: Ints, scale: Floats) -> Any:
    rows = sample.rows
    cells = offsets[items_of(rows)] + rows.values
    return as_matrix(rows, cells, np.repeat(scale, np.diff(rows.start)), int(offsets[-1]))


def _together(sample: Sample, offsets: Ints) -> Floats:
    return cross_products(_indicators(sample, offsets, np.sqrt(sample.weights)))


def _pairs(curves: Curves) -> tuple[Ints, Ints]:
    """Cells by cells: the number of the pair of items, and the sum of the two categories."""
    owner = np.repeat(np.arange(curves.n_items), curves.top + 1)
    return owner[:, None] * curves.n_items + owner, curves.categories[:, None] + curves.categories


def pairwise_likelihood(sample: Blocks[Sample], slots: Slots) -> Conditional:
    """The product of the conditional likelihoods of all pairs of items."""
    curves = slots.curves
    limits.PAIRWISE.check(curves.offsets[-1], "--method pairwise", "Use --method cml.")
    together = sample.sum(_together, curves.offsets)
    pair, total = _pairs(curves)
    first, second = np.divmod(pair, curves.n_items)
    together *= (first != second) & (total > 0) & (total < curves.top[first] + curves.top[second])
    kept, span = (first < second) & (together > 0), int(total.max()) + 1
    keys, label = np.unique(pair[kept] * span + total[kept], return_inverse=True)
    forms, sizes = np.unique(keys // span, return_counts=True)
    items = np.column_stack(np.divmod(forms, curves.n_items)).astype(np.int32).reshape(-1)
    pairs = FormScores(2 * np.arange(len(forms) + 1), items, starts_of(sizes), keys % span)
    frequency = np.bincount(label, together[kept]).astype(np.float64)
    statistics = Statistics(pairs, frequency, np.zeros(len(together)))
    return Conditional(Blocks([(statistics, Size(0, 0))]), together.sum(axis=1), slots)


def _score_products(sample: Sample, offsets: Ints, tables: list[Floats], places: Ints) -> Floats:
    """The products of the persons' score vectors, over the listed parameters."""
    rows, items = sample.rows, items_of(sample.rows)
    person = np.repeat(np.arange(len(rows.form)), np.diff(rows.start))
    indicators = _indicators(sample, offsets, np.sqrt(sample.weights))
    scores = np.zeros((len(rows.form), places.max() + 2))
    for number, table in enumerate(tables):
        scores[person, places[items, number]] = (indicators @ table.T)[person, offsets[items] + rows.values]
    return cross_products(scores[:, :-1])


def pairwise_covariances(likelihood: Conditional, x: Floats, sample: Blocks[Sample]) -> list[Floats]:
    """Sandwich covariances. A person is in many pairs, so the information alone would be far too large."""
    slots, curves, weight = likelihood.slots, likelihood.slots.curves, likelihood.weights(x)
    widest = int(np.diff(slots.item_starts).max())
    design, places = np.zeros((len(weight), widest)), np.full((curves.n_items, widest), -1)
    for family, own, listed in zip(curves.families, likelihood.design, slots.listed(), strict=True):
        design[curves.cells(family), : listed.shape[1]] = own.transpose(0, 2, 1)
        places[family.index, : listed.shape[1]] = listed
    pair, total = _pairs(curves)
    key, joint = (pair * (total.max() + 1) + total).reshape(-1), np.outer(weight, weight)
    chance, differing = np.bincount(key, joint.reshape(-1)), pair % (curves.n_items + 1) != 0
    tables = []
    for column in design.T:
        expected = ratio(np.bincount(key, (joint * column[:, None]).reshape(-1)), chance, 0.0)
        tables.append((column[:, None] - expected[key].reshape(joint.shape)) * differing)
    bread = likelihood.covariance(x)
    return slots.own_blocks(bread @ slots.fold(sample.sum(_score_products, curves.offsets, tables, places)) @ bread)
