"""Connecting to SQLite or PostgreSQL, and bringing the schema up to date."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from ogive.exam.schema import REVISION, VERSION_TABLE
from ogive.notices import InputError

Database = str | os.PathLike[str]
"""A SQLite file's path, or a database URL."""


def url_of(db: Database) -> sa.URL:
    """The URL for a database."""
    if "://" not in str(db):
        return sa.URL.create("sqlite", database=str(Path(db).expanduser().absolute()))
    try:
        url = sa.make_url(str(db))
    except (sa.exc.ArgumentError, ValueError):
        raise InputError("--db is not a database URL, such as postgresql://user@host/name.") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError(f"--db is {url}, but must be a SQLite file or a postgresql:// URL.")
    return url


def file_of(url: sa.URL) -> Path | None:
    """The file of a SQLite database."""
    return Path(str(url.database)) if url.get_backend_name() == "sqlite" else None


def name_of(url: sa.URL) -> str:
    """A database's name for a message, without any password."""
    return str(file_of(url) or url.set(query={}))


def _prepare_sqlite(connection: Any, record: object) -> None:
    connection.isolation_level = None
    connection.execute("PRAGMA synchronous = FULL")


def _begin_sqlite(connection: sa.Connection) -> None:
    """A writer takes its lock at once, since two that both read first could not both go on."""
    connection.exec_driver_sql("BEGIN" if connection.get_execution_options().get("reading") else "BEGIN IMMEDIATE")


def connect(url: sa.URL) -> sa.Engine:
    """An engine whose commits are durable, and whose errors show no stored values."""
    if file_of(url) is None:
        options = {"connect_timeout": 10, "options": f"{url.query.get('options', '')} -c synchronous_commit=on"}
        return sa.create_engine(url, hide_parameters=True, pool_pre_ping=True, pool_size=8, connect_args=options)
    engine = sa.create_engine(url, hide_parameters=True, pool_size=8, connect_args={"timeout": 30})
    sa.event.listen(engine, "connect", _prepare_sqlite)
    sa.event.listen(engine, "begin", _begin_sqlite)
    return engine


@contextmanager
def reachable(url: sa.URL) -> Iterator[None]:
    """Turn a failure to open a database into a refusal."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        raise InputError(f"{name_of(url)} cannot be used as a database: {str(error.orig).splitlines()[0]}") from None


def revision_of(connection: sa.Connection) -> str | None:
    """The version of an exam database's schema; None if it holds no exam."""
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(sa.select(sa.column("version_num")).select_from(sa.table(VERSION_TABLE)))


def migrate(connection: sa.Connection) -> None:
    """Make the schema, or bring it up to date."""
    if revision_of(connection) == REVISION:
        return
    from alembic import command, util
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except util.CommandError:
        raise InputError(f"{name_of(connection.engine.url)} was made by a newer ogive. Upgrade ogive.") from None
