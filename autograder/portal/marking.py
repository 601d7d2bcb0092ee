"""Mark one question at a time across the class."""

from collections import Counter

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from msgspec.structs import replace

from autograder.course.fingerprint import digest
from autograder.model import CellResult, Grade
from autograder.portal.context import site
from autograder.portal.counting import settle
from autograder.portal.questions import graded_cells
from autograder.reports.exercises import Exercise

pages = Blueprint("marking", __name__, url_prefix="/teach")
MAX_COMMENT = 10_000
REUSABLE = 15  # comments on offer


def _version(standing: Grade, exercise: Exercise) -> str:
    """Changes when what the marker reads does. The work for a task can be anywhere."""
    everything = (cell for notebook in standing.result.notebooks for cell in notebook.cells)
    cells = (each.cell for each in exercise.answers or everything)
    return digest([(cell.source, cell.attachments) for cell in cells])[:32]


def _find(name: str, notebook: str, cell: str, student: str) -> tuple[Grade, Exercise, CellResult]:
    standing = (site.knows(name, student) and site.ledger(name).standing(student)) or abort(404)
    for each, exercise, result in graded_cells(standing.result):
        if (each, result.cell.grade_id) == (notebook, cell):
            return standing, exercise, result
    return abort(404)


@pages.get("/<name>/mark/<notebook>/<cell>")
def question(
    name: str, notebook: str, cell: str, problem: str | None = None
) -> ResponseReturnValue:
    """The answer of `?student=`, or else the first one to mark that comes `?after=` a student."""
    every = site.questions.of(name, cell)
    asked = next((q for q in every if q.notebook == notebook), None) or abort(404)
    answer = next((a for a in asked.answers if a.student == request.args.get("student")), None)
    if answer is None:
        after = request.args.get("after")
        if after is not None and not asked.to_mark:
            flash(f"Every answer to {asked.title} is marked.")
            return redirect(url_for("instructors.assignment", name=name), 303)
        answer = min(asked.to_mark or asked.answers, key=lambda a: a.student <= (after or ""))
    standing, exercise, result = _find(name, notebook, cell, answer.student)
    sources = (
        c for each in site.assignment(name).notebooks if each.name == notebook for c in each.cells
    )
    rubric = next((c for c in sources if c.grade_id == cell and c.hidden_source), None)
    lines = (line.strip() for a in asked.answers for line in (a.comment or "").splitlines())
    position = asked.answers.index(answer)
    return render_template(
        "mark.html",
        name=name,
        question=asked,
        answer=answer,
        exercise=exercise,
        cell=result,
        rubric=rubric and replace(rubric, source=rubric.code),
        reusable=[line for line, _ in Counter(filter(None, lines)).most_common(REUSABLE)],
        previous=asked.answers[position - 1] if position else None,
        following=next(iter(asked.answers[position + 1 :]), None),
        version=_version(standing, exercise),
        problem=problem,
    ), 400 if problem else 200


@pages.post("/<name>/mark/<notebook>/<cell>")
def save(name: str, notebook: str, cell: str) -> ResponseReturnValue:
    student, form = request.args["student"], request.form
    standing, exercise, result = _find(name, notebook, cell, student)
    version = _version(standing, exercise)
    if form["version"] != version:
        problem = (
            "The student has handed in a new answer since you opened this page. Read it again."
        )
        return question(name, notebook, cell, problem)
    text = form["score"].strip()
    score = form.get("score", type=float)
    if text and not (score is not None and 0 <= score <= result.cell.points):
        return question(name, notebook, cell, f"Give a mark from 0 to {result.cell.points:g}.")
    lines = form.get("comment", "").strip().splitlines()
    comment = "\n".join([*lines, *(line for line in form.getlist("reuse") if line not in lines)])
    if len(comment) > MAX_COMMENT:
        return question(name, notebook, cell, f"Keep the comment under {MAX_COMMENT:,} characters.")
    mark = replace(standing.mark(notebook, result), score=score, comment=comment or None)
    site.ledger(name).mark(student, notebook, cell, mark)
    settle(site, name, student)
    return redirect(
        url_for(".question", name=name, notebook=notebook, cell=cell, after=student), 303
    )
