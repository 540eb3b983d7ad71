"""Where each item parameter sits in the vector that the optimiser moves."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ogive.items.curves import Curves, Family
from ogive.kernels.arrays import Flags, Floats, Ints, starts_of
from ogive.values import record

WHOLE_MATRIX = 2500
"""The most parameters for which standard errors come from the whole information matrix."""


@record
class Slots:
    """`places` has, for each family, items by parameters: a place in the vector, or -1 where fixed.

    Methods that take or give a list have one array for each family, with a row for each of its items.
    """

    curves: Curves
    places: tuple[Ints, ...]
    size: int

    @classmethod
    def of(cls, curves: Curves, fixed: Flags) -> "Slots":
        """Slots for the items that are not fixed. A fixed item also fixes what its family shares."""
        places, families, size = [], [], 0
        for family in curves.families:
            free, params = ~fixed[family.index], family.params.copy()
            own = params.shape[1] - family.model.n_shared(family.n_categories)
            place = np.full(params.shape, -1)
            place[free, :own] = size + np.arange(free.sum() * own).reshape(-1, own)
            size += int(free.sum()) * own
            params[free, own:] = params[free if free.all() else ~free, own:].mean(axis=0)
            if free.all():
                place[:, own:] = size + np.arange(params.shape[1] - own)
                size += params.shape[1] - own
            places.append(place)
            families.append(replace(family, params=params))
        return cls(Curves(tuple(families), curves.offsets), tuple(places), size)

    @cached_property
    def flat(self) -> Ints:
        """The places of all parameters, family by family."""
        return np.concatenate([place.reshape(-1) for place in self.places])

    def vector(self, curves: Curves) -> Floats:
        """The free parameters of some curves."""
        x = np.empty(self.size + 1)
        x[self.flat] = np.concatenate([family.params.reshape(-1) for family in curves.families])
        return x[:-1]

    def at(self, x: Floats) -> Curves:
        """The curves with these free parameters."""
        if not self.size:
            return self.curves
        pairs = zip(self.curves.families, self.places, strict=True)
        moved = (Family(f.model, f.n_categories, f.index, np.where(at < 0, f.params, x[at])) for f, at in pairs)
        return Curves(tuple(moved), self.curves.offsets)

    def gather(self, parts: Sequence[Floats]) -> Floats:
        """The gradient in the free parameters, from the gradients of each item."""
        values = np.concatenate([part.reshape(-1) for part in parts])
        return np.bincount(self.flat + 1, values, self.size + 1)[1:].astype(np.float64)

    def gather_columns(self, parts: Sequence[Floats], count: int) -> Floats:
        """As `gather`, for so many gradients side by side."""
        values = np.concatenate([part.reshape(-1) for part in parts])
        places = (self.flat[:, None] + 1) * count + np.arange(count)
        sums = np.bincount(places.reshape(-1), values, (self.size + 1) * count)
        return sums[count:].reshape(-1, count).astype(np.float64)

    def inverses(self, blocks: Sequence[Floats], ridge: Floats) -> list[tuple[Ints, Floats]]:
        """The inverse of a block diagonal information matrix, as runs of places with their blocks."""
        out = []
        for family, place, block in zip(self.curves.families, self.places, blocks, strict=True):
            own = place.shape[1] - family.model.n_shared(family.n_categories)
            shared = (place[:1, own:], block[:, own:, own:].sum(axis=0, keepdims=True))
            for index, part in ((place[:, :own], block[:, :own, :own]), shared):
                if index.size and (free := index[:, 0] >= 0).any():
                    lifted = part[free] + (ridge[index[free]] + 1e-10)[:, :, None] * np.eye(index.shape[1])
                    out.append((index[free], np.linalg.inv(lifted)))
        return out

    def solver(self, blocks: Sequence[Floats], gradient: Floats) -> Callable[[Floats], Floats]:
        """Applies the inverse of the items' own information, to a vector or to columns.

        The size of the gradient is added to the diagonal. Where a parameter runs off to infinity, that
        is its true curvature, and elsewhere it keeps early steps short and then vanishes.
        """
        inverses = self.inverses(blocks, np.minimum(np.abs(gradient), 1.0))

        def solve(vectors: Floats) -> Floats:
            out = np.empty(vectors.shape)
            for index, inverse in inverses:
                out[index] = (inverse @ vectors[index].reshape(*index.shape, -1)).reshape(out[index].shape)
            return out

        return solve

    @cached_property
    def item_starts(self) -> Ints:
        """Where each item's parameters start, when all are listed item by item."""
        widths = np.zeros(self.curves.n_items, np.int64)
        for family in self.curves.families:
            widths[family.index] = family.params.shape[1]
        return starts_of(widths)

    def listed(self) -> list[Ints]:
        """Each parameter's place in that list."""
        return [self.item_starts[f.index, None] + np.arange(f.params.shape[1]) for f in self.curves.families]

    def fold(self, matrix: Floats) -> Floats:
        """A matrix over the listed parameters, and any more after them, as one over the free ones."""
        more = len(matrix) - self.item_starts[-1]
        place = np.arange(len(matrix)) - self.item_starts[-1] + self.size
        place[np.concatenate([listed.reshape(-1) for listed in self.listed()])] = self.flat
        size = self.size + more + 1
        pairs = (place[:, None] + 1) * size + place + 1
        folded = np.bincount(pairs.reshape(-1), matrix.reshape(-1), size * size).astype(np.float64)
        return folded.reshape(size, size)[1:, 1:]

    def own_blocks(self, covariance: Floats) -> list[Floats]:
        """Each item's block of a covariance matrix of the free parameters; 0 where fixed."""
        padded = np.pad(covariance[: self.size, : self.size], (0, 1))
        return [padded[place[:, :, None], place[:, None, :]] for place in self.places]

    def approximate_blocks(self, information: Sequence[Floats], common: Sequence[Floats]) -> list[Floats]:
        """Each item's covariance from its own information, plus that of some errors common to all."""
        widest = max(place.shape[1] for place in self.places)
        rows, first = np.zeros((self.size + 1, widest)), np.full(self.size + 1, -1)
        for index, inverse in self.inverses(information, np.zeros(self.size)):
            rows[index, : index.shape[1]], first[index] = inverse, index[:, :1]
        out = []
        for place in self.places:
            one, two = place[:, :, None], place[:, None, :]
            block = np.where(first[one] == first[two], rows[one, np.clip(two - first[one], 0, widest - 1)], 0.0)
            for error in common:
                padded = np.append(error, 0.0)
                block += padded[one] * padded[two]
            out.append(block)
        return out


def invert(information: Floats) -> Floats:
    """The covariance matrix. A direction without information gets a huge variance, never a negative one."""
    scale = 1 / np.sqrt(np.maximum(np.abs(np.diag(information)), 1e-12))
    scaled = information * scale * scale[:, None]
    try:
        np.linalg.cholesky(scaled)
        inverse = np.linalg.inv(scaled)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(scaled)
        inverse = vectors / np.maximum(np.abs(values), 1e-14) @ vectors.T
    return np.asarray(inverse * scale * scale[:, None])


def standard_errors(curves: Curves, covariances: Sequence[Floats]) -> list[dict[str, float]]:
    """Each item's standard errors of its reported parameters and its difficulty, by the delta method."""
    out: list[dict[str, float]] = [{} for _ in range(curves.n_items)]
    for family, covariance in zip(curves.families, covariances, strict=True):
        model, params, names = family.model, family.params, family.model.names(family.n_categories)
        steps = 1e-6 * np.eye(params.shape[1])
        jacobian = np.stack([model.report(params + s) - model.report(params - s) for s in steps], axis=2) / 2e-6
        located = model.located(family.n_categories)
        if located.any() and "difficulty" not in names:
            names = (*names, "difficulty")
            jacobian = np.concatenate([jacobian, jacobian[:, located].mean(axis=1, keepdims=True)], axis=1)
        variances = ((jacobian @ covariance) * jacobian).sum(axis=2)
        for number, row in zip(family.index.tolist(), variances.tolist(), strict=True):
            out[number] = {name: value**0.5 for name, value in zip(names, row, strict=True) if value > 0}
    return out
