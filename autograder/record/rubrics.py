"""Rubric items, which come from the lesson and can be changed while marking."""

import math
from collections import defaultdict
from difflib import SequenceMatcher
from typing import Any

from sqlalchemy import insert, select, update

from autograder.db import tables as t
from autograder.grades import Key, Policy, RubricItem
from autograder.model import Assignment, UserError
from autograder.notebooks.rubric import rubric_items
from autograder.record.record import Record

LESSON = "the lesson"
MAX_ITEMS = 50  # for one question
MAX_TEXT = 1000
REWORDED = 0.8  # the share of its text that an item keeps, if its points change too


def items_of(policy: Policy, key: Key) -> list[RubricItem]:
    return [item for item in policy.items.values() if (item.notebook, item.cell) == key]


def describe_item(points: float, text: str) -> str:
    return f"{points:+g} “{text}”"


def add_item(record: Record, name: str, key: Key, points: float, text: str, author: str) -> None:
    _check(points, text)
    with record.writing() as db:
        if len(items_of(record.policy(name), key)) >= MAX_ITEMS:
            raise UserError(f"A question can have {MAX_ITEMS} rubric items. Remove one first.")
        row = {"assignment": name, "notebook": key[0], "cell": key[1]}
        record.log(author, f"{key[1]} has the new item {describe_item(points, text)}.", name)
        db.execute(insert(t.rubric_item), row | {"points": points, "text": text})


def change_item(
    record: Record, name: str, item: RubricItem, points: float, text: str, author: str
) -> None:
    """This changes every mark that uses the item."""
    _check(points, text)
    if (points, text) != (item.points, item.text):
        before, after = describe_item(item.points, item.text), describe_item(points, text)
        said = f"In {item.cell}, the item {before} was changed to {after}."
        _update(record, name, item.id, {"points": points, "text": text}, said, author)


def remove_item(record: Record, name: str, item: RubricItem, author: str) -> None:
    """The marks that used it lose its points."""
    said = f"In {item.cell}, the item {describe_item(item.points, item.text)} was removed."
    _update(record, name, item.id, {"removed": True}, said, author)


def take_in_lesson(record: Record, assignment: Assignment) -> None:
    """Follow what has changed in the lesson's items, and leave alone what markers have changed."""
    if record.lessons_read.get(assignment.name) is assignment:
        return
    lesson = {
        (notebook.name, cell.grade_id): [[points, text] for points, text in rubric_items(cell)]
        for notebook in assignment.notebooks
        for cell in notebook.cells
        if cell.role in ("written", "task") and cell.grade_id
    }
    query = select(t.rubric_item).filter_by(assignment=assignment.name).order_by("id")
    with record.writing() as db:
        rows: dict[Key, list[Any]] = defaultdict(list)
        names = {notebook.name for notebook in assignment.notebooks}
        for row in db.execute(query).all():
            key, same_id = (row.notebook, row.cell), [k for k in lesson if k[1] == row.cell]
            if row.notebook not in names and len(same_id) == 1:  # the notebook was renamed
                key = same_id[0]
                db.execute(update(t.rubric_item).filter_by(id=row.id).values(notebook=key[0]))
                record.touch(assignment.name)
            if row.in_lesson:
                rows[key].append(row)
        for key, items in lesson.items():
            _follow(record, assignment.name, key, rows[key], items)
    record.lessons_read[assignment.name] = assignment


def _follow(record: Record, name: str, key: Key, rows: list[Any], items: list[list[Any]]) -> None:
    pairs, new = [], []
    for item in items:
        if row := next((each for each in rows if each.in_lesson[1] == item[1]), None):
            rows.remove(row)
            pairs.append((row, item))
        else:
            new.append(item)
    for row, item in [*zip(rows, new, strict=True)] if len(rows) == len(new) else ():
        # It was reworded, unless it is another item in the same place, which nobody has ticked.
        points, text = row.in_lesson
        if points == item[0] or SequenceMatcher(None, text, item[1]).ratio() >= REWORDED:
            pairs.append((row, item))
            rows.remove(row)
            new.remove(item)
    with record.writing() as db:
        for row, (points, text) in pairs:
            if row.in_lesson != [points, text]:
                said = f"In {key[1]}, an item is now {describe_item(points, text)}."
                values = {"points": points, "text": text, "in_lesson": [points, text]}
                _update(record, name, row.id, values, said, LESSON)
        for row in rows:
            # An item that marks use stays, as nobody has decided what those marks should be now.
            used = (" " + t.mark.c["items"] + " ").contains(f" {row.id} ")
            unused = not db.scalar(select(t.mark.c.id).filter_by(assignment=name).where(used))
            values = {"in_lesson": None, "removed": unused or row.removed}
            db.execute(update(t.rubric_item).filter_by(id=row.id).values(values))
        for points, text in new:
            record.ensure(name)
            place = {"assignment": name, "notebook": key[0], "cell": key[1]}
            values = {"points": points, "text": text, "in_lesson": [points, text]}
            db.execute(insert(t.rubric_item), place | values)


def _update(
    record: Record, name: str, item: int, values: dict[str, Any], said: str, author: str
) -> None:
    with record.writing() as db:
        db.execute(update(t.rubric_item).filter_by(id=item).values(values))
        record.log(author, said, name)
        record.touch(name)


def _check(points: float, text: str) -> None:
    if not math.isfinite(points) or not 0 < len(text) <= MAX_TEXT or "\0" in text:
        raise UserError(f"Give the item its points, and a text of up to {MAX_TEXT:,} characters.")
