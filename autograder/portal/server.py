"""Run the portal."""

import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from waitress import create_server
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import BaseWSGIServer
from waitress.task import WSGITask

from autograder import people, times
from autograder.model import UserError
from autograder.people import identities
from autograder.people.links import invited
from autograder.portal.app import create_app
from autograder.portal.context import ARRIVED
from autograder.portal.logs import start_logging
from autograder.portal.proxies import LOOPBACK
from autograder.portal.services import Services
from autograder.portal.settings import from_hub, read_settings
from autograder.portal.stopping import Loop
from autograder.record import Record
from autograder.record.settings import is_open
from autograder.submissions.uploads import MAX_BYTES
from autograder.workers import Workers


# A request may wait long for a thread in a rush, and is on time if it had fully arrived in time.
class _Request(HTTPRequestParser):  # type: ignore[misc]
    def received(self, data: bytes) -> Any:
        self.arrived = times.now()
        return super().received(data)


class _Task(WSGITask):  # type: ignore[misc]
    def get_environment(self) -> Any:
        environment = super().get_environment()
        environment[ARRIVED] = self.request.arrived
        return environment


class _Channel(HTTPChannel):  # type: ignore[misc]
    parser_class, task_class = _Request, _Task


def serve(
    record: Record,
    pool: Workers,
    port: int,
    *,
    host: str = LOOPBACK,
    on_ready: Callable[[str], None] = print,
) -> None:
    """Serve until interrupted. `on_ready` gets the address; port 0 picks a free one."""
    services = Services(record, pool)
    app, public = create_app(services), read_settings(record.course).url.rstrip("/")
    if (lock := record.course.state.try_lock("portal", 2)) is None:
        raise UserError(f"Another portal is already serving {record.course.root}.")
    start_logging()
    sockets: dict[int, Any] = {}
    try:
        server = create_server(
            app,
            map=sockets,
            host=host,
            port=port,
            threads=8,
            connection_limit=500,  # each browser keeps a few open
            channel_timeout=30,
            cleanup_interval=10,
            asyncore_use_poll=True,
            # A little over our own limit gets our explanation; far over is cut off unread.
            max_request_body_size=4 * MAX_BYTES,
            clear_untrusted_proxy_headers=False,  # `proxies.py` decides whom to believe
            ident="autograder",
        )
    except (OSError, ValueError) as error:
        lock.release()
        raise UserError(
            f"Cannot listen on {host}, port {port}: {error}. Try another --port."
        ) from error
    for listener in sockets.values():
        if isinstance(listener, BaseWSGIServer):
            listener.channel_class = _Channel
    loop = Loop(sockets)
    try:
        services.start()
        # A name such as localhost can give several sockets.
        address, port = getattr(server, "effective_listen", [(host, 0)])[0]
        port = port or server.effective_port
        url = f"http://{f'[{address}]' if ':' in address else address}:{port}"
        on_ready(url + urlsplit(public).path)
        print(_first_steps(record, public if "://" in public else url + public), file=sys.stderr)
        loop.run()
    finally:
        services.stop()
        server.close()
        lock.release()


def _first_steps(record: Record, url: str) -> str:
    names = ", ".join(name for name in record.course.assignments() if is_open(record.policy(name)))
    lines = [
        f"Students can see {names}."
        if names
        else "No assignment is open yet. Open one on its page, or with `autograder open`."
    ]
    settings = read_settings(record.course)
    if settings.oidc_issuer:
        lines.append(f"The provider must know the redirect address {url}/signin/oidc/callback")
    if from_hub("SERVICE_PREFIX") and not from_hub("HOST"):
        lines.append(
            "The portal shares the hub's host name with students' servers, whose scripts could act "
            "as a visiting instructor. Set c.JupyterHub.subdomain_host, or give it its own."
        )
    linked = invited(record) | {each.person for each in identities.listed(record)}
    if not any(p.role == "instructor" and p.id in linked for p in people.everyone(record).values()):
        lines.append(f"For your own link, run: autograder invite YOU --instructor --url {url}")
    return "\n".join(lines)
