"""Small tables, read a row at a time by the meaning of their columns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ogive.data.formats import ROW
from ogive.data.tables import Table
from ogive.data.text import EMPTY_MARKS, label_of, number_of
from ogive.notices import InputError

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
        if name.lower() in ("total", "totals"):
            raise InputError(f"{table.name}, row {number}: {name} looks like a summary row. Remove it, or rename it.")
        if seen.setdefault(name, number) != number:
            raise InputError(f"{table.name}: {names[0]} {name} is in rows {seen[name]} and {number}. Keep one.")
        yield name, Row(f"{table.name}, row {number} ({names[0]} {name})", cells, columns)
