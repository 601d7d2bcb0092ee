"""Make a request look as it did to the browser: its path prefix, scheme, host and sender.

Waitress can trust only one address, and Werkzeug's `ProxyFix` counts proxies without asking who
they are.
"""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from autograder.portal.settings import Portal

LOOPBACK = "127.0.0.1"


class BehindProxies:
    def __init__(self, app: WSGIApplication, settings: Portal) -> None:
        self.app, self.networks = app, settings.networks()
        self.public = urlsplit(settings.url.rstrip("/"))

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        senders, schemes, hosts = (
            [each.strip() for each in environ.pop(f"HTTP_X_FORWARDED_{name}", "").split(",")]
            for name in ("FOR", "PROTO", "HOST")
        )
        # Each proxy adds its own sender at the end. What is left of a stranger is the stranger's.
        sender, hops = _address(environ.get("REMOTE_ADDR", "")), 0
        while sender and any(sender in network for network in self.networks):
            hops += 1
            if sender := _address(senders.pop()) if senders else None:
                environ["REMOTE_ADDR"] = str(sender)
        host = hosts[-hops:][0] if hops else ""
        # With no proxy named, one on this machine may still say that the browser used TLS.
        if not self.networks and environ.get("REMOTE_ADDR") == LOOPBACK:
            hops = len(schemes)
        scheme = self.public.scheme or (schemes[-hops:][0].lower() if hops else "")
        if scheme in ("http", "https"):
            environ["wsgi.url_scheme"] = scheme
        if host := self.public.netloc or host:
            environ["HTTP_HOST"] = host
        if prefix := self.public.path:
            environ["SCRIPT_NAME"] = prefix
            # Some proxies take the prefix off, and some leave it on.
            if f"{environ['PATH_INFO']}/".startswith(f"{prefix}/"):
                environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(prefix) or "/"
        return self.app(environ, start_response)


def _address(text: str) -> IPv4Address | IPv6Address | None:
    if text.startswith("[") or text.count(":") == 1:  # some proxies add the port
        text = text.removeprefix("[").partition("]" if "]" in text else ":")[0]
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
