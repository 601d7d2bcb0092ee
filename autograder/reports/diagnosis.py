"""A diagnosis: the small part of a result that the pages about a whole class need."""

from math import isfinite

from msgspec import Struct, structs

from autograder.model import Bars, CheckResult, Finding, Result
from autograder.reports.exercises import exercises

MAX_TEXT = 4000  # characters of an answer by which it is compared with others


class CheckDiagnosis(Struct, frozen=True, gc=False):
    name: str
    title: str
    status: str
    fault: str | None = None
    chart: Bars | None = None  # the score on hidden data, beside what it was measured against


class CellDiagnosis(Struct, frozen=True, gc=False):
    notebook: str
    cell: str
    title: str  # of its exercise, which may have other cells with points
    exercise: str  # the id of the first of those
    attempted: bool
    checks: tuple[CheckDiagnosis, ...] = ()
    findings: tuple[Finding, ...] = ()
    text: str | None = None  # of the answer, unless it is too long or has pictures


class Diagnosis(Struct, frozen=True, gc=False):
    message: str | None  # why it is ungradable
    repairs: tuple[str, ...]
    cells: tuple[CellDiagnosis, ...]


def diagnose(result: Result) -> Diagnosis:
    cells = []
    for notebook in result.notebooks:
        prefix = f"{notebook.name}: " if len(result.notebooks) > 1 else ""
        for exercise in exercises(notebook):
            for each in exercise.graded:
                cell = each.cell
                findings = (structs.replace(finding, evidence=()) for finding in each.findings)
                read = [answer.cell for answer in exercise.answers]
                text = "\n\n".join(answer.source for answer in read)
                plain = read and len(text) <= MAX_TEXT and not any(c.attachments for c in read)
                diagnosis = CellDiagnosis(
                    notebook=notebook.name,
                    cell=cell.grade_id or "",
                    title=prefix + exercise.title,
                    exercise=exercise.graded[0].cell.grade_id or "",
                    attempted=exercise.attempted,
                    checks=tuple(map(_check, each.checks)),
                    findings=tuple(dict.fromkeys(findings)),
                    text=text if plain else None,
                )
                cells.append(diagnosis)
    return Diagnosis(result.message, result.repairs, tuple(cells))


def _check(check: CheckResult) -> CheckDiagnosis:
    # A leak's chart says what the leak cost, and is no score against a baseline.
    others = (each for each in check.findings if not each.is_leak)
    evidence = (*check.evidence, *(item for each in others for item in each.evidence))
    charts = (each for each in evidence if isinstance(each, Bars) and each.highlight is not None)
    chart = next((each for each in charts if all(isfinite(value) for _, value in each.bars)), None)
    return CheckDiagnosis(check.name, check.title, check.status, check.fault, chart)
