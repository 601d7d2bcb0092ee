"""What a view can reach while it handles a request."""

from datetime import UTC
from typing import cast
from urllib.parse import urlencode

from dateutil import tz
from flask import current_app, g, request, url_for
from msgspec.structs import replace
from werkzeug.local import LocalProxy

from autograder.course import deadlines
from autograder.model import Grade
from autograder.portal.graders import Graders
from autograder.portal.links import Person
from autograder.portal.site import Site
from autograder.reports import feedback_page

site = cast(Site, LocalProxy(lambda: current_app.extensions["site"]))
graders = cast(Graders, LocalProxy(lambda: current_app.extensions["graders"]))
person = cast(Person, LocalProxy(lambda: g.person))


def way_back(name: str, student: str | None = None) -> list[tuple[str, str]]:
    """The links above a report."""
    links = [("Assignments", url_for("students.home"))]
    if not person.instructor:
        return [*links, (name, url_for("students.assignment", name=name))]
    links.append((name, url_for("instructors.assignment", name=name)))
    if student:
        links.append((student, url_for("instructors.student", name=name, student=student)))
    return links


def report(standing: Grade) -> str:
    """The feedback on the notebook that the request names, or on the first."""
    result = standing.result
    names = [notebook.name for notebook in result.notebooks] or [result.assignment]
    links = way_back(result.assignment, result.student)
    if len(names) > 1:
        links += [(f"{name}.ipynb", f"?{urlencode({'notebook': name})}") for name in names]
    wanted = request.args.get("notebook", "")
    zone = tz.gettz(deadlines.timezone(site.course, result.assignment) or "UTC")
    submitted_at, due_at = (
        time and time.replace(tzinfo=UTC).astimezone(zone)
        for time in (standing.submitted_at, standing.due_at)
    )
    standing = replace(standing, submitted_at=submitted_at, due_at=due_at)
    return feedback_page(standing, wanted if wanted in names else names[0], links)
