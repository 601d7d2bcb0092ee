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
    def by_hand(self) -> bool:
        """Whether a person marks it."""
        return any(cell.cell.role != "test" for cell in self.graded)

    @property
    def is_function(self) -> bool:
        """Whether its id is the name of a function that its answer defines."""
        return any(f"def {self.name}(" in answer.cell.source for answer in self.answers)

    @property
    def attempted(self) -> bool:
        return not self.answers or any(answer.cell.answered for answer in self.answers)


def title_of(notebook: NotebookResult) -> str:
    """The top heading that the handout opens with, or else the notebook's name."""
    given = (each.cell for each in notebook.cells if each.cell.role == "given")
    opening = next((cell.source for cell in given if cell.cell_type == "markdown"), "")
    heading = re.match(r"\s*# +(.+)", opening)
    return heading[1].strip("#* \t") if heading else notebook.name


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
        if last and last.by_hand:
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
    _tell_apart(found)
    return found


def _tell_apart(found: list[Exercise]) -> None:
    """Give a title of its own to each exercise that has no heading, or shares one."""
    kinds = [(each.title, each.by_hand) for each in found]
    headings, totals = Counter(each.title for each in found), Counter(kinds)
    seen = Counter[tuple[str, bool]]()
    for exercise, kind in zip(found, kinds, strict=True):
        heading, question = kind
        seen[kind] += 1
        number = f" {seen[kind]}" if totals[kind] > 1 else ""
        if not heading:
            exercise.title = f"{'Question' if question else 'Exercise'}{number}"
        elif number and exercise.is_function:
            exercise.title = f"{heading} (`{exercise.name}`)"
        elif headings[heading] > 1 and (question or number):
            exercise.title = f"{heading} ({'question' if question else 'part'}{number})"
