"""CPU time of all the leak properties of one function, against calling it once.

    python benchmarks/leaks.py [CASE ...] [--secrets N]

The time is that of the judge, the notebook's kernel and every fork. The plain call is five-fold
cross-validation on 1,000 customers, in a fork too. Exits 1 if a verdict is wrong.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from sklearn.model_selection import StratifiedKFold

from autograder.checks import Draw, Function, Wrong
from autograder.leaks import cross_validation
from autograder.model import Limits
from autograder.sandbox import Process, Sandbox

sys.path.insert(0, str(Path(__file__).parents[1]))
from reference.mercafresh import numeric_xy

ANSWER = """
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

def scores(X, y, cv):
    model = make_pipeline(SimpleImputer(), StandardScaler(), {model})
    return cross_val_score(model, {data}, y, cv=cv, scoring="f1")
"""
# The model, the data that it is given, and the findings that it should get.
CASES = {
    "logistic": ("LogisticRegression(max_iter=1000)", "X", []),
    "leaky": ("LogisticRegression(max_iter=1000)", "X.fillna(X.mean())", ["preprocessing-leak"]),
    "search": ("GridSearchCV(LogisticRegression(), {'C': [0.01, 0.1, 1]}, cv=3)", "X", []),
    "forest": ("RandomForestClassifier(300, n_jobs=-1)", "X", []),
}


def cpu_seconds(kernel: Process, work: Callable[[Function], None]) -> tuple[float, int]:
    """The time that `work` takes, and its number of calls."""
    forks: list[float] = []

    def fork() -> Process:
        process = kernel.fork()
        close = process.close

        def measure_and_close() -> None:
            process.close = close
            forks.append(process.call(time.process_time))
            close()

        process.close = measure_and_close
        return process

    before = time.process_time() + kernel.call(time.process_time)
    work(Function("scores", 1, Limits(), fork, {}))
    return time.process_time() + kernel.call(time.process_time) - before + sum(forks), len(forks)


def measure(sandbox: Sandbox, case: str, secret: int) -> tuple[float, float, int]:
    model, data, wanted = CASES[case]
    draw, found = Draw(bytes([secret]), hidden=True), []
    X, y = numeric_xy(draw.seed())

    def properties(student: Function) -> None:
        for name in ("assert_no_leak", "assert_honest"):
            try:
                getattr(cross_validation(student, draw, X, y), name)()
            except Wrong as wrong:
                found.append(wrong.finding.kind)

    with sandbox.open({}, Limits()) as session:
        session.kernel.run_cell(ANSWER.format(model=model, data=data), 1, 30)
        once, _ = cpu_seconds(session.kernel, lambda student: student(X, y, StratifiedKFold(5)))
        seconds, calls = cpu_seconds(session.kernel, properties)
    if found != wanted:
        raise SystemExit(f"{case} should give {wanted}, but gave {found}.")
    return seconds, once, calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--secrets", type=int, default=5, help="the median is over this many")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"unknown case: {', '.join(unknown)}")
    print("case        properties  one call  ratio  calls")
    with Sandbox() as sandbox:
        for case in options.cases or CASES:
            runs = [measure(sandbox, case, secret) for secret in range(options.secrets)]
            seconds, once, calls = (statistics.median(each) for each in zip(*runs, strict=True))
            print(f"{case:10} {seconds:9.2f} s {once:7.2f} s {seconds / once:6.1f} {calls:6g}")


if __name__ == "__main__":
    main()
