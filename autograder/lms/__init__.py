"""The files of Canvas and Moodle. Formats only: nothing here knows about a course."""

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
