"""Take over one assignment: its settings, and each student's work, results and marks."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from msgspec import structs
from sqlalchemy import insert

from autograder import people
from autograder.course.entries import Entered
from autograder.course.gradebook import Book
from autograder.course.reference import used_files
from autograder.db import tables as t
from autograder.grades import Key, Outline
from autograder.grades.outline import outline_of, ungradable_outline
from autograder.lms.matching import LmsEntry, save_entries
from autograder.model import Assignment, Cell, Result, UserError
from autograder.record import Record
from autograder.record.marks import NewMark, add_marks
from autograder.record.reference_runs import ReferenceRun, save_reference_run
from autograder.record.results import Finished, save_run
from autograder.record.views import Submitted, Written, read_views, save_views
from autograder.submissions.intake import insert_submission, own_digests
from autograder.upgrade import version1
from autograder.upgrade.attempts import AttemptSearch, OldAttempt
from autograder.upgrade.version1 import Outcome, RetiredMarks, Upload, Version1
from autograder.views import entries
from autograder.views.course_rows import remember_due_date
from autograder.views.folders import Folders

AUTHOR = "release 0.1.0"
_SOLUTIONS_SECONDS = 0.25  # grading the instructor's solutions always takes longer than this
_EARLIER = "an earlier version of the assignment"


class AssignmentUpgrade:
    def __init__(
        self, record: Record, old: Version1, book: Book, name: str, numbers: Iterator[int]
    ) -> None:
        self._record, self._old, self._book, self._name = record, old, book, name
        self._numbers = numbers
        self._assignment = Assignment(name=name, notebooks=(), fingerprint=_EARLIER, secret=b"")
        with suppress(UserError):  # if it has gone or is broken, its grades were out of date
            self._assignment = record.assignment(name)
        self._proof = old.proof(name)
        self._imports = old.settings("imports", name, version1.Imports)
        self._retired = old.settings("retired-marks", name, RetiredMarks).marks
        self._entered = book.entries(name).entered(None)
        self._current: str | None = None  # version 1's fingerprint of today's assignment

    def run(self, uploads: list[Upload], now: datetime) -> None:
        record, name, old = self._record, self._name, self._old
        self._settings(now)
        students = {*old.students(name), *(each.student for each in uploads)}
        students |= {each.student for each in self._imports.people.values()}
        enrolled = people.everyone(record)
        gone = {s for s in students - enrolled.keys() if not self._folder(s).exists()}
        people.enrol(record, {each: {} for each in students - enrolled.keys()}, AUTHOR)
        for person in people.everyone(record, gone).values():
            people.remove(record, person, AUTHOR)
        if self._proof and self._assignment.fingerprint != _EARLIER and not self._edited_since():
            self._current = self._proof.fingerprint
        elif not self._proof and self._assignment.fingerprint != _EARLIER:
            kept = (old.outcome(name, each) for each in students)
            seen = Counter(each.fingerprint for each in kept if each)
            self._current = max(seen, key=seen.__getitem__, default=None)
        self._reference_run()
        for key, each in self._imports.people.items():
            system, _, row = key.partition("/")
            entry = LmsEntry(
                person=each.student,
                versions=each.digests,
                serial=str(each.serial),
                prefixes=each.prefixes,
                extended=each.extended,
            )
            save_entries(record, name, system, {row: entry})
        search = AttemptSearch(record, old, self._assignment, self._imports, uploads)
        for student in sorted(students):
            self._student(student, search.attempts(student, now))
        if (old.folder / "locks" / f"results-{name}").exists():  # but results may have been deleted
            rest = self._entered.keys() & enrolled.keys()
            record.touch(name, rest)
            unread = {
                student: Written(
                    id=self._entered[student].id,
                    submission=None,
                    extension=None,
                    flags_mean_earlier=True,
                )
                for student, view in read_views(record, name, None).items()
                if student in rest and not view.gradebook
            }
            save_views(record, name, {key: {"gradebook": each} for key, each in unread.items()})

    def _folder(self, student: str) -> Path:
        return self._record.course.folder("submitted", self._name, student)

    def _settings(self, now: datetime) -> None:
        record, name = self._record, self._name
        rules = structs.asdict(self._old.settings("rules", name, version1.Rules))
        policy = self._old.settings("deadlines", name, version1.Policy)
        released = any(record.course.folder("release", name).glob("*.ipynb"))
        row, due = self._book.due_dates().get(name, (None, None))
        record.set(
            name,
            opens=now - timedelta(minutes=1) if rules.pop("visible") and released else None,
            due=due,  # which that release took for UTC, whatever the exchange's zone
            zone=policy.timezone,
            percent=policy.percent,
            lms_zone=self._imports.zone,
            **rules,
        )
        if row:
            remember_due_date(record, name, row, due, due)

    def _edited_since(self) -> bool:
        """Whether the checks or the data have changed since anything was last graded.

        The old fingerprint cannot be computed again, as the installed versions were part of it.
        """
        assignment = self._assignment
        files = [*assignment.supplied.values(), *assignment.own_files.values()]
        files += used_files(assignment.reference) if assignment.reference else []
        graded = self._old.proof_path(self._name).stat().st_mtime
        # Copying a course can give its files new times in any order, and then they tell nothing.
        # The secret shows that: it was made well before the solutions had run.
        if graded - (self._old.folder / "secret").stat().st_mtime < _SOLUTIONS_SECONDS:
            return False
        return any(path.is_file() and path.stat().st_mtime > graded for path in files)

    def _reference_run(self) -> None:
        if proof := self._proof:
            run = ReferenceRun(
                fingerprint=_EARLIER,  # so the solutions are tried before anything new is graded
                environment="",
                strict=proof.strict,
                points=proof.points if self._assignment.reference else {},
                warnings=list(proof.warnings),
            )
            save_reference_run(self._record, self._name, run)

    def _student(self, student: str, attempts: list[OldAttempt]) -> None:
        record, name = self._record, self._name
        outlines = {}
        for each in attempts:
            each.id = each.id or next(self._numbers)
            record.files.add(each.incoming.work.files.values())
            columns = {"id": each.id, "taken": each.taken, "withdrawn": each.withdrawn}
            insert_submission(record, name, each.incoming, passed_over=each.passed_over, **columns)
            if each.outcome:
                outlines[each.id] = self._run(each, each.outcome)
            if each.waiting:
                self._queue(each.id)
        record.touch(name, [student])
        view: dict[str, object] = {}
        if placed := next((each for each in attempts if each.in_folder), None):
            view["submitted"] = Submitted(
                folder=student,
                submission=placed.id,
                timestamp=placed.timestamp,
                secret=placed.incoming.secret,
                keep_when_replaced=placed.incoming.source != "portal",
            )
        shown = next((each for each in attempts if each.shown), None)
        if shown and shown.outcome and (entered := self._entered.get(student)):
            self._marks(student, shown, shown.outcome, entered, outlines)
            # The extension is left for the first look at the gradebook to take in.
            view["gradebook"] = structs.replace(
                entries.remembered(entered, shown.id), extension=None
            )
        save_views(record, name, {student: view})
        grade = record.grade(name, student)
        if shown and grade.score and grade.score.attempt.id == shown.id:
            # A marker may have edited the notebook in autograded/, so that stays as it is.
            kept = read_views(record, name, [student])[student]
            folders = Folders(record, name, grade, kept, people.Person(student))
            if record.course.folder("autograded", name, student).is_dir():
                save_views(record, name, {student: {"autograded": folders.autograded_stamp()}})

    def _queue(self, submission: int) -> int:
        with self._record.writing() as db:
            queued = insert(t.run).values(submission=submission, status="queued")
            return int(db.execute(queued.returning(t.run.c.id)).scalar_one())

    def _run(self, attempt: OldAttempt, outcome: Outcome) -> Outline:
        assignment, result = self._assignment, outcome.result
        if result.status == "graded":
            outline = outline_of(result, own_digests(assignment, attempt.incoming.work))
        else:
            points = self._proof.points if self._proof and assignment.reference else {}
            outline = ungradable_outline(assignment.notebooks, points, outcome.digest)
        current = outcome.fingerprint == self._current and _has_cells_of(result, assignment)
        fingerprint = assignment.fingerprint if current else f"version 1: {outcome.fingerprint}"
        ran_with = structs.replace(assignment, fingerprint=fingerprint, environment="")
        done = Finished(self._queue(attempt.id), attempt.id, result, outline, not outcome.final)
        save_run(self._record, ran_with, done)
        return outline

    def _marks(
        self,
        student: str,
        shown: OldAttempt,
        outcome: Outcome,
        entered: Entered,
        outlines: dict[int, Outline],
    ) -> None:
        record, name = self._record, self._name
        marks: dict[Key, NewMark] = {
            (notebook, cell): NewMark(
                points=own.manual_score,
                extra_credit=own.extra_credit or 0.0,
                comment=own.manual_comment or "",
            )
            for notebook, cells in self._retired.items()
            for cell, students in cells.items()
            if (own := students.get(student)) and not self._is_in_gradebook((notebook, cell))
        }
        unconfirmed = set()
        for key, is_comment, values in entered.rows.values():
            mark = marks.get(key, NewMark())
            if is_comment:
                marks[key] = structs.replace(mark, comment=values.comment or "")
            else:
                extra = values.extra_credit or 0.0
                marks[key] = structs.replace(mark, points=values.score, extra_credit=extra)
            if values.flagged and (*key, values.score) in outcome.old_marks:
                unconfirmed.add(key)
        attempts = {each.id: each for each in record.grade(name, student).work.submissions}
        for key, mark in marks.items():
            read = _marked_earlier(key, shown.id, outlines) if key in unconfirmed else shown.id
            if mark != NewMark():
                # An overruled test held for every attempt, so none overtakes the chosen one by it.
                question = outlines[shown.id].find(*key)
                overruled = read == shown.id and question and question.kind == "test"
                others = [each for each in attempts.values() if overruled and each.passed_over]
                given = [(each, key, mark) for each in (*others, attempts[read or shown.id])]
                add_marks(record, name, given, AUTHOR, on_this_work=read is not None)

    def _is_in_gradebook(self, key: Key) -> bool:
        """Whether a removed cell has come back, which makes its retired marks out of date."""
        proof = self._proof
        return bool(proof and key[1] in proof.points.get(key[0], ())) or any(
            (notebook.name, cell.grade_id) == key and cell.role == "answer"
            for notebook in self._assignment.notebooks
            for cell in notebook.cells
        )


def _marked_earlier(key: Key, shown: int, outlines: dict[int, Outline]) -> int | None:
    """The attempt that a mark was given to, if only one other answer can have been read."""
    now = outlines[shown].find(*key)
    others = {
        question.answer: attempt
        for attempt, outline in outlines.items()
        if attempt != shown and (question := outline.find(*key)) and question.answered
    }
    others.pop(now.answer if now else b"", None)
    return next(iter(others.values())) if len(others) == 1 else None


def _has_cells_of(result: Result, assignment: Assignment) -> bool:
    """Whether a result has today's questions, with today's tests and points."""
    if result.status == "ungradable":
        return True

    def read(notebook: str, cell: Cell) -> tuple[object, ...]:
        checked = cell.role == "test" and assignment.reference
        return notebook, cell.grade_id, cell.role == "test" and cell.code, checked or cell.points

    then = {read(notebook, each.cell) for notebook, each in result.graded_cells()}
    graded = ("test", "written", "task")
    return then == {
        read(n.name, c) for n in assignment.notebooks for c in n.cells if c.role in graded
    }
