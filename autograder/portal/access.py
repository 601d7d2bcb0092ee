"""Who is asking, and what they may reach."""

from flask import (
    Blueprint,
    abort,
    current_app,
    flash,
    g,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from flask_login import LoginManager, UserMixin, current_user, login_user, logout_user
from werkzeug import Response

from autograder.lms.lti import courses
from autograder.people import Person, Role, links, sessions
from autograder.portal.context import limiter, record

pages = Blueprint("access", __name__)
logins = LoginManager()

PUBLIC = ("access.sign_in", "signin.start", "signin.finish", "health.health", "static")
# By blueprint. A blueprint that is not listed is for instructors alone.
ROLES: dict[str, tuple[Role, ...]] = {
    "access": ("student", "marker", "instructor"),
    "signin": ("student", "marker", "instructor"),
    "home": ("student", "marker", "instructor"),
    "students": ("student", "instructor"),
    "leaderboard": ("student", "instructor"),
    "practice": ("student", "instructor"),
    "marking": ("marker", "instructor"),
    "groups": ("marker", "instructor"),
    "rubrics": ("marker", "instructor"),
    "requests": ("marker", "instructor"),
}


class Visitor(UserMixin):  # type: ignore[misc]
    """Known by the token of a session in the record, so that signing out ends it there."""

    def __init__(self, token: str, person: Person) -> None:
        self.id, self.person = token, person


@logins.user_loader  # type: ignore[untyped-decorator]
def _visitor(token: str) -> Visitor | None:
    person = sessions.holder(record, token)
    return Visitor(token, person) if person else None


def authorise() -> None:
    g.person = None
    if request.endpoint == "static":
        return
    if request.blueprint == "practice":  # from a notebook, which has no cookie
        given = request.authorization
        if token := given and given.token:
            g.person = links.link_holder(record, token) or sessions.holder(record, token)
    elif current_user.is_authenticated:
        g.person = current_user.person
    elif "link" in session:  # the cookie of release 0.1.0
        _sign_in(sessions.start_by_link(record, session.pop("link")))
    if request.endpoint in PUBLIC or request.blueprint == "lti":
        return
    if g.person is None:
        if request.blueprint == "practice":
            abort(401, "That sign-in link does not work. Check it, or ask for a new one.")
        if courses.linked(record):
            abort(403, "Open the autograder from your course in the LMS, or use a personal link.")
        if current_app.extensions["providers"]:
            abort(403, "Sign in below, or open your personal link if you were sent one.")
        abort(403, "Open your personal link to sign in. If it no longer works, ask for a new one.")
    if g.person.role not in ROLES.get(request.blueprint or "", ("instructor",)):
        abort(404)
    name = (request.view_args or {}).get("name")
    if name is not None and name not in record.course.assignments():
        abort(404)


def _link() -> str:
    return request.args.get("token", "")[:100]


def _link_or_sender() -> str:
    """Bad links count against their sender, and so never keep out a neighbour with a good one."""
    return _link() if links.link_holder(record, _link()) else str(request.remote_addr)


@pages.get("/signin")
@limiter.limit(
    "60/minute", key_func=_link_or_sender, error_message="Wait a minute, and open the link again."
)
def sign_in() -> Response:
    """A link works any number of times, since mail scanners open it before its owner does."""
    owner = links.link_holder(record, _link())
    if owner is None:
        flash("That link is incomplete or has been revoked.")
    elif g.person not in (None, owner) and request.headers.get("Sec-Fetch-Site", "none") != "none":
        # Or another site could sign a student in as someone else, and so collect their work.
        flash(f"You are signed in as {g.person.id}. Sign out before you use another link.")
    elif g.person != owner:
        _end_session()
        _sign_in(sessions.start_by_link(record, links.digest(_link())))
    # Always a redirect, so that the token stays out of the address bar.
    return redirect(url_for("home.home"), 303)


def sign_in_as(issuer: str, subject: str) -> Person:
    """Start a session for an identity that its issuer has just vouched for, and that is joined."""
    token = sessions.start_by_identity(record, issuer, subject)
    if token:
        _end_session()
    return _sign_in(token) or abort(
        403, "You are not enrolled in this course. Ask your instructor to enrol you."
    )


def _sign_in(token: str | None) -> Person | None:
    if not token or not (person := sessions.holder(record, token)):
        return None
    login_user(Visitor(token, person))
    g.person = person
    return person


@pages.post("/signout")
def sign_out() -> str:
    _end_session()
    text = "You can sign in again in the same way."
    if current_app.extensions["providers"]:
        text = "On a shared computer, also sign out of the account that you signed in with."
    return render_template("message.html", heading="Signed out", text=text)


def _end_session() -> None:
    if current_user.is_authenticated:
        sessions.end(record, current_user.id)
        logout_user()
    session.clear()
    g.person = None
