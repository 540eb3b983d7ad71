"""The Rasch model, which for more than two categories is Masters's partial credit model."""

import numpy as np

from ogive.items.models.base import ItemModel, threshold_names
from ogive.items.models.partial_credit import GeneralisedPartialCredit
from ogive.items.models.two_pl import TwoPL
from ogive.kernels.arrays import Floats

GENERAL, BINARY = GeneralisedPartialCredit(), TwoPL()


def _general(params: Floats) -> ItemModel:
    """The model with a free slope. With two categories, that has a much quicker form."""
    return BINARY if params.shape[1] == 1 else GENERAL


class Rasch(ItemModel):
    """log P(k) / P(k - 1) = theta - b_k."""

    name = "rasch"
    title = "Rasch"
    rasch = True

    def names(self, n_categories: int) -> tuple[str, ...]:
        return threshold_names(n_categories)

    def start(self, counts: Floats, slope: Floats) -> Floats:
        unit = np.full(len(counts), np.sqrt(counts.shape[1] - 1))
        return self.internal(-GENERAL.start(counts, unit)[:, 1:])

    def log_probabilities(self, params: Floats, theta: Floats) -> Floats:
        return _general(params).log_probabilities(self._with_slope(params), theta)

    def probabilities(self, params: Floats, theta: Floats) -> Floats:
        return _general(params).probabilities(self._with_slope(params), theta)

    def gradients(self, params: Floats, theta: Floats) -> Floats:
        in_thresholds = -_general(params).gradients(self._with_slope(params), theta)[:, 1:]
        # `report` is linear, so the images of the unit vectors are its Jacobian.
        out: Floats = np.einsum("pt,itkq->ipkq", self.report(np.eye(params.shape[1])), in_thresholds)
        return out

    def slopes(self, params: Floats, theta: Floats) -> Floats:
        return _general(params).slopes(self._with_slope(params), theta)

    def _with_slope(self, params: Floats) -> Floats:
        return np.column_stack([np.ones(len(params)), -self.report(params)])
