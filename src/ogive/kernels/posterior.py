"""The E-step: likelihoods at the nodes from look-up tables, and the counts that they imply.

Items are taken in groups, and each combination of answers to a group that occurs is a *chunk*. A
chunk's likelihood is tabulated once, so a person costs one row product per chunk, with no `exp`.
"""

from typing import NamedTuple

import numpy as np

from ogive.kernels.arrays import Floats, Ints
from ogive.kernels.compiled import kernel
from ogive.kernels.rows import MIX, Rows, table_size


class Packed(NamedTuple):
    """Person p is the chunks `chunks[start[p]:start[p + 1]]`; a chunk is a run of `cells`."""

    start: Ints
    chunks: Ints
    cell_start: Ints
    cells: Ints


def pack(rows: Rows, offsets: Ints) -> Packed:
    """Group the answers into chunks, of a size that suits the number of persons."""
    n_items = len(offsets) - 1
    n_seen = max(int(np.count_nonzero(np.bincount(rows.form_items, minlength=n_items))), 1)
    capacity = int(np.clip(len(rows.values) / n_seen / 24, 16, 256))
    scattered = len(rows.form_start) > len(rows.form) / 20 + 2
    return _pack(rows, offsets, capacity, int(scattered))


@kernel
def _pack(rows: Rows, offsets: Ints, capacity: int, spare: int) -> Packed:
    n, n_items = len(rows.form), len(offsets) - 1
    group = np.empty(n_items, np.int64)
    digit = np.empty(offsets[-1], np.uint64)
    n_groups, size, place, most = 0, capacity + 1, 1, 0
    for i in range(n_items):
        width = offsets[i + 1] - offsets[i]
        if size * (width + spare) > capacity or place > 1 << 20:
            n_groups, size, place, most = n_groups + 1, 1, 1, most + place
        group[i] = n_groups
        for k in range(width):
            digit[offsets[i] + k] = place * (k + 1)
        size, place = size * (width + spare), place * (width + 1)
    start = np.zeros(n + 1, np.int64)
    chunks = np.empty(len(rows.values), np.uint32)
    cells = np.empty(len(rows.values), np.uint32)
    cell_start = np.empty(len(rows.values) + 1, np.int64)
    keys = np.empty(len(rows.values), np.uint64)
    mask = table_size(min(most + place, len(rows.values))) - 1
    slots = np.zeros(mask + 1, np.uint32)
    cell_start[0] = 0
    n_chunks = used = 0
    for p in range(n):
        given = rows.values[rows.start[p] : rows.start[p + 1]]
        items = rows.form_items[rows.form_start[rows.form[p]] :]
        key, first = np.uint64(0), 0
        for j in range(len(given)):
            item = np.uint32(items[j])
            key += digit[np.uint64(offsets[item] + given[j])]
            if j + 1 < len(given) and group[np.uint32(items[j + 1])] == group[item]:
                continue
            key += np.uint64(group[item] << 32)
            slot = np.int64((key * MIX) >> np.uint64(36)) & mask
            while slots[slot] and keys[slots[slot] - 1] != key:
                slot = (slot + 1) & mask
            if not slots[slot]:
                for m in range(first, j + 1):
                    cells[cell_start[n_chunks] + m - first] = offsets[items[m]] + given[m]
                cell_start[n_chunks + 1] = cell_start[n_chunks] + j + 1 - first
                keys[n_chunks] = key
                n_chunks += 1
                slots[slot] = n_chunks
            chunks[used] = slots[slot] - 1
            used += 1
            key, first = np.uint64(0), j + 1
        start[p + 1] = used
    used_cells = cells[: cell_start[n_chunks]]
    return Packed(start, chunks[:used].copy(), cell_start[: n_chunks + 1].copy(), used_cells.copy())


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


@kernel
def _tabulate(packed: Packed, probability: Floats, logarithms: bool) -> Floats:
    """Each chunk's likelihood at each node, and last that of no answers."""
    n_chunks, n_nodes = len(packed.cell_start) - 1, probability.shape[1]
    table, source = np.empty((n_chunks + 1, n_nodes)), probability
    if logarithms:
        source = np.empty((len(probability), n_nodes))
        for cell in range(len(source)):
            for q in range(n_nodes):
                source[cell, q] = np.log(max(probability[cell, q], 1e-300))
    for c in range(n_chunks + 1):
        for q in range(n_nodes):
            table[c, q] = 0.0 if logarithms else 1.0
        for m in range(packed.cell_start[c], packed.cell_start[min(c + 1, n_chunks)]):
            cell = packed.cells[m]
            for q in range(n_nodes):
                table[c, q] = table[c, q] + source[cell, q] if logarithms else table[c, q] * source[cell, q]
    return table


@kernel
def e_step(
    packed: Packed, probability: Floats, prior: Floats, nodes: Floats, group: Ints, weights: Floats, wanted: int
) -> Posteriors:
    """Posteriors over the nodes, from `probability` (cells by nodes) and `prior` (groups by nodes)."""
    start, chunks, cell_start, cells = packed
    n, n_nodes, n_chunks = len(weights), len(nodes), len(cell_start) - 1
    # Literal truth values would each compile a copy of `_tabulate`.
    table, logs = _tabulate(packed, probability, n < 0), np.empty((0, n_nodes))
    histogram = np.zeros((n_chunks if wanted & COUNTS else 0, n_nodes))
    counts, mass = np.zeros((len(probability) if wanted & COUNTS else 0, n_nodes)), np.zeros((len(prior), n_nodes))
    moments, densities = (
        np.empty((n if wanted & MOMENTS else 0, 2)),
        np.zeros((n if wanted & DENSITIES else 0, n_nodes)),
    )
    log_marginal, post, log_prior = np.empty(n), np.empty(n_nodes), np.empty((len(prior), n_nodes))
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
                logs = _tabulate(packed, probability, n > 0)
                for other in range(len(prior)):
                    for q in range(n_nodes):
                        log_prior[other, q] = np.log(prior[other, q])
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
    return Posteriors(log_marginal, counts, mass, moments, densities)
