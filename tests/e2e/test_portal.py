"""`autograder serve` as a process, used through a browser and an HTTP client."""

import json
import subprocess
import sys

import requests

from autograder.portal.links import invite
from autograder.portal.site import Site
from tests.support.browser import fits_a_phone
from tests.support.plain_course import run
from tests.support.portal import PAGE, ReleasedCourse, hidden_fields, running, until

SERVE = ("serve", "--jobs", 1)


def test_a_student_and_an_instructor_with_no_javascript(tmp_path, browser):
    course = ReleasedCourse(tmp_path)
    (tmp_path / "mine.ipynb").write_bytes(course.notebook("vowels"))

    def visit(link):
        page = browser.new_context(java_script_enabled=False).new_page()
        page.set_default_timeout(120_000)
        page.goto(link)
        return page

    def follow(page, name, role="link"):
        with page.expect_navigation():
            page.get_by_role(role, name=name).first.press("Enter")
        assert fits_a_phone(page), page.url

    with running(tmp_path, *SERVE) as (_, url, _):
        printed = run(tmp_path, "autograder", "invite", "ana", "ben", "--url", url, "--json").stdout
        for link in json.loads(printed)["links"].values():
            student = visit(link)
            follow(student, "ps1")
            with student.expect_download() as download:
                student.get_by_role("link", name="problem1.ipynb").click()
            assert "YOUR CODE HERE" in download.value.path().read_text()
            student.get_by_label("Your notebook").set_input_files(tmp_path / "mine.ipynb")
            student.get_by_role("button", name="Hand in").press("Enter")
            assert student.locator(".total").inner_text() == "4 / 9 so far"
            assert fits_a_phone(student)

        teacher = visit(invite(course.course, ["dr"], url, instructor=True)["dr"])
        follow(teacher, "ps1")
        teacher.get_by_label("Due").fill("2001-01-01 12:00 Europe/Madrid")
        teacher.get_by_label("Penalty").fill("10")
        follow(teacher, "Save deadline", "button")
        follow(teacher, "essay")
        assert "The model answer." in teacher.locator("aside").inner_text()
        teacher.get_by_label("Mark").fill("1.5")
        teacher.keyboard.press("Tab")
        teacher.keyboard.type("Say why.")
        follow(teacher, "Save and next", "button")
        teacher.get_by_label("Mark").fill("1")
        teacher.get_by_label("Say why.").press("Space")
        follow(teacher, "Save and next", "button")
        assert "is marked" in teacher.get_by_role("status").inner_text()
        with teacher.expect_download() as download:
            teacher.get_by_role("link", name="Download grades").click()
        assert "ben,,,,awaiting marks,1,0,3,1," in download.value.path().read_text()
        follow(teacher, "Class report")
        follow(teacher, "ben")
        teacher.get_by_label("Until").fill("2010-01-01 12:00")
        follow(teacher, "Save extension", "button")

        student.reload()
        report = student.locator("main").inner_text()
        assert "Say why." in report
        assert "Your deadline was 1 Jan 2010, 12:00 CET" in report


def test_the_queue_and_the_sessions_outlive_kill_9(tmp_path):
    course = ReleasedCourse(tmp_path)
    attempts = Site(course.course).attempts
    scores = {"ana": 5, "ben": 4, "cy": 3, "di": 5, "ed": 4, "flo": 3}
    wrong = {5: "square", 4: "vowels", 3: "median"}
    with running(tmp_path, *SERVE) as (server, url, _):
        for student, link in invite(course.course, list(scores), url).items():
            client = requests.Session()
            client.trust_env = False
            client.get(link)
            fields = hidden_fields(client.get(url + PAGE).text)
            files = {"files": ("problem1.ipynb", course.notebook(wrong[scores[student]]))}
            assert client.post(url + PAGE, fields, files=files, allow_redirects=False).is_redirect
        server.kill()
    assert attempts.waiting()
    with running(tmp_path, *SERVE) as (_, url, _):
        until(lambda: not attempts.waiting())
        assert "Attempt&nbsp;1" in client.get(url + PAGE).text
        assert "already serving" in run(tmp_path, "autograder", *SERVE, status=1).stderr
    assert {student: course.score(student) for student in scores} == scores
    assert [each.runs_done for each in attempts.of("ps1")] == [1] * 6


def test_without_the_extra_serve_says_what_to_install(tmp_path):
    code = "import sys; sys.modules['flask'] = None; from autograder.__main__ import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "serve"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, "[portal]" in done.stderr) == (1, True)
