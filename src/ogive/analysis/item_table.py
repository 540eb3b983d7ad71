"""The table of items."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from ogive.calibration.checks import flat_items
from ogive.calibration.fitting import Fit
from ogive.items.item import Item
from ogive.kernels.arrays import Floats
from ogive.notices import Notice

FLAGGING = frozenset(
    {
        *("constant_items", "unanswered_items", "unscored_items", "unused_categories", "extreme_items"),
        *("suspect_key", "negative_slope", "flat_slope", "runaway_slopes", "identical_items", "misfit"),
        *("disordered_thresholds", "anchor_drift", "local_dependence", "dif"),
    }
)
"""The codes of the notices that also flag their items."""


def _step_numbers(items: Sequence[Item]) -> dict[tuple[float, ...], list[int]]:
    """For each set of codes, the number of the step into each code but the lowest.

    Steps count from the lowest code of any item with the same top, so an unused code leaves a gap.
    """
    ladders, out = {item.codes for item in items if item.parameters}, {}
    for codes in ladders:
        alike = np.array(sorted({code for other in ladders if other[-1] == codes[-1] for code in other}))
        unit = np.gcd.reduce(np.rint(100 * np.diff(alike)).astype(int)) / 100
        numbers = np.rint((np.array(codes[1:]) - alike[0]) / unit).astype(int).tolist()
        out[codes] = numbers if len(codes) > 2 and numbers[-1] < 2 * len(alike) else list(range(1, len(codes)))
    return out


def _estimates(
    item: Item, errors: Mapping[str, float], steps: Sequence[int], stepped: bool, far: bool
) -> dict[str, Any]:
    """An item's estimates and their errors. Intercepts replace locations that are too `far` out to mean anything."""
    values, errors = dict(item.parameters), dict(errors)
    own = [name for name in values if name.startswith("threshold")] or [name for name in values if name == "difficulty"]
    locations = [(values.pop(name), errors.get(name)) for name in own]
    out: dict[str, Any] = {}
    for name, value in values.items():
        out |= {name: value, f"{name}_se": errors.get(name)}
    if far:
        return out | {
            f"intercept_{k}": -values["discrimination"] * b for k, (b, _) in zip(steps, locations, strict=False)
        }
    if locations:
        out |= {"difficulty": sum(b for b, _ in locations) / len(locations), "difficulty_se": errors.get("difficulty")}
    for k, (value, error) in zip(steps if stepped else (), locations, strict=False):
        out |= {f"threshold_{k}": value, f"threshold_{k}_se": error}
    return out | ({"discrimination": 1.0} if item.model and item.model.rasch else {})


def item_table(
    fit: Fit, counts: Sequence[Mapping[float, float]], columns: Mapping[str, Floats], notices: Iterable[Notice]
) -> pl.DataFrame:
    """A row for each item. `columns` are further statistics of the measuring items."""
    bank, flags = fit.bank, {name: ["anchor"] for name in fit.anchored}
    for notice in notices:
        for name in notice.items if notice.code in FLAGGING else ():
            flags.setdefault(name, []).append(notice.code.removesuffix("s" * (notice.code != "disordered_thresholds")))
    place, steps = {item.name: n for n, item in enumerate(bank.measuring)}, _step_numbers(bank.items)
    far = flat_items(bank) & (np.abs(bank.curves.locations - bank.prior.mean) > 6 * bank.prior.sd)
    stepped, rows = any(len(codes) > 2 for codes in steps), []
    for item, own in zip(bank.items, counts, strict=True):
        n, number = sum(own.values()), place.get(item.name)
        mean = sum(code * count for code, count in own.items()) / n if n else None
        span = item.codes[-1] - item.codes[0]
        facility = mean if mean is None or item.keys else (mean - item.codes[0]) / span if span else None
        rows.append(
            {
                "item": item.name,
                "subscale": item.subscale,
                "model": item.model.name if item.parameters and item.model else None,
            }
            | {"n": n, "mean": mean, "facility": facility}
            | _estimates(
                item,
                fit.errors.get(item.name, {}),
                steps.get(item.codes, ()),
                stepped,
                number is not None and far[number],
            )
            | {
                "flags": " ".join(dict.fromkeys(flags.get(item.name, ()))),
                "codes": " ".join(f"{c:g}" for c in item.codes),
            }
        )
    found = sorted(
        {name for row in rows for name in row if name.startswith(("threshold", "intercept"))}, key=_step_order
    )
    usual = [name + end for name in ("discrimination", "difficulty", "guessing") for end in ("", "_se")]
    numeric = dict.fromkeys(
        ["n", "mean", "facility", *usual, *found, *(n for row in rows for n in list(row)[3:-2])], pl.Float64
    )
    text = dict.fromkeys(("item", "subscale", "model"), pl.String)
    table = pl.DataFrame(rows, schema=text | numeric | {"flags": pl.String, "codes": pl.String})
    numbers = [place.get(item.name, -1) for item in bank.items]
    statistics = [
        pl.Series(name, np.append(values, np.nan)[numbers], nan_to_null=True) for name, values in columns.items()
    ]
    table = table.drop("flags", "codes").hstack([*statistics, table["flags"], table["codes"]])
    table = table.cast({"n": pl.Int64}) if (table["n"] % 1 == 0).all() else table
    return table.hstack(
        [pl.Series(name, cells, pl.String) for name, cells in _carried(bank.items).items() if name not in table]
    )


def _step_order(name: str) -> tuple[bool, int, str]:
    return name.startswith("intercept"), int(name.split("_")[1]), name


def _carried(items: Sequence[Item]) -> dict[str, list[str | None]]:
    """The columns of the items file that are in use."""
    columns = {
        "key": ["|".join(item.keys) for item in items],
        "omit_code": ["|".join(item.omit_codes) for item in items],
        "scored": ["" if item.scored else "no" for item in items],
        "passage": [item.passage or "" for item in items],
        "enemies": ["|".join(item.enemies) for item in items],
    }
    used = {name: cells for name, cells in columns.items() if any(cells)}
    extra = {
        name: [item.extra.get(name, "") for item in items] for name in dict.fromkeys(n for i in items for n in i.extra)
    }
    return {name: [cell or None for cell in cells] for name, cells in (extra | used).items()}
