"""Damage gets a message that names the file, and changes nothing."""

import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from autograder.course import state
from autograder.db import tables
from autograder.db.database import HEAD
from autograder.model import UserError
from tests.support.plain_course import PlainCourse

pytestmark = pytest.mark.slow


@pytest.fixture
def plain(tmp_path, pool):
    course = PlainCourse(tmp_path)
    course.hand_in("ana", essay="")
    course.grade(pool)
    course.mark("ana", "sketch", 1)
    return course


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file() and "locks" not in path.parts)
    return {path: path.read_bytes() for path in files}


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        (".autograder/secret", lambda data: data[:20]),
        (".autograder/secret", lambda data: b""),
        (".autograder/secret", lambda data: bytes(len(data))),
        (".autograder/secret", None),
        (".autograder/record.db", lambda data: b""),
        (".autograder/record.db", lambda data: data[: len(data) // 2]),
        (".autograder/record.db", lambda data: b"no database" * 100),
        (".autograder/record.db", None),
        (".autograder/record.json", lambda data: data[:10]),
        ("gradebook.db", lambda data: b""),
        ("gradebook.db", lambda data: b"no database" * 100),
    ],
)
def test_a_damaged_file_is_named(plain, pool, name, damage):
    path = plain.root / name
    whole = path.read_bytes()
    path.write_bytes(damage(whole)) if damage else path.unlink()
    before = contents(plain.root)
    for use in (plain.exported, lambda: plain.grade(pool)):
        with pytest.raises(UserError, match=str(path)):
            use()
    assert contents(plain.root) == before
    path.write_bytes(whole)
    assert plain.exported() == {"ana": 7}


def test_a_database_whose_rows_are_gone_is_not_taken_for_a_new_one(plain):
    with closing(sqlite3.connect(plain.root / ".autograder/record.db")) as db, db:
        for table in tables.metadata.tables:
            db.execute(f'DELETE FROM "{table}"')
    with pytest.raises(UserError, match=r"record\.db is missing or has been emptied"):
        plain.exported()


def test_a_damaged_submitted_file_is_named_and_is_no_zero(plain, pool):
    [path] = plain.root.glob(".autograder/files/*/*")
    path.write_bytes(b"{}")
    with pytest.raises(UserError, match=str(path)):
        plain.grade(pool, force=True)
    assert plain.exported() == {"ana": 7}


def test_a_record_from_a_newer_release_is_refused(plain):
    with closing(sqlite3.connect(plain.root / ".autograder/record.db")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '99'")
    with pytest.raises(UserError, match="from a newer autograder"):
        plain.record()


def test_a_lock_that_is_held_fails_with_a_message(plain, monkeypatch):
    monkeypatch.setattr(state, "LOCK_SECONDS", 0.05)
    with plain.open().state.lock("views-ps1"), pytest.raises(UserError, match="views-ps1 for"):
        plain.exported()


def test_the_migrations_make_the_tables_that_the_code_uses(tmp_path, databases):
    record = PlainCourse(tmp_path, *databases).record()
    assert record.database.version() == HEAD
    with record.reading() as db:
        assert compare_metadata(MigrationContext.configure(db), tables.metadata) == []


def test_a_record_moves_to_postgresql_and_is_not_shared(plain, pool, postgres, tmp_path_factory):
    setting = f"c.Autograder.db_url = {postgres()!r}"
    plain.configure(setting)
    plain.hand_in("bo", essay="")
    plain.grade(pool)
    assert plain.exported() == {"ana": 7, "bo": "awaiting marks"}
    with pytest.raises(UserError, match="is another course's"):
        PlainCourse(tmp_path_factory.mktemp("other"), setting).record()
    plain.configure("c.Autograder.db_url = ''")
    with pytest.raises(UserError, match="record was in postgresql"):
        plain.record()
