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
def e_step(
    packed: Packed, probability: Floats, prior: Floats, nodes: Floats, group: Ints, weights: Floats, wanted: int
) -> Posteriors:
    """Posteriors over the nodes, from `probability` (cells by nodes) and `prior` (groups by nodes)."""
    n, n_nodes, n_chunks = len(weights), len(nodes), len(packed.cell_start) - 1
    table = np.empty((n_chunks + 1, n_nodes))
    for c in range(n_chunks + 1):
        for q in range(n_nodes):
            table[c, q] = 1.0
    for c in range(n_chunks):
        for m in range(packed.cell_start[c], packed.cell_start[c + 1]):
            cell = packed.cells[m]
            for q in range(n_nodes):
                table[c, q] *= probability[cell, q]
    histogram = np.zeros((n_chunks + 1 if wanted & COUNTS else 0, n_nodes))
    out = Posteriors(
        np.empty(n),
        np.zeros((len(probability) if wanted & COUNTS else 0, n_nodes)),
        np.zeros((len(prior), n_nodes)),
        np.empty((n if wanted & MOMENTS else 0, 2)),
        np.empty((n if wanted & DENSITIES else 0, n_nodes)),
    )
    log_marginal, counts, mass, moments, densities = out
    chunks = packed.chunks
    post = np.empty(n_nodes)
    logs = np.empty(n_nodes)
    spare = np.uint32(n_chunks)
    for p in range(n):
        first, end, g = packed.start[p], packed.start[p + 1], np.uint32(group[p])
        for q in range(n_nodes):
            post[q] = prior[g, q]
        total, log_scale = 1.0, 0.0
        for m in range(first, end, 4):
            c0 = chunks[m]
            c1 = chunks[m + 1] if m + 1 < end else spare
            c2 = chunks[m + 2] if m + 2 < end else spare
            c3 = chunks[m + 3] if m + 3 < end else spare
            total = 0.0
            for q in range(n_nodes):
                post[q] *= (table[c0, q] * table[c1, q]) * (table[c2, q] * table[c3, q])
                total += post[q]
            if total < 1e-100 or (m - first) & 31 == 28:
                # Bank the product so far as logarithms. Scaling it up instead would lose the nodes
                # that underflow on a long test, and later answers can make those the likeliest.
                for q in range(n_nodes):
                    logs[q] = np.log(post[q]) + (logs[q] if log_scale else 0.0)
                    post[q] = 1.0
                log_scale, total = 1.0, 1.0
        if log_scale:
            log_scale, total = -np.inf, 0.0
            for q in range(n_nodes):
                logs[q] += np.log(post[q])
                log_scale = max(log_scale, logs[q])
            for q in range(n_nodes):
                post[q] = np.exp(max(logs[q] - log_scale, -300.0))
                total += post[q]
        log_marginal[p] = np.log(total) + log_scale
        scale = 1.0 / total
        if wanted & MOMENTS:
            mean = square = 0.0
            for q in range(n_nodes):
                mean += post[q] * nodes[q]
            mean *= scale
            for q in range(n_nodes):
                square += post[q] * (nodes[q] - mean) ** 2
            moments[p, 0], moments[p, 1] = mean, square * scale
        if wanted & DENSITIES:
            for q in range(n_nodes):
                densities[p, q] = post[q] * scale
        if wanted & COUNTS:
            scale *= weights[p]
            for q in range(n_nodes):
                post[q] *= scale
                mass[g, q] += post[q]
            for m in range(first, end):
                c0 = chunks[m]
                for q in range(n_nodes):
                    histogram[c0, q] += post[q]
    for c in range(n_chunks if wanted & COUNTS else 0):
        for m in range(packed.cell_start[c], packed.cell_start[c + 1]):
            cell = packed.cells[m]
            for q in range(n_nodes):
                counts[cell, q] += histogram[c, q]
    return out
