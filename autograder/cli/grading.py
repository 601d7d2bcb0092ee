"""`grade`, `feedback` and `status`."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager, redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from autograder.cli.workers import Scheduler, open_workers
from autograder.model import Assignment, Result, Submission, UserError

if TYPE_CHECKING:
    from autograder.course import Course
    from autograder.grading.summary import Summary
    from autograder.workers import Workers


def _bare(name: str | None) -> str | None:
    """Completing a name in the shell gives `source/ps1/`."""
    return name and re.sub(r"^(\./)?((source|release|reference)/(?=.))?|/+$", "", name)


Name = Annotated[
    str, typer.Argument(metavar="ASSIGNMENT", help="A folder in source/.", callback=_bare)
]
NameOrAll = Annotated[
    str | None, typer.Argument(metavar="[ASSIGNMENT]", show_default="all", callback=_bare)
]
Jobs = Annotated[
    int | None, typer.Option(min=1, help="Notebooks at a time.", show_default="one a core")
]
Students = Annotated[
    list[str] | None, typer.Option("--student", metavar="ID", help="Only this student. Repeatable.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Unconfined = Annotated[
    bool, typer.Option("--unconfined", help="Run students' code with no sandbox.")
]


def grade(
    assignment: Name,
    students: Students = None,
    jobs: Jobs = None,
    force: Annotated[bool, typer.Option("--force", help="Also run what has not changed.")] = False,
    as_json: Json = False,
    unconfined: Unconfined = False,
    scheduler: Scheduler = None,
) -> None:
    """Grade submitted/, and write the gradebook, autograded/ and feedback/."""
    with working(), ExitStack() as stack:
        pool = _OnDemand(lambda: open_workers(jobs, unconfined, scheduler), stack)
        if force or not Path(".autograder", "results", assignment).is_dir():
            _ = pool.workers  # sure to be needed, so they warm up while nbgrader is imported

        from autograder.cli.tables import progress, warn
        from autograder.course import Course
        from autograder.grading.batch import grade_class

        course = Course.open()
        with progress(f"Grading {assignment}") as advance:
            summaries = grade_class(
                course,
                assignment,
                pool,
                students=students,
                force=force,
                on_progress=advance,
                on_warning=warn,
            )
        _explain_gaps(course, assignment, summaries)
    _report(summaries, as_json)


def feedback(assignment: Name, students: Students = None, as_json: Json = False) -> None:
    """Bring reports and late penalties up to date with marks and extensions. Runs no notebook."""
    from autograder.cli.tables import warn
    from autograder.course import Course
    from autograder.grading.batch import refresh_class

    with working():
        course = Course.open()
        summaries = refresh_class(course, assignment, students=students, on_warning=warn)
        _explain_gaps(course, assignment, summaries)
    _report(summaries, as_json, not_run="refreshed")


def status(assignment: NameOrAll = None, as_json: Json = False) -> None:
    """Count what is graded, out of date or awaiting marks. For one assignment, say whose."""
    from autograder.cli.tables import show_status
    from autograder.course import Course
    from autograder.grading.status import assignment_status

    with working():
        course = Course.open()
        names = [assignment] if assignment else course.assignments()
        statuses = [assignment_status(course, name) for name in names]
    if as_json:
        typer.echo(msgspec.json.encode({"assignments": statuses}))
    else:
        show_status(statuses, names=bool(assignment))


class _OnDemand:
    """Starts the workers when they are first needed, which a rerun may never do."""

    def __init__(
        self, start: Callable[[], AbstractContextManager["Workers"]], stack: ExitStack
    ) -> None:
        self._start = start
        self._stack = stack

    @cached_property
    def workers(self) -> "Workers":
        return self._stack.enter_context(self._start())

    @property
    def jobs(self) -> int:
        return self.workers.jobs

    def submit(self, assignment: Assignment, submission: Submission) -> Future[Result]:
        return self.workers.submit(assignment, submission)


@contextmanager
def working() -> Iterator[None]:
    """Keep standard output for the result, whatever a configuration file or a check prints."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    except KeyboardInterrupt:
        typer.echo("Stopped. What was finished is saved; run again for the rest.", err=True)
        raise typer.Exit(130) from None
    except OSError as error:
        raise UserError(f"{error}. What was finished is saved; mend this and run again.") from error
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _explain_gaps(course: "Course", name: str, summaries: list["Summary"]) -> None:
    """Say why work or pages that the instructor expects are not there."""
    from autograder.cli.tables import warn
    from autograder.course.rules import read_rules

    place = os.path.relpath(course.folder("submitted", name, "STUDENT"))
    if paths := [os.path.relpath(path) for path in course.misplaced(name)]:
        more = f" and {len(paths) - 10} more" if len(paths) > 10 else ""
        warn(f"Not graded, as work belongs in {place}/: {', '.join(paths[:10])}{more}.")
    elif not summaries:
        warn(f"Work belongs in {place}/. `nbgrader collect` or `autograder import` puts it there.")
    if summaries and read_rules(course.state, name).held:
        warn(f"No new report is written while the portal's rules hold back the feedback on {name}.")


def _report(summaries: list["Summary"], as_json: bool, not_run: str = "up to date") -> None:
    from autograder.cli.tables import show_faults, show_grades

    show_faults(summaries)
    if as_json:
        typer.echo(msgspec.json.encode({"submissions": summaries}))
    else:
        show_grades(summaries, not_run)
