"""`report`."""

from pathlib import Path
from typing import Annotated

import typer

from autograder.cli.grading import Name, working


def report(
    assignment: Name,
    output: Annotated[
        Path | None,
        typer.Option(dir_okay=False, show_default=".autograder/reports/ASSIGNMENT.html"),
    ] = None,
) -> None:
    """Write one page on what the class got wrong and what needs a person."""
    from autograder.grading.overview import write_class_report
    from autograder.opening import open_record

    with working():
        record = open_record()
    typer.echo(write_class_report(record, assignment, output))
