"""Write a backup of a course that may be running."""

import hashlib
import logging
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

import msgspec
from sqlalchemy import URL, select

from autograder import times
from autograder.backup import archive
from autograder.backup.archive import Entry, Fingerprints, Manifest, holding
from autograder.backup.tree import GRADEBOOK, RECORD, STORE, Item, Tree
from autograder.course import Course
from autograder.course import tables as book
from autograder.course.fingerprint import fingerprint_anywhere
from autograder.course.gradebook import REVISION, Gradebook
from autograder.course.moving import (
    Settings,
    config_files,
    files_of_checks,
    settings_of_copy,
    shared_folders_of,
)
from autograder.course.state import FOLDER, POINTER_FILE
from autograder.db import Database
from autograder.db import tables as t
from autograder.db.database import HEAD
from autograder.db.snapshot import snapshot
from autograder.disk import make_folder
from autograder.model import UserError
from autograder.opening import Pointer
from autograder.record import Record
from autograder.views.publishing import lock

log = logging.getLogger(__name__)
_GRADEBOOK_TABLES = [*book.student.metadata.sorted_tables, REVISION]
_SCRATCH = ".autograder-backup-"


def back_up(record: Record, file: Path) -> None:
    """`file` is replaced only by a backup that is whole and on disk."""
    course, file = record.course, file.resolve()
    if file.exists() and not (file.is_file() and (archive.is_backup(file) or _is_empty(file))):
        raise UserError(
            f"{file} exists and is not a backup. Name a file to write, such as ml.tar.gz."
        )
    make_folder(file.parent, None)
    with TemporaryDirectory(prefix=_SCRATCH, dir=file.parent) as scratch:
        draft = Path(scratch, "backup")
        with draft.open("xb") as output, TemporaryFile(dir=scratch) as spool:
            draft.chmod(0o600)
            copy = _Copy(record, Path(scratch), spool)
            archive.write(output, copy.take(), copy.entries())
            output.flush()
            os.fsync(output.fileno())
        if copy.lost and archive.is_backup(file):
            raise UserError(
                f"The stored file {copy.lost} is missing or damaged, so the earlier backup {file} "
                "was kept. Take that file from it, or name a new backup."
            )
        draft.replace(file)
        _sync(file.parent)
    if copy.lost:
        raise UserError(
            f"{file} was written, but the stored file {copy.lost} is missing or damaged. Take that "
            "file from an earlier backup."
        )
    for path in (*map(Path.resolve, shared_folders_of(course)), *files_of_checks(course)):
        if not path.is_relative_to(course.root):
            log.warning("Grading uses %s, which is not in the backup. Copy it separately.", path)


def fingerprints(record: Record) -> dict[str, Fingerprints]:
    """Of the assignments that can be read. A broken one must not keep the rest from a backup."""
    found = {}
    for name in record.course.assignments():
        with suppress(UserError):
            assignment = record.assignment(name)
            found[name] = Fingerprints(assignment.fingerprint, fingerprint_anywhere(assignment))
    return found


def config_entries(course: Course, more: Settings) -> Iterator[Entry]:
    settings, lost = settings_of_copy(course)
    for name in lost:
        log.warning("The copy lacks c.%s, which is set outside the course. Set it there too.", name)
    for name, data in config_files(course.root, settings | more).items():
        yield holding(name, data)._replace(mode=0o660 if course.shared else 0o600)


class _Copy:
    """The record remembers what the gradebook and the students' folders last held, and takes
    anything else for a person's change. So all three have to be copied as of one moment.
    """

    def __init__(self, record: Record, scratch: Path, spool: IO[bytes]) -> None:
        self._record, self._course, self._tree = record, record.course, Tree(record.course)
        self._scratch, self._spool = scratch, spool
        self._views: dict[str, tuple[Item, int, int]] = {}  # with its place and size in the spool
        self.lost: Path | None = None

    def take(self) -> Manifest:
        record, gradebook = self._record, self._course.gradebook
        found = fingerprints(record)
        if gradebook.is_empty():
            raise UserError(
                f"The gradebook {gradebook.name} has been emptied. Restore it, or delete it to "
                "have it written afresh."
            )
        self._read_views()  # most of the work, while uploads go on
        with ExitStack() as copying, ExitStack() as locks:
            for name in self._course.assignments():
                locks.enter_context(lock(record, name))
            self._read_views()
            locks.enter_context(gradebook.open())
            for url, name, tables, create in (
                (self._course.gradebook_url, "gradebook", _GRADEBOOK_TABLES, self._new_gradebook),
                (self._course.record_url, "record", t.metadata.sorted_tables, _new_record),
            ):
                copying.enter_context(snapshot(url, self._scratch / name, tables, create))
            taken = times.now()
        return Manifest(record=HEAD, taken=taken, assignments=found)

    def entries(self) -> Iterator[Entry]:
        tree, mode = self._tree, 0o660 if self._course.shared else 0o600
        url = URL.create("sqlite", database=str(self._scratch / "record"))
        with closing(Database(url)) as database, database.transaction() as db:
            pointer = Pointer(id=db.execute(select(t.course.c.id)).scalar_one(), ready=True)
            needed = set(db.scalars(select(t.file.c.sha256)))
        yield from config_entries(self._course, {})
        for item, place, size in self._views.values():
            self._spool.seek(place)
            content = self._spool if stat.S_ISREG(item.found.st_mode) else None
            yield Entry(item.name, item.found.st_mode, content, size, item.target)
        # Stored files never change or go, so all that the record names are there by now.
        for item in tree.items(lambda name: not (tree.is_view(name) or _SCRATCH in name)):
            for entry in () if item.name in self._views else item.entries():
                if entry.content and entry.name.startswith(f"{STORE}/"):
                    digest = hashlib.file_digest(entry.content, "sha256").hexdigest()  # type: ignore[call-overload]
                    needed -= {digest} & {entry.name.removeprefix(STORE).replace("/", "")}
                    entry.content.seek(0)
                yield entry
        if digest := min(needed, default=""):
            self.lost = self._course.root / STORE / digest[:2] / digest[2:]
        yield holding(f"{FOLDER}/{POINTER_FILE}", msgspec.json.encode(pointer))._replace(mode=mode)
        for name, path in ((RECORD, "record"), (GRADEBOOK, "gradebook")):
            with (self._scratch / path).open("rb") as file:
                yield Entry(name, mode, file, os.fstat(file.fileno()).st_size)

    def _new_gradebook(self, url: URL) -> None:
        with Gradebook(url, self._course.directory.course_id, self._course.state).open():
            pass

    def _read_views(self) -> None:
        """Bring the spool up to date, reading only the files that have changed since last time."""
        before, self._views = self._views, {}
        wanted = self._tree.leads_to_view
        for item in self._tree.items(lambda name: wanted(name) and _SCRATCH not in name):
            known = before.get(item.name)
            if known and _version(known[0]) == _version(item):
                self._views[item.name] = known
                continue
            for entry in item.entries():
                place = self._spool.seek(0, os.SEEK_END)
                while entry.content and (data := entry.content.read(2**20)):
                    self._spool.write(data)
                self._views[item.name] = item, place, self._spool.tell() - place


def _new_record(url: URL) -> None:
    with closing(Database(url)) as database:
        database.migrate()


def _version(item: Item) -> tuple[int, ...]:
    return item.found.st_ino, item.found.st_size, item.found.st_ctime_ns


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    with suppress(OSError):  # some network file systems cannot
        os.fsync(descriptor)
    os.close(descriptor)


def _is_empty(file: Path) -> bool:
    return not file.stat().st_size
