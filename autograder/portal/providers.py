"""Ask an OpenID Connect provider or a JupyterHub who someone is. Authlib speaks the protocols."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client.errors import InvalidIDTokenError, MismatchingStateError
from authlib.integrations.flask_client import FlaskIntegration, FlaskOAuth2App
from flask import abort, redirect, url_for
from werkzeug import Response

from autograder.course import Course
from autograder.portal.settings import Portal, from_hub, read_secret

log = logging.getLogger(__name__)
WAIT_SECONDS = 10
_AGAIN = "Sign in again, and tell your instructor if this keeps happening."
_USED = (400, "That sign-in has expired, was already used, or began in another browser. Try again.")
_FORGED = (403, f"The proof of who you are is not genuine, so it was refused. {_AGAIN}")
_DOWN = (502, "The sign-in service is not answering properly. Try again soon, or open your link.")
_REFUSALS = {
    "invalid_grant": _USED,
    "access_denied": (403, "The sign-in was cancelled or refused, so you are not signed in."),
    "expired_token": (403, f"The proof of who you are has expired, so it was refused. {_AGAIN}"),
    "aud": (403, f"The proof of who you are is for another site, so it was refused. {_AGAIN}"),
    "nonce": (403, f"The proof of who you are is from another sign-in, and was refused. {_AGAIN}"),
    **dict.fromkeys(
        ("invalid_client", "unauthorized_client", "invalid_scope", "mismatching_issuer"),
        (502, "The sign-in service does not accept the portal's settings. Tell your instructor."),
    ),
}


class Account(NamedTuple):
    """What a provider vouches for, and a label to show."""

    subject: str
    label: str
    verified_email: str = ""
    login: str = ""


class Provider(ABC):
    def __init__(self, name: str, issuer: str, scope: str | None, client: dict[str, Any]) -> None:
        self.name, self.issuer = name, issuer
        options = {"scope": scope, "code_challenge_method": "S256", "default_timeout": WAIT_SECONDS}
        integration = FlaskIntegration(type(self).__name__)
        self.client: Any = FlaskOAuth2App(
            integration, integration.name, client_kwargs=options, **client
        )
        # Each call holds one of the server's threads, and uploads need the others.
        self._calls = threading.BoundedSemaphore(4)

    def start(self) -> Response:
        with self._asking():
            callback = self._callback()
            sent = self.client.create_authorization_url(callback)
        self.client.save_authorize_data(redirect_uri=callback, **sent)
        return redirect(sent["url"], 303)

    def finish(self) -> Account:
        with self._asking():
            account = self._account()
            if not all(isinstance(each, str) for each in account) or not account.subject:
                raise ValueError("The answer names no account.")
            return account

    @abstractmethod
    def _callback(self) -> str | None: ...

    @abstractmethod
    def _account(self) -> Account: ...

    @contextmanager
    def _asking(self) -> Iterator[None]:
        if not self._calls.acquire(timeout=2):
            abort(503, "The sign-in service is slow just now. Try again in a few seconds.")
        try:
            yield
        except Exception as error:  # whatever a provider sends, or fails to
            # No traceback, and not its words as they came: a provider can quote what it was sent.
            said = f"{type(error).__name__}: {error}".replace(self.client.client_secret, "…")
            log.warning("A sign-in through %s failed: %.300r", self.issuer, said)
            abort(*_refusal(error))
        finally:
            self._calls.release()


def _refusal(error: Exception) -> tuple[int, str]:
    if isinstance(error, MismatchingStateError):
        return _USED
    if isinstance(error, InvalidIDTokenError):
        cause = getattr(error.__cause__, "claim", "")
        return _REFUSALS.get(str(error.error)) or _REFUSALS.get(cause, _FORGED)
    return _REFUSALS.get(str(error.error), _DOWN) if isinstance(error, AuthlibBaseError) else _DOWN


class OpenID(Provider):
    def __init__(self, course: Course, settings: Portal) -> None:
        issuer, self.id_claim = settings.oidc_issuer, settings.oidc_id_claim
        secret = read_secret(course, settings, "oidc_secret_file", "AUTOGRADER_OIDC_SECRET")
        client = {
            "client_id": settings.oidc_client_id,
            "client_secret": secret,
            "server_metadata_url": f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        }
        scope = "openid email profile" if self.id_claim else "openid email"
        super().__init__(settings.oidc_name, issuer.rstrip("/"), scope, client)

    def _callback(self) -> str:
        return url_for("signin.finish", key="oidc", _external=True)

    def _account(self) -> Account:
        metadata = self.client.load_server_metadata()
        methods = metadata.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
        if "client_secret_basic" not in methods:
            self.client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
        token = self.client.authorize_access_token()
        # Without an ID token, a `userinfo` in the answer is nothing that Authlib has checked.
        claims = token["id_token"] and token["userinfo"]
        wanted = {"email", "email_verified", self.id_claim} - {""}
        if wanted - claims.keys() and "userinfo_endpoint" in metadata:
            more = self.client.userinfo(token=token)
            # An address and its being verified count only if they come together.
            if "email" in more:
                claims = {**claims, "email_verified": False, **more}
            else:
                claims = {**more, "email_verified": False, **claims}
        email, login = claims.get("email") or "", claims.get(self.id_claim) or ""
        verified = claims.get("email_verified") in (True, "true")  # Cognito sends text
        label = (email if verified else login) or (email and f"{email} (not verified)")
        return Account(claims["sub"], label or claims["sub"], email if verified else "", str(login))


class Hub(Provider):
    """Plain OAuth 2, in which a user's name is all the identity that there is."""

    def __init__(self, course: Course, settings: Portal) -> None:
        public, api = settings.hub_url.rstrip("/"), settings.hub_api_url.rstrip("/")
        variable = "JUPYTERHUB_API_TOKEN" if from_hub("API_TOKEN") else "AUTOGRADER_HUB_TOKEN"
        client = {
            "client_id": f"service-{settings.hub_service}",
            "client_secret": read_secret(course, settings, "hub_token_file", variable),
            "authorize_url": f"{public}/hub/api/oauth2/authorize",
            "access_token_url": f"{api}/oauth2/token",
            "api_base_url": f"{api}/",
        }
        super().__init__("JupyterHub", public if "://" in public else "JupyterHub", None, client)
        self.client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"

    def _callback(self) -> None:
        """The hub knows it, and would refuse any other spelling."""

    def _account(self) -> Account:
        reply = self.client.get("user", token=self.client.authorize_access_token())
        reply.raise_for_status()
        user = reply.json()
        name = user["name"] if user["kind"] == "user" else ""
        return Account(name, name, login=name)


def configured(course: Course, settings: Portal) -> dict[str, Provider]:
    """No provider is asked anything yet, so the portal starts while one is down."""
    providers: dict[str, Provider] = {}
    if settings.oidc_issuer:
        providers["oidc"] = OpenID(course, settings)
    if settings.hub_url:
        providers["hub"] = Hub(course, settings)
    return providers
