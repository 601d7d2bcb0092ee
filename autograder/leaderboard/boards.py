"""What the record holds about leaderboards: their settings, and what each run scored on them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from msgspec import Struct, msgpack, structs
from sqlalchemy import delete, func, insert, select

from autograder.db import tables as t
from autograder.model import Measurement
from autograder.record import Record

_S = t.leaderboard_score.c


class Board(Struct, frozen=True):
    assignment: str
    exercise: str
    shown: bool = False
    closed: datetime | None = None  # when the final ranks were asked for


class Outcome(Struct, frozen=True, gc=False):
    # "failed" is the entry's own doing. "fault" is ours or a check's, and can be tried again.
    status: Literal["scored", "leak", "untested", "failed", "fault"]
    check: str = ""
    measurement: Measurement | None = None


class Rows(Struct, frozen=True):
    """One set of hidden rows. Only scores on the same set can be compared."""

    assignment: str
    exercise: str  # empty for the solutions' first round, which tries every exercise
    final: bool
    fingerprint: str


_OUTCOME = msgpack.Decoder(Outcome)


def boards(record: Record, name: str | None = None) -> list[Board]:
    """Those that have ever been switched on, of one assignment or of all."""
    query = select(t.leaderboard).order_by("assignment", "exercise")
    with record.reading() as db:
        rows = db.execute(query.filter_by(assignment=name) if name else query).mappings()
        return [Board(**row) for row in rows]


def board_of(record: Record, name: str, exercise: str) -> Board:
    found = (each for each in boards(record, name) if each.exercise == exercise)
    return next(found, Board(name, exercise))


def save_board(record: Record, board: Board) -> None:
    with record.writing() as db:
        record.ensure(board.assignment)
        key = {"assignment": board.assignment, "exercise": board.exercise}
        db.execute(delete(t.leaderboard).filter_by(**key))
        db.execute(insert(t.leaderboard), structs.asdict(board))


def read_outcomes(record: Record, rows: Rows) -> dict[int, Outcome]:
    """By run."""
    query = select(_S.run, _S.outcome).filter_by(**structs.asdict(rows)).where(_S.run.is_not(None))
    with record.reading() as db:
        return {run: _OUTCOME.decode(outcome) for run, outcome in db.execute(query).all()}


def read_solutions(record: Record, rows: Rows) -> dict[str, Outcome] | None:
    """By exercise, or None if the instructor's solutions have not been scored on these rows."""
    with record.reading() as db:
        found = db.scalar(select(_S.outcome).filter_by(**structs.asdict(rows), run=None))
    return None if found is None else msgpack.decode(found, type=dict[str, Outcome])


def save_outcomes(record: Record, rows: Rows, outcomes: Mapping[int | None, object]) -> None:
    """The first to be saved for a run stays, so that a score that was shown does not move."""
    key = structs.asdict(rows)
    with record.writing() as db:
        record.ensure(rows.assignment)
        known = set(db.scalars(select(_S.run).filter_by(**key)))
        new = [
            key | {"run": run, "outcome": msgpack.encode(outcome)}
            for run, outcome in outcomes.items()
            if run not in known
        ]
        if new:
            db.execute(insert(t.leaderboard_score), new)


def forget_faults(record: Record, board: Board) -> None:
    query = select(_S.id, _S.outcome).where(_S.run.is_not(None))
    query = query.filter_by(assignment=board.assignment, exercise=board.exercise)
    with record.writing() as db:
        for row in db.execute(query).all():
            if _OUTCOME.decode(row.outcome).status == "fault":
                db.execute(delete(t.leaderboard_score).filter_by(id=row.id))
                record.touch(board.assignment, ())


def scores_version(record: Record, name: str) -> tuple[int, ...]:
    """Changes whenever a score of this assignment's boards does."""
    query = select(func.count(), func.coalesce(func.max(_S.id), 0)).where(_S.assignment == name)
    with record.reading() as db:
        return tuple(db.execute(query).one())
