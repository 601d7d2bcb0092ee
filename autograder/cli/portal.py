"""`serve`, `enrol` and `invite`."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from autograder.cli.grading import Jobs, Json, Unconfined, author, working
from autograder.cli.workers import Scheduler, open_workers
from autograder.model import UserError

if TYPE_CHECKING:
    from autograder.record import Record
    from autograder.workers import Workers

PORT = 8000
Port = Annotated[
    int, typer.Option(min=0, max=65535, help="The port to listen on. 0 picks a free one.")
]


def serve(
    port: Port = PORT,
    host: Annotated[
        str,
        typer.Option(help="The address to listen on. Keep the default, and add a proxy with TLS."),
    ] = "127.0.0.1",
    url: Annotated[
        str | None,
        typer.Option(metavar="BASE", help="Where browsers reach it, or just its path, as /ml."),
    ] = None,
    proxy: Annotated[
        list[str] | None,
        typer.Option(metavar="ADDRESS", help="A proxy whose headers are trusted. Repeatable."),
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    unconfined: Unconfined = False,
) -> None:
    """Run the website where students hand in and instructors mark."""
    require_portal()
    with open_workers(jobs, unconfined, scheduler) as pool:
        from autograder.opening import open_record
        from autograder.portal import server

        record = open_record()
        given = {"url": url, "proxies": proxy}
        record.course.config.Portal.update({key: value for key, value in given.items() if value})
        pool.ready()
        server.serve(record, pool, port, host=host, on_ready=_announce)


def enrol(
    roster: Annotated[
        Path, typer.Argument(metavar="ROSTER", help="A plain list, or a CSV from Canvas or Moodle.")
    ],
    groups: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Canvas's export of the group set.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Enrol everyone in a roster, with their teams. Nobody is removed."""
    from autograder.cli.tables import plain
    from autograder.lms.matching import enrol_roster
    from autograder.opening import open_record

    with working():
        done = enrol_roster(open_record(), roster, author(), groups)
    typer.echo(msgspec.json.encode(done) if as_json else plain(done.describe()).plain)


def invite(
    people: Annotated[list[str], typer.Argument(metavar="PERSON")],
    url: Annotated[
        str | None,
        typer.Option(metavar="BASE", help="Where the portal is reached, if not at c.Portal.url."),
    ] = None,
    instructor: Annotated[
        bool, typer.Option("--instructor", help="These people teach: they can do everything.")
    ] = False,
    marker: Annotated[
        bool, typer.Option("--marker", help="These people mark, and answer regrade requests.")
    ] = False,
    revoke: Annotated[
        bool, typer.Option("--revoke", help="Instead, end all their links and sign them out.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Enrol people and print their personal sign-in links."""
    from autograder import views
    from autograder.opening import open_record
    from autograder.people import Role, links
    from autograder.portal.settings import read_settings

    if instructor and marker:
        raise UserError("Give --instructor or --marker, not both.")
    role: Role | None = "instructor" if instructor else "marker" if marker else None
    with working():
        record = open_record()
        if not revoke and url is None and "://" not in (url := read_settings(record.course).url):
            url = f"http://127.0.0.1:{PORT}{url}"
        views.publish_people(record)
        if revoke:
            links.revoke(record, people, author())
        made = {} if revoke else links.invite(record, people, url or "", author(), role)
        views.publish_people(record)
    if as_json:
        typer.echo(msgspec.json.encode({"revoked": people} if revoke else {"links": made}))
    elif revoke:
        typer.echo(f"Revoked the links of {', '.join(people)}.")
    else:
        typer.echo("\n".join(f"{person}\t{link}" for person, link in made.items()))


def require_portal() -> None:
    needed = ("authlib", "flask_limiter", "flask_login", "flask_wtf", "pylti1p3", "waitress")
    if not all(map(find_spec, ("flask", *needed))):
        raise UserError(
            "The portal needs an extra: install `ml-autograder[portal]`. In a checkout, that is "
            "`pip install '.[portal]'`."
        )


def serve_demo(record: "Record", pool: "Workers", port: int) -> None:
    from autograder.people import Role, links
    from autograder.portal import server

    visitors: dict[str, tuple[str, Role]] = {
        "As a student:    ": ("demo-02", "student"),
        "As a marker:     ": ("assistant", "marker"),
        "As an instructor:": ("teacher", "instructor"),
    }

    def announce(url: str) -> None:
        typer.echo()
        for label, (person, role) in visitors.items():
            typer.echo(f"{label} {links.invite(record, [person], url, author(), role)[person]}")
        _announce(url)

    server.serve(record, pool, port, on_ready=announce)


def _announce(url: str) -> None:
    typer.echo(f"The portal is at {url}. Press Ctrl+C to stop.")
