"""Time `autograder grade` against stock `nbgrader autograde` and `generate_feedback`.

    python benchmarks/grading.py [small] [right] [mixed] [regrade] [one] [heavy]
        [--size N] [--lab NAME | --lab all] [--alone]

Both get a copy of the same course, and every time is a whole command's, start-up included.
"""

import argparse
import csv
import json
import platform
import shutil
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path
from statistics import median

from classes import HEAVY, Maker, Timing, compile_bytecode, lab_class, sklearn_class, timed
from threadpoolctl import threadpool_limits

from autograder.authoring.scaffold import bundled_labs
from autograder.course import Course
from autograder.workers.quota import usable_cores

# What each is, how its class is made, and its size.
CASES: dict[str, tuple[str, Maker, int]] = {
    "small": ("small scikit-learn notebooks", sklearn_class, 100),
    "right": ("right answers; stock runs only visible tests", partial(lab_class, right=1), 60),
    "mixed": ("a mix of mistakes; stock runs only visible tests", lab_class, 60),
    "regrade": ("a mix of mistakes, graded again after each change of a check", lab_class, 60),
    "one": ("one small notebook alone", sklearn_class, 1),
    "heavy": ("heavy notebooks (3,000 trees)", partial(sklearn_class, model=HEAVY), 4),
}
LAB = "cv_exercises"
CHANGES = {
    "a tolerance": ("TOLERANCE = 6e-4", "TOLERANCE = 7e-4"),
    "new data, first check": ("numeric_xy(draw.seed(n), rows=400)", "numeric_xy(n, rows=400)"),
    "new data, last check": ("complete_xy(draw.seed(n), rows=400)", "complete_xy(n, rows=400)"),
}


def grade(
    root: Path, name: str, size: int, *options: str, fresh: bool = True
) -> tuple[Timing, list[float]]:
    timing = timed(root, "autograder", "grade", name, "--json", *options)
    graded = json.loads(timing.output)["submissions"]
    sound = [
        e for e in graded if e["status"] == "graded" and e["fresh"] == fresh and not e["faults"]
    ]
    if not len(sound) == len(list(root.glob(f"feedback/*/{name}/*.html"))) == size:
        raise SystemExit(f"Only {len(sound)} of {size} submissions were graded as expected.")
    return timing, [each["score"] for each in graded]


def floor(root: Path, name: str) -> float:
    """The CPU time of the solutions' cells, with all imported and nothing around them."""
    [notebook] = Course.open(root).assignment(name).notebooks
    code, times = "\n".join(cell.code for cell in notebook.cells if cell.runs), []
    with chdir(root / "source" / name), threadpool_limits(1):
        for _ in range(9):
            start = time.process_time()
            exec(code, {})
            times.append(time.process_time() - start)
    return median(times)


def against_stock(root: Path, name: str, size: int, alone: bool) -> None:
    stock = shutil.copytree(root, root.with_name("stock"))
    ours, scores = grade(root, name, size)
    print(f"  autograder  {ours.seconds:7.1f} s  {ours.seconds / size:6.3f} s each", flush=True)
    plain = not (root / "reference").exists()
    if plain and size > 4:
        least = floor(root, name) * size / usable_cores()
        print(f"  floor       {least:7.1f} s  for the cells alone, on every core")
    if alone:
        return
    steps = ("autograde", "generate_feedback")
    theirs = sum(timed(stock, "nbgrader", step, name).seconds for step in steps)
    if plain:  # with no checks, the two must agree
        timed(stock, "nbgrader", "export")
        rows = csv.DictReader((stock / "grades.csv").read_text().splitlines())
        if sorted(float(row["score"]) for row in rows) != sorted(scores):
            raise SystemExit("The two graders gave different scores.")
    print(f"  nbgrader    {theirs:7.1f} s  {theirs / size:6.3f} s each")
    print(f"  ratio       {theirs / ours.seconds:7.1f}")


def regrades(root: Path, size: int) -> None:
    full, _ = grade(root, LAB, size)
    print(f"  {'a full run':22} {full.seconds:7.1f} s", flush=True)
    checks = root / "reference" / LAB / "checks.py"
    for change, (old, new) in CHANGES.items():
        checks.write_text(checks.read_text().replace(old, new))
        again, _ = grade(root, LAB, size)
        share = again.seconds / full.seconds
        print(f"  {change:22} {again.seconds:7.1f} s  {share:6.1%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)} (default: all)"
    )
    parser.add_argument("--size", type=int, help="submissions, in place of each case's own number")
    parser.add_argument(
        "--lab", default=LAB, choices=[*bundled_labs(), "all"], help="for right and mixed"
    )
    parser.add_argument("--alone", action="store_true", help="leave nbgrader out")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"unknown case: {', '.join(unknown)}")
    compile_bytecode()
    print(f"{platform.platform()}, Python {platform.python_version()}, {usable_cores()} cores")
    labs = bundled_labs() if options.lab == "all" else [options.lab]
    for case in options.cases or CASES:
        title, make, size = CASES[case]
        size = 1 if case == "one" else options.size or size
        for maker in (
            [partial(make, name=x) for x in labs] if case in ("right", "mixed") else [make]
        ):
            with tempfile.TemporaryDirectory() as scratch:
                name = maker(root := Path(scratch, "ours"), size)
                print(f"{case}: {size} x {name}, {title}", flush=True)
                if case == "regrade":
                    regrades(root, size)
                else:
                    against_stock(root, name, size, options.alone)


if __name__ == "__main__":
    main()
