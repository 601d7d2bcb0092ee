"""Keep the student's code working when cells go back into the instructor's order."""

from collections.abc import Sequence

from autograder.model import Cell
from autograder.notebooks import code

MAX_CHAIN = 50  # cells that are brought forward for each other's sake


def arrange(cells: Sequence[Cell]) -> tuple[Cell, ...]:
    """Bring a student's cell forward if a name that it sets would otherwise come too late.

    That is done only where the student had it in time: above the cell that uses the name, or
    above that cell's test. The instructor's cells never move.
    """
    setters: dict[str, list[int]] = {}
    for index, cell in enumerate(cells):
        if cell.cell_type == "code" and cell.role in ("own", "answer", "written") and cell.answered:
            for name in code.binds(cell.source):
                setters.setdefault(name, []).append(index)
    placed: dict[int, Cell] = {}
    started: set[int] = set()
    known: set[str] = set()

    def place(index: int, deadline: int, depth: int) -> None:
        if index in started:
            return
        started.add(index)
        cell = cells[index]
        if cell.cell_type == "code":
            known.update(code.binds(cell.code))
            late = (code.words(cell.code) - known) & setters.keys() if depth < MAX_CHAIN else set()
            needed = {
                n for name in late for n in setters[name] if (cells[n].number or 0) < deadline
            }
            for each in sorted(needed, key=lambda n: cells[n].number or 0):
                place(each, deadline, depth + 1)
        placed[index] = cell

    deadlines, test = [], 0
    for cell in reversed(cells):
        if cell.role == "test":
            test = cell.number or 0
        # A test that was put back has no place of its own, so it may use any of the cells.
        restored = cell.role == "test" and cell.number is None
        deadlines.append(2**31 if restored else max(test, cell.number or 0))
    for index, deadline in enumerate(reversed(deadlines)):
        place(index, deadline, 0)
    return tuple(placed.values())
