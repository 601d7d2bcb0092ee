"""`lti` and its commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import typer

from autograder.cli.grading import Json, Name, Students, author, working
from autograder.cli.portal import require_portal
from autograder.model import UserError

if TYPE_CHECKING:
    from autograder.lms.lti.courses import LmsCourse
    from autograder.record import Record

app = typer.Typer(
    help="Sign in from Canvas or Moodle, and send grades there.", no_args_is_help=True
)
Number = Annotated[
    int | None,
    typer.Option("--course", metavar="NUMBER", help="Which LMS course, if several are linked."),
]
Address = Annotated[str, typer.Option(metavar="URL", help="For another LMS.")]


@app.command()
def register(
    url: Annotated[
        str, typer.Option(metavar="BASE", help="Where the portal is, if not at c.Portal.url.")
    ] = "",
    by_hand: Annotated[
        Literal["canvas", "moodle"] | None, typer.Option(help="Print its settings instead.")
    ] = None,
) -> None:
    """Print an address with which one LMS can register the tool."""
    with _opened() as record:
        from autograder.lms.lti import platforms, registration
        from autograder.portal import lti
        from autograder.portal.settings import read_settings

        if "://" not in (url := url or read_settings(record.course).url) or set(url) & set("?#"):
            raise UserError("Give the portal's whole address with --url, like https://example.org.")
        platforms.check_address(url, local=True)
        platforms.public_keys(record)
        with lti.outside(url).app_context():
            tool = lti.addresses()
            if by_hand == "canvas":
                text = msgspec.json.format(msgspec.json.encode(registration.canvas_key(tool)))
            elif by_hand:
                settings = registration.moodle_settings(tool).items()
                text = "\n".join(f"{label}: {value}" for label, value in settings).encode()
            else:
                text = lti.invitation(registration.invite(record, tool, author())).encode()
    typer.echo(text)


@app.command()
def add(
    lms: Annotated[Literal["canvas", "moodle", "other"], typer.Argument(metavar="LMS")],
    client_id: Annotated[str, typer.Option(metavar="ID", help="As the LMS shows it.")],
    site: Annotated[
        str,
        typer.Option(metavar="URL", help="The address of Moodle, or of a Canvas that you host."),
    ] = "",
    issuer: Address = "",
    login_url: Address = "",
    token_url: Address = "",
    keys_url: Address = "",
    audience: Annotated[
        str, typer.Option(help="The audience of token requests, if it is not --token-url.")
    ] = "",
) -> None:
    """Register an LMS by hand: canvas, moodle or other."""
    given = {"issuer": issuer, "login_url": login_url, "token_url": token_url, "keys_url": keys_url}
    if lms == "other" and not all(given.values()):
        raise UserError("Another LMS needs --issuer, --login-url, --token-url and --keys-url.")
    with _opened() as record:
        from autograder.lms.lti import platforms

        usual = platforms.known("moodle" if lms == "moodle" else "canvas", site, client_id)
        changes = {key: value for key, value in given.items() if value} | {"audience": audience}
        platforms.add(record, msgspec.structs.replace(usual, **changes), author())
    _say("The LMS is registered. Open the autograder from your course there, to link that.")


@app.command()
def link(code: Annotated[str, typer.Argument(help="As shown in the LMS.")]) -> None:
    """Link an LMS course: enrol its people, and send it grades."""
    with _opened() as record:
        from autograder.lms.lti import courses, roster

        roster.read(record, courses.link(record, code, author()))
    _report(record, False)


@app.command()
def unlink(course: Number = None) -> None:
    """Stop sign-in from an LMS course, and grades to it."""
    with _opened() as record:
        from autograder.lms.lti import courses

        said = courses.unlink(record, _one(record, course), author())
    _say(said)


@app.command()
def join(
    subject: Annotated[
        str, typer.Argument(metavar="[ACCOUNT]", help="An account that `status` lists.")
    ] = "",
    person: Annotated[str, typer.Argument(metavar="[PERSON]", help="Their id here.")] = "",
    new: Annotated[bool, typer.Option("--new", help="Enrol them as someone new.")] = False,
    emails: Annotated[
        bool,
        typer.Option("--emails", help="Join every account that matches a person by email alone."),
    ] = False,
    course: Number = None,
) -> None:
    """Say who a member of the LMS course is here."""
    if [bool(person), new, emails].count(True) != 1 or emails == bool(subject):
        raise UserError("Give an account and a person, an account and --new, or --emails alone.")
    with _opened() as record:
        from autograder.lms.lti import roster

        found = _one(record, course)
        if emails:
            said = f"Accounts joined by email: {roster.accept_emails(record, found, author()):,}."
        else:
            person = roster.decide(record, found, subject, person or None, author())
            said = f"The account is joined to {person}."
    _say(said)


@app.command()
def column(assignment: Name, course: Number = None) -> None:
    """Make a column in the LMS for an assignment that has no link there."""
    with _opened() as record:
        from autograder.lms.lti import courses

        courses.make_column(record, _one(record, course), assignment, author())
    _say("The LMS has the column. The portal sends grades to it, as does `autograder lti sync`.")


@app.command()
def clear(assignment: Name, students: Students = None, course: Number = None) -> None:
    """Take grades that were sent, and have since been withdrawn, out of the LMS."""
    with _opened() as record:
        from autograder.lms.lti import outbox

        _take_in(record)
        only = set(students) if students else None
        count = outbox.clear(record, _one(record, course), assignment, author(), only)
    _say(f"Grades that the portal or `autograder lti sync` will clear in the LMS: {count:,}.")


@app.command()
def sync(
    again: Annotated[bool, typer.Option("--again", help="Also send what was sent before.")] = False,
    as_json: Json = False,
) -> None:
    """Read the roster and send the grades now, as a running portal does by itself."""
    with _opened() as record, record.course.state.lock("lti"):
        from autograder.lms.lti import courses, outbox, roster

        outbox.hurry(record, again=again)
        for each in courses.linked(record):
            roster.read(record, each)
            _take_in(record)
            outbox.send(record, each)
    if not _report(record, as_json):
        raise typer.Exit(1)


@app.command()
def status(as_json: Json = False) -> None:
    """Show what has not gone through. The status is 1 if something needs you."""
    with _opened() as record:
        _take_in(record)
    if not _report(record, as_json):
        raise typer.Exit(1)


@contextmanager
def _opened() -> Iterator["Record"]:
    require_portal()
    from autograder.opening import open_record

    with working():
        yield open_record()


def _one(record: "Record", number: int | None) -> "LmsCourse":
    from autograder.lms.lti import courses

    if number is not None:
        return courses.get(record, number)
    if len(linked := courses.linked(record)) != 1:
        raise UserError(
            "Several LMS courses are linked. Choose one with --course."
            if linked
            else "No LMS course is linked. Run `autograder lti link` first."
        )
    return linked[0]


def _take_in(record: "Record") -> None:
    from autograder import views
    from autograder.cli.tables import warn
    from autograder.lms.lti import courses

    names = {c.assignment for each in courses.linked(record) for c in courses.columns(record, each)}
    for name in sorted(names.intersection(record.course.assignments())):
        try:
            views.take_in(record, name)
        except UserError as error:  # which must not keep back the other assignments' grades
            warn(str(error))


def _report(record: "Record", as_json: bool) -> bool:
    """Whether all is well."""
    from autograder.lms.lti.status import STATES, status

    found = status(record)
    if as_json:
        typer.echo(msgspec.json.encode({"version": 1, "courses": found}))
    elif not found:
        _say("No LMS course is linked. Start with `autograder lti register`.")
    for each in () if as_json else found:
        course = each.course
        lines = [f"Course {course.id}, “{course.shown}”. Members: {each.members:,}."]
        lines += filter(None, (course.problem, course.read_problem))
        if each.unjoined:
            lines.append("Say who these accounts are, with `autograder lti join`:")
        for match in each.unjoined:
            likely = f" See {', '.join(match.likely[:5])}." if match.likely else ""
            lines.append(f"  {match.member.subject}  {match.member.label}: {match.doubt}{likely}")
        if each.left:
            lines.append(f"No longer in the LMS course, but enrolled here: {', '.join(each.left)}.")
        for one in each.columns:
            counts = (f"{STATES[s].lower()}: {n:,}" for s, n in one.counts.items() if n)
            lines.append(f"{one.assignment}  {', '.join(counts) or 'nothing handed in'}")
            causes: dict[str, list[str]] = {}
            for entry in one.unsent:
                shown = "" if entry.shown is None else f" ({entry.shown:g} in the LMS)"
                cause = ", ".join(filter(None, (STATES[entry.state], entry.why.rstrip("."))))
                causes.setdefault(cause, []).append(entry.student + shown)
            lines += (f"  {cause}: {', '.join(students)}" for cause, students in causes.items())
        if each.without_column:
            lines.append(f"With no column there, so not sent: {', '.join(each.without_column)}.")
        for line in lines:
            _say(line)
    return not any(each.has_trouble for each in found)


def _say(text: str) -> None:
    from autograder.cli.tables import plain

    typer.echo(plain(text).plain)
