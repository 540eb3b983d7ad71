"""File formats, each turned into Polars frames with row numbers."""

import csv
import io
import re
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ogive import limits
from ogive.data.text import heading_of, label_of, unguarded
from ogive.notices import InputError, listing

ROW = "\0row"
UNNAMED = "(unnamed)"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
HEAD_ROWS = 40
HEAD_BYTES = 1 << 24


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a library's complaint about a file into a refusal that names the file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except UnicodeError as error:
        raise InputError(f"{path} is not text in one encoding. Save it as CSV UTF-8.") from error
    except Exception as error:
        cause = (str(error).splitlines() or [type(error).__name__])[0]
        raise InputError(f"{path} cannot be read: {cause}") from error


def column_name(cell: object) -> str:
    """A header cell as a column's name."""
    return str(cell).strip() or UNNAMED


def numbered(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    """The frame with its row numbers."""
    return frame.with_columns(pl.int_range(first, first + frame.height, dtype=pl.UInt32, eager=True).alias(ROW))


def header_row(rows: Sequence[Sequence[str | None]]) -> int:
    """Which of the first rows is the header: the first that names the table's columns, below any title."""
    filled = [{place for place, cell in enumerate(row) if cell and cell.strip()} for row in rows]
    widest = max(map(len, filled), default=0)
    for number, places in enumerate(filled):
        known = any(heading_of(rows[number][place] or "") in ("id", "item") for place in places)
        if places and (len(places) >= max(widest - 1, min(widest, 2)) or (known and 2 * len(places) > widest)):
            return number
    return 0


def _header(cells: Sequence[str | None]) -> list[str]:
    """Column names, with "" for none. R and pandas leave the column of row names without one."""
    names = [column_name(cell) if cell and cell.strip() else "" for cell in cells]
    return [names[0] or UNNAMED, *names[1:]] if any(names) else []


def _named(frame: pl.DataFrame, header: Sequence[str], path: Path) -> pl.DataFrame:
    """The frame's columns that have a header. Others must be empty."""
    for place, column in enumerate(frame.drop(ROW)):
        if place >= len(header) or not header[place]:
            stray = frame.filter(column.str.strip_chars() != "")
            if stray.height:
                raise InputError(
                    f"{path}, row {stray[ROW][0]}: found {stray[column.name][0]!r} in column {place + 1}, "
                    "which has no heading. Name the column, or look for a cell too many in that row."
                )
    kept = [column.alias(name) for column, name in zip(frame, header, strict=False) if name]
    return pl.DataFrame([*kept, frame[ROW]])


def _without_empty_end(frame: pl.DataFrame) -> pl.DataFrame:
    if frame.height and any(cell not in (None, "") and str(cell).strip() for cell in frame.drop(ROW).row(-1)):
        return frame
    used = (
        frame.select(pl.any_horizontal(pl.exclude(ROW).cast(pl.String).str.strip_chars() != "")).to_series().arg_true()
    )
    return frame.head(used[-1] + 1 if len(used) else 0)


def _separator(sample: str) -> str:
    present = [mark for mark in ",;\t|" if mark in sample] or [","]
    if len(present) == 1:
        return present[0]
    from clevercsv import Detector  # It takes 0.3 s to import.

    dialect = Detector().detect(sample, delimiters=present)
    return (dialect and dialect.delimiter) or present[0]


@dataclass(frozen=True)
class Delimited:
    """A text table: how it is written, and how many lines run to the end of its header."""

    path: Path
    encoding: str
    separator: str
    header: tuple[str, ...]
    top_lines: int

    @classmethod
    def sniff(cls, path: Path) -> "Delimited":
        """Look at the start of a file."""
        from charset_normalizer import from_bytes

        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        if len(head) == HEAD_BYTES:
            head = head.rstrip(bytes(range(128, 256)))  # A character may have been cut in two.
        match = from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
        if match is None or "\0" in str(match)[:10_000]:
            raise InputError(f"{path} is not a text table. Save it as CSV UTF-8, xlsx or Parquet.")
        encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
        with path.open(encoding=encoding) as file:
            lines = list(islice(file, HEAD_ROWS))
        sample = "".join(line if len(line) < 400 else line[:400] + "\n" for line in lines if line.strip())
        separator = _separator(sample)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [(row, reader.line_num) for row in reader] or [([], 0)]
        cells, top_lines = rows[header_row([row for row, _ in rows])]
        cells = pl.select(unguarded(pl.lit(pl.Series(cells, dtype=pl.String)))).to_series().to_list()
        return cls(path, encoding, separator, tuple(_header(cells)), top_lines)

    def frames(self, ragged: bool, size: int, scores: Collection[str]) -> Iterator[pl.DataFrame]:
        """The rows as text, about `size` characters at a time. `scores` come as numbers, for as long as they can."""
        scores = frozenset(scores)
        size = max(size, 500 * len(self.header))
        with reading(self.path), self.path.open(encoding=self.encoding) as file:
            row = 1 + len(list(islice(file, self.top_lines)))
            while text := file.read(size):
                last = len(text) < size
                text += file.readline()
                for _ in range(1000):  # A quoted cell may run over several lines.
                    if '"' not in text or text.count('"') % 2 == 0 or not (more := file.readline()):
                        break
                    text += more
                frame = self._parse(text, row, ragged, scores)
                scores = scores if pl.Int8 in frame.dtypes else ()
                if "'" in text and re.search(r"'\s*[=+\-@]", text):
                    frame = frame.with_columns(unguarded(pl.col(pl.String)))
                frame = _named(numbered(frame, row), self.header, self.path)
                row += frame.height
                yield _without_empty_end(frame) if last else frame

    def _parse(self, text: str, first_row: int, ragged: bool, scores: Collection[str]) -> pl.DataFrame:
        width = len(self.header)
        data = text.encode()
        n_lines, n_marks = (np.count_nonzero(np.frombuffer(data, np.uint8) == ord(c)) for c in ("\n", self.separator))
        regular = n_marks == (n_lines + (not text.endswith("\n"))) * (width - 1)
        if regular and ('"' not in text or f'{self.separator} "' not in text):
            for numeric in [scores] * bool(scores) + [()]:
                schema = {str(n): pl.Int8 if name in numeric else pl.String for n, name in enumerate(self.header)}
                # The slower reader below takes stray quotes, and names the row at fault.
                with suppress(pl.exceptions.PolarsError):
                    return pl.read_csv(data, has_header=False, separator=self.separator, schema=schema)
        spaced = f'{self.separator} "' in text
        rows = list(csv.reader(io.StringIO(text), delimiter=self.separator, skipinitialspace=spaced))
        needed = max(place for place, name in enumerate(self.header) if name) + 1
        for number, cells in enumerate(rows, first_row):
            if len(cells) < needed and not ragged and any(map(str.strip, cells)):
                raise InputError(
                    f"{self.path}, row {number}: found {len(cells)} cells, but the header has {needed}. "
                    "Give the row a separator for each empty cell, so that no answer can shift."
                )
        width = max(width, *map(len, rows))
        padded = [[cell or None for cell in cells] + [None] * (width - len(cells)) for cells in rows]
        return pl.DataFrame(padded, schema=dict.fromkeys(map(str, range(width)), pl.String), orient="row")


def read_workbook(path: Path, sheet: str | None) -> pl.DataFrame:
    """One sheet as text. A workbook with several sheets that hold data needs one named."""
    import fastexcel

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            limits.WORKBOOK_MEGABYTES.check(sum(e.file_size for e in archive.infolist()) / 1e6, str(path))
    book = fastexcel.read_excel(path)
    names = [name for name in book.sheet_names if sheet is None or heading_of(name) == heading_of(sheet)]
    loaded = {name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names}
    used = [name for name in names if loaded[name].height]
    if len(used) != 1:
        problem = "several sheets with data" if used else f"no data in the sheet {sheet or listing(names)}"
        raise InputError(
            f"{path} has {problem}. Its sheets are {listing(book.sheet_names)}. Choose one, as in "
            f"'{path.name}#{book.sheet_names[0]}' or with --sheet."
        )
    frame = numbered(loaded[used[0]].to_polars().cast(pl.String), 1)
    top = header_row(frame.drop(ROW).head(HEAD_ROWS).rows())
    header = _header(frame.drop(ROW).row(top))
    if repeated := sorted({name for name in header if name and header.count(name) > 1}):
        raise InputError(f"{path}: more than one column is headed {listing(repeated)}. Rename them.")
    return _without_empty_end(_named(frame.slice(top + 1), header, path))


def parquet_frames(path: Path, columns: Sequence[str], cells: int) -> Iterator[pl.DataFrame]:
    """The rows of a Parquet file, about so many cells at a time."""
    row = 1
    with reading(path):
        scan = pl.scan_parquet(path, glob=False)
        n_rows, step = scan.select(pl.len()).collect().item(), max(cells // len(columns), 200)
        for first in range(0, n_rows, 8 * step):
            for frame in scan.slice(first, 8 * step).collect().iter_slices(step):
                frame.columns = list(columns)
                yield numbered(_flat(frame, str(path)), row)
                row += frame.height


def read_spss(path: Path) -> tuple[pl.DataFrame, dict[str, str]]:
    """An SPSS file with its user-missing codes left in place, and those codes with their labels."""
    try:
        import pyreadstat
    except ImportError as error:
        raise InputError(f"{path}: reading SPSS needs the `spss` extra: pip install '.[spss]'.") from error
    frame, meta = pyreadstat.read_sav(path, user_missing=True, output_format="polars")
    codes = {}
    for column, ranges in meta.missing_ranges.items():
        for value in frame[column].drop_nulls().unique():
            if any(bounds["lo"] <= value <= bounds["hi"] for bounds in ranges):
                codes[label_of(value)] = meta.variable_value_labels.get(column, {}).get(value, "")
    return numbered(frame, 1), codes


def from_frame(source: Any, what: str) -> pl.DataFrame:
    """A Polars frame from any data frame, or from a mapping of columns."""
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    try:
        if isinstance(source, Mapping):
            source = pl.DataFrame({str(name): cells for name, cells in source.items()}, strict=False)
        frame = source if isinstance(source, pl.DataFrame) else _foreign(source)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        cause = "for one person, use a frame of one row" if np.ndim(source) == 1 else str(error).splitlines()[0]
        raise InputError(f"The {what} must be a path or a data frame with named columns: {cause}") from error
    return numbered(_flat(frame, f"The {what} table"), 1)


def _foreign(source: Any) -> pl.DataFrame:
    import narwhals as nw

    frame = nw.from_native(source, eager_only=True)
    columns = {}
    for column in frame.iter_columns():
        if column.dtype.is_numeric():
            columns[str(column.name)] = pl.Series(column.to_numpy())
        else:
            pairs = zip(column.to_list(), column.is_null().to_list(), strict=True)
            columns[str(column.name)] = pl.Series([None if empty else str(v) for v, empty in pairs], dtype=pl.String)
    index = nw.maybe_get_index(frame)
    if index is not None and not np.array_equal(index, np.arange(len(frame))):
        columns.setdefault(str(index.name or UNNAMED), pl.Series(list(map(str, index))))
    return pl.DataFrame(columns)


def _flat(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    for column, dtype in frame.schema.items():
        if dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
            raise InputError(f"{name}: column {column} holds {dtype}, but cells must be numbers or text.")
    return frame
