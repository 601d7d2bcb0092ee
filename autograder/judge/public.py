"""An assignment for a student's own trial, with nothing in it that she may not learn."""

from msgspec.structs import replace

from autograder.model import Assignment, Cell


def without_secrets(assignment: Assignment) -> Assignment:
    """No secret, no hidden tests, and no way to the results that were kept from hidden data."""
    notebooks = (
        replace(notebook, cells=tuple(map(_visible, notebook.cells)))
        for notebook in assignment.notebooks
    )
    return replace(assignment, notebooks=tuple(notebooks), secret=b"", cache=None)


def _visible(cell: Cell) -> Cell:
    # The solutions stay: they run in a sandbox of their own, as the reference.
    return cell if cell.role in ("answer", "written") else replace(cell, hidden_source=None)
