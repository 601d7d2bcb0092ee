"""A student's folders in `autograded/` and `feedback/`, as nbgrader's commands expect them."""

import hmac
import os
import re
import shutil
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import unquote

from msgspec import structs

from autograder.course.fingerprint import PACKAGE
from autograder.course.receipts import SECRET, TIMESTAMP
from autograder.digests import digest, files_digest
from autograder.disk import make_folder, write_atomically
from autograder.grades import StudentGrade
from autograder.model import CellResult, Notebook, NotebookResult, Output, Result, ShownGrade
from autograder.notebooks import write_notebook
from autograder.notebooks.ipynb import clean
from autograder.people import Person
from autograder.record import Record
from autograder.record.results import read_result, shown_grade
from autograder.record.views import View
from autograder.reports import feedback_page, sanitise_cell, sanitise_outputs
from autograder.views.submitted import timestamp_text

_NO_RESULT = Result(assignment="", student="", status="graded", max_score=0)
_PICTURE = re.compile(r"""(?:\]\(|src=["'])([^()"'\s:]+\.(?:png|jpe?g|gif|svg|webp))""", re.I)
_INDENTED = textwrap.TextWrapper(100, initial_indent="    ", subsequent_indent="    ")


def write_folders(
    record: Record,
    name: str,
    grades: Mapping[str, StudentGrade],
    views: Mapping[str, View],
    enrolled: Mapping[str, Person],
) -> Iterator[tuple[str, dict[str, str]]]:
    """Write the folders that differ from the record. Yields students and new `View` fields."""
    for student, grade in grades.items():
        view = views[student]
        folders = Folders(record, name, grade, view, enrolled[student])
        # Without a result or a view of ours, whatever is there is stock nbgrader's.
        if not (grade.score or view.autograded or view.feedback):
            continue
        if folders.autograded_stamp() != view.autograded:
            folders.write_autograded()
            yield student, {"autograded": folders.autograded_stamp()}
        if folders.feedback_stamp() != view.feedback:
            folders.write_feedback()
            yield student, {"feedback": folders.feedback_stamp()}


class Folders:
    """One student's folders. A stamp is a digest that changes when one must be written again.

    While the rules hold feedback back, no page is written, and earlier ones are removed.
    """

    def __init__(
        self, record: Record, name: str, grade: StudentGrade, view: View, person: Person
    ) -> None:
        self._record, self._course, self._name = record, record.course, name
        self._grade, self._view, self._person = grade, view, person
        self._autograded = self._course.folder("autograded", name, grade.student)
        # The exchange returns feedback to the id under which it collected the work.
        spelled = view.submitted.folder if view.submitted else grade.student
        self.feedback = self._course.folder("feedback", name, spelled)
        self._timestamp = ""
        if score := grade.score:
            self._timestamp = timestamp_text(grade, score.attempt, readable=True) or ""

    def autograded_stamp(self) -> str:
        """It ignores the contents of the files, so that a marker's edits are left alone."""
        score = self._grade.score
        present = sorted(name for name, _, _ in _listing(self._autograded))
        shown = score and (score.run.id, score.time_unreadable)
        ours = [name for name in present if name.endswith(".ipynb") or name == TIMESTAMP]
        return digest(shown, self._timestamp, ours)

    def feedback_stamp(self) -> str:
        """It changes when a page would, or when something else has written over one."""
        grade, score = self._grade, self._grade.score
        shown = None
        if score and not grade.policy.rules.held:
            around = structs.asdict(
                shown_grade(grade, score, _NO_RESULT, self._person.name or None)
            )
            shown = score.run.id, around, grade.policy.zone, _reports_digest()
        return digest(shown, self._timestamp, _listing(self.feedback))

    def pages(self) -> dict[str, bytes]:
        """Today's report on each notebook, from the folder if it has them."""
        if not self._grade.policy.rules.held and self.feedback_stamp() == self._view.feedback:
            return {path.stem: path.read_bytes() for path in sorted(self.feedback.glob("*.html"))}
        return self._rendered()

    def write_autograded(self) -> None:
        """Ungradable work gets no folder, so that formgrader lists it as not graded."""
        notebooks = self._shown.result.notebooks if self._shown else ()
        files = {f"{each.name}.ipynb": _for_formgrader(each) for each in notebooks}
        if self._autograded.is_dir():
            for path in self._autograded.iterdir():
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                elif path.name not in files:
                    path.unlink()
        if files:
            self._write(self._autograded, files | dict(self._pictures(notebooks)))
        elif self._autograded.is_dir():
            self._autograded.rmdir()

    def write_feedback(self) -> None:
        pages = {} if self._grade.policy.rules.held else self._rendered()
        for path in self.feedback.glob("*.html"):  # release_feedback publishes them all
            if path.stem not in pages:
                path.unlink()
        if pages:
            self._write(self.feedback, {f"{name}.html": page for name, page in pages.items()})

    @cached_property
    def _shown(self) -> ShownGrade | None:
        if (score := self._grade.score) is None:
            return None
        result = read_result(self._record, score)
        return shown_grade(self._grade, score, result, self._person.name or None)

    def _rendered(self) -> dict[str, bytes]:
        if (shown := self._shown) is None:
            return {}
        notebooks = shown.result.notebooks or self._record.assignment(self._name).notebooks
        return {each.name: feedback_page(shown, each.name).encode() for each in notebooks}

    def _write(self, folder: Path, files: dict[str, bytes]) -> None:
        # release_feedback stops at the first student who lacks either of these files.
        files = {TIMESTAMP: self._timestamp.encode(), SECRET: self._secret().encode()} | files
        shared = self._course.shared
        for name, data in files.items():
            make_folder((folder / name).parent, 0o2775 if shared else None)
            write_atomically(folder / name, data, 0o664 if shared else 0o644)

    def _secret(self) -> str:
        """The exchange's secret for her own hand-in, by which she fetches feedback, or ours."""
        grade = self._grade
        own = (each for each in (grade.counting, *reversed(grade.attempts)) if each)
        if secret := next((e.secret for e in own if e.secret and e.by == grade.student), None):
            return secret
        label = f"feedback/{self._name}/{grade.student}".encode()
        return hmac.new(self._course.state.secret, label, "sha256").hexdigest()

    def _pictures(self, notebooks: Sequence[NotebookResult]) -> Iterator[tuple[str, bytes]]:
        """The only supplied files that are copied: pictures that the instructor's text shows."""
        source = self._course.folder("source", self._name)
        cells = (each.cell for notebook in notebooks for each in notebook.cells)
        text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        for name in {Path(unquote(each)) for each in _PICTURE.findall(text)}:
            inside = not name.is_absolute() and ".." not in name.parts
            if inside and os.path.isfile(source / name):  # noqa: PTH113 (takes any text)
                yield name.as_posix(), (source / name).read_bytes()


def _for_formgrader(notebook: NotebookResult) -> bytes:
    """The notebook that a marker reads in formgrader, hidden tests included."""
    cells = tuple(sanitise_cell(each.cell) for each in notebook.cells)
    outputs = [[*sanitise_outputs(each.outputs), *_verdicts(each)] for each in notebook.cells]
    safe = Notebook(name=notebook.name, cells=cells, metadata=notebook.metadata)
    return write_notebook(safe, hidden=True, outputs=outputs)


def _verdicts(cell: CellResult) -> list[Output]:
    lines = []
    for check in cell.checks:
        score = "?" if check.status == "fault" else f"{check.score:g}"
        lines.append(f"[{check.status}] {score}/{check.points:g}  {check.title}\n")
        lines += [f"{_INDENTED.fill(finding.message)}\n" for finding in check.findings]
    return [{"output_type": "stream", "name": "stdout", "text": "".join(lines)}] if lines else []


def _listing(folder: Path) -> list[tuple[str, int, int]]:
    try:
        with os.scandir(folder) as entries:
            found = ((each.name, each.stat(follow_symlinks=False)) for each in entries)
            return sorted((clean(name), each.st_size, each.st_mtime_ns) for name, each in found)
    except FileNotFoundError:
        return []


@cache
def _reports_digest() -> str:
    return files_digest(PACKAGE / "reports")
