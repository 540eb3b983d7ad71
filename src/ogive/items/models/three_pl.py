"""The three-parameter logistic model."""

import numpy as np

from ogive.items.models.two_pl import TwoPL
from ogive.kernels.arrays import Floats, logistic, logit, softplus


class ThreePL(TwoPL):
    """P(right) = c + (1 - c) logistic(a (theta - b)). The third parameter is logit c."""

    name = "3pl"
    title = "three-parameter logistic"
    prior_by_default = True

    def names(self, n_categories: int) -> tuple[str, ...]:
        return ("discrimination", "difficulty", "guessing")

    def start(self, counts: Floats, slope: Floats) -> Floats:
        right = (counts[:, 1] + 0.25) / (counts.sum(axis=1) + 0.5)
        guessing = np.minimum(0.18, 0.7 * right)
        known = (right - guessing) / (1 - guessing)
        # Guessing dilutes an item's correlation with the total, most of all on hard items.
        steeper = np.clip(slope * np.sqrt(right / known / (1 - guessing)), -2.5, 2.5)
        start = super().start(1000 * np.column_stack([1 - known, known]), steeper)
        return np.column_stack([start, logit(guessing)])

    def log_probabilities(self, params: Floats, theta: Floats) -> Floats:
        odds = params[:, 2, None, None]
        out = super().log_probabilities(params, theta) - softplus(odds)
        out[:, 1] = np.logaddexp(out[:, 1], -softplus(-odds[:, 0]))
        return out

    def probabilities(self, params: Floats, theta: Floats) -> Floats:
        odds = params[:, 2, None, None]
        out = self._chances(params, theta) * logistic(-odds)
        out[:, 1] += logistic(odds[:, 0])
        return out

    def gradients(self, params: Floats, theta: Floats) -> Floats:
        guessing = logistic(params[:, 2, None])
        knows = logistic(self._logits(params, theta)[:, 0])
        right = guessing + (1 - guessing) * knows
        lucky = guessing * (1 - right) / right
        in_guessing = np.stack([np.broadcast_to(-guessing, lucky.shape), lucky], axis=1)
        return np.concatenate([super().gradients(params, theta), in_guessing[:, None]], axis=1)

    def _residuals(self, params: Floats, theta: Floats) -> Floats:
        residual = super()._residuals(params, theta)
        guessing = logistic(params[:, 2, None])
        earned = (1 - guessing) * -residual[:, 0]
        residual[:, 1] *= earned / (guessing + earned)
        return residual

    def prior(self, n_categories: int) -> tuple[Floats, Floats]:
        return np.array([1.2, 0.0, np.log(0.25)]), 1 / np.array([1.0, 5.0, 0.6]) ** 2

    def report(self, params: Floats) -> Floats:
        return np.column_stack([super().report(params[:, :2]), logistic(params[:, 2])])

    def internal(self, reported: Floats) -> Floats:
        return np.column_stack([super().internal(reported[:, :2]), np.maximum(logit(reported[:, 2]), -690)])

    def fault(self, reported: Floats) -> str:
        return "" if 0 <= reported[2] < 1 else "guessing must be at least 0 and below 1"
