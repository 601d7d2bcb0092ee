"""The health check, the log and the clean stop."""

import http.client
import logging
import shutil
import socket
from contextlib import closing, suppress
from types import SimpleNamespace
from urllib.parse import urlsplit
from uuid import uuid4

import pytest
import requests

from autograder.people.links import invite
from autograder.portal.logs import start_logging
from tests.support.portal import PAGE, ReleasedCourse, hidden_fields, running, until


def failing(portal):
    reply = portal.app.test_client().get("/health")
    found = {name for name, well in reply.json["checks"].items() if not well}
    assert (reply.status_code, reply.json["status"]) == ((503, "failing") if found else (200, "ok"))
    return found


def test_health_names_what_fails(portal, monkeypatch):
    assert failing(portal) == set()
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
        assert failing(portal) == {"disk"}
    portal.services.stop()
    until(lambda: failing(portal) == {"queue"})
    (portal.root / ".autograder/record.db").unlink()
    assert failing(portal) == {"database", "queue"}


@pytest.mark.parametrize(
    ("said", "secret"),
    [
        ("GET /signin?token={} failed", "a1" * 20),
        ("url: /callback?state=x&code={} (Caused by a timeout)", "SplxlOBeZQ"),
        ("The limit for {} is exceeded.", "a1" * 32),
        ("Authorization: Bearer {}", "2YotnFZFEjr1zCsicMWpAA"),
        ("Bad token {}.", "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln"),
        ("postgresql://grader:{}@db/ml", "hunter2"),
        ("grant_type=x&client_secret={}&scope=y", "hunter2"),
        ("{{'access_token': '{}'}}", "hunter2"),
        ("[SQL: INSERT]\n[parameters: ('{}', 1)]", "hunter2"),
    ],
)
def test_the_log_hides_secrets_also_in_tracebacks(said, secret, capsys, monkeypatch):
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    start_logging()
    text = said.format(secret)
    logging.getLogger("waitress").error("Why? %s", text, exc_info=ValueError(text))
    logged = capsys.readouterr().err
    assert secret not in logged
    assert logged.count("[hidden]") >= 2
    assert "ERROR Why? " in logged


def begin_upload(course, url, student):
    """Sends all but the last byte, which it returns with the connection."""
    with requests.Session() as browser:
        browser.get(invite(course.record(), [student], url, "dr")[student])
        fields = hidden_fields(browser.get(url + PAGE).text) | {"nonce": uuid4().hex}
        files = {"files": ("problem1.ipynb", course.notebook(essay=student))}
        sent = browser.prepare_request(requests.Request("POST", url + PAGE, None, files, fields))
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("POST", PAGE, sent.body[:-1], sent.headers)
    return connection, sent.body[-1:]


def refuses(url):
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", urlsplit(url).port)):
        return False
    return True


@pytest.mark.slow
def test_sigterm_answers_every_upload_that_has_begun(tmp_path):
    course = ReleasedCourse(tmp_path)
    students = [f"s{number:02}" for number in range(12)]  # more than there are threads
    with running(tmp_path, "serve", "--jobs", 1) as (server, url, _):
        assert requests.get(f"{url}/health").status_code == 200
        begun = [begin_upload(course, url, student) for student in students]
        server.terminate()
        until(lambda: refuses(url))
        for connection, rest in begun:
            connection.send(rest)
        for connection, _ in begun:
            with closing(connection):
                assert connection.getresponse().status == 303
        assert server.wait(120) == 0
    grades = course.record().grades("ps1")
    assert {key: len(each.attempts) for key, each in grades.items()} == dict.fromkeys(students, 1)
