"""Runs a whole notebook for the audit, and follows its rows, predictions and scores.

`rewrite` sends each call, subscript and operator in the notebook through `hooks`, which keeps a
`Tag` beside every value that matters. The values themselves stay as they are.
"""

from autograder.tracing.flow.program import part, preload, run

__all__ = ["part", "preload", "run"]
