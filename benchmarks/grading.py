"""Time `autograder grade` against stock `nbgrader autograde` and `generate_feedback`.

    python benchmarks/grading.py [lab] [small] [one] [heavy] [--size N]

Both get a copy of the same course, and every time is a whole command's, start-up included.
"""

import argparse
import csv
import json
import platform
import shutil
import tempfile
from functools import partial
from pathlib import Path

from classes import HEAVY, Maker, Timing, compile_bytecode, lab_class, sklearn_class, timed

from autograder.workers.quota import usable_cores

# What each is, how its class is made, and its size.
CASES: dict[str, tuple[str, Maker, int]] = {
    "lab": ("cv_exercises, where stock runs only the visible tests", lab_class, 60),
    "small": ("small scikit-learn notebooks", sklearn_class, 100),
    "one": ("one small notebook alone", sklearn_class, 1),
    "heavy": ("heavy notebooks (3,000 trees)", partial(sklearn_class, model=HEAVY), 4),
}


def grade(root: Path, name: str, size: int, *, fresh: bool = True) -> tuple[Timing, list[float]]:
    timing = timed(root, "autograder", "grade", name, "--json")
    graded = json.loads(timing.output)["submissions"]
    sound = [
        e for e in graded if e["status"] == "graded" and e["fresh"] == fresh and not e["faults"]
    ]
    if not len(sound) == len(list(root.glob(f"feedback/*/{name}/*.html"))) == size:
        raise SystemExit(f"Only {len(sound)} of {size} submissions were graded as expected.")
    return timing, [each["score"] for each in graded]


def against_stock(scratch: Path, make: Maker, size: int) -> None:
    name = make(scratch / "ours", size)
    stock = shutil.copytree(scratch / "ours", scratch / "stock")
    ours, scores = grade(scratch / "ours", name, size)
    steps = ("autograde", "generate_feedback")
    theirs = sum(timed(stock, "nbgrader", step, name).seconds for step in steps)
    if not (stock / "reference").exists():  # with no checks, the two must agree
        timed(stock, "nbgrader", "export")
        rows = csv.DictReader((stock / "grades.csv").read_text().splitlines())
        if sorted(float(row["score"]) for row in rows) != sorted(scores):
            raise SystemExit("The two graders gave different scores.")
    print(f"  nbgrader    {theirs:7.1f} s  {theirs / size:6.3f} s each")
    print(f"  autograder  {ours.seconds:7.1f} s  {ours.seconds / size:6.3f} s each")
    print(f"  ratio       {theirs / ours.seconds:7.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)} (default: all)"
    )
    parser.add_argument("--size", type=int, help="submissions, in place of each case's own number")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"unknown case: {', '.join(unknown)}")
    compile_bytecode()
    print(f"{platform.platform()}, Python {platform.python_version()}, {usable_cores()} cores")
    for case in options.cases or CASES:
        title, make, size = CASES[case]
        size = 1 if case == "one" else options.size or size
        print(f"{case}: {size} x {title}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            against_stock(Path(scratch), make, size)


if __name__ == "__main__":
    main()
