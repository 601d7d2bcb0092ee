"""A term of random events, with crashes, against a small model of what each grade should be."""

import csv
import io
import math
import os
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from sqlalchemy.engine import Connection

from autograder import people, views
from autograder.grades import Deadline, Extension, Rules
from autograder.grading.batch import grade_class
from autograder.lms import read_roster
from autograder.lms.exporting import export_grades
from autograder.lms.importing import import_class
from autograder.model import UserError
from autograder.record import settings as assignment
from autograder.record.marks import NewMark, add_marks
from autograder.submissions import intake, uploads
from tests.support.awkward_files import zipped
from tests.support.plain_course import PlainCourse
from tests.support.workers import Remembering

pytestmark = pytest.mark.slow

START = datetime(2030, 1, 1, 12)
STUDENTS = st.sampled_from(["ana", "bo"])
# The wrong answer, if any, and the essay. The essay is worth 2, and a blank one earns nothing.
WORK = st.tuples(st.sampled_from(["", "square", "median"]), st.sampled_from(["", "One.", "Two."]))
DAYS = st.integers(0, 3)
POINTS = st.sampled_from([0.5, 0, 2])


class Killed(BaseException):
    pass


@contextmanager
def killed_at(write):
    """Let that many commits and renames happen, and none after them."""
    left = [write]

    def dying(real):
        def step(*arguments, **options):
            left[0] -= 1
            if left[0] < 0:
                raise Killed
            return real(*arguments, **options)

        return step

    commit = mock.patch.object(Connection, "_commit_impl", dying(Connection._commit_impl))
    with commit, mock.patch("os.replace", dying(os.replace)), suppress(Killed):
        yield


@dataclass
class Attempt:
    wrong: str
    essay: str
    time: datetime


@dataclass
class Student:
    attempts: list[Attempt] = field(default_factory=list)
    marks: dict[str, float] = field(default_factory=dict)  # by the essay's text
    extension: datetime | timedelta = timedelta()


class Term(RuleBasedStateMachine):
    def __init__(self, workers, configure):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.course = PlainCourse(Path(self.scratch.name), *configure())
        with self.course.editing() as (named, cells):
            cells.remove(named["sketch"])
        self.notebook = cache(
            lambda wrong, essay: self.course.notebook(*filter(None, [wrong]), essay=essay)
        )
        self.workers, self.record = workers, self.course.record()
        self.students = {"ana": Student(), "bo": Student()}
        self.best, self.due, self.square, self.events = False, START, 1, 0
        self.graded, self.backup = True, None

    def teardown(self):
        self.record.database.close()
        self.scratch.cleanup()

    def totals(self, student, unmarked):
        own = self.students[student]
        due = (
            max(self.due, own.extension)
            if isinstance(own.extension, datetime)
            else self.due + own.extension
        )
        for each in own.attempts if self.best else own.attempts[-1:]:
            score = 2 + self.square * (each.wrong != "square") + 3 * (each.wrong != "median")
            score += own.marks.get(each.essay, unmarked) if each.essay else 0
            days = max(0, math.ceil((each.time - due) / timedelta(days=1)))
            yield round(score * (1 - days / 10), 4)

    def time(self, days):
        self.events += 1
        return START + timedelta(days=days, minutes=self.events - 600)

    def taken_in(self):
        views.take_in(self.record, "ps1")
        return self.record

    @initialize(best=st.booleans())
    def begin(self, best):
        people.enrol(self.record, {"ana": {}, "bo": {}}, "dr")
        assignment.set_opening(self.record, "ps1", datetime(2000, 1, 1), "dr")
        self.change_the_rule(best)
        self.move_the_deadline(0, False)

    @rule(
        student=STUDENTS,
        work=WORK,
        days=DAYS,
        way=st.sampled_from(["portal", "folder", "lms"]),
        then=st.sampled_from([0.5, 2, "grade", "wait"]),
    )
    def hand_in(self, student, work, days, way, then):
        time, notebook, root = self.time(days), self.notebook(*work), self.course.root
        notebook += b" " * self.events if way != "portal" else b""  # as a file saved afresh is
        if way == "portal":
            uploads.upload(self.taken_in(), "ps1", student, {"problem1.ipynb": notebook}, time, "")
            views.publish(self.record, "ps1")
        elif way == "folder":
            folder = root / "submitted" / student / "ps1"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "problem1.ipynb").write_bytes(notebook)
            (folder / "timestamp.txt").write_text(f"{time} UTC")
        else:
            (root / "roster.csv").write_text("Student,ID,SIS Login ID\nAna,1,ana\nBo,2,bo\n")
            name = f"{student}_{1 + (student == 'bo')}_{self.events}_problem1.ipynb"
            (root / "in.zip").write_bytes(zipped({name: notebook}))
            import_class(self.record, "ps1", root / "in.zip", read_roster(root / "roster.csv"))
            latest = self.record.grade("ps1", student).attempts[-1]
            intake.set_received(self.record, "ps1", latest, time, "dr")
        self.students[student].attempts.append(Attempt(*work, time))
        self.graded = False
        if then == "grade":
            self.grade(False)
        elif then != "wait":
            self.mark(student, then, way == "folder")

    @rule(student=STUDENTS, essays=st.permutations(["", "One.", "Two."]), first=POINTS)
    def revise(self, student, essays, first):
        """Marked work, and then another answer: this is where a mark can go astray."""
        self.hand_in(student, ("", essays[0]), 0, "portal", first)
        self.hand_in(student, ("", essays[1]), 0, "portal", "grade")

    @rule(student=STUDENTS, days=st.none() | DAYS)
    def withdraw_or_correct_the_time(self, student, days):
        attempts, own = self.taken_in().grade("ps1", student).attempts, self.students[student]
        if attempts and days is None:
            intake.set_withdrawn(self.record, "ps1", attempts[-1], True, "dr")
            own.attempts.pop()
        elif attempts:
            own.attempts[-1].time = self.time(days)
            intake.set_received(self.record, "ps1", attempts[-1], own.attempts[-1].time, "dr")
        views.publish(self.record, "ps1")
        self.graded = False

    @rule()
    def back_up_or_restore_the_gradebook(self):
        path = self.course.root / "gradebook.db"
        if not path.exists():
            return
        self.taken_in()
        backup, self.backup = self.backup, path.read_bytes()
        if backup:
            path.write_bytes(backup)
            try:
                self.taken_in()
            except UserError as error:
                assert "older copy" in str(error)
                path.unlink()
                self.grade(False)

    @rule(force=st.booleans())
    def grade(self, force):
        grade_class(self.record, "ps1", self.workers, force=force)
        self.graded = True

    @rule(student=STUDENTS, points=POINTS, in_formgrader=st.booleans())
    def mark(self, student, points, in_formgrader):
        """Whichever answer a marker is shown."""
        self.grade(False)
        path = self.course.root / "autograded" / student / "ps1/problem1.ipynb"
        essays = [each for each in ("One.", "Two.") if path.exists() and each in path.read_text()]
        if essays and in_formgrader:
            self.course.formgrader(student, "essay", points)
        elif essays:
            attempt = self.taken_in().grade("ps1", student).counting
            add_marks(
                self.record, "ps1", [(attempt, ("problem1", "essay"), NewMark(points=points))], "ta"
            )
        self.students[student].marks |= dict.fromkeys(essays, points)

    @rule(student=STUDENTS, days=DAYS, as_date=st.booleans())
    def extend(self, student, days, as_date):
        length = timedelta(days=days)
        given = (
            Extension(until=self.due + length)
            if as_date
            else Extension(seconds=length.total_seconds())
        )
        assignment.extend(self.taken_in(), "ps1", student, given, "dr")
        self.students[student].extension = self.due + length if as_date else length

    @rule(days=DAYS, in_formgrader=st.booleans())
    def move_the_deadline(self, days, in_formgrader):
        self.due = START + timedelta(days=days)
        if in_formgrader:
            with self.course.gradebook() as book:
                book.update_or_create_assignment("ps1", duedate=self.due)
        else:
            assignment.set_deadline(
                self.taken_in(), "ps1", Deadline(due=self.due, percent=10), "dr"
            )
            views.publish(self.record, "ps1")

    @rule(best=st.booleans())
    def change_the_rule(self, best):
        self.best, self.graded = best, False
        rules = Rules(counts="best" if best else "latest", attempts_a_day=1000)
        assignment.set_rules(self.taken_in(), "ps1", rules, "dr")

    @rule(points=st.sampled_from([1, 4]))
    def change_a_test(self, points):
        with self.course.editing() as (named, _):
            named["test_square"].metadata.nbgrader.points = self.square = points
        self.graded = False

    @rule(write=st.integers(0, 40))
    def crash(self, write):
        with killed_at(write):
            grade_class(self.record, "ps1", self.workers, force=True)
        self.record.database.close()
        self.record = self.course.record()

    @invariant()
    def every_exported_grade_is_right(self):
        table = export_grades(self.record, "ps1").data.decode("utf-8-sig")
        for row in csv.DictReader(io.StringIO(table)):
            least, most = (max(self.totals(row["student"], mark), default=None) for mark in (0, 2))
            if row["score"]:
                assert float(row["score"]) == least == most, row
            elif self.graded and least is not None:
                # On a tie, the marker may be shown an answer that cannot raise the grade.
                assert max(self.totals(row["student"], 2.01)) > least, row


def test_a_term(pool, databases, postgres):
    def configure():
        return [line.rpartition("= ")[0] + f"= {postgres()!r}" for line in databases]

    workers = Remembering(pool)
    quick = settings(
        max_examples=int(os.environ.get("AUTOGRADER_TEST_TERMS", 3 if databases else 12)),
        stateful_step_count=25,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Term(workers, configure), settings=quick)
