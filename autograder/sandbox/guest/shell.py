"""IPython, as a notebook sees it: magics, rich output, figures and top-level await.

Cells are compiled and run here, not by IPython's `run_cell`. That keeps line numbers as the student
sees them, and gives a notebook no hook with which to rewrite or skip a later test.
"""

import __future__

import ast
import asyncio
import inspect
import linecache
import numbers
import os
import re
import subprocess
import sys
import tempfile
import time
from builtins import compile, eval
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.inputtransformer2 import TransformerManager
from IPython.core.interactiveshell import ExecutionResult, InteractiveShell
from traitlets.config import Config

from autograder.sandbox import wire
from autograder.sandbox.guest import equality
from autograder.sandbox.guest.errors import UNNUMBERED
from autograder.sandbox.guest.outputs import Outputs

_FUTURES = __future__.annotations.compiler_flag
_USES_A_LOOP = re.compile(r"\b(run\w*|close|apply)\(|^\s*get_ipython\(", re.MULTILINE)
_to_python = lru_cache(1)(TransformerManager().transform_cell)


class _Publisher(DisplayPublisher):  # type: ignore[misc]
    def publish(self, data: dict[str, Any], metadata: Any = None, *_: Any, **__: Any) -> None:
        self.shell.outputs.display(wire.Display, data, metadata)

    def clear_output(self, wait: bool = False) -> None:
        self.shell.outputs.clear()


class _Hook(DisplayHook):  # type: ignore[misc]
    @property
    def prompt_count(self) -> int:
        return int(self.shell.execution_count)

    def quiet(self) -> bool:
        return False

    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: dict[str, Any], md_dict: Any = None) -> None:
        self.shell.outputs.display(wire.Value, format_dict, md_dict)

    def finish_displayhook(self) -> None:
        self._is_active = False


class Shell(InteractiveShell):  # type: ignore[misc]
    outputs = Outputs()
    _source, _filename, _flags = "", UNNUMBERED, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT

    def start_in(self, folder: Path) -> None:
        self.outputs.attach()
        self.starting_dir, self.home_dir = str(folder), os.environ["HOME"]
        self.history_manager.dir_hist[:] = [folder]

    def run(
        self,
        cell: wire.Source,
        number: int | None,
        until: int | None,
        report: Callable[[int], None],
    ) -> float | bool | None:
        """Run a cell, reporting each statement's line. Returns its value as a test's mark."""
        source = cell.code
        self._source, self._until, self._report = source, until, report
        self._filename = UNNUMBERED if number is None else f"<cell {number}>"
        self._last, self._is_test = None, cell.trusted is not None
        # A hidden test's text is in no traceback or `inspect`.
        lines = source.splitlines(keepends=True) if source == cell.shown else []
        linecache.cache[self._filename] = (len(source), None, lines, self._filename)
        self._remember(cell.shown)
        if "asyncio" in source:  # a task that it makes may be awaited later, in our loop
            asyncio.set_event_loop(_event_loop())
        with self.builtin_trap, self.display_trap:
            self.events.trigger("pre_execute")
            try:
                _execute(self, source)
            except Exception as error:
                if number is not None and not isinstance(error, MemoryError):
                    sys.last_type, sys.last_value, sys.last_traceback = sys.exc_info()
                raise
            finally:
                self.events.trigger("post_execute")
                self.execution_count += 1
        return _as_mark(self._last)

    def _remember(self, shown: str) -> None:
        """Fill `In`, `_i` and the like."""
        python = shown
        with suppress(Exception):  # the cell's own run reports what is wrong with it
            python = _to_python(shown)
        self.history_manager.store_inputs(self.execution_count, python, shown)

    def run_cell(self, raw_cell: str, *_: Any, **__: Any) -> Any:
        """Run the body of a cell magic."""
        _execute(self, raw_cell)
        return ExecutionResult(None)

    def system(self, command: str) -> None:
        done = subprocess.run(self.var_expand(command, depth=1), shell=True, check=False)
        self.user_ns["_exit_code"] = done.returncode
        self.outputs.drain()

    def enable_matplotlib(self, gui: str | None = None) -> Any:
        return super().enable_matplotlib("inline")  # there is no window or widget to draw in

    def enable_gui(self, gui: str | None = None) -> None:
        pass

    def ask_exit(self) -> None:
        pass

    def init_virtualenv(self) -> None:
        pass


def _execute(shell: Shell, source: str) -> None:
    python = _to_python(source)
    if len(python.splitlines()) == 1 and not _parses(python):  # `pip list`, with no percent sign
        python = shell.prefilter_manager.prefilter_lines(python)
    # IPython drops leading blank lines, and a magic's body starts further down its cell.
    start = max(shell._source.rfind(source.strip()), 0)
    python = "\n" * shell._source.count("\n", 0, start) + python
    tree = compile(python, shell._filename, "exec", shell._flags | ast.PyCF_ONLY_AST, True)
    if shell._is_test:
        equality.watch_values(tree)
    elif "__eq__" in python:
        equality.watch_methods(tree)
    # A kernel's loop is always running, so a cell can make a task. Here one can run a loop, too.
    in_the_loop = "asyncio" in python and not _USES_A_LOOP.search(python)
    for node in tree.body:
        if shell._until is not None and node.end_lineno >= shell._until:
            return
        shell._report(node.lineno)
        shown = node is tree.body[-1] and isinstance(node, ast.Expr)
        unit = ast.Expression(node.value) if shown else ast.Module([node], [])
        code = compile(unit, shell._filename, "eval" if shown else "exec", shell._flags, True)
        shell._flags |= code.co_flags & _FUTURES
        if code.co_flags & inspect.CO_COROUTINE:
            value = _event_loop().run_until_complete(eval(code, shell.user_global_ns))
        elif in_the_loop:
            value = _event_loop().run_until_complete(_evaluate(code, shell.user_global_ns))
        else:
            value = eval(code, shell.user_global_ns)
        if shown and value is not None and not DisplayHook.semicolon_at_end_of_expression(python):
            shell._last = value
            shell.displayhook(value)


async def _evaluate(code: CodeType, namespace: dict[str, Any]) -> Any:
    return eval(code, namespace)


def _parses(python: str) -> bool:
    try:
        tree = compile(python, "", "exec", ast.PyCF_ONLY_AST | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    except SyntaxError:
        return False
    # A lone name may be a magic too, such as `ls`.
    return not (tree.body and isinstance(getattr(tree.body[0], "value", None), ast.Name))


_loops: dict[int, asyncio.AbstractEventLoop] = {}


def _event_loop() -> asyncio.AbstractEventLoop:
    if os.getpid() not in _loops or _loops[os.getpid()].is_closed():
        _loops[os.getpid()] = asyncio.new_event_loop()
    return _loops[os.getpid()]


def _as_mark(value: Any) -> float | bool | None:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, bool | np.bool_):
        return bool(value)
    return float(value) if isinstance(value, numbers.Real | Decimal) else None


def _create() -> Shell:
    config = Config()
    config.HistoryManager.hist_file = ":memory:"
    config.IPKernelApp.parent_appname = ""  # this section, and the name below, mean "a notebook"
    Shell.__name__ = "ZMQInteractiveShell"
    # IPython insists on a profile folder, which no notebook needs afterwards.
    with tempfile.TemporaryDirectory() as folder:
        made: Shell = Shell.instance(
            config=config, ipython_dir=folder, displayhook_class=_Hook, display_pub_class=_Publisher
        )
        made.enable_matplotlib()
        made.display_formatter.format(0)
    made.db = {}
    equality.install()

    def timed(_: str, cell: str) -> None:
        """IPython's own compiles the body under another name, which loses its line numbers."""
        started = time.perf_counter()
        made.run_cell(cell)
        print(f"Wall time: {time.perf_counter() - started:.3g} s")

    made.register_magic_function(timed, "cell", "time")
    # Nobody edits a module during grading, and autoreload would read every imported one.
    made.extension_manager.loaded.add("autoreload")
    for name in ("autoreload", "aimport", "store"):  # and no later kernel restores a variable
        made.register_magic_function(lambda _: None, "line", name)
    pd.set_option("display.max_columns", 20)  # pandas takes us for a terminal
    return made


shell = _create()
