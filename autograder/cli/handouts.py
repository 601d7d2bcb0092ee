"""`handout`: write personal handouts, and decide on work that was done on another."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from autograder.cli.grading import Json, Name, author, changing, working
from autograder.model import UserError


def handout(
    assignment: Name,
    output: Annotated[
        Path,
        typer.Option(
            metavar="DIR",
            file_okay=False,
            help="Where to write. Without --student, each student gets a folder in it.",
        ),
    ],
    student: Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="The student to write it for.", show_default="everyone enrolled"
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that differ.")] = False,
) -> None:
    """Write a student's own notebook and data, to send by another way than the portal."""
    from autograder import people
    from autograder.course.release import handout as released
    from autograder.handouts import files_of
    from autograder.opening import open_record
    from autograder.submissions.handouts import give

    with working():
        record = open_record()
        course, enrolled = record.course, people.everyone(record)
        course.require(assignment)
        if not (shared := released(course, assignment)):
            raise UserError(f"{assignment} has not been released. Build it, or generate it.")
        for step in ("source", "release"):
            if output.resolve().is_relative_to(course.folder(step, "").resolve()):
                raise UserError(f"Everyone could get what is in {step}/. Name another folder.")
        if student is None:
            folders = {id: output / id for id, each in enrolled.items() if each.is_student}
        else:
            people.check_id(student)
            folders = {people.match_id(student, enrolled): output}
        if not folders:
            raise UserError("Nobody is enrolled. Run `autograder enrol`, or name a `--student`.")
        common = {name: path.read_bytes() for name, path in shared.items()}
        for id, folder in folders.items():
            _write(folder, common | files_of(give(record, assignment, id, author())), force)
    if student is None:
        typer.echo(f"Wrote a folder for each student to {output}, {len(folders):,} in all.")
        return
    [id] = folders
    typer.echo(f"Wrote the handout of {id} to {output}.")
    if id not in enrolled:
        typer.echo(f"{id} is not enrolled, so see that the work comes in under that id.", err=True)


def _write(folder: Path, files: dict[str, bytes], force: bool) -> None:
    try:
        for name, content in files.items():
            if not force and (folder / name).exists() and (folder / name).read_bytes() != content:
                raise UserError(
                    f"{folder / name} differs from the handout, and may have work in it. Name "
                    "another folder, or replace it with --force."
                )
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    except OSError as error:
        raise UserError(f"{folder} cannot be written: {error.strerror}.") from error


def strays(
    assignment: Name,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Grade this student on the handout used. Repeatable."),
    ] = None,
    accept_sample: Annotated[
        bool, typer.Option("--accept-sample", help="Let everyone hand in the copy in release/.")
    ] = False,
    accept_changed: Annotated[
        bool,
        typer.Option(
            "--accept-changed", help="Grade work on handouts that you have since changed."
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """List the work that was not done on its student's own handout, or accept it."""
    from autograder import people
    from autograder.cli.tables import stray_line
    from autograder.grading import runs
    from autograder.submissions import handouts

    with changing(assignment) as record:
        found = handouts.strays(record, assignment)
        named = {people.match_id(each, {s.student for s in found}) for each in accept or ()}
        if missing := named - {each.student for each in found if each.held}:
            raise UserError(
                f"No work of {min(missing)} waits to be accepted. If it still has no grade, run "
                f"`autograder grade {assignment} --force`."
            )
        if accept_sample:
            handouts.accept_sample(record, assignment, author())
        kinds = {"sample": accept_sample, "changed": accept_changed}
        chosen = [s for s in found if s.held and (s.student in named or kinds.get(s.kind))]
        runs.enqueue(record, assignment, handouts.accept(record, assignment, chosen, author()))
        found = [msgspec.structs.replace(s, held=False) if s in chosen else s for s in found]
    if as_json:
        typer.echo(msgspec.json.encode({"strays": found}))
        return
    for each in found:
        typer.echo(stray_line(each))
    if not found:
        typer.echo("All the work was done on its students' own handouts.")
    if chosen:
        typer.echo(f"Run `autograder grade {assignment}` to grade what you have accepted.")
