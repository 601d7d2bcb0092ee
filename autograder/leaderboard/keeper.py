"""Keeps a running portal's leaderboards up to date, in the time that grading leaves."""

import logging
import threading
from collections.abc import Callable

from autograder.leaderboard.boards import Board, boards, scores_version
from autograder.leaderboard.scoring import score_waiting
from autograder.leaderboard.standings import Standings, standings_of
from autograder.model import UserError
from autograder.record import Record
from autograder.workers import Workers

log = logging.getLogger(__name__)
REST_SECONDS, RETRY_SECONDS = 2, 30


class BoardKeeper:
    def __init__(self, record: Record, workers: Workers) -> None:
        self._record, self._workers = record, workers
        self._kept: dict[tuple[str, str], tuple[object, object, Standings]] = {}
        self._computing = threading.Lock()
        self.problems: dict[tuple[str, str], str] = {}  # why a board is not being scored

    def standings(self, board: Board) -> Standings:
        record, name = self._record, board.assignment
        with self._computing:
            grades = record.grades(name)
            version = board, scores_version(record, name), record.assignment(name).fingerprint
            kept = self._kept.get((name, board.exercise))
            if not (kept and kept[0] is grades and kept[1] == version):
                kept = self._kept[name, board.exercise] = (
                    grades,
                    version,
                    standings_of(record, board),
                )
            return kept[2]

    def run(self, stopped: threading.Event, is_busy: Callable[[], bool]) -> None:
        """Until `stopped` is set."""
        while not stopped.wait(RETRY_SECONDS if self.problems else REST_SECONDS):
            try:
                self.step(lambda: not (stopped.is_set() or is_busy()))
            except Exception:
                if not stopped.is_set():
                    log.exception("The leaderboards could not be read.")

    def step(self, go_on: Callable[[], bool] = lambda: True) -> None:
        record, problems = self._record, {}
        for board in boards(record):
            key = board.assignment, board.exercise

            def still(board: Board = board) -> bool:
                return go_on() and board in boards(record, board.assignment)

            try:
                if board.shown and go_on():
                    found = self.standings(board)
                    if found.jobs or not found.marks:
                        score_waiting(record, board, self._workers, go_on=still)
            except (UserError, OSError) as error:
                problems[key] = str(error)
        self.problems = problems
