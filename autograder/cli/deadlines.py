"""`deadline`, `extend` and `received`."""

from datetime import timedelta
from typing import Annotated

import typer

from autograder.cli.grading import Name, working
from autograder.model import UserError

_TIME = 'Such as "2030-03-02 23:59 Europe/Madrid".'
Student = Annotated[str, typer.Argument(metavar="STUDENT", help="The student's id.")]


def deadline(
    assignment: Name,
    due: Annotated[str | None, typer.Argument(metavar="[DUE]", help=_TIME)] = None,
    penalty: Annotated[
        float | None,
        typer.Option(min=0, max=100, metavar="PERCENT", help="Of the score, for each day begun."),
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Take the due date away.")] = False,
) -> None:
    """Set or show an assignment's due date and late penalty."""
    from autograder.course import Course, deadlines
    from autograder.course.late import read_policy
    from autograder.grading.lateness import follow

    if due and clear:
        raise UserError("Give a due date or --clear, not both.")
    with working():
        course = Course.open()
        course.require(assignment)
        if due or clear:
            deadlines.set_deadline(course, assignment, due or "", penalty)
        elif penalty is not None:
            deadlines.set_penalty(course, assignment, penalty)
        if due or clear or penalty is not None:
            follow(course, assignment)
    zone = deadlines.timezone(course, assignment)
    if (moment := course.gradebook.due_date(assignment)) is None:
        typer.echo(f"{assignment} has no due date.")
        return
    typer.echo(f"{assignment} is due {deadlines.show_time(moment, zone)}.")
    if (percent := read_policy(course.state, assignment).percent) is not None:
        typer.echo(f"Late work loses {percent:g}% of its score for each day begun.")
    else:
        typer.echo(
            "Late work is left to the course's late plug-in, which by default takes nothing."
        )
    for student, extension in sorted(deadlines.extensions(course, assignment).items()):
        typer.echo(f"{student} has until {deadlines.show_time(moment + extension, zone)}.")


def extend(
    assignment: Name,
    student: Student,
    until: Annotated[str | None, typer.Option(metavar="TIME", help=_TIME)] = None,
    days: Annotated[
        int | None, typer.Option(min=0, max=3650, help="After the due date. 0 ends an extension.")
    ] = None,
    enrol: Annotated[bool, typer.Option("--enrol", help="The student is new.")] = False,
) -> None:
    """Give one student more time, before or after they submit."""
    from autograder.course import Course, deadlines
    from autograder.grading.lateness import follow

    if (until is None) == (days is None):
        raise UserError("Give either --until or --days.")
    with working():
        course = Course.open()
        course.require(assignment)
        if not enrol and student not in (
            *course.gradebook.students(),
            *course.students(assignment),
        ):
            raise UserError(f"{student} is not enrolled. If that id is right, add --enrol.")
        zone = deadlines.timezone(course, assignment)
        end = timedelta(days=days or 0) if until is None else deadlines.read_time(until, zone)
        due = deadlines.extend(course, assignment, student, end)
        follow(course, assignment, [student])
    typer.echo(f"{student} has until {deadlines.show_time(due, zone)}.")


def received(
    assignment: Name,
    student: Student,
    time: Annotated[str, typer.Argument(metavar="TIME", help=_TIME)],
) -> None:
    """Say when a submission was handed in. Canvas's download does not tell."""
    from autograder.course import Course, deadlines
    from autograder.grading.lateness import follow
    from autograder.grading.placing import set_time

    with working():
        course = Course.open()
        course.require(assignment)
        zone = deadlines.timezone(course, assignment)
        moment = deadlines.read_time(time, zone)
        set_time(course, assignment, student, moment)
        follow(course, assignment, [student])
    typer.echo(f"{student} handed in {assignment} at {deadlines.show_time(moment, zone)}.")
