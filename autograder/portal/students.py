"""The pages that a student sees. An instructor can see them too."""

import secrets
import time
from collections import defaultdict, deque
from io import BytesIO

from flask import (
    Blueprint,
    abort,
    current_app,
    redirect,
    render_template,
    request,
    send_file,
    url_for,
)
from flask.typing import ResponseReturnValue

from autograder.course.deadlines import due_date
from autograder.model import Grade, Ungradable
from autograder.notebooks.folder import MB
from autograder.portal import uploads
from autograder.portal.attempts import Attempt
from autograder.portal.context import graders, person, report, site
from autograder.portal.counting import settle, standings_of
from autograder.portal.site import now, zipped

pages = Blueprint("students", __name__)
UPLOADS_A_MINUTE = 30  # refused ones too, since reading a file takes work


@pages.get("/")
def home() -> str:
    if person.instructor:
        rows = [
            (
                name,
                site.is_released(name),
                len(site.course.students(name)),
                site.course.gradebook.due_date(name),
            )
            for name in site.course.assignments()
        ]
        return render_template("course.html", rows=rows, problems=site.problems)
    own = [
        (
            name,
            due_date(site.course, name, person.id),
            site.attempts.of(name, person.id),
            _grade(name),
        )
        for name in site.released()
    ]
    return render_template("home.html", rows=own)


@pages.get("/assignments/<name>")
def assignment(name: str, refusal: str | None = None) -> str:
    rules, moment = site.rules(name), now()
    attempts = [] if person.instructor else site.attempts.of(name, person.id)
    left, next_at = uploads.allowance(attempts, rules, moment)
    due = due_date(site.course, name, person.id)
    graders.chores.expect_uploads(name)
    return render_template(
        "assignment.html",
        name=name,
        rules=rules,
        due=due,
        late=due is not None and moment > due,
        handout=list(site.handout(name)),
        attempts=attempts,
        standings={} if rules.held else standings_of(site, attempts),
        grade=_grade(name),
        left=left,
        next_at=next_at,
        nonce=secrets.token_hex(8),
        refusal=refusal,
        max_mb=uploads.MAX_BYTES // MB,
    )


@pages.post("/assignments/<name>")
def upload(name: str) -> ResponseReturnValue:
    if person.instructor:
        abort(403, "Instructors cannot hand in. Invite a test student to try it.")
    _limit_rate()
    lock = site.lock("upload", person.id)  # or two at once could both take the last attempt
    if not lock.acquire(timeout=3):
        abort(429, "Your other upload is still being read. Try again in a moment.")
    try:
        taken = _take(name)
    except Ungradable as error:
        return assignment(name, f"{error} This cost you no attempt."), 400
    except _NotNow as error:
        return assignment(name, error.args[0]), error.args[1]
    finally:
        lock.release()
    return redirect(url_for(".attempt", number=taken.id), 303)


class _NotNow(Exception):
    """The rules refuse an upload: why, and the status to send."""


def _take(name: str) -> Attempt:
    moment = now()
    sent = (each for _, group in request.files.lists() for each in group)
    files = uploads.named((each.filename, each.read()) for each in sent if each.filename)
    post = uploads.post_of(request.form.get("nonce", ""), files)
    rules, earlier = site.rules(name), site.attempts.of(name, person.id)
    if post and earlier and earlier[-1].post == post:
        return earlier[-1]
    if rules.late == "refused" and (due := due_date(site.course, name, person.id)) and moment > due:
        raise _NotNow("The deadline has passed, so this upload was not taken.", 403)
    if not uploads.allowance(earlier, rules, moment)[0]:
        raise _NotNow("You have no attempts left for now, so this upload was not taken.", 429)
    files = uploads.checked(site.assignment(name), person.id, files)
    taken = site.attempts.add(name, person.id, moment, post, files)
    try:
        settle(site, name, person.id)  # so that `autograder grade` sees it from now on
    except Exception:  # it is safe, and the queue does this again
        current_app.logger.exception("Attempt %d is not in submitted/ yet.", taken.id)
    graders.wake()
    return taken


def _limit_rate() -> None:
    recent = current_app.extensions.setdefault("uploads", defaultdict(deque))[person.id]
    if len(recent) >= UPLOADS_A_MINUTE:
        if recent[0] > time.monotonic() - 60:
            abort(429, f"That is over {UPLOADS_A_MINUTE} uploads in a minute. Wait a moment.")
        recent.popleft()
    recent.append(time.monotonic())


@pages.get("/assignments/<name>/handout.zip")
def handout(name: str) -> ResponseReturnValue:
    return send_file(
        BytesIO(site.handout_zip(name)), as_attachment=True, download_name=f"{name}.zip"
    )


@pages.get("/assignments/<name>/files/<path:file>")
def handout_file(name: str, file: str) -> ResponseReturnValue:
    path = site.handout(name).get(file) or abort(404)
    return send_file(path, "application/octet-stream", as_attachment=True)


@pages.get("/assignments/<name>/report")
def grade(name: str) -> str:
    return report(_grade(name) or abort(404))


def _grade(name: str) -> Grade | None:
    """What counts for this student, however it was handed in, if they may know it."""
    hidden = person.instructor or site.rules(name).held
    return None if hidden else site.ledger(name).standing(person.id)


@pages.get("/attempts/<int(max=1000000000):number>")
def attempt(number: int) -> str:
    """The report, or a page that reloads until there is one."""
    own = _own(number)
    held = site.rules(own.assignment).held and not person.instructor
    if own.runs_done and not held and (found := standings_of(site, [own])):
        return report(found[own.id][0])
    if held:  # not even how long grading takes, since the student's code decides that
        return render_template("attempt.html", attempt=own, state="held")
    if not own.waiting:  # its stored result has been lost
        site.attempts.run_again(own)
    stuck = own.assignment in site.problems
    state = "running" if graders.is_running(own) else "stuck" if stuck else "queued"
    return render_template(
        "attempt.html", attempt=own, state=state, ahead=site.attempts.ahead_of(own)
    )


@pages.get("/attempts/<int(max=1000000000):number>/files")
def attempt_files(number: int) -> ResponseReturnValue:
    own = _own(number)
    files = site.attempts.files(own)
    if len(files) == 1:
        return send_file(min(files.values()), "application/octet-stream", as_attachment=True)
    content = BytesIO(zipped(own.assignment, files.items()))
    return send_file(content, as_attachment=True, download_name=f"{own.assignment}-{number}.zip")


def _own(number: int) -> Attempt:
    found = site.attempts.get(number) or abort(404)
    if not (
        person.instructor or (found.student == person.id and site.is_released(found.assignment))
    ):
        abort(404)
    return found
