"""A student's check of her own notebook on public data, which she starts from the notebook."""

import threading

from flask import Blueprint, abort, request
from msgspec import structs

from autograder.handouts import handout_for
from autograder.model import ShownGrade, Submission, Ungradable
from autograder.notebooks import rebuild
from autograder.portal.context import limiter, person, record, services
from autograder.portal.students import require_open
from autograder.reports.feedback import feedback_page, handed_in
from autograder.submissions.handouts import for_practice

pages = Blueprint("practice", __name__)
# Each holds one of the server's threads while it runs, and pages need the others.
_RUNNING = threading.BoundedSemaphore(3)


def _allowed() -> str:
    name = (request.view_args or {})["name"]
    return f"{max(record.policy(name).rules.checks_an_hour, 1)}/hour"


@pages.post("/assignments/<name>/check")
@limiter.limit("30/minute", error_message="That is too many checks in a minute. Wait a moment.")
@limiter.limit(
    _allowed,
    key_func=lambda: f"{person.id}/{request.path}",
    deduct_when=lambda response: response.status_code == 200,
    error_message="You have used this hour's checks. Run the test cells for now, and try later.",
)
def check(name: str) -> str:
    """Nothing is stored."""
    require_open(name)
    rules = record.policy(name).rules
    if rules.held or not rules.checks_an_hour:
        abort(403, "Your instructor has turned checks off for this assignment. Run its test cells.")
    assignment = structs.replace(record.assignment(name), public=True)
    work = Submission(student=person.id, files={f"{name}.ipynb": request.get_data()})
    try:
        work = for_practice(record, name, work) if person.role == "student" else work
        rebuild(handout_for(assignment, work), work)
    except Ungradable as error:
        abort(400, str(error))
    if not _RUNNING.acquire(timeout=1):
        abort(503, "The portal is busy with other checks. Try again in a few seconds.")
    try:
        result = services.workers.submit(assignment, work).result()
    finally:
        _RUNNING.release()
    grade = ShownGrade(result=result, name=person.name or None, counts=False)
    return feedback_page(grade, handed_in(result))
