"""The solution's results on public data, written into the visible test cells.

They are kept in `results.json` beside the lesson, so that every machine builds the same handout
and the solutions run again only when their code or data has changed.
"""

import ast
import json
import math
import pprint
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from autograder.authoring.lesson import LessonCell
from autograder.checks import Answer
from autograder.course.fingerprint import digest
from autograder.model import Limits, UserError
from autograder.sandbox import RestartingKernel, Sandbox

RESULTS = "results.json"
CALL = "same_as_solution"
NOTICE = "# A quick visible test. Other data, and leaks, are tested when you hand in.\n"
_MAX_RESULT = 1500  # characters


class Results(msgspec.Struct, frozen=True):
    of: str  # a digest of the code and data that gave them
    sklearn: str
    # By exercise and then by call: the solution's result, and those of its variants, as Python.
    results: dict[str, list[list[str]]]

    def encoded(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


def results_for(
    folder: Path,
    lesson: Sequence[LessonCell],
    given: Mapping[str, bytes | Path],
    answers: Sequence[Answer],
    *,
    afresh: bool = False,
) -> Results | None:
    """The kept results if they still apply, or else new ones. None if the lesson asks for none."""
    asked = {cell.name for cell in lesson if _calls(cell)}
    if not asked:
        return None
    files = {name: f.read_bytes() if isinstance(f, Path) else f for name, f in given.items()}
    solved = {cell.name: cell.source for cell in lesson if cell.kind == "answer"}
    variants = [
        [(name, a.source(code)) for a in answers if (a.exercise, a.label) == (name, "variant")]
        for name, code in solved.items()
        if name in asked
    ]
    runs: list[dict[str, str]] = [{}, *(dict(filter(None, row)) for row in zip_longest(*variants))]
    key = digest([c.source for c in lesson if c.cell_type == "code"], files, runs)[:16]
    try:
        kept = msgspec.json.decode((folder / RESULTS).read_bytes(), type=Results)
        if kept.of == key and not afresh:
            return kept
    except (OSError, msgspec.DecodeError):
        pass
    results: dict[str, list[list[str]]] = {}
    for name, texts in _run(lesson, files, runs):
        for allowed, text in zip(results.setdefault(name, [[] for _ in texts]), texts, strict=True):
            allowed.extend({text} - set(allowed))
    return Results(key, version("scikit-learn"), results)


def with_results(cell: LessonCell, results: Results) -> LessonCell:
    """The test cell as students get it."""
    lines = cell.source.split("\n")
    for call, (solution, *others) in reversed(
        list(zip(_calls(cell), results.results.get(cell.name, ()), strict=True))
    ):
        parts = [ast.get_source_segment(cell.source, a) or "" for a in (*call.args, *call.keywords)]
        parts.append(_argument("solution", solution))
        if others:
            parts.append(_argument("or_else", f"[{', '.join(others)}]"))
        if any(each.arg == "drift" for each in call.keywords):
            parts.append(f"sklearn={json.dumps(results.sklearn)}")
        lines[call.lineno - 1 : call.end_lineno] = [f"{CALL}(", *(f"    {p}," for p in parts), ")"]
    return replace(cell, source=NOTICE + "\n".join(lines))


def _argument(name: str, literal: str) -> str:
    indent = " " * (len(name) + 5)
    text = pprint.pformat(
        ast.literal_eval(literal), width=98 - len(indent), compact=True, sort_dicts=False
    )
    return f"{name}=" + text.replace("\n", f"\n{indent}")


def _calls(cell: LessonCell) -> list[ast.Call]:
    if cell.cell_type != "code" or f"{CALL}(" not in cell.source:
        return []
    # A line of IPython's own is not Python. Blanking it keeps the other lines where they are.
    lines = ("" if line.startswith(("%", "!")) else line for line in cell.source.split("\n"))
    tree = ast.parse("\n".join(lines))
    calls = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == CALL
    ]
    alone = [each.value for each in tree.body if isinstance(each, ast.Expr)]
    for call in calls:
        options = {each.arg for each in call.keywords} <= {"within", "drift"}
        if cell.kind != "test" or call not in alone or len(call.args) != 2 or not options:
            raise UserError(
                f'{cell.where}: write `{CALL}(result, "a hint")` on a line of its own in a test '
                "cell, outside any loop. Its only options are `within` and `drift`."
            )
    return calls


def _run(
    lesson: Sequence[LessonCell], files: Mapping[str, bytes], runs: Sequence[Mapping[str, str]]
) -> Iterator[tuple[str, list[str]]]:
    """Each test cell's results, with the solutions and then with each set of variants."""
    limits = Limits(cell_seconds=300)
    # The instructor's own code, which nbgrader would run unconfined too.
    with Sandbox(unconfined=True) as sandbox:
        for variants in runs:
            with RestartingKernel(lambda: sandbox.open(files, limits)) as kernel:
                yield from _record(kernel, lesson, variants, limits.cell_seconds)


def _record(
    kernel: RestartingKernel,
    lesson: Sequence[LessonCell],
    variants: Mapping[str, str],
    seconds: float,
) -> Iterator[tuple[str, list[str]]]:
    """A failure that costs no result is left for `verify` to report, which runs no picture."""
    kernel.run_cell(_RECORDER, None, seconds)
    failure = ""
    for cell in lesson:
        if cell.cell_type != "code" or (variants and cell.picture):
            continue
        source = variants.get(cell.name, cell.source) if cell.kind == "answer" else cell.source
        run = kernel.run_cell(source, None, seconds)
        if run.error or run.stopped:
            cause = f"{run.error.type}: {run.error.message}" if run.error else run.stopped
            said = f"{cell.where}: this cell fails with your own solutions ({cause}). Mend it."
            if cell.picture:
                raise UserError(said)
            failure = failure or said
        if calls := _calls(cell):
            values = kernel.kernel.call(eval, "__import__('__main__')._recorded()")
            if len(values) != len(calls):
                raise UserError(failure or f"{cell.where}: the lesson must not define `{CALL}`.")
            yield cell.name, [_literal(each, cell) for each in values]


_RECORDER = f"""
def _recorder():
    from copy import deepcopy
    values = []
    def take():
        taken, values[:] = list(values), []
        return taken
    return lambda value, hint, **options: values.append(deepcopy(value)), take
{CALL}, _recorded = _recorder()
"""


def _literal(value: Any, cell: LessonCell) -> str:
    text = repr(_plain(value))
    if len(text) > _MAX_RESULT or "'<" in text:
        raise UserError(
            f"{cell.where}: `{CALL}` takes a small result made of finite numbers and text. Pass a "
            "few rows, a total, or a model's predictions."
        )
    return text


def _plain(value: Any) -> Any:
    """Lists, dicts, text and six-digit numbers. None stands for a missing value."""
    labelled = getattr(getattr(value, "index", None), "inferred_type", None) == "string"
    if isinstance(value, dict) or labelled or hasattr(value, "columns"):
        return {_key(key): _plain(item) for key, item in value.items()}
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, set):
        raise UserError(f"A set has no order, so pass `sorted(...)` of it to `{CALL}`.")
    if isinstance(value, float):
        if math.isinf(value):
            return "<infinite>"
        return None if math.isnan(value) else float(f"{round(value, 10):.6g}") + 0.0
    return value if value is None or isinstance(value, int | str) else str(value)


def _key(key: Any) -> Any:
    return tuple(map(_key, key)) if isinstance(key, tuple) else getattr(key, "item", lambda: key)()
