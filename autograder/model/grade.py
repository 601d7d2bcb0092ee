"""What a report shows: one result, with its marks and its late penalty.

A student's grade is computed in `autograder.grades`, and `record.results.shown_grade` turns it
into this. A practice check has only the result.
"""

from datetime import datetime

from msgspec import Struct

from autograder.model.results import CellResult, Result


class ShownMark(Struct, frozen=True, kw_only=True):
    score: float | None = None
    extra_credit: float = 0.0
    comment: str | None = None


class ShownGrade(Struct, frozen=True, kw_only=True):
    result: Result
    name: str | None = None  # the student's full name
    marks: dict[str, dict[str, ShownMark]] = {}  # by notebook, then grade id
    penalties: dict[str, float] = {}  # points lost for lateness, by notebook
    submitted_at: datetime | None = None
    due_at: datetime | None = None  # with this student's extension
    attempt: int | None = None  # which of the student's submissions this is, from 1
    counts: bool = True  # whether it is the one that gives the student's grade
    settled: float | None = None  # the total that people gave to work that was ungradable

    @property
    def reasons(self) -> list[str]:
        """The markers' comments, each once."""
        comments = (mark.comment for marks in self.marks.values() for mark in marks.values())
        return list(dict.fromkeys(filter(None, comments)))

    def mark(self, notebook: str, cell: CellResult) -> ShownMark:
        return self.marks.get(notebook, {}).get(cell.cell.grade_id or "", ShownMark())

    def cell_score(self, notebook: str, cell: CellResult) -> float | None:
        """A manual mark wins over the automatic score. None while a person has yet to mark it."""
        mark = self.mark(notebook, cell)
        score = cell.score if mark.score is None else mark.score
        return None if score is None else score + mark.extra_credit

    @property
    def awaiting(self) -> int:
        """How many cells have no score yet."""
        return sum(self.cell_score(*each) is None for each in self.result.graded_cells())

    @property
    def score(self) -> float | None:
        """The total so far, after any late penalty."""
        if self.result.status == "ungradable":
            return self.settled
        earned = sum(self.cell_score(*each) or 0.0 for each in self.result.graded_cells())
        return round(max(0.0, earned - sum(self.penalties.values())), 6)
