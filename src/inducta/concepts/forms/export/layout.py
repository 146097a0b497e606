"""SVG layouts of a structure, selected by the shape of its graph."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
lazy import networkx

from inducta.concepts.forms.labeled_graph import LabeledGraph
from inducta.plotting.graphs import (
    LINE_HEIGHT,
    Label,
    Line,
    Point,
    render_diagram,
    render_graph,
    wrap_names,
)
from inducta.plotting.svg import estimate_text_width

_GAP = 5.0  # pixels between labels


def render_structure(structure: LabeledGraph) -> str:
    """Render a lattice, a column, a ring or a dendrogram, or otherwise a force-directed layout."""
    graph, order = structure.graph, structure.graph.find_linear_order()
    if graph.column_count > 1:
        return _render_lattice(structure)
    if not len(graph.edges):
        return _render_column(structure, np.argsort(-graph.cluster_sizes, kind="stable").tolist())
    if order:
        return (_render_column if graph.is_tree else _render_ring)(structure, order)
    if graph.is_tree:
        return _render_dendrogram(structure)
    network = networkx.empty_graph(graph.cluster_count)
    network.add_edges_from(graph.edges.tolist())
    positions = networkx.spring_layout(network, seed=0, iterations=200)
    points = np.array([positions[cluster] for cluster in range(graph.cluster_count)])
    return render_graph(points, structure.clusters, graph.edges.tolist(), arrows=structure.directed)


def _render_layout(
    structure: LabeledGraph,
    positions: dict[int, Point],
    labels: list[Label],
    lines: Sequence[Line] | None = None,
    *,
    support_inside: bool = False,
) -> str:
    """Render clusters at `positions`, and edges as `lines` (by default straight) with support.

    support_inside : puts each support label on the side of its edge that faces the origin.
    """
    if lines is None:
        edges = structure.graph.edges.tolist()
        lines = [Line([positions[a], positions[b]], structure.directed) for a, b in edges]
    if structure.support is not None:
        for line, support in zip(lines, structure.support, strict=True):
            (x0, y0), (x1, y1) = line.points[-2:]
            position = (x1 - 4, y1 - 6) if y0 == y1 else ((x0 + x1) / 2 - 3, (y0 + y1) / 2)
            label = Label(position, [f"{100 * support:.0f}"], "end", "minor")
            if support_inside:
                midpoint = complex(x0 + x1, y0 + y1) / 2
                midpoint -= 12 * midpoint / (abs(midpoint) or 1)
                label = Label((midpoint.real, midpoint.imag), label.lines, "middle", "minor")
            labels += [label] * int(support >= 0)  # NaN has no label
    sizes = structure.graph.cluster_sizes
    empty = [point for cluster, point in positions.items() if not sizes[cluster]]
    occupied = [point for cluster, point in positions.items() if sizes[cluster]]
    return render_diagram(occupied, lines, labels, [] if structure.graph.is_tree else empty)


def _stack_texts(texts: Sequence[Sequence[str]], gaps: Sequence[float]) -> list[float]:
    """Return the y coordinate of the center of each of `texts`, stacked with `gaps` above them."""
    heights = [max(len(text), 1) * LINE_HEIGHT for text in texts]
    bottoms = accumulate(height + gap for height, gap in zip(heights, gaps, strict=True))
    return [bottom - height / 2 for bottom, height in zip(bottoms, heights, strict=True)]


def _render_column(structure: LabeledGraph, order: list[int]) -> str:
    """Stack the clusters vertically in `order`, with gaps that grow with the edge lengths."""
    clusters, gaps = structure.clusters, [2 * _GAP] * len(order)
    texts = [wrap_names(clusters[cluster], 50) for cluster in order]
    if structure.lengths is not None and len(structure.lengths):
        edge_gaps = 9 * structure.lengths / max(structure.lengths.mean(), 1e-12)
        for (a, b), gap in zip(structure.graph.edges.tolist(), edge_gaps, strict=True):
            gaps[max(order.index(a), order.index(b))] = 1 + gap
    ys = _stack_texts(texts, gaps)
    labels = [Label((9, y), text) for y, text in zip(ys, texts, strict=True)]
    return _render_layout(structure, {c: (0, y) for c, y in zip(order, ys, strict=True)}, labels)


def _render_ring(structure: LabeledGraph, order: list[int]) -> str:
    """Arrange the clusters clockwise on the two sides of an ellipse, with horizontal labels."""
    clusters, half = structure.clusters, (len(order) + 1) // 2
    sides = {1: order[:half], -1: order[: half - 1 : -1]}
    texts = {cluster: wrap_names(clusters[cluster], 16) for cluster in order}
    offsets = {
        side: _stack_texts([texts[c] for c in members] + [[]], [_GAP] * (len(members) + 1))
        for side, members in sides.items()
    }
    radius = max(70.0, *(column[-1] / 2 for column in offsets.values()))
    positions, labels = {}, []
    for side, members in sides.items():
        first, last = offsets[side][0], offsets[side][-2]
        for cluster, offset in zip(members, offsets[side], strict=False):
            y = 0.94 * (2 * (offset - first) / (last - first) - 1) if last > first else 0.0
            x = side * min(radius, 70) * math.sqrt(1 - y * y)
            positions[cluster], position = (x, y * radius), (x + 11 * side, y * radius)
            labels.append(Label(position, texts[cluster], "start" if side > 0 else "end"))
    return _render_layout(structure, positions, labels, support_inside=True)


def _render_lattice(structure: LabeledGraph) -> str:
    """Label each cell at its lower right, and draw a cylinder's wraparound edges as stubs."""
    graph, width = structure.graph, structure.graph.column_count
    texts = [wrap_names(members, 16) for members in structure.clusters]
    rows = [texts[start : start + width] for start in range(0, len(texts), width)]
    widths = [max(map(estimate_text_width, column)) + 28 for column in zip(*rows, strict=True)]
    heights = [max(map(len, row)) * LINE_HEIGHT + 20 for row in rows]
    xs, ys = [0.0, *accumulate(widths)], [0.0, *accumulate(heights)]
    positions = {cell: (xs[cell % width], ys[cell // width]) for cell in range(len(texts))}
    labels = [
        Label((x + 6, y + 3 + len(text) * LINE_HEIGHT / 2), text)
        for (x, y), text in zip(positions.values(), texts, strict=True)
    ]
    lines = []
    for a, b in np.sort(graph.edges).tolist():
        (x, top), (_, bottom) = ends = positions[a], positions[b]
        stubs = [(x, top), (x, top - 18), (math.nan, math.nan), (x, bottom), (x, ys[-1])]
        lines.append(Line(stubs, dotted=True) if b - a > width else Line(ends))
    return _render_layout(structure, positions, labels, lines)


def _render_dendrogram(structure: LabeledGraph) -> str:
    """Give each occupied cluster a row, indented by its distance and depth from the root."""
    children, root, clusters = structure.children(), structure.root(), structure.clusters
    subtree_sizes = [1] * len(clusters)
    for cluster in reversed(structure.graph.find_parents(root)):
        subtree_sizes[cluster] += sum(subtree_sizes[child] for child, _ in children[cluster])
    lengths, distances, depths = structure.edge_lengths, {root: 0.0}, {root: 0}
    rows, stack = [], [root]
    while stack:
        cluster = stack.pop()
        if clusters[cluster] or not children[cluster]:
            rows.append(cluster)
        for child, edge in sorted(children[cluster], key=lambda pair: -subtree_sizes[pair[0]]):
            distances[child] = distances[cluster] + lengths[edge]
            depths[child] = depths[cluster] + 1
            stack.append(child)
    width, max_distance = min(150, 40 * max(depths.values())), max(*distances.values(), 1e-12)
    indent = 20 if structure.support is not None or structure.directed else 4
    x = {c: width * distances[c] / max_distance + indent * depth for c, depth in depths.items()}
    texts = [wrap_names(clusters[cluster], 28) for cluster in rows]
    y = dict(zip(rows, _stack_texts(texts, [_GAP] * len(rows)), strict=True))
    labels = [Label((x[c] + 8, y[c]), text) for c, text in zip(rows, texts, strict=True)]
    lines: dict[int, Line] = {}
    for cluster in reversed(depths):
        child_ys = [y[child] for child, _ in children[cluster]]
        y.setdefault(cluster, (min(child_ys, default=0) + max(child_ys, default=0)) / 2)
        for child, edge in children[cluster]:
            path = [(x[cluster], y[cluster]), (x[cluster], y[child]), (x[child], y[child])]
            is_reversed = structure.directed and structure.graph.edges[edge, 0] != cluster
            lines[edge] = Line(path[::-1] if is_reversed else path, structure.directed)
    positions = {cluster: (x[cluster], y[cluster]) for cluster in depths}
    return _render_layout(structure, positions, labels, [lines[edge] for edge in sorted(lines)])
