"""What the instructor has changed since a notebook was released."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from msgspec.structs import replace

from autograder.model import Cell, Notebook
from autograder.notebooks import code
from autograder.notebooks.ipynb import is_locked

_STUB = re.compile("YOUR (CODE|ANSWER) HERE")


def find_mends(released: Sequence[Cell], now: Sequence[Cell]) -> dict[str, str]:
    """The old and the new text of each code cell that a student is free to edit."""
    current = {code.tidy(cell.source) for cell in now}
    return {
        text: new.source
        for old, new in _changed(_runnable(released), _runnable(now))
        if (text := code.tidy(old.source)) and text not in current and not is_locked(new)
        # An answer that was released with no gap in it may well be what a student writes.
        if new.role == "given" or _STUB.search(text)
    }


def apply_mends(handed: Notebook, mends: Mapping[str, str]) -> Notebook:
    """Give each cell that is still as it was released the text that it has now."""
    cells = (
        replace(cell, source=mends.get(code.tidy(cell.source), cell.source))
        if cell.cell_type == "code" and (cell.role == "given" or _STUB.search(cell.source))
        else cell
        for cell in handed.cells
    )
    return replace(handed, cells=tuple(cells)) if mends else handed


def _runnable(cells: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in cells if cell.cell_type == "code"]


def _changed(old: list[Cell], new: list[Cell]) -> Iterator[tuple[Cell, Cell]]:
    """Pair cells by their grade id, and the others by their place among those that stayed."""
    named = {cell.grade_id: cell for cell in new if cell.grade_id}
    yield from ((cell, named[cell.grade_id]) for cell in old if cell.grade_id in named)
    before, after = ([c.grade_id or code.tidy(c.source) for c in cells] for cells in (old, new))
    for _, a, b, c, d in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        gone = [cell for cell in old[a:b] if cell.role == "given" and cell.grade_id not in named]
        come = [cell for cell in new[c:d] if cell.role == "given" and cell.grade_id not in before]
        while len(gone) != len(come) and gone and come:  # some were also added or taken out
            pairs = ((one, other) for one in gone for other in come)
            yield (pair := max(pairs, key=_likeness))
            gone.remove(pair[0])
            come.remove(pair[1])
        yield from zip(gone, come, strict=False)


def _likeness(pair: tuple[Cell, Cell]) -> float:
    return code.likeness(*(code.words(cell.source) for cell in pair))
