"""The leak hunt's personal handout, and its checks."""

from collections.abc import Collection, Iterator
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.metrics import mean_absolute_error, roc_auc_score
from sklearn.model_selection import StratifiedKFold, TimeSeriesSplit

from autograder.checks import Answer, Check, Draw, Function, Wrong, check
from autograder.handouts import Handout
from autograder.model import Finding

from .data import customers, days
from .steps import Step
from .studies import Study, compiled, pick, studies
from .trials import CHANGED, problems

COLLEAGUES = ["Amara", "Bruno", "Chen", "Dilys", "Emeka", "Farid", "Greta", "Hana", "Iker", "Joss"]
_tried: WeakKeyDictionary[Function, dict[int, list[Finding]]] = WeakKeyDictionary()


def public_files(draw: Draw) -> dict[str, pd.DataFrame]:
    return {"churn.csv": customers(draw.seed("churn")), "demand.csv": days(draw.seed("demand"))}


def personal_handout(draw: Draw) -> Handout:
    drawn = studies(draw)
    return Handout(
        fields={
            "colleague": pick(draw, "colleague", COLLEAGUES),
            **{name: study.code() for name, study in drawn.items()},
            "planted": "\n".join(
                f"1. `{name}`, {step.kind}: “{step.comment[:-1]}” {step.fault}."
                for name, study in drawn.items()
                for step in study.planted
            ),
            "costs": lambda: "\n".join(costs(draw)),
        },
        starters={name: study.code(study.planted) for name, study in drawn.items()},
        answers=(answer for study in drawn.values() for answer in other_answers(study, draw)),
    )


def costs(draw: Draw) -> Iterator[str]:
    """A table for markers, of the scores that the notebook's test cells print."""
    yield "| Study | At first | 1st repaired | 2nd repaired | Both |"
    yield "|---|---|---|---|---|"
    files = public_files(draw)
    for name, study in studies(draw).items():
        table, (first, second) = files[f"{name.removesuffix('_study')}.csv"], study.planted
        scores = (score(study, table, left) for left in ([first, second], [second], [first], []))
        yield f"| `{name}` | {' | '.join(scores)} |"


def score(study: Study, table: pd.DataFrame, leaks: Collection[Step]) -> str:
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    if study.in_time:
        forecasts = compiled(study.code(leaks))(X, y, TimeSeriesSplit(4, test_size=60))
        return f"{mean_absolute_error(y[-240:], forecasts[np.isfinite(forecasts)]):.3f}"
    cv = StratifiedKFold(5, shuffle=True, random_state=42)
    return f"{roc_auc_score(y, compiled(study.code(leaks))(X, y, cv)):.4f}"


def other_answers(study: Study, draw: Draw) -> Iterator[Answer]:
    def answer(name: str, label: str | None, code: str, share: float | None = None) -> Answer:
        return Answer(exercise=study.name, name=name, label=label or "", code=code, share=share)

    others = {
        step: next((each for each in reversed(step.sound) if each != form), form)
        for step, form in study.sound.items()
    }
    yield answer("written_otherwise", "correct", study.written(others))
    left = pick(draw, (study.name, "left"), list(study.planted))
    yield answer("one_leak_left", left.kind, study.code([left]), 0.5)
    kept = {step: form for step, form in study.sound.items() if step not in study.planted}
    yield answer("leaky_steps_deleted", CHANGED, study.written(kept), 0)


def found(student: Function, draw: Draw, handout: Draw) -> list[Finding]:
    """Only a practice copy's report says which step leaks, since finding it is the task."""
    tried = _tried.setdefault(student, {})  # a study's two checks share its trials
    if draw.seed() not in tried:
        study = studies(handout)[student.name]
        wrongs = problems(student, study, draw, told=not handout.hidden)
        tried[draw.seed()] = [each.finding for each in wrongs]
    return tried[draw.seed()]


def repairs(name: str) -> list[Check]:
    @check(name, points=3)
    def one_repair(student: Function, draw: Draw, handout: Draw) -> None:
        """One of the two leaks is repaired."""
        for problem in found(student, draw, handout)[1:]:
            raise Wrong.of(problem)

    @check(name, points=3)
    def both_repairs(student: Function, draw: Draw, handout: Draw) -> None:
        """No leak is left, and the study does all that it did."""
        for problem in found(student, draw, handout):
            raise Wrong.of(problem)

    return [one_repair, both_repairs]


REPAIRS = [*repairs("churn_study"), *repairs("demand_study")]
