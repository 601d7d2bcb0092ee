"""The centre: (assignment, submission) -> result. It touches no gradebook."""

from dataclasses import replace
from functools import partial

from msgspec import structs

from autograder.handouts import handout_for
from autograder.judge import held
from autograder.judge.key_cache import answer_key_for
from autograder.judge.notebook_run import NotebookRun
from autograder.judge.public import without_secrets
from autograder.judge.setting import Setting
from autograder.judge.transcript import Transcript
from autograder.model import (
    Assignment,
    Cell,
    CellResult,
    NotebookResult,
    Result,
    Submission,
    Ungradable,
)
from autograder.notebooks import rebuild
from autograder.sandbox import Killed, Sandbox

__all__ = ["grade"]


def grade(assignment: Assignment, submission: Submission, sandbox: Sandbox) -> Result:
    try:
        assignment = handout_for(assignment, submission)
    except Ungradable as cause:
        return Result(
            assignment=assignment.name,
            student=submission.student,
            status="ungradable",
            max_score=round(sum(cell.points for cell in assignment.notebooks[0].cells), 6),
            message=str(cause),
        )
    if assignment.public:
        assignment = without_secrets(assignment)
    transcript = Transcript.of(assignment, submission.student)
    result = _grade(assignment, submission, sandbox, transcript)
    if transcript:
        transcript.save()
        if transcript.recalled and not transcript.sound:
            return _grade(assignment, submission, sandbox, None)
    return result


def _grade(
    assignment: Assignment, submission: Submission, sandbox: Sandbox, transcript: Transcript | None
) -> Result:
    key = answer_key_for(assignment, sandbox)
    points = key.points if key else {}
    assignment = structs.replace(
        assignment,
        notebooks=tuple(key.with_points(each) if key else each for each in assignment.notebooks),
    )
    result = partial(
        Result,
        assignment=assignment.name,
        student=submission.student,
        max_score=round(sum(c.points for each in assignment.notebooks for c in each.cells), 6),
    )
    try:
        rebuilt = rebuild(assignment, submission)
    except Ungradable as cause:
        return result(status="ungradable", message=str(cause), repairs=submission.repairs)

    setting = Setting.of(assignment, sandbox, submission.student, rebuilt, points)
    setting = replace(setting, transcript=transcript)
    notebooks, mode = [], None
    for notebook in rebuilt.notebooks:
        try:
            with NotebookRun(setting, notebook) as run:
                mode = run.kernel.mode
                if notebook is not rebuilt.notebooks[-1]:
                    setting = run.next_setting()
                if key and submission.round:
                    cells = key.measure(run, submission.round)
                else:
                    run.complete()
                    cells = key.check(run) if key else run.results
        except Killed:
            cells = [_not_run(cell) for cell in notebook.cells]
            setting = replace(setting, hindrance=held.KILLED)
        notebooks.append(
            NotebookResult(name=notebook.name, cells=tuple(cells), metadata=notebook.metadata)
        )
    return result(
        status="graded", notebooks=tuple(notebooks), repairs=rebuilt.repairs, sandbox=mode
    )


def _not_run(cell: Cell) -> CellResult:
    if cell.role != "test":
        return CellResult(cell)
    check = held.not_run(cell.grade_id or "test", "The tests pass.", cell.points)
    return CellResult(cell, checks=(check,))
