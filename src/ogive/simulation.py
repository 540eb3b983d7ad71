"""Simulated responses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ogive import limits
from ogive.data.banks import as_bank
from ogive.data.blocks import Blocks, Size, block_bounds
from ogive.data.responses import BlankCounts, Block, Responses, block_counts
from ogive.data.tables import Source
from ogive.items.bank import Policy
from ogive.items.curves import Curves
from ogive.items.item import Item, offsets_of
from ogive.kernels.arrays import Bytes, Floats
from ogive.kernels.rows import dense_rows
from ogive.notices import InputError, check_number


def draw_categories(curves: Curves, theta: Floats, random: np.random.Generator) -> Bytes:
    """Persons by items: a category for each, drawn at that person's theta."""
    out = np.zeros((len(theta), curves.n_items), np.uint8)
    for low, high in block_bounds(len(theta), 4 * out.size):
        chances, draws = curves.probabilities(theta[low:high]), random.random((high - low, curves.n_items))
        for family in curves.families:
            below = np.cumsum(chances[curves.cells(family)[:, :-1]], axis=1)
            out[low:high, family.index] = (draws.T[family.index, None] > below).sum(axis=1).T
    return out


def simulate(bank: Source, n_persons: int = 1000, seed: int | None = None, theta: Any = None) -> Responses:
    """Simulate scored responses to every calibrated item of a bank.

    Abilities are `theta`, or are drawn from the bank's population, or N(0, 1) if it has none. They are
    kept in the result's `true_theta`. `to_numpy()` and `to_polars()` give the scores.

    >>> simulate({"item": ["Q1", "Q2"], "difficulty": [-1, 1]}, n_persons=50, seed=1).to_numpy().shape
    (50, 2)
    """
    bank = as_bank(bank)
    check_number("seed", seed or 0, 0, 2**63, whole=True)
    random = np.random.default_rng(seed)
    n_persons = n_persons if theta is None else np.size(theta)
    check_number("n_persons", n_persons, 1, 10**9, whole=True)
    limits.SIMULATED.check(n_persons * len(bank.measuring), "The simulation")
    theta = random.normal(bank.prior.mean, bank.prior.sd, n_persons) if theta is None else np.ravel(theta).astype(float)
    if not np.isfinite(theta).all():
        raise InputError("theta must hold a finite number for each person.")
    items = [item.but(keys=(), options=(), omit_codes=(), parameters={}, model=None) for item in bank.measuring]
    return replace(marked_categories(draw_categories(bank.curves, theta, random), items), true_theta=theta)


def marked_categories(categories: Bytes, items: Sequence[Item]) -> Responses:
    """Simulated responses, from complete categories that need no reading or checking."""

    def block(low: int, high: int) -> tuple[Block, Size]:
        numbers, zeros = np.arange(low + 1, high + 1, dtype=np.uint32), np.zeros(high - low, np.int64)
        persons = pl.DataFrame({"id": numbers, "row": numbers, "omitted": zeros, "not_reached": zeros})
        rows = dense_rows(categories[low:high])
        return Block(persons, rows, np.ones(high - low), zeros, zeros), Size(high - low, len(rows.values))

    blocks = Blocks(block(*bounds) for bounds in block_bounds(len(categories), categories.size))
    blanks = BlankCounts(categories.size, 0, 0, 0, 0)
    counts = blocks.sum(block_counts, offsets_of(items))
    return Responses(tuple(items), blocks, counts, Policy("missing"), blanks, "The simulated responses")
