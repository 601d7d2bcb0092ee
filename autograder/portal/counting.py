"""Which attempt counts. That one is in `submitted/`, the gradebook and `feedback/`."""

from autograder.course import Course
from autograder.course.entries import Entry
from autograder.course.rules import read_rules
from autograder.grading.inbox import Inbox
from autograder.grading.placing import place_submission
from autograder.grading.store import Record
from autograder.model import Grade
from autograder.portal.attempts import Attempt, Outcome
from autograder.portal.site import Site


def settle(site: Site, name: str, student: str, fresh: Attempt | None = None) -> None:
    """Place and publish the attempt that counts. `fresh` has just been graded. Repeatable."""
    with site.course.state.lock(f"settle/{name}/{student}"):
        attempts = site.attempts.of(name, student)
        if not attempts:
            return
        chosen = attempts[-1]
        if site.rules(name).counts == "best" and len(attempts) > 1:
            if (best := _best(site, attempts)) is None:
                return
            chosen = best
        # Only when the choice changes: what an instructor has put there since is left alone.
        if not chosen.placed:
            files = {key: path.read_bytes() for key, path in site.attempts.files(chosen).items()}
            place_submission(site.course, name, student, files, chosen.time)
            site.attempts.note_placed(chosen)
        if outcome := site.attempts.outcome(chosen):
            _publish(site, chosen, outcome, again=fresh is not None and fresh.id == chosen.id)


def settle_class(site: Site, name: str) -> None:
    for student in site.attempts.with_a_choice(name):
        settle(site, name, student)


def settle_best(course: Course, name: str) -> None:
    """For commands: a mark or a deadline can change the best attempt while no server runs."""
    if read_rules(course.state, name).counts == "best":
        settle_class(Site(course), name)


def _publish(site: Site, attempt: Attempt, outcome: Outcome, again: bool) -> None:
    ledger, assignment = site.ledger(attempt.assignment), site.assignment(attempt.assignment)
    inbox = Inbox(site.course, assignment)
    there = inbox.read(attempt.student)
    record = ledger.store.load(Record, attempt.student)
    published = record and (record.digest, record.receipt) == (there.digest, there.receipt)
    if published and not again:
        return
    if outcome.fingerprint != assignment.fingerprint:
        site.attempts.run_again(attempt)
    elif outcome.digest == there.digest:
        ledger.publish(assignment, there, outcome.result, final=outcome.final)


def _best(site: Site, attempts: list[Attempt]) -> Attempt | None:
    """The highest score after its own late penalty. None while scores cannot be compared."""
    name, student = attempts[0].assignment, attempts[0].student
    graded = [(each, outcome) for each in attempts if (outcome := site.attempts.outcome(each))]
    record = site.ledger(name).store.load(Record, student)
    checks = {outcome.fingerprint for _, outcome in graded}
    if len(checks | ({record.fingerprint} if record else set())) > 1:
        today = site.assignment(name).fingerprint
        stale = [each for each, outcome in graded if outcome.fingerprint != today]
        for each in stale:
            if not each.waiting:
                site.attempts.run_again(each)
        if stale:
            return None
    gradebook = site.course.gradebook
    entry = gradebook.entries(name, student).get(student)

    def rank(pair: tuple[Attempt, Outcome]) -> tuple[bool, float, int, int]:
        attempt, result = pair[0], pair[1].result
        standing = gradebook.standing(entry, result, attempt.time)
        cells = list(result.graded_cells())
        # An attempt that may be the best but for a fault of ours must come before the instructor.
        doubt = sum(
            cell.cell.points
            for notebook, cell in cells
            if cell.cell.role == "test" and standing.cell_score(notebook, cell) is None
        )
        written = sum(cell.cell.role == "written" and cell.cell.answered for _, cell in cells)
        score = round((standing.score or 0.0) + doubt, 6)
        return result.status == "graded", score, written, attempt.id

    return max(graded, key=rank)[0] if graded else None


def standings_of(site: Site, attempts: list[Attempt]) -> dict[int, tuple[Grade, bool]]:
    """One student's graded attempts by id, each with whether it counts. Only that one has marks."""
    if not attempts:
        return {}
    name, student = attempts[0].assignment, attempts[0].student
    gradebook = site.course.gradebook
    entry = gradebook.entries(name, student).get(student)
    record = site.ledger(name).store.load(Record, student)
    found = {}
    for attempt in attempts:
        if not (outcome := site.attempts.outcome(attempt)):
            continue
        if attempt.placed and record and record.digest == outcome.digest:
            time = record.receipt.submitted_at
            found[attempt.id] = gradebook.standing(entry, record.result, time), True
        else:
            unmarked = entry and Entry(entry.submission)
            found[attempt.id] = gradebook.standing(unmarked, outcome.result, attempt.time), False
    return found
