"""Answers in chunks, for the E-step.

Items are taken in groups, and each combination of answers to a group that occurs is a *chunk*.
"""

from typing import NamedTuple

import numpy as np

from ogive.kernels.arrays import Floats, Ints
from ogive.kernels.compiled import inner, kernel
from ogive.kernels.hashing import MIX, WORD, hash_slots, word_at
from ogive.kernels.lanes import LANES, load, store
from ogive.kernels.rows import Rows


class Packed(NamedTuple):
    """Person p is the chunks `chunks[start[p]:start[p + 1]]`; a chunk is a run of `cells`."""

    start: Ints
    chunks: Ints
    cell_start: Ints
    cells: Ints


def _groups(widths: Ints, capacity: int, spare: int) -> tuple[Ints, int]:
    """Each item's group, in the high bits, with a low bit for its place there; and how many chunks there could be."""
    marks = []
    group, size, place, possible, most = 0, capacity + 1, 0, 0, 0
    for width in widths.tolist():
        if size * (width + spare) > capacity or place == WORD:
            group, size, place, possible, most = group + 1, 1, 0, 1, most + possible
        marks.append(group << WORD | 1 << place)
        size, place, possible = size * (width + spare), place + 1, possible * (width + 1)
    return np.array(marks, np.uint64), most + possible


def pack(rows: Rows, offsets: Ints, order: Ints | None = None) -> Packed:
    """Group the answers into chunks, of a size that suits the number of persons. `order` rearranges the persons."""
    order = np.arange(len(rows.form)) if order is None else order
    n_items, n_answers = len(offsets) - 1, len(rows.values)
    n_seen = max(int(np.count_nonzero(np.bincount(rows.form_items, minlength=n_items))), 1)
    scattered = len(rows.form_start) > len(rows.form) / 20 + 2
    marks, most = _groups(np.diff(offsets), int(min(max(n_answers / n_seen / 24, 16), 256)), scattered)
    most = min(most, n_answers)
    start, cell_start = np.zeros(len(rows.form) + 1, np.int64), np.zeros(most + 1, np.int64)
    out = Packed(start, np.empty(n_answers, np.uint32), cell_start, np.empty(n_answers, np.uint32))
    runs = np.zeros(len(rows.form_start), np.int64), np.empty((len(rows.form_items) + 1, 2), np.uint64)
    n_chunks = _pack(rows, order, offsets, marks, runs, hash_slots(most), np.empty((most, 2), np.uint64), out)
    cell_start = cell_start[: n_chunks + 1].copy()
    return Packed(start, out.chunks[: start[-1]].copy(), cell_start, out.cells[: cell_start[-1]].copy())


@inner
def _find_runs(rows: Rows, marks: Ints, run_start: Ints, runs: Ints) -> None:
    """Cut each form into runs of items of one group. A run has its items' marks together, and its length."""
    count = 0
    for form in range(len(run_start) - 1):
        last = np.uint64(0)
        for item in rows.form_items[rows.form_start[form] : rows.form_start[form + 1]]:
            mark = marks[np.uint32(item)]
            if mark >> np.uint64(WORD) != last >> np.uint64(WORD) or mark < last:
                runs[count, 0] = runs[count, 1] = 0
                count += 1
            runs[count - 1, 0] |= mark
            runs[count - 1, 1] += np.uint64(1)
            last = mark
        run_start[form + 1] = count


@kernel
def _pack(
    rows: Rows, order: Ints, offsets: Ints, marks: Ints, work: tuple[Ints, Ints], slots: Ints, keys: Ints, out: Packed
) -> int:
    """Returns the number of different chunks. A chunk's key is its run's marks, and its values as one word."""
    (start, chunks, cell_start, cells), (run_start, runs) = out, work
    _find_runs(rows, marks, run_start, runs)
    n_chunks, used, mask = 0, np.uint64(0), np.uint64(len(slots) - 1)
    for number in range(len(order)):
        p = order[number]
        form, first = rows.form[p], rows.start[p]
        for run in range(np.uint64(run_start[form]), np.uint64(run_start[form + 1])):
            mark, length = runs[run, 0], np.int64(runs[run, 1])
            word = word_at(rows.values, first) << np.uint64(8 * (WORD - length))
            slot = (((word ^ (word >> np.uint64(29))) + mark * MIX) * MIX >> np.uint64(36)) & mask
            chunk = np.uint32(slots[slot] - 1)
            while slots[slot] and (keys[chunk, 0] != mark or keys[chunk, 1] != word):
                slot = (slot + np.uint64(1)) & mask
                chunk = np.uint32(slots[slot] - 1)
            if not slots[slot]:
                items = rows.form_items[rows.form_start[form] + first - rows.start[p] :]
                for k in range(length):
                    cells[cell_start[n_chunks] + k] = offsets[items[k]] + rows.values[first + k]
                keys[n_chunks, 0], keys[n_chunks, 1], chunk = mark, word, np.uint32(n_chunks)
                cell_start[n_chunks + 1] = cell_start[n_chunks] + length
                n_chunks += 1
                slots[slot] = n_chunks
            chunks[used], first = chunk, first + length
            used += np.uint64(1)
        start[number + 1] = used
    return n_chunks


@inner
def unpack(packed: Packed, by_chunk: Floats, by_cell: Floats) -> None:
    """Add each chunk's row to those of its cells."""
    for chunk in range(len(packed.cell_start) - 1):
        for cell in packed.cells[packed.cell_start[chunk] : packed.cell_start[chunk + 1]]:
            for q in range(0, by_cell.shape[1], LANES):
                store(by_cell, cell, q, load(by_cell, cell, q) + load(by_chunk, chunk, q))
