"""Charts of a subscore study, after Edwards and Vevea's Figures 1 to 4. Each takes a study and one method."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import polars as pl
from matplotlib.figure import Figure

from ogive.notices import check_choice
from ogive.report.drawing import GREY, canvas, chart

if TYPE_CHECKING:
    from ogive.study.subscores import Study


def _panels(
    study: "Study", method: str, value: pl.Expr, label: str
) -> tuple[Figure, Iterator[tuple[Any, pl.DataFrame]]]:
    """A panel for each length of subscale, with a line for each correlation, against the other subscales' length."""
    check_choice("method", method, study.results["method"].unique(maintain_order=True))
    table = study.results.filter(method=method).with_columns(size=pl.col("lengths").str.count_matches(" "))
    table = table.filter(pl.col("size") == pl.col("size").min())
    table = table.group_by("n_items", "correlation", "other_items").agg(
        value.mean().alias("value"), pl.col("reliability").mean()
    )
    parts = table.sort("n_items", "correlation", "other_items").partition_by("n_items")[:6]
    figure, panels = canvas(2.9, len(parts), top=0.65, sharey=True, squeeze=False, grid={"wspace": 0.1})
    for axes, part in zip(panels[0], parts, strict=True):
        for line in part.partition_by("correlation"):
            axes.plot(
                line["other_items"], line["value"], marker="o", markersize=4, label=f"r = {line['correlation'][0]:.2g}"
            )
        axes.set(
            title=f"{part['n_items'][0]}-item subscale",
            xlabel="Other items",
            xticks=part["other_items"].unique().to_list()[:6],
        )
    panels[0, 0].set_ylabel(label)
    return figure, zip(panels[0], parts, strict=True)


def _with_legend(figure: Figure) -> Figure:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), ncols=6, loc="upper center")
    return figure


@chart
def study_gain(study: "Study", method: str) -> Figure:
    """How far augmenting lowers the RMSE: in SDs of theta or, for summed scores, in points an item."""
    gain = (pl.col("rmse") - pl.col("rmse_augmented")) / (pl.col("n_items") if method == "summed" else 1)
    return _with_legend(_panels(study, method, gain, "Fall in RMSE" + " an item" * (method == "summed"))[0])


@chart
def study_reliability(study: "Study", method: str) -> Figure:
    """The true reliability after augmenting, above that before."""
    figure, panels = _panels(study, method, pl.col("reliability_augmented"), "Reliability")
    for axes, part in panels:
        axes.axhline(part["reliability"].mean(), color=GREY, linestyle="--", linewidth=1, label="Not augmented")
    return _with_legend(figure)
