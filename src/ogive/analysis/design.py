"""Designing a sequential mastery test."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from ogive import progress, saved
from ogive.analysis.cuts import Cuts
from ogive.analysis.records import provenance
from ogive.data.banks import as_bank
from ogive.data.options import several
from ogive.data.tables import Source, files_of
from ogive.items.models import ItemModel
from ogive.mastery.brief import Brief, content_of, loss_of
from ogive.mastery.comparisons import Comparisons
from ogive.mastery.operating import Operating
from ogive.mastery.plan import Decision, Plan
from ogive.mastery.planning import Solution, solve
from ogive.mastery.sources import Supply, supply_of
from ogive.notices import InputError, Level, Notice, counted, ranked, warn
from ogive.output import Folder, Format, write_results
from ogive.report.notebook import Shown


@dataclass(frozen=True, eq=False, repr=False)
class Design(Shown):
    """A plan and how it performs. Tables are as the files of the same names, and are worked out on first use."""

    solution: Solution
    supply: Supply
    files: tuple[Path, ...]

    @property
    def plan(self) -> Plan:
        """As plan.json."""
        return self.solution.plan

    def decide(self, scores: Sequence[int]) -> Decision:
        """Pass, fail or continue, after the testlet scores so far."""
        return self.plan.decide(scores)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the plan alone."""
        self.plan.save(path)

    @cached_property
    def comparisons(self) -> Comparisons:
        """The fixed forms and other rivals."""
        return Comparisons(self.solution, self.supply)

    @cached_property
    def testlets(self) -> pl.DataFrame:
        """A row for each item of each testlet."""
        subscale = {item.name: item.subscale for item in self.plan.bank.items}
        rows = [
            (t.name, name, t.first_stage, t.last_stage, subscale[name]) for t in self.plan.testlets for name in t.items
        ]
        schema = {"testlet": str, "item": str, "first_stage": int, "last_stage": int, "subscale": str}
        return pl.DataFrame(rows, schema, orient="row")

    @cached_property
    def thresholds(self) -> pl.DataFrame:
        """A row for each stage, with the share of candidates who stop there."""
        operating, size = self.solution.operating, self.solution.setting.pool.size
        stopping = np.maximum(-np.diff(operating.reaching @ operating.people.weights, append=0), 0)
        rows = [(n, n * size, *asdict(stage).values(), stopping[n - 1]) for n, stage in enumerate(self.plan.stages, 1)]
        schema = dict.fromkeys(("stage", "items", "fail_at_most", "pass_at_least"), pl.Int64)
        return pl.DataFrame(
            rows, schema | dict.fromkeys(("fail_below", "pass_from", "share_stopping"), pl.Float64), orient="row"
        )

    @cached_property
    def by_ability(self) -> Operating:
        """The operating characteristics on an even grid around the cut."""
        step = max(round(self.plan.bank.prior.sd / 10, 2), 0.01)
        return self.solution.at(self.plan.cut_theta + step * np.arange(-30, 31))

    @cached_property
    def operating(self) -> pl.DataFrame:
        """The chance of passing and the mean length, by ability."""
        found = self.by_ability
        return pl.DataFrame(
            {"theta": found.people.theta, "pass_probability": found.passing, "mean_items": found.lengths}
        )

    @cached_property
    def losses(self) -> pl.DataFrame:
        """Variable and fixed lengths under several losses."""
        return self.comparisons.losses()

    @cached_property
    def frontier(self) -> pl.DataFrame:
        """The least error at each mean length."""
        return self.comparisons.frontier()

    @cached_property
    def parallelism(self) -> pl.DataFrame:
        """A row for each testlet."""
        return self.comparisons.testlets()

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        """What the board should know, the most serious first."""
        setting, figures = self.solution.setting, self.solution.operating.figures()
        notices, masters = (
            [*self.supply.notices, *setting.assembly.notices],
            setting.people.weights @ setting.people.master,
        )
        if setting.bank.population is None:
            message = "The bank has no population, so candidates are taken to be N(0, 1). All rates depend on that."
            notices.append(Notice("assumed_population", message, level=Level.NOTE))
        if any(tier.n_testlets < 2 * tier.n_stages for tier in setting.pool.tiers):
            needed = counted(2 * setting.pool.n_stages, "testlet")
            message = f"The pool cannot support a retake without repeats. That takes {needed}, two for each stage."
            notices.append(Notice("no_retake", message, level=Level.NOTE))
        if not 0.001 < figures["pass_rate"] < 0.999 or not 0.005 < masters < 0.995:
            message = f"{masters:.1%} are above the cut, and {figures['pass_rate']:.1%} would pass. Check cut and loss."
            notices.append(Notice("one_sided", message, level=Level.SERIOUS))
        means = self.parallelism["mean_at_cut"].to_numpy()
        if max(np.ptp(means[members]) for members in setting.pool.members) > 0.05 * self.plan.top:
            message = "Testlets that share stages differ in difficulty by over 5% of their points, so the draw matters."
            notices.append(Notice("not_parallel", message))
        return ranked(notices)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """As summary.json."""
        progress.report("Comparing with other tests")
        solution, setting = self.solution, self.solution.setting
        operating, check = solution.operating, None
        if self.plan.metric == "count":
            simulated = setting.simulate(self.plan, setting.people, 100_000)
            check = simulated.figures() | {"sampling_error": simulated.sampling_errors()}
        method = "simulated" if check is None else "sampled orders" if operating.replicates else "exact"
        settled = {
            "testlet_size": setting.pool.size,
            "testlets": len(self.plan.testlets),
            "content": self.supply.content,
        }
        return {
            **operating.figures(),
            "evaluation": method,
            "sampling_error": operating.sampling_errors(),
            "simulation": check,
            **self.comparisons.rivals,
            "pooling_cost": self.comparisons.pooling_cost(),
            "optimality_gap": setting.assembly.gap,
            "population": asdict(setting.bank.prior),
            "notices": [notice.as_dict() for notice in self.notices],
            "settings": asdict(setting.brief) | settled | {"loss": solution.loss, "scaling": setting.bank.scaling},
            **provenance(self.files),
        }

    def write(self, folder: Folder, format: Format = "csv") -> Path:
        """Write the tables, plan.json, summary.json and report.html, in place of any earlier run's."""
        from ogive.report.mastery import design_report

        tables = {
            name: getattr(self, name)
            for name in ("testlets", "thresholds", "operating", "losses", "frontier", "parallelism")
        }
        texts = {"plan.json": saved.to_json(self.plan), "report.html": design_report(self)}
        return write_results(folder, "design", tables, texts, self.summary, self.files, format)

    def _shown(self) -> tuple[str, pl.DataFrame]:
        figures = self.solution.operating.figures()
        return (
            f"Mastery test of {figures['mean_items']:.1f} items on average, with {figures['error']:.1%} errors",
            self.thresholds,
        )


def design(
    bank: Source,
    cut_theta: float | None = None,
    *,
    cut_score: float | None = None,
    cut_form: str | None = None,
    zone: float = 0.35,
    prior: float = 0.5,
    testlet_size: int | None = None,
    min_testlets: int = 2,
    max_testlets: int = 6,
    testlets: int | None = None,
    content: Any = None,
    rule: Literal["population", "two-point"] = "population",
    loss: Any = None,
    max_error: float | None = None,
    max_false_pass: float | None = None,
    max_false_fail: float | None = None,
    max_exposure: float | None = None,
    metric: Literal["count", "posterior"] = "count",
    cost: Any = 1.0,
    time_limit: float = 30.0,
    seed: int = 1,
    model: str | ItemModel | None = None,
    scaling: float = 1.0,
) -> Design:
    """Design a test that gives one testlet at a time, and stops as soon as it can pass or fail.

    Args:
        bank: Calibrated items. A `testlet` column gives your own testlets.
        cut_theta: The least ability of a master. Or `cut_score`, on `cut_form`; or else the bank's pass mark.
        zone: The two mastery points are this far to either side of the cut.
        prior: The chance of mastery beforehand, under the two-point rule.
        testlet_size: Items in a testlet: by default the sum of the content counts, or 10.
        testlets: The size of the pool: by default `max_testlets`, or what `max_exposure` needs.
        content: Items of each subscale in a testlet, as {"A": 6, "B": 4}. By default as in the bank.
        rule: "population" takes the whole distribution of ability as the prior. "two-point" is the paper's.
        loss: Of a false pass and a false fail, in testlets; by default (40, 20).
        max_error: In place of `loss`: find the shortest plan with at most this share of wrong decisions.
            `max_false_pass` and `max_false_fail` cap each kind, as shares of all candidates.
        max_exposure: Let better testlets come first, while no item is seen by more than this share.
        metric: Decide by the cumulative score ("count") or by the chance of mastery ("posterior").
        cost: Of a testlet, or of each stage's.
        time_limit: Seconds for each assembly.
        model: With `scaling`, describes a bank given as a table.

    >>> bank = {"item": [f"Q{n}" for n in range(60)], "a": [1.5] * 60, "b": np.linspace(-1, 1, 60)}
    >>> plan = design(bank, cut_theta=0.0, loss=(20, 20))
    >>> plan.decide([9]), plan.decide([9, 8]), plan.decide([2, 3])
    ('continue', 'pass', 'fail')
    """
    known = as_bank(bank, model, scaling)
    cuts = Cuts.taken_from({"cut_theta": cut_theta, "cut_score": cut_score, "cut_form": cut_form})
    standard = cuts.settle(known, known.standard, None)[0]
    if standard is None or (cuts.given and len(standard.cuts) > 1):
        raise InputError("A mastery test needs one cut. Give --cut-theta or --cut-score, or a bank with a pass mark.")
    brief = Brief(
        *(
            standard.cuts[0],
            zone,
            prior,
            testlet_size,
            min_testlets,
            max_testlets,
            testlets,
            content_of(content),
            rule,
            metric,
        ),
        *(loss_of(loss), max_error, max_false_pass, max_false_fail, max_exposure, several(cost), time_limit, seed),
    )
    supply = supply_of(known, brief)
    found = Design(solve(known, brief, supply), supply, tuple(files_of(bank)))
    warn(found.notices)
    return found
