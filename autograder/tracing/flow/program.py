"""Run a notebook or script one statement at a time, going on after those that fail."""

import __future__

import ast
import asyncio
import builtins
import importlib
import inspect
import linecache
import os
import re
import sys
import time
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from autograder.sandbox import inside, wire
from autograder.sandbox.guest.errors import describe
from autograder.tracing.flow import drawing, shortcuts
from autograder.tracing.flow.hooks import Hooks
from autograder.tracing.flow.listener import Listener
from autograder.tracing.flow.records import Code, Failure, Order, Place, pack_report
from autograder.tracing.flow.rewrite import HOOKS, parse, rewrite
from autograder.tracing.flow.survey import survey

_MAX_FAILURES = 500
_RESHAPES = re.compile(r"\.(drop|pop)\b|\bdel\b")
_TESTS = re.compile(r"cross_val|(score|error|report)\(.*y_?(test|val)", re.IGNORECASE)
_FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
_Files = dict[Path, tuple[int, int]]


def preload(cells: tuple[Code, ...]) -> None:
    """Import the installed libraries that the cells use, once for all the forks that run them."""
    drawing.skip()
    warnings.simplefilter("ignore")
    local = sys.path.pop(0)  # the author's own modules run afresh each time
    for cell in cells:
        with suppress(Exception):
            for node in (n for top in parse(cell.source, "") for n in ast.walk(top)):
                if isinstance(node, ast.Import):
                    _import(node.names[0].name)
                elif isinstance(node, ast.ImportFrom) and node.module:
                    _import(node.module)
    sys.path.insert(0, local)


def run(order: Order) -> int:
    """Run the cells. Returns the size of the packed report, which `part` then hands out."""
    home = Path.cwd()
    files = _files(home)
    listener = Listener(order)
    setattr(builtins, HOOKS, Hooks(listener))
    if order.quick:
        shortcuts.shrink_searches()
    sys.setrecursionlimit(4 * sys.getrecursionlimit())  # for our hooks' frames
    time.sleep = lambda _: None
    if order.script:
        sys.argv[:] = [order.script]
        inside.namespace()["__file__"] = str(home / order.script)
        sys.path[0] = str(home)
    with listener, suppress(SystemExit):
        for position, cell in enumerate(order.cells):
            _run_cell(listener, position, cell)
    if order.selections is None:
        survey(listener)
    listener.report.wrote = not files.items() <= _files(home).items()
    inside.held[:] = [pack_report(listener.report)]
    return len(inside.held[0])


def part(start: int, size: int) -> NDArray[np.uint8]:
    return np.frombuffer(inside.held[0], np.uint8)[start : start + size]


def _import(name: str) -> None:
    if not Path(name.partition(".")[0] + ".py").exists() and "experimental" not in name:
        with suppress(Exception):
            importlib.import_module(name)


def _run_cell(listener: Listener, position: int, cell: Code) -> None:
    order, failures = listener.order, listener.report.failures
    filename = f"<given {position}>" if cell.number is None else f"<cell {cell.number}>"
    lines = cell.source.splitlines(keepends=True)
    linecache.cache[filename] = (len(cell.source), None, lines, filename)
    try:
        statements = parse(cell.source, filename)
    except (SyntaxError, ValueError, RecursionError) as error:
        failures.append(_failure(error, (position, 0), cell.source))
        return
    flags = _FLAGS
    for number, statement in enumerate(statements):
        listener.place = position, number
        if order.until is not None and listener.place > order.until:
            listener.report.cut_short = True
            raise SystemExit
        text = "".join(lines[statement.lineno - 1 : statement.end_lineno])
        try:
            displayed = order.script is None and statement is statements[-1]
            code = compile(rewrite(statement, displayed), filename, "exec", flags, True)
            flags |= code.co_flags & __future__.annotations.compiler_flag
            result = eval(code, inside.namespace())
            if code.co_flags & inspect.CO_COROUTINE:
                asyncio.run(result)
        except KeyboardInterrupt as error:  # out of time
            raise KeyboardInterrupt(f"{position} {number}").with_traceback(
                error.__traceback__
            ) from None
        except (Exception, SystemExit) as error:
            ends = isinstance(error, SystemExit) and order.script is not None
            if len(failures) < _MAX_FAILURES and not (ends and not any(error.args)):
                failures.append(_failure(error, listener.place, text))
            if ends:
                raise


def _failure(error: BaseException, place: Place, code: str) -> Failure:
    found = describe(error)
    brief = wire.Error(found.type, found.message[:300], found.cell, found.line)
    return Failure(brief, place, bool(_RESHAPES.search(code)), bool(_TESTS.search(code)))


def _files(home: Path) -> _Files:
    found = {}
    for folder, folders, names in os.walk(home):
        for path in (Path(folder, name) for name in (*names, *folders)):
            with suppress(OSError):
                status = path.lstat()
                plain = path.is_symlink() or not path.is_dir()
                found[path] = (status.st_ino, status.st_mtime_ns if plain else 0)
    return found
