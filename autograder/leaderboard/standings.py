"""Who stands where on a leaderboard, worked out from the attempts and their scores."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from autograder.grades import Attempt, StudentGrade, lateness
from autograder.leaderboard.boards import Board, Outcome, Rows, read_outcomes, read_solutions
from autograder.leaderboard.pseudonyms import pseudonym
from autograder.leaderboard.ranking import climbs, merit, shared_ranks
from autograder.model import Measurement
from autograder.record import Record

# What became of an attempt. Students read these, so none may depend on the hidden rows' values.
NOTES = {
    "entered": "Attempt {} is on the board.",
    "scored": "Attempt {} does not beat the one on the board by more than noise.",
    "leak": "Attempt {} has a leak, so it is not ranked. Its report says where.",
    "untested": "Attempt {} could not be tested in full, so it is not ranked.",
    "failed": "Attempt {} gave no predictions that could be scored, so it is not ranked.",
    "fault": "Attempt {} could not be scored through a fault of ours. The instructor can retry it.",
    "late": "Attempt {} came after the deadline, so it is not ranked.",
    "ungraded": "Attempt {} has not been graded yet.",
    "stale": "Attempt {} waits for a regrade, because the assignment has changed.",
    "waiting": "Attempt {} is waiting to be scored for the board.",
}


class Job(NamedTuple):
    """An attempt that is still to be scored."""

    rows: Rows
    grade: StudentGrade
    attempt: Attempt


@dataclass
class Entry:
    pseudonym: str
    members: tuple[str, ...]
    status: str = "ungraded"  # a key of `NOTES`
    about: int = 0  # the number of the attempt that `status` is about
    attempt: int | None = None  # the number of the one that is ranked
    measurement: Measurement | None = None
    rank: int | None = None

    @property
    def note(self) -> str:
        return NOTES[self.status].format(self.about)


@dataclass
class Standings:
    board: Board
    marks: Measurement | None  # the solutions', which has the baseline's and the reference's score
    ranked: list[Entry] = field(default_factory=list)  # the best first
    unranked: list[Entry] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)  # the most urgent first
    by_student: dict[str, Entry] = field(default_factory=dict)

    @property
    def ready(self) -> bool:
        """Final ranks are shown all at once."""
        return self.marks is not None and not (self.board.closed and self.jobs)

    def entry_of(self, student: str) -> Entry | None:
        """The latest team's, if she has been in several."""
        return self.by_student.get(student)

    def rows(self) -> list[tuple[str, str, Entry | None]]:
        """Each entry's name and score, with the two marks in their places. A tie beats no mark."""
        if not (marks := self.marks):
            return []
        rows: list[tuple[str, float, Entry | None]] = [
            ("Reference", marks.reference, None),
            ("Baseline", marks.baseline, None),
            *((e.pseudonym, e.measurement.score, e) for e in self.ranked if e.measurement),
        ]
        rows.sort(key=lambda row: row[1], reverse=marks.higher_is_better)
        return [(label, shown_score(score), entry) for label, score, entry in rows]


def shown_score(score: float) -> str:
    """Three digits, as in a report: more would only carry what a student's code passes on."""
    rounded = float(f"{score:.3g}")
    return f"{rounded:,.0f}" if 100 <= abs(rounded) < 1e9 else f"{rounded:#.3g}"


def standings_of(record: Record, board: Board) -> Standings:
    name, exercise = board.assignment, board.exercise
    grades, current = record.grades(name), record.assignment(name).fingerprint
    # An edit leaves the board as it was, until most of the class has been graded again.
    runs = (each.counting.run for each in grades.values() if each.counting)
    versions = Counter(run.fingerprint for run in runs if run)
    version = max([current, *versions], key=versions.__getitem__)
    if not (marks := solutions_on(record, board, version)):
        marks = solutions_on(record, board, version := current)
    open_, final = (Rows(name, exercise, last, version) for last in (False, True))
    outcomes = read_outcomes(record, open_)
    finals = read_outcomes(record, final) if board.closed else {}
    found = Standings(board, marks.measurement if marks else None)
    secret = record.course.state.secret
    jobs: list[tuple[int, Job]] = []

    for members, grade, attempts, students in _teams(grades, board):
        entry = Entry(pseudonym(secret, name, exercise, members), members)
        found.by_student |= dict.fromkeys(students, entry)
        best, waiting = None, []
        for number, attempt in attempts:
            entry.about, outcome = number, outcomes.get(attempt.run.id) if attempt.run else None
            if _is_late(grade, members, attempt):
                entry.status = "late"
            elif attempt.run is None:
                entry.status = "ungraded"
            elif outcome is None:
                runnable = attempt.run.fingerprint == version == current
                entry.status = "waiting" if runnable else "stale"
                waiting += [Job(open_, grade, attempt)] * runnable
            # The Ladder takes the attempts in order, so that no score is shown and then taken back.
            elif waiting and outcome.measurement:
                entry.status = "waiting"
            elif outcome.measurement and climbs(entry.measurement, outcome.measurement):
                best, entry.status = attempt, "entered"
                entry.attempt, entry.measurement = number, outcome.measurement
            else:
                entry.status = outcome.status
        if board.closed and best and best.run:
            last = finals.get(best.run.id)
            entry.measurement = last.measurement if last else None
            if last is None and not waiting and version == current:
                waiting.append(Job(final, grade, best))
            if not entry.measurement:
                entry.status = last.status if last else "waiting" if waiting else "stale"
                entry.about, entry.attempt = entry.attempt or 0, None
        jobs += enumerate(waiting)
        (found.ranked if entry.measurement else found.unranked).append(entry)

    found.jobs = [job for _, job in sorted(jobs, key=lambda each: each[0])]  # teams take turns
    measured = [(e.measurement, e) for e in found.ranked if e.measurement]
    # Never in the order of the students' ids, which would tell who is who.
    measured.sort(key=lambda each: (-merit(each[0]), each[1].pseudonym))
    found.ranked = [entry for _, entry in measured]
    for entry, rank in zip(found.ranked, shared_ranks([m for m, _ in measured]), strict=True):
        entry.rank = rank
    return found


def solutions_on(record: Record, board: Board, fingerprint: str) -> Outcome | None:
    """What the instructor's solution scored on the rows that the board now ranks by."""
    final = board.closed is not None
    rows = Rows(board.assignment, board.exercise if final else "", final, fingerprint)
    return (read_solutions(record, rows) or {}).get(board.exercise)


def _teams(
    grades: Mapping[str, StudentGrade], board: Board
) -> Iterator[tuple[tuple[str, ...], StudentGrade, list[tuple[int, Attempt]], list[str]]]:
    """Each student's latest team, with its numbered attempts and all whose latest team it is."""
    teams: dict[tuple[str, ...], tuple[StudentGrade, list[tuple[int, Attempt]], list[str]]] = {}
    for student, grade in grades.items():
        attempts = [
            (tuple(sorted(lateness.sharers(grade.policy, grade.work, each))), number, each)
            for number, each in enumerate(grade.attempts, 1)
            if board.closed is None or each.taken <= board.closed
        ]
        if attempts:
            members = attempts[-1][0]
            theirs = [(number, each) for team, number, each in attempts if team == members]
            teams.setdefault(members, (grade, theirs, []))[2].append(student)
    return ((members, *rest) for members, rest in teams.items())


def _is_late(grade: StudentGrade, members: tuple[str, ...], attempt: Attempt) -> bool:
    due, received = lateness.due_for(grade.policy, grade.work, members), grade.received(attempt)
    if due and received:
        return received > due
    return attempt.timing.flagged_late or bool(due and attempt.timing.unreadable)
