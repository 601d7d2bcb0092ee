"""A bundled lab's solutions and checks, loaded in this process."""

from contextlib import chdir
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from autograder.authoring.lesson import read_lesson
from autograder.checks import load_checks

ROOT = Path(__file__).parents[2]


@cache
def solved(lab):
    """The names that the lesson's given cells and solutions define. Test cells are left out."""
    names = {}
    with chdir(ROOT / "release" / lab):
        for cell in read_lesson(ROOT / "reference" / lab / "lesson.py"):
            if cell.cell_type == "code" and cell.kind in ("given", "answer"):
                exec(cell.source.replace("plt.show()", "plt.close()"), names)
    return SimpleNamespace(**names)


@cache
def checks_of(lab):
    """The lab's `checks.py`."""
    return load_checks(ROOT / "reference" / lab).module
