"""Where a plan's testlets come from: the user's own, or assembly."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ogive import limits
from ogive.data.text import heading_of
from ogive.items.bank import ItemBank
from ogive.items.item import Item, curves_of, points_of
from ogive.kernels.arrays import Floats
from ogive.mastery.assembly import Assembler, Assembly
from ogive.mastery.brief import Brief
from ogive.mastery.plan import top_score
from ogive.mastery.pool import Pool, Tier
from ogive.notices import InputError, Level, Notice, check_choice, counted, listing, notice_about
from ogive.values import record


@record
class Supply:
    """`make` gives a pool for some tiers. `quality` is the information of the testlets to be had, best first."""

    make: Callable[[tuple[Tier, ...]], Assembly]
    quality: Floats
    fixed: bool
    """Whether all of those must be used."""
    size: int
    usable: Sequence[Item]
    content: Mapping[str, int]
    notices: Sequence[Notice]


def _testlet_of(item: Item) -> str:
    return next((cell for column, cell in item.extra.items() if heading_of(column) == "testlet"), "")


def supply_of(bank: ItemBank, brief: Brief) -> Supply:
    """The bank's own testlets if it names any, else an assembler."""
    items = bank.measuring
    if fractional := [item.name for item in items if any((code - item.codes[0]) % 1 for code in item.codes)]:
        raise InputError(f"Testlet scores are whole numbers, but {listing(fractional)} have part points. Rescore them.")
    rise = np.diff(bank.curves.expected(brief.cut_theta + np.array([-0.1, 0.1]), points_of(items)))[:, 0]
    backwards = [item.name for item, own in zip(items, rise, strict=True) if own < 0]
    usable = [item for item, own in zip(items, rise, strict=True) if own >= 0]
    if any(map(_testlet_of, bank.items)):
        inside = [item.name for item in items if _testlet_of(item) and item.name in backwards]
        message = "Abler people do worse on {}, which your testlets hold. Check the key."
        return _own(bank, brief, usable, notice_about(inside, "negative_slope", message, Level.SERIOUS))
    notices = notice_about(backwards, "negative_slope", "Abler people do worse on {}, so no testlet uses it.")
    if not usable:
        raise InputError("No item's score rises with ability at the cut. Check the signs of the slopes.")
    counts = sum((brief.content or {}).values())
    assembler = Assembler(
        usable, brief.cut_theta, brief.zone, brief.testlet_size or counts or 10, brief.content or {}, brief.time_limit
    )
    limits.TEST_POINTS.check(brief.max_testlets * assembler.size, "--max-testlets times the testlet size")
    for name in assembler.content:
        check_choice("A subscale in --content", name, dict.fromkeys(item.subscale for item in items if item.subscale))
    if counts > assembler.size:
        raise InputError(f"The content counts sum to {counts}, but --testlet-size is {assembler.size}.")
    if brief.content is None:
        assembler = _in_proportion(assembler, brief.testlets or brief.max_testlets)
    count = brief.testlets or max(min(assembler.capacity(), limits.TESTLETS.most), brief.max_testlets)
    best = np.zeros(count * assembler.size)
    best[: len(usable)] = np.sort(assembler.information)[::-1][: len(best)]
    quality = best.reshape(count, -1).sum(axis=1)
    return Supply(
        cache(assembler.assemble),
        quality,
        brief.testlets is not None,
        assembler.size,
        usable,
        assembler.content,
        notices,
    )


def _in_proportion(assembler: Assembler, count: int) -> Assembler:
    """With each testlet's content as near the bank's as whole items allow, unless passages or numbers forbid it."""
    have = Counter(item.subscale for item in assembler.items if item.subscale)
    exact = np.array(list(have.values())) * assembler.size / len(assembler.items)
    counts = np.floor(exact).astype(int)
    counts[np.argsort(counts - exact, kind="stable")[: int(exact.sum() + 1e-9) - counts.sum()]] += 1
    if not 1 < len(have) <= assembler.size or any(item.passage for item in assembler.items):
        return assembler
    options = (
        replace(assembler, content=dict(zip(have, own.astype(int).tolist(), strict=True)))
        for own in (counts, np.floor(exact))
    )
    return next((option for option in options if option.capacity() >= count), assembler)


def _own(bank: ItemBank, brief: Brief, usable: Sequence[Item], notices: Sequence[Notice]) -> Supply:
    testlets: dict[str, list[Item]] = {}
    for item in filter(_testlet_of, bank.items):
        if not (item.parameters and item.scored):
            raise InputError(f"Testlet {_testlet_of(item)} holds {item.name}, which is unscored or has no parameters.")
        testlets.setdefault(_testlet_of(item), []).append(item)
    limits.TESTLETS.check(len(testlets), "The bank")
    shapes = {(len(items), top_score(items)): name for name, items in testlets.items()}
    if len(shapes) > 1:
        sizes = listing(
            [f"{name} has {counted(size, 'item')} and {counted(top, 'point')}" for (size, top), name in shapes.items()]
        )
        raise InputError(f"Testlets must be equally long, but {sizes}.")
    ((size, _),) = shapes
    for option, asked, found in (
        ("--testlet-size", brief.testlet_size, size),
        ("--testlets", brief.testlets, len(testlets)),
    ):
        if asked not in (None, found):
            raise InputError(
                f"{option} is {asked}, but the bank's `testlet` column makes it {found}. Leave out one of them."
            )
    if len(testlets) < brief.max_testlets:
        raise InputError(
            f"--max-testlets is {brief.max_testlets}, but the bank has {counted(len(testlets), 'testlet')}. Lower it."
        )
    for name, items in testlets.items():
        for subscale, need in (brief.content or {}).items():
            if sum(item.subscale == subscale for item in items) < need:
                raise InputError(f"The bank's testlet {name} does not meet the content count {subscale}={need}.")
    information = {
        name: float(curves_of(own).information(np.array([brief.cut_theta])).sum()) for name, own in testlets.items()
    }
    names = list(testlets) if brief.max_exposure is None else sorted(testlets, key=lambda name: -information[name])

    def make(tiers: tuple[Tier, ...]) -> Assembly:
        return Assembly(Pool(names, [testlets[name] for name in names], tiers), np.nan)

    return Supply(
        make, np.array([information[name] for name in names]), True, size, usable, brief.content or {}, notices
    )
