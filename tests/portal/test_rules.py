"""square is worth 1, vowels 2 and median 3; 3 more points wait for a marker."""

from datetime import datetime, timedelta
from io import BytesIO

import pytest
from typer.testing import CliRunner

from autograder.cli import app
from autograder.grades import Deadline
from autograder.record.log import changes
from autograder.times import now
from tests.support.portal import PAGE, until, words

pytestmark = pytest.mark.slow

TEACH = "/teach/ps1"
ESSAY = "/teach/ps1/mark/problem1/essay?student=ana"


def deadline(portal, due, **more):
    assert portal.teacher.post("/teach/ps1/deadline", due=f"{due} UTC", **more).status_code == 303


def test_the_latest_counts_until_the_rule_says_the_best(portal):
    ana = portal.visitor("ana")
    portal.upload(ana)
    portal.upload(ana, "median")
    assert portal.score("ana") == 3
    assert "6 / 9" in words(ana.get("/attempts/1"))
    portal.rules(counts="best")
    assert portal.score("ana") == 6
    assert (portal.root / "submitted/ana/ps1/problem1.ipynb").read_bytes() == portal.notebook()
    portal.upload(ana, essay="")
    assert words(ana.get(PAGE)).endswith("6 / 9 so far Counts"), "a tie keeps the written answer"


def test_the_best_is_chosen_after_lateness_and_follows_an_extension(portal):
    portal.rules(counts="best")
    ana = portal.visitor("ana")
    portal.upload(ana, "vowels")
    deadline(portal, now(), penalty=50)
    portal.upload(ana)
    assert portal.score("ana") == 4, "the late 6 is worth 3"
    assert "3 / 9" in words(ana.get("/attempts/2"))
    portal.teacher.post("/teach/ps1/students/ana/extension", until=f"{now() + timedelta(1)} UTC")
    assert portal.score("ana") == 6


def test_an_export_chooses_the_best_again_with_no_server(portal, monkeypatch):
    portal.rules(counts="best")
    ana = portal.visitor("ana")
    portal.upload(ana, "vowels")
    deadline(portal, now(), penalty=50)
    portal.upload(ana)
    portal.services.stop()
    with portal.gradebook() as book:
        book.grant_extension("ps1", "ana", days=1)
    monkeypatch.chdir(portal.root)
    assert ",1,2,3," in CliRunner().invoke(app, ["export", "ps1"]).stdout


def test_the_deadline_form_sets_and_clears_a_penalty_without_choosing_a_zone(idle):
    with idle.gradebook() as book:
        book.update_or_create_assignment("ps1", duedate=datetime(2030, 1, 1))
    for typed, percent in (("10", 10), ("", None)):
        idle.teacher.submit(TEACH, "/deadline", penalty=typed)
        assert idle.record().policy("ps1").deadline == Deadline(
            due=datetime(2030, 1, 1), percent=percent
        )


def test_late_uploads_can_be_refused_but_for_an_extension(idle):
    idle.rules(late="refused")
    deadline(idle, "2001-01-01 12:00")
    ana = idle.visitor("ana")
    assert ana.post(PAGE, files=(BytesIO(idle.notebook()), "problem1.ipynb")).status_code == 403
    idle.teacher.post("/teach/ps1/students/ana/extension", days=0.5)
    assert "Due 2001-01-02 00:00 UTC" in words(ana.get(PAGE))
    deadline(idle, now() - timedelta(minutes=5))
    assert ana.upload(idle.notebook()).status_code == 303


def test_held_feedback_looks_the_same_whatever_the_score(portal):
    portal.rules(feedback="held", counts="best")
    ana = portal.visitor("ana")
    ana.upload(portal.notebook())
    ana.upload(portal.notebook("median"))
    addresses = ("/", PAGE, f"{PAGE}/report", "/attempts/1", "/attempts/2")
    before = [words(ana.get(address)) for address in addresses]
    portal.graded()
    assert [words(ana.get(address)) for address in addresses] == before
    assert not any("/ 9" in page or "Counts" in page for page in before)
    assert not list(portal.root.glob("feedback/**/*.html"))
    assert portal.score("ana") == 6
    portal.rules(feedback="immediate")
    assert "6 / 9" in words(ana.get("/"))
    assert "Nothing to fix" in portal.page("ana")


def test_bad_rules_and_dates_change_nothing(idle):
    for page, fields in [
        ("rules", {"attempts_a_day": "0"}),
        ("rules", {"counts": "worst"}),
        ("deadline", {"due": "2030-03-02 23:59"}),
        ("deadline", {"due": "2030-03-02 23:59 UTC", "penalty": "nan"}),
    ]:
        reply = idle.teacher.post(f"/teach/ps1/{page}", **fields)
        assert (reply.status_code, 'class="error"' in reply.text) == (400, True)
        assert page == "rules" or f'value="{fields["due"]}"' in reply.text
    assert "No deadline · your latest" in words(idle.visitor("ana").get(PAGE))


def test_a_regrade_reaches_uploads_and_other_submissions_and_keeps_marks(portal):
    portal.rules(counts="best")
    ana = portal.visitor("ana")
    portal.upload(ana, "square")
    portal.upload(ana, "vowels")
    portal.teacher.post(ESSAY, ESSAY, score="2")
    assert portal.score("ana") == 7, "the first attempt counts, and the second has the same essay"
    portal.hand_in("ben")
    with portal.editing() as (cells, _):
        cells["test_square"].metadata.nbgrader.points = 10
    portal.teacher.post("/teach/ps1/regrade")
    portal.graded()
    assert portal.score("ana") == 15, "the second attempt is now the best"
    until(lambda: (portal.root / "feedback/ben/ps1/problem1.html").exists())
    assert portal.score("ben") == 15


def test_an_attempt_keeps_its_own_marks_and_reaches_a_marker_if_it_could_be_the_best(portal):
    with portal.editing() as (cells, everything):
        cells["essay"].metadata.nbgrader.points = 4
        everything.remove(cells["sketch"])
    portal.rules(counts="best")
    for student, mark in (("ana", 4), ("ben", 1)):
        first = portal.upload(student, "vowels")
        portal.upload(student, essay="")
        assert portal.exported()[student] == "awaiting marks"
        form = portal.teacher.open_form("/teach/ps1/mark/problem1/essay")
        assert form(score=mark).location.endswith(f"after={first}")
    portal.upload("ana", "square", essay="")
    assert portal.exported() == {"ana": 8, "ben": 6}


def test_a_weaker_upload_does_not_replace_better_work_from_the_folder(portal):
    portal.rules(counts="best")
    portal.hand_in("ana", timestamp="2026-01-01 10:00:00 UTC")
    portal.upload("ana", "median")
    until(lambda: portal.record().grade("ps1", "ana").attempts[0].run)
    portal.graded()
    assert portal.score("ana") == 6


@pytest.mark.parametrize("where", ["page", "timestamp.txt"])
def test_a_corrected_time_outlives_the_next_upload_and_a_regrade(portal, where):
    portal.rules(counts="best")
    deadline(portal, "2001-01-02 12:00", penalty=50)
    portal.upload("ana")
    assert portal.score("ana") == 0
    if where == "page":
        portal.teacher.submit(f"{TEACH}/students/ana", "/received", received="2001-01-01T10:00")
    else:
        (portal.root / "submitted/ana/ps1/timestamp.txt").write_text("2001-01-01 10:00 UTC")
    portal.upload("ana", "square")
    portal.teacher.post(f"{TEACH}/regrade")
    portal.graded()
    assert portal.score("ana") == 6


def test_a_regrade_is_shown_and_outlives_a_restart(portal):
    for student in ("ana", "ben"):
        portal.upload(student, essay="")
    portal.services.stop()
    with portal.editing() as (cells, _):
        cells["test_square"].metadata.nbgrader.points = 10
    page = words(portal.teacher.get(TEACH))
    assert "Grades that are out of date: 2." in page and "2 students: out of date" in page
    assert "leaves out 2 students" in words(portal.teacher.get(f"{TEACH}/report"))
    portal.teacher.post(f"{TEACH}/regrade")
    portal.restart()
    assert "has done 0 of 2 submissions" in words(portal.teacher.get(TEACH))
    portal.services.start()
    portal.graded()
    assert words(portal.teacher.get(f"{TEACH}/regrade")).count("test_square went from 1 to 10") == 2
    assert "2 awaiting marks" in words(portal.teacher.get(f"{TEACH}/report"))


@pytest.mark.parametrize(
    ("page", "action", "first", "second", "shown"),
    [
        (
            TEACH,
            "/rules",
            {"feedback": "held"},
            {"counts": "best"},
            "Held until I release them Shown at once",
        ),
        (TEACH, "/deadline", {"penalty": "5"}, {"due": "2031-01-01T00:00"}, "loses 5%"),
        (f"{TEACH}/students/ana", "/extension", {"days": "2"}, {"days": "3"}, "runs for 2 days"),
        ("/people/ana", "/ana", {"team_name": "Red"}, {"email": "a@example.edu"}, "Team Red"),
    ],
)
def test_a_save_from_an_older_page_is_refused_and_shows_both(
    idle, page, action, first, second, shown
):
    idle.visitor("ana")
    deadline(idle, "2030-01-01 00:00")
    one, other = (idle.teacher.open_form(page, action) for _ in range(2))
    assert one(**first).status_code == 303
    saved = changes(idle.record(), count=99)
    refused = other(**second)
    assert (refused.status_code, shown in words(refused)) == (409, True)
    assert changes(idle.record(), count=99) == saved
