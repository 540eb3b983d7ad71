"""The commands that run an exam."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from ogive.cli import options
from ogive.cli.console import say, telling
from ogive.cli.options import PATH, Group, option
from ogive.notices import counted

app = Group("exam", help="Deliver a mastery test in a browser.")

database = click.option(
    "--db", required=True, envvar="OGIVE_EXAM_DB", show_envvar=True, help="A SQLite file, or a postgresql:// URL."
)
new_links = option("--links", PATH, "A new CSV or xlsx file for the links. Keep it secret.", required=True)
some_ids = options.section(
    "Options",
    click.argument("ids", nargs=-1, metavar="[ID]..."),
    option("--id", str, "Another way to name a candidate. Repeat for several.", repeat=True),
)
everyone = option("--all everyone", bool, "Every candidate.")
Ids = tuple[str, ...]


@app.command()
@click.argument("plan", type=PATH)
@option("--questions", PATH, "A table with item, stem, option_a, option_b... and key.", required=True)
@option("--candidates", PATH, "A table with id and, if you like, name and extra_time.", required=True)
@database
@new_links
@option("--title", str, "Shown on every page. By default Mastery test.")
@option("--time-limit", float, "In minutes, for the whole sitting.")
@option("--base-url", str, "Where candidates will reach the server. By default http://127.0.0.1:8000.")
def create(**given: Any) -> None:
    """Freeze a PLAN and its questions, and write candidates' links."""
    from ogive import exam

    with telling():
        made = exam.create(**given)
    say(f"Created the exam for {counted(made.height, 'candidate')}. Send each their own link from {given['links']}")


@app.command()
@database
@option("--host", str, "Keep it on loopback, behind a proxy that adds TLS. By default 127.0.0.1.")
@option("--port", int, "The port to listen on. By default 8000.")
@option("--workers", int, "Server processes. More than one needs PostgreSQL. By default 1.")
def serve(**given: Any) -> None:
    """Serve the exam until interrupted."""
    from ogive import exam

    exam.serve(**given)


@app.command()
@option("--candidates", PATH, "A table of the new candidates.", required=True)
@database
@new_links
def add(candidates: Path, db: str, links: Path) -> None:
    """Add candidates."""
    from ogive import exam

    say(f"Added {counted(exam.add(candidates, db, links).height, 'candidate')}. Their links are in {links}")


@app.command()
@some_ids
@database
@new_links
def reissue(db: str, links: Path, ids: Ids = (), id: Ids = ()) -> None:
    """Give candidates new links, in place of their old ones."""
    from ogive import exam

    say(f"Wrote {counted(exam.reissue(ids + id, db, links).height, 'new link')} to {links}")


@app.command()
@some_ids
@everyone
@database
@option("--minutes", str, "Minutes, or a percentage of the limit such as 25%.", required=True)
def extend(ids: Ids = (), id: Ids = (), **given: Any) -> None:
    """Set candidates' extra time or, with --all, add to everyone's."""
    from ogive import exam

    with telling():
        exam.extend(ids + id, **given)
    say("The extra time is set.")


@app.command()
@some_ids
@everyone
@database
def close(ids: Ids = (), id: Ids = (), **given: Any) -> None:
    """End open sittings, as if their time had run out."""
    from ogive import exam

    say(f"Ended {counted(len(exam.close(ids + id, **given)), 'sitting')}.")


@app.command()
@some_ids
@database
def retake(db: str, ids: Ids = (), id: Ids = ()) -> None:
    """Let candidates who failed sit again, through the same link."""
    from ogive import exam

    with telling():
        exam.retake(ids + id, db)
    say("The retake is open, through the same link.")


@app.command()
@database
@option("--candidates", bool, "List every candidate too.")
def status(db: str, candidates: bool = False) -> None:
    """Show progress, and how often each testlet has been seen."""
    import polars as pl

    from ogive import exam
    from ogive.exam.overview import STATES

    found = exam.status(db)
    states = Counter(found.candidates["state"])
    print(f"{counted(states.total(), 'candidate')}: " + ", ".join(f"{states[state]:,} {state}" for state in STATES))
    with pl.Config(
        tbl_rows=-1,
        tbl_hide_dataframe_shape=True,
        tbl_hide_column_data_types=True,
        tbl_formatting="NOTHING",
        float_precision=2,
        fmt_str_lengths=80,
    ):
        print(found.exposure, *[found.candidates] * candidates, sep="\n\n")


@app.command()
@database
def verify(db: str) -> int:
    """Replay every decision from the log. The status is 1 if anything differs."""
    from ogive import exam

    found = exam.verify(db)
    for fault in found.faults:
        say(fault)
    verdict = counted(len(found.faults), "fault") if found.faults else "all agree"
    print(f"Replayed {counted(found.decisions, 'decision')}: {verdict}.")
    return int(bool(found.faults))


@app.command()
@database
@options.output
def export(db: str, out: Path, format: Any) -> None:
    """Write the results, and the responses for `ogive analyze`."""
    from ogive import exam

    with telling():
        exam.export(db, out, format)
    say(f"Wrote {out / f'results.{format}'}")
