"""A plain nbgrader course to grade: the awkward course's questions, and two for a person to mark.

square is worth 1, vowels 2 and median 3; `essay` is a written answer (2) and `sketch` a task (1).
"""

import csv
import io
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import nbformat
import nbgrader
from nbformat import v4
from nbgrader.api import Gradebook

from autograder import views
from autograder.course import Course
from autograder.grading.batch import grade_class
from autograder.lms.exporting import export_grades
from autograder.notebooks import answer_with, solutions
from autograder.opening import open_record
from autograder.record.marks import NewMark, add_marks
from tests.support.awkward import QUESTIONS, source_notebook

NBGRADER = Path(nbgrader.__file__).parent
SHIPPED_CONFIG = (Path(__file__).parents[2] / "nbgrader_config.py").read_text()


def marked_cell(grade_id, text, points, *, task=False):
    marks = {"schema_version": 3, "grade_id": grade_id, "points": points}
    flags = {"grade": not task, "solution": not task, "task": task, "locked": task}
    return v4.new_markdown_cell(text, metadata={"nbgrader": marks | flags})


class PlainCourse:
    def __init__(self, root, *settings):
        self.root = root
        self.source = root / "source/ps1/problem1.ipynb"
        self.source.parent.mkdir(parents=True)
        (root / "nbgrader_config.py").write_text("c = get_config()\n")
        self.configure(*settings)
        notebook = source_notebook()
        scheme = "Sketch it.\n=== BEGIN MARK SCHEME ===\nAxes: 1 point\n=== END MARK SCHEME ==="
        notebook.cells += [
            marked_cell("essay", "The model answer.", 2),
            marked_cell("sketch", scheme, 1, task=True),
        ]
        nbformat.write(notebook, self.source)

    def configure(self, *lines):
        with (self.root / "nbgrader_config.py").open("a") as file:
            file.writelines(f"{line}\n" for line in lines)

    def open(self):
        return Course.open(self.root)

    def record(self):
        """As a new command would find it."""
        return open_record(self.root)

    @contextmanager
    def changing(self):
        record = self.record()
        views.take_in(record, "ps1")
        yield record
        views.publish(record, "ps1")

    def mark(self, student, cell, points=None, **more):
        """Mark the attempt that counts."""
        with self.changing() as record:
            attempt, mark = record.grade("ps1", student).counting, NewMark(points=points, **more)
            add_marks(record, "ps1", [(attempt, ("problem1", cell), mark)], "tutor")

    def formgrader(self, student, cell, score=None, comment=None):
        """Save a mark as formgrader does."""
        with self.gradebook() as book:
            grade = book.find_grade(cell, "problem1", "ps1", student)
            grade.manual_score = score
            grade.needs_manual_grade = score is None and grade.auto_score is None
            if comment:
                book.find_comment(cell, "problem1", "ps1", student).manual_comment = comment
            book.db.commit()

    def exported(self):
        """Each student's final grade, or why there is none."""
        rows = csv.DictReader(
            io.StringIO(export_grades(self.record(), "ps1").data.decode("utf-8-sig"))
        )
        return {
            row["student"]: float(row["score"]) if row["score"] else row["status"] for row in rows
        }

    @contextmanager
    def editing(self):
        """Yields the source's cells by grade id, and the list of them."""
        notebook = nbformat.read(self.source, 4)
        named = {c.metadata.nbgrader.grade_id: c for c in notebook.cells if c.metadata}
        yield named, notebook.cells
        nbformat.write(notebook, self.source)

    def notebook(self, *wrong, essay="My own words.", **answers):
        """The right answers, but for those named."""
        assignment = self.open().assignment("ps1")
        answers |= {name: QUESTIONS[name].define(QUESTIONS[name].flawed) for name in wrong}
        answers = solutions(assignment) | {"essay": essay} | answers
        return answer_with(assignment, "anyone", answers).files["problem1.ipynb"]

    def hand_in(self, *students, wrong=(), timestamp=None, **answers):
        """Hand in the right answers, but for those named. Returns the last student's folder."""
        course, notebook = self.open(), self.notebook(*wrong, **answers)
        for student in students:
            folder = course.folder("submitted", "ps1", student)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "problem1.ipynb").write_bytes(notebook)
            if timestamp is not None:
                (folder / "timestamp.txt").write_text(timestamp)
        return folder

    def grade(self, pool, **options):
        return {each.student: each for each in grade_class(self.record(), "ps1", pool, **options)}

    def gradebook(self):
        """nbgrader's own view of it."""
        return Gradebook(self.open().directory.db_url)

    def page(self, student):
        return (self.root / "feedback" / student / "ps1/problem1.html").read_text()


def command(name, *arguments):
    return [str(Path(sys.executable).with_name(name)), *map(str, arguments)]


def run(root, name, *arguments, status=0, env=None):
    done = subprocess.run(
        command(name, *arguments), cwd=root, env=env, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == status, done.stderr
    return done


def grade_json(root, *arguments):
    document = json.loads(run(root, "autograder", "grade", *arguments, "--json").stdout)
    return {each["student"]: each for each in document["submissions"]}


def fresh(summaries):
    return {student for student, summary in summaries.items() if summary.fresh}
