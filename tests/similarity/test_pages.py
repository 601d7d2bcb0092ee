import random

from bs4 import BeautifulSoup

from autograder.similarity.decisions import decisions
from tests.support.copies import ESSAY, MEDIAN
from tests.support.disguises import disguise
from tests.support.portal import words

LIST = "/teach/ps1/similar"
PAIR = f"{LIST}/pair?a=ana&b=ben"


def hand_in(portal, student, **answers):
    assert portal.visitor(student).upload(portal.notebook(**answers)).status_code == 303


def copied(portal, source=MEDIAN):
    hand_in(portal, "ana", median=source, essay=ESSAY)
    hidden = disguise(source, "renamed", random.Random(0)) + "\nprint(max(3, 4))"
    hand_in(portal, "ben", median=hidden, essay=f"<script>Well</script> then! {ESSAY}")


def test_the_list_and_the_class_report_lead_to_the_marked_work(portal):
    assert "0 pairs" in words(portal.teacher.get(LIST))
    copied(portal)
    for page in (LIST, "/teach/ps1/report"):
        link = BeautifulSoup(portal.teacher.get(page).text, "html.parser").find("a", href=PAIR)
        assert link.text == "ana and ben"
    page = BeautifulSoup(portal.teacher.get(PAIR).text, "html.parser").main
    marked = " ".join(each.text for each in page.select("mark"))
    assert marked.count("divmod(") == marked.count("A single huge salary") == 2
    assert "max(3" in page.text and "max(3" not in marked
    assert "<script>Well" in page.text and "Well" not in marked and not page.select("script")


def test_a_decision_is_added_with_its_author_and_moves_no_grade(portal):
    portal.services.start()
    copied(portal, MEDIAN.replace("* 0.5", "* 0.25"))
    portal.graded()
    teacher, before = portal.teacher, portal.record().grades("ps1")
    assert "None yet" in words(teacher.get("/teach/ps1/report"))
    assert "Same mistake" in words(teacher.get(PAIR))
    assert teacher.submit(PAIR, verdict="copied", note="They admit it.").status_code == 303
    assert "Copied" in words(teacher.get("/teach/ps1/report"))
    teacher.submit(PAIR, verdict="cleared")
    [history] = decisions(portal.record(), "ps1").values()
    assert [(each.verdict, each.author) for each in history] == [
        ("cleared", "teacher"),
        ("copied", "teacher"),
    ]
    assert "They admit it." in words(teacher.get(PAIR))
    assert "beside that of ben, was marked “Copied”" in words(teacher.get("/log"))
    for student, grade in portal.record().grades("ps1").items():
        assert (grade.score.total, grade.hold) == (
            before[student].score.total,
            before[student].hold,
        )


def test_a_decision_does_not_cover_work_that_its_author_never_saw(portal):
    copied(portal)
    send = portal.teacher.open_form(PAIR)
    hand_in(portal, "ben", median=MEDIAN)
    send(verdict="cleared")
    assert "Not copied, before new work" in words(portal.teacher.get(LIST))


def test_bad_input_saves_nothing_and_loses_nothing(portal):
    copied(portal)
    for fields in (
        {"verdict": "guilty", "note": "Mine."},
        {"verdict": "open", "note": "Mine." * 999},
    ):
        reply = portal.teacher.submit(PAIR, **fields)
        assert (reply.status_code, "Mine." in reply.text) == (400, True)
    for query in ("", "a=ana&b=ana", "a=ana&b=nobody"):
        reply = portal.teacher.post(f"{LIST}/pair?{query}", verdict="copied")
        assert reply.location == LIST
    assert not decisions(portal.record(), "ps1")


def test_a_decision_on_a_pair_that_is_not_listed_stays_in_sight(portal):
    hand_in(portal, "ana")
    page = f"{LIST}/pair?a=ana"
    assert "This pair is not listed" in words(portal.teacher.get(page))
    portal.teacher.submit(page, verdict="open")
    assert "ana and the solution: Undecided" in words(portal.teacher.get(LIST))
