"""Marginal maximum likelihood, for any mix of item models."""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from ogive import progress
from ogive.calibration.curvature import Booklets, Curvature
from ogive.calibration.groups import FENCE, Groups
from ogive.calibration.pooling import condensed
from ogive.calibration.slots import WHOLE_MATRIX, Slots
from ogive.data.blocks import Blocks
from ogive.data.responses import Sample
from ogive.items.curves import Curves
from ogive.items.quadrature import Population, node_spacing, nodes_between, sharpness
from ogive.kernels.arrays import Flags, Floats, Ints, spans, starts_of
from ogive.kernels.counting import category_totals
from ogive.kernels.maximise import FAR, Climb, Point
from ogive.kernels.packing import Packed, pack
from ogive.kernels.posterior import COUNTS, e_step
from ogive.values import record

TOLERANCE = 1e-9
"""For each person. It leaves a typical parameter within 1e-4 of the maximum, whatever the sample size."""
MOST_STEPS = 1000
RUNAWAY_SLOPE = 12.0
RUNAWAY_SD = 15.0
MOST_BOOKLETS = 48


class _Ready(NamedTuple):
    packed: Packed
    groups: Ints
    weights: Floats
    lengths: Ints
    items: Ints
    booklets: dict[tuple[int, ...], float]


class Expected(NamedTuple):
    """The sums of an E-step: `counts` is cells by nodes, and `mass` groups by nodes."""

    loglik: float
    counts: Floats
    mass: Floats


def _ready(sample: Sample, offsets: Ints, n_groups: int) -> _Ready:
    rows, weights, groups = condensed(sample, n_groups)
    lengths = np.diff(rows.form_start)
    longest = np.argsort(-lengths, kind="stable")[:32]
    items = rows.form_items[spans(rows.form_start[longest], lengths[longest])]
    takers = np.bincount(rows.form, weights, len(lengths)) * ((lengths > 1) & (lengths < 0.7 * (len(offsets) - 1)))
    common = np.flatnonzero(takers > weights.sum() / (4 * MOST_BOOKLETS))
    booklets = {tuple(rows.form_items[slice(*rows.form_start[f : f + 2])].tolist()): takers[f] for f in common}
    # Alike persons read the same rows of the tables, so it pays to take them together.
    order = np.argsort((rows.form * 256 + category_totals(rows)).astype(np.uint16), kind="stable")
    return _Ready(pack(rows, offsets, order), groups[order], weights[order], lengths[longest], items, booklets)


def _expect(block: _Ready, probability: Floats, prior: Floats, nodes: Floats) -> Expected:
    found = e_step(block.packed, probability, prior, nodes, block.groups, block.weights, COUNTS)
    return Expected(float(found.log_marginal @ block.weights), found.counts, found.mass)


def _longest_forms(block: _Ready) -> tuple[Ints, Ints]:
    return block.lengths, block.items


def _common_forms(block: _Ready) -> Counter[tuple[int, ...]]:
    return Counter(block.booklets)


@record
class Likelihood:
    """The marginal likelihood of a sample. Items with `priors` have their model's prior."""

    sample: Blocks[Sample]
    slots: Slots
    groups: Groups
    priors: Flags

    @cached_property
    def _blocks(self) -> Blocks[_Ready]:
        return self.sample.derive(_ready, self.slots.curves.offsets, len(self.groups.sizes))

    @cached_property
    def _forms(self) -> tuple[Ints, Ints]:
        lengths, items = self._blocks.join(_longest_forms)
        return starts_of(lengths[lengths > 0])[:-1], items

    @cached_property
    def _booklets(self) -> Booklets:
        few = 0 < self.slots.size <= WHOLE_MATRIX
        common = self._blocks.sum(_common_forms).most_common(MOST_BOOKLETS) if few else []
        takers = np.zeros((len(common), self.slots.curves.n_items))
        for row, (items, size) in zip(takers, common, strict=True):
            row[list(items)] = size
        return Booklets(takers, takers.max(axis=1))

    def nodes(self, x: Floats, current: Floats | None = None) -> Floats:
        """Nodes fine and wide enough at x: the `current` ones, if they still are."""
        tail = x[self.slots.size :]
        natural, pooled = self.groups.natural(tail), self.groups.pooled(tail)
        means, sds = natural[:, 0], np.exp(natural[:, 1])
        information = self.slots.at(x).information(pooled.probes)
        starts, items = self._forms
        best = np.add.reduceat(information[items], starts).max()
        spacing = node_spacing(best, sharpness(information), sds.min())
        low, high = (means - 6 * sds).min(), (means + 6 * sds).max()
        wanted = nodes_between(low, high, spacing)
        if current is None:
            return wanted
        wide = current[0] <= (means - 5.6 * sds).min() and current[-1] >= (means + 5.6 * sds).max()
        fine = current[1] - current[0] <= 1.05 * max(spacing, wanted[1] - wanted[0])
        return current if wide and fine and len(current) <= 2 * len(wanted) else wanted

    @cached_property
    def normal_priors(self) -> list[tuple[Floats, Floats]]:
        """For each family, the priors' means, and each item's precisions."""
        found = ((family, *family.model.prior(family.n_categories)) for family in self.slots.curves.families)
        return [(mean, self.priors[family.index, None] * precision) for family, mean, precision in found]

    def evaluate(self, x: Floats, nodes: Floats) -> Point:
        """The log-likelihood with any priors, and its gradient."""
        slots, curves, tail = self.slots, self.slots.at(x), x[self.slots.size :]
        probability, (prior, group_scores) = curves.probabilities(nodes), self.groups.densities(tail, nodes)
        found = self._blocks.sum(_expect, probability, prior, nodes)
        value, gradients, scores, priors = found.loglik, [], [], self.normal_priors
        for family, (mean, precision) in zip(curves.families, priors, strict=True):
            distance = family.params - mean
            scores.append(family.model.gradients(family.params, nodes).reshape(*distance.shape, -1))
            counts = curves.of_family(found.counts, family).reshape(len(distance), -1, 1)
            gradients.append((scores[-1] @ counts)[:, :, 0] - precision * distance)
            value -= 0.5 * float(np.vdot(precision * distance, distance))
        gradient = slots.gather(gradients)
        if len(tail):
            natural, excess = (group_scores @ found.mass[:, :, None]).reshape(-1), self.groups.excess(tail)
            gradient = np.concatenate([gradient, self.groups.jacobian(tail) @ natural - FENCE * excess])
            value -= 0.5 * FENCE * float(excess @ excess)
        at = curves, tail, nodes, found.counts, probability, prior, scores, [p for _, p in priors], gradient
        curvature = Curvature(slots, self.groups, self._booklets, *at)
        return Point(x, value, gradient, curvature, found.loglik)


@record
class MarginalFit:
    """A maximum of the likelihood. `held` items got a prior because their slopes had no finite estimate."""

    likelihood: Likelihood
    x: Floats
    nodes: Floats
    loglik: float
    converged: bool
    steps: int
    held: Flags
    curvature: Curvature

    @cached_property
    def curves(self) -> Curves:
        """The fitted curves."""
        return self.likelihood.slots.at(self.x)

    @property
    def population(self) -> Population:
        """The population of all groups together."""
        return self.likelihood.groups.pooled(self.x[self.likelihood.slots.size :])

    @property
    def natural(self) -> Floats:
        """Groups by 2: the mean and log SD."""
        return self.likelihood.groups.natural(self.x[self.likelihood.slots.size :])


def fit_marginal(
    sample: Blocks[Sample], start: Curves, population: Population, fixed: Flags, priors: Flags, sizes: Floats
) -> MarginalFit:
    """Maximise the likelihood from some start values, for groups of these sizes.

    Fixed items set the origin and unit. Without them the pooled mean is 0, and so is the log SD unless
    a Rasch item sets the unit.
    """
    slots = Slots.of(start, fixed)
    anchored = bool(fixed.any())
    groups = Groups(sizes, anchored, anchored or any(family.model.rasch for family in start.families))
    likelihood = Likelihood(sample, slots, groups, priors & ~fixed)
    x = first = checked = np.concatenate([slots.vector(slots.curves), groups.start(population)])
    nodes, held, recent = likelihood.nodes(x), np.zeros(start.n_items, bool), list[Point]()

    def evaluate(at: Floats) -> Point:
        with np.errstate(all="ignore"):
            point = likelihood.evaluate(at, nodes)
        # Near the top the curvature hardly changes, and on a small job it costs as much as the E-step.
        if not recent or np.abs(recent[0].x - at).max(initial=0) > FAR:
            recent[:] = [point]
        return point._replace(solve=recent[0].solve)

    climb = Climb(evaluate(x))
    while climb.steps < MOST_STEPS:
        before = climb.steps
        climb.run(evaluate, TOLERANCE * float(np.clip(sizes.sum(), 1e3, 1e7)), min(max(before, 3), 8))
        progress.report(f"Calibrating: step {climb.steps}, log-likelihood {climb.point.plain:,.2f}")
        x = climb.point.x.copy()
        sd, moved = groups.pooled(x[slots.size :]).sd, np.abs(x - checked).max(initial=0) > 0.01
        runaway = (np.abs(slots.at(x).discriminations) * sd > RUNAWAY_SLOPE) & ~fixed & ~likelihood.priors
        if sd > RUNAWAY_SD:
            break
        if runaway.any():
            held |= runaway
            recent.clear()
            likelihood = replace(likelihood, priors=likelihood.priors | runaway)
            for family, place in zip(start.families, slots.places, strict=True):
                x[place[runaway[family.index]]] = first[place[runaway[family.index]]]
            nodes = likelihood.nodes(checked := x)
            climb = Climb(evaluate(x), climb.steps + 1)
        elif moved and (better := likelihood.nodes(checked := x, nodes)) is not nodes:
            nodes = better
            climb.point, climb.converged, climb.steps = evaluate(x), False, max(climb.steps, before + 1)
        elif climb.converged or climb.stuck:
            break
    return MarginalFit(
        likelihood,
        climb.point.x,
        nodes,
        climb.point.plain,
        climb.converged,
        climb.steps,
        held,
        cast(Curvature, climb.point.solve),
    )
