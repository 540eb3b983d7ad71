"""Linking two banks, and carrying the pass mark across."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ogive import saved
from ogive.analysis.records import provenance
from ogive.data.banks import as_bank
from ogive.data.options import several
from ogive.data.tables import Source, files_of
from ogive.diagnostics.classification import raw_cuts
from ogive.items.bank import ItemBank
from ogive.items.item import curves_of
from ogive.linking import METHODS, Anchors, Method, common_items
from ogive.notices import InputError, Level, Notice, check_choice, notice_about, warn
from ogive.output import Folder, Format, write_results
from ogive.report.notebook import Shown
from ogive.scoring.forms import Form


@dataclass(frozen=True, eq=False, repr=False)
class Link(Shown):
    """Old theta = `shift` + `stretch` * new theta. `bank` is the new bank on the old scale, with the old pass mark.

    `constants` has every method's, `anchors` compares the common items, and `cuts` has the equated raw cuts.
    """

    method: Method
    shift: float
    stretch: float
    bank: ItemBank
    constants: pl.DataFrame
    anchors: pl.DataFrame
    cuts: pl.DataFrame | None
    notices: tuple[Notice, ...]
    files: tuple[Path, ...]
    unanchor: tuple[str, ...]

    def write(self, folder: Folder, format: Format = "csv") -> Path:
        """Write the linked bank.json, the three tables and summary.json."""
        summary: dict[str, object] = {
            "shift": self.shift,
            "stretch": self.stretch,
            "n_anchors": self.anchors.height,
            "cuts": self.cuts,
        }
        settings = {"method": self.method, "unanchor": self.unanchor}
        summary |= {"constants": self.constants, "notices": self.notices, "settings": settings}
        tables = {"constants": self.constants, "anchors": self.anchors, "cuts": self.cuts}
        texts = {"bank.json": saved.to_json(self.bank)}
        return write_results(folder, "link", tables, texts, summary | provenance(self.files), self.files, format)

    def _shown(self) -> tuple[str, pl.DataFrame]:
        return f"Link by {self.method}: old theta = {self.shift:.3f} + {self.stretch:.3f} x new theta", self.anchors


def _equated(bank: ItemBank) -> pl.DataFrame | None:
    if bank.standard is None:
        return None
    cuts, tables = np.array(bank.standard.cuts), []
    for name in bank.forms or [None]:
        form = Form(bank.form(name))
        columns = {
            "form": pl.Series([name] * len(cuts), dtype=pl.String),
            "level": bank.standard.names[1:],
            "cut_theta": cuts,
        }
        tables.append(
            pl.DataFrame(
                columns | {"expected_score": form.expected(cuts), "cut_score": raw_cuts(form, bank, bank.standard)}
            )
        )
    return pl.concat(tables)


def link(bank: Source, to: Source, method: Method = "stocking-lord", *, unanchor: Any = None) -> Link:
    """Put `bank` on the scale of the bank `to`, through the items with the same names.

    `method` is "stocking-lord", "haebara" or "mean-sigma". Rasch banks are only shifted. Items in
    `unanchor` are not used. The pass mark of `to` is carried over by true-score equating.

    >>> old = {"item": ["Q1", "Q2", "Q3", "Q4", "Q5"], "difficulty": [-1, 0, 0, 1, 2]}
    >>> round(link(old | {"difficulty": [-1.5, -0.5, -0.5, 0.5, 1.5]}, to=old).shift, 6)
    0.5
    """
    check_choice("--method", method, METHODS)
    new, old, freed = as_bank(bank), as_bank(to), tuple(map(str, several(unanchor)))
    items, known = common_items(new, old, freed)
    anchors, names = Anchors(curves_of(items), curves_of(known), old.prior), np.array([item.name for item in items])
    constants = {name: anchors.constants(name) for name in METHODS}
    shift, stretch = constants[method]
    if not (0.05 < stretch < 20 and abs(shift) < 30):
        raise InputError("The common items' parameters do not agree on any link. Are they really the same items?")
    linked, drifting = new.rescaled(shift, stretch), anchors.drifting()
    linked = replace(linked, standard=old.standard or linked.standard)
    moved = anchors.new.rescaled(shift, stretch)
    columns = {"item": names, "difficulty_old": anchors.old.locations, "difficulty_linked": moved.locations}
    columns |= {"displacement": moved.locations - anchors.old.locations, "curve_gap": anchors.distances(shift, stretch)}
    message = (
        "These anchors have drifted: {}. They pull the link with them. Leave them out with --unanchor, and link again."
    )
    notices = notice_about(names[drifting].tolist(), "anchor_drift", message, Level.SERIOUS)
    notices += notice_about(
        names.tolist() * (len(names) < 5), "few_anchors", "Only {} link the banks. Five or more would be safer."
    )
    warn(notices)
    table = pl.DataFrame(
        [(name, *pair) for name, pair in constants.items()], ["method", "shift", "stretch"], orient="row"
    )
    compared, files = pl.DataFrame(columns | {"drifting": drifting}), (*files_of(bank), *files_of(to))
    return Link(method, shift, stretch, linked, table, compared, _equated(linked), tuple(notices), files, freed)
