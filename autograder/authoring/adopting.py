"""What `autograder new --from` writes: a copy of a notebook, its data, and a first `checks.py`."""

import ast
import json
import re
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from autograder.authoring.own_notebook import (
    MAX_BYTES,
    SOLUTION,
    functions_in,
    name_for,
    read_own,
    with_roles,
)
from autograder.model import Cell, UserError
from autograder.notebooks import code, write_notebook

MAX_FILES = 1000
_OURS = ("checks.py", "answers.toml", "lesson.py", "results.json", "__init__.py")
# What stands in quotes or in a link's brackets, and what is imported.
_PATH = re.compile(r"""(?=["'(]([^"'()\n]{1,200})["')])""")
_IMPORT = re.compile(r"^\s*(?:from|import) +(\w+)", re.MULTILINE)
_CHECKS = '''\
"""The checks. They run in the judge, and students never see this file."""

from pathlib import Path

from autograder.checks import check, matches_reference
from autograder.datasets import Dataset
from autograder.leaks import cross_validation, returned_model, score_model, tune_then_test

HERE = Path(__file__).parent
# Name your data and its target, and then take the `#` off the checks that you want.
# DATA = Dataset(HERE / {table}, target="TARGET")


def public_files():
    """What students get beside the notebook. For the file of DATA, use `DATA.public_file`."""
    return {{{files}}}
'''
_SCORES = '''
@check("{name}", points=2)
def {name}_is_leak_free(student, draw):
    """Held-out rows never influence the model."""
    {shape}(student, draw, *DATA.xy(draw)).assert_no_leak()
'''
_MODEL = '''
@check("{name}", points=3)
def {name}_predicts_well(student, reference, draw):
    """The model has no leak, and predicts unseen rows well."""
    returned_model(student, draw, *DATA.xy(draw)).assert_no_leak()
    return score_model(student, reference, *DATA.train_test(draw))
'''
_CASES = '''
@matches_reference("{name}", points=2)
def {name}_is_right(draw):
    """The result is right on unseen data."""
    yield ...  # the arguments ({arguments}), such as `DATA.xy(draw)`
'''


class Adopted(NamedTuple):
    files: dict[str, bytes]  # by their path in `reference/NAME/`, the notebook first
    answers: list[str]  # the ids of the cells that students fill in
    marked: list[str]  # the functions whose bodies we took for solutions

    @property
    def notebook(self) -> str:
        return next(iter(self.files))

    @property
    def data(self) -> list[str]:
        return [name for name in self.files if name not in (self.notebook, "checks.py")]


def adopt(path: Path, name: str, *, in_use: bool) -> Adopted:
    """A notebook that is `in_use` as this assignment keeps its file's name and its cells' ids."""
    notebook = read_own(path)
    cells, marked = list(notebook.cells), []
    if all(cell.role == "given" for cell in cells) and not any(
        "answer" in cell.metadata for cell in cells
    ):
        if not any(SOLUTION in cell.source for cell in cells):
            marked = [each.name for cell in cells for each in functions_in(cell)]
            cells = [_with_regions(cell) for cell in cells]
        cells = _with_tests(cells)
    elif not in_use:
        for position, cell in enumerate(cells):
            if cell.role == "answer" and cell.grade_id not in code.defines(cell.source):
                taken = {each.grade_id for each in cells}
                cells[position] = replace(cell, grade_id=name_for(cell, taken))
    answers = [cell for cell in with_roles(cells) if cell.role in ("answer", "written", "task")]
    data = _mentioned(path, cells)
    copy = write_notebook(replace(notebook, cells=tuple(cells)))
    return Adopted(
        {path.name if in_use else f"{name}.ipynb": copy, "checks.py": _checks(answers, data)}
        | data,
        [cell.grade_id or "" for cell in answers],
        marked,
    )


def _with_regions(cell: Cell) -> Cell:
    """With each function's body, less its docstring, marked as a solution."""
    lines = cell.source.split("\n")
    for function in reversed(functions_in(cell)):
        body = function.body
        if ast.get_docstring(function) and body[0].lineno > function.lineno:
            body = body[1:]
        if not body:
            continue
        first = min(each.lineno for each in (body[0], *getattr(body[0], "decorator_list", ()))) - 1
        end = function.end_lineno or len(lines)
        while end < len(lines) and re.match(r"\s+#", lines[end]):
            end += 1
        line = lines[first].encode()
        before, after = line[: body[0].col_offset].decode(), line[body[0].col_offset :].decode()
        if before.strip():  # the body follows the colon
            lines[first : first + 1] = before.rstrip(), f"    {after}"
            before, first, end = "    ", first + 1, end + 1
        while re.fullmatch(r"\s*(#.*)?", lines[first - 1]) and '"""' not in lines[first - 1]:
            first -= 1  # a comment may give the answer away
        lines[first:end] = f"{before}### {SOLUTION}", *lines[first:end], f"{before}### END SOLUTION"
    return replace(cell, source="\n".join(lines))


def _with_tests(cells: list[Cell]) -> list[Cell]:
    """A cell that asserts something about an answer above it is a test of one point."""
    answered: set[str] = set()
    found = []
    for number, cell in enumerate(cells, 1):
        tree = code.parse(cell.source) if cell.cell_type == "code" else None
        if tree and SOLUTION in cell.source:
            answered |= code.defines(cell.source) or code.binds(cell.source)
        elif tree and _asserts(tree):  # noqa: SIM102
            if answered & code.uses(cell.source):
                cell = replace(cell, role="test", grade_id=f"test-{number}", points=1.0)
        found.append(cell)
    return found


def _asserts(tree: ast.AST) -> bool:
    """Also in a loop, or with a call such as NumPy's `assert_allclose`, but not in a function."""
    match tree:
        case ast.Assert():
            return True
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name.startswith("assert")
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return False
    steps = (each for each in ast.iter_child_nodes(tree) if isinstance(each, ast.stmt | ast.Call))
    return any(map(_asserts, steps))


def _mentioned(path: Path, cells: list[Cell]) -> dict[str, bytes]:
    """The files beside the notebook that it names. Its folder may hold much else."""
    home, text = path.resolve().parent, "\n".join(cell.source for cell in cells)
    names = {each for module in _IMPORT.findall(text) for each in (module, f"{module}.py")}
    # Of a pattern or a template, the folder that it starts in.
    names |= {re.sub(r"[^/]*[*{].*", "", each) for each in _PATH.findall(text)}
    found: dict[str, Path] = {}
    for name in sorted(names):
        parts = Path(name).parts
        if not parts or Path(name).is_absolute() or ".." in parts or len(name.encode()) > 250:
            continue
        for file in sorted((home / name).rglob("*")) if (home / name).is_dir() else [home / name]:
            relative = file.relative_to(home)
            clutter = any(part.startswith((".", "__pycache__")) for part in relative.parts)
            if (
                file.is_file()
                and not clutter
                and file.suffix != ".ipynb"
                and file.name != path.name
            ):
                found[relative.as_posix()] = file
    if ours := found.keys() & _OURS:
        raise UserError(f"The notebook uses {min(ours)}, a name that we need. Rename that file.")
    if len(found) > MAX_FILES or sum(file.stat().st_size for file in found.values()) > MAX_BYTES:
        raise UserError(
            f"The files that {path.name} names are over {MAX_FILES:,} in number or "
            f"{MAX_BYTES >> 20} MB. Move them to a folder in c.Autograder.shared_folders."
        )
    return {name: file.read_bytes() for name, file in found.items()}


def _checks(answers: list[Cell], data: dict[str, bytes]) -> bytes:
    quoted = [json.dumps(name, ensure_ascii=False) for name in data]
    files = "".join(f"\n        {name}: (HERE / {name}).read_bytes()," for name in quoted)
    table = next((name for name in quoted if name.lower().endswith('.csv"')), '"data.csv"')
    text = _CHECKS.format(table=table, files=files and f"{files}\n    ")
    functions = {each.name: each for cell in answers for each in functions_in(cell)}
    for function in functions.values():
        text += "\n" + re.sub(r"(?m)^(?=.)", "# ", _suggestion(function))
    return text.encode()


def _suggestion(function: ast.FunctionDef) -> str:
    """A guess from the function's shape, for the author to confirm."""
    names = [each.arg for each in function.args.args]
    needed = names[: len(names) - len(function.args.defaults)]
    words = code.words(ast.unparse(function))
    if len(names) >= 3 and names[2] in ("cv", "folds", "splitter"):
        return _SCORES.format(name=function.name, shape="cross_validation")
    if len(needed) == 4 and needed[3].lower().startswith("y") and "fit" in words:
        return _SCORES.format(name=function.name, shape="tune_then_test")
    if (len(needed) == 2 and "fit" in words) or (
        not needed and words & {"Pipeline", "make_pipeline"}
    ):
        return _MODEL.format(name=function.name)
    return _CASES.format(name=function.name, arguments=", ".join(needed))
