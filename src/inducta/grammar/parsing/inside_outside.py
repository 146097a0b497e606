"""The inside, outside and Viterbi passes over a list of edges (Baker 1979; Lari and Young 1990).

`compute_inside` and `compute_outside` require acyclic edges and sentences that do not underflow.
The passes that take `log_weights` are slower and require neither. Array shapes:

edges : (edge_count, 4), with columns HEAD, LEFT, RIGHT and RULE, children before parents.
cycles : (cycle_count, 2), the start and end index in `edges` of each cycle.
weights, log_weights, counts : (rule_count + 1,), with the auxiliary rules last.
inside_probs, outside_probs, log_inside, log_best, item_counts : (item_count,).
best_edges : (item_count, 4), the top edge of each item's best derivation; zeros if it has none.
"""

import math

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.jit import helper, kernel, no_alloc_helper, no_alloc_kernel
from inducta.grammar.parsing.binarization import HEAD, LEFT, RIGHT, RULE
from inducta.grammar.parsing.recognition import ONE, ZERO

_MAX_NEWTON_STEPS = 200
_RESIDUAL_TOLERANCE, _STEP_TOLERANCE = 1e-15, 1e-12  # relative to the inside probability


@no_alloc_kernel
def compute_inside(edges: Ints, weights: Floats, inside_probs: Floats) -> None:
    """Add the probability of each of `edges` to the `inside_probs` of its head."""
    for edge in range(len(edges)):
        children = inside_probs[edges[edge, LEFT]] * inside_probs[edges[edge, RIGHT]]
        inside_probs[edges[edge, HEAD]] += weights[edges[edge, RULE]] * children


@no_alloc_kernel
def compute_outside(
    edges: Ints, weights: Floats, inside_probs: Floats, outside_probs: Floats, counts: Floats
) -> None:
    """Propagate `outside_probs` down from the roots, and add expected rule counts to `counts`."""
    for offset in range(len(edges)):
        edge = np.uint64(len(edges) - 1 - offset)
        left, right, rule = edges[edge, LEFT], edges[edge, RIGHT], edges[edge, RULE]
        edge_outside = outside_probs[edges[edge, HEAD]] * weights[rule]
        left_outside = edge_outside * inside_probs[right]
        outside_probs[left] += left_outside
        outside_probs[right] += edge_outside * inside_probs[left]
        counts[rule] += left_outside * inside_probs[left]


@helper
def prune_edges(
    edges: Ints,
    roots: Ints,
    weights: Floats,
    inside_probs: Floats,
    outside_probs: Floats,
    min_count: float,
) -> tuple[int, int]:
    """Move `edges` with an expected count above `min_count` to the front. Count edges and items.

    The items are renumbered consecutively, in `roots` too. Those without a derivation become ZERO.
    """
    new_ids = np.empty(len(inside_probs), np.uint32)
    for item in range(len(new_ids)):  # `np.full` is slow to compile
        new_ids[item] = ZERO
    new_ids[ONE], edge_count, item_count = ONE, 0, ZERO + 1
    for edge in range(len(edges)):
        head, left, right, rule = edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3]
        children = inside_probs[left] * inside_probs[right]
        if outside_probs[head] * weights[rule] * children > min_count:
            if new_ids[head] == ZERO:
                new_ids[head], item_count = item_count, item_count + 1
            edges[edge_count, HEAD], edges[edge_count, RULE] = new_ids[head], rule
            edges[edge_count, LEFT], edges[edge_count, RIGHT] = new_ids[left], new_ids[right]
            edge_count += 1
    for sentence in range(len(roots)):
        roots[sentence] = new_ids[roots[sentence]]
    return edge_count, item_count


@helper
def select_viterbi_edges(edges: Ints, weights: Floats, best_probs: Floats) -> int:
    """Move the top edge of each item's best derivation to the front; return their number.

    best_probs : (item_count,), initially 1 for the item ONE and 0 for the others.
    """
    best_indices = np.empty(len(best_probs), np.int64)
    for item in range(len(best_indices)):
        best_indices[item] = -1
    for edge in range(len(edges)):
        head, left, right = edges[edge, HEAD], edges[edge, LEFT], edges[edge, RIGHT]
        prob = weights[edges[edge, RULE]] * best_probs[left] * best_probs[right]
        if prob > best_probs[head]:
            best_probs[head], best_indices[head] = prob, edge
    kept_count = 0
    for edge in range(len(edges)):
        for column in range(4):
            edges[kept_count, column] = edges[edge, column]
        kept_count += best_indices[edges[edge, HEAD]] == edge
    return kept_count


@no_alloc_helper
def _score_edge(edges: Ints, edge: int, log_weights: Floats, log_inside: Floats) -> float:
    children = log_inside[edges[edge, LEFT]] + log_inside[edges[edge, RIGHT]]
    return log_weights[edges[edge, RULE]] + children


@no_alloc_helper
def _compute_fraction(edges: Ints, edge: int, log_weights: Floats, log_inside: Floats) -> float:
    """Return the fraction of its head's inside probability that `edge` contributes."""
    score = _score_edge(edges, edge, log_weights, log_inside)
    return math.exp(score - log_inside[edges[edge, HEAD]]) if score > -np.inf else 0.0


@helper
def _accumulate_edges(edges: Ints, log_weights: Floats, log_inside: Floats) -> None:
    for edge in range(len(edges)):
        head = edges[edge, HEAD]
        score = _score_edge(edges, edge, log_weights, log_inside)
        log_inside[head] = np.logaddexp(log_inside[head], score)


@helper
def _apply_closure(
    cycle: Ints, log_weights: Floats, log_inside: Floats, values: Floats, transpose: np.bool_
) -> None:
    """Replace `values`, one per item of the edges `cycle`, by (I - P)⁻¹ values.

    P[head, child] is the fraction of the head's inside probability that the child contributes;
    `transpose` selects Pᵀ. I - P is an M-matrix, so Gaussian elimination needs no pivoting.
    """
    first, size = np.int64(cycle[0, HEAD]), len(values)
    matrix = np.zeros((size, size))
    for edge in range(len(cycle)):
        head = cycle[edge, HEAD] - first
        for role in range(LEFT, RIGHT + 1):
            child = cycle[edge, role] - first
            if 0 <= child < size:
                row, column = (child, head) if transpose else (head, child)
                matrix[row, column] -= _compute_fraction(cycle, edge, log_weights, log_inside)
    for pivot in range(size):
        matrix[pivot, pivot] += 1.0
        for row in range(pivot + 1, size):
            factor = matrix[row, pivot] / matrix[pivot, pivot]
            values[row] -= factor * values[pivot]
            for column in range(pivot + 1, size if factor else 0):
                matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            values[row] -= matrix[row, column] * values[column]
        values[row] /= matrix[row, row]


@helper
def _solve_cycle(cycle: Ints, log_weights: Floats, log_inside: Floats) -> None:
    """Solve x = b + f(x) for the items of the edges `cycle` by Newton's method, from below.

    b is their initial `log_inside`, and f sums the edges. Over a nonempty span f is linear and one
    step is exact; over the empty span it may be quadratic.
    """
    first = np.int64(cycle[0, HEAD])
    size = cycle[-1, HEAD] - first + 1
    log_base, residuals = np.empty(size), np.empty(size)
    for item in range(size):
        log_base[item] = log_inside[first + item]
    has_changed = True
    while has_changed:  # give each item a positive lower bound
        has_changed = False
        for edge in range(len(cycle)):
            score = _score_edge(cycle, edge, log_weights, log_inside)
            if log_inside[cycle[edge, HEAD]] == -np.inf and score > -np.inf:
                log_inside[cycle[edge, HEAD]], has_changed = score, True
    for _ in range(_MAX_NEWTON_STEPS):
        for item in range(size):
            current = log_inside[first + item]
            residuals[item] = math.expm1(log_base[item] - current) if current > -np.inf else 0.0
        for edge in range(len(cycle)):
            fraction = _compute_fraction(cycle, edge, log_weights, log_inside)
            residuals[cycle[edge, HEAD] - first] += fraction
        max_residual = max_step = 0.0
        for item in range(size):
            max_residual = max(max_residual, residuals[item])
        if max_residual < _RESIDUAL_TOLERANCE:
            return
        _apply_closure(cycle, log_weights, log_inside, residuals, np.bool_(False))
        for item in range(size):
            log_inside[first + item] += math.log1p(residuals[item])
            max_step = max(max_step, residuals[item])
        if max_step < _STEP_TOLERANCE:
            return


@kernel
def compute_log_inside(edges: Ints, cycles: Ints, log_weights: Floats, log_inside: Floats) -> None:
    """Run the inside pass over `edges` in log space, updating `log_inside` in place."""
    position = 0
    for cycle in range(len(cycles)):
        start, end = cycles[cycle, 0], cycles[cycle, 1]
        _accumulate_edges(edges[position:start], log_weights, log_inside)
        _solve_cycle(edges[start:end], log_weights, log_inside)
        position = end
    _accumulate_edges(edges[position:], log_weights, log_inside)


@helper
def _distribute_counts(
    edges: Ints,
    end_item: int,
    log_weights: Floats,
    log_inside: Floats,
    item_counts: Floats,
    counts: Floats,
) -> None:
    """Divide `item_counts` among `edges`, adding to their rules and children below `end_item`."""
    for edge in range(len(edges) - 1, -1, -1):
        fraction = _compute_fraction(edges, edge, log_weights, log_inside)
        edge_count = item_counts[edges[edge, HEAD]] * fraction
        counts[edges[edge, RULE]] += edge_count
        for role in range(LEFT, RIGHT + 1):
            if edges[edge, role] < end_item:
                item_counts[edges[edge, role]] += edge_count


@kernel
def propagate_counts(
    edges: Ints,
    cycles: Ints,
    log_weights: Floats,
    log_inside: Floats,
    item_counts: Floats,
    counts: Floats,
) -> None:
    """Run the outside pass on expected `item_counts`, which cannot underflow; add to `counts`."""
    position, size = len(edges), len(item_counts)
    for index in range(len(cycles) - 1, -1, -1):
        start, end = cycles[index, 0], cycles[index, 1]
        _distribute_counts(edges[end:position], size, log_weights, log_inside, item_counts, counts)
        first, last = edges[start, HEAD] + 0, edges[end - 1, HEAD] + 0  # as signed integers
        cycle, cycle_counts = edges[start:end], item_counts[first : last + 1]
        _apply_closure(cycle, log_weights, log_inside, cycle_counts, np.bool_(True))
        _distribute_counts(cycle, first, log_weights, log_inside, item_counts, counts)
        position = start
    _distribute_counts(edges[:position], size, log_weights, log_inside, item_counts, counts)


@no_alloc_kernel
def relax_edges(edges: Ints, log_weights: Floats, log_best: Floats, best_edges: Ints) -> bool:
    """Run one Viterbi pass, which suffices without cycles; return whether an item improved."""
    has_improved = False
    for edge in range(len(edges)):
        head = edges[edge, HEAD]
        score = _score_edge(edges, edge, log_weights, log_best)
        if score > log_best[head]:
            log_best[head], has_improved = score, True
            for column in range(4):
                best_edges[head, column] = edges[edge, column]
    return has_improved


@no_alloc_kernel
def run_viterbi(
    edges: Ints, cycles: Ints, log_weights: Floats, log_best: Floats, best_edges: Ints
) -> None:
    """Fill `log_best` and `best_edges` with each item's most probable derivation."""
    position = 0
    for cycle in range(len(cycles)):
        start, end = cycles[cycle, 0], cycles[cycle, 1]
        relax_edges(edges[position:start], log_weights, log_best, best_edges)
        while relax_edges(edges[start:end], log_weights, log_best, best_edges):
            pass
        position = end
    relax_edges(edges[position:], log_weights, log_best, best_edges)


@no_alloc_kernel
def backtrack_derivations(
    roots: Ints, best_edges: Ints, auxiliary: int, rules: Ints, ends: Ints, stack: Ints
) -> None:
    """Write the leftmost derivations of `roots` to `rules`, up to its length, skipping `auxiliary`.

    ends : (sentence_count,), receives the end index of each derivation in `rules`.
    stack : (item_count + 2,) a buffer.
    """
    size = 0
    for sentence in range(len(roots)):
        stack[0], depth = roots[sentence], 1
        while depth:
            depth -= 1
            item = stack[depth]
            if best_edges[item, HEAD]:
                if best_edges[item, RULE] != auxiliary:
                    if size < len(rules):
                        rules[size] = best_edges[item, RULE]
                    size += 1
                stack[depth], stack[depth + 1] = best_edges[item, RIGHT], best_edges[item, LEFT]
                depth += 2
        ends[sentence] = size
