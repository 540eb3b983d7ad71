"""The whole job: calibration, measures, subscores, diagnostics and the report."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ogive import limits, progress, saved
from ogive.analysis.augment import Augmentation
from ogive.analysis.calibrate import Calibration, calibrate
from ogive.analysis.pass_marks import PassMarks, pass_marks
from ogive.data.blocks import PerPerson
from ogive.data.tables import Source
from ogive.diagnostics.booklets import Booklet, common_booklets, score_tables
from ogive.diagnostics.classification import raw_cuts
from ogive.diagnostics.dependence import Dependence
from ogive.diagnostics.dif import Comparison, dif_notices, dif_table
from ogive.diagnostics.item_fit import richer_model
from ogive.diagnostics.measured import Measuring
from ogive.diagnostics.options import option_table, with_consequences
from ogive.diagnostics.residuals import Residuals
from ogive.items.bank import ItemBank
from ogive.kernels.threads import serial_blas
from ogive.notices import InputError, Level, Notice, check_choice, counted, listing, ranked
from ogive.output import Folder, Format, Rows, write_results
from ogive.report.notebook import Shown
from ogive.scoring.persons import Scorer
from ogive.scoring.tally import Tally


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Shown):
    """The results of `analyze`. Tables are as the files of the same names, and None where they do not apply."""

    calibration: Calibration
    persons: pl.DataFrame
    score_table: pl.DataFrame
    booklets: list[Booklet]
    options: pl.DataFrame | None
    dependence: Dependence
    dif: pl.DataFrame | None
    pass_marks: PassMarks | None
    richer_model: dict[str, object] | None
    notices: tuple[Notice, ...]

    @property
    def bank(self) -> ItemBank:
        """As bank.json."""
        return self.calibration.bank

    @property
    def subscores(self) -> Augmentation | None:
        """The subscores, with `scores` and `subscales`."""
        return self.calibration.subscores

    @cached_property
    def items(self) -> pl.DataFrame:
        """As items.csv."""
        return self.calibration.items_with(self.notices)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """As summary.json."""
        return self.calibration.summary | {
            **(self.pass_marks.summary if self.pass_marks else {}),
            "first_residual_eigenvalue": self.dependence.component[0],
            "richer_model": self.richer_model,
            "notices": [notice.as_dict() for notice in self.notices],
        }

    def write(self, folder: Folder, format: Format = "csv", candidate_reports: bool = False) -> Path:
        """Write the tables, bank.json, summary.json and report.html, in place of any earlier run's.

        With `candidate_reports`, the folder `candidates` gets a page for each person.
        """
        from ogive.report.analysis import analysis_report
        from ogive.report.candidates import candidate_pages

        sub, marks = self.subscores, self.pass_marks
        tables: dict[str, Rows | None] = {
            "items": self.items,
            "persons": self.persons,
            "score_table": self.score_table,
            "subscores": sub.pieces if sub else None,
            "subscales": sub.subscales if sub else None,
            "subscale_correlations": sub.correlations if sub else None,
            "subscale_weights": sub.weights if sub else None,
            "options": self.options,
            "item_pairs": self.dependence.pairs,
            "groups": self.calibration.groups,
            "dif": self.dif,
            "cuts": marks.cuts if marks else None,
            "nearby_cuts": marks.nearby if marks else None,
        }
        texts: dict[str, str | Iterable[tuple[str, str]]] = {}
        if candidate_reports:
            limits.CANDIDATE_PAGES.check(self.persons.height, "--candidate-reports")
            texts["candidates"] = candidate_pages(self.bank, self.persons, sub.scores if sub else None)
        texts |= {"bank.json": saved.to_json(self.bank), "report.html": analysis_report(self)}
        return write_results(folder, "analyze", tables, texts, self.summary, self.calibration.files, format)

    def _shown(self) -> tuple[str, pl.DataFrame]:
        return (
            f"Analysis of {counted(self.persons.height, 'person')} by {counted(self.items.height, 'item')}",
            self.items,
        )


def _persons(calibration: Calibration) -> pl.DataFrame:
    """The persons' table with their fit. What the calibration measured is used again, unless that was a sample."""
    residuals, responses, bank = calibration.residuals, calibration.responses, calibration.bank
    if calibration.measuring.stride > 1:
        residuals, known = Residuals(Measuring(responses.sample(bank.measuring, True), bank)), None
    else:
        known = PerPerson(calibration.measuring.table())
    persons = pl.concat(responses.blocks.map(Scorer.of(responses, bank), known))
    infit, outfit, t = residuals.persons().T
    flags = pl.when(pl.Series((infit > 1.4) & (t > 3))).then(pl.lit("misfit")).otherwise("flags")
    fit = [pl.Series(name, values, nan_to_null=True) for name, values in (("infit", infit), ("outfit", outfit))]
    return persons.with_columns(*fit, flags=flags)


def _dif(calibration: Calibration, reference: str | None) -> pl.DataFrame | None:
    groups, bank, statistics = calibration.responses.groups, calibration.bank, calibration.fit.statistics
    if reference is not None:
        if not groups:
            raise InputError("--reference names one of the groups of --group, which is not given.")
        check_choice("--reference", str(reference), groups)
    if len(groups) < 2:
        return None
    sizes = calibration.fit.sizes[: len(groups)]
    nodes = bank.prior.mean + bank.prior.sd * np.sinh(np.linspace(-2.6, 2.6, 25))
    comparison = Comparison(statistics.sample, bank.curves, statistics.n / calibration.fit.sizes.sum(), nodes)
    number = int(sizes.argmax()) if reference is None else groups.index(str(reference))
    return dif_table(comparison, [item.name for item in bank.measuring], groups, number)


def _key_consequences(calibration: Calibration, persons: pl.DataFrame, booklet: Booklet, notice: Notice) -> Notice:
    standard, margin = calibration.bank.standard, None
    if standard:
        needed = (
            persons["cut_score"] if "cut_score" in persons else raw_cuts(booklet.form, calibration.bank, standard)[0]
        )
        margin = (persons["raw_score"] - needed).to_numpy()
    return with_consequences(notice, calibration.responses, calibration.fit, margin)


def analyze(
    responses: Source, model: Any = None, method: Any = None, *, reference: str | None = None, **options: Any
) -> Analysis:
    """Calibrate, measure every person, augment the subscores and check the results.

    It takes the options of `calibrate`. With a `group`, each group is compared for DIF with the
    `reference` group, which by default is the largest.

    >>> import ogive
    >>> answers = ogive.simulate({"item": list("abcdef"), "difficulty": [-1, -1, 0, 0, 1, 1]}, 300, seed=1)
    >>> analyze(answers, cut_score=4).persons.filter(raw_score=4)["passed"].all()
    True
    """
    calibration = calibrate(responses, model, method, **options)
    read, bank, fit = calibration.responses, calibration.bank, calibration.fit
    notices = list(calibration.notices)
    with serial_blas():
        progress.report("Measuring the persons")
        persons = _persons(calibration)
        booklets = common_booklets(read, bank)
        table = score_tables(booklets, bank, float(fit.sizes.sum()))
        progress.report("Checking the model")
        dependence = calibration.residuals.dependence()
        comparison, richer = richer_model(fit, calibration.curve_fit, fit.job.stride)
        dif = _dif(calibration, reference)
        marks = pass_marks(bank, persons, read.weights, booklets, calibration.curve_fit) if bank.standard else None
    notices = [
        _key_consequences(calibration, persons, booklets[0], n) if n.code == "suspect_key" else n for n in notices
    ]
    notices += dependence.notices({item.name: item.subscale for item in bank.items})
    notices += [*richer, *Tally().plus(persons, bank).notices]
    if dif is not None:
        notices += dif_notices(dif)
    elif read.groups:
        notices.append(
            Notice(
                "one_group", f"Everyone is in group {listing(read.groups)}, so there is no DIF table.", level=Level.NOTE
            )
        )
    options_table = option_table(read, fit, persons["theta"].to_numpy()) if fit.options else None
    return Analysis(
        calibration, persons, table, booklets, options_table, dependence, dif, marks, comparison, ranked(notices)
    )
