"""Checks for the unsupervised learning lab. Cluster numbers and the signs of axes are free."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans

from autograder.checks import Case, Draw, Function, Wrong, check, compare, expect

from ..mercafresh import PUBLIC_SEED
from .shoppers import shoppers


def public_files() -> dict[str, pd.DataFrame]:
    return {"shoppers.csv": shoppers(PUBLIC_SEED, odd=6)}


def standardised(table: pd.DataFrame) -> np.ndarray:
    return np.array((table - table.mean()) / table.std(ddof=0))


def grouping(labels: Any) -> np.ndarray:
    """Clusters numbered in order of first appearance, so that their names do not matter."""
    names = pd.Series(expect(labels, "the list of labels").items())
    return np.asarray(pd.factorize(names)[0])


def round_cases(draw: Draw) -> Iterator[Case]:
    for n in range(4):
        points = standardised(shoppers(draw.seed(n), rows=60))[:, : 3 + n]
        centres = draw.rng("centres", n).normal(0, 0.6, (3 + n, 3 + n))
        if n == 1:
            centres[1] += 40  # too far away to get a point
        yield points, centres


@check("kmeans_round", points=2)
def assigns_and_moves(student: Function, reference: Function, draw: Draw) -> None:
    """Points go to their nearest centre, and centres to the mean of their points."""
    compare(student, reference, round_cases(draw), at_least=2)


@check("kmeans_round", points=0.5, needs=assigns_and_moves, examples=4)
@given(rows=st.integers(1, 12), columns=st.integers(1, 3), k=st.integers(1, 5))
def inertia_never_rises(student: Function, draw: Draw, rows: int, columns: int, k: int) -> None:
    """A round never raises the inertia, however few the points."""
    rng = draw.rng(rows, columns, k)
    points, centres = rng.normal(size=(rows, columns)), rng.normal(size=(k, columns))
    moved = expect(expect(student(points, centres)).items(2)[1], "the centres").array((k, columns))
    before, after = (cdist(points, c, "sqeuclidean").min(axis=1).sum() for c in (centres, moved))
    if after > before + 1e-9:
        raise Wrong("The inertia rose.", advice="Try one point, one column or one centre.")


def clear_segments(draw: Draw, kinds: int) -> pd.DataFrame:
    """Two or three kinds, so well separated once scaled that ten starts from any seed find them.

    With all four, ten starts from random rows would miss in one run in 250.
    """
    table = shoppers(draw.seed(kinds), rows=100, spread=0.4)
    table = table[table["items_per_order"] < {2: 18, 3: 31}[kinds]].reset_index(drop=True)
    # Says nothing about the kind of customer, and swamps the other columns if left unscaled.
    return table.assign(loyalty_points=draw.rng("points", kinds).integers(0, 5000, len(table)))


def count_starts(function: Any, table: pd.DataFrame) -> int:
    """Runs in the sandbox. One start is often enough, so the labels would tell only by luck."""
    starts, fit = [], KMeans.fit

    def counted(model: Any, *args: Any, **kwargs: Any) -> Any:
        by_default = 10 if callable(model.init) or str(model.init) == "random" else 1
        starts.append(by_default if model.n_init == "auto" else model.n_init)
        return fit(model, *args, **kwargs)

    KMeans.fit = counted
    function(table, 3)
    return sum(starts)


@check("segment_customers", points=1.5)
def finds_the_segments(student: Function, reference: Function, draw: Draw) -> None:
    """The right customers are grouped together, under any numbering."""
    if 0 < expect(student.through(count_starts, clear_segments(draw, 3))).number() < 10:
        raise Wrong(
            "k-means is started fewer than ten times.",
            advice="By default `KMeans` starts only once, and may settle badly. Set `n_init`.",
            kind="too-few-starts",
        )
    cases = ((clear_segments(draw, k), k) for k in (3, 2))
    compare(student, reference, cases, at_least=2, view=grouping, what="the grouping")


@check("segment_customers", points=0.5, needs=finds_the_segments, examples=2)
@given(powers=st.lists(st.integers(-2, 3), min_size=7, max_size=7).filter(any))
def units_do_not_matter(student: Function, draw: Draw, powers: list[int]) -> None:
    """Cents in place of euros, or any other change of units, leaves the segments as they were."""
    table = clear_segments(draw, 3)
    rescaled = grouping(student(table * 10.0 ** np.array(powers), 3))
    expect(rescaled, "the grouping in other units").close_to(grouping(student(table, 3)))


def labelled_points(draw: Draw, names: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Clusters of unequal size that overlap, so that some silhouettes are negative."""
    rng = draw.rng(len(names))
    cluster = rng.permutation(np.repeat(np.arange(len(names)), 2 + 3 * np.arange(len(names))))
    points = rng.normal(size=(len(names), 3))[cluster] + rng.normal(size=(len(cluster), 3))
    return points * [1, 2, 0.5], np.array(names)[cluster]


@check("silhouettes", points=2)
def silhouette_values(student: Function, reference: Function, draw: Draw) -> None:
    """Each point's silhouette is right."""
    cases = (labelled_points(draw, list(range(k))) for k in (4, 3, 5))
    compare(student, reference, cases, what="the silhouettes")


@check("silhouettes", points=0.5, needs=silhouette_values, examples=3)
@given(names=st.lists(st.integers(1, 40), min_size=4, max_size=4, unique=True))
def names_do_not_matter(student: Function, draw: Draw, names: list[int]) -> None:
    """Renumbering the clusters changes no silhouette."""
    plain = expect(student(*labelled_points(draw, [0, 1, 2, 3]))).array()
    expect(student(*labelled_points(draw, names)), "the renumbered result").close_to(plain)


def widest_gap(values: np.ndarray) -> float:
    """A threshold among sorted values that rounding cannot move past any of them."""
    position = np.diff(values).argmax()
    return float(values[position : position + 2].mean())


def cuts(draw: Draw) -> Iterator[Case]:
    for n in range(4):
        points = 1.5 * standardised(shoppers(draw.seed(n), rows=60, spread=2))
        heights = linkage(points, "ward")[:, 2]
        yield points, widest_gap(heights[-12:-7] if n % 2 else heights[-7:-3])


@check("ward_clusters", points=2)
def cut_at_the_height(student: Function, reference: Function, draw: Draw) -> None:
    """The clusters are the branches of Ward's tree below the height, under any numbering."""
    compare(student, reference, cuts(draw), at_least=2, view=grouping, what="the grouping")


def density_cases(draw: Draw) -> Iterator[Case]:
    # The second has no noise at all.
    for n, (odd, min_samples, reach) in enumerate([(6, 8, 0.08), (0, 3, 0.3), *[(6, 9, 0.08)] * 4]):
        points = 2 * standardised(shoppers(draw.seed(n), rows=90, odd=odd))
        distances = np.sort(pdist(points))
        near = int(reach * len(distances))
        yield points, widest_gap(distances[near : near + 20]), min_samples


@check("dense_groups", points=2)
def clusters_and_noise(student: Function, reference: Function, draw: Draw) -> None:
    """The number of clusters and the noise points are right, with noise and without."""

    def parts(result: Any) -> dict[str, Any]:
        count, noise = expect(result).items(2)
        positions = expect(list(noise) if isinstance(noise, set) else noise, "the noise")
        return {"count": count, "noise": np.sort(positions.array((None,)))}

    compare(student, reference, density_cases(draw), at_least=2, view=parts)


def share_cases(draw: Draw) -> Iterator[Case]:
    for n, kept in enumerate((2, 4, 3)):
        table = shoppers(draw.seed(n), rows=100, spread=1.5)
        totals = np.linalg.eigvalsh(table.corr())[::-1].cumsum() / table.shape[1]
        yield table, widest_gap(totals[kept - 2 : kept])


@check("principal_components", points=2.5)
def leading_components(student: Function, reference: Function, draw: Draw) -> None:
    """The directions, with either sign, and their shares of the variance are right."""
    side = draw.rng("side").normal(size=6)

    def unsigned(result: Any) -> dict[str, np.ndarray]:
        directions, explained = expect(result).items(2)
        rows = expect(directions, "the array of directions").array((None, 6))
        return {
            "directions": rows * np.sign(rows @ side)[:, None],
            "explained": expect(explained, "the array of shares").array(),
        }

    compare(student, reference, share_cases(draw), at_least=2, view=unsigned, tolerance=1e-5)
