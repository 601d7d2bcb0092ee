"""Run a notebook or script one statement at a time, going on after those that fail."""

import __future__

import ast
import asyncio
import builtins
import copy
import importlib
import inspect
import linecache
import os
import sys
import time
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from autograder.sandbox import inside
from autograder.tracing import drawing, smaller_models
from autograder.tracing.failures import Failures
from autograder.tracing.functions import OwnModules
from autograder.tracing.hooks import Hooks
from autograder.tracing.recorder import Recorder
from autograder.tracing.records import Code, Declared, Intervention, Replay, pack
from autograder.tracing.rewrite import HOOKS, parse, rewrite
from autograder.tracing.structure import describe_sources

_Files = dict[Path, tuple[int, int]]


class Program(Struct, frozen=True, kw_only=True):
    cells: tuple[Code, ...]
    script: str | None = None  # the file's name, if it is not a notebook
    declared: Declared = Declared()
    outdated: bool = True  # run what its libraries have removed
    quick: bool = True  # make its models smaller


def preload(cells: tuple[Code, ...]) -> None:
    """Import the installed libraries that the cells use, once for all the forks that run them."""
    drawing.prepare()
    warnings.simplefilter("ignore")
    if not importlib.util.find_spec("tensorflow"):  # Keras asks for it unless it is told otherwise
        os.environ["KERAS_BACKEND"] = "torch" if importlib.util.find_spec("torch") else "jax"
    local = sys.path.pop(0)  # the author's own modules run afresh each time
    for cell in cells:
        with suppress(Exception):
            for node in (n for top in parse(cell.source, "") for n in ast.walk(top)):
                if isinstance(node, ast.Import):
                    _import(node.names[0].name)
                elif isinstance(node, ast.ImportFrom) and node.module:
                    _import(node.module)
                elif isinstance(node, ast.Assign) and ast.unparse(node).startswith("os.environ["):
                    with suppress(Exception):  # a library reads these as it is imported
                        exec(ast.unparse(node), {"os": os})
                elif isinstance(node, ast.Attribute) and node.attr in ("optim", "compile"):
                    _import("torch._dynamo" if "torch" in sys.modules else "sys")  # slow, and lazy
    sys.path.insert(0, local)


def run(program: Program, intervention: Intervention, replay: Replay | None) -> int:
    """Run the cells. Returns the size of the packed trace, which `part` then hands out."""
    home = Path.cwd()
    files = _files(home)
    recorder = Recorder(intervention, replay, whole_file=True, quick=program.quick)
    hooks, failures = Hooks(recorder, program.outdated), Failures(recorder.trace, recorder.tags)
    setattr(builtins, HOOKS, hooks)
    hooks.outdated.install(cell.source for cell in program.cells)
    OwnModules(home, hooks.own_modules)
    if program.quick:
        smaller_models.shrink_searches()
    sys.setrecursionlimit(4 * sys.getrecursionlimit())  # for our hooks' frames
    time.sleep = lambda _: None
    if program.script:
        sys.argv[:] = [program.script]
        inside.namespace()["__file__"] = str(home / program.script)
        sys.path[0] = str(home)
    with recorder, suppress(SystemExit):
        for position, cell in enumerate(program.cells):
            _run_cell(recorder, hooks, failures, position, cell, program.script is not None)
    if hooks.measured:
        recorder.trace.replay.drawings.clear()
    if replay is None:
        describe_sources(recorder, program.declared)
    recorder.trace.wrote = not files.items() <= _files(home).items()
    inside.held[:] = [pack(recorder.trace)]
    return len(inside.held[0])


def part(start: int, size: int) -> NDArray[np.uint8]:
    return np.asarray(inside.held[0][start : start + size])


def _import(name: str) -> None:
    if not Path(name.partition(".")[0] + ".py").exists() and "experimental" not in name:
        with suppress(Exception):
            importlib.import_module(name)


def _run_cell(
    recorder: Recorder, hooks: Hooks, failures: Failures, position: int, cell: Code, script: bool
) -> None:
    filename = f"<given {position}>" if cell.number is None else f"<cell {cell.number}>"
    lines, until = cell.source.splitlines(keepends=True), recorder.intervention.until
    linecache.cache[filename] = (len(cell.source), None, lines, filename)
    try:
        statements = hooks.outdated.parse(cell.source, filename)
    except (SyntaxError, ValueError, RecursionError) as error:
        if isinstance(error, SyntaxError):
            error.filename = filename
        failures.unparsed(cell.source, (position, 0), error)
        return
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    for number, statement in enumerate(statements):
        place = recorder.place = position, number
        if until is not None and place > until:
            recorder.trace.cut_short = True
            raise SystemExit
        if recorder.replay and place in recorder.replay.drawings:
            continue
        events, hooks.drew, failure = recorder.events, False, None
        try:
            displayed = not script and statement is statements[-1]
            tree = rewrite(hooks.outdated.statement(copy.deepcopy(statement)), displayed)
            code = compile(tree, filename, "exec", flags, True)
            flags |= code.co_flags & __future__.annotations.compiler_flag
            result = eval(code, inside.namespace())
            if code.co_flags & inspect.CO_COROUTINE:
                asyncio.run(result)
        except KeyboardInterrupt as error:  # out of time
            raise KeyboardInterrupt(f"{position} {number}").with_traceback(
                error.__traceback__
            ) from None
        except (Exception, SystemExit) as error:
            ends = isinstance(error, SystemExit) and script
            failure = None if ends and not any(error.args) else error
            if ends:
                failures.ran(statement, place, failure)
                raise
        failures.ran(statement, place, failure)
        if hooks.drew and isinstance(statement, ast.Expr) and recorder.events == events:
            recorder.trace.replay.drawings.append(place)


def _files(home: Path) -> _Files:
    found = {}
    for folder, folders, names in os.walk(home):
        for path in (Path(folder, name) for name in (*names, *folders)):
            with suppress(OSError):
                status = path.lstat()
                plain = path.is_symlink() or not path.is_dir()
                found[path] = (status.st_ino, status.st_mtime_ns if plain else 0)
    return found
