"""Runs the migrations on the connection that the caller supplies, inside its transaction."""

from alembic import context

from ogive.exam.schema import VERSION_TABLE

context.configure(context.config.attributes["connection"], version_table=VERSION_TABLE, transactional_ddl=True)
context.run_migrations()
