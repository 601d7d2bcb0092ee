"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import sys

import typer

from autograder.model import UserError

app = typer.Typer(
    help="Grade nbgrader assignments in a sandbox, find data leaks, and write feedback.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app(prog_name="autograder")
    except UserError as error:
        sys.exit(f"Error: {error}")
