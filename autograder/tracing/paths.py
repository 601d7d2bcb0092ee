"""A path from the author's computer, Colab or the web stands for the one file of that name here."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

ELSEWHERE = ".elsewhere"  # the folder that holds named files from the rest of the repository
_MAX_PATH = 1000


def retrying(function: Callable[..., Any], args: list[Any], found: dict[str, str]) -> Any:
    """Call, and if the first argument leads nowhere, call again with the file of its name."""
    try:
        return function(*args)
    except OSError:
        path = os.fspath(args[0]) if args and isinstance(args[0], str | os.PathLike) else ""
        name = file_name(path) if 0 < len(path) < _MAX_PATH and not os.path.exists(path) else ""  # noqa: PTH110
        matches = _named(name) if "." in name else []
        if len(matches) != 1:
            raise
    result = function(str(matches[0]), *args[1:])
    found[path] = str(matches[0].relative_to(_home())).removeprefix(f"{ELSEWHERE}/")
    return result


def file_name(path: str) -> str:
    """The last part of a Windows, POSIX or web path."""
    path = unquote(path.partition("?")[0]) if "://" in path else path
    return re.split(r"[\\/]", path)[-1]


def _home() -> Path:
    return Path.home() / "work"


def _named(name: str) -> list[Path]:
    """The nearest files of that name: beside the audited one, below it, or elsewhere."""
    found = [
        Path(folder, each)
        for folder, _, files in os.walk(_home(), followlinks=True)
        for each in files
        if each.casefold() == name.casefold()
    ]
    beside = [path for path in found if path.parent == _home()]
    return beside or [path for path in found if ELSEWHERE not in path.parts] or found
