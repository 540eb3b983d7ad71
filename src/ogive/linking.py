"""Putting one bank on another's scale through the items that they share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from ogive.items.bank import ItemBank
from ogive.items.curves import Curves
from ogive.items.item import Item, curves_of
from ogive.items.quadrature import PROBES, Population
from ogive.kernels.arrays import Flags, Floats
from ogive.notices import InputError, listing
from ogive.values import record

Method = Literal["stocking-lord", "haebara", "mean-sigma"]
METHODS: tuple[Method, ...] = ("stocking-lord", "haebara", "mean-sigma")
DRIFT = 0.08
"""The least root mean square gap between an anchor's two curves, as a share of its range, that counts as drift."""


def common_items(bank: ItemBank, to: ItemBank, excluded: Sequence[str]) -> tuple[list[Item], list[Item]]:
    """The calibrated items that both banks have, as each has them."""
    known = {item.name: item for item in to.items if item.parameters}
    new = [item for item in bank.items if item.parameters and item.name in known]
    if unknown := sorted(set(excluded) - {item.name for item in new}):
        raise InputError(f"--unanchor names {listing(unknown)}, which the two banks do not share.")
    new = [item for item in new if item.name not in excluded]
    if differing := [item.name for item in new if len(item.codes) != len(known[item.name].codes)]:
        raise InputError(
            f"The banks give {listing(differing)} different numbers of categories. Pass --unanchor for each."
        )
    if len(new) < 2:
        raise InputError(
            f"Linking needs at least two calibrated items with the same names in both banks; found {len(new)}."
        )
    if (
        any(item.model and item.model.rasch for item in bank.items)
        and not curves_of([known[i.name] for i in new]).rasch
    ):
        raise InputError(
            "A Rasch bank cannot be stretched onto a scale with other slopes. Calibrate both with one model."
        )
    return new, [known[item.name] for item in new]


def _locations(curves: Curves) -> Floats:
    """Every threshold, item by item."""
    return np.array([v for own in curves.by_number() for n, v in own.items() if n.startswith(("diff", "thresh"))])


@record
class Anchors:
    """The common items on the `new` and the `old` scale. Gaps are weighed over the old scale's population."""

    new: Curves
    old: Curves
    population: Population

    @property
    def _nodes(self) -> Floats:
        return self.population.mean + self.population.sd * PROBES

    def _gaps(self, shift: float, stretch: float) -> Floats:
        """Cells by nodes: the weighted gap in chances, where old theta = shift + stretch * new theta."""
        gaps = self.new.probabilities((self._nodes - shift) / stretch) - self.old.probabilities(self._nodes)
        return gaps * np.sqrt(self.population.weights(self._nodes))

    def constants(self, method: Method) -> tuple[float, float]:
        """The shift and stretch from the new scale to the old. Rasch items keep their unit."""
        from scipy.optimize import least_squares

        new, old = _locations(self.new), _locations(self.old)
        free = not any(family.model.rasch for family in self.new.families)
        if method == "mean-sigma":
            stretch = float(old.std() / new.std()) if free and min(new.std(), old.std()) > 0 else 1.0
            return float(old.mean() - stretch * new.mean()), stretch

        def residuals(x: Floats) -> Floats:
            gaps = self._gaps(x[0], np.exp(x[-1] * free))
            return gaps.reshape(-1) if method == "haebara" else np.asarray(self.new.categories @ gaps)

        start = [float(np.median(old - new)), 0.0][: 1 + free]
        x = least_squares(residuals, start, xtol=1e-14, ftol=1e-14, gtol=1e-14, max_nfev=500).x
        return float(x[0]), float(np.exp(x[-1] * free))

    def distances(self, shift: float, stretch: float) -> Floats:
        """Each anchor's root mean square gap in expected score, as a share of its range."""
        gaps = self.new.by_item(self._gaps(shift, stretch) * self.new.categories[:, None])
        return np.asarray(np.sqrt((gaps**2).sum(axis=1)) / self.new.top)

    def drifting(self) -> Flags:
        """The anchors that stand far from the rest, found one at a time so that none hides or smears another."""
        kept = np.ones(self.new.n_items, bool)
        while kept.sum() > max(2, len(kept) / 2):
            rest = replace(self, new=self.new.select(np.flatnonzero(kept)), old=self.old.select(np.flatnonzero(kept)))
            distances = rest.distances(*rest.constants("haebara"))
            others = distances > max(DRIFT, min(3.5 * float(np.median(distances)), 2 * DRIFT))
            if not others.any():
                break
            worst = np.argsort(-distances)[: max(others.sum() // 2, 1)]
            kept[np.flatnonzero(kept)[worst]] = False
        return ~kept
