"""The pages that a student sees. An instructor can see them too."""

import secrets
import zipfile
from collections.abc import Iterable
from functools import lru_cache
from io import BytesIO
from pathlib import Path

from flask import Blueprint, abort, g, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from wtforms import SelectChoice, SelectField
from wtforms.validators import DataRequired, Length

from autograder import people
from autograder.course.release import handout as handout_files
from autograder.course.release import is_personal
from autograder.course.watching import version_of
from autograder.grades import Attempt, StudentGrade, lateness
from autograder.grading import runs
from autograder.grading.summary import max_score
from autograder.handouts import deal, files_of
from autograder.handouts.stamps import practice_id
from autograder.marking import requests
from autograder.model import Ungradable
from autograder.notebooks.folder import MB
from autograder.portal.context import (
    NUMBER,
    arrived,
    done,
    graded,
    here,
    limiter,
    look_at,
    person,
    record,
    report,
    services,
    way_back,
)
from autograder.portal.forms import Lines, PageForm
from autograder.record.results import read_diagnoses
from autograder.record.settings import is_open
from autograder.submissions import uploads
from autograder.submissions.handouts import Holders, give
from autograder.submissions.intake import find, work_of

pages = Blueprint("students", __name__)
UPLOADS_A_MINUTE = 30  # refused ones too, since reading a file takes work


class RequestForm(PageForm):
    question = SelectField("Question")
    reason = Lines(
        "What should be looked at again, and why?",
        validators=[
            DataRequired("Say why the question should be looked at again."),
            Length(max=requests.MAX_TEXT, message="Keep the reason under 5,000 characters."),
        ],
    )


def _own(name: str) -> StudentGrade:
    """An assignment that is not open exists only for those who have handed in."""
    look_at(name, [person.id])
    grade = record.grade(name, person.id)
    if not (is_open(grade.policy) or grade.attempts or person.role == "instructor"):
        abort(404)
    return grade


def require_open(name: str) -> None:
    if not (is_open(record.policy(name)) or person.role == "instructor"):
        abort(404)


@pages.get("/assignments/<name>")
def assignment(name: str, refusal: str | None = None) -> str:
    grade, now = _own(name), arrived()
    allowed = uploads.allowance(record, name, grade, now)
    if not allowed.refusal:
        services.warm_ups.expect_uploads(name)
    late = (now - allowed.due).total_seconds() if allowed.due else 0
    full = max_score(record, name) if late > 0 and not allowed.refusal else 0
    lost = sum(lateness.penalties(grade.policy, person.id, {name: full}, late).values())
    asked = requests.requests_of(record, grade)
    personal = is_personal(record.course, name)
    return render_template(
        "assignment.html",
        name=name,
        grade=grade,
        open=is_open(grade.policy),
        allowed=allowed,
        late=late > 0,
        lost=lost,
        full=full,
        team=[p for p in people.everyone(record, allowed.members).values() if p.id != person.id],
        handout=list(handout_files(record.course, name)),
        personal=personal,
        earlier=Holders(record, name, [person.id]).given(person.id)[1:] if personal else [],
        asked=asked,
        may_ask=bool(requests.askable(grade, asked)),
        nonce=secrets.token_hex(8),
        refusal=refusal,
        max_mb=uploads.MAX_BYTES // MB,
    )


@pages.post("/assignments/<name>")
@limiter.limit(
    lambda: f"{UPLOADS_A_MINUTE}/minute",
    error_message="That is too many uploads in one minute. Wait a moment, and try again.",
)
def upload(name: str) -> ResponseReturnValue:
    time = arrived()
    if person.role == "instructor":
        abort(403, "Instructors cannot hand in. Invite a test student to try it.")
    _own(name)
    sent = (each for _, group in request.files.lists() for each in group)
    try:
        files = uploads.named((each.filename, each.read()) for each in sent if each.filename)
        taken = uploads.upload(record, name, person.id, files, time, request.form.get("nonce", ""))
    except (Ungradable, uploads.NotNow) as error:
        statuses: dict[type, int] = {uploads.NoAttemptsLeft: 429, uploads.NotNow: 403}
        return assignment(name, str(error)), statuses.get(type(error), 400)
    g.received = True
    grade = record.grade(name, person.id)
    runs.enqueue(record, name, runs.attempts_to_run(grade, record.assignment(name).environment))
    services.changed(name, grade.work.members[grade.attempts[-1].team])
    return redirect(url_for(".attempt", number=taken), 303)


@pages.get("/assignments/<name>/handout.zip")
def handout(name: str) -> ResponseReturnValue:
    require_open(name)
    files = handout_files(record.course, name)
    if own := _personal_files(name):
        content = _zipped(name, (files | own).items())
    else:
        content = _handout_zip(name, tuple(files.items()), tuple(version_of([*files.values()])))
    return send_file(BytesIO(content), as_attachment=True, download_name=f"{name}.zip")


@pages.get("/assignments/<name>/practice.zip")
@limiter.limit("20/minute", error_message="That is too many practice copies. Wait a minute.")
def practice_handout(name: str) -> ResponseReturnValue:
    """A fresh one each time. Nothing is stored, since its stamp is enough to draw it again."""
    require_open(name)
    if not is_personal(record.course, name):
        return redirect(url_for(".handout", name=name))
    dealt = deal(record.assignment(name), practice_id())
    files = handout_files(record.course, name) | files_of(dealt)
    folder = f"{name}-practice"
    content = BytesIO(_zipped(folder, files.items()))
    return send_file(content, as_attachment=True, download_name=f"{folder}.zip")


def _personal_files(name: str) -> dict[str, bytes]:
    """Of her handout, or of the one from an earlier team that the request names."""
    if not is_personal(record.course, name):
        return {}
    if (earlier := request.args.get("earlier")) is None:
        return files_of(give(record, name, person.id, person.id))
    if earlier not in Holders(record, name, [person.id]).given(person.id):
        abort(404)
    return files_of(deal(record.assignment(name), earlier))


@pages.get("/assignments/<name>/files/<path:file>")
def handout_file(name: str, file: str) -> ResponseReturnValue:
    require_open(name)
    path = handout_files(record.course, name).get(file) or abort(404)
    own = _personal_files(name).get(file)
    content = path if own is None else BytesIO(own)
    return send_file(content, "application/octet-stream", True, path.name)


@pages.get("/assignments/<name>/report")
def grade(name: str) -> str:
    own = _own(name)
    if own.policy.rules.held or not own.score:
        abort(404)
    return _report(name, own, own.score.attempt)


@pages.route("/assignments/<name>/regrade", methods=["GET", "POST"])
def regrade_requests(name: str) -> ResponseReturnValue:
    own, sent = _own(name), request.method == "POST"
    if own.policy.rules.held or not own.score:
        abort(404)
    asked = requests.requests_of(record, own)
    windows = requests.askable(own, asked)
    cells = read_diagnoses(record, [own.score])[own.score.attempt.id].cells
    titles = {(cell.notebook, cell.cell): cell.title for cell in cells}
    form = RequestForm(sent=sent)
    form.question.choices = [
        SelectChoice("/".join(k), titles.get(k, k[1]).replace("`", "")) for k in windows
    ]
    form.question.validate_choice = False  # `ask` decides, and says why not
    if sent and form.validate():
        with form.blaming(form.question):
            notebook, _, cell = (form.question.data or "").rpartition("/")
            requests.ask(record, name, person.id, (notebook, cell), form.reason.data)
            return done("Your request was sent. The reply will be on this page.", here())
    page = render_template(
        "regrade.html", name=name, grade=own, form=form, asked=asked, windows=windows, titles=titles
    )
    return page, form.status


@pages.get(f"/attempts/{NUMBER}")
def attempt(number: int) -> str:
    """The report, or a page that waits until there is one."""
    name, own, found = _attempt(number)
    state = _state(name, own, found)
    if state == "graded":
        return _report(name, own, found)
    ahead = runs.students_ahead(record, number) if state == "queued" else 0
    return render_template(
        "attempt.html", name=name, grade=own, attempt=found, state=state, ahead=ahead
    )


@pages.get(f"/attempts/{NUMBER}/status")
def attempt_status(number: int) -> ResponseReturnValue:
    """For the waiting page's script."""
    state = _state(*_attempt(number))
    ahead = runs.students_ahead(record, number) if state == "queued" else 0
    text = render_template("progress.html", state=state, ahead=ahead)
    return {"graded": state == "graded", "text": text.strip(), "ahead": ahead}


@pages.get(f"/attempts/{NUMBER}/files")
def attempt_files(number: int) -> ResponseReturnValue:
    name, _, _ = _attempt(number)
    files = work_of(record, find(record, number) or abort(404)).files
    if len(files) == 1:
        [(path, content)] = files.items()
        kind, shown = "application/octet-stream", Path(path).name
    else:
        content, kind, shown = _zipped(name, files.items()), None, f"{name}-{number}.zip"
    shown = "".join(each if each.isprintable() else " " for each in shown)
    return send_file(BytesIO(content), kind, as_attachment=True, download_name=shown)


def _attempt(number: int) -> tuple[str, StudentGrade, Attempt]:
    found = find(record, number) or abort(404)
    own = record.grade(found.assignment, found.by if person.role == "instructor" else person.id)
    return found.assignment, own, own.attempt(number) or abort(404)


def _state(name: str, own: StudentGrade, found: Attempt) -> str:
    if own.policy.rules.held and person.role == "student":
        return "held"  # not even how long grading takes, since the student's code decides that
    if found.run:
        return "graded"
    if services.queue.is_running(found.id):
        return "running"
    if name in services.queue.problems:
        return "stuck"
    return "queued" if found.source == "portal" or found in own.candidates else "replaced"


def _report(name: str, own: StudentGrade, found: Attempt) -> str:
    services.publish(name, [own.student])  # so feedback/ is never behind this page
    links = way_back(name, own.student)
    if person.role == "student" and found == own.counting and requests.askable(own, []):
        links.append(("Ask for a regrade", url_for(".regrade_requests", name=name)))
    return report(graded(own, own.score_of(found) or abort(404)), links)


def _zipped(folder: str, files: Iterable[tuple[str, bytes | Path]]) -> bytes:
    content = BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for relative, file in files:
            if isinstance(file, Path):
                archive.write(file, f"{folder}/{relative}")
            else:
                archive.writestr(f"{folder}/{relative}", file)
    return content.getvalue()


@lru_cache(maxsize=4)  # a class downloads the handout all at once
def _handout_zip(folder: str, files: tuple[tuple[str, Path], ...], _version: object) -> bytes:
    return _zipped(folder, files)
