"""Heuristic initial graphs of each form, computed from the distances between entities."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
from numpy.random import Generator

from inducta.concepts.forms import shapes
from inducta.concepts.forms.graph import Graph, build_lattice, make_graph
from inducta.core.array_types import Floats, Ints

# These values were chosen empirically, to vary the initial graphs within and between restarts.
_CLUSTER_RATIOS = (0.5, 0.85, 0.25, 0.12, 0.65, 0.37, 1.0, 0.06, 0.18)  # clusters per entity
_RATIO_JITTER = (0.85, 1.15)  # the range of a random factor on each ratio
_CELL_FACTORS = (1.0, 1.25, 0.8, 1.1, 0.55, 0.9, 0.35)  # on the `cell_ratio` of a lattice
_ASPECT_SPREAD_STEP = 0.12  # per graph, of the deviation of log(height / width); squares come first
_CYLINDER_ASPECT = 1.3  # the least height / width of a cylinder
_DISTANCE_NOISE = 0.02  # the `scale` of `perturb_distances`
_MAX_TWO_OPT_MOVES = 200  # per tour; each is quadratic in the number of clusters
_MIN_RANK, _RANK_EXPONENT = 3, 0.8  # an edge's length is max(neighbor rank, minimum) ** exponent
_MAX_AXES = 40  # principal axes that are kept
_KEEP_AXIS_ORDER_PROB = 0.4  # that a cylinder is initialized around the third principal axis
_SOM_RADIUS_RANGE = (0.15, 0.4)  # the initial neighborhood radius, as a fraction of the height
_SOM_MIN_RADIUS, _SOM_FINAL_RADIUS, _SOM_ITERATIONS = 0.6, 0.5, 20  # radii are in cells


def iter_initial_graphs(
    shape: int, distances: Floats, rng: Generator, cell_ratio: float = 1.0
) -> Iterator[Graph]:
    """Yield graphs of `shape` and of varying sizes indefinitely, from perturbed `distances`.

    cell_ratio : the typical number of cells per entity in a grid or a cylinder.
    """
    distances = perturb_distances(distances, _DISTANCE_NOISE, rng)
    if shape in (shapes.GRID, shapes.CYLINDER):
        metrics = distances, _compute_rank_geodesics(distances) ** 2
        embeddings = cycle([compute_principal_coordinates(metric) for metric in metrics])
        for index, (points, factor) in enumerate(zip(embeddings, cycle(_CELL_FACTORS))):
            cell_count = factor * rng.uniform(*_RATIO_JITTER) * cell_ratio * len(points)
            log_aspect = abs(rng.normal()) * min(index * _ASPECT_SPREAD_STEP, 1)
            aspect = np.exp(log_aspect) * (_CYLINDER_ASPECT if shape == shapes.CYLINDER else 1)
            width = max(round((cell_count / aspect) ** 0.5), 1)
            yield _fit_lattice(shape, points, max(round(cell_count / width), 1), width, rng)
    merges = _compute_average_linkage(distances)
    for ratio in cycle(_CLUSTER_RATIOS):
        ratio *= rng.uniform(*_RATIO_JITTER) * (0.5 if shape == shapes.PARTITION else 1)
        assignments = _cut_dendrogram(merges, round(ratio * len(distances)))
        linkage = _compute_cluster_distances(distances, assignments)
        if shape == shapes.TREE:
            edges = join_neighbors(linkage)
            yield make_graph(assignments, edges, len(edges) + 1)
        elif shape == shapes.HIERARCHY:
            yield make_graph(assignments, _find_spanning_tree(linkage), len(linkage))
        elif shape == shapes.PARTITION:
            yield build_lattice(shape, assignments)
        else:
            tour = _find_tour(linkage, shape == shapes.RING, rng)
            yield build_lattice(shape, np.argsort(tour)[assignments])


def perturb_distances(distances: Floats, scale: float, rng: Generator) -> Floats:
    """Multiply `distances` by symmetric log-normal noise, with log deviation `scale` × √2."""
    noise = rng.normal(0, scale, distances.shape)
    return distances * np.exp(noise + noise.T)


def list_dendrogram_splits(distances: Floats) -> list[list[int]]:
    """Return the entities in the smaller child of each dendrogram node, from the root down."""
    members, splits = [[entity] for entity in range(len(distances))], []
    for kept, absorbed in _compute_average_linkage(distances):
        splits.append(min(members[kept], members[absorbed], key=len))
        members[kept] = members[kept] + members[absorbed]
    return splits[::-1]


def _compute_average_linkage(distances: Floats) -> list[tuple[int, int]]:
    """Return the (kept, absorbed) pairs that agglomerative clustering merges, in order."""
    d, sizes, merges = distances.copy(), np.ones(len(distances)), []
    np.fill_diagonal(d, np.inf)
    for _ in range(len(d) - 1):
        a, b = divmod(int(d.argmin()), len(d))
        d[a] = d[:, a] = (sizes[a] * d[a] + sizes[b] * d[b]) / (sizes[a] + sizes[b])
        d[b] = d[:, b] = np.inf
        sizes[a] += sizes[b]
        merges.append((a, b))
    return merges


def _cut_dendrogram(merges: list[tuple[int, int]], cluster_count: int) -> Ints:
    labels = np.arange(len(merges) + 1)
    for kept, absorbed in merges[: max(len(labels) - max(cluster_count, 1), 0)]:
        labels[labels == absorbed] = kept
    return np.unique(labels, return_inverse=True)[1]


def _compute_cluster_distances(distances: Floats, assignments: Ints) -> Floats:
    weights = np.eye(assignments.max() + 1)[assignments]
    weights /= weights.sum(axis=0)
    means = weights.T @ distances @ weights
    np.fill_diagonal(means, 0)
    return means


def _find_spanning_tree(distances: Floats) -> list[tuple[int, int]]:
    """Return the minimum spanning tree, by Prim's algorithm from the most central cluster."""
    node, edges = int(distances.sum(axis=0).argmin()), []
    is_outside, nearest = np.ones(len(distances), bool), np.full(len(distances), node)
    costs = distances[node].copy()
    for _ in range(len(distances) - 1):
        is_outside[node] = False
        nearest[distances[node] < costs] = node
        costs = np.where(is_outside, np.minimum(costs, distances[node]), np.inf)
        node = int(costs.argmin())
        edges.append((int(nearest[node]), node))
    return edges


def join_neighbors(distances: Floats) -> list[tuple[int, int]]:
    """Return the neighbor-joining tree (Saitou and Nei 1987), with the clusters as its leaves."""
    d, nodes, edges = distances.copy(), list(range(len(distances))), []
    for fork in range(len(distances), 2 * len(distances) - 2):
        divergence = d.sum(axis=0) / (len(d) - 2)
        criterion = d - divergence - divergence[:, None]
        np.fill_diagonal(criterion, np.inf)
        a, b = sorted(divmod(int(criterion.argmin()), len(d)))
        edges += [(fork, nodes[a]), (fork, nodes[b])]
        d[a] = d[:, a] = (d[a] + d[b] - d[a, b]) / 2
        d[b] = d[-1]
        d[:, b] = d[:, -1]
        nodes[a], nodes[b] = fork, nodes[-1]
        d, nodes = d[:-1, :-1], nodes[:-1]
    return edges + [(nodes[0], other) for other in nodes[1:]]


def _find_tour(distances: Floats, is_closed: bool, rng: Generator) -> Ints:
    """Return a short path or cycle through the clusters, by random insertion and then 2-opt."""
    d = distances if is_closed else np.pad(distances, (0, 1))  # a dummy node joins the two ends
    first, *remaining = rng.permutation(len(d))
    tour = np.array([first])
    for node in remaining:
        successors = np.roll(tour, -1)
        costs = d[tour, node] + d[node, successors] - d[tour, successors]
        tour = np.insert(tour, costs.argmin() + 1, node)
    for _ in range(min(len(distances), _MAX_TWO_OPT_MOVES)):
        successors = np.roll(tour, -1)
        lengths = d[tour, successors]
        savings = lengths + lengths[:, None] - d[tour][:, tour] - d[successors][:, successors]
        np.fill_diagonal(savings, 0)
        a, b = sorted(divmod(int(savings.argmax()), len(tour)))
        if savings[a, b] < 1e-12:
            break
        tour[a + 1 : b + 1] = tour[b:a:-1]
    return tour if is_closed else np.roll(tour, -int(tour.argmax()))[1:]


def _compute_rank_geodesics(distances: Floats) -> Floats:
    """Return shortest path lengths over the ranks of `distances`, which equalizes edge lengths."""
    ranks = np.argsort(np.argsort(distances, axis=1), axis=1)
    geodesics = np.maximum((ranks + ranks.T) / 2, _MIN_RANK) ** _RANK_EXPONENT
    np.fill_diagonal(geodesics, 0)
    for via in range(len(geodesics)):
        np.minimum(geodesics, geodesics[:, via, None] + geodesics[via], out=geodesics)
    return geodesics


def compute_principal_coordinates(distances: Floats) -> Floats:
    """Return points with approximately the squared `distances`, on at most `_MAX_AXES` axes."""
    centered = distances - distances.mean(axis=0) - distances.mean(axis=1)[:, None]
    variances, axes = np.linalg.eigh(-(centered + distances.mean()) / 2)
    return (axes * np.sqrt(np.maximum(variances, 0)))[:, : -_MAX_AXES - 1 : -1]


def _fit_lattice(shape: int, points: Floats, height: int, width: int, rng: Generator) -> Graph:
    """Fit a lattice of `height` × `width` cells to `points`, as a self-organizing map."""
    rows, columns = np.divmod(np.arange(height * width), width)
    row_distances = np.abs(rows[:, None] - rows)
    if shape == shapes.CYLINDER:
        row_distances = np.minimum(row_distances, height - row_distances)
    cell_distances = row_distances**2 + (columns[:, None] - columns) ** 2

    # Initialize from a rotated plane of two principal axes, or from a cylinder around a third.
    keeps_axis_order = shape == shapes.GRID or rng.random() < _KEEP_AXIS_ORDER_PROB
    first, second, third = points.T[[0, 1, 2] if keeps_axis_order else rng.permutation(3)]
    angle = rng.uniform(0, np.pi) * rng.choice([0.1, 1])
    x = first * np.cos(angle) + second * np.sin(angle)
    y = second * np.cos(angle) - first * np.sin(angle)
    if shape == shapes.CYLINDER:
        x, y = np.arctan2(y, x), third
    rank_x, rank_y = (np.argsort(np.argsort(axis)) / len(axis) for axis in (x, y))
    cells = (rank_x * height).astype(int) * width + (rank_y * width).astype(int)
    initial_radius = max(height * rng.uniform(*_SOM_RADIUS_RANGE), _SOM_MIN_RADIUS)
    for radius in np.geomspace(initial_radius, _SOM_FINAL_RADIUS, _SOM_ITERATIONS):
        weights = np.exp(-cell_distances / (2 * radius**2))[:, cells] + 1e-12
        centers = weights @ points / weights.sum(axis=1, keepdims=True)
        cells = ((centers**2).sum(axis=1) - 2 * points @ centers.T).argmin(axis=1)
    return build_lattice(shape, rows[cells], columns[cells])
