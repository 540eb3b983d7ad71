"""Charts of subscores. Each takes the result of `ogive.augment`, or an analysis's `subscores`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from ogive.notices import InputError, listing
from ogive.report.drawing import BLUE, COLOURS, GREY, LIGHT, ORANGE, canvas, chart, short

if TYPE_CHECKING:
    from ogive.analysis.augment import Augmentation


def _names(found: "Augmentation") -> list[str]:
    return [short(scale.name) for scale in found.model.subscales]


@chart
def subscale_reliability(found: "Augmentation") -> Figure:
    """Each subscale's reliability before and after augmenting."""
    names, fit = _names(found), found.fit
    figure, axes = canvas(1.1 + 0.3 * len(names), left=1.8)
    y = np.arange(len(names))
    axes.hlines(y, fit.reliability, fit.augmented_reliability, LIGHT, linewidth=3)
    axes.plot(fit.reliability, y, "o", color=GREY, label="By itself")
    axes.plot(fit.augmented_reliability, y, "o", color=BLUE, label="Augmented")
    axes.set_yticks(y, names)
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), xlabel="Reliability")
    axes.legend(ncols=2, loc="lower left", bbox_to_anchor=(0, 0.97))
    return figure


@chart
def borrowing(found: "Augmentation") -> Figure:
    """Where each augmented score comes from: the shares of the weights, with all scores in SD units."""
    names, sd = _names(found), np.array([scale.sd for scale in found.model.subscales])
    weights = np.abs(found.weights.to_numpy()[:, 1:].astype(np.float64)) * sd / np.sqrt(found.fit.reliability)
    shares = 100 * weights / weights.sum(axis=1, keepdims=True)
    if len(names) > len(COLOURS):
        shares, sources = (
            np.column_stack([np.diag(shares), 100 - np.diag(shares)]),
            ["its own items", "other subscales"],
        )
    else:
        sources = names
    figure, axes = canvas(1.35 + 0.3 * len(names), left=1.8, top=0.6)
    y, before = np.arange(len(names)), np.cumsum(shares, axis=1) - shares
    bars = [axes.barh(y, share, 0.62, left, edgecolor="white") for share, left in zip(shares.T, before.T, strict=True)]
    axes.set_yticks(y, names)
    axes.set(xlim=(0, 100), ylim=(len(names) - 0.5, -0.5), xlabel="Share of the weight (%)")
    axes.legend(
        bars,
        [f"from {name}" for name in sources],
        ncols=4,
        loc="lower left",
        bbox_to_anchor=(-0.02, 0.97),
        fontsize=8.5,
    )
    return figure


def _examples(scores: pl.DataFrame) -> dict[str, str]:
    """A low, a high and an uneven scorer, by their ids."""
    people = scores.group_by("id", maintain_order=True).agg(
        level=pl.col("augmented").mean(),
        marked=(pl.col("standing") != "").sum(),
        gap=(pl.col("augmented") - pl.col("unaugmented")).std(),
    )
    people = people.drop_nulls("level").sort("level", "id")
    uneven = people.sort("marked", "gap", descending=True, nulls_last=True)["id"][0]
    return {
        "A low scorer": people["id"][len(people) // 10],
        "A high scorer": people["id"][9 * len(people) // 10],
        "An uneven scorer": uneven,
    }


@chart
def profiles(found: "Augmentation", ids: Sequence[str] | None = None) -> Figure:
    """Some persons' subscores, with 95% intervals for the augmented ones. By default, three unnamed examples."""
    scores = found.scores if ids else found.some_scores
    if ids and (unknown := sorted(set(map(str, ids)) - set(scores["id"]))):
        raise InputError(f"There is nobody with the id {listing(unknown)}.")
    names, chosen = _names(found), {short(name): str(name) for name in ids} if ids else _examples(scores)
    figure, panels = canvas(
        1.4 + 0.3 * len(names),
        len(chosen),
        left=1.8,
        top=0.65,
        sharex=True,
        sharey=True,
        squeeze=False,
        grid={"wspace": 0.08},
    )
    y = np.arange(len(names))
    for axes, (title, name) in zip(panels[0], chosen.items(), strict=True):
        own, augmented, se = scores.filter(id=name).select("unaugmented", "augmented", "se").to_numpy().T
        axes.hlines(y, augmented - 1.96 * se, augmented + 1.96 * se, BLUE, linewidth=1.4)
        axes.plot(augmented, y, "o", color=BLUE, label="Augmented, with its 95% interval")
        axes.plot(own, y, "x", color=ORANGE, label="By itself")
        axes.set(title=title, xlabel="Points" if found.model.method == "summed" else "Measure (logits)")
    panels[0, 0].set_yticks(y, names)
    panels[0, 0].set_ylim(len(names) - 0.5, -0.5)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), ncols=2, loc="upper center")
    return figure
