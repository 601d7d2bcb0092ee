import json

import nbformat
import pytest
from nbformat import v4

from autograder.model import Submission, Ungradable, UserError
from autograder.notebooks import answer_with, read_notebook, rebuild, solutions, write_notebook
from tests.support.awkward import graded_cell
from tests.support.rebuilding import ASSIGNMENT, assignment_of, score


def marked(make, grade_id, source, **marks):
    return make(source, metadata={"nbgrader": {"grade_id": grade_id, **marks}})


def notebook(name, *cells):
    return read_notebook(json.dumps(v4.new_notebook(cells=list(cells))).encode(), name)


def solution(text):
    return f"### BEGIN SOLUTION\n{text}\n### END SOLUTION"


# Answers are variables here, so that two stubs are alike and no function tells them apart.
LAB = notebook(
    "lab",
    v4.new_code_cell('NAME = ""'),
    marked(v4.new_code_cell, "setup", "data = [1, 2, 6]", locked=True),
    v4.new_markdown_cell("Add the data up."),
    graded_cell("q1", solution("total = sum(data)")),
    graded_cell("test_q1", "assert total == 9", 1),
    marked(v4.new_code_cell, "more", "count = len(data)", locked=True),
    graded_cell("q2", solution("mean = total / count")),
    graded_cell("test_q2", "assert mean == 3", 2),
    marked(v4.new_markdown_cell, "prompt", "Why is the mean high?", locked=True),
    marked(v4.new_markdown_cell, "why", solution("Six."), solution=True, grade=True, points=2),
)
COURSE = assignment_of(LAB)
BOTH = assignment_of(LAB, ASSIGNMENT.notebooks[0])


def filled(**answers):
    answers = {"q1": "total = sum(data)", "q2": "mean = total / count"} | answers
    return json.loads(answer_with(COURSE, "s", answers).files["lab.ipynb"])["cells"]


def rebuilt(cells, assignment=COURSE, name="lab.ipynb", **files):
    files[name] = json.dumps({"cells": cells}).encode()
    return rebuild(assignment, Submission(student="s", files=files))


def cell(result, grade_id):
    return next(each for each in result.notebooks[0].cells if each.grade_id == grade_id)


def test_an_ordinary_submission_has_no_repairs():
    cells = filled(why="An outlier.")
    cells[0]["source"] = 'NAME = "Ana de la Cruz"'
    cells.insert(3, v4.new_code_cell("print(data)"))
    del cells[2]
    result = rebuilt(cells)
    assert result.repairs == ()
    assert result.notebooks[0].cells[0].source == 'NAME = "Ana de la Cruz"'
    assert (cell(result, "q1").number, cell(result, "why").answered, score(result)) == (4, True, 3)


def test_solutions_earn_everything_and_stubs_are_unanswered():
    assert score(rebuild(ASSIGNMENT, answer_with(ASSIGNMENT, "s", solutions(ASSIGNMENT)))) == 6
    blank = rebuild(COURSE, answer_with(COURSE, "s", {}))
    assert [cell(blank, each).answered for each in ("q1", "q2", "why")] == [False] * 3
    with pytest.raises(UserError, match="no cell with the id q9"):
        answer_with(COURSE, "s", {"q9": ""})


def test_released_notebooks_are_valid_and_hold_nothing_hidden():
    data = write_notebook(ASSIGNMENT.notebooks[0])
    nbformat.validate(json.loads(data))
    assert b"Ice Age" not in data
    assert b"Ice Age" in write_notebook(ASSIGNMENT.notebooks[0], hidden=True)


def test_without_metadata_answers_are_found_by_their_place():
    cells = [{"cell_type": c["cell_type"], "source": c["source"]} for c in filled(why="Outlier.")]
    cells[3]["source"] = solution("").replace("###", "# YOUR CODE HERE\n#") + "\ntotal = 9"
    cells.insert(7, v4.new_code_cell("print(mean)"))
    result = rebuilt(cells)
    assert [cell(result, each).number for each in ("q1", "q2", "why")] == [4, 7, 11]
    assert (score(result), len(result.repairs)) == (3, 1)


def test_a_locked_cell_is_restored_and_keeps_only_new_names():
    cells = filled(q1="total = math.fsum(data)")
    cells[1]["source"] = "data = [9]\nimport math"
    result = rebuilt(cells)
    restored, added = result.notebooks[0].cells[1:3]
    assert (restored.source, restored.number) == ("data = [1, 2, 6]", None)
    assert (added.source, added.number, score(result)) == ("\nimport math", 2, 3)


def test_a_test_that_the_instructor_corrected_after_release_is_no_repair():
    from nbgrader.utils import compute_checksum

    cells = filled()
    cells[4] = graded_cell("test_q1", "assert total == 8", 1)
    cells[4].metadata.nbgrader.checksum = compute_checksum(cells[4])
    result = rebuilt(cells)
    assert (result.repairs, score(result)) == ((), 3)


def test_a_cell_is_not_brought_forward_past_its_set_up():
    cells = filled(q1="total = sum(data)  # not the mean")
    del cells[4]
    assert score(rebuilt(cells)) == 3


@pytest.mark.parametrize("where", ["below", "above", "prompt", "instead"])
def test_a_written_answer_beside_its_cell_is_not_taken_for_no_response(where):
    cells, text = filled(), v4.new_markdown_cell("An outlier.")
    if where == "prompt":
        cells[8]["source"] = "Why is the mean high?\n\nAn outlier."
    else:
        cells[9:] = {"below": [cells[9], text], "above": [text, cells[9]], "instead": [text]}[where]
    result = rebuilt(cells)
    assert cell(result, "why").answered
    assert "An outlier." in [each.source for each in result.notebooks[0].cells]


def test_one_of_two_notebooks_is_missing():
    result = rebuilt(filled(), BOTH)
    assert result.repairs == (
        "`problem1.ipynb` was not handed in, so its questions are unanswered.",
    )
    assert ([each.name for each in result.notebooks], score(result)) == (["lab", "problem1"], 3)


def test_two_notebooks_under_each_others_names():
    other = answer_with(ASSIGNMENT, "s", solutions(ASSIGNMENT)).files["problem1.ipynb"]
    assert score(rebuilt(filled(), BOTH, "problem1.ipynb", **{"lab.ipynb": other})) == 9


def test_one_damaged_notebook_is_not_a_zero_for_its_part():
    with pytest.raises(Ungradable, match=r"`p\.ipynb` is damaged or cut short"):
        rebuilt(filled(), BOTH, **{"p.ipynb": b'{"cells": ['})


def test_another_assignment_with_the_same_ids_is_refused():
    cells = [graded_cell("q1", "colour = 'red'"), graded_cell("test_q1", "assert colour", 1)]
    with pytest.raises(Ungradable, match="none of this assignment's questions"):
        rebuilt(cells)


def test_files_move_up_with_a_nested_notebook_and_supplied_ones_are_the_instructors(tmp_path):
    (tmp_path / "sales.csv").write_text("1")
    assignment = assignment_of(LAB, supplied={"data": tmp_path, "util.py": tmp_path / "sales.csv"})
    names = ["x/mine.py", "x/util.py", "x/data/sales.csv", "x/data/mine.csv", "util.py/a"]
    result = rebuilt(filled(), assignment, "x/lab.ipynb", **dict.fromkeys(names, b""))
    assert sorted(result.files) == ["data/mine.csv", "mine.py"]


def test_undecodable_characters_in_a_name_are_refused():
    text = json.dumps({"cells": filled(q1="año = 9\ntotal = año")}, ensure_ascii=False)
    with pytest.raises(Ungradable, match=r"cell 4 .* not UTF-8"):
        rebuild(COURSE, Submission(student="s", files={"lab.ipynb": text.encode("cp1252")}))


@pytest.mark.parametrize(
    ("source", "copies", "cause"),
    [("", 5001, "5,000 cells"), ("\n" * 100, 1001, "100,000 lines"), ("x" * 1000, 2001, "of code")],
    ids=["cells", "lines", "code"],
)
def test_limits(source, copies, cause):
    with pytest.raises(Ungradable, match=cause):
        rebuilt([{"cell_type": "code", "source": source}] * copies)
