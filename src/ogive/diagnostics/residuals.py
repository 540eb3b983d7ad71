"""Fit of items and persons, from residuals at each person's measure."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ogive.data.blocks import Blocks
from ogive.diagnostics.dependence import Dependence, residual_products
from ogive.diagnostics.measured import Measured, Measuring
from ogive.items.bank import ItemBank
from ogive.items.curves import Curves
from ogive.kernels import residuals as sums
from ogive.kernels.arrays import Floats, Ints, ratio
from ogive.values import record

EDGES = np.linspace(-30, 30, 6001)


def _theta(block: Measured) -> Floats:
    """NaN for those who cannot misfit."""
    return np.clip(block.inner_theta, EDGES[0], EDGES[-2])


def _histogram(block: Measured) -> Floats:
    kept = np.isfinite(theta := _theta(block))
    place = np.searchsorted(EDGES, theta[kept], "right") - 1
    return np.stack([np.bincount(place, w, len(EDGES)) for w in (block.sample.weights[kept], None)]).astype(np.float64)


def _residuals(block: Measured, nodes: Floats, moments: Floats, cuts: Floats) -> tuple[Floats, Floats, Floats]:
    kept = np.isfinite(theta := _theta(block))
    theta[~kept] = nodes[0]
    bins = np.where(kept, np.searchsorted(cuts, theta, "right"), -1)
    position = (theta - nodes[0]) / (nodes[1] - nodes[0])
    return sums.residual_sums(block.sample.rows, position, bins, len(cuts) + 1, block.sample.weights, moments)


def _item_sums(block: Measured, nodes: Floats, moments: Floats, cuts: Floats) -> Floats:
    return _residuals(block, nodes, moments, cuts)[0]


def _person_fit(block: Measured, nodes: Floats, moments: Floats, cuts: Floats) -> Floats:
    found = mean_squares(_residuals(block, nodes, moments, cuts)[1])
    return np.column_stack([found[name] for name in ("infit", "outfit", "infit_t")])


def _products(block: Measured, nodes: Floats, moments: Floats, cuts: Floats, chosen: Ints) -> Floats:
    return residual_products(block.sample, _residuals(block, nodes, moments, cuts)[2], chosen, moments.shape[1])


def mean_squares(total: Floats) -> dict[str, Floats]:
    """Infit and outfit, with their Wilson-Hilferty t, from rows of sums."""
    out = {}
    for name, top, spread, bottom in (
        ("infit", sums.SQUARES, sums.INFIT_SPREAD, sums.VARIANCE),
        ("outfit", sums.STANDARD_SQUARES, sums.OUTFIT_SPREAD, sums.COUNT),
    ):
        out[name] = ratio(total[:, top], total[:, bottom])
        q = ratio(np.sqrt(np.maximum(total[:, spread], 0.0)), total[:, bottom])
        out[f"{name}_t"] = ratio(3 * (np.cbrt(out[name]) - 1), q) + q / 3
    return out


def _category_moments(curves: Curves, nodes: Floats) -> Floats:
    chances, category = curves.probabilities(nodes), curves.categories[:, None]
    mean = curves.by_item(chances * category)
    square = (category - np.repeat(mean, curves.top + 1, axis=0)) ** 2
    return np.stack([mean.T, curves.by_item(chances * square).T, curves.by_item(chances * square**2).T], axis=2)


@record
class Residuals:
    """Residuals at ML measures under the Rasch model, unless `weighted`, and otherwise at WLEs."""

    measuring: Measuring
    weighted: bool = False

    @property
    def bank(self) -> ItemBank:
        """The bank that gives the expectations."""
        return self.measuring.bank

    @property
    def _blocks(self) -> Blocks[Measured]:
        return self.measuring.by("ml" if self.bank.curves.rasch and not self.weighted else "wle")

    @cached_property
    def _counts(self) -> Floats:
        return self._blocks.sum(_histogram)

    @cached_property
    def _cuts(self) -> Floats:
        """The bounds of up to ten class intervals of about equal size."""
        weights = self._counts[0]
        count = int(np.clip(weights.sum() // 40, 2, 10))
        middles = ratio(np.cumsum(weights) - weights / 2, weights.sum(), 0.0)
        return np.asarray(EDGES[1:][np.diff(np.minimum(np.floor(middles * count), count - 1)) > 0])

    @cached_property
    def _tables(self) -> tuple[Floats, Floats, Floats]:
        used = EDGES[self._counts[1] > 0]
        low, high = (used[0], used[-1] + 0.01) if len(used) else (-1.0, 1.0)
        nodes = np.linspace(low, high, int(np.clip(2e6 // self.bank.curves.offsets[-1], 128, 1024)))
        return nodes, np.ascontiguousarray(_category_moments(self.bank.curves, nodes)), self._cuts

    @cached_property
    def by_interval(self) -> Floats:
        """Class intervals by items by the sums of `kernels.residuals`."""
        return self._blocks.sum(_item_sums, *self._tables)

    @property
    def interval_means(self) -> Floats:
        """The mean measure in each class interval."""
        bins, weights = np.searchsorted(self._cuts, EDGES, "right"), self._counts[0]
        return ratio(np.bincount(bins, weights * (EDGES + 0.005)), np.bincount(bins, weights))

    def persons(self) -> Floats:
        """Persons by infit, outfit and the t of infit."""
        return self._blocks.join(_person_fit, *self._tables)

    def items(self) -> dict[str, Floats]:
        """Each item's mean squares and, under the Rasch model, RUMM's fit residual and item-trait chi-square."""
        out = mean_squares(self.by_interval.sum(axis=0))
        return out | replace(self, weighted=True)._rumm() if self.bank.curves.rasch else out

    def _rumm(self) -> dict[str, Floats]:
        """RUMM's statistics, whose degrees of freedom hold at weighted estimates."""
        table = self.by_interval
        total = table.sum(axis=0)
        n, cells = total[:, sums.COUNT], total[:, sums.COUNT].sum()
        freedom = n * ratio(cells - self._counts[0].sum() - self.bank.curves.top.sum() + 1, cells, 0.0)
        excess = ratio(total[:, sums.STANDARD_SQUARES], freedom)
        logs = np.log(np.where(excess > 0, excess, np.nan))
        gaps = ratio((table[:, :, sums.OBSERVED] - table[:, :, sums.EXPECTED]) ** 2, table[:, :, sums.VARIANCE], 0.0)
        df = (table[:, :, sums.COUNT] > 0).sum(axis=0) - 1.0
        return {
            "fit_residual": ratio(freedom * logs, np.sqrt(np.maximum(total[:, sums.OUTFIT_SPREAD], 0.0))),
            "chi_square": np.where(df > 0, gaps.sum(axis=0), np.nan),
            "chi_square_df": np.where(df > 0, df, np.nan),
        }

    def dependence(self) -> Dependence:
        """The residuals' correlations, among the most answered items if there are very many."""
        n = self.by_interval[:, :, sums.COUNT].sum(axis=0)
        chosen = np.sort(np.argsort(-n, kind="stable")[: Dependence.MOST_ITEMS])
        names = [self.bank.measuring[number].name for number in chosen]
        return Dependence(names, self._blocks.sum(_products, *self._tables, chosen))
