"""Andrich's rating scale model."""

import numpy as np

from ogive.items.models.rasch import Rasch
from ogive.kernels.arrays import Floats


class RatingScale(Rasch):
    """The partial credit model with b_k = location + step_k, where all items share steps that sum to 0."""

    name = "rsm"
    title = "rating scale"

    def n_shared(self, n_categories: int) -> int:
        return n_categories - 2

    def report(self, params: Floats) -> Floats:
        steps = params[:, 1:]
        return params[:, :1] + np.column_stack([steps, -steps.sum(axis=1)])

    def internal(self, reported: Floats) -> Floats:
        location = reported.mean(axis=1, keepdims=True)
        return np.hstack([location, reported[:, :-1] - location])
