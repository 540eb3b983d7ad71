"""The two-parameter logistic model."""

import numpy as np

from ogive.items.models.base import ItemModel, SlopeIntercept, cumulative_intercepts
from ogive.kernels.arrays import Floats
from ogive.notices import InputError

SIGN = np.array([-1.0, 1.0])[:, None]


class TwoPL(SlopeIntercept):
    """P(right) = logistic(a (theta - b))."""

    name = "2pl"
    title = "two-parameter logistic"

    def for_categories(self, n_categories: int) -> ItemModel:
        if n_categories > 2:
            raise InputError(
                f"it has {n_categories} score categories, but the {self.name} model takes two. Use --model "
                "grm or gpcm, or give each item its model in the items file's `model` column."
            )
        return self

    def start(self, counts: Floats, slope: Floats) -> Floats:
        return np.column_stack([slope, cumulative_intercepts(counts, slope)])

    def log_probabilities(self, params: Floats, theta: Floats) -> Floats:
        logits = self._logits(params, theta)
        return np.asarray(np.minimum(SIGN * logits, 0.0) - np.log1p(np.exp(-np.abs(logits))))

    def probabilities(self, params: Floats, theta: Floats) -> Floats:
        return self._chances(params, theta)

    def gradients(self, params: Floats, theta: Floats) -> Floats:
        return self._residuals(params, theta)[:, None] * np.array([theta, 1 + 0 * theta])[:, None]

    def slopes(self, params: Floats, theta: Floats) -> Floats:
        return params[:, 0, None, None] * self._residuals(params, theta)

    def _logits(self, params: Floats, theta: Floats) -> Floats:
        return params[:, 0, None, None] * theta + params[:, 1, None, None]

    def _chances(self, params: Floats, theta: Floats) -> Floats:
        odds = np.exp(np.minimum(-self._logits(params, theta), 700.0))
        right = 1.0 / (1.0 + odds)
        return np.concatenate([odds * right, right], axis=1)

    def _residuals(self, params: Floats, theta: Floats) -> Floats:
        """Derivatives of the log probabilities in the logit."""
        return np.asarray(SIGN * self._chances(params, theta)[:, ::-1])
