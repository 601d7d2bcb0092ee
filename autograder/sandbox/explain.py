"""Errors and limits in words for the student. Only a finding's `detail` quotes the sandbox."""

import builtins
import re
from collections.abc import Sequence

from msgspec import structs

from autograder.model import Cell, Finding, Limits
from autograder.sandbox.wire import Error, Reason
from autograder.sandbox.workspace import MAX_FILES, MAX_OPEN_FILES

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
_HIDDEN_PATH = (
    "Grading sees only the files that came with the assignment and those that you hand in, so open "
    "them by a path relative to the notebook. If this is the course's own data, ask your "
    "instructor to list its folder in `c.Autograder.shared_folders`."
)


def names_hidden_path(error: str, message: str) -> bool:
    """Whether an error is about a file outside the working folder."""
    about_a_file = error in ("FileNotFoundError", "PermissionError", "OSError")
    return about_a_file and bool(re.search(r"""(^|['" ])(/(?!sandbox/)|\.\./)\w*""", message))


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
    if name == "MemoryError":
        return Finding(
            kind="memory-limit",
            message="Your code asked for more memory than it may use.",
            advice=_ADVICE[name],
            detail=error.message[:2000] or None,
            cell=error.cell,
            line=error.line,
        )
    return Finding(
        kind=CRASH,
        message=f"Your code raised `{name}`.",
        advice=_HIDDEN_PATH if names_hidden_path(name, error.message) else _ADVICE.get(name),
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
            f"Your code was stopped at a limit on files: {limits.disk_mb} MB in all, "
            f"{MAX_FILES:,} files, or {MAX_OPEN_FILES:,} open at once.",
            "Keep results in variables, and close each file that you open.",
        ),
        "crash": (
            "Python itself stopped while running your code.",
            "Restart the kernel and run all cells. Look for code that ends the process.",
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
