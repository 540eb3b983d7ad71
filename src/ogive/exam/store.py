"""An exam in its database. A candidate's state and its log entries are committed together, or not at all."""

import hashlib
import json
import secrets
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import sqlalchemy as sa

from ogive import saved
from ogive.exam import schema
from ogive.exam.database import Database, connect, file_of, migrate, name_of, reachable, revision_of, url_of
from ogive.exam.inputs import Question
from ogive.exam.sitting import Candidate, Event, Paper, Sitting, Stage
from ogive.mastery.plan import Plan
from ogive.notices import InputError, listing

PEOPLE = schema.candidates
BY_LINK = PEOPLE.select().where(PEOPLE.c.link_hash == sa.bindparam("link"))
BY_LINK_LOCKED = BY_LINK.with_for_update()
UPDATE = PEOPLE.update().where(PEOPLE.c.id == sa.bindparam("whose"))
APPEND = schema.log.insert().inline()


def digest(text: str) -> str:
    """The SHA-256 of some text."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def new_token() -> str:
    """The secret part of a link: 160 random bits, in letters and digits that survive any mail program."""
    return secrets.token_hex(20)


def encode(value: object) -> str:
    """Compact JSON, with records as their fields."""
    return json.dumps(value, default=vars, separators=(",", ":"))


def candidate_of(row: Any) -> Candidate:
    """A candidate from their row."""
    sittings = [
        Sitting(**own | {"stages": [Stage(**stage) for stage in own["stages"]]}) for own in json.loads(row.sittings)
    ]
    return Candidate(row.id, row.name, row.extra_time, sittings)


def append(connection: sa.Connection, entries: Iterable[tuple[str | None, Event]]) -> None:
    """Add events to the log."""
    if rows := [{"candidate": name, "event": encode(event)} for name, event in entries]:
        connection.execute(APPEND, rows)


def keep(connection: sa.Connection, candidates: Sequence[Candidate]) -> None:
    """Store the candidates that have changed, with their events."""
    rows = [{"whose": c.id, "extra_time": c.extra_time, "sittings": encode(c.sittings)} for c in candidates if c.events]
    if rows:
        connection.execute(UPDATE, rows)
        append(connection, ((candidate.id, event) for candidate in candidates for event in candidate.events))


def seal_of(row: Any) -> str:
    """A fingerprint of everything that was frozen."""
    return digest(encode([row.title, row.time_limit, row.plan, row.questions]))


class Store:
    """An open exam database. Use it in a `with` block, or call `close`."""

    def __init__(self, db: Database) -> None:
        url = url_of(db)
        self.name, self.file = name_of(url), file_of(url)
        if self.file and not self.file.is_file():
            raise InputError(f"{self.name} does not exist. Make an exam with `ogive exam create`.")
        self.engine = connect(url)
        self._reader = self.engine.execution_options(reading=True)
        # SQLite makes a blocked writer sleep and poll. Queueing on a lock keeps the slowest requests fast.
        self._turn: AbstractContextManager[object] = threading.Lock() if self.file else nullcontext()
        with reachable(url), self.engine.begin() as connection:
            if revision_of(connection) is None:
                raise InputError(f"{self.name} holds no exam. Make one with `ogive exam create`.")
            migrate(connection)
            row = connection.execute(schema.exam.select()).one()
        plan = saved.restore(Plan, saved.parse(row.plan, self.name), self.name)
        questions = {fields["item"]: Question(**fields) for fields in json.loads(row.questions)}
        self.paper, self.base_url, self.seal = (
            Paper(row.title, row.time_limit, plan, questions),
            row.base_url,
            seal_of(row),
        )

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the connections."""
        self.engine.dispose()

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that is durable once the block ends."""
        with self._turn, self.engine.begin() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """A connection that sees one moment of the database, and holds up no writer."""
        reader = self._reader if self.file else self._reader.execution_options(isolation_level="REPEATABLE READ")
        with reader.connect() as connection:
            yield connection

    def find(self, token: str) -> Candidate | None:
        """The holder of a link."""
        with self._reader.connect() as connection:
            row = connection.execute(BY_LINK, {"link": digest(token)}).first()
        return candidate_of(row) if row else None

    @contextmanager
    def holder(self, token: str) -> Iterator[Candidate | None]:
        """The holder of a link, locked. What they do in the block is committed at its end."""
        with self.writing() as connection:
            row = connection.execute(BY_LINK_LOCKED, {"link": digest(token)}).first()
            candidate = candidate_of(row) if row else None
            yield candidate
            keep(connection, [candidate] if candidate else [])

    @contextmanager
    def changing(self, ids: Sequence[str] | None) -> Iterator[tuple[sa.Connection, list[Candidate]]]:
        """As `holder`, for the candidates with these ids, or for all."""
        query = PEOPLE.select().order_by(PEOPLE.c.number).with_for_update()
        with self.writing() as connection:
            found = [
                candidate_of(row)
                for row in connection.execute(query if ids is None else query.where(PEOPLE.c.id.in_(ids)))
            ]
            if unknown := sorted(set(ids or ()) - {candidate.id for candidate in found}):
                raise InputError(f"{self.name} has no candidate with the id {listing(unknown)}.")
            yield connection, found
            keep(connection, found)


def everyone(connection: sa.Connection) -> list[Candidate]:
    """All the candidates, in the order in which they were added."""
    return [candidate_of(row) for row in connection.execute(PEOPLE.select().order_by(PEOPLE.c.number))]
