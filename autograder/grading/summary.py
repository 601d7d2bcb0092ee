"""The little that the terminal and `--json` need of a grade."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct, structs

from autograder.grades import Key, Outline, StudentGrade
from autograder.grades.outline import outline_of, ungradable_outline
from autograder.grading import runs
from autograder.model import Finding, Result
from autograder.notebooks.ipynb import clean
from autograder.record import Record
from autograder.record.reference_runs import points_of_checks
from autograder.record.results import UNREADABLE_TIME, Move, read_diagnoses
from autograder.reports.diagnosis import Diagnosis, diagnose


class CellSummary(Struct, frozen=True, kw_only=True):
    id: str
    notebook: str
    score: float | None  # None while a person has to decide
    max_score: float
    findings: tuple[Finding, ...]


class Summary(Struct, frozen=True, kw_only=True):
    student: str
    status: Literal["graded", "ungradable"]
    score: float | None  # with manual marks, after the late penalty
    max_score: float
    message: str | None
    cells: tuple[CellSummary, ...] = ()
    late_penalty: float = 0.0
    awaiting: int = 0
    repairs: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    fresh: bool = False  # graded in this run
    moved: tuple[Move, ...] = ()  # by this run, in any of the student's attempts

    @classmethod
    def of(cls, result: Result) -> "Summary":
        """Of a result that is not in the record."""
        outline = outline_of(result, {})
        scores = {each.key: each.score for each in outline.questions if each.kind != "answer"}
        summary = _summary(result.student, result.score, outline, scores, diagnose(result))
        return structs.replace(summary, fresh=True)


def summarise(
    record: Record,
    name: str,
    grades: Sequence[StudentGrade],
    refused: Mapping[str, str],
    since: datetime | None,
) -> list[Summary]:
    """`refused` has why some folders were not taken in. Runs `since` then are fresh."""
    diagnoses = read_diagnoses(record, (each.score for each in grades if each.score))
    moves = {} if since is None else runs.moves(record, name, since)
    summaries = []
    for grade in grades:
        if score := grade.score:
            diagnosis = diagnoses[score.attempt.id]
            if score.time_unreadable:
                diagnosis = structs.replace(diagnosis, message=UNREADABLE_TIME)
            outline, ran = score.run.outline, (each.run for each in grade.attempts if each.run)
            summary = structs.replace(
                _summary(grade.student, score.total, outline, score.scores, diagnosis),
                late_penalty=score.penalty,
                fresh=since is not None and any(run.finished > since for run in ran),
                moved=tuple(move for each in grade.attempts for move in moves.get(each.id, ())),
            )
            summaries.append(summary)
    for folder, why in refused.items():
        most = max_score(record, name)
        summaries.append(
            Summary(
                student=clean(folder), status="ungradable", score=None, max_score=most, message=why
            )
        )
    return sorted(summaries, key=lambda each: each.student)


def max_score(record: Record, name: str) -> float:
    notebooks = record.assignment(name).notebooks
    return ungradable_outline(notebooks, points_of_checks(record, name), "").max_score


def reweighted(grades: Mapping[str, StudentGrade]) -> list[str]:
    """A sentence for each question whose points have changed since it was marked by hand."""
    scores = [each.score for each in grades.values() if each.score and each.up_to_date]
    # Runs that are up to date all have the same questions.
    worth = {q.key: q.points for score in scores[:1] for q in score.run.outline.questions}
    marks = defaultdict(set)
    for score in scores:
        for key, mark in score.marks.items():
            if mark.points is not None and mark.worth not in (None, worth.get(key, mark.worth)):
                marks[key, mark.worth].add(mark.id)
    return [
        f"`{key[1]}` is now worth {worth[key]:g}, and the marks that were given out of {was:g} "
        f"({len(given):,} in all) are not scaled, so check them."
        for (key, was), given in marks.items()
    ]


def _summary(
    student: str,
    total: float | None,
    outline: Outline,
    scores: Mapping[Key, float | None],
    diagnosis: Diagnosis,
) -> Summary:
    findings = {(each.notebook, each.cell): each.findings for each in diagnosis.cells}
    cells = tuple(
        CellSummary(
            id=each.cell,
            notebook=each.notebook,
            score=scores[each.key],
            max_score=each.points,
            findings=findings.get(each.key, ()),
        )
        for each in outline.questions
        if each.key in scores and total is not None
    )
    return Summary(
        student=student,
        status="ungradable" if total is None else "graded",
        score=total,
        max_score=outline.max_score,
        message=diagnosis.message if total is None else None,
        cells=cells,
        awaiting=sum(cell.score is None for cell in cells),
        repairs=diagnosis.repairs,
        faults=tuple(c.fault for cell in diagnosis.cells for c in cell.checks if c.fault),
    )
