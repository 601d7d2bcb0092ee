"""`leaderboard`."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from autograder.cli.grading import Jobs, Json, Name, OnDemand, Unconfined, author, changing
from autograder.cli.workers import Scheduler, open_workers
from autograder.model import UserError

if TYPE_CHECKING:
    from autograder.leaderboard.settings import Action
    from autograder.leaderboard.standings import Standings


def leaderboard(
    assignment: Name,
    exercise: Annotated[
        str | None, typer.Argument(metavar="[EXERCISE]", help="Needed if there are several.")
    ] = None,
    on: Annotated[bool, typer.Option("--on", help="Show it to the class.")] = False,
    off: Annotated[bool, typer.Option("--off", help="Hide it, and keep its scores.")] = False,
    final: Annotated[
        bool, typer.Option("--final", help="Close entries, and rank them on fresh rows.")
    ] = False,
    reopen: Annotated[bool, typer.Option("--reopen", help="Take entries again.")] = False,
    as_json: Json = False,
    jobs: Jobs = None,
    unconfined: Unconfined = False,
    scheduler: Scheduler = None,
) -> None:
    """Show or switch the leaderboard of an exercise that is scored on hidden data."""
    from autograder.cli.tables import progress
    from autograder.leaderboard.boards import boards
    from autograder.leaderboard.scoring import score_waiting, scored_exercises
    from autograder.leaderboard.settings import DONE, change_board
    from autograder.leaderboard.standings import standings_of

    flags: dict[Action, bool] = {"on": on, "off": off, "final": final, "reopen": reopen}
    if sum(flags.values()) > 1:
        raise UserError("Give only one of --on, --off, --final and --reopen.")
    action = next((action for action, given in flags.items() if given), None)
    said, found = [], []
    with changing(assignment) as record, ExitStack() as stack:
        workers = OnDemand(lambda: open_workers(jobs, unconfined, scheduler), stack)
        shown = [board.exercise for board in boards(record, assignment) if board.shown]
        if exercise not in shown and (exercise or action == "on" or not shown):
            shown = _choices(assignment, exercise, [*scored_exercises(record, assignment, workers)])
        if action:
            if not exercise and len(shown) > 1:
                raise UserError(f"Name the exercise too: one of {', '.join(shown)}.")
            exercise = exercise or shown[0]
            change_board(record, assignment, exercise, action, workers, author())
            said.append(DONE[action].format(exercise))
        for board in boards(record, assignment):
            if board.shown and exercise in (None, board.exercise):
                with progress(f"Scoring {board.exercise}") as advance:
                    score_waiting(record, board, workers, advance=advance)
                found.append(standings_of(record, board))
        if not (found or action):
            said.append(f"No leaderboard is on. Add --on and one of: {', '.join(shown)}.")
        if found and record.policy(assignment).rules.held:
            said.append("Students cannot see the leaderboard while feedback is held.")
    for line in said:
        typer.echo(line, err=as_json)
    if as_json:
        typer.echo(msgspec.json.encode({"version": 1, "leaderboards": [*map(_plain, found)]}))
    else:
        for each in found:
            _show(each)


def _choices(assignment: str, exercise: str | None, scored: list[str]) -> list[str]:
    if not scored:
        raise UserError(
            f"No exercise of {assignment} is scored on hidden data. A leaderboard needs a check "
            "that calls `score_model`, `score_forecast` or `sliding_credit`."
        )
    if exercise and exercise not in scored:
        raise UserError(
            f"`{exercise}` is not scored on hidden data. Choose one of: {', '.join(scored)}."
        )
    return [exercise] if exercise else scored


def _plain(found: "Standings") -> dict[str, object]:
    marks = ("metric", "higher_is_better", "rows", "baseline", "reference")
    return {
        "exercise": found.board.exercise,
        "final": found.board.closed is not None,
        **{key: getattr(found.marks, key, None) for key in marks},
        "entries": [
            {
                "rank": entry.rank,
                "pseudonym": entry.pseudonym,
                "students": entry.members,
                "attempt": entry.attempt,
                "score": entry.measurement and entry.measurement.score,
                "status": entry.status,
                "note": entry.note,
            }
            for entry in (*found.ranked, *found.unranked)
        ],
    }


def _show(found: "Standings") -> None:
    from autograder.cli.tables import plain

    if marks := found.marks:
        typer.echo(
            f"\n{found.board.exercise} ({'final' if found.board.closed else 'open'}): "
            f"{marks.metric} on {marks.rows:,} hidden rows, "
            f"{'higher' if marks.higher_is_better else 'lower'} is better"
        )
        typer.echo(f"{'Rank':>4}  {'Score':>9}  {'Entry':<22}  Who")
    for label, score, entry in found.rows():
        who = f"{', '.join(entry.members)} (attempt {entry.attempt})" if entry else ""
        rank = entry.rank if entry else ""
        typer.echo(plain(f"{rank:>4}  {score:>9}  {label:<22}  {who}".rstrip()).plain)
    for entry in found.unranked:
        typer.echo(plain(f"{', '.join(entry.members)}: {entry.note}").plain)
