"""Put a new submission in `submitted/`, and keep the one that it replaces."""

import ctypes
import os
import shutil
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from autograder.course import Course
from autograder.course.gradebook import check_student_id
from autograder.course.receipts import TIMESTAMP
from autograder.course.state import make_folder, write_atomically
from autograder.grading.store import Store
from autograder.model import UserError
from autograder.notebooks.folder import RECORDS

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def place_submission(
    course: Course,
    name: str,
    student: str,
    files: Mapping[str, bytes],
    time: datetime | None,
    *,
    durable: bool = True,
) -> Path | None:
    """Swap in the whole folder at once. Returns where the earlier submission now is, if any.

    `time` is UTC unless it has a zone. A `timestamp.txt` among the files is dropped. `durable`
    waits for the disk, which is needless if the files can be had again.
    """
    folder = _folder(course, name, student)
    contents = {path: data for path, data in files.items() if not _is_record(path)}
    for path in contents:
        if "\0" in path or not all(part not in ("", ".", "..") for part in path.split("/")):
            raise UserError(f"{path!a} cannot be the name of a submitted file.")
    if time:
        contents[TIMESTAMP] = stamp(time)
    draft = folder.with_name(f".incoming-{uuid4().hex}")
    try:
        make_folder(draft, 0o2775 if course.shared else None)
        for path, data in contents.items():
            make_folder((draft / path).parent, 0o2775 if course.shared else None)
            with (draft / path).open("xb") as file:
                file.write(data)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    with Store(course.state, name).lock():
        if not os.path.lexists(folder):
            draft.rename(folder)
            return None
        shelf = course.state.folder / "earlier" / name / student
        make_folder(shelf, 0o2770 if course.shared else 0o700)
        numbers = (int(each.name) for each in shelf.iterdir() if each.name.isdecimal())
        kept = shelf / str(max(numbers, default=0) + 1)
        if _exchange(draft, folder):
            shutil.move(draft, kept)
        else:
            shutil.move(folder, kept)
            draft.rename(folder)
        return kept


def set_time(course: Course, name: str, student: str, time: datetime) -> None:
    """Change when a submission counts as handed in."""
    folder = _folder(course, name, student)
    if folder.is_symlink() or not folder.is_dir():
        raise UserError(f"There is no submission in {folder}.")
    with Store(course.state, name).lock():
        write_atomically(folder / TIMESTAMP, stamp(time), 0o664 if course.shared else 0o644)


def _folder(course: Course, name: str, student: str) -> Path:
    check_student_id(student)
    folder = course.folder("submitted", name, student)
    if folder.parent.name == student and folder.parent.is_symlink():
        raise UserError(f"{folder.parent} is a symbolic link, and links are not followed.")
    return folder


def _is_record(path: str) -> bool:
    return path.partition("/")[0].lower() in RECORDS


def stamp(time: datetime) -> bytes:
    """What `timestamp.txt` holds."""
    utc = time.astimezone(UTC) if time.tzinfo else time
    return f"{utc:%Y-%m-%d %H:%M:%S.%f} UTC".encode()


def _exchange(one: Path, other: Path) -> bool:
    """Swap two folders in one step. Linux can, on most local file systems."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None)
    return bool(swap) and not swap(  # type: ignore[misc]
        _AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE
    )
