"""Scoring with a bank that is calibrated already."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

import polars as pl

from ogive import limits, progress
from ogive.analysis.calibrate import Options
from ogive.analysis.cuts import Cuts
from ogive.analysis.records import provenance, reading_record, standard_record
from ogive.data.banks import as_bank
from ogive.data.reading import as_responses
from ogive.data.responses import Responses
from ogive.data.tables import Source, files_of
from ogive.items.bank import Estimator, ItemBank
from ogive.items.models import ItemModel
from ogive.notices import InputError, Level, Notice, check_choice, notice_about, ranked, warn
from ogive.output import Folder, Format, Rows, write_results
from ogive.scoring.forms import Form
from ogive.scoring.measures import ESTIMATORS
from ogive.scoring.persons import Scorer, aligned
from ogive.scoring.tally import Tally
from ogive.subscores.scores import Subscorer
from ogive.values import record


def _with_estimator(bank: ItemBank, estimator: Estimator | None) -> ItemBank:
    check_choice("--estimator", estimator or bank.estimator, ESTIMATORS)
    return bank if estimator in (None, bank.estimator) else replace(bank, estimator=estimator or bank.estimator)


@record
class Scoring:
    """Some responses, ready to be scored with a bank."""

    responses: Responses
    bank: ItemBank
    files: tuple[Path, ...]
    changes: tuple[Notice, ...]

    @classmethod
    def of(
        cls,
        responses: Source,
        bank: Source,
        estimator: Estimator | None = None,
        model: str | ItemModel | None = None,
        scaling: float = 1.0,
        **options: Unpack[Options],
    ) -> "Scoring":
        """Read the responses as the bank's own were read."""
        cuts, original = Cuts.taken_from(options), as_bank(bank, model, scaling)
        known = _with_estimator(original, estimator)
        read = as_responses(responses, options, known)
        read = aligned(read, known) if read is responses else read
        standard = cuts.settle(known, known.standard, read)[0]
        present = {item.name for item in read.items}
        unscored = (item.name for item in known.items if not item.scored and item.name in present)
        changes = notice_about(unscored, "unscored_items", "Unscored in the bank, and so in no score: {}.", Level.NOTE)
        if known is not original and standard and standard.basis == "theta" and not cuts.given:
            message = f"The bank's pass mark was set for {original.estimator} measures, so some decisions may differ."
            changes.append(Notice("estimator_changed", message))
        if known.population is None and known.estimator in ("eap", "map"):
            changes.append(
                Notice("assumed_population", "The bank has no population, so the prior is N(0, 1).", level=Level.NOTE)
            )
        files = (*read.files, *files_of(bank), *files_of(cuts.cut_ratings))
        return cls(
            read, known if standard == known.standard else replace(known, standard=standard), files, tuple(changes)
        )

    def persons(self) -> Iterator[pl.DataFrame]:
        """persons.csv, a block at a time."""
        progress.report("Measuring the persons")
        return self.responses.blocks.map(Scorer.of(self.responses, self.bank))

    def subscores(self) -> Iterator[pl.DataFrame]:
        """subscores.csv, a block of persons at a time."""
        assert self.bank.subscores is not None
        return self.responses.blocks.map(Subscorer.of(self.responses, self.bank.subscores))

    def write(self, folder: Folder, format: Format = "csv", candidate_reports: bool = False) -> tuple[Notice, ...]:
        """Write the persons, a block at a time, with any subscores and summary.json. Returns the notices."""
        bank, read, tally = self.bank, self.responses, Tally()
        texts: dict[str, str | Iterable[tuple[str, str]]] = {}
        if candidate_reports:
            from ogive.report.candidates import candidate_pages

            limits.CANDIDATE_PAGES.check(read.n_persons, "--candidate-reports")
            subscores = pl.concat(self.subscores()) if bank.subscores else None
            texts["candidates"] = candidate_pages(bank, pl.concat(self.persons()), subscores)

        def tallied(pieces: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
            for piece in pieces:
                tally.plus(piece, bank)
                yield piece

        def notices() -> tuple[Notice, ...]:
            return ranked([*read.notices, *self.changes, *tally.notices])

        def summary() -> dict[str, object]:
            return {
                "n_persons": read.n_persons,
                "n_items": read.n_items,
                **({"pass_rate": tally.passed / tally.decided if tally.decided else None} if bank.standard else {}),
                **standard_record(bank.standard),
                "notices": notices(),
                "settings": {"estimator": bank.estimator, "scaling": bank.scaling, "blank": read.policy.blank},
                **reading_record(read),
                **provenance(self.files),
            }

        tables: dict[str, Rows | None] = {
            "persons": partial(tallied, self.persons()),
            "subscores": self.subscores if bank.subscores else None,
        }
        write_results(folder, "score", tables, texts, summary, self.files, format)
        return notices()


def score(
    responses: Source,
    bank: Source,
    estimator: Estimator | None = None,
    *,
    subscores: bool = False,
    model: str | ItemModel | None = None,
    scaling: float = 1.0,
    **options: Unpack[Options],
) -> pl.DataFrame:
    """Score people with a bank, as persons.csv or, with `subscores`, as subscores.csv.

    Items are matched by name, and the bank's keys, codes, blank policy, estimator and pass mark apply. A
    person's result never depends on who else is scored. `model` and `scaling` describe a bank given as a
    table. The reading and pass mark options are those of `calibrate`. Notices come as `NoticeWarning`.

    >>> bank = {"item": ["Q1", "Q2"], "difficulty": [-1.0, 1.0]}
    >>> score({"id": ["a"], "Q2": [0], "Q1": [1]}, bank).select("raw_score", pl.col("theta").abs().round(3)).row(0)
    (1, 0.0)
    """
    scoring = Scoring.of(responses, bank, estimator, model, scaling, **options)
    if subscores and scoring.bank.subscores is None:
        raise InputError("The bank has no subscore model. Calibrate with subscales in the items table.")
    warn([*scoring.responses.notices, *scoring.changes], Level.CAUTION)
    return pl.concat(scoring.subscores() if subscores else scoring.persons())


def score_table(bank: Source, estimator: Estimator | None = None, *, form: str | None = None) -> pl.DataFrame:
    """The measure and the EAP for every raw score on a bank's items, or on one of its named forms.

    Under the Rasch model these are the measures that persons get. Under others, persons are measured by
    their whole pattern, and the table says what the raw score alone implies.

    >>> table = score_table({"item": ["Q1", "Q2", "Q3"], "difficulty": [-1, 0, 1]})
    >>> table["theta"].round(2).to_list()
    [-2.29, -0.64, 0.64, 2.29]
    """
    known = _with_estimator(as_bank(bank), estimator)
    return Form(known.form(form)).table(known.estimator, known.prior)
