"""The report of a subscore study."""

from typing import TYPE_CHECKING

import polars as pl

from ogive.report import charts
from ogive.report.drawing import svg
from ogive.report.pages import render

if TYPE_CHECKING:
    from ogive.study.subscores import Study


def study_report(study: "Study") -> str:
    """report.html."""
    gains = study.results.with_columns(gain=pl.col("reliability_augmented") - pl.col("reliability")).drop_nulls("gain")
    return render("study.html", study=study, parts=gains.partition_by("method"), charts=charts, svg=svg)
