"""The properties for a function that scores no model."""

from operator import ne

import pytest

from autograder.checks import Untested
from autograder.leaks import Mistake, assert_apart, assert_unmoved
from tests.support.leaks import answer, finding_of

MISTAKE = Mistake("preprocessing-leak", "Your code learns from the new rows.", "Use the old ones.")


def centred(sandbox, result):
    """The finding for a function whose result must not depend on its second argument."""
    with answer(sandbox, f"calls = iter(range(9))\nf = lambda old, new: {result}") as student:
        told = {"change": "We changed the new rows.", "moved": "The centre changed."}
        return finding_of(lambda: assert_unmoved(student, (1, 2), (1, 0), ne, MISTAKE, **told))


def test_a_result_that_follows_the_change_is_a_leak(sandbox):
    assert centred(sandbox, "old") is None
    finding = centred(sandbox, "old + new")
    assert (finding.kind, finding.experiment.moved) == (MISTAKE.kind, "The centre changed.")


@pytest.mark.parametrize(
    ("result", "reason"), [("old / new", "fails on the changed"), ("next(calls)", "Two calls")]
)
def test_what_cannot_be_tested_waits_for_a_person(sandbox, result, reason):
    with pytest.raises(Untested, match=reason):
        centred(sandbox, result)


@pytest.mark.parametrize(("result", "kind"), [("1 / 0", "crash"), ("None", "wrong-result")])
def test_failing_on_the_plain_arguments_is_the_students(sandbox, result, kind):
    assert centred(sandbox, result).kind == kind


def test_parts_that_share_a_row_leak(sandbox):
    with answer(sandbox, "f = None") as student:
        assert finding_of(lambda: assert_apart(student, [[0, 2], [], [1], [3]])) is None
        finding = finding_of(lambda: assert_apart(student, [[0, 2], [1], [3, 2]]))
    assert finding.kind == "overlap-leak"
