"""`similar`."""

from typing import TYPE_CHECKING

import msgspec
import typer

from autograder.cli.grading import Json, Name, working

if TYPE_CHECKING:
    from autograder.similarity.listing import Listing, Row

MAX_SHOWN = 100


def similar(assignment: Name, as_json: Json = False) -> None:
    """List work that is like a classmate's or a solution. Needs no grading, and changes none."""
    from autograder import views
    from autograder.cli.tables import warn
    from autograder.opening import open_record
    from autograder.similarity.listing import listing

    with working():
        record = open_record()
        record.assignment(assignment)
        refused = views.take_in(record, assignment)
        found = listing(record, assignment)
        gaps = found.gaps | refused
        for student, why in gaps.items():
            warn(f"The work of {student} was not compared in full. {why}")
    if as_json:
        pairs = [_as_json(row) for row in found.rows]
        document = {
            "pairs": pairs,
            "compared": found.compared,
            "not_compared": gaps,
            "strays": found.strays,
        }
        typer.echo(msgspec.json.encode(document))
    else:
        _show(found)


def _as_json(row: "Row") -> dict[str, object]:
    pair = row.pair
    return {
        "a": pair.a[0],
        "b": pair.b[0] if pair.b else None,
        "a_team": pair.a,
        "b_team": pair.b,
        "solution": pair.solution,
        "score": pair.score,
        "identical": pair.identical,
        "handout": pair.stray,
        "questions": [each.question or None for each in pair.matches],
        "decision": row.decision and row.decision._asdict(),
    }


def _show(found: "Listing") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from autograder.cli.tables import plain

    console = Console()
    if found.rows:
        work, like, where = (Column(each, overflow="fold") for each in ("Work", "Is like", "Notes"))
        table = Table(work, like, Column("Evidence", justify="right"), where, box=box.SIMPLE_HEAD)
        for row in found.rows[:MAX_SHOWN]:
            notes = f"{row.where}\nDecision: {row.status}." if row.status else row.where
            table.add_row(*map(plain, (row.first, row.second, row.evidence, notes)))
        console.print(table)
    strays = dict.fromkeys(f"{each.student}: {each.description}" for each in found.strays)
    for line in list(strays)[:MAX_SHOWN]:  # once, however many attempts it is true of
        console.print(plain(line))
    for ring in found.rings:
        console.print(plain(f"These {len(ring)} are connected: {', '.join(ring)}."))
    console.print(f"Students or teams compared: {found.compared}. Pairs: {len(found.rows)}.")
    if found.rows[MAX_SHOWN:]:
        console.print(f"The first {MAX_SHOWN} are shown, and --json gives them all.")
    if found.rows:
        console.print("A pair is no proof. Read it side by side in the portal: `autograder serve`.")
