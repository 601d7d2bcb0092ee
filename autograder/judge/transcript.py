"""What one student's sandboxes have answered, kept for her next attempt and for regrades."""

import shutil
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from msgspec import DecodeError, msgpack

from autograder.digests import digest
from autograder.disk import make_folder, write_atomically
from autograder.model import Assignment

INSTRUCTOR = "instructor"  # in place of a student, when the solutions are graded
STUDENTS = "students"  # the folder, in an assignment's cache
_MAX_BYTES = 4 << 20  # of one transcript, before it is compressed


class Transcript:
    """Only time depends on its file, so one that cannot be read or written is no error."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._earlier: dict[str, bytes] = {}
        self._now: dict[str, bytes] = {}
        self._room = _MAX_BYTES
        self.recalled = False  # whether anything was taken from an earlier run
        self.sound = True  # whether every answer of this run follows from its key alone
        with suppress(OSError, zlib.error, DecodeError):
            packed = zlib.decompress(path.read_bytes())
            self._earlier = msgpack.decode(packed, type=dict[str, bytes])

    @classmethod
    def of(cls, assignment: Assignment, student: str) -> Self | None:
        """None where nothing may be reused.

        Files in shared folders, and those that pass between notebooks, are in no key. The
        instructor's own run is a test of the machine as it is today.
        """
        if not (assignment.cache and assignment.reference) or student == INSTRUCTOR:
            return None
        if assignment.shared or len(assignment.notebooks) != 1:
            return None
        return cls(assignment.cache / STUDENTS / digest(ascii(student)))

    def recall(self, key: str, kind: Any) -> Any:
        """None if there is no such answer."""
        if not self.sound or key not in self._earlier:
            return None
        self.recalled = True
        self._add(key, self._earlier[key])
        return msgpack.decode(self._earlier[key], type=kind)

    def note(self, key: str, answer: object) -> None:
        self._add(key, msgpack.encode(answer))

    def save(self) -> None:
        """Earlier answers are kept too, the latest first, while there is room."""
        with suppress(OSError):
            if not self.sound:
                self._path.unlink()
            elif self._now.keys() - self._earlier.keys():
                for key, answer in self._earlier.items():
                    self._add(key, answer)
                make_folder(self._path.parent, None)
                write_atomically(self._path, zlib.compress(msgpack.encode(self._now), 1), 0o660)

    def _add(self, key: str, answer: bytes) -> None:
        if key not in self._now and len(answer) <= self._room:
            self._now[key] = answer
            self._room -= len(key) + len(answer)


def forget_transcripts(assignment: Assignment) -> None:
    if assignment.cache:
        shutil.rmtree(assignment.cache / STUDENTS, ignore_errors=True)
