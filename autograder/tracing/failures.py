"""What a statement that failed takes with it: the names that it should have set."""

import ast
import re
from types import ModuleType
from typing import Any

from autograder.sandbox import inside, wire
from autograder.sandbox.guest.errors import describe
from autograder.tracing import drawing, paths
from autograder.tracing.operations import names
from autograder.tracing.records import Failure, Place, Trace
from autograder.tracing.tags import Tags

_MAX_FAILURES = 500
_SCORING_MODULES = ("sklearn.metrics", "sklearn.model_selection", "sklearn.cross_validation")
_SCORING_METHODS = {"score", "evaluate", "backward"}
_CHANGING_METHODS = names("fit partial_fit fit_transform append extend insert pop add")


class Failures:
    def __init__(self, trace: Trace, tags: Tags) -> None:
        self._trace, self._tags = trace, tags
        self._unset: dict[str, int] = {}  # each name that a failure left stale, and that failure
        self._defined: dict[str, list[ast.AST]] = {}  # the bodies of functions and classes
        self._metrics: set[str] = set()  # names imported from where scikit-learn scores
        self._predicted: set[str] = set()  # names that a failure kept from holding predictions

    def ran(self, statement: ast.stmt, place: Place, error: BaseException | None) -> None:
        nodes = self._with_callees(statement)
        read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            self._defined[statement.name], nodes, read = nodes, [], set()
        if isinstance(statement, ast.ImportFrom) and (statement.module or "").startswith(
            _SCORING_MODULES
        ):
            scoring = (alias for alias in statement.names if alias.name != "train_test_split")
            self._metrics |= {alias.asname or alias.name for alias in scoring}
        cause = min((self._unset[name] for name in read & self._unset.keys()), default=None)
        if error is not None:
            cause = self._failed(error, place, cause, self._evaluates(nodes, read))
        elif cause is not None:
            self._trace.affected.append((place, cause))
        for name in written(statement):
            self._unset.pop(name, None)
            if cause is not None:
                self._unset[name] = cause
                if any(method.startswith("predict") for method in _methods(nodes)):
                    self._predicted.add(name)

    def unparsed(self, source: str, place: Place, error: BaseException) -> None:
        """Of a cell that is not Python, we know only the words."""
        words = set(re.findall(r"\w+", source))
        evaluates = bool(
            words & {*self._metrics, *self._defined, *_SCORING_METHODS, "fit", "predict"}
        )
        cause = self._failed(error, place, None, evaluates or "sklearn" in words)
        assigned = re.findall(r"^\s*([\w, ]+)(?:\[.*\])?\s*=[^=]", source, re.MULTILINE)
        self._unset |= dict.fromkeys(re.findall(r"\w+", " ".join(assigned)), cause)

    def _failed(
        self, error: BaseException, place: Place, cause: int | None, evaluates: bool
    ) -> int:
        found, failures = describe(error), self._trace.failures
        brief = wire.Error(found.type, found.message[:300], found.cell, found.line)
        cause = min(len(failures), _MAX_FAILURES - 1) if cause is None else cause
        if len(failures) < _MAX_FAILURES:
            failures.append(Failure(brief, place, _missing(error), cause, evaluates))
        return cause

    def _with_callees(self, statement: ast.stmt) -> list[ast.AST]:
        nodes, seen = list(ast.walk(statement)), set()
        for node in nodes:  # which grows as we go
            if isinstance(node, ast.Name) and node.id in self._defined and node.id not in seen:
                seen.add(node.id)
                nodes += self._defined[node.id]
        return nodes

    def _evaluates(self, nodes: list[ast.AST], read: set[str]) -> bool:
        methods = _methods(nodes)
        values = [inside.namespace().get(name) for name in read]
        modules = (value.__name__ for value in values if isinstance(value, ModuleType))
        scores = "sklearn.metrics" in modules or "cross_val_score" in methods
        imported = read & self._metrics
        predicts = bool(read & self._predicted) or any(m.startswith("predict") for m in methods)
        predicts |= any(tag.marks.predictions for _, tag in self._tags.within(values, 0))
        compares = any(map(_compares, nodes))
        trains = bool(methods & {"fit", "train"}) and any(
            self._trace.failures[self._unset[name]].error.type == "ModuleNotFoundError"
            for name in read & self._unset.keys()
        )
        return bool(
            scores or imported or methods & _SCORING_METHODS or (predicts and compares) or trains
        )


def _compares(node: ast.AST) -> bool:
    """Whether it takes the difference of two variables, or asks if they are equal."""
    match node:
        case ast.BinOp(left, ast.Sub(), right) | ast.Compare(
            left, [ast.Eq() | ast.NotEq()], [right]
        ):
            return not any(isinstance(side, ast.Constant) for side in (left, right))
    return False


def _methods(nodes: list[ast.AST]) -> set[str]:
    called = (node.func for node in nodes if isinstance(node, ast.Call))
    return {function.attr for function in called if isinstance(function, ast.Attribute)}


def written(statement: ast.stmt) -> set[str]:
    """The names that a statement binds, or whose values it changes in place."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    found: list[Any] = []
    for node in ast.walk(statement):
        if isinstance(node, ast.alias) and node.name.partition(".")[0] not in drawing.LIBRARIES:
            found.append(ast.Name((node.asname or node.name).partition(".")[0]))
        elif isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            found.append(node)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            in_place = any(keyword.arg == "inplace" for keyword in node.keywords)
            found += [node.func] if in_place or node.func.attr in _CHANGING_METHODS else []
    changed = set()
    for node in found:
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        changed |= {node.id} if isinstance(node, ast.Name) else set()
    return changed


def _missing(error: BaseException) -> str | None:
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        return error.name[:100]
    if isinstance(error, FileNotFoundError):
        path = error.filename or str(error).removesuffix(" not found.")
        return paths.file_name(str(path))[:100]
    return None
