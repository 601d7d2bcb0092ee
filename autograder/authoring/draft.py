"""An assignment as `reference/` has it now, put together outside the course."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from autograder.authoring.source import LESSON, source_files
from autograder.course import Course
from autograder.course.draft import Draft
from autograder.model import UserError


class Record(msgspec.Struct, frozen=True):
    """Digests of what the last build wrote, to tell our files from a person's."""

    version: int = 1
    source: dict[str, str] = {}
    release: dict[str, str] = {}


def record_path(course: Course, name: str) -> Path:
    # Beside the assignments: nbgrader would release anything inside one.
    return course.folder("source", ".built") / f"{name}.json"


def read_record(course: Course, name: str) -> Record:
    path = record_path(course, name)
    try:
        return msgspec.json.decode(path.read_bytes(), type=Record)
    except FileNotFoundError:
        return Record()
    except msgspec.DecodeError as error:
        raise UserError(f"{path} is damaged ({error}). Delete it and build again.") from None


def lessons(course: Course) -> list[str]:
    """The assignments that are written in `reference/`."""
    return sorted(path.parent.name for path in course.root.glob(f"reference/*/{LESSON}"))


@contextmanager
def drafted(course: Course, name: str) -> Iterator[tuple[Course, dict[str, bytes]]]:
    """A scratch course that has the assignment, and the files in it that come from `reference/`.

    Whatever else the instructor keeps in `source/NAME/`, such as a picture, comes along.
    """
    written = name in lessons(course)
    made = source_files(course.root / "reference" / name) if written else {}
    with tempfile.TemporaryDirectory(prefix="autograder-") as scratch:
        draft = Draft(course, Path(scratch).resolve())
        folder = draft.folder("source", name)
        if course.folder("source", name).is_dir():
            shutil.copytree(course.folder("source", name), folder, copy_function=shutil.copyfile)
        if written:
            ours = {*read_record(course, name).source, *made}
            for path in [path for path in folder.rglob("*") if path.is_file()]:
                if path.relative_to(folder).as_posix() in ours:
                    path.unlink()
        for relative, content in made.items():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / relative).write_bytes(content)
        yield draft, made
