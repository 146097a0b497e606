"""Random moves that keep a graph within its form.

Each move selects an entity and a *partner* that tends to be similar to it, and brings them closer.
It returns the new graph and the (cluster_count,) `origins`: each cluster's old index, or −1 if new.
"""

import numpy as np
from numpy.random import Generator

from inducta.concepts.forms import shapes
from inducta.concepts.forms.graph import Graph, build_lattice_edges
from inducta.core.array_types import Floats, Ints
from inducta.core.jit import helper, inline_kernel, kernel

# All probabilities were chosen empirically. A uniform draw selects the first move whose cumulative
# probability exceeds it. Lattices (a line is a row or a column); the remainder reorders lines:
_MOVE_TO_CELL, _MERGE_CELLS, _SWAP_CELLS, _SHIFT_CELLS = 0.33, 0.43, 0.5, 0.57
_INSERT_LINE, _SPLIT_LINE, _MERGE_LINES = 0.67, 0.77, 0.83
# Trees and hierarchies; the remainder changes the root:
_MOVE_TO_CLUSTER, _MERGE_CLUSTERS, _SWAP_CLUSTERS = 0.2, 0.28, 0.33
_ADD_SINGLETON, _SPLIT_CLUSTER, _REGRAFT = 0.5, 0.62, 0.97

_PRODUCT_CELL_PROB = 0.8  # of drawing only among the cell moves, since line moves are large
_PARTITION_CELL_PROB = 0.7  # of a move among the existing clusters, rather than a new cluster
_REVERSAL_PROB = 0.4  # of reordering lines by reversing a segment, rather than by moving one
_TREE_WALK_PROB, _HIERARCHY_WALK_PROB = 0.6, 0.5  # of each further step to a prune or graft site
_ADOPTION_PROB = 0.35  # that a new cluster of a hierarchy takes over each child of its parent
_DIRECT_EDGE_PROB = 0.7  # of reattaching to the partner's cluster, rather than to a child of it
_PARTNER_EXPONENT = 1.5  # the partner's similarity rank is n ** (uniform ** exponent), mostly low

_REMOVED = -2  # the parent of a node that is not in the graph


@helper
def _sample_sign(rng: Generator) -> int:
    return 1 if rng.random() < 0.5 else -1


@helper
def _make_indices(length: int) -> Ints:
    """Return `np.full(length, -1)` by a loop, which compiles faster."""
    indices = np.empty(length, np.int64)
    for index in range(length):
        indices[index] = -1
    return indices


@helper
def _replace_label(labels: Ints, old: int, new: int, replacement: int) -> None:
    """Replace `old` by `new`, and `new` by `replacement`: `old` to swap them, `new` to merge."""
    for index in range(len(labels)):
        label = labels[index]
        labels[index] = new if label == old else replacement if label == new else label


@helper
def _split_label(labels: Ints, new: int, entity: int, distances: Floats, rng: Generator) -> None:
    """Assign `new` to `entity`, and to those with its label nearer to it than to a random one."""
    old, anchor, candidate_count = labels[entity], entity, 0
    for other in range(len(labels)):
        if labels[other] == old and other != entity:
            candidate_count += 1
            if rng.random() * candidate_count < 1.0:
                anchor = other
    for other in range(len(labels)):
        if labels[other] == old and distances[entity, other] < distances[anchor, other]:
            labels[other] = new
    labels[entity] = new


@helper
def _sort_lines(lines: Ints, positions: Floats) -> Ints:
    """Renumber the entities' `lines` by `positions`, and return the old index of each new line."""
    ranks, order, count = _make_indices(len(positions)), _make_indices(len(positions)), 0
    for line in lines:
        ranks[line] = 0
    for line in range(len(positions)):
        if ranks[line] == 0:
            rank = count
            while rank > 0 and positions[order[rank - 1]] > positions[line]:
                order[rank] = order[rank - 1]
                rank -= 1
            order[rank] = line
            count += 1
    for rank in range(count):
        ranks[order[rank]] = rank
    for entity in range(len(lines)):
        lines[entity] = ranks[lines[entity]]
    return order[:count]


@helper
def _reorder_lines(positions: Floats, start: int, target: int, rng: Generator) -> None:
    """Reverse or move a segment of `positions`, to bring line `start` next to line `target`."""
    line_count, side = len(positions) - 1, _sample_sign(rng)
    if rng.random() < _REVERSAL_PROB:
        adjacent = target + (1 if start > target else -1)
        end = adjacent if side > 0 else (line_count - 1) * (rng.random() >= 0.5)
        for line in range(min(start, end), max(start, end) + 1):
            positions[line] = start + end - line
        return
    direction, line = _sample_sign(rng), start
    for offset in range(int((line_count + 1.0) ** (rng.random() ** 2))):
        if line < 0 or line >= line_count or line == target:
            break
        positions[line] = target + side * (offset + 1.0) / (line_count + 2.0)
        line += direction


@helper
def _shift_cells(cells: Ints, start: int, stride: int, max_offset: int) -> None:
    """Shift the entities' `cells` by `stride`, from cell `start` up to the first empty cell."""
    is_occupied, length = np.zeros(max_offset + 1, np.int64), 0
    for cell in cells:
        offset = (cell - start) // stride
        if (cell - start) % stride == 0 and 0 <= offset <= max_offset:
            is_occupied[offset] = 1
    while length < max_offset and is_occupied[length]:
        length += 1
    for offset in range(length - 1, -1, -1):
        destination = start + (offset + 1) * stride
        _replace_label(cells, destination - stride, destination, destination)


@kernel
def _propose_lattice(
    shape: int, graph: Graph, entity: int, partner: int, distances: Floats, rng: Generator
) -> tuple[Graph, Ints]:
    """Move entities between cells, or edit the lines of one axis, which has one spare line."""
    n, width = len(graph.assignments), graph.column_count
    height, is_product = graph.cluster_count // width, shape in (shapes.GRID, shapes.CYLINDER)
    axis, side = 1 if is_product and rng.random() >= 0.5 else 0, _sample_sign(rng)
    line_count, stride = (height, width) if axis == 0 else (width, 1)
    cells = graph.assignments.copy()
    source, target = cells[entity], cells[partner]
    source_line, target_line = source // stride % line_count, target // stride % line_count
    adjacent = target + ((target_line + side) % line_count - target_line) * stride

    move = rng.random()
    if is_product and rng.random() < _PRODUCT_CELL_PROB:
        move *= _SHIFT_CELLS
    if shape == shapes.PARTITION:
        new_line_move, adjacent = _SHIFT_CELLS + move * (_SPLIT_LINE - _SHIFT_CELLS), target
        move = move * _SWAP_CELLS if rng.random() < _PARTITION_CELL_PROB else new_line_move
    if move < _MERGE_CELLS:
        destination = target if target != source and rng.random() < 0.5 else adjacent
        if move < _MOVE_TO_CELL:
            cells[entity] = destination
        else:
            _replace_label(cells, source, destination, destination)
    elif move < _SWAP_CELLS:
        _replace_label(cells, source, adjacent, source)
    elif move < _SHIFT_CELLS:
        max_offset = line_count - 1 - target_line if side > 0 else target_line
        _shift_cells(cells, target, side * stride, max_offset)
        cells[entity] = target
    elif move < _INSERT_LINE:
        cells[entity] = target

    coordinates = np.empty((2, n), np.int64)
    for other in range(n):
        coordinates[0, other], coordinates[1, other] = cells[other] // width, cells[other] % width
    row_positions, column_positions = np.zeros(height + 1), np.zeros(width + 1)
    for row in range(height):
        row_positions[row] = row
    for column in range(width):
        column_positions[column] = column
    lines, positions = coordinates[axis], row_positions if axis == 0 else column_positions
    if _SHIFT_CELLS <= move < _INSERT_LINE:
        lines[entity], positions[line_count] = line_count, target_line + side / 2
    elif _INSERT_LINE <= move < _SPLIT_LINE:
        positions[line_count] = source_line + side / 2
        _split_label(lines, line_count, entity, distances, rng)
    elif _SPLIT_LINE <= move < _MERGE_LINES:
        adjacent_line = (source_line + side) % line_count
        _replace_label(lines, source_line, adjacent_line, adjacent_line)
    elif move >= _MERGE_LINES and source_line != target_line:
        _reorder_lines(positions, source_line, target_line, rng)

    old_rows = _sort_lines(coordinates[0], row_positions)
    old_columns = _sort_lines(coordinates[1], column_positions)
    new_height, new_width = len(old_rows), len(old_columns)
    origins = _make_indices(new_height * new_width)
    for cell in range(len(origins)):
        row, column = old_rows[cell // new_width], old_columns[cell % new_width]
        if row < height and column < width:
            origins[cell] = row * width + column
    for other in range(n):
        cells[other] = coordinates[0, other] * new_width + coordinates[1, other]
    edges = build_lattice_edges(shape, new_height, new_width)
    return Graph(cells, edges, len(origins), new_width), origins


@helper
def _set_root(parents: Ints, node: int) -> None:
    """Make `node` the root, by reversing the path from it to the current root."""
    child = -1
    while node >= 0:
        parent = parents[node]
        parents[node] = child
        child, node = node, parent


@helper
def _sample_child(parents: Ints, node: int, excluded: int, rng: Generator) -> int:
    """Sample a child of `node` other than `excluded`, or return `node` if there is none."""
    sample, candidate_count = node, 0
    for child in range(len(parents)):
        if parents[child] == node and child != excluded:
            candidate_count += 1
            if rng.random() * candidate_count < 1.0:
                sample = child
    return sample


@helper
def _sample_ancestor(parents: Ints, node: int, step_prob: float, rng: Generator) -> int:
    """Ascend from `node`, each step with probability `step_prob`, and stop below the root."""
    while parents[node] >= 0 and parents[parents[node]] >= 0 and rng.random() < step_prob:
        node = parents[node]
    return node


@helper
def _graft_subtree(parents: Ints, subtree: int, fork: int, root: int, rng: Generator) -> None:
    """Attach `subtree` to the new node `fork`, inserted on a random edge near `root`."""
    node = _sample_child(parents, root, subtree, rng)
    while rng.random() < _TREE_WALK_PROB:
        node = _sample_child(parents, node, subtree, rng)
    if node == root:
        parents[subtree] = root
    else:
        parents[fork], parents[node], parents[subtree] = parents[node], fork, fork


@helper
def _contract_empty_nodes(shape: int, parents: Ints, assignments: Ints, rng: Generator) -> None:
    """Contract each empty node into a neighbor, except for the degree-3 forks of a tree."""
    is_occupied, degrees = np.zeros(len(parents), np.int64), np.zeros(len(parents), np.int64)
    for cluster in assignments:
        is_occupied[cluster] = 1
    for node in range(len(parents)):
        if parents[node] >= 0:
            degrees[node] += 1
            degrees[parents[node]] += 1
    for start in range(len(parents)):
        node = start
        while parents[node] != _REMOVED and not is_occupied[node]:
            if shape == shapes.TREE and degrees[node] >= 3:
                break
            neighbor = parents[node]
            if neighbor < 0 or (degrees[node] > 1 and rng.random() < 0.5):
                neighbor = _sample_child(parents, node, node, rng)
                parents[neighbor] = parents[node]
            _replace_label(parents, node, neighbor, neighbor)
            degrees[neighbor] += degrees[node] - 2
            parents[node], node = _REMOVED, neighbor


@kernel
def _propose_tree(
    shape: int, graph: Graph, entity: int, partner: int, distances: Floats, rng: Generator
) -> tuple[Graph, Ints]:
    """Edit a tree or a hierarchy, which is rooted at the cluster of `partner` during the move."""
    new_cluster, fork = graph.cluster_count, graph.cluster_count + 1
    assignments, parents = graph.assignments.copy(), _make_indices(graph.cluster_count + 2)
    parents[new_cluster] = parents[fork] = _REMOVED
    for edge in range(len(graph.edges)):
        parents[graph.edges[edge, 1]] = graph.edges[edge, 0]
    source, target = assignments[entity], assignments[partner]
    root = source
    while parents[root] >= 0:
        root = parents[root]
    _set_root(parents, target)

    move = rng.random()
    if move < _MOVE_TO_CLUSTER:
        assignments[entity] = target
    elif move < _MERGE_CLUSTERS:
        _replace_label(assignments, source, target, target)
    elif move < _SWAP_CLUSTERS:
        _replace_label(assignments, source, target, source)
    elif move < _SPLIT_CLUSTER:
        if move < _ADD_SINGLETON:
            assignments[entity] = new_cluster
        else:
            _split_label(assignments, new_cluster, entity, distances, rng)
            _set_root(parents, source)
            target = source
        if shape == shapes.TREE:
            _graft_subtree(parents, new_cluster, fork, target, rng)
        else:
            for node in range(new_cluster):
                if parents[node] == target and rng.random() < _ADOPTION_PROB:
                    parents[node] = new_cluster
            parents[new_cluster] = target
    elif source != target and shape == shapes.TREE:  # subtree prune and regraft
        subtree = _sample_ancestor(parents, source, _TREE_WALK_PROB, rng)
        _graft_subtree(parents, subtree, fork, target, rng)
    elif source != target and move < _REGRAFT:  # replace an edge on the path by a direct one
        parents[_sample_ancestor(parents, source, _HIERARCHY_WALK_PROB, rng)] = -1
        _set_root(parents, source)
        is_direct = rng.random() < _DIRECT_EDGE_PROB
        parents[source] = target if is_direct else _sample_child(parents, target, source, rng)
    elif move >= _REGRAFT:
        root = source
    _set_root(parents, root)
    _contract_empty_nodes(shape, parents, assignments, rng)

    indices, origins, count = _make_indices(len(parents)), _make_indices(len(parents)), 0
    for node in range(len(parents)):
        if parents[node] != _REMOVED:
            indices[node], origins[count] = count, node if node < new_cluster else -1
            count += 1
    edges, edge = np.empty((count - 1, 2), np.int64), 0
    for node in range(len(parents)):
        if parents[node] >= 0:
            edges[edge, 0], edges[edge, 1] = indices[parents[node]], indices[node]
            edge += 1
    for other in range(len(assignments)):
        assignments[other] = indices[assignments[other]]
    return Graph(assignments, edges, count, graph.column_count), origins[:count]


def propose_graph(
    shape: int, graph: Graph, distances: Floats, neighbors: Ints, rng: Generator
) -> tuple[Graph, Ints]:
    """Apply one random move to `graph`, given (n, n) `distances` and (n, n − 1) `neighbors`."""
    n = len(graph.assignments)
    entity = int(rng.random() * n)
    partner = neighbors[entity, int(float(n) ** (rng.random() ** _PARTNER_EXPONENT)) - 1]
    if shape >= shapes.HIERARCHY:
        return _propose_tree(shape, graph, entity, partner, distances, rng)
    return _propose_lattice(shape, graph, entity, partner, distances, rng)


propose_graph_inline = inline_kernel(propose_graph)
"""`propose_graph` for calls from kernels. A kernel of its own would compile every move again."""


def sort_neighbors(distances: Floats) -> Ints:
    """Return, for each entity, the other entities in ascending order of `distances`."""
    return np.argsort(distances - np.eye(len(distances)), axis=1, kind="stable")[:, 1:].copy()
