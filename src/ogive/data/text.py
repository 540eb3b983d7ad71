"""How the text of a cell is understood, and how it is kept from running in a spreadsheet."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from unicodedata import normalize

import polars as pl

from ogive.notices import InputError

BLANK = ""
OTHER = "(other)"
EMPTY_MARKS = frozenset({"", "NA", "N/A", "#N/A", "<NA>", "NAN", "NULL", "."})
TRUTHS = {"TRUE": 1.0, "FALSE": 0.0}
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(E[+-]?\d+)?", re.ASCII)
FORMULA = r"'*[\s]*[=+\-@]"


THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
SUMMARY_ROW = (
    r"(?i)^((class|grand|item)[ _])?(totals?|average|mean|median|maximum|out[ _]of"
    r"|(max\.?|maximum|full|total|possible)[ _](scores?|points|marks?)|(points|marks)[ _](possible|available)):?$"
)


def refuse_near_twins(where: str, what: str, names: Iterable[str]) -> None:
    """Refuse names that differ only in case, in how their letters are encoded, or in a final full stop."""
    spellings: dict[str, str] = {}
    for name in names:
        if (other := spellings.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)) != name:
            raise InputError(f"{where}: the {what} {other!r} and {name!r} differ only in case or typing. Match them.")


@lru_cache(1024)
def number_of(text: str) -> float | None:
    """The number in a cell, with a decimal point or comma; TRUE and FALSE are 1 and 0."""
    plain = text.strip().upper().replace("\N{MINUS SIGN}", "-")
    value = float(plain.replace(",", ".")) if NUMBER.fullmatch(plain) else TRUTHS.get(plain)
    return value if value is not None and math.isfinite(value) else None


def label_of(cell: object) -> str:
    """One spelling for all the ways to type an answer.

    >>> [label_of(cell) for cell in (" b ", "1.0", "0,50", 3, None, "None")]
    ['B', '1', '0.5', '3', '', 'NONE']
    """
    text = "" if cell is None else str(cell).strip().upper()
    value = None if text in TRUTHS or THOUSANDS.fullmatch(text) else number_of(text)
    return text if value is None else f"{value + 0.0:.15g}"


def heading_of(name: str) -> str:
    """A column's name without its case and punctuation, for recognising it."""
    return re.sub(r"[\s_.\-]+", "_", name.strip().lower())


def guarded(text: pl.Expr) -> pl.Expr:
    """Text for a CSV file: an apostrophe goes before whatever a spreadsheet would run as a formula."""
    plain_number = text.str.contains(r"^-\d+(\.\d+)?$")
    return pl.when(plain_number).then(text).otherwise(text.str.replace(f"^({FORMULA})", "'$1")).name.keep()


def unguarded(text: pl.Expr) -> pl.Expr:
    """The inverse of `guarded`."""
    return text.str.replace(f"^'({FORMULA})", "$1")


def as_text(column: pl.Series) -> pl.Series:
    """A column of names or ids as clean text, with null for an empty cell. A stored 7.0 is `7`."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype != pl.String:
        return column.cast(pl.String)
    return column.str.strip_chars().replace("", None)
