"""The commands that calibrate, score and link."""

from pathlib import Path
from typing import Any, Literal

import ogive
from ogive.cli.console import say, tell
from ogive.cli.options import Codes, Cuts, Estimator, Format, Model, Reading, keywords


def check_out(out: Path, command: str, *sources: Any) -> None:
    """Refuse an output folder before the work is done, not after."""
    from ogive.data.tables import files_of
    from ogive.output import check_folder

    check_folder(out, command, [file for source in sources if isinstance(source, Path) for file in files_of(source)])


def analyze(
    responses: Path,
    *,
    out: Path,
    format: Format = "csv",
    reference: str | None = None,
    candidate_reports: bool = False,
    reading: Reading | None = None,
    model: Model | None = None,
    cuts: Cuts | None = None,
) -> None:
    """Calibrate the items, measure every person, augment the subscores and write a report.

    Args:
        responses: A table with a row for each person and a column for each item, or a folder of parts.
        out: The folder for the results.
        format: Of the result tables.
        reference: The group that others are compared with for DIF. By default the largest.
        candidate_reports: Also write a printable page for each person.
    """
    options = keywords(reading, model, cuts)
    check_out(out, "analyze", responses, *options.values())
    found = ogive.analyze(responses, reference=reference, **options)
    found.write(out, format, candidate_reports)
    tell(found.notices)
    passed = f" {found.summary['pass_rate']:.1%} passed." if found.pass_marks else ""
    say(
        f"Analysed {found.persons.height:,} people and {found.items.height:,} items.{passed} Open {out / 'report.html'}"
    )


def calibrate(
    responses: Path,
    *,
    out: Path,
    format: Format = "csv",
    reading: Reading | None = None,
    model: Model | None = None,
    cuts: Cuts | None = None,
) -> None:
    """Calibrate the items, and write only their table, the bank and the summary.

    Args:
        responses: A table with a row for each person and a column for each item, or a folder of parts.
        out: The folder for the results.
        format: Of the table of items.
    """
    options = keywords(reading, model, cuts)
    check_out(out, "calibrate", responses, *options.values())
    found = ogive.calibrate(responses, **options)
    found.write(out, format)
    tell(found.notices)
    say(f"Calibrated {len(found.bank.measuring):,} items. The bank is {out / 'bank.json'}")


def score(
    responses: Path,
    *,
    bank: Path,
    out: Path,
    estimator: Estimator | None = None,
    model: str | None = None,
    scaling: float = 1.0,
    format: Format = "csv",
    candidate_reports: bool = False,
    reading: Reading | None = None,
    cuts: Cuts | None = None,
) -> None:
    """Score people with a saved bank, exactly as on the day.

    Args:
        responses: A table with a row for each person and a column for each item, or a folder of parts.
        bank: A bank.json, or a table of item parameters.
        out: The folder for the results.
        estimator: By default the bank's own.
        model: The model of a table's items, where its columns leave that open.
        scaling: The factor, such as 1.7, for a table's slopes.
        format: Of the result tables.
        candidate_reports: Also write a printable page for each person.
    """
    from ogive.analysis.score import Scoring

    options: Any = keywords(reading, cuts)
    check_out(out, "score", responses, bank, *options.values())
    found = Scoring.of(responses, bank, estimator, model, scaling, options)
    found.write(out, format, candidate_reports)
    tell(found.notices)
    say(f"Scored {found.responses.n_persons:,} people. See {out / f'persons.{format}'}")


def link(
    bank: Path,
    *,
    to: Path,
    out: Path,
    method: Literal["stocking-lord", "haebara", "mean-sigma"] = "stocking-lord",
    unanchor: Codes = (),
    format: Format = "csv",
) -> None:
    """Put a bank on another's scale, and carry the pass mark across.

    Args:
        bank: The new bank.
        to: The bank whose scale and pass mark are kept.
        out: The folder for the results.
        method: How the common items set the link.
        unanchor: A common item to leave out. Repeat for several.
        format: Of the result tables.
    """
    found = ogive.link(bank, to, method, unanchor=unanchor)
    found.write(out, format)
    tell(found.notices)
    say(f"Old theta = {found.shift:.4f} + {found.stretch:.4f} x new theta. The linked bank is {out / 'bank.json'}")


def example(folder: Path) -> None:
    """Write the sample files.

    Args:
        folder: Where to put them.
    """
    from ogive.examples import write_example

    write_example(folder)
    say(f"Wrote the samples. Try: ogive analyze {folder}/responses.csv --items {folder}/items.csv --out results")
