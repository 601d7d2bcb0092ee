"""What goes into grading: an assignment and a submission."""

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from autograder.model.rounds import Round

USUAL_FOLDER = "autograded/{student_id}"  # nbgrader runs notebooks in a folder below this

Role = Literal[
    "given",  # the instructor's cell, with no points: text, set-up code, read-only cells
    "answer",  # the student's, graded by a later test
    "test",  # the instructor's, graded automatically
    "written",  # the student's, marked by a person; code or Markdown
    "task",  # the instructor's prompt for work that a person marks
    "own",  # added by the student
]


class Cell(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One notebook cell.

    `source` is always fit for a student to see. `hidden_source` is the instructor's full text
    where that differs: a test cell with its hidden tests, or an answer cell with its solution.
    """

    cell_type: Literal["code", "markdown", "raw"]
    role: Role
    source: str
    hidden_source: str | None = None
    grade_id: str | None = None
    points: float = 0.0
    # Position in the file that was handed in, from 1; None for a cell that we restored.
    number: int | None = None
    # False for an answer that is missing or still as it was released.
    answered: bool = True
    id: str | None = None
    metadata: dict[str, Any] = {}
    attachments: dict[str, Any] = {}

    @property
    def code(self) -> str:
        """The text to run."""
        return self.source if self.hidden_source is None else self.hidden_source

    @property
    def runs(self) -> bool:
        """Whether this is code to run. The instructor can tag an ungraded cell to leave it out."""
        skipped = self.role == "given" and "skip-execution" in self.metadata.get("tags", ())
        return self.cell_type == "code" and not skipped


class Notebook(Struct, frozen=True, kw_only=True):
    name: str  # without ".ipynb"
    cells: tuple[Cell, ...]
    metadata: dict[str, Any] = {}


class Limits(Struct, frozen=True, kw_only=True):
    """What one run of a notebook may use."""

    cell_seconds: float = 30  # CPU time, or time asleep, for one cell
    call_seconds: float = 30  # the same for one call that a check makes
    memory_mb: int = 2048
    disk_mb: int = 512
    processes: int = 128  # threads included


class Dealt(Struct, frozen=True, kw_only=True):
    """One personal handout."""

    id: str
    edition: str  # changes with anything that was drawn for its student to read
    key: bytes  # of the draw that it was made from
    files: dict[str, bytes] = {}  # in place of the supplied files of these names


class Assignment(Struct, frozen=True, kw_only=True):
    name: str
    notebooks: tuple[Notebook, ...]
    # Changes when anything of the course that its grading uses does.
    fingerprint: str
    # Changes with Python, an installed library or the judge. No grade goes out of date by that.
    environment: str = ""
    secret: bytes
    # Released files, by their path beside the notebook. A value may be a whole folder.
    supplied: dict[str, Path] = {}
    # The instructor's versions of the files that students edit and hand in.
    own_files: dict[str, Path] = {}
    # The folder with `checks.py`; None for a plain nbgrader assignment.
    reference: Path | None = None
    limits: Limits = Limits()
    # A private folder in which the reference's results may be kept between runs.
    cache: Path | None = None
    # Folders that student code must never see, wherever Python is installed.
    private: tuple[Path, ...] = ()
    # For a student's own trial: checks draw public data, and hidden tests do not run.
    public: bool = False
    # Folders that code may read, by the path that it uses: absolute, or from the course's root.
    shared: dict[str, Path] = {}
    # The working folder from the course's root, with `{student_id}` in it, if not nbgrader's usual.
    working_folder: str | None = None
    # The course's `Execute.timeout_func`, pickled.
    timeout_func: bytes | None = None
    # By notebook: the text of a cell as it was once released, and as it is now.
    mends: dict[str, dict[str, str]] = {}
    # With personal handouts: the notebook with its fields unfilled. `notebooks` is the sample.
    template: Notebook | None = None
    # Once a handout has been dealt, `notebooks` is that handout and there is no template.
    handout: Dealt | None = None


class Program(bytes):
    """The content of a file that may be run."""


class Submission(Struct, frozen=True, kw_only=True):
    student: str
    files: dict[str, bytes]  # by relative POSIX path
    executable: frozenset[str] = frozenset()  # the files that may be run as programs
    # What was left out while reading the files, in words for the student.
    repairs: tuple[str, ...] = ()
    round: Round | None = None  # to score it for a leaderboard, in place of grading it
    # The personal handouts that it may be done on, the likeliest first. None allows any.
    handouts: tuple[str, ...] | None = None
