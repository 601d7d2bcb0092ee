"""The LMSs that know the portal as a tool, and the tool's own key."""

import re
from functools import lru_cache
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from jwcrypto.jwk import JWK
from msgspec import Struct, structs
from pylti1p3.dynamic_registration import generate_key_pair
from pylti1p3.registration import Registration
from sqlalchemy import insert, select, update

from autograder.db import tables as t
from autograder.model import UserError
from autograder.people.identities import MAX_LENGTH
from autograder.record import Record

KEY_FILE = "lti-key.pem"
MAX_ADDRESS = 2000


class Platform(Struct, frozen=True, kw_only=True):
    id: int = 0
    # Hosted Canvas has one issuer for all its schools, so it takes both of these to name one.
    issuer: str
    client_id: str
    login_url: str
    token_url: str
    keys_url: str
    audience: str = ""  # of a request for a token, if that is not `token_url`


def known(kind: str, site: str, client_id: str) -> Platform:
    """Canvas or Moodle. With no `site`, it is the Canvas that Instructure hosts."""
    if site := site.rstrip("/"):
        check_address(site, local=True)
    if kind == "moodle":
        if not site:
            raise UserError("Give Moodle's address, which it calls the platform ID.")
        issuer, paths = site, ("mod/lti/auth.php", "mod/lti/token.php", "mod/lti/certs.php")
    else:
        issuer = "https://canvas.instructure.com"
        if hosted := re.search(r"^$|(\.beta|\.test)?\.instructure\.com$", site):
            stage = hosted[1] or ""
            issuer, site = (
                f"https://canvas{stage}.instructure.com",
                f"https://sso{stage}.canvaslms.com",
            )
        paths = ("api/lti/authorize_redirect", "login/oauth2/token", "api/lti/security/jwks")
    login, token, keys = (f"{site}/{path}" for path in paths)
    return Platform(
        issuer=issuer, client_id=client_id, login_url=login, token_url=token, keys_url=keys
    )


def listed(record: Record) -> list[Platform]:
    with record.reading() as db:
        rows = db.execute(select(t.lti_platform).order_by("id")).mappings()
        return [Platform(**row) for row in rows]


def get(record: Record, platform: int) -> Platform:
    return next(each for each in listed(record) if each.id == platform)


def add(record: Record, platform: Platform, author: str, *, replace: bool = True) -> None:
    for name in (platform.issuer, platform.client_id):
        if not (0 < len(name) <= MAX_LENGTH and name.isprintable() and name == name.strip()):
            raise UserError(
                f"An issuer and a client id must have 1 to {MAX_LENGTH} printable characters, "
                "with no space around them."
            )
    for address in (platform.login_url, platform.token_url, platform.keys_url):
        check_address(address, local=True)
    public_keys(record)  # the LMS will ask for them, and a backup should have the key from now on
    row = {key: value for key, value in structs.asdict(platform).items() if key != "id"}
    names = {"issuer": platform.issuer, "client_id": platform.client_id}
    with record.writing() as db:
        if not db.scalar(select(t.lti_platform.c.id).filter_by(**names)):
            db.execute(insert(t.lti_platform), row)
        elif replace:
            db.execute(update(t.lti_platform).filter_by(**names).values(row))
        else:
            raise UserError("That LMS is already registered with that client id, and stays so.")
        record.log(author, f"The LMS {platform.issuer} was registered as {platform.client_id}.")


def is_local(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def check_address(address: str, *, local: bool) -> None:
    """Tokens and grades travel over TLS, unless all of this is a trial on one machine."""
    try:
        parts = urlsplit(address)
        plain = parts.hostname and parts.port != 0 and not set(parts.netloc) & set("@\\;,'")
        fits = plain and len(address) <= MAX_ADDRESS and address.isprintable()
        fits = fits and " " not in address and (local or not is_local(address))
        if fits and (parts.scheme == "https" or (parts.scheme == "http" and is_local(address))):
            return
    except ValueError:
        pass
    shown = address.partition("?")[0].rpartition("@")[2][:150]
    raise UserError(
        f"The address {shown!r} cannot be used. Give one like https://example.org, with no "
        "password in it."
    )


def public_keys(record: Record) -> dict[str, Any]:
    """With `alg` and `use`, which Canvas needs."""
    return {"keys": Registration().set_tool_public_key(_key_pair(record)[1]).get_jwks()}


def registration(record: Record, platform: Platform) -> Registration:
    """The platform as pylti1p3 takes it."""
    private, public = _key_pair(record)
    made = Registration().set_issuer(platform.issuer).set_client_id(platform.client_id)
    made.set_auth_token_url(platform.token_url).set_auth_audience(platform.audience)
    return made.set_tool_private_key(private).set_tool_public_key(public)


def _key_pair(record: Record) -> tuple[Any, str]:
    state = record.course.state
    if (pem := state.read(KEY_FILE)) is None:
        with state.lock("lti-key"):
            if (pem := state.read(KEY_FILE)) is None:
                state.write(KEY_FILE, pem := generate_key_pair(3072)[0].encode(), durable=True)
    try:
        return _loaded(pem)
    except (ValueError, TypeError):
        raise UserError(
            f"{state.folder / KEY_FILE} is damaged. Restore it from a backup, or delete it to "
            "have a new key made, which the LMS fetches by itself."
        ) from None


@lru_cache(4)
def _loaded(pem: bytes) -> tuple[Any, str]:
    """Loading a key takes a hundred times as long as signing with it."""
    private = load_pem_private_key(pem, None)
    return private, JWK.from_pyca(private.public_key()).export_to_pem().decode()
