"""The one way in for every table: files of any format, folders of parts, and data frames."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl

from ogive import limits
from ogive.data import blocks, formats
from ogive.data.blocks import block_bounds
from ogive.data.formats import ROW
from ogive.data.text import as_text, heading_of
from ogive.notices import InputError, listing
from ogive.values import record

Source = Any
"""A path, a data frame or a mapping of columns. `book.xlsx#Sheet` names a sheet."""

Part = Callable[[Collection[str]], Iterator[pl.DataFrame]]
"""Gives a part's frames. The columns that it is given may come as small numbers in place of their text."""

PART_SUFFIXES = (".csv", ".tsv", ".parquet")


@record
class Table:
    """A table that is read a piece at a time. Each frame has the `columns`, and row numbers in `ROW`."""

    name: str
    columns: tuple[str, ...]
    parts: tuple[Part, ...]
    user_missing: Mapping[str, str] = field(default_factory=dict)
    """Codes that an SPSS file marks as missing, with their labels."""

    def frames(self) -> Iterator[pl.DataFrame]:
        """Every piece, in order."""
        for part in self.parts:
            yield from part(())

    @cached_property
    def first(self) -> pl.DataFrame:
        """The first piece that has rows."""
        for frame in self.frames():
            if frame.height:
                return frame
        raise InputError(f"{self.name} has a header but no rows.")

    @property
    def sample(self) -> pl.DataFrame:
        """The first rows."""
        return self.first.head(2000)

    def find(self, *headings: str) -> str | None:
        """The column with the first of these headings that the table has, in any case."""
        for heading in headings:
            if heading in self.columns:
                return heading
            matches = [name for name in self.columns if heading_of(name) == heading_of(heading)]
            if len(matches) > 1:
                raise InputError(f"{self.name}: {listing(matches)} could each be `{heading}`. Rename one.")
            if matches:
                return matches[0]
        return None

    def require(self, *headings: str) -> str:
        """As `find`, but a refusal if there is no such column."""
        found = self.find(*headings)
        if found is None:
            raise InputError(f"{self.name} has no `{headings[0]}` column. It has {listing(self.columns)}.")
        return found

    def text(self) -> pl.DataFrame:
        """The whole table as clean text, without its empty rows."""
        pieces = [
            pl.DataFrame([frame[ROW], *(as_text(frame[name]) for name in self.columns)]) for frame in self.frames()
        ]
        whole = pl.concat(pieces).filter(pl.any_horizontal(pl.exclude(ROW).is_not_null())) if pieces else None
        if whole is None or whole.is_empty():
            raise InputError(f"{self.name} has a header but no rows.")
        return whole


def is_path(source: Source) -> bool:
    """Whether a source names a file or folder."""
    return isinstance(source, str | os.PathLike)


def locate(source: Source) -> tuple[Path, str | None]:
    """The path of a source, and the sheet named after a `#`."""
    path = Path(source).expanduser()
    book, mark, sheet = str(path).rpartition("#")
    if mark and not os.path.exists(path) and os.path.isfile(book):
        return Path(book), sheet
    if not os.path.exists(path):
        raise InputError(f"{path} does not exist. Check the name and the folder.")
    return path, None


def files_of(source: Source) -> list[Path]:
    """The files behind a source: none for data in memory, several for a folder of parts."""
    if not is_path(source):
        return []
    path = locate(source)[0]
    if not path.is_dir():
        return [path]
    parts = [file for file in path.iterdir() if file.suffix.lower() in PART_SUFFIXES]
    return sorted(file for file in parts if not file.name.startswith((".", "_")))


def fingerprint(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def open_table(source: Source, what: str, sheet: str | None = None, ragged: bool = True) -> Table:
    """Open a table. `what` names one that has no file; `ragged` lets typed rows leave out last cells."""
    if not is_path(source):
        return _in_memory(f"The {what} table", formats.from_frame(source, what))
    path, named_sheet = locate(source)
    if named_sheet and sheet and heading_of(named_sheet) != heading_of(sheet):
        raise InputError(f"{source} names the sheet {named_sheet}, but --sheet is {sheet}. Give one of them.")
    tables = [_open_file(file, named_sheet or sheet, ragged) for file in files_of(source)]
    if not tables:
        raise InputError(f"The folder {path} holds no CSV or Parquet files.")
    for table in tables:
        if differing := sorted(set(table.columns) ^ set(tables[0].columns)):
            raise InputError(f"{table.name} and {tables[0].name} differ in the columns {listing(differing)}.")
    return replace(tables[0], name=str(path), parts=tuple(part for table in tables for part in table.parts))


def _open_file(path: Path, sheet: str | None, ragged: bool) -> Table:
    suffix = path.suffix.lower()
    with formats.reading(path):
        if suffix in formats.WORKBOOKS:
            return _in_memory(str(path), formats.read_workbook(path, sheet))
        if sheet is not None:
            raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}.")
        if suffix in (".sav", ".zsav"):
            frame, codes = formats.read_spss(path)
            return replace(_in_memory(str(path), frame), user_missing=codes)
        if suffix in (".parquet", ".pq"):
            columns = _checked(str(path), list(pl.read_parquet_schema(path)))
            return Table(str(path), columns, (lambda _: formats.parquet_frames(path, columns, blocks.BLOCK_CELLS),))
        text = formats.Delimited.sniff(path)
        columns = _checked(str(path), [name for name in text.header if name])
        return Table(str(path), columns, (partial(text.frames, ragged, 2 * blocks.BLOCK_CELLS),))


def _in_memory(name: str, frame: pl.DataFrame) -> Table:
    columns = _checked(name, frame.drop(ROW).columns)
    frame = frame.rename(dict(zip(frame.drop(ROW).columns, columns, strict=True)))
    pieces = [frame.slice(low, high - low) for low, high in block_bounds(frame.height, frame.height * frame.width)]
    return Table(name, columns, (lambda _: iter(pieces),))


def _checked(name: str, header: Sequence[str]) -> tuple[str, ...]:
    limits.ITEMS.check(len(header) - 100, name)
    columns = tuple(map(formats.column_name, header))
    if not columns:
        raise InputError(f"{name} is empty.")
    if repeated := [column for column, count in Counter(columns).items() if count > 1]:
        raise InputError(
            f"{name}: more than one column is headed {listing(repeated)}. The first row must give each "
            "column a name of its own."
        )
    return columns
