"""Which personal handout belongs to whom, and which work was done on the wrong handout."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Literal
from weakref import WeakKeyDictionary

from msgspec import Struct, structs
from sqlalchemy import insert, select

from autograder import people, times
from autograder.course import Course
from autograder.db import tables as t
from autograder.grades import Attempt, Key, StudentGrade, is_current
from autograder.grades.lateness import sharers
from autograder.handouts import deal, done_on
from autograder.handouts.recognising import NOT_YOURS, Resemblance, is_blank, objection_to
from autograder.handouts.stamps import SAMPLE, Stamp, id_for
from autograder.model import Assignment, Submission, Ungradable, UserError
from autograder.record import Record
from autograder.record.marks import NewMark, add_marks
from autograder.record.results import read_diagnoses
from autograder.submissions.intake import stored, work_of

EVERYONE = ""  # in place of a person


class Stray(Struct, frozen=True, kw_only=True):
    """Work that was not done on its author's handout as that is now."""

    student: str  # who handed it in
    attempt: int
    counts: bool  # whether it is the attempt that counts
    kind: Literal["another's", "sample", "practice", "changed"]
    owners: tuple[str, ...]  # of that handout, as far as we know them
    stamp: str
    # False if the notebook is her own, and only answers in it fit the other handout.
    whole: bool
    held: bool  # whether it has no grade until a person accepts it

    @property
    def description(self) -> str:
        if self.kind == "changed":
            return "The handout was changed after it was dealt."
        whose = {
            "sample": "the sample, whose solution may be published",
            "practice": "a practice copy",
        }.get(
            self.kind, f"the handout of {', '.join(self.owners) or 'someone who is not enrolled'}"
        )
        return f"The notebook is {whose}." if self.whole else f"An answer fits {whose}."


# What was found for each attempt, for as long as the lesson and the handouts' owners stay the same.
_known: WeakKeyDictionary[Course, dict[str, tuple[object, dict[object, Stray | None]]]] = (
    WeakKeyDictionary()
)


class Holders:
    """Who may work on which handout of an assignment, as the record has it when this is made."""

    def __init__(self, record: Record, name: str, only: Collection[str] | None = None) -> None:
        self.assignment = record.assignment(name)
        self._people = people.everyone(record, only)
        self._teams = record.policy(name).rules.teams == "shared"
        query = select(t.handout).filter_by(assignment=name).order_by(t.handout.c.id.desc())
        if only is not None:
            query = query.where(t.handout.c.person.in_([*only, EVERYONE]))
        self._given: dict[str, list[str]] = {}
        self._accepted: dict[str, list[str]] = {}
        with record.reading() as db:
            for row in db.execute(query):
                kept = self._accepted if row.accepted else self._given
                kept.setdefault(row.person, []).append(row.handout)

    def current(self, student: str) -> str:
        """The id of the handout that she would get now."""
        person = self._people.get(student)
        if self._teams and person and person.team_name:
            return id_for(self.assignment, "team", person.team_name)
        return self._alone(student)

    def given(self, student: str) -> list[str]:
        """Her current handout, and then those that she got in other teams or alone."""
        return list(dict.fromkeys([self.current(student), *self._given.get(student, ())]))

    def own(self, members: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(i for m in members for i in (*self.given(m), self._alone(m))))

    def allowed(self, members: Collection[str]) -> tuple[str, ...]:
        accepted = (each for m in (*members, EVERYONE) for each in self._accepted.get(m, ()))
        return tuple(dict.fromkeys([*self.own(members), *accepted]))

    def owners(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for person in sorted({*self._people, *self._given}):
            for id in self.own([person]):
                found.setdefault(id, []).append(person)
        return found

    def _alone(self, student: str) -> str:
        return id_for(self.assignment, "student", student.casefold())


def own_handout(record: Record, name: str, student: str) -> Assignment:
    """The assignment with her own notebook, solutions and data, if handouts are personal."""
    if (assignment := record.assignment(name)).template is None:
        return assignment
    return deal(assignment, Holders(record, name, [student]).current(student))


def handout_of(record: Record, name: str, work: Submission) -> Assignment:
    """The assignment as this work was done on it, whoever's handout that is. It has no data."""
    if (assignment := record.assignment(name)).template is None:
        return assignment
    work = with_handouts(record, name, work, [work.student]) if work.handouts is None else work
    return deal(assignment, done_on(assignment, work).id, files=False)


def give(record: Record, name: str, student: str, author: str) -> Assignment:
    """Deal her handout, and note that she and her team-mates keep it if the team changes."""
    if (dealt := own_handout(record, name, student)).handout:
        members = people.hands_in_with(record, record.policy(name).rules, student)
        _note(record, name, members, dealt.handout.id, author, accepted=False)
    return dealt


def with_handouts(
    record: Record, name: str, work: Submission, members: Collection[str]
) -> Submission:
    """The work, with the handouts that these people may have done it on."""
    if record.assignment(name).template is None:
        return work
    members = list(dict.fromkeys([work.student, *members]))
    return structs.replace(work, handouts=Holders(record, name, members).allowed(members))


def for_grading(record: Record, name: str, submission: int, work: Submission) -> Submission:
    """A stored submission's work, with the handouts that its authors may have done it on."""
    if record.assignment(name).template is None:
        return work
    grade = record.grade(name, work.student)
    attempts = (each for each in grade.work.submissions if each.id == submission)
    members = [m for each in attempts for m in sharers(grade.policy, grade.work, each)]
    return with_handouts(record, name, work, members)


def for_practice(record: Record, name: str, work: Submission) -> Submission:
    """A check that does not count may also be of the sample, or of any practice copy."""
    if (assignment := record.assignment(name)).template is None:
        return work
    members = people.hands_in_with(record, record.policy(name).rules, work.student)
    work = with_handouts(record, name, work, members)
    stamp = done_on(assignment, work)
    return structs.replace(work, handouts=None) if stamp.is_practice or stamp.id == SAMPLE else work


def strays(record: Record, name: str, students: Collection[str] | None = None) -> list[Stray]:
    """Work on another's handout, the sample or a practice copy. It needs no grading first."""
    if (assignment := record.assignment(name)).template is None:
        return []
    holders, resemblance = Holders(record, name), Resemblance(assignment)
    owners = holders.owners()

    def stray(attempt: Attempt, members: list[str], counts: bool) -> Stray | None:
        own, allowed = holders.own(members), holders.allowed(members)
        work = structs.replace(work_of(record, stored(record, attempt.id)), handouts=allowed)
        stamp = done_on(assignment, work)
        dealt = resemblance.dealt(stamp.id)
        held = objection_to(stamp, dealt, allowed) is not None
        if whole := held or stamp.id not in own:
            if is_blank(dealt, work):
                return None
        elif pasted := counts and resemblance.closer(work, own, (*owners, SAMPLE)):
            stamp = Stamp(pasted)
        else:
            return None
        return Stray(
            student=attempt.by,
            attempt=attempt.id,
            counts=counts,
            kind=_kind(stamp, own),
            owners=tuple(owners.get(stamp.id, ())),
            stamp=str(stamp),
            whole=whole,
            held=held,
        )

    grades = record.grades(name) if students is None else record.grades_of(name, students)
    version = assignment.fingerprint, owners
    if (kept := _known.setdefault(record.course, {}).get(name)) is None or kept[0] != version:
        _known[record.course][name] = kept = version, {}
    found = []
    for grade, attempt in {a.id: (g, a) for g in grades.values() for a in g.attempts}.values():
        members = [attempt.by, *sharers(grade.policy, grade.work, attempt)]
        key = attempt.id, holders.allowed(members), attempt == grade.counting
        with suppress(Ungradable):  # its report says why it cannot be read
            if key not in kept[1]:
                kept[1][key] = stray(attempt, members, key[2])
            found.append(kept[1][key])
    return [each for each in found if each]


def accept(record: Record, name: str, chosen: Iterable[Stray], author: str) -> list[Attempt]:
    """Let this work be graded on the handout that it was done on. Returns what to grade again."""
    attempts = []
    with record.writing():
        for each in chosen:
            _note(record, name, [each.student], each.stamp, author, accepted=True)
            text = f"Work on {each.stamp} was accepted."
            record.log(author, text, name, each.student)
            grade = record.grade(name, each.student)
            if attempt := grade.attempt(each.attempt):
                attempts.append(attempt)
                add_marks(record, name, _undo_settling(grade, attempt), author)
    return attempts


def _undo_settling(grade: StudentGrade, attempt: Attempt) -> list[tuple[Attempt, Key, NewMark]]:
    """Points that were given in place of grading would overrule the grade that is now to come."""
    if not (score := grade.score_of(attempt)) or score.run.outline.graded:
        return []
    unread = {question.answer for question in score.run.outline.questions}
    return [(attempt, key, NewMark()) for key, mark in score.marks.items() if mark.answer in unread]


def no_longer_held(record: Record, name: str, grades: Iterable[StudentGrade]) -> list[Attempt]:
    """Work that was refused as another's, whose author has since joined that handout's team."""
    if record.assignment(name).template is None:
        return []
    ungradable = [
        score
        for grade in grades
        for each in grade.candidates
        if each.run and is_current(grade.policy, each) and not each.run.outline.graded
        if (score := grade.score_of(each))
    ]
    why = read_diagnoses(record, ungradable)
    refused = [each.attempt for each in ungradable if why[each.attempt.id].message == NOT_YOURS]
    found = strays(record, name, {each.by for each in refused}) if refused else []
    held = {each.attempt for each in found if each.held}
    return [each for each in refused if each.id not in held]


def accept_sample(record: Record, name: str, author: str) -> None:
    """Accept work on the sample in `release/` from everyone, now and later."""
    if record.assignment(name).template is None:
        raise UserError(f"{name} has no personal handouts, so everyone's work is graded already.")
    _note(record, name, [EVERYONE], SAMPLE, author, accepted=True)
    record.log(author, "Work on the sample copy was accepted from everyone.", name)


def _kind(stamp: Stamp, own: list[str]) -> Literal["another's", "sample", "practice", "changed"]:
    if stamp.id in own:
        return "changed"
    return "sample" if stamp.id == SAMPLE else "practice" if stamp.is_practice else "another's"


def _note(
    record: Record, name: str, members: list[str], handout: str, author: str, *, accepted: bool
) -> None:
    row = {"assignment": name, "handout": handout, "accepted": accepted}
    with record.writing() as db:
        record.ensure(name)
        known = set(db.scalars(select(t.handout.c.person).filter_by(**row)))
        row |= {"author": author, "at": times.now()}
        if new := [row | {"person": each} for each in members if each not in known]:
            db.execute(insert(t.handout), new)
