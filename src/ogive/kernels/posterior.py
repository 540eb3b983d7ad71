"""The E-step: likelihoods at the nodes from look-up tables, and the counts that they imply.

Each chunk's likelihood is tabulated once, so a person costs one row product per chunk, with no `exp`.
"""

from typing import NamedTuple

import numpy as np

from ogive.kernels.arrays import Floats, Ints
from ogive.kernels.compiled import kernel
from ogive.kernels.packing import Packed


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


def e_step(
    packed: Packed, probability: Floats, prior: Floats, nodes: Floats, group: Ints, weights: Floats, wanted: int
) -> Posteriors:
    """Posteriors over the nodes, from `probability` (cells by nodes) and `prior` (groups by nodes)."""
    n, n_nodes, n_chunks = len(weights), len(nodes), len(packed.cell_start) - 1

    def attempt(logs: Floats, log_prior: Floats) -> Posteriors | None:
        out = Posteriors(
            np.empty(n),
            np.zeros((len(probability) if wanted & COUNTS else 0, n_nodes)),
            np.zeros(prior.shape),
            np.empty((n if wanted & MOMENTS else 0, 2)),
            np.zeros((n if wanted & DENSITIES else 0, n_nodes)),
        )
        tables = _Tables(table, prior, logs, log_prior, np.zeros((n_chunks if wanted & COUNTS else 0, n_nodes)))
        return out if _e_step(packed, tables, nodes, group, weights, wanted, np.empty(n_nodes), out) else None

    table, logs, none = np.empty((n_chunks + 1, n_nodes)), np.empty((n_chunks + 1, n_nodes)), np.empty((0, n_nodes))
    _tabulate(packed, probability, False, table)
    found = attempt(none, none)
    if found is None:
        _tabulate(packed, np.log(np.maximum(probability, 1e-300)), True, logs)
        with np.errstate(divide="ignore"):
            found = attempt(logs, np.log(prior))
    assert found is not None
    return found


class _Tables(NamedTuple):
    """Chunks or groups by nodes."""

    likelihood: Floats
    prior: Floats
    log_likelihood: Floats
    log_prior: Floats
    histogram: Floats


@kernel
def _tabulate(packed: Packed, source: Floats, logarithms: int, table: Floats) -> None:
    """Each chunk's likelihood at each node, and last that of no answers."""
    n_chunks, n_nodes = len(table) - 1, table.shape[1]
    for c in range(n_chunks + 1):
        for q in range(n_nodes):
            table[c, q] = 0.0 if logarithms else 1.0
        for m in range(packed.cell_start[c], packed.cell_start[min(c + 1, n_chunks)]):
            cell = packed.cells[m]
            for q in range(n_nodes):
                table[c, q] = table[c, q] + source[cell, q] if logarithms else table[c, q] * source[cell, q]


@kernel
def _e_step(
    packed: Packed,
    tables: _Tables,
    nodes: Floats,
    group: Ints,
    weights: Floats,
    wanted: int,
    post: Floats,
    out: Posteriors,
) -> int:
    """Returns 0 if it needs the tables of logarithms and they are empty."""
    start, chunks, cell_start, cells = packed
    table, prior, logs, log_prior, histogram = tables
    log_marginal, counts, mass, moments, densities = out
    n, n_nodes, n_chunks = len(weights), len(nodes), len(cell_start) - 1
    spare = np.uint32(n_chunks)
    for p in range(n):
        first, end, g = start[p], start[p + 1], np.uint32(group[p])
        low, high, total, peak = np.uint64(0), np.uint64(n_nodes), 0.0, 0.0
        if end - first <= 24:
            for q in range(n_nodes):
                post[q] = prior[g, q]
            for m in range(first, max(end, first + 1), 4):
                c0 = chunks[m] if m < end else spare
                c1 = chunks[m + 1] if m + 1 < end else spare
                c2 = chunks[m + 2] if m + 2 < end else spare
                c3 = chunks[m + 3] if m + 3 < end else spare
                total = 0.0
                for q in range(n_nodes):
                    post[q] *= (table[c0, q] * table[c1, q]) * (table[c2, q] * table[c3, q])
                    total += post[q]
        if total < 1e-200:
            # A long or very unlikely pattern would underflow, so it adds logarithms instead.
            if not len(logs):
                return 0
            for q in range(n_nodes):
                post[q] = log_prior[g, q]
            for m in range(first, end, 2):
                c0, c1 = chunks[m], chunks[m + 1] if m + 1 < end else spare
                for q in range(n_nodes):
                    post[q] += logs[c0, q] + logs[c1, q]
            peak, total = -np.inf, 0.0
            for q in range(n_nodes):
                peak = max(peak, post[q])
            while post[low] < peak - 80:
                low += np.uint64(1)
            while post[high - np.uint64(1)] < peak - 80:
                high -= np.uint64(1)
            for q in range(low, high):
                post[q] = np.exp(max(post[q] - peak, -300.0))
                total += post[q]
        log_marginal[p], scale = np.log(total) + peak, 1.0 / total
        if wanted & MOMENTS:
            mean = square = 0.0
            for q in range(low, high):
                mean += post[q] * nodes[q]
                square += post[q] * nodes[q] * nodes[q]
            moments[p, 0], moments[p, 1] = mean * scale, max(square * scale - (mean * scale) ** 2, 0.0)
        if wanted & DENSITIES:
            for q in range(low, high):
                densities[p, q] = post[q] * scale
        if wanted & COUNTS:
            scale *= weights[p]
            for q in range(low, high):
                post[q] *= scale
                mass[g, q] += post[q]
            for m in range(first, end):
                c0 = chunks[m]
                for q in range(low, high):
                    histogram[c0, q] += post[q]
    for c in range(len(histogram)):
        for m in range(cell_start[c], cell_start[c + 1]):
            cell = cells[m]
            for q in range(n_nodes):
                counts[cell, q] += histogram[c, q]
    return 1
