"""A form's raw scores: their distribution, their expectation, and the measure for each."""

from collections.abc import Sequence
from dataclasses import field
from functools import cached_property

import numpy as np
import polars as pl

from ogive import limits
from ogive.items.bank import Estimator
from ogive.items.item import Item, SomeItems, lattice, points_of
from ogive.items.quadrature import Population, scoring_nodes
from ogive.kernels.arrays import Floats, Ints, ratio
from ogive.kernels.convolution import score_distribution
from ogive.kernels.rows import Rows
from ogive.notices import InputError
from ogive.scoring.modal import INSIDE, Equations, Grid, Measures, extrapolated
from ogive.values import record


def posterior_moments(likelihood: Floats, nodes: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """The posterior mean and variance for each row of likelihoods; NaN for a row too unlikely to compute."""
    joint = likelihood * prior
    posterior = ratio(joint, joint.sum(axis=1, keepdims=True))
    mean = posterior @ nodes
    return mean, (posterior * (nodes - mean[:, None]) ** 2).sum(axis=1)


@record
class Form(SomeItems):
    """Some scored items. One that is not calibrated adds the score that everyone had on it."""

    items: Sequence[Item]
    name: str = ""
    _measures: dict[tuple[str, Population], Measures] = field(default_factory=dict, init=False)

    @cached_property
    def _lattice(self) -> tuple[float, Ints]:
        return lattice(self.measuring)[1:]

    @cached_property
    def scores(self) -> Floats:
        """The raw scores from the lowest to the highest, in the smallest steps that the codes make."""
        unit, steps = self._lattice
        count = int(steps[self.curves.offsets[1:] - 1].sum()) + 1
        limits.SCORES.check(count, "The form", "Score the items in coarser steps.")
        return np.round(sum(item.codes[0] for item in self.items) + unit * np.arange(count, dtype=np.float64), 2)

    @property
    def sufficient(self) -> bool:
        """Whether the raw score holds all that the answers say about theta."""
        return self.curves.rasch and np.array_equal(self._lattice[1], self.curves.categories)

    def distribution(self, theta: Floats) -> Floats:
        """The chance of each of `scores` at each theta."""
        return score_distribution(self.curves.probabilities(theta), self.curves.offsets, self._lattice[1])

    def expected(self, theta: Floats) -> Floats:
        """The expected raw score at each theta: the test characteristic curve."""
        constant = sum(item.codes[0] for item in self.items if not item.parameters)
        return np.asarray(constant + points_of(self.measuring) @ self.curves.probabilities(theta))

    def error(self, theta: Floats) -> Floats:
        """The standard error of the raw score at each theta."""
        first, second = (self.curves.expected(theta, points_of(self.measuring) ** power) for power in (1, 2))
        return np.asarray(np.sqrt(np.maximum(second - first**2, 0.0).sum(axis=0)))

    def theta_at(self, score: float, option: str = "--cut-score") -> float:
        """The theta at which this raw score is expected."""
        nodes = Grid.of(self.curves).nodes
        lowest, highest = self.scores[0], self.scores[-1]
        if not lowest < score <= highest:
            raise InputError(f"{option} is {score:g}, but must be above {lowest:g} and at most {highest:g}.")
        target = min(score, highest - INSIDE * self._lattice[0])
        for _ in range(9):
            below = self.expected(nodes) < target
            rises = np.flatnonzero(below[:-1] & ~below[1:])
            if not len(rises):
                ends = self.expected(Grid.of(self.curves).nodes)
                raise InputError(
                    f"{option} is {score:g}, but under this model expected scores only run from {ends.min():.1f} "
                    f"to {ends.max():.1f}, because of guessing or negative slopes. Choose a cut between those."
                )
            place = rises[np.abs(rises - len(nodes) / 2).argmin()]
            nodes = np.linspace(nodes[place], nodes[place + 1], 17)
        return float(nodes[0])

    def measures(self, estimator: Estimator, prior: Population) -> Measures:
        """The measure for each raw score.

        Under the Rasch model it is exact. Otherwise EAP is the exact posterior mean given the raw score,
        and the other estimators treat the raw score by its mean and variance.
        """
        if (estimator, prior) not in self._measures:
            self._measures[estimator, prior] = self._measure(estimator, prior)
        return self._measures[estimator, prior]

    def _measure(self, estimator: Estimator, prior: Population) -> Measures:
        if estimator == "eap":
            nodes = scoring_nodes(self.curves, prior)
            mean, variance = posterior_moments(self.distribution(nodes), nodes, prior.weights(nodes))
            return Measures(mean, np.sqrt(variance), np.zeros(len(mean), bool))
        count = len(self.scores)
        each = np.arange(count + 1)
        rows = Rows(each, np.zeros(count, np.uint8), each[:-1].astype(np.int32), each, each[:-1].astype(np.int32))
        found = self._equations(estimator, prior).solve(rows)
        if self.sufficient and estimator == "ml" and count > 4:
            ends, inner = [0, -1], [1, -2, 2, -3, 3, -4]
            found.theta[ends], found.se[ends] = extrapolated(found.at(inner), found.at(ends))
        return found

    def _equations(self, estimator: Estimator, prior: Population) -> Equations:
        """Quasi-likelihood equations, with each raw score standing as an item of one category."""
        curves, grid, steps = self.curves, Grid.of(self.curves), self._lattice[1].astype(np.float64)
        owner = np.repeat(np.arange(curves.n_items), curves.top + 1)
        room = steps[curves.offsets[1:] - 1][owner] - steps

        def moments(theta: Floats) -> tuple[Floats, Floats, Floats, Floats]:
            chances = curves.probabilities(theta)
            below, above = curves.by_item(chances * steps[:, None]), curves.by_item(chances * room[:, None])
            # Measuring from the nearer end keeps the tails precise.
            gap = np.where((below < above)[owner], steps[:, None] - below[owner], above[owner] - room[:, None])
            rise = (chances * gap * curves.slopes(theta)).sum(axis=0)
            return below.sum(axis=0), above.sum(axis=0), rise, (chances * gap**2).sum(axis=0)

        below, above, rise, variance = moments(grid.nodes)
        bend = (moments(grid.nodes + 1e-4)[2] - moments(grid.nodes - 1e-4)[2]) / 2e-4
        weight, count = ratio(np.maximum(rise, 0.0), variance, 0.0), len(self.scores)
        score = np.arange(count)[:, None]
        slopes = np.where(below < above, score - below, above - (count - 1 - score)) * weight
        bias = np.tile(bend * weight, (count * (estimator == "wle"), 1))
        typical = np.full(count, weight[np.argmax(rise)])
        return Equations(
            grid, estimator, prior, np.arange(count + 1), slopes, np.tile(rise * weight, (count, 1)), bias, typical
        )

    def table(self, estimator: Estimator, prior: Population) -> pl.DataFrame:
        """A row for each raw score that can occur."""
        found, posterior = self.measures(estimator, prior), self.measures("eap", prior)
        columns = {"theta": found.theta, "se": found.se, "eap": posterior.theta, "eap_se": posterior.se}
        possible = 1
        for item in self.measuring:
            shifts = (round((code - item.codes[0]) / self._lattice[0]) for code in item.codes)
            possible = np.bitwise_or.reduce(np.array([possible << shift for shift in shifts], object))
        table = pl.DataFrame({"raw_score": as_scores(self.scores, self.items)} | columns).fill_nan(None)
        return table.filter([bool(possible >> step & 1) for step in range(len(self.scores))])


def as_scores(values: Floats, items: Sequence[Item]) -> pl.Series:
    """Raw scores as a column: whole numbers unless the items have part points. NaN is no score."""
    column = pl.Series(np.round(values, 2), nan_to_null=True)
    return column if any(code % 1 for item in items for code in item.codes) else column.cast(pl.Int64)
