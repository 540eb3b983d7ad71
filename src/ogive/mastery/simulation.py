"""Operating characteristics by simulation, for any way of deciding."""

from collections.abc import Callable

import numpy as np

from ogive.kernels.arrays import Floats, Ints
from ogive.mastery.operating import REPLICATES, Operating
from ogive.mastery.plan import CONTINUE, PASS
from ogive.mastery.pool import People, Pool

Decider = Callable[[Ints, Ints], Ints]
"""Decisions from candidates by testlet scores, and the numbers of those testlets."""


def _run(
    decide: Decider, pool: Pool, people: People, below: Floats, node: Ints, random: np.random.Generator
) -> Operating:
    orders = [
        members[0] + np.argsort(random.random((len(node), tier.n_testlets), np.float32), axis=1)[:, : tier.n_stages]
        for tier, members in zip(pool.tiers, pool.members, strict=True)
    ]
    order, draws, width = np.hstack(orders), random.random((len(node), pool.n_stages)), len(people.theta)
    scores, live = np.zeros(order.shape, np.int64), np.arange(len(node))
    passing, reaching, seeing = np.zeros(width), np.zeros((pool.n_stages, width)), np.zeros(len(below) * width)
    for stage in range(pool.n_stages):
        at, testlet = node[live], order[live, stage]
        reaching[stage] = np.bincount(at, minlength=width)
        seeing += np.bincount(testlet * width + at, minlength=len(seeing))
        scores[live, stage] = (draws[live, stage, None] > below[testlet, at]).sum(axis=1)
        decision = decide(scores[live, : stage + 1], order[live, : stage + 1])
        passing += np.bincount(at[decision == PASS], minlength=width)
        live = live[decision == CONTINUE]
    each = np.bincount(node)
    return Operating(people, pool.size, passing / each, reaching / each, seeing.reshape(-1, width) / each)


def simulate(decide: Decider, pool: Pool, people: People, chances: Floats, n_candidates: int, seed: int) -> Operating:
    """Send about so many candidates through the test, spread over the abilities as the people are.

    The same seed gives the same candidates, whoever decides. Abilities of no weight, which only serve
    a table, get enough candidates for their own row.
    """
    counts = np.where(people.weights > 0, people.weights, 1 / 200) * n_candidates / REPLICATES
    node = np.repeat(np.arange(len(counts)), np.ceil(counts).astype(int))
    below, random = np.cumsum(chances[:, :-1], axis=1).transpose(0, 2, 1).copy(), np.random.default_rng(seed)
    return Operating.mean_of([_run(decide, pool, people, below, node, random) for _ in range(REPLICATES)])
