"""Whether a worker's libraries could give another grade than this machine's would."""

import re
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import distributions, version
from pathlib import Path

from autograder.model import Assignment, Result, Submission, Ungradable, UserError
from autograder.notebooks import rebuild
from autograder.sandbox.view import import_path

Libraries = dict[str, str]  # the version of each name that can be imported, if it has one

# The judge itself computes with these.
_ALWAYS = ("Python", "autograder", "numpy", "pandas", "scipy", "sklearn", "hypothesis")
_IMPORTING = re.compile(
    r"^.*(?:\bimport\b|import_module|__import__|load_ext|python3? -m|find_spec).*", re.MULTILINE
)
_NOT_FOUND = re.compile(r"No module named '(\w+)")


def installed() -> Libraries:
    """What a sandbox on this machine can import."""
    folders = list(map(Path, import_path()))
    names = (path.name.partition(".")[0] for folder in folders for path in folder.glob("*"))
    found = {name: "" for name in names if name.isidentifier() and name != "__pycache__"}
    found |= dict.fromkeys(sys.builtin_module_names, "")
    for each in reversed(list(distributions(path=list(map(str, folders))))):
        tops = set(re.findall(r"^(\w+)[/.]", each.read_text("RECORD") or "", re.MULTILINE))
        found |= dict.fromkeys(tops & found.keys(), each.version)
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return found | {"Python": python, "autograder": version("ml-autograder")}


def require_same(
    home: Libraries, here: Libraries, assignment: Assignment, submission: Submission
) -> None:
    """Raise `UserError` if the two differ in anything that the code imports."""
    if differing := {name for name, _ in home.items() ^ here.items()}:
        lines = (
            line for text in _code(assignment, submission) for line in _IMPORTING.findall(text)
        )
        named = {word for line in lines for word in re.findall(r"\w+", line)}
        if used := differing & named.union(_ALWAYS):
            raise _mismatch(min(used), home, here)


def require_explained(home: Libraries, here: Libraries, result: Result) -> None:
    """Raise `UserError` if an import failed that may not have at home, such as a library's own."""
    lacking = home.keys() - here.keys()
    for cell in (cell for notebook in result.notebooks for cell in notebook.cells):
        if lacking and cell.lacks_library:
            said = [out["evalue"] for out in cell.outputs if out["output_type"] == "error"]
            said += (each.detail or "" for each in (cell.error, *cell.findings) if each)
            names = set(_NOT_FOUND.findall("\n".join(said)))
            if suspects := lacking & names if names else lacking:
                words = set(re.findall(r"\w+", "\n".join(said)))
                raise _mismatch(min(suspects & words or suspects), home, here)


def _code(assignment: Assignment, submission: Submission) -> Iterator[str]:
    yield from (c.code for notebook in assignment.notebooks for c in notebook.cells if c.runs)
    for path in (*assignment.supplied.values(), *filter(None, [assignment.reference])):
        modules = path.rglob("*.py") if path.is_dir() else [path] * (path.suffix == ".py")
        yield from (each.read_text(errors="replace") for each in modules)
    with suppress(Ungradable):
        rebuilt = rebuild(assignment, submission)
        yield from (c.source for notebook in rebuilt.notebooks for c in notebook.cells if c.runs)
        files = (data for name, data in rebuilt.files.items() if name.endswith(".py"))
        yield from (data.decode(errors="replace") for data in files)


def _mismatch(name: str, home: Libraries, here: Libraries) -> UserError:
    worker, ours = (
        f"{name} {each[name]}".strip() if name in each else f"no {name}" for each in (here, home)
    )
    return UserError(
        f"The worker on {socket.gethostname()} has {worker}, and this machine has {ours}. Install "
        "the same libraries or stop that worker, since a grade would depend on where it ran."
    )
