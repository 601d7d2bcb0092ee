"""A course with a small lesson whose data, wording, starter code and solution are all drawn."""

import json
import shutil
from contextlib import chdir

from typer.testing import CliRunner

from autograder.authoring.build import build
from autograder.authoring.scaffold import BUNDLED
from autograder.cli import app
from autograder.course import Course
from autograder.grading.batch import grade_class
from autograder.opening import record_of
from autograder.submissions.handouts import own_handout

NAME = "fees"
LESSON = """\
# %% [markdown]
# # Delivery fees
#
# The fee is {{rate}} of the basket. In a formula, {{braces}} stay.

# %%
with open("basket.txt") as file:
    basket = float(file.read())

# %% answer="fee"
{{solution}}

# %% test="fee"
assert basket == {{basket}}
print(fee(basket))

# %% [markdown] written="why" points=1
# The slip was the sign. {{for_markers}}
"""
CHECKS = '''\
from autograder.checks import Answer, matches_reference
from autograder.handouts import Handout


def rate(draw):
    return 1 + draw.seed("rate") % 10**6


def public_files(draw):
    return {"basket.txt": str(draw.seed("basket"))}


def personal_handout(draw):
    extras = " + ".join(str(draw.seed(n) % 10**5) for n in range(6))
    code = f"def fee(basket):\\n    return {extras} SIGN {rate(draw)} * basket"
    return Handout(
        fields={
            "rate": rate(draw),
            "basket": draw.seed("basket"),
            "solution": code.replace("SIGN", "+"),
            "for_markers": lambda: f"Her rate is {rate(draw)}.",
        },
        starters={"fee": code.replace("SIGN", "-")},
        answers=[Answer(exercise="fee", name="twice", label="wrong-result",
                        code=code.replace("SIGN", "+ 2 *"), share=0)],
    )


@matches_reference("fee", points=2)
def baskets(rng, handout):
    """The fee is right."""
    yield from (rate(handout), float(rng.uniform(10, 90)))
'''


def answered(notebook, **answers):
    """The notebook's bytes, with these cells rewritten as a student would in Jupyter."""
    document = json.loads(notebook)
    for cell in document["cells"]:
        if (name := cell["metadata"].get("nbgrader", {}).get("grade_id")) in answers:
            cell["source"] = answers[name]
    return json.dumps(document).encode()


class PersonalCourse:
    def __init__(self, root, lesson=LESSON, checks=CHECKS):
        self.root, self.folder = root, root / "reference" / NAME
        self.folder.mkdir(parents=True)
        shutil.copy(BUNDLED / "nbgrader_config.py", root)
        (self.folder / "lesson.py").write_text(lesson)
        (self.folder / "checks.py").write_text(checks)
        self.course = Course.open(root)
        build(self.course, NAME)
        self.record = record_of(self.course)

    def cli(self, *arguments):
        with chdir(self.root):
            return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    def handout(self, student):
        folder = self.root / "out" / student
        self.cli("handout", NAME, "--student", student, "--output", folder, "--force")
        return (folder / f"{NAME}.ipynb").read_bytes()

    def solution(self, student):
        cells = own_handout(self.record, NAME, student).notebooks[0].cells
        return next(cell.code for cell in cells if cell.grade_id == "fee")

    def solved(self, student):
        return answered(self.handout(student), fee=self.solution(student))

    def hand_in(self, student, content, name=f"{NAME}.ipynb"):
        folder = self.root / "submitted" / student / NAME
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)

    def grade(self, pool):
        return {each.student: each for each in grade_class(self.record, NAME, pool)}

    def strays(self, *options):
        found = json.loads(self.cli("strays", NAME, "--json", *options).stdout)["strays"]
        return {each["student"]: (each["kind"], each["owners"], each["held"]) for each in found}
