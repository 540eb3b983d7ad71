"""Summed scores on parts of a test: their covariances, their error variances and alpha."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ogive.data.blocks import Blocks
from ogive.data.responses import Sample
from ogive.items.item import Item, offsets_of, points_of
from ogive.kernels.arrays import Floats, Ints, ratio
from ogive.kernels.counting import cell_counts, row_sums
from ogive.kernels.rows import Rows
from ogive.values import record


def pair_sums(values: Floats, weights: Floats) -> Floats:
    """Over the persons who have both of two columns: their weight, the first's sum, and the product's."""
    seen = np.isfinite(values).astype(np.float64)
    filled = np.nan_to_num(values)
    weighted = (filled * weights[:, None]).T
    return np.stack([(seen * weights[:, None]).T @ seen, weighted @ seen, weighted @ filled])


def covariance_of(sums: Floats) -> tuple[Floats, Floats]:
    """The means, and the covariances with n - 1, from `pair_sums`. NaN for a pair that too few have."""
    n, first, products = sums
    return ratio(np.diag(first), np.diag(n)), ratio(products - ratio(first * first.T, n, 0.0), n - 1)


@record
class Parts:
    """Items in parts. A person's score on a part is its mean plus their prorated distance from it."""

    items: Sequence[Item]
    part: Ints
    item_means: Floats

    @cached_property
    def sizes(self) -> Ints:
        """The number of items in each part."""
        return np.bincount(self.part)

    def sums(self, rows: Rows, power: int) -> Floats:
        """Persons by parts: the sum of a power of the item scores' distances from the item means."""
        offsets = offsets_of(self.items)
        centred = points_of(self.items) - np.repeat(self.item_means, np.diff(offsets))
        return row_sums(rows, offsets, centred**power, self.part, len(self.sizes))

    def scores(self, rows: Rows) -> tuple[Floats, Floats]:
        """Persons by parts: the score, NaN if no item was given, and the share of items given."""
        share = self.sums(rows, 0) / self.sizes
        return np.bincount(self.part, self.item_means) + ratio(self.sums(rows, 1), share), share


@record
class SummedMoments:
    """`error` is the error variance of a whole part, and `usual_error` the mean over persons."""

    parts: Parts
    mean: Floats
    covariance: Floats
    error: Floats
    usual_error: Floats
    complete: float
    """The share of persons who have every item. From a half, only they are used."""

    @property
    def reliability(self) -> Floats:
        """Each part's reliability, which for complete data is alpha."""
        return 1 - ratio(self.usual_error, np.diag(self.covariance))


def _weights(sample: Sample, fewest: int) -> Floats:
    return sample.weights * (np.diff(sample.rows.start) >= fewest)


def _sizes(sample: Sample, n_items: int) -> Floats:
    return np.array([_weights(sample, n_items).sum(), _weights(sample, 1).sum()])


def _counts(sample: Sample, offsets: Ints, fewest: int) -> Floats:
    return cell_counts(sample.rows, offsets, _weights(sample, fewest))


def _moments(sample: Sample, parts: Parts, fewest: int) -> tuple[Floats, Floats]:
    weights = _weights(sample, fewest)
    count, total, squares = (parts.sums(sample.rows, power) for power in range(3))
    within = squares - ratio(total**2, count, 0.0)
    sums = np.stack([weights @ within, weights @ np.maximum(count - 1, 0), weights @ ratio(parts.sizes, count, 0.0)])
    return pair_sums(ratio(total * parts.sizes, count), weights), sums


def summed_moments(sample: Blocks[Sample], items: Sequence[Item], part: Ints) -> SummedMoments:
    """Moments by Hoyt's analysis of variance, which gives alpha exactly and extends it to missing answers."""
    complete, anyone = sample.sum(_sizes, len(items))
    fewest, offsets = len(items) if 2 * complete >= anyone else 1, offsets_of(items)
    counts = sample.sum(_counts, offsets, fewest)
    total, n = (np.add.reduceat(counts * by, offsets[:-1]) for by in (points_of(items), 1.0))
    means = ratio(total, n, 0.0)
    parts = Parts(items, part, means)
    sums, (within, freedom, stretch) = sample.sum(_moments, parts, fewest)
    n = np.diag(sums[0])
    error = parts.sizes * ratio(within * n, freedom * (n - 1))
    mean, covariance = covariance_of(sums)
    share = float(ratio(complete, anyone, 0.0))
    return SummedMoments(parts, mean + np.bincount(part, means), covariance, error, error * ratio(stretch, n), share)
