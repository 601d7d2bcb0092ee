"""The grade function on facts written by hand, with each right value worked out on paper."""

from datetime import datetime, timedelta
from math import ceil

import pytest
from msgspec import msgpack, structs

from autograder.grades import (
    Attempt,
    Deadline,
    Extension,
    GivenMark,
    Hold,
    Outline,
    Policy,
    Question,
    RubricItem,
    Rules,
    Run,
    Timing,
    Work,
    grade_student,
)

DUE, DAY = datetime(2030, 3, 2, 23, 59), timedelta(days=1)
TEAMS = {1: ("ana",), 2: ("ana", "ben"), 3: ("ben",)}
ITEMS = {
    number: RubricItem(id=number, notebook="lab", cell="essay", points=points, text="")
    for number, points in {1: 3.0, 2: 2.0, 3: -6.0}.items()
}


def a_tenth_a_day(student, score, seconds):
    return score * 0.1 * ceil(seconds / DAY.total_seconds())


def attempt(number, test, essay=None, *, at=DUE, team=1, by="ana", checks="now", **more):
    """A test out of 6, and an essay out of 4 that is blank unless it is given."""
    questions = (
        Question("lab", "test", "test", 6.0, test, True, b"code %d" % number),
        Question("lab", "essay", "written", 4.0, None if essay else 0.0, bool(essay), essay or b""),
    )
    outline = msgpack.encode(Outline(more.pop("graded", True), 10.0, questions))
    run = Run(number, checks, "", False, False, at, outline)
    made = Attempt(number, team, by, "portal", "", "", False, False, at, Timing(at), run)
    return structs.replace(made, **more)


def mark(submission, answer, points, *, cell="essay", team=1, items=(), extra=0.0):
    return GivenMark(0, team, submission, "lab", cell, answer, points, items, extra, "", "ta", DUE)


def grade(*attempts, marks=(), student="ana", work=(), policy=(), **rules):
    facts = Work(student=student, submissions=attempts, marks=marks, members=TEAMS, **dict(work))
    usual = {"deadline": Deadline(due=DUE), "late_rule": a_tenth_a_day, "items": ITEMS}
    return grade_student(
        Policy(fingerprint="now", rules=Rules(**rules), **usual | dict(policy)), facts
    )


def test_the_latest_attempt_counts_unless_the_rule_is_best():
    attempts = attempt(1, 6.0), attempt(2, 2.0)
    assert (grade(*attempts).final, grade(*attempts, counts="best").final) == (2, 6)
    assert grade(attempt(1, 5.0), attempt(2, 5.0), counts="best").counting.id == 2


def test_a_withdrawn_attempt_does_not_count():
    assert grade(attempt(1, 6.0), attempt(2, 2.0, withdrawn=True)).final == 6
    assert grade(attempt(1, 6.0, withdrawn=True)).hold == Hold.MISSING


def test_best_compares_attempts_after_their_penalties():
    assert grade(attempt(1, 5.0), attempt(2, 6.0, at=DUE + 3 * DAY), counts="best").final == 5


def test_best_waits_for_an_attempt_that_a_mark_could_make_the_best():
    attempts = attempt(1, 3.0, b"why"), attempt(2, 6.0)
    assert grade(*attempts, counts="best").hold == Hold.AWAITING
    for points, final in ((4.0, 7), (1.0, 6)):
        assert grade(*attempts, counts="best", marks=(mark(1, b"why", points),)).final == final


@pytest.mark.parametrize(
    ("attempts", "counts", "hold"),
    [
        ([attempt(1, 6.0, run=None)], "latest", Hold.NOT_GRADED),
        ([attempt(1, 6.0), attempt(2, 0.0, run=None)], "latest", Hold.OUT_OF_DATE),
        (
            [attempt(1, 6.0), attempt(2, 0.0, run=None, passed_over=True)],
            "latest",
            Hold.OUT_OF_DATE,
        ),
        ([attempt(1, 6.0, checks="old")], "latest", Hold.OUT_OF_DATE),
        ([attempt(1, 1.0, checks="old"), attempt(2, 6.0)], "best", Hold.OUT_OF_DATE),
        ([attempt(1, 6.0, b"why")], "latest", Hold.AWAITING),
        ([attempt(1, None)], "latest", Hold.AWAITING),
        ([attempt(1, None, b"?", graded=False)], "latest", Hold.UNGRADABLE),
        ([attempt(1, 6.0, timing=Timing(unreadable=True))], "latest", Hold.UNGRADABLE),
        ([attempt(1, 6.0, timing=Timing(flagged_late=True))], "latest", Hold.UNTIMED),
        ([attempt(1, 6.0, timing=Timing(local_time="2030-03-02 20:00"))], "latest", Hold.NO_ZONE),
    ],
)
def test_what_is_not_known_is_no_final_grade(attempts, counts, hold):
    found = grade(*attempts, counts=counts)
    assert (found.hold, found.final) == (hold, None)


def test_a_mark_follows_the_same_answer_and_no_other():
    marks = (mark(1, b"why", 3.0),)
    assert grade(attempt(1, 1.0, b"why"), attempt(2, 6.0, b"why"), marks=marks).final == 9
    assert grade(attempt(1, 1.0, b"why"), attempt(2, 6.0, b"because"), marks=marks).final is None


def test_a_mark_stays_on_the_attempt_that_was_read_if_its_digest_changes():
    assert grade(attempt(1, 6.0, b"why"), marks=(mark(1, b"older digest", 3.0),)).final == 9


def test_a_mark_on_a_team_mates_own_work_is_not_carried_to_what_she_hands_in():
    marks = (mark(7, b"why", 4.0, team=3),)
    assert grade(attempt(1, 6.0, b"why", team=2), marks=marks).hold == Hold.AWAITING
    assert grade(attempt(1, 6.0, b"why", team=2, by="ben"), marks=marks).final == 10


def test_the_last_mark_holds_and_zero_is_a_mark():
    marks = mark(1, b"why", 4.0), mark(1, b"why", 0.0), mark(1, b"code 1", 0.0, cell="test")
    assert grade(attempt(1, 6.0, b"why"), marks=marks).final == 0


def test_a_comment_alone_gives_no_score_and_takes_none_away():
    assert grade(attempt(1, 6.0), marks=(mark(1, b"code 1", None, cell="test"),)).final == 6
    assert grade(attempt(1, 6.0, b"why"), marks=(mark(1, b"why", None),)).hold == Hold.AWAITING


@pytest.mark.parametrize(
    ("items", "points", "extra", "final"),
    [((2,), 0.5, 0, 8.5), ((1, 2), None, 0, 10), ((1, 3), None, 0, 6), ((1, 2), None, 1.5, 11.5)],
)
def test_rubric_items_add_up_within_the_questions_points(items, points, extra, final):
    marks = (mark(1, b"why", points, items=items, extra=extra),)
    assert grade(attempt(1, 6.0, b"why"), marks=marks).final == final


@pytest.mark.parametrize(
    ("late", "final"),
    [(0 * DAY, 10), (timedelta(seconds=1), 9), (2 * DAY, 8), (30 * DAY, 0), (-DAY, 10)],
)
def test_the_penalty_is_on_marks_too_and_takes_no_more_than_was_earned(late, final):
    found = grade(attempt(1, 6.0, b"why", at=DUE + late), marks=(mark(1, b"why", 4.0),))
    assert (found.final, found.score.penalty) == (final, 10 - final)


def test_work_that_is_on_time_never_reaches_the_late_rule():
    assert grade(attempt(1, 6.0), policy={"late_rule": lambda *_: 1.0}).final == 6


def test_a_team_has_the_longest_extension_of_its_members():
    work = {"extensions": {"ana": Extension(seconds=60), "ben": Extension(until=DUE + 2 * DAY)}}
    assert grade(attempt(1, 5.0, team=2, at=DUE + 2 * DAY), work=work).final == 5
    assert grade(attempt(1, 5.0, team=1, at=DUE + 2 * DAY), work=work).final == 4


def test_an_extension_never_brings_the_deadline_forward():
    assert (
        grade(attempt(1, 5.0), work={"extensions": {"ana": Extension(until=DUE - DAY)}}).final == 5
    )


def test_a_team_shares_a_grade_unless_the_assignment_is_individual():
    shared = attempt(1, 5.0, team=2)
    assert grade(shared, student="ben").final == 5
    assert grade(shared, student="ben", teams="individual").hold == Hold.MISSING
    group = structs.replace(shared, source="group")
    assert grade(group, student="ben", teams="individual").final == 5


def test_a_penalty_waits_while_the_lms_gives_more_time():
    late = attempt(1, 5.0, at=DUE + DAY)
    extended = {"lms_dates": {"ana": (True, "")}}
    assert grade(late, work=extended).hold == Hold.EXTENDED
    assert grade(attempt(1, 5.0), work=extended).final == 5
