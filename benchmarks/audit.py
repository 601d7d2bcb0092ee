"""Time `autograder audit FILE` against `python FILE`, on the example scripts or your own.

python benchmarks/audit.py [FILE.py ...] [--repeats N]
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from classes import BIN, compile_bytecode

EXAMPLES = Path(__file__).parents[1] / "tests" / "audit" / "examples"


def seconds(command: list[str | Path], folder: Path, repeats: int) -> float:
    """The quickest of some runs, start-up included."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        times.append(time.perf_counter() - start)
        found_a_leak = done.returncode == 1 and '"verdict":"leak"' in done.stdout
        if (done.returncode and not found_a_leak) or '"inconclusive"' in done.stdout:
            raise SystemExit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=sorted(EXAMPLES.glob("*.py")))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    compile_bytecode()
    ratios = []
    print(f"{'file':<20}{'python':>8}{'audit':>8}{'ratio':>8}")
    for file in options.files:
        with tempfile.TemporaryDirectory() as scratch:  # plain Python may write beside the file
            folder = Path(shutil.copytree(file.parent, Path(scratch, "files")))
            command = [BIN / "autograder", "audit", file.name, "--json"]
            audited = seconds(command, folder, options.repeats)
            plain = seconds([sys.executable, file.name], folder, options.repeats)
        ratios.append(audited / plain)
        print(f"{file.name:<20}{plain:>7.2f}s{audited:>7.2f}s{ratios[-1]:>8.2f}")
    print(f"The median audit takes {statistics.median(ratios):.2f} times as long as `python`.")


if __name__ == "__main__":
    main()
