"""Checks on calibrated items."""

from collections.abc import Mapping, Sequence

import numpy as np

from ogive.calibration.item_statistics import ItemStatistics, rest_moments
from ogive.data.responses import Responses, Sample
from ogive.items.bank import ItemBank
from ogive.items.item import Item
from ogive.items.models import MODELS, ItemModel
from ogive.kernels.arrays import Flags, Floats, Ints, ratio
from ogive.kernels.counting import cell_counts
from ogive.notices import InputError, Level, Notice, counted, listing, notice_about

FLAT = 0.2


def flat_items(bank: ItemBank) -> Flags:
    """The measuring items whose slopes are near zero."""
    return np.abs(bank.curves.discriminations) * bank.prior.sd < FLAT


def refuse_zeros_for_blanks(items: Sequence[Item], statistics: ItemStatistics, responses: Responses) -> None:
    """Refuse ratings on which a 0 comes from abler people than a 1 does, as it would if it meant no answer."""
    rated = [
        number
        for number, item in enumerate(items)
        if item.codes[:2] == (0, 1) and item.codes[-1] >= 4 and item.min_score is None and not item.parameters
    ]
    if len(rated) < 3 or responses.blanks.omitted or responses.blanks.not_reached:
        return
    cells = statistics.offsets[rated][statistics.item_rest[rated] > 0, None] + np.arange(2)
    n, rest, squares = (part[cells].sum(axis=0) for part in rest_moments(statistics.sums, statistics.centred))
    means = ratio(rest, n)
    if means[0] - means[1] > 4 * np.sqrt(abs(ratio(ratio(squares, n) - means**2, n).sum())) and n.min() >= 5:
        raise InputError(
            f"{responses.source}: on {listing([items[number].name for number in rated], 4)}, people with a 0 score "
            "higher on the other items than people with a 1. If 0 means no answer, pass --missing 0. If it is a "
            "score, give the items a `min_score` of 0 in the items file."
        )


def check_items(bank: ItemBank, statistics: ItemStatistics, likelier: Mapping[str, str]) -> list[Notice]:
    """Notices on the measuring items, of which `statistics` are the classical statistics."""
    names = np.array([item.name for item in bank.measuring])
    r, flat = np.nan_to_num(statistics.item_rest), flat_items(bank)
    backwards = (r < -0.05) & (r * np.sqrt(statistics.n) < -2.5)
    negative = np.where(np.isnan(bank.curves.discriminations), backwards, (bank.curves.discriminations < 0) & ~flat)
    # Without a slope in the model, an item that others leave far behind shows in its correlation alone.
    idle = np.isnan(bank.curves.discriminations) & (r + 2.5 / np.sqrt(statistics.n) < 0.35 * np.median(r))
    keys = {item.name: "|".join(item.keys) for item in bank.items}
    suspects = listing([f"{name} (keyed {keys[name]}, likelier {key})" for name, key in likelier.items()])
    message = f"The key looks wrong for {suspects}: abler people prefer another answer. Check it before scores go out."
    return [
        *([Notice("suspect_key", message, tuple(likelier), Level.SERIOUS)] if likelier else []),
        *notice_about(
            (name for name in names[negative].tolist() if name not in likelier),
            "negative_slope",
            "Abler people do worse on {} (a negative slope). Check for a wrong key, or a reversed rating scale.",
            Level.SERIOUS,
        ),
        *notice_about(
            (name for name in names[(flat | idle) & ~negative].tolist() if name not in likelier),
            "flat_slope",
            "The slope of {} is near zero: it hardly tells people apart, and its difficulty means little.",
        ),
        *_identical(bank.measuring, statistics),
        *_too_few(bank.measuring, statistics),
    ]


def _signatures(sample: Sample, offsets: Ints) -> Floats:
    marks = np.random.default_rng(0).integers(1, 1 << 26, len(sample.weights)) * (sample.weights > 0)
    return cell_counts(sample.rows, offsets, marks.astype(np.float64))


def _alike(by_cell: np.ndarray, offsets: Ints, among: Sequence[int]) -> list[list[int]]:
    sets: dict[bytes, list[int]] = {}
    for number in among:
        sets.setdefault(by_cell[offsets[number] : offsets[number + 1]].tobytes(), []).append(number)
    return [numbers for numbers in sets.values() if len(numbers) > 1]


def _identical(items: Sequence[Item], statistics: ItemStatistics) -> list[Notice]:
    """Items with the same answers, unless so few people differ on them that chance could explain it."""
    offsets = statistics.offsets
    varied = np.flatnonzero(statistics.n - np.maximum.reduceat(statistics.counts, offsets[:-1]) >= 4).tolist()
    suspects = [
        number
        for numbers in _alike(statistics.sums[:, [0, 2]].astype(np.float32), offsets, varied)
        for number in numbers
    ]
    sets = _alike(statistics.sample.sum(_signatures, offsets), offsets, suspects) if suspects else []
    names = [[items[number].name for number in numbers] for numbers in sets]
    message = (
        f"These items have identical answers: {listing([' = '.join(own) for own in names])}. A column that is "
        "there twice counts twice, and makes the test look more precise than it is."
    )
    return [Notice("identical_items", message, tuple(n for own in names for n in own), Level.SERIOUS)] if names else []


def people_needed(model: ItemModel) -> int:
    """Roughly the persons an item: by whether the model has only locations, a slope too, or more than that."""
    return (30, 150, 500)[min(int((~model.located(2)).sum()), 2)]


def _too_few(items: Sequence[Item], statistics: ItemStatistics) -> list[Notice]:
    richest = max(dict.fromkeys(item.model for item in items if item.model), key=people_needed)
    typical = float(np.median(statistics.n))
    if typical >= people_needed(richest):
        return []
    simpler = "2pl" if typical >= people_needed(MODELS["2pl"]) else "rasch"
    advice = "Treat the item estimates as rough." if richest.rasch else f"Use the simpler --model {simpler}."
    message = (
        f"A typical item was given to {counted(typical, 'person', 'people')}, but the {richest.name} model needs "
        f"about {people_needed(richest)}. {advice}"
    )
    return [Notice("small_sample", message)]
