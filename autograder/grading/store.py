"""Results, kept in `.autograder/results/ASSIGNMENT/` so that nothing is run twice."""

import os
from contextlib import AbstractContextManager
from typing import TypeVar

import msgspec
from msgspec import Struct

from autograder.course.entries import OldMark
from autograder.course.receipts import Receipt
from autograder.course.state import State
from autograder.model import Result, UserError

VERSION = 1


class Stored(Struct, frozen=True, kw_only=True):
    version: int = VERSION


class Record(Stored, frozen=True, kw_only=True):
    """One student's latest result, and what it was made from."""

    id: str  # new each time that the submission is run
    fingerprint: str  # the assignment's
    digest: str  # the submission's
    final: bool  # false after a fault of ours or of a check, so that the next run tries again
    notebooks: tuple[str, ...]  # their names: an ungradable result has none, but gets their pages
    receipt: Receipt
    result: Result
    old_marks: tuple[OldMark, ...] = ()  # given before the student handed in again

    def is_of(self, fingerprint: str, digest: str) -> bool:
        """Whether this is the result of that very assignment and submission."""
        return (self.fingerprint, self.digest) == (fingerprint, digest)


class Shown(Stored, frozen=True, kw_only=True):
    """Digests of what was last written to a student's two folders."""

    autograded: str = ""
    feedback: str = ""


class Proof(Stored, frozen=True, kw_only=True):
    """The instructor's own solutions have been graded, and nothing was found to stop the class."""

    fingerprint: str
    points: dict[str, dict[str, float]]  # by notebook and grade id
    max_score: float
    warnings: tuple[str, ...] = ()
    strict: bool = True  # false if `solutions_must_pass` was off

    def ungradable(self, assignment: str, student: str, cause: str | Exception) -> Result:
        """`cause` is a message, or a failure of ours, whose text the student must not see."""
        if not isinstance(cause, str):
            cause = f"The grader failed on this submission ({type(cause).__name__})."
        return Result(
            assignment=assignment,
            student=student,
            status="ungradable",
            max_score=self.max_score,
            message=cause,
        )


S = TypeVar("S", bound=Stored)


class Store:
    """Write under `lock()`. Read at any time."""

    def __init__(self, state: State, assignment: str) -> None:
        self._state = state
        self._assignment = assignment

    def lock(self) -> AbstractContextManager[object]:
        return self._state.lock(f"results-{self._assignment}")

    def students(self) -> list[str]:
        return sorted(self.versions())

    def versions(self) -> dict[str, tuple[int, int]]:
        """For each student with a record, a value that changes when it is saved again."""
        folder = self._state.folder / "results" / self._assignment
        if not folder.is_dir():
            return {}
        with os.scandir(folder) as files:
            return {
                file.name.removesuffix(".record"): (file.inode(), file.stat().st_mtime_ns)
                for file in files
                if file.name.endswith(".record")
            }

    def load(self, kind: type[S], student: str = "") -> S | None:
        """None if there is none, or if it is damaged: the submission is then graded again."""
        name = self._name(kind, student)
        data = self._state.read(name) or b""
        try:
            version = msgspec.msgpack.decode(data, type=Stored).version
            if version > VERSION:
                raise UserError(f"{self._state.folder / name} is from a newer autograder. Upgrade.")
            return msgspec.msgpack.decode(data, type=kind)
        except (msgspec.DecodeError, UnicodeError):
            return None

    def save(self, value: Stored, student: str = "") -> None:
        self._state.write(self._name(type(value), student), msgspec.msgpack.encode(value))

    def _name(self, kind: type[Stored], student: str) -> str:
        return f"results/{self._assignment}/{student or 'solutions'}.{kind.__name__.lower()}"
