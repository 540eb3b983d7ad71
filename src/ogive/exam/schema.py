"""The tables of an exam database. The migrations make them, and a test holds the two together."""

import sqlalchemy as sa

REVISION = "1"
VERSION_TABLE = "ogive_version"

metadata = sa.MetaData()
exam = sa.Table(
    "exam",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("time_limit", sa.Double),
    sa.Column("base_url", sa.Text, nullable=False),
    sa.Column("plan", sa.Text, nullable=False),
    sa.Column("questions", sa.Text, nullable=False),
)
candidates = sa.Table(
    "candidates",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("link_hash", sa.Text, nullable=False, unique=True),
    sa.Column("extra_time", sa.Double, nullable=False),
    sa.Column("sittings", sa.Text, nullable=False),
)
log = sa.Table(
    "log",
    metadata,
    sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("candidate", sa.Text),
    sa.Column("event", sa.Text, nullable=False),
)
