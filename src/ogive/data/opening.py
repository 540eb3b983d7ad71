"""From an array or a table of any layout to its sheets, items and keys."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ogive import limits
from ogive.data.blocks import block_bounds
from ogive.data.columns import UNLISTED, Columns, Layout, classify, match_names
from ogive.data.formats import ROW
from ogive.data.item_tables import keys_of
from ogive.data.options import Reading, several
from ogive.data.sheets import Cutter, Sheet, array_sheet, is_key, long_sheets
from ogive.data.tables import Table
from ogive.data.text import as_text
from ogive.items.item import Item
from ogive.kernels.threads import in_threads
from ogive.notices import InputError, counted, listing

PERSON_ROLES = ("group", "form", "weight")


@dataclass(frozen=True)
class Opened:
    """A source's sheets, with the items that they hold."""

    name: str
    sheets: Iterable[Sheet]
    items: Sequence[Item]
    named: bool = True
    roles: Mapping[str, str] = field(default_factory=dict)
    unused: Mapping[str, str] = field(default_factory=dict)
    user_missing: Mapping[str, str] = field(default_factory=dict)
    parts: Sequence[Callable[[], Iterable[Sheet]]] = ()
    """The same sheets, in parts that can be read elsewhere."""


def _precious(items: Sequence[Item], reading: Reading) -> frozenset[str]:
    codes = {label for item in items for label in (*item.keys, *item.omit_codes)}
    return frozenset({*codes, *reading.missing, *reading.omitted})


def sheets_of_array(source: Any, reading: Reading, listed: Sequence[Item] | None, elsewhere: Sequence[str]) -> Opened:
    if isinstance(source, np.ma.MaskedArray):
        source = np.ma.filled(source.astype(np.float64), np.nan)
    values = np.array(source, dtype=object) if isinstance(source, list) else np.asarray(source)
    if values.ndim != 2 or not values.size:
        raise InputError(f"The responses must be persons by items, not {values.shape}. For one person, use x[None].")
    limits.ITEMS.check(values.shape[1], "The array")
    named = [r for r in ("id", *PERSON_ROLES) if isinstance(getattr(reading, r), str) and r not in elsewhere]
    if named or reading.ignore:
        raise InputError(f"An array has no named columns. Leave out {listing(named or ['ignore'])}, or give values.")
    items = _with_keys(_by_position(listed, values.shape[1], "The array"), reading.key)
    precious = _precious(items, reading)
    sheets = in_threads(lambda bounds: array_sheet(values, bounds, precious), block_bounds(len(values), values.size))
    return Opened("The array", sheets, items, named=listed is not None)


def _by_position(listed: Sequence[Item] | None, count: int, source: str) -> Sequence[Item]:
    if listed is None:
        plain = Item("")
        return [plain.but(name=f"item{number + 1}") for number in range(count)]
    if len(listed) != count:
        raise InputError(
            f"{source} has {counted(count, 'answer')} for each person and no item names, but there are "
            f"{counted(len(listed), 'item')}. Give every item in order, or use named columns."
        )
    return listed


def _with_keys(items: Sequence[Item], key: Any) -> Sequence[Item]:
    """The items with the keys of the `key` option or of a key row."""
    if key is None:
        return items
    if not isinstance(key, Mapping):
        keys = tuple(key) if isinstance(key, str) else several(key)
        if len(keys) != len(items):
            raise InputError(
                f"The key has {counted(len(keys), 'answer')}, but there are {counted(len(items), 'item')}."
            )
        key = {item.name: cell for item, cell in zip(items, keys, strict=True)}
    key = {str(name): cell for name, cell in key.items()}
    pairs = match_names([item.name for item in items], list(key))
    if (lost := [name for name in key if name not in pairs.values()]) and len(pairs) < len(items):
        raise InputError(f"The key names {listing(lost)}, but the items are {listing([i.name for i in items])}.")
    key = {name: key[found] for name, found in pairs.items()}
    keyed = [item.but(keys=keys_of(key[item.name]) or item.keys) if item.name in key else item for item in items]
    for old, new in zip(items, keyed, strict=True):
        if old.keyed_unlike(new):
            raise InputError(f"Item {old.name} is given two keys, {'|'.join(old.keys)} and {'|'.join(new.keys)}.")
    return keyed


def _key_row(table: Table, columns: Columns) -> dict[str, str] | None:
    """The cells of the row whose id marks it as the key."""
    if "id" not in columns.person or columns.layout is Layout.LONG:
        return None
    marked = table.first.filter(is_key(as_text(table.first[columns.person["id"]])))
    if marked.height > 1:
        raise InputError(f"{table.name}: rows {marked[ROW][0]} and {marked[ROW][1]} are both marked as the key.")
    return {name: marked[name].cast(pl.String)[0] or "" for name in table.columns} if marked.height else None


def sheets_of_table(table: Table, reading: Reading, listed: Sequence[Item] | None, elsewhere: Sequence[str]) -> Opened:
    columns = classify(table, reading, listed, elsewhere)
    key_row = _key_row(table, columns)
    by_name = {item.name: item for item in listed or ()}
    named, unused = True, dict(columns.unused)
    if columns.layout is Layout.LONG:
        precious = _precious(listed or (), reading)
        sheets, names, unlisted, keys = long_sheets(table, columns, list(by_name) or None, precious)
        items = _with_keys(_with_keys([by_name.get(name) or Item(name) for name in names], keys), reading.key)
        unused |= dict.fromkeys(unlisted, UNLISTED)
        return Opened(table.name, sheets, items, True, columns.roles(), unused, table.user_missing)
    if columns.layout is Layout.STRINGS:
        key = key_row[columns.answers[0]].rstrip() if key_row else None
        longest = max(map(len, table.sample[columns.answers[0]].cast(pl.String).drop_nulls()))
        letters = set("".join(table.sample[columns.answers[0]].cast(pl.String).drop_nulls()))
        if set(columns.answers[0]) <= letters and len(columns.answers[0]) > longest / 2:
            raise InputError(f"{table.name}: the first row holds answers. Put a header above it, such as id,answers.")
        count = len(listed or key or reading.key or ()) or longest
        limits.ITEMS.check(count, table.name)
        items, named = _with_keys(_by_position(listed, count, table.name), key), listed is not None
    else:
        if key_row and listed is None:
            keyless = {name: "the key row has no key for it" for name in columns.answers if not keys_of(key_row[name])}
            kept = tuple(name for name in columns.answers if name not in keyless)
            columns = replace(columns, answers=kept, names=kept, unused=unused | keyless)
        keys = (
            {name: key_row[found] for name, found in zip(columns.names, columns.answers, strict=True)}
            if key_row
            else {}
        )
        items = _with_keys([by_name.get(name) or Item(name) for name in columns.names], keys)
    items = _with_keys(items, reading.key)
    if not items:
        raise InputError(f"{table.name}: the key row is empty.")
    cutter = Cutter(table.name, columns, len(items), _precious(items, reading), key_row)
    sheets = in_threads(cutter.sheet, (frame for part in table.parts for frame in cutter.frames(part)))
    parts = [partial(cutter.sheets, part) for part in table.parts]
    return Opened(table.name, sheets, items, named, columns.roles(), columns.unused, table.user_missing, parts)
