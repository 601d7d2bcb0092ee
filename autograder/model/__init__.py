"""The immutable records that all the other packages pass to each other."""

from autograder.model.assignment import (
    Assignment,
    Cell,
    Limits,
    Notebook,
    Program,
    Role,
    Submission,
)
from autograder.model.errors import Ungradable, UserError, WorkerLost
from autograder.model.findings import Bars, Evidence, Experiment, Finding, Folds, LeakKind, Table
from autograder.model.grade import ShownGrade, ShownMark
from autograder.model.results import CellResult, CheckResult, Key, NotebookResult, Output, Result
from autograder.model.rounds import Measurement, Round

__all__ = [
    "Assignment",
    "Bars",
    "Cell",
    "CellResult",
    "CheckResult",
    "Evidence",
    "Experiment",
    "Finding",
    "Folds",
    "Key",
    "LeakKind",
    "Limits",
    "Measurement",
    "Notebook",
    "NotebookResult",
    "Output",
    "Program",
    "Result",
    "Role",
    "Round",
    "ShownGrade",
    "ShownMark",
    "Submission",
    "Table",
    "Ungradable",
    "UserError",
    "WorkerLost",
]
