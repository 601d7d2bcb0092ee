"""Add marks. None is ever changed: a later one on the same answer takes its place."""

import math
from collections.abc import Sequence

from msgspec import Struct
from sqlalchemy import insert, select

from autograder import times
from autograder.db import tables as t
from autograder.grades import Attempt, GivenMark, Key, Question, Score, StudentGrade
from autograder.model import UserError
from autograder.record.record import Record

MAX_COMMENT = 10_000


class NewMark(Struct, frozen=True, kw_only=True):
    """A mark that is yet to be stored. An empty one takes the earlier mark away."""

    points: float | None = None  # besides those of its rubric items
    items: tuple[int, ...] = ()
    extra_credit: float = 0.0
    comment: str = ""

    @classmethod
    def like(cls, mark: GivenMark | None) -> "NewMark":
        return cls(
            **{field: getattr(mark, field) for field in cls.__struct_fields__} if mark else {}
        )


def add_marks(
    record: Record,
    name: str,
    marks: Sequence[tuple[Attempt, Key, NewMark]],
    author: str,
    *,
    on_this_work: bool = True,
) -> None:
    """`on_this_work` is false for marks on these teams' earlier work, which the record lacks."""
    rows = []
    for attempt, (notebook, cell), mark in marks:
        question = (
            attempt.run.outline.find(notebook, cell) if attempt.run and on_this_work else None
        )
        rows.append(
            {
                "assignment": name,
                "team": attempt.team,
                "submission": attempt.id if on_this_work else None,
                "notebook": notebook,
                "cell": cell,
                "answer": question and question.answer,
                "worth": question and question.points,
                "points": mark.points,
                "items": " ".join(map(str, mark.items)),
                "extra_credit": mark.extra_credit,
                "comment": mark.comment.replace("\0", ""),
                "author": author,
                "at": times.now(),
            }
        )
    if rows:
        with record.writing() as db:
            db.execute(insert(t.mark), rows)
            member, teams = t.team_member.c, {attempt.team for attempt, _, _ in marks}
            record.touch(name, set(db.scalars(select(member.person).where(member.team.in_(teams)))))


def override(
    record: Record, name: str, student: str, cell: str, points: float, reason: str, author: str
) -> StudentGrade:
    """Overrule one score of the attempt that counts. The student sees the reason."""
    if not reason.strip() or len(reason) > MAX_COMMENT:
        raise UserError(f"Give a reason for the student, of at most {MAX_COMMENT:,} characters.")
    with record.writing():
        grade = record.grade(name, student)
        if not grade.attempts:
            raise UserError(f"{student} has handed in nothing for {name}, so nothing was changed.")
        if not (score := grade.score) or score.attempt != grade.counting:
            raise UserError(f"{student}'s work is not graded yet. Run `autograder grade {name}`.")
        question = _named(score, cell)
        if not (math.isfinite(points) and 0 <= points <= question.points):
            raise UserError(f"Give {question.cell} from 0 to {question.points:g} points.")
        extra = NewMark.like(score.marks.get(question.key)).extra_credit
        mark = NewMark(points=points, extra_credit=extra, comment=reason.strip())
        add_marks(record, name, [(score.attempt, question.key, mark)], author)
        return record.grade(name, student)


def _named(score: Score, cell: str) -> Question:
    """Find a question by its id, by `notebook/id`, or by the id of the answer that it tests."""
    graded = [each for each in score.run.outline.questions if each.kind != "answer"]
    found = [each for each in graded if cell in (each.cell, "/".join(each.key))]
    found = found or [each for each in graded if each.cell == f"test_{cell}"]
    if len(found) == 1:
        return found[0]
    if found:
        choices = ", ".join("/".join(each.key) for each in found)
        raise UserError(f"Several notebooks have a cell {cell!r}. Name one of {choices}.")
    choices = ", ".join(each.cell for each in graded)
    raise UserError(f"No cell with points is called {cell!r}. Name one of {choices}.")
