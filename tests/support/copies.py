"""Work to be copied: longer answers for the plain course, and the bundled labs as they ship."""

import shutil
from pathlib import Path

from autograder import views
from autograder.notebooks import answer_with, solutions
from autograder.opening import open_record
from autograder.similarity.pairs import find_similar

ROOT = Path(__file__).parents[2]
MEDIAN = '''
def median(values):
    """Sort by hand, since sorted() felt like cheating."""
    pile = list(values)
    if len(pile) < 1:
        raise ValueError("nothing to take the median of")
    swaps = 1
    passes = 0
    while swaps > 0:
        swaps = 0
        for n in range(len(pile) - 1 - passes):
            if pile[n] > pile[n + 1]:
                pile[n], pile[n + 1] = pile[n + 1], pile[n]
                swaps += 1
        passes += 1
    half, odd = divmod(len(pile), 2)
    if odd == 1:
        return pile[half]
    return round(sum(pile[half - 1 : half + 1], start=0.0) * 0.5, ndigits=9)
'''
ESSAY = (
    "A single huge salary drags the mean far above what most of the staff take home. "
    "The median only asks who stands in the middle of the queue, so the boss cannot move it. "
    "That is why I would quote it to the newspaper."
)


class Lab:
    def __init__(self, root, name="cv_exercises"):
        self.root, self.name = root, name
        shutil.copytree(ROOT / "source" / name, root / "source" / name)
        (root / "nbgrader_config.py").write_text("c = get_config()\n")
        self.assignment = open_record(root).assignment(name)
        code = {c.grade_id for c in self.assignment.notebooks[0].cells if c.role == "answer"}
        self.code = {k: v for k, v in solutions(self.assignment).items() if k in code}

    def hand_in(self, student, answers):
        folder = self.root / "submitted" / student / self.name
        folder.mkdir(parents=True, exist_ok=True)
        for path, data in answer_with(self.assignment, student, answers).files.items():
            (folder / path).write_bytes(data)


def similar(root, name="ps1"):
    record = open_record(root)
    views.take_in(record, name)
    return find_similar(record, name)


def listed(root, name="ps1"):
    return {("+".join(p.a), "+".join(p.b) or p.solution) for p in similar(root, name).pairs}
