"""Fill a new record from a course that release 0.1.0 stored. Nothing of that course is changed."""

from itertools import count

from sqlalchemy import insert

from autograder import people, times
from autograder.course.gradebook import DETAILS
from autograder.db import tables as t
from autograder.model import UserError
from autograder.record import Record
from autograder.upgrade.assignment import AUTHOR, AssignmentUpgrade
from autograder.upgrade.version1 import Version1
from autograder.views.course_rows import remember_people


def take_over(record: Record) -> None:
    """Call inside the transaction that makes the tables, so that all happens or nothing does."""
    course = record.course
    old = Version1(course.state)
    if (serving := course.state.try_lock("portal")) is None:
        raise UserError("A portal of release 0.1.0 is serving this course. Stop it, and try again.")
    try:
        if course.gradebook.is_empty() and old.assignments():
            raise UserError(
                f"The gradebook {course.gradebook.name} has been emptied, and held the course's "
                "marks. Restore it from a backup."
            )
        links, attempts = old.portal()
        with course.gradebook.open() as book, record.writing() as db:
            students = {key: row for key, row in book.students().items() if _is_id(key)}
            details = {key: dict(zip(DETAILS, row, strict=True)) for key, row in students.items()}
            people.enrol(record, details, AUTHOR)
            remember_people(record, dict(students))
            roles = {link.person: "student" for link in links}
            roles |= {link.person: "instructor" for link in links if link.instructor}
            people.enrol(record, {key: {"role": role} for key, role in roles.items()}, AUTHOR)
            for link in links:
                role = "instructor" if link.instructor else "student"
                db.execute(insert(t.link), {"id": link.digest, "person": link.person, "role": role})
            names = {*course.assignments(), *old.assignments(), *(a.assignment for a in attempts)}
            # Uploads keep their numbers, which are in the addresses of their reports.
            numbers = count(max((each.id for each in attempts), default=0) + 1)
            for name in sorted(names):
                own = [each for each in attempts if each.assignment == name]
                AssignmentUpgrade(record, old, book, name, numbers).run(own, times.now())
            record.database.renumber()
    finally:
        serving.release()


def _is_id(student: str) -> bool:
    try:
        people.check_id(student)
    except UserError:
        return False
    return True
