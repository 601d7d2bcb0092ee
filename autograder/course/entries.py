"""What the gradebook holds about one student's submission, and what it should hold."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Struct, structs
from sqlalchemy import Connection, Select, Table, and_, bindparam, select

from autograder.course import tables as t
from autograder.model import Grade, Mark, Result, UserError

# nbgrader's late plug-in: (student, the notebook's score, seconds late) -> points lost
LateRule = Callable[[str, float, float], float | None]
OldMark = tuple[str, str, float]  # a notebook, a grade id, and a score given for earlier work
NO_RESPONSE = "No response."


class Marked(NamedTuple):
    score: float | None = None
    flagged: bool = False  # for a second look
    comment: str | None = None


Marks = dict[str, dict[tuple[str, str], Marked]]  # by student, then notebook and grade id


class Entry(Struct):
    """Rows by notebook name, or by notebook name and grade id. Times are UTC, without a zone."""

    submission: Any  # with the student's names and the assignment's due date
    notebooks: dict[str, Any] = {}
    grades: dict[tuple[str, str], Any] = {}
    comments: dict[tuple[str, str], Any] = {}

    def standing(
        self, result: Result, submitted_at: datetime | None, rules: Callable[[str], LateRule | None]
    ) -> Grade:
        row = self.submission
        due_at = row.duedate + row.extension if row.duedate and row.extension else row.duedate
        standing = Grade(
            result=result,
            name=" ".join(filter(None, (row.first_name, row.last_name))) or None,
            marks=self._marks(),
            submitted_at=submitted_at,
            due_at=due_at,
        )
        if not (due_at and submitted_at and submitted_at > due_at):
            return standing
        if not (late := rules(result.assignment)):
            return standing
        seconds = (submitted_at - due_at).total_seconds()
        penalties = {}
        for notebook in result.notebooks:
            cells = (cell for cell in notebook.cells if cell.graded)
            score = sum(standing.cell_score(notebook.name, cell) or 0.0 for cell in cells)
            try:
                penalty = min(float(late(result.student, score, seconds) or 0), score)
            except Exception as error:
                raise UserError(
                    f"The late plug-in failed on {result.student}: {error!r}"
                ) from error
            if penalty > 0:
                penalties[notebook.name] = penalty
        return structs.replace(standing, penalties=penalties)

    def _marks(self) -> dict[str, dict[str, Mark]]:
        marks: dict[str, dict[str, Mark]] = {}
        for key in self.grades.keys() | self.comments.keys():
            grade, comment = self.grades.get(key), self.comments.get(key)
            mark = Mark(
                score=grade.manual_score if grade else None,
                extra_credit=(grade and grade.extra_credit) or 0.0,
                comment=(comment and comment.manual_comment) or None,
            )
            if mark != Mark():
                marks.setdefault(key[0], {})[key[1]] = mark
        return marks

    def unconfirmed(self, marks: Iterable[OldMark]) -> bool:
        """Whether a person has yet to confirm or change one of these marks."""
        # The flag alone would not do: a script that sets `manual_score` leaves it raised.
        rows = ((self.grades.get((notebook, cell)), score) for notebook, cell, score in marks)
        return any(
            row and row.needs_manual_grade and row.manual_score == score for row, score in rows
        )

    def shows(self, standing: Grade, timestamp: datetime | None) -> bool:
        """Whether `standing` is recorded here in full."""
        graded = standing.result.graded_cells()
        complete = all((name, cell.cell.grade_id) in self.grades for name, cell in graded)
        return complete and not any(self.changes(standing, timestamp))

    def changes(
        self, standing: Grade, timestamp: datetime | None
    ) -> Iterator[tuple[Table, dict[str, Any]]]:
        """The updates that make these rows agree with `standing`. None touches a person's work."""
        cells = {
            (notebook.name, cell.cell.grade_id): cell
            for notebook in standing.result.notebooks
            for cell in notebook.cells
        }
        if self.submission.timestamp != timestamp:
            yield t.submission, {"row": self.submission.id, "timestamp": timestamp}
        for name, row in self.notebooks.items():
            if row.late_submission_penalty != (penalty := standing.penalties.get(name)):
                yield t.submitted_notebook, {"row": row.id, "late_submission_penalty": penalty}
        for key, row in self.grades.items():
            score = cells[key].score if key in cells else None
            # Once a person has marked a cell, only a person says that it needs no second look.
            needed = score is None if row.manual_score is None else row.needs_manual_grade
            if (row.auto_score, row.needs_manual_grade) != (score, needed):
                yield t.grade, {"row": row.id, "auto_score": score, "needs_manual_grade": needed}
        for key, row in self.comments.items():
            blank = key in cells and not cells[key].cell.answered
            if row.auto_comment != (text := NO_RESPONSE if blank else None):
                yield t.comment, {"row": row.id, "auto_comment": text}


def _queries(*conditions: Any) -> list[Select[Any]]:
    who = t.submission.c.student_id
    submissions = t.submission.join(t.assignment)
    # nbgrader's indexes are on pairs of columns. Outer joins on both, in this order, use them;
    # otherwise finding one student's grades reads the whole course's.
    page = t.submitted_notebook.c
    notebooks = submissions.outerjoin(t.notebook).outerjoin(
        t.submitted_notebook,
        and_(page.notebook_id == t.notebook.c.id, page.assignment_id == t.submission.c.id),
    )
    cells = notebooks.outerjoin(t.cell, t.cell.c.notebook_id == t.notebook.c.id)
    names = (t.student.c.first_name, t.student.c.last_name, t.assignment.c.duedate)
    queries = [
        select(t.submission, *names).select_from(submissions.join(t.student)),
        select(t.submitted_notebook, who, t.notebook.c.name).select_from(notebooks),
    ]
    for table in (t.grade, t.comment):
        pair = and_(table.c.cell_id == t.cell.c.id, table.c.notebook_id == page.id)
        place = (who, t.notebook.c.name.label("notebook"), t.cell.c.name)
        queries.append(select(table, *place).select_from(cells.outerjoin(table, pair)))
    wanted = and_(t.assignment.c.name == bindparam("assignment"), *conditions)
    return [query.where(wanted) for query in queries]


_CLASS = _queries()
_STUDENT = _queries(t.submission.c.student_id == bindparam("student"))


def read_entries(db: Connection, assignment: str, student: str | None = None) -> dict[str, Entry]:
    """Four queries, whether for one student or for the class."""
    names = {"assignment": assignment, "student": student}
    submissions, notebooks, grades, comments = (
        [row for row in db.execute(query, names).all() if row.id]
        for query in (_CLASS if student is None else _STUDENT)
    )
    entries = {row.student_id: Entry(row) for row in submissions}
    stray = Entry(None)  # takes the rows of a submission that arrived between two queries
    for row in notebooks:
        entries.get(row.student_id, stray).notebooks[row.name] = row
    for row in grades:
        entries.get(row.student_id, stray).grades[row.notebook, row.name] = row
    for row in comments:
        entries.get(row.student_id, stray).comments[row.notebook, row.name] = row
    return entries


def read_marks(db: Connection, assignment: str, cell: str | None) -> Marks:
    """Everyone with a submission has a key. `cell` is the one grade id to read, if any."""
    names = {"assignment": assignment}
    who = t.submission.c.student_id
    submissions, _, grades, comments = _CLASS
    marks: Marks = {
        student: {} for student in db.scalars(submissions.with_only_columns(who), names)
    }

    def read(query: Select[Any], value: Any, *more: Any) -> Iterable[Any]:
        query = query.with_only_columns(who, t.notebook.c.name, t.cell.c.name, value, *more)
        query = query.where(value.is_not(None))
        return db.execute(query.where(t.cell.c.name == cell) if cell else query, names).all()

    grade = t.grade.c
    for student, page, name, *values in read(grades, grade.manual_score, grade.needs_manual_grade):
        marks.setdefault(student, {})[page, name] = Marked(*values)
    for student, page, name, comment in read(comments, t.comment.c.manual_comment):
        own = marks.setdefault(student, {})
        own[page, name] = own.get((page, name), Marked())._replace(comment=comment)
    return marks
