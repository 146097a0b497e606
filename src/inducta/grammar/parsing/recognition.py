"""Unweighted CKY recognition with bitsets, and construction of a forest's edges.

An *item* is a symbol over a span. An *edge* derives an item by a rule from two child items.
`mark_derivable_items` finds the items that have a derivation, `mark_useful_items` those among them
that belong to a parse of some sentence, and `list_edges` their edges, children before parents.

The kernels unpack their tuples first, since each access to a field compiles to a load of all.
"""

from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Bits, Ints
from inducta.core.jit import no_alloc_helper, no_alloc_kernel, typed_int
from inducta.grammar.parsing.binarization import (
    CHILD,
    HEAD,
    LEFT,
    RIGHT,
    RULE,
    SAME_SPAN,
    BinaryGrammar,
)
from inducta.grammar.parsing.bitset import (
    ONE_BIT,
    count_bits,
    find_lowest_bit,
    has_bit,
    make_mask,
    set_bit,
)
from inducta.grammar.parsing.spans import SpanTable, list_splits

ONE, ZERO = 0, 1
"""Items of constant value: the absent child of an edge, and the root of an unparsed sentence."""
EMPTY_SPAN = 0


class RuleIndex(NamedTuple):
    """For each role (HEAD, LEFT, RIGHT) and symbol, a linked list of bitset words of binary rules.

    first_rules : (3, symbol_count) the first rule with the symbol in the role, or -1.
    masks : (3, rule_count) the rules from this one to the end of its word with the same symbol.
    next_rules : (3, rule_count) the first rule with the same symbol in a later word, or -1.
    """

    first_rules: Ints
    masks: Bits
    next_rules: Ints


class Cells(NamedTuple):
    """The chart cells, one per span.

    derivable, useful : (span_count, symbol_words) symbols that derive the span; those in a parse.
    rules : (3, span_count, rule_words) rules with a useful HEAD, or derivable LEFT or RIGHT, here.
    item_offsets : (span_count, symbol_words) the first item id in each word of `useful`.
    edge_counts : (span_count,) the number of edges whose head covers the span.
    lefts, rights : (max_length + 2,) the output arrays of `list_splits`.
    """

    derivable: Bits
    useful: Bits
    rules: Bits
    item_offsets: Ints
    edge_counts: Ints
    lefts: Ints
    rights: Ints


@no_alloc_kernel
def index_rules(binary: Ints, index: RuleIndex) -> None:
    """Fill `index`, whose `first_rules` must be -1, from the (rule_count, 4) table `binary`."""
    first_rules, masks, next_rules = index
    for role in range(3):
        for rule in range(len(binary) - 1, -1, -1):
            symbol, mask = binary[rule, role], make_mask(rule)
            next_rule = first_rules[role, symbol]
            if next_rule >> 6 == rule >> 6:
                mask, next_rule = mask | masks[role, next_rule], next_rules[role, next_rule]
            masks[role, rule], next_rules[role, rule] = mask, next_rule
            first_rules[role, symbol] = rule


@no_alloc_helper
def _mark_rules(index: RuleIndex, role: int, symbols: Bits, span: int, rules: Bits) -> None:
    """Add to `rules[role, span]` the rules that have one of `symbols[span]` in `role`."""
    first_rules, masks, next_rules = index
    for word in range(symbols.shape[1]):
        remaining = symbols[span, word]
        while remaining:
            rule = first_rules[role, 64 * word + find_lowest_bit(remaining)]
            remaining &= remaining - ONE_BIT
            while rule >= 0:
                rules[role, span, rule >> 6] |= masks[role, rule]
                rule = next_rules[role, rule]


@no_alloc_helper
def _mark_symbols(
    binary: Ints, role: int, word: int, rules: np.uint64, symbols: Bits, span: int
) -> None:
    """Add to `symbols[span]` the symbol in `role` of each rule in the bitset word `rules`."""
    while rules:
        set_bit(symbols, span, binary[64 * word + find_lowest_bit(rules), role])
        rules &= rules - ONE_BIT


@no_alloc_helper
def _get_lexical_range(lexical_offsets: Ints, tokens: Ints, span: int) -> tuple[int, int]:
    """Return the start and end row of the lexical rules that derive `span`."""
    entry = tokens[span] + 1
    if (entry <= 0 and span != EMPTY_SPAN) or entry + 1 >= len(lexical_offsets):
        return 0, 0
    return lexical_offsets[entry], lexical_offsets[entry + 1]


@no_alloc_helper
def _is_applicable(same_span: Ints, row: int, useful: Bits, derivable: Bits, span: int) -> bool:
    """Return whether rule `row` derives a useful item at `span`. Two empty children count once."""
    return (
        has_bit(useful, span, same_span[row, HEAD])
        and has_bit(derivable, span, same_span[row, CHILD])
        and (span != EMPTY_SPAN or same_span[row, LEFT] == SAME_SPAN)
    )


@no_alloc_helper
def _get_child(same_span: Ints, row: int, role: int, span: int) -> tuple[int, int]:
    """Return the span and symbol of the child in `role` of rule `row`; negative if it is absent."""
    child = same_span[row, role]
    return (span, same_span[row, CHILD]) if child == SAME_SPAN else (EMPTY_SPAN, child)


@no_alloc_kernel
def mark_derivable_items(
    grammar: BinaryGrammar, index: RuleIndex, spans: SpanTable, cells: Cells
) -> None:
    """Fill `cells.derivable` and the child roles of `cells.rules`, from short spans to long."""
    _, _, binary, lexical, lexical_offsets, same_span, cycle_ids = grammar
    derivable, _, rules, _, _, lefts, rights = cells
    tokens, length_offsets = spans.token, spans.length_offsets
    for length in range(len(length_offsets) - 1):
        for span in range(length_offsets[length], length_offsets[length + 1]):
            split_count = list_splits(spans, span, length, lefts, rights)
            for word in range(rules.shape[2]):
                matches = np.uint64(0)
                for split in range(split_count):
                    matches |= rules[LEFT, lefts[split], word] & rules[RIGHT, rights[split], word]
                _mark_symbols(binary, typed_int(HEAD), word, matches, derivable, span)
            start, end = _get_lexical_range(lexical_offsets, tokens, span)
            for row in range(start, end):
                set_bit(derivable, span, lexical[row, HEAD])
            needs_pass = True
            while needs_pass:  # only a cycle needs more than one pass
                needs_pass = False
                for row in range(len(same_span)):
                    head, child = same_span[row, HEAD], same_span[row, CHILD]
                    if has_bit(derivable, span, child) and not has_bit(derivable, span, head):
                        set_bit(derivable, span, head)
                        needs_pass |= cycle_ids[head] >= 0
            for role in range(LEFT, RIGHT + 1):
                _mark_rules(index, role, derivable, span, rules)


@no_alloc_kernel
def mark_useful_items(
    grammar: BinaryGrammar, index: RuleIndex, spans: SpanTable, cells: Cells, used: Bits
) -> None:
    """Fill `cells.useful`, `cells.edge_counts` and the HEAD role of `cells.rules`, top-down.

    used : zeros of the shape of `cells.rules`; receives the rules in which each span is a child.
    """
    start_symbol, _, binary, lexical, lexical_offsets, same_span, cycle_ids = grammar
    derivable, useful, rules, _, edge_counts, lefts, rights = cells
    _, _, tokens, length_offsets, sentence_spans, _ = spans
    for span in sentence_spans:
        if has_bit(derivable, span, start_symbol):
            set_bit(useful, span, start_symbol)
    for length in range(len(length_offsets) - 2, -1, -1):
        for span in range(length_offsets[length], length_offsets[length + 1]):
            for role in range(LEFT, RIGHT + 1):
                for word in range(rules.shape[2]):
                    _mark_symbols(binary, role, word, used[role, span, word], useful, span)
            edge_count, needs_pass = 0, True
            while needs_pass:
                edge_count, needs_pass = 0, False
                for row in range(len(same_span) - 1, -1, -1):
                    if _is_applicable(same_span, row, useful, derivable, span):
                        edge_count += 1
                        for role in range(LEFT, RIGHT + 1):
                            child_span, child = _get_child(same_span, row, role, span)
                            if child >= 0 and not has_bit(useful, child_span, child):
                                set_bit(useful, child_span, child)
                                needs_pass |= cycle_ids[child] >= 0
            start, end = _get_lexical_range(lexical_offsets, tokens, span)
            for row in range(start, end):
                edge_count += has_bit(useful, span, lexical[row, HEAD])
            _mark_rules(index, typed_int(HEAD), useful, span, rules)
            split_count = list_splits(spans, span, length, lefts, rights)
            for word in range(rules.shape[2]):
                candidates = rules[HEAD, span, word]
                for split in range(split_count if candidates else 0):
                    left, right = lefts[split], rights[split]
                    matches = candidates & rules[LEFT, left, word] & rules[RIGHT, right, word]
                    used[LEFT, left, word] |= matches
                    used[RIGHT, right, word] |= matches
                    edge_count += count_bits(matches)
            edge_counts[span] = edge_count


@no_alloc_helper
def _get_item_id(useful: Bits, offsets: Ints, span: int, symbol: int) -> int:
    """Return the id of the useful item (`span`, `symbol`). A span's items are in symbol order."""
    row, word = np.uint64(span), np.uint64(symbol >> 6)
    return offsets[row, word] + count_bits(useful[row, word] & (make_mask(symbol) - ONE_BIT))


@no_alloc_helper
def _write_edge(edges: Ints, edge: int, head: int, left: int, right: int, rule: int) -> None:
    edges[edge, HEAD], edges[edge, RULE] = head, rule
    edges[edge, LEFT], edges[edge, RIGHT] = left, right


@no_alloc_kernel
def find_roots(start: int, sentence_spans: Ints, useful: Bits, offsets: Ints, roots: Ints) -> None:
    """Fill `roots`, of shape (sentence_count,), with the item of `start` over each sentence."""
    for sentence in range(len(roots)):
        span = sentence_spans[sentence]
        is_parsed = has_bit(useful, span, start)
        roots[sentence] = _get_item_id(useful, offsets, span, start) if is_parsed else ZERO


@no_alloc_kernel
def list_edges(
    grammar: BinaryGrammar,
    spans: SpanTable,
    cells: Cells,
    start_span: int,
    end_span: int,
    edges: Ints,
    cycles: Ints,
) -> int:
    """Fill `edges` (edge_count, 4) for a range of spans, in topological order except in cycles.

    Writes the edge range of each cycle to a row of `cycles`, and returns the cycle count.
    """
    _, _, binary, lexical, lexical_offsets, same_span, cycle_ids = grammar
    derivable, useful, rules, offsets, edge_counts, lefts, rights = cells
    tokens, length_offsets = spans.token, spans.length_offsets
    edge = cycle_count = length = typed_int(0)
    for span in range(start_span, end_span):
        if edge_counts[span] == 0:
            continue
        while span >= length_offsets[length + 1]:
            length += 1
        for split in range(list_splits(spans, span, length, lefts, rights)):
            left, right = lefts[split], rights[split]
            for word in range(rules.shape[2]):
                matches = rules[HEAD, span, word] & rules[LEFT, left, word]
                matches &= rules[RIGHT, right, word]
                while matches:
                    row = 64 * word + find_lowest_bit(matches)
                    matches &= matches - ONE_BIT
                    head = _get_item_id(useful, offsets, span, binary[row, HEAD])
                    left_item = _get_item_id(useful, offsets, left, binary[row, LEFT])
                    right_item = _get_item_id(useful, offsets, right, binary[row, RIGHT])
                    _write_edge(edges, edge, head, left_item, right_item, binary[row, RULE])
                    edge += 1

        start, end = _get_lexical_range(lexical_offsets, tokens, span)
        for row in range(start, end):
            if has_bit(useful, span, lexical[row, HEAD]):
                head = _get_item_id(useful, offsets, span, lexical[row, HEAD])
                _write_edge(edges, edge, head, typed_int(ONE), typed_int(ONE), lexical[row, RULE])
                edge += 1

        current_cycle = -1
        for row in range(len(same_span)):
            if not _is_applicable(same_span, row, useful, derivable, span):
                continue
            head = _get_item_id(useful, offsets, span, same_span[row, HEAD])
            _write_edge(edges, edge, head, typed_int(ONE), typed_int(ONE), same_span[row, RULE])
            for role in range(LEFT, RIGHT + 1):
                child_span, child = _get_child(same_span, row, role, span)
                if child >= 0:
                    edges[edge, role] = _get_item_id(useful, offsets, child_span, child)
            cycle = cycle_ids[same_span[row, HEAD]]
            if cycle >= 0:
                if cycle != current_cycle:
                    current_cycle, cycles[cycle_count, 0] = cycle, edge
                    cycle_count += 1
                cycles[cycle_count - 1, 1] = edge + 1
            edge += 1
    return cycle_count
