"""The decorators that turn functions into checks."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autograder.checks.draw import Draw
from autograder.model import Cell, Limits
from autograder.sandbox import Session

PARAMETERS = ("student", "reference", "draw", "notebook", "handout")


@dataclass(frozen=True)
class Work:
    """A student's whole notebook. `open()` gives an empty sandbox that holds its files."""

    cells: tuple[Cell, ...]
    files: Mapping[str, bytes | Path]
    limits: Limits
    open: Callable[[], Session]
    handout: Draw = field(default_factory=Draw)  # what her personal handout was made from


@dataclass(frozen=True, eq=False)
class Check:
    exercise: str
    name: str
    title: str
    points: float
    needs: "Check | None"
    examples: int
    function: Callable[..., Any]
    parameters: tuple[str, ...]
    location: str  # file and line


@dataclass(frozen=True, eq=False)
class Preview:
    exercise: str
    caption: str
    item: str
    arguments: Callable[[Draw], tuple[Any, ...]]
    location: str


def check(
    exercise: str, *, points: float, needs: Check | None = None, examples: int = 15
) -> Callable[[Callable[..., Any]], Check]:
    """Make a function a check of `exercise`. Its docstring is the title that students read."""
    if not isinstance(exercise, str):
        raise TypeError('name the function to check: @check("name", points=1)')
    if not (math.isfinite(points) and points >= 0):
        raise ValueError("points must be a number, 0 or more")
    if needs is not None and not (isinstance(needs, Check) and needs.exercise == exercise):
        raise ValueError(f"needs must be an earlier check of {exercise}")
    location = _caller()

    def declare(function: Callable[..., Any]) -> Check:
        if not (title := inspect.getdoc(function)):
            raise ValueError("a check needs a docstring: it is the title that students read")
        parameters = tuple(inspect.signature(function).parameters)
        if unknown := [name for name in parameters if name not in PARAMETERS]:
            raise TypeError(f"a check can ask for {', '.join(PARAMETERS)}, but not {unknown[0]}")
        if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
            raise TypeError(
                "a check is a plain function: for one that yields, see @matches_reference"
            )
        title = " ".join(title.split("\n\n")[0].split())
        return Check(
            exercise,
            function.__name__,
            title,
            points,
            needs,
            examples,
            function,
            parameters,
            location,
        )

    return declare


def preview(
    exercise: str, *, caption: str, item: str = "Item"
) -> Callable[[Callable[[Draw], tuple[Any, ...]]], Preview]:
    """Show both results for the public arguments that the decorated function returns."""
    location = _caller()
    return lambda arguments: Preview(exercise, caption, item, arguments, location)


def _caller() -> str:
    """The line of the checks file that is being run, even if a shared helper declares for it."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_back and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}" if frame else "checks.py"
