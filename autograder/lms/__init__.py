"""Canvas and Moodle. The names exported here read and write their files, and need no course.

`importing`, `exporting` and `matching` join those files to the record.
"""

from autograder.lms.canvas import CanvasRoster
from autograder.lms.class_list import read_class_list
from autograder.lms.moodle import MoodleRoster
from autograder.lms.reading import read_roster
from autograder.lms.roster import Download, GradeSheet, HandIn, Roster, RosterRow, Target

__all__ = [
    "CanvasRoster",
    "Download",
    "GradeSheet",
    "HandIn",
    "MoodleRoster",
    "Roster",
    "RosterRow",
    "Target",
    "read_class_list",
    "read_roster",
]
