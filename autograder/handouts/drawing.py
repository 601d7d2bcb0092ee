"""Run the author's `personal_handout` and `public_files`, and check what they return."""

import inspect
import math
import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from autograder.checks import Checks, Draw
from autograder.checks.loading import describe_fault
from autograder.handouts.handout import Handout
from autograder.model import UserError

_REGION = re.compile(r"(BEGIN|END) (SOLUTION|HIDDEN TESTS|MARK SCHEME)")


def is_personal(checks: Checks) -> bool:
    return hasattr(checks.module, "personal_handout") or has_personal_files(checks)


def has_personal_files(checks: Checks) -> bool:
    declare = getattr(checks.module, "public_files", None)
    return callable(declare) and "draw" in inspect.signature(declare).parameters


def drawn(checks: Checks, draw: Draw) -> Handout:
    if (declare := getattr(checks.module, "personal_handout", None)) is None:
        return Handout()
    handout, where = _call(checks, declare, draw)
    if not isinstance(handout, Handout):
        raise UserError(f"{where}: personal_handout(draw) must return a `Handout`.")
    for name, value in (*handout.fields.items(), *handout.starters.items()):
        if _REGION.search(str(value)):
            raise UserError(
                f"{where}: `{name}` has a solution or test marker in it, which would not be acted "
                "on. Write the markers in lesson.py, around the field."
            )
    return handout


def public_files(checks: Checks, draw: Draw) -> dict[str, bytes]:
    """What goes beside the notebook."""
    if (declare := getattr(checks.module, "public_files", None)) is None:
        return {}
    files, where = _call(checks, declare, *[draw] * has_personal_files(checks))
    if not isinstance(files, dict):
        raise UserError(f"{where}: public_files() must return a dict by file name.")
    return {_file_name(where, name): _content(where, value) for name, value in files.items()}


def _call(checks: Checks, declare: Callable[..., Any], *arguments: Draw) -> tuple[Any, str]:
    try:
        made = declare(*arguments)
    except Exception as error:
        raise UserError(describe_fault(error, checks.folder)) from error
    return made, f"{checks.folder / 'checks.py'}, line {declare.__code__.co_firstlineno}"


def _file_name(where: str, name: object) -> str:
    path = PurePosixPath(str(name))
    if path.is_absolute() or ".." in path.parts or not path.name or path.suffix == ".ipynb":
        raise UserError(f"{where}: {name!r} must be a path beside the notebook, and no notebook.")
    return str(path)


def _content(where: str, value: object) -> bytes:
    if isinstance(value, pd.DataFrame):
        value = value.to_csv(index=False, lineterminator="\n", float_format=_short)
    if not isinstance(value, str | bytes):
        raise UserError(f"{where}: a file is a DataFrame, text or bytes, not {type(value)}.")
    return value.encode() if isinstance(value, str) else value


def _short(number: float) -> str:
    """Eight digits, and always the cents: the last bits differ between libraries and machines."""
    if number == 0 or not math.isfinite(number):
        return repr(float(number) + 0.0)
    return repr(round(float(number), max(2, 7 - math.floor(math.log10(abs(number))))))
