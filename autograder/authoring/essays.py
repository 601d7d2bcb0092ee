"""Written answers for a simulated class: strong, partial and wrong, with some repeats."""

import random
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from autograder.model import Cell

_RUBRIC = re.compile(r"^(# )?(Rubric\b|- \[[\d.]+\])", re.MULTILINE)
_SHARE_REPEATED = 0.3


def written_answers(assignment: str, cell: Cell, rng: random.Random) -> Iterator[str]:
    """An answer for each student in turn. The first is a strong one."""
    labs = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    texts = labs.get(assignment, {}).get(cell.grade_id) or _from_model_answer(cell)
    given = [texts[0]]
    yield texts[0]
    while True:
        for text in rng.sample(texts[1:], len(texts) - 1) or texts:
            if cell.cell_type != "code" and rng.random() < _SHARE_REPEATED:
                earlier = rng.choice(given)
                yield rng.choice([earlier, earlier.lower().rstrip("."), f"I think: {earlier}"])
            given.append(text)
            yield text


def _from_model_answer(cell: Cell) -> list[str]:
    """For a question with no answers of its own here: the model answer, and parts of it."""
    model = _RUBRIC.split(cell.code)[0].strip()
    if cell.cell_type == "code":
        return [model, "# I did not get this to work."]
    sentences = re.split(r"(?<=[^\d][.?!])\s+", model)
    half = (len(sentences) + 1) // 2
    parts = (sentences[:half], sentences[half:], sentences[:1], sentences[::2])
    unsure = ["I am not sure. The one with the higher score is better.", "I ran out of time."]
    return list(dict.fromkeys([model, *(" ".join(each) for each in parts if each), *unsure]))
