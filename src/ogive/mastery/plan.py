"""A mastery test as it is delivered, and the one function that decides."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ogive import limits, saved
from ogive.items.bank import ItemBank
from ogive.items.item import Item
from ogive.kernels.arrays import Floats, Ints
from ogive.notices import InputError, check_number, counted

Decision = Literal["fail", "continue", "pass"]
DECISIONS: tuple[Decision, ...] = ("fail", "continue", "pass")
FAIL, CONTINUE, PASS = range(3)


@dataclass(frozen=True)
class Testlet:
    """Items given together. Each stage draws evenly from the unseen testlets whose range holds it."""

    name: str
    items: tuple[str, ...]
    first_stage: int
    last_stage: int


@dataclass(frozen=True)
class Stage:
    """The thresholds after a stage, on the cumulative score and on the chance of mastery. None is no stopping."""

    fail_at_most: int | None = None
    pass_at_least: int | None = None
    fail_below: float | None = None
    pass_from: float | None = None


@dataclass(frozen=True)
class Belief:
    """A prior on some abilities, and the chance of each testlet score: stages by scores by those abilities."""

    prior: tuple[float, ...]
    master: tuple[bool, ...]
    likelihoods: tuple[tuple[tuple[float, ...], ...], ...]

    @cached_property
    def logs(self) -> Floats:
        """The log likelihoods."""
        return np.asarray(np.log(np.maximum(np.array(self.likelihoods), 1e-300)))

    def mastery(self, scores: Ints) -> Floats:
        """The posterior chance of mastery, for candidates by testlet scores."""
        logs = np.log(np.maximum(self.prior, 1e-300)) + sum(self.logs[n, column] for n, column in enumerate(scores.T))
        weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
        return np.asarray(weights @ np.array(self.master) / weights.sum(axis=-1))


def top_score(items: Sequence[Item]) -> int:
    """The highest score on a testlet. Each item counts from its lowest code."""
    return round(sum(item.codes[-1] - item.codes[0] for item in items))


@dataclass(frozen=True, repr=False)
class Plan:
    """Testlets from a bank, and a rule. A plan that decides by the `posterior` metric has a `belief`."""

    cut_theta: float
    rule: Literal["population", "two-point"]
    metric: Literal["count", "posterior"]
    stages: tuple[Stage, ...]
    testlets: tuple[Testlet, ...]
    bank: ItemBank
    belief: Belief | None = None

    def __post_init__(self) -> None:
        limits.STAGES.check(len(self.stages), "The plan")
        known = {item.name: item for item in self.bank.checked().measuring}
        names, last = [name for testlet in self.testlets for name in testlet.items], len(self.stages)
        distinct = len(set(names)) == len(names) and len({t.name for t in self.testlets}) == len(self.testlets)
        if not (names and distinct and set(names) <= set(known)):
            raise InputError("The plan's testlets must have different names, and different items from its bank.")
        if len({(len(t.items), top_score([known[name] for name in t.items])) for t in self.testlets}) > 1:
            raise InputError("The plan's testlets must be equally long.")
        covered = [stage for low, high in self.tiers for stage in range(low, min(high, last + 1) + 1)]
        if covered != list(range(1, last + 1)) or any(len(own) <= b - a for (a, b), own in self.tiers.items()):
            raise InputError("The plan's testlets must fill each stage once, in ranges that do not overlap.")
        low, high = self.thresholds.T
        if not (low[-1] == high[-1] and (low <= high).all()):
            raise InputError("The plan's thresholds must not cross, and its last stage must decide everyone.")
        shape = (last, self.top + 1, len(self.belief.prior)) if self.belief else None
        if self.metric == "posterior" and not (self.belief and self.belief.logs.shape == shape):
            raise InputError("The plan decides by posteriors, but lacks the likelihoods.")

    @cached_property
    def tiers(self) -> dict[tuple[int, int], list[int]]:
        """The testlets' numbers, by their range of stages."""
        tiers: dict[tuple[int, int], list[int]] = {}
        for number, testlet in enumerate(self.testlets):
            tiers.setdefault((testlet.first_stage, testlet.last_stage), []).append(number)
        return dict(sorted(tiers.items()))

    @cached_property
    def top(self) -> int:
        """The highest score on a testlet."""
        return top_score([item for item in self.bank.items if item.name in self.testlets[0].items])

    @cached_property
    def thresholds(self) -> Floats:
        """Stages by 2, in the plan's metric: fail below the first, and pass from the second."""
        if self.metric == "posterior":
            pairs = [(stage.fail_below, stage.pass_from) for stage in self.stages]
        else:
            pairs = [(None if s.fail_at_most is None else s.fail_at_most + 1, s.pass_at_least) for s in self.stages]
        return np.array([(-np.inf if low is None else low, np.inf if high is None else high) for low, high in pairs])

    def decisions(self, scores: Ints) -> Ints:
        """`decide` for candidates by testlet scores, as places in `DECISIONS`."""
        value = self.belief.mastery(scores) if self.belief and self.metric == "posterior" else scores.sum(axis=1)
        return judge(value, self.thresholds[scores.shape[1] - 1])

    def decide(self, scores: Sequence[int]) -> Decision:
        """Pass, fail or continue, after the testlet scores so far. The first decision reached is final."""
        if np.ndim(scores) != 1 or len(scores) > len(self.stages):
            raise InputError(f"Give a list of at most {counted(len(self.stages), 'testlet score')}, as in [7, 8].")
        for score in scores:
            whole = int(score) if isinstance(score, float) and score % 1 == 0 else score
            check_number("A testlet score", whole, 0, self.top, whole=True)
        stages = (self.decisions(np.array([scores[: n + 1]], np.int64))[0] for n in range(len(scores)))
        return DECISIONS[next((found for found in stages if found != CONTINUE), CONTINUE)]

    def eligible(self, stage: int) -> list[Testlet]:
        """The testlets that a stage may draw."""
        return [testlet for testlet in self.testlets if testlet.first_stage <= stage <= testlet.last_stage]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the plan as JSON, for `ogive.load`."""
        saved.save(self, path)

    def __repr__(self) -> str:
        size = f"{counted(len(self.testlets), 'testlet')} of {len(self.testlets[0].items)}"
        return f"<Plan: {size}; at most {counted(len(self.stages), 'stage')}; cut at {self.cut_theta:.3f}>"


def judge(value: Floats | Ints, thresholds: Floats | Ints) -> Ints:
    """Fail below the first threshold, and pass from the second."""
    return np.asarray((value >= thresholds[0]).astype(np.int64) + (value >= thresholds[1]))
