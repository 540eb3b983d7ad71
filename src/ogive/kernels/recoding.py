"""Passes that rewrite rows: codes to scores, several sets to one, and alike rows to one."""

from collections.abc import Sequence

import numpy as np

from ogive.kernels.arrays import Bytes, Ints, starts_of
from ogive.kernels.compiled import kernel
from ogive.kernels.hashing import MIX, WORD, hash_slots, word_at
from ogive.kernels.rows import DROP, Rows


def recode(rows: Rows, offsets: Ints, tables: Bytes, which: Ints, item_map: Ints) -> Rows:
    """Replace each value of person p by `tables[which[p], cell]`, and item i by `item_map[i]`."""
    n, room = len(rows.form), len(rows.values) + 1
    out = Rows(
        np.zeros(n + 1, np.int64),
        np.empty(room, np.uint8),
        np.empty(n, np.int32),
        np.zeros(n + 2, np.int64),
        np.empty(room, np.int32),
    )
    sparse = (tables[:, offsets[:-1]] == DROP).all()
    whole = np.zeros(len(rows.form_start), np.int32)
    n_forms = _recode(rows, offsets, tables, which, item_map, sparse, hash_slots(n), whole, out)
    values, form_start = out.values[: out.start[n]].copy(), out.form_start[: n_forms + 1].copy()
    return Rows(out.start, values, out.form, form_start, out.form_items[: form_start[-1]].copy())


@kernel
def _recode(
    rows: Rows,
    offsets: Ints,
    tables: Bytes,
    which: Ints,
    item_map: Ints,
    sparse: int,
    slots: Ints,
    whole: Ints,
    out: Rows,
) -> int:
    """Returns the number of forms. If `sparse`, every zero is dropped. `whole` remembers forms that lost no item."""
    start, values, form, form_start, form_items = out
    n_forms, mask = 0, len(slots) - 1
    for p in range(len(form)):
        given = rows.values[rows.start[p] : rows.start[p + 1]]
        items = rows.form_items[rows.form_start[rows.form[p]] :]
        table, kept_values, kept_items = tables[which[p]], values[start[p] :], form_items[form_start[n_forms] :]
        kept, first, end = np.uint64(0), 0, 0
        while end < len(given):
            first = end
            while sparse and first < len(given) and not word_at(rows.values, rows.start[p] + first):
                first += WORD
            end = first if sparse else len(given)
            while end < len(given) and word_at(rows.values, rows.start[p] + end):
                end += WORD
            for j in range(np.uint64(first), np.uint64(min(end, len(given)))):
                item = np.uint32(items[j])
                value = table[np.uint64(offsets[item] + given[j])]
                kept_values[kept], kept_items[kept] = value, item_map[item]
                kept += np.uint64(value != DROP)
        length = np.int64(kept)
        start[p + 1] = start[p] + length
        if length == len(given) and whole[rows.form[p]]:
            form[p] = whole[rows.form[p]] - 1
            continue
        key = np.uint32(0)
        for m in range(length):
            mixed = np.uint32((np.uint32(kept_items[m]) + np.uint32(1)) * np.uint32(0x9E3779B1))
            key = np.uint32(key + np.uint32(mixed * (mixed >> np.uint32(15))))
        slot = np.int64(np.uint64(key) * MIX >> np.uint64(32)) & mask
        while slots[slot]:
            known = form_items[form_start[slots[slot] - 1] : form_start[slots[slot]]]
            same = len(known) == length
            for m in range(length if same else 0):
                same &= known[m] == kept_items[m]
            if same:
                break
            slot = (slot + 1) & mask
        if not slots[slot]:
            n_forms += 1
            slots[slot] = n_forms
            form_start[n_forms] = form_start[n_forms - 1] + length
        form[p] = slots[slot] - 1
        if length == len(given):
            whole[rows.form[p]] = slots[slot]
    return n_forms


def tidied(rows: Rows, n_items: int) -> Rows:
    """The same rows without any DROP values, and with each form stored once."""
    offsets, first = np.zeros(n_items + 1, np.int64), np.zeros(len(rows.form), np.int64)
    return recode(rows, offsets, np.arange(256, dtype=np.uint8)[None], first, np.arange(n_items, dtype=np.int32))


def joined(parts: Sequence[Rows], n_items: int) -> Rows:
    """The persons of several sets of rows, in order."""
    if len(parts) == 1:
        return parts[0]
    before = starts_of([len(part.form_start) - 1 for part in parts])
    form_start = starts_of(np.concatenate([np.diff(part.form_start) for part in parts]))
    items = np.concatenate([part.form_items for part in parts])
    each = Rows(form_start, np.zeros(len(items), np.uint8), np.arange(before[-1], dtype=np.int32), form_start, items)
    forms = tidied(each, n_items)
    return forms._replace(
        start=starts_of(np.concatenate([np.diff(part.start) for part in parts])),
        values=np.concatenate([part.values for part in parts]),
        form=np.concatenate([forms.form[n:][part.form] for part, n in zip(parts, before, strict=False)]),
    )


def distinct(rows: Rows) -> tuple[Ints, Ints]:
    """Number the different rows. Returns each person's number, and the first person with each."""
    label, first = np.empty((2, len(rows.form)), np.int64)
    return label, first[: _distinct(rows, hash_slots(len(label)), label, first)]


@kernel
def _distinct(rows: Rows, slots: Ints, label: Ints, first: Ints) -> int:
    count, mask = 0, len(slots) - 1
    for p in range(len(label)):
        given = rows.values[rows.start[p] : rows.start[p + 1]]
        key = np.uint64(rows.form[p]) * MIX
        for j in range(len(given)):
            key = (key + np.uint64(given[j])) * MIX
        slot = np.int64(key >> np.uint64(32)) & mask
        while slots[slot]:
            other = first[slots[slot] - 1]
            same = rows.form[other] == rows.form[p]
            for j in range(len(given) if same else 0):
                same &= rows.values[rows.start[other] + j] == given[j]
            if same:
                break
            slot = (slot + 1) & mask
        if not slots[slot]:
            first[count] = p
            count += 1
            slots[slot] = count
        label[p] = slots[slot] - 1
    return count
