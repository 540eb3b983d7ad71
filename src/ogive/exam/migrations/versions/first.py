"""The first schema. The database itself refuses to change the log or the frozen exam."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    """Make the tables and their guards."""

    def required(*names: str, unique: bool = False) -> list[sa.Column[str]]:
        return [sa.Column(name, sa.Text, nullable=False, unique=unique) for name in names]

    key = sa.Column("id", sa.Integer, primary_key=True, autoincrement=False)
    op.create_table(
        "exam", key, sa.Column("time_limit", sa.Double), *required("title", "base_url", "plan", "questions")
    )
    number, extra = (
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("extra_time", sa.Double, nullable=False),
    )
    op.create_table(
        "candidates", number, extra, *required("id", "link_hash", unique=True), *required("name", "sittings")
    )
    entry = sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)
    op.create_table("log", entry, sa.Column("candidate", sa.Text), *required("event"))
    if op.get_bind().dialect.name == "sqlite":
        changes, action = ["UPDATE", "DELETE"], "BEGIN SELECT RAISE(ABORT, 'this table is append-only'); END"
    else:
        changes, action = ["UPDATE", "DELETE", "TRUNCATE"], "EXECUTE FUNCTION ogive_refuse()"
        op.execute(
            "CREATE OR REPLACE FUNCTION ogive_refuse() RETURNS trigger LANGUAGE plpgsql AS "
            "$$ BEGIN RAISE EXCEPTION 'this table is append-only'; END $$"
        )
    for table in ("exam", "log"):
        for change in changes:
            op.execute(f"CREATE TRIGGER {table}_no_{change.lower()} BEFORE {change} ON {table} {action}")
