"""Open a course's record: make it on first use, bring it up to date, and notice damage."""

from pathlib import Path
from uuid import uuid4

import msgspec
from sqlalchemy import URL, insert, select

from autograder.course import Course
from autograder.course.state import POINTER_FILE, RECORD_FILE, State
from autograder.db import Database
from autograder.db import tables as t
from autograder.db.database import HEAD
from autograder.model import UserError
from autograder.record import Record

VERSION = 2
# What only version 1 kept in the course's private folder.
VERSION_1 = ("results", "attempts", "portal.db", "rules", "deadlines", "imports", "retired-marks")


class Pointer(msgspec.Struct, frozen=True, kw_only=True):
    """A file that names the course's database, so that a lost one is not silently made afresh."""

    version: int = VERSION
    id: str
    ready: bool = False  # once the database is whole
    database: str = ""  # where that is; empty for the usual file


def open_record(root: Path | None = None) -> Record:
    """Open the record of the course in `root`, by default the current folder."""
    return record_of(Course.open(root))


def record_of(course: Course) -> Record:
    state = course.state
    _ = state.secret  # a damaged one stops us before anything has changed
    usual = URL.create("sqlite", database=str(state.folder / RECORD_FILE))
    database = Database(course.record_url)
    record = Record(course, database)
    place = "" if course.record_url == usual else str(course.record_url)
    pointer = _read_pointer(state)
    if not (pointer and pointer.ready and pointer.database == place and _is_whole(record, pointer)):
        with state.lock("record"):
            _set_up(record, place, Database(usual))
    if any((state.folder / name).exists() for name in VERSION_1):
        with state.lock("record"):
            _set_aside(state)
    return record


def _is_whole(record: Record, pointer: Pointer) -> bool:
    return _owner(record.database) == pointer.id and record.database.version() == HEAD


def _set_up(record: Record, place: str, usual: Database) -> None:
    """Create, upgrade or move the database. If this is killed, the next call finishes the job."""
    state, database = record.course.state, record.database
    pointer, owner = _read_pointer(state), _owner(database)
    if pointer is None and not (owner and place):
        pointer = Pointer(id=owner or uuid4().hex, ready=bool(owner))
        state.write(POINTER_FILE, msgspec.json.encode(pointer), durable=True)
    if pointer is None or owner not in (None, pointer.id):
        raise UserError(
            f"The database {database.name} is another course's, going by "
            f"{state.folder / POINTER_FILE}. Give each course a database of its own, or restore "
            "both from the same backup."
        )
    moving = place and not pointer.database and _owner(usual) == pointer.id
    if owner is None and pointer.ready and not moving:
        raise UserError(
            f"The database {database.name} is missing or has been emptied, so nothing was changed. "
            f"The course's record was in {pointer.database or usual.name}. "
            "Restore it from a backup."
        )
    if database.file and not database.file.exists():
        database.file.touch(0o600)
        database.file.chmod(0o660 if record.course.shared else 0o600)
    with record.writing() as db:
        database.migrate()
        if owner is None and moving:
            usual.migrate()
            database.copy_from(usual)
        elif owner is None:
            db.execute(insert(t.course), {"id": pointer.id})
            if any((state.folder / name).exists() for name in (*VERSION_1, "locks/gradebook")):
                from autograder.upgrade import take_over

                take_over(record)
    done = Pointer(id=pointer.id, ready=True, database=place)
    state.write(POINTER_FILE, msgspec.json.encode(done), durable=True)
    if moving:  # retire the old file, or going back to it would bring back old grades
        usual.close()
        (state.folder / RECORD_FILE).rename(state.folder / f"{RECORD_FILE}.moved")


def _owner(database: Database) -> str | None:
    """The id of the course whose record this is."""
    if (database.file and not database.file.exists()) or database.version() is None:
        return None
    with database.transaction() as db:
        owner: str | None = db.scalar(select(t.course.c.id))
    return owner


def _read_pointer(state: State) -> Pointer | None:
    if (data := state.read(POINTER_FILE)) is None:
        return None
    try:
        if msgspec.json.decode(data, type=dict).get("version", 0) > VERSION:
            raise UserError(f"{state.folder} is from a newer autograder. Upgrade autograder.")
        return msgspec.json.decode(data, type=Pointer)
    except (msgspec.DecodeError, TypeError):
        raise UserError(
            f"{state.folder / POINTER_FILE} is damaged. Restore it from a backup."
        ) from None


def _set_aside(state: State) -> None:
    """Keep the files of version 1, which nothing reads any more."""
    shelf = state.folder / "version-1"
    shelf.mkdir(exist_ok=True)
    for name in VERSION_1:
        if (path := state.folder / name).exists():
            if (shelf / name).exists():
                raise UserError(
                    f"Release 0.1.0 has written {path} since this course was upgraded, and the "
                    "record does not have that. Stop using that release here, and move it away."
                )
            path.rename(shelf / name)
