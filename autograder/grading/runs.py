"""Decide which submissions need a run, queue them, and say how far the queue has come."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, delete, func, insert, select

from autograder.db import tables as t
from autograder.grades import Attempt, StudentGrade, is_current
from autograder.record import Record
from autograder.record.results import Move

_RUNS = t.run.join(t.submission)


class Queued(NamedTuple):
    id: int
    submission: int
    regrade: int | None
    assignment: str
    by: str
    digest: str
    source: str

    @property
    def urgency(self) -> tuple[bool, bool]:
        """Lowest for an upload, whose student is waiting, and highest for a regrade."""
        return self.regrade is not None, self.source != "portal"

    @property
    def is_awaited(self) -> bool:
        return not any(self.urgency)


class Regrade(NamedTuple):
    done: int
    total: int


def attempts_to_run(grade: StudentGrade, environment: str) -> list[Attempt]:
    """The attempts that are run with nobody asking.

    A change to the assignment is not enough for that, since the instructor may be half way through
    it. But attempts are never compared on two scales.
    """
    current = [is_current(grade.policy, each) for each in grade.candidates]
    compared = any(current) or any(each.run is None for each in grade.candidates)
    return [
        each
        for each, fresh in zip(grade.candidates, current, strict=True)
        if (compared and not fresh and not each.passed_over)
        or (fresh and failed_import_may_work(each, environment))
    ] + [each for each in grade.attempts if each.run is None and each.source == "portal"]


def attempts_to_regrade(grade: StudentGrade, environment: str, *, force: bool) -> list[Attempt]:
    return attempts_to_run(grade, environment) + [
        each
        for each in grade.candidates
        if force or not is_current(grade.policy, each) or (each.run and each.run.faulty)
    ]


def failed_import_may_work(attempt: Attempt, environment: str) -> bool:
    return bool(
        attempt.run and attempt.run.lacks_library and attempt.run.environment != environment
    )


def enqueue(
    record: Record, name: str, attempts: Iterable[Attempt], *, regrade: bool = False
) -> None:
    """Queue those that are not queued, and have not been run since they were read.

    With `regrade`, progress is counted afresh, unless an earlier regrade is still under way.
    """
    wanted = {each.id: each.run and each.run.id for each in attempts}
    if not wanted:
        return
    with record.writing() as db:
        query = select(t.run.c.submission, t.run.c.id, t.run.c.status, t.run.c.regrade)
        query = query.select_from(_RUNS).where(t.submission.c.assignment == name)
        if len(wanted) < 100:
            query = query.where(t.run.c.submission.in_(wanted))
        for row in db.execute(query.where(t.run.c.status != "replaced")).all():
            if row.status == "queued" or wanted.get(row.submission) != row.id:
                wanted.pop(row.submission, None)
        number = db.scalar(select(t.assignment.c.regrade).filter_by(id=name)) or 0
        if regrade and any(wanted.values()) and not any(r.regrade for r in queued(record, name)):
            number += 1
        if any(wanted.values()):
            record.set(name, regrade=(number := max(number, 1)))
        rows = [
            {"submission": submission, "status": "queued", "regrade": number if before else None}
            for submission, before in sorted(wanted.items())
        ]
        if rows:
            db.execute(insert(t.run), rows)


def drop_needless(record: Record, name: str, grades: Collection[StudentGrade]) -> None:
    """Take off the queue work that other work has replaced, unless its student awaits a report."""
    needless = {each.id for grade in grades for each in grade.attempts if each.source != "portal"}
    needless -= {each.id for grade in grades for each in grade.candidates}
    if dropped := [run.id for run in queued(record, name) if run.submission in needless]:
        with record.writing() as db:
            for run in dropped:
                db.execute(delete(t.run).filter_by(id=run, status="queued"))


def queued(
    record: Record,
    name: str | None = None,
    *,
    paused: Collection[str] = (),
    limit: int | None = None,
) -> list[Queued]:
    """The most urgent first."""
    run, submission = t.run.c, t.submission.c
    query = (
        select(run.id, run.submission, run.regrade, submission.assignment, submission.by)
        .add_columns(submission.digest, submission.source)
        .select_from(_RUNS)
        .where(run.status == "queued", submission.assignment.not_in(list(paused)))
        .order_by(run.regrade.is_not(None), submission.source != "portal", run.id)
        .limit(limit)
    )
    with record.reading() as db:
        rows = db.execute(query.where(submission.assignment == name) if name else query).all()
    return [Queued(*row) for row in rows]


def is_queued(record: Record, run: int) -> bool:
    with record.reading() as db:
        return bool(db.scalar(select(t.run.c.status).filter_by(id=run)) == "queued")


def students_ahead(record: Record, submission: int) -> int:
    earlier = select(func.count(t.submission.c.by.distinct())).select_from(_RUNS)
    first_runs = (t.run.c.status == "queued") & t.run.c.regrade.is_(None)
    with record.reading() as db:
        return db.scalar(earlier.where(first_runs, t.run.c.submission < submission)) or 0


def latest_regrade(record: Record, name: str) -> Regrade:
    query = select(func.count(t.run.c.finished), func.count()).select_from(_RUNS)
    with record.reading() as db:
        return Regrade(*db.execute(query.where(*_in_latest_regrade(name))).one())


def moves(record: Record, name: str, since: datetime | None = None) -> dict[int, list[Move]]:
    """The scores that runs have moved since then, or else the latest regrade."""
    which = _in_latest_regrade(name)
    query = select(t.run.c.submission, t.run.c.moves).select_from(_RUNS).order_by(t.run.c.id)
    query = query.where(t.run.c.moves.is_not(None), which[0])
    found: dict[int, list[Move]] = {}
    with record.reading() as db:
        for submission, moved in db.execute(
            query.where(which[1] if since is None else t.run.c.finished > since)
        ):
            found.setdefault(submission, []).extend(msgspec.convert(moved, list[Move]))
    return found


def _in_latest_regrade(name: str) -> tuple[ColumnElement[bool], ColumnElement[bool]]:
    number = select(t.assignment.c.regrade).filter_by(id=name).scalar_subquery()
    return t.submission.c.assignment == name, t.run.c.regrade == number
