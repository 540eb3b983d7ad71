"""Estimates for a set of items, by any of the three methods."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from ogive import limits, progress
from ogive.calibration import existence
from ogive.calibration.conditional import Conditional, reduce_sample
from ogive.calibration.item_statistics import ItemStatistics
from ogive.calibration.marginal import RUNAWAY_SD, MarginalFit, fit_marginal
from ogive.calibration.marginal_errors import marginal_covariances
from ogive.calibration.pairwise import pairwise_covariances, pairwise_likelihood
from ogive.calibration.pooling import one_per_score
from ogive.calibration.preparation import cell_vector, start_curves
from ogive.calibration.slots import WHOLE_MATRIX, Slots, standard_errors
from ogive.data.blocks import Blocks
from ogive.data.responses import Responses, Sample
from ogive.items.curves import Curves
from ogive.items.item import Item, offsets_of, points_of
from ogive.items.quadrature import Population
from ogive.kernels.arrays import Floats, Ints, logit, ratio
from ogive.kernels.rows import form_sums
from ogive.notices import Level, Notice, notice_about
from ogive.values import record

Method = Literal["cml", "pairwise", "mml"]

ENOUGH = 250_000
"""Past twice this many answers to every item, standard errors and fit statistics use a sample this large."""


@record
class Job:
    """Items to calibrate, each with a model, and their counts by code. Items with parameters stay fixed."""

    responses: Responses
    items: Sequence[Item]
    counts: Sequence[dict[float, float]]
    sizes: Floats
    """The weighted size of each group whose population is estimated."""

    def statistics(self) -> ItemStatistics:
        """The items' sample, with its classical statistics."""
        sample, counts = self.responses.sample(self.items, True), cell_vector(self.items, self.counts)
        return ItemStatistics(sample, offsets_of(self.items), points_of(self.items), counts)

    def only(self, numbers: Sequence[int]) -> "Job":
        """The same job for some of the items."""
        return replace(self, items=[self.items[n] for n in numbers], counts=[self.counts[n] for n in numbers])

    @property
    def stride(self) -> int:
        """One person in this many is enough for standard errors and fit statistics."""
        offsets = self.responses.offsets
        answers = np.add.reduceat(self.responses.counts, offsets[:-1])
        return max(int(answers[answers > 0].min()) // ENOUGH, 1)


@record
class Estimates:
    """Calibrated items. `groups` is groups by 4: the mean, log SD and their standard errors."""

    items: tuple[Item, ...]
    errors: Sequence[dict[str, float]]
    population: Population
    groups: Floats
    loglik: float
    converged: bool
    steps: int
    notices: tuple[Notice, ...] = ()


def _with_parameters(items: Sequence[Item], curves: Curves) -> tuple[Item, ...]:
    pairs = zip(items, curves.by_number(), strict=True)
    return tuple(item if item.parameters else item.but(parameters=found) for item, found in pairs)


def _approximate(slots: Slots) -> list[Notice]:
    message = (
        f"With over {WHOLE_MATRIX:,} item parameters, standard errors come from each item's own information. "
        "They leave out the error in the links between forms."
    )
    return [Notice("approximate_errors", message, level=Level.NOTE)] * bool(slots.item_starts[-1] > WHOLE_MATRIX)


def _first_population(start: Curves, statistics: ItemStatistics, fixed: np.ndarray) -> Population:
    """A rough population, on the scale that the fixed or Rasch items set."""
    top = np.maximum.reduceat(statistics.points, statistics.offsets[:-1])
    bottom = statistics.points[statistics.offsets[:-1]]
    slopes = np.where(np.isnan(start.discriminations), 1.0, start.discriminations)
    sd = float(np.clip(np.median(statistics.slopes / np.where(fixed, np.abs(slopes), 1.0)), 0.4, 2.5))
    if not fixed.any():
        return Population(0.0, sd)
    odds = logit(np.clip(ratio(statistics.means - bottom, top - bottom, 0.5), 0.02, 0.98))
    return Population(float(np.median((start.locations + odds * np.sqrt(slopes**-2 + sd**2 / 2.9))[fixed])), sd)


def _climb(job: Job, statistics: ItemStatistics, sample: Blocks[Sample], priors: bool | None) -> MarginalFit:
    start, fixed = start_curves(job.items, statistics.counts, statistics.slopes)
    free_scale = fixed.any() or any(family.model.rasch for family in start.families)
    population = _first_population(start, statistics, fixed) if free_scale else Population()
    if not fixed.any():
        existence.refuse_guttman(sample, start, statistics.counts)
    else:
        moved = start.rescaled(population.mean, 1.0).families
        pairs = zip(start.families, moved, strict=True)
        start = Curves.of(replace(a, params=np.where(fixed[a.index, None], a.params, b.params)) for a, b in pairs)
    wanted = [item.model.prior_by_default if priors is None else priors for item in job.items if item.model]
    fit = fit_marginal(sample, start, population, fixed, np.array(wanted), job.sizes)
    if fit.population.sd > RUNAWAY_SD or (fit.held.sum() > max(2, len(fixed) / 2)):
        raise existence.no_finite_estimate(existence.GUTTMAN)
    return fit


def marginal(job: Job, statistics: ItemStatistics, priors: bool | None, se: bool) -> Estimates:
    """Marginal maximum likelihood."""
    fit = _climb(job, statistics, statistics.sample, priors)
    errors: list[dict[str, float]] = [{} for _ in job.items]
    group_errors = np.full(fit.natural.shape, np.nan)
    notices = notice_about(
        (item.name for item, held in zip(job.items, fit.held, strict=True) if held),
        "runaway_slopes",
        "The slope of {} has no finite estimate, so a prior holds it. Look for items that give each other "
        "away, or use more people or --model rasch.",
        Level.SERIOUS,
    )
    if se:
        progress.report("Finding standard errors")
        covariances, group_errors = marginal_covariances(fit, job.stride)
        errors = standard_errors(fit.curves, covariances)
        notices += _approximate(fit.likelihood.slots)
    items, groups = _with_parameters(job.items, fit.curves), np.hstack([fit.natural, group_errors])
    return Estimates(items, errors, fit.population, groups, fit.loglik, fit.converged, fit.steps, tuple(notices))


def _most_points(sample: Sample, top: Ints) -> float:
    return float(form_sums(sample.rows, top).max())


def _conditioned(job: Job, statistics: ItemStatistics) -> tuple[list[int], Blocks[Sample], Blocks[Sample], Conditional]:
    """The items that keep all their categories once extreme scores are set aside.

    With them come their sample, the same with one person a score, and their likelihood.
    """
    kept, part = list(range(len(job.items))), statistics
    longest = max(statistics.sample.map(_most_points, np.diff(statistics.offsets) - 1))
    limits.CONDITIONAL.check(longest, job.responses.source, "Use --method mml.")
    while len(kept) >= max(2, 0.6 * len(job.items)):
        start, fixed = start_curves(job.only(kept).items, part.counts, np.ones(len(kept)))
        people = one_per_score(part.sample, len(kept), len(job.sizes))
        likelihood = Conditional(people.derive(reduce_sample, start), part.counts, Slots.of(start, fixed))
        extreme = existence.extreme_items(start, likelihood.observed) & ~fixed
        if not extreme.any():
            existence.refuse_separation(part.sample, start, fixed, [job.items[n].name for n in kept])
            return kept, part.sample, people, likelihood
        kept = [number for number, out in zip(kept, extreme, strict=True) if not out]
        part = job.only(kept).statistics() if kept else part
    raise existence.no_finite_estimate(existence.GUTTMAN)


def conditional(job: Job, statistics: ItemStatistics, method: Method, se: bool) -> Estimates:
    """Conditional or pairwise estimates, and then the population by marginal ML with the items fixed."""
    kept, sample, people, likelihood = _conditioned(job, statistics)
    if method == "pairwise":
        likelihood = pairwise_likelihood(sample, likelihood.slots)
    climb = likelihood.maximise()
    x, curves = climb.point.x, likelihood.slots.at(climb.point.x)
    items, errors = list(job.items), [dict[str, float]() for _ in job.items]
    for number, item in zip(kept, _with_parameters(job.only(kept).items, curves), strict=True):
        items[number] = item
    notices = []
    if se and likelihood.slots.size:
        progress.report("Finding standard errors")
        blocks = pairwise_covariances(likelihood, x, sample) if method == "pairwise" else likelihood.covariances(x)
        for number, found in zip(kept, standard_errors(curves, blocks), strict=True):
            errors[number] = found
        notices += _approximate(likelihood.slots)
    placed = [item.name for item in items if not item.parameters]
    notices += notice_about(
        placed,
        "extreme_items",
        "Only people with zero or perfect scores use some score of {}, so conditioning gives no finite "
        "estimate. Marginal ML placed it among the other items, with little precision.",
    )
    fit = _climb(replace(job, items=items), statistics, statistics.sample if placed else people, False)
    group_errors = np.full(fit.natural.shape, np.nan)
    if se and (placed or len(job.sizes) > 1):
        blocks, group_errors = marginal_covariances(fit)
        errors = [a or b for a, b in zip(errors, standard_errors(fit.curves, blocks), strict=True)]
    shift = 0.0 if any(item.parameters for item in job.items) else -float(fit.curves.locations.mean())
    return Estimates(
        _with_parameters(job.items, fit.curves.rescaled(shift)),
        errors,
        Population(fit.population.mean + shift, fit.population.sd),
        np.hstack([fit.natural + np.array([shift, 0.0]), group_errors]),
        climb.point.value,
        climb.converged and fit.converged,
        climb.steps,
        tuple(notices),
    )
