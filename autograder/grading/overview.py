"""Make the class report from the record."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from msgspec import structs

from autograder import people
from autograder.disk import write_output
from autograder.grades import Key, Policy, Score
from autograder.grading.batch import Chosen
from autograder.grading.summary import max_score
from autograder.model import UserError
from autograder.record import Record
from autograder.record.results import UNREADABLE_TIME, read_diagnoses
from autograder.reports.cohort import Student, class_page
from autograder.similarity.decisions import Sides
from autograder.similarity.listing import listing


def class_report(
    record: Record,
    name: str,
    address: Callable[[str], str | None],
    *,
    title: str | None = None,
    links: Sequence[tuple[str, str]] = (),
    pair_address: Callable[[Sides], str] | None = None,
) -> str:
    """`address` says where a student's name leads, and `pair_address` where a similar pair does."""
    grades = [each for each in record.grades(name).values() if each.attempts]
    current = [(each, each.score) for each in grades if each.score and each.up_to_date]
    diagnoses, enrolled = read_diagnoses(record, (s for _, s in current)), people.everyone(record)
    # Runs that are up to date all have the same questions.
    worth = {q.key: q.points for _, score in current[:1] for q in score.run.outline.questions}
    students = []
    for grade, score in current:
        diagnosis = diagnoses[score.attempt.id]
        if score.time_unreadable:
            diagnosis = structs.replace(diagnosis, message=UNREADABLE_TIME)
        student = Student(
            id=grade.student,
            name=enrolled[grade.student].name or None,
            address=address(grade.student),
            score=score.total,
            penalty=score.penalty,
            scores=score.scores,
            points=worth,
            diagnosis=diagnosis,
            missed=[*_missed(grade.policy, score)] if score.marks else (),
        )
        students.append(student)
    out_of = current[0][1].max_score if current else max_score(record, name)
    waiting = len(grades) - len(current)
    try:
        similar: dict[str, object] = {"found": listing(record, name), "address": pair_address}
    except UserError as error:  # the rest of the report is still of use
        similar = {"problem": str(error)}
    return class_page(
        title or name, students, out_of, waiting=waiting, links=links, similar=similar
    )


def write_class_report(record: Record, name: str, output: Path | None = None) -> Path:
    """Write the page, by default among the course's private files, and return its path."""
    course = record.course
    Chosen(record, name)
    path = (output or course.state.folder / "reports" / f"{name}.html").absolute()
    folder = path.resolve().parent

    def address(student: str) -> str | None:
        pages = sorted(course.folder("feedback", name, student).glob("*.html"))
        return quote(os.path.relpath(pages[0], folder)) if pages else None

    page = class_report(record, name, address)
    with course.state.lock("class-report"):
        write_output(path, page.encode(), shared=course.shared)
    return path


def _missed(policy: Policy, score: Score) -> Iterator[tuple[Key, str]]:
    """The items that cost points: those of merit that are not ticked, and deductions that are."""
    for item in policy.items.values():
        mark = score.marks.get(key := (item.notebook, item.cell))
        by_rubric = mark and (mark.items or mark.points == 0)
        if mark and by_rubric and item.points and (item.id in mark.items) == (item.points < 0):
            yield key, item.text
