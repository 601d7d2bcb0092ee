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
EXCHANGE = "Export grades, and connect Canvas or Moodle"
COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Get started": [trying.demo, authoring.init, doctor.doctor],
    "Write assignments": [authoring.new, authoring.verify, authoring.build, trying.check],
    "Hand out work": [
        portal.enrol,
        portal.invite,
        deadlines.open_,
        deadlines.close,
        portal.serve,
        handouts.handout,
    ],
    "Set deadlines": [deadlines.deadline, deadlines.extend, deadlines.received],
    "Grade": [grading.grade, grading.feedback, grading.status, grading.override],
    "Look into the work": [
        report.report,
        similar.similar,
        handouts.strays,
        leaderboard.leaderboard,
        audit.audit,
    ],
    EXCHANGE: [lms.import_, lms.export],
    "Keep the course": [backup.backup, backup.restore, backup.rollover],
}
for panel, commands in COMMANDS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)
app.add_typer(lti.app, name="lti", rich_help_panel=EXCHANGE)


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
