"""Put the attempt that counts in `submitted/`, where nbgrader and formgrader look for it."""

import ctypes
import os
import shutil
from pathlib import Path
from uuid import uuid4

from msgspec import structs

from autograder.course import Course
from autograder.course.receipts import SECRET, TIMESTAMP, as_nbgrader_reads, timestamp_of
from autograder.disk import make_folder, write_atomically
from autograder.grades import Attempt, StudentGrade
from autograder.model import UserError
from autograder.record import Record
from autograder.record.views import Submitted
from autograder.submissions.intake import stored, work_of

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def timestamp_text(grade: StudentGrade, attempt: Attempt, *, readable: bool = False) -> str | None:
    """What `timestamp.txt` holds: as it came, unless it has to be `readable` for nbgrader."""
    text, time = attempt.timing.timestamp, grade.received(attempt)
    if attempt.timing.unreadable:
        return None if readable else text
    if text and (not readable or as_nbgrader_reads(text)):
        return text
    return timestamp_of(time) if time else None


def place(
    record: Record, name: str, grade: StudentGrade, before: Submitted | None
) -> Submitted | None:
    """Write the student's folder, and return what it now holds if that has changed.

    Call `Inbox.take` first, or work that a person has put there is replaced unread.
    """
    course, attempt = record.course, grade.counting
    if attempt is None:
        return None
    timestamp = timestamp_text(grade, attempt)
    if before and (before.submission, before.timestamp) == (attempt.id, timestamp):
        return None
    spelled = before.folder if before else grade.student
    folder = course.folder("submitted", name, spelled)
    if folder.parent.name == spelled and folder.parent.is_symlink():
        raise UserError(f"{folder.parent} is a symbolic link, so no work is put there. Remove it.")
    if before and before.submission == attempt.id:
        if timestamp is None or folder.is_symlink() or not folder.is_dir():
            return None
        write_atomically(folder / TIMESTAMP, timestamp.encode(), 0o664 if course.shared else 0o644)
        return structs.replace(before, timestamp=timestamp, version="")

    work = work_of(record, stored(record, attempt.id))
    receipts = {TIMESTAMP: timestamp, SECRET: attempt.secret or None}
    files = work.files | {key: text.encode() for key, text in receipts.items() if text is not None}
    draft = folder.with_name(f".incoming-{uuid4().hex}")
    try:
        make_folder(draft, 0o2775 if course.shared else None)
        for path, data in files.items():
            make_folder((draft / path).parent, 0o2775 if course.shared else None)
            (draft / path).write_bytes(data)
            if path in work.executable:
                (draft / path).chmod((draft / path).stat().st_mode | 0o110)
        _swap_in(
            course, name, grade.student, draft, folder, keep=not before or before.keep_when_replaced
        )
    finally:
        if draft.is_symlink():
            draft.unlink()
        shutil.rmtree(draft, ignore_errors=True)
    return Submitted(
        folder=spelled,
        submission=attempt.id,
        timestamp=timestamp,
        secret=attempt.secret,
        keep_when_replaced=attempt.source in ("lms", "group"),
    )


def _swap_in(
    course: Course, name: str, student: str, draft: Path, folder: Path, *, keep: bool
) -> None:
    """Put `draft` in the folder's place. With `keep`, the old one moves to `earlier/`."""
    if not os.path.lexists(folder):
        draft.rename(folder)
        return
    if not _swap(draft, folder):
        aside = folder.rename(draft.with_name(f"{draft.name}-old"))
        draft.rename(folder)
        aside.rename(draft)
    if keep:
        shelf = course.state.folder / "earlier" / name / student
        make_folder(shelf, 0o2770 if course.shared else 0o700)
        numbers = (int(each.name) for each in shelf.iterdir() if each.name.isdecimal())
        shutil.move(draft, shelf / str(max(numbers, default=0) + 1))


def _swap(one: Path, other: Path) -> bool:
    """Swap two folders in one step. Linux can, on most local file systems."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None)
    return bool(swap) and not swap(  # type: ignore[misc]
        _AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE
    )
