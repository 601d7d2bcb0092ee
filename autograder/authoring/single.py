"""Grade one notebook file, outside the gradebook."""

from pathlib import Path

from autograder.course import Course
from autograder.model import Result, Submission, Ungradable, UserError
from autograder.notebooks import read_notebook
from autograder.workers import Workers


def grade_file(
    course: Course, path: Path, pool: Workers, *, name: str | None = None, student: str
) -> Result:
    """`name` is the assignment; without it, the file's cells or name must tell."""
    data = path.read_bytes()
    assignment = course.assignment(name or _assignment_of(course, path, data))
    submission = Submission(student=student, files={path.name: data})
    result = pool.submit(assignment, submission).result()
    if result.status == "ungradable":
        raise Ungradable(result.message)
    return result


def _assignment_of(course: Course, path: Path, data: bytes) -> str:
    """The one with most graded cells in common. A matching file or folder name breaks a tie."""
    ids = _graded_ids(data, path.name)
    ranks = {}
    for name in course.assignments():
        files = list(course.folder("source", name).glob("*.ipynb"))
        shared = max(len(ids & _graded_ids(each.read_bytes(), each.name)) for each in files)
        same_file = any(each.name == path.name for each in files)
        ranks[name] = (shared, path.resolve().parent.name == name, same_file)
    best = [name for name, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) != 1:
        raise UserError(
            f"Cannot tell which assignment {path.name} answers. Pass --assignment with one of: "
            f"{', '.join(best) or 'none, as the course has no assignments'}."
        )
    return best[0]


def _graded_ids(data: bytes, name: str) -> set[str | None]:
    cells = read_notebook(data, name).cells
    return {cell.grade_id for cell in cells if cell.role in ("answer", "test", "written")}
