"""Hypothesis, made fit for grading: seeded, with no deadline or database, and a budget."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.internal.conjecture import engine, providers
from hypothesis.strategies import SearchStrategy
from msgspec import structs

from autograder.checks.expect import show
from autograder.checks.outcomes import OverLimit, Wrong
from autograder.sandbox.explain import UNANSWERED

SHRINKS = 40
T = TypeVar("T")

# Hypothesis mixes in constants from whichever local modules are imported, and stops shrinking by
# the clock. Either would make the cases depend on more than the seed.
providers._get_local_constants = lambda: providers._local_constants
engine.MAX_SHRINKING_SECONDS = 10**6


class _Enough(BaseException):
    """Leaves Hypothesis at once, past its handlers."""

    def __init__(self, error: BaseException) -> None:
        self.error = error


def falsify(
    strategy: SearchStrategy[T],
    test: Callable[[T], object],
    *,
    seed: int,
    examples: int = 15,
    shrinks: int = SHRINKS,
) -> None:
    """Try `test` on generated cases, and raise the `Wrong` of the smallest one that fails."""
    smallest: Wrong | None = None
    left = shrinks

    @hypothesis.seed(seed)
    @hypothesis.settings(
        hypothesis.settings.get_profile("default"),  # not the profile that CI switches on
        max_examples=examples,
        deadline=None,
        database=None,
        derandomize=False,
        phases=(Phase.generate, Phase.shrink),
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def attempt(case: T) -> None:
        nonlocal smallest, left
        if smallest is not None:
            if left <= 0:
                raise _Enough(smallest)
            left -= 1
        try:
            test(case)
        except hypothesis.errors.UnsatisfiedAssumption:
            raise
        except (Wrong, AssertionError) as failure:
            wrong = as_wrong(failure)
            if isinstance(wrong, OverLimit) or wrong.finding.kind == UNANSWERED:
                raise _Enough(smallest or wrong) from None
            smallest = wrong
        except Exception as fault:
            raise _Enough(fault) from None
        else:
            return
        raise _Falsified  # from one place, so that Hypothesis shrinks all failures as one

    try:
        attempt()
    except (_Falsified, hypothesis.errors.Flaky):
        if smallest is None:  # it is the strategy that is unsteady, and cases went untried
            raise
    except _Enough as enough:
        raise enough.error from None
    if smallest is not None:
        raise smallest


class _Falsified(Exception):
    pass


def as_wrong(failure: Wrong | AssertionError) -> Wrong:
    if isinstance(failure, Wrong):
        return failure
    wrong = Wrong(str(failure) or "This does not hold for your answer.")
    wrong.ours = not failure.args
    return wrong


def run_property(
    function: Any, arguments: dict[str, Any], seed: int, examples: int, shrinks: int
) -> list[object]:
    """Run a function that was decorated with `@given`. Gives what it returned for each case."""
    inner, returned = function.hypothesis.inner_test, []

    def test(case: dict[str, Any]) -> None:
        try:
            returned.append(inner(**arguments, **case))
        except (Wrong, AssertionError) as failure:
            wrong = as_wrong(failure)
            inputs = ", ".join(f"{name} = {show(value)}" for name, value in case.items())
            detail = f"We tried {inputs}.\n{wrong.finding.detail or ''}".strip()
            wrong.finding = structs.replace(wrong.finding, detail=detail)
            raise wrong from None

    names = list(inspect.signature(inner).parameters)
    for example in reversed(getattr(function, "hypothesis_explicit_examples", ())):
        if example.raises is None:
            positional = zip(names[::-1], example.args[::-1], strict=False)  # filled from the right
            with suppress(hypothesis.errors.UnsatisfiedAssumption):
                test(dict(positional) | example.kwargs)
    cases = hypothesis.strategies.fixed_dictionaries(function.hypothesis._given_kwargs)
    falsify(cases, test, seed=seed, examples=examples, shrinks=shrinks)
    return returned
