"""ML, WLE and MAP estimates, as roots of estimating equations tabulated on a grid."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ogive.items.bank import Estimator
from ogive.items.curves import Curves
from ogive.items.quadrature import Population, sharpness
from ogive.kernels.arrays import Flags, Floats, Ints, ratio
from ogive.kernels.roots import best_roots
from ogive.kernels.rows import Rows, take
from ogive.values import record

INSIDE = 0.3
"""Where no rule of extrapolation applies, an extreme score is moved inwards by this much."""


class Measures(NamedTuple):
    """Estimates with their standard errors. `extreme` marks those for which ML has no finite value."""

    theta: Floats
    se: Floats
    extreme: Flags

    def at(self, places: Any) -> "Measures":
        """Some of them."""
        return Measures(self.theta[places], self.se[places], self.extreme[places])


@dataclass(frozen=True)
class Grid:
    """Nodes at `centre + scale * sinh(u)`: close where the items measure, and far apart in the tails."""

    centre: float
    scale: float
    step: float
    count: int

    @classmethod
    def of(cls, curves: Curves) -> "Grid":
        """A grid on which interpolation is good to about 1e-6. It depends on the items alone."""
        places = np.clip(curves.locations, -25, 25)
        information = curves.information(np.linspace(places.min() - 2, places.max() + 2, 33))
        places = places[information.max(axis=1) >= min(0.02, information.max() / 2)]
        scale, steepest = float(np.ptp(places)) / 2 + 2, max(sharpness(information), 0.05)
        reach = np.arcsinh(1 + 24 / scale / min(steepest, 1.0))
        count = min(
            int(np.ceil(2 * reach * scale * max(steepest, 1.0) / 0.36 / 8)) * 8,
            int(np.clip(8e6 // curves.offsets[-1], 320, 2048)),
        )
        return cls(float(places.min() + places.max()) / 2, scale, 2 * reach / (count - 1), count)

    def at(self, position: Floats) -> Floats:
        """Theta at fractional node numbers."""
        return self.centre + self.scale * np.sinh((position - (self.count - 1) / 2) * self.step)

    @cached_property
    def nodes(self) -> Floats:
        """Theta at each node."""
        return self.at(np.arange(self.count, dtype=np.float64))


@record
class Equations:
    """The terms of the estimating equations. `steps` is the least that each item's score can change them."""

    grid: Grid
    estimator: Estimator
    prior: Population
    offsets: Ints
    slopes: Floats
    information: Floats
    bias: Floats
    steps: Floats

    @classmethod
    @lru_cache(maxsize=2)
    def of(cls, curves: Curves, estimator: Estimator, prior: Population) -> "Equations":
        """The equations of response patterns."""
        grid = Grid.of(curves)
        bias = curves.bias(grid.nodes) if estimator == "wle" else np.zeros((0, grid.count))
        steps = np.maximum(np.abs(np.nan_to_num(curves.discriminations, nan=1.0)), 0.2)
        tables = curves.slopes(grid.nodes), curves.information(grid.nodes), bias
        return cls(grid, estimator, prior, curves.offsets, *tables, steps)

    def _roots(self, rows: Rows, tilt: Floats) -> tuple[Floats, Floats]:
        nodes, precision = self.grid.nodes, (self.estimator == "map") / self.prior.sd**2
        tables = self.slopes, self.information, self.bias, precision * (self.prior.mean - nodes)
        order = np.argsort(rows.form, kind="stable")
        position, information = best_roots(rows, order, self.offsets, *tables, tilt, np.diff(nodes)).T
        return self.grid.at(position), np.maximum(information + precision, 1e-12) ** -0.5

    def solve(self, rows: Rows, floor: Floats | float = -np.inf) -> Measures:
        """The estimate for each row. One without a finite root above its floor is moved `INSIDE` a step."""
        theta, se = self._roots(rows, np.zeros(len(rows.form)))
        theta[theta < floor] = -np.inf
        answered = np.diff(rows.start) > 0
        extreme, side = np.isinf(theta) & answered, np.sign(theta)
        for push in INSIDE * np.array([1, 0.3, 3, 0.1, 10, 0.01]):
            lost = np.flatnonzero(np.isinf(theta) & answered)
            if not len(lost):
                break
            part = take(rows, lost)
            least = np.minimum.reduceat(np.append(self.steps[part.form_items], np.inf), part.form_start)[part.form]
            theta[lost], se[lost] = self._roots(part, -side[lost] * push * least)
        # Items with next to no slope leave no root anywhere on the grid.
        theta = np.where(np.isinf(theta), self.grid.nodes[-(side > 0).astype(int)], theta)
        return Measures(np.where(answered, theta, np.nan), np.where(answered, se, np.nan), extreme)


def extrapolated(inner: Measures, fallback: Measures) -> tuple[Floats, Floats]:
    """Andrich and Marais's estimates for extreme scores, from the three scores next to them, nearest first.

    After the gaps d1 and d2 comes d2^2 / d1, for estimates and standard errors alike. Where the gaps
    are too irregular for that to mean anything, the fallback stands.
    """
    out = []
    for values, otherwise in zip(inner[:2], fallback[:2], strict=True):
        near, middle, far = values.reshape(3, -1)
        growth = ratio((near - middle) * np.sign(middle - far), np.abs(middle - far), 0.0)
        regular = (growth > 0) & (growth < 4) & ((near > middle) | (values is inner.theta))
        out.append(np.where(regular, near + growth * (near - middle), otherwise))
    return out[0], out[1]
