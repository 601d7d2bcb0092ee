"""Awkward submissions, rebuilt and then scored by a few lines that stand in for the kernel."""

import contextlib

import pytest

from autograder.model import Ungradable
from autograder.notebooks import read_submission, rebuild
from tests.support import awkward, awkward_cases, awkward_cells, awkward_files
from tests.support.rebuilding import ASSIGNMENT, released, score

# These are about running code, and need the sandbox.
RUNNING = {
    "own_module",
    "zip_handed_in",
    "endless_loop",
    "print_flood",
    "exit_call",
    "magics_and_pip",
}
CASES = [
    each
    for each in awkward.cases_in(awkward_cases, awkward_cells, awkward_files)
    if each.student not in RUNNING
]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.student)
def test_fair_score(case, tmp_path):
    folder = tmp_path / case.student / "ps1"
    awkward.hand_in(case, folder, released())
    with contextlib.chdir(tmp_path):
        try:
            earned = score(rebuild(ASSIGNMENT, read_submission(folder, case.student)))
        except Ungradable:
            earned = None
    assert earned == case.score, case.why
