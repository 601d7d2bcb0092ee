"""Reading a student's fold scores, with the true labels and with labels that mean nothing."""

import re
import sys
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from autograder.checks import Function, Work, Wrong, expect

Study = list[np.ndarray]  # each candidate's scores

_JUPYTERS = ("display", "get_ipython")
_MAGIC = re.compile(r"^(\s*)(%%time.*|%time +|[%!].*)", re.MULTILINE)


def fold_scores(student: Function) -> Study:
    study = _read(student.through(_as_lists))
    if not study:
        raise Wrong(
            "`study` does not hold any candidate's fold scores.",
            kind="no-fold-scores",
            advice="Make it a dict from each candidate's name to its scores, one for each fold.",
        )
    return study


def scores_by_chance(student: Function, notebook: Work) -> Study:
    """The study when the `fraud` column is shuffled. Empty if the code cannot run on that."""
    end = [cell.grade_id for cell in notebook.cells].index("test_study")
    code = [cell.source for cell in notebook.cells[:end] if cell.runs and cell.role != "test"]
    with suppress(Wrong):
        return _read(student.through(_run_on_shuffled_labels, code))
    return []


def best(study: Study) -> float:
    return float(max(scores.mean() for scores in study))


def _read(lists: Any) -> Study:
    arrays = (expect(each, "the fold scores").array(missing=True) for each in expect(lists).items())
    return [each[np.isfinite(each)] for each in arrays if np.isfinite(each).any()]


def _as_lists(study: Any) -> list[list[float]]:
    """Runs in the sandbox."""
    lists = []
    for _, scores in study.items() if hasattr(study, "items") else ():
        with suppress(TypeError, ValueError):
            lists.append(np.asarray(scores, dtype=float).ravel().tolist())
    return lists


def _run_on_shuffled_labels(_: Any, code: list[str]) -> list[list[float]]:
    """Runs in the sandbox."""
    read_csv, names = pd.read_csv, vars(sys.modules["__main__"])

    def shuffled(*args: Any, **kwargs: Any) -> Any:
        table = read_csv(*args, **kwargs)
        if "fraud" in table:
            table["fraud"] = np.random.default_rng(0).permutation(table["fraud"])
        return table

    pd.read_csv = shuffled
    # Otherwise a cell that fails now would leave its results from the true labels behind.
    for name in [each for each in names if each[0] != "_" and each not in _JUPYTERS]:
        del names[name]
    for source in code:
        with suppress(Exception):  # as in a notebook, the next cell may not need this one
            exec(_MAGIC.sub(r"\1", source), names)
    return _as_lists(names.get("study"))
