"""Grade a large class, and time a rerun, `import`, `export` and `report` as shares of that.

    python benchmarks/scale.py [--size N]

Every time is a whole command's, start-up included.
"""

import argparse
import csv
import shutil
import tempfile
import zipfile
from pathlib import Path

from classes import compile_bytecode, sklearn_class, timed
from grading import grade


def canvas_download(root: Path, name: str) -> None:
    """Turn `submitted/` into what Canvas would give for it."""
    rows = [["Student", "ID", "SIS Login ID", "Section", f"{name} (1)"]]
    with zipfile.ZipFile(root / "in.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number, path in enumerate(sorted(root.glob(f"submitted/*/{name}/*.ipynb")), 1000):
            student = path.parent.parent.name
            rows.append([student, str(number), student, "A", ""])
            archive.write(path, f"{student}_{number}_{number + 50_000}_{path.name}")
    with (root / "roster.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    shutil.rmtree(root / "submitted")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--size", type=int, default=1000, help="submissions (default: 1000)")
    size = parser.parse_args().size
    compile_bytecode()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "course")
        name = sklearn_class(root, size)
        canvas_download(root, name)
        roster = ("--roster", "roster.csv")
        export = ("export", name, *roster, "--output", "out.csv")
        times = {"import": timed(root, "autograder", "import", name, "in.zip", *roster)}
        grading, _ = grade(root, name, size)
        times["unchanged rerun"], _ = grade(root, name, size, fresh=False)
        times["export"] = timed(root, "autograder", *export)
        times["export --feedback"] = timed(root, "autograder", *export, "--feedback", "out.zip")
        times["report"] = timed(root, "autograder", "report", name)
        with zipfile.ZipFile(root / "out.zip") as archive:
            counts = len(archive.namelist()), len((root / "out.csv").read_text().splitlines()) - 1
        if counts != (size, size):
            raise SystemExit(f"Expected {size} reports and grades, and got {counts}.")
    print(f"{size} small scikit-learn notebooks\n  {'grade':18} {grading.seconds:7.1f} s")
    print(f"  {grading.seconds / size:.3f} s each; coordinator's peak {grading.peak_mb:.0f} MB")
    for command, timing in times.items():
        print(f"  {command:18} {timing.seconds:7.1f} s  {timing.seconds / grading.seconds:6.1%}")


if __name__ == "__main__":
    main()
