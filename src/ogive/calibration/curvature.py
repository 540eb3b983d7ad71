"""A cheap stand-in for the information of a marginal likelihood, which makes its steps nearly Newton's.

EM steps as if theta were known. It therefore crawls wherever the items can mimic a smooth warp of theta:
a shift, a stretch or, with guessing, a bend. Here a few such warps are nuisance parameters, and the
information that they take is removed exactly. With only the first two, this is parameter expansion. Booklets can
slide against each other in the same way, so each has its own warps.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ogive.calibration.groups import FENCE, Groups
from ogive.calibration.slots import Slots
from ogive.items.curves import Curves
from ogive.kernels.arrays import Floats
from ogive.values import record

HERMITE = np.array(
    [
        [1, 0, 0, 0, 0, 0],
        [0, 1, 0, 0, 0, 0],
        [-1, 0, 1, 0, 0, 0],
        [0, -3, 0, 1, 0, 0],
        [3, 0, -6, 0, 1, 0],
        [0, 15, 0, -10, 0, 1],
    ]
)
"""The warps are these polynomials, which are uncorrelated in a normal population."""
WARPS = len(HERMITE)
BOOKLET_WARPS = 2


class Booklets(NamedTuple):
    """Sets of items that many were given: booklets by items, the weighted number of takers; and that number alone."""

    takers: Floats
    sizes: Floats


@record
class Curvature:
    """Applies the inverse. Tables are cells or groups by nodes; `scores` and `precisions` are by family."""

    slots: Slots
    groups: Groups
    booklets: Booklets
    curves: Curves
    tail: Floats
    nodes: Floats
    counts: Floats
    probability: Floats
    prior: Floats
    scores: Sequence[Floats]
    precisions: Sequence[Floats]
    gradient: Floats

    def _shares(self) -> tuple[Floats, Floats]:
        """Each booklet's share of each item's takers and of all persons, and last the share of everyone else."""
        if not len(self.booklets.sizes):
            return np.ones((1, self.curves.n_items)), np.ones(1)
        by_item = self.booklets.takers / np.maximum(self.curves.by_item(self.counts.sum(axis=1)), 1e-9)
        shares = np.column_stack([by_item, self.booklets.sizes / self.groups.sizes.sum()])
        shares = np.vstack([shares, np.maximum(1 - shares.sum(axis=0), 1e-6)])
        return shares[:, :-1], shares[:, -1]

    def _of_groups(self, people: Floats, natural: Floats) -> tuple[Floats, Floats]:
        """The groups' inverse information if theta were known, and how moving each node pulls their parameters."""
        if not len(self.tail):
            return np.zeros((0, 0)), np.zeros((0, len(self.nodes)))
        jacobian, precision = self.groups.jacobian(self.tail), np.exp(-2 * natural[:, 1:])
        known = (self.groups.sizes[:, None] * np.hstack([precision, 2 + 0 * precision])).reshape(-1)
        fences = np.diag(FENCE * (self.groups.excess(self.tail) != 0) + 1e-8)
        pulls = np.stack([people * precision, 2 * people * precision * (self.nodes - natural[:, :1])], axis=1)
        return np.linalg.inv(jacobian * known @ jacobian.T + fences), -jacobian @ pulls.reshape(-1, len(self.nodes))

    @cached_property
    def _parts(self) -> tuple[Callable[[Floats], Floats], Floats]:
        """The inverse if theta were known, and the columns whose outer products complete it."""
        curves, nodes, pooled = self.curves, self.nodes, self.groups.pooled(self.tail)
        expected = np.repeat(curves.by_item(self.counts), curves.top + 1, axis=0) * self.probability
        of_items, of_people = self._shares()
        n_warps = BOOKLET_WARPS if len(of_people) > 8 else WARPS
        warps = ((nodes - pooled.mean) / pooled.sd)[:, None] ** np.arange(n_warps) @ HERMITE[:n_warps, :n_warps].T
        rises = warps @ np.diag(np.arange(1, n_warps) / pooled.sd, 1)
        slopes, blocks, crossed = curves.slopes(nodes), [], []
        for family, scores, precision in zip(curves.families, self.scores, self.precisions, strict=True):
            weighted = scores * curves.of_family(expected, family).reshape(len(scores), 1, -1)
            blocks.append(weighted @ scores.transpose(0, 2, 1) + precision[:, :, None] * np.eye(precision.shape[1]))
            sloped = (weighted * curves.of_family(slopes, family).reshape(len(scores), 1, -1)).reshape(-1, len(nodes))
            whole = (sloped @ warps).reshape(*precision.shape, -1, n_warps).sum(axis=2, keepdims=True)
            crossed.append(whole * of_items.T[family.index, None, :, None])
        natural, size = self.groups.natural(self.tail), self.slots.size
        people = self.prior * self.groups.sizes[:, None]
        firmness = of_items @ curves.by_item(expected * slopes**2)
        firmness += of_people[:, None] * (np.exp(-2 * natural[:, 1]) @ people)
        own = warps.T * firmness[:, None] @ warps + of_people[:, None, None] * (rises.T * people.sum(axis=0) @ rises)
        own = (np.eye(len(own))[:, None, :, None] * own[:, :, None]).reshape(len(own) * n_warps, -1)
        inverse, pulls = self._of_groups(people, natural)
        pulled = ((pulls @ warps)[:, None] * of_people[:, None]).reshape(-1, len(own))
        cross = np.concatenate([self.slots.gather_columns(crossed, len(own)), pulled])
        solve_items = self.slots.solver(blocks, self.gradient)

        def solve(vectors: Floats) -> Floats:
            return np.concatenate([solve_items(vectors[:size]), inverse @ vectors[size:]])

        moves, scale = solve(cross), own.diagonal() ** -0.5
        values, vectors = np.linalg.eigh((own - cross.T @ moves) * scale * scale[:, None])
        return solve, moves * scale @ vectors / np.sqrt(np.maximum(values, 1e-4))

    @property
    def common_errors(self) -> Floats:
        """Independent errors, as rows, that move many parameters at once."""
        return self._parts[1].T

    def __call__(self, vector: Floats) -> Floats:
        solve, common = self._parts
        return solve(vector) + common @ (vector @ common)
