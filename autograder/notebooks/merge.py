"""Put one student's cells into one of the instructor's notebooks, and say what that took."""

import builtins
import re
from collections import defaultdict
from typing import NamedTuple

from msgspec.structs import replace

from autograder.model import Cell, Notebook
from autograder.notebooks import code
from autograder.notebooks.ipynb import is_locked
from autograder.notebooks.matching import ANSWERS, Matching
from autograder.notebooks.order import arrange

_FENCE = re.compile(r"^```\w*[ \t]*$", re.MULTILINE)
_KINDS = {"answer": "answer", "written": "answer", "test": "test", "task": "task"}
_TYPES = {"code": "code", "markdown": "Markdown", "raw": "raw text"}


class Merged(NamedTuple):
    notebook: Notebook
    repairs: tuple[str, ...]

    @property
    def answered(self) -> frozenset[str | None]:
        cells = self.notebook.cells
        return frozenset(c.grade_id for c in cells if c.role in ANSWERS and c.answered)

    @property
    def work(self) -> tuple[str, ...]:
        """All that the student wrote."""
        cells = (c for c in self.notebook.cells if c.role in ("own", *ANSWERS) and c.answered)
        return tuple(filter(None, (code.tidy(cell.source) for cell in cells)))


def merge(source: Notebook, handed: Notebook) -> Merged:
    merger = _Merger(Matching(source.cells, handed.cells))
    return Merged(replace(source, cells=merger.cells()), tuple(dict.fromkeys(merger.repairs)))


def unanswered(source: Notebook) -> Notebook:
    """The notebook for a student who did not hand it in."""
    return replace(source, cells=tuple(map(_restored, source.cells)))


def _restored(cell: Cell) -> Cell:
    if cell.role in ANSWERS:
        return replace(cell, number=None, hidden_source=None, answered=False)
    return replace(cell, number=None)


def _own(cell: Cell, source: str | None = None) -> Cell:
    """The student's cell without its metadata, so that no tag or id of theirs has any effect."""
    return Cell(
        cell_type=cell.cell_type,
        role="own",
        source=cell.source if source is None else source,
        number=cell.number,
        attachments=cell.attachments,
    )


def _tags(cell: Cell) -> dict[str, object]:
    return {"tags": cell.metadata["tags"]} if "tags" in cell.metadata else {}


def _label(cell: Cell) -> str:
    name = f" `{cell.grade_id}`" if cell.grade_id else ""
    return f"{_KINDS.get(cell.role, 'provided')} cell{name}"


class _Merger:
    def __init__(self, matching: Matching) -> None:
        self.match = matching
        self.source, self.handed = matching.source, matching.handed
        self.repairs: list[str] = []
        # The student's further cells, by the instructor's cell that they come before.
        self.extra: defaultdict[int, list[Cell]] = defaultdict(list)
        self.holders: dict[str | None, int] = {}  # for answers that are part of another cell
        self.stripped = not any(cell.grade_id for cell in self.handed)

    def cells(self) -> tuple[Cell, ...]:
        if self.stripped and any(cell.grade_id for cell in self.source):
            self.repairs.append(
                "The cells had lost their nbgrader metadata and were recognised by their content."
            )
        self._place_own_cells()
        placed = [self._instructors(i) for i in range(len(self.source))]
        cells: list[Cell] = []
        for i, cell in enumerate([*placed, None]):
            cells += sorted(self.extra[i], key=lambda each: each.number or 0)
            cells += [cell] if cell else []
        numbers = [c.number for c in placed if c and c.number and c.cell_type == "code"]
        if numbers != sorted(numbers):
            self.repairs.append("The cells were out of order and ran in the assignment's order.")
        return arrange(cells, self.holders) if self.repairs else tuple(cells)

    def _place_own_cells(self) -> None:
        """Each stays behind the instructor's cell that it followed."""
        match = self.match
        stands_for = {j: i for i, j in match.chosen.items()}
        slot = self._behind(-1)
        for j, cell in enumerate(self.handed):
            if j in stands_for:
                slot = self._behind(stands_for[j])
                continue
            if (i := match.origin.get(j)) is not None:
                chosen = match.chosen[i]
                if match.origin.get(chosen) == i:
                    self.repairs.append(
                        f"The {_label(self.source[i])} was copied or split, "
                        f"and cell {chosen + 1} counts as the original."
                    )
                if match.blank(j):
                    # A spare stub must not undo the answer, but may set up what the answer uses.
                    setup = code.binds(cell.source) - code.binds(self.handed[chosen].source)
                    if setup and self.source[i].role in ANSWERS and cell.cell_type == "code":
                        self.extra[i].append(_own(cell))
                    continue
                if j < chosen and self.source[i].role in ANSWERS:
                    slot = min(slot, i)
            self.extra[self._ahead_of_rivals(j, slot)].append(_own(cell, self._unmerged(j)))

    def _behind(self, i: int) -> int:
        """The slot after this cell and after any set-up that has to be put back."""
        i += 1
        while i < len(self.source) and self.source[i].role == "given":
            if i in self.match.chosen:
                break
            i += 1
        return i

    def _ahead_of_rivals(self, j: int, slot: int) -> int:
        """An earlier attempt at an answer must not come to run after the final one."""
        later = (i for i, at in self.match.chosen.items() if i < slot and at > j)
        return min((i for i in later if self.match.supplies(j, i)), default=slot)

    def _instructors(self, i: int) -> Cell | None:
        ours, j = self.source[i], self.match.chosen.get(i)
        if j is None:
            return self._missing(i)
        theirs = self.handed[j]
        if self.match.origin.get(j) != i or (ours.role in ANSWERS and not theirs.grade_id):
            if not self.stripped:
                self.repairs.append(f"Cell {j + 1} was taken as the {_label(ours)}.")
        elif not self.stripped and (ours.grade_id, ours.role) != (theirs.grade_id, theirs.role):
            self.repairs.append(f"Cell {j + 1} got back its metadata as the {_label(ours)}.")
        if ours.role in ANSWERS:
            return self._answer(i, j)
        same = self.match.untouched(i, j) and ours.cell_type == theirs.cell_type
        if same:
            return replace(ours, number=j + 1)
        if not is_locked(ours):
            # Its tags stay, since `Execute.timeout_func` may go by them.
            return replace(_own(theirs), metadata=_tags(ours))
        self.repairs.append(
            f"Cell {j + 1} differed from the {_label(ours)}, so the instructor's version was used."
        )
        if not (added := self._additions(i, j)):
            return replace(ours, number=j + 1)
        self.repairs.append(f"What was added to cell {j + 1} was kept as a cell of its own.")
        kept = replace(_own(theirs, added), cell_type=ours.cell_type)
        self.extra[i if ours.role == "test" else i + 1].append(kept)
        return _restored(ours)

    def _answer(self, i: int, j: int) -> Cell:
        ours, theirs, source = self.source[i], self.handed[j], self._unmerged(j)
        if self.match.blank(j) and (elsewhere := self._answered_elsewhere(i)):
            return elsewhere
        if ours.cell_type != theirs.cell_type:
            self.repairs.append(
                f"Cell {j + 1} was {_TYPES[theirs.cell_type]} "
                f"and was read as {_TYPES[ours.cell_type]}, like the {_label(ours)}."
            )
            source = _FENCE.sub("", source) if ours.cell_type == "code" else source
        return replace(
            ours,
            source=source,
            hidden_source=None,
            number=j + 1,
            answered=not self.match.blank(j) or self._wrote_beside(i),
            attachments=ours.attachments | theirs.attachments,
        )

    def _missing(self, i: int) -> Cell | None:
        ours = self.source[i]
        if ours.role in ANSWERS and (elsewhere := self._answered_elsewhere(i)):
            return elsewhere
        if ours.role == "given" and not is_locked(ours):
            if ours.cell_type != "code" or not self.match.released[i]:
                return _restored(ours)
            values = (each.binds for each in code.statements(ours.source) if not each.is_import)
            if frozenset().union(*values) & self._bound(self._written()):
                return None  # the student was free to replace it, and did
        state = "put back unanswered" if ours.role in ANSWERS else "put back"
        # `build` adds these cells, which an earlier handout lacked through no doing of hers.
        if not (ours.grade_id or "").startswith("autograder_"):
            self.repairs.append(f"The {_label(ours)} was missing and was {state}.")
        return replace(_restored(ours), answered=ours.role not in ANSWERS or self._wrote_beside(i))

    def _wrote_beside(self, i: int) -> bool:
        """Whether a written answer may be in the next cell, so that a person has to look."""
        near = (self.match.chosen.get(n) for n in (i - 1, i + 1))
        return self.source[i].role == "written" and any(
            j is not None
            and not self.match.blank(j)
            and self.source[self.match.origin.get(j, i)].role not in ANSWERS
            and not self._only_commented_out(j)
            for j in near
        )

    def _only_commented_out(self, j: int) -> bool:
        """Whether one of the instructor's cells differs by nothing but `#` and spacing."""
        texts = (self.handed[j].source, self.source[self.match.origin[j]].source)
        return len({re.sub(r"[#\s]", "", text) for text in texts}) == 1

    def _answered_elsewhere(self, i: int) -> Cell | None:
        """A stand-in for a stub that would undo an answer which is part of another cell."""
        match, ours = self.match, self.source[i]
        if not match.is_unique(i):
            return None
        found = [j for j in self._written() if match.supplies(j, i)]
        if not found and i not in match.chosen:
            found = [j for j in self._written() if code.binds_unknown(self.handed[j].source)]
        if not found:
            return None
        self.holders[ours.grade_id] = number = found[-1] + 1
        self.repairs.append(f"The answer for `{ours.grade_id}` was taken from cell {number}.")
        return replace(_restored(ours), source=f"# See cell {number}.", answered=True)

    def _written(self) -> list[int]:
        """The code cells that hold something of the student's."""
        cells = enumerate(self.handed)
        return [j for j, cell in cells if cell.cell_type == "code" and not self.match.blank(j)]

    def _bound(self, cells: list[int]) -> frozenset[str]:
        return frozenset().union(*(self.match.binds(self.handed[j].source) for j in cells))

    def _unmerged(self, j: int) -> str:
        """The cell's text without any test or prose of the instructor's that was merged into it."""
        source = self.handed[j].source
        for i, ours in enumerate(self.source):
            apart = ours.role == "test" or (ours.role == "given" and ours.cell_type != "code")
            if apart and i not in self.match.chosen and (text := ours.source.strip()):
                source = f"\n{source}\n".replace(f"\n{text}\n", "\n" * (text.count("\n") + 2))[1:-1]
        return source

    def _additions(self, i: int, j: int) -> str:
        """What the student added to a locked cell: prose, or code that only sets new names."""
        ours, source = self.source[i], self.handed[j].source
        if ours.cell_type != "code":
            known = set(self.match.released[i].split("\n"))
            lines = [line for line in source.split("\n") if line.rstrip() not in known]
            return "\n".join(lines).strip()
        # Neither the instructor's names nor a finished answer can be changed from a locked cell.
        rest = [n for n in self._written() if n != j]
        fixed = [c.code for c in self.source[: i + 1] if c.role not in ANSWERS]
        before = [
            n for n in rest if n < j or self.source[self.match.origin.get(n, i)].role in ANSWERS
        ]
        defined = frozenset().union(*(code.defines(self.handed[n].source) for n in before))
        taken = self._bound([n for n in rest if n < j]).union(defined, *map(code.binds, fixed))
        new = [
            each
            for each in code.statements(source)
            if each.binds and not each.binds & taken
            if each.is_import or not each.binds & vars(builtins).keys()
        ]
        others = [self.handed[n].source for n in rest] + [c.code for c in self.source]
        used = code.words("\n".join(others))
        if not any(each.binds & (used | {"*"}) for each in new):
            return ""
        return code.keep_lines(source, (line for each in new for line in each.lines))
