"""Mends: the instructor's corrections to cells of a notebook that has been released.

They are not repairs, which are what `rebuild` does to a student's damaged work.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

from msgspec.structs import replace

from autograder.model import Cell, Notebook
from autograder.notebooks import code

_NONE = Cell(cell_type="code", role="given", source="")
_STUB = re.compile("YOUR (CODE|ANSWER) HERE")


def find_mends(released: Sequence[Cell], now: Sequence[Cell]) -> dict[str, str]:
    """The old and the new text of each code cell that has changed. One that is gone is empty."""
    current = {code.tidy(cell.source) for cell in now}
    return {
        text: new.source
        for old, new in _changed(_runnable(released), _runnable(now))
        if (text := code.tidy(old.source)) and text not in current
        # An answer that was released with no gap in it may well be what a student writes.
        if new.role == "given" or _STUB.search(text)
    }


def apply_mends(handed: Notebook, source: Notebook, mends: Mapping[str, str]) -> Notebook:
    """Give each cell that is still as it was released the text that it has now."""
    if not mends:
        return handed
    cells = list(handed.cells)
    outdated = {
        n: mends[text]
        for n, cell in enumerate(cells)
        if cell.cell_type == "code" and (text := code.tidy(cell.source)) in mends
        if cell.role == "given" or _STUB.search(text)
    }
    used = code.words("\n".join(c.source for n, c in enumerate(cells) if n not in outdated))
    given = (code.binds(cell.source) for cell in _runnable(source.cells) if cell.role == "given")
    provided = frozenset().union(*given)
    for n, new in outdated.items():
        # The student's work may lean on an import or a name that the instructor has since dropped.
        old, still_set = cells[n].source, provided | code.binds(new)
        dropped = [s for s in code.statements(old) if s.binds and s.binds.isdisjoint(still_set)]
        if cells[n].role == "given" and any(each.binds & used for each in dropped):
            kept = code.keep_lines(old, (line for each in dropped for line in each.lines))
            new = f"{new}\n{kept}".strip("\n")
        cells[n] = replace(cells[n], source=new)
    return replace(handed, cells=tuple(cells))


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
        yield from zip_longest(gone, come[: len(gone)], fillvalue=_NONE)


def _likeness(pair: tuple[Cell, Cell]) -> float:
    return code.likeness(*(code.words(cell.source) for cell in pair))
