"""Whether the data can give finite estimates on one scale."""

from collections.abc import Sequence

import numpy as np

from ogive.data.blocks import Blocks
from ogive.data.responses import Sample
from ogive.items.curves import Curves
from ogive.kernels.arrays import Bytes, Flags, Floats, Ints
from ogive.kernels.reaching import spread
from ogive.kernels.rows import items_of, take
from ogive.notices import InputError, listing


def _joined(sample: Sample, label: Ints) -> Ints:
    """Give each item the lowest label of any that somebody answered with it."""
    rows, out = sample.rows, label.copy()
    lengths = np.diff(rows.form_start)
    used = np.bincount(rows.form, sample.weights, len(lengths)) > 0
    if len(rows.form_items):
        lowest = np.minimum.reduceat(label[rows.form_items], rows.form_start[:-1][lengths > 0])
        lowest[~used[lengths > 0]] = len(label)
        np.minimum.at(out, rows.form_items, np.repeat(lowest, lengths[lengths > 0]))
    return out


def unlinked_sets(sample: Blocks[Sample], fixed: Flags) -> list[Ints]:
    """The sets of items that no person or anchor joins; none if all are on one scale."""
    label = np.arange(len(fixed))
    label[fixed] = fixed.argmax()
    while label.any():
        lowered = np.minimum.reduce(list(sample.map(_joined, label)))
        np.minimum.at(lowered, label, lowered)
        if np.array_equal(lowered, label):
            return [np.flatnonzero(label == value) for value in np.unique(label)]
        label = lowered[lowered]
    return []


def unlinked(sets: Sequence[Ints], names: Sequence[str]) -> InputError:
    """The refusal of booklets that share no items."""
    shown = "; ".join(f"({listing([names[i] for i in items], 5)})" for items in sets[:6])
    return InputError(
        f"The items fall into {len(sets)} groups that no person links: {shown}. A harder booklet cannot be "
        "told from a weaker group of people. Link them with --anchors or, if the booklets were handed out at "
        "random, pass --equivalent-groups (with --method mml)."
    )


def no_finite_estimate(cause: str) -> InputError:
    """The refusal of data that orders people and items too perfectly."""
    return InputError(f"The items have no finite estimates: {cause} More people are needed.")


GUTTMAN = (
    "the answers form a perfect, or almost perfect, Guttman pattern. Whoever gets a harder item right also "
    "gets the easier ones right, which gives the items an order but no distances."
)


def _reversed(sample: Sample, offsets: Ints, passed: Floats, failed: Floats) -> bool:
    """Whether anyone passes a step that is no easier than one that they fail. The first few usually tell."""
    persons = np.flatnonzero((sample.weights > 0) & (np.diff(sample.rows.start) > 1))
    for some in (persons[:20], persons)[: 2 * bool(len(persons))]:
        rows = take(sample.rows, some)
        cells = offsets[items_of(rows)] + rows.values
        if (
            np.minimum.reduceat(passed[cells], rows.start[:-1]) <= np.maximum.reduceat(failed[cells], rows.start[:-1])
        ).any():
            return True
    return False


def refuse_guttman(sample: Blocks[Sample], curves: Curves, counts: Floats) -> None:
    """Refuse a perfect Guttman pattern, whose estimates would come from the priors alone."""
    below, owner = np.cumsum(counts) - counts, np.repeat(np.arange(curves.n_items), curves.top + 1)
    share = 1 - (below - below[curves.offsets[owner]]) / curves.by_item(counts)[owner]
    failed = np.where(curves.categories < curves.top[owner], np.roll(share, -1), -1.0)
    if not any(sample.map(_reversed, curves.offsets, np.where(curves.categories > 0, share, 2.0), failed)):
        raise no_finite_estimate(GUTTMAN)


def extreme_items(curves: Curves, observed: Floats) -> Flags:
    """The items with a category that only zero and perfect scorers use, which conditioning discards."""
    out = np.zeros(curves.n_items, bool)
    for family in curves.families:
        counts = observed[curves.cells(family)]
        if family.model.n_shared(family.n_categories):
            out[family.index] = ~counts[:, 1:].any(axis=1) | ~counts[:, :-1].any(axis=1) | ~counts.any(axis=0).all()
        else:
            out[family.index] = ~counts.all(axis=1)
    return out


def _spread(sample: Sample, offsets: Ints, source: Bytes, target: Bytes, reached: Bytes) -> Bytes:
    return spread(sample.rows, offsets, sample.weights, source, target, reached)


def refuse_separation(sample: Blocks[Sample], curves: Curves, fixed: Flags, names: Sequence[str]) -> None:
    """Refuse data in which some steps are always passed before all others (Fischer, 1981)."""
    steps, owner = curves.categories > 0, np.repeat(np.arange(curves.n_items), curves.top + 1)
    passed, failed = steps.astype(np.uint8), 2 * (curves.categories < curves.top[owner]).astype(np.uint8)
    whole = np.zeros(curves.n_items, bool)
    for family in curves.families:
        whole[family.index] = family.model.n_shared(family.n_categories) > 0
    for source, target in ((passed, failed), (failed, passed)):
        reached = fixed[owner] & steps if fixed.any() else np.arange(len(steps)) == 1
        while not reached[steps].all():
            found = np.logical_or.reduce(
                list(sample.map(_spread, curves.offsets, source, target, reached.view(np.uint8)))
            )
            found |= steps & (whole & (np.bincount(owner, found) > 0))[owner]
            if np.array_equal(found, reached):
                sides = ([names[i] for i in np.unique(owner[steps & side])] for side in (found, ~found))
                harder, easier = list(sides)[:: 1 if source is passed else -1]
                raise no_finite_estimate(
                    f"as in a Guttman pattern, everyone who scores on any of {listing(harder)} has full marks on "
                    f"{listing(easier)}, so the two sets are infinitely far apart. Marginal estimates "
                    "(--method mml) may exist."
                )
            reached = found
