"""Local dependence (Yen's Q3) and the first component of the residuals."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from ogive.data.responses import Sample
from ogive.kernels.arrays import Floats, Ints, correlations, ratio, starts_of
from ogive.kernels.rows import as_matrix, cross_products, items_of
from ogive.notices import Level, Notice, listing
from ogive.values import record


def residual_products(sample: Sample, residuals: Floats, chosen: Ints, n_items: int) -> Floats:
    """For pairs of the chosen items: their count, and products of raw, squared and standardised residuals."""
    place = np.full(n_items, -1)
    place[chosen] = np.arange(len(chosen))
    rows, column = sample.rows, place[items_of(sample.rows)]
    root = np.repeat(np.sqrt(sample.weights), np.diff(rows.start))
    if len(chosen) < n_items:
        kept = column >= 0
        rows = rows._replace(start=starts_of(kept.astype(np.int64))[rows.start])
        column, root, residuals = column[kept], root[kept], residuals[:, kept]
    raw, variance = residuals
    parts = (variance > 0, raw, raw**2, ratio(raw, np.sqrt(variance), 0.0))
    return np.stack([cross_products(as_matrix(rows, column, part * root, len(chosen))) for part in parts])


@record
class Dependence:
    """The `residual_products` of some items."""

    MOST_ITEMS: ClassVar[int] = 1000

    names: Sequence[str]
    products: Floats

    @cached_property
    def q3(self) -> Floats:
        """The correlations of raw residuals; NaN for a pair that nobody answered."""
        count, raw = self.products[:2]
        return np.where(count > 0, np.clip(correlations(ratio(raw, count, 0.0)), -1, 1), np.nan)

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """The 50 pairs with the highest Q3 among those that stand out from chance.

        One is flagged if it is also 0.2 above the mean Q3, which is a little below 0 in any test.
        """
        count, raw, squares, _ = self.products
        a, b = np.nonzero(np.triu(count > 0, 1))
        q3, z = self.q3[a, b], ratio(raw[a, b], np.sqrt(squares[a, b]), 0.0)
        relative = q3 - ratio(count[a, b] @ q3, count[a, b].sum())
        flagged = (relative > 0.2) & (z > np.sqrt(2 * np.log(len(a) + 1)) + 1)
        order = np.lexsort((-q3, z < 2, ~flagged))[: max(50, flagged.sum())]
        names = pl.Series(self.names)
        columns = {"n": count[a, b], "q3": q3, "q3_relative": relative, "flagged": flagged}
        return pl.DataFrame(
            {"item": names[a[order]], "other": names[b[order]]} | {k: v[order] for k, v in columns.items()}
        )

    @cached_property
    def component(self) -> tuple[float, Floats]:
        """The first eigenvalue of the standardised residuals' correlations, in items, and its loadings."""
        values, vectors = np.linalg.eigh(correlations(self.products[3]))
        first = vectors[:, -1] * np.sign(vectors[np.abs(vectors[:, -1]).argmax(), -1])
        return float(values[-1]), first * np.sqrt(values[-1])

    def notices(self, subscales: Mapping[str, str | None]) -> list[Notice]:
        """Notices of dependent pairs, and of a second dimension other than the items' own subscales."""
        out, flagged = [], self.pairs.filter("flagged").select("item", "other").rows()
        if flagged:
            message = (
                "These pairs of items agree more than ability explains, which overstates precision: "
                f"{listing([' with '.join(pair) for pair in flagged], 5)}. One may give the other away."
            )
            out.append(Notice("local_dependence", message, tuple(dict.fromkeys(n for pair in flagged for n in pair))))
        (value, loadings), count = self.component, self.products[0]
        persons = max(float(np.median(np.diag(count))), 1.0)
        length = float(np.median(ratio(count.sum(axis=1), np.diag(count), 1.0)))
        part = np.unique([subscales[name] or "" for name in self.names], return_inverse=True)[1]
        foreseen = (loadings - (np.bincount(part, loadings) / np.bincount(part))[part]).var() < loadings.var() / 2
        if value > max(2.0, 0.025 * length, 1.5 * (1 + np.sqrt(length / persons)) ** 2) and length > 5 and not foreseen:
            ends = [[self.names[n] for n in np.argsort(side * loadings)[:4]] for side in (-1, 1)]
            message = (
                f"The residuals hold a second dimension as strong as {value:.1f} items. It sets {listing(ends[0])} "
                f"against {listing(ends[1])}."
            )
            out.append(Notice("second_dimension", message, (*ends[0], *ends[1]), Level.NOTE))
        return out
