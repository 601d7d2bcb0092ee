"""Loading an assignment's checks from its reference folder."""

import ast
import importlib
import itertools
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import cloudpickle

from autograder.checks.answers import Answer, read_answers
from autograder.checks.declare import Check, Preview
from autograder.model import UserError

_loads = itertools.count()


@dataclass(frozen=True)
class Checks:
    folder: Path
    module: ModuleType
    checks: tuple[Check, ...]
    previews: tuple[Preview, ...]
    answers: tuple[Answer, ...]
    # Every string written out in the instructor's files: text that no student can have shaped.
    literals: frozenset[str]

    @property
    def points(self) -> dict[str, float]:
        """Each exercise's points."""
        points: dict[str, float] = {}
        for each in self.checks:
            points[each.exercise] = round(points.get(each.exercise, 0.0) + each.points, 6)
        return points

    @property
    def per_student(self) -> bool:
        return bool(getattr(self.module, "PER_STUDENT", False))


def load_checks(folder: Path) -> Checks:
    """Run `folder/checks.py` afresh, with the folder above as its package."""
    folder = folder.absolute()
    package = ModuleType(f"_reference_{next(_loads)}")
    package.__path__ = [str(folder.parent)]
    sys.modules[package.__name__] = package
    # The sandbox cannot import these files, so a class or function sent there goes as code.
    cloudpickle.register_pickle_by_value(package)
    # Cached bytecode can miss an edit made within a second of the last.
    was, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        importlib.invalidate_caches()
        module = importlib.import_module(f"{package.__name__}.{folder.name}.checks")
    except Exception as error:
        raise UserError(describe_fault(error, folder)) from error
    finally:
        sys.dont_write_bytecode = was
    files = [
        Path(each.__file__)
        for name, each in list(sys.modules.items())
        if name.startswith(f"{package.__name__}.") and each.__file__
    ]
    trees = {path: ast.parse(path.read_bytes()) for path in files}
    _refuse_twins(trees[Path(module.__file__ or "")], folder / "checks.py")
    declared = _declared(module)
    checks = tuple(each for each in declared if isinstance(each, Check))
    for position, each in enumerate(checks):
        if each.needs is not None and each.needs not in checks[:position]:
            raise UserError(f"{each.location}: needs must be an earlier check in this file.")
    return Checks(
        folder,
        module,
        checks,
        tuple(each for each in declared if isinstance(each, Preview)),
        read_answers(folder / "answers.toml"),
        frozenset(
            node.value
            for tree in trees.values()
            for node in ast.walk(tree)
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
        ),
    )


def _declared(module: ModuleType) -> list[Check | Preview]:
    """The module's checks and previews in order, those kept in a list included."""
    values = (v if isinstance(v, list | tuple) else [v] for v in vars(module).values())
    found = (each for value in values for each in value if isinstance(each, Check | Preview))
    return list(dict.fromkeys(found))


def _refuse_twins(tree: ast.Module, path: Path) -> None:
    """A second function of the same name would silently take a check's place."""
    seen = set()
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            if node.name in seen:
                raise UserError(f"{path}, line {node.lineno}: {node.name} is defined twice.")
            seen.add(node.name)


def describe_fault(error: BaseException, folder: Path) -> str:
    """An exception, with the innermost place in the instructor's files that led to it."""
    places = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
    theirs = [(name, line) for name, line in places if Path(name).is_relative_to(folder.parent)]
    place = "{}, line {}".format(*theirs[-1]) if theirs else folder / "checks.py"
    return f"{place}: {type(error).__name__}: {error}"
