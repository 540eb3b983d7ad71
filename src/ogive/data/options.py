"""The options that say how to read responses."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any, Literal, TypedDict

from ogive.data.tables import Source
from ogive.data.text import label_of
from ogive.notices import InputError, check_choice, listing
from ogive.values import record


class ReadingOptions(TypedDict, total=False):
    """The keywords that every function which takes responses passes on to `read_responses`."""

    items: Source
    persons: Source
    key: Any
    blank: str | None
    missing: Any
    omitted: Any
    not_reached: bool
    id: str | None
    group: Any
    weight: Any
    weight_kind: str | None
    form: Any
    ignore: Any
    sheet: str | None
    scheduler: Any


@record
class Reading:
    """The same options, checked. `read_responses` describes them."""

    items: Source = None
    persons: Source = None
    key: Any = None
    blank: Literal["wrong", "missing"] | None = None
    missing: tuple[str, ...] = ()
    omitted: tuple[str, ...] = ()
    not_reached: bool = False
    id: str | None = None
    group: Any = None
    weight: Any = None
    weight_kind: str | None = None
    form: Any = None
    ignore: tuple[str, ...] = ()
    sheet: str | None = None
    scheduler: Any = None

    @classmethod
    def of(cls, options: ReadingOptions) -> "Reading":
        """Check the options, and give codes their one spelling."""
        given: dict[str, Any] = dict(options)
        if unknown := sorted(set(given) - {field.name for field in fields(cls)}):
            raise TypeError(f"unexpected keyword argument {listing(unknown)}")
        given["ignore"] = tuple(map(str, several(given.get("ignore"))))
        for name in ("missing", "omitted"):
            given[name] = tuple(map(label_of, several(given.get(name))))
        reading = cls(**given)
        check_choice("--blank", reading.blank or "wrong", ("wrong", "missing"))
        check_choice("--weight-kind", reading.weight_kind or "counts", ("counts", "sampling"))
        if reading.weight_kind and reading.weight is None:
            raise InputError("--weight-kind describes the weights of --weight, which is not given.")
        if both := sorted(set(reading.missing) & set(reading.omitted)):
            raise InputError(f"{listing(both)} is given as both --missing and --omitted. Choose one.")
        return reading


def several(value: Any) -> tuple[Any, ...]:
    """Nothing, one value or several, as a tuple."""
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def in_use(options: ReadingOptions) -> list[str]:
    """The names of the options that are set."""
    return [
        name
        for name, value in options.items()
        if not (value is None or value is False or (isinstance(value, tuple | list) and not value))
    ]
