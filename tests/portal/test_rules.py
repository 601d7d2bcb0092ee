"""square is worth 1, vowels 2 and median 3; 3 more points wait for a marker."""

from datetime import datetime, timedelta

from typer.testing import CliRunner

from autograder.cli import app
from autograder.course import deadlines
from autograder.course.late import Policy, read_policy
from autograder.grading.placing import set_time
from autograder.portal.site import now
from tests.support.portal import PAGE, hidden_fields, until, words

ESSAY = "/teach/ps1/mark/problem1/essay?student=ana"


def hand_in(portal, visitor, *wrong, **more):
    assert visitor.upload(portal.notebook(*wrong, **more)).status_code == 303
    portal.graded()


def deadline(portal, due, **more):
    assert portal.teacher.post("/teach/ps1/deadline", due=f"{due} UTC", **more).status_code == 303


def test_the_latest_counts_until_the_rule_says_the_best(portal):
    ana = portal.visitor("ana")
    hand_in(portal, ana)
    hand_in(portal, ana, "median")
    assert portal.score("ana") == 3
    assert "6 / 9" in words(ana.get("/attempts/1"))
    portal.rules(counts="best")
    assert portal.score("ana") == 6
    assert (portal.root / "submitted/ana/ps1/problem1.ipynb").read_bytes() == portal.notebook()
    hand_in(portal, ana, essay="")
    assert words(ana.get(PAGE)).endswith("6 / 9 so far Counts"), "a tie keeps the written answer"


def test_the_best_is_chosen_after_lateness_and_follows_an_extension(portal):
    portal.rules(counts="best")
    ana = portal.visitor("ana")
    hand_in(portal, ana, "vowels")
    deadline(portal, now(), penalty=50)
    hand_in(portal, ana)
    assert portal.score("ana") == 4, "the late 6 is worth 3"
    assert "3 / 9" in words(ana.get("/attempts/2"))
    portal.teacher.post("/teach/ps1/students/ana/extension", until=f"{now() + timedelta(1)} UTC")
    assert portal.score("ana") == 6


def test_an_export_chooses_the_best_again_with_no_server(portal, monkeypatch):
    portal.rules(counts="best")
    ana = portal.visitor("ana")
    hand_in(portal, ana, "vowels")
    deadline(portal, now(), penalty=50)
    hand_in(portal, ana)
    portal.graders.stop()
    deadlines.extend(portal.course, "ps1", "ana", timedelta(1))
    monkeypatch.chdir(portal.root)
    assert ",1,2,3," in CliRunner().invoke(app, ["export", "ps1"]).stdout


def test_the_deadline_form_sets_and_clears_a_penalty_without_choosing_a_zone(idle):
    deadlines.set_due_date(idle.course, "ps1", datetime(2030, 1, 1))
    for typed, percent in (("10", 10), ("", None)):
        deadline(idle, "2030-01-01 00:00", penalty=typed)
        assert read_policy(idle.course.state, "ps1") == Policy(percent=percent)


def test_late_uploads_can_be_refused_but_for_an_extension(idle):
    idle.rules(late="refused")
    deadline(idle, "2001-01-01 12:00")
    ana = idle.visitor("ana")
    assert ana.upload(idle.notebook()).status_code == 403
    idle.teacher.post("/teach/ps1/students/ana/extension", until="2001-01-01 13:00 UTC")
    assert "Due 2001-01-01 13:00 UTC" in words(ana.get(PAGE))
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
        assert idle.teacher.post(f"/teach/ps1/{page}", **fields).status_code == 400
    assert "No deadline · your latest" in words(idle.visitor("ana").get(PAGE))


def test_a_regrade_reaches_uploads_and_other_submissions_and_keeps_marks(portal):
    portal.rules(counts="best")
    ana = portal.visitor("ana")
    hand_in(portal, ana, "square")
    hand_in(portal, ana, "vowels")
    portal.teacher.post(ESSAY, ESSAY, score="2")
    assert portal.score("ana") == 7
    portal.hand_in("ben")
    with portal.editing() as (cells, _):
        cells["test_square"].metadata.nbgrader.points = 10
    portal.teacher.post("/teach/ps1/regrade")
    portal.graded()
    assert portal.score("ana") == 15, "the second attempt is now the best"
    until(lambda: (portal.root / "feedback/ben/ps1/problem1.html").exists())
    assert portal.score("ben") == 15


def test_a_time_that_the_instructor_corrected_is_left_alone(portal):
    deadline(portal, "2001-01-02 12:00", penalty=50)
    hand_in(portal, portal.visitor("ana"))
    assert portal.score("ana") == 0
    set_time(portal.course, "ps1", "ana", datetime(2001, 1, 1))
    portal.teacher.post("/teach/ps1/regrade")
    portal.graded()
    assert portal.score("ana") == 6


def test_marking_refuses_bad_marks_and_answers_that_the_marker_has_not_read(portal):
    ana, teacher = portal.visitor("ana"), portal.teacher
    hand_in(portal, ana)
    for score in ("2.5", "-1", "nan", "two"):
        reply = teacher.post(ESSAY, ESSAY, score=score, comment="Keep me.")
        assert (reply.status_code, "Keep me." in reply.text) == (400, True)
    seen = hidden_fields(teacher.get(ESSAY).text)
    teacher.post(ESSAY, ESSAY, score="1.5", comment="Good.")
    assert portal.score("ana") == 7.5
    assert "Good." in portal.page("ana")
    hand_in(portal, ana, essay="Something else.")
    assert "handed in again" in words(teacher.get(ESSAY))
    assert "new answer" in words(teacher.client.post(ESSAY, data=seen | {"score": "2"}))
    assert portal.score("ana") == 7.5
    teacher.post(ESSAY, ESSAY, score="0")
    assert "handed in again" not in words(teacher.get(ESSAY))
    assert "Axes: 1 point" in words(teacher.get("/teach/ps1/mark/problem1/sketch"))
