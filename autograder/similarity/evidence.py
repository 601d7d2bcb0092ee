"""Weigh what two pieces of work share against what unrelated work in the class shares.

For each question, a pair earns evidence in two ways: by the margin by which it shares more than
either does with the closest unrelated work, and by how few others come as close. Work that is
nearly the same throughout is not unrelated, so a ring cannot pass for common practice.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from autograder.similarity.parts import OTHER, Answers, Kind

Matrix = NDArray[np.float32]
Mask = NDArray[np.bool_]

# The margin, in features, that is enough to list a pair. A line of code has about five.
ENOUGH: dict[Kind, float] = {"code": 45, "wording": 40, "prose": 20}
# What others share too excuses no more than this, since a longer answer is never an obvious one.
OBVIOUS: dict[Kind, float] = {"code": 120, "wording": 40, "prose": 20}
SHORT_ANSWER: dict[Kind, float] = {"code": 20, "wording": 3, "prose": 5}
NEIGHBOURS = 3
SHARED_MISTAKE = 1.5  # right answers converge, and wrong ones do not
MAX_PARTNERS = 12  # each work's strongest pairs, or a ring of 200 would be 19,900 of them
LEAST_CODE = 40  # fewer shared features than this, in all, are never evidence
LEAST_SOLUTION = 50  # work that holds all of so long a solution is listed, however many do
LEAST_IDENTICAL = 28  # for two works that agree word for word, and are not the solution


class Work(NamedTuple):
    """A student's or a team's, or a solution."""

    attempts: Sequence[Answers]
    circle: frozenset[str] = frozenset()  # its authors and their team-mates; none for a solution
    mistakes: Mapping[str, str] = {}  # by question
    owner: int | None = None  # for a personal solution, the one work to compare it with


class Match(NamedTuple):
    question: str
    evidence: float
    others: int  # unrelated works that are as close to one of the two
    mistake: str | None  # that both made


class Link(NamedTuple):
    a: int
    b: int
    score: float  # a pair is listed from 1
    matches: list[Match]
    identical: bool


class _Weighed(NamedTuple):
    question: str
    evidence: sparse.csr_array
    others: sparse.csr_array
    mistakes: dict[str, list[int]]  # with the works that have each


class _Question:
    """One kind of feature in the answers to one question."""

    def __init__(self, works: Sequence[Work], key: tuple[str, Kind]) -> None:
        versions = [
            [*dict.fromkeys(each[key] for each in work.attempts if key in each)] or [frozenset()]
            for work in works
        ]
        rows = [features for own in versions for features in own]
        self._counts = np.array([len(own) for own in versions])
        self._starts = np.cumsum([0, *self._counts[:-1]])
        flat = np.fromiter((feature for row in rows for feature in row), np.int64)
        features, columns = np.unique(flat, return_inverse=True)
        ends = np.cumsum([0, *map(len, rows)])
        self._rows = sparse.csr_array(
            (np.ones(len(flat), np.float32), columns, ends), (len(rows), len(features))
        )
        owners = np.repeat(np.arange(len(works)), self._counts)
        by_work = sparse.csr_array((np.ones(len(rows)), (owners, np.arange(len(rows)))))
        self.holders = (by_work @ self._rows).sign()

    def shared(self, weights: NDArray[np.float64] | float = 1.0) -> tuple[Matrix, Matrix]:
        """The weight that each two works share in their closest attempts, and their likeness."""
        weighted = sparse.csr_array(self._rows.multiply(weights), dtype=np.float32)
        sizes = weighted.sum(axis=1) + np.float32(1e-6)
        shared, likeness = np.zeros((2, len(self._starts), len(self._starts)), np.float32)
        bounds, across = [*self._starts, len(sizes)], self._rows.T.tocsr()
        for first in range(0, len(self._starts), 200):  # to bound the memory
            starts = self._starts[first : first + 200]
            rows = slice(starts[0], bounds[first + len(starts)])
            block = (weighted[rows] @ across).toarray()
            # Mostly the share of the smaller, so that padding an answer hides little.
            ours = sizes[rows, None]
            share = block / (0.85 * np.minimum(ours, sizes) + 0.15 * np.maximum(ours, sizes))
            for whole, part in ((shared, block), (likeness, share)):
                if len(sizes) > len(self._starts):
                    part = np.maximum.reduceat(part, starts - starts[0], axis=0)
                    part = np.maximum.reduceat(part, self._starts, axis=1)
                whole[first : first + 200] = part
        return shared, likeness


def links(works: Sequence[Work], least: float = 1.0) -> list[Link]:
    """The pairs with at least this score, the strongest first. A solution is always `b`."""
    is_student = np.array([bool(work.circle) for work in works], bool)
    if len(works) < 2 or not is_student.any():
        return []
    keys = sorted({key for work in works for each in work.attempts for key in each})
    questions = {key: _Question(works, key) for key in keys}
    comparable, size = _comparable(works), int(is_student.sum())
    overall = {
        is_prose: _overall({k[0]: q for k, q in questions.items() if k[1] == kind}, is_student)
        for is_prose, kind in ((False, "code"), (True, "prose"))
    }
    total = np.zeros(comparable.shape, np.float32)
    weighed = []
    for (name, kind), question in questions.items():
        alike, amount = overall[kind == "prose"]
        near = _near_copies(alike, is_student)
        unrelated = comparable & ~near & is_student
        weights = _weights(question, near & is_student, is_student, kind, name)
        evidence, others = _evidence(*question.shared(weights), alike, unrelated, is_student, kind)
        if kind == "code":
            evidence *= amount >= LEAST_CODE
        mistakes = _rare_mistakes(works, name, size) if kind == "code" else {}
        for those in mistakes.values():
            evidence[np.ix_(those, those)] *= SHARED_MISTAKE
        total += evidence
        shown = evidence > 0.03
        sparsely = sparse.csr_array(evidence * shown), sparse.csr_array(others * shown)
        weighed.append(_Weighed(name, *sparsely, mistakes))
    identical = _identical(works)
    alike, amount = overall[False]
    whole_solution = ~is_student & (alike > 0.98) & (amount >= LEAST_SOLUTION)
    total = np.where(identical | whole_solution, np.maximum(total, 1), total).round(3) * comparable
    pairs = _strongest(total, is_student, least)
    found = [
        Link(a, b, round(float(total[a, b]), 3), matches, bool(identical[a, b]))
        for (a, b), matches in zip(pairs, _matches(pairs, weighed), strict=True)
    ]
    return sorted(found, key=lambda each: -each.score)


def _matches(pairs: list[tuple[int, int]], weighed: list[_Weighed]) -> list[list[Match]]:
    """For each pair, the questions that gave evidence, the strongest first."""
    found: list[dict[str, Match]] = [{} for _ in pairs]
    at = tuple(np.array(pairs).T)
    for each in weighed if pairs else ():
        evidence, others = each.evidence[at], each.others[at]
        for n in np.flatnonzero(evidence):
            both = (text for text, those in each.mistakes.items() if {*pairs[n]} <= {*those})
            name = each.question
            known = found[n].get(name) or Match(name, 0, int(others[n]), next(both, None))
            found[n][name] = known._replace(evidence=round(known.evidence + float(evidence[n]), 3))
    return [sorted(own.values(), key=lambda match: -match.evidence) for own in found]


def _comparable(works: Sequence[Work]) -> Mask:
    comparable = ~np.eye(len(works), dtype=bool)
    circles = defaultdict(list)
    for n, work in enumerate(works):
        for person in work.circle or [""]:
            circles[person].append(n)
        if work.owner is not None:
            comparable[n] = comparable[:, n] = np.arange(len(works)) == work.owner
    for together in circles.values():
        comparable[np.ix_(together, together)] = False
    return comparable


def _overall(questions: Mapping[str, _Question], is_student: Mask) -> tuple[Matrix, Matrix]:
    """What two works share throughout: as a part of both, or of the solution, and as a count."""
    shared = np.eye(len(is_student), dtype=np.float32) / 1000
    amount = np.zeros(shared.shape, np.float32)
    for name, question in questions.items():
        amount += (here := question.shared()[0])
        shared += here * (0.25 if name == OTHER else 1)  # mostly experiments
    sizes = shared.diagonal()
    whole = np.where(is_student, (sizes[:, None] + sizes) / 2, sizes)
    return np.asarray(shared / np.where(is_student[:, None], whole, whole.T), np.float32), amount


def _near_copies(overall: Matrix, is_student: Mask) -> Mask:
    """Those that are nearer to being the same than to what is usual in this class."""
    among = overall[np.ix_(is_student, is_student)]
    usual = np.quantile(among[among > 0], 0.25)
    return overall > np.clip(0.6 + 0.4 * usual, 0.7, 0.95)


def _weights(
    question: _Question, near: Mask, is_student: Mask, kind: Kind, name: str
) -> NDArray[np.float64]:
    """From 1 for a feature that only one pair has, towards 0 for one that everyone has."""
    votes = is_student / np.maximum(near.sum(axis=1), 1)  # near copies have one between them
    holders, voters = votes @ question.holders, votes.sum()
    weights = 1 - np.log(np.maximum(holders - 1, 1)) / np.log(voters + 3)
    if kind != "prose" or name == OTHER:  # what most of a class writes is no ring's secret
        share = np.maximum(is_student @ question.holders - 3, 0) / (is_student.sum() + 1)
        weights *= 1 - share**3
    return np.asarray(weights)


def _evidence(
    shared: Matrix, likeness: Matrix, overall: Matrix, unrelated: Mask, is_student: Mask, kind: Kind
) -> tuple[Matrix, Matrix]:
    """For each pair, with the number of unrelated works that are as close."""
    strength = shared * likeness ** (0.5 if kind == "prose" else 2)
    rivals = np.where(unrelated, strength, 0)
    ranked = np.sort(rivals, axis=1)
    # The mean of a work's closest rivals, other than its partner in the pair.
    top = ranked[:, -NEIGHBOURS - 1 :]
    count = np.clip(unrelated.sum(axis=1, keepdims=True) - unrelated, 1, top.shape[1] - 1)
    usual = (top.sum(axis=1, keepdims=True) - np.maximum(rivals, top[:, :1])) / count
    usual = np.minimum(np.maximum(usual, usual.T), OBVIOUS[kind])
    # A small class cannot show what is usual, so a short answer, or one that is like the solution,
    # counts only where nearly all of the work agrees.
    right = strength[:, ~is_student].max(axis=1, initial=0) * is_student
    expected = np.maximum(np.minimum(right[:, None], right), SHORT_ANSWER[kind])
    apart = np.clip((0.99 - overall) / 0.11, 0, 1)
    usual = np.maximum(usual, expected * apart)
    evidence = np.maximum(strength - usual, 0) / ENOUGH[kind]
    below = np.array([np.searchsorted(r, 0.97 * s) for r, s in zip(ranked, strength, strict=True)])
    others = len(ranked) - below - unrelated
    others = np.maximum(others, others.T).astype(np.float32)
    if kind == "code":
        size, rest = is_student.sum(), unrelated.sum(axis=1) + 1
        rest = np.minimum(rest[:, None], rest)
        # Bits of surprise, as a share of what the luckiest pair of such a class can have.
        surprise = np.log2(np.maximum(rest / (others + 1), 1)) / (np.log2(size) * 2 + 2)
        evidence += (1 - apart / 2) * surprise * likeness**5 * np.minimum(shared / 2, 1)
    return evidence.astype(np.float32), others


def _rare_mistakes(works: Sequence[Work], question: str, size: int) -> dict[str, list[int]]:
    made = defaultdict(list)
    for n, work in enumerate(works):
        if mistake := work.mistakes.get(question):
            made[mistake].append(n)
    return {text: those for text, those in made.items() if 1 < len(those) <= max(2, size / 10)}


def _identical(works: Sequence[Work]) -> Mask:
    """Works with all the same code, names and comments, if that is too long to be chance."""
    groups: dict[object, set[int]] = defaultdict(set)
    sizes: Counter[object] = Counter()
    for n, work in enumerate(works):
        for answers in work.attempts:
            whole = frozenset((k, v) for k, v in answers.items() if k[1] != "prose")
            groups[whole].add(n)
            sizes[whole] = sum(len(v) for k, v in answers.items() if k[1] == "code")
    identical = np.zeros((len(works), len(works)), bool)
    for key, members in groups.items():
        is_solution = any(not works[n].circle for n in members)
        least = LEAST_CODE if is_solution else LEAST_IDENTICAL * max(len(members) - 2, 1) ** 0.3
        if sizes[key] >= least:
            identical[np.ix_([*members], [*members])] = True
    return identical


def _strongest(total: Matrix, is_student: Mask, least: float) -> list[tuple[int, int]]:
    pairs = set()
    for a in np.flatnonzero(is_student).tolist():
        above = np.flatnonzero(total[a] >= least)
        ranked = above[np.argsort(-total[a, above], kind="stable")]
        pairs |= {(min(a, b), max(a, b)) for b in ranked[is_student[ranked]][:MAX_PARTNERS]}
        pairs |= {(a, b) for b in ranked[~is_student[ranked]][:1]}
    return sorted((int(a), int(b)) for a, b in pairs)
