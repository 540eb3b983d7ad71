"""What an organiser does: create an exam, and look after its candidates."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import polars as pl
import sqlalchemy as sa

from ogive import saved
from ogive.data.banks import saved_path
from ogive.data.formats import reading
from ogive.data.options import several
from ogive.data.tables import Source
from ogive.exam import schema
from ogive.exam.database import Database, connect, file_of, migrate, name_of, reachable, url_of
from ogive.exam.inputs import extra_minutes, read_candidates, read_questions
from ogive.exam.sitting import Sitting
from ogive.exam.store import PEOPLE, Store, append, digest, encode, new_token, seal_of
from ogive.mastery.plan import Plan
from ogive.notices import InputError, Level, Notice, check_choice, check_number, listing, notice_about, warn
from ogive.output import write_table

Links = str | os.PathLike[str]


@contextmanager
def _new_file(path: Path, what: str) -> Iterator[None]:
    """Make an empty file that only its owner can read, and remove it again if the block fails."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600, exist_ok=False)
    except OSError as error:
        cause = (
            "exists already, and is never overwritten" if os.path.lexists(path) else f"cannot be made: {error.strerror}"
        )
        raise InputError(f"{path} {cause}. Choose another name for {what}.") from None
    try:
        yield
    except BaseException:
        path.unlink()
        raise


def _write_links(path: Path, ids: Sequence[str], base_url: str) -> tuple[pl.DataFrame, list[str]]:
    """Write new links for some candidates, and return them with their hashes. Only this file ever holds them."""
    check_choice("The suffix of --links", path.suffix.lower(), (".csv", ".xlsx"))
    tokens = [new_token() for _ in ids]
    links = pl.DataFrame({"id": ids, "path": [f"/e/{token}" for token in tokens]})
    links = links.with_columns(url=base_url.rstrip("/") + pl.col("path"))
    write_table(links, path)
    with path.open("rb+") as file:
        os.fsync(file.fileno())
    return links, [digest(token) for token in tokens]


def _enrol(
    connection: sa.Connection, people: Sequence[tuple[str, str, float]], path: Path, base_url: str
) -> pl.DataFrame:
    if known := sorted(set(connection.scalars(sa.select(PEOPLE.c.id))) & {person[0] for person in people}):
        raise InputError(
            f"The exam has {listing(known)} already. List only new candidates, or use `ogive exam reissue`."
        )
    links, hashes = _write_links(path, [person[0] for person in people], base_url)
    rows = [
        {"id": id, "name": name, "extra_time": extra, "link_hash": hashed, "sittings": encode([Sitting()])}
        for (id, name, extra), hashed in zip(people, hashes, strict=True)
    ]
    connection.execute(PEOPLE.insert(), rows)
    append(
        connection,
        ((id, {"event": "extend", "time": time.time(), "attempt": 1, "minutes": extra}) for id, _, extra in people),
    )
    return links


def _plan_of(source: Any) -> Plan:
    if isinstance(plan := getattr(source, "plan", source), Plan):
        return plan
    if not (path := saved_path(source)):
        raise InputError("The plan must be a plan.json that `ogive design` wrote.")
    with reading(path):
        return saved.restore(Plan, saved.read_document(path), str(path))


def create(
    plan: Any,
    questions: Source,
    candidates: Source,
    db: Database,
    links: Links,
    *,
    title: str = "Mastery test",
    time_limit: float | None = None,
    base_url: str = "http://127.0.0.1:8000",
) -> pl.DataFrame:
    """Freeze a plan and its questions in a new database, and write each candidate's link to a new file.

    `time_limit` is in minutes. `base_url` is where candidates will reach the server. Returns the links.
    """
    if time_limit is not None:
        check_number("--time-limit", time_limit, 0.001, 100_000)
    if not base_url.startswith(("http://", "https://")):
        raise InputError(f"--base-url is {base_url!r}, but must start with https:// or http://.")
    plan, url = _plan_of(plan), url_of(db)
    (frozen, notices), people = read_questions(questions, plan), read_candidates(candidates, time_limit)
    if time_limit is None:
        notices += notice_about(
            (id for id, _, extra in people if extra),
            "no_time_limit",
            "{} have extra time, but there is no --time-limit.",
        )
    row = {
        "title": title,
        "time_limit": time_limit and float(time_limit),
        "plan": saved.to_json(plan),
        "questions": encode(frozen),
    }
    with ExitStack() as stack:
        engine = connect(url)
        if file := file_of(url):
            stack.enter_context(_new_file(file, "--db"))
        stack.callback(engine.dispose)
        stack.enter_context(_new_file(Path(links), "--links"))
        with reachable(url):
            if file:
                with closing(engine.raw_connection()) as raw:
                    raw.execute("PRAGMA journal_mode = WAL")
            with engine.begin() as connection:
                if set(sa.inspect(connection).get_table_names()) & {schema.VERSION_TABLE, *schema.metadata.tables}:
                    raise InputError(
                        f"{name_of(url)} holds an exam already, which is never overwritten. Choose another --db."
                    )
                migrate(connection)
                connection.execute(schema.exam.insert(), row | {"id": 1, "base_url": base_url})
                append(
                    connection,
                    [(None, {"event": "create", "time": time.time(), "seal": seal_of(SimpleNamespace(**row))})],
                )
                table = _enrol(connection, people, Path(links), base_url)
    warn(notices, Level.NOTE)
    return table


def add(candidates: Source, db: Database, links: Links) -> pl.DataFrame:
    """Add candidates to an exam, and write their links to a new file."""
    with Store(db) as store:
        people = read_candidates(candidates, store.paper.time_limit)
        with _new_file(Path(links), "--links"), store.writing() as connection:
            return _enrol(connection, people, Path(links), store.base_url)


def _ids(ids: Any, everyone: bool = False) -> list[str] | None:
    if bool(several(ids)) == everyone:
        raise InputError(
            "Name the candidates by their ids" + ", or pass --all, but not both." * everyone + "." * (not everyone)
        )
    return None if everyone else [str(name) for name in several(ids)]


def reissue(ids: Any, db: Database, links: Links) -> pl.DataFrame:
    """Give candidates new links, in a new file. Their old links stop working, and their sittings carry on."""
    with Store(db) as store, _new_file(Path(links), "--links"), store.changing(_ids(ids)) as (connection, found):
        table, hashes = _write_links(Path(links), [candidate.id for candidate in found], store.base_url)
        for candidate, hashed in zip(found, hashes, strict=True):
            connection.execute(PEOPLE.update().where(PEOPLE.c.id == candidate.id), {"link_hash": hashed})
            candidate.record(store.paper, "reissue", time.time())
        return table


def extend(ids: Any, db: Database, minutes: float | str, *, everyone: bool = False) -> None:
    """Set candidates' extra time, in minutes or as "25%". For `everyone`, it is added to what each has."""
    with Store(db) as store, store.changing(_ids(ids, everyone)) as (_, found):
        if store.paper.time_limit is None:
            raise InputError(f"The exam in {store.name} has no time limit to extend.")
        extra = extra_minutes(minutes, store.paper.time_limit, "--minutes")
        for candidate in found:
            candidate.record(store.paper, "extend", time.time(), minutes=extra + candidate.extra_time * everyone)
    over = (candidate.id for candidate in found if candidate.sitting.decision and not everyone)
    warn(
        notice_about(over, "sitting_over", "The sitting of {} is over, so the extra time applies only to a retake."),
        Level.NOTE,
    )


def close(ids: Any, db: Database, *, everyone: bool = False) -> list[str]:
    """End open sittings as if their time had run out. Returns the ids of those that were open."""
    with Store(db) as store, store.changing(_ids(ids, everyone)) as (_, found):
        for candidate in (ended := [candidate for candidate in found if candidate.sitting.open]):
            candidate.record(store.paper, "closed", time.time())
    return [candidate.id for candidate in ended]


def retake(ids: Any, db: Database) -> list[Notice]:
    """Let candidates who failed sit again, through the same link. Returns a notice if testlets may repeat."""
    repeating = []
    with Store(db) as store, store.changing(_ids(ids)) as (_, found):
        plan = store.paper.plan
        for candidate in found:
            candidate.expire(store.paper, time.time())
            if candidate.sitting.decision != "fail":
                state = "has passed" if candidate.sitting.decision else "has not finished their sitting"
                raise InputError(f"Candidate {candidate.id} {state}. Only a candidate who failed can retake.")
            seen = candidate.seen()
            if any(
                sum(not seen[plan.testlets[n].name] for n in own) <= last - first
                for (first, last), own in plan.tiers.items()
            ):
                repeating.append(candidate.id)
            candidate.record(store.paper, "retake", time.time())
    message = "The pool has too few unseen testlets for a full retake by {}. After the unseen, some may repeat."
    warn(notices := notice_about(repeating, "retake_repeats", message), Level.NOTE)
    return notices
