"""An instructor's pages for the course's people."""

import tempfile
from io import BytesIO
from pathlib import Path

from flask import Blueprint, abort, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from msgspec import structs
from wtforms import FileField, HiddenField, SelectChoice, SelectField
from wtforms.validators import DataRequired, Length

from autograder import people, views
from autograder.course.gradebook import MAX_NAME
from autograder.lms.matching import enrol_roster
from autograder.lms.sheet import as_text, write_csv
from autograder.model import UserError
from autograder.people import identities, links
from autograder.portal.context import done, record
from autograder.portal.context import person as visitor
from autograder.portal.forms import Line, PageForm
from autograder.record.log import changes

pages = Blueprint("roster", __name__, url_prefix="/people")
_SHORT = Length(max=MAX_NAME, message=f"Keep it under {MAX_NAME} characters.")
_FIELDS = ("first_name", "last_name", "email", "team_name", "role")


class PersonForm(PageForm):
    seen = HiddenField(name="person_seen")
    first_name = Line("First name", [_SHORT])
    last_name = Line("Last name", [_SHORT])
    email = Line("Email", [_SHORT])
    team_name = Line("Team", [_SHORT], description="empty for none")
    role = SelectField(
        "Role", choices=[SelectChoice(role, role.capitalize()) for role in people.ROLES]
    )

    def fields(self) -> dict[str, str]:
        return {field: self[field].data for field in _FIELDS}


class NewPersonForm(PersonForm):
    id = Line(
        "Id", [DataRequired("Give an id, such as their login.")], description="such as a login"
    )


class RosterForm(PageForm):
    roster = FileField("Roster", description="a plain list, or a CSV from Canvas or Moodle")
    groups = FileField("Canvas group set", description="optional")


@pages.get("")
def everyone(**forms: PageForm) -> ResponseReturnValue:
    listed = people.everyone(record).values()
    page = render_template(
        "people.html",
        people=sorted(listed, key=lambda p: (p.removed, -people.ROLES.index(p.role))),
        invited=links.invited(record),
        joined={each.person for each in identities.listed(record) if not each.undone},
        addresses=url_for(".person", who="-").removesuffix("-"),
        forms={"new": NewPersonForm(role="student"), "roster": RosterForm()} | forms,
    )
    return page, max((form.status for form in forms.values()), default=200)


@pages.post("")
def add() -> ResponseReturnValue:
    form = NewPersonForm(sent=True, role="student")
    views.publish_people(record)
    if form.validate():
        with form.blaming(form.id), record.writing():
            known = people.everyone(record)
            if (who := people.match_id(form.id.data, known)) in known:
                raise UserError(
                    f"{who} is already in the list below. Open their page to change them."
                )
            people.enrol(record, {who: form.fields()}, visitor.id)
    if form.errors:
        return everyone(new=form)
    views.publish_people(record)
    return done(
        f"{who} is enrolled. Make them a link to sign in with.", url_for(".person", who=who)
    )


@pages.post("/-/roster")
def enrol() -> ResponseReturnValue:
    form = RosterForm()
    with tempfile.TemporaryDirectory() as scratch:
        paths: dict[str, Path] = {}
        for field in ("roster", "groups"):
            if (sent := request.files.get(field)) and sent.filename:
                sent.save(paths.setdefault(field, Path(scratch, f"{field}.csv")))
        try:
            if "roster" not in paths:
                raise UserError("Choose the roster's file first.")
            said = enrol_roster(record, paths["roster"], visitor.id, paths.get("groups")).describe()
        except UserError as error:
            form.roster.errors = [str(error).replace(f"{scratch}/", "")]
            return everyone(roster=form)
    return done(said, url_for(".everyone"))


@pages.post("/-/links.csv")
def download_links() -> ResponseReturnValue:
    """For a mail merge. Links are not stored, so each download makes new ones."""
    skipped = set() if request.form.get("who") == "all" else links.invited(record)
    chosen = [p for p in people.everyone(record).values() if p.is_student and p.id not in skipped]
    made = links.invite(record, [each.id for each in chosen], request.url_root, visitor.id)
    rows = [["student", "first_name", "last_name", "email", "link"]]
    rows += [
        [*map(as_text, (p.id, p.first_name, p.last_name, p.email)), made[p.id]] for p in chosen
    ]
    content = BytesIO(write_csv(rows, bom=True))
    return send_file(content, "text/csv", as_attachment=True, download_name="links.csv")


@pages.route("/<who>", methods=["GET", "POST"])
def person(who: str, link: str | None = None) -> ResponseReturnValue:
    sent = request.method == "POST" and link is None
    if sent:
        views.publish_people(record)
    with record.writing() if sent else record.reading():
        found = people.find(record, who) or abort(404)
        form = PersonForm(sent=sent, **structs.asdict(found))
        form.show(found)
        if sent and form.validate():
            rows = {
                form[key].label.text: (getattr(found, key), new)
                for key, new in form.fields().items()
            }
            if who == visitor.id and form.role.data != found.role:
                form.role.errors = ["You cannot change your own role. Ask another instructor."]
            elif not form.is_stale(found, rows):
                people.enrol(record, {who: form.fields()}, visitor.id)
    if sent and form.status == 200:
        views.publish_people(record)
        return done("The changes are saved.", url_for(".person", who=who))
    grades = {name: record.grade(name, who) for name in record.course.assignments()}
    page = render_template(
        "person.html",
        whose=found,
        form=form,
        link=link,
        invited=who in links.invited(record),
        accounts=identities.listed(record, person=who),
        grades=grades if found.role == "student" else {},
        changes=changes(record, person=who, count=20),
    )
    return page, form.status


@pages.post("/<who>/link")
def invite(who: str) -> ResponseReturnValue:
    """A new link, which is shown this once. Earlier ones end if they may have got out."""
    found = people.find(record, who) or abort(404)
    if found.removed:
        return done("Enrol them again first.", url_for(".person", who=who))
    if request.form.get("revoke") and who != visitor.id and who in links.invited(record):
        links.revoke(record, [who], visitor.id)
    return person(who, links.invite(record, [who], request.url_root, visitor.id)[who])


@pages.post("/<who>/account")
def change_join(who: str) -> ResponseReturnValue:
    """Undo a join, or make one again that was undone."""
    said = "That account is no longer theirs, so nothing was changed."
    with record.writing():
        for each in identities.listed(record, person=(people.find(record, who) or abort(404)).id):
            if request.form.get("again") == str(each.id):
                identities.join(record, each.issuer, each.subject, who, visitor.id, each.label)
                said = f"{each.label} can sign in as {who} again."
            elif request.form.get("undo") != str(each.id):
                continue
            elif who == visitor.id and who not in links.invited(record):
                said = "Make yourself a link first, so that you can still sign in."
            else:
                identities.unlink(record, each.issuer, each.subject, visitor.id)
                said = f"{each.label} is signed out, and can no longer sign in as {who}."
    return done(said, url_for(".person", who=who))


@pages.post("/<who>/remove")
def remove(who: str) -> ResponseReturnValue:
    found = people.find(record, who) or abort(404)
    if who == visitor.id:
        return done(
            "You cannot remove yourself. Ask another instructor.", url_for(".person", who=who)
        )
    people.remove(record, found, visitor.id)
    message = (
        f"{found.shown} is removed, and their links have ended. Their work and marks are kept."
    )
    return done(message, url_for(".everyone"))
