"""A launch: the redirect to the LMS, and the checks on the token that comes back.

pylti1p3's own launch accepts a replay and reads only the first audience, so PyJWT verifies it here.
"""

import secrets
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode, urlsplit

import jwt
import msgspec
from msgspec import Struct, field

from autograder.lms.lti import platforms, tickets
from autograder.lms.lti.client import LmsError, Session, decoded
from autograder.lms.lti.members import CLAIM, Member, Named, tidy
from autograder.lms.lti.platforms import Platform
from autograder.model import UserError
from autograder.people.identities import MAX_LENGTH
from autograder.record import Record

SKEW_SECONDS = 60
KEYS_SECONDS = 3600  # for which an LMS's keys are kept
AGAIN_SECONDS = 5  # at least, between two requests for them
_SPEC = "https://purl.imsglobal.org/spec"
_AGAIN = "Go back to the LMS and open the link again."
# By address: when it was last asked, when it last answered, and what with.
_keys: dict[str, tuple[float, float, list[jwt.PyJWK]]] = {}


class Refused(UserError):
    """Its message is fit for a stranger to read."""

    def __init__(self, message: str, heading: str = "That did not work") -> None:
        super().__init__(message)
        self.heading = heading


class _Context(Struct):
    id: str
    title: str | None = None
    label: str | None = None


class _Grades(Struct):
    lineitem: str | None = None
    lineitems: str | None = None


class _Members(Struct):
    context_memberships_url: str | None = None


class Launch(Named, kw_only=True):
    iss: str
    sub: str
    nonce: str
    azp: str | None = None
    aud: str | list[str]
    version: str = field(name=f"{CLAIM}version")
    kind: str = field(name=f"{CLAIM}message_type")
    deployment: str = field(name=f"{CLAIM}deployment_id")
    roles: list[str] = field(name=f"{CLAIM}roles")
    context: _Context = field(name=f"{CLAIM}context")
    custom: dict[str, Any] | None = field(name=f"{CLAIM}custom", default=None)
    lis: dict[str, Any] | None = field(name=f"{CLAIM}lis", default=None)
    ext: dict[str, Any] | None = field(name=f"{CLAIM}ext", default=None)
    product: dict[str, Any] | None = field(name=f"{CLAIM}tool_platform", default=None)
    grades: _Grades | None = field(name=f"{_SPEC}/lti-ags/claim/endpoint", default=None)
    members: _Members | None = field(name=f"{_SPEC}/lti-nrps/claim/namesroleservice", default=None)
    deep_link: dict[str, Any] | None = field(
        name=f"{_SPEC}/lti-dl/claim/deep_linking_settings", default=None
    )

    @property
    def chooses(self) -> bool:
        return self.kind == "LtiDeepLinkingRequest"

    @property
    def assignment(self) -> str:
        return str((self.custom or {}).get("assignment") or "")

    @property
    def who(self) -> Member:
        login = (self.ext or {}).get("user_username")
        sis_id = (self.lis or {}).get("person_sourcedid")
        return self.member(self.sub, self.roles, self.custom or {}, login, sis_id)

    @property
    def course_details(self) -> dict[str, str]:
        """Those that it gives, as the record keeps them."""
        details = {
            "title": tidy(self.context.title or self.context.label),
            "family": tidy((self.product or {}).get("product_family_code")),
            "members_url": self.members and self.members.context_memberships_url,
            "columns_url": self.grades and self.grades.lineitems,
        }
        return {key: value for key, value in details.items() if value and value.isprintable()}


def platform_for(record: Record, given: Mapping[str, str]) -> Platform:
    if not (given.get("iss") and given.get("login_hint")):
        raise Refused("This address is for an LMS to call. Open the link in your course there.")
    fitting = [
        each
        for each in platforms.listed(record)
        if each.issuer == given["iss"] and given.get("client_id") in (None, "", each.client_id)
    ]
    if not fitting:
        raise Refused(
            "The autograder does not know this LMS under this client id. Ask your instructor to "
            "register it."
        )
    return fitting[-1]


def begin(
    record: Record, given: Mapping[str, str], launch_url: str, *, bound: bool
) -> tuple[str, str]:
    """The state, and where to send the browser. A `bound` state is also given it as a cookie."""
    platform, nonce = platform_for(record, given), secrets.token_hex(16)
    state = tickets.issue(record, "launch", {"to": platform.id, "nonce": nonce, "bound": bound})
    query = {key: given[key] for key in ("login_hint", "lti_message_hint") if key in given}
    query |= {"scope": "openid", "response_type": "id_token", "response_mode": "form_post"}
    query |= {"prompt": "none", "client_id": platform.client_id, "redirect_uri": launch_url}
    return state, with_query(platform.login_url, query | {"state": state, "nonce": nonce})


def with_query(address: str, more: Mapping[str, str]) -> str:
    parts = urlsplit(address)
    return parts._replace(query=f"{parts.query}&{urlencode(more)}".lstrip("&")).geturl()


def finish(record: Record, given: Mapping[str, str], cookie: str) -> tuple[Platform, Launch]:
    """Whatever comes of it, the state and its nonce are spent."""
    state = given.get("state", "")
    if (begun := tickets.take(record, "launch", state)) is None:
        raise Refused(f"This launch has been used before, or is over ten minutes old. {_AGAIN}")
    if error := tidy(given.get("error")):
        raise Refused(f"The LMS did not sign you in, and said “{error}”. {_AGAIN}")
    platform = platforms.get(record, begun["to"])
    launch = _verified(platform, given.get("id_token", ""))
    if launch.nonce != begun["nonce"]:
        raise Refused(f"The LMS's token was made for another launch. {_AGAIN}")
    # Or another site could sign a student in as someone else, and so collect her work. Choosing
    # an assignment starts no session, and happens in a frame, where cookies may be blocked.
    if not launch.chooses and not (begun["bound"] and cookie == state):
        raise Refused(
            "This launch was not started in this window, or your browser has blocked its cookie. "
            "Go back to the LMS and open the link in a new window."
        )
    return platform, launch


def _verified(platform: Platform, token: str) -> Launch:
    try:
        claims = jwt.decode(
            token,
            _key(platform, jwt.get_unverified_header(token).get("kid")),
            algorithms=["RS256"],
            audience=platform.client_id,
            issuer=platform.issuer,
            leeway=SKEW_SECONDS,
            options={"require": ["exp", "iat"]},
        )
        launch = msgspec.convert(claims, Launch)
        sole = launch.aud in (platform.client_id, [platform.client_id])
        if launch.azp != platform.client_id and (launch.azp or not sole):
            raise jwt.InvalidAudienceError
    except (jwt.ExpiredSignatureError, jwt.ImmatureSignatureError):
        raise Refused(
            f"The LMS's token has expired or is not valid yet. {_AGAIN} If this lasts, the clock "
            "of one of the two servers is wrong."
        ) from None
    except (jwt.InvalidAudienceError, jwt.InvalidIssuerError):
        raise Refused(f"The token is for another tool, or from another LMS. {_AGAIN}") from None
    except (jwt.MissingRequiredClaimError, msgspec.ValidationError) as error:
        raise Refused(
            f"The LMS's token lacks something that is needed ({error}). Sign in to the LMS, and "
            "open the link from inside a course."
        ) from None
    except (jwt.PyJWTError, RecursionError):
        raise Refused(f"The token does not bear the LMS's signature. {_AGAIN}") from None
    names = (launch.sub, launch.deployment, launch.context.id)
    known = launch.version == "1.3.0" and (
        launch.chooses or launch.kind == "LtiResourceLinkRequest"
    )
    if not (known and all(0 < len(each) <= MAX_LENGTH and each.isprintable() for each in names)):
        raise Refused("The autograder does not take this kind of launch. Tell your instructor.")
    return launch


def _key(platform: Platform, name: str | None) -> jwt.PyJWK:
    """A name that is new to us has the keys fetched again, since an LMS rotates them."""
    url, now, never = platform.keys_url, time.monotonic(), float("-inf")
    asked, answered, keys = _keys.get(url, (never, never, []))

    def named() -> list[jwt.PyJWK]:
        fitting = (each for each in keys if name in (None, each.key_id) and each.key_type == "RSA")
        return list(fitting) if now - answered < KEYS_SECONDS else []

    if not named() and now - asked >= AGAIN_SECONDS:
        try:
            with Session(local=platforms.is_local(url)) as session:
                keys = jwt.PyJWKSet.from_dict(decoded(session.get(url), dict)).keys
            answered = now
        except (LmsError, jwt.PyJWTError, AttributeError, TypeError, ValueError):
            pass
        _keys[url] = (asked := now), answered, keys
    if found := named():
        return found[0]
    if answered < asked:
        raise LmsError(
            f"The LMS at {urlsplit(url).netloc} did not give us its keys, so you cannot be signed "
            "in just now. Try again in a minute."
        )
    raise jwt.InvalidSignatureError
