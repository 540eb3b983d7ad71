"""How each option of a keyed item relates to the rest of the test, and keys that look wrong."""

from collections.abc import Sequence

import numpy as np

from ogive.calibration.item_statistics import ItemStatistics, rest_moments, rest_sums
from ogive.data.responses import Block, Responses, Selection
from ogive.data.sheets import MOST_LABELS
from ogive.data.text import BLANK, OTHER
from ogive.items.item import Item
from ogive.kernels.arrays import Floats, Ints, ratio
from ogive.values import record


@record
class Options:
    """Items by `Responses.options`: how many chose each, and how choosing it correlates with the rest score."""

    counts: Floats
    correlations: Floats
    likelier: dict[str, str]
    """The items whose key looks wrong, each with its likelier key."""


def option_offsets(responses: Responses) -> Ints:
    """Where each item's options start among the cells of `Block.answers`."""
    return np.arange(responses.n_items + 1, dtype=np.int64) * min(len(responses.options), MOST_LABELS + 1)


def _sums(block: Block, selection: Selection, offsets: Ints, score_offsets: Ints, centred: Floats) -> Floats:
    assert block.answers is not None
    return rest_sums(block.answers, offsets, selection(block), score_offsets, centred)


def study_options(responses: Responses, measuring: Sequence[Item], statistics: ItemStatistics) -> Options:
    """The options of every item, against the rest score on the measuring items."""
    arguments = (responses.selection(measuring), option_offsets(responses), statistics.offsets, statistics.centred)
    sums = responses.blocks.sum(_sums, *arguments).reshape(responses.n_items, len(responses.options), -1)
    means = dict(zip((item.name for item in measuring), statistics.means, strict=True))
    keyed = np.array([[option in item.keys for option in responses.options] for item in responses.items])
    own = np.array(
        [keyed[n] - means[i.name] if i.name in means else 0.0 * keyed[n] for n, i in enumerate(responses.items)]
    )
    counts, rest, squares = rest_moments(sums, own)
    n = counts.sum(axis=1, keepdims=True)
    mean = ratio(rest.sum(axis=1, keepdims=True), n, 0.0)
    sd = np.sqrt(np.maximum(ratio(squares.sum(axis=1, keepdims=True), n, 0.0) - mean**2, 0.0))
    correlations = ratio(rest - counts * mean, sd * np.sqrt(counts * np.maximum(n - counts, 0.0)))
    height = ratio(ratio(rest, counts, 0.0) - mean, sd, 0.0)
    likelier = {}
    for number, item in enumerate(responses.items):
        rivals = ~keyed[number] & np.array([option not in (BLANK, OTHER) for option in responses.options])
        r = np.where(rivals, np.nan_to_num(correlations[number]), 0.0)
        best, with_key = int(r.argmax()), counts[number] @ keyed[number]
        key_height = float(ratio(counts[number] * height[number] @ keyed[number], with_key, 0.0))
        # Those who chose the rival must be abler than those who chose the key, and beyond chance.
        z = r[best] * np.sqrt(n[number, 0])
        if item.keys and r[best] >= 0.1 and z > 3 and height[number, best] > key_height + 0.1:
            likelier[item.name] = responses.options[best]
    return Options(counts, correlations, likelier)
