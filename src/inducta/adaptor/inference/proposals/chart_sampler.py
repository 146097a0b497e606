"""Sampling a path from an inside chart, for grammars that are not finite-state.

`inside` has the flattened shape (length + 1, symbol_count, length + 1), indexed by start, symbol
and end. Against underflow, an entry is multiplied by the `scales` of the positions that it covers.
An adapted nonterminal has two symbols: one for a customer, and one for the subtree of a new table.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from inducta.adaptor.compiled_grammar import CLOSE, EPSILON, OPEN, REUSE, SCAN, CompiledGrammar
from inducta.adaptor.inference.franchise import (
    NONE,
    Franchise,
    Records,
    compute_dish_weight,
    draw_uniform,
    make_record_type,
    sample_table,
    temper_weight,
    update_proposal_probs,
)
from inducta.adaptor.inference.proposals.automaton import Root
from inducta.adaptor.inference.trie import find_dishes
from inducta.core.array_types import Floats, Ints
from inducta.core.graph_algorithms import find_strong_components
from inducta.core.jit import no_alloc_helper
from inducta.grammar.integer_rules import build_successor_lists, count_nonterminals, find_reachable
from inducta.grammar.parsing.binarization import split_long_rules
from inducta.grammar.parsing.spans import Branching

EDGE = make_record_type(head="u4", left="u4", right="u4", code="u4", cycle_size="u4")
"""A binary, unary or lexical rule. In a lexical rule, `left` is the class column of the head.

An edge follows the edges that derive its left child, unless it is left-recursive. The `cycle_size`
edges of one left recursion are contiguous, with the unary edges first.
"""
_ABSENT = 2**32 - 1
"""The right child of an edge that is not binary."""
PLAN = make_record_type(
    root="u4",
    offset="u4",  # the edges are [offset, lexical), and the lexical edges [lexical, end)
    lexical="u4",
    end="u4",
    first_code="u4",
    end_code="u4",
    cyclic="u4",
)
_RESCALE_THRESHOLD = 1e-20


class Chart(NamedTuple):
    """One plan for each root. The last four arrays are scratch space."""

    plans: Records
    edges: Records
    code_table: Ints
    inside: Floats
    max_ends: Ints
    """(length + 1, symbol_count): the largest end at which `inside` is nonzero."""
    scales: Floats
    increments: Floats


def _sort_edges(edges: Sequence[tuple[int, ...]], symbol_count: int) -> list[tuple[int, ...]]:
    """Sort `edges` as `EDGE` requires, and append `cycle_size` to each."""
    corners: list[list[int]] = [[] for _ in range(symbol_count)]
    only_children: list[list[int]] = [[] for _ in range(symbol_count)]
    for head, left, right, _ in edges:
        corners[head].append(left)
        only_children[head] += [left] * (right == _ABSENT)
    scc, height = (
        {symbol: i for i, members in enumerate(find_strong_components(graph)) for symbol in members}
        for graph in (corners, only_children)
    )
    cycle_sizes = Counter(scc[head] for head, left, *_ in edges if scc[head] == scc[left])
    ranked = []
    for head, left, right, code in edges:
        cycle_size = cycle_sizes[scc[head]] if scc[head] == scc[left] else 0
        rank = scc[head], cycle_size, right != _ABSENT, height[head]
        ranked.append((rank, (head, left, right, code, cycle_size)))
    return [edge for _, edge in sorted(ranked)]


def compile_chart(compiled: CompiledGrammar, roots: Sequence[Root]) -> Chart:
    """Compile a plan for each of `roots`, with empty scratch space."""
    subtree = {symbol: compiled.symbol_count + i for i, symbol in enumerate(compiled.adapted)}
    rules = [(subtree.get(rule[0], rule[0]), *rule[1:]) for rule in compiled.rules]
    rules += subtree.items()
    codes = [*range(len(compiled.rules)), *(compiled.get_code(OPEN, symbol) for symbol in subtree)]
    rules = split_long_rules(rules, Branching.ANY)
    codes += [compiled.code_count + EPSILON] * (len(rules) - len(codes))
    symbol_count, successors = count_nonterminals(rules), build_successor_lists(rules)
    coded_rules = list(zip(rules, codes, strict=True))
    nonlexical = [(*(*rule, _ABSENT)[:3], code) for rule, code in coded_rules if rule[1] >= 0]
    nonlexical = _sort_edges(nonlexical, symbol_count)
    lexical = [
        (subtree.get(symbol, symbol), column, _ABSENT, compiled.get_code(SCAN, symbol), 0)
        for symbol, column in compiled.class_columns.items()
    ]
    plans, code_table, code_end = [], [compiled.index_codes([])], 0
    edges: list[tuple[int, ...]] = []
    for symbol, as_customer, _ in roots:
        root = symbol if as_customer else subtree[symbol]
        reachable, bounds = set(find_reachable(successors, root)), [len(edges)]
        for group in (nonlexical, lexical):
            edges += [edge for edge in group if edge[0] in reachable]
            bounds.append(len(edges))
        reuses = [compiled.get_code(REUSE, category) for category in subtree]
        code_table.append(compiled.index_codes([edge[3] for edge in edges[bounds[0] :]] + reuses))
        code_range = code_end, (code_end := code_end + len(code_table[-1]))
        plans.append((root, *bounds, *code_range, compiled.has_unary_cycle))
    max_ends = np.empty((0, symbol_count), np.uint32)
    scratch = np.empty(0), max_ends, np.empty(0), np.empty((2, symbol_count))
    return Chart(np.array(plans, PLAN), np.array(edges, EDGE), np.concatenate(code_table), *scratch)


@no_alloc_helper
def _to_cell(chart: Chart, node: Records, start: int, symbol: int, end: int) -> np.uint64:
    return np.uint64((np.int64(start) * chart.max_ends.shape[1] + symbol) * (node.length + 1) + end)


@no_alloc_helper
def _get_lexical_weight(state: Franchise, edge: Records, terminal: int) -> float:
    rule = state.rules[state.lexical[terminal, edge.left]]
    return temper_weight(state.status[0], rule.prior + rule.count) * state.proposal_probs[edge.code]


@no_alloc_helper
def _set_inside(
    chart: Chart, node: Records, start: int, symbol: int, end: int, weight: float
) -> None:
    chart.inside[_to_cell(chart, node, start, symbol, end)] = weight
    chart.max_ends[start, symbol] = max(chart.max_ends[start, symbol], end)


@no_alloc_helper
def _initialize_row(
    state: Franchise, chart: Chart, node: Records, start: int, is_scaled: bool
) -> None:
    """Initialize the row `start` with its terminal and the cached yields that start there."""
    plan, reuse = chart.plans[node.machine], len(state.rules) + REUSE * len(state.symbols)
    for index in range(_to_cell(chart, node, start, 0, 0), _to_cell(chart, node, start + 1, 0, 0)):
        chart.inside[index] = 0.0
    for symbol in range(chart.max_ends.shape[1]):
        chart.max_ends[start, symbol] = start
    chart.scales[start] = 1.0
    for index in range(plan.lexical, plan.end):
        edge = chart.edges[index]
        weight = _get_lexical_weight(state, edge, state.text[node.start + start])
        _set_inside(chart, node, start, edge.head, start + 1, weight)
    dish_id = state.first_dishes[start]
    while dish_id != NONE:
        dish = state.dishes[dish_id]
        dish_id, end = dish.next, start + dish.length
        if dish.customers > 0:
            weight = temper_weight(state.status[0], compute_dish_weight(state.symbols, dish))
            scale = 1.0
            for position in range(start + 1, end if is_scaled else 0):
                scale = min(scale * chart.scales[position], 1e280)
            weight *= scale * state.proposal_probs[reuse + dish.category]
            _set_inside(chart, node, start, dish.category, end, weight)


@no_alloc_helper
def _close_unary_cycles(
    state: Franchise, chart: Chart, node: Records, cycle: Records, start: int, end: int
) -> None:
    """Apply the unary edges of `cycle` to the span from `start` to `end` until convergence."""
    delta = chart.increments
    for symbol in range(delta.shape[1]):
        delta[0, symbol] = chart.inside[_to_cell(chart, node, start, symbol, end)]
        delta[1, symbol] = 0
    is_growing = True
    while is_growing:
        is_growing = False
        for edge in cycle:
            if edge.right == _ABSENT:
                delta[1, edge.head] += state.proposal_probs[edge.code] * delta[0, edge.left]
        for symbol in range(delta.shape[1]):
            cell = _to_cell(chart, node, start, symbol, end)
            if delta[1, symbol] > 0:
                _set_inside(chart, node, start, symbol, end, chart.inside[cell] + delta[1, symbol])
            is_growing |= delta[1, symbol] > 1e-14 * chart.inside[cell]
            delta[0, symbol], delta[1, symbol] = delta[1, symbol], 0


@no_alloc_helper
def _apply_edge(
    state: Franchise, chart: Chart, node: Records, edge: Records, start: int, first: int, last: int
) -> None:
    """Accumulate the inside probabilities of `edge` for each split from `first` to `last`.

    inside[start, head, end] += prob * inside[start, left, split] * inside[split, right, end]
    """
    inside, prob, one = chart.inside, state.proposal_probs[edge.code], np.uint64(1)
    head = _to_cell(chart, node, start, edge.head, 0)
    left = _to_cell(chart, node, start, edge.left, 0)
    last_split = min(np.uint32(last), chart.max_ends[start, edge.left])
    max_end = chart.max_ends[start, edge.head]
    if edge.right == _ABSENT:
        for split in range(np.uint64(first), last_split + one):
            inside[head + split] += prob * inside[left + split]
        max_end = max(max_end, last_split)
    else:
        for split in range(np.uint64(first), min(last_split + one, np.uint64(node.length))):
            weight = prob * inside[left + split]
            if weight > 0:
                right = _to_cell(chart, node, split, edge.right, 0)
                right_end = chart.max_ends[split, edge.right]
                for end in range(split + one, right_end + one):
                    inside[head + end] += weight * inside[right + end]
                max_end = max(max_end, right_end)
    chart.max_ends[start, edge.head] = max_end


@no_alloc_helper
def _fill_row(state: Franchise, chart: Chart, node: Records, start: int) -> None:
    """Apply each edge to all spans from `start`; left-recursive edges to one span at a time."""
    plan = chart.plans[node.machine]
    index = np.uint64(plan.offset)
    while index < plan.lexical:
        edge = chart.edges[index]
        if not edge.cycle_size:
            _apply_edge(state, chart, node, edge, start, start + 1, node.length)
            index += np.uint64(1)
            continue
        cycle = chart.edges[index : index + edge.cycle_size]
        for split in range(start + 1, node.length + 1):
            if plan.cyclic:
                _close_unary_cycles(state, chart, node, cycle, start, split)
            for member in cycle:
                if not (plan.cyclic and member.right == _ABSENT):
                    _apply_edge(state, chart, node, member, start, split, split)
        index += edge.cycle_size


@no_alloc_helper
def _rescale_row(chart: Chart, node: Records, start: int) -> None:
    """Tighten `max_ends` for the row `start`, and rescale it if its longest spans may underflow."""
    max_end, largest = start, 1.0
    for symbol in range(chart.max_ends.shape[1]):
        end: Any = np.int64(chart.max_ends[np.uint64(start), np.uint64(symbol)])
        while end > start and chart.inside[_to_cell(chart, node, start, symbol, end)] == 0:
            end -= 1
        chart.max_ends[start, symbol] = end
        value = chart.inside[_to_cell(chart, node, start, symbol, end)]
        if end > max_end or (end == max_end and value > largest):
            max_end, largest = end, value
    if largest < _RESCALE_THRESHOLD:
        chart.scales[start] = 1 / largest
        row_end = _to_cell(chart, node, start + 1, 0, 0)
        for index in range(_to_cell(chart, node, start, 0, 0), row_end):
            chart.inside[index] *= chart.scales[start]


@no_alloc_helper
def _sample_edge(
    state: Franchise, chart: Chart, node: Records, symbol: int, start: int, end: int
) -> tuple[int, int]:
    """Sample the edge and split that derive `symbol` over a span. NONE denotes table reuse."""
    plan, inside = chart.plans[node.machine], chart.inside
    remaining = draw_uniform(state.status[0]) * inside[_to_cell(chart, node, start, symbol, end)]
    selected = NONE, end
    for index in range(np.int64(plan.offset), np.int64(plan.end)):
        edge = chart.edges[index]
        if edge.head != symbol:
            continue
        first, last = (start + 1, end - 1) if edge.right != _ABSENT else (end, end)
        for split in range(first, last + 1):
            if index >= plan.lexical:
                weight = _get_lexical_weight(state, edge, state.text[node.start + start])
                weight *= chart.scales[start] * (end == start + 1)
            else:
                left = _to_cell(chart, node, start, edge.left, split)
                weight = state.proposal_probs[edge.code] * inside[left]
            if edge.right != _ABSENT:
                weight *= inside[_to_cell(chart, node, split, edge.right, end)]
            if weight > 0:
                selected = index, split
                remaining -= weight
                if remaining < 0:
                    return selected
    is_customer = symbol < len(state.symbols) and state.machines[symbol] != NONE
    return (NONE, end) if is_customer else selected


@no_alloc_helper
def _find_cached_dish(
    dishes: Records, first_dishes: Ints, category: int, start: int, end: int
) -> int:
    dish_id = first_dishes[start]
    while dish_id != NONE:
        dish = dishes[dish_id]
        if dish.category == category and dish.length == end - start and dish.customers > 0:
            break
        dish_id = dish.next
    return dish_id


@no_alloc_helper
def compute_inside(state: Franchise, chart: Chart, node: Records) -> None:
    """Fill `chart.inside` for the yield of `node`, under the current counts."""
    plan, is_scaled = chart.plans[node.machine], False
    update_proposal_probs(state, chart.code_table, plan.first_code, plan.end_code)
    find_dishes(state, node)
    for start in range(node.length - 1, -1, -1):
        _initialize_row(state, chart, node, start, is_scaled)
        _fill_row(state, chart, node, start)
        _rescale_row(chart, node, start)
        is_scaled |= chart.scales[start] != 1


@no_alloc_helper
def sample_chart_path(state: Franchise, chart: Chart, node: Records) -> int:
    """Sample a path from `inside` into `state.path`, and return its size, or 0 if none exists."""
    plan, stack, path = chart.plans[node.machine], state.stack, state.path
    if not 0 < chart.inside[_to_cell(chart, node, 0, plan.root, node.length)] < math.inf:
        return 0
    stack[0, 0], stack[0, 1], stack[0, 2] = plan.root, 0, node.length
    depth, size = 1, 0
    while depth:
        if size >= node.length * state.status[0].path_factor:  # too many unary cycles
            return 0
        depth -= 1
        symbol, start, end = stack[depth, 0], stack[depth, 1], stack[depth, 2]
        if symbol == NONE:
            item: Any = len(state.proposal_probs) + CLOSE
        else:
            index, split = _sample_edge(state, chart, node, symbol, start, end)
            if index == NONE:
                dish = _find_cached_dish(state.dishes, state.first_dishes, symbol, start, end)
                if dish == NONE:  # only through rounding error
                    return 0
                item = ~sample_table(
                    state.status[0], state.symbols, state.nodes, state.dishes[dish]
                )
            elif index >= plan.lexical:
                item = state.lexical[state.text[node.start + start], chart.edges[index].left]
            else:
                edge = chart.edges[index]
                item = np.int64(edge.code)
                if edge.right != _ABSENT or item >= len(state.rules):  # a right child, or a CLOSE
                    stack[depth, 0] = edge.right if edge.right != _ABSENT else NONE
                    stack[depth, 1], stack[depth, 2] = split, end
                    depth += 1
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = edge.left, start, split
                depth += 1
        path[size] = item
        size += item != len(state.proposal_probs) + EPSILON
    return size
