"""Tell which handout a piece of work was done on, and whether it may be graded on that one."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from autograder.handouts.dealing import deal
from autograder.handouts.stamps import SAMPLE, Stamp, shown_in, stamps_in
from autograder.model import Assignment, Submission, Ungradable
from autograder.notebooks import read_notebook, rebuild
from autograder.notebooks.document import Allowance
from autograder.notebooks.files import is_notebook, unzip
from autograder.notebooks.folder import is_clutter
from autograder.notebooks.submission import MAX_NOTEBOOKS

_HAND_IN_YOURS = "Hand in your own handout, or ask your instructor to accept this one."
NOT_YOURS = (
    f"This work was done on a handout that is not yours, so it has no grade. {_HAND_IN_YOURS}"
)
ON_THE_SAMPLE = f"This work was done on the sample copy, so it has no grade. {_HAND_IN_YOURS}"
ON_PRACTICE = "This is a practice copy, which cannot be handed in. Hand in your own handout."
CHANGED = (
    "Your instructor has changed how handouts are drawn since you got this one, so it has no "
    "grade yet. Ask them whether it still counts, or whether to get your handout again."
)

# A comment, which is passed over, or what renaming leaves alone: text, a number or an attribute.
_TOKEN = re.compile(r"""#.*|"([^"\n]*)"|'([^'\n]*)'|\b(\d[\d.]*)|\.([A-Za-z_]\w*)""")
_ENOUGH = 10  # traits that one handout has and the other lacks, to tell the two apart
# Honest work that is written in other ways can have nine in ten of another handout's traits.
_MOST, _FEW = 0.95, 0.35

Traits = int  # a bit for each


def handout_for(assignment: Assignment, submission: Submission) -> Assignment:
    """The assignment to grade this work on. Raises `Ungradable` if a person has to decide."""
    if assignment.template is None:
        return assignment
    stamp = done_on(assignment, submission)
    dealt = deal(assignment, stamp.id)
    objection = objection_to(stamp, dealt, submission.handouts)
    if objection and not is_blank(dealt, submission):  # which earns nothing on any handout
        raise Ungradable(objection)
    return dealt


def is_blank(dealt: Assignment, submission: Submission) -> bool:
    [notebook] = rebuild(dealt, submission).notebooks
    work = (cell for cell in notebook.cells if cell.role in ("answer", "written", "own"))
    return not any(cell.answered and cell.source.strip() for cell in work)


def objection_to(stamp: Stamp, dealt: Assignment, allowed: tuple[str, ...] | None) -> str | None:
    """`allowed` has ids, and whole stamps for earlier editions that a person has accepted."""
    if str(stamp) in (allowed or ()):
        return None
    if allowed is not None and stamp.id not in allowed:
        return (
            ON_PRACTICE if stamp.is_practice else ON_THE_SAMPLE if not stamp.edition else NOT_YOURS
        )
    return CHANGED if dealt.handout and dealt.handout.edition != stamp.edition else None


def done_on(assignment: Assignment, submission: Submission) -> Stamp:
    """By the notebook's stamp. Its answers decide between handouts that are all allowed."""
    stamp = stamped(assignment, submission)
    allowed = [each for each in submission.handouts or () if not stamps_in(each)]
    if stamp and (stamp.id not in allowed or len(allowed) == 1):
        return stamp
    ids = list(dict.fromkeys([stamp.id, *allowed] if stamp else [*allowed, SAMPLE]))
    closer = Resemblance(assignment).closer(submission, ids[:1], ids[1:], whole=True)
    if stamp and not closer:
        return stamp
    dealt = deal(assignment, closer or ids[0], files=False).handout
    return Stamp(dealt.id, dealt.edition) if dealt else Stamp(SAMPLE)


def stamped(assignment: Assignment, submission: Submission) -> Stamp | None:
    files = _notebooks(assignment, submission)
    found = stamps_in("\n".join(data.decode("latin-1") for data in files))
    if len(found) != 1:  # several notebooks, or an odd encoding: read the one that would be graded
        with suppress(Ungradable):
            shown = shown_in(rebuild(assignment, submission).notebooks[0])
            found = shown or [each for each in found if each.id in (submission.handouts or ())]
    return next(iter(found), None)


def _notebooks(assignment: Assignment, submission: Submission) -> list[bytes]:
    files = {path: data for path, data in submission.files.items() if not is_clutter(path)}
    for entries in unzip(files, assignment.notebooks, ())[0].values():
        files |= entries
    found = [data for path, data in files.items() if is_notebook(path, data, assignment.notebooks)]
    return found[:MAX_NOTEBOOKS]


class _Marks(NamedTuple):
    """Of one exercise in one handout."""

    kept: Traits  # in its solution, and in its starter code if it has any
    known: Traits  # anywhere in the handout or its solutions


class Resemblance:
    """Compares answers with what was drawn, unmoved by names, comments and layout."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._bits: dict[object, int] = {}
        self._dealt: dict[str, Assignment] = {}
        self._marks: dict[str, dict[str, _Marks]] = {}

    def dealt(self, id: str) -> Assignment:
        if id not in self._dealt:
            self._dealt[id] = deal(self._assignment, id, files=False)
        return self._dealt[id]

    def closer(
        self, work: Submission, own: list[str], others: Sequence[str], *, whole: bool = False
    ) -> str | None:
        """The other handout that an answer fits, and none of her own. With `whole`, all answers."""
        found = {}
        for exercise, traits in self._answers(work):
            mine = [self._marks_of(id)[exercise] for id in own]
            if any(_share(each.kept, traits) >= _MOST for each in mine):
                found[exercise] = 0.0, ""
                continue
            fits = ((_fit(traits, self._marks_of(id)[exercise], mine), id) for id in others)
            found[exercise] = max(fits, default=(0.0, ""))
        fit, id = max(found.values(), default=(0.0, ""))
        if whole and fit and any(each[1] != id or not each[0] for each in found.values()):
            return None
        return id if fit else None

    def _answers(self, work: Submission) -> Iterator[tuple[str, Traits]]:
        """Where an answer's cell has lost its id, all the code stands for it."""
        cells, allowance = [], Allowance()
        with suppress(Ungradable):
            for data in _notebooks(self._assignment, work):
                cells += [c for c in read_notebook(data, "work", allowance).cells if c.runs]
        template = self._assignment.template
        sample = {cell.grade_id: cell.code for cell in self._assignment.notebooks[0].cells}
        for ours in template.cells if template else ():
            if ours.role == "answer" and ours.grade_id and ours.code != sample.get(ours.grade_id):
                theirs = [cell for cell in cells if cell.grade_id == ours.grade_id] or cells
                yield ours.grade_id, self._traits("\n".join(c.source for c in theirs))

    def _marks_of(self, id: str) -> dict[str, _Marks]:
        if id not in self._marks:
            self._marks[id] = {}
            for cell in self.dealt(id).notebooks[0].cells:
                if cell.role == "answer" and cell.grade_id:
                    # In the sample, the starter code stands above the solution.
                    solution = cell.code.partition("BEGIN SOLUTION")[2] or cell.code
                    start, solved = self._traits(cell.source), self._traits(solution)
                    kept = start & solved if _share(solved, start) > 0.5 else solved
                    solved |= self._traits(cell.code)
                    self._marks[id][cell.grade_id] = _Marks(kept, start | solved)
        return self._marks[id]

    def _traits(self, source: str) -> Traits:
        words = [word for each in _TOKEN.findall(source[:50_000]) if (word := "".join(each))]
        traits = 0
        for each in {*words, *pairwise(words)}:
            traits |= 1 << self._bits.setdefault(each, len(self._bits))
        return traits


def _fit(work: Traits, other: _Marks, own: list[_Marks]) -> float:
    """Above 0 if the work has most of what sets the other handout apart, and little of her own."""
    fits = []
    for mine in own:
        theirs, hers = other.kept & ~mine.known, mine.kept & ~other.known
        if theirs.bit_count() < _ENOUGH or _share(theirs, work) < _MOST:
            return 0.0
        if hers and _share(hers, work) > _FEW:
            return 0.0
        fits.append(_share(theirs, work) + (theirs & work).bit_count() / 1e4)
    return min(fits, default=0.0)


def _share(wanted: Traits, work: Traits) -> float:
    return (wanted & work).bit_count() / wanted.bit_count() if wanted else 1.0
