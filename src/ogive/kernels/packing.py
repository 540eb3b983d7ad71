"""Answers in chunks, for the E-step.

Items are taken in groups, and each combination of answers to a group that occurs is a *chunk*.
"""

from typing import NamedTuple

import numpy as np

from ogive.kernels.arrays import Ints
from ogive.kernels.compiled import kernel
from ogive.kernels.recoding import MIX, hash_slots
from ogive.kernels.rows import Rows


class Packed(NamedTuple):
    """Person p is the chunks `chunks[start[p]:start[p + 1]]`; a chunk is a run of `cells`."""

    start: Ints
    chunks: Ints
    cell_start: Ints
    cells: Ints


def _groups(widths: Ints, capacity: int, spare: int) -> tuple[Ints, Ints, int]:
    """Each item's group, the worth of its digit in the group's number, and how many numbers there could be."""
    groups, places = [], []
    group, size, place, most = 0, capacity + 1, 1, 0
    for width in widths.tolist():
        if size * (width + spare) > capacity or place > 1 << 20:
            group, size, place, most = group + 1, 1, 1, most + place
        groups.append(group)
        places.append(place)
        size, place = size * (width + spare), place * (width + 1)
    return np.array(groups, np.uint64), np.array(places, np.uint64), most + place


def pack(rows: Rows, offsets: Ints) -> Packed:
    """Group the answers into chunks, of a size that suits the number of persons."""
    n_items, n_answers = len(offsets) - 1, len(rows.values)
    n_seen = max(int(np.count_nonzero(np.bincount(rows.form_items, minlength=n_items))), 1)
    scattered = len(rows.form_start) > len(rows.form) / 20 + 2
    group, place, most = _groups(np.diff(offsets), int(min(max(n_answers / n_seen / 24, 16), 256)), scattered)
    most = min(most, n_answers)
    start, cell_start = np.zeros(len(rows.form) + 1, np.int64), np.zeros(most + 1, np.int64)
    out = Packed(start, np.empty(n_answers, np.uint32), cell_start, np.empty(n_answers, np.uint32))
    keys, layout = np.empty(most, np.uint64), np.empty((3, n_items + 1), np.uint64)
    cell_start = cell_start[: _pack(rows, offsets, group, place, hash_slots(most), keys, layout, out) + 1].copy()
    return Packed(start, out.chunks[: start[-1]].copy(), cell_start, out.cells[: cell_start[-1]].copy())


@kernel
def _pack(
    rows: Rows, offsets: Ints, group: Ints, place: Ints, slots: Ints, keys: Ints, layout: Ints, out: Packed
) -> int:
    """Returns the number of different chunks."""
    start, chunks, cell_start, cells = out
    worth, ends, bases = layout[0], layout[1], layout[2]
    form, n_runs, n_chunks, used, mask = -1, 0, 0, 0, np.uint64(len(slots) - 1)
    for p in range(len(rows.form)):
        given = rows.values[rows.start[p] : rows.start[p + 1]]
        items = rows.form_items[rows.form_start[rows.form[p]] :]
        if rows.form[p] != form:
            # A run of the form's items in one group has the key `base + sum(worth * value)`.
            form, n_runs, current, base = rows.form[p], 0, np.uint64(0), np.uint64(0)
            for j in range(len(given)):
                item = np.uint32(items[j])
                n_runs += group[item] != current
                base = (base if group[item] == current else group[item] << np.uint64(32)) + place[item]
                current, worth[j], ends[n_runs], bases[n_runs] = group[item], place[item], j + 1, base
        first = np.uint64(0)
        for run in range(1, n_runs + 1):
            key, m = bases[run], first
            while m < ends[run]:
                key += worth[m] * np.uint64(given[m])
                m += np.uint64(1)
            slot = ((key * MIX) >> np.uint64(36)) & mask
            while slots[slot] and keys[np.uint32(slots[slot] - 1)] != key:
                slot = (slot + np.uint64(1)) & mask
            if not slots[slot]:
                own = cells[cell_start[n_chunks] :]
                for k in range(first, m):
                    own[k - first] = offsets[items[k]] + given[k]
                keys[n_chunks], cell_start[n_chunks + 1] = key, cell_start[n_chunks] + np.int64(m - first)
                n_chunks += 1
                slots[slot] = n_chunks
            chunks[used], first = slots[slot] - 1, m
            used += 1
        start[p + 1] = used
    return n_chunks
