"""The items file, and banks given as tables of item parameters."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ogive import limits
from ogive.data.formats import ROW, UNNAMED
from ogive.data.tables import Source, Table, open_table
from ogive.data.text import EMPTY_MARKS, heading_of, label_of, number_of
from ogive.items.bank import ItemBank, Origin
from ogive.items.item import Item
from ogive.items.models import ItemModel, find_model
from ogive.notices import InputError, listing

NAME = ("item", "item_id", "item_name", "question", "name", "id", UNNAMED)
FIELDS = {
    "subscale": ("subscale", "sub_scale", "subscales"),
    "key": ("key", "keys", "answer_key", "correct_answer"),
    "omit_code": ("omit_code", "omit_codes"),
    "model": ("model",),
    "passage": ("passage",),
    "enemies": ("enemies",),
    "min_score": ("min_score",),
    "max_score": ("max_score",),
    "scored": ("scored",),
    "sequential": ("sequential",),
}
PARAMETERS = {
    "discrimination": ("discrimination", "a", "a1", "slope"),
    "difficulty": ("difficulty", "b"),
    "guessing": ("guessing", "c", "g"),
    "intercept": ("d", "intercept"),
    "upper": ("u",),
    "codes": ("codes",),
}
STEP = re.compile(r"(threshold|b|d|intercept)_?(\d+)")
RESULTS = re.compile(
    r".*_se|n|mean|infit.*|outfit.*|flags|item_rest|facility|fit_residual|chi_square.*|rmsd|displacement"
)
NO = frozenset({"NO", "N", "FALSE", "0"})
YES = frozenset({"YES", "Y", "TRUE", "1"})


@dataclass(frozen=True)
class Row:
    """One row of a small table, by the meaning of its columns."""

    where: str
    cells: Mapping[str, str | None]
    columns: Mapping[str, str | None]

    def verbatim(self, field: str) -> str:
        """A cell, or "" if it is empty or the table has no such column."""
        return self.cells.get(self.columns.get(field, field) or "") or ""

    def text(self, field: str) -> str:
        """As `verbatim`, but marks such as NA are empty too."""
        cell = self.verbatim(field)
        return "" if cell in EMPTY_MARKS or cell in ("nan", "NaN") else cell

    def flag(self, field: str, default: bool) -> bool:
        """A cell that says yes or no."""
        label = label_of(self.text(field))
        if label and label not in YES | NO:
            raise InputError(f"{self.where}: {field} is {self.text(field)!r}, but must be yes or no.")
        return label in YES if label else default

    def number(self, field: str) -> float | None:
        """A cell as a number, or None if it is empty."""
        cell = self.text(field)
        if cell and number_of(cell) is None:
            raise InputError(f"{self.where}: {self.columns.get(field, field)} is {cell!r}, not a number.")
        return number_of(cell)


def named_rows(
    table: Table, names: tuple[str, ...], fields: Mapping[str, tuple[str, ...]]
) -> Iterator[tuple[str, Row]]:
    """Each row with its name, which must be there and differ from the others."""
    name_column = table.require(*names)
    columns = {field: table.find(*headings) for field, headings in fields.items()} | {"name": name_column}
    seen: dict[str, int] = {}
    for cells in table.text().iter_rows(named=True):
        number, name = cells.pop(ROW), cells[name_column]
        if name is None:
            raise InputError(f"{table.name}, row {number}: the {names[0]} is empty. Fill it in.")
        if seen.setdefault(name, number) != number:
            raise InputError(f"{table.name}: {names[0]} {name} is in rows {seen[name]} and {number}. Keep one.")
        yield name, Row(f"{table.name}, row {number} ({names[0]} {name})", cells, columns)


def split(cell: str) -> tuple[str, ...]:
    """The values of a cell that lists several, with `|` or `;` between them."""
    return tuple(part.strip() for part in re.split("[|;]", cell) if part.strip())


def keys_of(cell: object) -> tuple[str, ...]:
    """The right answers in a key cell."""
    return tuple(label for part in split(str(cell)) if (label := label_of(part)) not in EMPTY_MARKS)


def read_items(source: Source) -> tuple[Item, ...]:
    """The items that a table lists, in its order."""
    table = open_table(source, "items")
    return _checked(table, [_item(name, row) for name, row in named_rows(table, NAME, FIELDS)])


def _item(name: str, row: Row) -> Item:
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


def _checked(table: Table, items: list[Item]) -> tuple[Item, ...]:
    limits.ITEMS.check(len(items), table.name)
    spellings: dict[str, str] = {}
    for item in items:
        if item.subscale and spellings.setdefault(item.subscale.casefold(), item.subscale) != item.subscale:
            both = f"{spellings[item.subscale.casefold()]!r} and {item.subscale!r}"
            raise InputError(f"{table.name}: the subscales {both} differ only in case. Spell them alike.")
        if set(item.keys) & set(item.omit_codes):
            raise InputError(f"{table.name}, item {item.name}: its key is also its omit code.")
    return tuple(items)


def read_bank_table(source: Source, model: str | ItemModel | None = None, scaling: float = 1.0) -> ItemBank:
    """A bank from a table of item parameters. Slopes are multiplied by `scaling`."""
    if not 0 < scaling < 10:
        raise InputError(f"--scaling is {scaling}, but must be positive: 1, or 1.7 for the normal metric.")
    table = open_table(source, "bank")
    found = {column: STEP.fullmatch(heading_of(column)) for column in table.columns}
    steps = sorted((int(match[2]), match[1], column) for column, match in found.items() if match)
    fields = FIELDS | PARAMETERS | {column: (column,) for _, _, column in steps}
    if not steps and not table.find(*PARAMETERS["difficulty"], *PARAMETERS["intercept"]):
        raise InputError(
            f"{table.name} has no item parameters. A bank needs a `difficulty` column, or `threshold_1` "
            f"and so on; this table has {listing(table.columns)}."
        )
    if table.find("a2"):
        raise InputError(f"{table.name} has a second slope, a2, but ogive's item models have one dimension.")
    items = []
    for name, row in named_rows(table, NAME, fields):
        item = _item(name, row)
        extra = {column: cell for column, cell in item.extra.items() if not RESULTS.fullmatch(column)}
        chosen = item.model or (find_model(model) if model else None)
        items.append(_with_parameters(item.but(extra=extra, model=chosen), row, steps, scaling))
    if not any(item.parameters for item in items):
        raise InputError(f"{table.name}: no item has parameters.")
    return ItemBank(_checked(table, items), origin=Origin.TABLE, scaling=scaling)


def _with_parameters(item: Item, row: Row, steps: list[tuple[int, str, str]], scaling: float) -> Item:
    slope, guessing = row.number("discrimination"), row.number("guessing") or 0.0
    if row.number("upper") not in (None, 1.0):
        raise InputError(f"{row.where}: u is not 1, but ogive has no model with an upper asymptote.")
    locations = _locations(row, steps, 1.0 if slope is None else slope, item.model)
    codes = tuple(number_of(code) for code in row.text("codes").split())
    if None in codes or list(codes) != sorted(set(codes)):  # type: ignore[type-var]
        raise InputError(f"{row.where}: codes must be rising numbers with spaces between them.")
    item = item.but(codes=tuple(code or 0.0 for code in codes or map(float, range(max(len(locations), 1) + 1))))
    if not locations:
        if slope is not None or not row.text("flags"):
            raise InputError(f"{row.where}: it has no difficulty. Fill it in, or remove the row.")
        return item.but(model=None)
    if slope is None and row.columns["discrimination"] and not (item.model and item.model.rasch):
        raise InputError(f"{row.where}: it has no discrimination. Fill it in, or give its model as rasch.")
    limits.CATEGORIES.check(len(locations) + 1, row.where)
    values = {"discrimination": scaling * (1.0 if slope is None else slope), "guessing": guessing}
    model = item.model or find_model(_implied_model(row, values, len(locations)))
    try:
        model = model.for_categories(len(locations) + 1)
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from None
    names = model.names(len(locations) + 1)
    for name, neutral in (("discrimination", 1.0), ("guessing", 0.0)):
        if name not in names and values[name] != neutral:
            raise InputError(f"{row.where}: its {name} is {values[name]:g}, but a {model.name} item has none.")
    remaining = iter(locations)
    item = item.but(model=model, parameters={n: values[n] if n in values else next(remaining) for n in names})
    if fault := item.fault():
        raise InputError(f"{row.where}: {fault}.")
    return item


def _implied_model(row: Row, values: Mapping[str, float], n_locations: int) -> str:
    if n_locations > 1:
        raise InputError(
            f"{row.where}: it has several thresholds, and graded and partial credit thresholds look alike. "
            "Name the model in a `model` column, or with --model grm, gpcm or rasch."
        )
    if values["guessing"]:
        return "3pl"
    return "2pl" if row.columns["discrimination"] or values["discrimination"] != 1 else "rasch"


def _locations(row: Row, steps: list[tuple[int, str, str]], slope: float, model: ItemModel | None) -> list[float]:
    given = [(kind, value) for k, kind, column in steps if (value := row.number(column)) is not None and k]
    if thresholds := [value for kind, value in given if kind in ("threshold", "b")]:
        return thresholds
    intercepts = [value for _, value in given]
    if (difficulty := row.number("difficulty")) is not None:
        if intercepts:
            raise InputError(f"{row.where}: it has both a difficulty and d1, d2... Give thresholds instead.")
        return [difficulty]
    if not intercepts and (intercept := row.number("intercept")) is not None:
        intercepts = [intercept]
    if model is not None and model.name != "grm" and any(kind == "d" for kind, _ in given):
        # mirt's partial credit intercepts belong to categories, and so accumulate.
        intercepts = np.diff(intercepts, prepend=0.0).tolist()
    if intercepts and slope == 0:
        raise InputError(f"{row.where}: its discrimination is 0, so it measures nothing. Remove the row.")
    return [-intercept / slope for intercept in intercepts]
