"""The items table."""

import re

from ogive import limits
from ogive.data.formats import UNNAMED
from ogive.data.small_tables import Row, named_rows
from ogive.data.tables import Source, Table, open_table
from ogive.data.text import EMPTY_MARKS, label_of, refuse_near_twins
from ogive.items.item import Item
from ogive.items.models import find_model
from ogive.notices import InputError

NAME = ("item", "item_id", "item_name", "question", "name", "id", UNNAMED)
FIELDS = {
    "subscale": ("subscale", "sub_scale", "subscales"),
    "key": ("key", "keys", "answer_key", "correct_answer", "answer", "correct"),
    "omit_code": ("omit_code", "omit_codes"),
    "model": ("model",),
    "passage": ("passage",),
    "enemies": ("enemies",),
    "min_score": ("min_score",),
    "max_score": ("max_score",),
    "scored": ("scored",),
    "sequential": ("sequential",),
}


def split(cell: str) -> tuple[str, ...]:
    """The values of a cell that lists several, with `|` or `;` between them."""
    return tuple(part.strip() for part in re.split("[|;]", cell) if part.strip())


def keys_of(cell: object) -> tuple[str, ...]:
    """The right answers in a key cell."""
    return tuple(label for part in split(str(cell)) if (label := label_of(part)) not in EMPTY_MARKS)


def read_items(source: Source) -> tuple[Item, ...]:
    """The items that a table lists, in its order."""
    table = open_table(source, "items")
    return checked_items(table, [item_of(name, row) for name, row in named_rows(table, NAME, FIELDS)])


def item_of(name: str, row: Row) -> Item:
    used = set(row.columns.values())
    return Item(
        name,
        subscale=row.text("subscale") or None,
        keys=keys_of(row.text("key")),
        omit_codes=tuple(map(label_of, split(row.text("omit_code")))),
        min_score=row.number("min_score"),
        max_score=row.number("max_score"),
        scored=row.flag("scored", True),
        sequential=row.flag("sequential", False),
        model=find_model(row.text("model"), f"{row.where}: model") if row.text("model") else None,
        passage=row.text("passage") or None,
        enemies=split(row.text("enemies")),
        extra={column: cell or "" for column, cell in row.cells.items() if column not in used},
    )


def checked_items(table: Table, items: list[Item]) -> tuple[Item, ...]:
    limits.ITEMS.check(len(items), table.name)
    refuse_near_twins(table.name, "subscales", (item.subscale for item in items if item.subscale))
    for item in items:
        if set(item.keys) & set(item.omit_codes):
            raise InputError(f"{table.name}, item {item.name}: its key is also its omit code.")
    return tuple(items)
