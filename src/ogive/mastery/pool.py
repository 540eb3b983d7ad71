"""The testlets that a test draws from, and the people who take it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ogive.items.item import Item, curves_of
from ogive.items.quadrature import Population
from ogive.kernels.arrays import Flags, Floats, starts_of
from ogive.kernels.convolution import score_distribution
from ogive.values import record


class Tier(NamedTuple):
    """So many consecutive stages, which share so many interchangeable testlets."""

    n_stages: int
    n_testlets: int


class People(NamedTuple):
    """Abilities, each with its share of the people and whether it is mastery."""

    theta: Floats
    weights: Floats
    master: Flags

    @classmethod
    def population(cls, population: Population, cut: float) -> "People":
        """A normal population, with Gauss-Legendre nodes on either side because errors jump at the cut."""
        x, w = np.polynomial.legendre.leggauss(40)
        ends = (
            min(population.mean - 5.5 * population.sd, cut - 1),
            cut,
            max(population.mean + 5.5 * population.sd, cut + 1),
        )
        halves = np.diff(ends)[:, None] / 2
        theta = (np.array(ends[:2])[:, None] + halves * (x + 1)).reshape(-1)
        weights = (halves * w).reshape(-1) * np.exp(-0.5 * ((theta - population.mean) / population.sd) ** 2)
        return cls(theta, weights / weights.sum(), theta >= cut)

    @classmethod
    def two_points(cls, cut: float, zone: float, prior: float) -> "People":
        """The paper's nonmaster and master."""
        return cls(np.array([cut - zone, cut + zone]), np.array([1 - prior, prior]), np.array([False, True]))


def score_chances(items: Sequence[Item], theta: Floats) -> Floats:
    """Scores by abilities, with each item counted from its lowest code."""
    curves = curves_of(items)
    points = np.array([round(code - item.codes[0]) for item in items for code in item.codes])
    return score_distribution(curves.probabilities(theta), curves.offsets, points)


@record
class Pool:
    """Testlets in the order of their tiers."""

    names: Sequence[str]
    testlets: Sequence[Sequence[Item]]
    tiers: Sequence[Tier]

    @property
    def size(self) -> int:
        """The number of items in a testlet."""
        return len(self.testlets[0])

    @property
    def n_stages(self) -> int:
        """The most testlets that anyone takes."""
        return sum(tier.n_stages for tier in self.tiers)

    @cached_property
    def members(self) -> list[range]:
        """Each tier's testlet numbers."""
        starts = starts_of([tier.n_testlets for tier in self.tiers]).tolist()
        return [range(start, start + tier.n_testlets) for start, tier in zip(starts, self.tiers, strict=False)]

    def chances(self, theta: Floats) -> Floats:
        """Testlets by scores by abilities."""
        return np.stack([score_chances(items, theta) for items in self.testlets])

    def pooled(self, chances: Floats) -> Floats:
        """Stages by scores by abilities: the mean over the testlets that each stage draws from."""
        means = [chances[members].mean(axis=0) for members in self.members]
        return np.repeat(means, [tier.n_stages for tier in self.tiers], axis=0)


def convolve(mass: Floats, chances: Floats) -> Floats:
    """Add a testlet to cumulative scores. Both end in scores by abilities, and leading axes broadcast."""
    width, length = chances.shape[-2], mass.shape[-2]
    out = np.zeros((*mass.shape[:-2], length + width - 1, mass.shape[-1]))
    for score in range(width):
        out[..., score : score + length, :] += mass * chances[..., score, None, :]
    return out
