"""A check that is just its cases."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from autograder.checks.compare import Case, compare_answers, questions_of
from autograder.checks.declare import Check, check
from autograder.checks.draw import Draw
from autograder.checks.function import Function

Cases = Callable[..., Iterable[Any]]

_MAX_CASES = 200


def matches_reference(
    exercise: str,
    *,
    points: float,
    needs: Check | None = None,
    at_least: int | None = None,
    view: Callable[..., Any] | None = None,
    what: str = "the result",
    tolerance: float = 1e-6,
    advice: str | None = None,
) -> Callable[[Cases], Check]:
    """Make a check of a function that yields the arguments of each call.

    It may ask for `rng`, `draw` or `handout`, and `view` for `draw`. Every case is used, unless
    `at_least` makes the later ones spares for telling the known mistakes apart.
    """
    declare = check(exercise, points=points, needs=needs)

    def decorate(cases: Cases) -> Check:
        asked = inspect.signature(cases).parameters
        if unknown := set(asked) - {"rng", "draw", "handout"}:
            raise TypeError(f"the cases can ask for rng, draw and handout, but not {min(unknown)}")

        def questions(reference: Function, draw: Draw, handout: Draw) -> list[partial[Any]]:
            given = {"rng": draw.rng(), "draw": draw, "handout": handout}
            return questions_of(
                reference,
                _as_cases(cases(**{name: given[name] for name in asked})),
                _MAX_CASES if at_least is None else at_least,
                partial(view, draw=draw) if view and _asks_for_draw(view) else view,
                tolerance,
            )

        def judge(student: Function, reference: Function, draw: Draw, handout: Draw) -> None:
            key = questions, draw, handout
            if key not in reference.chosen:
                reference.chosen[key] = questions(reference, draw, handout)
            compare_answers(student, reference, reference.chosen[key], what, tolerance, advice)

        def alike_for_all(student: Function, reference: Function, draw: Draw) -> None:
            judge(student, reference, draw, Draw())

        run = judge if "handout" in asked else alike_for_all
        run.__name__, run.__doc__ = cases.__name__, cases.__doc__
        return declare(run)

    return decorate


def _as_cases(yielded: Iterable[Any]) -> Iterable[Case]:
    for number, case in enumerate(yielded):
        if number == _MAX_CASES:
            raise ValueError(f"a check can have at most {_MAX_CASES} cases")
        yield case if isinstance(case, tuple) else (case,)


def _asks_for_draw(view: Callable[..., Any]) -> bool:
    return inspect.isfunction(view) and "draw" in inspect.signature(view).parameters
