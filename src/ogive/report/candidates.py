"""A printable page for each candidate, with nobody else's data on it."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from ogive.items.bank import ItemBank
from ogive.items.subscore_model import Subscale
from ogive.report.pages import render
from ogive.scoring.forms import Form
from ogive.subscores.value import AUGMENTED_ONLY, REPORT

RESERVED = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


def _file_names(ids: list[str]) -> list[str]:
    """A name for each page that is safe and distinct on any file system: the id if it can be, else with the row."""
    folded = pl.Series(ids).str.to_lowercase().is_duplicated()
    names = []
    for row, (name, clashing) in enumerate(zip(ids, folded, strict=True), 1):
        safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:60]
        names.append(name if safe == name and not clashing and not RESERVED.fullmatch(name) else f"{safe}~{row}")
    return [f"{name}.html" for name in names]


def _subscore(row: dict[str, Any], scale: Subscale, curve: tuple[np.ndarray, np.ndarray] | None) -> dict[str, Any]:
    """A subscore with its 95% interval, in points."""
    ends = row["augmented"] + 1.96 * row["se"] * np.array([-1, 1])
    bottom, top = (sum(item.codes[end] for item in scale.items) for end in (0, -1))
    low, high = np.clip(np.sort(np.interp(ends, *curve)) if curve else ends, bottom, top)
    place = [100 * (value - bottom) / (top - bottom) for value in (low, row["expected_score"], high)]
    return row | {"low": low, "high": high, "top": top, "place": place, "own": scale.verdict == REPORT}


def candidate_pages(bank: ItemBank, persons: pl.DataFrame, subscores: pl.DataFrame | None) -> Iterator[tuple[str, str]]:
    """Each candidate's file name and page. Only subscores that are worth reporting are shown."""
    scales = bank.subscores.subscales if bank.subscores else ()
    nodes, in_points = np.linspace(-8, 8, 321), bank.subscores is not None and bank.subscores.method == "summed"
    curves = [None if in_points else (s.unit * nodes, Form(s.items).expected(s.unit * nodes)) for s in scales]
    rows = iter(()) if subscores is None else subscores.iter_rows(named=True)
    standard, whole = bank.standard, Form(bank.form(None))
    score_errors = whole.error(nodes := bank.prior.mean + nodes)
    for name, person in zip(_file_names(persons["id"].to_list()), persons.iter_rows(named=True), strict=True):
        own = [(next(rows), scale, curve) for scale, curve in zip(scales, curves, strict=True)]
        shown = [
            _subscore(*part)
            for part in own
            if part[1].verdict in (REPORT, AUGMENTED_ONLY) and part[0]["raw_score"] is not None
        ]
        gap = None
        if standard and person["passed"] is not None:
            gap = {"distance": person["theta"] - standard.cuts[0], "error": person["se"], "unit": "logits"}
            if standard.basis == "score":
                share = person["presented"] / len(whole.items)
                spread = np.interp(person["theta"], nodes, score_errors) * np.sqrt(share)
                gap = {"distance": person["raw_score"] - person["cut_score"], "error": spread, "unit": "points"}
        yield name, render("candidate.html", person=person, standard=standard, gap=gap, subscores=shown)
