"""What an LMS is told about the tool: by dynamic registration, by hand, and for one assignment."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from msgspec import Struct
from pylti1p3.deep_link import DeepLink

from autograder.course.release import title
from autograder.lms.lti import courses, platforms, tickets
from autograder.lms.lti.client import COLUMNS, MEMBERS, SCORES, LmsError, Session, decoded
from autograder.lms.lti.launch import Launch, Refused
from autograder.lms.lti.members import CUSTOM
from autograder.model import UserError
from autograder.record import Record

NAME = "Autograder"
DESCRIPTION = "Hand in notebooks, and read their feedback."
CHOICE_SECONDS = 3600
_CANVAS = "https://canvas.instructure.com/lti"
_DEEP_LINK = "https://purl.imsglobal.org/spec/lti-dl/claim"


class Addresses(NamedTuple):
    login: str
    launch: str
    choose: str
    keys: str


class _Configuration(Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    registration_endpoint: str
    authorization_server: str | None = None


class _Registered(Struct):
    client_id: str | int


def invite(record: Record, tool: Addresses, author: str) -> str:
    """A code that lets one LMS register itself."""
    platforms.check_address(tool.launch, local=True)
    platforms.public_keys(record)
    ends = time.time() + tickets.LASTS["registration"].total_seconds()  # however often it fails
    return tickets.issue(
        record, "registration", {"tool": list(tool), "author": author, "ends": ends}
    )


def register(record: Record, given: Mapping[str, str]) -> None:
    """Nothing is fetched without a code, which is spent only if all goes well."""
    code, url = given.get("code", ""), given.get("openid_configuration", "")
    if not url:
        raise Refused(
            "This address is not for a browser. Paste it into the LMS's form for dynamic "
            "registration."
        )
    if not (invited := tickets.take(record, "registration", code)) or invited["ends"] < time.time():
        raise Refused(
            "This address has been used, is over a week old, or is incomplete. Ask the course's "
            "instructor for a new one."
        )
    try:
        platform = _register(Addresses(*invited["tool"]), url, given.get("registration_token", ""))
        platforms.add(record, platform, invited["author"], replace=False)
    except UserError as error:
        tickets.issue(record, "registration", invited, code)
        raise LmsError(f"{error} Nothing was registered, and the address still works.") from None


def _register(tool: Addresses, url: str, token: str) -> platforms.Platform:
    """pylti1p3's own leaves out the token that Canvas wants with the first request."""
    headers = {"Accept": "application/json"} | (
        {"Authorization": f"Bearer {token}"} if token else {}
    )
    with Session(local=platforms.is_local(tool.launch)) as session:
        lms = decoded(session.get(url, headers=headers), _Configuration)
        for address in (lms.authorization_endpoint, lms.token_endpoint, lms.jwks_uri):
            platforms.check_address(address, local=session.local)
        reply = session.post(lms.registration_endpoint, headers=headers, json=_description(tool))
    server = lms.authorization_server or ""
    return platforms.Platform(
        issuer=lms.issuer,
        client_id=str(decoded(reply, _Registered).client_id),
        login_url=lms.authorization_endpoint,
        token_url=lms.token_endpoint,
        keys_url=lms.jwks_uri,
        audience=server if "://" in server else "",  # Canvas gives only a host
    )


def _description(tool: Addresses) -> dict[str, Any]:
    opening = {"type": "LtiResourceLinkRequest", "target_link_uri": tool.launch, "label": NAME}
    choosing = {"type": "LtiDeepLinkingRequest", "target_link_uri": tool.choose, "label": NAME}
    return {
        "application_type": "web",
        "client_name": NAME,
        "grant_types": ["client_credentials", "implicit"],
        "response_types": ["id_token"],
        "initiate_login_uri": tool.login,
        "redirect_uris": [tool.launch],
        "jwks_uri": tool.keys,
        "token_endpoint_auth_method": "private_key_jwt",
        "scope": " ".join((COLUMNS, SCORES, MEMBERS)),
        "https://purl.imsglobal.org/spec/lti-tool-configuration": {
            "domain": urlsplit(tool.launch).netloc,
            "description": DESCRIPTION,
            "target_link_uri": tool.launch,
            "custom_parameters": CUSTOM,
            "claims": ["iss", "sub", "name", "given_name", "family_name", "email"],
            "messages": [
                opening | {"placements": ["course_navigation"]},
                choosing | {"placements": ["assignment_selection", "link_selection"]},
            ],
            f"{_CANVAS}/privacy_level": "public",
        },
    }


def canvas_key(tool: Addresses) -> dict[str, Any]:
    """To paste into a developer key."""
    opening = {"message_type": "LtiResourceLinkRequest", "windowTarget": "_blank"}
    choosing = {"message_type": "LtiDeepLinkingRequest", "target_link_uri": tool.choose}
    placements = [
        {"placement": "course_navigation"} | opening,
        {"placement": "assignment_selection"} | choosing,
        {"placement": "link_selection"} | choosing,
    ]
    extension = {"platform": "canvas.instructure.com", "domain": urlsplit(tool.launch).netloc}
    return {
        "title": NAME,
        "description": DESCRIPTION,
        "oidc_initiation_url": tool.login,
        "target_link_uri": tool.launch,
        "public_jwk_url": tool.keys,
        "scopes": [COLUMNS, SCORES, MEMBERS],
        "custom_fields": CUSTOM,
        "extensions": [
            extension | {"privacy_level": "public", "settings": {"placements": placements}}
        ],
    }


def moodle_settings(tool: Addresses) -> dict[str, str]:
    """By the labels of Moodle's form."""
    return {
        "Tool URL": tool.launch,
        "LTI version": "LTI 1.3",
        "Public key type": "Keyset URL",
        "Public keyset": tool.keys,
        "Initiate login URL": tool.login,
        "Redirection URI(s)": tool.launch,
        "Custom parameters": f"login={CUSTOM['login']}",
        "Default launch container": "New window",
        "Supports Deep Linking": "Yes",
        "Content Selection URL": tool.choose,
        "IMS LTI Assignment and Grade Services": "Use this service for grade sync and column "
        "management",
        "IMS LTI Names and Role Provisioning": "Use this service to retrieve members' information",
        "Share launcher's name and email": "Always",
        "Accept grades from the tool": "Always",
    }


def choices(
    record: Record, platform: platforms.Platform, launch: Launch, tool: Addresses
) -> tuple[str, dict[str, str]]:
    """Where a deep link is posted to, and the signed link for each assignment that can be read."""
    settings: Any = launch.deep_link or {}
    address = str(settings.get("deep_link_return_url"))
    try:
        platforms.check_address(address, local=platforms.is_local(platform.token_url))
    except UserError as error:
        raise Refused(str(error)) from None
    if "ltiResourceLink" not in str(settings.get("accept_types")):
        raise Refused("The LMS takes no link to an assignment here. Add it as an assignment.")
    signer = DeepLink(platforms.registration(record, platform), launch.deployment, settings)
    links = {}
    for name in record.course.assignments():
        item = {"type": "ltiResourceLink", "title": title(record.course, name), "url": tool.launch}
        more = {"custom": {"assignment": name}, "window": {"targetName": "_blank"}}
        try:
            more["lineItem"] = courses.line_item(record, name)
        except UserError:
            continue
        message = signer.get_message_jwt([]) | {"exp": int(time.time()) + CHOICE_SECONDS}
        message[f"{_DEEP_LINK}/content_items"] = [item | more]
        claims = {key: value for key, value in message.items() if value is not None}
        links[name] = signer.encode_jwt(claims)  # type: ignore[no-untyped-call]
    return address, links
