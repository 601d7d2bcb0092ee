"""Build a lesson that has personal handouts: its template, and the sample that is released."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from autograder.authoring.lesson import LessonCell
from autograder.authoring.visible import CALL
from autograder.checks import Checks, Draw
from autograder.course.fingerprint import digest
from autograder.handouts import Handout
from autograder.handouts.drawing import drawn, is_personal
from autograder.handouts.handout import FIELD
from autograder.handouts.stamps import NOTICE, SAMPLE, SAMPLE_KEY, Stamp
from autograder.model import Cell, Notebook, UserError

_MARKER = re.compile(r"^.*(BEGIN|END) SOLUTION.*\n?", re.MULTILINE)
# nbgrader leaves a stub in place of every solution, so the sample cannot do without one.
_SAMPLE_CELL = """\
{starter}


# Change the code above, and delete the lines below this one.
### BEGIN SOLUTION
{solution}
### END SOLUTION"""


def sample_of(checks: Checks, lesson: Sequence[LessonCell]) -> Handout | None:
    """The public draw's handout, or None if everyone gets the same."""
    if not is_personal(checks):
        return None
    sample, where = drawn(checks, Draw(SAMPLE_KEY)), checks.folder / "checks.py"
    again = drawn(checks, Draw(SAMPLE_KEY))
    if sample.starters != again.starters or any(
        sample.filled(cell.source) != again.filled(cell.source) for cell in lesson
    ):
        raise UserError(
            f"{where}: personal_handout(draw) gave two different handouts for one draw, so work "
            "could not be graded on the one that it was done on. Take all randomness from `draw`."
        )
    answers = {cell.name for cell in lesson if cell.kind == "answer"}
    if unknown := sample.starters.keys() - answers:
        raise UserError(f"{where}: `starters` has {min(unknown)}, but no cell has that `answer`.")
    used = {name for cell in lesson for name in FIELD.findall(cell.source)}
    if unused := sample.fields.keys() - used:
        raise UserError(
            f"{where}: the field `{min(unused)}` is drawn, but the lesson has no "
            f"`{{{{{min(unused)}}}}}`. Correct the name, or take the field out."
        )
    for cell in lesson:
        if cell.kind == "test" and f"{CALL}(" in cell.source:
            raise UserError(
                f"{cell.where}: `{CALL}` holds one result for the whole class, and this lesson has "
                "personal handouts. Write an `assert`, with a field for any value that differs."
            )
    return sample


def personal_notebooks(notebook: Notebook, sample: Handout) -> tuple[Notebook, Notebook]:
    """The template, and the instructor's notebook for the sample."""
    template = replace(notebook, cells=_with_notice(notebook.cells))
    stamp = Stamp(SAMPLE)
    sample = Handout({**sample.fields, NOTICE: stamp.notice}, sample.starters)
    cells = []
    for cell in template.cells:
        text = sample.filled(cell.source)
        if starter := sample.starters.get(cell.grade_id or ""):
            text = _SAMPLE_CELL.format(starter=starter, solution=_MARKER.sub("", text).rstrip())
        cells.append(replace(cell, source=text))
    metadata = notebook.metadata | stamp.metadata
    return template, replace(notebook, cells=tuple(cells), metadata=metadata)


def _with_notice(cells: tuple[Cell, ...]) -> tuple[Cell, ...]:
    """At the top, but under the title, which a notebook has to open with."""
    notice, first = f"> {{{{{NOTICE}}}}}", cells[0]
    if (first.cell_type, first.role) == ("markdown", "given") and first.source.startswith("# "):
        title, _, rest = first.source.partition("\n")
        return replace(first, source=f"{title}\n\n{notice}\n\n{rest.lstrip()}".rstrip()), *cells[1:]
    return Cell(cell_type="markdown", role="given", source=notice, id=digest(NOTICE)[:12]), *cells
