"""Conditional maximum likelihood for Rasch models, with any pattern of missing answers."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ogive import progress
from ogive.calibration.slots import WHOLE_MATRIX, Slots, invert
from ogive.data.blocks import Blocks
from ogive.data.responses import Sample
from ogive.items.curves import Curves
from ogive.kernels.arrays import Floats, Ints
from ogive.kernels.conditioning import conditional, conditional_blocks
from ogive.kernels.convolution import FormScores, form_scores
from ogive.kernels.counting import INNER, category_totals, cell_counts, score_kinds
from ogive.kernels.maximise import Climb, Point
from ogive.values import record

ZERO = np.zeros(1)


class Statistics(NamedTuple):
    """How many have each form and score, and how many in each cell are set aside for an extreme score."""

    pairs: FormScores
    frequency: Floats
    discarded: Floats


def reduce_sample(sample: Sample, curves: Curves) -> Statistics:
    """A sample's statistics, without the persons whose scores say nothing about the items."""
    rows, total = sample.rows, category_totals(sample.rows)
    kept = (score_kinds(rows, curves.top) == INNER) & (np.diff(rows.start) > 1) & (sample.weights > 0)
    pairs, label = form_scores(sample.rows, total, kept)
    frequency = np.bincount(label, sample.weights[kept]).astype(np.float64)
    return Statistics(pairs, frequency, cell_counts(sample.rows, curves.offsets, sample.weights * ~kept))


def _discarded(block: Statistics) -> Floats:
    return block.discarded


def _normaliser(block: Statistics, weight: Floats, offsets: Ints, whole: bool) -> tuple[float, Floats, Floats]:
    return conditional(block.pairs, block.frequency, weight, offsets, whole)


def _own_blocks(block: Statistics, weight: Floats, offsets: Ints) -> Floats:
    return conditional_blocks(block.pairs, block.frequency, weight, offsets)


@record
class Conditional:
    """The conditional likelihood of some statistics, with the `counts` of everyone in each cell."""

    statistics: Blocks[Statistics]
    counts: Floats
    slots: Slots

    @cached_property
    def observed(self) -> Floats:
        """The number of persons in each cell whose scores are not extreme."""
        left = self.counts - self.statistics.sum(_discarded)
        return np.where(left > 1e-11 * self.counts, left, 0.0)

    @cached_property
    def design(self) -> list[Floats]:
        """By family, the derivatives of each category's log-odds against the lowest, which are constant."""
        gradients = (f.model.gradients(f.params, ZERO)[..., 0] for f in self.slots.curves.families)
        return [gradient - gradient[:, :, :1] for gradient in gradients]

    def weights(self, x: Floats) -> Floats:
        """Each cell's chance at theta = 0, to which its weight in the symmetric functions is proportional."""
        return np.maximum(self.slots.at(x).probabilities(ZERO)[:, 0], 1e-300)

    def own_information(self, x: Floats) -> list[Floats]:
        """Each item's own block of the information, approximately."""
        curves = self.slots.curves
        blocks = self.statistics.sum(_own_blocks, self.weights(x), curves.offsets)
        return [
            design @ blocks[curves.cells(family), : family.n_categories] @ design.transpose(0, 2, 1)
            for family, design in zip(curves.families, self.design, strict=True)
        ]

    def evaluate(self, x: Floats, information: list[Floats]) -> Point:
        """The log-likelihood and its gradient."""
        curves, weight = self.slots.curves, self.weights(x)
        normaliser, expected, _ = self.statistics.sum(_normaliser, weight, curves.offsets, False)
        gap = self.observed - expected
        pairs = zip(curves.families, self.design, strict=True)
        gradient = self.slots.gather([design @ gap[curves.cells(family), None] for family, design in pairs])
        value = float(self.observed @ np.log(weight)) - normaliser
        return Point(x, value, gradient, self.slots.solver(information, gradient), value)

    def by_parameter(self, by_cell: Floats) -> Floats:
        """Carry rows of derivatives in the cells' log weights over to the listed parameters."""
        curves = self.slots.curves
        out = np.empty((self.slots.item_starts[-1], by_cell.shape[1]))
        for family, design, listed in zip(curves.families, self.design, self.slots.listed(), strict=True):
            out[listed] = design @ by_cell[curves.cells(family)]
        return out

    def covariance(self, x: Floats) -> Floats:
        """The inverse of the whole information. Without anchors, for difficulties that sum to 0."""
        curves = self.slots.curves
        by_cell = self.statistics.sum(_normaliser, self.weights(x), curves.offsets, True)[2]
        information = self.slots.fold(self.by_parameter(self.by_parameter(by_cell).T))
        if (self.slots.flat < 0).any():
            return invert(information)
        shift = self.slots.vector(curves.rescaled(1.0)) - self.slots.vector(curves)
        means = [f.model.report(np.eye(f.params.shape[1])).mean(axis=1) + 0 * f.params for f in curves.families]
        mean = self.slots.gather(means) / curves.n_items
        stiffness = np.trace(information)
        pinned = invert(information + stiffness * np.outer(mean, mean))
        return np.asarray(pinned - np.outer(shift, shift) / stiffness)

    def covariances(self, x: Floats) -> list[Floats]:
        """The covariance of each item's parameters, by family."""
        if self.slots.item_starts[-1] > WHOLE_MATRIX:
            return self.slots.approximate_blocks(self.own_information(x), [])
        return self.slots.own_blocks(self.covariance(x))

    def maximise(self) -> Climb:
        """Climb from the slots' start values."""
        x = self.slots.vector(self.slots.curves)
        information = self.own_information(x)
        climb = Climb(self.evaluate(x, information))
        for steps in (2, 20, 20, 50, 100, 300, 500):
            climb.run(lambda at: self.evaluate(at, information), 1e-9, steps)
            progress.report(f"Calibrating: step {climb.steps}, log-likelihood {climb.point.value:,.2f}")
            if climb.converged or climb.stuck:
                break
            information[:] = self.own_information(climb.point.x)
        return climb
