"""Read `lesson.py`, a jupytext percent notebook whose cell markers say what each cell is for."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, cast

import jupytext
import msgspec

from autograder.model import Cell, UserError
from autograder.notebooks.rubric import rubric_items

UNREADABLE = 'cannot read this marker. Write `# %%` and answer="f", test="f" or written="id".'
CELL_START = re.compile(r"# ?%%(\s|$)")
# A marker with its `# %%` mistyped would leave a solution in the cell above, for all to read.
MISTYPED = re.compile(r"""[\s#%]*#[\s%]*(\[\w+\]\s*)?(answer|test|written)=["']""")
REGION = re.compile(r"^[#\s=]*(BEGIN|END)[ _]+(SOLUTIONS?|HIDDEN[ _]TESTS?|MARK[ _]SCHEME)", re.I)
REGION_CELLS = {"SOLUTION": ("answer", "written"), "HIDDEN TESTS": ("test",)}
DEFINITION = re.compile(r"^(?:import|from|def|class) [^(:\n]*", re.MULTILINE)
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

Kind = Literal["given", "answer", "test", "written"]


class LessonCell(msgspec.Struct, frozen=True, kw_only=True):
    cell_type: Literal["code", "markdown", "raw"]
    kind: Kind
    name: str  # the function of an answer or a test, the id of a written answer; else empty
    points: float | None
    source: str
    where: str  # file and line of the cell's marker
    picture: bool = False  # given code that only draws, which grading does not run

    @property
    def grade_id(self) -> str:
        return f"test_{self.name}" if self.kind == "test" else self.name


def read_lesson(path: Path) -> list[LessonCell]:
    """The lesson's cells. A mistake is a `UserError` that starts with the file and line."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        flags = ast.PyCF_ONLY_AST | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        module = compile(text, path, "exec", flags)
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.msg}.") from None
    starts = list(_marker_lines(text))
    if not starts:
        raise UserError(f"{path}, line 1: there are no cells. Start each one with `# %%`.")
    # A docstring or comment above the first cell is the author's own.
    code = module.body[1:] if ast.get_docstring(module) else module.body
    if code and code[0].lineno < starts[0]:
        raise UserError(f"{path}, line {code[0].lineno}: this code is above the first `# %%`.")

    lines = text.split("\n")
    cells: list[LessonCell] = []
    for start, end in zip(starts, [*starts[1:], len(lines) + 1], strict=True):
        chunk = lines[start - 1 : end - 1]
        cell = _read_cell(chunk, f"{path}, line {start}")
        _check_regions(cell, chunk, path, start)
        if cell.name and any(cell.grade_id == other.grade_id for other in cells):
            raise UserError(f"{cell.where}: an earlier cell already has the id `{cell.grade_id}`.")
        cells.append(cell)
    _check_pairs(cells)
    return cells


def _marker_lines(text: str) -> Iterator[int]:
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT and CELL_START.match(token.line.lstrip()):
            yield token.start[0]


def _read_cell(lines: list[str], where: str) -> LessonCell:
    cell = jupytext.reads("\n".join(lines).rstrip() + "\n", fmt="py:percent").cells[0]
    options = {
        key: value
        for key, value in cell.metadata.items()
        if key not in ("cell_marker", "lines_to_next_cell")
    }
    points, picture = options.pop("points", None), options.pop("picture", False)
    # A marker that we cannot read may stand over a solution, so it never means a plain cell.
    if len(options) > 1 or options.keys() - {"answer", "test", "written"}:
        raise UserError(f"{where}: {UNREADABLE}")
    kind, name = options.popitem() if options else ("given", "")
    if kind != "given" and not (isinstance(name, str) and NAME.fullmatch(name)):
        raise UserError(f"{where}: a cell's name is letters, digits and underscores, in quotes.")
    if kind in ("answer", "test") and cell.cell_type != "code":
        raise UserError(f"{where}: only a code cell can be marked `{kind}`.")
    if picture and (picture is not True or kind != "given" or cell.cell_type != "code"):
        raise UserError(f"{where}: `picture=true` belongs on a cell of given code.")
    if picture and (named := DEFINITION.search(cell.source)):
        raise UserError(
            f"{where}: grading does not run a picture, so an answer that used `{named[0]}` would "
            "fail there. Move that line to an ordinary cell."
        )
    if points is None and kind == "written":
        raise UserError(f"{where}: say what this question is worth, such as `points=2`.")
    if points is not None and kind not in ("written", "test"):
        raise UserError(f"{where}: `points` belongs on a written answer or a test with no checks.")
    if points is not None and not (type(points) in (int, float) and points >= 0):
        raise UserError(f"{where}: `points` must be a number, 0 or more.")
    read = LessonCell(
        cell_type=cell.cell_type,
        kind=cast(Kind, kind),
        name=name,
        points=points,
        source=cell.source.strip("\n"),
        where=where,
        picture=picture,
    )
    if kind == "written":
        _check_rubric(read)
    return read


def _check_rubric(cell: LessonCell) -> None:
    items = rubric_items(Cell(cell_type=cell.cell_type, role="written", source=cell.source))
    total = round(sum(points for points, _ in items if points > 0), 6)
    if total > (cell.points or 0):
        raise UserError(
            f"{cell.where}: the rubric's items add up to {total:g}, but the question has "
            f"`points={cell.points:g}`. Lower an item, or raise the question's points."
        )


def _check_regions(cell: LessonCell, lines: list[str], path: Path, start: int) -> None:
    """Refuse what nbgrader would refuse without naming a line, or would release by mistake."""
    opened: tuple[str, str] | None = None
    for number, line in enumerate(lines, start):
        if number > start and MISTYPED.match(line):
            raise UserError(f"{path}, line {number}: {UNREADABLE}")
        if not (match := REGION.match(line)):
            continue
        where, (edge, region) = f"{path}, line {number}", match.groups()
        if region not in REGION_CELLS or match[0].find(f"{edge.upper()} {region}") < 0:
            raise UserError(
                f"{where}: write `### {edge.upper()} SOLUTION` or `### {edge.upper()} HIDDEN "
                "TESTS`. A rubric goes in the written answer's cell."
            )
        if cell.kind not in REGION_CELLS[region]:
            wanted = " or ".join(f"`{kind}`" for kind in REGION_CELLS[region])
            raise UserError(f"{where}: {edge} {region} belongs in a cell marked {wanted}.")
        if edge == "END" and opened is None:
            raise UserError(f"{where}: END {region} has no BEGIN {region} before it.")
        if edge == "BEGIN" and opened is not None:
            break
        opened = (where, region) if edge == "BEGIN" else None
    if opened is not None:
        raise UserError(f"{opened[0]}: BEGIN {opened[1]} has no END {opened[1]}.")


def _check_pairs(cells: list[LessonCell]) -> None:
    untested: dict[str, LessonCell] = {}
    for cell in cells:
        if cell.kind == "answer":
            untested[cell.name] = cell
        elif cell.kind == "test" and not untested.pop(cell.name, None):
            raise UserError(f'{cell.where}: no cell above this test has `answer="{cell.name}"`.')
    for name, cell in untested.items():
        raise UserError(f'{cell.where}: no cell below this answer has `test="{name}"`.')
