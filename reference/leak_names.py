"""Calling a wrong result a leak where it is one, in an exercise that has one right result."""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

from autograder.checks import Crashed, Draw, Function, OverLimit, Untested, Wrong
from autograder.checks.declare import Check
from autograder.leaks import returned_model

from .mercafresh import complete_xy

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


def new_rows_apart(ask: Callable[..., Any], data: Callable[[int], Any] = complete_xy) -> Properties:
    """No prediction that `ask(function, X, y, X_new)` gets may depend on the other new rows."""

    def build(function: Any, X: Any, y: Any) -> Any:
        return SimpleNamespace(predict=partial(ask, function, X, y))

    def properties(student: Function, draw: Draw) -> Iterator[Callable[[], None]]:
        yield returned_model(student, draw, *data(draw.seed()), build=build).assert_no_leak

    return properties
