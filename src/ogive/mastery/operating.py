"""Operating characteristics of a rule on scores, by carrying the distribution of the cumulative score forward."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from ogive.kernels.arrays import Floats, Ints, ratio
from ogive.mastery.plan import CONTINUE, PASS, judge
from ogive.mastery.pool import People, Pool, Tier, convolve
from ogive.values import record

EXACT = 25_000
"""The most pairs of a set of seen testlets and a next one that are followed exactly."""
REPLICATES = 8


class Step(NamedTuple):
    """A stage's ways from the states before it to those after: `parent` and `testlet` are ways by new states."""

    parent: Ints
    testlet: Ints
    chance: float
    merged: bool
    """Whether the tier ends here, so that what was seen no longer matters."""


@cache
def _every_set(tier: Tier) -> list[Step]:
    """The states are the sets of testlets seen so far."""
    steps, before = [], dict[tuple[int, ...], int]({(): 0})
    for stage in range(1, tier.n_stages + 1):
        sets = list(combinations(range(tier.n_testlets), stage))
        parent = np.array([[before[own[:k] + own[k + 1 :]] for own in sets] for k in range(stage)])
        steps.append(Step(parent, np.array(sets).T, 1 / (tier.n_testlets - stage + 1), stage == tier.n_stages))
        before = {own: number for number, own in enumerate(sets)}
    return steps


def _some_orders(tier: Tier, count: int, random: np.random.Generator) -> list[Step]:
    """The states are orders: all rotations of a few random ones, so each testlet is equally often at each stage."""
    size = tier.n_testlets
    shuffles = [random.permutation(size) for _ in range(max(count // size, 1))]
    orders = np.array([np.roll(order, turn) for order in shuffles for turn in range(size)])
    each = np.arange(len(orders))[None]
    return [
        Step(each * (stage > 0), orders[None, :, stage], 1.0 if stage else 1 / len(orders), stage + 1 == tier.n_stages)
        for stage in range(tier.n_stages)
    ]


@record
class Operating:
    """By ability: the chance of passing, of reaching each stage and of seeing each testlet.

    Where these are estimates, `replicates` holds the independent runs that they are the mean of.
    """

    people: People
    size: int
    passing: Floats
    reaching: Floats
    seeing: Floats
    replicates: Sequence["Operating"] = ()

    @classmethod
    def mean_of(cls, runs: Sequence["Operating"]) -> "Operating":
        """The mean of independent runs."""
        means = (np.mean([getattr(run, name) for run in runs], axis=0) for name in ("passing", "reaching", "seeing"))
        return cls(runs[0].people, runs[0].size, *means, replicates=runs)  # type: ignore[misc]

    @property
    def lengths(self) -> Floats:
        """The mean number of items, by ability."""
        return np.asarray(self.size * self.reaching.sum(axis=0))

    @property
    def errors(self) -> Floats:
        """False passes and false fails, as shares of everyone."""
        weights, master = self.people.weights, self.people.master
        return np.array([weights @ (self.passing * ~master), weights @ ((1 - self.passing) * master)])

    def figures(self) -> dict[str, float]:
        """The headline figures."""
        weights, (false_pass, false_fail) = self.people.weights, self.errors
        masters = weights @ self.people.master
        found = {
            "mean_items": weights @ self.lengths,
            "pass_rate": weights @ self.passing,
            "false_pass": false_pass,
            "false_fail": false_fail,
            "error": false_pass + false_fail,
            "false_pass_of_nonmasters": ratio(false_pass, 1 - masters),
            "false_fail_of_masters": ratio(false_fail, masters),
            "consistency": weights @ (self.passing**2 + (1 - self.passing) ** 2),
            "max_exposure": min((self.seeing @ weights).max(initial=0.0), 1.0),
        }
        return {name: float(value) for name, value in found.items()}

    def sampling_errors(self) -> dict[str, float]:
        """The standard errors of those figures; 0 where they are exact."""
        runs = [run.figures() for run in self.replicates or [self, self]]
        return {name: float(np.std([run[name] for run in runs], ddof=1) / np.sqrt(len(runs))) for name in runs[0]}


def _follow(rule: Ints, steps: Sequence[tuple[Step, int]], chances: Floats, people: People, size: int) -> Operating:
    """Follow the steps, each with the number of its tier's first testlet."""
    width = len(people.theta)
    mass, lowest = np.ones((1, 1, width)), 0
    passing, reaching, seeing = np.zeros(width), np.zeros((len(rule), width)), np.zeros((len(chances), width))
    for stage, (step, first) in enumerate(steps):
        totals = mass.sum(axis=1)
        reaching[stage] = totals.sum(axis=0)
        np.add.at(seeing, first + step.testlet, step.chance * totals[step.parent])
        ways = zip(step.parent, first + step.testlet, strict=True)
        mass = np.asarray(sum(convolve(mass[parent], step.chance * chances[testlet]) for parent, testlet in ways))
        mass = mass.sum(axis=0, keepdims=True) if step.merged else mass
        decision = judge(lowest + np.arange(mass.shape[1]), rule[stage])
        passing += mass[:, decision == PASS].sum(axis=(0, 1))
        mass, lowest = mass[:, decision == CONTINUE], max(lowest, int(rule[stage, 0]))
        if not mass.size:
            break
    return Operating(people, size, np.minimum(passing, 1.0), reaching, seeing)


def evaluate(rule: Ints, pool: Pool, people: People, chances: Floats, effort: int = EXACT) -> Operating:
    """With each testlet's own items, drawn without replacement.

    A tier with more than `effort` ways is followed over a seeded sample of its orders, each exactly.
    """
    exact = [sum(s * comb(t.n_testlets, s) for s in range(1, t.n_stages + 1)) <= effort for t in pool.tiers]
    random, runs = np.random.default_rng(0), []
    for _ in range(1 if all(exact) else REPLICATES if effort >= EXACT else 2):
        steps = [
            (step, members[0])
            for tier, members, whole in zip(pool.tiers, pool.members, exact, strict=True)
            for step in (_every_set(tier) if whole else _some_orders(tier, effort // (30 * tier.n_stages), random))
        ]
        runs.append(_follow(rule, steps, chances, people, pool.size))
    return runs[0] if all(exact) else Operating.mean_of(runs)


def sketch(rules: Ints, pooled: Floats, people: People, costs: Floats) -> Floats:
    """Rules by the mean cost, false passes and false fails, as if each stage gave its testlets' average.

    That is close for parallel testlets and quick for thousands of rules, so searches use it.
    """
    out = np.zeros((len(rules), 3))
    for first in range(0, len(rules), 32):
        own, found = rules[first : first + 32], out[first : first + 32]
        mass, lowest = np.tile(people.weights, (len(own), 1, 1)), 0
        for stage, chances in enumerate(pooled):
            found[:, 0] += costs[stage] * mass.sum(axis=(1, 2))
            mass = convolve(mass, chances)
            decision = judge(lowest + np.arange(mass.shape[1]), own[:, stage].T[:, :, None])
            found[:, 1] += (mass @ (1.0 - people.master) * (decision == PASS)).sum(axis=1)
            found[:, 2] += (mass @ (1.0 * people.master) * (decision < CONTINUE)).sum(axis=1)
            live = np.flatnonzero((decision == CONTINUE).any(axis=0))
            if not len(live):
                break
            mass, lowest = (mass * (decision == CONTINUE)[:, :, None])[:, live[0] : live[-1] + 1], lowest + live[0]
    return out
