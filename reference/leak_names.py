"""Calling a wrong result a leak where it is one, in an exercise that has one right result."""

from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from typing import Any

from autograder.checks import Crashed, Draw, Function, OverLimit, Untested, Wrong
from autograder.checks.declare import Check

Properties = Callable[[Function, Draw], Iterable[Callable[[], object]]]


def naming_leaks(properties: Properties, allowed: Container[str] = ()) -> Callable[[Check], Check]:
    """If the check fails, it fails with the first leak that these properties find.

    An answer that agrees with the reference is never probed, so it cannot be accused and takes no
    longer to grade. Use this only where every leak moves the result.
    """

    def name_it(check: Check) -> Check:
        def judge(student: Function, reference: Function, draw: Draw) -> Any:
            given = {"student": student, "reference": reference, "draw": draw}
            try:
                return check.function(**{name: given[name] for name in check.parameters})
            except (Crashed, OverLimit):
                raise
            except Wrong:
                for assert_no_leak in properties(student, draw):
                    try:
                        assert_no_leak()
                    except Untested:
                        continue  # the result is wrong, whatever the cause
                    except Wrong as wrong:
                        if wrong.finding.is_leak and wrong.finding.kind not in allowed:
                            raise
                raise

        return replace(check, function=judge, parameters=("student", "reference", "draw"))

    return name_it
