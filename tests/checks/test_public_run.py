"""A student's own trial uses nothing hidden."""

import msgspec
from msgspec.structs import replace

from autograder.model import Cell
from tests.support.checked_course import Checked, cell_of

CHECKS = """
    @check("first", points=1)
    def right(student, reference, draw):
        "It is the first."
        values = [draw.seed(), int(draw.hidden)]
        if student(values) != reference(values):
            raise Wrong(f"Got {student(values)}.", advice="Look again.")
"""


def test_a_public_run_depends_on_no_secret_and_runs_no_hidden_test(tmp_path, sandbox):
    lab = Checked(tmp_path, sandbox, {"first": "def first(v):\n    return v[0]"}, CHECKS)
    [notebook] = lab.assignment.notebooks
    test = Cell(
        cell_type="code", role="test", grade_id="t", points=1, source="1", hidden_source="HIDDEN"
    )
    notebooks = (replace(notebook, cells=(*notebook.cells, test)),)
    graded = replace(lab.assignment, notebooks=notebooks, cache=tmp_path / "cache")
    results = []
    for secret in (b"one", b"two"):
        lab.assignment = replace(graded, secret=secret, public=True)
        results.append(lab.grade(first="def first(v): return v"))
    assert results[0] == results[1] and results[0].score == 1
    assert cell_of(results[0], "first").findings[0].message.endswith(", 0].")
    assert b"HIDDEN" not in msgspec.json.encode(results[0]) and not graded.cache.exists()
    lab.assignment = graded
    assert lab.grade(first="def first(v): return v").score == 0
