"""Start a course from the bundled labs, or an assignment from the template."""

import re
import shutil
from collections.abc import Container, Sequence
from pathlib import Path

from autograder import views
from autograder.authoring.adopting import Adopted, adopt
from autograder.authoring.build import build
from autograder.authoring.draft import record_path
from autograder.authoring.own_notebook import read_own
from autograder.authoring.source import LESSON
from autograder.course import Course
from autograder.course.config import BUTTONS, BUTTONS_FILE, CONFIG_FILE
from autograder.course.fingerprint import BUNDLED
from autograder.model import UserError
from autograder.opening import record_of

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
    """Write a course with the bundled labs, or `only` these. They come ready built."""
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
    record = record_of(course)
    for name in only or labs:
        _copy(BUNDLED / "source" / name, course.folder("source", name))
        _copy(BUNDLED / "release" / name, course.folder("release", name))
        built = record_path(course, name)
        built.parent.mkdir(exist_ok=True)
        shutil.copyfile(BUNDLED / built.relative_to(course.root), built)
        views.publish(record, name, students=())
    return course


def new_assignment(root: Path, name: str) -> Path:
    """Write and build `reference/NAME/`. A folder that is not a course yet becomes one."""
    course = _course_for(root, name)
    folder = _free_folder(course, name, in_use=False)
    _copy(TEMPLATE, folder)
    (folder.parent / "__init__.py").touch()
    build(course, name)
    return folder


def new_from_notebook(root: Path, name: str, notebook: Path) -> Adopted:
    """Copy the notebook to `reference/NAME/`, and build it if it has answers.

    It may be the one in `source/NAME/`, of an assignment that is already in use.
    """
    read_own(notebook)  # before the folder is made a course
    course = _course_for(root, name)
    in_use = notebook.suffix == ".ipynb" and (
        notebook.resolve().parent == course.folder("source", name).resolve()
    )
    folder = _free_folder(course, name, in_use=in_use)
    adopted = adopt(notebook, name, in_use=in_use)
    try:
        for relative, content in adopted.files.items():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / relative).write_bytes(content)
        (folder.parent / "__init__.py").touch()
        if adopted.answers:
            build(course, name)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)  # only copies, and the name is free again
        raise
    return adopted


def _course_for(root: Path, name: str) -> Course:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise UserError(
            f"{name!r} cannot name an assignment. Use up to 64 letters, digits, hyphens and "
            "underscores, starting with a letter."
        )
    if not (root / CONFIG_FILE).exists():
        if above := [each for each in root.parents if (each / CONFIG_FILE).exists()]:
            raise UserError(f"This folder is inside the course {above[0]}. Run the command there.")
        _start_course(root)
    return Course.open(root)


def _free_folder(course: Course, name: str, *, in_use: bool) -> Path:
    folder = course.root / "reference" / name
    built = () if in_use else (course.folder("source", name), course.folder("release", name))
    for taken in (folder, folder.with_name(f"{name}.py"), *built):
        if taken.exists():
            raise UserError(f"{taken} already exists. Choose another name.")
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
