"""The awkward assignment as a record, for tests that need neither nbgrader nor a kernel."""

import json
import re

import nbformat
from msgspec.structs import replace

from autograder.model import Assignment
from autograder.notebooks import read_notebook, write_notebook
from tests.support import awkward


def as_released(cell):
    stub = r"\1# YOUR CODE HERE\n\1raise NotImplementedError()"
    text = re.sub(r"(?s)( *)### BEGIN SOLUTION.*### END SOLUTION", stub, cell.source)
    text = re.sub(r"(?s)\n### BEGIN HIDDEN TESTS.*", "", text)
    return cell if text == cell.source else replace(cell, source=text, hidden_source=cell.source)


def assignment_of(*notebooks, **fields):
    cleared = tuple(replace(n, cells=tuple(map(as_released, n.cells))) for n in notebooks)
    return Assignment(name="ps1", notebooks=cleared, fingerprint="", secret=b"", **fields)


ASSIGNMENT = assignment_of(
    read_notebook(json.dumps(awkward.source_notebook()).encode(), "problem1")
)


def released():
    return nbformat.reads(write_notebook(ASSIGNMENT.notebooks[0]).decode(), as_version=4)


def score(rebuilt):
    """Run the cells here. Only for code that the tests themselves wrote."""
    total = 0
    for notebook in rebuilt.notebooks:
        namespace = {}
        for cell in notebook.cells:
            if cell.cell_type == "code":
                try:
                    exec(cell.code, namespace)
                except Exception:
                    continue
                total += cell.points if cell.role == "test" else 0
    return total
