"""What augmenting would gain with given lengths and correlations: Edwards and Vevea's study, as a planning tool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from pathlib import Path
from string import ascii_uppercase
from typing import Any, Literal

import numpy as np
import polars as pl

from ogive import limits, progress
from ogive.data.banks import as_bank
from ogive.data.options import several
from ogive.data.tables import Source, files_of
from ogive.data.workers import Scheduler, run_tasks
from ogive.items.models import find_model
from ogive.items.subscore_model import Method
from ogive.kernels.arrays import Floats, ratio
from ogive.kernels.threads import serial_blas
from ogive.notices import InputError, check_choice, check_number, counted
from ogive.output import Folder, Format, write_results
from ogive.report.notebook import Shown
from ogive.study.replication import FIGURES, Cell, replicate
from ogive.subscores.fitting import METHODS

Preset = Literal["paper", "paper-two", "paper-four"]

TWO = list(combinations_with_replacement((5, 10, 20, 40), 2))
FOUR = [(first, rest, rest, rest) for first, rest in product((5, 10, 20), repeat=2)]
PRESETS: dict[str, Sequence[Sequence[int]]] = {"paper": [*TWO, *FOUR], "paper-two": TWO, "paper-four": FOUR}
CORRELATIONS = (0.3, 0.6, 0.9)
CUTS = (-1.96, 0.0, 1.036)


@dataclass(frozen=True, eq=False, repr=False)
class Study(Shown):
    """`results` has a row for each design, method and subscale, with means over the replications."""

    results: pl.DataFrame
    settings: Mapping[str, object]
    files: tuple[Path, ...]

    def write(self, folder: Folder, format: Format = "csv") -> Path:
        """Write the results, report.html and summary.json."""
        from ogive.report.study import study_report

        texts, summary = {"report.html": study_report(self)}, {"notices": [], "settings": self.settings}
        return write_results(folder, "study", {"results": self.results}, texts, summary, self.files, format)

    def _shown(self) -> tuple[str, pl.DataFrame]:
        return f"Simulated subscores, {self.settings['replications']} replications a design", self.results


def _alike(size: int, correlation: Any) -> Floats:
    check_number("--correlation", correlation, round(-1 / max(size - 1, 1), 3), 1)
    return np.asarray(correlation + (1 - correlation) * np.eye(size))


def _drawn_cells(designs: Sequence[Sequence[int]], correlations: Sequence[float], model: str) -> list[Cell]:
    check_choice("--model", model, ("rasch", "2pl", "3pl"))
    for lengths in designs:
        check_number("The number of subscales", len(lengths), 2, len(ascii_uppercase))
        for length in lengths:
            check_number("A subscale's length", length, 2, 500, whole=True)
    pairs = product(designs, correlations or CORRELATIONS)
    return [
        Cell(tuple(ascii_uppercase[: len(own)]), tuple(own), _alike(len(own), r), find_model(model)) for own, r in pairs
    ]


def _bank_cells(source: Source, correlations: Sequence[float]) -> list[Cell]:
    bank = as_bank(source)
    items = [item for item in bank.measuring if item.subscale]
    names = (
        [scale.name for scale in bank.subscores.subscales]
        if bank.subscores
        else list(dict.fromkeys(str(i.subscale) for i in items))
    )
    lengths = tuple(sum(item.subscale == name for item in items) for name in names)
    if len(names) < 2 or min(lengths) < 2:
        raise InputError("The bank needs at least two subscales, each with at least two calibrated items.")
    limits.SUBSCALES.check(len(names), "The bank")
    matrices = [_alike(len(names), r) for r in correlations or (() if bank.subscores else CORRELATIONS)]
    if bank.subscores and not matrices:
        matrices = [np.array(bank.subscores.correlations)]
    return [
        Cell(tuple(names), lengths, matrix, find_model("rasch"), items, bank.prior.mean, bank.prior.sd)
        for matrix in matrices
    ]


def _batch(
    cell: Cell, methods: Sequence[Method], n_persons: int, cuts: Floats, seeds: Sequence[Sequence[int]]
) -> Floats:
    """The sums and counts of the figures over some replications."""
    with progress.silenced():
        found = np.array([replicate(cell, methods, n_persons, cuts, seed) for seed in seeds])
    return np.stack([np.nansum(found, axis=0), np.isfinite(found).sum(axis=0)])


def study_subscores(
    lengths: Any = None,
    correlation: Any = None,
    *,
    preset: Preset | None = None,
    bank: Source = None,
    methods: Sequence[Method] = ("summed", "summed-eap"),
    model: str = "3pl",
    n_persons: int = 2000,
    replications: int = 100,
    cuts: Sequence[float] = CUTS,
    seed: int = 1,
    scheduler: Scheduler = None,
) -> Study:
    """Simulate tests, estimate their items, augment their subscores, and compare those with the truth.

    Give one of `lengths` (a design such as `(5, 40)`, or a list of them), a `bank` with subscales, or a
    `preset`. Each design is run at each `correlation`: by default a bank's own, or 0.3, 0.6 and 0.9.
    `cuts` are the abilities, in SDs, at which people are classified.

    >>> study = study_subscores((5, 20), 0.9, methods=["summed"], replications=2, n_persons=500)
    >>> (study.results["rmse_augmented"] < study.results["rmse"]).all()
    True
    """
    if sum(given is not None for given in (lengths, preset, bank)) != 1:
        raise InputError("Give one design: --lengths (such as 5,40), --bank or --preset paper.")
    methods, correlations = several(methods), several(correlation)
    for method in methods or [None]:
        check_choice("--methods", method, METHODS)
    check_number("--n-persons", n_persons, 100, 1_000_000, whole=True)
    check_number("--replications", replications, 1, 100_000, whole=True)
    check_number("--seed", seed, 0, 2**63, whole=True)
    for cut in cuts:
        check_number("--cuts", cut, -6, 6)
    if bank is not None:
        if model != "3pl":
            raise InputError("--model is for drawn items. A bank's items keep their own models.")
        cells = _bank_cells(bank, correlations)
    else:
        check_choice("--preset", preset or "paper", PRESETS)
        designs = PRESETS[preset] if preset else [own for own in several(lengths) if np.ndim(own)] or [several(lengths)]
        cells = _drawn_cells(designs, correlations, model)
    jobs = [
        (number, range(first, min(first + 5, replications)))
        for number in range(len(cells))
        for first in range(0, replications, 5)
    ]
    tasks = [
        (cells[n], methods, n_persons, np.sort(cuts), [(seed, *cells[n].lengths, r) for r in own]) for n, own in jobs
    ]
    totals, done = [np.zeros((2, len(methods), len(cell.names), len(FIGURES))) for cell in cells], 0
    with serial_blas():
        for (number, own), found in zip(jobs, run_tasks(_batch, tasks, scheduler), strict=True):
            totals[number] += found
            done += len(own)
            progress.report(f"Simulating: {done:,} of {counted(len(cells) * replications, 'replication')}")
    results = pl.DataFrame(
        [row for cell, total in zip(cells, totals, strict=True) for row in _rows(cell, methods, ratio(*total))]
    )
    settings: dict[str, object] = {
        "preset": preset,
        "lengths": lengths,
        "correlation": correlations,
        "methods": methods,
        "model": "the bank's" if bank is not None else model,
    }
    settings |= {"n_persons": n_persons, "replications": replications, "cuts": tuple(cuts), "seed": seed}
    return Study(results.fill_nan(None), settings, tuple(files_of(bank)))


def _rows(cell: Cell, methods: Sequence[Method], means: Floats) -> list[dict[str, Any]]:
    size = len(cell.names)
    design = {
        "lengths": " ".join(map(str, cell.lengths)),
        "correlation": round((cell.correlations.sum() - size) / (size * (size - 1)), 6),
    }
    return [
        design
        | {"method": method, "subscale": name, "n_items": length, "other_items": sum(cell.lengths) - length}
        | dict(zip(FIGURES, figures.tolist(), strict=True))
        for method, by_subscale in zip(methods, means, strict=True)
        for name, length, figures in zip(cell.names, cell.lengths, by_subscale, strict=True)
    ]
