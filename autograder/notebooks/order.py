"""Keep the student's code working when cells go back into the instructor's order."""

from collections.abc import Mapping, Sequence

from autograder.model import Cell
from autograder.notebooks import code

MAX_CHAIN = 50  # cells that are brought forward for each other's sake


def arrange(cells: Sequence[Cell], holders: Mapping[str | None, int]) -> tuple[Cell, ...]:
    """Bring a student's cell forward if a name that it sets would otherwise come too late.

    That is done only where the student had it in time: above the cell that uses the name, or
    above that cell's test. `holders` has, by grade id, the number of the cell in which an answer
    turned out to be. The instructor's cells never move.
    """
    theirs = {
        index: cell.number
        for index, cell in enumerate(cells)
        if cell.cell_type == "code" and cell.role in ("own", "answer", "written")
        if cell.number and cell.answered
    }
    setters: dict[str, list[int]] = {}
    provided: set[str] = set()
    for index, cell in enumerate(cells):
        for name in code.binds(cell.source) if cell.cell_type == "code" else ():
            if index in theirs:
                setters.setdefault(name, []).append(index)
            elif cell.role == "given":
                provided.add(name)
    uses = [code.uses(cell.code) if cell.cell_type == "code" else frozenset() for cell in cells]
    placed: list[Cell] = []
    started: set[int] = set()
    known: set[str] = set()

    def place(index: int, limit: int, depth: int) -> None:
        """Add a cell, after those that it needs and that the student had above `limit`."""
        started.add(index)
        cell = cells[index]
        late = (uses[index] - known) & setters.keys()
        needed = {n for name in late for n in setters[name] if theirs[n] < limit}
        if holder := holders.get(cell.grade_id):
            needed.update(n for n, number in theirs.items() if number == holder)
        for each in sorted(needed, key=theirs.__getitem__):
            ready = not (uses[each] & provided) - known  # it must not overtake its own set-up
            if ready and each not in started and depth < MAX_CHAIN:
                place(each, max(limit, theirs[each]), depth + 1)
        placed.append(cell)
        known.update(code.binds(cell.code) if cell.cell_type == "code" else ())

    limits, test = [], 0
    for cell in reversed(cells):
        test = (cell.number or 0) if cell.role == "test" else test
        limits.append(max(test, cell.number or 0))
    for index, limit in enumerate(reversed(limits)):
        if index not in started:
            place(index, limit, 0)
    return tuple(placed)
