"""The shortest rule within caps on its errors."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ogive.kernels.arrays import Floats, Ints
from ogive.mastery.operating import Operating, sketch
from ogive.mastery.pool import People
from ogive.mastery.rules import Induction
from ogive.notices import InputError
from ogive.values import record

KINDS = np.array([[1.0, 0.0, 1.0], [0.0, 1.0, 1.0]])
"""From the two errors to what is capped: false passes, false fails and both."""
NAMES = ("false_pass", "false_fail", "error")
OPTIONS = ("--max-false-pass", "--max-false-fail", "--max-error")


@record
class Search:
    """Rules come from the `induction`, and are judged on `people`, for whom the stages have `pooled` chances."""

    induction: Induction
    people: People
    pooled: Floats

    def sketch(self, rules: Ints) -> Floats:
        """Each rule's mean cost and errors."""
        return sketch(rules, self.pooled, self.people, self.induction.costs)

    def family(self, sizes: Floats, odds: Floats) -> tuple[Ints, Floats, Floats]:
        """The different best rules for losses of these sizes and odds, with their losses and sketches."""
        size, root = (
            part.reshape(-1) for part in np.meshgrid(sizes * self.induction.costs.mean(), np.sqrt(odds), indexing="ij")
        )
        losses = np.column_stack([size * root, size / root])
        rules = self.induction.count_rules(losses)
        first = np.sort(np.unique(rules, axis=0, return_index=True)[1])
        return rules[first], losses[first], self.sketch(rules[first])

    @cached_property
    def sizes(self) -> Floats:
        """Losses from so small that everyone stops at once, to so large that nobody stops in doubt."""
        return np.append(np.geomspace(2, 5000, 36), [1e5, 1e9])

    def _neighbours(self, rule: Ints) -> Ints:
        """The changes of one threshold by one point. The last stage's two move together."""
        moves = np.eye(rule.size, dtype=np.int64).reshape(-1, *rule.shape)[2 * (self.induction.fewest - 1) : -1]
        moves[-1, -1] = 1
        return np.concatenate([moves, -moves])

    def _valid(self, rules: Ints) -> Ints:
        ceiling = (self.pooled.shape[1] - 1) * np.arange(1, rules.shape[1] + 1) + 1
        return np.flatnonzero(
            ((rules[..., 0] >= 0) & (rules[..., 0] <= rules[..., 1]) & (rules[..., 1] <= ceiling)).all(axis=1)
        )

    def _polished(self, rule: Ints, found: Floats, caps: Floats) -> Ints:
        """Spend the slack that is left, by moving one or two thresholds at a time."""
        for _ in range(25):
            moves = self._neighbours(rule)
            moves = np.concatenate([0 * moves[:1], moves[self._valid(rule + moves)]])
            effects = self.sketch(rule + moves) - found
            a, b = np.triu_indices(len(moves), 1)
            hoped = found + effects[a] + effects[b]
            order = np.argsort(
                np.where((hoped[:, 1:] @ KINDS <= caps).all(axis=1), hoped[:, 0], np.inf), kind="stable"
            )[:24]
            tried = rule + moves[a[order]] + moves[b[order]]
            tried = tried[self._valid(tried)]
            results = self.sketch(tried)
            cost = np.where((results[:, 1:] @ KINDS <= caps).all(axis=1), results[:, 0], np.inf)
            if cost.min(initial=np.inf) > found[0] - 1e-5:
                break
            rule, found = tried[cost.argmin()], results[cost.argmin()]
        return rule

    def shortest(self, caps: Floats, judge: Callable[[Ints], Operating]) -> tuple[Ints, Floats, Operating]:
        """The shortest rule found that `judge` finds within the caps, with the losses behind it and its figures."""
        separate = (caps[:2] < 1).any() or len(self.induction.people.theta) == 2
        odds = np.geomspace(1 / 200, 200, 23) if separate else np.geomspace(1 / 2, 2, 5)
        rules, losses, found = self.family(self.sizes, odds)
        miss = (found[:, 1:] @ KINDS / caps).max(axis=1)
        near = losses[np.lexsort((found[:, 0], np.maximum(miss, 1)))[0]]
        around = np.geomspace(1 / 1.6, 1.6, 13)
        finer = self.family(np.sqrt(near.prod()) / self.induction.costs.mean() * around, near[0] / near[1] * around)
        rules, losses, found = np.vstack([rules, finer[0]]), np.vstack([losses, finer[1]]), np.vstack([found, finer[2]])
        margin = np.zeros(3)
        for attempt in range(12):
            miss = ((found[:, 1:] @ KINDS + margin) / caps).max(axis=1)
            best = np.lexsort((found[:, 0], np.maximum(miss, 1)))[0]
            rule = self._polished(rules[best], found[best], caps - margin) if miss[best] <= 1 else rules[best]
            judged = judge(rule)
            figures, errors = judged.figures(), judged.sampling_errors()
            reached = np.array([figures[name] + 2 * errors[name] for name in NAMES])
            if (reached <= caps).all():
                return rule, losses[best], judged
            if miss[best] > 1:
                break
            margin = np.maximum(margin, reached - self.sketch(rule[None])[0, 1:] @ KINDS + 1e-6 * 3**attempt)
        wanted = " and ".join(f"{option} {cap:g}" for option, cap in zip(OPTIONS, caps, strict=True) if cap < 1)
        raise InputError(
            f"No plan with these testlets meets {wanted}. The best reachable error is {figures['error']:.4f} "
            f"({figures['false_pass']:.4f} false passes and {figures['false_fail']:.4f} false fails), with "
            f"{figures['mean_items']:.1f} items on average. Allow more error, or raise --max-testlets."
        )
