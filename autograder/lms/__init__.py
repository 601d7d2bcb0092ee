"""Canvas and Moodle. What is named here reads and writes their files, and needs no course.

`importing`, `exporting` and `matching` join those files to the record.
"""

from autograder.lms.canvas import CanvasRoster
from autograder.lms.class_list import read_class_list
from autograder.lms.moodle import MoodleRoster
from autograder.lms.reading import read_roster
from autograder.lms.roster import GradeSheet, Person, Roster, Sorted, Target, Upload

__all__ = [
    "CanvasRoster",
    "GradeSheet",
    "MoodleRoster",
    "Person",
    "Roster",
    "Sorted",
    "Target",
    "Upload",
    "read_class_list",
    "read_roster",
]
