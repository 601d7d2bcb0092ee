"""Add submissions to the record, read their files back, and correct, share or withdraw them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec import Struct, structs
from sqlalchemy import func, insert, select, update
from sqlalchemy.exc import NoResultFound

from autograder import people, times
from autograder.db import tables as t
from autograder.db.files import sha256
from autograder.digests import digest
from autograder.grades import Attempt, Source, Timing
from autograder.model import Assignment, Submission, Ungradable
from autograder.notebooks import rebuild
from autograder.notebooks.folder import RECEIPTS, is_clutter, is_supplied
from autograder.record import Record


class Incoming(Struct, frozen=True, kw_only=True):
    """A submission that is yet to be stored. `db.tables.submission` explains its fields."""

    work: Submission  # its `student` handed it in
    members: Sequence[str]  # whose work it is
    source: Source
    timing: Timing
    secret: str = ""
    form: str = ""
    problem: str = ""  # why its files could not be read


class File(NamedTuple):
    sha256: str
    executable: bool


def file_digests(work: Submission) -> dict[str, File]:
    return {path: File(sha256(data), path in work.executable) for path, data in work.files.items()}


def own_digests(assignment: Assignment, work: Submission) -> dict[str, str]:
    """Of the files that grading takes from the student, however they were packed."""
    files, endings = work.files, {path.lower().rpartition(".")[2] for path in work.files}
    if "zip" in endings or "ipynb" not in endings:  # or there is no need, and rebuilding is slow
        with suppress(Ungradable):
            files = rebuild(assignment, work).files
    return {
        path: sha256(data)
        for path, data in files.items()
        if not (is_clutter(path) or is_supplied(path, assignment.supplied))
    }


def checked_files(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Refuse paths that could not be written to a folder, and drop the exchange's receipts."""
    kept = {k: data for k, data in files.items() if k.partition("/")[0].lower() not in RECEIPTS}
    for path in kept:
        parts = path.split("/")
        if "\0" in path or any(p in ("", ".", "..") or len(p.encode()) > 255 for p in parts):
            raise Ungradable(f"{path[:200]!a} cannot be the name of a submitted file. Rename it.")
        if clash := {"/".join(parts[:end]) for end in range(1, len(parts))} & kept.keys():
            raise Ungradable(f"{clash.pop()!r} is both a file and a folder. Rename one of them.")
    return kept


def add_submissions(record: Record, name: str, incoming: Sequence[Incoming]) -> list[int]:
    """Store these submissions, and return their ids once they would survive a power cut."""
    record.files.add(data for each in incoming for data in each.work.files.values())
    with record.writing() as db:
        record.ensure(name)
        last = db.scalar(select(func.max(t.submission.c.taken)).filter_by(assignment=name))
        # Attempts keep their order even if the clock is put back.
        start = max(times.now(), last or datetime.min)
        added = [
            insert_submission(record, name, each, taken=start + timedelta(microseconds=number))
            for number, each in enumerate(incoming, 1)
        ]
        record.touch(name, {member for each in incoming for member in each.members})
    return added


def insert_submission(record: Record, name: str, incoming: Incoming, **columns: object) -> int:
    """Add only the rows. The caller stores the files first, and calls `Record.touch` after."""
    work, files = incoming.work, file_digests(incoming.work)
    row = {
        "assignment": name,
        "team": people.team_id(record, [work.student, *incoming.members]),
        "by": work.student,
        "source": incoming.source,
        "digest": digest(files, incoming.problem),
        "secret": incoming.secret,
        "form": incoming.form,
        "problem": incoming.problem,
        "repairs": list(work.repairs),
    }
    with record.writing() as db:
        row |= structs.asdict(incoming.timing) | columns
        added: int = db.execute(insert(t.submission).returning(t.submission.c.id), row).scalar_one()
        rows = [{"submission": added, "path": path} | f._asdict() for path, f in files.items()]
        if rows:
            db.execute(insert(t.file), rows)
    return added


class Stored(NamedTuple):
    """A submission in the record. `work_of` reads the contents of its files."""

    assignment: str
    by: str
    files: dict[str, File]
    problem: str
    repairs: tuple[str, ...]
    form: str
    timestamp: str  # as it came, before any correction


def find(record: Record, submission: int) -> Stored | None:
    """As `stored`, but None if there is no such submission."""
    with suppress(NoResultFound):
        return stored(record, submission)
    return None


def stored(record: Record, submission: int) -> Stored:
    with record.reading() as db:
        row = db.execute(select(t.submission).filter_by(id=submission)).one()
        rows = db.execute(select(t.file).filter_by(submission=submission))
        files = {each.path: File(each.sha256, each.executable) for each in rows}
    return Stored(
        row.assignment, row.by, files, row.problem, tuple(row.repairs), row.form, row.timestamp
    )


def work_of(record: Record, found: Stored) -> Submission:
    return Submission(
        student=found.by,
        files={path: record.files.read(file.sha256) for path, file in sorted(found.files.items())},
        executable=frozenset(path for path, file in found.files.items() if file.executable),
        repairs=found.repairs,
    )


def share(
    record: Record,
    name: str,
    attempt: Attempt,
    members: Sequence[str],
    author: str,
    source: Source | None = None,
) -> None:
    """Hand the same work in again for these people, with its time and the marks that it has."""
    with record.writing() as db:
        found = stored(record, attempt.id)
        by = found.by if found.by in members else members[0]
        incoming = Incoming(
            work=structs.replace(work_of(record, found), student=by),
            members=members,
            source=source or attempt.source,
            timing=attempt.timing,
            secret=attempt.secret,
            problem=found.problem,
        )
        [added] = add_submissions(record, name, [incoming])
        team = people.team_id(record, members)
        # The marks of `Work.marks_for`, in their order, so that the latest copy is the latest mark.
        teams = select(t.team_member.c.team).filter_by(person=attempt.by)
        theirs = select(t.mark).filter_by(assignment=name).where(t.mark.c.team.in_(teams))
        for mark in db.execute(theirs.order_by("id")).mappings().all():
            read = added if mark["submission"] == attempt.id else None
            copy = {key: value for key, value in mark.items() if key != "id"}
            db.execute(insert(t.mark), copy | {"team": team, "submission": read})
        text = f"A submission was shared among {', '.join(sorted(members))}."
        record.log(author, text, name, attempt.by)


def correct_time(record: Record, name: str, attempt: Attempt, timing: Timing, author: str) -> None:
    with record.writing() as db:
        # Work that staff edited or shared is in the record twice, but was handed in once.
        own = record.grade(name, attempt.by).work.submissions
        timed = attempt.timing.received or attempt.timing.local_time or attempt.timing.unreadable
        same = (each.id for each in own if timed and each.timing == attempt.timing)
        row = {"author": author, "at": times.now()} | structs.asdict(timing)
        db.execute(insert(t.correction), [row | {"submission": n} for n in {attempt.id, *same}])
        if timing.received and timing.received != attempt.timing.received:
            shown = times.show_time(timing.received, record.policy(name).zone)
            record.log(
                author, f"The time of handing in was corrected to {shown}.", name, attempt.by
            )
        record.touch(name, [attempt.by])


def set_received(record: Record, name: str, attempt: Attempt, time: datetime, author: str) -> None:
    timing = structs.replace(attempt.timing, received=time, timestamp="", unreadable=False)
    correct_time(record, name, attempt, timing, author)


def set_withdrawn(
    record: Record, name: str, attempt: Attempt, withdrawn: bool, author: str
) -> None:
    """A withdrawn submission is kept, but is no attempt."""
    with record.writing() as db:
        db.execute(update(t.submission).filter_by(id=attempt.id).values(withdrawn=withdrawn))
        text = "A submission was withdrawn." if withdrawn else "A submission was restored."
        record.log(author, text, name, attempt.by)
        record.touch(name, [attempt.by])
