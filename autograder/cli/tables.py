"""Grades and progress in the terminal. Names and messages are `Text`, so never markup."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column, Table
from rich.text import Text

from autograder.grading.status import Status
from autograder.grading.summary import Summary
from autograder.record import Record
from autograder.submissions import handouts

_errors = Console(stderr=True, soft_wrap=True)
STATES = ("graded", "awaiting_marks", "ungradable", "out_of_date", "not_graded")


def plain(text: str, style: str = "") -> Text:
    """Students choose their files' names, and a terminal obeys control characters."""
    return Text("".join(c if c.isprintable() or c == "\n" else "?" for c in text), style)


def warn(message: str) -> None:
    _errors.print(Text.assemble(("Warning: ", "yellow"), plain(message)))


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    with Progress(
        *columns,
        TimeRemainingColumn(),
        console=_errors,
        transient=True,
        refresh_per_second=4,
        disable=not _errors.is_terminal,
    ) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def show_faults(summaries: Sequence[Summary]) -> None:
    """Once for each fault, with everyone whom it held up."""
    students = defaultdict(list)
    for each in summaries:
        for fault in dict.fromkeys(each.faults):
            students[fault].append(each.student)
    for fault, names in students.items():
        warn(f"A check broke on {', '.join(names)}. Mend it, or mark the cell yourself.\n{fault}")


def show_moves(summaries: Sequence[Summary], *, aside: bool) -> None:
    def shown(score: float | None) -> str:
        return "no score" if score is None else f"{round(score, 2):g}"

    lines = [
        f"  {each.student}: {move.cell} went from {shown(move.before)} to {shown(move.after)}."
        for each in summaries
        for move in each.moved
    ]
    if lines:
        console = _errors if aside else Console(soft_wrap=True)
        console.print(plain("\n".join(["The regrade moved these scores:", *lines])))


def show_grades(summaries: Sequence[Summary], not_run: str = "up to date") -> None:
    console = Console()
    if not summaries:
        console.print("There are no submissions.")
        return
    student, score = (
        Column("Student", overflow="fold"),
        Column("Score", justify="right", no_wrap=True),
    )
    table = Table(student, score, Column("Notes", overflow="fold"), box=box.SIMPLE_HEAD)
    for each in summaries:
        if each.score is None:
            shown = Text("ungradable", "red")
        else:
            shown = Text(f"{round(each.score, 2):g}/{each.max_score:g}")
        table.add_row(plain(each.student), shown, plain("\n".join(_notes(each))))
    console.print(table)
    graded = [each for each in summaries if each.status == "graded"]
    fresh = sum(each.fresh for each in graded)
    counts = {
        "graded": fresh,
        not_run: len(graded) - fresh,
        "ungradable": len(summaries) - len(graded),
        "awaiting marks": sum(bool(each.awaiting) for each in graded),
    }
    console.print(Text(", ".join(f"{n} {what}" for what, n in counts.items() if n) + "."))


def _notes(summary: Summary) -> list[str]:
    kinds = (finding.kind for cell in summary.cells for finding in cell.findings if finding.is_leak)
    brief = [*dict.fromkeys(kinds)]
    if summary.late_penalty:
        brief.append(f"late: -{round(summary.late_penalty, 2):g}")
    if summary.awaiting:
        brief.append(f"{summary.awaiting} to mark")
    return [note for note in (summary.message, ", ".join(brief), *summary.repairs) if note]


def show_status(statuses: Sequence[Status], *, names: bool) -> None:
    console = Console()
    titles = {state: state.replace("_", " ").capitalize() for state in ("submitted", *STATES)}
    counts = (Column(title, justify="right") for title in titles.values())
    table = Table(Column("Assignment", no_wrap=True), *counts, box=box.SIMPLE_HEAD, padding=(0, 0))
    for each in statuses:
        table.add_row(plain(each.assignment), *(str(len(getattr(each, state))) for state in titles))
    console.print(table)
    for each in statuses if names else ():
        for state in STATES[1:]:
            if students := getattr(each, state):
                console.print(plain(f"{titles[state]}: {', '.join(students)}"))


def warn_of_strays(record: Record, name: str, students: list[str] | None) -> None:
    """After grading, so that pasted answers are never graded in silence."""
    found = [each for each in handouts.strays(record, name, students) if each.counts]
    # Whole notebooks that a person has accepted need no more attention.
    found = [each for each in found if each.held or not each.whole]
    for each in found[:10]:
        warn(stray_line(each))
    if found:
        warn(f"`autograder strays {name}` lists all such work, and can accept it.")


def stray_line(stray: handouts.Stray) -> str:
    state = "It waits for you." if stray.held else "You have accepted it."
    state = state if stray.whole else "It is graded on the student's own handout."
    earlier = "" if stray.counts else " This attempt does not count."
    return f"{stray.student}: {stray.description} {state}{earlier}"
