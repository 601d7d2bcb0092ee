"""`check` and `demo`: grading that leaves a course's own gradebook alone."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from autograder.cli import portal
from autograder.cli.grading import Json, Unconfined, working
from autograder.model import Result, ShownGrade

if TYPE_CHECKING:
    from autograder.record import Record
    from autograder.workers import Workers

DEMO_LAB = "cv_exercises"


def check(
    notebook: Annotated[Path, typer.Argument(exists=True, dir_okay=False, metavar="NOTEBOOK")],
    assignment: Annotated[
        str | None, typer.Option(metavar="NAME", show_default="told from the notebook")
    ] = None,
    student: Annotated[
        str, typer.Option(metavar="ID", help="Use this student's data, if each has their own.")
    ] = "student",
    output: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="The HTML report.", show_default="a temporary file"),
    ] = None,
    as_json: Json = False,
    unconfined: Unconfined = False,
) -> None:
    """Grade one notebook and show its report, without touching the gradebook."""
    from autograder.workers.pool import Pool

    if output and output.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("The report's name must end in .html.", param_hint="--output")
    with working(), Pool(jobs=1, unconfined=unconfined) as pool:
        from autograder.authoring.single import grade_file
        from autograder.cli.tables import show_faults
        from autograder.course import Course
        from autograder.grading.summary import Summary
        from autograder.reports.feedback import feedback_page, handed_in

        result = grade_file(Course.open(), notebook, pool, name=assignment, student=student)
        name = handed_in(result)
        output = output or Path(tempfile.mkdtemp(prefix="autograder-check-"), f"{name}.html")
        output.write_text(feedback_page(ShownGrade(result=result), name), encoding="utf-8")
    summary = Summary.of(result)
    show_faults([summary])
    if as_json:
        typer.echo(msgspec.json.encode({"submissions": [summary], "report": str(output)}))
    else:
        _show_checks(result)
        typer.echo(f"Score: {summary.score:g}/{summary.max_score:g}\nReport: {output}")


def _show_checks(result: Result) -> None:
    from rich.console import Console
    from rich.padding import Padding

    from autograder.cli.tables import plain

    console = Console()
    for repair in result.repairs:
        console.print(plain(repair))
    for _, cell in result.graded_cells():
        score = "to mark" if cell.score is None else f"{round(cell.score, 2):g}"
        console.print(plain(f"{cell.cell.grade_id}: {score} of {cell.cell.points:g}", "bold"))
        for each in cell.checks:
            style = "green" if each.status == "passed" else "red"
            console.print(plain(f"  {each.status:<8}{each.title}", style))
            if each.note:
                console.print(Padding.indent(plain(each.note), 10))
            for finding in each.findings:
                places = {"cell": finding.cell, "line": finding.line}
                where = "".join(f", {what} {n}" for what, n in places.items() if n)
                headline = f"{finding.message} ({finding.kind}{where})"
                lines = (headline, finding.detail, finding.advice)
                console.print(Padding.indent(plain("\n".join(filter(None, lines))), 10))


def demo(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", show_default="a temporary folder")
    ] = None,
    lab: Annotated[str, typer.Option(help="The bundled lab to grade.")] = DEMO_LAB,
    students: Annotated[int, typer.Option(min=2, max=999, help="The size of the class.")] = 20,
    serve: Annotated[bool, typer.Option("--serve", help="Then open it in the portal.")] = False,
    port: portal.Port = portal.PORT,
    unconfined: Unconfined = False,
) -> None:
    """Build a scratch course, simulate a class, and grade it."""
    from autograder.workers.pool import Pool

    if serve:
        portal.require_portal()
    with Pool(unconfined=unconfined) as pool:
        from autograder.authoring.demo import simulate_class, simulate_week
        from autograder.authoring.scaffold import init_course
        from autograder.opening import record_of

        course = init_course(folder or Path(tempfile.mkdtemp(prefix="autograder-demo-")), [lab])
        record = record_of(course)
        ids = simulate_class(record, lab, students)
        typer.echo(f"Grading {students} simulated students on {lab}, in {course.root}")
        _grade_demo(record, lab, pool)
        if serve:
            simulate_week(record, lab, ids)
            portal.serve_demo(record, pool, port)


def _grade_demo(record: "Record", lab: str, pool: "Workers") -> None:
    from autograder.cli.tables import progress, show_faults, show_grades
    from autograder.grading.batch import grade_class
    from autograder.grading.overview import write_class_report

    with progress(f"Grading {lab}") as advance:
        summaries = grade_class(record, lab, pool, on_progress=advance)
    show_faults(summaries)
    show_grades(summaries)
    leaky = (s for s in summaries if any(f.is_leak for cell in s.cells for f in cell.findings))
    course = record.course
    page = course.folder("feedback", lab, next(leaky, summaries[1]).student) / f"{lab}.html"
    typer.echo(f"\nOpen a student's report: {page}")
    typer.echo(
        f"Open the class report:   {write_class_report(record, lab, course.root / 'class.html')}"
    )
