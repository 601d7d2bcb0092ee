"""The immutable records that every other package speaks in."""

from autograder.model.assignment import (
    Assignment,
    Cell,
    Limits,
    Notebook,
    Program,
    Role,
    Submission,
)
from autograder.model.errors import Ungradable, UserError
from autograder.model.findings import Bars, Evidence, Experiment, Finding, Folds, LeakKind, Table
from autograder.model.grade import Grade, Mark
from autograder.model.results import CellResult, CheckResult, NotebookResult, Output, Result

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
    "Grade",
    "LeakKind",
    "Limits",
    "Mark",
    "Notebook",
    "NotebookResult",
    "Output",
    "Program",
    "Result",
    "Role",
    "Submission",
    "Table",
    "Ungradable",
    "UserError",
]
