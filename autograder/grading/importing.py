"""Bring a Canvas or Moodle download into `submitted/`."""

import re
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path

from msgspec import Struct

from autograder.course import Course, deadlines
from autograder.course.fingerprint import digest
from autograder.course.receipts import read_receipt
from autograder.course.source import source_notebooks
from autograder.grading.enrolment import Imported, Imports, details_of
from autograder.grading.lateness import follow
from autograder.grading.placing import place_submission
from autograder.grading.times import is_corrected, lacks_time, lms_time, require_zone, retime
from autograder.lms import CanvasRoster, Person, Roster, Upload
from autograder.model import UserError
from autograder.notebooks.archive import Archive
from autograder.notebooks.folder import MAX_BYTES, MAX_FILES, MB

MAX_ARCHIVE_BYTES = 8192 * MB
MAX_ARCHIVE_FILES = 50_000
# What Canvas adds to the name of a file that a student has uploaded before.
_SUFFIX = re.compile(r"(.+?)-(?:\d{1,3}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(\.\w+)")


class ImportReport(Struct, kw_only=True):
    """Student ids. Everyone in the roster is in one of the first six."""

    system: str
    new: list[str] = []
    replaced: list[str] = []  # the earlier submission is in `.autograder/earlier/`
    unchanged: list[str] = []
    older: list[str] = []  # than what `submitted/` has, which stays
    missing: list[str] = []
    refused: dict[str, str] = {}
    late: list[str] = []
    untimed: list[str] = []  # late or perhaps late, and it is not known by how much
    unmatched: dict[str, str] = {}  # by the archive's path
    names: dict[str, str] = {}
    notes: list[str] = []


def import_class(
    course: Course, name: str, archive: Path, roster: Roster, zone: str | None = None
) -> ImportReport:
    """Enrol the roster and unpack the archive. `zone` is that of the roster's times."""
    course.require(name)
    limits = {"max_bytes": MAX_ARCHIVE_BYTES, "max_files": MAX_ARCHIVE_FILES}
    with Archive(archive, str(archive), **limits) as download, course.state.lock(f"import-{name}"):
        found = roster.sort(download.entries)
        if found.unmatched and not found.uploads:
            path, cause = next(iter(found.unmatched.items()))
            raise UserError(
                f"Nothing in {archive} belongs to anyone in {roster.sheet.name}, which is from "
                f"{roster.system}. For one, {path!r}: {cause}."
            )
        imports = Imports.load(course, name)
        records = imports.identify(course, name, roster)
        people = roster.people
        imports.zone = deadlines.check_timezone(zone) if zone else imports.zone
        if not (imports.zone or deadlines.timezone(course, name)):
            timed = (key for key in found.uploads if not is_corrected(course, name, records[key]))
            require_zone(course, name, {records[k].student: people[k].submitted for k in timed})
        course.gradebook.enrol_all({r.student: details_of(people[k]) for k, r in records.items()})
        run = _Import(course, name, download, roster, imports.zone)
        report = run.report
        report.unmatched = found.unmatched
        report.notes += dict.fromkeys([*roster.notes, *found.notes])
        before = {record.student: record.time for record in records.values()}
        try:
            imports.save(course, name)
            for key, record in records.items():
                run.take(people[key], record, found.uploads.get(key))
        finally:
            imports.save(course, name)
    retimed = {each.student for each in records.values() if each.time != before[each.student]}
    follow(course, name, retimed.intersection(report.unchanged))
    return report


class _Import:
    def __init__(
        self, course: Course, name: str, download: Archive, roster: Roster, zone: str | None
    ) -> None:
        self.course, self.name, self.download = course, name, download
        self.report = ImportReport(system=roster.system)
        self.renames = isinstance(roster, CanvasRoster)
        self.told_zone = zone
        self.zone = zone or deadlines.timezone(course, name)
        self.due = course.gradebook.due_date(name)
        self.extensions = deadlines.extensions(course, name)
        notebooks = source_notebooks(course.folder("source", name))
        self.expected = {path.name for path in notebooks} | set(course.own_files(name))

    def take(self, person: Person, record: Imported, upload: Upload | None) -> None:
        report, student = self.report, record.student
        report.names[student], record.extended = person.name, person.extended
        folder = self.course.folder("submitted", self.name, student)
        present = folder.is_dir()
        try:
            if upload:
                self._place(person, record, upload, present).append(student)
            else:
                (report.unchanged if present else report.missing).append(student)
        except UserError as error:
            report.refused[student] = str(error)
        time = read_receipt(folder, self.course.timezone).submitted_at
        due = self.due and self.due + self.extensions.get(student, timedelta())
        if time > due if time and due and not record.zone_assumed else record.late:
            report.late.append(student)
        if lacks_time(record, time):
            report.untimed.append(student)

    def _place(self, person: Person, record: Imported, upload: Upload, present: bool) -> list[str]:
        """Returns the report's list that the student belongs in."""
        entries = {file: self.download.entries[path] for file, path in upload.entries.items()}
        if len(entries) > MAX_FILES or sum(e.file_size for e in entries.values()) > MAX_BYTES:
            raise UserError(f"It is over {MAX_BYTES // MB} MB or {MAX_FILES:,} files.")
        version = digest(sorted((file, e.CRC, e.file_size) for file, e in entries.items()))
        time, before = lms_time(person.submitted, self.zone), lms_time(record.local_time, self.zone)
        if present and record.digests[-1:] == [version]:
            # The same work keeps its first time, and any repair that the instructor made to it.
            if upload.serial >= record.serial:
                record.serial, record.prefixes = upload.serial, upload.prefixes
            record.late &= upload.late
            if before is None:
                record.local_time = person.submitted
            if self.told_zone or record.zone_assumed or record.time is None:
                retime(self.course, self.name, record, self.zone)
            return self.report.unchanged
        newer = upload.serial > record.serial or (time and before and time > before)
        older = upload.serial < record.serial or (time and before and time < before)
        if present and (older or (version in record.digests and not newer)):
            return self.report.older
        files = {file: self.download.read(path) for file, path in upload.entries.items()}
        files = _original_names(files, self.expected) if self.renames else files
        try:
            place_submission(self.course, self.name, record.student, files, time, durable=False)
        except (FileExistsError, NotADirectoryError, IsADirectoryError) as error:
            raise UserError(f"Two of its files would have the same name: {error}") from None
        record.digests.append(version)
        record.serial, record.late, record.prefixes = upload.serial, upload.late, upload.prefixes
        record.local_time, record.time = person.submitted, time
        record.zone_assumed = bool(time and not self.zone)
        return self.report.replaced if present else self.report.new


def _original_names(files: dict[str, bytes], expected: Iterable[str]) -> dict[str, bytes]:
    """Undo Canvas's renaming where the assignment or the student's code expects the plain name.

    `files` has the latest upload first, and that one gets a name that several could have.
    """
    code = [data for name, data in files.items() if name.endswith((".ipynb", ".py"))]
    named: dict[str, bytes] = {}
    for name, data in files.items():
        plain = name
        if name not in expected and (parts := _SUFFIX.fullmatch(name)):
            original = parts[1] + parts[2]
            word = parts[1] if parts[2] == ".py" else original
            used = any(word.encode() in text for text in code)
            if original in expected or (used and not any(name.encode() in text for text in code)):
                plain = original
        while plain in named:
            plain = f"earlier-{name}" if plain != f"earlier-{name}" else f"{len(named)}-{name}"
        named[plain] = data
    return named
