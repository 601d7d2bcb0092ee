"""Seeded reviews of grocery deliveries, with negation, mixed feelings and slips of the finger."""

import numpy as np
import pandas as pd

# What a remark is about, then words of praise and of blame for it, the commonest first.
TOPICS = [
    ("fruit fish bread salad milk", "fresh tasty delicious perfect", "stale mouldy bland rotten"),
    ("driver courier helpline", "friendly helpful polite kind", "rude careless unhelpful grumpy"),
    ("delivery refund checkout", "quick punctual easy smooth", "late slow chaotic confusing"),
    ("box bag packaging", "clean sturdy neat intact", "damaged dirty wet torn"),
    ("price offer quality choice", "good great fair excellent", "bad poor awful disappointing"),
]
ASIDES = [
    "I ordered on Monday",
    "This was my second order",
    "We shop for a family of four",
    "I was not at home",
    "It came in two bags",
    "I do not own a car",
    "My sister told me about it",
]
VERDICTS = [
    ["Never again", "Avoid", "Would not recommend", "What a waste", "I want my money back"],
    ["Thank you", "Love it", "Would recommend", "No complaints", "Will order again"],
]


def reviews(seed: int, rows: int = 1500) -> tuple[pd.Series, pd.Series]:
    """Texts, and whether their writers were pleased (1) or not (0)."""
    rng = np.random.default_rng(seed)
    pleased = rng.random(rows) < 0.55
    texts = [_review(rng, bool(mood)) for mood in pleased]
    return pd.Series(texts, name="text"), pd.Series(pleased.astype(int), name="pleased")


def denials(seed: int, rows: int = 300) -> tuple[pd.Series, pd.Series]:
    """Reviews of one remark each, every other one of which turns on a "not"."""
    rng = np.random.default_rng(seed)
    pleased = rng.random(rows) < 0.5
    texts = [f"The {_remark(rng, bool(mood), n % 2 == 0)}." for n, mood in enumerate(pleased)]
    return pd.Series(texts, name="text"), pd.Series(pleased.astype(int), name="pleased")


def _review(rng: np.random.Generator, pleased: bool) -> str:
    def remark(chance_of_agreeing: float) -> str:
        return _remark(rng, pleased == (rng.random() < chance_of_agreeing), rng.random() < 0.35)

    parts = [f"The {remark(0.95)}"]
    if rng.random() < 0.25:  # what follows a "but" is what counts
        parts = [f"The {_remark(rng, not pleased, False)}, but the {remark(0.97)}"]
    parts += [f"The {remark(0.9)}" for _ in range(rng.integers(3))]
    if rng.random() < 0.4:
        parts.insert(0, _pick(rng, ASIDES))
    if rng.random() < 0.2:
        parts.append(_pick(rng, VERDICTS[pleased]))
    text = ". ".join(parts) + _pick(rng, [".", "", "!"])
    if rng.random() < 0.3:
        slip = rng.integers(len(text))
        text = text[:slip] + text[slip + 1 :]
    return _pick(rng, [text, text, text.lower()])


def _remark(rng: np.random.Generator, praise: bool, negated: bool) -> str:
    things, good, bad = TOPICS[rng.integers(len(TOPICS))]
    word = _pick(rng, (good if praise != negated else bad).split())
    lead = "not " if negated else _pick(rng, ["", "very ", "really ", "so "])
    return f"{_pick(rng, things.split())} was {lead}{word}"


def _pick(rng: np.random.Generator, choices: list[str]) -> str:
    """Earlier choices are commoner."""
    return choices[int(len(choices) * rng.random() ** 1.5)]
