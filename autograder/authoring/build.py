"""Bring `source/` and `release/` into step with `reference/`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from autograder import views
from autograder.authoring.draft import Record, drafted, is_ignored, read_record, record_path
from autograder.authoring.visible import RESULTS
from autograder.course import Course
from autograder.course.fingerprint import digest
from autograder.disk import make_folder, write_atomically
from autograder.model import Assignment, UserError
from autograder.notebooks import write_notebook
from autograder.opening import record_of

HIDDEN_REGION = re.compile(r"^[#\s=]*BEGIN (SOLUTION|HIDDEN TESTS|MARK SCHEME)", re.MULTILINE)


class Change(msgspec.Struct, frozen=True):
    path: Path
    content: bytes | None  # None to remove the file
    by_hand: bool = False  # what is there now is a person's work


def plan(course: Course, name: str, afresh: bool = False) -> list[Change]:
    """What a build would change. Writes nothing in the course."""
    with drafted(course, name, afresh) as (draft, (source, results)):
        assignment = draft.assignment(name)
        release = _release_files(assignment, assignment.own_files)
    _refuse_hidden(course, assignment, {k: v for k, v in release.items() if k not in source})

    old = read_record(course, name)
    released = course.folder("release", name)
    # A stray file in release/ would reach the students; one in source/ is the instructor's own.
    strays = [
        path.relative_to(released).as_posix()
        for path in released.rglob("*")
        if path.is_file() and not is_ignored(course, path.relative_to(released))
    ]
    ours = [each for each in old.source if ".." not in each and not Path(each).is_absolute()]
    changes = [
        *_compare(course.folder("source", name), dict.fromkeys(ours) | source, old.source),
        *_compare(released, dict.fromkeys(strays) | release, old.release),
    ]
    kept = course.root / "reference" / name / RESULTS
    if results and not (kept.is_file() and _lines(kept.read_bytes()) == results.encoded()):
        changes.append(Change(kept, results.encoded()))
    new = Record(source=_digests(source), release=_digests(release))
    if new != old:
        text = msgspec.json.format(msgspec.json.encode(new, order="sorted"), indent=1)
        changes.append(Change(record_path(course, name), text + b"\n"))
    return changes


def build(course: Course, name: str, force: bool = False) -> list[Change]:
    """Write the assignment and enter it in the gradebook.

    `force` discards edits made by hand, and runs the solutions for the visible tests again.
    """
    changes = plan(course, name, afresh=force)
    if not force and (edited := [shown(course, each.path) for each in changes if each.by_hand]):
        raise UserError(
            f"Building {name} would discard what was written by hand in {', '.join(edited)}. Move "
            f"those edits to reference/{name}/, then run `autograder build {name} --force`."
        )
    for change in changes:
        if change.content is None:
            change.path.unlink()
        else:
            make_folder(change.path.parent, 0o2775 if course.shared else None)
            write_atomically(change.path, change.content, 0o664 if course.shared else 0o644)
    views.publish(record_of(course), name, students=())
    return changes


def shown(course: Course, path: Path) -> str:
    return str(path.relative_to(course.root) if path.is_relative_to(course.root) else path)


def _release_files(assignment: Assignment, own: dict[str, Path]) -> dict[str, bytes]:
    files = {f"{each.name}.ipynb": write_notebook(each) for each in assignment.notebooks}
    for name, path in (assignment.supplied | own).items():
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file():
                files[Path(name, file.relative_to(path)).as_posix()] = file.read_bytes()
    return files


def _refuse_hidden(course: Course, assignment: Assignment, others: dict[str, bytes]) -> None:
    name = assignment.name
    for notebook in assignment.notebooks:
        for cell in notebook.cells:
            kept = cell.role in ("answer", "written") and cell.hidden_source is None
            if (HIDDEN_REGION.search(cell.source) or kept) and notebook.name == name:
                raise UserError(
                    f"Students would see all of `{cell.grade_id}` in {name}. It needs a solution, "
                    "and nbgrader_config.py must keep nbgrader's own steps and delimiters."
                )
    private = {
        path.read_bytes(): path
        for path in (course.root / "reference" / name).rglob("*")
        if others and path.is_file() and path.stat().st_size
    }
    for relative, content in others.items():
        if content in private:
            copy = shown(course, course.folder("source", name) / relative)
            raise UserError(
                f"{copy} is a copy of {shown(course, private[content])}, and students get every "
                "file in that folder. Delete the copy; release data through public_files()."
            )


def _compare(
    folder: Path, wanted: dict[str, bytes | None], built: dict[str, str]
) -> Iterator[Change]:
    for name, content in sorted(wanted.items()):
        path = folder / name
        if not path.is_file():
            if content is not None:
                yield Change(path, content)
        elif content is None or _lines(content) != _lines(path.read_bytes()):
            known = (built.get(name), content is not None and _digest(name, content))
            yield Change(path, content, _digest(name, path.read_bytes()) not in known)


def _digests(files: dict[str, bytes]) -> dict[str, str]:
    return {name: _digest(name, content) for name, content in files.items()}


def _digest(name: str, content: bytes) -> str:
    """Running a notebook and saving it is no edit."""
    if name.endswith(".ipynb"):
        try:
            cells = json.loads(content)["cells"]
            marks = [cell["metadata"].get("nbgrader", {}) for cell in cells]
            return digest(
                [(cell["cell_type"], "".join(cell["source"])) for cell in cells],
                [(each.get("grade_id"), float(each.get("points", 0))) for each in marks],
            )[:16]
        except (ValueError, LookupError, TypeError, AttributeError):
            pass  # not a notebook any more, so compare its bytes
    return digest(_lines(content))[:16]


def _lines(content: bytes) -> bytes:
    """Git may change line ends on checkout."""
    return content.replace(b"\r\n", b"\n")
