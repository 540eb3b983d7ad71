"""The response curves of a set of items, of any mix of models, as tables over theta."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ogive.items.models import ItemModel
from ogive.kernels.arrays import Floats, Ints, starts_of
from ogive.values import record


@record
class Family:
    """The items that share a model and a number of categories. `params` is items by parameters."""

    model: ItemModel
    n_categories: int
    index: Ints
    params: Floats

    @property
    def reported(self) -> Floats:
        """The parameters as users see them."""
        return self.model.report(self.params)

    def rescaled(self, shift: float, stretch: float) -> "Family":
        """The same curves on the scale `shift + stretch * theta`."""
        moved = self.model.rescale(self.reported, self.n_categories, shift, stretch)
        return replace(self, params=self.model.internal(moved))


def families_of(models: Sequence[ItemModel], n_categories: Iterable[int]) -> list[tuple[ItemModel, int, Ints]]:
    """Item numbers by model and number of categories."""
    members: dict[tuple[ItemModel, int], list[int]] = {}
    for number, key in enumerate(zip(models, map(int, n_categories), strict=True)):
        members.setdefault(key, []).append(number)
    return [(model, width, np.array(index)) for (model, width), index in members.items()]


@record
class Curves:
    """Tables have a column for each theta, and a row for each item or each cell (an item's category)."""

    families: tuple[Family, ...]
    offsets: Ints

    @classmethod
    def of(cls, families: Iterable[Family]) -> "Curves":
        """The curves of families whose indices together number the items from 0."""
        families = tuple(families)
        widths = np.zeros(sum(len(family.index) for family in families), np.int64)
        for family in families:
            widths[family.index] = family.n_categories
        return cls(families, starts_of(widths))

    @property
    def n_items(self) -> int:
        """The number of items."""
        return len(self.offsets) - 1

    @property
    def rasch(self) -> bool:
        """Whether the raw score is sufficient for theta."""
        return all(family.model.rasch for family in self.families)

    @cached_property
    def top(self) -> Ints:
        """Each item's highest category."""
        return self.offsets[1:] - self.offsets[:-1] - 1

    @cached_property
    def categories(self) -> Ints:
        """Each cell's category."""
        return np.arange(self.offsets[-1]) - np.repeat(self.offsets[:-1], self.top + 1)

    @cached_property
    def _in_order(self) -> bool:
        """Whether one family holds the items in their order, so that its tables need no rearranging."""
        return len(self.families) == 1 and self.families[0].index.tolist() == list(range(self.n_items))

    def cells(self, family: Family) -> Ints:
        """A family's cell numbers, items by categories."""
        cells: Ints = self.offsets[family.index][:, None] + np.arange(family.n_categories)
        return cells

    def of_family(self, by_cell: Floats, family: Family) -> Floats:
        """A family's rows of a table, item by item."""
        return by_cell if self._in_order else by_cell[self.cells(family).reshape(-1)]

    def by_item(self, by_cell: Floats) -> Floats:
        """Sum the rows of each item's cells."""
        if self._in_order:
            return np.asarray(by_cell.reshape(self.n_items, -1, *by_cell.shape[1:]).sum(axis=1), np.float64)
        out = np.empty((self.n_items, *by_cell.shape[1:]))
        for family in self.families:
            out[family.index] = by_cell[self.cells(family)].sum(axis=1)
        return out

    def _table(self, theta: Floats, compute: Callable[[Family], Floats]) -> Floats:
        if self._in_order:
            return np.asarray(compute(self.families[0]), np.float64).reshape(self.offsets[-1], len(theta))
        out = np.empty((self.offsets[-1], len(theta)))
        for family in self.families:
            out[self.cells(family)] = compute(family)
        return out

    def probabilities(self, theta: Floats) -> Floats:
        """The chance of each cell."""
        return self._table(theta, lambda family: family.model.probabilities(family.params, theta))

    def slopes(self, theta: Floats) -> Floats:
        """The derivative of each cell's log probability."""
        return self._table(theta, lambda family: family.model.slopes(family.params, theta))

    def information(self, theta: Floats) -> Floats:
        """Each item's Fisher information."""
        return self.by_item(self.probabilities(theta) * self.slopes(theta) ** 2)

    def bias(self, theta: Floats) -> Floats:
        """Each item's term of Warm's correction, the sum of P' P'' / P."""
        slopes = self.slopes(theta)
        curvature = (self.slopes(theta + 1e-4) - self.slopes(theta - 1e-4)) / 2e-4
        return self.by_item(self.probabilities(theta) * slopes * (slopes**2 + curvature))

    def expected(self, theta: Floats, by_cell: Floats) -> Floats:
        """Each item's expectation of a value given for each cell."""
        return self.by_item(self.probabilities(theta) * by_cell[:, None])

    @cached_property
    def locations(self) -> Floats:
        """Each item's difficulty, the mean of its thresholds; 0 under a model that has neither."""
        out = np.zeros(self.n_items)
        for family in self.families:
            if (located := family.model.located(family.n_categories)).any():
                out[family.index] = family.reported[:, located].mean(axis=1)
        return out

    @cached_property
    def discriminations(self) -> Floats:
        """Each item's discrimination; NaN under a model that has none."""
        out = np.full(self.n_items, np.nan)
        for family in self.families:
            names = family.model.names(family.n_categories)
            if "discrimination" in names:
                out[family.index] = family.reported[:, names.index("discrimination")]
        return out

    def rescaled(self, shift: float, stretch: float = 1.0) -> "Curves":
        """The same curves on the scale `shift + stretch * theta`."""
        return Curves(tuple(family.rescaled(shift, stretch) for family in self.families), self.offsets)

    def select(self, items: Ints) -> "Curves":
        """The curves of some items, in the order given."""
        place = np.full(self.n_items, -1)
        place[items] = np.arange(len(items))
        return Curves.of(
            replace(family, index=place[family.index[kept]], params=family.params[kept])
            for family in self.families
            if (kept := place[family.index] >= 0).any()
        )

    def by_number(self) -> list[dict[str, float]]:
        """Each item's reported parameters."""
        found = {
            number: dict(zip(family.model.names(family.n_categories), values, strict=True))
            for family in self.families
            for number, values in zip(family.index.tolist(), family.reported.tolist(), strict=True)
        }
        return [found[number] for number in range(self.n_items)]
