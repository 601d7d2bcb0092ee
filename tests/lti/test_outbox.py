import json
import random
import socket
import threading
from datetime import datetime, timedelta

import pytest
from flask import request
from msgspec import structs

from autograder import people, times, views
from autograder.grades import Deadline, Extension
from autograder.lms.lti import client, courses, outbox, platforms
from autograder.people import identities
from autograder.record.settings import set_deadline, set_extension
from autograder.submissions.intake import set_withdrawn
from tests.support.lti import User, both
from tests.support.plain_course import run
from tests.support.portal import ReleasedCourse, until, words
from tests.support.workers import Remembering

pytestmark = pytest.mark.slow

HANDED_IN = "2026-03-02 10:00:00 UTC"


def finish(tool, *students):
    for student in students:
        tool.mark(student, "essay", 2)
        tool.mark(student, "sketch", 1)


@pytest.fixture(scope="module")
def template(tmp_path_factory, pool):
    """ana has 9 points and ben 8."""
    course = ReleasedCourse(tmp_path_factory.mktemp("marked"))
    course.hand_in("ana", timestamp=HANDED_IN)
    course.hand_in("ben", wrong=["square"], timestamp=HANDED_IN)
    course.grade(Remembering(pool))
    finish(course, "ana", "ben")
    return course


@pytest.fixture
def tool(tool, lms):
    lms.users |= {"a": User("Ana Alves", login="ana"), "b": User("Ben Berg", login="ben")}
    lms.add_column("ps1")
    return tool.link()


@both
def test_every_change_of_a_grade_is_sent_once(tool, lms):
    assert (tool.send(), tool.send(), lms.grades()) == (2, 0, {"a": 9, "b": 8})
    tool.mark("ben", "test_square", 1)  # an override
    assert (tool.send(), lms.grades()) == (1, {"a": 9, "b": 9})
    tool.formgrader("ana", "essay", 0.5)
    views.take_in(tool.record(), "ps1")  # as a running portal does every few seconds
    assert (tool.send(), lms.grades()) == (1, {"a": 7.5, "b": 9})
    set_deadline(tool.record(), "ps1", Deadline(due=datetime(2026, 3, 2), percent=10), "dr")
    assert tool.send() == 2
    assert lms.grades() == pytest.approx({"a": tool.exported()["ana"], "b": 8.1})


def test_in_canvas_only_new_work_spends_an_attempt(tool, lms):
    tool.send()
    tool.mark("ana", "essay", 1)
    tool.send()
    result = lms.results[1, "a"]
    assert (result.attempts, result.submitted) == (1, "2026-03-02T10:00:00.000+00:00")
    for day, wrong, points, attempts in [(3, "square", 7, 2), (4, "vowels", 6, 2)]:
        lms.attempts_allowed = 2
        tool.hand_in("ana", wrong=[wrong], timestamp=f"2026-03-0{day} 10:00:00 UTC")
        tool.grade(tool.pool)
        tool.mark("ana", "sketch", 1)
        tool.send()
        assert (result.points, result.attempts) == (points, attempts)


@both
def test_a_grade_that_is_not_final_is_never_sent_and_its_withdrawal_is_shown(tool, lms):
    tool.rules(feedback="held")
    assert (tool.send(), tool.states()["ana"]) == (0, f"not final: {outbox.HELD}")
    tool.rules(feedback="immediate")
    tool.hand_in("ben", essay="Other words.")
    assert (tool.send(), lms.grades()) == (1, {"a": 9})
    tool.grade(tool.pool)
    assert (tool.send(), tool.states()["ben"][:22]) == (0, "not final: resubmitted")

    with tool.editing() as (cells, _):
        cells["essay"].metadata.nbgrader.points = 3
    assert (tool.send(), tool.states()["ana"]) == (0, "withdrawn: out of date; grade it again")
    assert "Ana Alves none 9 Withdrawn out of date" in words(tool.teacher.get("/lms"))
    assert "cleared in the LMS: 1." in tool.press(clear="ps1", student="ana")
    assert (tool.send(), tool.send(), lms.grades()) == (1, 0, {"a": None})
    tool.grade(tool.pool)
    assert (tool.send(), lms.grades()) == (1, {"a": 8.1})  # 9 of 10, in a column of 9


def test_a_grade_that_is_held_while_others_are_being_sent_stays_here(tool, lms):
    lms.faults["stored"] = lambda: tool.record().set("ps1", feedback="held")
    assert (tool.send(), lms.grades()) == (1, {"a": 9})


def test_each_member_of_a_team_gets_its_grade(tool, lms):
    lms.users |= {"c": User("Cy", login="cy"), "d": User("Di", login="di")}
    tool.press(read="yes")
    people.enrol(tool.record(), {"cy": {"team_name": "x"}, "di": {"team_name": "x"}}, "dr")
    tool.launch("c").upload(tool.notebook("median"))
    tool.grade(tool.pool)
    finish(tool, "di")
    tool.send()
    assert lms.grades() == {"a": 9, "b": 8, "c": 6, "d": 6}


def test_each_of_two_linked_courses_gets_its_own_students_grades(tool, lms):
    ben = lms.users.pop("b")
    tool.press(read="yes")
    first = tool.linked
    lms.context, lms.users = "course-2", {"t": lms.users["t"], "b": ben}
    lms.columns = {2: lms.columns[1]}
    second = courses.linked(tool.link().record())[1]
    assert (outbox.send(tool.record(), second), lms.grades(2)) == (1, {"b": 8})
    assert (tool.linked.id, tool.states()) == (first.id, {"ana": "due"})


def test_grades_without_an_account_and_accounts_without_a_student_are_shown(tool, lms):
    tool.send()
    record = tool.record()
    people.remove(record, people.find(record, "ben"), "dr")
    identities.unlink(record, lms.issuer, "a", "dr")
    assert tool.states() == {
        "Ana Alves (ana)": "withdrawn: no longer joined to anyone here",
        "ana": "unreachable: not joined to a student of the LMS course",
        "ben": "withdrawn: removed from the course",
    }
    tool.press(join="yes", subject="a", person="ana")
    assert (tool.send(), tool.states()["ana"]) == (0, "sent")
    del lms.users["b"]
    tool.press(read="yes")
    assert tool.states() == {"ana": "sent"}


def test_a_restored_copy_sends_nothing_until_told_and_then_everything(tool, lms, tmp_path_factory):
    tool.send()
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    run(tool.root, "autograder", "backup", elsewhere / "course.backup")
    tool.mark("ana", "essay", 0)
    tool.send()
    restored = run(elsewhere, "autograder", "restore", "course.backup", "course")
    tool.root = elsewhere / "course"
    tool.restart()
    tool.mark("ben", "essay", 0)  # as someone might who only tries the copy
    tool.services.sender.step()
    assert lms.grades() == {"a": 7, "b": 8}
    page = words(tool.teacher.get("/lms"))
    assert ("restored from a backup" in page, "next try" in page) == (True, False)
    assert "autograder lti sync" in restored.stderr
    run(tool.root, "autograder", "lti", "sync")
    assert lms.grades() == {"a": 9, "b": 6}


@both
def test_grades_are_sent_again_when_the_column_gets_another_maximum(tool, lms):
    tool.send()
    lms.columns[1]["scoreMaximum"] = 90
    tool.press(read="yes")
    assert (tool.send(), lms.grades()) == (2, {"a": 90, "b": 80})
    tool.launch("a", assignment="ps1", item=1)
    tool.press(read="yes")
    assert tool.send() == 0


@both
def test_a_student_who_comes_back_gets_her_grade_again(tool, lms):
    tool.send()
    ana, _ = lms.users.pop("a"), lms.results.pop((1, "a"))  # Moodle deletes it
    tool.press(read="yes")
    lms.users["a"] = ana
    tool.press(read="yes")
    assert (tool.send(), lms.grades()) == (1, {"a": 9, "b": 8})


def test_best_attempts_extensions_and_withdrawals_reach_the_lms(tool, lms):
    record = tool.record()
    tool.hand_in("ben", timestamp="2026-03-04 10:00:00 UTC")
    tool.grade(tool.pool)
    finish(tool, "ben")
    tool.rules(counts="best")
    set_deadline(record, "ps1", Deadline(due=datetime(2026, 3, 3), percent=10), "dr")
    first, second = record.grade("ps1", "ben").attempts
    for change, points in [
        (lambda: None, 8),
        (lambda: set_extension(record, "ps1", "ben", Extension(seconds=2e5), "dr"), 9),
        (lambda: withdraw(tool, second), 8),
    ]:
        change()
        tool.send()
        assert lms.grades()["b"] == tool.exported()["ben"] == points
    withdraw(tool, first)
    assert (tool.send(), tool.states()["ben"]) == (0, "withdrawn: no submission")


def withdraw(tool, attempt):
    with tool.changing() as record:
        set_withdrawn(record, "ps1", attempt, True, "dr")


def test_a_broken_assignment_is_named_as_the_cause(tool, lms):
    tool.send()
    tool.source.write_text("{")
    assert "problem1.ipynb" in tool.states()["ana"]
    assert "problem1.ipynb" in run(tool.root, "autograder", "lti", "sync", status=1).stdout


def test_an_lms_that_is_down_is_tried_less_and_less_often(tool, lms, monkeypatch):
    clock, waits = [times.now()], []
    monkeypatch.setattr(times, "now", lambda: clock[0])
    lms.faults["scores"] = lambda: ("<h1>Bad gateway</h1>", 502)
    for _ in range(9):
        lms.asked.clear()
        assert (tool.send(), tool.send(), lms.asked.count("scores")) == (0, 0, 1)
        waits.append((tool.linked.retry - clock[0]).total_seconds())
        clock[0] = tool.linked.retry
    assert waits == [30, 60, 120, 240, 480, 960, 1920, 3600, 3600]
    assert "none is lost. The LMS at 127.0.0.1" in words(tool.teacher.get("/lms"))
    lms.faults.clear()
    assert (tool.send(), tool.linked.problem, lms.grades()) == (2, "", {"a": 9, "b": 8})


def test_errors_and_pages_lose_nothing_and_show_no_token(tool, lms, monkeypatch):
    def echo():
        return {"message": f"Bad {request.headers['Authorization']}"}, 401

    for endpoint, fault, cause in [
        ("token", lambda: "<html>Maintenance</html>", "not with an access token"),
        ("token", lambda: ["other"], "not with an access token"),
        ("token", lambda: ({"error": "invalid_client"}, 400), "“invalid_client”. Check that"),
        ("scores", lambda: "<html>Please sign in</html>", "a web page"),
        ("scores", lambda: ("", 302, {"Location": "/keys"}), "answered 302"),
        ("scores", echo, "answered 401, “Bad Bearer …”"),
        ("scores", lambda: ("", 429, {"Retry-After": "3000"}), "answered 429"),
    ]:
        lms.faults = {endpoint: fault}
        courses.change(tool.record(), tool.linked, tries=0)
        assert (tool.send(hurry=True), cause in tool.linked.problem) == (0, True), cause
    assert tool.linked.retry > times.now() + timedelta(seconds=2000)

    lms.faults.clear()
    with monkeypatch.context() as patch, socket.create_server(("127.0.0.1", 0)) as silent:
        patch.setattr(client, "SILENT_SECONDS", 0.1)
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        platforms.add(tool.record(), structs.replace(lms.as_platform(), token_url=address), "dr")
        assert (tool.send(hurry=True), "did not answer" in tool.linked.problem) == (0, True)
    platforms.add(tool.record(), lms.as_platform(), "dr")
    assert (tool.send(hurry=True), lms.grades()) == (2, {"a": 9, "b": 8})


def test_a_reply_that_drips_is_given_up(lms, monkeypatch):
    stop = threading.Event()
    lms.faults["keys"] = lambda: (b" " for _ in iter(lambda: stop.wait(0.01), True))
    monkeypatch.setattr(client, "REPLY_SECONDS", 0.1)
    with client.Session(local=True) as session, pytest.raises(client.LmsError, match="took over"):
        session.get(f"{lms.url}/keys")
    stop.set()


def test_an_expired_access_token_is_replaced(tool, lms):
    lms.faults["scores"] = lambda: ("", 401) if lms.asked.count("scores") == 2 else None
    assert tool.send() == 2


def test_one_students_failure_does_not_hold_up_the_others(tool, lms):
    lms.published = False
    assert (tool.send(), tool.send(), lms.asked.count("scores")) == (0, 0, 2)
    assert tool.states()["ben"].endswith("422, “This assignment is still unpublished”.")
    lms.published = True
    lms.faults["scores"] = lambda: ("", 500) if request.json["userId"] == "a" else None
    for _ in range(2):
        tool.send(hurry=True)
    assert lms.grades() == {"b": 8}


@both
def test_a_grade_that_was_changed_later_in_the_lms_is_reported(tool, lms):
    tool.send()
    lms.results[1, "a"].stamp += timedelta(days=1)
    tool.mark("ana", "essay", 1)
    assert (tool.send(), "timestamp" in tool.states()["ana"]) == (0, True)


@both
def test_a_grade_whose_answer_was_lost_is_put_right(tool, lms):
    tool.send()
    tool.mark("ana", "essay", 0)
    lms.faults["stored"] = lambda: ("", 504)
    assert (tool.send(), lms.grades()["a"]) == (0, 7)
    lms.faults.clear()
    tool.mark("ana", "essay", 2)  # back to what was last known to have arrived
    assert (tool.send(hurry=True), lms.grades()["a"]) == (1, 9)


@both
def test_columns_are_made_found_by_a_launch_and_dropped(tool, lms):
    tool.send()
    lms.columns.clear()
    assert "with no column there" in tool.press(read="yes")
    lms.columns[1] = {"scoreMaximum": 100}  # the LMS has kept no tag
    lms.columns[2] = {"scoreMaximum": 90}
    tool.launch("a", assignment="ps1", item=2)
    tool.press(read="yes")
    tool.send()
    assert lms.grades(2) == {"a": 90, "b": 80}
    lms.columns[2], lms.faults["items"] = (
        lms.columns[1],
        lambda: [] if request.method == "GET" else None,
    )
    tool.press(column="ps1")
    lms.faults.clear()
    assert (tool.send(), lms.grades(3)) == (2, {"a": 9, "b": 8})
    tool.press(column="ps1")
    assert len(lms.columns) == 3


@both
def test_the_lms_ends_with_what_export_writes_whatever_fails(tool, lms):
    draw = random.Random(lms.family)
    for _ in range(12):
        tool.mark(draw.choice(["ana", "ben"]), "essay", draw.choice([0, 1, 2, None]))
        endpoint, status = (
            draw.choice(["token", "scores", "stored", "none"]),
            draw.choice([500, 503]),
        )
        lms.faults = {endpoint: lambda status=status: ("", status)}
        sent, final = len(lms.scores), tool.exported()
        tool.send(hurry=True)
        for score in lms.scores[sent:]:
            assert score["scoreGiven"] == final[lms.users[score["userId"]].login]
    lms.faults.clear()
    finish(tool, "ana")
    tool.mark("ben", "essay", 1)
    tool.send(hurry=True)
    assert lms.grades() == {"a": tool.exported()["ana"], "b": tool.exported()["ben"]}


def test_on_postgresql(tool, lms, postgres):
    tool.configure(f"c.Autograder.db_url = {postgres()!r}")
    tool.restart()
    lms.users["c"] = User("Cy", login="cy")
    del lms.users["b"]
    tool.press(unlink="yes")
    assert tool.link().launch("c", assignment="ps1", item=1).reply.status_code == 200
    assert (tool.send(hurry=True), lms.grades()) == (1, {"a": 9})
    assert tool.services.record.database.file is None


def test_a_running_portal_sends_by_itself_and_flags_trouble(tool, lms):
    del lms.users["b"]
    tool.services.start()
    until(lambda: lms.grades() and tool.services.sender.needs_attention)
    assert "needs you" in tool.teacher.get("/").text


def test_the_commands(tool, lms):
    def lti(*arguments, status=0):
        return run(tool.root, "autograder", "lti", *arguments, status=status).stdout

    address = lti("register", "--url", "https://portal.example/ml")
    assert address.startswith("https://portal.example/ml/lti/register?code=")
    lms.published = False
    assert "still unpublished”: ana, ben" in lti("sync", status=1)
    lms.published = True
    [course] = json.loads(lti("sync", "--json"))["courses"]
    assert course["columns"][0]["counts"]["sent"] == 2
    tool.hand_in("ana", essay="Other words.")
    assert "Withdrawn, out of date; grade it again: ana (9 in the LMS)" in lti("status", status=1)
