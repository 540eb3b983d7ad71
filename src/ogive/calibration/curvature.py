"""A cheap stand-in for the information of a marginal likelihood, which makes its steps nearly Newton's.

EM steps as if theta were known. It therefore crawls wherever the items can mimic a smooth warp of theta:
a shift, a stretch or, with guessing, a bend. Here a few such warps are nuisance parameters, and the
information that they take is removed exactly. With only the first two, this is parameter expansion.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.hermite_e import hermevander

from ogive.calibration.groups import FENCE, Groups, densities
from ogive.calibration.slots import Slots
from ogive.items.curves import Curves
from ogive.kernels.arrays import Floats

WARPS = 6


@dataclass(frozen=True, eq=False)
class Curvature:
    """Applies the inverse. `expected` is cells by nodes; `scores` and `precisions` have an entry for each family."""

    slots: Slots
    groups: Groups
    curves: Curves
    tail: Floats
    nodes: Floats
    expected: Floats
    scores: Sequence[Floats]
    precisions: Sequence[Floats]
    gradient: Floats

    @cached_property
    def _parts(self) -> tuple[Callable[[Floats], Floats], Floats]:
        """The inverse if theta were known, and the columns whose outer products complete it."""
        curves, nodes, pooled = self.curves, self.nodes, self.groups.pooled(self.tail)
        warps = hermevander((nodes - pooled.mean) / pooled.sd, WARPS - 1)
        rises = np.column_stack([0 * nodes, warps[:, :-1] * np.arange(1, WARPS) / pooled.sd])
        slopes, blocks, crossed = curves.slopes(nodes), [], []
        for family, scores, precision in zip(curves.families, self.scores, self.precisions, strict=True):
            cells = curves.cells(family)
            weighted = scores * self.expected[cells].reshape(len(cells), 1, -1)
            blocks.append(weighted @ scores.transpose(0, 2, 1) + precision[:, :, None] * np.eye(precision.shape[1]))
            crossed.append((weighted * slopes[cells].reshape(len(cells), 1, -1)) @ np.tile(warps, (cells.shape[1], 1)))
        natural, size = self.groups.natural(self.tail), self.slots.size
        people, sd = densities(natural, nodes)[0] * self.groups.sizes[:, None], np.exp(natural[:, 1:])
        own = warps.T * ((self.expected * slopes**2).sum(axis=0) + (people / sd**2).sum(axis=0)) @ warps
        own += rises.T * people.sum(axis=0) @ rises
        jacobian = self.groups.jacobian(self.tail)
        known = (self.groups.sizes[:, None] * np.hstack([sd**-2, 2 + 0 * sd])).reshape(-1)
        inverse = np.linalg.inv(
            jacobian * known @ jacobian.T + np.diag(FENCE * (self.groups.excess(self.tail) != 0) + 1e-8)
        )
        pulls = np.stack([people / sd**2, 2 * people * (nodes - natural[:, :1]) / sd**2], axis=1).reshape(
            -1, len(nodes)
        )
        cross = np.column_stack([self.slots.gather([part[:, :, k] for part in crossed]) for k in range(WARPS)])
        cross, solve_items = np.vstack([cross, -jacobian @ pulls @ warps]), self.slots.solver(blocks, self.gradient)

        def solve(vectors: Floats) -> Floats:
            return np.concatenate([solve_items(vectors[:size]), inverse @ vectors[size:]])

        moves, scale = solve(cross), np.diag(own) ** -0.5
        values, vectors = np.linalg.eigh((own - cross.T @ moves) * scale * scale[:, None])
        return solve, moves * scale @ vectors / np.sqrt(np.maximum(values, 1e-4))

    @property
    def common_errors(self) -> Floats:
        """Independent errors, as rows, that move many parameters at once."""
        return self._parts[1].T

    def __call__(self, vector: Floats) -> Floats:
        solve, common = self._parts
        return solve(vector) + common @ (vector @ common)
