"""Put the witnesses together: leak, clean, or inconclusive and why."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal

from msgspec import Struct, structs

from autograder.audit.evaluations import Evaluation, evaluations
from autograder.audit.findings import Teller
from autograder.audit.probes import Prober
from autograder.audit.rows import future, row_leak
from autograder.audit.runs import Runs, Unfinished
from autograder.audit.selection import Selection
from autograder.leaks.wording import count
from autograder.model import Finding
from autograder.sandbox import Session
from autograder.sandbox.explain import builtin_name
from autograder.tracing.flow.records import Code, Order, Report

UNSEEN = "A value that was chosen on the test rows and then typed in cannot be seen."
_STOPPED = {
    "time": "It ran out of time",
    "memory": "It ran out of memory",
    "processes": "It started too many processes",
    "disk": "It wrote too much to disk",
    "crash": "Python itself stopped while running it",
}
_MAX_FAILURES = 20
_NEAR = 3  # cells, from one that reads a model's size to one that fails for it
_OF_SIZE = ("IndexError", "KeyError", "ValueError", "AssertionError")  # may be from our shortcuts


class Skipped(Struct, frozen=True):
    """A statement that raised an exception. The audit went on without it."""

    cell: int | None
    line: int | None
    error: str  # the nearest built-in type
    message: str  # the audited code's own words


class Audit(Struct, frozen=True, kw_only=True):
    verdict: Literal["leak", "clean", "inconclusive"]
    message: str
    findings: tuple[Finding, ...] = ()
    evaluations: int = 0  # lines that score a model
    runs: int = 0
    skipped: tuple[Skipped, ...] = ()


def audit(
    cells: Sequence[Code],
    open_session: Callable[[], Session],
    *,
    script: str | None = None,
    ordered: bool = False,
    after_outcome: Sequence[str] = (),
    seconds: float = 300,
    on_run: Callable[[str], None] = lambda _: None,
) -> Audit:
    """Audit these cells, or the one cell of the file `script`. `seconds` limits each run.

    `ordered` takes any table with dates for a time series, however irregular they are.
    `after_outcome` names columns that no row's prediction may use.
    """
    order = Order(
        cells=tuple(cells), script=script, ordered=ordered, after_outcome=(*after_outcome,)
    )
    with Runs(open_session, order, seconds, on_run) as runs:
        try:
            report, stopped = _first_run(runs)
        except Unfinished as stop:
            return Audit(verdict="inconclusive", message=f"{_STOPPED[stop.reason]}.", runs=1)
        runs.replay(report)
        try:
            found = _judge(runs, report, stopped, Teller(script is not None))
        except (LookupError, ValueError):  # the audited code can make its report say anything
            found = Audit(verdict="inconclusive", message="The record of its run does not add up.")
    skipped = tuple(
        Skipped(
            None if script else f.error.cell, f.error.line, builtin_name(f.error), f.error.message
        )
        for f in report.failures[:_MAX_FAILURES]
    )
    findings = (structs.replace(f, cell=None) if script else f for f in found.findings)
    return structs.replace(found, findings=tuple(findings), runs=runs.count, skipped=skipped)


def _first_run(runs: Runs) -> tuple[Report, Unfinished | None]:
    try:
        report = runs.run("Running it")
    except Unfinished as stop:
        if stop.place is None:
            raise
        # What comes before a statement that takes too long can still show a leak.
        runs.order = structs.replace(runs.order, until=(stop.place[0], stop.place[1] - 1))
        return runs.run("Running it up to the slow part"), stop
    if any(
        failure.error.type in _OF_SIZE and read <= failure.place < (read[0] + _NEAR, 0)
        for failure in report.failures
        for read in report.size_read.items()
    ):
        with suppress(Unfinished):
            full = runs.run("Running it with its models at full size", quick=False)
            if len(full.failures) < len(report.failures):
                runs.order = structs.replace(runs.order, quick=False)
                return full, None
    return report, None


def _judge(runs: Runs, report: Report, stopped: Unfinished | None, tell: Teller) -> Audit:
    everything = evaluations(report)
    selection = Selection(report, everything)
    judged = [e for e in everything if not e.prediction.inner and e not in selection.validation]
    if all(each.seen.all() for each in judged):  # a search's folds count when they are all there is
        judged += [each for each in everything if each.prediction.inner]
    by_rows = {each: row_leak(each, everything, tell) for each in _sample(judged)}
    chosen = list(selection.leaks(runs, tell))
    # Where order is asked for, it holds for the folds that a choice is made on too.
    folds = [e for e in everything if e in selection.validation and not e.prediction.inner]
    shuffled = [future(each, tell) for each in _sample(folds) if runs.order.ordered]
    accused = {each for each, finding in by_rows.items() if finding}
    prober = Prober(runs, report, everything, tell, accused, bool(chosen))
    moved = list(prober.leaks([each for each in by_rows if not each.seen.all()]))
    places: dict[object, Finding] = {}
    for finding in filter(None, (*by_rows.values(), *shuffled, *chosen, *moved)):
        if finding.line is not None:  # else it starts in code that the author was given
            places.setdefault((finding.cell, finding.line), finding)
    lines = len({each.site for each in judged})
    if places:
        message = f"We found {count(len(places), 'leak')} in {count(lines, 'evaluation')}."
        return Audit(
            verdict="leak", message=message, findings=(*places.values(),), evaluations=lines
        )
    stopped = stopped or (None if prober.tested else prober.stopped)
    if stopped:
        reason = f"{_STOPPED[stopped.reason]}, and no leak was found until then."
    elif prober.unrepeatable:
        reason = (
            "It is unrepeatable: two runs on the same data give a model different features. "
            "Look for the clock, or random numbers that no seed controls."
        )
    elif not prober.tested:
        reason = _untested(report, bool(judged), tell)
    else:
        partly = " Some of our changes could not be applied to it." if prober.untested else ""
        if lost := next((e.source.site for e in judged if e.source.kind == "derived"), None):
            partly += f" We followed its rows only from the table made {tell.where(lost)}."
        message = f"We tested {count(lines, 'evaluation')} and found no leak.{partly} {UNSEEN}"
        return Audit(verdict="clean", message=message, evaluations=lines)
    return Audit(verdict="inconclusive", message=reason, evaluations=lines)


def _sample(judged: list[Evaluation]) -> list[Evaluation]:
    """The first and last few of a loop's evaluations stand for the rest."""
    lines: dict[object, list[Evaluation]] = {}
    for each in judged:
        lines.setdefault((each.site, each.fit.name), []).append(each)
    return [each for folds in lines.values() for each in folds[:10] + folds[10:][-10:]]


def _untested(report: Report, evaluated: bool, tell: Teller) -> str:
    if evaluated:
        return "No held-out score could be tested: the code fails before it, or on changed rows."
    errors = [failure.error for failure in report.failures]
    for kinds, reason in (
        (("FileNotFoundError",), "A data file is missing: the one that is read {}"),
        (("ConnectionError", "OSError"), "Its data could not be read or downloaded {}"),
        (("ModuleNotFoundError",), "A library that it imports {} is not installed"),
    ):
        if error := next((error for error in errors if error.type in kinds), None):
            site = (error.cell, error.line) if error.cell and error.line else None
            return f"{reason.format(tell.where(site))}. No evaluation was reached."
    if errors:
        site = (errors[0].cell, errors[0].line) if errors[0].cell and errors[0].line else None
        return (
            f"It raised `{builtin_name(errors[0])}` {tell.where(site)}. No evaluation was reached."
        )
    if any(each.site for each in report.comparisons):
        return "A model is scored, but we could not follow its rows back to the data."
    if report.trace.predictions:
        return "No evaluation was found: score the predictions with a scikit-learn metric."
    return "No evaluation was found: no scikit-learn-style model is fitted and then scored."
