"""The first page, which differs for each role."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from flask import Blueprint, render_template

from autograder.grades import Hold, StudentGrade
from autograder.marking.requests import open_requests
from autograder.portal.context import person, record, services
from autograder.record.settings import is_open

pages = Blueprint("home", __name__)


class Tally(NamedTuple):
    """How many students have handed in one assignment, and how many have each `Hold`."""

    handed_in: int
    holds: Counter[Hold | None]


def tally(name: str) -> Tally:
    def count(grades: Mapping[str, StudentGrade]) -> Tally:
        holds = Counter(each.hold for each in grades.values() if each.attempts)
        return Tally(holds.total(), holds)

    return services.kept("tally", name, count)


@pages.get("/")
def home() -> str:
    names = record.course.assignments()
    if person.role == "student":
        grades = {name: record.grade(name, person.id) for name in names}
        rows = [(n, each, is_open(each.policy)) for n, each in grades.items()]
        return render_template("home.html", rows=[row for row in rows if row[2] or row[1].attempts])
    staff = [(name, record.policy(name), tally(name), services.problem(name)) for name in names]
    return render_template(
        "course.html",
        rows=staff,
        requests=len(open_requests(record)),
        is_open=is_open,
        Hold=Hold,
    )
