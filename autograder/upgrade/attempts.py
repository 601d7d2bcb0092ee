"""Put a student's attempts together from the three places where version 1 kept work."""

from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path

from msgspec import Struct, structs

from autograder.course.receipts import TIMESTAMP
from autograder.grades import Timing
from autograder.grades.lateness import lms_time
from autograder.model import Assignment, Submission
from autograder.record import Record
from autograder.submissions.inbox import read_folder
from autograder.submissions.intake import Incoming
from autograder.upgrade.version1 import Imported, Imports, Outcome, Upload, Version1, work_digest

_MOMENT = timedelta(milliseconds=1)


class OldAttempt(Struct, kw_only=True):
    incoming: Incoming
    digest: str  # as version 1 computed it
    timestamp: str | None
    taken: datetime
    id: int = 0
    outcome: Outcome | None = None
    waiting: bool = False  # in the portal's queue
    in_folder: bool = False  # it is what `submitted/` holds
    shown: bool = False  # in the gradebook
    withdrawn: bool = False
    passed_over: bool = False


class AttemptSearch:
    def __init__(
        self,
        record: Record,
        old: Version1,
        assignment: Assignment,
        imports: Imports,
        uploads: list[Upload],
    ) -> None:
        self._course, self._old, self._assignment = record.course, old, assignment
        self._policy = record.policy(assignment.name)
        self._imported = {each.student: each for each in imports.people.values() if each.digests}
        self._uploads = defaultdict(list)
        for upload in uploads:
            self._uploads[upload.student].append(upload)

    def attempts(self, student: str, now: datetime) -> list[OldAttempt]:
        """Oldest first."""
        name, uploads = self._assignment.name, self._uploads[student]
        found = [self._upload(each) for each in uploads]
        placed = next((f for f, each in zip(found, uploads, strict=True) if each.placed), None)
        folder = self._course.folder("submitted", name, student)
        present = folder.is_symlink() or folder.exists()
        outcome = self._old.outcome(name, student)
        if present:
            there = self._timed(self._read(folder, student, now), outcome)
            if placed and placed.digest == there.digest:  # its time may have been corrected
                placed.incoming = structs.replace(placed.incoming, timing=there.incoming.timing)
                placed.timestamp, there = there.timestamp, placed
            else:
                later = [f.taken for f in found if not f.outcome and f is not placed]
                there.taken = min(later) - _MOMENT if later else now
                found.append(there)
            there.in_folder = True
        found = [*self._replaced(student, found, now), *sorted(found, key=lambda f: f.taken)]

        if outcome:
            same = [each for each in found if each.digest == outcome.digest]
            if not same:  # it was overwritten in submitted/, but its marks can still carry over
                lost = Incoming(
                    work=Submission(student=student, files={}),
                    members=[student],
                    source="folder",
                    timing=Timing(),
                )
                taken = (found[0].taken if found else now) - _MOMENT
                same = [
                    OldAttempt(
                        incoming=lost, digest="", timestamp=None, taken=taken, withdrawn=True
                    )
                ]
                found = [*same, *found]
            shown = max(reversed(same), key=lambda each: each.in_folder)
            shown.outcome, shown.shown = outcome, True
            for each in found if self._policy.rules.counts == "best" else ():
                each.passed_over = not (each.shown or each.in_folder or each.waiting)
        for each in found if not present and (outcome or placed or not uploads) else ():
            each.withdrawn = True  # as deleting the folder did
        return found

    def _upload(self, upload: Upload) -> OldAttempt:
        folder = self._old.upload_folder(upload)
        found = self._read(folder, upload.student, upload.time)
        files = {p.name: p.read_bytes() for p in sorted(folder.iterdir()) if p.name != TIMESTAMP}
        found.incoming = structs.replace(
            found.incoming,
            work=Submission(student=upload.student, files=files),
            source="portal",
            timing=Timing(upload.time),
            form=upload.post,
        )
        found.id, found.outcome = upload.id, self._old.upload_outcome(upload)
        found.waiting = upload.runs_done < upload.runs_wanted or not found.outcome
        return found

    def _replaced(self, student: str, known: list[OldAttempt], now: datetime) -> list[OldAttempt]:
        """Work that came through `submitted/` or an LMS, and that other work took the place of."""
        first = min((each.taken for each in known), default=now)
        folders, seen = (
            self._old.replaced(self._assignment.name, student),
            {f.digest for f in known},
        )
        found = []
        for number, folder in enumerate(folders):
            each = self._read(folder, student, first - _MOMENT * (len(folders) - number))
            if each.digest not in seen:
                seen.add(each.digest)
                found.append(each)
        return found

    def _read(self, folder: Path, student: str, taken: datetime) -> OldAttempt:
        incoming, timestamp = read_folder(self._course, folder, student, self._assignment.supplied)
        work = incoming.work
        own = self._assignment.own_files.items()
        files = {name: path.read_bytes() for name, path in own if name not in work.files}
        digest = work_digest(student, files | work.files, work.repairs, incoming.problem)
        return OldAttempt(incoming=incoming, digest=digest, timestamp=timestamp, taken=taken)

    def _timed(self, found: OldAttempt, outcome: Outcome | None) -> OldAttempt:
        """With the time that its grade was computed from, and what the LMS said of that."""
        incoming, timing = found.incoming, found.incoming.timing
        receipt = outcome and outcome.receipt
        if receipt and receipt.submitted_at and receipt.text == found.timestamp:
            timing = Timing(receipt.submitted_at, timestamp=receipt.text)
        imported = self._imported.get(incoming.work.student)
        if imported and timing.received == imported.time and not timing.unreadable:
            timing, incoming = self._from_lms(imported), structs.replace(incoming, source="lms")
        found.incoming = structs.replace(incoming, timing=timing)
        return found

    def _from_lms(self, imported: Imported) -> Timing:
        zone = self._policy.lms_zone or self._policy.zone
        # Unless today's zone gives the same time, it stays fixed as it was.
        fixed = not imported.zone_assumed and lms_time(imported.local_time, zone) != imported.time
        return Timing(
            received=imported.time if fixed else None,
            local_time=imported.local_time,
            zone=None if imported.zone_assumed else zone,
            flagged_late=imported.late,
        )
