"""Errors and limits in words for the student. Only a finding's `detail` quotes the sandbox."""

import builtins
from collections.abc import Sequence

from msgspec import structs

from autograder.model import Cell, Finding, Limits
from autograder.sandbox.wire import Error, Reason

UNANSWERED = "unanswered"
CRASH = "crash"

_ADVICE = {
    "SyntaxError": "Python could not read this cell, so none of it ran. Check brackets and colons.",
    "IndentationError": "Python could not read this cell, so none of it ran. Check its indents.",
    "NameError": (
        "Restart the kernel and run all cells: a name must be defined or imported above the place "
        "where it is used."
    ),
    "ModuleNotFoundError": "Use the course's libraries, or hand in your module with the notebook.",
    "FileNotFoundError": "Open files by a path relative to the notebook, and hand in your own.",
    "EOFError": "Nobody is at the keyboard during grading, so take out `input()`.",
    "MemoryError": "Look for a loop that keeps adding to a list, or an array of the wrong shape.",
}


def builtin_name(error: Error) -> str:
    kind = getattr(builtins, error.type, None)
    is_exception = isinstance(kind, type) and issubclass(kind, BaseException)
    return error.type if is_exception else "Exception"


def explain_error(error: Error) -> Finding:
    name = builtin_name(error)
    if name == "NotImplementedError":
        return Finding(
            kind=UNANSWERED,
            message="This has not been answered yet.",
            advice="Replace `raise NotImplementedError()` with your own code.",
            cell=error.cell,
            line=error.line,
        )
    return Finding(
        kind=CRASH,
        message=f"Your code raised `{name}`.",
        advice=_ADVICE.get(name),
        detail=f"{name}: {error.message[:2000]}".removesuffix(": "),
        cell=error.cell,
        line=error.line,
    )


def explain_limit(reason: Reason, limits: Limits, seconds: float, error: Error | None) -> Finding:
    message, advice = {
        "time": (
            f"Your code ran out of time: it was stopped after {seconds:g} seconds.",
            "Look for a loop that never ends, or use a smaller model or search.",
        ),
        "memory": (
            f"Your code used more than {limits.memory_mb} MB of memory, and was stopped.",
            _ADVICE["MemoryError"],
        ),
        "processes": (
            f"Your code started more than {limits.processes} processes or threads.",
            "Do the work in the notebook's own process.",
        ),
        "disk": (
            f"Your code wrote more than {limits.disk_mb} MB of files, and was stopped.",
            "Keep results in variables.",
        ),
        "crash": (
            "Python itself stopped while running your code.",
            "Restart the kernel and run all cells. Look for code that ends the process, or that "
            "uses up all the memory.",
        ),
    }[reason]
    cell, line = (error.cell, error.line) if error else (None, None)
    kind = CRASH if reason == "crash" else f"{reason}-limit"
    return Finding(kind=kind, message=message, advice=advice, cell=cell, line=line)


def placed(finding: Finding, cells: Sequence[Cell], otherwise: int | None) -> Finding:
    """Keep a finding's place only if it exists: the sandbox could put any numbers there."""
    cell = next((c for c in cells if c.number is not None and c.number == finding.cell), None)
    if cell is None:
        return structs.replace(finding, cell=otherwise, line=None)
    exists = finding.line is not None and 1 <= finding.line <= cell.source.count("\n") + 1
    return finding if exists and cell.hidden_source is None else structs.replace(finding, line=None)
