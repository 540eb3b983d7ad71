"""Charts of a mastery test, after Lewis and Sheehan's. Each takes the result of `ogive.design`."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from ogive.report.drawing import BLUE, GREEN, GREY, LIGHT, ORANGE, RED, canvas, chart

if TYPE_CHECKING:
    from ogive.analysis.design import Design


def _ability_axis(axes: Any, design: "Design") -> None:
    axes.axvline(design.plan.cut_theta, color=RED, linestyle="--", linewidth=1, label="Cut")
    axes.set_xlabel("True ability (logits)")
    axes.margins(x=0)


@chart
def testlet_scores(design: "Design") -> Figure:
    """Each testlet's distribution of scores, for the nonmaster and for the master."""
    setting = design.solution.setting
    theta = setting.two_point.people.theta
    figure, panels = canvas(2.8, 2, sharey=True, grid={"wspace": 0.1})
    for axes, chances, name, at in zip(
        panels, setting.pool.chances(theta).T, ("Nonmaster", "Master"), theta, strict=True
    ):
        axes.plot(chances, color=BLUE, linewidth=1, alpha=0.65)
        axes.set(title=f"{name}, at {at:.2f}", xlabel="Testlet score")
        axes.xaxis.get_major_locator().set_params(integer=True)
    panels[0].set(ylabel="Chance", ylim=(0, None))
    return figure


@chart
def expected_loss(design: "Design") -> Figure:
    """The further loss to expect from passing, failing and going on, at up to six stages."""
    setting, (false_pass, false_fail) = design.solution.setting, design.solution.loss
    induction, last = setting.search.induction, setting.pool.n_stages - 1
    stages = np.unique(np.linspace(setting.brief.min_testlets - 1, last, 6).round().astype(int))
    figure, panels = canvas(2.7, len(stages), top=0.65, sharey=True, squeeze=False, grid={"wspace": 0.14})
    exact = setting.brief.rule == "two-point"
    curves = induction.risks(design.solution.loss)[1] if exact else induction.count_risks(design.solution.loss)
    for axes, stage in zip(panels[0], stages, strict=True):
        axes.plot([0, 1], [false_pass, 0], color=GREEN, label="Pass")
        axes.plot([0, 1], [0, false_fail], color=RED, label="Fail")
        if stage < last:
            p = np.linspace(0, 1, 101)
            axes.plot(p, np.interp(p, *curves[stage]), color=BLUE, label="Go on")
        axes.set(title=f"Stage {stage + 1}", xlim=(0, 1), ylim=(0, 1.5 / (1 / false_pass + 1 / false_fail)))
        axes.set_xticks([0, 0.5, 1], ["0", ".5", "1"])
    panels[0, 0].set_ylabel("Expected loss (testlets)")
    figure.supxlabel("Chance of mastery so far", size=9.5)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), ncols=3, loc="upper center")
    return figure


@chart
def pass_chance(design: "Design") -> Figure:
    """The chance of passing, by true ability."""
    figure, axes = canvas(2.7, top=0.15)
    axes.plot(design.operating["theta"], 100 * design.operating["pass_probability"], color=BLUE)
    _ability_axis(axes, design)
    axes.set(ylabel="Chance of passing (%)", ylim=(-2, 102))
    axes.legend(loc="upper left")
    return figure


@chart
def length_by_ability(design: "Design") -> Figure:
    """The mean length by true ability, in the band that holds eight in ten sittings."""
    found = design.by_ability
    figure, axes = canvas(2.7, top=0.15)
    low, high = (found.size * (found.reaching > share).sum(axis=0) for share in (0.9, 0.1))
    axes.fill_between(found.people.theta, low, high, step="mid", color=LIGHT, linewidth=0, label="8 in 10 sittings")
    axes.plot(found.people.theta, found.lengths, color=BLUE, label="Mean")
    _ability_axis(axes, design)
    axes.set(ylabel="Items", ylim=(0, 1.05 * found.size * len(found.reaching)))
    axes.legend(loc="upper left")
    return figure


@chart
def frontier(design: "Design") -> Figure:
    """Error against mean length: sequential tests on these testlets, the best fixed forms, and the rivals."""
    figure, axes = canvas(3.3, top=0.15)
    summary, forms = design.summary, design.comparisons.best_forms(np.ones(2))
    axes.plot(
        design.frontier["mean_items"], 100 * design.frontier["error"], color=BLUE, label="Sequential, least error"
    )
    axes.plot(forms["mean_items"], 100 * forms["error"], color=GREY, linewidth=1, label="Best fixed form from the bank")
    points = (
        (summary, "o", BLUE, "This plan"),
        (summary["fixed_form"], "s", ORANGE, "All stages, fixed"),
        (summary["sprt"], "x", GREEN, "Wald's SPRT"),
    )
    for figures, marker, colour, label in points:
        axes.plot(figures["mean_items"], 100 * figures["error"], marker, color=colour, label=label, markersize=7)
    top = 160 * max(summary["error"], summary["sprt"]["error"], float(design.frontier["error"][0]))
    axes.set(
        xlabel="Mean number of items",
        ylabel="Wrong decisions (%)",
        ylim=(0, top + 0.1),
        xlim=(0, 1.1 * summary["fixed_form"]["mean_items"]),
    )
    axes.legend(loc="upper right")
    return figure
