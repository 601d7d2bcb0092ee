"""Bring a Canvas or Moodle download into the record."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from msgspec import Struct, structs

from autograder import people, times, views
from autograder.digests import digest
from autograder.grades import Attempt, StudentGrade, Timing, lateness
from autograder.grading.batch import ZONE_NEEDED
from autograder.lms import CanvasRoster, Download, HandIn, Roster
from autograder.lms.matching import LmsEntry, details_of, read_entries, save_entries
from autograder.model import Submission, UserError
from autograder.notebooks.archive import Archive
from autograder.notebooks.folder import MAX_BYTES, MAX_FILES, MB
from autograder.record import Record
from autograder.record.views import read_views, save_views
from autograder.submissions.intake import (
    Incoming,
    add_submissions,
    checked_files,
    correct_time,
    share,
)

MAX_ARCHIVE_BYTES = 8192 * MB
MAX_ARCHIVE_FILES = 50_000
BATCH_BYTES = 50 * MB
# What Canvas adds to the name of a file that a student has uploaded before.
_SUFFIX = re.compile(r"(.+?)-(?:\d{1,3}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(\.\w+)")


class ImportReport(Struct, kw_only=True):
    """What an import did, by student id. Everyone is in one of the fields `new` to `refused`."""

    system: str
    new: list[str] = []
    replaced: list[str] = []  # the earlier submission is in `.autograder/earlier/`
    unchanged: list[str] = []
    older: list[str] = []  # they have since handed in newer work, which still counts
    missing: list[str] = []
    refused: dict[str, str] = {}
    skipped: dict[str, str] = {}  # why their files are no hand-in
    late: list[str] = []
    untimed: list[str] = []  # late or perhaps late, and it is not known by how much
    unmatched: dict[str, str] = {}  # by the archive's path
    names: dict[str, str] = {}
    notes: list[str] = []


def import_class(
    record: Record, name: str, archive: Path, roster: Roster, zone: str | None = None
) -> ImportReport:
    """Enrol the roster and take in the archive. `zone` is that of the roster's times."""
    record.assignment(name)
    zone = zone and times.read_zone(zone)
    limits = {"max_bytes": MAX_ARCHIVE_BYTES, "max_files": MAX_ARCHIVE_FILES}
    lock = record.course.state.lock(f"import-{name}")
    with Archive(archive, str(archive), **limits) as opened, lock:
        found = roster.sort(opened.entries)
        if found.unmatched and not (found.uploads or found.skipped):
            path, cause = next(iter(found.unmatched.items()))
            raise UserError(
                f"Nothing in {archive} belongs to anyone in {roster.sheet.name}, which is from "
                f"{roster.system}. For one, {path!r}: {cause}."
            )
        views.take_in(record, name)
        report = _Import(record, name, opened, roster, found, zone).run()
    views.publish_people(record)
    views.publish(record, name)
    return report


class _Import:
    def __init__(
        self,
        record: Record,
        name: str,
        archive: Archive,
        roster: Roster,
        found: Download,
        zone: str | None,
    ) -> None:
        self.record, self.name, self.archive, self.roster = record, name, archive, roster
        self.uploads, self.author = found.uploads, roster.system
        self.entries = read_entries(record, name, roster)
        self.ids = {key: entry.person for key, entry in self.entries.items()}
        self.uploaders = {self.ids[key] for key in self.uploads}
        self.earlier = {entry.person for entry in self.entries.values() if entry.versions}
        self.enrolled = people.everyone(record)
        self.grades = record.grades_of(name, list(self.ids.values()))
        self.policy = record.policy(name)
        self.new_zone = zone if zone != self.policy.lms_zone else None
        self.policy = structs.replace(self.policy, lms_zone=zone or self.policy.lms_zone)
        self.report = ImportReport(
            system=roster.system,
            unmatched=found.unmatched,
            skipped={self.ids[key]: why for key, why in found.skipped.items()},
            names={self.ids[key]: row.name for key, row in roster.people.items()},
            notes=[*dict.fromkeys([*roster.notes, *found.notes])],
        )
        assignment = record.assignment(name)
        self.expected = {f"{each.name}.ipynb" for each in assignment.notebooks}
        self.expected |= set(assignment.own_files)
        self.incoming: list[Incoming] = []
        self.unsaved: dict[str, LmsEntry] = {}

    def run(self) -> ImportReport:
        self._require_zone()
        self._enrol()
        groups = defaultdict(list)
        for key, upload in self.uploads.items():
            groups[upload.group or (key,), self._version(upload)].append(key)
        for (_, version), keys in groups.items():
            try:
                self._take(keys, version)
            except UserError as error:
                self.report.refused |= {self.ids[key]: str(error) for key in keys}
            files = (data for each in self.incoming for data in each.work.files.values())
            if sum(map(len, files)) > BATCH_BYTES or len(self.incoming) >= 200:
                self._save()
        self._save()
        self._complete_report()
        self._restore_folders()
        return self.report

    def _timing(self, key: str) -> Timing:
        local_time, late = self.roster.people[key].submitted, self.uploads[key].late
        return Timing(local_time=local_time, zone=self.policy.zone, flagged_late=late)

    def _require_zone(self) -> None:
        for key in self.uploads:
            grade = self.grades[self.ids[key]]
            corrected = grade.attempts and grade.attempts[-1].timing.received
            timing, student = self._timing(key), grade.student
            if not corrected and lateness.needs_zone(self.policy, student, timing, grade.due):
                raise UserError(ZONE_NEEDED.format(student=student, name=self.name))

    def _enrol(self) -> None:
        record, rows, enrolled = self.record, self.roster.people, self.enrolled
        lacking = {
            student: {
                field: value
                for field, value in details_of(rows[key]).items()
                if student not in enrolled or not getattr(enrolled[student], field)
            }
            for key, student in self.ids.items()
        }
        moved = []
        for key, entry in self.entries.items():
            if (entry.extended, entry.due) != (rows[key].extended, rows[key].due):
                entry.extended, entry.due = rows[key].extended, rows[key].due
                moved.append(entry.person)
        with record.writing():
            people.enrol(record, lacking, self.author)
            save_entries(record, self.name, self.roster.system, self.entries)
            record.touch(self.name, moved)
            if self.new_zone:
                record.set(self.name, lms_zone=self.new_zone)
                record.touch(self.name)

    def _take(self, keys: list[str], version: str) -> None:
        """One person's work, or a group's."""
        upload = self.uploads[keys[0]]
        sizes = [self.archive.entries[path].file_size for path in upload.entries.values()]
        if len(sizes) > MAX_FILES or sum(sizes) > MAX_BYTES:
            raise UserError(f"It is over {MAX_BYTES // MB} MB or {MAX_FILES:,} files.")
        lists = {key: self._compare(key, version) for key in keys}
        if "unchanged" in lists.values():  # so this is the group's current work, however old
            lists |= {key: "replaced" for key in keys if self._was_moved(key, version)}
        new = [key for key in keys if lists[key] in ("new", "replaced")]
        same = [key for key in keys if lists[key] == "unchanged"]
        members = [self.ids[key] for key in (*same, *new)]
        if new and same and (attempt := self.grades[self.ids[same[0]]].counting):
            # The group was not known before, so its work has been one member's, and may be marked.
            share(self.record, self.name, attempt, members, self.author, source="group")
        elif new:
            self.incoming.append(self._read(new[0], upload, members))
        for key in keys:
            getattr(self.report, lists[key]).append(self.ids[key])
            entry, own = self.entries[key], self.uploads[key]
            if key in new:
                entry.versions = [*entry.versions, version]
            if key in new or (key in same and own.serial >= int(entry.serial)):
                entry.serial, entry.prefixes = str(own.serial), own.prefixes
                self.unsaved[key] = entry
        for key in () if new else same:
            self._learn_time(key)

    def _version(self, upload: HandIn) -> str:
        entries = {file: self.archive.entries[path] for file, path in upload.entries.items()}
        return digest(sorted((file, e.CRC, e.file_size) for file, e in entries.items()))

    def _compare(self, key: str, version: str) -> str:
        """The name of the report's list that this person belongs in."""
        entry, upload, grade = self.entries[key], self.uploads[key], self.grades[self.ids[key]]
        if entry.versions[-1:] == [version] and grade.work.submissions:
            return "unchanged"  # it keeps its first time, any repair, and its withdrawal
        if not grade.attempts:
            return "new"
        time, last = lateness.received_at(self.policy, self._timing(key)), _last_import(grade)
        zone = self.policy.lms_zone or self.policy.zone
        before = last and lateness.lms_time(last.timing.local_time, zone)
        newer = upload.serial > int(entry.serial) or (time and before and time > before)
        older = upload.serial < int(entry.serial) or (time and before and time < before)
        latest = grade.attempts[-1]
        if latest.source == "portal" and self.policy.rules.counts == "latest":
            older = older or (time and latest.timing.received and time < latest.timing.received)
        return "older" if older or (version in entry.versions and not newer) else "replaced"

    def _was_moved(self, key: str, version: str) -> bool:
        """Whether the LMS last gave this person other work, and has never given her this."""
        grade = self.grades[self.ids[key]]
        imported = bool(grade.attempts) and grade.attempts[-1] is _last_import(grade)
        return imported and version not in self.entries[key].versions

    def _read(self, key: str, upload: HandIn, members: list[str]) -> Incoming:
        files = {file: self.archive.read(path) for file, path in upload.entries.items()}
        if isinstance(self.roster, CanvasRoster):
            files = _original_names(files, self.expected)
        programs = (
            file for file, path in upload.entries.items() if self.archive.is_executable(path)
        )
        files = checked_files(files)
        executable = frozenset(files.keys() & programs)
        work = Submission(student=self.ids[key], files=files, executable=executable)
        if len(members) > 1:
            return Incoming(work=work, members=members, source="group", timing=self._timing(key))
        person = self.enrolled.get(work.student)
        if person and person.team_name and self.policy.rules.teams == "shared":
            # One member may hand in for a team. If another has too, the LMS has them work alone.
            team = people.team_mates(self.record, person)
            uploaders = self.uploaders.intersection(team) | self.earlier.intersection(team)
            members = team if len(uploaders) == 1 else members
        return Incoming(work=work, members=members, source="lms", timing=self._timing(key))

    def _learn_time(self, key: str) -> None:
        """A later download may have the time that an earlier one lacked, or lift its late flag."""
        if attempt := _last_import(self.grades[self.ids[key]]):
            timing, told = attempt.timing, self._timing(key)
            timing = structs.replace(timing, flagged_late=timing.flagged_late and told.flagged_late)
            if not lateness.received_at(self.policy, timing) and not timing.unreadable:
                timing = structs.replace(timing, local_time=told.local_time)
            if timing != attempt.timing:
                correct_time(self.record, self.name, attempt, timing, self.author)

    def _save(self) -> None:
        with self.record.writing():
            if self.incoming:
                add_submissions(self.record, self.name, self.incoming)
            save_entries(self.record, self.name, self.roster.system, self.unsaved)
        self.incoming, self.unsaved = [], {}

    def _complete_report(self) -> None:
        report, grades = self.report, self.record.grades_of(self.name, list(self.ids.values()))
        for key, student in self.ids.items():
            grade = grades[student]
            if key not in self.uploads:
                (report.unchanged if grade.attempts else report.missing).append(student)
            if not grade.attempts:
                continue
            timing = grade.attempts[-1].timing
            time = lateness.received_at(grade.policy, timing)
            certain = timing.received or lateness.zone_of(grade.policy, timing)
            if time > grade.due if time and grade.due and certain else timing.flagged_late:
                report.late.append(student)
            if lateness.is_untimed(grade.policy, timing):
                report.untimed.append(student)

    def _restore_folders(self) -> None:
        """Work whose folder has been deleted is put there again."""
        record, name, again = self.record, self.name, self.uploaders & {*self.report.unchanged}
        folder = partial(record.course.folder, "submitted", name)
        gone = [
            student
            for student, view in read_views(record, name, again).items()
            if student in again and view.submitted and not folder(view.submitted.folder).exists()
        ]
        with record.writing():
            save_views(record, name, {student: {"submitted": None} for student in gone})
            record.touch(name, gone)


def _last_import(grade: StudentGrade) -> Attempt | None:
    """The latest attempt that came from the LMS, or that is a repair of one."""
    for attempt in reversed(grade.attempts):
        timing = attempt.timing
        if attempt.source in ("lms", "group") or timing.local_time or timing.flagged_late:
            return attempt
    return None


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
