"""Put a function that scores a model through the engine, and say what came of it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from autograder.checks import Untested, Wrong
from autograder.leaks import wording
from autograder.leaks.cost import cost_of_leak, with_cost
from autograder.leaks.engine import Engine, Reason
from autograder.leaks.evaluations import ScoredRows, has_final
from autograder.leaks.exercise import Call, FunctionRuns, given_rows
from autograder.leaks.reported_scores import matching, one_score_a_fold, predictions_for
from autograder.leaks.subject import OutOfBudget
from autograder.leaks.suspects import is_training_score
from autograder.leaks.true_scores import assert_scores_respond
from autograder.model import Finding
from autograder.tracing.sketch import same, sketch_rows

UNTESTED: dict[Reason, str] = {
    "refused": "The answer fails, or scores other rows, when the held-out rows are changed.",
    "unrepeatable": (
        "Two calls with the same data give the answer's model different data or predictions."
    ),
    "out of budget": "The answer ran out of time or memory on changed data.",
    "lost": "We did not see the answer compare predictions with the labels of the held-out rows.",
    "mixed": (
        "The answer compares predictions with the labels of training and held-out rows together, "
        "and we cannot tell which of them its score is taken from."
    ),
    "too many": "The answer scores models on too many different splits to test them all.",
}


def assert_no_leak(runs: FunctionRuns, examples: int, validation: bool) -> None:
    """Raise `Wrong` for a leak, and `Untested` unless every score that counts was tested."""
    if not runs.trace.intact:
        raise Untested("The notebook switched off the recorder that watches for leaks.")
    engine = Engine(runs)
    try:
        judged, engine.everything = _judged(runs, engine.everything, validation)
        finding = None
        if judged and _is_textbook(runs, judged, engine.everything):
            finding = next(engine.leaks(judged[:1], every_fold=False, choices=False), None)
        elif judged:
            finding = next(engine.leaks(judged, every_fold=True, pushes=1 + examples), None)
        finding = finding or _moved_choice(runs)
        tested_a_metric = any(each.first.how == "metric" for each in engine.tested)
        if finding is None and (engine.untested or not tested_a_metric):
            assert_scores_respond(runs)
    except OutOfBudget:
        raise Untested(UNTESTED["out of budget"]) from None
    if finding:
        with suppress(OutOfBudget):
            finding = with_cost(finding, cost_of_leak(runs, finding.kind))
        raise Wrong.of(finding, runs.student.cell)
    if "unreached" in engine.untested.values():
        raise Wrong(
            "Your model is not given the features that are passed to your function.",
            kind="ignored-argument",
            advice="Build the features from the function's own arguments. A table that was "
            "prepared elsewhere in the notebook has learned from all its rows.",
        )
    if engine.untested or not engine.tested or not _covers_the_folds(runs, judged):
        raise Untested(UNTESTED[next(iter(engine.untested.values()), "lost")])


def leak_in_notebook(runs: FunctionRuns, validation: bool) -> Finding | None:
    """A leak in tables that the function takes from the notebook, and not from its arguments."""
    runs = replace(runs, in_notebook=True, spare=None)
    try:
        runs.start()
        assert_no_leak(runs, 1, validation)
    except Untested:
        return None
    except Wrong as wrong:
        found, cell = wrong.finding, runs.student.cell
        if not found.is_leak:
            return None
        if found.cell == cell:
            return found
        sites = (fit.site for fit in runs.trace.fits if fit.site and fit.site[0] == cell)
        return wording.prepared_elsewhere(found, next(sites, None))
    return None


def _judged(
    runs: FunctionRuns, everything: list[ScoredRows], validation: bool
) -> tuple[list[ScoredRows], list[ScoredRows]]:
    """The evaluations that the result may be about, and all that the engine should know of.

    A score on training rows is excused by a held-out one beside it. So held-out scores are hidden
    from the engine if the function does not report them.
    """
    outer = [each for each in everything if not each.inner]
    on_our_folds = [each for each in everything if _fold_of(runs, each) is not None]
    if on_our_folds and not validation:
        judged = [each for each in on_our_folds if not each.inner] or on_our_folds
        others = [each for each in outer if each not in judged and not each.held_out]
        if others and not runs.reports(judged):
            return others, [each for each in everything if each not in judged]
        return judged, everything
    held_out = [each for each in outer or everything if not each.seen.all()]
    # Validation scores only serve a choice, if other rows then give a final score.
    finals = [
        each for each in held_out if validation or each.ordered or not has_final(everything, [each])
    ]
    seen = [each for each in outer if each.seen.all()]
    if seen and finals and not runs.reports(finals):
        return seen, seen
    return finals + [each for each in seen if not is_training_score(each, everything)], everything


def _fold_of(runs: FunctionRuns, each: ScoredRows) -> int | None:
    """Which of our folds holds out just these rows."""
    # A metric may pool several folds' predictions, and is then a score of none of them.
    rows = given_rows(each.first.actual.rows if each.first.how == "metric" else each.rows)
    for number, (_, test) in enumerate(runs.folds):
        if rows is not None and np.array_equal(np.sort(rows), np.sort(test)):
            return number
    return None


def _covers_the_folds(runs: FunctionRuns, judged: list[ScoredRows]) -> bool:
    """Whether we saw each of our folds scored, if we saw any."""
    folds = {_fold_of(runs, each) for each in judged} - {None}
    return not folds or not one_score_a_fold(runs) or len(folds) == len(runs.folds)


def _is_textbook(
    runs: FunctionRuns, judged: list[ScoredRows], everything: list[ScoredRows]
) -> bool:
    """Whether every fold fits the same stock models on its training rows as we gave them.

    Each is then scored once, apart from a score on its training rows, and nothing else is fitted
    or ranked. Testing one fold then tests them all, which saves calls.
    """
    trace, given = runs.trace, sketch_rows(runs.X)[0]
    training = (each for each in everything if each.is_training_set and each not in judged)
    aside = {comparison.key for each in training for comparison, _ in each.comparisons}
    outer = [each for each in trace.comparisons if not (each.inner or each.key in aside)]
    if trace.rankings or not len(judged) == len(outer) == sum(not fit.inner for fit in trace.fits):
        return False
    if runs.ordered or runs.groups is not None:
        return False
    models: dict[bytes, list[str]] = {}
    for each in judged:
        made, rows = each.prediction, given_rows(each.rows)
        if made is None or made.fit is None or rows is None:
            return False
        fit, train = trace.fits[made.fit], np.setdiff1d(np.arange(len(given)), rows)
        if not (
            fit.stock
            and all(
                f.order >= fit.order and (f.weights is None or not len(f.weights))
                for f in each.fits
            )
            and same(fit.data.sketch, given[train])
            and same(fit.labels.sketch, runs.plain.labels[train])
            and same(made.data.sketch, given[rows])
            and same(made.output, each.first.predicted.sketch)
        ):
            return False
        models.setdefault(rows.tobytes(), []).append(fit.settings)
    return len(models) > 1 and len({tuple(settings) for settings in models.values()}) == 1


def _moved_choice(runs: FunctionRuns) -> Finding | None:
    """A change of test labels that moves the returned setting, however that was searched for."""
    plain = runs.plain
    if plain.choice is None or not np.isfinite(plain.choice):
        return None
    rows = runs.folds[0][1]
    if any(c and c.value is not None for _, c in predictions_for(plain, runs.target, rows)):
        return None  # a search by scikit-learn's metrics is one that the engine has seen
    labels = plain.labels[rows]
    # Nearly all high, and nearly all low: no threshold is the best for both.
    for changed in (rows, rows[labels == labels.max()][1:]):
        call = runs.relabelled(changed)
        if not call or call.choice in (None, plain.choice) or same(call.scores, plain.scores):
            continue
        # A pair may also be two test scores, or have its parts the wrong way round. A setting
        # can equal a score by chance, but hardly under both sets of labels.
        is_a_score = _metrics_like_the_choice(runs, plain) & _metrics_like_the_choice(runs, call)
        if not is_a_score and runs.is_steady():
            ranked = [ranking.site for ranking in plain.trace.rankings]
            return wording.moved_choice(ranked[-1] if ranked else None)
    return None


def _metrics_like_the_choice(runs: FunctionRuns, call: Call) -> set[tuple[str, bytes]]:
    """Each metric, with the predictions, whose score on the test rows equals the setting."""
    rows, target = runs.folds[0][1], runs.target
    scores = [
        ((metric.name, predicted.tobytes()), target.score(call.labels[rows], predicted, metric))
        for predicted, _ in predictions_for(call, target, rows)
        for metric in target.family
    ]
    return set(matching(call.choice or 0.0, scores))
