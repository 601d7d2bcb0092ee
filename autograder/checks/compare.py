"""Comparing a student's function with the reference, and with the known mistakes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from msgspec import structs

from autograder.checks.expect import expect, paired_numbers, show
from autograder.checks.function import Function, Question
from autograder.checks.mismatches import Mismatch
from autograder.checks.outcomes import ReferenceFailed, Wrong

Case = tuple[object, ...]  # the arguments of one call

_MAX_QUESTIONS = 40
_MAX_VALUES = 12  # of an array, to be written out


def compare(
    student: Function,
    reference: Function,
    cases: Iterable[Case],
    *,
    at_least: int = 1,
    view: Callable[[Any], Any] | None = None,
    what: str = "the result",
    tolerance: float = 1e-6,
    advice: str | None = None,
) -> None:
    """Fail unless the student agrees, on the cases that tell, with the reference or a variant."""
    questions = questions_of(reference, cases, at_least, view, tolerance)
    compare_answers(student, reference, questions, what, tolerance, advice)


def questions_of(
    reference: Function,
    cases: Iterable[Case],
    at_least: int,
    view: Callable[[Any], Any] | None,
    tolerance: float,
) -> list[partial[Any]]:
    """The cases that tell, which depend on no student."""

    def ask(case: Case, function: Function) -> Any:
        if not isinstance(case, tuple):
            raise TypeError("each case must be a tuple of arguments")
        result = function(*case)
        if view is None:
            return result
        try:
            return view(result)
        except (TypeError, ValueError, LookupError, AttributeError) as error:
            if function is reference:
                raise
            # The view works on the reference's result, so it is this one that has the wrong form.
            raise Wrong(
                "The result does not have the form that the task asks for.",
                advice=Mismatch.TYPE.advice,
                detail=f"We got {show(result)}. Reading it gave {type(error).__name__}: {error}",
            ) from None

    return _telling((partial(ask, case) for case in cases), reference, at_least, tolerance)


def compare_answers(
    student: Function,
    reference: Function,
    questions: list[partial[Any]],
    what: str,
    tolerance: float,
    advice: str | None,
) -> None:
    student.questions += questions
    results = []
    with student.unrecorded():
        for question in questions:
            with _showing_the_call(student.name, question.args[0]):
                results.append(question(student))

    def agrees_with(accepted: Function) -> None:
        for question, result in zip(questions, results, strict=True):
            with _showing_the_call(student.name, question.args[0]):
                expect(result, what).close_to(question(accepted), tolerance, advice)

    def agreement(accepted: Function) -> int:
        numbers = paired_numbers(results, [question(accepted) for question in questions])
        return int(np.isclose(numbers[0], numbers[1], tolerance, tolerance).sum())

    failures = {}
    for accepted in (reference, *reference.variants):
        try:
            return agrees_with(accepted)
        except Wrong as wrong:
            failures[accepted] = wrong
    # The nearest, so that a convention which the task allows is never shown as the fault.
    raise failures[max(failures, key=agreement)]


@contextmanager
def _showing_the_call(name: str, case: Case) -> Iterator[None]:
    """Add the call to a failure's detail, so that the student can try one like it."""
    try:
        yield
    except Wrong as wrong:
        arguments = ", ".join(map(_briefly, case))
        detail = f"We called {name}({arguments}).\n{wrong.finding.detail or ''}".strip()
        wrong.finding = structs.replace(wrong.finding, detail=detail)
        raise


def _briefly(argument: object) -> str:
    shape: tuple[int, ...] = getattr(argument, "shape", ())
    if len(shape) > 1 and hasattr(argument, "columns"):
        return f"<a table of {shape[0]} rows>"
    if np.prod(shape) > _MAX_VALUES:
        return f"<{' × '.join(map(str, shape))} values>"
    return show(argument)


def _telling(
    questions: Iterable[partial[Any]], reference: Function, at_least: int, tolerance: float
) -> list[partial[Any]]:
    """The first few questions, and each later one that splits answers which have agreed so far."""
    accepted = [reference, *reference.variants]
    mistakes = list(reference.mistakes.values())
    alike = [(a, b) for n, a in enumerate(mistakes) for b in (*accepted, *mistakes[:n])]

    def solved(question: partial[Any]) -> Any:
        try:
            return question(reference)
        except Wrong as wrong:
            raise ReferenceFailed(f"the view refuses the solution's result: {wrong}") from wrong

    def splits(question: partial[Any]) -> bool:
        others = dict.fromkeys(f for pair in alike for f in pair if f is not reference)
        seen = {reference: solved(question)} | {f: _observe(question, f) for f in others}
        before = len(alike)
        alike[:] = [(a, b) for a, b in alike if _same(seen[a], seen[b], tolerance)]
        for function in seen:
            function.release()
        return len(alike) < before

    spares = iter(questions)
    chosen = list(islice(spares, at_least))
    spare = next(spares, None)
    for question in chosen:  # with no spares, the mistakes need not be run
        if spare:
            splits(question)
        else:
            solved(question)
            reference.release()
    for question in chain([spare], spares) if spare else ():
        if not alike:
            break
        if splits(question):
            chosen.append(question)
    if not chosen:
        raise ValueError("compare needs at least one case")
    return chosen


def recognise(student: Function, reference: Function) -> str | None:
    """The known mistake that behaves as the student's function did in everything it was asked."""
    suspects = dict(reference.mistakes)
    for question in student.questions[:_MAX_QUESTIONS] if suspects else ():
        with student.unrecorded():
            theirs = _observe(question, student)
        suspects = {n: f for n, f in suspects.items() if _same(theirs, _observe(question, f), 1e-6)}
        for function in (student, *reference.mistakes.values()):
            function.release()
        if not suspects:
            return None
    # One that has only done what the reference does explains nothing.
    for name, mistake in suspects.items():
        for question in student.questions[:_MAX_QUESTIONS]:
            with suppress(ReferenceFailed):
                if not _same(_observe(question, mistake), _observe(question, reference), 1e-6):
                    return name
    return None


@dataclass(frozen=True)
class _Failure:
    message: str
    detail: str | None


def _observe(question: Question, function: Function) -> Any:
    try:
        return question(function)
    except Wrong as wrong:
        return _Failure(wrong.finding.message, wrong.finding.detail)


def _same(one: Any, other: Any, tolerance: float) -> bool:
    if isinstance(one, _Failure) or isinstance(other, _Failure):
        return type(one) is type(other) and one == other
    try:
        expect(one).close_to(other, tolerance)
    except Wrong:
        return False
    return True
