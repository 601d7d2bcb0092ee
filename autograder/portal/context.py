"""What a route can reach while it handles a request."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import cast
from urllib.parse import quote, urlencode

from flask import current_app, flash, g, redirect, request, url_for
from flask_limiter import Limiter
from werkzeug import Response
from werkzeug.local import LocalProxy

from autograder import people, times
from autograder.course.release import title
from autograder.grades import Score, StudentGrade
from autograder.model import ShownGrade, UserError
from autograder.portal.services import Services
from autograder.record import Record
from autograder.record.results import read_result, shown_grade
from autograder.reports import feedback_page

ARRIVED = "autograder.arrived"  # in the WSGI environment: when the request's last byte came
NUMBER = "<int(max=1000000000):number>"  # in a route: the id of a row
Links = Sequence[tuple[str, str]]  # text and address

services = cast(Services, LocalProxy(lambda: current_app.extensions["services"]))
record = cast(Record, LocalProxy(lambda: current_app.extensions["services"].record))
person = cast(people.Person, LocalProxy(lambda: g.person))
limiter = Limiter(lambda: g.person.id, storage_uri="memory://", strategy="moving-window")


def arrived() -> datetime:
    return cast(datetime, request.environ.get(ARRIVED) or times.now())


def title_of(name: str) -> str:
    titles: dict[str, str] = g.setdefault("titles", {})
    return titles.get(name) or titles.setdefault(name, title(record.course, name))


def name_of(who: str) -> str:
    """The name of the person with this id. Any other author of a change is shown as it is."""
    if "names" not in g:
        g.names = {key: each.shown for key, each in people.everyone(record).items()}
    return str(g.names.get(who, who))


def here() -> str:
    """This page's address. `request.path` lacks the portal's prefix, and is not quoted."""
    query = urlencode(list(request.args.items(multi=True)))
    return quote(request.script_root + request.path) + f"?{query}" * bool(query)


def done(message: str, address: str) -> Response:
    """Go to another page, and show this message there."""
    flash(message)
    return redirect(address, 303)


def look_at(name: str, students: list[str] | None = None) -> None:
    """Take in changes from the views before a page is shown. Trouble there is shown elsewhere."""
    with suppress(UserError):
        services.take_in(name, students)


def student_addresses(name: str) -> str:
    """The start of a student's address. Adding `quoted(id)` is far quicker than `url_for`."""
    return url_for("work.student", name=name, student="-").removesuffix("-")


def quoted(student: str) -> str:
    return student if student.isascii() and student.isalnum() else quote(student, safe="")


def way_back(name: str, student: str | None = None) -> list[tuple[str, str]]:
    """The links above a report."""
    links = [("Assignments", url_for("home.home"))]
    if person.role == "student":
        return [*links, (title_of(name), url_for("students.assignment", name=name))]
    links.append((title_of(name), url_for("teaching.assignment", name=name)))
    if student and (whose := people.find(record, student)):
        links.append((whose.shown, url_for("work.student", name=name, student=student)))
    return links


def graded(grade: StudentGrade, score: Score) -> ShownGrade:
    whose = people.find(record, grade.student)
    return shown_grade(grade, score, read_result(record, score), (whose and whose.name) or None)


def report(shown: ShownGrade, links: Links) -> str:
    """The feedback on the notebook that the request names, or on the first."""
    names = [notebook.name for notebook in shown.result.notebooks] or [shown.result.assignment]
    if len(names) > 1:
        links = [*links, *((f"{n}.ipynb", f"?{urlencode({'notebook': n})}") for n in names)]
    wanted = request.args.get("notebook", "")
    return feedback_page(shown, wanted if wanted in names else names[0], links)
