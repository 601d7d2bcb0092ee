"""Take in an upload, or refuse it with its cause."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, timedelta

from autograder.course.fingerprint import digest
from autograder.course.rules import Rules
from autograder.model import Assignment, Submission, Ungradable
from autograder.notebooks import rebuild
from autograder.notebooks.folder import MB, RECORDS
from autograder.portal.attempts import Attempt

MAX_BYTES = 25 * MB
MAX_FILES = 20
DAY = timedelta(days=1)


def named(files: Iterable[tuple[str, bytes]]) -> dict[str, bytes]:
    """The files under names that are safe in a folder."""
    found: dict[str, bytes] = {}
    for path, data in files:
        name = unicodedata.normalize("NFC", re.split(r"[/\\]", path)[-1])
        name = "".join(each if each.isprintable() else " " for each in name)
        if name.startswith(".") or name.lower() in RECORDS or not 0 < len(name.encode()) <= 200:
            raise Ungradable(f"A file cannot be called `{name[:200]}`. Rename it.")
        if name in found:
            raise Ungradable(f"Two of the files are called `{name}`. Choose one.")
        found[name] = data
    if not found:
        raise Ungradable("Choose your notebook first.")
    if len(found) > MAX_FILES:
        raise Ungradable(f"That is more than {MAX_FILES} files. Put them in one zip file.")
    return found


def checked(assignment: Assignment, student: str, files: dict[str, bytes]) -> dict[str, bytes]:
    """Raises `Ungradable` for whatever the grader could not read. Nothing is run."""
    rebuild(assignment, Submission(student=student, files=files))
    notebooks = [name for name in files if name.lower().endswith(".ipynb")]
    if len(notebooks) == len(assignment.notebooks) == 1:  # such as "Copy of lab (1).ipynb"
        proper = f"{assignment.notebooks[0].name}.ipynb"
        return {proper if name in notebooks else name: data for name, data in files.items()}
    return files


def post_of(nonce: str, files: dict[str, bytes]) -> str:
    """Tells a double click, or a retry after a lost reply, from a new attempt."""
    return digest(nonce, files) if nonce else ""


def allowance(attempts: list[Attempt], rules: Rules, time: datetime) -> tuple[int, datetime | None]:
    """How many attempts are left, and if none, when the next is allowed."""
    recent = sorted(each.time for each in attempts if each.time > time - DAY)
    left = max(0, rules.attempts_a_day - len(recent))
    return left, None if left else recent[-rules.attempts_a_day] + DAY
