"""What students are given: an assignment's files in `release/`, and its title."""

import json
import re
import subprocess
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from autograder.course.assignment import TEMPLATE
from autograder.course.config import CONFIG_FILE
from autograder.course.course import Course
from autograder.course.source import source_notebooks
from autograder.model import UserError
from autograder.notebooks.folder import is_clutter

_TITLE = re.compile(r"^ {0,3}#[ \t]+(.{1,100}?)[ \t#]*$", re.MULTILINE)


def is_released(course: Course, name: str) -> bool:
    return any(course.folder("release", name).glob("*.ipynb"))


def is_personal(course: Course, name: str) -> bool:
    """Whether each student has a handout of their own, of which `release/` holds a sample."""
    return (course.folder("source", name) / TEMPLATE).is_file()


def release(course: Course, name: str) -> None:
    """Have nbgrader make the handout, unless there is one."""
    if is_released(course, name):
        return
    command = ["nbgrader", "generate_assignment", "--no-db", f"--assignment={name}"]
    done = subprocess.run(
        [sys.executable, "-P", "-m", *command],
        cwd=course.root if (course.root / CONFIG_FILE).exists() else Path.cwd(),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode or not is_released(course, name):
        raise UserError(
            f"nbgrader could not make the handout, so {name} was not opened. It said:\n"
            f"{done.stderr[-1000:]}"
        )


def handout(course: Course, name: str) -> dict[str, Path]:
    """The released files by relative path, notebooks first. A link could lead to source/."""
    folder = course.folder("release", name).resolve()
    paths = sorted(folder.rglob("*"), key=lambda path: (path.suffix != ".ipynb", path))
    files = {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}
    return {
        relative: path
        for relative, path in files.items()
        if not is_clutter(relative) and path.resolve().is_relative_to(folder)
    }


def title(course: Course, name: str) -> str:
    """The first heading of the assignment's only notebook, or else the assignment's name."""
    notebooks = source_notebooks(course.folder("source", name))
    if len(notebooks) == 1:
        with suppress(OSError):
            return _heading(notebooks[0], notebooks[0].stat().st_ctime_ns) or name
    return name


@lru_cache(maxsize=256)
def _heading(path: Path, _version: int) -> str | None:
    with suppress(ValueError, LookupError, TypeError):  # grading says what is wrong with it
        for cell in json.loads(path.read_bytes())["cells"][:3]:
            plain = cell["cell_type"] == "markdown" and not cell["metadata"].get(
                "nbgrader", {}
            ).get("solution")
            if plain and (found := _TITLE.search("".join(cell["source"]))):
                return re.sub(r"[*`]|<[^<>]*>", "", found[1]).strip()
    return None
