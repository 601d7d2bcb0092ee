"""A fresh PostgreSQL database for one test."""

import os
from uuid import uuid4

import pytest
from sqlalchemy import create_engine, make_url, text


@pytest.fixture
def postgres():
    """Call it for the URL of a new database."""
    made, server = [], os.environ.get("AUTOGRADER_TEST_POSTGRES")

    def run(statement):
        engine = create_engine(server, isolation_level="AUTOCOMMIT")
        with engine.connect() as db:
            db.execute(text(statement))
        engine.dispose()

    def new():
        if not server:
            pytest.skip("needs a server: export AUTOGRADER_TEST_POSTGRES=$(.ci/postgres)")
        made.append(f"test_{uuid4().hex}")
        run(f"CREATE DATABASE {made[-1]}")
        return make_url(server).set(database=made[-1]).render_as_string(hide_password=False)

    yield new
    for name in made:
        run(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def databases(request, postgres):
    """The lines of configuration that put the record and the gradebook on each kind."""
    if request.param == "sqlite":
        return []
    return [f"c.Autograder.db_url = {postgres()!r}", f"c.CourseDirectory.db_url = {postgres()!r}"]
