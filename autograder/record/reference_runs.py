"""Remember that the instructor's own solutions have been graded, and what the checks are worth."""

from msgspec import Struct, structs
from sqlalchemy import delete, insert, select

from autograder.db import tables as t
from autograder.record.record import Record

Points = dict[str, dict[str, float]]  # by notebook and grade id


class ReferenceRun(Struct, frozen=True, kw_only=True):
    fingerprint: str
    environment: str
    strict: bool  # false if `solutions_must_pass` was off
    points: Points  # of the cells whose worth the checks decide
    warnings: list[str]


def read_reference_run(record: Record, name: str) -> ReferenceRun | None:
    columns = (t.reference_run.c[field] for field in ReferenceRun.__struct_fields__)
    with record.reading() as db:
        row = db.execute(select(*columns).filter_by(assignment=name)).mappings().first()
    return ReferenceRun(**row) if row else None


def save_reference_run(record: Record, name: str, run: ReferenceRun) -> None:
    with record.writing() as db:
        record.ensure(name)
        db.execute(delete(t.reference_run).filter_by(assignment=name))
        db.execute(insert(t.reference_run), {"assignment": name} | structs.asdict(run))


def points_of_checks(record: Record, name: str) -> Points:
    run = read_reference_run(record, name)
    return run.points if run else {}
