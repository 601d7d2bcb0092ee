"""An nbgrader course: its configuration, assignments, submissions and gradebook."""

from autograder.course.course import Course

__all__ = ["Course"]
