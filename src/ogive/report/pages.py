"""Pages from templates, with every value escaped, and numbers rounded for reading."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from ogive.notices import counted, listing
from ogive.version import __version__

DASH = "\N{EN DASH}"


def number(value: Any, decimals: int = 2) -> str:
    """A number with a true minus sign; a dash for none."""
    if value is None or not math.isfinite(value):
        return DASH
    return f"{round(value, decimals) + 0:,.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def percent(value: Any, decimals: int = 1) -> str:
    """A share as a percentage."""
    return DASH if value is None or not math.isfinite(value) else number(100 * value, decimals) + "%"


def points(value: Any) -> str:
    """A score with only the decimals that it needs."""
    return number(value, 2).rstrip("0").removesuffix(".")


FORMATS: dict[str, Any] = {
    "": lambda value: "" if value is None else ("yes" if value else "no") if isinstance(value, bool) else str(value),
    "%": percent,
    "g": points,
    "p": lambda value: "<0.001" if value is not None and value < 0.001 else number(value, 3),
    **{str(decimals): lambda value, decimals=decimals: number(value, decimals) for decimals in range(4)},
}


def table(frame: pl.DataFrame, columns: Mapping[str, str], most: int = 300) -> dict[str, Any]:
    """A frame as the `table` macro takes it. `columns` maps names to "Heading|format"; empty ones are left out."""
    used = [name for name in columns if name in frame and frame[name].null_count() < frame.height]
    headings, formats = ([columns[name].rpartition("|")[part] for name in used] for part in (0, 2))
    rows = [
        [FORMATS[form](cell) for form, cell in zip(formats, row, strict=True)]
        for row in frame.head(most).select(used).rows()
    ]
    return {
        "headings": headings,
        "numeric": [bool(form) for form in formats],
        "rows": rows,
        "more": max(frame.height - most, 0),
    }


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("ogive.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "number": number,
        "percent": percent,
        "points": points,
        "listing": listing,
        "counted": counted,
        "table": table,
    }
    environment.globals["version"] = __version__
    return environment


def render(template: str, **values: Any) -> str:
    """A whole page."""
    return _environment().get_template(template).render(values)
