"""What an item model must give."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ogive.kernels.arrays import Flags, Floats, logit


class ItemModel(ABC):
    """A response model. Estimators and scorers know only this interface.

    Each method takes many items with the same number of categories at once. `params` is items by
    parameters, on whatever scale suits estimation; `report` turns it into what users see.
    A new model needs `name`, `names`, `start` and `log_probabilities`.
    """

    name: str
    title: str = ""

    rasch: bool = False
    """The raw score is sufficient for theta: unit slopes, and log-odds linear in the parameters."""

    prior_by_default: bool = False

    def for_categories(self, n_categories: int) -> "ItemModel":
        """The model to use when this one is asked for and an item has so many categories."""
        return self

    def n_shared(self, n_categories: int) -> int:
        """How many of the last parameters are common to all items of this model."""
        return 0

    @abstractmethod
    def names(self, n_categories: int) -> tuple[str, ...]:
        """The reported parameters. `discrimination`, `difficulty` and `threshold_k` follow theta's scale."""

    @abstractmethod
    def start(self, counts: Floats, slope: Floats) -> Floats:
        """Start values from category counts (items by categories) and rough logistic slopes."""

    @abstractmethod
    def log_probabilities(self, params: Floats, theta: Floats) -> Floats:
        """Items by categories by theta."""

    def probabilities(self, params: Floats, theta: Floats) -> Floats:
        """The same as chances, for a model that has a quicker way to them."""
        return np.exp(self.log_probabilities(params, theta), dtype=np.float64)

    def gradients(self, params: Floats, theta: Floats) -> Floats:
        """Derivatives of the log probabilities: items by parameters by categories by theta."""
        steps = 1e-5 * np.eye(params.shape[1])
        ahead = [self.log_probabilities(params + step, theta) for step in steps]
        behind = [self.log_probabilities(params - step, theta) for step in steps]
        return (np.stack(ahead, axis=1) - np.stack(behind, axis=1)) / 2e-5

    def slopes(self, params: Floats, theta: Floats) -> Floats:
        """Derivatives of the log probabilities in theta: items by categories by theta."""
        ahead, behind = (self.log_probabilities(params, theta + step) for step in (1e-4, -1e-4))
        return (ahead - behind) / 2e-4

    def prior(self, n_categories: int) -> tuple[Floats, Floats]:
        """The means and precisions of normal priors on `params`. A precision of 0 is no prior."""
        flat = np.zeros(len(self.names(n_categories)))
        return flat, flat

    def report(self, params: Floats) -> Floats:
        """The parameters as `names` lists them."""
        return params

    def internal(self, reported: Floats) -> Floats:
        """The inverse of `report`."""
        return reported

    def fault(self, reported: Floats) -> str:
        """Why one item's reported parameters are impossible, or nothing."""
        return ""

    def rescale(self, reported: Floats, n_categories: int, shift: float, stretch: float) -> Floats:
        """The reported parameters on the scale `shift + stretch * theta`."""
        sloped = np.array(self.names(n_categories)) == "discrimination"
        others = np.where(sloped, reported / stretch, reported)
        return np.where(self.located(n_categories), shift + stretch * reported, others)

    def located(self, n_categories: int) -> Flags:
        """Which reported parameters are places on theta."""
        return np.array([name.startswith(("difficulty", "threshold")) for name in self.names(n_categories)])

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<{self.name}>"

    @property
    def saved_as(self) -> str:
        """Saved files hold a model by its name."""
        return self.name

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> Any:
        from pydantic_core import core_schema

        from ogive.items.models import find_model

        return core_schema.no_info_plain_validator_function(lambda name: find_model(name, "model"))


class SlopeIntercept(ItemModel):
    """A model in logits `a * theta + d`, reported as a discrimination and locations `-d / a`.

    Intercepts stay well behaved where a slope is near zero or changes sign, which locations do not.
    """

    def names(self, n_categories: int) -> tuple[str, ...]:
        return ("discrimination", *threshold_names(n_categories))

    def prior(self, n_categories: int) -> tuple[Floats, Floats]:
        mean, precision = np.zeros(n_categories), np.zeros(n_categories)
        mean[0], precision[0] = 1.2, 1.0
        return mean, precision

    def report(self, params: Floats) -> Floats:
        slope = np.where(params[:, :1] == 0, 1e-12, params[:, :1])
        return np.hstack([slope, -params[:, 1:] / slope])

    def internal(self, reported: Floats) -> Floats:
        return np.hstack([reported[:, :1], -reported[:, 1:] * reported[:, :1]])


def threshold_names(n_categories: int) -> tuple[str, ...]:
    """The names of an item's locations."""
    return ("difficulty",) if n_categories == 2 else tuple(f"threshold_{k}" for k in range(1, n_categories))


def cumulative_intercepts(counts: Floats, slope: Floats) -> Floats:
    """Intercepts at which a N(0, 1) population would give about these counts."""
    smoothed = counts + 0.25
    above = np.cumsum(smoothed[:, ::-1], axis=1)[:, -2::-1] / smoothed.sum(axis=1, keepdims=True)
    return logit(above) * np.sqrt(1 + (slope[:, None] / 1.7) ** 2)
