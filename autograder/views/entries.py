"""Students' scores, marks and extensions in the gradebook.

We remember what we last wrote there, so any other value is a change by a person.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import timedelta

from msgspec import structs

from autograder import people
from autograder.course.entries import Entered, Entry, Manual
from autograder.course.gradebook import Book
from autograder.course.receipts import as_nbgrader_reads
from autograder.grades import Attempt, Extension, GivenMark, Key, StudentGrade, points_of
from autograder.model import UserError
from autograder.notebooks import code, read_notebook, rebuild
from autograder.record import Record
from autograder.record.marks import NewMark, add_marks
from autograder.record.record import ids_to_list
from autograder.record.settings import set_extension
from autograder.record.views import View, Written, read_views, save_views
from autograder.submissions.intake import stored, work_of
from autograder.views.submitted import timestamp_text

AUTHOR = "nbgrader"
_NOTHING = Manual()


def take_in(record: Record, book: Book, name: str, students: Collection[str] | None) -> None:
    views = read_views(record, name, students)
    known = {student: view.gradebook for student, view in views.items() if view.gradebook}
    watched = [row for written in known.values() for row in written.rows]
    changed = {
        student: entered
        for student, entered in book.entries(name).entered(ids_to_list(students), watched).items()
        if _has_changed(entered, known.get(student))
    }
    if not changed:
        return
    with record.writing():
        enrolled = people.everyone(record, ids_to_list(changed))
        grades = record.grades_of(name, changed.keys() & enrolled.keys())
        written = {}
        for student, grade in grades.items():
            # A team-mate's rows may have changed the same marks a moment ago.
            shared = any(len(grade.work.members[each.team]) > 1 for each in grade.attempts)
            now = record.grade(name, student) if shared else grade
            written[student] = _take(record, name, now, changed[student], known.get(student))
        if updates := {key: rows for key, rows in written.items() if rows != known.get(key)}:
            record.touch(name, updates)
            save_views(record, name, {key: {"gradebook": rows} for key, rows in updates.items()})


def remembered(entered: Entered, submission: int | None) -> Written:
    rows = {row: values for row, (_, _, values) in entered.rows.items() if values != _NOTHING}
    return Written(
        id=entered.id,
        submission=submission,
        extension=_seconds(entered.extension),
        # Marks with no submission are not remembered, so that they are taken in once there is one.
        rows=rows if submission else {},
    )


def write(
    record: Record,
    book: Book,
    name: str,
    grades: Mapping[str, StudentGrade],
    views: Mapping[str, View],
) -> None:
    """Give the gradebook these grades. Call `take_in` first, or a person's change is lost."""
    entries, shown = {}, {}
    for student, grade in grades.items():
        before = views[student].gradebook
        entry, shown[student] = _entry(grade, before.submission if before else None)
        if entry.scores is not None or entry.extension or before:
            entries[student] = entry
    rows = book.entries(name)
    rows.write(entries)
    written = {key: remembered(each, shown[key]) for key, each in rows.entered([*entries]).items()}
    updates = {
        key: {"gradebook": new} for key, new in written.items() if new != views[key].gradebook
    }
    if updates:
        book.after_commit(lambda: save_views(record, name, updates))


def _entry(grade: StudentGrade, before: int | None) -> tuple[Entry, int | None]:
    """What a student's rows should hold, and which submission they then show."""
    extension = _extension(grade)
    if (score := grade.score) is None:
        # Scores that stock nbgrader gave stay until we have our own.
        withdrawn = before is not None and grade.attempt(before) is None
        return Entry(afresh=withdrawn, extension=extension), None if withdrawn else before
    questions = score.run.outline.questions
    marks = {
        each.key: Manual(
            score=None if each.kind == "answer" else points_of(grade.policy, mark, each),
            extra_credit=mark.extra_credit or None,
            comment=mark.comment or None,
        )
        for each in questions
        if (mark := score.marks.get(each.key))
    }
    graded = score.run.outline.graded and not score.time_unreadable
    entry = Entry(
        afresh=before not in (None, score.attempt.id),
        timestamp=as_nbgrader_reads(timestamp_text(grade, score.attempt, readable=True) or ""),
        extension=extension,
        penalties=score.penalties,
        scores={each.key: each.score for each in questions if graded},
        blank={each.key for each in questions if graded and not each.answered},
        marks=marks,
    )
    return entry, score.attempt.id


def _extension(grade: StudentGrade) -> timedelta | None:
    """The student's extension as a length of time, which is all that nbgrader can store."""
    own, due = grade.work.extensions.get(grade.student), grade.policy.deadline.due
    if own and due:
        return own.after(due) - due or None
    return timedelta(seconds=own.seconds) if own and own.seconds else None


def _seconds(extension: timedelta | None) -> float | None:
    return extension.total_seconds() if extension else None


def _has_changed(entered: Entered, before: Written | None) -> bool:
    if before is None:
        return bool(entered.rows or entered.extension)
    return (
        before.id != entered.id
        or before.extension != _seconds(entered.extension)
        or any(before.rows.get(row, _NOTHING) != new for row, (_, _, new) in entered.rows.items())
    )


def _take(
    record: Record, name: str, grade: StudentGrade, entered: Entered, before: Written | None
) -> Written:
    """Add one student's changed extension and marks to the record. Returns what to remember."""
    ours = before if before and before.id == entered.id else None
    seconds = _seconds(entered.extension)
    if seconds not in (ours.extension if ours else None, _seconds(_extension(grade))):
        extension = Extension(seconds=seconds) if seconds else None
        set_extension(record, name, grade.student, extension, AUTHOR)

    shown = next((s for s in grade.work.submissions if ours and s.id == ours.submission), None)
    # Rows that we did not write, or have not yet noted as ours, show the attempt that counts.
    attempt = shown or (grade.score.attempt if grade.score else grade.counting)
    if attempt is None:
        doubtful = bool(ours and ours.flags_mean_earlier)
        return structs.replace(remembered(entered, None), flags_mean_earlier=doubtful)
    marks = _new_marks(grade, attempt, entered, ours.rows if ours and shown else {})
    earlier: set[Key] = set()
    if marks and not shown:
        first = not (before and before.submission)
        earlier = _of_earlier_work(record, name, grade, attempt, entered, first, marks)
        if ours and ours.flags_mean_earlier:
            earlier |= marks.keys() & {key for key, _, new in entered.rows.values() if new.flagged}
    for on_this_work, keys in ((True, marks.keys() - earlier), (False, earlier)):
        given = [(attempt, key, marks[key]) for key in sorted(keys)]
        add_marks(record, name, given, AUTHOR, on_this_work=on_this_work)
    return remembered(entered, attempt.id)


def _new_marks(
    grade: StudentGrade, attempt: Attempt, entered: Entered, before: Mapping[str, Manual]
) -> dict[Key, NewMark]:
    """Each mark with the fields that a person has changed, unless the record has it so already."""
    cells: dict[Key, list[tuple[bool, Manual, Manual]]] = defaultdict(list)
    for row, (key, is_comment, values) in entered.rows.items():
        cells[key].append((is_comment, before.get(row, _NOTHING), values))
    score = grade.score_of(attempt)
    marks = {}
    for key, rows in cells.items():
        # Setting nbgrader's `needs_manual_grade` changes nothing, but clearing it confirms a mark.
        if all(new in (old, structs.replace(old, flagged=True)) for _, old, new in rows):
            continue
        given = (score and score.marks.get(key)) or _latest(grade, attempt, key)
        question = score and score.run.outline.find(*key)
        mark = current = NewMark.like(given)
        points = points_of(grade.policy, given, question) if given and question else mark.points
        for is_comment, old, new in rows:
            if is_comment and (not given or new.comment != old.comment):
                mark = structs.replace(mark, comment=new.comment or "")
            if not is_comment and (not given or new.extra_credit != old.extra_credit):
                mark = structs.replace(mark, extra_credit=new.extra_credit or 0.0)
            if not is_comment and (not given or new.score != old.score) and new.score != points:
                # The reason for an earlier override of a test does not explain the new score.
                comment = "" if question and question.kind == "test" else mark.comment
                mark = structs.replace(mark, points=new.score, items=(), comment=comment)
        if mark != current:
            marks[key] = mark
    return marks


def _latest(grade: StudentGrade, attempt: Attempt, key: Key) -> GivenMark | None:
    own = (each for each in reversed(grade.work.marks) if each.submission == attempt.id)
    return next((each for each in own if (each.notebook, each.cell) == key), None)


def _of_earlier_work(
    record: Record,
    name: str,
    grade: StudentGrade,
    attempt: Attempt,
    entered: Entered,
    from_nbgrader: bool,
    keys: Collection[Key],
) -> set[Key]:
    """Which of these marks were given before the student handed in what the record has."""
    time = as_nbgrader_reads(timestamp_text(grade, attempt, readable=True) or "")
    earlier = set() if time == entered.timestamp else set(keys)
    if not from_nbgrader:
        return earlier
    # Stock nbgrader leaves in `autograded/` the notebook that the marker read.
    folder = record.course.folder("autograded", name, grade.student)
    with suppress(UserError, OSError):
        work = work_of(record, stored(record, attempt.id))
        for notebook in rebuild(record.assignment(name), work).notebooks:
            path = folder / f"{notebook.name}.ipynb"
            cells = read_notebook(path.read_bytes(), path.name).cells
            read = {cell.grade_id: code.tidy(cell.source) for cell in cells}
            same = {
                cell.grade_id: read[cell.grade_id] == code.tidy(cell.source)
                for cell in notebook.cells
                if cell.role in ("answer", "written") and cell.grade_id in read
            }
            for key in (each for each in keys if each[0] == notebook.name):
                if same.get(key[1], all(same.values())):
                    earlier.discard(key)
                else:
                    earlier.add(key)
    return earlier
