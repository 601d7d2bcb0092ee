"""Common slips are named, through the real judge and sandbox."""

import pytest

from tests.support.checked_course import Checked, cell_of

SOLUTION = {"total": "def total(values, unit=None):\n    return sum(values)"}
CHECKS = """
    @check("total", points=1)
    def right(student, reference):
        "The total is right."
        compare(student, reference, [([2, 3],)])
"""


@pytest.fixture(scope="module")
def finding(tmp_path_factory, sandbox):
    lab = Checked(tmp_path_factory.mktemp("hints"), sandbox, SOLUTION, CHECKS)

    def of(*body):
        answer = "\n    ".join(["shown = [1]\ndef total(values, unit=None):", *body])
        cell = cell_of(lab.grade(total=answer), "total")
        assert cell.score == 0
        return cell.checks[0].findings[0]

    return of


def test_a_variable_used_in_place_of_the_argument(finding):
    assert "`values`, but it reads `shown`" in finding("return sum(shown)").advice
    assert "`values`, which the task needs" in finding("return sum([1])").advice
    assert "never uses" not in (finding("return max(values)").advice or "")


def test_a_stub_left_above_the_answer(finding):
    left = finding("raise NotImplementedError()", "return sum(values)")
    assert (left.kind, left.line, left.advice) == ("crash", 3, "Delete that line.")
    assert finding("pass", "raise NotImplementedError()").kind == "unanswered"
