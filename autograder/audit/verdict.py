"""The verdict on a whole file: leak, clean, or inconclusive and why."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from msgspec import Struct, structs

from autograder.audit.runs import FileRuns, Unfinished
from autograder.leaks.engine import Engine, Reason
from autograder.leaks.evaluations import ScoredRows, has_final
from autograder.leaks.wording import count, where
from autograder.model import Finding
from autograder.sandbox import Session
from autograder.sandbox.explain import builtin_name
from autograder.tracing.program import Program
from autograder.tracing.records import MONITOR, Code, Declared, Failure, Trace

Verdict = Literal["leak", "clean", "inconclusive"]

_STOPPED = {
    "time": "It ran out of time. Give it more with `--seconds`.",
    "memory": "It ran out of memory. Give it more with `--memory`.",
    "processes": "It started too many processes. Have it use fewer.",
    "disk": "It wrote too much to disk. Have it save less.",
    "crash": (
        "Python itself stopped while running it. Find the statement that ends it, and take that "
        "out."
    ),
}
_UNTESTED: dict[Reason, str] = {
    "refused": (
        "The score {} could not be tested, because the code fails or scores other rows when we "
        "change the held-out ones. Split with `train_test_split` or one of scikit-learn's "
        "splitters."
    ),
    "unrepeatable": (
        "The score {} is unrepeatable: two runs on the same data give its model different "
        "features or predictions. Look for the clock, or random numbers that no seed controls."
    ),
    "out of budget": (
        "A rerun ran out of time before the score {} was tested. Give it more with `--seconds`."
    ),
    "lost": (
        "We could not follow the rows that are scored {} back to the data. Keep them in a "
        "DataFrame or an array from loading to scoring."
    ),
    "unreached": (
        "None of our changes reached the model that is scored {}, so we cannot say where its "
        "features come from. Keep them in a DataFrame or an array from loading to scoring."
    ),
    "mixed": (
        "Training and held-out rows are compared with their labels together {}, and we cannot tell "
        "which of them are scored. Print the score, or compare the held-out rows on their own."
    ),
    "too many": (
        "The file scores models on too many different splits for us to test the one {}. Audit it "
        "in parts."
    ),
}
_MAX_FAILURES = 20


class Skipped(Struct, frozen=True):
    """A statement that raised an exception. The audit went on without it."""

    cell: int | None
    line: int | None
    error: str  # the nearest built-in type
    message: str  # the audited code's own words


class Audit(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    message: str
    findings: tuple[Finding, ...] = ()
    evaluations: int = 0  # lines that score a model
    untested: tuple[str, ...] = ()  # why some of them, or others that were never reached, were not
    needs_a_person: bool = False  # it is not plainly a file that scores nothing
    runs: int = 0
    skipped: tuple[Skipped, ...] = ()
    found_files: dict[str, str] = {}  # paths that lead nowhere, and the files read in their place
    outdated: tuple[str, ...] = ()  # what it uses that its libraries have removed

    @property
    def notes(self) -> list[str]:
        """What a report says besides the message and the findings."""
        files = self.found_files.items()
        notes = [f"There is no `{path}` here, so we read `{file}`." for path, file in files]
        return [*notes, *self.outdated, *(each for each in self.untested if each != self.message)]


def audit(
    cells: Sequence[Code],
    open_session: Callable[[], Session],
    *,
    script: str | None = None,
    ordered: bool = False,
    time: str | None = None,
    group: str | None = None,
    after_outcome: Sequence[str] = (),
    seconds: float = 300,
    outdated: bool = True,
    on_run: Callable[[str], None] = lambda _: None,
) -> Audit:
    """Audit these cells, or the one cell of the file `script`. `seconds` limits each run.

    `ordered` takes any table with dates for a time series, and `time` any with that column. No
    value of the column `group` may be on both sides, and no prediction may use `after_outcome`.
    """
    declared = Declared(ordered=ordered, time=time, group=group, after_outcome=(*after_outcome,))
    code = Program(cells=tuple(cells), script=script, declared=declared, outdated=outdated)
    with FileRuns(open_session, code, seconds, on_run) as runs:
        try:
            runs.start()
        except Unfinished as stop:
            return structs.replace(_untestable(_STOPPED[stop.reason]), runs=1)
        try:
            found = _judge(runs, declared)
            if runs.needs_true_scores and runs.trace.shrunk:
                runs.start_at_full_size()
                found = _judge(runs, declared)
        except Unfinished as stop:
            found = _untestable(_STOPPED[stop.reason])
        except (LookupError, ValueError):  # the audited code can make its trace say anything
            found = _untestable(
                "The record of its run does not add up, so a person has to read it."
            )
    skipped = tuple(
        Skipped(
            None if script else f.error.cell, f.error.line, builtin_name(f.error), f.error.message
        )
        for f in runs.trace.failures[:_MAX_FAILURES]
    )
    removed = (
        f"`{name}` does not work as written with the libraries here, so we ran an equivalent."
        for name in sorted(runs.trace.outdated)
    )
    findings = tuple(structs.replace(f, cell=None) if script else f for f in found.findings)
    return structs.replace(
        found,
        findings=findings,
        runs=runs.count,
        skipped=skipped,
        found_files=runs.trace.found_files,
        outdated=tuple(removed),
    )


def _untestable(reason: str) -> Audit:
    return Audit(verdict="inconclusive", message=reason, untested=(reason,), needs_a_person=True)


def _judge(runs: FileRuns, declared: Declared) -> Audit:
    engine, trace = Engine(runs), runs.trace
    judged = [each for each in engine.everything if not each.inner]
    judged = [e for e in judged if e.first.name != MONITOR or not has_final(judged, [e])]
    # A search's folds count if their scores are read, or are all that there is.
    if trace.search_read or all(each.seen.all() for each in judged):
        judged += [each for each in engine.everything if each.inner]
    leaks = engine.leaks(judged, every_fold=False, pushes=1 + trace.lowest) if judged else ()
    # One with no line starts in code that the author was given.
    findings = tuple(finding for finding in leaks if finding.line is not None)
    untested = tuple(dict.fromkeys(_gaps(runs, engine, judged, declared)))
    lines = len({each.site for each in judged})
    missing = any(f.missing or f.error.type == "OSError" for f in trace.failures)
    unseen = (
        engine.lost
        or trace.unfollowed
        or not trace.intact
        or (trace.predictions and not trace.failures)
    )
    doubtful = bool(judged or missing or unseen or runs.stopped)
    verdict: Verdict
    if findings:
        verdict, message = (
            "leak",
            f"We found {count(len(findings), 'leak')} in {count(lines, 'evaluation')}.",
        )
    elif untested:
        verdict, message = "inconclusive", untested[0]
    elif not engine.tested:
        verdict, message = "inconclusive", _nothing_scored(trace, bool(judged), runs.script)
    else:
        verdict = "clean"
        message = (
            f"We tested {count(lines, 'evaluation')} and found no leak. A value that was chosen "
            "on the test rows and then typed in cannot be seen."
        )
    return Audit(
        verdict=verdict,
        message=message,
        findings=findings,
        evaluations=lines,
        untested=untested,
        needs_a_person=verdict == "inconclusive" and doubtful,
    )


def _gaps(
    runs: FileRuns, engine: Engine, judged: list[ScoredRows], declared: Declared
) -> Iterator[str]:
    """Each reason for which the file cannot be called clean."""
    trace, script = runs.trace, runs.script
    if not trace.intact:
        yield "The code switched our recorder off, so a person has to read it."
    if runs.stopped:
        yield _STOPPED[runs.stopped.reason]
    places = {comparison.place for each in judged for comparison, _ in each.comparisons}
    causes = [cause for place, cause in trace.affected if place in places]
    causes += [f.cause for f in trace.failures if f.evaluates and f.error.line is not None]
    yield from (_failed(trace.failures[cause], script) for cause in sorted(set(causes)))
    columns = {name for source in trace.sources.values() for name in source.columns}
    for name in filter(None, (declared.group, declared.time, *declared.after_outcome)):
        if judged and name not in columns:
            yield (
                f"No table that a model learns from was loaded with a column `{name}`. Check its "
                "spelling."
            )
    for site in sorted(trace.unfollowed):
        # We saw what was scored there, but cannot test what the scores went on to choose.
        folds = [each for each in judged if each.site == site]
        ranked = folds and any(each.order >= folds[0].first.order for each in trace.rankings)
        chose = ranked or any(fit.may_stop for each in folds for fit in each.fits)
        if folds and (not chose or has_final(engine.everything, folds)):
            continue
        yield (
            f"A model is fed or scored {where(site, script)} partly out of our sight. Keep the "
            "rows in arrays or tensors, and score the predictions with `sklearn.metrics`."
        )
    for comparison in engine.lost:
        yield _UNTESTED["lost"].format(where(comparison.site, script))
    yield from (
        _UNTESTED[reason].format(where(site, script)) for site, reason in engine.untested.items()
    )


def _failed(failure: Failure, script: bool) -> str:
    error = failure.error
    place = where((error.cell, error.line) if error.cell and error.line else None, script)
    if error.type == "ModuleNotFoundError" and failure.missing:
        return (
            f"The library `{failure.missing}`, which is imported {place}, is not installed. "
            "Install it, and audit the file again."
        )
    if error.type == "FileNotFoundError" and failure.missing:
        return (
            f"The data file `{failure.missing}`, which is read {place}, is missing. Put exactly "
            "one file of that name beside this one."
        )
    if error.type in ("ConnectionError", "OSError"):
        return (
            f"The data that is loaded {place} could not be read, and there is no network here. "
            "Save it beside this file, and read it from there."
        )
    if error.type in ("SyntaxError", "IndentationError", "TabError"):
        return (
            f"There is a syntax error {place}, so the code around it did not run. Mend it, and "
            "audit the file again."
        )
    return (
        f"The statement {place} raised `{builtin_name(error)}`, and what depends on it could not "
        "be tested. Mend it, and audit the file again."
    )


def _nothing_scored(trace: Trace, evaluated: bool, script: bool) -> str:
    if trace.failures and not evaluated:
        missing = (each for each in trace.failures if each.missing or each.error.type == "OSError")
        return _failed(trace.failures[next(missing, trace.failures[0]).cause], script)
    if evaluated:
        return (
            "No held-out score was found. Set some rows aside before training, and score the "
            "predictions for them."
        )
    return (
        "No evaluation was found. Compare a model's predictions with the labels of held-out rows."
    )
