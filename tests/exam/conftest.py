import os
import uuid

import pytest
import sqlalchemy as sa

from ogive.exam.database import url_of


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        yield tmp_path / "exam.db"
        return
    if "OGIVE_TEST_POSTGRES" not in os.environ:
        pytest.skip("OGIVE_TEST_POSTGRES does not give the URL of a PostgreSQL server for tests")
    url, name = url_of(os.environ["OGIVE_TEST_POSTGRES"]), f"ogive_{uuid.uuid4().hex}"
    with sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
