"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import sys

import typer

from autograder.cli import audit, authoring, deadlines, grading, lms, portal, report, trying
from autograder.model import UserError

app = typer.Typer(
    help="Grade nbgrader assignments in a sandbox, find data leaks, and write feedback.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(trying.demo)
app.command()(authoring.init)
app.command()(authoring.new)
app.command()(authoring.build)
app.command()(authoring.verify)
app.command()(trying.check)
app.command()(grading.grade)
app.command()(grading.feedback)
app.command()(grading.status)
app.command()(report.report)
app.command()(audit.audit)
app.command("import")(lms.import_)
app.command()(lms.export)
app.command()(deadlines.deadline)
app.command()(deadlines.extend)
app.command()(deadlines.received)
app.command()(portal.serve)
app.command()(portal.invite)


def main() -> None:
    # jsonschema imports this for a format that notebooks do not use, and it takes over a second.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    try:
        app(prog_name="autograder")
    except UserError as error:
        sys.exit(f"Error: {error}")
