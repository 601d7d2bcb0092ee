"""What the record holds about an assignment and a student's work. Times are UTC, without a zone."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal

from msgspec import Struct, msgpack

from autograder.grades.outline import Outline

# nbgrader's late plug-in: (student, the notebook's score, seconds late) -> points lost
LateRule = Callable[[str, float, float], float | None]
# How a submission came in. "group" is from an LMS too, and belongs to a whole group there.
Source = Literal["portal", "folder", "lms", "group"]
_OUTLINE = msgpack.Decoder(Outline)


class Rules(Struct, frozen=True, kw_only=True):
    # Uploads in any 24 hours, limited since each report tells a little about the hidden data.
    attempts_a_day: int = 10
    counts: Literal["latest", "best"] = "latest"
    feedback: Literal["immediate", "held"] = "immediate"
    late: Literal["accepted", "refused"] = "accepted"
    teams: Literal["shared", "individual"] = "shared"
    marking: Literal["anonymous", "named"] = "anonymous"
    request_days: int = 7  # how long a student has to ask for a regrade
    checks_an_hour: int = 20  # practice checks on public data, sent from the notebook

    @property
    def held(self) -> bool:
        return self.feedback == "held"


class Deadline(Struct, frozen=True, kw_only=True):
    due: datetime | None = None
    zone: str | None = None  # in which the assignment's times are typed and shown
    percent: float | None = None  # lost for each day begun; None leaves it to the late plug-in


class Extension(Struct, frozen=True, kw_only=True):
    """More time: until a fixed date, or for so many seconds after the class's deadline."""

    until: datetime | None = None
    seconds: float | None = None

    def after(self, due: datetime) -> datetime:
        return max(due, self.until) if self.until else due + timedelta(seconds=self.seconds or 0)


class RubricItem(Struct, frozen=True, kw_only=True):
    id: int
    notebook: str
    cell: str
    points: float
    text: str


class Policy(Struct, frozen=True, kw_only=True):
    """All that is the same for the whole class."""

    fingerprint: str = ""  # of the assignment as it is now
    rules: Rules = Rules()
    deadline: Deadline = Deadline()
    late_rule: LateRule | None = None
    zone: str | None = None  # the deadline's, or else the exchange's
    lms_zone: str | None = None  # of Moodle's times, if the instructor gave it
    items: Mapping[int, RubricItem] = {}
    opens: datetime | None = None  # None while it is closed
    feedback_released: datetime | None = None


class Timing(Struct, frozen=True, gc=False):
    """What is known of when work was handed in. Each source fills in different fields."""

    received: datetime | None = None
    local_time: str = ""  # as Moodle shows it, with no zone
    zone: str | None = None  # the deadline's zone at the time when `local_time` was imported
    flagged_late: bool = False  # by the LMS
    timestamp: str = ""  # the text of nbgrader's `timestamp.txt`
    unreadable: bool = False  # whether that text holds no clear time


class Run(Struct, frozen=True, dict=True):
    """One finished grading of a submission."""

    id: int
    fingerprint: str  # of the assignment as it was then
    environment: str  # a digest of the software that ran it
    faulty: bool  # it failed through no fault of the student's, so the next regrade runs it again
    lacks_library: bool  # an import failed
    finished: datetime
    encoded_outline: bytes

    @cached_property
    def outline(self) -> Outline:
        """Decoded on demand, since most attempts that do not count are never looked at."""
        return _OUTLINE.decode(self.encoded_outline)


class Attempt(Struct, frozen=True):
    """A submission with its latest run."""

    id: int
    team: int
    by: str  # the member of the team who handed it in
    source: Source
    digest: str  # of its files
    secret: str  # under which nbgrader's exchange returns feedback
    withdrawn: bool
    # Set only by an upgrade: release 0.1.0 counted another attempt, and kept no marks for this one.
    passed_over: bool
    taken: datetime  # when the record got it, which orders the attempts
    timing: Timing
    run: Run | None


class GivenMark(Struct, frozen=True, gc=False):
    """A mark as the record has it."""

    id: int
    team: int
    submission: int | None  # the one that the marker read, if the record has it
    notebook: str
    cell: str
    answer: bytes | None  # as `Question.answer`
    points: float | None  # besides those of its rubric items
    items: tuple[int, ...]
    extra_credit: float
    comment: str
    author: str
    at: datetime
    worth: float | None = None  # the question's points when it was given

    @property
    def gives_points(self) -> bool:
        """False if it is only a comment or extra credit."""
        return self.points is not None or bool(self.items)


class Work(Struct, frozen=True, kw_only=True):
    """All that the record has about one student on one assignment, oldest first.

    The marks include those that her team-mates got in other teams.
    """

    student: str
    submissions: tuple[Attempt, ...] = ()
    marks: tuple[GivenMark, ...] = ()
    members: Mapping[int, tuple[str, ...]] = {}  # by team
    extensions: Mapping[str, Extension] = {}  # by person
    # By person: whether the LMS gives her more time than the class, and the date that it shows.
    lms_dates: Mapping[str, tuple[bool, str]] = {}

    def marks_for(self, attempt: Attempt) -> list[GivenMark]:
        """The marks that may carry over to this attempt: those of any team that its `by` was in."""
        return [each for each in self.marks if attempt.by in self.members[each.team]]
