"""`serve` and `invite`."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from autograder.cli.grading import Jobs, Json, Unconfined, working
from autograder.cli.workers import Scheduler, open_workers
from autograder.model import UserError

if TYPE_CHECKING:
    from autograder.course import Course
    from autograder.workers import Workers

PORT = 8000
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]


def serve(
    port: Port = PORT,
    host: Annotated[
        str, typer.Option(help="Keep loopback, behind a proxy with TLS.")
    ] = "127.0.0.1",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    unconfined: Unconfined = False,
) -> None:
    """Run the website where students hand in and instructors mark."""
    require_portal()
    with open_workers(jobs, unconfined, scheduler) as pool:
        from autograder.course import Course
        from autograder.portal import server

        course = Course.open()
        pool.ready()
        server.serve(course, pool, port, host=host, on_ready=_announce)


def invite(
    people: Annotated[list[str], typer.Argument(metavar="STUDENT...")],
    url: Annotated[
        str, typer.Option(metavar="BASE", help="Where the portal is reached.")
    ] = f"http://127.0.0.1:{PORT}",
    instructor: Annotated[
        bool, typer.Option("--instructor", help="These people teach: they see and mark everything.")
    ] = False,
    revoke: Annotated[
        bool, typer.Option("--revoke", help="Instead, end all their links and sign them out.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Enrol students and print their personal sign-in links."""
    from autograder.course import Course
    from autograder.portal import links

    with working():
        course = Course.open()
        if revoke:
            links.revoke(course, people)
        made = {} if revoke else links.invite(course, people, url, instructor=instructor)
    if as_json:
        typer.echo(msgspec.json.encode({"revoked": people} if revoke else {"links": made}))
    elif revoke:
        typer.echo(f"Revoked the links of {', '.join(people)}.")
    else:
        typer.echo("\n".join(f"{person}\t{link}" for person, link in made.items()))


def require_portal() -> None:
    if not all(map(find_spec, ("flask", "flask_wtf", "waitress"))):
        raise UserError(
            "The portal needs an extra: install `ml-autograder[portal]`. In a checkout, that is "
            "`pip install '.[portal]'`."
        )


def serve_demo(course: "Course", pool: "Workers", port: int) -> None:
    from autograder.portal import links, server

    def announce(url: str) -> None:
        student = links.invite(course, ["demo-02"], url)["demo-02"]
        teacher = links.invite(course, ["teacher"], url, instructor=True)["teacher"]
        typer.echo(f"\nAs a student:     {student}\nAs an instructor: {teacher}")
        _announce(url)

    server.serve(course, pool, port, on_ready=announce)


def _announce(url: str) -> None:
    typer.echo(f"The portal is at {url}. Press Ctrl+C to stop.")
