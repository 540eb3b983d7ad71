"""The options that several commands share. Their names are the Python keywords."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from ogive.notices import InputError

Format = Literal["csv", "xlsx", "parquet"]
Estimator = Literal["wle", "ml", "eap", "map"]
Codes = Annotated[tuple[str, ...], Parameter(consume_multiple=False, allow_leading_hyphen=True, json_list=False)]


def numbers(option: str, texts: tuple[str, ...] | str | None) -> list[Any]:
    """The numbers of an option that is repeated, or lists them with commas."""
    parts = [part for text in ([texts] if isinstance(texts, str) else texts or ()) for part in text.split(",")]
    try:
        return [int(part) if part.strip().isdecimal() else float(part) for part in parts]
    except ValueError:
        raise InputError(f"{option} is {','.join(parts)!r}, but must be numbers, with a point for decimals.") from None


def keywords(*groups: Any) -> dict[str, Any]:
    """The options that were given, as keywords."""
    given = {field.name: getattr(group, field.name) for group in groups if group for field in fields(group)}
    for name in ("cut_score", "cut_theta"):
        if any("," in text for text in given.get(name, ())):
            raise InputError(
                f"--{name.replace('_', '-')} takes one number, with a point for decimals. Repeat it for several cuts."
            )
    given |= {
        name: numbers("--" + name.replace("_", "-"), given[name])
        for name in ("cut_score", "cut_theta", "scale")
        if name in given
    }
    given |= {"levels": [name.strip() for name in given["levels"].split(",")]} if given.get("levels") else {}
    return {name: value for name, value in given.items() if value not in (None, (), [])}


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read the responses."""

    items: Path | None = None
    """A table with `item` and, where they apply, `key`, `subscale` and `model`. Only its items are read."""
    persons: Path | None = None
    """A table with `id`, in which to look for the group, weight and form columns."""
    key: str | None = None
    """The right answers in item order, as in ABDCA."""
    blank: Literal["wrong", "missing"] | None = None
    """What an empty cell means. By default wrong with a key, and otherwise missing (not presented)."""
    missing: Codes = ()
    """A code for not presented. Repeat for several."""
    omitted: Codes = ()
    """A code for skipped, which is wrong. Repeat for several."""
    not_reached: bool = False
    """Leave trailing blanks out of calibration, but score them as wrong."""
    id: str | None = None
    """The column of ids."""
    group: str | None = None
    """The column of groups, to estimate each one's ability and to look for DIF."""
    weight: str | None = None
    """The column of person weights."""
    weight_kind: Literal["counts", "sampling"] | None = None
    """By default whole numbers are counts of people."""
    form: str | None = None
    """The column that names each person's form."""
    ignore: Codes = ()
    """A column that is not an item. Repeat for several."""
    sheet: str | None = None
    """The sheet of a workbook. Other tables take it as book.xlsx#Sheet."""
    scheduler: str | None = None
    """The address of a Dask scheduler whose workers can read the same paths."""


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class Model:
    """How to calibrate."""

    model: Literal["rasch", "rsm", "2pl", "3pl", "grm", "gpcm"] | None = None
    """By default that of the anchors, or rasch (partial credit where items have more categories)."""
    method: Literal["cml", "pairwise", "mml"] | None = None
    """By default cml for Rasch models, and otherwise mml."""
    estimator: Estimator = "wle"
    """How people are measured."""
    subscores: Literal["bayes", "summed", "summed-eap", "pattern-eap", "none"] | None = None
    """By default bayes, where items have subscales."""
    anchors: Path | None = None
    """A bank whose items keep their parameters, by name. Its pass mark carries over."""
    unanchor: Codes = ()
    """An anchor to estimate afresh. Repeat for several."""
    scaling: float = 1.0
    """The factor, such as 1.7, for the slopes of anchors given as a table."""
    priors: Annotated[bool | None, Parameter(negative="--no-priors")] = None
    """Mild priors on the item parameters. By default only the 3PL has them."""
    se: Annotated[bool, Parameter(negative="--no-se")] = True
    """Find the items' standard errors."""
    equivalent_groups: bool = False
    """Booklets that share no items were handed out at random."""


@Parameter(name="*", group="Pass marks")
@dataclass(frozen=True, kw_only=True)
class Cuts:
    """Where to pass and fail."""

    cut_score: Codes = ()
    """The least raw score that passes. Repeat for performance levels."""
    cut_theta: Codes = ()
    """The least measure that passes. Repeat for performance levels."""
    cut_ratings: Path | None = None
    """A table of Angoff or Ebel ratings that sets the raw pass mark."""
    cut_form: str | None = None
    """The form that a raw pass mark is on."""
    levels: str | None = None
    """Names for the ranges that the cuts make, as in fail,pass,merit."""
    scale: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """Reported scores at the bottom, each cut and the top, as in 0,75,100."""
    scale_decimals: int = 0
    """The decimals of reported scores."""
