"""Whatever is handed in, the outcome is the right notebook or a clear refusal."""

import copy
import json

import msgspec
import nbformat
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.model import Submission, Ungradable
from autograder.notebooks import read_notebook, rebuild, write_notebook
from tests.support.awkward import QUESTIONS
from tests.support.rebuilding import ASSIGNMENT, score

quick = settings(max_examples=200, derandomize=True, database=None, deadline=None)
SOURCE = ASSIGNMENT.notebooks[0]
RELEASED = json.loads(write_notebook(SOURCE))
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


def rebuilt_or_none(data):
    """Rebuild, and check what must hold of any outcome."""
    try:
        rebuilt = rebuild(ASSIGNMENT, Submission(student="s", files={"problem1.ipynb": data}))
    except Ungradable as refusal:
        assert "problem1.ipynb" in str(refusal)
        return None
    (notebook,) = rebuilt.notebooks
    graded = [(c.grade_id, c.code, c.points) for c in notebook.cells if c.role == "test"]
    assert graded == [(c.grade_id, c.code, c.points) for c in SOURCE.cells if c.role == "test"]
    assert sorted(c.grade_id for c in notebook.cells if c.role == "answer") == sorted(QUESTIONS)
    assert all(c.hidden_source is None for c in notebook.cells if c.role != "test")
    handed = read_notebook(data, "x").cells
    numbers = [cell.number for cell in notebook.cells if cell.number]
    assert len(numbers) == len(set(numbers))
    for cell in notebook.cells:
        if cell.number and cell.role in ("own", "answer") and cell.cell_type == "code":
            seen = handed[cell.number - 1].source.split("\n")
            assert all(line in ("", seen[n]) for n, line in enumerate(cell.source.split("\n")))
    msgspec.msgpack.encode(rebuilt)
    return rebuilt


EDITS = ["copy", "stub copy", "move", "retype", "as text", "merge", "own", "drop", "rename"]


@quick
@given(
    wrong=st.sets(st.sampled_from(sorted(QUESTIONS))),
    edits=st.lists(
        st.tuples(st.sampled_from(EDITS), st.integers(0, 20), st.integers(0, 20)), max_size=4
    ),
    stripped=st.sets(st.sampled_from(["metadata", "id"])),
)
def test_edits_that_keep_the_answers_keep_the_score(wrong, edits, stripped):
    cells = copy.deepcopy(RELEASED["cells"])
    for cell, ours in zip(cells, SOURCE.cells, strict=True):
        cell["source"] = ours.source
        if question := QUESTIONS.get(ours.grade_id):
            cell["stub"] = ours.source
            body = question.flawed if question.name in wrong else question.right
            cell["source"] = question.define(body)
    for edit, here, there in edits:
        at = here % len(cells)
        cell = cells[at]
        if edit == "copy":
            cells.insert(there, copy.deepcopy(cell))
        elif edit == "stub copy" and "stub" in cell:
            cells.insert(there, copy.deepcopy(cell) | {"source": cell["stub"], "spare": True})
        elif edit == "move":
            cells.insert(there, cells.pop(at))
        elif edit == "retype":
            cell.update(metadata={}, id=f"new-{at}")
        elif edit == "as text" and cell["metadata"] and "merged" not in cell:
            cell["cell_type"] = "raw"
        elif edit == "merge" and at + 1 < len(cells):
            pair = (cell, cells[at + 1])
            if all(c["cell_type"] == "code" and "spare" not in c for c in pair):
                below = cells.pop(at + 1)
                cell.update(source=f"{cell['source']}\n\n{below['source']}", merged=True)
        elif edit == "own":
            cells.insert(there, {"cell_type": "code", "source": "print(1)", "metadata": {}})
        elif edit == "drop" and "def " not in cell["source"]:
            del cells[at]
        elif edit == "rename" and cell["metadata"]:
            cell["metadata"]["nbgrader"]["grade_id"] += "x"
    for cell in cells:
        for key in stripped:
            cell.pop(key, None)
    rebuilt = rebuilt_or_none(json.dumps({"cells": cells}).encode())
    assert score(rebuilt) == sum(q.points for q in QUESTIONS.values() if q.name not in wrong)


FIELDS = ["cell_type", "source", "metadata", "id", "attachments", "input", "level", "outputs"]
MARKS = ["grade_id", "points", "grade", "solution", "locked", "task"]


@quick
@given(
    st.lists(st.tuples(st.integers(0, 9), st.sampled_from(FIELDS + MARKS), any_json), max_size=4)
)
def test_any_value_in_any_field(changes):
    document = copy.deepcopy(RELEASED)
    for index, field, value in changes:
        cell = document["cells"][index]
        cell.update(
            {"metadata": {"nbgrader": {field: value}}} if field in MARKS else {field: value}
        )
    if rebuilt := rebuilt_or_none(json.dumps(document).encode()):
        nbformat.validate(json.loads(write_notebook(rebuilt.notebooks[0])))


@quick
@given(st.integers(0, 3000), st.integers(0, 3000), st.binary(max_size=5))
def test_any_damage_to_the_bytes(start, length, filler):
    data = json.dumps(RELEASED).encode()
    rebuilt_or_none(data[:start] + filler + data[start + length :])


@quick
@given(any_json, st.sampled_from(["cells", "worksheets", "metadata"]))
def test_any_json(value, key):
    assert rebuilt_or_none(json.dumps({key: value}).encode()) is None
