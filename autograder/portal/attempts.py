"""Every upload, kept in `.autograder/attempts/` with its result. The ungraded are the queue."""

import os
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from autograder.course.receipts import TIMESTAMP
from autograder.course.state import State
from autograder.grading.placing import stamp
from autograder.grading.store import Stored
from autograder.model import Result
from autograder.portal.database import Database


class Attempt(msgspec.Struct, frozen=True, kw_only=True):
    id: int
    assignment: str
    student: str
    time: datetime  # the server's, in UTC without a zone, as in the gradebook
    post: str  # the same for a form that is sent twice with the same files
    placed: bool  # the one that was last put in submitted/
    runs_wanted: int  # one more for each regrade
    runs_done: int

    @property
    def waiting(self) -> bool:
        return self.runs_done < self.runs_wanted


class Outcome(Stored, frozen=True, kw_only=True):
    run: int
    fingerprint: str  # the assignment's
    digest: str  # the submission's
    final: bool  # false after a fault of ours
    result: Result


def _path(assignment: str, student: str, time: datetime) -> str:
    return f"attempts/{assignment}/{student}/{time:%Y%m%dT%H%M%S.%fZ}"


class Attempts:
    def __init__(self, state: State, database: Database) -> None:
        self._state = state
        self._database = database

    def add(
        self, assignment: str, student: str, time: datetime, post: str, files: Mapping[str, bytes]
    ) -> Attempt:
        """Returns only once a power cut could not lose the upload."""
        place = _path(assignment, student, time)
        for name, data in {**files, TIMESTAMP: stamp(time)}.items():
            self._state.write(f"{place}/{name}", data, durable=True)
        for folder in (Path(place), *Path(place).parents):  # their entries are new too
            descriptor = os.open(self._state.folder / folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        insert = "INSERT INTO attempts (assignment, student, time, post) VALUES (?, ?, ?, ?)"
        self._database.run(insert, assignment, student, time.isoformat(), post)
        return self.of(assignment, student)[-1]

    def get(self, number: int) -> Attempt | None:
        return next(iter(self._select("id = ?", number)), None)

    def of(self, assignment: str, student: str | None = None) -> list[Attempt]:
        """One student's or the whole class's, oldest first."""
        if student is None:
            return self._select("assignment = ?", assignment)
        return self._select("assignment = ? AND student = ?", assignment, student)

    def with_a_choice(self, assignment: str) -> list[str]:
        """The students who have several attempts, any of which might count."""
        query = "SELECT student FROM attempts WHERE assignment = ? GROUP BY 1 HAVING count(*) > 1"
        return [row[0] for row in self._database.run(query, assignment)]

    def waiting(self) -> list[Attempt]:
        return self._select("runs_done < runs_wanted")

    def ahead_of(self, attempt: Attempt) -> int:
        query = "SELECT count(DISTINCT student) FROM attempts WHERE runs_done = 0 AND id < ?"
        return int(self._database.run(query, attempt.id)[0][0])

    def run_again(self, attempt: Attempt) -> None:
        update = "UPDATE attempts SET runs_wanted = runs_wanted + 1 WHERE id = ?"
        self._database.run(update, attempt.id)

    def note_placed(self, attempt: Attempt) -> None:
        update = "UPDATE attempts SET placed = (id = ?) WHERE assignment = ? AND student = ?"
        self._database.run(update, attempt.id, attempt.assignment, attempt.student)

    def finish(self, attempt: Attempt) -> None:
        update = "UPDATE attempts SET runs_done = ? WHERE id = ?"
        self._database.run(update, attempt.runs_wanted, attempt.id)

    def folder(self, attempt: Attempt) -> Path:
        return self._state.folder / _path(attempt.assignment, attempt.student, attempt.time)

    def files(self, attempt: Attempt) -> dict[str, Path]:
        paths = sorted(self.folder(attempt).iterdir())
        return {path.name: path for path in paths if path.name != TIMESTAMP}

    def outcome(self, attempt: Attempt) -> Outcome | None:
        try:
            return msgspec.msgpack.decode(self._state.read(_result(attempt)) or b"", type=Outcome)
        except msgspec.DecodeError:
            return None

    def save(self, attempt: Attempt, outcome: Outcome) -> None:
        self._state.write(_result(attempt), msgspec.msgpack.encode(outcome), durable=True)

    def _select(self, condition: str, *values: Any) -> list[Attempt]:
        rows = self._database.run(f"SELECT * FROM attempts WHERE {condition} ORDER BY id", *values)
        return [msgspec.convert(dict(row), Attempt, strict=False) for row in rows]


def _result(attempt: Attempt) -> str:
    return f"{_path(attempt.assignment, attempt.student, attempt.time)}.result"
