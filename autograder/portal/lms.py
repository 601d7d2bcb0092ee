"""An instructor's page for the LMS: connecting it, its roster, and the grades sent to it."""

import json

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from wtforms import SelectChoice, SelectField
from wtforms.validators import DataRequired

from autograder.lms.lti import courses, joining, outbox, platforms, registration, roster, status
from autograder.model import UserError
from autograder.portal import lti
from autograder.portal.context import done, person, record, services
from autograder.portal.forms import Line, PageForm

pages = Blueprint("lms", __name__, url_prefix="/lms")
LISTED = 50  # rows of one list; the command shows all


class LinkForm(PageForm):
    code = Line("Code", [DataRequired("Give the code that the LMS showed.")])


class PlatformForm(PageForm):
    kind = SelectField(
        "LMS", choices=[SelectChoice("canvas", "Canvas"), SelectChoice("moodle", "Moodle")]
    )
    client_id = Line("Client id", [DataRequired("Give the client id that the LMS shows.")])
    site = Line("Address", description="empty for Canvas hosted by Instructure")


@pages.app_template_global()
def lms_needs_attention() -> bool:
    return services.sender.needs_attention


@pages.get("")
def overview(invitation: str = "", **forms: PageForm) -> ResponseReturnValue:
    tool = lti.addresses()
    page = render_template(
        "lms.html",
        courses=status.status(record),
        platforms=platforms.listed(record),
        trouble=services.sender.trouble,
        invitation=invitation,
        canvas=json.dumps(registration.canvas_key(tool), indent=1),
        moodle=registration.moodle_settings(tool),
        forms={"link": LinkForm(), "platform": PlatformForm(kind="canvas")} | forms,
        states=status.STATES,
        by_email=joining.BY_EMAIL,
        listed=LISTED,
    )
    return page, max((form.status for form in forms.values()), default=200)


@pages.post("/invitation")
def invite() -> ResponseReturnValue:
    try:
        return overview(lti.invitation(registration.invite(record, lti.addresses(), person.id)))
    except UserError as error:
        return done(str(error), url_for(".overview"))


@pages.post("/platform")
def add() -> ResponseReturnValue:
    form = PlatformForm(sent=True, kind="canvas")
    if form.validate():
        with form.blaming(form.site):
            platform = platforms.known(form.kind.data, form.site.data, form.client_id.data)
            platforms.add(record, platform, person.id)
    if form.errors:
        return overview(platform=form)
    return done("The LMS is registered. Now link your course there.", url_for(".overview"))


@pages.post("/link")
def link() -> ResponseReturnValue:
    form = LinkForm(sent=True)
    if form.validate():
        with form.blaming(form.code):
            course = courses.link(record, form.code.data, person.id)
    if form.errors:
        return overview(link=form)
    roster.read(record, course)
    return done(f"“{course.shown}” is linked.", url_for(".overview"))


@pages.post("/course")
def change() -> ResponseReturnValue:
    """The button that was pressed says what to do."""
    try:
        said = _change(courses.get(record, request.args.get("number", 0, int)))
    except UserError as error:
        said = str(error)
    services.sender.wake()
    return done(said, url_for(".overview"))


def _change(course: courses.LmsCourse) -> str:
    form, author = request.form, person.id
    if "send" in form:
        outbox.hurry(record)
        return "The grades are being sent. Reload this page to see how far that is."
    if "read" in form:
        return roster.read(record, course) or "The roster and the columns have been read."
    if "column" in form:
        courses.make_column(record, course, form["column"], author)
        return "The LMS has the column, and final grades will be sent to it."
    if "clear" in form:
        count = outbox.clear(record, course, form["clear"], author, set(form.getlist("student")))
        return f"Grades that will be cleared in the LMS: {count:,}."
    if "emails" in form:
        count = roster.accept_emails(record, course, author, form.getlist("subject"))
        return f"Accounts joined by their email: {count:,}."
    if "join" in form or "new" in form:
        who = None if "new" in form else form.get("person", "").strip()
        who = roster.decide(record, course, form.get("subject", ""), who, author)
        return f"The account is joined to {who}."
    return courses.unlink(record, course, author) if "unlink" in form else abort(400)
