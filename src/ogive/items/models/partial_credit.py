"""Muraki's generalised partial credit model."""

import numpy as np

from ogive.items.models.base import SlopeIntercept, cumulative_intercepts
from ogive.kernels.arrays import Floats


class GeneralisedPartialCredit(SlopeIntercept):
    """log P(k) / P(k - 1) = a (theta - b_k)."""

    name = "gpcm"
    title = "generalised partial credit"

    def start(self, counts: Floats, slope: Floats) -> Floats:
        slope = slope / np.sqrt(counts.shape[1] - 1)
        adjacent = np.diff(np.log(counts + 0.5), axis=1)
        spread = cumulative_intercepts(counts, slope) - cumulative_intercepts(counts, 0 * slope)
        return np.column_stack([slope, adjacent + spread])

    def log_probabilities(self, params: Floats, theta: Floats) -> Floats:
        steps = params[:, 0, None, None] * theta + params[:, 1:, None]
        out = np.zeros((len(params), params.shape[1], len(theta)))
        np.cumsum(steps, axis=1, out=out[:, 1:])
        out -= out.max(axis=1, keepdims=True)
        out -= np.log(np.exp(out).sum(axis=1, keepdims=True))
        return out

    def gradients(self, params: Floats, theta: Floats) -> Floats:
        chances = np.exp(self.log_probabilities(params, theta))
        category = np.arange(params.shape[1])
        at_least = np.cumsum(chances[:, ::-1], axis=1)[:, ::-1]
        out: Floats = (category >= category[:, None])[:, :, None] - at_least[:, :, None]
        out[:, 0] = theta * out[:, 1:].sum(axis=1)
        return out

    def slopes(self, params: Floats, theta: Floats) -> Floats:
        chances = np.exp(self.log_probabilities(params, theta))
        category = np.arange(params.shape[1], dtype=np.float64)
        # Summing (k - j) P(j), in place of k minus the mean, keeps the tails precise.
        out: Floats = params[:, 0, None, None] * ((category[:, None] - category) @ chances)
        return out
