"""A fitted subscore model as a bank keeps it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ogive.items.item import Item, SomeItems
from ogive.notices import InputError

Method = Literal["bayes", "summed", "summed-eap", "pattern-eap"]


@dataclass(frozen=True)
class Subscale(SomeItems):
    """One subscale, whose true scores have this `mean` and `sd`.

    Under the IRT methods `items` have the subscale's own calibration, for a normal population with
    mean 0 and SD `unit`. Under the linear methods `error` is the error variance of a person whose
    items' `shares` sum to 1. Summed scores have equal shares, and `item_means` instead.
    """

    name: str
    items: tuple[Item, ...]
    mean: float = 0.0
    sd: float = 1.0
    unit: float = 1.0
    error: float = 1.0
    shares: tuple[float, ...] = ()
    item_means: tuple[float, ...] = ()
    verdict: str = ""


@dataclass(frozen=True)
class SubscoreModel:
    """All that is needed to give a later candidate their subscores."""

    method: Method
    subscales: tuple[Subscale, ...]
    correlations: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        count = len(self.subscales)
        square = count > 0 and [len(row) for row in self.correlations] == [count] * count
        matrix = np.array(self.correlations if square else [[-1.0]])
        valid = np.allclose(matrix, matrix.T) and np.allclose(np.diag(matrix), 1)
        if not valid or np.linalg.eigvalsh(matrix)[0] < -1e-8:
            raise InputError("The subscales' correlations are not a valid correlation matrix.")
        for scale in self.subscales:
            listed, items = (
                (scale.item_means, scale.items) if self.method == "summed" else (scale.shares, scale.measuring)
            )
            sound = 0 < len(listed) == len(items) and not any(item.fault() for item in scale.items)
            if not (sound and min(scale.sd, scale.unit, scale.error) > 0):
                raise InputError(f"The model of subscale {scale.name} is incomplete.")
