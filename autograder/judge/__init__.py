"""The centre: (assignment, submission) -> result. It touches no gradebook."""

import os
from functools import partial
from pathlib import Path

from msgspec import structs

from autograder.judge.key_cache import answer_key_for
from autograder.judge.notebook_run import NotebookRun
from autograder.judge.public import without_secrets
from autograder.model import Assignment, NotebookResult, Result, Submission, Ungradable
from autograder.notebooks import rebuild, write_notebook
from autograder.sandbox import Sandbox

__all__ = ["grade"]


def grade(assignment: Assignment, submission: Submission, sandbox: Sandbox) -> Result:
    if assignment.public:
        assignment = without_secrets(assignment)
    key = answer_key_for(assignment, sandbox)
    missing = {
        n: p.read_bytes() for n, p in assignment.own_files.items() if n not in submission.files
    }
    submission = structs.replace(submission, files=missing | submission.files)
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

    files: dict[str, bytes | Path] = dict(rebuilt.files)
    if len(rebuilt.notebooks) > 1:  # one may `%run` another
        files |= {f"{each.name}.ipynb": write_notebook(each) for each in rebuilt.notebooks}
    files |= assignment.supplied
    left: dict[str, bytes] = {}
    notebooks, private, mode = [], False, None
    for notebook in rebuilt.notebooks:
        run = NotebookRun(assignment, notebook, files, sandbox, points, private=private, left=left)
        with run:
            mode = run.kernel.mode
            # As under nbgrader, a later notebook finds the files that an earlier one wrote.
            written = run.kernel.written() if notebook is not rebuilt.notebooks[-1] else {}
            cells = key.check(run, submission.student) if key else run.results
        left = {name: data for name, data in written.items() if _given(files, name) != data}
        private = run.private and bool(left)
        notebooks.append(
            NotebookResult(name=notebook.name, cells=tuple(cells), metadata=notebook.metadata)
        )
    return result(
        status="graded", notebooks=tuple(notebooks), repairs=rebuilt.repairs, sandbox=mode
    )


def _given(files: dict[str, bytes | Path], name: str) -> bytes | None:
    for part in (Path(name), *Path(name).parents):
        if isinstance(given := files.get(str(part)), Path):
            path = given / Path(name).relative_to(part)
            return path.read_bytes() if os.path.isfile(path) else None  # noqa: PTH113
    return given if isinstance(given := files.get(name), bytes) else None
