"""square is worth 1, vowels 2 and median 3; the essay is worth 2 and the sketch 1."""

import re
from datetime import timedelta

import pytest
from bs4 import BeautifulSoup

from autograder import people, times
from autograder.marking import requests
from tests.support.portal import PAGE, until, words

ESSAY = "/teach/ps1/mark/problem1/essay"
RUBRIC = "The model answer.\n\n- [1.5] Names the cause.\n- [0.5] Is brief.\n- [-1] Is wrong."


@pytest.fixture
def ta(portal):
    return portal.visitor("ta", "marker")


def with_rubric(portal, text=RUBRIC):
    with portal.editing() as (cells, _):
        cells["essay"].source = text


def items(visitor, address):
    page = BeautifulSoup(visitor.get(address).text, "html.parser")
    return [each["value"] for each in page.select("[name=items]")]


def essay(portal, student):
    return portal.record().grade("ps1", student).score.scores["problem1", "essay"]


def test_sharing_work_with_a_new_team_does_not_bring_back_a_replaced_mark(portal):
    def team(**names):
        people.enrol(portal.record(), {k: {"team_name": v} for k, v in names.items()}, "dr")

    for name, points in (("", 1), ("Red", 2)):
        team(ana=name, ben=name)
        number = portal.upload("ana")
        portal.teacher.submit(f"{ESSAY}?answer={number}", score=str(points))
    team(ana="")
    alone = portal.upload("ana")
    assert essay(portal, "ana") == 2
    team(ana="Blue", cy="Blue")
    portal.teacher.submit("/teach/ps1/students/ana", "/attempts", share=alone)
    until(lambda: portal.record().grade("ps1", "cy").up_to_date)
    assert [essay(portal, each) for each in ("ana", "ben", "cy")] == [2, 2, 2]


def test_bad_marks_are_refused_and_keep_what_was_typed(portal, ta):
    portal.upload("ana")
    for score in ("2.5", "-1", "nan", "two", ""):
        reply = ta.submit(ESSAY, score=score, comment="Keep me.")
        assert (reply.status_code, "Keep me." in reply.text) == (400, True)
    ta.submit(ESSAY, score="1.5", comment="Good.")
    assert (portal.score("ana"), "Good." in portal.page("ana")) == (7.5, True)
    assert "Axes: 1 point" in words(ta.get("/teach/ps1/mark/problem1/sketch?answer=1"))


def test_a_mark_stays_with_the_answer_that_was_read(portal, ta):
    portal.upload("ana")
    send = ta.open_form(ESSAY)
    portal.upload("ana", essay="Something else.")
    send(score="2", comment="Good.")
    assert portal.score("ana") == 6
    assert "this one differs from it" in words(ta.get(ESSAY, follow_redirects=True))


@pytest.mark.parametrize("other", ["portal", "formgrader"])
def test_the_second_of_two_marks_is_refused_and_shows_both(portal, ta, other):
    portal.upload("ana")
    send = ta.open_form(ESSAY)
    if other == "portal":
        portal.teacher.submit(f"{ESSAY}?answer=1", score="2", comment="First.")
    else:
        portal.formgrader("ana", "essay", 2, "First.")
    refused = send(score="0.5", comment="Second.")
    assert refused.status_code == 409
    assert "Mark 2 of 2 0.5 of 2 Comment First. Second." in words(refused)
    assert essay(portal, "ana") == 2
    seen = re.search(r'name="mark_seen"[^>]* value="(\w+)"', refused.text)[1]
    assert send(score="0.5", mark_seen=seen).status_code == 303
    assert essay(portal, "ana") == 0.5


def test_two_markers_are_never_given_the_same_answer(portal, ta):
    for student in ("ana", "ben", "cy"):
        portal.upload(student)
    markers = [ta, *(portal.visitor(name, "marker") for name in ("tb", "tc", "td"))]
    given = [each.get(ESSAY).location for each in markers]
    assert len(set(given[:3])) == 3 and given[3] == "/teach/ps1/mark"
    assert ta.get(ESSAY).location == given[0]
    assert "ta is marking this answer now" in words(markers[1].get(given[0]))
    assert "There is no group" in words(markers[3].get(f"{ESSAY}/groups"))


def test_a_marker_learns_no_name_unless_the_rules_say_so_and_overrules_nothing(portal, ta):
    people.enrol(portal.record(), {"quixote": {"last_name": "Quijano"}}, "dr")
    portal.upload("quixote", "square")
    portal.visitor("quixote").submit(f"{PAGE}/regrade", reason="Please.")
    pages = [
        "/",
        "/teach/ps1/mark",
        ESSAY,
        f"{ESSAY}/all",
        "/teach/ps1/work/1",
        "/requests",
        "/requests/1",
    ]
    for address in pages:
        reply = ta.get(address, follow_redirects=True)
        assert (reply.status_code, re.search("quixote|Quijano", reply.text)) == (200, None)
    assert ta.get(f"{ESSAY}?student=quixote").status_code == 404
    test = "/teach/ps1/mark/problem1/test_square"
    assert ta.post(f"{test}?answer=1", score="1", comment="Why.").status_code == 404
    assert ta.post(f"{test}/groups/1", answers="1", score="1", comment="Why.").status_code == 404
    portal.rules(marking="named")
    assert "Quijano" in words(ta.get(f"{ESSAY}?answer=1"))


def test_changing_an_item_changes_every_mark_that_uses_it(portal, ta):
    with_rubric(portal)
    for student in ("ana", "ben", "cy"):
        portal.upload(student)
    cause, brief, wrong = items(ta, f"{ESSAY}?answer=1")
    for answer, ticked in enumerate(([cause, brief], [cause], [brief, wrong]), 1):
        assert ta.submit(f"{ESSAY}?answer={answer}", items=ticked).status_code == 303
    assert [essay(portal, each) for each in ("ana", "ben", "cy")] == [2, 1.5, 0]

    older = ta.open_form(f"{ESSAY}/rubric")
    ta.submit(f"{ESSAY}/rubric", points="1", text="Names the leak.")
    assert older(points="0.25").status_code == 409
    assert [portal.score(each) for each in ("ana", "ben", "cy")] == [7.5, 7, 6]
    assert "+1  Names the leak." in portal.page("ben")

    with_rubric(portal, RUBRIC.replace("[0.5]", "[0.25]") + "\n- [0.25] Is kind.")
    assert len(items(ta, f"{ESSAY}?answer=1")) == 4
    assert essay(portal, "ana") == 1.25, "the lesson's change, and the marker's too"
    assert (
        "ta" in words(portal.teacher.get("/log")) and portal.exported()["ana"] == "awaiting marks"
    )


def test_every_comment_can_be_reused(portal, ta):
    portal.upload("ana")
    portal.upload("ben")
    ta.submit(ESSAY, score="1", comment="\n".join(f"Remark {n}." for n in range(40)))
    assert "Remark 39." in words(ta.get(ESSAY, follow_redirects=True))
    ta.submit(ESSAY, score="1", comment="Own.", reuse=["Remark 39."])
    assert any("Own.\nRemark 39." in portal.page(each) for each in ("ana", "ben"))


def test_a_group_marks_only_the_answers_that_were_shown_and_ticked(portal, ta):
    same = "The scaler was fitted on the held-out rows too."
    texts = [
        same,
        same,
        same.upper(),
        same.replace("held-out", "training"),
        same.replace("was", "was not"),
    ]
    for number, text in enumerate(texts):
        portal.upload(f"s{number}", essay=text)
    page = BeautifulSoup(ta.get(f"{ESSAY}/groups/1").text, "html.parser")
    boxes = {box.parent.span.text: box["value"] for box in page.select("[name=answers]")}
    assert same.upper() in boxes and not any("not" in text for text in boxes)
    send = ta.open_form(f"{ESSAY}/groups/1")
    portal.upload("later", essay=same)
    assert send(score="2", answers=[boxes[same], boxes[same.upper()]]).status_code == 303
    marks = [essay(portal, each) for each in ("s0", "s1", "s2", "s3", "s4", "later")]
    assert marks == [2, 2, 2, None, None, None]
    assert send(score="0").status_code == 409
    assert essay(portal, "s0") == 2


def test_code_with_one_diagnosis_is_overruled_once(portal):
    for student, body in (("ana", "x + 1"), ("ben", "x + 2"), ("cy", "1 / 0")):
        portal.upload(student, square=f"def square(x):\n    return {body}")
    group = "/teach/ps1/mark/problem1/test_square/groups/1"
    assert portal.teacher.submit(group, score="0.5").status_code == 400
    portal.teacher.submit(group, score="0.5", comment="The task was unclear.")
    assert [portal.score(each) for each in ("ana", "ben", "cy")] == [5.5, 5.5, 5]
    assert "The task was unclear." in portal.page("ben")


def test_an_instructor_overrules_a_score_from_the_students_page(portal):
    portal.upload("ana", "median")
    page = BeautifulSoup(portal.teacher.get("/teach/ps1/students/ana").text, "html.parser")
    address = page.find_all("a", string="Overrule")[-1]["href"]
    assert "Give a reason" in words(portal.teacher.submit(address, score="2"))
    portal.teacher.submit(address, score="2", comment="A fair reading.")
    portal.teacher.post("/teach/ps1/regrade")
    portal.graded()
    assert (portal.score("ana"), "A fair reading." in portal.page("ana")) == (5, True)
    portal.teacher.submit(address, remove="yes")
    assert portal.score("ana") == 3


def test_all_that_waits_is_in_one_list_and_can_be_settled(portal):
    with portal.editing() as (cells, everything):
        cells["test_square"].source = "square(1)"
        everything.remove(cells["sketch"])
    portal.upload("fault", square="def square(x): return 99", essay="")
    (portal.hand_in("cut") / "problem1.ipynb").write_text("{")
    until(lambda: "No grade cut" in words(portal.teacher.get("/waiting")))
    links = BeautifulSoup(portal.teacher.get("/waiting").text, "html.parser").select("main a.row")
    cut, fault = (each["href"] for each in links)
    portal.teacher.submit(fault, score="0.5")
    assert portal.teacher.submit(cut, "/settle", q0="1", reason="On paper.").status_code == 400
    portal.teacher.submit(cut, "/settle", q0="1", q1="2", q2="0", q3="1", reason="On paper.")
    assert portal.exported() == {"cut": 4, "fault": 5.5}
    assert "No grade is waiting" in words(portal.teacher.get("/waiting"))
    assert "On paper." in portal.page("cut")


def test_a_regrade_request_has_a_window_a_queue_and_a_reply(portal, ta, monkeypatch):
    ana, asking = portal.visitor("ana"), f"{PAGE}/regrade"
    portal.upload(ana, "median")
    assert ana.submit(asking, question="problem1/test_median", reason="").status_code == 400
    assert ana.submit(asking, question="problem1/essay", reason="Unmarked.").status_code == 400
    for cell in ("test_median", "test_square"):
        ana.submit(asking, question=f"problem1/{cell}", reason="It <b>works</b>.")
    assert ana.submit(asking, question="problem1/test_median", reason="Again.").status_code == 400
    assert words(ta.get("/requests")).count("It <b>works</b>.") == 2

    late = portal.teacher.open_form("/requests/1")
    ta.submit("/requests/1", score="2", reply="Half right.")
    ta.submit("/requests/2", reply="It has full marks.")
    assert (late(reply="No.").status_code, portal.score("ana")) == (409, 5)
    assert "Half right." in words(ana.get(asking)) and "No request" in words(ta.get("/requests"))

    send, later = ana.open_form(asking), times.now() + timedelta(days=8)
    monkeypatch.setattr(requests.times, "now", lambda: later)
    assert "window has closed" in words(send(question="problem1/test_vowels", reason="Late."))
