"""Read an assignment's submissions and solutions for comparison."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import jupytext
from msgspec import structs

from autograder import people
from autograder.course.fingerprint import BUNDLED
from autograder.digests import digest
from autograder.grades import Attempt
from autograder.grades.lateness import sharers
from autograder.model import Assignment, Cell, Submission, Ungradable
from autograder.notebooks import code, read_notebook, rebuild
from autograder.notebooks.document import Allowance
from autograder.notebooks.folder import is_clutter
from autograder.notebooks.matching import ANSWERS
from autograder.notebooks.rubric import without_items
from autograder.record import Record
from autograder.similarity.parts import (
    FILES,
    MAX_TEXT,
    OTHER,
    Handout,
    Part,
    question_of,
    written_parts,
)
from autograder.submissions.handouts import Holders, handout_of
from autograder.submissions.intake import stored, work_of

MAX_ATTEMPTS = 10  # of one student: the one that counts, the first, and the latest

Solution = Literal["instructor", "published"]


class Authors(NamedTuple):
    """A student or a team, with what they handed in."""

    people: tuple[str, ...]
    circle: frozenset[str]  # has something in common with that of any team-mate
    attempts: dict[Attempt, int]  # with their numbers, the one that counts first


class Reading(NamedTuple):
    handout: Handout  # the one that the work was done on
    parts: list[Part]
    solution: list[Part]  # of that handout, if it is a personal one


def authors_of(record: Record, name: str) -> list[Authors]:
    everyone = people.everyone(record)
    found: dict[tuple[str, ...], Authors] = {}
    for student, grade in record.grades(name).items():
        if not everyone[student].is_student or not record.course.includes(student):
            continue
        teams = {each: sharers(grade.policy, grade.work, each) for each in grade.attempts}
        circle = {person for team in teams.values() for person in team}
        if grade.policy.rules.teams == "shared" and everyone[student].team_name:
            circle.add(f"/{everyone[student].team_name}")
        for team in dict.fromkeys(teams.values()):
            own = [each for each in grade.attempts if teams[each] == team]
            ordered = [*(each for each in own if each == grade.counting), own[0], *own[::-1]]
            chosen = [*dict.fromkeys(ordered)][:MAX_ATTEMPTS]
            key = tuple(sorted(team))
            known = found.get(key) or Authors(
                key, frozenset(), {a: grade.number(a) for a in chosen}
            )
            found[key] = known._replace(circle=known.circle | circle)
    return [found[key] for key in sorted(found)]


class Reader:
    def __init__(self, record: Record, name: str) -> None:
        self._record = record
        self.assignment = assignment = record.assignment(name)
        self.holders = Holders(record, name) if assignment.template else None
        release = record.course.folder("release", name)
        own = _read_files(assignment.own_files.items())
        # nbgrader releases such a file as it is, unless the instructor has put a stub in its place.
        stubs = own | _read_files((path, release / path) for path in own)
        self._solved = {path: data for path, data in own.items() if data != stubs[path]}
        self._given = _read_files(assignment.supplied.items()) | stubs
        self._earlier = [text for each in assignment.mends.values() for text in each]
        self.handout = Handout(assignment.notebooks, self._given, self._earlier)
        texts = [[(c.source, c.code) for c in each.cells] for each in assignment.notebooks]
        self.version = digest(assignment.fingerprint, texts, self._given, self._earlier)

    def attempt(self, attempt: Attempt, authors: Authors) -> Reading:
        """Raises `Ungradable` if none of it can be read."""
        found = stored(self._record, attempt.id)
        work, dealt, handout, own = work_of(self._record, found), self.assignment, self.handout, []
        if self.holders:
            work = structs.replace(work, handouts=self.holders.allowed(authors.people))
            dealt = handout_of(self._record, dealt.name, work)
            handout = Handout(dealt.notebooks, self._given, self._earlier)
            own = written_parts(dealt.notebooks, self._solved)
        try:
            notebooks, files, _ = rebuild(dealt, work)
        except Ungradable as error:
            if not (parts := _whatever_there_is(work)):
                raise Ungradable(found.problem or str(error)) from None
            return Reading(handout, parts, own)
        return Reading(handout, written_parts(notebooks, files), own)

    def solutions(self) -> dict[Solution, list[Part]]:
        """Those that are the same for everyone. Of personal handouts, that is the sample's."""
        ours = written_parts(self.assignment.notebooks, self._solved)
        if self.holders:
            return {"published": ours}
        return {"instructor": ours, "published": _published(self.assignment)}


def _read_files(paths: Iterable[tuple[str, Path]]) -> dict[str, bytes]:
    files = {}
    for name, path in paths:
        for each in path.rglob("*") if path.is_dir() else [path]:
            if each.name.lower().endswith(FILES) and each.is_file():
                with each.open("rb") as file:
                    files[(name / each.relative_to(path)).as_posix()] = file.read(4 * MAX_TEXT)
    return files


def _whatever_there_is(work: Submission) -> list[Part]:
    """Work that cannot be graded may still have been copied, or copied from."""
    files = {path: data for path, data in work.files.items() if not is_clutter(path)}
    parts, allowance = written_parts((), files), Allowance()
    for path in sorted(each for each in files if each.lower().endswith(".ipynb")):
        with suppress(Ungradable):
            for cell in read_notebook(files[path], path, allowance).cells:
                question = cell.grade_id if cell.role in ANSWERS and cell.grade_id else OTHER
                parts.append(Part(question, cell.cell_type == "code", cell.source, path))
    return parts


def _published(assignment: Assignment) -> list[Part]:
    """The bundled labs' answers to these questions, whatever has become of the instructor's."""
    asked = {}
    for notebook in assignment.notebooks:
        for cell in (each for each in notebook.cells if each.role in ANSWERS):
            for name in (cell.grade_id or "", *code.defines(cell.source)):
                asked[name] = question_of(cell, notebook, assignment.notebooks)
    lessons = sorted(BUNDLED.glob("reference/*/lesson.py"))
    parts: dict[str, Part] = {}
    for lesson in sorted(lessons, key=lambda each: each.parent.name != assignment.name):
        for name, cell in _answers_in(lesson, [*asked]):
            is_code = cell.cell_type == "code"
            parts.setdefault(name, Part(asked[name], is_code, without_items(cell)))
    return [*parts.values()]


def _answers_in(lesson: Path, names: Sequence[str]) -> Iterator[tuple[str, Cell]]:
    text = lesson.read_text(encoding="utf-8")
    if any(f'{kind}="{name}"' in text for name in names for kind in ("answer", "written")):
        for cell in jupytext.reads(text, fmt="py:percent").cells:
            if (name := cell.metadata.get("answer") or cell.metadata.get("written")) in names:
                yield name, Cell(cell_type=cell.cell_type, role="written", source=cell.source)
