"""Make a course from a backup, in a folder and databases of its own."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select, update

from autograder.backup import archive
from autograder.backup.archive import Fingerprints, Manifest
from autograder.backup.tree import GRADEBOOK, RECORD
from autograder.course import Course
from autograder.course.config import CONFIG_FILE
from autograder.course.fingerprint import fingerprint_anywhere
from autograder.course.moving import config_files, settings_against_this_machine
from autograder.course.state import FOLDER, POINTER_FILE
from autograder.db import tables as t
from autograder.db.database import HEAD
from autograder.disk import write_atomically
from autograder.model import UserError
from autograder.opening import record_of
from autograder.record import Record

log = logging.getLogger(__name__)
_ESSENTIAL = (CONFIG_FILE, GRADEBOOK, RECORD, f"{FOLDER}/{POINTER_FILE}", f"{FOLDER}/secret")
_RESTORED = (
    "This course was restored from a backup, so it sends no grades to the LMS until you say so. If "
    "it takes the original's place, press “Send grades now” or run `autograder lti sync`."
)


def restore(file: Path, folder: Path) -> Manifest:
    with new_course(folder) as draft, archive.read(file, shutil.disk_usage(draft).free) as backup:
        manifest = backup.manifest
        if not manifest.record.isdecimal() or int(manifest.record) > int(HEAD):
            raise UserError(f"{file} is from a newer autograder. Upgrade autograder.")
        if missing := [name for name in _ESSENTIAL if not backup.has_file(name)]:
            raise UserError(f"{file} is damaged: it has no {missing[0]}. Use another backup.")
        archive.unpack(backup.entries(), draft)
        if settings := settings_against_this_machine(draft):
            for name, data in config_files(draft, settings).items():
                write_atomically(draft / name, data, (draft / name).stat().st_mode & 0o777)
    try:
        record = open_copy(folder)
    except UserError as error:
        raise UserError(f"{folder} has all of the backup, but does not open. {error}") from error
    with closing(record.database):
        for name, before in manifest.assignments.items():
            _carry_over(record, name, before)
        _hold_lms(record)
    return manifest


@contextmanager
def new_course(folder: Path) -> Iterator[Path]:
    """Yields a folder to fill, whose contents move to `folder` if that succeeds."""
    made = not os.path.lexists(folder)
    if not (made or (folder.is_dir() and set(os.listdir(folder)) <= {"lost+found"})):  # noqa: PTH208
        raise UserError(f"{folder} is not an empty folder, and is left as it is. Name a new one.")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    try:
        # Inside it, since it may be a mounted volume, which nothing can be renamed to.
        with TemporaryDirectory(prefix=".unfinished-", dir=folder) as draft:
            yield Path(draft)
            for path in sorted(Path(draft).iterdir(), key=lambda each: each.name == CONFIG_FILE):
                path.rename(folder / path.name)
    except BaseException:
        if made:
            with suppress(OSError):
                folder.rmdir()
        raise


def open_copy(folder: Path) -> Record:
    course, root = Course.open(folder), folder.resolve()
    if course.root != root or set(course.database_files()) != {root / RECORD, root / GRADEBOOK}:
        raise UserError(
            f"{root / CONFIG_FILE} names another course's folder or database. Take out its "
            "settings for `root` and `db_url` before you run any command there."
        )
    if course.shared:
        root.chmod(root.stat().st_mode | 0o2070)
    return record_of(course)


def _hold_lms(record: Record) -> None:
    """The copy may be only a trial. If it is not, the LMS may have later grades than it knows."""
    with record.writing() as db:
        graded = t.lti_score.c.points.is_not(None)
        db.execute(update(t.lti_score).where(graded).values(delivered=False))
        linked = update(t.lti_course).filter_by(linked=True)
        if db.execute(linked.values(problem=_RESTORED, retry=datetime.max)).rowcount:
            log.warning(_RESTORED)


def _carry_over(record: Record, name: str, before: Fingerprints) -> None:
    """Keep the runs up to date if the assignment differs only in where it is."""
    try:
        assignment = record.assignment(name)
    except UserError as error:
        log.warning("Grades for %s are held until you mend this. %s", name, error)
        return
    if fingerprint_anywhere(assignment) != before.anywhere:
        log.warning(
            "%s does not read here as it did there, so its grades are out of date. Compare the "
            "settings and any data outside the course, or grade it again.",
            name,
        )
        return
    own = select(t.submission.c.id).filter_by(assignment=name)
    runs = update(t.run).filter_by(fingerprint=before.here).where(t.run.c.submission.in_(own))
    solutions = update(t.reference_run).filter_by(assignment=name, fingerprint=before.here)
    with record.writing() as db:
        db.execute(runs.values(fingerprint=assignment.fingerprint))
        scores = update(t.leaderboard_score).filter_by(assignment=name, fingerprint=before.here)
        db.execute(scores.values(fingerprint=assignment.fingerprint))
        # They have yet to pass in this place, which they must before any new work is graded.
        db.execute(solutions.values(fingerprint=assignment.fingerprint, environment=""))
