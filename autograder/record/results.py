"""Store what a run found, and read it back as the grade that a report shows."""

import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
from msgspec import msgpack, structs
from sqlalchemy import delete, insert, select, update

from autograder import times
from autograder.course.receipts import TIMESTAMP
from autograder.db import tables as t
from autograder.grades import GivenMark, Outline, Policy, Question, Score, StudentGrade, points_of
from autograder.model import Assignment, Result, ShownGrade, ShownMark, UserError
from autograder.record.record import MAX_LISTED, Record
from autograder.reports.diagnosis import Diagnosis, diagnose
from autograder.reports.pages import points

UNREADABLE_TIME = (
    f"`{TIMESTAMP}` does not hold a clear date and time, so it is not known whether this "
    "submission is late. An instructor can correct it, as in `2030-01-31 23:59:00 UTC`."
)


class Move(msgspec.Struct, frozen=True):
    """An automatic score that a regrade changed. None is a score that a person has to give."""

    notebook: str
    cell: str
    before: float | None
    after: float | None


class Finished(NamedTuple):
    """A run that has ended, and is ready to be stored."""

    run: int
    submission: int
    result: Result
    outline: Outline
    faulty: bool  # whether the grader itself failed on it


def save_run(record: Record, assignment: Assignment, done: Finished) -> None:
    """Store it as its submission's latest run. The caller must then call `Record.touch`."""
    run, result = t.run.c, done.result
    earlier = (run.submission == done.submission) & (run.status == "done")
    with record.writing() as db:
        if db.scalar(select(run.status).filter_by(id=done.run)) != "queued":
            return
        moves = None
        if before := db.execute(select(run.id, run.outline).where(earlier)).first():
            moves = _moves(msgpack.decode(before.outline, type=Outline), done.outline) or None
            db.execute(update(t.run).filter_by(id=before.id).values(status="replaced"))
            db.execute(delete(t.result).filter_by(run=before.id))
        values = {
            "status": "done",
            "fingerprint": assignment.fingerprint,
            "environment": assignment.environment,
            "sandbox": result.sandbox,
            "faulty": done.faulty or bool(result.faults),
            "lacks_library": result.lacks_library,
            "finished": times.now(),
            "outline": msgpack.encode(done.outline),
            "moves": msgspec.to_builtins(moves),
        }
        db.execute(update(t.run).filter_by(id=done.run), values)
        blobs = {"diagnosis": _pack(diagnose(result)), "content": _pack(result)}
        db.execute(insert(t.result), {"run": done.run} | blobs)
        # A mark that was given before the first run learns now which answer it belongs to.
        early = select(t.mark.c.id, t.mark.c.notebook, t.mark.c.cell).filter_by(
            assignment=assignment.name,
            team=select(t.submission.c.team).filter_by(id=done.submission).scalar_subquery(),
            submission=done.submission,
            answer=None,
        )
        for mark in db.execute(early).all() if done.outline.graded else ():
            if question := done.outline.find(mark.notebook, mark.cell):
                known = {"answer": question.answer, "worth": question.points}
                db.execute(update(t.mark).filter_by(id=mark.id).values(known))


def read_result(record: Record, score: Score) -> Result:
    return read_results(record, [score])[score.attempt.id]


def read_results(record: Record, scores: Iterable[Score]) -> dict[int, Result]:
    """The result of each score's attempt, by the submission's id."""
    return _read(record, scores, t.result.c.content, Result)


def read_diagnoses(record: Record, scores: Iterable[Score]) -> dict[int, Diagnosis]:
    """By the submission's id. They are cached, since every page about a class reads them."""
    wanted = list(scores)
    kept = record.diagnoses
    new = [each for each in wanted if kept.get(each.attempt.id, (0,))[0] != each.run.id]
    found = _read(record, new, t.result.c.diagnosis, Diagnosis)
    kept.update({each.attempt.id: (each.run.id, found[each.attempt.id]) for each in new})
    return {each.attempt.id: kept[each.attempt.id][1] for each in wanted}


def shown_grade(grade: StudentGrade, score: Score, result: Result, name: str | None) -> ShownGrade:
    """A result with its marks and penalty, as this student's report shows them."""
    result = structs.replace(result, student=grade.student)
    if score.time_unreadable:
        result = structs.replace(result, status="ungradable", message=UNREADABLE_TIME, notebooks=())
    marks: dict[str, dict[str, ShownMark]] = {}
    for question in score.run.outline.questions:
        if given := score.marks.get(question.key):
            marks.setdefault(question.notebook, {})[question.cell] = _shown_mark(
                grade.policy, given, question
            )
    zone = grade.policy.zone
    return ShownGrade(
        result=result,
        name=name,
        marks=marks,
        penalties=score.penalties,
        submitted_at=score.received and times.local_time(score.received, zone),
        due_at=score.due and times.local_time(score.due, zone),
        attempt=grade.number(score.attempt),
        counts=score.attempt == grade.counting,
        settled=score.total if result.status == "ungradable" else None,
    )


def _shown_mark(policy: Policy, mark: GivenMark, question: Question) -> ShownMark:
    items = (policy.items[each] for each in mark.items if each in policy.items)
    lines = [
        f"{'+' if each.points >= 0 else '−'}{points(abs(each.points))}  {each.text}"
        for each in items
    ]
    return ShownMark(
        score=points_of(policy, mark, question),
        extra_credit=mark.extra_credit,
        comment="\n".join([*lines, mark.comment]).strip() or None,
    )


def _moves(before: Outline, after: Outline) -> list[Move]:
    old = {question.key: question.score for question in before.questions}
    moves = []
    for question in after.questions:
        earlier = before.find(*question.key) or before.find_renamed(*question.key, question.answer)
        score = old.pop(earlier.key, None) if earlier else None
        if score != question.score:
            moves.append(Move(*question.key, score, question.score))
    return moves + [Move(*key, score, None) for key, score in old.items() if score is not None]


def _pack(value: object) -> bytes:
    return zlib.compress(msgpack.encode(value), 1)


def _read(record: Record, scores: Iterable[Score], column: Any, kind: type[Any]) -> dict[int, Any]:
    """Read a column of each submission's latest run, which may be newer than the score's."""
    wanted = sorted({each.attempt.id for each in scores})
    query = select(t.run.c.submission, column).join_from(t.run, t.result)
    found: dict[int, Any] = {}
    try:
        for start in range(0, len(wanted), MAX_LISTED):
            with record.reading() as db:
                some = t.run.c.submission.in_(wanted[start : start + MAX_LISTED])
                rows = db.execute(query.where(some)).all()
            found |= {row[0]: msgpack.decode(zlib.decompress(row[1]), type=kind) for row in rows}
    except (zlib.error, msgspec.DecodeError):
        found = {}
    if len(found) < len(wanted):
        raise UserError(
            f"A result in {record.database.name} is damaged. Restore the database from a backup, "
            "or run `autograder grade` with --force."
        )
    return found
