"""Work out which of the student's cells stands for which of the instructor's.

The evidence, strongest first: the nbgrader id, the same text, the function that the cell defines,
the cell id, and last its place among cells that are already known.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import groupby

from autograder.model import Cell
from autograder.notebooks import code
from autograder.notebooks.ipynb import is_as_released, is_locked

ANSWERS = ("answer", "written")


class Matching:
    """`i` indexes `source`, the instructor's cells, and `j` indexes `handed`, the student's."""

    def __init__(self, source: Sequence[Cell], handed: Sequence[Cell]) -> None:
        self.source = source
        self.handed = handed
        self.released = [code.tidy(cell.source) for cell in source]
        self.texts = [code.tidy(cell.source) for cell in handed]
        self.origin: dict[int, int] = {}  # j -> the cell that it began as, copies included
        self.chosen: dict[int, int] = {}  # i -> the one cell that takes its place
        self.binds = cache(code.binds)
        self.wanted = cache(self._wanted)
        self._by_id_and_text()
        self._by_definition()
        self._by_cell_id()
        self._by_place()
        # Answers last, since the choice between copies depends on where their tests are.
        for i in sorted(set(self.origin.values()), key=lambda i: (source[i].role in ANSWERS, i)):
            self.chosen[i] = self._best_copy(i)
        for i, cell in enumerate(source):
            if cell.role in ANSWERS:
                self._look_elsewhere(i)

    def copies(self, i: int) -> list[int]:
        return sorted(j for j, origin in self.origin.items() if origin == i)

    def untouched(self, i: int, j: int) -> bool:
        if self.texts[j] == self.released[i]:
            return True
        # The instructor may have corrected a locked cell since this student fetched it.
        return is_locked(self.source[i]) and is_as_released(self.handed[j])

    def blank(self, j: int) -> bool:
        """Whether the cell holds nothing of the student's."""
        return not self.texts[j] or (j in self.origin and self.untouched(self.origin[j], j))

    def _wanted(self, i: int) -> frozenset[str]:
        """The names by which an answer is known: those that its tests use, or else its stub's."""
        cell = self.source[i]
        if cell.cell_type != "code" or cell.role not in ANSWERS:
            return frozenset()
        functions = code.defines(cell.code)
        return (
            functions & self._tested
            or code.defines(cell.source)
            or frozenset(
                name
                for statement in code.statements(cell.code)
                if not statement.is_import
                for name in statement.binds & self._tested
            )
        )

    def supplies(self, j: int, i: int) -> bool:
        """Whether the student's cell sets a name that this answer should."""
        wanted, text = self.wanted(i), self.handed[j].source
        return any(name in text for name in wanted) and bool(wanted & self.binds(text))

    def is_unique(self, i: int) -> bool:
        """Whether the answer's names belong to it alone, wherever in a notebook they turn up."""
        others = (c for n, c in enumerate(self.source) if n != i and c.cell_type == "code")
        wanted = self.wanted(i)
        return bool(wanted) and not any(wanted & self.binds(cell.code) for cell in others)

    def next_test(self, i: int) -> int | None:
        """Where the student has the first test that follows this cell."""
        tests = (n for n in range(i + 1, len(self.source)) if self.source[n].role == "test")
        return self.chosen.get(next(tests, -1))

    @cached_property
    def _tested(self) -> frozenset[str]:
        return code.words("\n".join(cell.code for cell in self.source if cell.role == "test"))

    def _missing(self) -> list[int]:
        found = set(self.origin.values())
        return [i for i in range(len(self.source)) if i not in found]

    def _free(self) -> list[int]:
        return [j for j in range(len(self.handed)) if j not in self.origin]

    def _by_id_and_text(self) -> None:
        ids = {cell.grade_id: i for i, cell in enumerate(self.source) if cell.grade_id}
        counts = Counter(self.released)
        texts = {text: i for i, text in enumerate(self.released) if text and counts[text] == 1}
        for j, cell in enumerate(self.handed):
            if cell.grade_id in ids:
                self.origin[j] = ids[cell.grade_id]
        labelled = set(self.origin.values())
        for j in self._free():
            i = texts.get(self.texts[j])
            # A second `df = load()` or `model.fit(X, y)` is the student's own, and has to run.
            if i is not None and (i not in labelled or self.source[i].role in ("test", *ANSWERS)):
                self.origin[j] = i
                labelled.add(i)

    def _by_definition(self) -> None:
        for i in self._missing():
            if (names := self.wanted(i) & code.defines(self.source[i].code)) and self.is_unique(i):
                for j in self._free():
                    cell = self.handed[j]
                    if cell.cell_type == "code" and names & code.defines(cell.source):
                        self.origin[j] = i

    def _by_cell_id(self) -> None:
        ids = {cell.id: i for i, cell in enumerate(self.source) if cell.id}
        # Some tools number cells afresh on saving. Then the ids are no evidence.
        if any(ids.get(self.handed[j].id or "", i) != i for j, i in self.origin.items()):
            return
        missing = set(self._missing())
        for j in self._free():
            if (i := ids.get(self.handed[j].id or "", -1)) in missing:
                self.origin[j] = i

    def _by_place(self) -> None:
        for _, run in groupby(enumerate(self._missing()), key=lambda pair: pair[1] - pair[0]):
            missing = [i for _, i in run]
            self._align(missing, self._gap(missing[0] - 1, missing[-1] + 1))

    def _gap(self, before: int, after: int) -> list[int]:
        """The unknown cells that follow one of the instructor's cells or lead up to another."""
        starts = [(j, 1) for j in (self.copies(before) if before >= 0 else [-1])]
        ends = self.copies(after) if after < len(self.source) else [len(self.handed)]
        gap = set()
        for start, step in starts + [(j, -1) for j in ends]:
            j = start + step
            while 0 <= j < len(self.handed) and j not in self.origin:
                gap.add(j)
                j += step
        return sorted(gap)

    def _align(self, missing: list[int], gap: list[int]) -> None:
        """Pair the two runs of cells in order, for the greatest total likeness."""
        theirs = [code.words(self.texts[j]) for j in gap]
        best: list[tuple[float, tuple[tuple[int, int], ...]]] = [(0.0, ())] * (len(gap) + 1)
        for i in missing:
            ours, above, best = code.words(self.released[i]), best, best[:1]
            for n, j in enumerate(gap):
                options = [best[n], above[n + 1]]
                if fit := self._fit(i, j, code.likeness(ours, theirs[n])):
                    options.append((above[n][0] + fit, (*above[n][1], (j, i))))
                best.append(max(options, key=lambda option: option[0]))
        self.origin.update(best[-1][1])

    def _fit(self, i: int, j: int, likeness: float) -> float:
        ours, theirs = self.source[i], self.handed[j]
        same_type = ours.cell_type == theirs.cell_type
        if ours.role in ANSWERS:
            if self.supplies(j, i):
                return 1 + likeness if same_type else 0.3
            return 0.4 + likeness if same_type else 0.1 * (ours.role == "written")
        if self.untouched(i, j):
            return 2
        if self.released[i] and f"\n{self.released[i]}\n" in f"\n{self.texts[j]}\n":
            return 0.1 + likeness if same_type else 0
        # Taking the student's code for a locked cell would discard it, so that needs more proof.
        return likeness if same_type and likeness >= (0.7 if is_locked(ours) else 0.5) else 0

    def _best_copy(self, i: int) -> int:
        copies, cell = self.copies(i), self.source[i]
        if len(copies) == 1:
            return copies[0]
        if cell.role not in ANSWERS:
            ours = code.words(cell.source)
            return max(copies, key=lambda j: (code.likeness(ours, code.words(self.texts[j])), j))
        return max(copies, key=lambda j: self._merit(i, j))

    def _merit(self, i: int, j: int) -> tuple[int, ...]:
        """The answer is the last real one that its test saw when the student ran the notebook."""
        test = self.next_test(i)
        return (
            not self.blank(j),
            self.supplies(j, i),
            self.handed[j].cell_type == self.source[i].cell_type,
            test is None or j < test,
            j,
        )

    def _look_elsewhere(self, i: int) -> None:
        """Find the answer in a cell of the student's own, if its proper cell does not have it."""
        at = self.chosen.get(i)
        if at is not None and not self.blank(at):
            disabled = self.handed[at].cell_type != self.source[i].cell_type == "code"
            if not disabled:
                return
        taken = set(self.chosen.values())
        spare = [j for j in range(len(self.handed)) if j not in taken and not self.blank(j)]
        near = set(self._gap(i - 1, i) + self._gap(i, i + 1))
        anywhere = bool(spare) and self.is_unique(i)
        found = [
            j
            for j in spare
            if self.handed[j].cell_type == "code" and (anywhere or j in near)
            if self.supplies(j, i)
        ]
        if not found and anywhere and (at is None or self.blank(at)):
            holders = [
                j for j in range(len(self.handed)) if not self.blank(j) and self.supplies(j, i)
            ]
            if all(self.handed[j].cell_type != "code" for j in holders):
                found = [j for j in holders if j not in taken]
        if not found and self.source[i].role == "written" and (at is None or self.blank(at)):
            found = [j for j in spare if j in near][:1]
        if found:
            self.chosen[i] = max(found, key=lambda j: self._merit(i, j))
