"""Make submissions out of answers, to prove an assignment's checks."""

from collections.abc import Mapping

from msgspec.structs import replace

from autograder.model import Assignment, Submission, UserError
from autograder.notebooks.ipynb import write_notebook


def solutions(assignment: Assignment) -> dict[str, str]:
    """The instructor's own answers, by grade id.

    An id that several notebooks use is written `notebook/id`.
    """
    cells = [
        (notebook.name, cell.grade_id, cell.code)
        for notebook in assignment.notebooks
        for cell in notebook.cells
        if cell.grade_id and cell.role in ("answer", "written")
    ]
    ids = [grade_id for _, grade_id, _ in cells]
    return {each if ids.count(each) == 1 else f"{name}/{each}": code for name, each, code in cells}


def answer_with(assignment: Assignment, student: str, answers: Mapping[str, str]) -> Submission:
    """The released notebooks with these cells filled in, by grade id or by `notebook/id`.

    The files that students write themselves are the instructor's.
    """
    files = {name: path.read_bytes() for name, path in assignment.own_files.items()}
    programs = (name for name, path in assignment.own_files.items() if path.stat().st_mode & 0o111)
    unused = set(answers)
    for notebook in assignment.notebooks:
        cells = []
        for cell in notebook.cells:
            keys = [k for k in (f"{notebook.name}/{cell.grade_id}", cell.grade_id) if k in answers]
            unused.difference_update(keys)
            cells.append(replace(cell, source=answers[str(keys[0])]) if keys else cell)
        files[f"{notebook.name}.ipynb"] = write_notebook(replace(notebook, cells=tuple(cells)))
    if unused:
        raise UserError(f"{assignment.name} has no cell with the id {', '.join(sorted(unused))}.")
    return Submission(student=student, files=files, executable=frozenset(programs))
