"""Normal populations, and nodes that are fine enough for a test's information."""

from dataclasses import dataclass

import numpy as np

from ogive.items.curves import Curves
from ogive.kernels.arrays import Floats
from ogive.notices import InputError

MOST_NODES = 1024
PROBES = np.linspace(-4, 4, 25)


@dataclass(frozen=True)
class Population:
    """A normal distribution of theta."""

    mean: float = 0.0
    sd: float = 1.0

    def __post_init__(self) -> None:
        if not (abs(self.mean) <= 100 and 0 < self.sd <= 100):
            raise InputError(f"A population in logits cannot have mean {self.mean:g} and SD {self.sd:g}.")

    def weights(self, nodes: Floats) -> Floats:
        """Its share at each of some equally spaced nodes."""
        exponent = -0.5 * ((nodes - self.mean) / self.sd) ** 2
        density: Floats = np.exp(exponent - exponent.max())
        return density / float(density.sum())

    @property
    def probes(self) -> Floats:
        """Values of theta at which to look for a test's greatest information."""
        return self.mean + self.sd * PROBES


def sharpness(information: Floats) -> float:
    """The slope of the 2PL item that would be as informative as the best of these items."""
    return 2 * float(np.sqrt(information.max(initial=0.0)))


def node_spacing(test_information: float, steepest: float, sd: float) -> float:
    """The widest spacing at which sums over nodes match the integrals to about one part in a million.

    That is 1.2 of the narrowest posterior SD, or less where one steep item makes posteriors lopsided.
    """
    return float(min(1.2 / np.sqrt(test_information + sd**-2), 1.4 / max(steepest, 1e-9)))


def nodes_between(low: float, high: float, spacing: float) -> Floats:
    """Equally spaced nodes no further apart than the spacing, in a number that suits SIMD."""
    count = int(np.clip(np.ceil(((high - low) / spacing + 1) / 8) * 8, 32, MOST_NODES))
    return np.linspace(low, high, count)


def scoring_nodes(curves: Curves, population: Population, longest: int | None = None) -> Floats:
    """Nodes for posteriors given any `longest` of the items, with errors below 1e-8."""
    information = curves.information(population.probes)
    best = np.sort(information, axis=0)[-(longest or curves.n_items) :].sum(axis=0).max(initial=0.0)
    spacing = 0.8 * node_spacing(best, sharpness(information), population.sd)
    # Someone far from the population's range, on items that measure there, must not meet the end.
    measured = curves.locations[information.max(axis=1) > 0.01]
    ends = np.clip(measured, *(population.mean + population.sd * np.array([-12, 12])))
    low = min(population.mean - 7 * population.sd, ends.min(initial=np.inf) - 3 * population.sd)
    high = max(population.mean + 7 * population.sd, ends.max(initial=-np.inf) + 3 * population.sd)
    return nodes_between(low, high, spacing)
