"""Take in what people have put in `submitted/`, or changed there."""

import os
import stat
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatch
from functools import cached_property
from itertools import islice
from pathlib import Path

from msgspec import structs

from autograder import people, times
from autograder.course import Course
from autograder.course.receipts import SECRET, TIMESTAMP, read_receipt
from autograder.digests import digest
from autograder.grades import Attempt, StudentGrade, Timing
from autograder.grades.lateness import sharers
from autograder.model import Submission, Ungradable, UserError
from autograder.notebooks import read_submission
from autograder.notebooks.folder import MAX_DEPTH, MAX_FILES, is_clutter, is_supplied
from autograder.record import Record
from autograder.record.views import Submitted, read_views, save_views
from autograder.submissions.intake import (
    File,
    Incoming,
    add_submissions,
    correct_time,
    file_digests,
    stored,
)

AUTHOR = "submitted/"
BATCH_BYTES = 50 * 2**20
# A file that changes twice within one tick of the clock keeps its time, so a folder that is
# younger than this is read again next time.
_TICK_SECONDS = 0.02


def read_folder(
    course: Course, folder: Path, student: str, supplied: Mapping[str, Path]
) -> tuple[Incoming, str | None]:
    """What is in a folder that is laid out as nbgrader's, and the text of its timestamp."""
    work, problem = Submission(student=student, files={}), ""
    try:
        ignore = course.directory.ignore
        work = read_submission(folder, folder.parent.name, ignore=ignore, supplied=supplied)
    except Ungradable as error:
        problem = str(error)
    timestamp = secret = None
    if not (problem and (folder.is_symlink() or folder.parent.is_symlink())):
        timestamp, secret = read_receipt(folder / TIMESTAMP), read_receipt(folder / SECRET)
    timing = Timing()
    if timestamp is not None:
        try:
            timing = Timing(times.read_timestamp(timestamp, course.timezone), timestamp=timestamp)
        except UserError:
            timing = Timing(timestamp=timestamp, unreadable=True)
    incoming = Incoming(
        work=structs.replace(work, student=student),
        members=[student],
        source="folder",
        timing=timing,
        secret=secret or "",
        problem=problem,
    )
    return incoming, timestamp


def readable(
    course: Course, files: Mapping[str, File], supplied: Mapping[str, Path]
) -> dict[str, str]:
    """The digests of those files that reading their folder would not leave out."""
    ignore = course.directory.ignore
    return {
        path: file.sha256
        for path, file in files.items()
        if not (is_clutter(path) or is_supplied(path, supplied))
        if not any(fnmatch(part, glob) for part in path.split("/") for glob in ignore)
    }


class Inbox:
    """Reads an assignment's folders in `submitted/`. Use it once, under `publishing.lock`."""

    def __init__(self, record: Record, name: str) -> None:
        self._record, self._course, self._name = record, record.course, name
        self.refused: dict[str, str] = {}  # why, by folder

    def take(self, students: Collection[str] | None = None, *, quiet_for: float = 0) -> None:
        """Add new and changed folders to the record.

        One that changed less than `quiet_for` seconds ago may be half copied, and is left for now.
        """
        views = read_views(self._record, self._name, students)
        known = {key: view.submitted for key, view in views.items() if view.submitted}
        if students is None:
            folders = self._course.students(self._name)
        else:
            folders = [known[each].folder if each in known else each for each in students]
        owners = {each.folder: student for student, each in known.items()}
        changed = []
        for folder in folders:
            files = list(islice(_walk(str(self._path(folder)), MAX_DEPTH + 2), 2 * MAX_FILES))
            if not files:
                continue
            age = time.time() - max(changed_at for _, _, changed_at in files) / 1e9
            version = digest(files, self._reading)
            before = known.get(owners.get(folder, ""))
            if not (before and before.version == version) and not 0 <= age < quiet_for:
                changed.append((folder, version if abs(age) > _TICK_SECONDS else ""))
        if changed:
            self._read(changed, self._identify([f for f, _ in changed], folders, owners), known)

    def _path(self, folder: str) -> Path:
        return self._course.folder("submitted", self._name, folder)

    @cached_property
    def _supplied(self) -> Mapping[str, Path]:
        return self._record.assignment(self._name).supplied

    @cached_property
    def _reading(self) -> str:
        """A digest of the settings that decide which of a folder's files are read."""
        return digest(sorted(self._supplied), list(self._course.directory.ignore))

    def _identify(
        self, changed: list[str], folders: list[str], owners: Mapping[str, str]
    ) -> dict[str, str]:
        """Whose each folder is."""
        found = {folder: owners[folder] for folder in changed if folder in owners}
        if len(found) == len(changed):
            return found
        enrolled, present = people.everyone(self._record), set(folders)
        taken = {student for folder, student in owners.items() if folder in present}
        for folder in changed:
            if folder in found:
                continue
            student = people.match_id(folder, enrolled)
            if student != folder and (student in present or student in taken):
                student = folder  # two folders are two people
            try:
                people.check_id(student)
                if student not in enrolled and not self._course.enrols:
                    raise UserError(
                        f"{student} is not enrolled, and c.Autograde.create_student is off. "
                        "Enrol them, or correct the folder's name."
                    )
            except UserError as error:
                self.refused[folder] = str(error)
                continue
            found[folder] = student
            taken.add(student)
        return found

    def _read(
        self,
        changed: list[tuple[str, str]],
        owners: Mapping[str, str],
        known: Mapping[str, Submitted],
    ) -> None:
        batch, size = [], 0
        # Of team-mates' folders, the one that was handed in last has to be the latest attempt.
        for folder, version in sorted(changed, key=lambda each: self._time(each[0])):
            if student := owners.get(folder):
                found, text = read_folder(self._course, self._path(folder), student, self._supplied)
                seen = Submitted(
                    folder=folder,
                    submission=0,
                    timestamp=text,
                    secret=found.secret,
                    version=version,
                )
                batch.append((found, seen))
                size += sum(map(len, found.work.files.values()))
            if size > BATCH_BYTES or len(batch) >= 200:
                self._save(batch, known)
                batch, size = [], 0
        self._save(batch, known)

    def _time(self, folder: str) -> datetime:
        with suppress(UserError):
            text = read_receipt(self._path(folder) / TIMESTAMP) or ""
            return times.read_timestamp(text, self._course.timezone) if text else datetime.min
        return datetime.min

    def _save(
        self, batch: list[tuple[Incoming, Submitted]], known: Mapping[str, Submitted]
    ) -> None:
        record, name = self._record, self._name
        students = [found.work.student for found, _ in batch]
        if not students:
            return
        with record.writing():
            grades, enrolled = record.grades_of(name, students), people.everyone(record, students)
            new: list[tuple[Incoming, Submitted]] = []
            views = {}
            for found, seen in batch:
                student = found.work.student
                before = known.get(student)
                if same := self._recognise(grades[student], found, seen, before):
                    keep = bool(
                        before and before.submission == same.id and before.keep_when_replaced
                    )
                    views[student] = structs.replace(
                        seen, submission=same.id, keep_when_replaced=keep
                    )
                else:
                    person = enrolled.get(student) or people.Person(student)
                    new.append(
                        (self._in_context(grades[student], person, found, seen, before), seen)
                    )
            if new:
                people.enrol(record, {found.work.student: {} for found, _ in new}, AUTHOR)
                added = add_submissions(record, name, [found for found, _ in new])
                for number, (found, seen) in zip(added, new, strict=True):
                    seen = structs.replace(seen, submission=number, keep_when_replaced=True)
                    views[found.work.student] = seen
            moved = [
                s for s in views if s not in known or known[s].submission != views[s].submission
            ]
            if moved:
                record.touch(name, moved)
            save_views(record, name, {student: {"submitted": s} for student, s in views.items()})

    def _recognise(
        self, grade: StudentGrade, found: Incoming, seen: Submitted, before: Submitted | None
    ) -> Attempt | None:
        """The submission that the folder holds, if the record has it. Takes in a corrected time."""
        earlier = _in_folder(grade, before)
        if before and earlier and self._has_files(earlier, found):
            if seen.timestamp == before.timestamp:
                return earlier
            if seen.secret == before.secret:  # a new hand-in would have a new secret
                moved = found.timing.unreadable or found.timing.received != grade.received(earlier)
                if moved and not (seen.secret and self._came_at(earlier, seen)):
                    correct_time(self._record, self._name, earlier, found.timing, AUTHOR)
                return earlier
        # `nbgrader collect --update` brings a hand-in back whenever its folder has an earlier
        # time, as it has after a withdrawal or a correction.
        was, now = earlier and grade.received(earlier), found.timing.received
        for attempt in grade.work.submissions if was and now and now > was else ():
            if self._came_at(attempt, seen) and self._has_files(attempt, found):
                return attempt
        # We may have put it there ourselves, and been stopped before we could note that.
        for attempt in reversed(grade.candidates):
            if grade.received(attempt) == found.timing.received and self._has_files(attempt, found):
                return attempt
        return None

    def _came_at(self, attempt: Attempt, seen: Submitted) -> bool:
        """Whether the folder has the attempt's timestamp as it was before any correction."""
        return seen.timestamp == stored(self._record, attempt.id).timestamp

    def _has_files(self, attempt: Attempt, found: Incoming) -> bool:
        kept, files = stored(self._record, attempt.id), file_digests(found.work)
        if kept.problem != found.problem:
            return False
        # Some file systems call every file executable, also those that we wrote.
        if attempt.source == "folder" and any(kept.files.get(k, v) != v for k, v in files.items()):
            return False
        digests = {path: file.sha256 for path, file in files.items()}
        return readable(self._course, kept.files, self._supplied) == digests

    def _in_context(
        self,
        grade: StudentGrade,
        person: people.Person,
        found: Incoming,
        seen: Submitted,
        before: Submitted | None,
    ) -> Incoming:
        """Give new work its team. Work that was edited in place keeps its team and its time."""
        earlier = _in_folder(grade, before)
        if (
            before
            and earlier
            and (seen.timestamp, seen.secret) == (before.timestamp, before.secret)
        ):
            members = sharers(grade.policy, grade.work, earlier)
            source = earlier.source if earlier.source in ("lms", "group") else found.source
            known = len(members) > 1 or seen.timestamp or earlier.source != "folder"
            if known and grade.student in members:
                return structs.replace(found, members=members, timing=earlier.timing, source=source)
        if grade.policy.rules.teams == "shared":
            return structs.replace(found, members=people.team_mates(self._record, person))
        return found


def _in_folder(grade: StudentGrade, before: Submitted | None) -> Attempt | None:
    submissions = grade.work.submissions
    return next((each for each in submissions if before and each.id == before.submission), None)


def _walk(path: str, depth: int) -> Iterator[tuple[bytes, int, int]]:
    """The name, size and time of change of everything there. Links are not followed."""
    with suppress(OSError):
        found = os.lstat(path)
        yield os.fsencode(path.rpartition("/")[2]), found.st_size, found.st_ctime_ns
        if depth and stat.S_ISDIR(found.st_mode):
            for name in sorted(os.listdir(path)):  # noqa: PTH208 (this runs for every student)
                if not is_clutter(name):
                    yield from _walk(f"{path}/{name}", depth - 1)
