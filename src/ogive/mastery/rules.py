"""Decision rules by backward induction. A loss is in testlets: of a false pass, then of a false fail.

A *rule* is stages by 2: fail below the first number, and pass from the second.
"""

from functools import cached_property

import numpy as np

from ogive.kernels.arrays import Floats, Ints, logistic, logit, ratio
from ogive.mastery.pool import People, convolve
from ogive.values import record

MOST_KNOTS = 6000


@record
class Induction:
    """The prior, the `pooled` likelihoods at its abilities, the cost of each stage, and the first that may stop."""

    people: People
    pooled: Floats
    costs: Floats
    fewest: int

    @cached_property
    def _states(self) -> list[tuple[Floats, Floats]]:
        """After each stage, by cumulative score: the chance of mastery, and of each score on the next testlet."""
        mass, out = self.people.weights[None], []
        for chances, following in zip(self.pooled, [*self.pooled[1:], self.pooled[0]], strict=True):
            mass = convolve(mass, chances)
            mass = mass / mass.max()
            posterior = ratio(mass, mass.sum(axis=1, keepdims=True), 0.0)
            mastery = posterior @ self.people.master
            # A score too unlikely to compute is as good as the last one below it that can occur.
            known = np.maximum.accumulate(np.where(posterior.any(axis=1), np.arange(len(mass)), 0))
            out.append((mastery[known], posterior[known] @ following.T))
        return out

    def mastery(self, stage: int) -> Floats:
        """The chance of mastery for each cumulative score, after a stage counted from 0."""
        return self._states[stage][0]

    def count_rules(self, losses: Floats) -> Ints:
        """For each row of losses, the best rule on the cumulative score."""
        return self._induce(losses)[0]

    def count_risks(self, loss: tuple[float, float]) -> list[tuple[Floats, Floats]]:
        """For each stage, by cumulative score: the chance of mastery, and the expected further loss of going on."""
        risks = self._induce(np.array([loss]))[1]
        return [(np.maximum.accumulate(self.mastery(stage)), risk) for stage, risk in enumerate(risks)]

    def _induce(self, losses: Floats) -> tuple[Ints, list[Floats]]:
        rules, risk, curves = np.empty((len(losses), len(self.pooled), 2), np.int64), np.zeros(0), []
        for stage in range(len(self.pooled) - 1, -1, -1):
            mastery, following = self._states[stage]
            passing, failing = losses[:, :1] * (1 - mastery), losses[:, 1:] * mastery
            going_on = np.full(passing.shape, np.inf)
            if len(risk):
                going_on = self.costs[stage + 1] + sum(
                    risk[:, s : s + len(mastery)] * p for s, p in enumerate(following.T)
                )
            risk = np.minimum(np.minimum(passing, failing), going_on)
            curves.append(going_on[0])
            passes = (passing <= risk)[:, ::-1]
            high = np.where(passes.all(axis=1), 0, len(mastery) - passes.argmin(axis=1))
            low = np.where((failing <= risk).all(axis=1), len(mastery), (failing <= risk).argmin(axis=1))
            rules[:, stage] = np.column_stack([np.minimum(low, high) if stage + 1 < len(self.pooled) else high, high])
            if stage + 1 < self.fewest:
                rules[:, stage] = 0, len(mastery)
        return rules, curves[::-1]

    def posterior_rule(self, loss: tuple[float, float]) -> Floats:
        """The paper's thresholds on the chance of mastery, for two points and without regard to `fewest`."""
        return self.risks(loss)[0]

    def risks(self, loss: tuple[float, float]) -> tuple[Floats, list[tuple[Floats, Floats]]]:
        """Those thresholds, and for each stage but the last the expected further loss of going on, by its knots.

        The risk is piecewise linear in the chance of mastery, so carrying its knots back is exact. Past
        `MOST_KNOTS` they are thinned, which moves a threshold by less than 1e-6.
        """
        (false_pass, false_fail), even = loss, loss[0] / sum(loss)
        knots, risk = np.array([0.0, even, 1.0]), np.array([0.0, false_fail * even, 0.0])
        rule, curves = [(even, even)], []
        for chances, cost in zip(self.pooled[:0:-1], self.costs[:0:-1], strict=True):
            low, high = np.maximum(chances, 1e-300).T
            p = np.unique(np.append(logistic(logit(knots[1:-1])[:, None] - np.log(high / low)).round(14), [0, even, 1]))
            joint = p[:, None] * high + (1 - p[:, None]) * low
            going_on = cost + (joint * np.interp(p[:, None] * high / joint, knots, risk)).sum(axis=1)
            curves.append((p, going_on))
            gain = np.minimum(false_pass * (1 - p), false_fail * p) - going_on
            inside = np.flatnonzero(gain > 0)
            if len(inside):
                ends = [
                    np.interp(0, gain[pair], p[pair])
                    for pair in ([inside[0] - 1, inside[0]], [inside[-1] + 1, inside[-1]])
                ]
            else:
                ends = [even, even]
            if len(inside) > MOST_KNOTS:
                inside = inside[np.linspace(0, len(inside) - 1, MOST_KNOTS).astype(int)]
            knots = np.concatenate([[0, ends[0]], p[inside], [ends[1], 1]])
            risk = np.concatenate([[0, false_fail * ends[0]], going_on[inside], [false_pass * (1 - ends[1]), 0]])
            rule.append((ends[0], ends[1]))
        return np.array(rule[::-1]), curves[::-1]

    def as_posteriors(self, rule: Ints) -> Floats:
        """A rule on scores as one on the chance of mastery, with each threshold midway between two scores."""
        padded = (np.concatenate([[0.0], self.mastery(stage), [1.0]]) for stage in range(len(rule)))
        return np.array([(p[own] + p[own + 1]) / 2 for p, own in zip(padded, rule, strict=True)])

    def wald_rules(self, bounds: Floats) -> Ints:
        """For each pair of bounds on the log likelihood ratio, Wald's rule, cut off midway at the last stage."""
        prior = logit(np.array([self.people.weights @ self.people.master]))
        rules = np.empty((len(bounds), len(self.pooled), 2), np.int64)
        for stage in range(len(self.pooled)):
            evidence = np.maximum.accumulate(logit(np.clip(self.mastery(stage), 0, 1)) - prior)
            own = bounds if stage + 1 < len(self.pooled) else np.repeat(bounds.mean(axis=1, keepdims=True), 2, axis=1)
            rules[:, stage] = np.searchsorted(evidence, own) if stage + 1 >= self.fewest else (0, len(evidence))
        return rules
