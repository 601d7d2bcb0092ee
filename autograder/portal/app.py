"""The Flask application: its pages, the headers on every reply, and its error pages."""

import hmac
from datetime import datetime

from flask import Flask, current_app, g, render_template, request, url_for
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, CSRFProtect
from jinja2 import FileSystemLoader
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from autograder import times
from autograder.model import UserError
from autograder.notebooks.folder import MB
from autograder.portal import (
    access,
    groups,
    handouts,
    health,
    home,
    leaderboard,
    lms,
    lti,
    marking,
    practice,
    providers,
    requests,
    roster,
    rubrics,
    signin,
    similar,
    students,
    teaching,
    term,
    work,
)
from autograder.portal.context import here, limiter, name_of, quoted, record, title_of
from autograder.portal.proxies import BehindProxies
from autograder.portal.services import Services
from autograder.portal.settings import read_settings
from autograder.reports import pages
from autograder.submissions.uploads import MAX_BYTES

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
EXPLANATIONS = {
    404: "There is no such page, or it is not yours to see.",
    413: f"That is over the limit of {MAX_BYTES // MB} MB. If it is a notebook, clear its outputs "
    "and try again.",
    500: "Something went wrong on our side. Try again, and tell your instructor if it lasts.",
}
_PAGES = (
    *(access, signin, health, home, students, practice, leaderboard),
    *(marking, groups, rubrics, requests),
    *(teaching, similar, handouts, work, roster, term, lms, lti),
)


class _Sessions(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"


def create_app(services: Services) -> Flask:
    app = Flask(__name__)
    app.extensions["services"] = services
    settings = read_settings(services.record.course)
    app.extensions["providers"] = providers.configured(services.record.course, settings)
    app.wsgi_app = BehindProxies(app.wsgi_app, settings)  # type: ignore[method-assign]
    key = hmac.new(services.record.course.state.secret, b"portal sessions", "sha512").hexdigest()
    app.session_interface = _Sessions()
    app.config.update(
        SECRET_KEY=key[8:],
        SESSION_COOKIE_NAME=f"autograder-{key[:8]}",  # browsers share cookies between ports
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_PROTECTION=None,  # a student's address changes as she walks across the campus
        MAX_CONTENT_LENGTH=MAX_BYTES,
        WTF_CSRF_TIME_LIMIT=None,  # the form may have been open for hours before a deadline
        WTF_CSRF_SSL_STRICT=False,  # it wants a Referer, and we tell browsers to send none
    )
    app.jinja_loader = FileSystemLoader([f"{app.root_path}/templates", pages.TEMPLATES])
    pages.configure(app.jinja_env)
    app.add_template_global(here)
    app.jinja_env.filters.update(
        local=_local, zone_of=_zone_of, title_of=title_of, name_of=name_of, quoted=quoted
    )

    access.logins.init_app(app)
    app.before_request(access.authorise)  # first, so that a stranger's upload is never parsed
    forms = CSRFProtect(app)
    forms.exempt(practice.pages)  # which takes a token, and no cookie
    forms.exempt(lti.pages)  # whose forms the LMS signs
    limiter.init_app(app)
    app.after_request(_with_headers)
    for module in _PAGES:
        app.register_blueprint(module.pages)
    app.register_error_handler(HTTPException, _explain)
    app.register_error_handler(UserError, _explain_to_instructors)
    return app


def _zone_of(name: str | None) -> str | None:
    zones: dict[str | None, str | None] = g.setdefault("zones", {None: record.course.timezone})
    return (
        zones[name]
        if name in zones or not name
        else zones.setdefault(name, record.policy(name).zone)
    )


def _local(time: datetime, zone: str | None) -> str:
    return times.show_time(time.replace(microsecond=0), zone)


def _with_headers(response: Response) -> Response:
    own = ["Content-Security-Policy"] * (request.blueprint == "lti")  # an LMS frames those pages
    response.headers.update(HEADERS | {k: v for k, v in response.headers if k in own})
    return response


def _explain(error: HTTPException) -> ResponseReturnValue:
    code = error.code or 500
    heading = "Please sign in" if code == 403 and g.get("person") is None else error.name
    text = EXPLANATIONS.get(code, error.description or "")
    if isinstance(error, CSRFError):
        text = "That form has expired, and nothing was saved. Reload its page and try again."
    return _message(heading, text, code)


def _explain_to_instructors(error: UserError) -> ResponseReturnValue:
    """The message can quote the instructor's notebooks."""
    current_app.logger.error("%s", error)
    text = "The course needs its instructor's attention, and nothing was saved. Please tell them."
    if g.get("person") and g.person.role == "instructor":
        text = str(error)
    return _message("That did not work", text, 503)


def _message(heading: str, text: str, code: int) -> ResponseReturnValue:
    if request.blueprint == "practice":
        text = (
            "This assignment is not open in the portal. Run its test cells."
            if code == 404
            else text
        )
        return text, code, {"Content-Type": "text/plain; charset=utf-8"}
    upload, back = None, None
    if request.endpoint == "students.upload":
        upload = "received" if g.get("received") else "refused"
        back = url_for("students.assignment", **request.view_args or {}) if code != 404 else None
    page = render_template("message.html", heading=heading, text=text, upload=upload, back=back)
    return page, code
