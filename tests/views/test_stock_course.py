"""A course that stock nbgrader has graded and people have marked, on its first day with us."""

import pytest

from tests.support.plain_course import PlainCourse, run

pytestmark = pytest.mark.slow


def test_marks_are_taken_in_for_the_answers_that_were_read(tmp_path, pool):
    plain = PlainCourse(tmp_path)
    run(tmp_path, "nbgrader", "generate_assignment", "ps1")
    plain.hand_in("kept", "rewrote", "recoded", timestamp="2030-01-01 10:00:00 UTC")
    run(tmp_path, "nbgrader", "autograde", "ps1")
    for student in ("kept", "rewrote", "recoded"):
        plain.formgrader(student, "essay", 1.5, "Fair.")
        plain.formgrader(student, "sketch", 1)
    later = "2030-01-02 10:00:00 UTC"
    plain.hand_in("rewrote", essay="Something else.", timestamp=later)
    plain.hand_in("recoded", wrong=["square"], timestamp=later)

    run(tmp_path, "autograder", "deadline", "ps1", "2030-02-01 00:00 UTC")
    with plain.gradebook() as book:
        assert book.find_submission("ps1", "kept").score == 8.5, "stock's scores stay for now"
    assert (tmp_path / "autograded/kept/ps1/problem1.ipynb").exists()

    graded = plain.grade(pool)
    marks = {key: [cell.score for cell in each.cells[3:]] for key, each in graded.items()}
    assert marks == {"kept": [1.5, 1], "rewrote": [None, None], "recoded": [1.5, None]}


@pytest.mark.parametrize(
    ("zone", "due", "on_time", "late"),
    [
        (
            "America/Los_Angeles",
            "2030-03-02 23:59:00 PST",
            "03-02 20:00:00 PST",
            "03-03 00:30:00 PST",
        ),
        ("Europe/Madrid", "2030-07-02 23:59:00 CEST", "07-02 23:30:00 CEST", "07-03 00:30:00 CEST"),
        ("Europe/Madrid", "2030-01-02 23:59:00 CET", "01-02 23:30:00 CET", "01-03 00:30:00 CET"),
    ],
)
def test_a_due_date_set_in_nbgrader_is_in_the_exchanges_zone(
    tmp_path, pool, zone, due, on_time, late
):
    penalty = "c.LateSubmissionPlugin.penalty_method = 'zero'"
    plain = PlainCourse(tmp_path, f"c.Exchange.timezone = {zone!r}", penalty)
    plain.hand_in("ana", timestamp=f"2030-{on_time}")
    plain.hand_in("ben", timestamp=f"2030-{late}")
    with plain.gradebook() as book:
        book.update_or_create_assignment("ps1", duedate=due)
    assert [each.score for each in plain.grade(pool).values()] == [6, 0]
