"""Writing a folder of results: whole or not at all, and never over a user's own files."""

import json
import math
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from ogive import limits, progress
from ogive.data.text import guarded
from ogive.notices import InputError, Notice, check_choice, listing
from ogive.version import __version__

Format = Literal["csv", "xlsx", "parquet"]
Folder = str | os.PathLike[str]
Rows = pl.DataFrame | Callable[[], Iterable[pl.DataFrame]]
"""A table, or a function that gives it in pieces."""

SUMMARY = "summary.json"
REPLACES = {"analyze": ("analyze", "calibrate"), "calibrate": ("analyze", "calibrate")}


def plain(value: Any) -> Any:
    """A value as JSON can hold it. What is not a finite number is null."""
    if isinstance(value, Notice):
        return value.as_dict()
    if isinstance(value, pl.DataFrame):
        return plain(value.to_dicts())
    if isinstance(value, Mapping):
        return {str(name): plain(part) for name, part in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(part) for part in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def _write_csv(pieces: Iterable[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for number, piece in enumerate(pieces):
            safe = piece.with_columns(guarded(pl.col(pl.String).replace("", None)))
            safe.columns = pl.DataFrame({"name": piece.columns}).select(guarded(pl.col("name")))["name"].to_list()
            safe.write_csv(file, include_header=not number)


def _write_xlsx(pieces: Iterable[pl.DataFrame], path: Path) -> None:
    import xlsxwriter

    with path.open("wb") as file, xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": path.parent}) as book:
        sheet, row = book.add_worksheet(path.stem), 0
        sheet.freeze_panes(1, 0)
        writers = {
            str: sheet.write_string,
            bool: sheet.write_boolean,
            int: sheet.write_number,
            float: sheet.write_number,
        }
        for piece in pieces:
            limits.SHEET_ROWS.check(row + piece.height, path.name, "Use --format csv or parquet.")
            for cells in [piece.columns] * (not row) + [*map(plain, piece.rows())]:
                for column, cell in enumerate(cells):
                    if cell is not None and cell != "":
                        writers[type(cell)](row, column, cell)
                row += 1


def _write_parquet(pieces: Iterable[pl.DataFrame], path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        parts = []
        for number, piece in enumerate(pieces):
            parts.append(Path(folder, str(number)))
            piece.write_parquet(parts[-1])
        pl.scan_parquet(parts, glob=False).sink_parquet(path)


WRITERS = {"csv": _write_csv, "xlsx": _write_xlsx, "parquet": _write_parquet}


def write_table(table: Rows, path: Path) -> None:
    """Write a table in the format of the path's suffix. Users' text stays text."""
    WRITERS[path.suffix[1:].lower()]([table] if isinstance(table, pl.DataFrame) else table(), path)


def check_folder(folder: Folder, command: str, inputs: Iterable[Path]) -> list[str]:
    """Refuse a folder that this command may not write to. Returns the names of an earlier run's files in it."""
    path = Path(folder)
    if not next(parent for parent in (path, *path.absolute().parents) if os.path.lexists(parent)).is_dir():
        raise InputError(f"{path} is not a folder. Choose another --out.")
    for file in inputs:
        if path.exists() and any(path.samefile(place.parent) for place in (file.absolute(), file.resolve())):
            raise InputError(
                f"The output folder {path} holds the input {file.name}. Choose a folder of its own for --out."
            )
    earlier: Any = None
    with suppress(OSError, ValueError):
        earlier = json.loads((path / SUMMARY).read_bytes())
    if not (isinstance(earlier, dict) and "ogive_version" in earlier and isinstance(earlier.get("files"), list)):
        return []
    if earlier.get("command") not in REPLACES.get(command, (command,)):
        raise InputError(f"{path} holds the results of `ogive {earlier.get('command')}`. Choose another --out.")
    names = [name for name in os.listdir(path) if name in earlier["files"]]
    for own in (file for name in names if (path / name).is_dir() for file in (path / name).iterdir()):
        if own.suffix != ".html" and not own.name.startswith("."):
            raise InputError(f"{own} would be lost with the earlier results. Move it, or choose another --out.")
    return names


def write_results(
    folder: Folder,
    command: str,
    tables: Mapping[str, Rows | None],
    texts: Mapping[str, str | Iterable[tuple[str, str]]],
    summary: Mapping[str, object] | Callable[[], Mapping[str, object]],
    inputs: Sequence[Path],
    format: Format = "csv",
) -> Path:
    """Write tables, texts (or folders of them) and then summary.json, in place of any earlier run's."""
    check_choice("--format", format, WRITERS)
    path, earlier = Path(folder), check_folder(folder, command, inputs)
    named = {f"{name}.{format}": table for name, table in tables.items() if table is not None}
    names = [*named, *texts, SUMMARY]
    if foreign := [name for name in names if os.path.lexists(path / name) and name not in earlier]:
        raise InputError(
            f"{path} holds {listing(foreign)}, which no earlier run wrote. Move that, or choose another --out."
        )
    progress.report("Writing the results")
    try:
        path.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=".ogive-", dir=path))
    except PermissionError as error:
        raise InputError(f"{path} cannot be written to: {error.strerror}. Choose another --out.") from error
    try:
        for name, table in named.items():
            write_table(table, staging / name)
        for name, content in texts.items():
            if isinstance(content, str):
                (staging / name).write_text(content, encoding="utf-8")
                continue
            (staging / name).mkdir()
            for page, text in content:
                (staging / name / page).write_text(text, encoding="utf-8")
        summary = summary() if callable(summary) else summary
        whole = {"command": command, "ogive_version": __version__, **summary, "files": names}
        (staging / SUMMARY).write_text(json.dumps(plain(whole), indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
        _swap(path, staging, sorted(earlier, key=lambda name: name != SUMMARY), names)
    except BaseException:
        # Earlier results that could not be moved back must outlive the failure.
        if not any(staging.glob(".old/*")):
            shutil.rmtree(staging, ignore_errors=True)
        raise
    shutil.rmtree(staging, ignore_errors=True)
    return path


def _swap(path: Path, staging: Path, old: Sequence[str], new: Sequence[str]) -> None:
    """Move the old files out and the new in, and undo it all if anything interrupts."""
    (staging / ".old").mkdir()
    moves = [(path / name, staging / ".old" / name) for name in old] + [(staging / name, path / name) for name in new]
    begun = 0
    try:
        for source, target in moves:
            begun += 1
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves[:begun]):
            if not os.path.lexists(source):
                target.rename(source)
        raise
