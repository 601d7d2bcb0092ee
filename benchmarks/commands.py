"""Time the everyday commands on a small course, against nbgrader's where it has one.

python benchmarks/commands.py [--verify]
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from classes import compile_bytecode, lab_class, timed

LAB = "cv_exercises"
NOTEBOOK = f"submitted/demo-01/{LAB}/{LAB}.ipynb"
# Ours, and nbgrader's nearest.
COMMANDS = {
    "--help": "--help",
    f"grade {LAB}": None,
    f"feedback {LAB}": None,
    "status": None,
    f"report {LAB}": None,
    f"export {LAB}": "export",
    f"check {NOTEBOOK} --output check.html": f"validate {NOTEBOOK}",
    f"deadline {LAB} 2030-01-01T12:00Z": None,
    "invite ana": "db student add ben",
    "new baskets": None,
    "build baskets": "generate_assignment baskets --force",
    "verify baskets": None,
    "init ../other": None,
}


def seconds(root: Path, program: str, command: str) -> float:
    repeats = 5 if command == "--help" else 1
    return median(timed(root, program, *command.split()).seconds for _ in range(repeats))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--verify", action="store_true", help="also verify every bundled lab")
    verify = parser.parse_args().verify
    compile_bytecode()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "course")
        lab_class(root, 2, LAB)
        for command, peer in COMMANDS.items():
            ours = seconds(root, "autograder", command)
            line = f"{command.split()[0]:10} {ours:6.2f} s"
            if peer:
                theirs = seconds(root, "nbgrader", peer)
                line += f"   nbgrader {peer.split()[0]} {theirs:.2f} s, ratio {theirs / ours:.1f}"
            print(line, flush=True)
        if verify:
            taken = seconds(root.with_name("other"), "autograder", "verify")
            print(f"verify of all labs {taken:.0f} s")


if __name__ == "__main__":
    main()
