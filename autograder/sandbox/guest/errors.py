"""Exceptions, described for the judge and for the notebook."""

import builtins
import errno
import os
import re
import traceback
from contextlib import suppress
from types import FrameType

from autograder.sandbox import inside, wire
from autograder.sandbox.codec import text

UNNUMBERED = "<test>"
_MAX_TEXT = 2000


def describe(error: BaseException) -> wire.Error:
    kind = next(c for c in type(error).__mro__ if getattr(builtins, c.__name__, None) is c)
    ours = [(name, line) for name, line in _places(error) if _in_notebook(name)]
    numbered = [(n, line) for name, line in ours if (n := inside.cell_number(name)) is not None]
    cell, line = numbered[-1] if numbered else (None, None)
    # A cell magic runs its body as a second top level within the first.
    frames = traceback.walk_tb(error.__traceback__)
    tops = [n for f, n in frames if f.f_code.co_name == "<module>" and _in_notebook(_file(f))]
    top_line = tops[-1] if tops else ours[0][1] if ours else None
    return wire.Error(kind.__name__, _message(error), cell, line, top_line)


def comes_from_the_machine(error: BaseException | None) -> bool:
    """Whether its disk is full, or Landlock kept a process from reading about itself."""
    for _ in range(10):  # libraries wrap errors in their own
        if isinstance(error, OSError):
            own = re.match(rf"/proc(/{os.getpid()}/|/\D|$)", str(error.filename))
            if error.errno in (errno.ENOSPC, errno.EDQUOT) or (own and error.errno == errno.EACCES):
                return True
        error = error and (error.__cause__ or error.__context__)
    return False


def traceback_of(error: BaseException) -> wire.Traceback:
    """Only the notebook's own frames: the libraries' would show this machine's paths."""
    frames = [
        traceback.FrameSummary(_file(frame), line, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if _in_notebook(_file(frame))
    ]
    name, message = text(type(error).__name__)[:100], _message(error)
    lines = [text(each.rstrip())[:_MAX_TEXT] for each in traceback.format_list(frames[-20:])]
    return wire.Traceback(name, message, [*lines, f"{name}: {message}"])


def _file(frame: FrameType) -> str:
    return frame.f_code.co_filename


def _in_notebook(filename: str) -> bool:
    return filename == UNNUMBERED or inside.cell_number(filename) is not None


def _places(error: BaseException) -> list[tuple[str, int]]:
    places = [(_file(frame), line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and isinstance(error.lineno, int):
        places.append((str(error.filename), error.lineno))
    return places


def _message(error: BaseException) -> str:
    with suppress(Exception):
        full = text(error.msg if isinstance(error, SyntaxError) else str(error)).strip()
        # Libraries quote whole tracebacks, whose last line is the one that helps.
        if "Traceback (most recent call last)" in full:
            quoted = full.rpartition("Traceback (most recent call last):")[2].splitlines()
            full = "\n".join(line for line in quoted if line and not line.startswith(" "))
        return full[:_MAX_TEXT]
    return ""
