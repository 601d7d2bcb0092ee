"""Take in changes from the views, and write the views. Every step can be repeated after a crash."""

import logging
from collections import defaultdict
from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import Any

from autograder import people
from autograder.model import UserError
from autograder.record import Record
from autograder.record.rubrics import take_in_lesson
from autograder.record.views import read_views, save_views, unpublished
from autograder.submissions.inbox import Inbox
from autograder.views import course_rows, entries
from autograder.views.folders import write_folders
from autograder.views.submitted import place

log = logging.getLogger(__name__)
BATCH = 50  # students written under one lock, so that an upload never waits long for the lock


def lock(record: Record, name: str) -> AbstractContextManager[None]:
    return record.course.state.lock(f"views-{name}")


def take_in(
    record: Record,
    name: str,
    students: Collection[str] | None = None,
    *,
    folders: bool = True,
    quiet_for: float = 0,
) -> dict[str, str]:
    """Add to the record what people have changed in the gradebook and in `submitted/`.

    It looks at these students, or at all. Returns why each refused folder was refused.
    """
    inbox = Inbox(record, name)
    with lock(record, name):
        with course_rows.opened(record) as book:
            course_rows.take_in_due_date(record, book, name)
            course_rows.take_in_people(record, book, students)
        if folders:  # reading them can take long, so the gradebook is not kept locked
            inbox.take(students, quiet_for=quiet_for)
        with course_rows.opened(record) as book:
            entries.take_in(record, book, name, students)
    return inbox.refused


def publish_people(record: Record) -> None:
    """Take in the gradebook's students, and give it those whom it lacks."""
    with course_rows.opened(record) as book:
        course_rows.take_in_people(record, book, None)
        course_rows.write_people(record, book, None)


def publish(
    record: Record, name: str, students: Collection[str] | None = None, *, check: bool = False
) -> None:
    """Write the views that are behind the record, of these students or of all.

    `check` also looks at those that are not, in case something has deleted or overwritten them.
    """
    assignment = record.assignment(name)
    take_in_lesson(record, assignment)
    with lock(record, name), course_rows.opened(record) as book:
        course_rows.write_assignment(record, book, assignment)
    behind = sorted(read_views(record, name, students)) if check else unpublished(record, name)
    if students is not None:
        behind = sorted(set(students).intersection(behind))
    for start in range(0, len(behind), BATCH):
        with lock(record, name):
            _publish(record, name, behind[start : start + BATCH])


def _publish(record: Record, name: str, students: list[str]) -> None:
    changes: dict[str, dict[str, Any]] = defaultdict(dict)
    Inbox(record, name).take(students)
    try:
        with course_rows.opened(record) as book:
            course_rows.take_in_people(record, book, students)
            entries.take_in(record, book, name, students)
            # The views are read first, so a change that comes meanwhile is still to be published.
            views, enrolled = read_views(record, name, students), people.everyone(record, students)
            grades = record.grades_of(name, [s for s in students if not enrolled[s].removed])
            course_rows.write_people(record, book, grades)
            entries.write(record, book, name, grades, views)
        for student, grade in grades.items():
            try:
                if submitted := place(record, name, grade, views[student].submitted):
                    changes[student]["submitted"] = views[student].submitted = submitted
            except UserError as error:  # the record has the work, so the class can go on
                log.warning("%s", error)
        for student, fields in write_folders(record, name, grades, views, enrolled):
            changes[student] |= fields
        for student, view in views.items():
            if view.published != view.changed:
                changes[student]["published"] = view.changed
    finally:
        save_views(record, name, changes)
