"""An item: what the user says of it, how it is scored, and its parameters once calibrated."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ogive.items.curves import Curves, Family, families_of
from ogive.items.models import ItemModel
from ogive.kernels.arrays import Floats, Ints, starts_of


@dataclass(frozen=True)
class Item:
    """One item.

    `codes` are its scores in the user's own numbers, rising; category k is `codes[k]`. With `keys`,
    cells hold raw answers, of which `options` have been seen. `parameters` has the names in
    `model.names`, and is empty for an item that is not calibrated. A `sequential` item was given or not
    according to a person's earlier answers.
    """

    name: str
    subscale: str | None = None
    keys: tuple[str, ...] = ()
    omit_codes: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    codes: tuple[float, ...] = ()
    min_score: float | None = None
    max_score: float | None = None
    scored: bool = True
    sequential: bool = False
    model: ItemModel | None = None
    parameters: Mapping[str, float] = field(default_factory=dict, hash=False)
    passage: str | None = None
    enemies: tuple[str, ...] = ()
    extra: Mapping[str, str] = field(default_factory=dict, hash=False)

    def but(self, **changes: Any) -> "Item":
        """As `dataclasses.replace`, which on thousands of items would take longer than calibrating them."""
        other = object.__new__(Item)
        object.__setattr__(other, "__dict__", self.__dict__ | changes)
        return other

    def keyed_unlike(self, other: "Item") -> bool:
        """Whether both have keys, and those differ."""
        return bool(self.keys and other.keys) and set(self.keys) != set(other.keys)

    def fault(self) -> str:
        """Why this item's codes and parameters cannot be right, or nothing."""
        if not self.codes or list(self.codes) != sorted(set(self.codes)):
            return "its codes must be rising numbers"
        if any(abs(code) > 1e6 or abs(100 * code - round(100 * code)) > 1e-4 for code in self.codes):
            return "a code has at most two decimals and six digits"
        if not self.parameters:
            return ""
        if self.model is None or len(self.codes) < 2:
            return "it has parameters, but lacks a model or a second code"
        names = self.model.names(len(self.codes))
        if set(names) != set(self.parameters) or (self.keys and len(self.codes) > 2):
            return f"its parameters do not fit a {self.model.name} item with {len(self.codes)} codes"
        values = dict(self.parameters)
        slope = values.pop("discrimination", 1.0)
        if not 0 < abs(slope) <= 50:
            return f"its discrimination is {slope:g}, but must lie between -50 and 50, and not be 0"
        if not all(abs(slope * value) <= 200 for value in values.values()):
            return "its difficulty is too far out to be in logits"
        return self.model.fault(np.array([self.parameters[name] for name in names]))


def curves_of(items: Sequence[Item]) -> Curves:
    """The curves of calibrated items, in their order."""
    models = [item.model for item in items if item.model]
    families = []
    for model, width, index in families_of(models, (len(item.codes) for item in items)):
        names = model.names(width)
        reported = np.array([[items[i].parameters[name] for name in names] for i in index])
        families.append(Family(model, width, index, model.internal(reported)))
    return Curves.of(families)


class SomeItems:
    """A part of a test, not all of whose items need be calibrated."""

    items: Sequence[Item]

    @cached_property
    def measuring(self) -> list[Item]:
        """The calibrated items."""
        return [item for item in self.items if item.parameters]

    @cached_property
    def curves(self) -> Curves:
        """Their curves."""
        return curves_of(self.measuring)


def countable(items: Sequence[Item]) -> tuple[Item, ...]:
    """The items as raw scores count them: one that is not calibrated may get any score that another has."""
    usual = tuple(sorted({0.0, 1.0, *(code for item in items for code in item.codes)}))
    return tuple(item if item.parameters or len(usual) > 255 else item.but(codes=usual) for item in items)


def offsets_of(items: Sequence[Item]) -> Ints:
    """Where each item's categories start among the cells."""
    return starts_of([len(item.codes) for item in items])


def points_of(items: Sequence[Item]) -> Floats:
    """Each cell's score in the user's codes."""
    return np.array([code for item in items for code in item.codes], np.float64)


def lattice(items: Sequence[Item]) -> tuple[float, float, Ints]:
    """The possible raw scores as `lowest + unit * k`, with each cell's whole number of units."""
    above = np.array([code - item.codes[0] for item in items for code in item.codes])
    # Codes have at most two decimals, which reading ensures.
    hundredths = np.rint(100 * above).astype(np.int64)
    unit = math.gcd(*hundredths.tolist()) or 100
    return float(sum(item.codes[0] for item in items)), unit / 100, hundredths // unit
