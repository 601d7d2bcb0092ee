"""Try out an assignment without touching the course."""

from pathlib import Path

from autograder.course.course import Course, Step
from autograder.course.state import State


class Draft(Course):
    """A course's settings and `reference/`, with `source/` and the private state in `scratch`."""

    def __init__(self, course: Course, scratch: Path) -> None:
        super().__init__(course.config)
        self._scratch = scratch
        self.state = State(scratch, shared=False)

    def folder(self, step: Step, assignment: str, student: str = ".") -> Path:
        if step == "source":
            return self._scratch / "source" / assignment
        return super().folder(step, assignment, student)
