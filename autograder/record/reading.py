"""Read from the tables the facts that grades are computed from."""

from collections import defaultdict
from collections.abc import Collection
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, Select, and_, select

from autograder.course import Course
from autograder.db import tables as t
from autograder.grades import (
    Attempt,
    Deadline,
    Extension,
    GivenMark,
    Policy,
    RubricItem,
    Rules,
    Run,
    Timing,
    Work,
)

_S, _R = t.submission.c, t.run.c
_ATTEMPTS = (
    select(_S.id, _S.team, _S.by, _S.source, _S.digest, _S.secret, _S.withdrawn, _S.passed_over)
    .add_columns(_S.taken, *(_S[name] for name in Timing.__struct_fields__))
    .add_columns(_R.id, _R.fingerprint, _R.environment, _R.faulty, _R.lacks_library)
    .add_columns(_R.finished, _R.outline)
    .select_from(t.submission.outerjoin(t.run, and_(_R.submission == _S.id, _R.status == "done")))
    .order_by(_S.taken, _S.id)
)
# Where an attempt's `Timing` and `Run` start in a row of that query. Slices are quicker than names.
_TIMING = Attempt.__struct_fields__.index("timing")
_RUN = _TIMING + len(Timing.__struct_fields__)
_ITEMS = GivenMark.__struct_fields__.index("items")  # likewise, in a row of `_MARKS`
_CORRECTIONS = (
    select(t.correction.c.submission, *(t.correction.c[name] for name in Timing.__struct_fields__))
    .join(t.submission)
    .order_by(t.correction.c.id)
)
_MARKS = select(*(t.mark.c[name] for name in GivenMark.__struct_fields__)).order_by(t.mark.c.id)


def read_policy(db: Connection, course: Course, name: str) -> Policy:
    row = db.execute(select(t.assignment).filter_by(id=name)).mappings().first()
    if row is None:
        return Policy(late_rule=course.late_rule(None), zone=course.timezone)
    query = select(*(t.rubric_item.c[field] for field in RubricItem.__struct_fields__))
    items = db.execute(query.filter_by(assignment=name, removed=False).order_by("id")).mappings()
    return Policy(
        rules=Rules(**{field: row[field] for field in Rules.__struct_fields__}),
        deadline=Deadline(due=row["due"], zone=row["zone"], percent=row["percent"]),
        late_rule=course.late_rule(row["percent"]),
        zone=row["zone"] or course.timezone,
        lms_zone=row["lms_zone"],
        items={item["id"]: RubricItem(**item) for item in items},
        opens=row["opens"],
        feedback_released=row["feedback_released"],
    )


def read_work(db: Connection, name: str, students: Collection[str] | None) -> dict[str, Work]:
    """The work of these students, or of all. Those with nothing in the record may be left out."""
    member = t.team_member.c
    teams: Select[Any] = select(_S.team).where(_S.assignment == name)
    if students is not None:
        teams = select(member.team).where(member.person.in_(list(students)))
    # A mark can come from earlier work of a team-mate, in another team.
    related = teams
    if students is not None:
        mates = select(member.person).where(member.team.in_(teams))
        related = select(member.team).where(member.person.in_(mates))

    def rows(query: Select[Any], table: Any, teams: Select[Any] = teams) -> Any:
        query = query.where(table.assignment == name)
        return db.execute(query if students is None else query.where(table.team.in_(teams))).all()

    corrected = {row[0]: Timing(*row[1:]) for row in rows(_CORRECTIONS, _S)}
    attempts: dict[int, list[tuple[int, Attempt]]] = defaultdict(list)
    for position, row in enumerate(rows(_ATTEMPTS, _S)):
        timing = corrected.get(row[0]) or Timing(*row[_TIMING:_RUN])
        run = None if row[_RUN] is None else Run(*row[_RUN:])
        attempt = Attempt(*row[:_TIMING], timing, run)  # type: ignore[call-arg]
        attempts[attempt.team].append((position, attempt))
    marks: dict[int, list[GivenMark]] = defaultdict(list)
    for row in rows(_MARKS, t.mark.c, related):
        items = tuple(map(int, row[_ITEMS].split()))
        mark = GivenMark(*row[:_ITEMS], items, *row[_ITEMS + 1 :])  # type: ignore[call-arg]
        marks[mark.team].append(mark)

    members: dict[int, tuple[str, ...]] = defaultdict(tuple)
    teams_of: dict[str, list[int]] = defaultdict(list)
    for team, person in db.execute(select(t.team_member).where(member.team.in_(related))):
        members[team] += (person,)
        teams_of[person].append(team)
    people = list({*teams_of, *(students or ())})

    def personal(query: Select[Any], table: Any) -> Any:
        query = query.where(table.assignment == name)
        return db.execute(query if students is None else query.where(table.person.in_(people)))

    extensions = {
        row.person: Extension(until=row.until, seconds=row.seconds)
        for row in personal(select(t.extension), t.extension.c)
    }
    entry = t.lms_entry.c
    elsewhere = select(entry.person, entry.extended, entry.due)
    in_lms = personal(elsewhere.where(entry.extended | (entry.due != "")), entry)
    lms_dates = {person: (extended, due) for person, extended, due in in_lms}
    work = {}
    for student in {*teams_of, *extensions} if students is None else students:
        own = teams_of.get(student, ())
        marked = {n for team in own for mate in members[team] for n in teams_of[mate]}
        work[student] = Work(
            student=student,
            submissions=tuple(each for _, each in sorted(a for n in own for a in attempts[n])),
            marks=tuple(sorted((mark for n in marked for mark in marks[n]), key=attrgetter("id"))),
            members=members,
            extensions=extensions,
            lms_dates=lms_dates,
        )
    return work
