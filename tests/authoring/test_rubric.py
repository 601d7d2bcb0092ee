"""Rubric items in a written answer."""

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
