"""Samejima's graded response model."""

import numpy as np

from ogive.items.models.base import SlopeIntercept, cumulative_intercepts
from ogive.kernels.arrays import Floats, logistic, softplus


class Graded(SlopeIntercept):
    """logit P(X >= k) = a (theta - b_k).

    After the slope and first intercept, the parameters are the logs of the drops from one intercept
    to the next, so no step of the optimiser can make a probability negative.
    """

    name = "grm"
    title = "graded response"

    def start(self, counts: Floats, slope: Floats) -> Floats:
        return _as_drops(np.column_stack([slope, cumulative_intercepts(counts, slope)]))

    def log_probabilities(self, params: Floats, theta: Floats) -> Floats:
        logits = _logits(params, theta)
        out = np.zeros((len(params), params.shape[1], len(theta)))
        out[:, 1:] -= softplus(-logits)
        out[:, :-1] -= softplus(logits)
        out[:, 1:-1] += np.log(-np.expm1(-np.exp(params[:, 2:, None])))
        return out

    def gradients(self, params: Floats, theta: Floats) -> Floats:
        width = params.shape[1]
        lower, upper = _sides(params, theta)
        out = np.zeros((len(params), width, width, len(theta)))
        out[:, 1] = lower + upper
        out[:, 0] = out[:, 1] * theta
        for k in range(2, width):
            drop = np.exp(params[:, k, None])
            out[:, k, k:] = -drop[:, None] * out[:, 1, k:]
            out[:, k, k - 1] = drop * (np.exp(-drop) / -np.expm1(-drop) - upper[:, k - 1])
        return out

    def slopes(self, params: Floats, theta: Floats) -> Floats:
        lower, upper = _sides(params, theta)
        return params[:, 0, None, None] * (lower + upper)

    def report(self, params: Floats) -> Floats:
        return super().report(np.column_stack([params[:, 0], _intercepts(params)]))

    def internal(self, reported: Floats) -> Floats:
        return _as_drops(super().internal(reported))

    def fault(self, reported: Floats) -> str:
        ordered = (np.diff(reported[1:]) * reported[0] > 0).all()
        return "" if ordered else "graded thresholds must rise from each to the next"


def _as_drops(plain: Floats) -> Floats:
    return np.hstack([plain[:, :2], np.log(-np.diff(plain[:, 1:], axis=1))])


def _intercepts(params: Floats) -> Floats:
    return np.cumsum(np.hstack([params[:, 1:2], -np.exp(params[:, 2:])]), axis=1)


def _logits(params: Floats, theta: Floats) -> Floats:
    return params[:, 0, None, None] * theta + _intercepts(params)[:, :, None]


def _sides(params: Floats, theta: Floats) -> tuple[Floats, Floats]:
    """Each category's derivatives in the logits of its lower and its upper boundary."""
    logits = _logits(params, theta)
    lower, upper = np.zeros((2, len(params), params.shape[1], len(theta)))
    lower[:, 1:] = logistic(-logits)
    upper[:, :-1] = -logistic(logits)
    return lower, upper
