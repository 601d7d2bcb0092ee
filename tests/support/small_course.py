"""A plain nbgrader course that a test writes cell by cell, and gives straight to the judge."""

import json
import re
from textwrap import dedent

import pytest

from autograder.course import Course
from autograder.judge import grade
from autograder.judge.solutions import check_solutions
from autograder.model import Limits
from autograder.notebooks import answer_with, read_submission, solutions
from autograder.sandbox import Sandbox
from autograder.sandbox.session import NoSandbox


def cell(source, kind="code", name=None, tags=(), **flags):
    marks = {"grade": False, "solution": False, "locked": False, "task": False} | flags
    metadata = {"nbgrader": {"schema_version": 3, "grade_id": name} | marks} if name else {}
    made = {"cell_type": kind, "source": dedent(source).strip("\n"), "metadata": metadata}
    metadata |= {"tags": list(tags)} if tags else {}
    return made | ({"outputs": [], "execution_count": None} if kind == "code" else {})


def answer(name, source):
    return cell(source, name=name, solution=True)


def graded(name, source, hidden=None, **options):
    """A test cell, worth one point."""
    if hidden:
        source = f"{source}\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"
    return cell(source, name=name, grade=True, locked=True, points=1, **options)


def filled(cells, **answers):
    """The student's copy: no hidden tests, and these answers in place of the solutions."""
    copy = json.loads(json.dumps(cells))
    for each in copy:
        name = each["metadata"].get("nbgrader", {}).get("grade_id")
        text = dedent(answers.get(name, each["source"])).strip("\n")
        each["source"] = re.sub(r"(?s)\n?### BEGIN HIDDEN TESTS.*### END HIDDEN TESTS", "", text)
    return copy


def scores(result):
    assert result.status == "graded", result.message
    return {each.cell.grade_id: each.score for _, each in result.graded_cells()}


class SmallCourse:
    def __init__(self, root, cells, config=""):
        self.root, self.cells = root, cells
        self.write("nbgrader_config.py", f"c = get_config()\n{config}\n")
        self.write("source/ps1/p.ipynb", cells)

    def write(self, name, content):
        """Text, bytes, or a list of cells."""
        if isinstance(content, list):
            kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
            about = {"nbformat": 4, "nbformat_minor": 4, "metadata": {"kernelspec": kernel}}
            content = json.dumps(about | {"cells": content})
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    @property
    def assignment(self):
        return Course.open(self.root).assignment("ps1")

    def submission(self, cells=None, **answers):
        self.write("submitted/ana/ps1/p.ipynb", cells or filled(self.cells, **answers))
        return read_submission(self.root / "submitted/ana/ps1", "ana")

    def grade(self, sandbox, cells=None, **answers):
        return grade(self.assignment, self.submission(cells, **answers), sandbox)

    def prove(self, sandbox):
        """Grade the instructor's own solutions. Returns the warnings."""
        assignment = self.assignment
        own = answer_with(assignment, "instructor", solutions(assignment))
        return check_solutions(assignment, grade(assignment, own, sandbox))


@pytest.fixture(scope="session")
def landlock():
    with Sandbox(mode="landlock") as opened:
        try:
            opened.open({}, Limits()).close()
        except NoSandbox as error:
            pytest.skip(str(error))
        yield opened
