"""An assignment as `reference/` has it now, put together outside the course."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

import msgspec

from autograder.authoring.own_notebook import own_notebook, read_own_source
from autograder.authoring.source import LESSON, Source, read_source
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
    """The assignments that are written in `reference/`, as a lesson or as the author's notebook."""
    folders = sorted(path for path in course.root.glob("reference/*") if path.is_dir())
    return [each.name for each in folders if (each / LESSON).exists() or _own(course, each.name)]


def _own(course: Course, name: str) -> Path | None:
    return own_notebook(course.root / "reference" / name, course.folder("source", name))


def is_ignored(course: Course, path: Path) -> bool:
    """Whether nbgrader leaves this file out, as it does checkpoints."""
    return any(fnmatch(part, each) for part in path.parts for each in course.directory.ignore)


@contextmanager
def drafted(course: Course, name: str, afresh: bool = False) -> Iterator[tuple[Course, Source]]:
    """A scratch course that has the assignment, and the files in it that come from `reference/`.

    Whatever else the instructor keeps in `source/NAME/`, such as a picture, comes along.
    """
    written = name in lessons(course)
    with tempfile.TemporaryDirectory(prefix="autograder-") as scratch:
        draft = Draft(course, Path(scratch).resolve())
        folder = draft.folder("source", name)
        if course.folder("source", name).is_dir():
            shutil.copytree(course.folder("source", name), folder, copy_function=shutil.copyfile)
        source = Source({}, None)
        if written:
            ours, theirs = read_record(course, name).source, {}
            for path in [path for path in folder.rglob("*") if path.is_file()]:
                relative = path.relative_to(folder)
                if relative.as_posix() in ours:
                    path.unlink()
                elif path.suffix != ".ipynb" and not is_ignored(course, relative):
                    theirs[relative.as_posix()] = path
            if own := _own(course, name):
                source = read_own_source(own)
            else:
                source = read_source(course.root / "reference" / name, theirs, afresh=afresh)
        for file, content in source.files.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(content)
        yield draft, source
