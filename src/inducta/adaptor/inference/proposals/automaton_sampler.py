"""Sampling a path through an automaton by backward filtering and forward sampling.

`backward` has the flattened shape (length + 1, state_count). An entry is the probability of
deriving the rest of the yield from that state, divided by 2 ** `exponents[position]` against
underflow.
"""

import math
from typing import Any

import numpy as np

from inducta.adaptor.inference.franchise import (
    NONE,
    Franchise,
    Records,
    compute_dish_weight,
    draw_uniform,
    sample_table,
    temper_weight,
    update_proposal_probs,
)
from inducta.adaptor.inference.intrinsics import is_unlikely
from inducta.adaptor.inference.proposals.automaton import CODES_PER_ARC, FINAL, Automata
from inducta.adaptor.inference.trie import find_dishes
from inducta.core.array_types import Floats, Ints
from inducta.core.jit import no_alloc_helper

_ONE = np.uint64(1)
"""Indices are unsigned, so that Numba emits no code for negative ones."""
_RESCALE_INTERVAL = np.uint64(8)
_RESCALE_THRESHOLD = 1e-60
_MAX_EXPONENT_GAP = 500
"""A cached yield whose exponent exceeds its row's by more than this rescales the row."""


@no_alloc_helper
def _weigh_arcs(state: Franchise, automata: Automata, machine: Records) -> None:
    update_proposal_probs(state, automata.code_table, machine.first_code, machine.end_code)
    offset = np.uint64(machine.offset)
    for state_id in range(offset + machine.choices, offset + machine.size):
        left = right = 1.0
        for index in range(CODES_PER_ARC):
            left *= state.proposal_probs[automata.actions[state_id, 0, index]]
            right *= state.proposal_probs[automata.actions[state_id, 1, index]]
        automata.states[state_id].left_weight, automata.states[state_id].right_weight = left, right


@no_alloc_helper
def _rescale_row(
    backward: Floats, exponents: Ints, size: Any, position: Any, exponent: int
) -> None:
    """Rescale the row of `backward` at `position`, which has `size` entries, to `exponent`."""
    factor = math.ldexp(1.0, exponents[position] - exponent)
    for index in range(position * size, (position + _ONE) * size):
        backward[index] *= factor
    exponents[position] = exponent


@no_alloc_helper
def _align_weight(exponents: Ints, weight: float, position: int, end: int) -> float:
    """Convert `weight`, which multiplies the row `end`, to the exponent of the row `position`."""
    gap = exponents[end] - exponents[position]
    return math.ldexp(weight, min(gap, _MAX_EXPONENT_GAP))


@no_alloc_helper
def _add_cached_yields(
    state: Franchise, automata: Automata, node: Records, position: Any, size: Any, is_scaled: bool
) -> None:
    """Add each cached yield that starts at `position` to the states that reuse its category."""
    machine, backward = automata.machines[np.uint32(node.machine)], automata.backward
    offsets, offset = automata.reuse_offsets[np.uint32(node.machine)], np.uint64(machine.offset)
    dish_id = state.first_dishes[position]
    while dish_id != NONE:
        dish = state.dishes[np.uint32(dish_id)]
        dish_id, end = dish.next, position + dish.length
        weight = temper_weight(state.status[0], compute_dish_weight(state.symbols, dish))
        reuse, reuse_end = np.uint64(offsets[dish.category]), offsets[dish.category + _ONE]
        if is_unlikely(is_scaled) and weight > 0 and reuse < reuse_end:
            exponent = automata.exponents[end] - _MAX_EXPONENT_GAP
            if exponent > automata.exponents[position]:
                _rescale_row(backward, automata.exponents, size, position, exponent)
            weight = _align_weight(automata.exponents, weight, position, end)
        while reuse < reuse_end:
            target = automata.states[offset + reuse].left
            backward[position * size + reuse] += weight * backward[end * size + target]
            reuse += _ONE


@no_alloc_helper
def compute_backward(state: Franchise, automata: Automata, node: Records) -> None:
    """Fill `automata.backward` for the yield of `node`, under the current counts."""
    machine, backward = automata.machines[node.machine], automata.backward
    offset, size = np.uint64(machine.offset), np.uint64(machine.size)
    reuses, choices = np.uint64(machine.reuses), np.uint64(machine.choices)
    start, length = np.uint64(node.start), np.uint64(node.length)
    _weigh_arcs(state, automata, machine)
    if reuses < choices:
        find_dishes(state, node)
    for index in range((length + _ONE) * size):
        backward[index] = 0.0
    backward[length * size + np.uint64(FINAL)], automata.exponents[length] = 1.0, 0
    is_scaled: Any = np.bool_(False)  # for a literal, Numba would compile the callee twice
    is_sharpened = state.status[0].inverse_temperature > 1
    for remaining in range(length + _ONE):
        position = length - remaining
        row = position * size
        if remaining:
            automata.exponents[position] = automata.exponents[position + _ONE]
            terminal = state.text[start + position]
            state_id: Any = _ONE
            while state_id < reuses:
                scan = automata.states[offset + state_id]
                rule = state.rules[state.lexical[terminal, scan.right]]
                weight = temper_weight(state.status[0], rule.prior + rule.count)
                backward[row + state_id] = weight * backward[row + size + scan.left]
                state_id += _ONE
            if reuses < choices:
                _add_cached_yields(state, automata, node, position, size, is_scaled)
        for state_id in range(choices, size):
            choice = automata.states[offset + state_id]
            left = choice.left_weight * backward[row + choice.left]
            backward[row + state_id] = left + choice.right_weight * backward[row + choice.right]
        if is_unlikely((remaining % _RESCALE_INTERVAL == _RESCALE_INTERVAL - _ONE) | is_sharpened):
            total = 0.0
            for state_id in range(size):
                total += backward[row + state_id]
            if is_unlikely(0 < total < _RESCALE_THRESHOLD or total > 1 / _RESCALE_THRESHOLD):
                exponent = automata.exponents[position] + max(math.frexp(total)[1], -1000)
                _rescale_row(backward, automata.exponents, size, position, exponent)
                is_scaled = np.bool_(True)


@no_alloc_helper
def _sample_dish(
    state: Franchise, automata: Automata, reuse: Records, total: float, position: Any, size: Any
) -> Records:
    """Sample a dish at `position` for the state `reuse`, whose backward probability is `total`."""
    remaining = draw_uniform(state.status[0]) * total
    selected = dish_id = state.first_dishes[position]
    while dish_id != NONE and remaining >= 0:
        dish = state.dishes[np.uint32(dish_id)]
        end = position + dish.length
        weight = temper_weight(state.status[0], compute_dish_weight(state.symbols, dish))
        if is_unlikely(automata.exponents[end] != automata.exponents[position]):
            weight = _align_weight(automata.exponents, weight, position, end)
        weight *= automata.backward[end * size + reuse.left]
        if (dish.category == reuse.right) & (weight > 0):
            remaining -= weight
            selected = dish_id
        dish_id = dish.next
    return state.dishes[np.uint32(selected)]


@no_alloc_helper
def sample_automaton_path(state: Franchise, automata: Automata, node: Records) -> Any:
    """Sample a path from `backward` into `state.path`, and return its size, or 0 if none exists."""
    machine, backward, path = automata.machines[node.machine], automata.backward, state.path
    offset, state_count = np.uint64(machine.offset), np.uint64(machine.size)
    reuses, choices = machine.reuses, machine.choices
    state_id, position, size = machine.start, np.uint64(0), np.uint64(0)
    if not 0 < backward[state_id] < math.inf:
        return 0
    while state_id != FINAL:
        current, row = automata.states[offset + state_id], position * state_count
        if state_id >= choices:
            left = current.left_weight * backward[row + current.left]
            right = current.right_weight * backward[row + current.right]
            side = np.uint64((left == 0) | (draw_uniform(state.status[0]) * (left + right) < right))
            for index in range(CODES_PER_ARC):
                path[size + np.uint64(index)] = automata.outputs[offset + state_id, side, index]
            size += automata.outputs[offset + state_id, side, CODES_PER_ARC]
            state_id = current.right if side else current.left
            continue
        if state_id < reuses:
            path[size] = state.lexical[state.text[node.start + position], current.right]
            position += _ONE
        else:
            total = backward[row + state_id]
            dish = _sample_dish(state, automata, current, total, position, state_count)
            path[size] = ~sample_table(state.status[0], state.symbols, state.nodes, dish)
            position += dish.length
        size += _ONE
        state_id = current.left
    return np.int64(size)
