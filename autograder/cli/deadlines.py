"""`open`, `close`, `deadline`, `extend` and `received`."""

from typing import Annotated

import typer

from autograder.cli.grading import Name, Student, author, changing, enrolled
from autograder.model import UserError

_TIME = 'Such as "2030-03-02 23:59 Europe/Madrid".'


def open_(
    assignment: Name,
    when: Annotated[
        str | None, typer.Argument(metavar="[WHEN]", help=_TIME, show_default="now")
    ] = None,
) -> None:
    """Open an assignment to students in the portal, now or at a later time."""
    from autograder import times
    from autograder.course.release import release
    from autograder.record.settings import set_opening

    with changing(assignment) as record:
        zone = record.policy(assignment).zone
        opens = times.read_time(when, zone) if when else times.now()
        release(record.course, assignment)
        set_opening(record, assignment, opens, author())
    if opens > times.now():
        shown = times.show_time(opens, times.zone_in(when or "", zone) or zone)
        typer.echo(f"{assignment} opens to students at {shown}.")
    else:
        typer.echo(f"{assignment} is open to students.")


def close(assignment: Name) -> None:
    """Take no more uploads, and hide the handout. Students keep their reports."""
    from autograder.record.settings import set_opening

    with changing(assignment) as record:
        set_opening(record, assignment, None, author())
    typer.echo(f"{assignment} is closed. Those who handed in can still read their reports.")


def deadline(
    assignment: Name,
    due: Annotated[str | None, typer.Argument(metavar="[DUE]", help=_TIME)] = None,
    penalty: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=100,
            metavar="PERCENT",
            help="The percentage of the score that each day begun costs.",
        ),
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Take the due date away.")] = False,
) -> None:
    """Set or show an assignment's due date and late penalty."""
    from msgspec import structs

    from autograder import times
    from autograder.record import settings

    if due and clear:
        raise UserError("Give a due date or --clear, not both.")
    with changing(assignment) as record, record.writing():
        policy = record.policy(assignment)
        new = settings.typed_deadline(policy, due or "") if due or clear else policy.deadline
        if penalty is not None:
            new = structs.replace(new, percent=penalty)
        settings.set_deadline(record, assignment, new, author())
    zone = record.policy(assignment).zone
    if new.due is None:
        typer.echo(f"{assignment} has no due date.")
        return
    typer.echo(f"{assignment} is due {times.show_time(new.due, zone)}.")
    if new.percent is not None:
        typer.echo(f"Late work loses {new.percent:g}% of its score for each day begun.")
    else:
        typer.echo(
            "Late work is left to the course's late plug-in, which by default takes nothing."
        )
    for student, extension in settings.extensions(record, assignment).items():
        typer.echo(f"{student} has until {times.show_time(extension.after(new.due), zone)}.")


def extend(
    assignment: Name,
    student: Student,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="A date, which stays if the deadline moves.")
    ] = None,
    days: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=3650,
            help="Days after the deadline, wherever it moves. 0 ends the extension.",
        ),
    ] = None,
    enrol: Annotated[bool, typer.Option("--enrol", help="Enrol the student, who is new.")] = False,
) -> None:
    """Give one student more time, before or after they submit."""
    from autograder import people, times
    from autograder.grades import Extension
    from autograder.record import settings

    if (until is None) == (days is None):
        raise UserError("Give either --until or --days.")
    with changing(assignment) as record, record.writing():
        if enrol:
            people.enrol(record, {people.match_id(student, people.everyone(record)): {}}, author())
        student = enrolled(record, student, "If that id is right, add --enrol.")
        zone = record.policy(assignment).zone
        extension = Extension(seconds=days * 86400.0) if days else None
        if until is not None:
            extension = Extension(until=times.read_time(until, zone))
        due = settings.extend(record, assignment, student, extension, author())
    typer.echo(f"{student} has until {times.show_time(due, zone)}.")


def received(
    assignment: Name,
    student: Student,
    time: Annotated[str, typer.Argument(metavar="TIME", help=_TIME)],
    attempt: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Which attempt.", show_default="the latest"),
    ] = None,
) -> None:
    """Say when a submission was handed in. Canvas's download does not tell."""
    from autograder import times
    from autograder.submissions.intake import set_received

    with changing(assignment) as record, record.writing():
        grade = record.grade(assignment, student := enrolled(record, student))
        if not grade.attempts:
            raise UserError(f"There is no submission to {assignment} from {student}.")
        if (number := attempt or len(grade.attempts)) > len(grade.attempts):
            raise UserError(
                f"{student} has no attempt {number}. The latest is {len(grade.attempts)}."
            )
        moment = times.read_time(time, zone := grade.policy.zone)
        set_received(record, assignment, grade.attempts[number - 1], moment, author())
    which = f"attempt {number} of {assignment}" if len(grade.attempts) > 1 else assignment
    typer.echo(f"{student} handed in {which} at {times.show_time(moment, zone)}.")
