"""An instructor's pages about the whole term: all grades, all that waits, and the log."""

from collections import Counter
from collections.abc import Mapping
from io import BytesIO

from flask import Blueprint, abort, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from autograder import people
from autograder.grades import Hold, Key, StudentGrade
from autograder.lms.exporting import class_of, term_table, term_total
from autograder.marking.requests import open_requests
from autograder.portal.context import look_at, record, services, student_addresses
from autograder.portal.home import tally
from autograder.record.log import changes
from autograder.record.results import UNREADABLE_TIME, read_diagnoses
from autograder.reports.pages import points

pages = Blueprint("term", __name__)
ROWS = 100  # on a page
LISTED = 30  # students, for each cause in each assignment


def _term() -> dict[str, Mapping[str, StudentGrade]]:
    return {name: record.grades(name) for name in record.course.assignments()}


def _start() -> int:
    return min(max(request.args.get("start", 0, type=int), 0), 10**6)


@pages.get("/grades")
def grades() -> str:
    """Sorted by `?sort=`, which is `name`, `total`, or an assignment's name after an @."""
    term, start = _term(), _start()
    sort, falling = request.args.get("sort", "name"), request.args.get("order") == "falling"
    wanted = request.args.get("find", "").strip().casefold()
    students = [
        each
        for each in class_of(record, term.values()).values()
        if wanted in f"{each.id} {each.name} {each.team_name}".casefold()
    ]

    def total(student: people.Person) -> float | None:
        return term_total(own[student.id] for own in term.values() if student.id in own)

    def score(student: people.Person) -> float | None:
        grade = term[sort[1:]].get(student.id)
        return grade.score.total if grade and grade.score else None

    students.sort(key=lambda each: ((each.last_name or each.id).casefold(), each.first_name))
    if sort == "total" or (sort[:1] == "@" and sort[1:] in term):
        values = {each.id: (total if sort == "total" else score)(each) for each in students}
        sign = -1 if falling else 1  # those with no score come last either way
        students.sort(key=lambda each: (values[each.id] is None, sign * (values[each.id] or 0)))
    elif falling:
        students.reverse()
    return render_template(
        "grades.html",
        term=term,
        addresses={name: student_addresses(name) for name in term},
        rows=[(each, total(each)) for each in students[start : start + ROWS]],
        count=len(students),
        start=start,
        step=ROWS,
        sort=sort,
        falling=falling,
        find=request.args.get("find", ""),
        shown=_shown,
        people_address=url_for("roster.person", who="-").removesuffix("-"),
    )


def _shown(grade: StudentGrade) -> str:
    total = grade.score.total if grade.score else None
    if total is None:
        return "(ungradable)" if grade.score else "(queued)"
    return f"({points(total)})" if grade.hold else points(total)


@pages.get("/grades.csv")
def download() -> ResponseReturnValue:
    for name in record.course.assignments():
        look_at(name)
    content = BytesIO(term_table(record, _term()).data)
    return send_file(content, "text/csv", as_attachment=True, download_name="term-grades.csv")


class Waiting:
    """What one assignment needs a person for."""

    def __init__(self, grades: Mapping[str, StudentGrade]) -> None:
        self.to_mark: Counter[Key] = Counter()
        self.untested: list[tuple[str, int, Key, str]] = []  # who, submission, question and why
        self.stuck: list[tuple[str, str]] = []  # who, and why
        seen = set()
        for student, grade in grades.items():
            if not (score := grade.score) or not grade.hold or score.attempt.id in seen:
                continue
            seen.add(score.attempt.id)
            if grade.hold == Hold.UNGRADABLE:
                found = read_diagnoses(record, [score])[score.attempt.id]
                self.stuck.append((student, found.message or UNREADABLE_TIME))
            elif grade.hold in (Hold.NO_ZONE, Hold.UNTIMED, Hold.EXTENDED):
                self.stuck.append((student, f"This work is {grade.hold}."))
            for question in score.awaiting if grade.hold == Hold.AWAITING else ():
                if question.kind != "test":
                    self.to_mark[question.key] += 1
                    continue
                cells = read_diagnoses(record, [score])[score.attempt.id].cells
                checks = (c for cell in cells if cell.cell == question.cell for c in cell.checks)
                why = next((check.fault for check in checks if check.fault), "")
                self.untested.append((student, score.attempt.id, question.key, why))


@pages.get("/waiting")
def waiting() -> str:
    names = record.course.assignments()
    return render_template(
        "waiting.html",
        rows=[
            (name, services.kept("waiting", name, Waiting), tally(name), services.problem(name))
            for name in names
        ],
        requests=len(open_requests(record)),
        listed=LISTED,
        Hold=Hold,
    )


@pages.get("/log")
def log() -> str:
    name, start = request.args.get("assignment"), _start()
    if name is not None and name not in record.course.assignments():
        abort(404)
    found = changes(record, name=name, start=start, count=ROWS + 1)
    more = start + ROWS if found[ROWS:] else None
    return render_template("log.html", name=name, changes=found[:ROWS], more=more)
