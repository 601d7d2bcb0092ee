"""Write the class report."""

import os
from pathlib import Path
from urllib.parse import quote

from autograder.course import Course
from autograder.course.state import write_output
from autograder.grading.lateness import settle_times
from autograder.grading.ledger import Ledger
from autograder.model import Grade
from autograder.reports import class_page


def write_class_report(course: Course, name: str, output: Path | None = None) -> Path:
    """Write the page, by default among the course's private files, and return its path."""
    course.require(name)
    settle_times(course, name)
    path = (output or course.state.folder / "reports" / f"{name}.html").absolute()

    def address(standing: Grade) -> str | None:
        pages = sorted(course.folder("feedback", name, standing.result.student).glob("*.html"))
        return quote(os.path.relpath(pages[0], path.resolve().parent)) if pages else None

    page = class_page(name, Ledger(course, name).standings(), address)
    with course.state.lock("class-report"):
        write_output(path, page.encode(), shared=course.shared)
    return path
