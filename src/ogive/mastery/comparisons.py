"""What else a board could do: fixed forms, Wald's test, other losses, and likelihoods that are not pooled."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ogive.items.item import Item, curves_of
from ogive.kernels.arrays import Floats, Ints, logistic, logit
from ogive.mastery.operating import Operating
from ogive.mastery.plan import judge
from ogive.mastery.planning import Solution
from ogive.mastery.pool import convolve, score_chances
from ogive.mastery.simulation import simulate
from ogive.mastery.sources import Supply
from ogive.values import record

QUICK = 1500
PAPER_LOSSES = ((20.0, 20.0), (40.0, 20.0), (100.0, 20.0))


def _best_first(supply: Supply, cut: float) -> Iterator[Item]:
    """The bank's items by information at the cut, taken so as to keep to the content counts."""
    information = curves_of(supply.usable).information(np.array([cut]))[:, 0]
    left, taken = [supply.usable[n] for n in np.argsort(-information, kind="stable")], Counter[str | None]()
    wanted = {name: need for name, need in supply.content.items() if need}
    while left:
        owed = max(
            wanted, key=lambda name: wanted[name] * (taken.total() + 1) / supply.size - taken[name], default=None
        )
        due = owed is not None and wanted[owed] * (taken.total() + 1) / supply.size - taken[owed] >= 0.5 - 1e-9
        item = left.pop(next((n for n, own in enumerate(left) if due and own.subscale == owed), 0))
        taken[item.subscale] += 1
        yield item


@record
class Comparisons:
    """Rivals to a solution. Each is judged by the same weights on the two errors."""

    solution: Solution
    supply: Supply

    @cached_property
    def weights(self) -> Floats:
        """The weights of a false pass and a false fail: equal if only their sum is capped."""
        brief = self.solution.setting.brief
        loss = np.array((1.0, 1.0) if brief.capped and (brief.caps[:2] == 1).all() else self.solution.loss)
        return np.asarray(loss / loss.mean())

    def _fixed(self, mass: Floats, length: int, weights: Floats) -> dict[str, Any]:
        """The best pass mark on a fixed form with this distribution (scores by abilities), and its figures."""
        people = self.solution.setting.people
        passing = np.vstack([np.cumsum(mass[::-1], axis=0)[::-1], 0 * mass[:1]])
        cost = passing @ (people.weights * np.where(people.master, -weights[1], weights[0]))
        ones = np.ones((1, len(people.theta)))
        return Operating(people, length, passing[cost.argmin()], ones, ones).figures() | {
            "cut_score": int(cost.argmin())
        }

    def same_testlets(self, weights: Floats) -> dict[str, Any]:
        """Everyone takes the longest test, and passes at the best mark."""
        setting, top = self.solution.setting, self.solution.plan.top
        mass = np.ones((1, len(setting.people.theta)))
        for chances in setting.search.pooled:
            mass = convolve(mass, chances)
        mark = self._fixed(mass, 1, weights)["cut_score"]
        rule = np.array([*((0, top * stage + 1) for stage in range(1, setting.pool.n_stages)), (mark, mark)])
        return setting.evaluate(rule, QUICK).figures() | {"cut_score": mark}

    def best_forms(self, weights: Floats) -> pl.DataFrame:
        """The best fixed form from the bank at each length. It is spared the rules on passages and enemies."""
        setting = self.solution.setting
        longest, mass, rows = 2 * setting.pool.size * setting.pool.n_stages, np.ones((1, len(setting.people.theta))), []
        for length, item in zip(range(1, longest + 1), _best_first(self.supply, setting.brief.cut_theta), strict=False):
            mass = convolve(mass, score_chances([item], setting.people.theta))
            rows.append(self._fixed(mass, length, weights) | {"mean_items": float(length)})
        return pl.DataFrame(rows)

    def _matching(self, lengths: Floats, errors: Floats) -> int:
        """The shortest rival with no more weighted error than the plan, or else the one with the least."""
        excess = np.maximum(errors @ self.weights - self.solution.operating.errors @ self.weights, 0.0)
        return int(np.lexsort((lengths, excess))[0])

    def _wald(self) -> dict[str, Any]:
        setting = self.solution.setting
        half, centre = (part.reshape(-1) for part in np.meshgrid(np.linspace(0.2, 5, 25), np.linspace(-1.5, 1.5, 7)))
        rules = np.unique(setting.two_point.wald_rules(np.column_stack([centre - half, centre + half])), axis=0)
        found = setting.search.sketch(rules)
        return setting.evaluate(rules[self._matching(found[:, 0], found[:, 1:])], QUICK).figures()

    @cached_property
    def rivals(self) -> dict[str, dict[str, Any]]:
        """Each rival's figures."""
        forms, own = self.best_forms(self.weights), self.solution.operating.figures()
        errors = forms.select("false_pass", "false_fail").to_numpy()
        return {
            "fixed_form": self.same_testlets(np.ones(2)),
            "fixed_form_same_loss": self.same_testlets(self.weights),
            "best_fixed_form": forms.row(self._matching(forms["mean_items"].to_numpy(), errors), named=True),
            "best_fixed_form_same_length": forms.row(
                min(int(np.ceil(own["mean_items"] - 1e-9)), len(forms)) - 1, named=True
            ),
            "sprt": self._wald(),
        }

    def losses(self) -> pl.DataFrame:
        """As the paper's Table 5: variable and fixed lengths under its three losses, and the plan's own."""
        setting, rows = self.solution.setting, []
        induction, brief = setting.search.induction, setting.brief
        for length, own in (("variable", induction), ("fixed", replace(induction, fewest=brief.max_testlets))):
            losses: Sequence[tuple[float, float]] = sorted({*PAPER_LOSSES, brief.loss or PAPER_LOSSES[1]})
            for loss, rule in zip(losses, own.count_rules(np.array(losses)), strict=True):
                rows.append(
                    {"loss": f"{loss[0]:g}/{loss[1]:g}", "length": length} | setting.evaluate(rule, QUICK).figures()
                )
        return pl.DataFrame(rows)

    def frontier(self) -> pl.DataFrame:
        """The least error at each mean length, with each stage's testlets averaged."""
        search, size = self.solution.setting.search, self.solution.setting.pool.size
        odds = np.geomspace(1 / 4, 4, 5) if len(search.induction.people.theta) == 2 else np.ones(1)
        rules = search.family(search.sizes, odds)[0]
        found = replace(search, induction=replace(search.induction, costs=np.ones(rules.shape[1]))).sketch(rules)
        table = pl.DataFrame(found * (size, 1, 1), ["mean_items", "false_pass", "false_fail"], orient="row")
        table = table.with_columns(error=pl.col("false_pass") + pl.col("false_fail")).sort("mean_items", "error")
        return table.filter(pl.col("error") < pl.col("error").cum_min().shift(fill_value=2) - 1e-6)

    def testlets(self) -> pl.DataFrame:
        """How parallel the testlets are. `distance` is the share of a score distribution unlike its tier's."""
        setting, operating = self.solution.setting, self.solution.operating
        pool, cut = setting.pool, np.array([setting.brief.cut_theta])
        chances = pool.chances(np.append(setting.two_point.people.theta, cut))
        usual = np.concatenate([np.repeat(chances[own].mean(axis=0)[None], len(own), axis=0) for own in pool.members])
        means = np.arange(chances.shape[1]) @ chances
        columns = {
            "testlet": pool.names,
            "information": [float(curves_of(items).information(cut).sum()) for items in pool.testlets],
            **dict(zip(("nonmaster_mean", "master_mean", "mean_at_cut"), means.T, strict=True)),
            "distance": np.abs(chances - usual).sum(axis=1).max(axis=1) / 2,
            "exposure": operating.seeing @ operating.people.weights,
        }
        return pl.DataFrame(columns)

    def pooling_cost(self) -> dict[str, float]:
        """What the paper's posterior rule loses by pooled likelihoods, on the same simulated candidates."""
        setting, loss = self.solution.setting, self.solution.loss
        pool, points, brief = setting.pool, setting.two_point, setting.brief
        thresholds = points.posterior_rule(loss)
        thresholds[: brief.min_testlets - 1] = -np.inf, np.inf
        logs = [
            np.diff(np.log(np.maximum(c, 1e-300)), axis=2)[..., 0]
            for c in (points.pooled, pool.chances(points.people.theta))
        ]

        def run(specific: bool) -> dict[str, float]:
            def decide(scores: Ints, order: Ints) -> Ints:
                evidence = logs[specific][order if specific else np.arange(scores.shape[1]), scores].sum(axis=1)
                return judge(logistic(logit(np.array(brief.prior)) + evidence), thresholds[scores.shape[1] - 1])

            return simulate(decide, pool, setting.people, setting.chances, 100_000, brief.seed).figures()

        pooled, own = run(False), run(True)
        return {name: pooled[name] - own[name] for name in ("error", "mean_items")}
