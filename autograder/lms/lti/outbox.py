"""Grades for the LMS: what is to be sent, sending it, and what has not gone through.

Nothing is queued. A grade is due while it differs from what the LMS last accepted, so no change of
a grade can be missed, and a restart loses nothing.
"""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from msgspec import Struct
from sqlalchemy import insert, select, update

from autograder import people, times
from autograder.db import tables as t
from autograder.grades import Hold, StudentGrade
from autograder.lms import exporting
from autograder.lms.lti import courses, roster
from autograder.lms.lti.client import SCORES, Client, LmsError, decoded
from autograder.lms.lti.courses import Column, LmsCourse
from autograder.model import UserError
from autograder.record import Record

FIRST_WAIT = timedelta(seconds=30)
LONGEST_WAIT = timedelta(hours=1)
CANVAS = "https://canvas.instructure.com/lti/submission"
HELD = "held until you release the feedback"
State = Literal["sent", "due", "failed", "withdrawn", "unreachable", "not final"]


class Offer(NamedTuple):
    """With no points, it clears the grade."""

    points: float | None = None
    maximum: float | None = None
    submission: int | None = None


class Entry(Struct, frozen=True):
    """One student's grade in one column."""

    student: str
    subject: str
    state: State
    why: str = ""
    points: float | None = None  # here, if they are final
    shown: float | None = None  # in the LMS
    retry: datetime | None = None

    @property
    def is_trouble(self) -> bool:
        return self.state in ("failed", "withdrawn", "unreachable")


def entries(record: Record, course: LmsCourse, column: Column) -> list[Entry]:
    """Of everyone who has handed in, or for whom something was sent."""
    name = column.assignment
    grades = record.grades(name) if name in record.course.assignments() else {}
    with record.reading():
        rows, members = _offered(record, column), roster.members(record, course)
        reached = {s for each in courses.linked(record) for s in _students(record, each).values()}
        students, enrolled = _students(record, course), people.everyone(record)
    found, broken = [], _unreadable(record, name)
    for subject in sorted(students.keys() | rows.keys()):
        member, student, row = members[subject], students.get(subject, ""), rows.get(subject)
        if not (member.active and member.role == "student"):
            continue  # the LMS neither shows nor takes a grade for them
        grade = grades.get(student)
        offer, shown = _offer(record, grade), row and row.shown
        state: State
        if offer and row and row.delivered and _was(row) == offer:
            state, why = "sent", ""
        elif offer or (row and row.points is None and not row.delivered):  # or it is to be cleared
            why = row.problem if row and _was(row) == (offer or Offer()) else ""
            state = "failed" if why else "due"
        elif shown is not None or (grade and grade.attempts):
            state = "not final" if shown is None else "withdrawn"
            why = broken or _why(record, enrolled.get(student), grade)
        else:
            continue
        retry = row.retry if row and state == "failed" else None
        student = student or member.label
        found.append(Entry(student, subject, state, why, offer and offer.points, shown, retry))
    for student, grade in grades.items():
        if student not in reached and (offer := _offer(record, grade)):
            if enrolled[student].role != "student":  # staff who have tried the assignment
                continue
            why = "not joined to a student of the LMS course"
            found.append(Entry(student, "", "unreachable", why, offer.points))
    return sorted(found, key=lambda each: each.student)


def send(
    record: Record,
    course: LmsCourse,
    *,
    quiet_for: float = 0,
    stopped: Callable[[], bool] = lambda: False,
) -> int:
    """Send what is due and not waiting to be tried again. Hold the lock `lti`. Returns how many."""
    if course.retry and course.retry > times.now():
        return 0
    sent, problem, failure = 0, "", None
    with courses.client(record, course) as lms:
        for column in courses.columns(record, course):
            if not _ready(record, course, column):
                continue
            try:
                if column.assignment in record.course.assignments():
                    exporting.current_grades(record, column.assignment, quiet_for)
            except UserError as error:  # such as a gradebook that cannot be read
                problem = str(error)
                continue
            for entry in _ready(record, course, column):
                if stopped():
                    return sent
                try:
                    sent += _deliver(record, course, column, entry.subject, lms)
                except LmsError as error:
                    failure = error
                    break
            if failure and failure.status != 500:  # which may be the fault of one column
                break
    if failure:
        courses.change(record, course, **_failure(failure, 0 if sent else course.tries))
    elif (course.problem, course.tries) != (problem, 0):
        courses.change(record, course, problem=problem, tries=0, retry=None)
    return sent


def hurry(record: Record, *, again: bool = False) -> None:
    """End all waiting for the next try. With `again`, what has been sent is due once more."""
    with record.writing() as db:
        if again:
            courses.resend(record)
        for table in (t.lti_course, t.lti_score):
            db.execute(update(table).where(table.c.retry.is_not(None)).values(retry=None))


def clear(record: Record, course: LmsCourse, name: str, author: str, only: set[str] | None) -> int:
    """Have withdrawn grades taken out of the LMS: those of these students, or all."""
    withdrawn = [
        (column, entry)
        for column in courses.columns(record, course)
        if column.assignment == name
        for entry in entries(record, course, column)
        if entry.state == "withdrawn" and (only is None or entry.student in only)
    ]
    with record.writing():
        for column, entry in withdrawn:
            _note(record, column, entry.subject, **Offer()._asdict(), **_UNTRIED)
        if withdrawn:
            said = f"Withdrawn grades were to be cleared in the LMS: {len(withdrawn):,}."
            record.log(author, said, name)
    return len(withdrawn)


_UNTRIED = {"delivered": False, "problem": "", "tries": 0, "retry": None}


def _offer(record: Record, grade: StudentGrade | None) -> Offer | None:
    """What `export` would write, unless it is held: an LMS shows a grade to its student."""
    if not grade or not grade.score or grade.final is None or grade.policy.rules.held:
        return None
    if not record.course.includes(grade.student):
        return None
    return Offer(round(grade.final, 4), grade.score.max_score, grade.score.attempt.id)


def _unreadable(record: Record, name: str) -> str:
    """Or a fault in the assignment would pass for grades that are out of date."""
    try:
        record.course.require(name)
        record.assignment(name)
    except UserError as error:
        return str(error)
    return ""


def _why(record: Record, person: people.Person | None, grade: StudentGrade | None) -> str:
    if person is None:
        return "no longer joined to anyone here"
    if person.removed:
        return "removed from the course"
    if not record.course.includes(person.id):
        return exporting.EXCLUDED
    return str(exporting.reason(grade) or HELD) if grade else Hold.MISSING.value


def _students(record: Record, course: LmsCourse, subject: str | None = None) -> dict[str, str]:
    """The ids of those who can be given a grade there, by subject."""
    member, identity = t.lti_member.c, t.identity.c
    query = select(member.subject, identity.person).where(
        *(member.course == course.id, member.active, member.role == "student"),
        *(identity.subject == member.subject, identity.issuer == course.issuer, ~identity.undone),
    )
    with record.reading() as db:
        rows = db.execute(query.where(member.subject == subject) if subject else query)
        return dict(rows.all())


def _offered(record: Record, column: Column, **only: str) -> dict[str, Any]:
    with record.reading() as db:
        rows = db.execute(select(t.lti_score).filter_by(column=column.id, **only)).all()
    return {row.subject: row for row in rows}


def _was(row: Any) -> Offer:
    return Offer(row.points, row.maximum, row.submission)


def _ready(record: Record, course: LmsCourse, column: Column) -> list[Entry]:
    """The one that was tried last comes last, so that it cannot hold up the others."""
    now, rows = times.now(), _offered(record, column)
    tried = {subject: row.stamp for subject, row in rows.items() if row.problem}
    waiting = (each for each in entries(record, course, column) if each.state in ("due", "failed"))
    ready = (each for each in waiting if (each.retry or now) <= now)
    return sorted(ready, key=lambda each: tried.get(each.subject, datetime.min))


def _deliver(record: Record, course: LmsCourse, column: Column, subject: str, lms: Client) -> bool:
    """Everything is read again first, since sending a class's grades can take minutes."""
    with record.writing():
        if course.id not in (each.id for each in courses.linked(record)):
            return False
        if column not in courses.columns(record, course):
            return False
        student = _students(record, course, subject).get(subject)
        person = people.find(record, student) if student else None
        grade = (
            record.grade(column.assignment, person.id) if person and not person.removed else None
        )
        row, offer = _offered(record, column, subject=subject).get(subject), _offer(record, grade)
        if offer is None and not (row and row.points is None and not row.delivered):
            return False
        offer, stamp = offer or Offer(), times.now()
        if row:  # Moodle compares whole seconds, and takes only a later one
            stamp = max(stamp, row.stamp.replace(microsecond=0) + timedelta(seconds=1))
        tries, shown = (row.tries if row and _was(row) == offer else 0), row and row.shown
        # Noted beforehand, since the LMS may take a grade and its answer never reach us.
        maybe = shown if offer.points is None else offer.points
        _note(record, column, subject, **offer._asdict(), stamp=stamp, delivered=False, shown=maybe)
    received = grade.score.received if grade and grade.score and offer.submission else None
    received = received if received and received <= stamp else None
    # Without a time, Canvas would count the work as handed in now, and so as late.
    is_new = received is not None and offer.submission != (row and row.counted)
    try:
        _post(lms, course, column, _score(subject, offer, stamp, received), is_new)
    except LmsError as error:
        known = {"shown": shown} if error.untouched else {}
        _note(record, column, subject, **_failure(error, tries), **known)
        if not error.is_refusal:
            raise
        return False
    done = _UNTRIED | {"delivered": True, "shown": offer.points}
    _note(record, column, subject, **done, **({"counted": offer.submission} if is_new else {}))
    return True


def _score(
    subject: str, offer: Offer, stamp: datetime, received: datetime | None
) -> dict[str, Any]:
    def written(time: datetime) -> str:
        return time.replace(tzinfo=UTC).isoformat(timespec="milliseconds")

    score: dict[str, Any] = {"userId": subject, "timestamp": written(stamp)}
    if offer.points is None:
        return score | {"activityProgress": "Initialized", "gradingProgress": "NotReady"}
    # Canvas and Moodle both drop the number of a score that is not fully graded.
    score |= {"activityProgress": "Completed", "gradingProgress": "FullyGraded"}
    score |= {"scoreGiven": offer.points, "scoreMaximum": offer.maximum}
    return score | ({"submission": {"submittedAt": written(received)}} if received else {})


def _post(
    lms: Client, course: LmsCourse, column: Column, score: dict[str, Any], is_new: bool
) -> None:
    parts = urlsplit(column.url)  # Moodle's has a query
    url = parts._replace(path=f"{parts.path.rstrip('/')}/scores").geturl()
    # In Canvas a new submission spends an attempt, and a regrade should not.
    canvas = {CANVAS: {"new_submission": is_new}} if course.family == "canvas" else {}
    try:
        reply = lms.post(SCORES, url, "application/vnd.ims.lis.v1.score+json", score | canvas)
    except LmsError as error:
        if canvas and is_new and error.status == 422 and "attempts" in str(error):
            return _post(lms, course, column, score, False)
        raise
    if reply.content.strip():
        decoded(reply, object)  # a page that says "please sign in" can come with 200
    return None


def _failure(error: LmsError, tries: int) -> dict[str, Any]:
    wait = max(FIRST_WAIT * (1 << min(tries, 20)), timedelta(seconds=error.wait))
    return {
        "problem": str(error),
        "tries": tries + 1,
        "retry": times.now() + min(wait, LONGEST_WAIT),
    }


def _note(record: Record, column: Column, subject: str, **values: Any) -> None:
    key: Mapping[str, Any] = {"column": column.id, "subject": subject}
    with record.writing() as db:
        if not db.execute(update(t.lti_score).filter_by(**key).values(values)).rowcount:
            db.execute(insert(t.lti_score), {**key, **values})
