"""The instructor's page: what the class got wrong, and what needs a person."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil
from statistics import fmean, median

from markupsafe import Markup, escape

from autograder.model import Bars, Finding, Key
from autograder.reports.diagnosis import CellDiagnosis, CheckDiagnosis, Diagnosis
from autograder.reports.pages import points, render


@dataclass(eq=False, kw_only=True)
class Student:
    """Someone whose work is graded and up to date."""

    id: str
    name: str | None = None
    address: str | None = None  # where the name leads
    score: float | None
    penalty: float = 0.0
    scores: Mapping[Key, float | None]
    points: Mapping[Key, float]
    diagnosis: Diagnosis
    missed: Sequence[tuple[Key, str]] = ()  # what their marked answers lacked, by the rubric
    leaked: bool = False

    @cached_property
    def awaiting(self) -> int:
        return 0 if self.score is None else [*self.scores.values()].count(None)

    @cached_property
    def link(self) -> Markup:
        name = escape(self.name or self.id)
        return Markup(f'<a href="{escape(self.address)}">{name}</a>') if self.address else name


@dataclass
class Mistake:
    exercise: str
    example: Finding
    wordings: Counter[tuple[str, str | None]] = field(default_factory=Counter)
    students: dict[str, Student] = field(default_factory=dict)


@dataclass
class CheckTally:
    title: str
    statuses: Counter[str] = field(default_factory=Counter)
    faults: dict[str, Student] = field(default_factory=dict)
    fault: str | None = None  # the first one
    caption: str = ""
    measured: list[float] = field(default_factory=list)
    baselines: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def add(self, check: CheckDiagnosis, student: Student, waiting: bool) -> None:
        self.statuses[check.status] += 1
        if check.status == "fault" and waiting:
            self.faults[student.id] = student
            self.fault = self.fault or check.fault
        if chart := check.chart:
            self.caption = chart.caption
            for index, (label, value) in enumerate(chart.bars):
                (self.measured if index == chart.highlight else self.baselines[label]).append(value)

    @property
    def chart(self) -> Bars:
        """The class's scores on hidden data, beside what they were measured against."""
        spread = (("Class, lowest", min), ("Class, median", median), ("Class, highest", max))
        bars = [(label, median(values)) for label, values in self.baselines.items()]
        bars += [(label, summary(self.measured)) for label, summary in spread]
        return Bars(self.caption, tuple(bars), highlight=len(bars) - 2)


@dataclass
class ExerciseTally:
    title: str
    worth: dict[Key, float] = field(default_factory=dict)
    scores: defaultdict[Key, list[float]] = field(default_factory=lambda: defaultdict(list))
    lost: float = 0.0  # points, over all who have a score
    losers: set[str] = field(default_factory=set)
    blank: set[str] = field(default_factory=set)
    unmarked: list[Student] = field(default_factory=list)
    checks: dict[tuple[str, str], CheckTally] = field(default_factory=dict)
    mistakes: dict[str, Mistake] = field(default_factory=dict)  # by kind
    missed: Counter[str] = field(default_factory=Counter)

    @property
    def points(self) -> float:
        return sum(self.worth.values())

    @property
    def mean(self) -> float | None:
        """None until all are marked: blank answers get their zero first."""
        known = self.scores and not self.unmarked
        return sum(map(fmean, self.scores.values())) if known else None

    @property
    def commonest(self) -> list[Mistake]:
        return sorted(
            self.mistakes.values(), key=lambda m: (-len(m.students), not m.example.is_leak)
        )

    def add(self, cell: CellDiagnosis, student: Student) -> None:
        key = cell.notebook, cell.cell
        score, worth = student.scores.get(key), student.points.get(key, 0.0)
        self.worth[key] = worth
        if score is not None:
            self.scores[key].append(score)
            if score < worth:
                self.lost += worth - score
                self.losers.add(student.id)
        elif not cell.checks:
            self.unmarked.append(student)
        for check in cell.checks:
            if (tally := self.checks.get((cell.cell, check.name))) is None:
                tally = self.checks[cell.cell, check.name] = CheckTally(check.title)
            tally.add(check, student, score is None)
        # A blank answer is no mistake, and nor is one that a marker has given full marks.
        if not cell.attempted:
            self.blank.add(student.id)
        elif score is None or not score >= worth > 0:
            for finding in cell.findings:
                if (mistake := self.mistakes.get(finding.kind)) is None:
                    mistake = self.mistakes[finding.kind] = Mistake(self.title, finding)
                mistake.wordings[finding.message, finding.advice] += 1
                mistake.students[student.id] = student
                student.leaked |= finding.is_leak


def tally_exercises(students: Iterable[Student]) -> list[ExerciseTally]:
    tallies: dict[Key, ExerciseTally] = {}
    for student in students:
        for cell in student.diagnosis.cells if student.score is not None else ():
            if (tally := tallies.get((cell.notebook, cell.exercise))) is None:
                tally = tallies[cell.notebook, cell.exercise] = ExerciseTally(cell.title)
            tally.add(cell, student)
        for key, text in student.missed:
            if key in tallies:
                tallies[key].missed[text] += 1
    return list(tallies.values())


def histogram(scores: Sequence[float], out_of: float) -> list[tuple[str, int]]:
    """Counts in at most a dozen bands of a round width, each named by its lowest score."""
    top = max([out_of, *scores, 1.0])
    width = next((w for w in (0.25, 0.5, 1, 2, 5, 10, 20, 25, 50) if top / w < 12), ceil(top / 10))
    counts = Counter(int(score // width) for score in scores)
    return [(points(band * width), counts[band]) for band in range(int(top // width) + 1)]


def class_page(
    title: str,
    students: Sequence[Student],
    out_of: float,
    *,
    waiting: int = 0,
    links: Sequence[tuple[str, str]] = (),
    similar: Mapping[str, object] | None = None,
) -> str:
    """The class report. `waiting` students are left out, as their work has yet to be run."""
    exercises = tally_exercises(students)
    ranked = sorted((each for each in exercises if each.lost), key=lambda each: -each.lost)
    reteach = [(each, each.commonest[:2]) for each in ranked[:3]]
    told = {id(mistake) for _, mistakes in reteach for mistake in mistakes}
    others = (m for each in exercises for m in each.commonest if id(m) not in told)
    scores = [student.score for student in students if student.score is not None]
    return render(
        "class.html",
        assignment=title,
        links=links,
        similar=similar,
        students=students,
        roll=_roll(students),
        not_run=waiting,
        out_of=out_of,
        graded=len(scores),
        median=median(scores) if scores else None,
        histogram=histogram(scores, out_of),
        exercises=exercises,
        checks=[(each, check) for each in exercises for check in each.checks.values()],
        reteach=reteach,
        mistakes=sorted(others, key=lambda each: -len(each.students)),
        names=lambda people: Markup(", ".join([each.link for each in people])),
    )


def _roll(students: Iterable[Student]) -> Markup:
    """The rows of the table of students. A template would take several times as long."""
    rows = []
    for each in students:
        notes = [
            '<span class="tag leak">Ungradable</span>' * (each.score is None),
            '<span class="tag leak">Leak</span>' * each.leaked,
            f'<span class="tag">Late, −{points(each.penalty)}</span>' if each.penalty else "",
            f'<span class="quiet">{each.awaiting} to mark</span>' if each.awaiting else "",
        ]
        name = (
            f'{each.link} <span class="quiet">{escape(each.id)}</span>' if each.name else each.link
        )
        score = "–" if each.score is None else points(each.score)
        rows.append(f"<tr><td>{name}</td><td>{score}</td><td>{' '.join(notes)}</td></tr>")
    return Markup("\n".join(rows))
