"""Saved banks and plans: versioned JSON, validated on the way in."""

import json
import os
import tempfile
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ogive import limits
from ogive.notices import InputError, listing
from ogive.version import __version__

T = TypeVar("T")

FORMAT_VERSION = 1
KINDS = {"ItemBank": "bank", "Plan": "plan"}


def _fields(value: Any) -> Any:
    """What JSON holds of a value that it does not know: a dataclass's fields, or a model's name."""
    if hasattr(value, "saved_as"):
        return value.saved_as
    if isinstance(value, np.generic):
        return value.item()
    return {field.name: getattr(value, field.name) for field in fields(value)}


def to_json(value: object) -> str:
    """A bank or a plan as it is saved."""
    head = {"format": KINDS[type(value).__name__], "format_version": FORMAT_VERSION, "ogive_version": __version__}
    return json.dumps(head | _fields(value), default=_fields, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def save(value: object, path: str | os.PathLike[str]) -> None:
    """Write a bank or a plan, whole or not at all."""
    with tempfile.TemporaryDirectory(prefix=".ogive-", dir=Path(path).parent) as folder:
        Path(folder, "new").write_text(to_json(value), encoding="utf-8")
        Path(folder, "new").replace(path)


def read_document(path: Path) -> dict[str, Any]:
    """A saved file's fields, of which `format` says what it holds."""
    limits.SAVED_MEGABYTES.check(path.stat().st_size / 1e6, str(path))
    return parse(path.read_bytes(), str(path))


def parse(text: str | bytes, where: str) -> dict[str, Any]:
    """As `read_document`, for JSON in memory."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is not valid JSON ({error}). It may have been cut short or edited.") from None
    version = document.get("format_version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{where} has format version {version}, from a newer ogive. This one reads up to version "
            f"{FORMAT_VERSION}. Upgrade ogive."
        )
    if version != FORMAT_VERSION or document.get("format") not in KINDS.values():
        raise InputError(f"{where} is not a saved bank or plan. Give a bank.json or plan.json that ogive wrote.")
    return dict(document)


def restore(kind: type[T], document: dict[str, Any], where: str) -> T:
    """The bank or plan in a document."""
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    if document["format"] != KINDS[kind.__name__]:
        raise InputError(f"{where} holds a {document['format']}, but a {KINDS[kind.__name__]} is needed here.")
    given = {name: v for name, v in document.items() if name not in ("format", "format_version", "ogive_version")}
    # A list is wrapped around the value because only then does the configuration reach every dataclass.
    adapter = TypeAdapter(list[kind], config=ConfigDict(extra="forbid", allow_inf_nan=False))  # type: ignore[valid-type]
    try:
        value: T = adapter.validate_python([given])[0]
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc'][1:]))}: {fault['msg'].removeprefix('Value error, ')}".strip(":. ")
            for fault in error.errors()
        ]
        raise InputError(f"{where} is damaged. {listing(faults, 3)}.") from None
    return value
