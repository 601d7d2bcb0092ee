"""Regrade requests: a student asks about one question, and someone who marks replies."""

from datetime import datetime, timedelta

from msgspec import Struct
from sqlalchemy import insert, select, update

from autograder import times
from autograder.db import tables as t
from autograder.grades import Key, Score, StudentGrade
from autograder.model import UserError
from autograder.record import Record

MAX_TEXT = 5000
MAX_REQUESTS = 3  # about one question


class RegradeRequest(Struct, frozen=True):
    id: int
    assignment: str
    submission: int
    notebook: str
    cell: str
    reason: str
    author: str
    at: datetime
    reply: str | None
    replied_by: str

    @property
    def key(self) -> Key:
        return self.notebook, self.cell


_REQUEST = t.regrade_request.c
_ALL = select(*(_REQUEST[field] for field in RegradeRequest.__struct_fields__)).order_by(
    _REQUEST.id
)


def find_request(record: Record, number: int) -> RegradeRequest | None:
    with record.reading() as db:
        row = db.execute(_ALL.where(_REQUEST.id == number)).first()
    return RegradeRequest(*row) if row else None


def open_requests(record: Record) -> list[RegradeRequest]:
    with record.reading() as db:
        return [RegradeRequest(*row) for row in db.execute(_ALL.where(_REQUEST.reply.is_(None)))]


def requests_of(record: Record, grade: StudentGrade) -> list[RegradeRequest]:
    """Those about any of a student's attempts, her team-mates' too."""
    hers = _REQUEST.submission.in_([each.id for each in grade.attempts])
    with record.reading() as db:
        return [RegradeRequest(*row) for row in db.execute(_ALL.where(hers))]


def askable(grade: StudentGrade, earlier: list[RegradeRequest]) -> dict[Key, datetime]:
    """The questions that the student can ask about now, each with the end of its window."""
    score, rules = grade.score, grade.policy.rules
    if not score or score.attempt != grade.counting or score.total is None or rules.held:
        return {}
    found = {}
    for key, points in score.scores.items():
        asked = [each for each in earlier if each.key == key]
        free = len(asked) < MAX_REQUESTS and all(each.reply is not None for each in asked)
        end = _known_since(grade, score, key) + timedelta(days=rules.request_days)
        if points is not None and free and rules.request_days and times.now() < end:
            found[key] = end
    return found


def ask(record: Record, name: str, student: str, key: Key, reason: str) -> None:
    with record.writing() as db:
        grade = record.grade(name, student)
        if not grade.score or key not in askable(grade, requests_of(record, grade)):
            raise UserError(
                "A regrade of that question cannot be asked for now, so nothing was sent. "
                "Its window has closed, or a request about it is already waiting."
            )
        row = {"assignment": name, "submission": grade.score.attempt.id, "reason": reason}
        row |= {"notebook": key[0], "cell": key[1], "author": student, "at": times.now()}
        db.execute(insert(t.regrade_request), row)


def reply(record: Record, request: RegradeRequest, text: str, author: str) -> None:
    with record.writing() as db:
        answered = update(t.regrade_request).values(reply=text, replied_by=author)
        db.execute(answered.filter_by(id=request.id))
        said = f"The regrade request about {request.cell} was answered: “{text}”"
        record.log(author, said, request.assignment, request.author)


def _known_since(grade: StudentGrade, score: Score, key: Key) -> datetime:
    """Since when the student can have seen this score."""
    marked = score.marks[key].at if key in score.marks else None
    return max(filter(None, (score.run.finished, marked, grade.policy.feedback_released)))
