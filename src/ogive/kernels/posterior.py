"""The E-step: likelihoods at the nodes from look-up tables, and the counts that they imply.

Each chunk's likelihood is tabulated once, so a person costs one row product per chunk, with no `exp`.
"""

from typing import NamedTuple

import numpy as np

from ogive.kernels.arrays import Floats, Ints
from ogive.kernels.compiled import inner, kernel
from ogive.kernels.lanes import LANES, in_lanes, lane_table, load, repeated, store, summed
from ogive.kernels.packing import Packed, unpack


class Posteriors(NamedTuple):
    """What an E-step gives. Parts that were not asked for are empty."""

    log_marginal: Floats
    """For each person, the log of their likelihood averaged over the prior."""
    counts: Floats
    """Cells by nodes: the expected number of persons."""
    mass: Floats
    """Groups by nodes: the expected number of persons."""
    moments: Floats
    """Persons by 2: the posterior mean and variance."""
    densities: Floats
    """Persons by nodes: the posterior."""


COUNTS, MOMENTS, DENSITIES = 1, 2, 4


NEGLIGIBLE = 1e-11
"""Nodes that hold less of a person's posterior add nothing to the counts."""
UNLIKELY = 1e-200
"""A pattern with a smaller likelihood could have underflowed, so it is done again by adding logarithms."""
MOST_FACTORS = 48
"""So is one of more chunks than this, without a first try."""


class _Tables(NamedTuple):
    """Chunks or groups by nodes. `work` has rows for the nodes and for one person's posterior."""

    likelihood: Floats
    prior: Floats
    log_likelihood: Floats
    log_prior: Floats
    histogram: Floats
    work: Floats


NODES, POST = 0, 1


def e_step(
    packed: Packed, probability: Floats, prior: Floats, nodes: Floats, group: Ints, weights: Floats, wanted: int
) -> Posteriors:
    """Posteriors over the nodes, from `probability` (cells by nodes) and `prior` (groups by nodes)."""
    n, n_nodes, n_chunks = len(weights), len(nodes), len(packed.cell_start) - 1
    probability, prior = in_lanes(probability), in_lanes(prior)
    room = lane_table(n_chunks * (2 if wanted & COUNTS else 1) + 2, n_nodes)
    tables = _Tables(room[2 : n_chunks + 2], prior, room[:0], room[:0], room[n_chunks + 2 :], room[:2])
    tables.work[NODES, :n_nodes] = nodes
    out = Posteriors(
        np.empty(n),
        np.zeros((len(probability) if wanted & COUNTS else 0, room.shape[1])),
        np.zeros(prior.shape),
        np.empty((n if wanted & MOMENTS else 0, 2)),
        np.zeros((n if wanted & DENSITIES else 0, room.shape[1])),
    )
    _tabulate(packed.cell_start, packed.cells, probability, False, tables.likelihood)
    if (done := _e_step(packed, tables, group, weights, 0, out)) < n:
        with np.errstate(divide="ignore"):
            tables = tables._replace(log_likelihood=lane_table(n_chunks, n_nodes), log_prior=np.log(prior))
        _tabulate(packed.cell_start, packed.cells, np.log(np.maximum(probability, 1e-300)), True, tables.log_likelihood)
        _e_step(packed, tables, group, weights, done, out)
    return Posteriors(out[0], out.counts[:, :n_nodes], out.mass[:, :n_nodes], out.moments, out.densities[:, :n_nodes])


@kernel
def _tabulate(cell_start: Ints, cells: Ints, source: Floats, logarithms: int, table: Floats) -> None:
    """Each chunk's likelihood at each node."""
    for c in range(len(table)):
        for q in range(0, table.shape[1], LANES):
            value = repeated(0.0 if logarithms else 1.0)
            for m in range(cell_start[c], cell_start[c + 1]):
                own = load(source, cells[np.uint64(m)], q)
                value = value + own if logarithms else value * own
            store(table, c, q, value)


@inner
def _by_logarithms(
    chunks: Ints, logs: Floats, log_prior: Floats, g: int, work: Floats
) -> tuple[int, int, float, float]:
    """Fill in the posterior where it is not negligible. Returns those nodes, its sum, and the log of its unit."""
    post, low, high, peak, total = work[POST], 0, work.shape[1], -np.inf, 0.0
    for q in range(0, high, LANES):
        value = load(log_prior, g, q)
        for chunk in chunks:
            value += load(logs, chunk, q)
        store(work, POST, q, value)
    for q in range(high):
        peak = post[q] if post[q] > peak else peak
    while post[low] < peak - 80:
        low += 1
    while post[high - 1] < peak - 80:
        high -= 1
    low, high = low // LANES * LANES, (high + LANES - 1) // LANES * LANES
    for q in range(low, high):
        post[q] = 0.0 if post[q] < peak - 80 else np.exp(post[q] - peak)
        total += post[q]
    return low, high, total, peak


@kernel
def _e_step(packed: Packed, tables: _Tables, group: Ints, weights: Floats, first: int, out: Posteriors) -> int:
    """Do the persons from `first` on. Stops at, and returns, one who needs the logarithms while those are empty."""
    table, prior, logs, log_prior, histogram, work = tables
    log_marginal, counts, mass, moments, densities = out
    for p in range(first, len(weights)):
        chunks, g = packed.chunks[packed.start[p] : packed.start[p + 1]], group[p]
        low, high, peak, sums = 0, work.shape[1], 0.0, repeated(0.0)
        for q in range(0, high if len(chunks) <= MOST_FACTORS else 0, LANES):
            value = load(prior, g, q)
            for m in range(0, len(chunks) - 1, 2):
                value *= load(table, chunks[np.uint64(m)], q) * load(table, chunks[np.uint64(m + 1)], q)
            if len(chunks) % 2:
                value *= load(table, chunks[-1], q)
            store(work, POST, q, value)
            sums += value
        total = summed(sums)
        if total < UNLIKELY:
            if not len(log_prior):
                return p
            low, high, total, peak = _by_logarithms(chunks, logs, log_prior, g, work)
        log_marginal[p] = np.log(total) + peak
        if len(moments):
            sums = squares = repeated(0.0)
            for q in range(low, high, LANES):
                value = load(work, POST, q) * load(work, NODES, q)
                sums, squares = sums + value, squares + value * load(work, NODES, q)
            mean = summed(sums) / total
            moments[p, 0], moments[p, 1] = mean, max(summed(squares) / total - mean * mean, 0.0)
        for q in range(low, high if len(densities) else low, LANES):
            store(densities, p, q, load(work, POST, q) * repeated(1.0 / total))
        for q in range(low, high if len(counts) else low, LANES):
            value = load(work, POST, q)
            if summed(value) > NEGLIGIBLE * total:
                value *= repeated(weights[p] / total)
                store(mass, g, q, load(mass, g, q) + value)
                for m in range(len(chunks)):
                    store(histogram, chunks[m], q, load(histogram, chunks[m], q) + value)
    if len(counts):
        unpack(packed, histogram, counts)
    return len(weights)
