"""An assignment's leaderboards: the class sees pseudonyms, and an instructor also the names."""

from dataclasses import dataclass
from typing import cast, get_args

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from autograder.leaderboard.boards import board_of, boards
from autograder.leaderboard.scoring import scored_exercises
from autograder.leaderboard.settings import DONE, Action, change_board
from autograder.leaderboard.standings import Entry, Standings, shown_score
from autograder.model import Measurement, UserError
from autograder.portal.context import done, look_at, person, record, services, student_addresses
from autograder.record.settings import is_open

pages = Blueprint("leaderboard", __name__)
teaching = Blueprint("teaching", __name__, url_prefix="/teach/<name>")  # for instructors alone
pages.register_blueprint(teaching)
_BANDS = 12  # rows of the chart; the last holds all the ranks that are left


@pages.app_template_global()
def has_leaderboard(name: str) -> bool:
    return any(board.shown for board in boards(record, name))


@pages.get("/assignments/<name>/leaderboard")
def standings(name: str) -> str:
    shown = [board for board in boards(record, name) if board.shown]
    own = record.grade(name, person.id)
    if person.role == "student" and not (is_open(own.policy) or own.attempts):
        abort(404)
    held = bool(shown) and own.policy.rules.held
    found = [] if held else [services.boards.standings(board) for board in shown]
    return _page(name, found, held=held, teaches=False)


@teaching.get("/leaderboard")
def manage(name: str) -> str:
    look_at(name)
    known = {board.exercise: board for board in boards(record, name) if board.shown}
    for exercise in scored_exercises(record, name, services.workers):
        known.setdefault(exercise, board_of(record, name, exercise))
    found = [
        services.boards.standings(board) if board.shown else Standings(board, None)
        for board in known.values()
    ]
    return _page(name, found, held=record.policy(name).rules.held, teaches=True)


@teaching.post("/leaderboard")
def change(name: str) -> ResponseReturnValue:
    exercise, action = request.form.get("exercise", ""), request.form.get("action", "")
    if action not in get_args(Action):
        abort(400, "Choose what to do with the leaderboard, and try again.")
    try:
        change_board(record, name, exercise, cast(Action, action), services.workers, person.id)
    except UserError as error:
        flash(str(error))
        return redirect(url_for(".manage", name=name), 303)
    return done(DONE[cast(Action, action)].format(exercise), url_for(".manage", name=name))


def _page(name: str, found: list[Standings], *, held: bool, teaches: bool) -> str:
    return render_template(
        "leaderboard.html",
        name=name,
        boards=found,
        held=held,
        teaches=teaches,
        problems=services.boards.problems,
        addresses=student_addresses(name),
        shown=shown_score,
        Chart=Chart,
    )


@dataclass
class Chart:
    """Where things go, in percent of the width. Better is to the right, whatever the metric."""

    marks: Measurement
    entries: list[Entry]

    def __post_init__(self) -> None:
        self._sign = 1 if self.marks.higher_is_better else -1
        ends = [self._merit(self.marks.baseline), self._merit(self.marks.reference)]
        scores = [self._merit(each.measurement.score) for each in self.entries if each.measurement]
        self._best = max([*ends, *scores])
        # One hopeless entry must not squeeze all the others into a corner.
        self._worst = max(min([*ends, *scores]), min(ends) - (self._best - min(ends)) / 2)

    def x(self, score: float) -> float:
        share = max(self._merit(score) - self._worst, 0) / ((self._best - self._worst) or 1)
        return round(2 + 96 * share, 1)

    @property
    def bands(self) -> list[tuple[str, list[Entry]]]:
        by_rank: dict[int | None, list[Entry]] = {}
        for entry in self.entries:
            by_rank.setdefault(entry.rank, []).append(entry)
        bands = [(f"Rank {rank}", entries) for rank, entries in by_rank.items()]
        if len(bands) > _BANDS:
            rest = [entry for _, entries in bands[_BANDS - 1 :] for entry in entries]
            bands[_BANDS - 1 :] = [(f"Rank {rest[0].rank} and below", rest)]
        return bands

    def dots(self, entries: list[Entry]) -> list[tuple[float, int]]:
        """Each dot's place and its level in a pile. Entries that would be hidden are left out."""
        piles: dict[float, int] = {}
        for place in (self.x(each.measurement.score) for each in entries if each.measurement):
            piles[place] = piles.get(place, 0) + 1
        return [(x, level) for x, count in piles.items() for level in (0, -1, 1)[:count]]

    def _merit(self, score: float) -> float:
        """From the rounded score, so that the chart tells no more than the table."""
        return self._sign * float(shown_score(score).replace(",", ""))
