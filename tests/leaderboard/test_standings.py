"""Which attempts enter, with teams, deadlines and regrades. The scores are supplied by the test."""

from datetime import timedelta

import numpy as np
import pytest

from autograder import people, times
from autograder.grades import Deadline, Extension
from autograder.leaderboard.boards import Board, Outcome, Rows, forget_faults, save_outcomes
from autograder.leaderboard.standings import standings_of
from autograder.record import settings
from autograder.submissions.intake import set_withdrawn
from benchmarks.leaderboard import measured
from tests.support.portal import Portal, words
from tests.support.workers import Remembering

OPEN = Board("ps1", "f", shown=True)
TRUTH, NOISE = np.random.default_rng(0).normal(size=(2, 200))


def scored(error):
    return Outcome("scored", "check", measured(TRUTH, TRUTH + error * NOISE, "mae"))


class Term(Portal):
    def enter(self, student, outcome):
        self.upload(student)
        self.score(outcome)

    def score(self, outcome, board=OPEN):
        record = self.services.record
        for final in (False, True):
            rows = Rows("ps1", "f" * final, final, record.assignment("ps1").fingerprint)
            save_outcomes(record, rows, {None: {"f": scored(1)}})
        for job in standings_of(record, board).jobs:
            save_outcomes(record, job.rows, {job.attempt.run.id: outcome})

    def table(self, board=OPEN):
        found = standings_of(self.services.record, board)
        entries = (*found.ranked, *found.unranked)
        return {"+".join(each.members): (each.rank, each.attempt, each.status) for each in entries}


@pytest.fixture
def term(tmp_path, pool):
    made = Term(tmp_path, Remembering(pool))
    made.services.start()
    yield made
    made.services.stop()


def test_the_ladder_keeps_the_best_and_forgets_what_is_withdrawn(term):
    record = term.services.record
    for outcome in (scored(3), scored(2), scored(4)):
        term.enter("ana", outcome)
    term.enter("ben", scored(2.5))
    assert term.table() == {"ana": (1, 2, "scored"), "ben": (2, 1, "entered")}
    term.enter("ben", Outcome("leak"))
    set_withdrawn(record, "ps1", record.grade("ps1", "ana").attempts[1], True, "dr")
    assert term.table() == {"ben": (1, 1, "leak"), "ana": (2, 1, "scored")}
    people.remove(record, people.find(record, "ben"), "dr")
    assert term.table() == {"ana": (1, 1, "scored")}


def test_late_work_enters_once_it_has_an_extension(term):
    record = term.services.record
    settings.set_deadline(record, "ps1", Deadline(due=times.now() - timedelta(1)), "dr")
    term.enter("ana", scored(1))
    assert term.table() == {"ana": (None, None, "late")}
    settings.extend(record, "ps1", "ana", Extension(seconds=3 * 86400), "dr")
    assert term.table() == {"ana": (None, None, "waiting")}
    term.score(scored(1))
    assert term.table() == {"ana": (1, 1, "entered")}


def test_a_team_is_one_entry(term):
    term.enter("ana", scored(1))
    people.enrol(term.services.record, {s: {"team_name": "Red"} for s in ("ana", "ben")}, "dr")
    term.enter("ben", scored(2))
    assert term.table() == {"ana+ben": (1, 2, "entered")}
    found = standings_of(term.services.record, OPEN)
    assert found.entry_of("ana") is found.entry_of("ben")
    term.rules(teams="individual")
    assert term.table() == {"ana": (1, 1, "entered"), "ben": (2, 1, "entered")}


def test_final_ranks_take_the_entry_as_it_stood_and_come_all_at_once(term):
    term.enter("ana", scored(1))
    term.enter("ben", scored(2))
    final = Board("ps1", "f", shown=True, closed=times.now())
    term.enter("ben", scored(0.5))
    term.enter("cy", scored(0.5))
    record = term.services.record
    ana, ben = standings_of(record, final).jobs
    save_outcomes(record, ana.rows, {ana.attempt.run.id: scored(3)})
    assert not standings_of(record, final).ready
    save_outcomes(record, ben.rows, {ben.attempt.run.id: Outcome("fault")})
    assert term.table(final) == {"ana": (1, 1, "entered"), "ben": (None, None, "fault")}
    forget_faults(record, final)
    term.score(scored(2), final)
    assert standings_of(record, final).ready
    assert term.table(final) == {"ben": (1, 1, "entered"), "ana": (2, 1, "entered")}


def test_an_edit_leaves_the_board_until_the_regrade(term):
    term.enter("ana", scored(1))
    with term.editing() as (_, cells):
        next(cell for cell in cells if cell.cell_type == "code").source += "\nedited = 1"
    term.services.stop()
    term.restart()
    term.services.start()
    assert term.table() == {"ana": (1, 1, "entered")}
    term.teacher.post("/teach/ps1/regrade")
    term.graded()
    assert term.table() == {"ana": (None, None, "waiting")}


def test_a_plain_assignment_cannot_have_one(term):
    page = "/teach/ps1/leaderboard"
    term.teacher.post(page, exercise="f", action="on")
    said = words(term.teacher.get(page))
    assert "has no exercise f that is scored on hidden data" in said
    assert "cannot have a leaderboard" in said
