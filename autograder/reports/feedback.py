"""The page that a student gets back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from autograder.model import (
    Cell,
    CellResult,
    CheckResult,
    Finding,
    NotebookResult,
    Result,
    ShownGrade,
)
from autograder.reports.exercises import Exercise, exercises, title_of
from autograder.reports.pages import render
from autograder.sandbox.explain import UNANSWERED

MAX_LISTED = 200_000  # characters of source in the copy of the whole notebook


@dataclass
class PlacedFinding:
    """A finding, and where on the page it is explained."""

    finding: Finding
    anchor: str
    repeat: bool  # it was explained further up


@dataclass
class Section:
    exercise: Exercise
    anchor: str
    score: float | None  # None while a person has to decide
    errors: list[PlacedFinding] = field(default_factory=list)
    checks: list[tuple[CheckResult, list[PlacedFinding]]] = field(default_factory=list)

    @property
    def said(self) -> list[PlacedFinding]:
        return [*self.errors, *(each for _, said in self.checks for each in said)]

    @property
    def lost(self) -> float:
        return 0.0 if self.score is None else round(self.exercise.points - self.score, 6)

    @property
    def leaks(self) -> bool:
        return self.status != "passed" and any(each.finding.is_leak for each in self.said)

    @property
    def status(self) -> str:
        if self.score is None:
            return "waiting"
        return "passed" if self.lost <= 0 else "partial" if self.score > 0 else "failed"


class _Findings:
    """Hands out anchors, so that a finding which several checks raise is explained once."""

    def __init__(self) -> None:
        self.anchors: dict[tuple[object, ...], str] = {}
        self.lines: dict[int, set[int]] = {}  # the marked lines, by cell

    def say(self, findings: Iterable[Finding | None], section: str) -> list[PlacedFinding]:
        said: dict[str, PlacedFinding] = {}
        for finding in filter(None, findings):
            place = (finding.cell, finding.line) if finding.cell else section
            # A cell's error comes back from each check that it stops, with more advice.
            key = (finding.kind, finding.message, finding.line or finding.advice, place)
            repeat = key in self.anchors
            anchor = self.anchors.setdefault(key, f"finding-{len(self.anchors) + 1}")
            said.setdefault(anchor, PlacedFinding(finding, anchor, repeat))
            if finding.cell and finding.line:
                self.lines.setdefault(finding.cell, set()).add(finding.line)
        return list(said.values())


def handed_in(result: Result) -> str:
    """The name of the notebook that has the most of the student's cells."""
    found = {each.name: sum(bool(c.cell.number) for c in each.cells) for each in result.notebooks}
    return max(found, key=found.__getitem__, default=result.assignment)


def feedback_page(grade: ShownGrade, notebook: str, links: Sequence[tuple[str, str]] = ()) -> str:
    """One notebook's feedback. `links` are (text, address) pairs for a bar above it."""
    result = grade.result
    empty = NotebookResult(name=notebook, cells=())
    graded = next((each for each in result.notebooks if each.name == notebook), empty)
    findings = _Findings()
    sections = [
        _section(grade, notebook, exercise, f"exercise-{number}", findings)
        for number, exercise in enumerate(exercises(graded), 1)
    ]
    others = (cell.error for cell in graded.cells if cell.cell.role in ("given", "own"))
    errors = [said for said in findings.say(others, "") if not said.repeat]
    scores = [(cell, grade.cell_score(notebook, cell)) for cell in graded.cells if cell.graded]
    earned = sum(score or 0.0 for _, score in scores)
    checked = [each for each in sections if each.checks]
    shown = [each for each in graded.cells if not _is_folded(each.cell)]
    sizes = accumulate(len(each.cell.source) for each in shown)
    listed = [cell for cell, size in zip(shown, sizes, strict=True) if size <= MAX_LISTED]
    return render(
        "feedback.html",
        grade=grade,
        result=result,
        notebook=graded,
        title=title_of(graded),
        links=links,
        sections=sections,
        errors=errors,
        listed=listed,
        cut_short=len(listed) < len(shown),
        first=_most_useful(sections),
        checks_pass=bool(checked) and all(each.status == "passed" for each in checked),
        blank=[each for each in sections if each.lost > 0 and not each.exercise.attempted],
        cells={each.cell.number: each.cell for each in graded.cells if each.cell.number},
        marked=findings.lines,
        score=max(0.0, earned - grade.penalties.get(notebook, 0.0)),
        penalty=grade.penalties.get(notebook, 0.0),
        out_of=sum(cell.cell.points for cell, _ in scores),
        waiting=sum(cell.cell.points for cell, score in scores if score is None),
    )


def _section(
    grade: ShownGrade, notebook: str, exercise: Exercise, anchor: str, findings: _Findings
) -> Section:
    scores = [grade.cell_score(notebook, cell) for cell in exercise.graded]
    section = Section(exercise, anchor, None if None in scores else sum(filter(None, scores)))
    section.errors = findings.say((answer.error for answer in exercise.answers), anchor)
    section.checks = [
        (check, findings.say(check.findings, anchor)) for check in _checks(exercise.graded)
    ]
    return section


def _is_folded(cell: Cell) -> bool:
    """Whether the handout itself keeps this cell out of sight."""
    return cell.role == "given" and bool(cell.metadata.get("jupyter", {}).get("source_hidden"))


def _checks(cells: Iterable[CellResult]) -> list[CheckResult]:
    return [check for cell in cells for check in cell.checks]


def _most_useful(sections: list[Section]) -> tuple[Section, PlacedFinding] | None:
    """The finding to show first: a leak, or else the costliest in an exercise that was tried."""
    candidates = [
        (section, said)
        for section in sections
        if section.status != "passed"
        for said in section.said
        if section.exercise.attempted or said.finding.kind != UNANSWERED  # "Still to do" has those
    ]
    return max(
        candidates,
        key=lambda pair: (pair[1].finding.is_leak, pair[0].exercise.attempted, pair[0].lost),
        default=None,
    )
