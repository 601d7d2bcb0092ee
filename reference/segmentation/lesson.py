# %% [markdown]
# # Customer segments
#
# MercaFresh, an online grocer, sends every customer the same newsletter. The marketing team would
# rather write a few, one for each kind of shopper, but nobody knows what the kinds are. No column
# holds the right answer, so this is **unsupervised learning**: looking for structure in the
# features alone.
#
# You will group customers in three ways (*clustering*), and then squeeze six columns into a picture
# (*dimensionality reduction*). Stay a little suspicious throughout: these methods return groups
# and pictures whether or not there is anything to find.
#
# Fill in each cell that says `YOUR CODE HERE` or `YOUR ANSWER HERE`. Your functions are graded on
# **other customers**, so compute everything from their arguments, and do not round. Each is graded
# on its own: do not call one from another. Distance always means Euclidean distance, and a list
# will do for an array.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import dendrogram, fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import StandardScaler

shoppers = pd.read_csv("shoppers.csv")
points = StandardScaler().fit_transform(shoppers)  # each column: mean 0, standard deviation 1
shoppers.describe().round(2)

# %% [markdown]
# ## 1. One round of k-means
#
# **k-means** describes the customers by $k$ *centres*. It wants a small *inertia*: the sum of the
# squared distances from each point to its centre. From some first guess, it repeats two steps until
# nothing changes:
#
# 1. **Assign** each point to its nearest centre.
# 2. **Move** each centre to the mean of its points.
#
# Neither step can raise the inertia, so the process settles, though not always in the best place.
#
# Here two poor first guesses (the crosses) find two groups:

# %% picture=true
dots = np.random.default_rng(2).normal(size=(40, 2)) + np.repeat([[0, 0], [5, 2]], 20, axis=0)
guesses = np.array([[-2.0, 3], [0, -2]])
fig, axes = plt.subplots(1, 3, figsize=(9, 2.4))
for step, ax in enumerate(axes):
    owner = cdist(dots, guesses).argmin(axis=1)
    for k, marker in enumerate("os"):
        ax.plot(*dots[owner == k].T, marker, markersize=4)
    ax.plot(*guesses.T, "kX", markersize=11)
    ax.set(title=["First guess", "After one round", "After two"][step], xticks=[], yticks=[])
    guesses = KMeans(2, init=guesses, n_init=1, max_iter=1).fit(dots).cluster_centers_
plt.show()

# %% [markdown]
# `cdist` does the measuring. Here are three points (rows) against two centres (columns):

# %%
cdist([[0, 0], [3, 4], [6, 8]], [[0, 0], [6, 8]])

# %% [markdown]
# The guide covers [all three clustering methods of this
# lab](https://scikit-learn.org/stable/modules/clustering.html).
#
# **Your task.** Write `kmeans_round(points, centres)`, which does each step once. Both arguments
# are arrays of floats, with a row per point or centre. Return `(labels, moved)`: for each point,
# the position (0, 1, ...) of the nearest of the **given** centres; and the centres after their
# move, in the same order. A centre that gets no points stays where it is. No distances tie.
# `cdist(a, b)` gives the distance from every row of `a` to every row of `b`.


# %% answer="kmeans_round"
def kmeans_round(points, centres):
    """Each point's nearest centre, and the centres moved to the means of their points."""
    ### BEGIN SOLUTION
    labels = cdist(points, centres).argmin(axis=1)
    moved = centres.copy()
    for label in np.unique(labels):
        moved[label] = points[labels == label].mean(axis=0)
    return labels, moved
    ### END SOLUTION


# %% test="kmeans_round"
corners = np.array([[0.0, 0], [0, 2], [10, 0], [10, 4]])
nearest, moved = kmeans_round(corners, np.array([[1.0, 1], [8, 1], [50, 50]]))
same_as_solution(
    list(nearest), "Give each point the position of its nearest centre, counted from 0."
)
assert np.allclose(moved, [[0, 1], [10, 2], [50, 50]]), "The third centre has no points."
same_as_solution(
    kmeans_round(points[:10, :3], np.array([[0.0, 0, 0], [1, 1, -1], [-1, 0.5, 1]])),
    "Assign each point by Euclidean distance to the centres given, and then move each "
    "centre to the mean of its points.",
)

# %% [markdown]
# ## 2. Segments
#
# Two things go wrong in practice. First, distances add up the columns as they are. Baskets differ
# by tens of euros and shares by tenths, so the basket would decide everything. **Standardise**
# first: subtract each column's mean and divide by its standard deviation. Second, a poor first
# guess can leave two centres in one group. **Start several times**, and keep the lowest inertia.
#
# A cluster's number is only a name: `[0, 0, 1]` and `[1, 1, 0]` are the same clustering. From here
# on, you may number your clusters as you like.
#
# The first two of these customers both shop in the evening, and the third never does. Unscaled, a
# few euros outweigh that:

# %%
toy = np.array([[50, 0.9], [56, 0.9], [51, 0.0], [120, 0.1]])  # basket, share of evening orders
toy_scaled = StandardScaler().fit_transform(toy)
print("From the first to the second and third:", cdist(toy[:1], toy[1:3]).round(2))
print("After standardising:                   ", cdist(toy_scaled[:1], toy_scaled[1:3]).round(2))

# %% [markdown]
# A clustering model has no `y`. Its `fit_predict(X)` learns the clusters and returns a label for
# each row.
#
# **Your task.** Write `segment_customers(table, k)`. Standardise the numeric DataFrame `table`, run
# k-means with `k` clusters from at least ten starts (`KMeans` calls that `n_init`), and return one
# label for each row, as an array. Use any seed.


# %% answer="segment_customers"
def segment_customers(table, k):
    """A k-means label for each customer, whatever the units of the columns."""
    ### BEGIN SOLUTION
    scaled = StandardScaler().fit_transform(table)
    return KMeans(k, n_init=10, random_state=42).fit_predict(scaled)
    ### END SOLUTION


# %% test="segment_customers"
segments = np.asarray(segment_customers(shoppers, 4))
assert segments.shape == (len(shoppers),), "Return one label for each customer."
assert len(set(segments)) == 4, "There should be four segments."
# Two clear groups in two columns, and a third column of large numbers that mean nothing.
kind = np.arange(40) % 2
two_kinds = pd.DataFrame(
    {"a": kind + 0.0, "b": 1 - kind / 2, "points": 900.0 * (np.arange(40) % 7)}
)
found = np.asarray(segment_customers(two_kinds, 2))
assert ((found == found[0]) == (kind == 0)).all(), "Standardise the columns, and make `k` clusters."
# Describe segments in the original units, which people can read.
shoppers.groupby(segments).median().assign(customers=pd.Series(segments).value_counts()).round(2)

# %% [markdown]
# ## 3. How many segments?
#
# The lowest possible inertia always falls as $k$ grows, down to zero when every customer is a
# segment. So it cannot choose $k$, although a bend in its curve (an *elbow*) is a hint. The
# **silhouette** asks instead how well each point sits in its cluster:
#
# - $a$ is its mean distance to the **other** points of its own cluster;
# - $b$ is its mean distance to the points of another cluster, for the cluster that makes this
#   smallest;
# - its silhouette is $(b - a) / \max(a, b)$: near 1 deep inside a cluster, near 0 on a border, and
#   negative if it would be more at home next door.
#
# Take the point at 1, in a cluster with 0 and 3, and with two other clusters further along the
# line:

# %%
toy_a = np.mean([1, 2])  # its distances to 0 and 3, but not to itself
toy_b = min(np.mean([5, 7]), np.mean([19, 21]))  # to 6 and 8, or else to 20 and 22
print(f"a = {toy_a}, b = {toy_b}, silhouette = {(toy_b - toy_a) / max(toy_a, toy_b)}")

# %% [markdown]
# **Your task.** Write `silhouettes(points, labels)`, which takes two arrays and returns an array
# with each point's silhouette. Use the points as they are. The labels are any integers; there are
# at least two clusters, with at least two points each. Try it with `cdist` and NumPy alone.


# %% answer="silhouettes"
def silhouettes(points, labels):
    """The silhouette of each point."""
    ### BEGIN SOLUTION
    values = []
    for distances, label in zip(cdist(points, points), labels, strict=True):
        own = labels == label
        a = distances[own].sum() / (own.sum() - 1)
        b = min(distances[labels == other].mean() for other in set(labels) - {label})
        values.append((b - a) / max(a, b))
    return np.array(values)
    ### END SOLUTION


# %% test="silhouettes"
on_a_line = silhouettes(np.array([[0.0], [2], [9], [11]]), np.array([0, 0, 1, 1]))
assert np.allclose(on_a_line, [0.8, 0.75, 0.75, 0.8]), "For the first point, a is 2 and b is 10."
same_as_solution(
    silhouettes(points[:8], np.array([7, 2, 7, 5, 2, 5, 7, 2])),
    "Here there are three clusters, with the labels 2, 5 and 7. Take the nearest other "
    "cluster by its mean distance.",
)
same_as_solution(
    silhouettes(np.array([[0.0], [1], [-8], [10], [4], [5]]), np.array([0, 0, 1, 1, 2, 2])),
    "For the first point, b is 4.5. Cluster 1 has the nearer centre, but its points are 9 away "
    "on average.",
)

# %% [markdown]
# Here are the inertia and the mean silhouette for several $k$. The third panel belongs to the next
# section.

# %% picture=true
ks = [2, 3, 4, 5, 6, 7]
fits = [KMeans(k, n_init=3, random_state=42).fit(points) for k in ks]

fig, (left, middle, right) = plt.subplots(1, 3, figsize=(11, 2.8), gridspec_kw={"wspace": 0.3})
left.plot(ks, [fit.inertia_ for fit in fits], "o-")
left.set(xlabel="k", title="Inertia")
middle.plot(ks, [silhouette_score(points, fit.labels_) for fit in fits], "o-")
middle.set(xlabel="k", title="Mean silhouette")
dendrogram(linkage(points, "ward"), 24, "lastp", color_threshold=12, no_labels=True, ax=right)
right.axhline(12, color="grey", linestyle="--")
right.set(xlabel="Groups of customers", ylabel="Height", title="Ward's tree, cut at 12")
plt.show()

# %% [markdown]
# ## 4. A tree of clusters
#
# **Hierarchical clustering** needs no $k$ in advance. It starts with every point alone, and keeps
# merging the two closest clusters. The *dendrogram* above records the merges, each at a height that
# says how far apart the two were. Cut it at some height, and the branches below are your clusters.
# A long stretch with no merge is a natural place to cut.
#
# The *linkage* says what "closest" means. *Single* linkage takes the nearest pair of points, and
# tends to grow long chains. *Complete* linkage takes the farthest pair. **Ward's** linkage merges
# the two clusters that add least to the inertia, and gives compact groups like those of k-means.
#
# `linkage` lists the merges in order. Here are their heights for four points on a line, under each
# linkage:

# %%
for toy_method in ("single", "complete", "ward"):
    print(f"{toy_method:>8}:", linkage([[0.0], [1], [10], [12]], toy_method)[:, 2].round(1))

# %% [markdown]
# Any cut between the second height and the third leaves two clusters.
#
# **Your task.** Write `ward_clusters(points, height)`. Build Ward's tree on the array `points` as
# it is, keep the merges below `height`, and return a label for each point. No merge is at exactly
# that height. Use SciPy's `linkage` and `fcluster` (read about `method` and `criterion`), or
# `AgglomerativeClustering` with a `distance_threshold`: they measure height alike.


# %% answer="ward_clusters"
def ward_clusters(points, height):
    """The clusters left by cutting Ward's tree at `height`."""
    ### BEGIN SOLUTION
    return fcluster(linkage(points, method="ward"), height, criterion="distance")
    ### END SOLUTION


# %% test="ward_clusters"
branches = np.asarray(ward_clusters(points, 12))
assert branches.shape == (len(points),), "Return one label for each point."
assert len(set(branches)) == 4, "The dashed line crosses four branches."
print("Sizes:", np.unique(branches, return_counts=True)[1])
same_as_solution(
    [sorted(np.unique(ward_clusters(3 * points[:60], h), return_counts=True)[1]) for h in (10, 20)],
    "These are the sizes of the clusters at two heights. Use Ward's linkage on the points "
    "as they are, and cut by distance.",
)

# %% [markdown]
# ## 5. Customers who fit nowhere
#
# Both methods put everyone somewhere, even a restaurant that orders like no household. **DBSCAN**
# looks for dense regions, of any shape, and lets the rest be:
#
# - a *core* point has at least `min_samples` points, itself included, within a distance `eps`;
# - core points within `eps` of each other belong to one cluster;
# - a *border* point is not a core point, but lies within `eps` of one, and joins its cluster;
# - every other point is *noise*, which scikit-learn labels −1.
#
# It finds the number of clusters itself, but is touchy about `eps`, and struggles when some
# clusters are much denser than others.
#
# k-means has to cut these two rings in half. DBSCAN follows them, and leaves the strays out:

# %% picture=true
turn = np.linspace(0, 2 * np.pi, 60, endpoint=False)
ring = np.c_[np.cos(turn), np.sin(turn)]
rings = np.r_[ring, 3 * ring, [[4, 3], [-4.2, 2.5], [4, -3]]]
fig, axes = plt.subplots(1, 2, figsize=(7, 2.7))
for ax, method in zip(axes, [KMeans(2, random_state=0), DBSCAN(0.5, min_samples=3)], strict=True):
    groups = method.fit_predict(rings)
    for group, style in [(0, "o"), (1, "s"), (-1, "kx")]:
        ax.plot(*rings[groups == group].T, style, markersize=4)
    ax.set(title=type(method).__name__, aspect="equal", xticks=[], yticks=[])
plt.show()

# %% [markdown]
# Here are its labels for a pair of points, a stray, and another pair:

# %%
DBSCAN(eps=1.5, min_samples=2).fit([[0], [1], [5], [9], [10]]).labels_

# %% [markdown]
# **Your task.** Write `dense_groups(points, eps, min_samples)`. Run DBSCAN on the array `points` as
# it is. Return `(count, noise)`: the number of clusters, and the positions (0, 1, ...) of the noise
# points, as an array in any order. Noise is not a cluster, and there may be none.


# %% answer="dense_groups"
def dense_groups(points, eps, min_samples):
    """The number of DBSCAN clusters, and the positions of the noise points."""
    ### BEGIN SOLUTION
    found = DBSCAN(eps=eps, min_samples=min_samples).fit(points)
    return len(set(found.labels_) - {-1}), np.flatnonzero(found.labels_ == -1)
    ### END SOLUTION


# %% test="dense_groups"
count, noise = dense_groups(np.array([[0.0], [1], [2], [9], [20], [21], [22]]), 1.5, 3)
assert count == 2 and list(noise) == [3], "Two groups of three, and the 9 on its own."
for eps in (0.6, 1.1, 2.5):
    count, noise = dense_groups(points, eps, 6)
    print(f"eps {eps}: clusters {count}, customers left as noise {len(noise)}")
beads = np.array([[0.0], [1], [2], [3], [10], [11], [12]])
settings = {"no noise": (1.5, 2), "dense": (2.5, 4), "all noise": (0.5, 2)}
results = {case: dense_groups(beads, *pair) for case, pair in settings.items()}
same_as_solution(
    {case: [count, sorted(noise)] for case, (count, noise) in results.items()},
    "Use both settings on the points as they are. Noise is not a cluster, and there may be none.",
)

# %% [markdown]
# ## 6. Fewer columns
#
# Big baskets hold many items, so those two columns partly repeat each other. **Principal component
# analysis** (PCA) finds the direction along which the points vary most, then the best direction at
# right angles to that, and so on. Each direction, or *component*, is a vector of length 1 with a
# weight for each column, and explains a share of the total variance. Often a few explain most.
#
# Variance depends on units, so standardise first here too. A direction and its negative are the
# same axis, so **either sign is right**.
#
# With two columns you can see it. Each arrow is a component, drawn as long as the spread along it:

# %% picture=true
pair = StandardScaler().fit_transform(shoppers.filter(regex="basket|items"))
found_axes = PCA().fit(pair)
plt.figure(figsize=(4.2, 3.2))
plt.plot(*pair.T, ".", color="silver")
for direction, variance in zip(found_axes.components_, found_axes.explained_variance_, strict=True):
    plt.arrow(0, 0, *(2 * np.sqrt(variance) * direction), head_width=0.15, color="C3", zorder=3)
plt.gca().set(xlabel="Basket (standardised)", ylabel="Items (standardised)", aspect="equal")
plt.show()

# %% [markdown]
# A fitted `PCA` holds the directions, one in each row, and their shares of the variance:

# %%
toy_pca = PCA().fit([[0, 0], [1, 1.2], [2, 1.8], [3, 3]])
print(toy_pca.components_.round(2), toy_pca.explained_variance_ratio_.round(3), sep="\n")

# %% [markdown]
# The guide has more on [PCA](https://scikit-learn.org/stable/modules/decomposition.html), and on
# [t-SNE](https://scikit-learn.org/stable/modules/manifold.html), which comes next.
#
# **Your task.** Write `principal_components(table, share)`. Standardise the numeric DataFrame
# `table`, and keep the fewest components that together explain at least `share` of the variance
# (between 0 and 1, and never reached exactly). Return `(directions, explained)`: an array with one
# **row** for each kept component, strongest first, and an array with each one's share of the total
# variance of all the columns. Use `PCA`, or `np.linalg.eigh` on the correlation matrix.


# %% answer="principal_components"
def principal_components(table, share):
    """The fewest directions that explain `share` of the variance, and the share of each."""
    ### BEGIN SOLUTION
    pca = PCA().fit(StandardScaler().fit_transform(table))
    explained = pca.explained_variance_ratio_
    kept = np.searchsorted(explained.cumsum(), share) + 1
    return pca.components_[:kept], explained[:kept]
    ### END SOLUTION


# %% test="principal_components"
directions, explained = map(np.asarray, principal_components(shoppers, 0.85))
assert directions.shape == (len(explained), 6), "One row of six weights for each component."
assert explained[:-1].sum() < 0.85 <= explained.sum(), "Keep just enough components."
same_as_solution(
    {"explained": explained, "sizes of the weights": np.abs(directions)},
    "Standardise first. Give one row of length 1 for each component, and its share of the "
    "variance of all the columns.",
)
pd.DataFrame(directions, columns=shoppers.columns).assign(explained=explained).round(2)

# %% [markdown]
# ## A map of the customers
#
# The first two components give a flat shadow of the data. **t-SNE** draws a different kind of map:
# it moves points around the page until each has the same near neighbours as in the full data. Its
# `perplexity` is roughly how many neighbours count. Here are both, for 100 customers, marked by
# their k-means segment.

# %% picture=true
sample, sample_segments = (
    points[:100],
    KMeans(4, n_init=3, random_state=42).fit_predict(points)[:100],
)
tsne = TSNE(perplexity=15, method="exact", max_iter=350, random_state=42)
maps = {"PCA": PCA(2).fit_transform(sample), "t-SNE": tsne.fit_transform(sample)}

fig, axes = plt.subplots(1, 2, figsize=(8, 3.4))
for ax, (name, flat) in zip(axes, maps.items(), strict=True):
    for segment, marker in enumerate("os^D"):
        ax.scatter(*flat[sample_segments == segment].T, marker=marker, s=16)
    ax.set(title=name, xticks=[], yticks=[])
plt.show()

# %% [markdown]
# Read a t-SNE map with care. It keeps neighbours and little else: the size of an island and the
# distance between islands mean next to nothing, its axes have no units, and a low perplexity can
# break pure noise into islands. It cannot place a new customer, either. Use it to look, and cluster
# on the data itself.
#
# **UMAP**, from the separate `umap-learn` package, is a close relative. It also starts from each
# point's neighbours, is usually quicker on large tables, and can place new points on an existing
# map. The same warnings about sizes and distances apply.
#
# If you ever feed components or segments to a supervised model, remember that they are learned from
# data. They belong inside the pipeline, fitted on each fold's training rows.

# %% [markdown]
# ### How many newsletters?
#
# **Question (3 points).** How many newsletters should MercaFresh write? Give two pieces of evidence
# from this notebook, and describe two of the segments in words that the marketing team could use.
# A colleague says: "These two islands are the farthest apart on the t-SNE map, so those customers
# differ most, and the map proves that the segments are real." What do you reply?

# %% [markdown] written="newsletters" points=3
# Four. The mean silhouette peaks at k = 4, where the inertia also bends, and Ward's tree has a long
# stretch with four branches. One segment does a big family shop about once a week; another places
# small evening orders two or three times a week. t-SNE keeps only near neighbours, so distances
# between islands say little, and it can draw islands in noise. To see which segments differ most,
# I would compare their centres in the standardised columns. To trust them, I would see whether they
# come back on another sample, and whether the tailored newsletters sell more.
#
# Rubric:
#
# - [1] Backs a number of segments with two of silhouette, elbow, tree and DBSCAN. The lowest
#   inertia is no evidence.
# - [1] Describes two segments from the columns, in their own units.
# - [0.5] Distrusts distances on the t-SNE map.
# - [0.5] Says that a picture is no proof, and offers a better check.
