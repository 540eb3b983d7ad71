"""The one way in for a bank, however it is given."""

from pathlib import Path

from ogive import saved
from ogive.data.bank_tables import read_bank_table
from ogive.data.formats import reading
from ogive.data.tables import Source, is_path, locate
from ogive.items.bank import ItemBank
from ogive.items.models import ItemModel
from ogive.notices import InputError


def saved_path(source: Source) -> Path | None:
    """The path of a source that is a saved JSON file."""
    return locate(source)[0] if is_path(source) and str(source).lower().endswith(".json") else None


def as_bank(source: Source, model: str | ItemModel | None = None, scaling: float = 1.0) -> ItemBank:
    """A bank as it is, from bank.json, or from a table, whose model and scaling may need stating."""
    path = saved_path(source)
    if path is None and not isinstance(source, ItemBank):
        return read_bank_table(source, model, scaling)
    if model is not None or scaling != 1:
        raise InputError("--model and --scaling describe a table of item parameters. A saved bank has its own.")
    if path is None:
        return source  # type: ignore[no-any-return]
    with reading(path):
        document = saved.read_document(path)
    return saved.restore(ItemBank, document, str(path)).checked()
