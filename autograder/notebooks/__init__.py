"""Read what students hand in, and rebuild it on the instructor's notebooks."""

from autograder.notebooks.answers import answer_with, solutions
from autograder.notebooks.folder import read_submission
from autograder.notebooks.ipynb import read_notebook, write_notebook
from autograder.notebooks.submission import Rebuilt, rebuild

__all__ = [
    "Rebuilt",
    "answer_with",
    "read_notebook",
    "read_submission",
    "rebuild",
    "solutions",
    "write_notebook",
]
