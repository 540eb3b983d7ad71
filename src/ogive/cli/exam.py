"""The commands that run an exam."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from ogive.cli.console import say, telling
from ogive.cli.options import Format
from ogive.notices import counted

app = App(name="exam", help="Deliver a mastery test in a browser.")

Db = Annotated[str, Parameter(help="A SQLite file, or a postgresql:// URL.", env_var="OGIVE_EXAM_DB")]
Ids = Annotated[tuple[str, ...], Parameter(name="id", help="The candidates' ids.", json_list=False)]
Links = Annotated[Path, Parameter(help="A new CSV or xlsx file for the links. Keep it secret.")]
Everyone = Annotated[bool, Parameter(name="--all", help="Every candidate.")]


@app.command
def create(
    plan: Path,
    *,
    questions: Path,
    candidates: Path,
    db: Db,
    links: Links,
    title: str = "Mastery test",
    time_limit: float | None = None,
    base_url: str = "http://127.0.0.1:8000",
) -> None:
    """Freeze a plan and its questions in a new database, and write each candidate's link.

    Args:
        plan: A plan.json.
        questions: A table with item, stem, option_a, option_b... and key.
        candidates: A table with id and, if you like, name and extra_time.
        title: Shown on every page.
        time_limit: In minutes, for the whole sitting.
        base_url: Where candidates will reach the server.
    """
    from ogive import exam

    with telling():
        made = exam.create(
            plan, questions, candidates, db, links, title=title, time_limit=time_limit, base_url=base_url
        )
    say(f"Created the exam for {counted(made.height, 'candidate')}. Send each their own link from {links}")


@app.command
def serve(*, db: Db, host: str = "127.0.0.1", port: int = 8000, workers: int = 1) -> None:
    """Serve the exam until interrupted.

    Args:
        host: The address to listen on. Keep it on loopback, behind a proxy that adds TLS.
        port: The port to listen on.
        workers: Server processes. More than one needs PostgreSQL.
    """
    from ogive import exam

    exam.serve(db, host, port, workers)


@app.command
def add(*, candidates: Path, db: Db, links: Links) -> None:
    """Add candidates.

    Args:
        candidates: A table of the new candidates.
    """
    from ogive import exam

    say(f"Added {counted(exam.add(candidates, db, links).height, 'candidate')}. Their links are in {links}")


@app.command
def reissue(ids: Ids, *, db: Db, links: Links) -> None:
    """Give candidates new links. Their old ones stop working."""
    from ogive import exam

    say(f"Wrote {counted(exam.reissue(ids, db, links).height, 'new link')} to {links}")


@app.command
def extend(ids: Ids = (), *, db: Db, minutes: str, everyone: Everyone = False) -> None:
    """Set candidates' extra time. With --all, add to everyone's.

    Args:
        minutes: Minutes, or a percentage of the limit such as 25%.
    """
    from ogive import exam

    with telling():
        exam.extend(ids, db, minutes, everyone=everyone)
    say("The extra time is set.")


@app.command
def close(ids: Ids = (), *, db: Db, everyone: Everyone = False) -> None:
    """End open sittings, as if their time had run out."""
    from ogive import exam

    say(f"Ended {counted(len(exam.close(ids, db, everyone=everyone)), 'sitting')}.")


@app.command
def retake(ids: Ids, *, db: Db) -> None:
    """Let candidates who failed sit again, through the same link."""
    from ogive import exam

    with telling():
        exam.retake(ids, db)
    say("The retake is open, through the same link.")


@app.command
def status(*, db: Db, candidates: bool = False) -> None:
    """Show progress, and how often each testlet has been seen.

    Args:
        candidates: List every candidate too.
    """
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


@app.command
def verify(*, db: Db) -> int:
    """Replay every decision from the log. The status is 1 if anything differs."""
    from ogive import exam

    found = exam.verify(db)
    for fault in found.faults:
        say(fault)
    verdict = counted(len(found.faults), "fault") if found.faults else "all agree"
    print(f"Replayed {counted(found.decisions, 'decision')}: {verdict}.")
    return int(bool(found.faults))


@app.command
def export(*, db: Db, out: Path, format: Format = "csv") -> None:
    """Write the results, and the responses as `ogive analyze` takes them.

    Args:
        out: The folder for the results.
        format: Of the tables.
    """
    from ogive import exam

    with telling():
        exam.export(db, out, format)
    say(f"Wrote {out / f'results.{format}'}")
