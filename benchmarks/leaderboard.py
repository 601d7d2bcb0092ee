"""Simulate probing and ties on a leaderboard, and time its page and command.

    python benchmarks/leaderboard.py probing [--trials 100] [--uploads 300] [--rows 2000]
    python benchmarks/leaderboard.py ties [--trials 100] [--rows 2000]
    python benchmarks/leaderboard.py speed [--sizes 20 1000] [--attempts 10]

The simulations are seeded, and use the code that scores and ranks real entries.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from autograder.leaderboard.ranking import climbs, merit, shared_ranks
from autograder.leaks.metrics import named_metric
from autograder.leaks.predictions import Predictions
from autograder.model import Measurement

RIGHT = 0.7  # the accuracy of the model that a student starts from
UNSURE = 0.4  # the share of rows on which that model can only guess


class Gains(NamedTuple):
    """In accuracy, over the first upload."""

    plain: float  # on a board that shows every score
    ladder: float
    final: float  # of the Ladder's entry, on the final rows
    final_after_plain: float  # of an entry that was tuned on every score, such as a report's


def measured(truth: np.ndarray, predicted: np.ndarray, metric: str = "accuracy") -> Measurement:
    return Predictions(named_metric(metric), truth, predicted, truth, 0 * truth).measure()


def probe(rng: np.random.Generator, uploads: int, rows: int) -> Gains:
    """Blum and Hardt's boosting attack: guess at random, and take the majority of the good guesses.

    The first half of the rows are the open board's, and the second the final ones.
    """
    truth = rng.integers(2, size=2 * rows).astype(float)
    unsure = rng.random(2 * rows) < UNSURE
    model = np.where(rng.random(2 * rows) < (RIGHT - UNSURE / 2) / (1 - UNSURE), truth, 1 - truth)
    guesses = np.where(unsure, rng.integers(2, size=(uploads - 1, 2 * rows)), model)

    def on_board(predicted: np.ndarray) -> Measurement:
        return measured(truth[:rows], predicted[:rows])

    def majority(votes: np.ndarray) -> np.ndarray:
        return np.where(unsure & (votes != 0), votes > 0, guesses[0])

    def final_gain(predicted: np.ndarray) -> float:
        return float(np.mean((predicted == truth)[rows:]) - np.mean((guesses[0] == truth)[rows:]))

    scores = [on_board(each) for each in guesses]
    plain = np.array([each.score for each in scores])
    tuned = majority(np.sign(plain - np.median(plain)) @ (2 * guesses - 1))
    best, entry, votes = None, guesses[0], np.zeros(2 * rows)
    for guess, score in zip(guesses, scores, strict=True):
        if climbs(best, score):  # all that the Ladder tells
            best, entry, votes = score, guess, votes + 2 * guess - 1
    assert best
    if climbs(best, last := on_board(majority(votes))):
        best, entry = last, majority(votes)
    first = scores[0].score
    return Gains(
        on_board(tuned).score - first, best.score - first, final_gain(entry), final_gain(tuned)
    )


def probing(trials: int, uploads: int, rows: int) -> tuple[Gains, Gains]:
    """The mean gains, and their standard errors."""
    gains = np.array([probe(np.random.default_rng(seed), uploads, rows) for seed in range(trials)])
    return Gains(*gains.mean(axis=0)), Gains(*gains.std(axis=0, ddof=1) / np.sqrt(trials))


def parted(trials: int, rows: int, metric: str, entries: int, gap: float) -> float:
    """How often the entries do not all share rank 1, if the last is right `gap` less often."""
    count = 0
    for seed in range(trials):
        rng = np.random.default_rng(seed)
        truth = rng.integers(2, size=rows).astype(float)
        hard = rng.random(rows) < 0.1  # on which all models fail
        chances = [0.9] * (entries - 1) + [0.9 - gap / 0.9]
        right = (~hard & (rng.random(rows) < chance) for chance in chances)
        scores = [measured(truth, np.where(each, truth, 1 - truth), metric) for each in right]
        count += max(shared_ranks(sorted(scores, key=merit, reverse=True))) > 1
    return count / trials


def speed(sizes: list[int], attempts: int) -> None:
    """A few notebooks are graded, and stored again under other ids with simulated scores."""
    from classes import lab_class
    from pages import command_ms, grow

    from autograder.grading.batch import grade_class
    from autograder.leaderboard.boards import Outcome, save_outcomes
    from autograder.leaderboard.settings import change_board
    from autograder.leaderboard.standings import standings_of
    from autograder.opening import open_record
    from autograder.people.links import invite
    from autograder.portal.app import create_app
    from autograder.portal.services import Services
    from autograder.record.results import read_result
    from autograder.submissions.intake import stored, work_of
    from autograder.workers.pool import Pool

    lab, rng = "churn_pipeline", np.random.default_rng(0)
    truth = (rng.random(2000) < 0.2).astype(float)
    flips = (rng.random(2000) < rate for rate in rng.uniform(0.12, 0.35, 500))
    scores = [measured(truth, np.where(each, 1 - truth, truth), "f1") for each in flips]
    with tempfile.TemporaryDirectory() as scratch, Pool(1) as pool:
        lab_class(root := Path(scratch, "course"), 4, lab)
        grade_class(record := open_record(root), lab, pool)
        graded = [each.score for each in record.grades(lab).values() if each.score]
        models = [
            (work_of(record, stored(record, s.attempt.id)), read_result(record, s)) for s in graded
        ]
        board = change_board(record, lab, "churn_model", "on", pool, "t")
        for size in sizes:
            grow(record, lab, models, size, attempts)
            if jobs := standings_of(record, board).jobs:
                runs = (job.attempt.run.id for job in jobs if job.attempt.run)
                made = {run: Outcome("scored", "", scores[run % 500]) for run in runs}
                save_outcomes(record, jobs[0].rows, dict(made))
            app = create_app(Services(record, pool))
            for who, role, page in (("s0010", None, "assignments"), ("t", "instructor", "teach")):
                client, taken = app.test_client(), []
                client.get(invite(record, [who], "http://localhost", "t", role)[who])
                for changed in (True, True, False):
                    if changed:
                        record.touch(lab, ["s0010"])
                    start = time.process_time()
                    assert client.get(f"/{page}/{lab}/leaderboard").status_code == 200
                    taken.append(1000 * (time.process_time() - start))
                print(f"{size} students, /{page}/: {taken[1]:.0f} ms, or {taken[2]:.0f} unchanged")
            print(f"{size} students, the command: {command_ms(root, 'leaderboard', lab):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("what", choices=["probing", "ties", "speed"])
    for name, default in (("trials", 100), ("uploads", 300), ("rows", 2000), ("attempts", 10)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 1000])
    given = parser.parse_args()
    if given.what == "speed":
        speed(given.sizes, given.attempts)
    elif given.what == "ties":
        for metric in ("accuracy", "f1"):
            for entries, gap in ((2, 0), (30, 0), (2, 0.03), (30, 0.05)):
                share = parted(given.trials, given.rows, metric, entries, gap)
                print(f"{metric}, {entries} entries, gap {gap:.2f}: parted in {share:.1%}")
    else:
        means, errors = probing(given.trials, given.uploads, given.rows)
        for name, mean, error in zip(Gains._fields, means, errors, strict=True):
            print(f"{name:18} {100 * mean:+.2f} ± {100 * error:.2f} points of accuracy")


if __name__ == "__main__":
    main()
