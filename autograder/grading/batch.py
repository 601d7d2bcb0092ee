"""Grade a class: take in its work, run what needs it, and publish the results as they arrive."""

import logging
import time
from collections.abc import Callable, Iterable
from contextlib import closing

from autograder import people, times, views
from autograder.grades import StudentGrade
from autograder.grading import runs
from autograder.grading.preflight import has_passed
from autograder.grading.queue import GradingQueue
from autograder.grading.summary import Summary, summarise
from autograder.judge.transcript import forget_transcripts
from autograder.model import UserError
from autograder.record import Record
from autograder.record.rubrics import take_in_lesson
from autograder.submissions.handouts import no_longer_held
from autograder.workers import Workers

log = logging.getLogger(__name__)
# Submissions in flight: enough that no worker waits for us, and few enough to hold in memory.
WINDOW_PER_JOB = 4
PUBLISH_SECONDS = 2  # several students at once cost little more than one
ZONE_NEEDED = (
    "Moodle does not give the time zone of its times, and {student}'s late penalty for {name} "
    "depends on it. Import with the zone of your Moodle profile, as in `--timezone Europe/Madrid`."
)


def grade_class(
    record: Record,
    name: str,
    workers: Workers,
    *,
    students: Iterable[str] | None = None,
    force: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Summary]:
    """Grade these students, or all, and return a summary of each, in order of id.

    `force` also runs submissions that are up to date, and reuses nothing of their earlier runs.
    `on_progress` gets the number of runs that are done, and their total.
    """
    assignment, since = record.assignment(name), times.now()
    if force:
        forget_transcripts(assignment)
    with closing(
        GradingQueue(record, workers, window=lambda jobs: WINDOW_PER_JOB * jobs, pauses=False)
    ) as queue:
        if not has_passed(record, assignment, here=False):
            queue.prove(assignment)  # while the folders are read
        chosen = Chosen(record, name, students)
        runs.drop_needless(record, name, record.grades(name).values())
        environment = assignment.environment
        due = [
            a
            for g in chosen.grades()
            for a in runs.attempts_to_regrade(g, environment, force=force)
        ] + no_longer_held(record, name, chosen.grades())
        while True:
            runs.enqueue(record, name, due, regrade=True)
            _drain(record, name, queue, chosen, on_progress)
            views.publish(record, name, chosen.ids(), check=True)
            # Work that was replaced while it ran has just been taken in.
            due = [each for g in chosen.grades() for each in g.candidates if each.run is None]
            if not due:
                break
    if reference := has_passed(record, assignment, here=False):
        for warning in reference.warnings:
            log.warning("%s", warning)
    return summarise(record, name, chosen.grades(), chosen.refused, since)


def refresh_class(
    record: Record, name: str, *, students: Iterable[str] | None = None
) -> list[Summary]:
    """Show today's marks and penalties with the stored results. Nothing is run."""
    chosen = Chosen(record, name, students)
    views.publish(record, name, chosen.ids(), check=True)
    grades = chosen.grades()
    if missing := ", ".join(each.student for each in grades if not each.score):
        message = f"The work of {missing} is not graded yet. Run `autograder grade {name}`."
        if not any(each.score for each in grades):
            raise UserError(message)
        log.warning("%s", message)
    return summarise(record, name, grades, {}, None)


def require_zone(name: str, grades: Iterable[StudentGrade]) -> None:
    for grade in grades:
        if grade.needs_zone:
            raise UserError(ZONE_NEEDED.format(student=grade.student, name=name))


class Chosen:
    """The students whom a command is for, once what is new in the views has been taken in."""

    def __init__(self, record: Record, name: str, students: Iterable[str] | None = None) -> None:
        assignment = record.assignment(name)  # or a fault in it would pass for stale grades
        self._record, self._name = record, name
        self.refused = views.take_in(record, name)
        take_in_lesson(record, assignment)
        self._named = None
        if students is not None:
            known, typed = record.grades(name), set(students)
            self.refused = {key: why for key, why in self.refused.items() if key in typed}
            self._named = {people.match_id(each, known) for each in typed}
            if absent := self._named - {*self.ids(), *self.refused}:
                folder = record.course.folder("submitted", name, min(absent))
                raise UserError(f"There is no submission in {folder}. Check the student's id.")
        require_zone(name, self.grades())

    def grades(self) -> list[StudentGrade]:
        """Of those who have handed in."""
        includes = self._record.course.includes
        return [
            grade
            for student, grade in self._record.grades(self._name).items()
            if grade.attempts and includes(student)
            if self._named is None or student in self._named
        ]

    def ids(self) -> list[str]:
        return [grade.student for grade in self.grades()]


def _drain(
    record: Record,
    name: str,
    queue: GradingQueue,
    chosen: Chosen,
    on_progress: Callable[[int, int], None],
) -> None:
    """Returns when the chosen students' runs are done, whether by this process or by another."""
    students = chosen.ids()
    theirs = {attempt.id for grade in chosen.grades() for attempt in grade.attempts}

    def still_queued() -> list[runs.Queued]:
        return [run for run in runs.queued(record, name) if run.submission in theirs]

    waiting = still_queued()
    total, published_at = len(waiting), time.monotonic()
    while waiting or queue.busy:
        saved = set(queue.step(waiting[:1000], 0.25))
        waiting = [run for run in waiting if run not in saved] if saved else still_queued()
        on_progress(total - len(waiting), total)
        if saved and waiting and time.monotonic() > published_at + PUBLISH_SECONDS:
            queue.start(waiting[:1000])  # the workers go on meanwhile
            unfinished = {run.by for run in waiting}
            views.publish(record, name, set(students) - unfinished)
            published_at = time.monotonic()
