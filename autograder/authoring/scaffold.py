"""Start a course from the bundled labs, or an assignment from the template."""

import re
import shutil
from collections.abc import Container, Sequence
from pathlib import Path

from autograder.authoring.build import build
from autograder.authoring.source import LESSON
from autograder.course import Course
from autograder.course.config import BUTTONS, BUTTONS_FILE, CONFIG_FILE
from autograder.course.fingerprint import BUNDLED
from autograder.model import UserError

TEMPLATE = Path(__file__).with_name("template")
GITIGNORE = """\
# The course's secret, its gradebook and students' work
/.autograder/
/gradebook.db*
/submitted/
/autograded/
/feedback/
/.venv/
__pycache__/
.ipynb_checkpoints/
"""


def bundled_labs() -> list[str]:
    return sorted(path.parent.name for path in BUNDLED.glob(f"reference/*/{LESSON}"))


def init_course(root: Path, only: Sequence[str] = ()) -> Course:
    """Write a course with the bundled labs, or `only` these, and build it."""
    labs = bundled_labs()
    if unknown := set(only) - set(labs):
        raise UserError(f"No bundled lab is called {min(unknown)!r}. There are: {', '.join(labs)}.")
    if root.exists() and not root.is_dir():
        raise UserError(f"{root} is a file. Name a new or empty folder.")
    for name in (CONFIG_FILE, "reference", "source", "release"):
        if (root / name).exists():
            raise UserError(f"{root} already has {name}. Name a new or empty folder.")
    left_out = set(labs) - set(only or labs)
    # Where there is an exchange, students have accounts on this machine.
    root.mkdir(0o700, parents=True, exist_ok=True)
    _copy(BUNDLED / "reference", root / "reference", left_out)
    _start_course(root)
    course = Course.open(root)
    for name in only or labs:
        build(course, name)
    return course


def new_assignment(root: Path, name: str) -> Path:
    """Write and build `reference/NAME/`. A folder that is not a course yet becomes one."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise UserError(
            f"{name!r} cannot name an assignment. Use up to 64 letters, digits, hyphens and "
            "underscores, starting with a letter."
        )
    if not (root / CONFIG_FILE).exists():
        if above := [each for each in root.parents if (each / CONFIG_FILE).exists()]:
            raise UserError(f"This folder is inside the course {above[0]}. Run the command there.")
        _start_course(root)
    course = Course.open(root)
    folder = course.root / "reference" / name
    module = folder.with_name(f"{name}.py")
    for taken in (folder, module, course.folder("source", name), course.folder("release", name)):
        if taken.exists():
            raise UserError(f"{taken} already exists. Choose another name.")
    _copy(TEMPLATE, folder)
    (folder.parent / "__init__.py").touch()
    build(course, name)
    return folder


def _start_course(root: Path) -> None:
    shutil.copyfile(BUNDLED / CONFIG_FILE, root / CONFIG_FILE)
    if not (root / BUTTONS_FILE).exists():
        (root / BUTTONS_FILE).write_text(BUTTONS)
    ignore = root / ".gitignore"
    theirs = ignore.read_bytes().rstrip(b"\n") + b"\n\n" if ignore.exists() else b""
    ignore.write_bytes(theirs + GITIGNORE.encode())


def _copy(origin: Path, target: Path, left_out: Container[str] = ()) -> None:
    """Contents only: an installed package may be read-only, and the copy is for editing."""
    for path in sorted(origin.rglob("*")):
        parts = path.relative_to(origin).parts
        if path.is_file() and parts[0] not in left_out and "__pycache__" not in parts:
            target.joinpath(*parts).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target.joinpath(*parts))
