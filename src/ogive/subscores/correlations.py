"""The true correlations of subscales: repaired where moments give them, or by maximum likelihood."""

from collections.abc import Sequence

import numpy as np

from ogive import progress
from ogive.data.blocks import Blocks
from ogive.items.subscore_model import Subscale
from ogive.kernels.arrays import Floats, correlations
from ogive.kernels.maximise import Climb, Point
from ogive.subscores.evidence import Evidence, join


def _clipped(matrix: Floats, floor: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.maximum(values, floor) @ vectors.T)


def nearest_valid(matrix: Floats) -> tuple[Floats, bool]:
    """The nearest correlation matrix (Higham, 2002), and whether that took a repair.

    A pair that nobody links gets the mean of the other correlations.
    """
    known = matrix[np.isfinite(matrix) & ~np.eye(len(matrix), dtype=bool)]
    valid = np.where(np.isfinite(matrix), matrix, np.clip(known.mean(), -1, 1) if len(known) else 0.0)
    np.fill_diagonal(valid, 1.0)
    if np.linalg.eigvalsh(valid)[0] > 0:
        return valid, False
    correction = np.zeros_like(valid)
    for _ in range(1000):
        projected = _clipped(valid - correction, 0.0)
        correction, before, valid = projected - valid + correction, valid, projected.copy()
        np.fill_diagonal(valid, 1.0)
        if np.abs(valid - before).max() < 1e-10:
            break
    repaired = correlations(_clipped(valid, 1e-8))
    return (repaired + repaired.T) / 2, True


def _sums(
    evidence: Evidence, subscales: Sequence[Subscale], matrix: Floats
) -> tuple[float, Floats, Floats, Floats, float]:
    found = join(evidence, "bayes", subscales, matrix)
    return found.loglik, found.gradient, found.inverse, found.curvature, float(evidence.weights.sum())


def most_likely(evidence: Blocks[Evidence], subscales: Sequence[Subscale], start: Floats) -> tuple[Floats, bool]:
    """The correlations with the highest marginal likelihood, and whether the search converged.

    The parameters are the entries of a triangular factor with a unit diagonal, so every step is valid.
    Half the log determinant is added, which keeps the matrix just off the boundary.
    """
    size = len(start)
    a, b = np.tril_indices(size, -1)

    def matrix_at(x: Floats) -> Floats:
        factor = np.eye(size)
        factor[a, b] = x
        return correlations(factor @ factor.T)

    def pairs(matrix: Floats) -> Floats:
        return np.asarray(matrix[np.ix_(a, a)] * matrix[np.ix_(b, b)] + matrix[np.ix_(a, b)] * matrix[np.ix_(b, a)])

    def evaluate(x: Floats) -> Point:
        progress.report("Estimating the subscales' correlations")
        matrix = matrix_at(np.sinh(x))
        loglik, gradient, inverse, curvature, n = evidence.sum(_sums, subscales, matrix)
        steps = 1e-6 * np.eye(len(x))
        jacobian = np.array([(matrix_at(np.sinh(x + s)) - matrix_at(np.sinh(x - s)))[a, b] for s in steps]) / 2e-6
        typical, barrier = pairs(inverse / n), np.asarray(np.linalg.inv(matrix), np.float64)
        scale = np.sqrt(np.maximum(curvature[a, b], 0.0) / np.maximum(np.diag(typical), 1e-300))
        information = jacobian @ (typical * scale * scale[:, None] + pairs(barrier)) @ jacobian.T
        value = loglik + 0.5 * np.linalg.slogdet(matrix)[1]
        return Point(x, value, jacobian @ (gradient + barrier)[a, b], np.linalg.inv(information).dot, loglik)

    if size == 1:
        return start, True
    factor = np.linalg.cholesky(correlations(_clipped(start, 0.02)))
    climb = Climb(evaluate(np.arcsinh((factor / np.diag(factor)[:, None])[a, b])))
    climb.run(evaluate, 1e-3, 100)
    return matrix_at(np.sinh(climb.point.x)), climb.converged or climb.stuck
