"""An instructor's pages: rules, deadlines, the class, and each student's work."""

import subprocess
import sys
from datetime import timedelta
from io import BytesIO
from pathlib import Path

import msgspec
from flask import Blueprint, abort, flash, redirect, render_template, request, send_file, url_for
from werkzeug import Response

from autograder.course import deadlines
from autograder.course.config import CONFIG_FILE
from autograder.course.late import read_policy
from autograder.course.rules import Rules, write_rules
from autograder.grading.exporting import export_grades
from autograder.grading.lateness import follow
from autograder.model import Grade, UserError
from autograder.portal.context import graders, report, site, way_back
from autograder.portal.counting import settle, settle_class, standings_of
from autograder.reports import class_page

pages = Blueprint("instructors", __name__, url_prefix="/teach")


@pages.get("/<name>")
def assignment(name: str) -> str:
    course = site.course
    submitted = set(course.students(name))
    return render_template(
        "teach.html",
        name=name,
        rules=site.rules(name),
        released=site.is_released(name),
        problem=site.problems.get(name),
        due=course.gradebook.due_date(name),
        penalty=read_policy(course.state, name).percent,
        questions=site.questions.of(name),
        queued=sum(attempt.assignment == name for attempt in site.attempts.waiting()),
        submitted=submitted,
        students=sorted(submitted | set(course.gradebook.students())),
        extensions=deadlines.extensions(course, name),
    )


@pages.post("/<name>/release")
def release(name: str) -> Response:
    visible = request.form["visible"] == "yes"
    if visible and not any(site.course.folder("release", name).glob("*.ipynb")):
        _generate(name)
    write_rules(site.course.state, name, msgspec.structs.replace(site.rules(name), visible=visible))
    return _done(name, "Students can see it now." if visible else "Students cannot see it now.")


def _generate(name: str) -> None:
    root = site.course.root
    command = ["nbgrader", "generate_assignment", "--no-db", f"--assignment={name}"]
    done = subprocess.run(
        [sys.executable, "-P", "-m", *command],
        cwd=root if (root / CONFIG_FILE).exists() else Path.cwd(),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode or not any(site.course.folder("release", name).glob("*.ipynb")):
        raise UserError(f"nbgrader could not make the handout. {done.stderr[-1000:]}")


@pages.post("/<name>/rules")
def rules(name: str) -> Response:
    before = site.rules(name)
    try:
        after = msgspec.convert(
            msgspec.structs.asdict(before) | request.form.to_dict(), Rules, strict=False
        )
    except msgspec.ValidationError as error:
        raise UserError(f"The rules were not changed. {error}") from None
    write_rules(site.course.state, name, after)
    if after.counts != before.counts:
        _settle(name)
    if before.held and not after.held:
        follow(site.course, name)
    return _done(name, "The rules are saved.")


@pages.post("/<name>/deadline")
def deadline(name: str) -> Response:
    form = request.form
    percent = form.get("penalty", -1.0, type=float) if form.get("penalty", "").strip() else None
    course, text = site.course, form["due"].strip()
    due = course.gradebook.due_date(name)
    # With no zone set, the form shows UTC. Sending that back must not choose it as the zone.
    if not (due and text == deadlines.show_time(due, deadlines.timezone(course, name))):
        deadlines.set_deadline(course, name, text, percent)
    deadlines.set_penalty(course, name, percent)
    follow(site.course, name)
    _settle(name)
    return _done(name, "The deadline is saved.")


@pages.post("/<name>/regrade")
def regrade(name: str) -> Response:
    graders.regrade(name)
    return _done(name, "Regrading has begun. Your marks and comments are kept.")


@pages.get("/<name>/report")
def class_report(name: str) -> str:
    def address(standing: Grade) -> str:
        return url_for(".student", name=name, student=standing.result.student)

    return class_page(name, site.ledger(name).standings(), address, way_back(name))


@pages.get("/<name>/grades.csv")
def grades(name: str) -> Response:
    if site.rules(name).counts == "best":  # a mark given elsewhere may have changed which that is
        _settle(name)
    content = BytesIO(export_grades(site.course, name).data)
    return send_file(content, "text/csv", as_attachment=True, download_name=f"{name}-grades.csv")


@pages.get("/<name>/students/<student>")
def student(name: str, student: str) -> str:
    _require(name, student)
    attempts = site.attempts.of(name, student)
    return render_template(
        "student.html",
        name=name,
        student=student,
        grade=site.ledger(name).standing(student),
        attempts=attempts,
        standings=standings_of(site, attempts),
        due=deadlines.due_date(site.course, name, student),
        extended=student in deadlines.extensions(site.course, name),
    )


@pages.get("/<name>/students/<student>/report")
def student_report(name: str, student: str) -> str:
    _require(name, student)
    return report(site.ledger(name).standing(student) or abort(404))


@pages.post("/<name>/students/<student>/extension")
def extend(name: str, student: str) -> Response:
    _require(name, student)
    course, text = site.course, request.form["until"].strip()
    until = deadlines.read_time(text, deadlines.timezone(course, name)) if text else timedelta()
    deadlines.extend(course, name, student, until)
    follow(course, name, [student])
    settle(site, name, student)
    graders.wake()
    return _done(name, "The extension is saved." if text else "The extension is ended.", student)


@pages.errorhandler(UserError)
def _refuse(error: UserError) -> tuple[str, int]:
    return render_template("message.html", heading="That did not work", text=str(error)), 400


def _require(name: str, student: str) -> None:
    if not site.knows(name, student):
        abort(404)


def _settle(name: str) -> None:
    settle_class(site, name)
    graders.wake()


def _done(name: str, message: str, student: str | None = None) -> Response:
    flash(message)
    if student:
        return redirect(url_for(".student", name=name, student=student), 303)
    return redirect(url_for(".assignment", name=name), 303)
