"""`autograder serve` as a process, used through a browser and an HTTP client."""

import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from axe_playwright_python.sync_playwright import Axe

from autograder import times
from autograder.grading import runs
from autograder.opening import open_record
from autograder.people.links import invite
from autograder.record.views import unpublished
from tests.support.authored import AuthoredCourse
from tests.support.browser import fits_a_phone
from tests.support.plain_course import run
from tests.support.portal import PAGE, ReleasedCourse, hidden_fields, running, until
from tests.support.student_kernel import StudentKernel

SERVE = ("serve", "--jobs", 1)
RUBRIC = "The model answer.\n\n- [1.5] Names the cause.\n- [0.5] Is brief."


class Tab:
    """Used by keyboard alone. Each page must fit a phone, and with JavaScript pass axe-core."""

    def __init__(self, browser, link, script):
        self.page = browser.new_context(java_script_enabled=script).new_page()
        self.page.set_default_timeout(120_000)
        self.script, self.checked, self.complaints = script, set(), []
        self.page.on("pageerror", lambda error: self.complaints.append(error))
        self.page.goto(link)
        self.check()

    def check(self):
        page = self.page
        assert fits_a_phone(page), page.url
        assert not self.complaints
        if self.script and page.title() not in self.checked:
            self.checked.add(page.title())
            found = Axe().run(page)
            assert not found.violations_count, f"{page.url}\n{found.generate_report()}"

    def follow(self, name, role="link"):
        with self.page.expect_navigation():
            self.page.get_by_role(role, name=name).first.press("Enter")
        self.check()

    def press(self, name):
        self.follow(name, "button")

    def fill(self, label, text):
        self.page.get_by_label(label).first.fill(text)

    def download(self, name, role="link"):
        with self.page.expect_download() as download:
            self.page.get_by_role(role, name=name).first.press("Enter")
        return download.value.path().read_text("utf-8-sig")

    @property
    def text(self):
        return " ".join(self.page.locator("main").inner_text().split())


@pytest.mark.parametrize("script", [True, False])
def test_a_week_in_each_role(tmp_path, browser, script):
    course = ReleasedCourse(tmp_path)
    with course.editing() as (cells, _):
        cells["essay"].source = RUBRIC
    (tmp_path / "class.csv").write_text("id,name\nana,Ana Ruiz\nben,Ben Roe\ncy,Cy Kim\n")

    def link(*who):
        printed = run(tmp_path, "autograder", "invite", *who, "--url", url, "--json").stdout
        return json.loads(printed)["links"][who[0]]

    with running(tmp_path, *SERVE) as (_, url, _):
        teacher = Tab(browser, link("dr", "--instructor"), script)
        teacher.follow("People")
        teacher.page.get_by_label("Roster").set_input_files(tmp_path / "class.csv")
        teacher.press("Enrol")
        links = [
            row.split(",")[-1] for row in teacher.download("with no link", "button").split()[1:]
        ]
        teacher.follow("Ana Ruiz")
        teacher.follow("Assignments")
        teacher.follow("Problem set 1")
        teacher.fill("Due", "2001-01-01T12:00")
        teacher.fill("Time zone", "Europe/Nowhere")
        teacher.fill("Penalty", "0.001")
        teacher.press("Save deadline")
        assert "is not a time zone" in teacher.text
        teacher.fill("Time zone", "Europe/Madrid")
        teacher.press("Save deadline")

        for essay, address in zip(("Alone.", "The same.", "the same"), links, strict=True):
            (tmp_path / "mine.ipynb").write_bytes(course.notebook("vowels", essay=essay))
            student = Tab(browser, address, script)
            student.follow("Problem set 1")
            assert "YOUR CODE HERE" in student.download("problem1.ipynb")
            student.page.get_by_label("Your notebook").set_input_files(tmp_path / "mine.ipynb")
            student.page.get_by_role("button", name="Hand in").press("Enter")
            assert student.page.locator(".total").inner_text().endswith("/ 9 so far")
            student.check()

        marker = Tab(browser, link("ta", "--marker"), script)
        marker.follow("Problem set 1")
        marker.follow("All answers")
        marker.page.go_back()
        marker.follow("Rubric")
        marker.page.go_back()
        marker.follow("Mark in groups")
        marker.follow("2 answers")
        marker.page.get_by_label("Is brief.").press("Space")
        marker.fill("Comment", "Say why.")
        marker.press("Save for the ticked answers")
        marker.follow("Mark one at a time")
        assert "Alone." in marker.text and "Ana" not in marker.text
        if script:
            with marker.page.expect_navigation():
                for key in ("1", "2", "2", "Enter"):
                    marker.page.keyboard.press(key)
        else:
            marker.page.get_by_label("Names the cause.").press("Space")
            marker.press("Save and next")
        assert "is marked" in marker.text

        student.page.reload()
        assert "+0.5 Is brief. Say why." in student.text
        student.follow("Ask for a regrade")
        student.page.get_by_label("Question").select_option("problem1/test_vowels")
        student.fill("What should be", "It counts y too.")
        student.press("Send request")
        marker.follow("Requests")
        marker.follow("It counts y too.")
        marker.fill("Mark out of 2", "1")
        marker.fill("Reply", "Partly.")
        marker.press("Send reply")

        for name in ("Waiting", "Log", "Grades"):
            teacher.follow(name)
        teacher.follow("Assignments")
        teacher.follow("Problem set 1")
        teacher.follow("Class report")
        teacher.follow("Cy Kim")
        teacher.fill("Until", "2010-01-01T12:00")
        teacher.press("Save extension")
        teacher.follow("Problem set 1")
        table = teacher.download("Download grades")
        assert "ana,Ruiz,Ana,,awaiting marks,1,0,3,1.5," in table
        assert "cy,Kim,Cy,,awaiting marks,1,1,3,0.5," in table
        student.page.goto(f"{url}{PAGE}/report")
        assert (
            "Your deadline was 1 Jan 2010, 12:00 CET" in student.text and "Partly." in student.text
        )


def client_of(link):
    client = requests.Session()
    client.trust_env = False
    client.get(link)
    return client


def uploading(client, url, notebook):
    fields, files = (
        hidden_fields(client.get(url + PAGE).text),
        {"files": ("problem1.ipynb", notebook)},
    )
    return client.prepare_request(requests.Request("POST", url + PAGE, data=fields, files=files))


def unless_gone(signal):
    with suppress(psutil.NoSuchProcess):
        signal()


def test_the_queue_the_sessions_and_a_waiting_page_outlive_kill_9(tmp_path, browser):
    course = ReleasedCourse(tmp_path)
    record = course.record()
    scores = {"ana": 5, "ben": 4, "cy": 3, "di": 5, "ed": 4, "flo": 3}
    wrong = {5: "square", 4: "vowels", 3: "median"}
    slow = "import time\ntime.sleep(1)\ndef square(x): return x * x"
    with running(tmp_path, *SERVE) as (server, url, _), ExitStack() as afterwards:
        for student, link in invite(record, list(scores), url, "dr").items():
            if student == "flo":  # the workers stop here, so her work is still queued at the kill
                for child in psutil.Process(server.pid).children(recursive=True):
                    afterwards.callback(unless_gone, child.resume)
                    unless_gone(child.suspend)
            client, name = client_of(link), wrong[scores[student]]
            notebook = course.notebook(name, **({} if name == "square" else {"square": slow}))
            waiting = client.send(uploading(client, url, notebook), allow_redirects=False)
        tab = Tab(browser, link, True)
        tab.page.goto(url + waiting.headers["Location"])
        server.kill()
    assert runs.queued(record)
    tab.page.get_by_role("link", name="Assignments").focus()
    tab.page.get_by_text("is not answering").wait_for()
    assert tab.page.evaluate("document.activeElement.text") == "Assignments"
    tab.check()
    with running(tmp_path, *SERVE, port=urlsplit(url).port):
        assert tab.page.locator(".total").inner_text() == "3 / 9 so far"
        until(lambda: not runs.queued(record) and not unpublished(record, "ps1"))
        assert "already serving" in run(tmp_path, "autograder", *SERVE, status=1).stderr
    assert {student: course.score(student) for student in scores} == scores
    assert {len(each.attempts) for each in record.grades("ps1").values()} == {1}


def test_the_portal_goes_on_when_all_its_workers_are_killed(tmp_path):
    course = ReleasedCourse(tmp_path)
    record = course.record()
    slow = "import subprocess\nsubprocess.run(['sleep', '2'])\ndef square(x): return x * x"
    with running(tmp_path, *SERVE) as (server, url, _):
        client = client_of(invite(record, ["ana"], url, "dr")["ana"])
        client.send(uploading(client, url, course.notebook(square=slow)))
        family = psutil.Process(server.pid)
        until(lambda: "sleep" in [each.name() for each in family.children(recursive=True)])
        for child in family.children(recursive=True):
            unless_gone(child.kill)
        assert until(lambda: record.grade("ps1", "ana").score).total == 6


def test_an_upload_is_stamped_when_it_arrives_and_not_when_a_thread_is_free(tmp_path):
    course = ReleasedCourse(tmp_path)
    record = course.record()
    with running(tmp_path, *SERVE) as (_, url, _), ThreadPoolExecutor(12) as threads:
        links = invite(record, ["ana", "ben"], url, "dr")
        ana, ben = client_of(links["ana"]), client_of(links["ben"])
        upload = uploading(ana, url, course.notebook())
        with record.course.state.lock("views-ps1"):  # every thread of the server waits for this
            for _ in range(10):
                threads.submit(ben.get, url + PAGE)
            time.sleep(0.5)
            sent = threads.submit(ana.send, upload)
            time.sleep(2)
            freed = times.now()
        assert sent.result().ok
    assert record.grade("ps1", "ana").attempts[0].timing.received < freed


def test_a_notebook_checks_itself_from_a_real_kernel(tmp_path):
    course = AuthoredCourse(tmp_path)
    mine = tmp_path / "home/baskets.ipynb"
    shutil.copytree(course.release, mine.parent)
    with running(course.root, *SERVE) as (_, url, _), StudentKernel(mine) as kernel:
        run(course.root, "autograder", "open", "baskets")
        link = invite(open_record(course.root), ["ana"], url, "dr")["ana"]
        kernel.run_cell("autograder_check_my_work")
        kernel.run("def typical_basket(orders):\n    return 1")
        report = kernel.run("check_my_work()", link)[-1]["data"]["text/html"]
    assert "Not handed in" in report and "Fix this first" in report
    assert not open_record(course.root).grade("baskets", "ana").attempts


def test_without_the_extra_serve_says_what_to_install(tmp_path):
    code = "import sys; sys.modules['flask'] = None; from autograder.__main__ import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "serve"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, "[portal]" in done.stderr) == (1, True)
