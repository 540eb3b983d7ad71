"""Who chooses each option, and what another key would change."""

from dataclasses import replace

import numpy as np
import polars as pl

from ogive.calibration.fitting import Fit
from ogive.calibration.keys import option_offsets
from ogive.data.blocks import PerPerson
from ogive.data.responses import Block, Responses
from ogive.data.text import BLANK
from ogive.kernels.arrays import Floats, Ints, ratio
from ogive.kernels.counting import crosstab, totals
from ogive.notices import Notice, counted

BANDS = ("lowest", "low", "middle", "high", "highest")
"""Fifths of the people, by their measures."""


def _by_band(block: Block, offsets: Ints, band: Ints) -> Floats:
    assert block.answers is not None
    return crosstab(block.answers, offsets, band, len(BANDS), block.weights)


def option_table(responses: Responses, fit: Fit, theta: Floats) -> pl.DataFrame:
    """Each option of each keyed item: its share overall and in each fifth, and its correlation with the rest."""
    assert fit.options is not None
    cuts = np.nanquantile(theta, np.arange(1, len(BANDS)) / len(BANDS))
    band = np.where(np.isfinite(theta), np.searchsorted(cuts, theta), -1)
    counts = responses.blocks.sum(_by_band, option_offsets(responses), PerPerson(band))
    counts = counts.reshape(len(BANDS), responses.n_items, -1)
    keys = np.array([[option in item.keys for option in responses.options] for item in responses.items])
    total = counts.sum(axis=0)
    item, option = np.nonzero(((total > 0) | keys) & np.array([[bool(item.keys)] for item in responses.items]))
    shares = ratio(counts, counts.sum(axis=2, keepdims=True))[:, item, option]
    return pl.DataFrame(
        {
            "item": pl.Series([own.name for own in responses.items])[item],
            "option": pl.Series(["(blank)" if name == BLANK else name for name in responses.options])[option],
            "key": keys[item, option],
            "n": total[item, option],
            "share": ratio(total, total.sum(axis=1, keepdims=True))[item, option],
            "option_rest": fit.options.correlations[item, option],
            **dict(zip(BANDS, shares, strict=True)),
        }
    ).fill_nan(None)


def _changes(block: Block, offsets: Ints, by_cell: Floats) -> Floats:
    assert block.answers is not None
    return totals(block.answers, offsets, by_cell)


def with_consequences(notice: Notice, responses: Responses, fit: Fit, margin: Floats | None) -> Notice:
    """The notice of suspect keys, with what the likelier keys would change. `margin` is raw score minus pass mark."""
    assert fit.options is not None
    gains = np.zeros((responses.n_items, len(responses.options)))
    for number, item in enumerate(responses.items):
        if item.name in fit.options.likelier and item.scored:
            gains[number] = [
                (option == fit.options.likelier[item.name]) - (option in item.keys) for option in responses.options
            ]
    change = responses.blocks.join(_changes, option_offsets(responses), gains.reshape(-1))
    said = f" Rekeying would change the raw scores of {counted(float(np.count_nonzero(change)), 'person', 'people')}"
    if margin is not None:
        up, down = (margin < 0) & (margin + change >= 0), (margin >= 0) & (margin + change < 0)
        said += f"; at the same raw pass mark, {up.sum():,} more would pass and {down.sum():,} would no longer pass"
    return replace(notice, message=f"{notice.message}{said}.")
