"""Score one exercise for a leaderboard, on rows that are drawn for it."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from autograder.checks import Check, Draw, Function
from autograder.checks.runner import Exercise
from autograder.leaks.predictions import Predictions, collecting
from autograder.model import Assignment, CheckResult, Round


def play(
    round_: Round, assignment: Assignment, exercise: Exercise, student: Function
) -> tuple[CheckResult, ...]:
    """The results of the checks that were tried. The last has the measurement, if there is one."""
    secret, name = assignment.secret, assignment.name
    reports = Draw(secret, hidden=True).within(name).within(exercise.name)
    open_, final = (
        Draw(secret, hidden=True, final=last).within(name, exercise.name, "leaderboard", last)
        for last in (False, True)
    )

    def run(check: Check, draw: Draw) -> tuple[CheckResult, list[Predictions]]:
        alone = replace(check, needs=None)  # the attempt's report has judged the other checks
        trial = replace(exercise, checks=replace(exercise.checks, checks=(alone,)))
        with collecting() as found:
            trial.run(student, draw, None)
        return trial.results[alone], found

    results = []
    for check in exercise.checks.checks:
        wanted = check.exercise == exercise.name and round_.check in (None, check.name)
        if not (wanted and "student" in check.parameters):
            continue
        result, found = run(check, final if round_.final else open_)
        if not found:
            results.append(result)
            continue
        if not round_.final:
            measurement = found[0].measure()
        elif round_.unused is not None:
            bits = np.unpackbits(np.frombuffer(round_.unused, np.uint8), count=len(found[0].truth))
            measurement = found[0].measure(bits.astype(bool))
        else:
            rows = found[0].unused_by(run(check, reports)[1] + run(check, open_)[1])
            unused = np.packbits(rows).tobytes()
            measurement = structs.replace(found[0].measure(rows), unused=unused)
        return (*results, structs.replace(result, measurement=measurement))
    return tuple(results)
