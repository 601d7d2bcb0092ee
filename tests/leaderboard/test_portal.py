"""Leaderboards through the portal and the command, with real sandboxes."""

import json
from io import BytesIO
from uuid import uuid4

import pytest
from bs4 import BeautifulSoup

from autograder import times
from autograder.grading import runs
from autograder.leaderboard.boards import board_of
from autograder.leaderboard.scoring import score_waiting
from autograder.leaderboard.settings import change_board
from autograder.leaderboard.standings import standings_of
from autograder.model import UserError
from autograder.opening import open_record
from autograder.people.links import invite
from autograder.portal.app import create_app
from autograder.portal.services import Services
from autograder.record.settings import set_opening
from tests.support.browser import fits_a_phone
from tests.support.contest import FORECAST, MODELS, ContestCourse
from tests.support.portal import Visitor, until, words

pytestmark = pytest.mark.slow
BOARD, MANAGE = "/assignments/baskets/leaderboard", "/teach/baskets/leaderboard"


class Contest(ContestCourse):
    def __init__(self, root, pool):
        super().__init__(root)
        self.record = open_record(root)
        set_opening(self.record, "baskets", times.now(), "dr")
        self.services = Services(self.record, pool)
        self.app = create_app(self.services)
        self.teacher = self.visitor("teacher", "instructor")

    def visitor(self, person, role=None):
        visitor = Visitor(self.app.test_client())
        visitor.get(invite(self.record, [person], "http://localhost", "dr", role)[person])
        return visitor

    def upload(self, student, *entry):
        files = BytesIO(self.entry(*entry)), "baskets.ipynb"
        reply = self.visitor(student).post("/assignments/baskets", nonce=uuid4().hex, files=files)
        assert reply.status_code == 303
        until(lambda: not runs.queued(self.record), 600)

    def switch(self, exercise, action):
        assert self.teacher.post(MANAGE, exercise=exercise, action=action).status_code == 303
        return self.settled(exercise)

    def settled(self, exercise):
        board = board_of(self.record, "baskets", exercise)
        until(lambda: not (board.shown and self.services.boards.standings(board).jobs), 600)
        return self.services.boards.standings(board)

    def grades(self):
        grades = self.record.grades("baskets").items()
        return {student: (each.final, each.score.run.id) for student, each in grades}


@pytest.fixture(scope="module")
def contest(tmp_path_factory, pool):
    """Graded first, and then both boards are switched on."""
    made = Contest(tmp_path_factory.mktemp("contest"), pool)
    made.services.start()
    try:
        made.upload("anabel", "good", 50)
        made.upload("benedict", "also good", 50.01)
        made.upload("cyrus", "weak", 70)
        made.upload("delia", "leaky", 50)
        made.upload("edmund", "broken", 500)
        made.before = made.grades()
        made.off = [made.visitor("anabel").get(page) for page in ("/assignments/baskets", BOARD)]
        for exercise in ("model", "forecast"):
            made.switch(exercise, "on")
        yield made
    finally:
        made.services.stop()


def ranks(found):
    return {entry.members[0]: entry.rank for entry in found.ranked}


def test_it_is_off_until_it_is_switched_on(contest):
    assert "leaderboard" not in contest.off[0].text
    assert "The leaderboard is off." in words(contest.off[1])
    assert BOARD in contest.visitor("anabel").get("/assignments/baskets").text


def test_work_that_was_graded_before_is_ranked(contest):
    models, forecasts = contest.settled("model"), contest.settled("forecast")
    assert ranks(models) == {"anabel": 1, "benedict": 1, "cyrus": 3}
    unranked = {entry.members[0]: entry.status for entry in models.unranked}
    assert unranked == {"delia": "leak", "edmund": "untested"}
    assert ranks(forecasts) == {"anabel": 1, "benedict": 1, "delia": 1, "cyrus": 4, "edmund": 5}
    assert models.marks.baseline < 0.6 < 0.85 < models.marks.reference
    assert forecasts.marks.reference < forecasts.marks.baseline
    assert contest.grades() == contest.before


def test_students_see_pseudonyms_and_only_their_own_note(contest):
    page = contest.visitor("cyrus").get(BOARD)
    own = contest.settled("model").entry_of("cyrus")
    assert f"You are {own.pseudonym}, at rank 3 among 3" in words(page)
    assert not [name for name in ("anabel", "benedict", "delia", "leak") if name in words(page)]
    assert "anabel" not in page.text
    assert own.pseudonym != contest.settled("forecast").entry_of("cyrus").pseudonym
    assert "Attempt 1 has a leak" in words(contest.visitor("delia").get(BOARD))
    assert "delia: Attempt 1 has a leak" in words(contest.teacher.get(MANAGE))
    table = BeautifulSoup(page.text, "html.parser").select("table")[1]
    labels = [each.text for each in table.select("tbody th")]
    assert labels[-2:] == [f"{own.pseudonym} (you)", "Baseline"]
    assert "Reference" in labels


def test_held_feedback_hides_it(contest):
    contest.teacher.submit("/teach/baskets", "/rules", feedback="held")
    try:
        page = contest.visitor("cyrus").get(BOARD)
        assert "when your instructor releases" in words(page)
        assert "<table" not in page.text
        assert "cyrus" in words(contest.teacher.get(MANAGE))
    finally:
        contest.teacher.submit("/teach/baskets", "/rules", feedback="immediate")


def test_the_page_is_accessible(contest, page):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    for reply in (contest.visitor("cyrus").get(BOARD), contest.teacher.get(MANAGE)):
        page.set_content(reply.text)
        assert page.get_by_role("img", name="The accuracy of each entry").count() == 1
        assert axe.run(page).response["violations"] == []
        assert fits_a_phone(page)


def test_final_ranks_come_from_other_rows_and_can_be_reopened(contest):
    before = contest.settled("model")
    try:
        final = contest.switch("model", "final")
        assert ranks(final) == ranks(before)
        assert final.marks.jackknife != before.marks.jackknife
        assert final.marks.rows == 1500
        assert "that no report has used" in words(contest.visitor("cyrus").get(BOARD))
        printed = contest.cli("leaderboard", "baskets", "model", "--json").stdout
        [board] = json.loads(printed)["leaderboards"]
        assert board["final"]
        assert [each["rank"] for each in board["entries"]] == [1, 1, 3, None, None]
    finally:
        reopened = contest.switch("model", "reopen")
    assert reopened.rows() == before.rows()
    assert contest.grades() == contest.before


def test_the_command_says_what_to_choose(contest):
    for arguments, said in [
        (["--off"], "Name the exercise too: one of forecast, model"),
        (["modle", "--on"], "Choose one of: model, forecast"),
        (["--on", "--off"], "only one of"),
    ]:
        with pytest.raises(UserError, match=said):
            contest.cli("leaderboard", "baskets", *arguments)
    assert "cyrus (attempt 1)" in contest.cli("leaderboard", "baskets").stdout


def graded(course, pool, **models):
    from autograder.grading.batch import grade_class

    for student, model in models.items():
        course.hand_in(student, model=MODELS[model], forecast=FORECAST.format(50))
    record = open_record(course.root)
    grade_class(record, "baskets", pool)
    return record


def test_students_with_their_own_data_are_ranked_on_the_same_rows(tmp_path, pool):
    course = ContestCourse(tmp_path)
    course.append("checks.py", "\nPER_STUDENT = True\n")
    record = graded(course, pool, ana="good", ben="good")
    board = change_board(record, "baskets", "forecast", "final", pool, "dr")
    score_waiting(record, board, pool)
    ana, ben = standings_of(record, board).ranked
    assert ana.measurement == ben.measurement


@pytest.mark.parametrize(
    "rows",
    [
        "train, test = customers(np.random.default_rng(0), 300), customers(np.random.default_rng(1), 300)",  # noqa: E501
        "X, y = customers(np.random.default_rng(0), 600); new = draw.rng().random(600) < 0.5; "
        "train, test = (X[~new], y[~new]), (X[new], y[new])",
    ],
    ids=["fixed", "split again"],
)
def test_final_ranks_are_refused_without_fresh_rows(tmp_path, pool, rows):
    course = ContestCourse(tmp_path)
    course.edit("checks.py", "    return score_model(", f"    {rows}\n    return score_model(")
    record = open_record(tmp_path)
    board = change_board(record, "baskets", "model", "on", pool, "dr")
    with pytest.raises(UserError, match="rows that no report has used"):
        change_board(record, "baskets", "model", "final", pool, "dr")
    assert board_of(record, "baskets", "model") == board
