"""The Flask application: who is asking, what they may see, and the headers on every reply."""

import hmac
from datetime import datetime

from flask import (
    Flask,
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
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, CSRFProtect
from jinja2 import FileSystemLoader
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from autograder.course import deadlines
from autograder.model import UserError
from autograder.notebooks.folder import MB
from autograder.portal import instructors, marking, students
from autograder.portal.context import site as current
from autograder.portal.graders import Graders
from autograder.portal.links import digest_of, holder
from autograder.portal.site import Site
from autograder.portal.uploads import MAX_BYTES
from autograder.reports import pages

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
EXPLANATIONS = {
    404: "There is no such page, or it is not yours to see.",
    413: f"That upload is over the limit of {MAX_BYTES // MB} MB. Clear the notebook's outputs and "
    "try again. It cost you no attempt.",
    500: "Something went wrong on our side. Uploads that were confirmed are safe.",
}


class _Sessions(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure


def create_app(site: Site, graders: Graders) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.extensions.update(site=site, graders=graders)
    key = hmac.new(site.course.state.secret, b"portal sessions", "sha512").hexdigest()
    app.session_interface = _Sessions()
    app.config.update(
        SECRET_KEY=key[8:],
        SESSION_COOKIE_NAME=f"autograder-{key[:8]}",  # browsers share cookies between ports
        SESSION_COOKIE_SAMESITE="Lax",
        MAX_CONTENT_LENGTH=MAX_BYTES,
        WTF_CSRF_TIME_LIMIT=None,  # the form may have been open for hours before a deadline
        WTF_CSRF_SSL_STRICT=False,  # it wants a Referer, and we tell browsers to send none
    )
    app.jinja_loader = FileSystemLoader([f"{app.root_path}/templates", pages.TEMPLATES])
    pages.configure(app.jinja_env)

    @app.template_filter()
    def local(time: datetime, name: str) -> str:
        return deadlines.show_time(
            time.replace(microsecond=0), deadlines.timezone(site.course, name)
        )

    app.before_request(_authorise)  # first, so that a stranger's upload is never parsed
    CSRFProtect(app)
    app.after_request(_with_headers)
    app.add_url_rule("/signin", view_func=sign_in)
    app.add_url_rule("/signout", view_func=sign_out, methods=["POST"])
    for blueprint in (students.pages, instructors.pages, marking.pages):
        app.register_blueprint(blueprint)
    app.register_error_handler(HTTPException, _explain)
    app.register_error_handler(UserError, _explain_to_instructors)
    return app


def _authorise() -> None:
    """Deny by default: a new route is for instructors until it joins the students' blueprint."""
    g.person = holder(current.database, session.get("link", ""))
    if request.endpoint == "sign_in":
        return
    if g.person is None:
        abort(403, "Open your personal link to sign in. If it no longer works, ask for a new one.")
    if not (
        g.person.instructor or request.blueprint == "students" or request.endpoint == "sign_out"
    ):
        abort(404)
    if (name := (request.view_args or {}).get("name")) is not None:
        known = name in current.course.assignments()
        if not (known and (g.person.instructor or current.is_released(name))):
            abort(404)


def sign_in() -> Response:
    """A link works any number of times, since mail scanners open it before its owner does."""
    digest = digest_of(request.args.get("token", ""))
    owner = holder(current.database, digest)
    if owner is None:
        flash("That link is incomplete or has been revoked.")
    elif g.person not in (None, owner) and request.headers.get("Sec-Fetch-Site", "none") != "none":
        # Or another site could sign a student in as someone else, and so collect their work.
        flash(f"You are signed in as {g.person.id}. Sign out before you use another link.")
    elif session.get("link") != digest:
        if g.person != owner:
            session.clear()
        session["link"] = digest
    # Always a redirect, so that the token stays out of the address bar.
    return redirect(url_for("students.home"), 303)


def sign_out() -> str:
    session.clear()
    g.person = None
    return render_template("message.html", heading="Signed out", text="Your link still works.")


def _with_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    return response


def _explain(error: HTTPException) -> ResponseReturnValue:
    code = error.code or 500
    heading = "Please sign in" if code == 403 and g.get("person") is None else error.name
    text = EXPLANATIONS.get(code, error.description)
    if isinstance(error, CSRFError):
        text = "That form has expired, and nothing was saved. Reload its page and try again."
    return render_template("message.html", heading=heading, text=text), code


def _explain_to_instructors(error: UserError) -> ResponseReturnValue:
    """The message can quote the instructor's notebooks."""
    current_app.logger.error("%s", error)
    text = "The course needs its instructor's attention, and nothing was saved. Please tell them."
    if g.get("person") and g.person.instructor:
        text = str(error)
    return render_template("message.html", heading="That did not work", text=text), 503
