"""`backup`, `restore` and `rollover`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from autograder.cli.grading import working
from autograder.model import UserError

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Such as ../ml.tar.gz.")],
) -> None:
    """Copy the whole course into one file. The portal can go on running."""
    from autograder.backup.saving import back_up
    from autograder.opening import open_record

    with _copying(file):
        back_up(open_record(), file)
    size = file.stat().st_size / 2**20
    typer.echo(f"Wrote {file} ({size:,.1f} MB). It has the secret and all grades: keep it private.")


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `backup` wrote.")],
    folder: Folder,
) -> None:
    """Make a course from a backup, with the same grades, marks and links."""
    from autograder.backup import restoring

    with _copying(folder):
        manifest = restoring.restore(file, folder)
    typer.echo(f"{folder.resolve()} has the course as of {manifest.taken:%Y-%m-%d %H:%M} UTC.")


def rollover(folder: Folder) -> None:
    """Start next year's course: these assignments, a new secret, and no people."""
    from autograder.backup.rollover import roll_over
    from autograder.opening import open_record

    with _copying(folder):
        done = roll_over(open_record(), folder)
    names = ", ".join(done.assignments) or "no assignment"
    typer.echo(f"Wrote a course to {folder}, with {names}. Nothing is open or has a due date yet.")
    if done.course_id:
        typer.echo(f"Its id in nbgrader's exchange is {done.course_id}, to keep the years apart.")
    if done.left:
        typer.echo(f"These were not copied, in case they concern students: {', '.join(done.left)}.")


@contextmanager
def _copying(to: Path) -> Iterator[None]:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that no half copy is left
    with working():
        try:
            yield
        except OSError as error:
            raise UserError(f"{to} was not written ({error}). Mend that, and try again.") from error
