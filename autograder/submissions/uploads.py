"""Take in an upload, or refuse it with its cause."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from autograder import people, times
from autograder.course.release import handout
from autograder.digests import digest
from autograder.grades import StudentGrade, Timing
from autograder.grades.lateness import due_for
from autograder.handouts.recognising import ON_PRACTICE
from autograder.handouts.stamps import Stamp
from autograder.model import Submission, Ungradable, UserError
from autograder.notebooks import Rebuilt, rebuild
from autograder.notebooks.folder import MB, RECEIPTS
from autograder.record import Record
from autograder.record.settings import extensions, is_open
from autograder.submissions.handouts import handout_of
from autograder.submissions.intake import Incoming, add_submissions, stored

MAX_BYTES = 25 * MB
MAX_FILES = 20
DAY = timedelta(days=1)
MINUTE = timedelta(minutes=1)


def named(files: Iterable[tuple[str, bytes]]) -> dict[str, bytes]:
    """The files under names that are safe in a folder."""
    found: dict[str, bytes] = {}
    for path, data in files:
        name = unicodedata.normalize("NFC", re.split(r"[/\\]", path)[-1])
        name = "".join(each if each.isprintable() else " " for each in name)
        if name.startswith(".") or name.lower() in RECEIPTS or not 0 < len(name.encode()) <= 200:
            raise Ungradable(f"A file cannot be called `{name[:200]}`. Rename it.")
        if name in found:
            raise Ungradable(f"Two of the files are called `{name}`. Choose one.")
        found[name] = data
    if not found:
        raise Ungradable("Choose your notebook first.")
    if len(found) > MAX_FILES:
        raise Ungradable(f"That is more than {MAX_FILES} files. Put them in one zip file.")
    return found


class NotNow(UserError):
    """The assignment's rules refuse an upload."""


class NoAttemptsLeft(NotNow):
    pass


class UploadTerms(NamedTuple):
    members: list[str]  # whose work an upload would be
    due: datetime | None
    left: int  # how many attempts she has left for now
    refusal: NotNow | None


def allowance(record: Record, name: str, grade: StudentGrade, time: datetime) -> UploadTerms:
    """What would become of an upload at this time."""
    policy, rules, work = grade.policy, grade.policy.rules, grade.work
    members = people.hands_in_with(record, rules, grade.student)
    if len(members) > 1:  # `work` lacks the extension of a team-mate who is new to her
        work = structs.replace(work, extensions=extensions(record, name))
    due = due_for(policy, work, tuple(members))
    uploaded = (each.taken for each in grade.attempts if each.source == "portal")
    recent = sorted(each for each in uploaded if each > time - DAY)
    refusal = None
    if not is_open(policy):
        refusal = NotNow("This assignment is closed.")
    elif rules.late == "refused" and due and time > due:
        refusal = NotNow("The deadline has passed. Ask your instructor if you need an extension.")
    elif len(recent) >= rules.attempts_a_day:
        again = (recent[-rules.attempts_a_day] + DAY + MINUTE).replace(second=0, microsecond=0)
        refusal = NoAttemptsLeft(
            f"You have no attempts left for now, and can hand in again at "
            f"{times.show_time(again, policy.zone)}."
        )
    return UploadTerms(members, due, max(0, rules.attempts_a_day - len(recent)), refusal)


def upload(
    record: Record, name: str, student: str, files: dict[str, bytes], time: datetime, nonce: str
) -> int:
    """Store an upload as a submission, and return its id. The caller queues its run.

    Raises `NotNow` if the rules refuse it, and `Ungradable` if the files cannot be used. `nonce` is
    the form's random value, which tells a double click or a retry from a new attempt.
    """
    form = digest(nonce, files) if nonce else ""

    def repeat_or_members() -> int | list[str]:
        """The id that this upload already has, or else the people whose work it will be."""
        grade = record.grade(name, student)
        if form and grade.attempts and stored(record, grade.attempts[-1].id).form == form:
            return grade.attempts[-1].id
        allowed = allowance(record, name, grade, time)
        if allowed.refusal:
            raise allowed.refusal
        return allowed.members

    repeat_or_members()  # refuse early, before the slow reading of the files
    work = Submission(student=student, files=_checked(record, name, student, files))
    with record.writing():  # ask again, or two uploads at once could both take the last attempt
        if isinstance(members := repeat_or_members(), int):
            return members
        new = Incoming(work=work, members=members, source="portal", timing=Timing(time), form=form)
        return add_submissions(record, name, [new])[0]


def _checked(record: Record, name: str, student: str, files: dict[str, bytes]) -> dict[str, bytes]:
    """The files as they will be stored. Refuses work that could not be graded, or is blank."""
    assignment = record.assignment(name)
    work = Submission(student=student, files=files)
    dealt = handout_of(record, name, work)
    if dealt.handout and Stamp(dealt.handout.id).is_practice:
        raise Ungradable(ON_PRACTICE)
    rebuilt = rebuild(dealt, work)
    if _is_untouched(rebuilt, handout(record.course, name), bool(assignment.own_files)):
        raise Ungradable(
            "That is the handout as you got it, with no answer in it. Save your notebook, and "
            "choose the file that has your work."
        )
    notebooks = [each for each in files if each.lower().endswith(".ipynb")]
    # "Copy of lab (1).ipynb" gets the proper name, unless it is a spare and the work is in a zip.
    if len(notebooks) == len(assignment.notebooks) == 1 and notebooks[0] not in rebuilt.files:
        proper = f"{assignment.notebooks[0].name}.ipynb"
        return {proper if each in notebooks else each: data for each, data in files.items()}
    return files


def _is_untouched(rebuilt: Rebuilt, released: dict[str, Path], has_own_files: bool) -> bool:
    cells = [cell for notebook in rebuilt.notebooks for cell in notebook.cells]
    answers = [cell for cell in cells if cell.role in ("answer", "written")]
    added = any(cell.role == "own" and cell.source.strip() for cell in cells)
    if added or any(cell.answered for cell in answers) or not (answers or has_own_files):
        return False
    others = ((path, data) for path, data in rebuilt.files.items() if not path.endswith(".ipynb"))
    return all(path in released and released[path].read_bytes() == data for path, data in others)
