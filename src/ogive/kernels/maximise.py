"""The one optimiser: limited-memory BFGS around a preconditioner that the problem supplies."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ogive.kernels.arrays import Floats

MEMORY = 24
FAR = 0.2
"""After a step this long, what was learned of the curvature no longer holds."""


class Point(NamedTuple):
    """An objective at `x`. `solve` applies a rough inverse of the negative Hessian to a vector.

    `plain` is the value without any priors.
    """

    x: Floats
    value: float
    gradient: Floats
    solve: Callable[[Floats], Floats]
    plain: float


@dataclass
class Climb:
    """A search for a maximum. It can go on after its objective is refined, keeping what it has learned."""

    point: Point
    steps: int = 0
    converged: bool = False
    stuck: bool = False
    stretch: float = 1.0
    """How much longer than the preconditioner's the steps have had to be."""
    history: list[tuple[Floats, Floats, float]] = field(default_factory=list)

    def run(self, evaluate: Callable[[Floats], Point], tolerance: float, most_steps: int) -> None:
        """Climb until gradient' H^-1 gradient is within the tolerance, or for so many more steps.

        That quantity is the squared distance to the top in standard errors, whatever the scale of
        the parameters. A small step would be no evidence: slow methods take small steps everywhere.
        """
        for remaining in range(most_steps, -1, -1):
            direction = self._direction()
            promised = float(self.point.gradient @ direction)
            self.converged = promised <= max(tolerance, 1e-14 * abs(self.point.value))
            if self.converged or not remaining:
                return
            self.steps += 1
            self.stuck = False
            if not self._advance(evaluate, direction):
                self.stuck = not self.history
                if self.stuck:
                    return
                self.history.clear()

    def _direction(self) -> Floats:
        vector = self.point.gradient.copy()
        shares = []
        for step, change, curvature in reversed(self.history):
            shares.append(step @ vector / curvature)
            vector -= shares[-1] * change
        vector = self.point.solve(vector) * self.stretch
        for (step, change, curvature), share in zip(self.history, reversed(shares), strict=True):
            vector += (share - change @ vector / curvature) * step
        return vector

    def _advance(self, evaluate: Callable[[Floats], Point], direction: Floats) -> bool:
        here = self.point
        step = direction / max(1.0, np.abs(direction).max() / 2.0)
        for _ in range(20):
            there = evaluate(here.x + step)
            promised = float(here.gradient @ step)
            gained = there.value - here.value + 1e-13 * abs(here.value)
            if gained >= 1e-4 * promised and np.isfinite(there.gradient).all():
                change = here.gradient - there.gradient
                if np.abs(step).max() > FAR:
                    self.history.clear()
                elif step @ change > 1e-3 * promised:
                    self.history = [*self.history[1 - MEMORY :], (step, change, float(step @ change))]
                    ideal = promised**2 / float(step @ change) / float(here.gradient @ direction)
                    self.stretch = min(max(self.stretch * ideal, 1.0), 1.5)
                self.point = there
                return True
            shrink = 0.5 * promised / (promised - gained) if gained < 0 else 0.1
            step = step * min(max(shrink, 0.1), 0.5)
        return False
