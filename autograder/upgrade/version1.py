"""Read the files of format version 1, which release 0.1.0 kept in `.autograder/`."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from autograder.course.state import State
from autograder.digests import digest
from autograder.model import Result, UserError

T = TypeVar("T")


class Link(Struct):
    digest: str
    person: str
    instructor: bool


class Upload(Struct):
    id: int
    assignment: str
    student: str
    time: datetime
    post: str
    placed: bool  # the one that was last put in submitted/
    runs_wanted: int
    runs_done: int


class Receipt(Struct):
    text: str = ""
    submitted_at: datetime | None = None


class Outcome(Struct, kw_only=True):
    """An upload's result, or with the other fields the result of what is in `submitted/`."""

    fingerprint: str
    digest: str
    final: bool
    result: Result
    receipt: Receipt | None = None
    old_marks: tuple[tuple[str, str, float], ...] = ()  # given before the student handed in again


class Proof(Struct):
    fingerprint: str
    points: dict[str, dict[str, float]]
    warnings: tuple[str, ...] = ()
    strict: bool = True


class Rules(Struct):
    visible: bool = True
    attempts_a_day: int = 10
    counts: Literal["latest", "best"] = "latest"
    feedback: Literal["immediate", "held"] = "immediate"
    late: Literal["accepted", "refused"] = "accepted"


class Policy(Struct):
    timezone: str | None = None
    percent: float | None = None


class Imported(Struct):
    student: str
    digests: list[str] = []
    serial: int = 0
    late: bool = False
    extended: bool = False
    local_time: str = ""
    time: datetime | None = None
    zone_assumed: bool = False
    prefixes: dict[str, str] = {}


class Imports(Struct):
    zone: str | None = None
    people: dict[str, Imported] = {}


class RetiredMark(Struct):
    manual_score: float | None = None
    extra_credit: float | None = None
    manual_comment: str | None = None


class RetiredMarks(Struct):
    marks: dict[str, dict[str, dict[str, RetiredMark]]] = {}  # by notebook, cell and student


class _Submission(Struct):
    student: str
    files: dict[str, bytes]
    repairs: tuple[str, ...]


def work_digest(
    student: str, files: dict[str, bytes], repairs: tuple[str, ...], problem: str
) -> str:
    """By which an outcome says what it is the result of."""
    return digest(problem or _Submission(student, files, repairs))


class Version1:
    def __init__(self, state: State) -> None:
        self.folder = state.folder

    def assignments(self) -> set[str]:
        settings = (
            self.folder.glob(f"{kind}/*.json") for kind in ("rules", "deadlines", "imports")
        )
        names = {path.stem for paths in settings for path in paths}
        return names | {path.name for path in self.folder.glob("results/*/")}

    def settings(self, folder: str, name: str, kind: Callable[[], T]) -> T:
        """One of an assignment's JSON files. It cannot be made again, so damage is an error."""
        path = self.folder / folder / f"{name}.json"
        try:
            return msgspec.json.decode(path.read_bytes(), type=kind)  # type: ignore[no-any-return]
        except FileNotFoundError:
            return kind()
        except msgspec.DecodeError as error:
            raise UserError(f"{path} is damaged ({error}). Restore it from a backup.") from None

    def proof_path(self, name: str) -> Path:
        return self.folder / "results" / name / "solutions.proof"

    def proof(self, name: str) -> Proof | None:
        return _result(self.proof_path(name), Proof)

    def students(self, name: str) -> set[str]:
        """Those with a result, or with work that a later submission replaced."""
        results = (self.folder / "results" / name).glob("*.record")
        return {path.stem for path in results} | {p.name for p in self._shelf(name).glob("*/")}

    def outcome(self, name: str, student: str) -> Outcome | None:
        return _result(self.folder / "results" / name / f"{student}.record", Outcome)

    def replaced(self, name: str, student: str) -> list[Path]:
        folders = [
            each for each in (self._shelf(name) / student).glob("*") if each.name.isdecimal()
        ]
        return sorted(folders, key=lambda each: int(each.name))

    def upload_folder(self, upload: Upload) -> Path:
        place = f"{upload.assignment}/{upload.student}/{upload.time:%Y%m%dT%H%M%S.%fZ}"
        if not (folder := self.folder / "attempts" / place).is_dir():
            raise UserError(f"{folder} held an upload, and is missing. Restore it from a backup.")
        return folder

    def upload_outcome(self, upload: Upload) -> Outcome | None:
        return _result(Path(f"{self.upload_folder(upload)}.result"), Outcome)

    def portal(self) -> tuple[list[Link], list[Upload]]:
        path = self.folder / "portal.db"
        if not (path.exists() or (self.folder / "attempts").exists()):
            return [], []
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as db:
                db.row_factory = sqlite3.Row
                links, uploads = (
                    [dict(row) for row in db.execute(f"SELECT * FROM {table} ORDER BY rowid")]
                    for table in ("links", "attempts")
                )
        except sqlite3.DatabaseError as error:
            raise UserError(
                f"{path} held the course's links and uploads, and is missing, emptied or damaged "
                f"({error}). Restore it from a backup."
            ) from None
        return _convert(links, list[Link]), _convert(uploads, list[Upload])

    def _shelf(self, name: str) -> Path:
        return self.folder / "earlier" / name


def _convert(rows: list[dict[str, Any]], kind: type[T]) -> T:
    return msgspec.convert(rows, kind, strict=False)


def _result(path: Path, kind: type[T]) -> T | None:
    """None if it is missing or damaged: the work is then graded again, as it would have been."""
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=kind)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeError):
        return None
