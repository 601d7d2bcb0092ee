"""An instructor's page for one assignment: opening it, its rules and deadline, and the class."""

from functools import partial
from io import BytesIO
from typing import Any

from flask import Blueprint, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from msgspec import structs
from wtforms import HiddenField, IntegerField, SelectChoice, SelectField
from wtforms.validators import NumberRange

from autograder import people, times
from autograder.course.release import release as make_handout
from autograder.grades import Deadline, Hold, Policy, Rules
from autograder.grading import runs
from autograder.grading.overview import class_report as class_report_page
from autograder.grading.summary import reweighted
from autograder.lms.exporting import class_of, export_grades
from autograder.portal.context import (
    done,
    look_at,
    person,
    quoted,
    record,
    services,
    student_addresses,
    title_of,
    way_back,
)
from autograder.portal.forms import Number, PageForm, Time, picked, zone_field, zone_of
from autograder.portal.home import tally
from autograder.portal.similar import address_of
from autograder.record import settings
from autograder.record.settings import RULES

pages = Blueprint("teaching", __name__, url_prefix="/teach/<name>")


def _count(field: str, least: int, most: int, description: str = "") -> IntegerField:
    within = NumberRange(least, most, f"Give a whole number from {least} to {most:,}.")
    return IntegerField(RULES[field][0], [within], description=description)


def _choice(field: str) -> SelectField:
    return SelectField(
        RULES[field][0], choices=[SelectChoice(*each) for each in RULES[field][1].items()]
    )


class RulesForm(PageForm):
    seen = HiddenField(name="rules_seen")
    attempts_a_day = _count("attempts_a_day", 1, 1000)
    counts = _choice("counts")
    feedback = _choice("feedback")
    late = _choice("late")
    teams = _choice("teams")
    marking = _choice("marking")
    request_days = _count("request_days", 0, 365, "0 for no requests")
    checks_an_hour = _count("checks_an_hour", 0, 1000, "0 for none")

    def __init__(self, policy: Policy, *, sent: bool = False) -> None:
        super().__init__(sent=sent, **structs.asdict(policy.rules))
        self.show(policy.rules)


class DeadlineForm(PageForm):
    seen = HiddenField(name="deadline_seen")
    due = Time("Due", description="empty for none")
    zone = zone_field()
    penalty = Number("Penalty", description="% for each day begun")

    def __init__(self, policy: Policy, *, sent: bool = False) -> None:
        deadline, zone = policy.deadline, policy.zone
        super().__init__(
            sent=sent, due=picked(deadline.due, zone), zone=zone, penalty=deadline.percent
        )
        self.show(deadline)

    def read(self, policy: Policy) -> Deadline | None:
        if not self.validate():
            return None
        deadline, zone = policy.deadline, zone_of(self, policy.zone)
        if self.penalty.data is not None and not 0 <= self.penalty.data <= 100:
            self.penalty.errors = ["Give a percentage from 0 to 100."]
        # With no zone set, the form shows UTC. Sending that back must not choose it as the zone.
        if (self.due.data, zone) != (picked(deadline.due, policy.zone), policy.zone):
            with self.blaming(self.due):
                chosen = structs.replace(
                    deadline, zone=deadline.zone if zone == policy.zone else zone
                )
                in_zone = structs.replace(policy, zone=zone, deadline=chosen)
                deadline = settings.typed_deadline(in_zone, self.due.data)
        return None if self.errors else structs.replace(deadline, percent=self.penalty.data)


class OpeningForm(PageForm):
    opens = Time("Or open it at")
    zone = zone_field()


@pages.get("")
def assignment(name: str, **forms: PageForm) -> ResponseReturnValue:
    look_at(name)
    policy, grades = record.policy(name), record.grades(name)
    blank = {
        "rules": RulesForm(policy),
        "deadline": DeadlineForm(policy),
        "opening": OpeningForm(zone=policy.zone),
    }
    handed_in: dict[bool, list[people.Person]] = {True: [], False: []}
    for key, student in class_of(record, [grades]).items():
        handed_in[key in grades and bool(grades[key].attempts)].append(student)
    page = render_template(
        "teach.html",
        name=name,
        policy=policy,
        open=settings.is_open(policy),
        problem=services.problem(name),
        forms=blank | forms,
        tally=tally(name),
        Hold=Hold,
        regrade=runs.latest_regrade(record, name),
        questions=services.answers(name).values(),
        reweighted=services.kept("reweighted", name, reweighted),
        handed_in=handed_in,
        extensions=settings.extensions(record, name),
        addresses=student_addresses(name),
    )
    return page, max((form.status for form in forms.values()), default=200)


@pages.post("/release")
def release(name: str) -> ResponseReturnValue:
    zone = record.policy(name).zone
    form, opens = OpeningForm(sent=True, zone=zone), None
    if request.form.get("visible") in ("yes", "later"):
        opens = times.now()
        with form.blaming(form.opens):
            if request.form["visible"] == "later" and form.validate():
                opens = times.read_time(form.opens.data, zone := zone_of(form, zone))
            if not form.errors:
                make_handout(record.course, name)
        if form.errors:
            return assignment(name, opening=form)
    settings.set_opening(record, name, opens, person.id)
    if opens and opens > times.now():
        return _done(name, f"It opens to students at {times.show_time(opens, zone)}.")
    return _done(
        name, "Students can see it now." if opens else "It is closed. Reports stay visible."
    )


@pages.post("/rules")
def rules(name: str) -> ResponseReturnValue:
    services.take_in(name)
    with record.writing():
        before = record.policy(name)
        form = RulesForm(before, sent=True)
        if saved := form.validate():
            after = Rules(**{field: form[field].data for field in RULES})
            described = partial(_both, before.rules, after)
            rows = {title: described(field) for field, (title, _) in RULES.items()}
            if saved := not form.is_stale(before.rules, rows):
                settings.set_rules(record, name, after, person.id)
    if not saved:
        return assignment(name, rules=form)
    services.changed(name)
    return _done(name, "The rules are saved.")


@pages.post("/deadline")
def deadline(name: str) -> ResponseReturnValue:
    services.take_in(name)
    with record.writing():
        policy = record.policy(name)
        form = DeadlineForm(policy, sent=True)
        if new := form.read(policy):
            old, yours = (
                settings.describe_deadline(d, policy.zone) for d in (policy.deadline, new)
            )
            if not form.is_stale(policy.deadline, {"Deadline": (old, yours)}):
                settings.set_deadline(record, name, new, person.id)
    if form.status != 200:
        return assignment(name, deadline=form)
    services.changed(name)
    return _done(name, "The deadline is saved.")


@pages.post("/regrade")
def regrade(name: str) -> ResponseReturnValue:
    environment = record.assignment(name).environment
    services.take_in(name, folders=True)
    grades = record.grades(name).values()
    due = [a for each in grades for a in runs.attempts_to_regrade(each, environment, force=True)]
    runs.enqueue(record, name, due, regrade=True)
    services.queue.resume(name)
    services.changed(name)
    return _done(name, "Regrading has begun. Marks, overrides and comments are kept.")


@pages.get("/regrade")
def moves(name: str) -> str:
    """Every score that the latest regrade has moved."""
    moved, enrolled = runs.moves(record, name), people.everyone(record)
    rows = [
        (enrolled[student], grade.number(attempt), moved[attempt.id])
        for student, grade in record.grades(name).items()
        for attempt in grade.attempts
        if attempt.id in moved
    ]
    start = max(request.args.get("start", 0, type=int), 0)
    return render_template(
        "moves.html",
        name=name,
        rows=rows[start : start + 200],
        more=start + 200 if rows[start + 200 :] else None,
        regrade=runs.latest_regrade(record, name),
        addresses=student_addresses(name),
    )


@pages.get("/report")
def class_report(name: str) -> str:
    def page(_: Any) -> str:
        address = student_addresses(name)
        return class_report_page(
            record,
            name,
            lambda s: address + quoted(s),
            title=title_of(name),
            links=way_back(name),
            pair_address=partial(address_of, name),
        )

    look_at(name)
    return services.kept("report", name, page)


@pages.get("/grades.csv")
def grades(name: str) -> ResponseReturnValue:
    content = BytesIO(export_grades(record, name).data)
    return send_file(content, "text/csv", as_attachment=True, download_name=f"{name}-grades.csv")


def _both(before: Rules, after: Rules, field: str) -> tuple[str, str]:
    return settings.describe_rule(before, field), settings.describe_rule(after, field)


def _done(name: str, message: str) -> ResponseReturnValue:
    return done(message, url_for(".assignment", name=name))
