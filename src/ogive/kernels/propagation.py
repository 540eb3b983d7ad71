"""Posteriors of correlated abilities, each of which has its own evidence.

The evidence on an ability is a Gaussian *site*, exp(shift * z - precision * z^2 / 2). Linear augmentation
is given its sites. Expectation propagation finds the sites that best stand for exact likelihoods.
"""

from typing import NamedTuple

import numpy as np

from ogive.kernels.arrays import Floats, Ints, Singles
from ogive.kernels.compiled import inner, kernel
from ogive.kernels.lanes import LANES, lane_table, load, repeated, store


class Exact(NamedTuple):
    """Where `row[p, v]` is not negative, the evidence is that row of `likelihoods`, on nodes from `low` by `step`."""

    likelihoods: Singles
    row: Ints
    low: float
    step: float


class Joint(NamedTuple):
    """Persons by abilities, for abilities with unit variances; then weighted sums over persons."""

    mean: Floats
    variance: Floats
    contrast: Floats
    """The variance of each ability's distance from the person's average ability."""
    loglik: float
    gradient: Floats
    """The derivatives of `loglik` in the correlations."""
    inverse: Floats
    """The inverse of the prior covariance plus the sites' variances."""
    curvature: Floats
    """The expected information on each correlation."""


@inner
def _tilted(likelihood: Singles, low: float, step: float, mean: float, variance: float) -> tuple[float, float, float]:
    """The mass, mean and variance of a likelihood on even nodes times a normal density."""
    centre = min(max(int((mean - low) / step + 0.5), 0), len(likelihood) - 1)
    gap, squeeze = low + centre * step - mean, np.exp(-step * step / variance)
    up = np.exp(-step * (gap + step / 2) / variance)
    mass, first, second = np.float64(likelihood[centre]), 0.0, 0.0
    for direction in (1, -1):
        # Neighbouring heights of a normal curve have ratios in geometric progression, which saves `exp`.
        height, factor, k = 1.0, up if direction > 0 else squeeze / up, 0.0
        for distance in range(1, len(likelihood) - centre if direction > 0 else centre + 1):
            height, factor, k = height * factor, factor * squeeze, k + direction
            if height < 1e-25:
                break
            term = height * likelihood[np.uint64(centre + direction * distance)]
            mass, first, second = mass + term, first + term * k, second + term * k * k
    first, second = first / mass, second / mass
    scale = step * np.exp(-0.5 * gap * gap / variance) / np.sqrt(2 * np.pi * variance)
    return mass * scale, mean + gap + step * first, step * step * (second - first * first)


def propagate(correlations: Floats, precisions: Floats, shifts: Floats, exact: Exact, weights: Floats) -> Joint:
    """Each person's posterior, from these sites. Where there is `exact` evidence, a site is only a start."""
    n, size = precisions.shape
    means, variances, contrasts = (np.empty((n, size)) for _ in range(3))
    gradient, inverse, curvature = np.zeros((3, size, size))
    out = Joint(means, variances, contrasts, 0.0, gradient, inverse, curvature)
    work = (lane_table(size + 1, size), *np.empty((5, size)))
    return out._replace(loglik=_propagate(correlations, precisions, shifts, exact, weights, work, out))


@kernel
def _propagate(
    correlations: Floats,
    precisions: Floats,
    shifts: Floats,
    exact: Exact,
    weights: Floats,
    work: tuple[Floats, ...],
    out: Joint,
) -> float:
    n, size = precisions.shape
    means, variances, contrasts, loglik, gradient, inverse, curvature = out
    likelihoods, row, low, step = exact
    covariance, precision, shift, pull, factors, exponents = work
    column = covariance[size]
    for p in range(n):
        mean, determinant = means[p], 1.0
        for a in range(size):
            mean[a] = precision[a] = shift[a] = exponents[a] = 0.0
            factors[a] = 1.0
            for b in range(size):
                covariance[a, b] = correlations[a, b]
        for sweep in range(60):
            moved = 0.0
            for v in range(size):
                variance = covariance[v, v]
                more, further = precisions[p, v], shifts[p, v]
                if sweep:
                    without = 1.0 / variance - precision[v]
                    if row[p, v] < 0 or without < 0.05:
                        continue
                    centre = (mean[v] / variance - shift[v]) / without
                    mass, wanted, spread = _tilted(likelihoods[row[p, v]], low, step, centre, 1.0 / without)
                    spread = max(spread, 0.05 * step * step)
                    factors[v] = mass / np.sqrt(spread * without)
                    exponents[v] = 0.5 * (centre * centre * without - wanted * wanted / spread)
                    damping = 1.0 if sweep < 8 else 0.5
                    more = damping * (1.0 / spread - 1.0 / variance)
                    further = damping * (wanted / spread - mean[v] / variance)
                    moved = max(moved, abs(wanted - mean[v]) + abs(spread - variance))
                precision[v], shift[v] = precision[v] + more, shift[v] + further
                growth = 1.0 + more * variance
                determinant *= growth
                move, shrink = (further - more * mean[v]) / growth, more / growth
                for b in range(0, size, LANES):
                    store(covariance, size, b, load(covariance, v, b))
                for a in range(size):
                    mean[a] += move * column[a]
                for b in range(0, size, LANES):
                    change = load(covariance, size, b) * repeated(-shrink)
                    for a in range(size):
                        store(covariance, a, b, load(covariance, a, b) + change * repeated(column[a]))
            if sweep and moved < 1e-4:
                break
        weight, everything, own = weights[p], 0.0, -0.5 * np.log(determinant)
        for a in range(size):
            own += np.log(factors[a]) + exponents[a] + 0.5 * shift[a] * mean[a]
            pull[a], column[a] = shift[a] - precision[a] * mean[a], precision[a] * (1 - precision[a] * covariance[a, a])
            total = 0.0
            for b in range(size):
                total += covariance[a, b]
            variances[p, a], contrasts[p, a] = covariance[a, a], covariance[a, a] - 2 * total / size
            everything += total
        loglik += weight * own
        for a in range(size):
            contrasts[p, a] += everything / size**2
            for b in range(size):
                entry = column[a] if a == b else -precision[a] * precision[b] * covariance[a, b]
                gradient[a, b] += weight * (pull[a] * pull[b] - entry)
                inverse[a, b] += weight * entry
                curvature[a, b] += weight * (column[a] * column[b] + entry * entry)
    return loglik
