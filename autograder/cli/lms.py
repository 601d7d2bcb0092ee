"""`import` and `export`."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from autograder.cli.grading import Json, Name, bare, working
from autograder.model import UserError

_ROSTER = "Canvas's gradebook export, or Moodle's grading worksheet."


def import_(
    assignment: Name,
    archive: Annotated[
        Path, typer.Argument(metavar="ZIP", help="The download of all submissions.")
    ],
    roster: Annotated[Path, typer.Option(metavar="CSV", help=_ROSTER)],
    groups: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Canvas's export of the group set.")
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(
            metavar="ZONE",
            help="The zone of the times in Moodle's worksheet.",
            show_default="the deadline's",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Enrol a Canvas or Moodle class, and unpack its submissions into submitted/."""
    from autograder.lms import read_roster

    people = read_roster(roster, groups)

    from autograder.lms.importing import import_class
    from autograder.opening import open_record

    with working():
        report = import_class(open_record(), assignment, archive, people, timezone)
    if as_json:
        typer.echo(msgspec.json.encode(report))
    else:

        def named(students: Iterable[str]) -> list[str]:
            return [f"{s} ({report.names[s]})" if report.names[s] else s for s in students]

        counts = {"new": report.new, "replaced": report.replaced, "unchanged": report.unchanged}
        _say(f"{report.system}: " + ", ".join(f"{len(v)} {k}" for k, v in counts.items()) + ".")
        _list(
            "Replaced, with the earlier work kept in .autograder/earlier/", named(report.replaced)
        )
        _list("Older than what they have handed in since, and left out", named(report.older))
        _list("Missing", named(report.missing))
        _list("Late", named(report.late))
        _list("No time is known; for a penalty, give it with `autograder received`", report.untimed)
        _list("Unmatched", [f"{path}: {why}" for path, why in report.unmatched.items()])
        _list("Not handed in", [f"{student}: {why}" for student, why in report.skipped.items()])
        _list("Refused", [f"{student}: {why}" for student, why in report.refused.items()])
        for note in report.notes:
            _say(note)
    if report.refused:
        raise typer.Exit(1)


def export(
    assignment: Annotated[str | None, typer.Argument(metavar="[ASSIGNMENT]", callback=bare)] = None,
    term: Annotated[
        bool, typer.Option("--term", help="One table of all assignments, with the total.")
    ] = False,
    roster: Annotated[
        Path | None, typer.Option(metavar="CSV", help=_ROSTER, show_default="a plain table")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="CSV", dir_okay=False, show_default="standard output")
    ] = None,
    feedback: Annotated[
        Path | None, typer.Option(metavar="ZIP", dir_okay=False, help="Also pack the reports.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="TITLE", help="The roster's column for these grades.")
    ] = None,
    scale: Annotated[bool, typer.Option(help="Scale scores to the maximum in the LMS.")] = True,
) -> None:
    """Write the grades as the roster's LMS takes them back, or as a table by question."""
    from autograder.lms import read_roster

    if term == bool(assignment):
        raise UserError("Name one assignment, or give --term for all of them.")
    if term and (roster or feedback or column):
        raise UserError("--term writes a plain table. Leave out --roster, --feedback and --column.")
    paths = [path.resolve() for path in (roster, output, feedback) if path]
    if len(set(paths)) < len(paths):
        raise UserError("--roster, --output and --feedback must be different files.")
    people = read_roster(roster) if roster else None

    from autograder.disk import write_output
    from autograder.lms.exporting import export_grades, export_term
    from autograder.opening import open_record

    with working():
        record = open_record()
        if assignment:
            done = export_grades(
                record, assignment, people, feedback=bool(feedback), column=column, scale=scale
            )
        else:
            done = export_term(record)
    for path, data in ((output, done.data), (feedback, done.feedback)):
        if path:
            write_output(path, data, shared=record.course.shared)
    if not output:
        sys.stdout.buffer.write(done.data)
    aside = not output
    into = f" in the column {done.column}" if done.column else ""
    _say(f"Grades written{into}: {len(done.written)}.", aside)
    if feedback:
        _say(f"Reports in {feedback}: {done.pages}.", aside)
    causes = defaultdict(list)
    for student, why in done.left_out.items():
        causes[why].append(student)
    for why, students in causes.items():
        _say(f"Left out, {why}: {', '.join(students)}", aside)
    for note in done.notes:
        _say(note, aside)


def _say(text: str, aside: bool = False) -> None:
    from autograder.cli.tables import plain

    typer.echo(plain(text).plain, err=aside)


def _list(title: str, lines: list[str]) -> None:
    if lines:
        _say("\n  ".join([f"{title}:", *lines]))
