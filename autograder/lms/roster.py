"""What Canvas and Moodle have in common."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, Literal

from msgspec import Struct

from autograder.lms.sheet import Sheet, read_number
from autograder.model import UserError

Role = Literal["student", "marker", "instructor"]


class RosterRow(Struct, frozen=True, kw_only=True):
    """A person as an LMS's file lists them. `matching` finds them among the course's people."""

    # Canvas's user id, or Moodle's participant id for this one assignment. In a class list that has
    # neither, the login or the email.
    key: str
    name: str = ""
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    user_id: str = ""  # the LMS's own, if it is the same in every assignment
    logins: tuple[str, ...] = ()  # names that an institution gave, the best student id first
    group: str = ""
    role: Role = "student"
    late: bool = False
    extended: bool = False  # the LMS has given them more time, or may have
    due: str = ""  # their own due date as `YYYY-MM-DD HH:MM:SS`, with no time zone, if it is shown
    submitted: str = ""  # as the LMS shows it, with no time zone


class HandIn(Struct, kw_only=True):
    """One person's files in the archive that was downloaded from the LMS."""

    entries: dict[str, str] = {}  # the archive's path, by the file's path in the submission
    late: bool = False
    group: str = ""  # its name, if the work is a group's
    serial: int = 0  # grows with each resubmission, where the LMS tells
    # How the name of a feedback file must start: by submitted file, or under "" for all.
    prefixes: dict[str, str] = {}


class Download(Struct, kw_only=True):
    """The archive's entries, sorted by whose they are."""

    uploads: dict[str, HandIn] = {}  # by `RosterRow.key`
    unmatched: dict[str, str] = {}  # why, by the archive's path
    skipped: dict[str, str] = {}  # why their files are no hand-in, by `RosterRow.key`
    notes: list[str] = []


class Target(Struct, frozen=True, kw_only=True):
    """Which grades these are, and how to write them."""

    assignment: str
    out_of: float
    others: Sequence[str] = ()  # the course's other assignments
    column: str | None = None  # if the instructor names it
    scale: bool = True

    def factor(self, theirs: float | None, notes: list[str]) -> float:
        """The factor that scales our points to the LMS's maximum."""
        ours = self.out_of
        if not (ours and theirs) or abs(ours - theirs) < 0.005:
            return 1.0
        done = "Scores were scaled" if self.scale else "Scores were not scaled"
        notes.append(f"The assignment is out of {ours:g} here and {theirs:g} in the LMS. {done}.")
        return theirs / ours if self.scale else 1.0


class GradeSheet(Struct, kw_only=True):
    data: bytes
    column: str
    left_out: dict[str, str]  # why, by `RosterRow.key`
    notes: list[str]


class Roster(ABC):
    system: ClassVar[str]

    def __init__(self, sheet: Sheet, people: Sequence[tuple[RosterRow, list[str]]]) -> None:
        self.sheet = sheet
        self.people = {person.key: person for person, _ in people}
        self.rows = {person.key: row for person, row in people}
        if not people:
            raise UserError(f"{sheet.name} lists no students.")
        for person, row in people:
            if row != self.rows[person.key]:
                count = Counter(each.key for each, _ in people)[person.key]
                raise UserError(
                    f"{sheet.place(row)}: there are {count} different rows for the id "
                    f"{person.key}. Keep one of them."
                )
        self.notes: list[str] = []

    @abstractmethod
    def sort(self, paths: Iterable[str]) -> Download:
        """Whose each entry of the submissions archive is."""

    @abstractmethod
    def grade_sheet(self, scores: Mapping[str, float], target: Target) -> GradeSheet:
        """The file to upload, from scores by `RosterRow.key`."""

    @abstractmethod
    def feedback_name(
        self, key: str, prefixes: Mapping[str, str], page: str, of: int
    ) -> str | None:
        """Where one of a person's `of` pages goes in the feedback archive; None if nowhere."""


def read_maximum(cell: str) -> float | None:
    if (maximum := read_number(cell)) is None and cell:
        raise UserError(f"The roster gives {cell[:80]!r} as the maximum grade, which is no number.")
    return maximum
