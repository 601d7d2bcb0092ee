"""The addresses that an LMS calls. They are open to all, and take no form token."""

from urllib.parse import urlsplit

from flask import (
    Blueprint,
    Flask,
    abort,
    flash,
    make_response,
    redirect,
    render_template,
    request,
    url_for,
)
from flask.typing import ResponseReturnValue
from werkzeug import Response

from autograder.lms.lti import courses, platforms, registration, roster
from autograder.lms.lti import launch as launches
from autograder.lms.lti.client import LmsError
from autograder.lms.lti.launch import Refused
from autograder.lms.lti.registration import Addresses
from autograder.lms.lti.tickets import LASTS
from autograder.people import Person
from autograder.portal.access import sign_in_as
from autograder.portal.context import limiter, record, services, title_of
from autograder.record.settings import is_open

pages = Blueprint("lti", __name__, url_prefix="/lti")
MAX_BYTES = 200_000  # of a launch
# These pages show nothing that a session unlocks, so any site may frame them.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action {}"
)
_HINTS = ("iss", "client_id", "login_hint", "lti_message_hint")


def addresses() -> Addresses:
    return Addresses(
        login=url_for("lti.login", _external=True),
        launch=url_for("lti.launch", _external=True),
        choose=url_for("lti.launch", choose=1, _external=True),
        keys=url_for("lti.keys", _external=True),
    )


def invitation(code: str) -> str:
    return url_for("lti.register", code=code, _external=True)


def outside(url: str) -> Flask:
    """For a command, in whose `app_context` the two functions above give this portal's."""
    app, parts = Flask(__name__), urlsplit(url)
    app.config.update(
        SERVER_NAME=parts.netloc, APPLICATION_ROOT=parts.path or "/", PREFERRED_URL_SCHEME=parts[0]
    )
    app.register_blueprint(pages)
    return app


@pages.before_request
def _limit() -> None:
    if (request.content_length or 0) + len(request.query_string) > MAX_BYTES:
        raise Refused(f"A launch can be {MAX_BYTES // 1000} kB at most.")


@pages.errorhandler(Refused)
@pages.errorhandler(LmsError)
def _explain(error: Exception) -> ResponseReturnValue:
    if isinstance(error, Refused):
        return _page(error.heading, str(error)), 403
    return _page("That did not work", str(error)), 502


@pages.get("/keys")
def keys() -> ResponseReturnValue:
    if not record.course.state.read(platforms.KEY_FILE) and not platforms.listed(record):
        abort(404)  # so that no stranger has a key made in a course that needs none
    return platforms.public_keys(record)


def _launcher() -> str:
    return f"{request.remote_addr} {request.values.get('login_hint', '')[:100]}"


@pages.route("/login", methods=["GET", "POST"])
@limiter.limit("60/minute", key_func=_launcher, error_message="Wait a minute, and try again.")
def login() -> Response:
    given = request.values
    chooses = given.get("target_link_uri", "").endswith("?choose=1")
    if request.headers.get("Sec-Fetch-Dest") in ("iframe", "frame") and not chooses:
        # The portal cannot be framed, and browsers block cookies there.
        launches.platform_for(record, given)
        again = launches.with_query(url_for(".login"), {k: given[k] for k in _HINTS if k in given})
        return _page(registration.NAME, registration.DESCRIPTION, again=again)
    state, address = launches.begin(record, given, addresses().launch, bound=not chooses)
    reply = redirect(address, 303)
    if not chooses:  # it has to come back with a form that the LMS's page posts
        lasts = LASTS["launch"]
        reply.set_cookie(_cookie(state), state, lasts, secure=True, httponly=True, samesite="None")
    return reply


@pages.route("/launch", methods=["GET", "POST"])
def launch() -> Response:
    if not (state := request.form.get("state")):
        raise Refused("This address is for an LMS to call. Open the link in your course there.")
    cookie = request.cookies.get(_cookie(state), "")
    platform, launched = launches.finish(record, request.form, cookie)
    course, name = courses.of_launch(record, platform, launched), launched.assignment
    if name in record.course.assignments() and launched.grades and launched.grades.lineitem:
        courses.note_column(record, course, launched.grades.lineitem, name)
    person = roster.admit(record, course, launched.who)
    if launched.chooses:
        if person.role != "instructor":
            raise Refused("Only an instructor of the autograder can add its assignments.")
        address, links = registration.choices(record, platform, launched, addresses())
        text = "Each gets a column in the gradebook, to which its final grades are sent."
        return _page("Choose an assignment", text, address, links=links)
    if person.role == "instructor":  # who may just have added a link, or mended a setting
        courses.change(record, course, read=None)
        services.sender.wake()
    sign_in_as(platform.issuer, launched.sub)
    reply = redirect(_destination(person, name), 303)
    reply.delete_cookie(_cookie(state), secure=True, httponly=True, samesite="None")
    return reply


@pages.get("/register")
@limiter.limit(
    "20/minute", key_func=lambda: str(request.remote_addr), error_message="Wait a minute."
)
def register() -> Response:
    registration.register(record, request.args)
    text = "Switch the tool on. Then a teacher opens it from the course, to link that."
    return _page("The autograder is registered", text, registered=True)


def _cookie(state: str) -> str:
    """One for each launch, as several tabs can open at once. No other host can set this name."""
    return f"__Host-lti-{state[:8]}"


def _destination(person: Person, name: str) -> str:
    if name not in record.course.assignments():
        if name:
            flash("That link is for an assignment which is no longer here.")
    elif person.role != "student":
        page = "teaching.assignment" if person.role == "instructor" else "marking.questions"
        return url_for(page, name=name)
    elif is_open(record.policy(name)) or record.grade(name, person.id).attempts:
        return url_for("students.assignment", name=name)
    else:
        flash(f"{title_of(name)} is not open.")
    return url_for("home.home")


def _page(heading: str, text: str, posts_to: str = "", **more: object) -> Response:
    page = render_template("lti.html", heading=heading, text=text, posts_to=posts_to, **more)
    reply, parts = make_response(page), urlsplit(posts_to)
    site = f"{parts.scheme}://{parts.netloc}" if posts_to else "'none'"
    reply.headers["Content-Security-Policy"] = _POLICY.format(site)
    return reply
