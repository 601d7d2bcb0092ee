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

from autograder.checks import (
    Case,
    Draw,
    Function,
    Wrong,
    as_partition,
    assert_unchanged,
    check,
    compare,
    expect,
    matches_reference,
)

from ..mercafresh import PUBLIC_SEED
from .shoppers import shoppers


def public_files() -> dict[str, pd.DataFrame]:
    return {"shoppers.csv": shoppers(PUBLIC_SEED, odd=6)}


def standardised(table: pd.DataFrame) -> np.ndarray:
    return np.array((table - table.mean()) / table.std(ddof=0))


@matches_reference(
    "kmeans_round",
    points=2,
    at_least=2,
    advice="Assign each point by its distance to the old centres, then average each group by "
    "column. A centre with no points stays where it is.",
)
def assigns_and_moves(draw: Draw) -> Iterator[Case]:
    """Points go to their nearest centre, and centres to the mean of their points."""
    for n in range(4):
        points = standardised(shoppers(draw.seed(n), rows=60))[:, : 3 + n]
        centres = draw.rng("centres", n).normal(0, 0.6, (3 + n, 3 + n))
        if n == 1:
            centres[1] += 40  # too far away to get a point
        yield points, centres


@check("kmeans_round", points=0.5, needs=assigns_and_moves, examples=4)
@given(rows=st.integers(1, 12), columns=st.integers(1, 3), k=st.integers(1, 5))
def inertia_never_rises(student: Function, draw: Draw, rows: int, columns: int, k: int) -> None:
    """A round never raises the inertia, however few the points."""
    rng = draw.rng(rows, columns, k)
    points, centres = rng.normal(size=(rows, columns)), rng.normal(size=(k, columns))
    moved = expect(expect(student(points, centres)).items(2)[1], "the centres").array((k, columns))
    before, after = (cdist(points, c, "sqeuclidean").min(axis=1).sum() for c in (centres, moved))
    if after > before + 1e-9:
        raise Wrong(
            "After a round, the points are further from their centres than before.",
            advice="Try one point, one column or one centre, and check the `axis` of each mean.",
        )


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
    compare(
        student,
        reference,
        cases,
        at_least=2,
        view=as_partition,
        what="the grouping",
        advice="Standardise the columns, then run k-means with `k` clusters and ten starts.",
    )


@check("segment_customers", points=0.5, needs=finds_the_segments, examples=2)
@given(powers=st.lists(st.integers(-2, 3), min_size=7, max_size=7).filter(any))
def units_do_not_matter(student: Function, draw: Draw, powers: list[int]) -> None:
    """Cents in place of euros, or any other change of units, leaves the segments as they were."""
    table = clear_segments(draw, 3)
    assert_unchanged(
        student,
        (table, 3),
        (table * 10.0 ** np.array(powers), 3),
        "The segments change when a column is measured in other units.",
        advice="Standardise every column before k-means measures any distance.",
        view=as_partition,
    )


def labelled_points(draw: Draw, names: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Clusters of unequal size that overlap, so that some silhouettes are negative."""
    rng = draw.rng(len(names))
    cluster = rng.permutation(np.repeat(np.arange(len(names)), 2 + 3 * np.arange(len(names))))
    points = rng.normal(size=(len(names), 3))[cluster] + rng.normal(size=(len(cluster), 3))
    return points * [1, 2, 0.5], np.array(names)[cluster]


@matches_reference(
    "silhouettes",
    points=2,
    at_least=2,
    what="the silhouettes",
    advice="Leave the point itself out of the mean distance to its own cluster. For the "
    "other clusters, take each one's mean distance, and then the smallest.",
)
def silhouette_values(draw: Draw) -> Iterator[Case]:
    """Each point's silhouette is right."""
    # Small enough to show. The wide cluster has the nearest centre, but not the nearest points.
    start, wide, near = draw.rng("line").integers([0, 8, 4], [9, 13, 7])
    line = start + np.array([0.0, 1, -wide, wide + 2, near, near + 1])
    yield line[:, None], np.repeat([0, 1, 2], 2)
    for k in (4, 3, 5):
        yield labelled_points(draw, list(range(k)))


@check("silhouettes", points=0.5, needs=silhouette_values, examples=3)
@given(names=st.lists(st.integers(1, 40), min_size=4, max_size=4, unique=True))
def names_do_not_matter(student: Function, draw: Draw, names: list[int]) -> None:
    """Renumbering the clusters changes no silhouette."""
    assert_unchanged(
        student,
        labelled_points(draw, [0, 1, 2, 3]),
        labelled_points(draw, names),
        "The silhouettes change when the clusters are renumbered.",
        advice="Labels need not be 0, 1, 2. Loop over `np.unique(labels)`, not over a `range`.",
    )


def widest_gap(values: np.ndarray) -> float:
    """A threshold among sorted values that rounding cannot move past any of them."""
    position = np.diff(values).argmax()
    return float(values[position : position + 2].mean())


@matches_reference(
    "ward_clusters",
    points=2,
    at_least=2,
    view=as_partition,
    what="the grouping",
    advice="Build Ward's tree on the points as they are given, and cut it by distance, not "
    "by a number of clusters.",
)
def cut_at_the_height(draw: Draw) -> Iterator[Case]:
    """The clusters are the branches of Ward's tree below the height, under any numbering."""
    for n in range(4):
        points = 1.5 * standardised(shoppers(draw.seed(n), rows=60, spread=2))
        heights = linkage(points, "ward")[:, 2]
        yield points, widest_gap(heights[-12:-7] if n % 2 else heights[-7:-3])


def count_and_noise(result: Any) -> dict[str, Any]:
    count, noise = expect(result).items(2)
    positions = expect(list(noise) if isinstance(noise, set) else noise, "the noise")
    return {"count": count, "noise": np.sort(positions.array((None,)))}


@matches_reference(
    "dense_groups",
    points=2,
    at_least=2,
    view=count_and_noise,
    advice="DBSCAN labels noise −1, which is not a cluster, and there may be no noise at "
    "all. Pass on both settings.",
)
def clusters_and_noise(draw: Draw) -> Iterator[Case]:
    """The number of clusters and the noise points are right, with noise and without."""
    # The second has no noise at all.
    for n, (odd, min_samples, reach) in enumerate([(6, 8, 0.08), (0, 3, 0.3), *[(6, 9, 0.08)] * 4]):
        points = 2 * standardised(shoppers(draw.seed(n), rows=90, odd=odd))
        distances = np.sort(pdist(points))
        near = int(reach * len(distances))
        yield points, widest_gap(distances[near : near + 20]), min_samples


def unsigned(result: Any, draw: Draw) -> dict[str, np.ndarray]:
    side = draw.rng("side").normal(size=6)
    directions, explained = expect(result).items(2)
    rows = expect(directions, "the array of directions").array((None, 6))
    return {
        "directions": rows * np.sign(rows @ side)[:, None],
        "explained": expect(explained, "the array of shares").array(),
    }


@matches_reference(
    "principal_components",
    points=2.5,
    at_least=2,
    view=unsigned,
    tolerance=1e-5,
    advice="Standardise first. Keep the fewest components whose shares reach the goal, with "
    "one row for each, and take shares of the whole variance.",
)
def leading_components(draw: Draw) -> Iterator[Case]:
    """The directions, with either sign, and their shares of the variance are right."""
    for n, kept in enumerate((2, 4, 3)):
        table = shoppers(draw.seed(n), rows=100, spread=1.5)
        totals = np.linalg.eigvalsh(table.corr())[::-1].cumsum() / table.shape[1]
        yield table, widest_gap(totals[kept - 2 : kept])
