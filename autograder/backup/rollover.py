"""Start another year's course. Only what is known to be teaching material is copied."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import structs
from sqlalchemy import insert, select

from autograder import views
from autograder.backup.archive import unpack
from autograder.backup.restoring import new_course, open_copy
from autograder.backup.saving import config_entries
from autograder.backup.tree import Item, Tree
from autograder.course import Course
from autograder.course.moving import (
    config_files,
    files_of_checks,
    folders_outside,
    settings_against_this_machine,
    shared_folders_of,
)
from autograder.course.state import FOLDER
from autograder.db import tables as t
from autograder.leaderboard.boards import boards, save_board
from autograder.model import UserError
from autograder.record import Record

_MATERIAL = ("reference", "autotests.yml", ".gitignore", "pyproject.toml", "requirements.txt")


class Rollover(NamedTuple):
    assignments: list[str]
    left: list[str]  # what else the course's folder has
    course_id: str | None  # if it had to change


def roll_over(record: Record, folder: Path) -> Rollover:
    course, tree = record.course, Tree(record.course)
    if folder.resolve().is_relative_to(course.root):
        raise UserError(
            f"{folder} is inside this course. Name a folder beside it, such as ../next."
        )
    items = list(tree.items(lambda name: name != FOLDER and not tree.is_view(name)))
    chosen = _chosen(items, set(_material(course, items)))
    # Under the same id, `nbgrader collect` would bring in last year's work.
    course_id = f"{course.directory.course_id}-{folder.resolve().name}"
    settings = {"CourseDirectory.course_id": repr(course_id)} if course.uses_exchange() else {}
    with new_course(folder) as draft:
        unpack(config_entries(course, settings | settings_against_this_machine(draft)), draft)
        unpack((entry for item in chosen for entry in item.entries()), draft)
    new = open_copy(folder)
    with closing(new.database):
        for name in (names := new.course.assignments()):
            _copy_rules(record, new, name)
            with suppress(UserError):  # it is as unfinished as it was
                views.publish(new, name)
    copied = {item.name for item in chosen}
    left = (item.name for item in items if "/" not in item.name and item.name not in copied)
    left = (name for name in left if not tree.leads_to_view(name))
    return Rollover(names, list(left), course_id if settings else None)


def _material(course: Course, items: list[Item]) -> Iterator[str]:
    yield from _MATERIAL
    outside, paths = folders_outside(course), shared_folders_of(course)
    for step in ("source", "release"):
        yield from [step] if step in outside else []
        paths += [course.root / getattr(course.directory, f"{step}_directory")]
        paths += [course.folder(step, name) for name in course.assignments()]
    around = (course.config.IncludeHeaderFooter.get(each) for each in ("header", "footer"))
    paths += [course.root / name for name in around if name]
    paths += files_of_checks(course)
    yield from (os.path.relpath(path, course.root) for path in paths)
    # The plug-ins, which the configuration names or has imported.
    words = re.findall(r"\w+", b" ".join(config_files(course.root, {}).values()).decode("latin-1"))
    modules = {*words, *sys.modules}
    for item in items:
        top = item.name.partition("/")[0]
        is_module = item.name in (top, f"{top}/__init__.py") and item.name.endswith(".py")
        if is_module and top.removesuffix(".py") in modules:
            yield top


def _chosen(items: list[Item], names: set[str]) -> list[Item]:
    """These, with what is in them, the folders above them, and whatever their links lead to."""
    while True:
        inside = tuple(f"{name}/" for name in names)
        above = {str(folder) for name in names for folder in Path(name).parents}
        chosen = [
            item for item in items if item.name in above or f"{item.name}/".startswith(inside)
        ]
        links = (Path(item.name).parent / item.target for item in chosen if item.target)
        targets = set(map(os.path.normpath, links))
        if targets <= names:
            return chosen
        names = names | targets


def _copy_rules(old: Record, new: Record, name: str) -> None:
    """With the late penalty, the rubric and the leaderboards, but no dates."""
    policy = old.policy(name)
    with old.reading() as db:
        rows = db.execute(select(t.rubric_item).filter_by(assignment=name).order_by("id")).all()
    with new.writing() as db:
        deadline = policy.deadline
        new.set(name, **structs.asdict(policy.rules), percent=deadline.percent, zone=deadline.zone)
        for board in boards(old, name):
            save_board(new, structs.replace(board, closed=None))
        for row in rows:
            db.execute(insert(t.rubric_item), {k: v for k, v in row._asdict().items() if k != "id"})
