"""What this machine can do for grading."""

import json
from pathlib import Path
from typing import Annotated

import typer

_KINDS: dict[str | None, str] = {
    "namespaces": "This machine gives the namespaces sandbox, which is the best kind.",
    "landlock": (
        "This machine gives the Landlock sandbox. It is safe, but code in it cannot use `/tmp` or "
        "a socket, and a test that fails after trying waits for your mark."
    ),
    None: "This machine gives no sandbox, so nothing can be graded on it.",
}
_UNGUARDED = (
    "If nbgrader_config.py ever raises an error, nbgrader's buttons will run students' code with "
    "no sandbox. To prevent that, save this as nbgrader_config.json beside it:"
)


def doctor(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Say which sandbox this machine gives, and how to get a better one."""
    import psutil

    from autograder.model import Limits
    from autograder.sandbox import Sandbox
    from autograder.sandbox.session import NoSandbox
    from autograder.workers.quota import default_jobs

    try:
        with Sandbox() as sandbox, sandbox.open({}, Limits()) as session:
            kind, cause, remedy = session.mode, session.refusal, session.remedy
            started = psutil.Process().children(recursive=True)
        psutil.wait_procs(started, 2)  # or systemd reports them as left over
    except NoSandbox as error:
        kind, cause, remedy = None, error.refusal, error.remedy
    jobs = default_jobs()
    if as_json:
        report = {"sandbox": kind, "cause": cause or None, "remedy": remedy or None, "jobs": jobs}
        typer.echo(json.dumps(report))
    else:
        typer.echo(_KINDS[kind])
        if remedy:
            typer.echo(f"What failed: {cause}.\n{remedy}")
        if kind:
            typer.echo(f"Its cores and memory allow --jobs {jobs}, which is the default.")
        _check_buttons()
    if kind is None:
        raise typer.Exit(1)


def _check_buttons() -> None:
    config = Path("nbgrader_config.py")
    connected = config.is_file() and b"autograder.course.buttons" in config.read_bytes()
    if connected and not config.with_suffix(".json").exists():
        from autograder.course.config import BUTTONS

        typer.echo(f"{_UNGUARDED}\n{BUTTONS}")
