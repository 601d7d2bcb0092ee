"""The instructor's page: what the class got wrong, and what needs a person."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from math import ceil, isfinite
from statistics import mean, median

from autograder.model import Bars, CheckResult, Finding, Grade
from autograder.reports.exercises import Exercise, exercises
from autograder.reports.pages import points, render


@dataclass(eq=False)
class Student:
    id: str
    name: str | None
    address: str | None
    score: float | None
    awaiting: int
    penalty: float
    message: str | None  # why it is ungradable
    repairs: tuple[str, ...]
    leaked: bool = False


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

    def add(self, check: CheckResult, student: Student, waiting: bool) -> None:
        self.statuses[check.status] += 1
        if check.status == "fault" and waiting:
            self.faults[student.id] = student
            self.fault = self.fault or check.fault
        # A leak's chart says what the leak cost, and is no score against a baseline.
        others = (each for each in check.findings if not each.is_leak)
        evidence = (*check.evidence, *(item for each in others for item in each.evidence))
        chart = next((e for e in evidence if isinstance(e, Bars) and e.highlight is not None), None)
        if chart:
            self.caption = chart.caption
            for index, (label, value) in enumerate(chart.bars):
                if isfinite(value):
                    (self.measured if index == chart.highlight else self.baselines[label]).append(
                        value
                    )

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
    points: float
    scores: list[float] = field(default_factory=list)
    blank: int = 0
    unmarked: list[Student] = field(default_factory=list)
    checks: dict[tuple[str | None, str], CheckTally] = field(default_factory=dict)

    @property
    def mean(self) -> float | None:
        """None until all are marked: blank answers get their zero first."""
        return mean(self.scores) if self.scores and not self.unmarked else None


class Cohort:
    """Running totals. Standings hold whole notebooks, so none is kept."""

    def __init__(self) -> None:
        self.students: list[Student] = []
        self.out_of = 0.0
        self.exercises: dict[tuple[str, str | None], ExerciseTally] = {}
        self.mistakes: dict[tuple[int, str], Mistake] = {}

    def add(self, grade: Grade, address: str | None) -> None:
        result = grade.result
        student = Student(
            id=result.student,
            name=grade.name,
            address=address,
            score=grade.score,
            awaiting=grade.awaiting,
            penalty=sum(grade.penalties.values()),
            message=result.message,
            repairs=result.repairs,
        )
        self.students.append(student)
        self.out_of = max(self.out_of, result.max_score)
        for notebook in result.notebooks:
            prefix = f"{notebook.name}: " if len(result.notebooks) > 1 else ""
            for exercise in filter(lambda each: each.graded, exercises(notebook)):
                tally = self.exercises.setdefault(
                    (notebook.name, exercise.graded[0].cell.grade_id),
                    ExerciseTally(prefix + exercise.title, exercise.points),
                )
                scores = [grade.cell_score(notebook.name, cell) for cell in exercise.graded]
                self._count(tally, exercise, scores, student)

    def _count(
        self, tally: ExerciseTally, exercise: Exercise, scores: list[float | None], student: Student
    ) -> None:
        tally.blank += not exercise.attempted
        if None not in scores:
            tally.scores.append(sum(filter(None, scores)))
        for cell, score in zip(exercise.graded, scores, strict=True):
            if score is None and not cell.checks:
                tally.unmarked.append(student)
            for check in cell.checks:
                key = (cell.cell.grade_id, check.name)
                tally.checks.setdefault(key, CheckTally(check.title)).add(
                    check, student, score is None
                )
            # A blank answer is no mistake, and nor is one that a marker has given full marks.
            if not exercise.attempted or (score is not None and score >= cell.cell.points > 0):
                continue
            for finding in cell.findings:
                new = Mistake(tally.title, finding)
                mistake = self.mistakes.setdefault((id(tally), finding.kind), new)
                mistake.wordings[finding.message, finding.advice] += 1
                mistake.students[student.id] = student
                student.leaked |= finding.is_leak


def histogram(scores: Sequence[float], out_of: float) -> list[tuple[str, int]]:
    """Counts in at most a dozen bands of a round width, each named by its lowest score."""
    top = max([out_of, *scores, 1.0])
    width = next((w for w in (0.25, 0.5, 1, 2, 5, 10, 20, 25, 50) if top / w < 12), ceil(top / 10))
    counts = Counter(int(score // width) for score in scores)
    return [(points(band * width), counts[band]) for band in range(int(top // width) + 1)]


def class_page(
    assignment: str,
    grades: Iterable[Grade],
    address: Callable[[Grade], str | None] = lambda grade: None,
    links: Sequence[tuple[str, str]] = (),
) -> str:
    """The class report. `address` says where a student's name should lead."""
    cohort = Cohort()
    for grade in grades:
        cohort.add(grade, address(grade))
    scores = [student.score for student in cohort.students if student.score is not None]
    return render(
        "class.html",
        assignment=assignment,
        links=links,
        students=cohort.students,
        out_of=cohort.out_of,
        graded=len(scores),
        median=median(scores) if scores else None,
        histogram=histogram(scores, cohort.out_of),
        exercises=list(cohort.exercises.values()),
        checks=[(e, check) for e in cohort.exercises.values() for check in e.checks.values()],
        mistakes=sorted(
            cohort.mistakes.values(), key=lambda m: (-len(m.students), not m.example.is_leak)
        ),
    )
