"""Count the decisions that answer groups save on a simulated class.

    python benchmarks/groups.py [--size 200]

The answers come from the demo's model-written ones. A fifth are copies, three in ten are copies
with slips of the keyboard, a tenth turn a copy's meaning round by one word, and the rest mix
sentences of several answers with words left out. Each deserves the mark of what it was made from.
"""

import argparse
import random
import re
import tomllib
from collections.abc import Hashable
from importlib.resources import files
from typing import Any, cast

from autograder.marking.groups import Grouper
from autograder.marking.questions import Answer
from autograder.reports.diagnosis import CellDiagnosis

OPPOSITES = [
    ("held-out", "training"),
    ("overfit", "underfit"),
    ("high", "low"),
    (" is ", " is not "),
]


def written(texts: list[str], rng: random.Random) -> tuple[str, Hashable]:
    """An answer, and something that is equal for answers which deserve the same mark."""
    text, kind = rng.choice(texts), rng.random()
    if kind < 0.2:
        return text, text
    if kind < 0.5:
        words = (
            w[:-2] + w[:-3:-1] if len(w) > 5 and rng.random() < 0.1 else w for w in text.split()
        )
        return rng.choice([str, str.lower])(" ".join(words)), text
    if kind < 0.6:
        turned = text.replace(
            *next((pair for pair in OPPOSITES if pair[0] in text), ("The", "No")), 1
        )
        return turned, turned
    sentences = [s for each in rng.sample(texts, 3) for s in re.split(r"(?<=\.) ", each)]
    chosen = rng.sample(sentences, rng.randint(2, 3))
    return " ".join(w for w in " ".join(chosen).split() if rng.random() > 0.1), frozenset(chosen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--size", type=int, default=200)
    size, rng = parser.parse_args().size, random.Random(0)
    labs = tomllib.loads(files("autograder.authoring").joinpath("essays.toml").read_text("utf-8"))
    print("question           answers  decisions  groups  mixed  mixed unseen")
    for cell, texts in labs["cv_exercises"].items():
        answers, deserved = [], {}
        for _ in range(size):
            text, mark = written(texts, rng)
            diagnosis = CellDiagnosis("", cell, "", cell, attempted=True, text=text)
            answers.append(Answer(cast(Any, None), ("", cell), diagnosis))
            deserved.setdefault(text, mark)
        groups = Grouper().groups(answers)
        # A marker unticks what deserves another mark, and so decides once for each mark in a group.
        marks = [{deserved[each.diagnosis.text] for each in group.answers} for group in groups]
        decisions = size - sum(len(group.answers) for group in groups) + sum(map(len, marks))
        boxes = (alike for group in groups for alike in group.versions.values())
        unseen = sum(len({deserved[each.diagnosis.text] for each in alike}) > 1 for alike in boxes)
        mixed = sum(len(each) > 1 for each in marks)
        print(f"{cell:18} {size:7} {decisions:10} {len(groups):7} {mixed:6} {unseen:13}")


if __name__ == "__main__":
    main()
