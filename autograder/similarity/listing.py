"""The pairs in words, for the command, the portal and the class report alike."""

from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from autograder import people
from autograder.record import Record
from autograder.similarity.decisions import VERDICTS, Decision, decisions
from autograder.similarity.pairs import SOLUTIONS, Pair, find_similar
from autograder.similarity.parts import OTHER
from autograder.submissions.handouts import Stray

OTHER_TITLE = "other cells and files"


class Row(NamedTuple):
    pair: Pair
    first: str
    second: str
    decision: Decision | None

    @property
    def where(self) -> str:
        names = [OTHER_TITLE if m.question == OTHER else m.question for m in self.pair.matches]
        listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
        if stray := self.pair.stray:
            return f"{stray.student}: {stray.description}"
        if self.pair.identical:
            return "All the code is the same, with its names and comments."
        return f"Alike in {listed}." if names else "It has all of the solution's code."

    @property
    def evidence(self) -> str:
        return "handout" if self.pair.stray else f"{self.pair.score:.1f}"

    @property
    def status(self) -> str:
        if not self.decision:
            return ""
        verdict = VERDICTS[self.decision.verdict]
        return f"{verdict}, before new work" if self.pair.latest > self.decision.seen else verdict


class Listing(NamedTuple):
    compared: int
    rows: list[Row]  # the likeliest first
    rings: list[list[str]]  # three or more whom pairs connect, the largest first
    gaps: dict[str, str]
    strays: list[Stray]


def listing(record: Record, name: str) -> Listing:
    similar, decided = find_similar(record, name), decisions(record, name)
    everyone = people.everyone(record)

    def named(side: tuple[str, ...]) -> str:
        return " + ".join(everyone[each].shown if each in everyone else each for each in side)

    rows, connected = [], DisjointSet(side for p in similar.pairs for side in (p.a, p.b))
    for pair in similar.pairs:
        second = SOLUTIONS[pair.solution] if pair.solution else named(pair.b)
        latest = next(iter(decided.get((pair.a, pair.b), ())), None)
        rows.append(Row(pair, named(pair.a), second, latest))
        if pair.b and not (latest and latest.verdict == "cleared"):
            connected.merge(pair.a, pair.b)
    rings = [sorted(map(named, each)) for each in connected.subsets() if len(each) > 2]
    return Listing(
        similar.compared, rows, sorted(rings, key=len, reverse=True), similar.gaps, similar.strays
    )
