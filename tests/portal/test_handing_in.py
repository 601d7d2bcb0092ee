from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from io import BytesIO
from threading import Event
from zipfile import ZipFile

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.model import Ungradable
from autograder.portal import students
from autograder.submissions.uploads import MAX_BYTES, named
from autograder.times import now
from tests.support.portal import PAGE, hidden_fields, until, words


def test_an_upload_is_kept_and_queued_and_then_published(idle):
    ana, content = idle.visitor("ana"), idle.notebook("vowels")
    address = ana.upload(content, "Copy of problem1 (2).ipynb").location
    assert (idle.root / "submitted/ana/ps1/problem1.ipynb").read_bytes() == content
    assert 'http-equiv="refresh"' in ana.get(address).text
    idle.services.start()
    idle.graded()
    assert "4 / 9 so far" in words(ana.get(address))
    assert idle.score("ana") == 4
    assert "Fix this first" in idle.page("ana")
    assert "9 of 10 attempts left" in words(ana.get(PAGE))
    assert ana.get(f"{address}/files").data == content


def test_in_a_rush_an_upload_leaves_its_views_for_later(idle, monkeypatch):
    record, turn = idle.services.record, Event()
    step = idle.services.queue.step
    monkeypatch.setattr(idle.services.queue, "step", lambda *given: turn.wait() and step(*given))
    for number in range(idle.pool.jobs + 1):
        idle.visitor(f"s{number}").upload(idle.notebook())
    monkeypatch.setattr(idle.services, "catch_up", lambda name: None)
    idle.services.start()
    until(lambda: idle.services.in_rush)
    idle.visitor("ana").upload(idle.notebook("vowels"))
    written = (idle.root / "submitted/ana").exists()
    monkeypatch.undo()
    turn.set()
    assert not written and record.grade("ps1", "ana").attempts
    idle.graded()
    assert idle.score("ana") == 4
    until(lambda: not idle.services.in_rush)


def test_a_spare_notebook_does_not_displace_the_one_of_the_right_name_in_a_zip(portal):
    packed = BytesIO()
    with ZipFile(packed, "w") as archive:
        archive.writestr("problem1.ipynb", portal.notebook())
    portal.upload("ana")
    for student, spare in {"ben": portal.notebook("vowels"), "cy": b'{"cells": ['}.items():
        files = [(BytesIO(packed.getvalue()), "work.zip"), (BytesIO(spare), "draft.ipynb")]
        assert portal.visitor(student).post(PAGE, files=files).status_code == 303
        portal.graded()
        score = portal.services.record.grade("ps1", student).score
        assert score.total == portal.score("ana")


def test_the_grade_command_finds_the_portals_work_up_to_date(portal, pool):
    portal.visitor("ana").upload(portal.notebook())
    portal.graded()
    summary = portal.grade(pool)["ana"]
    assert (summary.score, summary.fresh) == (6, False)


def test_an_unreadable_file_is_refused_with_its_cause_at_no_cost(idle):
    ana = idle.visitor("ana")
    for content, name, status, cause in [
        (idle.notebook()[:200], "problem1.ipynb", 400, "problem1.ipynb"),
        (b"", "problem1.ipynb", 400, "empty"),
        (b"%PDF-1.7", "<b>essay.pdf", 400, "only <b>essay.pdf"),
        (b"2000-01-01 00:00 UTC", "timestamp.txt", 400, "cannot be called"),
        (
            (idle.release / "problem1.ipynb").read_bytes(),
            "problem1.ipynb",
            400,
            "the handout as you",
        ),
        (b"", "", 400, "Choose your notebook"),
        (b" " * MAX_BYTES, "problem1.ipynb", 413, "over the limit"),
    ]:
        reply = ana.upload(content, name)
        assert (reply.status_code, cause in words(reply)) == (status, True), words(reply)
        assert "was not taken, and cost you no attempt" in words(reply)
    assert "10 of 10 attempts left" in words(ana.get(PAGE))
    assert not (idle.root / "submitted").exists()


@settings(derandomize=True, database=None, max_examples=100, deadline=None)
@given(st.text("a./\\\0\n é", max_size=8))
def test_a_file_name_stays_in_its_folder(path):
    try:
        (name,) = named([(path, b"")])
    except Ungradable:
        return
    assert name.isprintable() and "/" not in name and name not in ("", ".", "..")


def test_attempts_run_out_even_when_sent_at_once_and_return_after_a_day(idle, monkeypatch):
    idle.rules(attempts_a_day=2)
    tabs, content = [idle.visitor("ana") for _ in range(4)], idle.notebook()
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(lambda tab: tab.upload(content).status_code, tabs))
    assert sorted(replies) == [303, 303, 429, 429]
    assert 'type="file"' not in tabs[0].get(PAGE).text
    monkeypatch.setattr(students, "arrived", lambda: now() + timedelta(days=1))
    assert tabs[0].upload(content).status_code == 303


def test_a_form_that_is_sent_twice_is_one_attempt(idle):
    ana, content = idle.visitor("ana"), idle.notebook()
    fields = hidden_fields(ana.get(PAGE).text)
    places = [
        ana.client.post(PAGE, data=fields | {"files": (BytesIO(each), "problem1.ipynb")}).location
        for each in (content, content, idle.notebook("square"))
    ]
    assert places == ["/attempts/1", "/attempts/1", "/attempts/2"]


def test_refused_uploads_are_limited_too(idle, monkeypatch):
    monkeypatch.setattr(students, "UPLOADS_A_MINUTE", 2)
    ana = idle.visitor("ana")
    assert [ana.upload(b"x").status_code for _ in range(3)] == [400, 400, 429]


def test_one_student_cannot_hog_the_queue(idle):
    for student in ("ana", "ana", "ana", "ben", "cy"):
        idle.visitor(student).upload(idle.notebook())
    idle.services.start()
    idle.graded()
    order = [student for student in idle.pool.asked if student != "instructor"]
    assert sorted(order[:2]) == ["ana", "ben"]
    assert (len(order), order[-1]) == (5, "ana")


def test_broken_solutions_pause_the_queue_and_cost_nobody(idle):
    good, hers = idle.source.read_bytes(), idle.notebook()
    with idle.editing() as (cells, _):
        cells["square"].source = "import SECRET_MODULE\n" + cells["square"].source
    ana = idle.visitor("ana")
    address = ana.upload(hers).location
    idle.services.start()
    until(lambda: "paused" in ana.get(address).text)
    assert "SECRET_MODULE" not in ana.get(address).text
    assert "SECRET_MODULE" in idle.teacher.get("/teach/ps1").text
    idle.source.write_bytes(good)
    idle.teacher.post("/teach/ps1/regrade")
    idle.graded()
    assert idle.score("ana") == 6
    assert "paused" not in idle.teacher.get("/teach/ps1").text


@pytest.mark.parametrize("student", ["José Ñ", "a?b#c%2F", "<i>x"])
def test_any_valid_id_can_be_reached(idle, student):
    assert idle.visitor(student).upload(idle.notebook()).status_code == 303
    links = BeautifulSoup(idle.teacher.get("/teach/ps1").text, "html.parser")
    assert "Attempt 1" in words(idle.teacher.get(links.find("a", string=student)["href"]))


def test_the_late_penalty_is_shown_before_the_upload(idle):
    due = f"{now() - timedelta(hours=30):%Y-%m-%dT%H:%M}"
    idle.teacher.submit("/teach/ps1", "/deadline", due=due, zone="UTC", penalty="10")
    assert "An upload now loses 20% of its score." in words(idle.visitor("ana").get(PAGE))


def test_a_team_shares_attempts_and_the_grade_from_when_it_is_formed(portal):
    ana, ben, cy = map(portal.visitor, ("ana", "ben", "cy"))
    alone = portal.upload(ana, "median", essay="")
    roster = (BytesIO(b"id,team\nana,Red\nben,Red\ncy,\n"), "teams.csv")
    portal.teacher.post("/people/-/roster", roster=roster)
    together = portal.upload(ben, essay="")
    portal.mark("ana", "sketch", 1)
    assert portal.exported() == {"ana": 7, "ben": 7, "cy": "no submission"}
    assert "8 of 10 attempts left" in words(ana.get(PAGE))
    seen = [
        v.get(f"/attempts/{n}").status_code
        for v, n in ((ana, together), (ben, alone), (cy, together))
    ]
    assert seen == [200, 404, 404]

    portal.teacher.submit("/people/cy", "/cy", team_name="Red")
    portal.teacher.submit("/teach/ps1/students/ben", "/attempts", share=together)
    until(lambda: portal.exported() == {"ana": 7, "ben": 7, "cy": 7})
    portal.rules(teams="individual")
    assert portal.exported() == {"ana": "awaiting marks", "ben": 7, "cy": "no submission"}


def test_a_check_from_the_notebook_costs_no_attempt_and_has_its_own_limit(idle):
    idle.rules(checks_an_hour=2)
    ana = idle.visitor("ana")

    hers = ana.link.partition("token=")[2]

    def check(content, token=hers):
        headers = {"Authorization": f"Bearer {token}"}
        return idle.app.test_client().post(f"{PAGE}/check", data=content, headers=headers)

    report = check(idle.notebook("square", "vowels"))
    assert "Not handed in" in report.text and "Ice Age" not in report.text
    replies = [check(b"{"), check(b"{}", "wrong"), check(idle.notebook()), check(idle.notebook())]
    assert [(each.status_code, each.mimetype) for each in replies] == [
        *((400, "text/plain"), (401, "text/plain"), (200, "text/html"), (429, "text/plain"))
    ]
    assert "10 of 10 attempts left" in words(ana.get(PAGE))
    idle.rules(feedback="held", checks_an_hour=9)
    assert check(idle.notebook()).status_code == 403
