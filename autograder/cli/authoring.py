"""`init`, `new`, `build` and `verify`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from autograder.cli.grading import Jobs, NameOrAll, Unconfined
from autograder.model import UserError


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    only: Annotated[
        list[str] | None, typer.Option(metavar="LAB", help="Only this lab. Repeatable.")
    ] = None,
) -> None:
    """Write a ready course with the bundled labs."""
    from autograder.authoring.scaffold import init_course

    course = init_course(folder, only or ())
    typer.echo(f"Wrote a course to {course.root}, with {', '.join(course.assignments())}.")
    typer.echo("Hand out what is in release/, and put the work in submitted/STUDENT/ASSIGNMENT/.")
    typer.echo("Then run `autograder grade ASSIGNMENT` there. Or let `autograder serve` do it all.")


def new(
    name: Annotated[str, typer.Argument(help="The assignment's name.")],
    notebook: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="NOTEBOOK", help="Start from your notebook, with solutions."
        ),
    ] = None,
) -> None:
    """Start an assignment, from a small example or from your own notebook."""
    from autograder.authoring.own_notebook import NO_ANSWERS
    from autograder.authoring.scaffold import new_assignment, new_from_notebook

    if notebook is None:
        new_assignment(Path.cwd(), name)
        typer.echo(
            f"Wrote and built reference/{name}/. Edit lesson.py, checks.py and answers.toml,"
        )
        typer.echo(f"then run `autograder verify {name}` and `autograder build {name}`.")
        return
    adopted = new_from_notebook(Path.cwd(), name, notebook)
    typer.echo(
        f"Wrote reference/{name}/{adopted.notebook}. From now on, edit that copy in Jupyter."
    )
    if not adopted.answers:
        typer.echo(NO_ANSWERS.format(adopted.notebook))
    elif adopted.marked:
        typer.echo(f"The bodies of these functions are now solutions: {', '.join(adopted.marked)}.")
        typer.echo("Students get all the other code. To give them a function, remove its markers.")
    if adopted.data:
        more = f" and {len(adopted.data) - 10} more" if adopted.data[10:] else ""
        typer.echo(f"Students also get these files: {', '.join(adopted.data[:10])}{more}.")
    typer.echo(f"Add your checks to reference/{name}/checks.py, which has suggestions.")
    typer.echo(f"Then run `autograder verify {name}` and `autograder build {name}`.")


def build(
    assignment: NameOrAll = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit 1 if a build would change a file.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Discard edits made by hand, and rerun the solutions.")
    ] = False,
) -> None:
    """Make source/ and release/ from reference/."""
    from autograder.authoring import build as builder
    from autograder.authoring.draft import lessons
    from autograder.course import Course

    course = Course.open()
    names = lessons(course)
    if assignment and assignment not in names:
        raise UserError(
            f"There is no reference/{assignment}/lesson.py or notebook of that name. Start one "
            "with `autograder new`, or release a plain nbgrader assignment with `nbgrader "
            "generate_assignment`."
        )
    if not names:
        typer.echo(
            "There is nothing to build: no assignment has a lesson or a notebook in reference/."
        )
    failed = False
    for name in [assignment] if assignment else names:
        try:
            changes = builder.plan(course, name) if check else builder.build(course, name, force)
        except UserError as error:
            typer.echo(f"Error: {error}", err=True)
            failed = True
            continue
        state = "up to date" if not changes else "out of date" if check else "built"
        typer.echo(f"{name}: {state}")
        for change in changes if check else ():
            note = " (changed by hand)" if change.by_hand else ""
            typer.echo(f"  {builder.shown(course, change.path)}{note}")
            failed = True
    raise typer.Exit(int(failed))


def verify(
    assignment: NameOrAll = None,
    secrets: Annotated[
        list[str] | None,
        typer.Option("--secret", metavar="TEXT", help="Use this secret instead. Repeatable."),
    ] = None,
    handouts: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many personal handouts to grade.")
    ] = 4,
    jobs: Jobs = None,
    unconfined: Unconfined = False,
) -> None:
    """Test the checks on right, blank and wrong answers. Exits 1 if one is misjudged."""
    from autograder.workers.pool import Pool
    from autograder.workers.quota import default_jobs

    jobs = jobs or default_jobs()
    # Each worker computes the reference's results for itself, so many runs get a worker each.
    sizes = [jobs] if assignment and len(secrets or ()) < 2 else [1] * min(jobs, 16)
    with ExitStack() as stack:
        pools = [stack.enter_context(Pool(size, unconfined)) for size in sizes]

        from autograder.authoring.draft import lessons
        from autograder.authoring.verify import verify_each
        from autograder.course import Course

        course = Course.open()
        names = sorted({*lessons(course), *course.assignments()})
        if assignment and assignment not in names:
            course.require(assignment)
        if not names:
            raise UserError("This course has no assignments. Start one with `autograder new NAME`.")
        keys = {f" (secret {text})": text.encode() for text in secrets or ()}
        keys = keys or {"": course.state.secret}
        runs = [(name, label) for name in ([assignment] if assignment else names) for label in keys]
        verdicts = verify_each(
            course, [(name, keys[label]) for name, label in runs], pools, handouts
        )
        failed = False
        for (name, label), verdict in zip(runs, verdicts, strict=True):
            typer.echo(
                f"{'FAILED' if verdict.problems else 'ok    '} {name}{label}: {verdict.checks} "
                f"checks, {verdict.answers} other answers, {verdict.seconds:.1f} s"
            )
            for note in verdict.notes:
                typer.echo(f"    {note}")
            for problem in verdict.problems:
                typer.echo("  - " + problem.replace("\n", "\n    "))
                failed = True
    raise typer.Exit(int(failed))
