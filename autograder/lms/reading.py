"""Tell which LMS a roster is from."""

from pathlib import Path

from autograder.lms import canvas, moodle
from autograder.lms.roster import Roster
from autograder.lms.sheet import read_sheet
from autograder.model import UserError


def read_roster(path: Path, groups: Path | None = None) -> Roster:
    """`groups` is Canvas's export of a group set."""
    sheet = read_sheet(
        path,
        lambda row, below: canvas.is_header(row) or moodle.is_header(row, below),
        "a Canvas gradebook (with the columns Student and ID) "
        "or a Moodle grading worksheet (with the column Identifier)",
    )
    if canvas.is_header(sheet.header):
        return canvas.CanvasRoster(sheet, canvas.read_groups(groups) if groups else {})
    if groups:
        raise UserError("--groups is for Canvas. A Moodle worksheet has its own Group column.")
    return moodle.MoodleRoster(sheet)
