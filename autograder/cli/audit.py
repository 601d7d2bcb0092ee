"""`audit`: look for leaks in any notebook or script."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from autograder.cli.grading import Json
from autograder.model import Limits, UserError

if TYPE_CHECKING:
    from autograder.audit import Audit, Document

_COPIED = 16 << 20  # bytes of the files beside it. Any others are linked, since they may be huge.


def audit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A notebook or a Python script.")],
    as_json: Json = False,
    html: Annotated[
        Path | None, typer.Option(metavar="PAGE", dir_okay=False, help="Also write an HTML report.")
    ] = None,
    ordered: Annotated[
        bool, typer.Option("--ordered", help="Take any table with dates for a time series.")
    ] = False,
    time: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The column that puts the rows in time order."),
    ] = None,
    group: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="A column, such as a patient's id, whose values must each stay on one side.",
        ),
    ] = None,
    after_outcome: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="A column that is known only after the outcome. Repeat for more."
        ),
    ] = None,
    seconds: Annotated[int, typer.Option(min=1, help="CPU time for one run of the file.")] = 300,
    memory: Annotated[int, typer.Option(min=256, metavar="MB", help="Memory for a run.")] = 4096,
    unconfined: Annotated[
        bool, typer.Option("--unconfined", help="Run the file with no sandbox.")
    ] = False,
) -> None:
    """Run a notebook or script, and say whether its evaluations leak. Exits 1 on a leak."""
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("The report's name must end in .html.", param_hint="--html")
    try:
        declared = {
            "ordered": ordered,
            "time": time,
            "group": group,
            "after_outcome": after_outcome or (),
        }
        document, found = _run(file, Limits(memory_mb=memory), seconds, declared, unconfined)
        if html:
            _write_page(html, file.name, document, found)
    except UserError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None
    if as_json:
        typer.echo(msgspec.json.encode(found))
    else:
        _show(file.name, document, found)
    raise typer.Exit(int(found.verdict == "leak"))


def _run(
    file: Path, limits: Limits, seconds: int, declared: dict[str, Any], unconfined: bool
) -> tuple["Document", "Audit"]:
    from autograder.sandbox import Killed, Sandbox

    with Sandbox(unconfined) as sandbox:  # it warms up while we import
        from rich.console import Console

        from autograder import audit

        document = audit.read_document(file)
        files, private = audit.files_beside(file, document)
        with Console(stderr=True).status("Starting") as status:
            try:
                return document, audit.audit(
                    document.code,
                    partial(sandbox.open, files, limits, private, link_past=_COPIED),
                    script=document.script,
                    seconds=seconds,
                    on_run=status.update,
                    **declared,
                )
            except Killed:
                raise UserError("The sandbox was killed from outside. Run this again.") from None


def _write_page(page: Path, name: str, document: "Document", found: "Audit") -> None:
    from autograder.reports import audit_page

    text = audit_page(
        name, document.cells, found.verdict, found.message, found.findings, found.notes
    )
    try:
        page.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UserError(f"{page} could not be written: {error.strerror}.") from None


def _show(name: str, document: "Document", found: "Audit") -> None:
    from rich.console import Console
    from rich.padding import Padding

    from autograder.cli.tables import plain

    console = Console()
    colour = {"leak": "red", "clean": "green", "inconclusive": "yellow"}[found.verdict]
    console.print(plain(f"{name}: {found.verdict}", f"bold {colour}"))
    console.print(plain(found.message))
    sources = {cell.number: cell.source.split("\n") for cell in document.cells}
    for finding in found.findings:
        console.print(plain(f"\n{finding.kind}, {_place(finding.cell, finding.line)}", "bold"))
        code = sources.get(finding.cell or 1, [])[(finding.line or 1) - 1 :][:1]
        parts = [plain(line.strip(), "cyan") for line in code] + [plain(finding.message)]
        parts.append(plain(finding.advice or ""))
        if test := finding.experiment:
            parts.append(plain(f"How we know: {test.change} {test.moved} {test.control}", "dim"))
        for part in parts:
            console.print(Padding.indent(part, 2))
    for note in found.notes:
        console.print(plain(f"\n{note}"))
    if found.skipped:
        console.print(plain("\nThese statements failed, and the audit went on without them:"))
    for each in found.skipped:
        said = f"{_place(each.cell, each.line)}: {each.error}: {each.message.partition(chr(10))[0]}"
        console.print(Padding.indent(plain(said, "dim"), 2))


def _place(cell: int | None, line: int | None) -> str:
    return f"cell {cell}, line {line}" if cell else f"line {line}"
