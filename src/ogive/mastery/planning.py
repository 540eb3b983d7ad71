"""From a brief to a pool and its rule."""

from functools import cached_property

import numpy as np

from ogive import limits, progress
from ogive.items.bank import ItemBank
from ogive.kernels.arrays import Floats, Ints
from ogive.mastery.assembly import Assembly
from ogive.mastery.brief import Brief
from ogive.mastery.operating import EXACT, Operating, evaluate
from ogive.mastery.plan import Belief, Plan, Stage, Testlet, top_score
from ogive.mastery.pool import People, Pool, Tier
from ogive.mastery.rules import Induction
from ogive.mastery.search import Search
from ogive.mastery.simulation import simulate
from ogive.mastery.sources import Supply
from ogive.mastery.tiers import best_tiers
from ogive.notices import InputError, counted
from ogive.values import record

CANDIDATES = 400_000


@record
class Setting:
    """A pool, with the people who take it and the means to find and judge its rules."""

    bank: ItemBank
    brief: Brief
    assembly: Assembly

    @property
    def pool(self) -> Pool:
        """The testlets."""
        return self.assembly.pool

    @cached_property
    def people(self) -> People:
        """The population."""
        return People.population(self.bank.prior, self.brief.cut_theta)

    @cached_property
    def chances(self) -> Floats:
        """Testlets by scores by the population's abilities."""
        return self.pool.chances(self.people.theta)

    @cached_property
    def two_point(self) -> Induction:
        """The paper's induction."""
        points = People.two_points(self.brief.cut_theta, self.brief.zone, self.brief.prior)
        return Induction(
            points, self.pool.pooled(self.pool.chances(points.theta)), self.brief.costs, self.brief.min_testlets
        )

    @cached_property
    def search(self) -> Search:
        """The search among rules of the brief's kind."""
        pooled = self.pool.pooled(self.chances)
        whole = Induction(self.people, pooled, self.brief.costs, self.brief.min_testlets)
        return Search(self.two_point if self.brief.rule == "two-point" else whole, self.people, pooled)

    def evaluate(self, rule: Ints, effort: int = EXACT) -> Operating:
        """A rule's operating characteristics in the population."""
        return evaluate(rule, self.pool, self.people, self.chances, effort)

    def plan(self, rule: Ints, loss: tuple[float, float]) -> Plan:
        """The plan with a rule on scores, and the matching thresholds on posteriors."""
        brief, induction, pool = self.brief, self.search.induction, self.pool
        exact = brief.rule == "two-point" and not brief.capped
        posteriors, stages = induction.posterior_rule(loss) if exact else induction.as_posteriors(rule), []
        for number, ((low, high), (below, start)) in enumerate(zip(rule.tolist(), posteriors.tolist(), strict=True), 1):
            last, most = number == len(rule), number * (self.chances.shape[1] - 1)
            fails, passes = last or low > 0, last or high <= most
            counts = low - 1 if fails else None, high if passes else None
            chances = below if fails or exact else None, start if passes or exact else None
            stages.append(Stage(*counts, *chances) if number >= brief.min_testlets else Stage())
        ends = np.cumsum([tier.n_stages for tier in pool.tiers]).tolist()
        testlets = tuple(
            Testlet(pool.names[n], tuple(item.name for item in pool.testlets[n]), end - tier.n_stages + 1, end)
            for tier, members, end in zip(pool.tiers, pool.members, ends, strict=True)
            for n in members
        )
        prior, likelihoods = induction.people, tuple(tuple(map(tuple, own)) for own in induction.pooled.tolist())
        belief = Belief(tuple(prior.weights.tolist()), tuple(prior.master.tolist()), likelihoods)
        used = {name for testlet in testlets for name in testlet.items}
        items = tuple(item for item in self.bank.items if item.name in used)
        bank = ItemBank(items, self.bank.origin, self.bank.scaling, self.bank.population)
        kept = belief if brief.metric == "posterior" else None
        return Plan(brief.cut_theta, brief.rule, brief.metric, tuple(stages), testlets, bank, kept)

    def simulate(self, plan: Plan, people: People, n_candidates: int) -> Operating:
        """Operating characteristics by sending candidates through the plan's own decisions."""
        chances = self.pool.chances(people.theta)
        return simulate(
            lambda scores, _: plan.decisions(scores), self.pool, people, chances, n_candidates, self.brief.seed
        )


@record
class Solution:
    """A plan, with its rule on scores, the losses behind that, and how the plan performs."""

    setting: Setting
    plan: Plan
    rule: Ints
    loss: tuple[float, float]
    operating: Operating

    def at(self, theta: Floats) -> Operating:
        """The operating characteristics at some abilities."""
        people, setting = People(theta, 0 * theta, theta >= self.plan.cut_theta), self.setting
        if self.plan.metric == "posterior":
            return setting.simulate(self.plan, people, CANDIDATES)
        return evaluate(self.rule, setting.pool, people, setting.pool.chances(theta))


def _solve(bank: ItemBank, brief: Brief, supply: Supply, tiers: tuple[Tier, ...]) -> Solution:
    progress.report("Assembling the testlets")
    setting = Setting(bank, brief, supply.make(tiers))
    limits.TEST_POINTS.check(top_score(setting.pool.testlets[0]) * brief.max_testlets, "The plan")
    progress.report("Finding the rule")
    if brief.capped:
        rule, found, operating = setting.search.shortest(brief.caps, setting.evaluate)
        loss = float(found[0]), float(found[1])
        return Solution(setting, setting.plan(rule, loss), rule, loss, operating)
    loss = brief.loss or (40.0, 20.0)
    rule = setting.search.induction.count_rules(np.array([loss]))[0]
    plan = setting.plan(rule, loss)
    operating = (
        setting.simulate(plan, setting.people, CANDIDATES) if brief.metric == "posterior" else setting.evaluate(rule)
    )
    return Solution(setting, plan, rule, loss, operating)


def solve(bank: ItemBank, brief: Brief, supply: Supply) -> Solution:
    """The plan for a brief. Under a cap on exposure, tiers and rule depend on each other, and are found in turn."""
    stages, cap = brief.max_testlets, brief.max_exposure
    count = len(supply.quality) if supply.fixed else stages
    if cap is None:
        return _solve(bank, brief, supply, (Tier(stages, count),))
    tiers, reach, tried = (
        (*[Tier(1, 1)] * (stages - 1), Tier(1, count - stages + 1)),
        np.zeros(stages),
        set[tuple[Tier, ...]](),
    )
    while tiers not in tried and len(tried) < 12:
        tried.add(tiers)
        try:
            found = _solve(bank, brief, supply, tiers)
        except InputError as error:
            if len(tried) == 1:
                raise
            raise InputError(f"{error} That is with the testlets that --max-exposure {cap:g} calls for.") from None
        exposure = found.operating.figures()["max_exposure"]
        if exposure <= cap + 1e-9:
            return found
        now = found.operating.reaching @ found.operating.people.weights
        reach = np.maximum(reach, now)
        better = best_tiers(reach, supply.quality, cap, supply.fixed)
        if better in tried:
            reach = reach * exposure / cap
            better = best_tiers(reach, supply.quality, cap, supply.fixed)
        tiers = better or (Tier(stages, len(supply.quality)),)
    raise InputError(
        f"No plan keeps to --max-exposure {cap:g}. With all {counted(len(supply.quality), 'testlet')} to be had "
        f"in use, the lowest reachable exposure is {exposure:.3f}. Allow more, or add items."
    )
