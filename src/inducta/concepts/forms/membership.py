"""Tests of whether a graph belongs to a form. Forms overlap: a chain is also a one-row grid."""

import numpy as np
lazy import networkx

from inducta.concepts.forms import shapes
from inducta.concepts.forms.builtin_forms import Form
from inducta.concepts.forms.graph import Graph, build_lattice_edges


def is_member(form: Form, graph: Graph, *, directed: bool = False) -> bool:
    """Return whether the built-in `form` generates `graph`, edge directions too if `directed`."""
    if graph.cluster_count == 1:
        return True
    if directed and (
        graph.in_degrees.max() > 1 or (_has_branches(graph) and form.shape != shapes.HIERARCHY)
    ):
        return False
    return _has_shape(form.shape, graph)


def is_proper(form: Form, graph: Graph) -> bool:
    """Return whether `graph`, a member of `form`, belongs to no narrower built-in form."""
    if form.shape == shapes.HIERARCHY:
        return bool(graph.degrees.max() > 2 or (form.directed and _has_branches(graph)))
    if form.is_product:
        return graph.column_count > 1 and graph.row_count > (1 if form.shape == shapes.GRID else 2)
    return graph.cluster_count > (2 if form.shape in (shapes.RING, shapes.TREE) else 1)


def _has_branches(graph: Graph) -> bool:
    return bool(np.bincount(graph.edges[:, 0], minlength=1).max() > 1)


def _has_shape(shape: int, graph: Graph) -> bool:
    is_occupied, degrees = graph.cluster_sizes > 0, graph.degrees
    if shape == shapes.TREE:
        return graph.is_tree and bool((degrees == np.where(is_occupied, 1, 3)).all())
    if shape == shapes.GRID:
        return _has_shape(shapes.CHAIN, graph) or _is_lattice(shapes.GRID, graph)
    if shape == shapes.CYLINDER:
        is_ladder = graph.column_count == 2 and _is_lattice(shapes.GRID, graph)
        is_linear = _has_shape(shapes.CHAIN, graph) or _has_shape(shapes.RING, graph)
        return is_linear or is_ladder or _is_lattice(shapes.CYLINDER, graph)
    if not is_occupied.all():
        return False
    if shape == shapes.PARTITION:
        return len(graph.edges) == 0
    if shape == shapes.RING:
        return graph.is_connected and bool((degrees == min(graph.cluster_count - 1, 2)).all())
    if shape == shapes.CHAIN:
        return graph.is_tree and int(degrees.max()) <= 2
    return shape == shapes.HIERARCHY and graph.is_tree


def _is_lattice(shape: int, graph: Graph) -> bool:
    """Return whether `graph`, as numbered, is a lattice of `shape` with no empty row or column."""
    is_occupied = (graph.cluster_sizes > 0).reshape(graph.row_count, graph.column_count)
    expected = build_lattice_edges(shape, graph.row_count, graph.column_count)
    is_equal = sorted(np.sort(graph.edges).tolist()) == sorted(np.sort(expected).tolist())
    return is_equal and bool(is_occupied.any(axis=0).all() and is_occupied.any(axis=1).all())


def renumber_lattice(graph: Graph) -> Graph:
    """Renumber a grid or a cylinder in row-major order. Return any other `graph` unchanged."""
    k = graph.cluster_count
    if graph.column_count > 1 or len(graph.edges) <= k or graph.degrees.max() > 4:
        return graph
    network = networkx.Graph(graph.edges.tolist())
    for shape in (shapes.GRID, shapes.CYLINDER):
        for column_count in (divisor for divisor in range(2, k) if k % divisor == 0):
            edges = build_lattice_edges(shape, k // column_count, column_count)
            isomorphism = len(edges) == len(graph.edges) and networkx.vf2pp_isomorphism(
                network, networkx.Graph(edges.tolist())
            )
            if isomorphism and len(isomorphism) == k:
                cells = np.array([isomorphism[cluster] for cluster in range(k)])
                return Graph(cells[graph.assignments], cells[graph.edges], k, column_count)
    return graph
