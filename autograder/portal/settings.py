"""The `c.Portal` section of `nbgrader_config.py`: the portal's address, proxies and sign-in."""

import os
import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from urllib.parse import urlsplit

from traitlets import List, Unicode, default
from traitlets.config import Configurable

from autograder.course import Course
from autograder.course.config import CONFIG_FILE, reading_config
from autograder.model import UserError

_ADDRESS = re.compile(r"(https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?)?(/[\w~@-][\w.~@-]*)*/?", re.A)


def from_hub(name: str, otherwise: str = "") -> str:
    """What a hub tells a service that it starts. A user's own server has such variables too."""
    is_service = "JUPYTERHUB_SERVICE_NAME" in os.environ
    return os.environ.get(f"JUPYTERHUB_{name}", otherwise) if is_service else otherwise


class Portal(Configurable):
    """Secrets are in files or the environment, since `nbgrader_config.py` is often shared."""

    url = Unicode().tag(config=True)
    proxies = List(Unicode()).tag(config=True)

    oidc_issuer = Unicode().tag(config=True)
    oidc_client_id = Unicode().tag(config=True)
    oidc_secret_file = Unicode().tag(config=True)
    oidc_name = Unicode("your university account").tag(config=True)
    oidc_id_claim = Unicode().tag(config=True)

    hub_url = Unicode().tag(config=True)
    hub_api_url = Unicode().tag(config=True)
    hub_service = Unicode().tag(config=True)
    hub_token_file = Unicode().tag(config=True)

    @default("url")
    def _url(self) -> str:
        return from_hub("PUBLIC_URL") or from_hub("SERVICE_PREFIX")

    @default("hub_url")
    def _hub_url(self) -> str:
        return from_hub("PUBLIC_HUB_URL").removesuffix("hub/") or (
            from_hub("HOST") + from_hub("BASE_URL")
        )

    @default("hub_api_url")
    def _hub_api_url(self) -> str:
        return from_hub("API_URL") or (self.hub_url and f"{self.hub_url.rstrip('/')}/hub/api")

    @default("hub_service")
    def _hub_service(self) -> str:
        return from_hub("CLIENT_ID").removeprefix("service-") or "autograder"

    def networks(self) -> list[IPv4Network | IPv6Network]:
        try:
            networks = [ip_network(each, strict=False) for each in self.proxies]
        except ValueError as error:
            raise UserError(
                f"Name each proxy by its address or network, such as 10.0.0.0/24 ({error})."
            ) from error
        if any(each.prefixlen == 0 for each in networks):
            raise UserError("Anyone could pose as that proxy. Name the proxy's own address.")
        return networks


def read_settings(course: Course) -> Portal:
    if unknown := set(course.config.Portal) - set(Portal.class_trait_names(config=True)):
        raise UserError(f"{CONFIG_FILE} sets c.Portal.{min(unknown)}, which is not a setting.")
    with reading_config(course.root):
        settings = Portal(config=course.config)
    settings.networks()
    # No message quotes the value, which could have a password in it.
    if not _ADDRESS.fullmatch(settings.url):
        raise UserError(
            "The portal's address, from --url or c.Portal.url, must be like https://example.org/ml "
            "or be a path alone, like /ml."
        )
    for name in ("oidc_issuer", "hub_api_url"):
        if (value := getattr(settings, name)) and not re.fullmatch(r"https?://[^\s@?#]+", value):
            name = "hub_url" if name != "oidc_issuer" and value.endswith("/hub/api") else name
            raise UserError(f"c.Portal.{name} must be an address like https://login.example.org.")
    issuer = urlsplit(settings.oidc_issuer)
    if issuer.scheme == "http" and issuer.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise UserError("c.Portal.oidc_issuer must start with https://, as it is sent a secret.")
    if bool(settings.oidc_issuer) != bool(settings.oidc_client_id):
        raise UserError("Set both c.Portal.oidc_issuer and c.Portal.oidc_client_id, or neither.")
    return settings


def read_secret(course: Course, settings: Portal, setting: str, variable: str) -> str:
    """From the file that the setting names, or else from the environment."""
    if not (file := getattr(settings, setting)):
        secret = os.environ.get(variable, "")
    else:
        try:
            secret = (course.root / file).read_text(encoding="utf-8-sig")
        except (OSError, ValueError):  # not quoted, in case it is the secret and no file's name
            raise UserError(f"c.Portal.{setting} must name a file that can be read.") from None
    if not (secret := secret.strip()):
        raise UserError(
            f"Sign-in needs its secret. Put it in a file that c.Portal.{setting} names, or in the "
            f"environment variable {variable}."
        )
    return secret
