"""The board's paper on a mastery test."""

from collections import Counter
from typing import TYPE_CHECKING

import polars as pl

from ogive import progress
from ogive.report import charts
from ogive.report.drawing import svg
from ogive.report.pages import percent, render

if TYPE_CHECKING:
    from ogive.analysis.design import Design

RIVALS = {
    "fixed_form": "The same testlets, all stages, least error",
    "fixed_form_same_loss": "The same, with errors weighed as the plan does",
    "best_fixed_form": "Best fixed form from the bank, to match the errors",
    "best_fixed_form_same_length": "Best fixed form from the bank, as long as the plan",
    "sprt": "Wald's SPRT on the same testlets, to match the errors",
}


def _in_words(design: "Design") -> pl.DataFrame:
    """The thresholds as sentences."""
    rows, count = [], design.plan.metric == "count"
    for row, (low, high) in zip(design.thresholds.iter_rows(named=True), design.plan.thresholds, strict=True):
        fail = f"fail with {row['fail_at_most']} or fewer" if count else f"fail below {percent(row['fail_below'])}"
        succeed = f"pass with {row['pass_at_least']} or more" if count else f"pass from {percent(row['pass_from'])}"
        parts = [fail] * bool(low > 0) + [succeed] * bool(high < 1e9)
        words = "; ".join(parts + ["otherwise go on"] * bool(low < high)) if parts else "everyone goes on"
        rows.append(row | {"words": words.capitalize() + "."})
    return pl.DataFrame(rows)


def design_report(design: "Design") -> str:
    """report.html."""
    summary = design.summary
    progress.report("Drawing the report")
    same = summary["fixed_form"]["cut_score"] == summary["fixed_form_same_loss"]["cut_score"]
    rivals = [
        ("This plan", summary),
        *((words, summary[k]) for k, words in RIVALS.items() if not (same and "loss" in k)),
    ]
    figures = ("mean_items", "pass_rate", "false_pass", "false_fail", "error", "max_exposure")
    content = [
        Counter(item.subscale for item in items if item.subscale) for items in design.solution.setting.pool.testlets
    ]
    testlets = design.parallelism.with_columns(
        stages=pl.Series(
            [" to ".join(map(str, dict.fromkeys((t.first_stage, t.last_stage)))) for t in design.plan.testlets]
        ),
        content=pl.Series(
            [", ".join(f"{n} {name}" for name, n in sorted(own.items())) or None for own in content], dtype=pl.String
        ),
    )
    return render(
        "design.html",
        d=design,
        s=summary,
        stages=_in_words(design),
        rivals=pl.DataFrame([{"test": words} | {name: own[name] for name in figures} for words, own in rivals]),
        testlets=testlets,
        charts=charts,
        svg=svg,
    )
