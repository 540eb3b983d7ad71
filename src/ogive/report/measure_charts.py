"""Charts of measures and items. Each takes the result of `ogive.analyze`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from ogive.kernels import residuals
from ogive.kernels.arrays import Floats, ratio
from ogive.notices import InputError, listing
from ogive.report.drawing import BLUE, GREEN, GREY, ORANGE, RED, Panels, canvas, chart, short

if TYPE_CHECKING:
    from ogive.analysis.analyze import Analysis


def _span(analysis: "Analysis") -> tuple[float, float]:
    """The range of theta that holds nearly everyone."""
    low, high = np.nanquantile(analysis.persons["theta"].to_numpy(), [0.001, 0.999])
    return float(low) - 0.3, float(high) + 0.3


def _mark_cuts(axes: Any, analysis: "Analysis", vertical: bool = True) -> None:
    for number, cut in enumerate(analysis.bank.standard.cuts if analysis.bank.standard else ()):
        (axes.axvline if vertical else axes.axhline)(
            cut, color=RED, linestyle="--", linewidth=1, label="Pass mark" * (not number)
        )


def _locations(analysis: "Analysis") -> Floats:
    steps = [name for name in analysis.items.columns if name.startswith("threshold") and not name.endswith("_se")]
    values = analysis.items.select(steps or "difficulty").cast(pl.Float64, strict=False).to_numpy().reshape(-1)
    return np.asarray(values[np.isfinite(values)])


@chart
def person_item_map(analysis: "Analysis") -> Figure:
    """People above and items (or their thresholds) below, on the one scale."""
    figure, (people, items) = canvas(3.7, rows=2, sharex=True, grid={"hspace": 0.04, "height_ratios": (3, 2)}, top=0.15)
    (low, high), places = _span(analysis), _locations(analysis)
    low, high = max(places.min(initial=low), low - 3) - 0.1, min(places.max(initial=high), high + 3) + 0.1
    edges, theta = np.linspace(low, high, 41), analysis.persons["theta"].drop_nulls().to_numpy()
    for axes, values, colour, name in ((people, theta, BLUE, "People"), (items, places, ORANGE, "Items")):
        axes.stairs(np.histogram(np.clip(values, low, high), edges)[0], edges, fill=True, color=colour)
        axes.set_ylabel("Thresholds" if name == "Items" and "threshold_1" in analysis.items else name)
        axes.yaxis.get_major_locator().set_params(integer=True, nbins=4, prune="lower")
        _mark_cuts(axes, analysis)
    people.tick_params(bottom=False)
    items.invert_yaxis()
    items.set_xlabel("Measure (logits): abler people and harder items to the right")
    if analysis.bank.standard:
        people.legend(loc="upper right")
    return figure


@chart
def score_curve(analysis: "Analysis") -> Figure:
    """The measure for each raw score, with one standard error to either side."""
    figure, axes = canvas(3.1, top=0.15)
    table = analysis.score_table.drop_nulls("theta")
    forms = table.partition_by("form") if "form" in table else [table]
    for own in forms[:8]:
        axes.plot(
            own["raw_score"],
            own["theta"],
            marker="." * (len(own) < 45),
            label=f"Form {short(own['form'][0])}" if len(forms) > 1 else "",
        )
    if len(forms) == 1:
        axes.fill_between(
            table["raw_score"],
            table["theta"] - table["se"],
            table["theta"] + table["se"],
            color=BLUE,
            alpha=0.15,
            linewidth=0,
        )
    _mark_cuts(axes, analysis, vertical=False)
    low, high = _span(analysis)
    axes.set(
        xlabel="Raw score",
        ylabel="Measure (logits)",
        ylim=(max(axes.get_ylim()[0], low - 4), min(axes.get_ylim()[1], high + 4)),
    )
    if len(forms) > 1 or analysis.bank.standard:
        axes.legend(loc="upper left", ncols=2)
    return figure


@chart
def error_curve(analysis: "Analysis") -> Figure:
    """The standard error of a measure, along the scale, on the commonest forms."""
    figure, axes = canvas(2.9, top=0.15)
    theta, least = np.linspace(*_span(analysis), 80), np.inf
    for booklet in analysis.booklets[:8]:
        if booklet.takers >= 0.2 * analysis.booklets[0].takers:
            se = np.maximum(booklet.form.curves.information(theta).sum(axis=0), 1e-9) ** -0.5
            axes.plot(theta, se, color=BLUE, linewidth=1.3)
            least = min(least, se.min())
    _mark_cuts(axes, analysis)
    axes.set(xlabel="Measure (logits)", ylabel="Standard error", ylim=(0, min(axes.get_ylim()[1] * 1.05, 5 * least)))
    return figure


def _chosen(
    analysis: "Analysis", items: Sequence[str] | None, among: Sequence[str], most: int
) -> tuple[list[str], list[bool]]:
    """The items to draw, and whether each is flagged. By default the flagged come first, then the worst fitting."""
    table = analysis.items.filter(pl.col("item").is_in(list(among))).with_row_index("\0")
    table = table.with_columns(flagged=~pl.col("flags").is_in(["", "anchor"]))
    if items is None:
        table = table.sort("flagged", "rmsd", descending=True, nulls_last=True).head(most).sort("\0")
    elif unknown := sorted(set(items) - set(among)):
        raise InputError(f"There is nothing to draw for {listing(unknown)}.")
    else:
        table = table.filter(pl.col("item").is_in(list(items)))
    return table["item"].to_list(), table["flagged"].to_list()


@chart
def item_curves(analysis: "Analysis", items: Sequence[str] | None = None, most: int = 48) -> Figure:
    """Each item's expected score, as a share of its range, against the observed means of class intervals."""
    bank, found = analysis.bank, analysis.calibration.residuals
    place = {item.name: number for number, item in enumerate(bank.measuring)}
    names, flagged = _chosen(analysis, items, list(place), most)
    panels, (low, high) = Panels([short(name, 19) for name in names], flagged), _span(analysis)
    x, means = np.linspace(0, 1, 25), (found.interval_means - low) / (high - low)
    expected = bank.curves.expected(low + x * (high - low), bank.curves.categories.astype(np.float64))
    for panel, name in enumerate(names):
        sums, top = found.by_interval[: len(means), place[name]], bank.curves.top[place[name]]
        seen = (sums[:, residuals.COUNT] >= min(5, sums[:, residuals.COUNT].max())) & (np.abs(means - 0.5) <= 0.5)
        panels.line(panel, x, expected[place[name]] / top)
        panels.dots(panel, means[seen], ratio(sums[:, residuals.OBSERVED], sums[:, residuals.COUNT])[seen] / top)
    return panels.finished()


@chart
def option_curves(analysis: "Analysis", items: Sequence[str] | None = None, most: int = 18) -> Figure:
    """Each option's share in each fifth of the people, from the least able to the most. The key is green."""
    if analysis.options is None:
        raise InputError("There are no options to draw: the responses were scores, not raw answers with a key.")
    names, flagged = _chosen(analysis, items, analysis.options["item"].unique().to_list(), most)
    panels, x = Panels([short(name, 19) for name in names], flagged), np.linspace(0, 0.86, 5)
    for panel, name in enumerate(names):
        options = analysis.options.filter(item=name).sort("key", "share", descending=True).head(8)
        heights: list[float] = []
        for option, key, *shares in options.select("option", "key", *options.columns[-5:]).rows():
            y, colour = np.array(shares, np.float64), GREEN if key else GREY
            panels.line(panel, x[np.isfinite(y)], y[np.isfinite(y)], colour, 1.8 if key else 0.8)
            end = float(np.nan_to_num(y[-1]))
            if all(abs(end - other) > 0.11 for other in heights):
                panels.label(panel, 0.89, end - 0.03, short(option, 3) if option != "(blank)" else "-", colour, 7)
                heights.append(end)
    return panels.finished()


@chart
def dif(analysis: "Analysis") -> Figure:
    """The largest DIF effects with their 95% intervals, on the ETS delta scale."""
    if analysis.dif is None:
        raise InputError("There is no DIF to draw. Analyse with a group.")
    table = (
        analysis.dif.drop_nulls("effect")
        .sort("category", pl.col("effect").abs(), descending=True)
        .head(20)
        .sort("effect")
    )
    figure, axes = canvas(0.9 + 0.2 * max(table.height, 4), left=2.4, top=0.1)
    several, y = analysis.dif["group"].n_unique() > 1, np.arange(table.height)
    colours = [{"A": GREY, "B": ORANGE, "C": RED}[category] for category in table["category"]]
    axes.axvspan(-1, 1, color="#eef1f4")
    axes.hlines(
        y, table["effect"] - 1.96 * table["se"], table["effect"] + 1.96 * table["se"], colours or GREY, linewidth=1.2
    )
    axes.scatter(table["effect"], y, 18, colours or GREY, zorder=3)
    axes.set_yticks(
        y, [short(item, 18) + f", {short(group, 12)}" * several for item, group in table.select("item", "group").rows()]
    )
    against = "the group" if several else short(analysis.dif["group"][0])
    axes.set_xlabel(
        f"Delta: harder for {against} to the left, and for {short(analysis.dif['reference'][0])} to the right"
    )
    return figure
