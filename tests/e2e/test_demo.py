"""`autograder demo`."""

import re
from pathlib import Path

from tests.support.plain_course import run


def test_the_demo_grades_a_class_and_names_reports_that_exist(tmp_path):
    shown = run(tmp_path, "autograder", "demo", "course", "--students", "5").stdout
    scores = [float(score) for score in re.findall(r"demo-\d\d +([\d.]+)/15", shown)]
    assert (len(scores), scores[0], scores[-1]) == (5, 11, 0)
    assert 0 < min(scores[:-1]) < 11
    report, overview = (Path(path).read_text() for path in re.findall(r"report: +(.+)", shown))
    assert "leak" in report
    assert "Simulated student 05" in overview
