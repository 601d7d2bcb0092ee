"""Signing in through a provider, and the page on which someone sees her own accounts."""

import re
from typing import cast

from flask import (
    Blueprint,
    abort,
    current_app,
    g,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from flask.typing import ResponseReturnValue
from flask_limiter.util import get_remote_address
from flask_login import current_user
from werkzeug import Response

from autograder.model import UserError
from autograder.people import identities
from autograder.portal.access import sign_in_as
from autograder.portal.context import done, limiter, person, record
from autograder.portal.providers import Provider

pages = Blueprint("signin", __name__)
# A whole lecture hall can share one address.
_limited = limiter.shared_limit(
    "1200/minute",
    "providers",
    key_func=get_remote_address,
    error_message="Too many sign-ins have come from your network. Wait a minute, and try again.",
)
_OWN_PAGE = re.compile(r"/(?!/)[\w.~%/?=&+@:,-]{0,500}", re.A)


@pages.app_template_global()
def providers() -> dict[str, Provider]:
    return cast(dict[str, Provider], current_app.extensions["providers"])


@pages.get("/signin/<any(oidc, hub):key>")
@_limited
def start(key: str) -> Response:
    provider = providers().get(key) or abort(404)
    wanted = request.args.get("next", "")
    session["next"] = wanted if _OWN_PAGE.fullmatch(wanted) else "/"
    return provider.start()


@pages.get("/signin/oidc/callback", defaults={"key": "oidc"})
@pages.get("/oauth_callback", defaults={"key": "hub"})  # where a hub looks for it by default
@_limited
def finish(key: str) -> Response:
    provider = providers().get(key) or abort(404)
    account = provider.finish()
    try:
        found = identities.recognise(record, provider.issuer, **account._asdict())
    except identities.BadAccount as error:
        abort(502, str(error))
    if found:
        wanted = session.get("next", "/")
        sign_in_as(provider.issuer, account.subject)
        return redirect(request.script_root + wanted, 303)
    label = account.label[: identities.MAX_LENGTH]
    if g.person is None:
        abort(
            403,
            f"You signed in as {label}, but that account is joined to nobody in this course. If "
            "you have a personal link, open it and join the account under Account. If not, ask "
            "your instructor.",
        )
    # She is asked first, since the account could be that of whoever last used this browser.
    session["joining"] = [provider.issuer, account.subject, label]
    return redirect(url_for(".account"), 303)


@pages.get("/account")
def account() -> str:
    joined = [each for each in identities.listed(record, person=person.id) if not each.undone]
    return render_template(
        "account.html",
        joined=joined,
        joining=session.get("joining"),
        # It is no link of the record's, so it can check a notebook and cannot start a session.
        practice_link=url_for("access.sign_in", token=current_user.id, _external=True),
    )


@pages.post("/account")
def join() -> ResponseReturnValue:
    joining, said = session.pop("joining", None), "No account was joined."
    if joining and request.form.get("subject") == joining[1]:
        issuer, subject, label = joining
        try:
            identities.claim(record, issuer, subject, person.id, label)
            said = f"From now on you can sign in as {label}."
        except UserError as error:
            said = str(error)
    return done(said, url_for(".account"))
