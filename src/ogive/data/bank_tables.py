"""Banks given as tables of item parameters."""

import re
from collections.abc import Mapping

import numpy as np

from ogive import limits
from ogive.data.item_tables import FIELDS, NAME, checked_items, item_of
from ogive.data.small_tables import Row, named_rows
from ogive.data.tables import Source, open_table
from ogive.data.text import heading_of, number_of
from ogive.items.bank import ItemBank, Origin
from ogive.items.item import Item
from ogive.items.models import ItemModel, find_model
from ogive.notices import InputError, listing

PARAMETERS = {
    "discrimination": ("discrimination", "a", "a1", "slope", "discrim", "disc", "alpha", "a_param", "a_par"),
    "difficulty": ("difficulty", "b"),
    "guessing": ("guessing", "c", "g", "guess", "pseudo_guessing", "lower_asymptote", "c_param", "c_par"),
    "intercept": ("d", "intercept"),
    "upper": ("u",),
    "codes": ("codes",),
}
STEP = re.compile(r"(threshold|b|d|intercept)_?(\d+)")
RESULTS = re.compile(
    r".*_se|n|mean|infit.*|outfit.*|flags|item_rest|facility|fit_residual|chi_square.*|rmsd|displacement"
)


def read_bank_table(source: Source, model: str | ItemModel | None = None, scaling: float = 1.0) -> ItemBank:
    """A bank from a table of item parameters. Slopes are multiplied by `scaling`."""
    if not 0 < scaling < 10:
        raise InputError(f"--scaling is {scaling}, but must be positive: 1, or 1.7 for the normal metric.")
    table = open_table(source, "bank")
    found = {column: STEP.fullmatch(heading_of(column)) for column in table.columns}
    steps = sorted((int(match[2]), match[1], column) for column, match in found.items() if match)
    fields = FIELDS | PARAMETERS | {column: (column,) for _, _, column in steps}
    if not steps and not table.find(*PARAMETERS["difficulty"], *PARAMETERS["intercept"]):
        raise InputError(
            f"{table.name} has no item parameters. A bank needs a `difficulty` column, or `threshold_1` "
            f"and so on; this table has {listing(table.columns)}."
        )
    if table.find("a2"):
        raise InputError(f"{table.name} has a second slope, a2, but ogive's item models have one dimension.")
    items = []
    for name, row in named_rows(table, NAME, fields):
        item = item_of(name, row)
        extra = {column: cell for column, cell in item.extra.items() if not RESULTS.fullmatch(column)}
        chosen = item.model or (find_model(model) if model else None)
        unread = [column for column, cell in extra.items() if (number_of(cell) or 0) % 1]
        if unread and not (chosen or (row.columns["discrimination"] and row.columns["guessing"])):
            raise InputError(
                f"{row.where}: {listing(unread)} may be an item parameter. Head it `discrimination` or `guessing` "
                "if so. If not, name the model in a `model` column or with --model."
            )
        items.append(_with_parameters(item.but(extra=extra, model=chosen), row, steps, scaling))
    if not any(item.parameters for item in items):
        raise InputError(f"{table.name}: no item has parameters.")
    return ItemBank(checked_items(table, items), origin=Origin.TABLE, scaling=scaling)


def _with_parameters(item: Item, row: Row, steps: list[tuple[int, str, str]], scaling: float) -> Item:
    slope, guessing = row.number("discrimination"), row.number("guessing") or 0.0
    if row.number("upper") not in (None, 1.0):
        raise InputError(f"{row.where}: u is not 1, but ogive has no model with an upper asymptote.")
    locations = _locations(row, steps, 1.0 if slope is None else slope, item.model)
    codes = tuple(number_of(code) for code in row.text("codes").split())
    if None in codes or list(codes) != sorted(set(codes)):  # type: ignore[type-var]
        raise InputError(f"{row.where}: codes must be rising numbers with spaces between them.")
    item = item.but(codes=tuple(code or 0.0 for code in codes or map(float, range(max(len(locations), 1) + 1))))
    if not locations:
        if slope is not None or not row.text("flags"):
            raise InputError(f"{row.where}: it has no difficulty. Fill it in, or remove the row.")
        return item.but(model=None)
    if slope is None and row.columns["discrimination"] and not (item.model and item.model.rasch):
        raise InputError(f"{row.where}: it has no discrimination. Fill it in, or give its model as rasch.")
    limits.CATEGORIES.check(len(locations) + 1, row.where)
    values = {"discrimination": scaling * (1.0 if slope is None else slope), "guessing": guessing}
    model = item.model or find_model(_implied_model(row, values, len(locations)))
    try:
        model = model.for_categories(len(locations) + 1)
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from None
    names = model.names(len(locations) + 1)
    for name, neutral in (("discrimination", 1.0), ("guessing", 0.0)):
        if name not in names and values[name] != neutral:
            raise InputError(f"{row.where}: its {name} is {values[name]:g}, but a {model.name} item has none.")
    remaining = iter(locations)
    item = item.but(model=model, parameters={n: values[n] if n in values else next(remaining) for n in names})
    if fault := item.fault():
        raise InputError(f"{row.where}: {fault}.")
    return item


def _implied_model(row: Row, values: Mapping[str, float], n_locations: int) -> str:
    if n_locations > 1:
        raise InputError(
            f"{row.where}: it has several thresholds, and graded and partial credit thresholds look alike. "
            "Name the model in a `model` column, or with --model grm, gpcm or rasch."
        )
    if values["guessing"]:
        return "3pl"
    return "2pl" if row.columns["discrimination"] or values["discrimination"] != 1 else "rasch"


def _locations(row: Row, steps: list[tuple[int, str, str]], slope: float, model: ItemModel | None) -> list[float]:
    given = [(kind, value) for k, kind, column in steps if (value := row.number(column)) is not None and k]
    if thresholds := [value for kind, value in given if kind in ("threshold", "b")]:
        if abs((row.number("difficulty") or np.mean(thresholds)) - np.mean(thresholds)) > 0.02:
            raise InputError(f"{row.where}: its difficulty is not its thresholds' mean. Add it to each threshold.")
        return thresholds
    intercepts = [value for _, value in given]
    if (difficulty := row.number("difficulty")) is not None:
        if intercepts:
            raise InputError(f"{row.where}: it has both a difficulty and d1, d2... Give thresholds instead.")
        if (d := row.number("intercept")) is not None and abs(d + slope * difficulty) > 0.02 and d != 1:
            raise InputError(
                f"{row.where}: it has a difficulty, so d cannot be its intercept. For a scaling constant, remove the "
                "column and pass --scaling. ogive has no model with an upper asymptote."
            )
        return [difficulty]
    if not intercepts and (intercept := row.number("intercept")) is not None:
        intercepts = [intercept]
    if model is not None and model.name != "grm" and any(kind == "d" for kind, _ in given):
        # mirt's partial credit intercepts belong to categories, and so accumulate.
        intercepts = np.diff(intercepts, prepend=0.0).tolist()
    if intercepts and slope == 0:
        raise InputError(f"{row.where}: its discrimination is 0, so it measures nothing. Remove the row.")
    return [-intercept / slope for intercept in intercepts]
