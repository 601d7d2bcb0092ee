"""A course with the assignment that `autograder new` writes, and ways to edit it."""

from contextlib import chdir

from typer.testing import CliRunner

from autograder.authoring.scaffold import new_assignment
from autograder.cli import app
from autograder.course import Course
from autograder.notebooks import answer_with


class AuthoredCourse:
    def __init__(self, root):
        self.root = root
        self.folder = new_assignment(root, "baskets")
        self.source = root / "source/baskets"
        self.release = root / "release/baskets"

    def open(self):
        return Course.open(self.root)

    def edit(self, file, old, new):
        """Replace text in a file of reference/baskets/, and return the line where it starts."""
        path = self.folder / file
        text = path.read_text()
        assert old in text
        path.write_text(text.replace(old, new, 1))
        return text[: text.index(old)].count("\n") + 1

    def append(self, file, text):
        with (self.folder / file).open("a") as opened:
            opened.write(text)

    def notebook(self, **answers):
        assignment = self.open().assignment("baskets")
        return answer_with(assignment, "ana", answers).files["baskets.ipynb"]

    def hand_in(self, student, **answers):
        folder = self.root / "submitted" / student / "baskets"
        folder.mkdir(parents=True)
        (folder / "baskets.ipynb").write_bytes(self.notebook(**answers))

    def cli(self, *arguments):
        with chdir(self.root):
            return CliRunner().invoke(app, arguments, catch_exceptions=False)

    def files(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}
