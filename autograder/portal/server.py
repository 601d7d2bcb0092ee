"""Run the portal."""

import logging
import signal
import sys
from collections.abc import Callable

from filelock import FileLock, Timeout
from waitress import create_server

from autograder.course import Course
from autograder.model import UserError
from autograder.portal.app import create_app
from autograder.portal.graders import Graders
from autograder.portal.site import Site
from autograder.portal.uploads import MAX_BYTES
from autograder.workers import Workers

LOOPBACK = "127.0.0.1"


def serve(
    course: Course,
    pool: Workers,
    port: int,
    *,
    host: str = LOOPBACK,
    on_ready: Callable[[str], None] = print,
) -> None:
    """Serve until interrupted. `on_ready` gets the address; port 0 picks a free one."""
    site = Site(course)
    lock = FileLock(course.state.folder / "locks" / "portal", mode=0o660)
    try:
        lock.acquire(timeout=2)
    except Timeout:
        raise UserError(f"Another portal is already serving {course.root}.") from None
    graders = Graders(site, pool)
    try:
        server = create_server(
            create_app(site, graders),
            host=host,
            port=port,
            threads=8,
            connection_limit=500,  # each browser keeps a few open
            channel_timeout=30,
            cleanup_interval=10,
            asyncore_use_poll=True,
            # A little over our own limit gets our explanation; far over is cut off unread.
            max_request_body_size=4 * MAX_BYTES,
            trusted_proxy=LOOPBACK,
            trusted_proxy_headers={"x-forwarded-proto"},
            ident="autograder",
        )
    except (OSError, ValueError) as error:
        lock.release()
        raise UserError(
            f"Cannot listen on {host}, port {port}: {error}. Try another --port."
        ) from error
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of every short wait
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        graders.start()
        # A name such as localhost can give several sockets.
        address, port = getattr(server, "effective_listen", [(host, 0)])[0]
        port = port or server.effective_port
        url = f"http://{f'[{address}]' if ':' in address else address}:{port}"
        on_ready(url)
        print(_first_steps(site, url), file=sys.stderr)
        server.run()
    finally:
        graders.stop()
        server.close()
        lock.release()


def _first_steps(site: Site, url: str) -> str:
    lines = [f"Open to students: {', '.join(site.released()) or 'nothing yet'}."]
    if not site.database.run("SELECT 1 FROM links WHERE instructor"):
        lines.append(f"For your own link, run: autograder invite YOU --instructor --url {url}")
    return "\n".join(lines)
