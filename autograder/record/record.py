"""A course together with its database."""

import threading
from collections.abc import Collection
from contextlib import AbstractContextManager, suppress
from typing import Any

from msgspec import structs
from sqlalchemy import Connection, insert, select, update

from autograder import times
from autograder.course import Course
from autograder.course.watching import AssignmentCache
from autograder.db import Database
from autograder.db import tables as t
from autograder.db.files import FileStore
from autograder.grades import Policy, StudentGrade, Work, grade_student
from autograder.model import Assignment, UserError
from autograder.record.reading import read_policy, read_work
from autograder.reports.diagnosis import Diagnosis

MAX_LISTED = 500  # ids in one query; for more, it is as quick to read the class


_NOBODY: dict[str, StudentGrade] = {}


def ids_to_list(students: Collection[str] | None) -> list[str] | None:
    """The ids for a query to name, or None if it should read the whole class."""
    return None if students is None or len(students) > MAX_LISTED else list(students)


class Record:
    """A course's database and stored files. Get one from `autograder.opening`.

    It is safe to share between threads. Here and in all that uses it, `name` is an assignment's.
    """

    def __init__(self, course: Course, database: Database) -> None:
        self.course = course
        self.database = database
        self.files = FileStore(course.state.folder / "files", shared=course.shared)
        self.assignments = AssignmentCache(course)
        self._grades: dict[str, tuple[str, int, dict[str, StudentGrade]]] = {}
        self.diagnoses: dict[int, tuple[int, Diagnosis]] = {}  # by submission, with the run's id
        # What this process has already done for each assignment as it is now.
        self.cells_written: dict[str, object] = {}
        self.lessons_read: dict[str, Assignment] = {}
        self._computing = threading.RLock()

    def reading(self) -> AbstractContextManager[Connection]:
        return self.database.transaction()

    def writing(self) -> AbstractContextManager[Connection]:
        return self.database.transaction(writes=True)

    def assignment(self, name: str) -> Assignment:
        return self.assignments.get(name)

    def policy(self, name: str) -> Policy:
        """The assignment's policy. Its fingerprint is empty, to spare reading the notebooks."""
        with self.reading() as db:
            return read_policy(db, self.course, name)

    def grade(self, name: str, student: str) -> StudentGrade:
        return self.grades_of(name, [student])[student]

    def grades_of(self, name: str, students: Collection[str]) -> dict[str, StudentGrade]:
        """A grade for each of these students, whether or not they have handed in."""
        with self.reading() as db:
            policy = read_policy(db, self.course, name)
            work = read_work(db, name, ids_to_list(students))
        if any(each.submissions for each in work.values()):
            policy = structs.replace(policy, fingerprint=self._fingerprint(name))
        return {
            each: grade_student(policy, work.get(each) or Work(student=each)) for each in students
        }

    def grades(self, name: str) -> dict[str, StudentGrade]:
        """The grades of everyone in the course with a submission or an extension, in order of id.

        The same dictionary comes back until something changes, and then only the grades that can
        have moved are computed again.
        """
        with self.reading() as db:
            revision = db.scalar(select(t.assignment.c.revision).filter_by(id=name)) or 0
        if not revision:
            return _NOBODY
        fingerprint = self._fingerprint(name)
        with self._computing:
            known, since, grades = self._grades.get(name, ("", 0, {}))
            if known != fingerprint:
                since, grades = 0, {}
            if since < revision:
                query = select(t.view.c.person, t.person.c.removed).join(t.person)
                with self.reading() as db:
                    changed = t.view.c.assignment == name, t.view.c.changed > since
                    removed = {row.person: row.removed for row in db.execute(query.where(*changed))}
                grades = grades | self.grades_of(name, removed)
                grades = {each: grades[each] for each in sorted(grades) if not removed.get(each)}
                self._grades[name] = fingerprint, revision, grades
            return grades

    def touch(self, name: str, students: Collection[str] | None = None) -> None:
        """Note that the grades of these students and their teams, or of all, may have moved.

        Every change to the record must call this. It is how `grades` knows what to compute again,
        and `views.publish` what to write.
        """
        with self.writing() as db:
            self.set(name, revision=t.assignment.c.revision + 1)
            revision = db.scalar(select(t.assignment.c.revision).filter_by(id=name))
            mine = t.view.c.assignment == name
            touched = update(t.view).values(changed=revision)
            if students is None:
                db.execute(touched.where(mine))
                return
            listed = list(students)
            for start in range(0, len(listed), MAX_LISTED):
                some = listed[start : start + MAX_LISTED]
                known = db.scalars(select(t.view.c.person).where(mine, t.view.c.person.in_(some)))
                if new := set(some) - set(known):
                    db.execute(
                        insert(t.view), [{"assignment": name, "person": each} for each in new]
                    )
                member = t.team_member.c
                teams = select(member.team).where(member.person.in_(some))
                mates = select(member.person).where(member.team.in_(teams))
                concerned = t.view.c.person.in_(some) | t.view.c.person.in_(mates)
                db.execute(touched.where(mine, concerned))

    def set(self, name: str, **values: Any) -> None:
        """Change an assignment's row, which is made when it is first needed."""
        with self.writing() as db:
            self.ensure(name)
            db.execute(update(t.assignment).filter_by(id=name).values(values))

    def ensure(self, name: str) -> None:
        """Make the assignment's row if it has none, so that other rows can refer to it."""
        with self.writing() as db:
            if db.scalar(select(t.assignment.c.id).filter_by(id=name)) is None:
                db.execute(insert(t.assignment), {"id": name})

    def log(
        self, author: str, text: str, name: str | None = None, person: str | None = None
    ) -> None:
        """Keep who changed what. `text` is a whole sentence."""
        row = {"assignment": name, "person": person, "text": text, "author": author}
        with self.writing() as db:
            if name:
                self.ensure(name)
            db.execute(insert(t.event), row | {"at": times.now()})

    def _fingerprint(self, name: str) -> str:
        """While the assignment cannot be read, no run is up to date."""
        with suppress(UserError):
            return self.assignment(name).fingerprint
        return ""
