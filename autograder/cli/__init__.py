"""The command line. Commands import what they need when they run, so that `--help` is quick."""

from collections.abc import Callable
from typing import Annotated

import typer

from autograder.cli import (
    audit,
    authoring,
    backup,
    deadlines,
    doctor,
    grading,
    handouts,
    leaderboard,
    lms,
    lti,
    portal,
    report,
    similar,
    trying,
)

app = typer.Typer(
    help="Grade nbgrader assignments in a sandbox, find data leaks, and write feedback.",
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    pretty_exceptions_enable=False,
)
COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Start": [trying.demo, authoring.init, audit.audit, doctor.doctor],
    "Write": [authoring.new, authoring.verify, authoring.build, trying.check],
    "Grade": [
        grading.grade,
        grading.feedback,
        grading.status,
        grading.override,
        report.report,
        leaderboard.leaderboard,
        similar.similar,
    ],
    "Hand in and hand back": [lms.import_, lms.export, portal.serve, portal.enrol, portal.invite],
    "Personal handouts": [handouts.handout, handouts.strays],
    "Keep": [backup.backup, backup.restore, backup.rollover],
    "Dates": [
        deadlines.open_,
        deadlines.close,
        deadlines.deadline,
        deadlines.extend,
        deadlines.received,
    ],
}
for panel, commands in COMMANDS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)
app.add_typer(lti.app, name="lti", rich_help_panel="Hand in and hand back")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"ml-autograder {version('ml-autograder')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass
