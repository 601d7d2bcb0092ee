"""An instructor's page for one student's work on one assignment."""

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from wtforms import HiddenField
from wtforms.validators import DataRequired, Length

from autograder import people, times
from autograder.grades import Extension, StudentGrade
from autograder.lms.exporting import reason
from autograder.marking.requests import requests_of
from autograder.model import UserError
from autograder.portal.context import (
    done,
    graded,
    look_at,
    person,
    record,
    report,
    services,
    way_back,
)
from autograder.portal.forms import Line, Number, PageForm, Time, picked, zone_field, zone_of
from autograder.record import settings
from autograder.record.log import changes
from autograder.record.marks import MAX_COMMENT, NewMark, add_marks
from autograder.record.results import UNREADABLE_TIME, read_diagnoses
from autograder.submissions import intake

pages = Blueprint("work", __name__, url_prefix="/teach/<name>/students/<student>")


class ExtensionForm(PageForm):
    seen = HiddenField(name="extension_seen")
    until = Time("Until", description="stays if the deadline moves")
    days = Number("Or days after the deadline", description="moves with the deadline")
    zone = zone_field()

    def __init__(self, grade: StudentGrade, *, sent: bool = False) -> None:
        own, zone = grade.work.extensions.get(grade.student), grade.policy.zone
        until = "" if sent else picked(own.until if own else None, zone)
        days = own.seconds / 86400 if own and own.seconds and not sent else None
        super().__init__(sent=sent, until=until, days=days, zone=zone)
        self.show(own)


class ReceivedForm(PageForm):
    submission = HiddenField()
    received = Time("Handed in at", [DataRequired("Pick the date and the time.")])
    zone = zone_field()


def _settle_form(grade: StudentGrade, *, sent: bool = False) -> PageForm | None:
    """For work that could not be graded: points for each question, and one reason."""
    if not (score := grade.score) or score.run.outline.graded or score.attempt != grade.counting:
        return None

    class SettleForm(PageForm):
        seen = HiddenField(name="settle_seen")
        reason = Line(
            "Reason",
            [DataRequired("Give a reason, which the student sees."), Length(max=MAX_COMMENT)],
        )

    questions = [each for each in score.run.outline.questions if each.key in score.scores]
    for number, each in enumerate(questions):
        setattr(SettleForm, f"q{number}", Number(each.cell, description=f"of {each.points:g}"))
    form = SettleForm(sent=sent, **{f"q{n}": score.scores[q.key] for n, q in enumerate(questions)})
    form.questions = [(each, form[f"q{number}"]) for number, each in enumerate(questions)]
    form.show((score.attempt.id, sorted(mark.id for mark in score.marks.values())))
    return form


def _whose(student: str) -> people.Person:
    return people.find(record, student) or abort(404)


@pages.get("")
def student(name: str, student: str, **forms: PageForm | None) -> ResponseReturnValue:
    whose = _whose(student)
    look_at(name, [student])
    grade = record.grade(name, student)
    score, zone = grade.score, grade.policy.zone
    diagnosis = read_diagnoses(record, [score])[score.attempt.id] if score else None
    counting = grade.counting
    blank = {
        "extension": ExtensionForm(grade),
        "settle": _settle_form(grade),
        "received": ReceivedForm(
            submission=counting and counting.id,
            received=picked(grade.received(counting) if counting else None, zone),
            zone=zone,
        ),
    }
    team = people.hands_in_with(record, grade.policy.rules, student)
    members = grade.work.members[counting.team] if counting else ()
    page = render_template(
        "student.html",
        name=name,
        whose=whose,
        grade=grade,
        why=reason(grade),
        message=UNREADABLE_TIME
        if score and score.time_unreadable
        else diagnosis and diagnosis.message,
        titles={(c.notebook, c.cell): c.title for c in diagnosis.cells} if diagnosis else {},
        forms=blank | forms,
        mates=[p for p in people.everyone(record, members).values() if p.id != student],
        left_out=list(people.everyone(record, set(team) - set(members)).values())
        if counting
        else [],
        withdrawn=[each for each in grade.work.submissions if each.withdrawn and each.digest],
        asked=requests_of(record, grade),
        changes=changes(record, name=name, person=student, count=30),
    )
    return page, max((form.status for form in forms.values() if form is not None), default=200)


@pages.get("/report")
def student_report(name: str, student: str) -> str:
    look_at(name, [_whose(student).id])
    grade = record.grade(name, student)
    return report(graded(grade, grade.score or abort(404)), way_back(name, student))


@pages.post("/extension")
def extend(name: str, student: str) -> ResponseReturnValue:
    services.take_in(name, [_whose(student).id])
    with record.writing():
        grade = record.grade(name, student)
        form, zone = ExtensionForm(grade, sent=True), grade.policy.zone
        new, old = None, grade.work.extensions.get(student)
        if form.validate():
            with form.blaming(form.days if form.days.data else form.until):
                new = _extension(form, zone)
                both = tuple(settings.describe_extension(each, zone) for each in (old, new))
                if not form.is_stale(old, {"Extension": (both[0], both[1])}):
                    settings.extend(record, name, student, new, person.id)
    if form.status != 200:
        return _again(name, student, extension=form)
    return _done(name, student, "The extension is saved." if new else "There is no extension now.")


@pages.post("/received")
def received(name: str, student: str) -> ResponseReturnValue:
    services.take_in(name, [_whose(student).id])
    grade = record.grade(name, student)
    form = ReceivedForm(sent=True, zone=grade.policy.zone)
    attempt = grade.attempt(request.form.get("submission", 0, type=int)) or abort(404)
    if form.validate():
        with form.blaming(form.received):
            time = times.read_time(form.received.data, zone_of(form, grade.policy.zone))
            intake.set_received(record, name, attempt, time, person.id)
    if form.errors:
        return _again(name, student, received=form)
    return _done(name, student, "The time is corrected.")


@pages.post("/settle")
def settle(name: str, student: str) -> ResponseReturnValue:
    services.take_in(name, [_whose(student).id])
    with record.writing():
        grade = record.grade(name, student)
        form, score = _settle_form(grade, sent=True), grade.score
        if form is None or score is None:
            return done(
                "That work has been graded or replaced, so nothing was saved.", _page(name, student)
            )
        if form.validate():
            for question, field in form.questions:
                if field.data is None or not 0 <= field.data <= question.points:
                    field.errors = [f"Give from 0 to {question.points:g} points."]
        rows = {q.cell: (str(score.scores[q.key]), str(field.data)) for q, field in form.questions}
        saved = score.attempt.id, sorted(mark.id for mark in score.marks.values())
        if not form.errors and not form.is_stale(saved, rows):
            marks = [
                (score.attempt, question.key, NewMark(points=field.data, comment=form.reason.data))
                for question, field in form.questions
            ]
            add_marks(record, name, marks, person.id)
    if form.status != 200:
        return _again(name, student, settle=form)
    return _done(name, student, "The points are saved.")


@pages.post("/attempts")
def attempts(name: str, student: str) -> ResponseReturnValue:
    """Withdraw a submission, restore one, or share one with the student's team."""
    whose = _whose(student)
    services.take_in(name, [student])
    known = {str(each.id): each for each in record.grade(name, student).work.submissions}
    if attempt := known.get(request.form.get("share", "")):
        intake.share(record, name, attempt, people.team_mates(record, whose), person.id)
        return _done(name, student, "The whole team now has this work.")
    if attempt := known.get(request.form.get("restore", "")):
        intake.set_withdrawn(record, name, attempt, False, person.id)
        return _done(name, student, "The submission is an attempt again.")
    attempt = known.get(request.form.get("withdraw", "")) or abort(404)
    intake.set_withdrawn(record, name, attempt, True, person.id)
    return _done(name, student, "The attempt is withdrawn. It is kept, and you can restore it.")


def _extension(form: ExtensionForm, zone: str | None) -> Extension | None:
    if form.until.data and form.days.data:
        raise UserError("Give either a date or a number of days, and empty the other.")
    if form.until.data:
        return Extension(until=times.read_time(form.until.data, zone_of(form, zone)))
    if form.days.data and not 0 < form.days.data <= settings.MAX_EXTENSION.days:
        raise UserError(f"Give from 0 to {settings.MAX_EXTENSION.days:,} days.")
    return Extension(seconds=form.days.data * 86400) if form.days.data else None


def _page(name: str, who: str) -> str:
    return url_for(".student", name=name, student=who)


def _again(name: str, who: str, **forms: PageForm) -> ResponseReturnValue:
    """Show the page with a refused form. In the routes, `student` is an id, and hides the page."""
    return student(name, who, **forms)


def _done(name: str, who: str, message: str) -> ResponseReturnValue:
    services.changed(name)
    return done(message, _page(name, who))
