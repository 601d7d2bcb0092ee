"""`grade`, `feedback`, `status` and `override`, and what the commands share."""

import getpass
import glob
import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager, redirect_stdout, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from autograder.cli.workers import Scheduler, open_workers
from autograder.model import Assignment, Result, Submission, UserError

if TYPE_CHECKING:
    from autograder.grading.summary import Summary
    from autograder.record import Record
    from autograder.workers import Workers


def bare(name: str | None) -> str | None:
    """Completing a name in the shell gives `source/ps1/`."""
    return name and re.sub(r"^(\./)?((source|release|reference)/(?=.))?|/+$", "", name)


Name = Annotated[
    str, typer.Argument(metavar="ASSIGNMENT", help="A folder in source/.", callback=bare)
]
NameOrAll = Annotated[
    str | None, typer.Argument(metavar="[ASSIGNMENT]", show_default="all", callback=bare)
]
Student = Annotated[str, typer.Argument(metavar="STUDENT", help="The student's id.")]
Jobs = Annotated[
    int | None,
    typer.Option(
        min=1, help="How many notebooks to run at once.", show_default="one for each core"
    ),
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
        pool = OnDemand(lambda: open_workers(jobs, unconfined, scheduler), stack)
        if force or not any(Path("feedback").glob(f"*/{glob.escape(assignment)}")):
            _ = pool.workers  # sure to be needed, so they warm up while nbgrader is imported

        from autograder.cli.tables import progress, warn_of_strays
        from autograder.grading.batch import grade_class
        from autograder.opening import open_record

        record = open_record()
        with progress(f"Grading {assignment}") as advance:
            summaries = grade_class(
                record,
                assignment,
                pool,
                students=students,
                force=force,
                on_progress=advance,
            )
        _explain_gaps(record, assignment, summaries)
        warn_of_strays(record, assignment, [s.student for s in summaries if s.fresh or s.message])
    _report(summaries, as_json)


def feedback(assignment: Name, students: Students = None, as_json: Json = False) -> None:
    """Bring reports and late penalties up to date with marks and extensions. Runs no notebook."""
    from autograder.grading.batch import refresh_class
    from autograder.opening import open_record

    with working():
        record = open_record()
        summaries = refresh_class(record, assignment, students=students)
        _explain_gaps(record, assignment, summaries)
    _report(summaries, as_json, not_run="refreshed")


def status(assignment: NameOrAll = None, as_json: Json = False) -> None:
    """Count what is graded, out of date or awaiting marks. For one assignment, say whose."""
    from autograder.cli.tables import show_status
    from autograder.grading.status import assignment_status
    from autograder.opening import open_record

    with working():
        record = open_record()
        names = [assignment] if assignment else record.course.assignments()
        statuses = [assignment_status(record, name) for name in names]
    if as_json:
        typer.echo(msgspec.json.encode({"assignments": statuses}))
    else:
        show_status(statuses, names=bool(assignment))


def override(
    assignment: Name,
    student: Student,
    cell: Annotated[str, typer.Argument(metavar="CELL", help="Its id, such as test_square.")],
    points: Annotated[float, typer.Argument(metavar="POINTS")],
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="The reason, which the student sees.")
    ],
) -> None:
    """Overrule one cell's score. That survives a regrade of the same work."""
    from autograder.record import marks

    with changing(assignment) as record:
        student = enrolled(record, student)
        grade = marks.override(record, assignment, student, cell, points, reason, author())
    typer.echo(f"{student} has {points:g} for {cell}.")
    if grade.score and grade.score.total is not None:
        total = f"{round(grade.score.total, 2):g} of {grade.score.max_score:g}"
        typer.echo(f"The grade is {total} so far." if grade.hold else f"The grade is now {total}.")
    else:
        typer.echo("The work is ungradable, so it has a grade once every cell has its points.")


class OnDemand:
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
    logger, handler = logging.getLogger("autograder"), _Warnings()
    logger.addHandler(handler)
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
        logger.removeHandler(handler)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from autograder.cli.tables import warn

        warn(self.format(record))


@contextmanager
def changing(name: str) -> Iterator["Record"]:
    """The record, with what people changed in the views taken in, to be published afterwards."""
    from autograder import views
    from autograder.opening import open_record

    with working():
        record = open_record()
        record.assignment(name)
        views.take_in(record, name)
        yield record
        views.publish(record, name)


def author() -> str:
    """Who the log says made a change."""
    with suppress(KeyError, OSError):
        return f"{getpass.getuser()} (command line)"
    return "the command line"


def enrolled(record: "Record", typed: str, advice: str = "Check the id.") -> str:
    from autograder import people

    known = {key for key, person in people.everyone(record).items() if not person.removed}
    if (student := people.match_id(typed, known)) not in known:
        raise UserError(f"{typed} is not enrolled. {advice}")
    return student


def _explain_gaps(record: "Record", name: str, summaries: list["Summary"]) -> None:
    """Say why work, pages or points are not as the instructor expects."""
    from autograder.cli.tables import warn
    from autograder.grading.summary import reweighted

    for note in reweighted(record.grades(name)):
        warn(note)
    course = record.course
    place = os.path.relpath(course.folder("submitted", name, "STUDENT"))
    if paths := [os.path.relpath(path) for path in course.misplaced(name)]:
        more = f" and {len(paths) - 10} more" if len(paths) > 10 else ""
        warn(f"Not graded, as work belongs in {place}/: {', '.join(paths[:10])}{more}.")
    elif not summaries:
        warn(f"Work belongs in {place}/. `nbgrader collect` or `autograder import` puts it there.")
    if summaries and record.policy(name).rules.held:
        warn(f"No new report is written while the portal's rules hold back the feedback on {name}.")


def _report(summaries: list["Summary"], as_json: bool, not_run: str = "up to date") -> None:
    from autograder.cli.tables import show_faults, show_grades, show_moves

    show_faults(summaries)
    show_moves(summaries, aside=as_json)
    if as_json:
        typer.echo(msgspec.json.encode({"submissions": summaries}))
    else:
        show_grades(summaries, not_run)
