"""Differential item functioning: Mantel-Haenszel, with Mantel's and Liu and Agresti's forms for more categories."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ogive import progress
from ogive.data.blocks import Blocks
from ogive.data.responses import Sample
from ogive.items.curves import Curves
from ogive.kernels.arrays import Flags, Floats, Ints, ratio
from ogive.kernels.counting import crosstab, totals
from ogive.kernels.rows import Rows, form_sums
from ogive.notices import Notice, listing
from ogive.values import record

DELTA = -2.35
"""From a log odds ratio to the ETS delta scale, on which a negative effect is against the focal group."""


class Matching(NamedTuple):
    """The items that match persons, their expected categories (items by nodes), and those of a typical form."""

    offsets: Ints
    by_cell: Floats
    expected: Floats
    typical: Floats


def _strata(sample: Sample, matching: Matching) -> Ints:
    """Each person's score on the matching items. One who lacks some gets the equivalent on a typical form."""
    rows, raw = sample.rows, totals(sample.rows, matching.offsets, matching.by_cell)
    if len(rows.form_start) == 2 and np.allclose(matching.expected[rows.form_items].sum(axis=0), matching.typical):
        return raw.astype(np.int64)
    return _equated(rows, raw, matching)


def _equated(rows: Rows, raw: Floats, matching: Matching) -> Ints:
    own = np.maximum.accumulate(np.column_stack([form_sums(rows, column) for column in matching.expected.T]), axis=1)
    curve, each = own[rows.form], np.arange(len(raw))
    place = np.clip((curve < raw[:, None]).sum(axis=1), 1, own.shape[1] - 1)
    share = np.clip(ratio(raw - curve[each, place - 1], curve[each, place] - curve[each, place - 1], 0.0), 0, 1)
    equated = np.interp(place - 1 + share, np.arange(own.shape[1]), matching.typical)
    # Below the guessing floor or above the ceiling, scores keep their distance from it.
    equated += np.minimum(raw - curve[:, 0], 0) + np.maximum(raw - curve[:, -1], 0)
    return np.where(curve[:, -1] > 0, np.maximum(np.rint(equated), 0), -1).astype(np.int64)


def _group_tables(block: tuple[Sample, Ints], offsets: Ints, group: int, n_strata: int) -> Floats:
    sample, strata = block
    bins = np.where(sample.groups == group, np.minimum(strata, n_strata - 1), -1)
    return crosstab(sample.rows, offsets, bins, n_strata, sample.weights)


def _stratified(sample: Sample, matching: Matching) -> tuple[Sample, Ints]:
    return sample, _strata(sample, matching)


def mantel_haenszel(reference: Floats, focal: Floats) -> tuple[Floats, Floats, Floats]:
    """The log common odds ratio, its SE and the chi-square, from counts that are strata by items by categories."""
    n1, n2 = reference.sum(axis=2, keepdims=True), focal.sum(axis=2, keepdims=True)
    n, score = n1 + n2, np.arange(reference.shape[2])
    inverse = ratio(1.0, n, 0.0)
    b, d = np.cumsum(reference, axis=2)[:, :, :-1], np.cumsum(focal, axis=2)[:, :, :-1]
    a, c = n1 - b, n2 - d
    r, s = a * d * inverse, b * c * inverse
    top, bottom = r.sum(axis=(0, 2)), s.sum(axis=(0, 2))
    # Where one group never wins a stratum the ratio is infinite, and a quarter of a person stands in.
    empty = (np.minimum(top, bottom) < 1e-9) & (top + bottom > 1e-9)
    top, bottom = top + 0.25 * empty, bottom + 0.25 * empty
    odds = ratio(top, bottom)
    if len(score) == 2:
        p, q = (a + d) * inverse, (b + c) * inverse
        parts = (p * r, top**2), (p * s + q * r, top * bottom), (q * s, bottom**2)
        variance = sum(ratio(part.sum(axis=(0, 2)), 2 * under) for part, under in parts)
    else:
        # Liu and Agresti's double sum over categories, with its inner sum as a running total.
        psi = odds[:, None]
        left = ratio(a, n1, 0.0) * (1 + (1 / psi - 1) * ratio(d, n2, 0.0)) * psi
        right = ratio(c, n2, 0.0) * (1 + (psi - 1) * ratio(b, n1, 0.0)) * psi
        terms = (2 * np.cumsum(d, axis=2) - d) * left + (2 * np.cumsum(b, axis=2) - b) * right
        variance = ratio((n1 * n2 * inverse**2 * terms).sum(axis=(0, 2)), top**2)
    both = reference + focal
    mean = ratio(both @ score, n[:, :, 0], 0.0)
    spread = both @ score**2 - n[:, :, 0] * mean**2
    gap = np.abs((focal @ score - n2[:, :, 0] * mean).sum(axis=0))
    null = (ratio(n1 * n2, n * (n - 1), 0.0)[:, :, 0] * spread).sum(axis=0)
    corrected = gap - 0.5 * (gap >= 0.5) * (len(score) == 2)
    se = np.sqrt(np.maximum(variance, 0.0) + empty * ratio(1.0, np.minimum(top, bottom), 0.0))
    return np.log(odds), se, ratio(corrected**2, null * (null > 1e-9))


def adjusted(p: Floats) -> Floats:
    """Benjamini and Hochberg's adjusted p-values. NaN stays, and does not count."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    out = np.full(len(p), np.nan)
    out[order] = np.minimum(
        np.minimum.accumulate((p[order] * len(order) / np.arange(1, len(order) + 1))[::-1])[::-1], 1
    )
    return out


@record
class Comparison:
    """Compares groups on a sample. `given` is the share of persons who had each item."""

    sample: Blocks[Sample]
    curves: Curves
    given: Floats
    nodes: Floats

    def stratify(self, used: Flags) -> tuple[Blocks[tuple[Sample, Ints]], int]:
        """The sample with strata by the score on the items `used`, and the number of strata."""
        curves, category = self.curves, self.curves.categories.astype(np.float64)
        expected = curves.expected(self.nodes, category) * used[:, None]
        matching = Matching(curves.offsets, category * np.repeat(used, curves.top + 1), expected, self.given @ expected)
        return self.sample.derive(_stratified, matching), int(np.ceil(self.given @ curves.top)) + 1

    def table(
        self, strata: tuple[Blocks[tuple[Sample, Ints]], int], used: Flags, reference: int, focal: int
    ) -> pl.DataFrame:
        """Each item's DIF. An item that does not match persons is still added to its own matching score."""
        curves, (blocks, count) = self.curves, strata
        tables = [blocks.sum(_group_tables, curves.offsets, group, count) for group in (reference, focal)]
        found, sizes = np.empty((3, curves.n_items)), [curves.by_item(table.sum(axis=0)) for table in tables]
        for family in curves.families:
            pair = [np.pad(t[:, curves.cells(family)], ((0, family.n_categories), (0, 0), (0, 0))) for t in tables]
            for table in pair:
                for k in range(1, family.n_categories):
                    table[:, ~used[family.index], k] = np.roll(table[:, ~used[family.index], k], k, axis=0)
            found[:, family.index] = mantel_haenszel(*pair)
        effect, se, chi_square = DELTA * found[0], abs(DELTA) * found[1], found[2]
        p = np.array([math.erfc(math.sqrt(value / 2)) for value in chi_square])
        size, significant = np.abs(effect), adjusted(p) < 0.05
        category = np.where(significant & (size >= 1), np.where((size >= 1.5) & (size - 1 > 1.645 * se), "C", "B"), "A")
        columns = {"effect": effect, "se": se, "chi_square": chi_square, "p": p, "p_adjusted": adjusted(p)}
        frame = pl.DataFrame(columns | {"category": category, "n_reference": sizes[0], "n_group": sizes[1]})
        return frame.fill_nan(None).with_columns(pl.when(pl.col("effect").is_not_null()).then("category"))

    def purified(self, reference: int, focal: int, first: tuple[Blocks[tuple[Sample, Ints]], int]) -> pl.DataFrame:
        """DIF, with items in categories B and C taken out of the matching score until those stay the same."""
        used, strata = np.ones(self.curves.n_items, bool), first
        for _ in range(6):
            table = self.table(strata, used, reference, focal)
            effect = (
                np.abs(table["effect"].fill_null(0).to_numpy()) * (table["category"] != "A").fill_null(False).to_numpy()
            )
            clean = np.ones(len(used), bool)
            worst = np.argsort(-effect, kind="stable")[: min(np.count_nonzero(effect), len(used) // 2)]
            clean[worst] = False
            table = table.with_columns(matching=used)
            if np.array_equal(clean, used):
                break
            used, strata = clean, self.stratify(clean)
        return table


def dif_table(comparison: Comparison, items: Sequence[str], groups: Sequence[str], reference: int) -> pl.DataFrame:
    """Every other group against the reference group."""
    progress.report("Comparing the groups")
    first = comparison.stratify(np.ones(len(items), bool))
    return pl.concat(
        pl.DataFrame({"item": items, "group": name, "reference": groups[reference]}).hstack(
            comparison.purified(reference, focal, first)
        )
        for focal, name in enumerate(groups)
        if focal != reference
    )


def dif_notices(table: pl.DataFrame) -> list[Notice]:
    """A notice of the items with large DIF."""
    large = table.filter(pl.col("category") == "C").sort(pl.col("effect").abs(), descending=True)
    shown = [
        f"{item} (harder for {group if effect < 0 else reference})"
        for item, group, reference, effect in large.select("item", "group", "reference", "effect").rows()
    ]
    message = f"Equally able people in different groups do differently on {listing(shown)}. Review the content."
    return [Notice("dif", message, tuple(dict.fromkeys(large["item"])))] if shown else []
