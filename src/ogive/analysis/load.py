"""Loading what was saved."""

from typing import Any

from ogive import saved
from ogive.data.banks import as_bank, saved_path
from ogive.data.formats import reading
from ogive.data.tables import Source
from ogive.items.models import ItemModel
from ogive.mastery.plan import Plan


def load(source: Source, *, model: str | ItemModel | None = None, scaling: float = 1.0) -> Any:
    """The `ItemBank` in a bank.json or a table of item parameters, or the `Plan` in a plan.json.

    For a table, `model` says what its thresholds mean, and `scaling` (such as 1.7) multiplies its slopes.

    >>> load({"item": ["Q1"], "a": [1.0], "b": [0.5]}, scaling=1.7).items[0].parameters
    {'discrimination': 1.7, 'difficulty': 0.5}
    """
    if path := saved_path(source):
        with reading(path):
            document = saved.read_document(path)
        if document["format"] == "plan":
            return saved.restore(Plan, document, str(path))
    return as_bank(source, model, scaling)
