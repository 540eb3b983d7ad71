"""The commands that calibrate, score and link."""

from pathlib import Path
from typing import Any

import click

import ogive
from ogive.cli import options
from ogive.cli.console import say, tell
from ogive.cli.options import PATH, Command, option

RESPONSES = "RESPONSES is a table with a row for each person and a column for each item, or a folder of parts."


def check_out(out: Path, command: str, *sources: Any) -> None:
    """Refuse an output folder before the work is done, not after."""
    from ogive.data.tables import files_of
    from ogive.output import check_folder

    check_folder(out, command, [file for source in sources if isinstance(source, Path) for file in files_of(source)])


@click.command(cls=Command, epilog=RESPONSES)
@click.argument("responses", type=PATH)
@options.output
@option("--reference", str, "The group that others are compared with for DIF. By default the largest.")
@options.candidate_reports
@options.reading
@options.model
@options.cuts
def analyze(out: Path, format: Any, candidate_reports: bool = False, **given: Any) -> None:
    """Calibrate, measure, augment the subscores and write a report."""
    check_out(out, "analyze", *given.values())
    found = ogive.analyze(**given)
    found.write(out, format, candidate_reports)
    tell(found.notices)
    passed = f" {found.summary['pass_rate']:.1%} passed." if found.pass_marks else ""
    say(
        f"Analysed {found.persons.height:,} people and {found.items.height:,} items.{passed} Open {out / 'report.html'}"
    )


@click.command(cls=Command, epilog=RESPONSES)
@click.argument("responses", type=PATH)
@options.output
@options.reading
@options.model
@options.cuts
def calibrate(out: Path, format: Any, **given: Any) -> None:
    """Write only the items' table, the bank and the summary."""
    check_out(out, "calibrate", *given.values())
    found = ogive.calibrate(**given)
    found.write(out, format)
    tell(found.notices)
    say(f"Calibrated {len(found.bank.measuring):,} items. The bank is {out / 'bank.json'}")


@click.command(cls=Command, epilog=RESPONSES)
@click.argument("responses", type=PATH)
@option("--bank", PATH, "A bank.json, or a table of item parameters.", required=True)
@options.output
@option("--estimator", options.ESTIMATORS, "By default the bank's own.")
@options.bank_table
@options.candidate_reports
@options.reading
@options.cuts
def score(out: Path, format: Any, candidate_reports: bool = False, **given: Any) -> None:
    """Score people with a saved bank, exactly as on the day."""
    from ogive.analysis.score import Scoring

    check_out(out, "score", *given.values())
    found = Scoring.of(**given)
    tell(found.write(out, format, candidate_reports))
    say(f"Scored {found.responses.n_persons:,} people. See {out / f'persons.{format}'}")


@click.command(cls=Command)
@click.argument("bank", type=PATH)
@option("--to", PATH, "The bank whose scale and pass mark are kept.", required=True)
@options.output
@option(
    "--method",
    ("stocking-lord", "haebara", "mean-sigma"),
    "How the common items set the link. By default stocking-lord.",
)
@option("--unanchor", str, "A common item to leave out. Repeat for several.", repeat=True)
def link(out: Path, format: Any, **given: Any) -> None:
    """Put a new BANK on another's scale, with its pass mark."""
    found = ogive.link(**given)
    found.write(out, format)
    tell(found.notices)
    say(f"Old theta = {found.shift:.4f} + {found.stretch:.4f} x new theta. The linked bank is {out / 'bank.json'}")


@click.command(cls=Command)
@click.argument("folder", type=PATH)
def example(folder: Path) -> None:
    """Write the sample files to a FOLDER."""
    from ogive.examples import write_example

    write_example(folder)
    say(f"Wrote the samples. Try: ogive analyze {folder}/responses.csv --items {folder}/items.csv --out results")


COMMANDS = (example, analyze, calibrate, score, link)
