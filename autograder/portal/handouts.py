"""Work that was done on another handout than its student's own, for an instructor to accept."""

from flask import Blueprint, render_template, request, url_for
from werkzeug import Response

from autograder.course.release import is_personal
from autograder.grading import runs
from autograder.portal.context import done, look_at, person, record, services, student_addresses
from autograder.submissions import handouts

pages = Blueprint("handouts", __name__, url_prefix="/teach/<name>/handouts")
ROWS = 200


@pages.app_template_global()
def has_personal_handouts(name: str) -> bool:
    return is_personal(record.course, name)


@pages.get("")
def strays(name: str) -> str:
    look_at(name)
    found = sorted(handouts.strays(record, name), key=lambda each: (not each.held, not each.counts))
    return render_template(
        "handouts.html",
        name=name,
        strays=found[:ROWS],
        more=len(found[ROWS:]),
        waiting={each.kind for each in found if each.held},
        addresses=student_addresses(name),
    )


@pages.post("")
def accept(name: str) -> Response:
    """One attempt, or all the work of one kind."""
    attempt, kind = request.form.get("attempt", type=int), request.form.get("kind")
    chosen = [
        each
        for each in handouts.strays(record, name)
        if each.held and (each.attempt == attempt or kind in {each.kind} & {"sample", "changed"})
    ]
    if chosen and kind == "sample":
        handouts.accept_sample(record, name, person.id)
    runs.enqueue(record, name, handouts.accept(record, name, chosen, person.id))
    services.changed(name)
    said = "That work is being graded." if chosen else "None of that work waits to be accepted."
    return done(said, url_for(".strays", name=name))
