"""The plain course behind a portal: in this process, or as `autograder serve`."""

import re
import subprocess
import time
from contextlib import contextmanager
from io import BytesIO

from bs4 import BeautifulSoup

from autograder.notebooks import answer_with, solutions, write_notebook
from autograder.portal.app import create_app
from autograder.portal.graders import Graders
from autograder.portal.links import invite
from autograder.portal.site import Site
from tests.support.awkward import QUESTIONS
from tests.support.plain_course import PlainCourse, command

PAGE = "/assignments/ps1"


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def hidden_fields(html):
    fields = BeautifulSoup(html, "html.parser").select("input[type=hidden]")
    return {field["name"]: field["value"] for field in fields}


def words(reply):
    return " ".join(BeautifulSoup(reply.text, "html.parser").main.get_text().split())


class ReleasedCourse(PlainCourse):
    def __init__(self, root, *settings):
        super().__init__(root, *settings)
        (self.source.parent / "data.csv").write_text("a\n1\n")
        self.course = self.open()
        self.assignment = self.course.assignment("ps1")
        self.release = root / "release/ps1"
        self.release.mkdir(parents=True)
        (self.release / "problem1.ipynb").write_bytes(write_notebook(self.assignment.notebooks[0]))
        (self.release / "data.csv").write_text("a\n1\n")

    def notebook(self, *wrong, essay="My own words."):
        answers = {name: QUESTIONS[name].define(QUESTIONS[name].flawed) for name in wrong}
        answers = solutions(self.assignment) | {"essay": essay} | answers
        return answer_with(self.assignment, "anyone", answers).files["problem1.ipynb"]

    def score(self, student):
        """As nbgrader reads it."""
        with self.gradebook() as gradebook:
            submission = gradebook.find_submission("ps1", student)
            return submission.score - submission.late_submission_penalty


class Portal(ReleasedCourse):
    def __init__(self, root, pool):
        super().__init__(root)
        self.site = Site(self.course)
        self.graders = Graders(self.site, pool)
        self.app = create_app(self.site, self.graders)
        self.teacher = self.visitor("teacher", instructor=True)

    def visitor(self, person, **role):
        visitor = Visitor(self.app.test_client())
        visitor.link = invite(self.course, [person], "http://localhost", **role)[person]
        visitor.get(visitor.link)
        return visitor

    def graded(self):
        until(lambda: not self.site.attempts.waiting())

    def rules(self, **rules):
        assert self.teacher.post("/teach/ps1/rules", **rules).status_code == 303


class Visitor:
    def __init__(self, client):
        self.client = client
        self.get = client.get

    def post(self, address, form="/", **fields):
        """Send these fields with the hidden ones of the page at `form`."""
        return self.client.post(address, data=hidden_fields(self.get(form).text) | fields)

    def upload(self, content, name="problem1.ipynb"):
        return self.post(PAGE, PAGE, files=(BytesIO(content), name))


@contextmanager
def running(root, *arguments):
    """Yields the process of a command that serves, its address, and all that it printed."""
    arguments = command("autograder", *arguments, "--port", 0)
    with subprocess.Popen(arguments, cwd=root, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed = ""
            while not (found := re.search(r"portal is at (\S+)\.", printed)):
                printed += (line := process.stdout.readline())
                assert line, printed
            yield process, found[1], printed
        finally:
            process.terminate()
