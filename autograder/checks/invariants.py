"""Properties that need no reference: what a result must not depend on, and what it must."""

from collections.abc import Callable
from typing import Any

from autograder.checks.compare import Case
from autograder.checks.expect import expect
from autograder.checks.function import Function
from autograder.checks.outcomes import Wrong

View = Callable[[Any], Any]


def assert_unchanged(
    student: Function,
    case: Case,
    changed: Case,
    message: str,
    *,
    advice: str,
    view: View = lambda result: result,
    tolerance: float = 1e-6,
) -> None:
    """Fail with `message` unless both sets of arguments give the same result."""
    before, after = view(student(*case)), view(student(*changed))
    try:
        expect(after).close_to(before, tolerance)
    except Wrong as difference:
        wrong = Wrong(message, advice=advice, detail=difference.finding.detail)
        wrong.ours = False  # the words are the instructor's, so they are shown only if literal
        raise wrong from None


def assert_seeded(
    student: Function, case: Callable[[int], Case], seed: int, *, view: View = lambda result: result
) -> None:
    """Fail unless `case(seed)` gives the same result twice, and another seed another result."""
    cases = [case(each) for each in (seed, seed, seed + 1)]

    # In one process, since separate calls all start from the same random state.
    def each_in_turn(function: Callable[..., Any]) -> list[Any]:
        from copy import deepcopy

        return [function(*deepcopy(arguments)) for arguments in cases]

    first, again, other = map(view, expect(student.through(each_in_turn)).items(3))
    if not _same(first, again):
        message = "Two calls with the same seed give different results."
    elif _same(first, other):
        message = "Two calls with different seeds give the same result."
    else:
        return
    advice = "Give the seed to every random step, in place of a fixed number or none."
    raise Wrong(message, advice=advice, kind="seed-ignored")


def _same(one: Any, other: Any) -> bool:
    try:
        expect(one).close_to(other, tolerance=0)
    except Wrong:
        return False
    return True
