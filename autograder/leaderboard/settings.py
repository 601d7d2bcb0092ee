"""Switch a leaderboard on or off, make it final, or open it again."""

from typing import Literal

from msgspec import structs

from autograder import times, views
from autograder.leaderboard.boards import Board, board_of, forget_faults, save_board
from autograder.leaderboard.scoring import marks_for
from autograder.record import Record
from autograder.workers import Workers

Action = Literal["on", "off", "final", "reopen"]
DONE: dict[Action, str] = {
    "on": "The leaderboard of `{}` is on.",
    "off": "The leaderboard of `{}` is off.",
    "final": "The leaderboard of `{}` is final, and takes no more entries.",
    "reopen": "The leaderboard of `{}` is open to entries again.",
}


def change_board(
    record: Record, name: str, exercise: str, action: Action, workers: Workers, author: str
) -> Board:
    """Nothing is changed if the exercise cannot have such a board."""
    before = board_of(record, name, exercise)
    if action == "final":
        views.take_in(record, name)  # so that work which is already in submitted/ is in time
    closed = {"final": before.closed or times.now(), "reopen": None}.get(action, before.closed)
    board = structs.replace(before, shown=action != "off", closed=closed)
    if board.shown:
        marks_for(record, board, workers, final=closed is not None)
    with record.writing():
        forget_faults(record, board)
        if board != before:
            save_board(record, board)
            record.log(author, DONE[action].format(exercise), name)
    return board
