"""A notebook's cells, grouped into the exercises that a reader sees."""

import re
from collections import Counter
from dataclasses import dataclass, field

from autograder.model import CellResult, NotebookResult

_HEADING = re.compile(r"^ {0,3}#{1,6}[ \t]+(.+)$", re.MULTILINE)
_FENCE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


@dataclass(eq=False)
class Exercise:
    title: str
    name: str  # the id of its first cell
    answers: list[CellResult]  # the student's cells
    graded: list[CellResult] = field(default_factory=list)  # the cells that carry its points
    prompt: CellResult | None = None  # the question, where a person marks the answer

    @property
    def cells(self) -> list[CellResult]:
        return self.answers + [cell for cell in self.graded if cell.cell.role != "written"]

    @property
    def points(self) -> float:
        return sum(cell.cell.points for cell in self.graded)

    @property
    def attempted(self) -> bool:
        return not self.answers or any(answer.cell.answered for answer in self.answers)


def exercises(notebook: NotebookResult) -> list[Exercise]:
    """`test_f` joins the answer `f`. Any other test joins the answers just above it."""
    found: list[Exercise] = []
    by_answer: dict[str, Exercise] = {}
    named = {result.cell.grade_id for result in notebook.cells if result.cell.role == "test"}
    title, heading, prompt = "", None, None  # `heading` is one that no exercise has followed yet
    for result in notebook.cells:
        cell, name = result.cell, result.cell.grade_id or ""
        if cell.role in ("given", "task") and cell.cell_type == "markdown":
            headings = _HEADING.findall(_FENCE.sub("", cell.source))
            heading, prompt = (headings[-1].strip("#* \t") if headings else heading), result
        if cell.role in ("given", "own"):
            continue
        last = found[-1] if found and not heading else None
        if last and any(graded.cell.role != "test" for graded in last.graded):
            last = None
        title = heading or title
        if cell.role == "test":
            exercise = by_answer.get(name.removeprefix("test_")) or last
            if exercise is None and found and not found[-1].graded:
                exercise = found[-1]
            if exercise is None:
                found.append(exercise := Exercise(title, name, []))
            exercise.graded.append(result)
        elif cell.role == "answer":
            own_test = f"test_{name}" in named
            if last is None or last.graded or own_test or last in by_answer.values():
                found.append(last := Exercise(title, name, []))
            last.answers.append(result)
            if own_test:
                by_answer[name] = last
        elif cell.role == "written":
            found.append(Exercise(title, name, [result], [result], prompt))
        else:
            found.append(Exercise(title, name, [], [result], result))
        heading, prompt = None, None
    shared = Counter(exercise.title for exercise in found)
    for exercise in found:
        if not exercise.title:
            exercise.title = f"`{exercise.name}`"
        elif shared[exercise.title] > 1:
            exercise.title += f" · `{exercise.name}`"
    return found
