"""Rubric items in a written answer."""

from itertools import islice
from random import Random

import pytest

from autograder.authoring.essays import written_answers
from autograder.authoring.lesson import read_lesson
from autograder.authoring.scaffold import BUNDLED, bundled_labs
from autograder.model import Cell
from autograder.notebooks.rubric import rubric_items

SCHEME = """A model answer, with a list:

- [a link](https://example.org)
- [x] a ticked box

- [1.5] Says that the scaler
  saw the held-out rows.
- [.5] Names the `Pipeline`.
- [-1] Blames the model.

More words."""
ITEMS = [
    (1.5, "Says that the scaler saw the held-out rows."),
    (0.5, "Names the `Pipeline`."),
    (-1, "Blames the model."),
]


def test_items_are_read_from_the_instructors_text():
    cell = Cell(cell_type="markdown", role="written", source="- [9] Mine", hidden_source=SCHEME)
    assert rubric_items(cell) == ITEMS


def test_items_in_a_code_cell_are_comments():
    code = "plot()\n" + "\n".join(f"# {line}" for line in SCHEME.split("\n"))
    assert rubric_items(Cell(cell_type="code", role="written", source=code)) == ITEMS


@pytest.mark.parametrize("lab", bundled_labs())
def test_each_bundled_question_has_items_that_add_up_to_its_points(lab):
    for cell in read_lesson(BUNDLED / "reference" / lab / "lesson.py"):
        if cell.kind == "written":
            items = rubric_items(Cell(cell_type=cell.cell_type, role="written", source=cell.source))
            assert sum(points for points, _ in items) == cell.points


@pytest.mark.parametrize("lab", ["cv_exercises", "tournament"])
def test_a_simulated_class_writes_varied_answers_with_repeats_and_no_rubric(lab):
    lesson = read_lesson(BUNDLED / "reference" / lab / "lesson.py")
    for each in (cell for cell in lesson if cell.kind == "written"):
        cell = Cell(cell_type="markdown", role="written", source=each.source, grade_id=each.name)
        texts = list(islice(written_answers(lab, cell, Random(0)), 19))
        assert 5 < len(set(texts)) < 19
        assert not any("Rubric" in text or "- [" in text for text in texts)
