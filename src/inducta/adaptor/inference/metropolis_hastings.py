"""The Metropolis-Hastings move on lines and tables (Johnson and Goldwater 2009)."""

import math

from inducta.adaptor.inference.franchise import (
    NONE,
    Franchise,
    Records,
    allocate_node,
    draw_uniform,
    has_capacity,
    write_derivation,
)
from inducta.adaptor.inference.proposals.automaton import Automata
from inducta.adaptor.inference.proposals.automaton_sampler import (
    compute_backward,
    sample_automaton_path,
)
from inducta.adaptor.inference.proposals.chart_sampler import (
    Chart,
    compute_inside,
    sample_chart_path,
)
from inducta.adaptor.inference.seating import (
    ScaledProb,
    compute_proposal_prob,
    create_tables,
    free_empty_tables,
    mark_touched,
    update_counts,
)
from inducta.core.array_types import Ints
from inducta.core.jit import no_alloc_helper, no_alloc_kernel, prefetch
from inducta.stats.metropolis import accept_metropolis

RESAMPLE, PROPOSE, SEAT = range(3)
"""The actions of `visit_nodes`: the full move; propose without seating; seat that proposal."""


@no_alloc_helper
def _prefetch_nodes(state: Franchise, node_ids: Ints, index: int) -> None:
    """Prefetch the two nodes after `index`, since nodes are not visited in memory order."""
    next_node = state.nodes[node_ids[min(index + 1, len(node_ids) - 1)]]
    prefetch(state.items, next_node.offset)
    prefetch(state.text, next_node.start)
    prefetch(state.longest_entries, next_node.start)
    prefetch(state.nodes, node_ids[min(index + 2, len(node_ids) - 1)])


@no_alloc_helper
def _is_unchanged(items: Ints, path: Ints, node: Records, size: int) -> bool:
    if size != node.size:
        return False
    index = 0
    while index < size and path[index] == items[node.offset + index]:
        index += 1
    return index == size


@no_alloc_helper
def _is_copy(node: Records, other: Records) -> bool:
    return (
        node.start == other.start and node.length == other.length and node.machine == other.machine
    )


@no_alloc_helper
def _has_same_dishes(nodes: Records, items: Ints, node: Records, other: Records) -> bool:
    """Return whether two derivations have the same rules and dishes, whatever their tables."""
    if node.size != other.size:
        return False
    for index in range(node.size):
        item, other_item = items[node.offset + index], items[other.offset + index]
        if item != other_item and (
            max(item, other_item) >= 0 or nodes[~item].dish != nodes[~other_item].dish
        ):
            return False
    return True


@no_alloc_helper
def _seat_proposal(state: Franchise, node_id: int, size: int, old_prob: ScaledProb) -> bool:
    """Replace the derivation of `node_id` by path[:size] if accepted; return whether it was."""
    status, node = state.status[0], state.nodes[node_id]
    proposal_id = allocate_node(status, state.nodes)
    proposed = state.nodes[proposal_id]
    proposed.category, proposed.dish = node.category, NONE
    write_derivation(status, state.items, proposed, state.path, 0, size)
    mark_touched(status, state.touched, proposal_id)
    ratio, log_scale = 1.0, math.inf
    if status.hastings and node.size:
        reverse = compute_proposal_prob(state, node_id)
        forward = compute_proposal_prob(state, proposal_id)
        ratio = reverse[0] / old_prob[0] / forward[0]
        log_scale = reverse[1] - old_prob[1] - forward[1]
    new_prob = update_counts(state, proposal_id, 1.0)
    log_ratio = math.log(ratio * new_prob[0]) + log_scale + new_prob[1]
    if log_ratio >= 0 or accept_metropolis(
        log_ratio * status.inverse_temperature, draw_uniform(status)
    ):
        write_derivation(status, state.items, node, state.path, 0, size)
        return True
    update_counts(state, proposal_id, -1.0)
    status.rejected += 1
    return False


@no_alloc_kernel
def visit_nodes(
    state: Franchise, automata: Automata | None, chart: Chart | None, node_ids: Ints, action: int
) -> int:
    """Apply `action` to `node_ids`; return the count visited, which is lower if an array is full.

    Exactly one of `automata` and `chart` is None. Consecutive copies of a line share one parse
    while their proposal distributions are equal.
    """
    status = state.status[0]
    parsed_balance = 0
    for index in range(len(node_ids)):
        node_id = node_ids[index]
        node, previous = state.nodes[node_id], state.nodes[node_ids[max(index - 1, 0)]]
        _prefetch_nodes(state, node_ids, index)
        if not has_capacity(state, node.length):
            return index
        old_prob = update_counts(state, node_id, -1.0) if action == RESAMPLE else (1.0, 0.0)
        is_parsed = index > 0 and _is_copy(node, previous)
        if is_parsed and action == RESAMPLE:
            # The other nodes have the same counts if neither derivation has a table of its own.
            has_new_tables = status.touched_count > 0 or status.table_balance != parsed_balance
            is_parsed = not has_new_tables and _has_same_dishes(
                state.nodes, state.items, node, previous
            )
        size, parsed_balance = 0, status.table_balance
        if automata is not None:  # noqa: SIM102 (Numba drops the parser that is None)
            if action != SEAT:
                if not is_parsed:
                    compute_backward(state, automata, node)
                size = sample_automaton_path(state, automata, node)
        if chart is not None:  # noqa: SIM102
            if action != SEAT:
                if not is_parsed:
                    compute_inside(state, chart, node)
                size = sample_chart_path(state, chart, node)
        if size and _is_unchanged(state.items, state.path, node, size):
            status.unchanged += 1
            size = 0
        if size:
            status.epoch += action == RESAMPLE  # otherwise all lines share their new tables
            size = create_tables(state, node.start, size)
        if action == PROPOSE:
            if size:
                write_derivation(status, state.items, node, state.path, 0, size)
            status.touched_count = 0
            continue
        if not (size and _seat_proposal(state, node_id, size, old_prob)):
            update_counts(state, node_id, 1.0)
        free_empty_tables(status, state.nodes, state.dishes, state.touched)
    return len(node_ids)


@no_alloc_kernel
def expand_derivations(state: Franchise, node_ids: Ints, rules: Ints, ends: Ints) -> None:
    """Write the rules of `node_ids` depth first, each table's between two negative markers.

    The marker before a table is ~category, and the one after it is ~symbol_count.

    rules : (capacity,) output, truncated if it is too short.
    ends : (len(node_ids),) output, the end of each node in the untruncated `rules`.
    """
    size = 0
    for position in range(len(node_ids)):
        node, depth = state.nodes[node_ids[position]], 1
        state.stack[0, 0], state.stack[0, 1] = node.offset, node.offset + node.size
        while depth:
            index = state.stack[depth - 1, 0]
            state.stack[depth - 1, 0] += 1
            is_end = index == state.stack[depth - 1, 1]
            item = ~len(state.symbols) if is_end else state.items[index]
            if is_end:
                depth -= 1
            elif item < 0:
                table = state.nodes[~item]
                state.stack[depth, 0] = table.offset
                state.stack[depth, 1] = table.offset + table.size
                depth += 1
                item = ~table.category
            if size < len(rules):
                rules[size] = item
            size += 1
        size -= 1  # the node itself has no end marker
        ends[position] = size
