"""Testlets from a bank: HiGHS picks the most informative items that fit, and swaps then make them parallel."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ogive.items.item import Item, curves_of, points_of
from ogive.kernels.arrays import Flags, Floats, Ints
from ogive.mastery.balance import balanced
from ogive.mastery.plan import top_score
from ogive.mastery.pool import Pool, Tier
from ogive.notices import InputError, Notice, counted, listing
from ogive.values import record

GAP = 1e-3
MOST_NODES = 200
"""The search stops at a number of nodes, which unlike a time gives the same testlets on every run."""


@record
class Assembly:
    """A pool, and how far its information may be below the best possible, as a share."""

    pool: Pool
    gap: float
    notices: tuple[Notice, ...] = ()


@record
class Assembler:
    """Makes testlets of `size` items, with at least `content` of each subscale, that measure at the `cut`."""

    items: Sequence[Item]
    cut: float
    zone: float
    size: int
    content: Mapping[str, int]
    seconds: float
    enemies: Literal["pool", "testlet", "ignored"] = "pool"
    passages: bool = True

    @cached_property
    def units(self) -> list[list[int]]:
        """The items that go in or stay out together."""
        units: dict[object, list[int]] = {}
        for number, item in enumerate(self.items):
            units.setdefault(item.passage if item.passage and self.passages else number, []).append(number)
        return list(units.values())

    def _by_unit(self, by_item: Any) -> Floats:
        return np.array([np.asarray(by_item, np.float64)[unit].sum(axis=0) for unit in self.units])

    @cached_property
    def information(self) -> Floats:
        """Each item's information at the cut."""
        return curves_of(self.items).information(np.array([self.cut]))[:, 0]

    @cached_property
    def _shapes(self) -> Floats:
        """Units by their number of items, their points, and their items of each required subscale."""
        return self._by_unit(
            [[1, top_score([item]), *(item.subscale == n for n in self.content)] for item in self.items]
        )

    @cached_property
    def _rivals(self) -> Ints:
        """The pairs of units that hold enemies."""
        unit = {self.items[number].name: place for place, own in enumerate(self.units) for number in own}
        pairs = {
            tuple(sorted((unit[i.name], unit[e]))) for i in self.items for e in i.enemies if e in unit and e != i.name
        }
        return np.array(sorted(pairs) if self.enemies != "ignored" else [], np.int64).reshape(-1, 2)

    def _candidates(self, count: int) -> Ints:
        """The units worth offering: of those with one shape and no enemy, only the best can be needed."""
        information, seen, kept = self._by_unit(self.information), Counter[bytes](), []
        contested = set(self._rivals.reshape(-1).tolist())
        for unit in np.argsort(-information, kind="stable").tolist():
            shape = self._shapes[unit]
            room = min(
                [
                    self.size,
                    *np.array(list(self.content.values()))[shape[2:] > 0] + self.size - sum(self.content.values()),
                ]
            )
            if seen[shape.tobytes()] < count * room and shape[0] <= self.size:
                kept.append(unit)
                seen[shape.tobytes()] += unit not in contested
        return np.array(sorted(kept), np.int64)

    def _solve(self, weights: Floats) -> tuple[Ints, float, bool] | None:
        """Each unit's testlet or -1, the gap, and whether time ran out; None if nothing fits."""
        from scipy import sparse
        from scipy.optimize import Bounds, LinearConstraint, milp

        units, count = self._candidates(len(weights)), len(weights)
        if not len(units):
            return None
        shapes, each, every = self._shapes[units], sparse.eye_array(count), np.ones((1, count))
        wanted = np.array(list(self.content.values()), np.float64)
        constraints = [
            LinearConstraint(sparse.kron(every, sparse.eye_array(len(units))), ub=1),
            LinearConstraint(sparse.kron(each, shapes[None, :, 0]), self.size, self.size),
        ]
        if len(wanted):
            constraints.append(LinearConstraint(sparse.kron(each, shapes[:, 2:].T), lb=np.tile(wanted, count)))
        if count > 1 and np.ptp(shapes[:, 1] / shapes[:, 0]):
            constraints.append(LinearConstraint(sparse.kron(np.diff(np.eye(count), axis=0), shapes[None, :, 1]), 0, 0))
        pairs = np.searchsorted(units, self._rivals[np.isin(self._rivals, units).all(axis=1)])
        if len(pairs):
            rivalry = sparse.coo_array(
                (np.ones(pairs.size), (np.arange(pairs.size) // 2, pairs.reshape(-1))), (len(pairs), len(units))
            )
            constraints.append(LinearConstraint(sparse.kron(every if self.enemies == "pool" else each, rivalry), ub=1))
        gain = np.outer(weights, self._by_unit(self.information)[units] + 1e-9).reshape(-1)
        options: Any = {
            "time_limit": self.seconds,
            "mip_rel_gap": GAP if shapes[:, 0].max() == 1 else 10 * GAP,
            "node_limit": MOST_NODES,
        }
        result = milp(
            -gain,
            constraints=constraints,
            integrality=np.ones(len(gain), np.int64),
            bounds=Bounds(0, 1),
            options=options,
        )
        late = "time limit" in result.message.lower()
        if result.x is None:
            if late:
                raise InputError(f"No testlets were found within {self.seconds:g} seconds. Raise --time-limit.")
            return None
        testlet, unit = np.nonzero(result.x.reshape(count, -1) > 0.5)
        home = np.full(len(self.units), -1)
        home[units[unit]] = testlet
        return home, float(result.mip_gap or 0.0), late

    def capacity(self) -> int:
        """The most testlets that the counts of items allow."""
        have = Counter(item.subscale for item in self.items)
        return min([len(self.items) // self.size, *(have[name] // need for name, need in self.content.items() if need)])

    def _obstacle(self, weights: Floats) -> InputError:
        """The refusal that names what makes assembly impossible."""
        wanted = f"{counted(len(weights), 'testlet')} of {self.size}"
        advice = "Lower --max-testlets, --testlets or --testlet-size, or add items."
        have = Counter(item.subscale for item in self.items)
        if len(self.items) < len(weights) * self.size:
            return InputError(
                f"{wanted} need {len(weights) * self.size} items, but only {len(self.items)} are usable. {advice}"
            )
        for name, need in self.content.items():
            if have[name] < need * len(weights):
                return InputError(
                    f"The content count {name}={need} needs {need * len(weights)} items for {wanted}, "
                    f"but the bank has {have[name]}. {advice}"
                )
        long = sorted({str(self.items[unit[0]].passage) for unit in self.units if len(unit) > self.size})
        trials: list[tuple[str, dict[str, Any]]] = [
            ("enemy items apart", {"enemies": "ignored"}),
            ("each passage together" + f" ({listing(long)} would not fit in any)" * bool(long), {"passages": False}),
            ("passages together and enemy items apart", {"passages": False, "enemies": "ignored"}),
        ]
        cause = next(
            (words for words, change in trials if replace(self, **change)._solve(weights)), "the same top score"
        )
        return InputError(f"No {wanted} can have {cause}, with these content counts. {advice}")

    def assemble(self, tiers: Sequence[Tier]) -> Assembly:
        """The best pool with these tiers. Earlier tiers get the more informative items."""
        tier = np.repeat(np.arange(len(tiers)), [own.n_testlets for own in tiers])
        weights, notices = 1 / (1.0 + tier), []
        found = self._solve(weights) if len(weights) <= self.capacity() else None
        if found is None and len(self._rivals) and (found := replace(self, enemies="testlet")._solve(weights)):
            message = (
                "Enemy items are in different testlets, but the bank is too small to keep them out of one sitting."
            )
            notices.append(Notice("enemies_may_meet", message))
        if found is None:
            raise self._obstacle(weights)
        home, gap, late = found
        if late:
            message = "Assembly stopped at its time limit, so another run may give other testlets. Raise --time-limit."
            notices.append(Notice("assembly_time_limit", message))
        clash: Flags = np.zeros((len(home), len(home)) if notices else (0, 0), bool)
        if notices:
            clash[tuple(self._rivals.T)] = clash[tuple(self._rivals.T[::-1])] = True
        home = balanced(home, tier, self._shapes, self._by_unit(self._features()), clash)
        testlets = [
            [self.items[n] for unit in np.flatnonzero(home == t) for n in self.units[unit]] for t in range(len(tier))
        ]
        return Assembly(Pool([f"T{t + 1}" for t in range(len(tier))], testlets, tiers), gap, tuple(notices))

    def _features(self) -> Floats:
        """What parallel testlets share: expected scores around the cut, and information at it."""
        curves = curves_of(self.items)
        expected = curves.expected(self.cut + self.zone * np.array([-3.0, -1, 1, 3]), points_of(self.items))
        lowest = np.array([[item.codes[0]] for item in self.items])
        return np.column_stack([(expected - lowest) * (0.4, 1, 1, 0.4), 0.3 * self.information])
