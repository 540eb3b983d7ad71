"""The report of an analysis."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from ogive import progress
from ogive.report import charts
from ogive.report.drawing import svg
from ogive.report.pages import render

if TYPE_CHECKING:
    from ogive.analysis.analyze import Analysis

MOST_ROWS = 300


def _standing(analysis: "Analysis") -> float | None:
    """The share of people with a subscore that differs from their others by more than error."""
    if analysis.subscores is None:
        return None
    scores = analysis.subscores.some_scores.drop_nulls("augmented")
    marked: Any = scores.group_by("id").agg((pl.col("standing") != "").any())["standing"].mean()
    return float(marked or 0.0)


def analysis_report(analysis: "Analysis") -> str:
    """report.html."""
    progress.report("Drawing the report")
    items, table, responses = analysis.items, analysis.score_table, analysis.calibration.responses
    if items.height > MOST_ROWS:
        items = items.sort(pl.col("flags").is_in(["", "anchor"]), maintain_order=True)
    uses: dict[str, list[str]] = {}
    for column, use in responses.columns.items():
        uses.setdefault(use, []).append(column)
    forms = table.partition_by("form") if "form" in table else [table]
    return render(
        "analysis.html",
        a=analysis,
        s=analysis.summary,
        responses=responses,
        source=Path(responses.source).name,
        items=items,
        n_flagged=items.filter(~pl.col("flags").is_in(["", "anchor"])).height,
        score_tables=[own.gather_every(-(-own.height // 150)) for own in forms[:4]],
        score_tables_whole=len(forms) <= 4 and max(own.height for own in forms) <= 150,
        dif=None
        if analysis.dif is None
        else analysis.dif.filter(pl.col("category") != "A").sort(pl.col("effect").abs(), descending=True),
        pairs=analysis.dependence.pairs.head(max(5, analysis.dependence.pairs.filter("flagged").height)),
        n_misfitting=(analysis.persons["flags"] == "misfit").sum(),
        standing=_standing(analysis),
        uses=uses,
        charts=charts,
        svg=svg,
    )
