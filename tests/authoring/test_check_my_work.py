"""The handout's call to the portal, from a real kernel."""

import html
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.authored import AuthoredCourse
from tests.support.student_kernel import StudentKernel

TOKEN = "s3cret.t0ken-_"
REPORT = '<h1>Your "report"</h1><a href="#first">é</a>'
SAVED = "def typical_basket(orders):\n    return 1"


class Portal(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.asked.append((self.path, dict(self.headers), body))
        status, kind, text = self.server.reply
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def portal():
    with HTTPServer(("127.0.0.1", 0), Portal) as server:
        server.asked, server.reply = [], (200, "text/html", REPORT)
        server.link = f"http://127.0.0.1:{server.server_port}/ml/signin?token={TOKEN}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    course = AuthoredCourse(tmp_path_factory.mktemp("course"))
    (course.release / "baskets.ipynb").write_bytes(course.notebook(typical_basket=SAVED))
    with StudentKernel(course.release / "baskets.ipynb") as kernel:
        yield kernel


@pytest.fixture
def kernel(started):
    started.run("%reset -f")
    started.run_cell("autograder_check_my_work")
    return started


def sources(asked):
    return ["".join(cell["source"]) for cell in json.loads(asked[2])["cells"]]


def test_the_report_is_shown_and_the_link_is_asked_for_once_and_never_shown(kernel, portal):
    outputs = kernel.run("check_my_work()", portal.link) + kernel.run("check_my_work()")
    assert kernel.prompts[-1]["password"]
    path, headers, body = portal.asked[1]
    assert (path, headers["Authorization"]) == ("/ml/assignments/baskets/check", f"Bearer {TOKEN}")
    assert headers["Content-Type"] == "application/x-ipynb+json" and SAVED in sources(
        portal.asked[1]
    )
    frame = outputs[-1]["data"]["text/html"]
    assert frame.startswith("<iframe sandbox ") and html.escape('Your "report"') in frame
    assert TOKEN not in json.dumps(outputs) + body.decode()


def test_code_that_was_run_but_not_saved_is_sent(kernel, portal):
    helper, answer = "def middle(v): return 2", "def typical_basket(orders): return middle(0)"
    for code in (SAVED, helper.replace("2", "3"), helper, answer):
        kernel.run(code)
    kernel.run("check_my_work()", portal.link)
    sent = sources(portal.asked[0])
    assert sent.index(helper) + 1 == sent.index(answer)
    assert SAVED not in sent and helper.replace("2", "3") not in sent


def test_colab_is_asked_for_the_notebook(kernel, portal):
    kernel.run(
        "import sys, types\n"
        "cells = [{'cell_type': 'code', 'source': ['live'], 'metadata': {}}]\n"
        "ask = lambda name, **_: {'get_ipynb': {'ipynb': {'cells': cells}}}[name]\n"
        "colab = types.SimpleNamespace(_message=types.SimpleNamespace(blocking_request=ask))\n"
        "sys.modules['google.colab'] = colab"
    )
    kernel.run("check_my_work()\ndel sys.modules['google.colab']", portal.link)
    assert sources(portal.asked[0]) == ["live"]


@pytest.mark.parametrize(
    ("reply", "said", "forgotten"),
    [
        ((429, "text/plain", "Wait a minute."), "Wait a minute.", False),
        ((401, "text/plain", "That link has expired."), "That link has expired.", True),
        ((302, "text/html", ""), "error 302", True),
        ((502, "text/html", "<h1>Bad gateway</h1>"), "error 502", True),
    ],
)
def test_a_refusal_is_one_sentence_and_no_redirect_is_followed(
    kernel, portal, reply, said, forgotten
):
    portal.reply = reply
    assert said in json.dumps(kernel.run("check_my_work()", portal.link))
    assert len(portal.asked) == 1
    assert ("Nothing was checked" in json.dumps(kernel.run("check_my_work()", ""))) == forgotten


@pytest.mark.parametrize("link", ["hello", f"file:///signin?token={TOKEN}"])
def test_what_is_no_link_is_refused_without_being_shown(kernel, link):
    said = json.dumps(kernel.run("check_my_work()", link))
    assert "not a sign-in link" in said and link not in said


def test_with_nobody_at_the_keyboard_it_does_nothing(kernel):
    assert "Nothing was checked" in json.dumps(kernel.run("check_my_work()"))
