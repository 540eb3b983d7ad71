"""Classical item statistics, which give start values and show faulty items."""

from functools import cached_property

import numpy as np

from ogive.data.blocks import Blocks
from ogive.data.responses import Sample
from ogive.kernels.arrays import Floats, Ints, ratio
from ogive.kernels.counting import cell_moments, totals
from ogive.kernels.rows import Rows
from ogive.values import record


def rest_sums(rows: Rows, offsets: Ints, scores: Sample, score_offsets: Ints, centred: Floats) -> Floats:
    """For each cell of `rows`, the sums from which `rest_moments` works.

    A person's rest score on an item is their mean, over their other items, of the score minus the
    item's mean. With complete data it is the usual rest score, rescaled.
    """
    lengths = np.diff(scores.rows.start)
    v = ratio(1.0, lengths - 1.0, 0.0)
    u, w = totals(scores.rows, score_offsets, centred) * v, scores.weights * (lengths > 1)
    return cell_moments(rows, offsets, w, u, v)


def rest_moments(sums: Floats, own: Floats) -> tuple[Floats, Floats, Floats]:
    """Each cell's weight, and sums of rest scores and their squares, where the cell itself is worth `own`."""
    w, u, uu, v, uv, vv = np.moveaxis(sums, -1, 0)
    return w, u - own * v, uu - 2 * own * uv + own**2 * vv


def _sums(sample: Sample, offsets: Ints, centred: Floats) -> Floats:
    return rest_sums(sample.rows, offsets, sample, offsets, centred)


@record
class ItemStatistics:
    """Weighted statistics of a sample. `counts` and `points` have an entry for each cell."""

    sample: Blocks[Sample]
    offsets: Ints
    points: Floats
    counts: Floats

    def _by_item(self, by_cell: Floats) -> Floats:
        return np.add.reduceat(by_cell, self.offsets[:-1])

    @cached_property
    def n(self) -> Floats:
        """The number of persons who were given each item."""
        return self._by_item(self.counts)

    @cached_property
    def means(self) -> Floats:
        """Each item's mean score."""
        return ratio(self._by_item(self.counts * self.points), self.n)

    @cached_property
    def centred(self) -> Floats:
        """Each cell's score minus its item's mean."""
        return np.nan_to_num(self.points - np.repeat(self.means, np.diff(self.offsets)))

    @cached_property
    def sums(self) -> Floats:
        """The cells' `rest_sums`."""
        return self.sample.sum(_sums, self.offsets, self.centred)

    @cached_property
    def item_rest(self) -> Floats:
        """Each item's correlation with the rest score."""
        w, rest, squares = rest_moments(self.sums, self.centred)
        n, x, y = self._by_item(w), self._by_item(w * self.centred), self._by_item(rest)
        xx = self._by_item(w * self.centred**2) * n - x * x
        yy = self._by_item(squares) * n - y * y
        spread = np.sqrt(np.maximum(xx * yy, 0.0)) * (np.minimum(xx, yy) > 1e-12 * n * n)
        return np.clip(ratio(self._by_item(rest * self.centred) * n - x * y, spread), -1, 1)

    @cached_property
    def slopes(self) -> Floats:
        """Rough logistic slopes for a N(0, 1) population."""
        r = np.clip(np.nan_to_num(self.item_rest, nan=0.3) / 0.93, -0.8, 0.8)
        first = ratio(self.counts[self.offsets[:-1]], self.n, 0.5)
        binary = r / (np.sqrt(np.maximum(first * (1 - first), 0.01)) * (1 - r**2))
        slopes = np.where(np.diff(self.offsets) == 2, binary, 1.95 * r / np.sqrt(1 - r**2))
        return np.where(r * np.sqrt(self.n) < -3, np.clip(slopes, -2, -0.2), np.clip(slopes, 0.3, 3.0))
