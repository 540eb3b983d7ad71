"""The item bank: all that is needed to score a later candidate."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Literal

from ogive import limits
from ogive.items.curves import Curves
from ogive.items.item import Item, curves_of
from ogive.items.quadrature import Population
from ogive.items.standard import Standard
from ogive.items.subscore_model import SubscoreModel
from ogive.notices import InputError, counted, listing

Estimator = Literal["wle", "ml", "eap", "map"]


class Origin(StrEnum):
    """What fixes the zero of the scale."""

    ITEMS = "items"
    POPULATION = "population"
    ANCHORS = "anchors"
    LINKED = "linked"
    TABLE = "table"


@dataclass(frozen=True)
class Policy:
    """How blanks and special codes were read. A bank made from a table has no `blank` policy."""

    blank: Literal["wrong", "missing"] | None = None
    missing: tuple[str, ...] = ()
    omitted: tuple[str, ...] = ()
    not_reached: bool = False
    form: str | None = None


@dataclass(frozen=True, repr=False)
class ItemBank:
    """Items with their keys, codes and parameters, and what was settled when they were calibrated.

    `scaling` has been multiplied into the slopes already. `forms` lists each named form's items.
    """

    items: tuple[Item, ...]
    origin: Origin = Origin.TABLE
    scaling: float = 1.0
    population: Population | None = None
    estimator: Estimator = "wle"
    policy: Policy = field(default_factory=Policy)
    forms: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    standard: Standard | None = None
    subscores: SubscoreModel | None = None

    def __post_init__(self) -> None:
        limits.ITEMS.check(len(self.items), "The bank")
        names = Counter(item.name for item in self.items)
        if repeated := [name for name, count in names.items() if count > 1]:
            raise InputError(f"The bank has more than one item named {listing(repeated)}.")
        if not self.measuring:
            raise InputError("The bank has no scored item with parameters.")
        in_subscales = [item.name for s in (self.subscores.subscales if self.subscores else ()) for item in s.items]
        mentioned = {*in_subscales, *(name for form in self.forms.values() for name in form)}
        if unknown := sorted(mentioned - set(names)):
            raise InputError(f"The bank's forms or subscales hold {listing(unknown)}, which it does not list.")

    def checked(self) -> "ItemBank":
        """The bank, once each item is found sound."""
        for item in self.items:
            limits.CATEGORIES.check(len(item.codes), f"Item {item.name}")
            if fault := item.fault():
                raise InputError(f"Item {item.name}: {fault}.")
        return self

    @cached_property
    def measuring(self) -> tuple[Item, ...]:
        """The items that measure people: those that are scored and calibrated."""
        return tuple(item for item in self.items if item.scored and item.parameters)

    @cached_property
    def curves(self) -> Curves:
        """The curves of the measuring items, in their order."""
        return curves_of(self.measuring)

    @property
    def prior(self) -> Population:
        """The population, or N(0, 1) where the bank has none."""
        return self.population or Population()

    def form(self, name: str | None) -> tuple[Item, ...]:
        """The scored items of a named form, or of the whole bank."""
        if name is not None and name not in self.forms:
            known = f"Its forms are {listing(list(self.forms))}." if self.forms else "It has no named forms."
            raise InputError(f"The bank has no form {name!r}. {known}")
        wanted = None if name is None else set(self.forms[name])
        return tuple(item for item in self.items if item.scored and (wanted is None or item.name in wanted))

    def rescaled(self, shift: float, stretch: float) -> "ItemBank":
        """The same bank on the scale `shift + stretch * theta`."""
        calibrated = [item for item in self.items if item.parameters]
        moved = iter(curves_of(calibrated).rescaled(shift, stretch).by_number())
        items = tuple(item.but(parameters=next(moved)) if item.parameters else item for item in self.items)
        population = self.population and Population(shift + stretch * self.prior.mean, stretch * self.prior.sd)
        standard = self.standard and replace(self.standard, cuts=tuple(shift + stretch * c for c in self.standard.cuts))
        return replace(self, items=items, population=population, standard=standard, origin=Origin.LINKED)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the bank as JSON, for `ogive.load`."""
        from ogive.saved import save

        save(self, path)

    def __repr__(self) -> str:
        models = listing(sorted({item.model.name for item in self.measuring if item.model}))
        return f"<ItemBank: {counted(len(self.items), 'item')}; {models}; origin: {self.origin}>"
