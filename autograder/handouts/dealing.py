"""Make one handout from an assignment's template. The same id always gives the same handout."""

import hashlib
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from autograder.handouts.handout import FIELD, Handout
from autograder.handouts.stamps import NOTICE, SAMPLE, SAMPLE_KEY, Stamp, keyed
from autograder.model import Assignment, Cell, UserError
from autograder.model.assignment import Dealt
from autograder.notebooks import write_notebook

if TYPE_CHECKING:
    from autograder.checks import Answer, Checks, Draw

_loading = threading.Lock()
_local = threading.local()  # checks serve one submission at a time


def deal(
    assignment: Assignment, id: str, *, files: bool = True, marking: bool = False
) -> Assignment:
    """The assignment as the holder of this handout has it, with its own solutions.

    Without `files` it is quicker, and has the sample's data. `marking` adds the text for markers.
    """
    if (template := assignment.template) is None:
        return assignment
    # Imported here, so that a course with no personal handout never pays for pandas.
    from autograder.handouts import drawing

    key = SAMPLE_KEY if id == SAMPLE else keyed(assignment, "key", id)
    dealt = Dealt(id=id, edition="", key=key)
    if id == SAMPLE and not marking:  # `source/` has it
        return structs.replace(assignment, template=None, handout=dealt)
    checks, draw = checks_of(assignment), draw_of(dealt)
    handout = drawing.drawn(checks, draw)
    shown = {name for cell in template.cells for name in FIELD.findall(cell.source)}
    read = [handout.filled(f"{{{{{name}}}}}") for name in sorted(shown)]
    edition = hashlib.sha256(repr((key, read, sorted(handout.starters.items()))).encode())
    stamp = Stamp(id, "" if id == SAMPLE else edition.hexdigest()[:6])
    handout = Handout({**handout.fields, NOTICE: stamp.notice}, handout.starters)
    notebook = structs.replace(
        template,
        cells=tuple(_filled(cell, handout, marking) for cell in template.cells),
        metadata=template.metadata | stamp.metadata,
    )
    drawn = {}
    if files and drawing.has_personal_files(checks):
        drawn = drawing.public_files(checks, draw)
    return structs.replace(
        assignment,
        notebooks=(notebook,),
        template=None,
        handout=structs.replace(dealt, edition=stamp.edition, files=_known(assignment, drawn)),
        fingerprint=f"{assignment.fingerprint}-{id}",
    )


def answers_for(dealt: Assignment) -> Sequence["Answer"]:
    """The other answers that were drawn with this handout."""
    from autograder.handouts.drawing import drawn

    return [*drawn(checks_of(dealt), draw_of(dealt.handout)).answers] if dealt.handout else []


def draw_of(dealt: Dealt | None) -> "Draw":
    """What a handout was made from. It is hidden unless that is the sample or a practice copy."""
    from autograder.checks import Draw

    if dealt is None:
        return Draw(SAMPLE_KEY)
    return Draw(dealt.key, hidden=dealt.id != SAMPLE and not Stamp(dealt.id).is_practice)


def files_of(dealt: Assignment) -> dict[str, bytes]:
    """What a student gets in place of the files of the same names in `release/`."""
    notebooks = {f"{each.name}.ipynb": write_notebook(each) for each in dealt.notebooks}
    return notebooks | dealt.handout.files if dealt.handout else {}


def checks_of(assignment: Assignment) -> "Checks":
    """Loaded once for all the handouts of an assignment, dealt or not."""
    from autograder.checks import load_checks
    from autograder.handouts.drawing import is_personal

    name, folder = assignment.name, assignment.reference
    version = assignment.fingerprint.partition("-")[0]
    loaded: dict[Path, tuple[str, Checks]] = vars(_local).setdefault("loaded", {})
    if folder and loaded.get(folder, ("",))[0] != version:
        with _loading:
            loaded[folder] = version, load_checks(folder)
    if not folder or not is_personal(checks := loaded[folder][1]):
        raise UserError(
            f"{name} was built with personal handouts, but reference/{name}/checks.py draws none. "
            f"Restore that file, or run `autograder build {name}`."
        )
    return checks


def _filled(cell: Cell, handout: Handout, marking: bool) -> Cell:
    source = handout.starters.get(cell.grade_id or "") or handout.filled(cell.source)
    code = handout.filled(cell.code, marking=marking)
    metadata = cell.metadata
    if source != cell.source and "nbgrader" in metadata:  # its checksum was the template's
        marks = {key: value for key, value in metadata["nbgrader"].items() if key != "checksum"}
        metadata = metadata | {"nbgrader": marks}
    hidden = None if cell.hidden_source is None else code
    return structs.replace(cell, source=source, hidden_source=hidden, metadata=metadata)


def _known(assignment: Assignment, files: dict[str, bytes]) -> dict[str, bytes]:
    for name in files:
        if not any(Path(name).is_relative_to(each) for each in assignment.supplied):
            raise UserError(
                f"public_files(draw) made {name}, which the sample of {assignment.name} lacks. Use "
                f"the same names in every draw, and run `autograder build {assignment.name}`."
            )
    return files
