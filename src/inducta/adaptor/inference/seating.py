"""Seating and unseating a derivation, and the probabilities in the Metropolis-Hastings ratio.

A parser proposes from a PCFG with fixed counts, so it never seats two customers at one new table,
although the model can. `create_tables` therefore adds a step: a new subtree that equals those of k
earlier new tables in the same derivation joins one of them or opens another, each with probability
1/(k + 1). Every seating can then be proposed, so the sampler is exact.
"""

import math
from typing import Any

import numpy as np

from inducta.adaptor.compiled_grammar import CLOSE
from inducta.adaptor.inference.franchise import (
    NONE,
    Franchise,
    Records,
    allocate_node,
    draw_uniform,
    free_node,
    link_table,
    mix_bits,
    write_derivation,
)
from inducta.adaptor.inference.intrinsics import is_unlikely
from inducta.adaptor.inference.trie import intern_dish
from inducta.core.array_types import Ints
from inducta.core.jit import no_alloc_helper

_UNDERFLOW_THRESHOLD = 1e-50

type ScaledProb = tuple[float, float]
"""A probability as a factor and the log of another, which is 0 unless the first would underflow."""


@no_alloc_helper
def update_counts(state: Franchise, node_id: int, delta: float) -> ScaledProb:
    """Add (`delta` = 1) or remove (-1) a derivation, and return its conditional probability.

    A table's derivation is added with its first customer, and removed with its last.
    """
    status, nodes, stack = state.status[0], state.nodes, state.stack
    correction = min(delta, 0.0)  # excludes a derivation that is being removed from the counts
    rule_correction, rule_delta = correction * status.learns_weights, delta * status.learns_weights
    prob, log_scale = 1.0, 0.0
    stack[0, 0], depth = node_id, 1
    while depth:
        depth -= 1
        node = nodes[np.uint64(stack[depth, 0])]
        for index in range(np.uint64(node.offset), np.uint64(node.offset + node.size)):
            item = state.items[index]
            if item >= 0:
                rule = state.rules[np.uint32(item)]
                parent = state.symbols[rule.parent]
                weight = rule.count + rule_correction + rule.prior
                prob *= weight / (parent.count + rule_correction + parent.prior)
                rule.count += rule_delta
                parent.count += rule_delta
            else:
                table = nodes[np.uint32(~item)]
                restaurant = state.symbols[np.uint32(table.category)]
                dish = state.dishes[np.uint32(table.dish)]
                weight = table.customers + correction - restaurant.discount
                if table.customers + correction == 0:
                    weight = restaurant.discount * (restaurant.tables + correction)
                    weight += restaurant.concentration
                    restaurant.tables += delta
                    dish.tables += delta
                    status.table_balance += int(delta)
                    stack[depth, 0] = ~item
                    depth += 1
                    if delta < 0:
                        mark_touched(status, state.touched, ~item)
                prob *= weight / (restaurant.customers + correction + restaurant.concentration)
                table.customers += delta
                dish.customers += delta
                restaurant.customers += delta
            if is_unlikely(prob < _UNDERFLOW_THRESHOLD):
                prob, log_scale = 1.0, log_scale + math.log(prob)
    return prob, log_scale


@no_alloc_helper
def mark_touched(status: Records, touched: Ints, node_id: int) -> None:
    """Record `node_id`, to be freed if the current move leaves it without customers."""
    touched[status.touched_count] = node_id
    status.touched_count += 1


@no_alloc_helper
def free_empty_tables(status: Records, nodes: Records, dishes: Records, touched: Ints) -> None:
    """Free the touched nodes that have no customers."""
    for index in range(status.touched_count):
        table = nodes[touched[index]]
        if table.customers == 0 and table.category != NONE:
            free_node(status, nodes, dishes, touched[index])
    status.touched_count = 0


@no_alloc_helper
def _combine_hashes(signature: Any, value: Any) -> Any:
    return mix_bits(np.uint64(signature) + np.uint64(value) + np.uint64(0x9E3779B97F4A7C15))


@no_alloc_helper
def _get_last_new_table(status: Records, dish: Records) -> int:
    if dish.epoch != status.epoch:
        dish.epoch, dish.last_new = status.epoch, NONE
    return dish.last_new


@no_alloc_helper
def _sample_duplicate(status: Records, nodes: Records, dish: Records, signature: Any) -> int:
    """Sample uniformly from NONE and the new tables of `dish` that have `signature`."""
    selected, option_count = NONE, 1
    node_id = _get_last_new_table(status, dish)
    while node_id != NONE:
        if nodes[node_id].signature == signature:
            option_count += 1
            if draw_uniform(status) * option_count < 1:
                selected = node_id
        node_id = nodes[node_id].previous_new
    return selected


@no_alloc_helper
def create_tables(state: Franchise, position: int, size: int) -> int:
    """Replace each new subtree in path[:size] by a table without customers; return the new size.

    position : the start of the path's yield in `state.text`.
    """
    status, nodes, path, stack = state.status[0], state.nodes, state.path, state.stack
    new_size = depth = 0
    signature = np.uint64(0)
    for index in range(size):
        item = path[index]
        if item < len(state.rules):
            position += nodes[~item].length if item < 0 else state.rules[item].lexical
            signature = _combine_hashes(signature, item)
        elif item != len(state.proposal_probs) + CLOSE:
            stack[depth, 0], stack[depth, 1] = item - len(state.rules), new_size
            stack[depth, 2], stack[depth, 3] = position, status.touched_count
            stack[depth, 4], signature = signature, np.uint64(0)
            depth += 1
            continue
        else:
            depth -= 1
            category, offset, start = stack[depth, 0], stack[depth, 1], stack[depth, 2]
            dish_id = intern_dish(state, category, start, position - start)
            dish = state.dishes[dish_id]
            node_id = _sample_duplicate(status, nodes, dish, signature)
            if node_id == NONE:
                node_id = allocate_node(status, nodes)
                table = nodes[node_id]
                table.category, table.dish, table.signature = category, dish_id, signature
                table.start, table.length = start, position - start
                table.machine = state.machines[category]
                table.previous_new, dish.last_new = dish.last_new, node_id
                write_derivation(status, state.items, table, path, offset, new_size - offset)
                link_table(nodes, state.dishes, node_id)
                mark_touched(status, state.touched, node_id)
            else:
                while status.touched_count > stack[depth, 3]:  # free the nested new tables
                    status.touched_count -= 1
                    nested = nodes[state.touched[status.touched_count]]
                    state.dishes[nested.dish].last_new = nested.previous_new
                    free_node(status, nodes, state.dishes, state.touched[status.touched_count])
            item, new_size = ~node_id, offset
            signature = _combine_hashes(stack[depth, 4], signature)
        path[new_size] = item
        new_size += 1
    return new_size


@no_alloc_helper
def compute_proposal_prob(state: Franchise, node_id: int) -> ScaledProb:
    """Return the unnormalized probability of proposing the derivation of `node_id`.

    The derivation must be unseated, so that its new tables are those without customers.
    """
    status, nodes, stack = state.status[0], state.nodes, state.stack
    status.epoch += 1
    prob, log_scale = 1.0, 0.0
    signature = np.uint64(0)
    depth, duplicate_depth = 0, NONE  # `create_tables` discards its choices within a duplicate
    index = np.int64(nodes[node_id].offset)
    while True:
        node = nodes[np.uint64(node_id)]
        if index < node.offset + node.size:
            item = state.items[np.uint64(index)]
            index += 1
            if item >= 0:
                rule = state.rules[np.uint32(item)]
                parent = state.symbols[rule.parent]
                prob *= (rule.prior + rule.count) / (parent.prior + parent.count)
                signature = _combine_hashes(signature, item)
            else:
                table = nodes[np.uint32(~item)]
                restaurant = state.symbols[np.uint32(table.category)]
                if table.customers > 0:
                    weight = table.customers - restaurant.discount
                    signature = _combine_hashes(signature, item)
                else:
                    weight = restaurant.discount * restaurant.tables + restaurant.concentration
                    new_table = _get_last_new_table(status, state.dishes[table.dish])
                    while new_table != NONE and new_table != ~item:
                        new_table = nodes[new_table].previous_new
                    if new_table != NONE and duplicate_depth == NONE:
                        duplicate_depth = depth
                    stack[depth, 0], stack[depth, 1], stack[depth, 2] = node_id, index, signature
                    node_id, index, signature = ~item, np.int64(table.offset), np.uint64(0)
                    depth += 1
                prob *= weight / (restaurant.customers + restaurant.concentration)
        elif depth == 0:
            return prob, log_scale
        else:
            depth -= 1
            dish = state.dishes[node.dish]
            if duplicate_depth in (NONE, depth):
                new_table, option_count = dish.last_new, 1
                while new_table != NONE:
                    option_count += nodes[new_table].signature == signature
                    new_table = nodes[new_table].previous_new
                prob /= option_count
                if duplicate_depth == NONE:
                    node.signature = signature
                    node.previous_new, dish.last_new = dish.last_new, node_id
                duplicate_depth = NONE
            node_id, index = stack[depth, 0], stack[depth, 1]
            signature = _combine_hashes(stack[depth, 2], signature)
        if is_unlikely(prob < _UNDERFLOW_THRESHOLD):
            prob, log_scale = 1.0, log_scale + math.log(prob)
