"""The commands that plan a test: mastery designs and simulation studies."""

from pathlib import Path
from typing import Any, Literal

from cyclopts import App

import ogive
from ogive.cli.analysis import check_out
from ogive.cli.console import say, tell
from ogive.cli.options import Codes, Format, numbers

study = App(name="study", help="Simulation studies, for planning a test.")


def design(
    bank: Path,
    *,
    out: Path,
    cut_theta: float | None = None,
    cut_score: float | None = None,
    cut_form: str | None = None,
    zone: float = 0.35,
    prior: float = 0.5,
    testlet_size: int | None = None,
    min_testlets: int = 2,
    max_testlets: int = 6,
    testlets: int | None = None,
    content: str | None = None,
    rule: Literal["population", "two-point"] = "population",
    loss: str | None = None,
    max_error: float | None = None,
    max_false_pass: float | None = None,
    max_false_fail: float | None = None,
    max_exposure: float | None = None,
    metric: Literal["count", "posterior"] = "count",
    cost: str = "1",
    time_limit: float = 30.0,
    seed: int = 1,
    model: str | None = None,
    scaling: float = 1.0,
    format: Format = "csv",
) -> None:
    """Design a mastery test that stops as soon as it can pass or fail.

    Args:
        bank: A bank.json, or a table of item parameters. A `testlet` column gives your own testlets.
        out: The folder for the plan and its report.
        cut_theta: The least ability of a master. By default the bank's pass mark.
        cut_score: The cut as a raw score on the whole bank, or on --cut-form.
        cut_form: The named form that --cut-score is on.
        zone: The two mastery points are this far to either side of the cut.
        prior: The chance of mastery beforehand, under the two-point rule.
        testlet_size: Items in a testlet. By default the sum of --content, or 10.
        min_testlets: The fewest that anyone takes.
        max_testlets: The most that anyone takes.
        testlets: The size of the pool. By default --max-testlets, or what --max-exposure needs.
        content: Items of each subscale in a testlet, as in A=6,B=4, or none. By default as in the bank.
        rule: The prior: the whole population, or the paper's two points.
        loss: Of a false pass and a false fail, in testlets. By default 40/20.
        max_error: In place of --loss: the shortest plan with at most this share of wrong decisions.
        max_false_pass: A cap on false passes, as a share of all candidates.
        max_false_fail: A cap on false fails, as a share of all candidates.
        max_exposure: Let better testlets come first, while no item is seen by more than this share.
        metric: Decide by the cumulative score, or by the chance of mastery.
        cost: Of a testlet, or of each stage's with commas between.
        time_limit: Seconds for each assembly.
        seed: For simulated candidates.
        model: The model of a table's items, where its columns leave that open.
        scaling: The factor, such as 1.7, for a table's slopes.
        format: Of the result tables.
    """
    options: dict[str, Any] = {name: value for name, value in locals().items() if name not in ("out", "format")}
    check_out(out, "design", bank)
    options["cost"] = numbers("--cost", cost)
    found = ogive.design(**options)
    found.write(out, format)
    tell(found.notices)
    length, error = found.summary["mean_items"], found.summary["error"]
    say(f"The plan averages {length:.1f} items, with {error:.1%} wrong decisions. Open {out / 'report.html'}")


@study.command
def subscores(
    *,
    out: Path,
    lengths: Codes = (),
    correlation: Codes = (),
    preset: Literal["paper", "paper-two", "paper-four"] | None = None,
    bank: Path | None = None,
    methods: str = "summed,summed-eap",
    model: Literal["rasch", "2pl", "3pl"] = "3pl",
    n_persons: int = 2000,
    replications: int = 100,
    cuts: Codes = ("-1.96,0,1.036",),
    seed: int = 1,
    scheduler: str | None = None,
    format: Format = "csv",
) -> None:
    """Simulate what augmenting would gain with given lengths and correlations.

    Args:
        out: The folder for the results.
        lengths: A design's subscale lengths, as in 5,40. Repeat for several designs.
        correlation: Between the subscales. By default a bank's own, or 0.3,0.6,0.9.
        preset: Edwards and Vevea's designs: all 57, the 30 with two subscales or the 27 with four.
        bank: A bank with subscales, whose items are used in place of drawn ones.
        methods: Any of summed, summed-eap, pattern-eap and bayes, with commas between.
        model: Of the drawn items.
        n_persons: In each replication.
        replications: Of each design.
        cuts: The abilities, in SDs, at which people are classified.
        seed: The same seed gives the same results.
        scheduler: The address of a Dask scheduler.
        format: Of the result table.
    """
    check_out(out, "study", bank)
    found = ogive.study_subscores(
        [numbers("--lengths", text) for text in lengths] or None,
        numbers("--correlation", correlation),
        preset=preset,
        bank=bank,
        methods=methods.replace(" ", "").split(","),  # type: ignore[arg-type]
        model=model,
        n_persons=n_persons,
        replications=replications,
        cuts=numbers("--cuts", cuts),
        seed=seed,
        scheduler=scheduler,
    )
    say(f"Done. Open {found.write(out, format) / 'report.html'}")
