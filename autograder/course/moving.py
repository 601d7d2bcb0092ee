"""The configuration for a copy of a course, which must never reach into the original."""

import ast
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from traitlets.config import Config

from autograder.course.config import (
    BUTTONS_FILE,
    CONFIG_FILE,
    Autograder,
    read_files,
    reading_config,
)
from autograder.course.course import STEPS, Course
from autograder.course.reference import used_files

Settings = dict[str, str]  # Python source, by a name such as Execute.timeout
_HERE = "str(Path(__file__).resolve().parent)"
_OWN = {
    "CourseDirectory.root": _HERE,
    "CourseDirectory.db_url": f'"sqlite:///" + {_HERE} + "/gradebook.db"',
    "Autograder.db_url": '""',
}
_HEADING = """

# This course is a copy. These lines keep it in its own folder and databases, and hold the
# settings that the original had from other files. They override the lines above.
from pathlib import Path

c = get_config()
"""


def folders_outside(course: Course) -> dict[str, Path]:
    """The folders, by step, that the configuration puts outside the course's own folder."""
    folders = {step: _folder(course, step) for step in STEPS}
    return {
        step: path.resolve()
        for step, path in folders.items()
        if not path.is_relative_to(course.root)
    }


def shared_folders_of(course: Course) -> list[Path]:
    names = Autograder(config=course.config).shared_folders
    return [Path(os.path.normpath(course.root / Path(name).expanduser())) for name in names]


def files_of_checks(course: Course) -> list[Path]:
    checked = course.root.glob("reference/*/checks.py")
    return sorted({path for checks in checked for path in used_files(checks.parent)})


def settings_of_copy(course: Course) -> tuple[Settings, list[str]]:
    """What a copy has to set, and the names of settings from other files that it cannot have."""
    with reading_config(course.root):
        own = dict(_flat(read_files([str(course.root)])))
    found = dict(_flat(course.config))
    if "CourseDirectory.root" not in own:
        del found["CourseDirectory.root"]  # we always set it
    settings, lost = {name: _OWN[name] for name in _OWN if name in found}, []
    for name in sorted(found.keys() - own.keys() - _OWN.keys()):
        try:
            ast.literal_eval(text := repr(found[name]))
            settings[name] = text
        except (ValueError, SyntaxError):
            lost.append(name)
    outside = folders_outside(course)
    for step in STEPS:
        inside = step if step in outside else _from_root(course, _folder(course, step))
        if inside != getattr(course.directory, f"{step}_directory"):
            settings[f"CourseDirectory.{step}_directory"] = repr(inside)
    shared = [_from_root(course, path) for path in shared_folders_of(course)]
    if shared != Autograder(config=course.config).shared_folders:
        settings["Autograder.shared_folders"] = repr(shared)
    return settings, lost


def settings_against_this_machine(folder: Path) -> Settings:
    """Settings that override any course or database named in this machine's Jupyter folders."""
    with reading_config(folder):
        found = dict(_flat(read_files(jupyter_config_path())))
    return {name: _OWN[name] for name in _OWN if name in found}


def config_files(folder: Path, settings: Mapping[str, str]) -> dict[str, bytes]:
    """The contents of a folder's configuration files, once they have these settings."""
    files = {CONFIG_FILE: b""}
    for name in (CONFIG_FILE, BUTTONS_FILE):
        with suppress(FileNotFoundError):
            files[name] = (folder / name).read_bytes()
    lines = "".join(f"c.{name} = {value}\n" for name, value in settings.items()).encode()
    if not files[CONFIG_FILE].endswith(lines):
        files[CONFIG_FILE] += _HEADING.encode() + lines
    if BUTTONS_FILE in files:  # which overrides the other
        sections = json.loads(files[BUTTONS_FILE])
        for section, key in (name.split(".", 1) for name in settings):
            if sections.get(section, {}).pop(key, None) is not None:
                files[BUTTONS_FILE] = json.dumps(sections, indent=2).encode()
    return files


def _folder(course: Course, step: str) -> Path:
    return Path(os.path.normpath(course.root / getattr(course.directory, f"{step}_directory")))


def _from_root(course: Course, path: Path) -> str:
    return str(path.relative_to(course.root) if path.is_relative_to(course.root) else path)


def _flat(config: Config, above: str = "") -> Iterator[tuple[str, object]]:
    for key, value in config.items():
        if isinstance(value, Config):
            yield from _flat(value, f"{above}{key}.")
        elif above:
            yield above + key, value
