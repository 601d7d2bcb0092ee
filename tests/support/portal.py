"""The plain course behind a portal: in this process, or as `autograder serve`."""

import re
import subprocess
import time
from collections import defaultdict
from contextlib import contextmanager
from io import BytesIO
from uuid import uuid4

from bs4 import BeautifulSoup

from autograder import times
from autograder.grading import runs
from autograder.notebooks import write_notebook
from autograder.people.links import invite
from autograder.portal.app import create_app
from autograder.portal.services import Services
from autograder.record.settings import set_opening
from autograder.record.views import unpublished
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
    html = re.sub("</t[dh]>", r" \g<0>", reply.text)
    return " ".join(BeautifulSoup(html, "html.parser").main.get_text().split())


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
        set_opening(self.record(), "ps1", times.now(), "dr")

    def score(self, student):
        """As nbgrader reads it."""
        with self.gradebook() as gradebook:
            submission = gradebook.find_submission("ps1", student)
            return submission.score - submission.late_submission_penalty


class Portal(ReleasedCourse):
    def __init__(self, root, pool, *settings):
        super().__init__(root, *settings)
        self.pool = pool
        self.restart()

    def restart(self):
        self.services = Services(self.record(), self.pool)
        self.app = create_app(self.services)
        self.teacher = self.visitor("teacher", "instructor")

    def visitor(self, person, role=None):
        visitor = Visitor(self.app.test_client())
        record = self.services.record
        visitor.link = invite(record, [person], "http://localhost", "dr", role)[person]
        visitor.get(visitor.link)
        return visitor

    def graded(self):
        record = self.services.record
        until(lambda: not runs.queued(record) and not unpublished(record, "ps1"))

    def upload(self, student, *wrong, **answers):
        """Hand in and wait for the result. Returns the attempt's number."""
        visitor = self.visitor(student) if isinstance(student, str) else student
        reply = visitor.upload(self.notebook(*wrong, **answers))
        assert reply.status_code == 303, words(reply)
        self.graded()
        return int(reply.location.rpartition("/")[2])

    def rules(self, **rules):
        assert self.teacher.post("/teach/ps1/rules", **rules).status_code == 303


class Visitor:
    def __init__(self, client):
        self.client = client
        self.get = client.get

    def post(self, address, form="/", **fields):
        """Send these fields with the hidden ones of the page at `form`."""
        return self.client.post(address, data=hidden_fields(self.get(form).text) | fields)

    def submit(self, page, action=None, **fields):
        """Open the page, and send one of its forms as a browser would, with these changes."""
        return self.open_form(page, action)(**fields)

    def open_form(self, page, action=None):
        """The first form whose action ends so. Call the result to send it."""
        reply = self.get(page, follow_redirects=True)
        forms = BeautifulSoup(reply.text, "html.parser").select("form[method=post]")
        form = next(each for each in forms if each.get("action", "").endswith(action or ""))
        values = defaultdict(list)
        for each in form.select("input[name], textarea, select"):
            if each.name == "select":
                values[each["name"]] = (each.select_one("[selected]") or each.option)["value"]
            elif each.get("type") != "checkbox" or each.has_attr("checked"):
                values[each["name"]].append(each.get("value", each.text))
        address = form.get("action") or reply.request.full_path
        return lambda **fields: self.client.post(address, data=values | fields)

    def upload(self, content, name="problem1.ipynb"):
        return self.post(PAGE, "/", nonce=uuid4().hex, files=(BytesIO(content), name))


@contextmanager
def running(root, *arguments, port=0):
    """Yields the process of a command that serves, its address, and all that it printed."""
    arguments = command("autograder", *arguments, "--port", port)
    with subprocess.Popen(arguments, cwd=root, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed = ""
            while not (found := re.search(r"portal is at (\S+)\.", printed)):
                printed += (line := process.stdout.readline())
                assert line, printed
            yield process, found[1], printed
        finally:
            process.terminate()
