"""Binarization: a grammar with at most two children per rule, as arrays for the kernels.

A long rule A -> x y z becomes A -> x [y z], where the auxiliary symbol [y z] has one rule, of
weight 1. The trees of the two grammars therefore correspond one to one, with equal weights.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count, repeat
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Ints
from inducta.core.graph_algorithms import find_strong_components
from inducta.grammar.integer_rules import (
    START,
    IntegerRule,
    count_nonterminals,
    find_nullable,
    find_preterminals,
)
from inducta.grammar.parsing.spans import Branching

HEAD, LEFT, RIGHT, RULE = range(4)
"""The columns of a table of rules or of edges."""
SAME_SPAN, NO_CHILD = -1, -2
"""In a same-span rule, markers of the child that covers the head's span, and of an absent child."""
CHILD = TERMINAL = 4
"""The last column: a same-span rule's SAME_SPAN child, or a lexical rule's terminal id plus 1."""


class BinaryGrammar(NamedTuple):
    """Rule tables. RULE is the index of the source rule, or the rule count for auxiliary rules.

    branching : a `Branching` value.
    binary : (binary_count, 4) rules with two children, sorted by HEAD.
    lexical : (lexical_count, 5) empty rules and rules for one token, sorted by TERMINAL.
    lexical_offsets : the first row of `lexical` for each value of TERMINAL, then the row count.
    same_span : (same_span_count, 5) unary rules and binary ones with an empty child, by HEAD.
    cycle_ids : (symbol_count,) an id shared by symbols that derive one another; -1 if acyclic.
        A SAME_SPAN child has a lower symbol id than its head, unless both are on one cycle.
    """

    start: int
    branching: int
    binary: Ints
    lexical: Ints
    lexical_offsets: Ints
    same_span: Ints
    cycle_ids: Ints


def detect_branching(rules: Sequence[IntegerRule]) -> Branching:
    """Return whether `rules` are right-linear, left-linear or neither, ignoring preterminals."""
    preterminals = find_preterminals(rules)
    for branching, others in (Branching.RIGHT, slice(1, -1)), (Branching.LEFT, slice(2, None)):
        if max(set().union(*map(itemgetter(others), rules)) - preterminals, default=-1) < 0:
            return branching
    return Branching.ANY


def split_long_rules(rules: Sequence[IntegerRule], branching: Branching) -> list[IntegerRule]:
    """Return `rules` reduced to at most one symbol or two nonterminals, then auxiliary rules."""
    auxiliary: dict[tuple[int, ...], int] = defaultdict(count(count_nonterminals(rules)).__next__)
    short_rules = []
    for rule in rules:
        if len(rule) == 3:
            head, left, right = rule
            rule = (
                head,
                auxiliary[left,] if left < 0 else left,
                auxiliary[right,] if right < 0 else right,
            )
        elif len(rule) > 3:
            children = [symbol if symbol >= 0 else auxiliary[symbol,] for symbol in rule[1:]]
            if branching is Branching.LEFT:
                left, *middle, right = children
                for symbol in middle:
                    left = auxiliary[left, symbol]
            else:
                right, *middle, left = reversed(children)
                for symbol in middle:
                    right = auxiliary[symbol, right]
            rule = rule[0], left, right
        short_rules.append(rule)
    return short_rules + [(symbol, *children) for children, symbol in auxiliary.items()]


def _sort_symbols(
    symbol_count: int, same_span: Sequence[Sequence[int]]
) -> tuple[list[int], list[int]]:
    """Return the symbols in topological order of `same_span`, children first, and cycle ids."""
    if not same_span:
        return list(range(symbol_count)), [-1] * symbol_count
    successors: list[list[int]] = [[] for _ in range(symbol_count)]
    for row in same_span:
        successors[row[HEAD]].append(row[CHILD])
    order, cycle_ids = [], []
    for index, members in enumerate(find_strong_components(successors)):
        is_cycle = len(members) > 1 or members[0] in successors[members[0]]
        order += members
        cycle_ids += [index if is_cycle else -1] * len(members)
    return order, cycle_ids


def binarize_rules(rules: Sequence[IntegerRule]) -> BinaryGrammar:
    """Binarize `rules`, which must be distinct, and sort them into tables."""
    branching = detect_branching(rules)
    short_rules = split_long_rules(rules, branching)
    nullable, sources = find_nullable(short_rules), chain(range(len(rules)), repeat(len(rules)))
    binary, lexical, same_span = [], [], []
    for rule, source in zip(short_rules, sources, strict=False):
        if len(rule) == 3:
            head, left, right = rule
            binary.append((head, left, right, source))
            if right in nullable:
                same_span.append((head, SAME_SPAN, right, source, left))
            if left in nullable:
                same_span.append((head, left, SAME_SPAN, source, right))
        elif len(rule) == 2 and rule[1] >= 0:
            same_span.append((rule[0], SAME_SPAN, NO_CHILD, source, rule[1]))
        else:
            lexical.append((rule[0], 0, 0, source, ~rule[1] + 1 if len(rule) == 2 else 0))
    order, cycle_ids = _sort_symbols(count_nonterminals(short_rules), same_span)
    new_ids = np.append(np.argsort(order), [NO_CHILD, SAME_SPAN])  # markers map to themselves

    def build_table(rows: Sequence[IntegerRule], width: int, columns: list[int], key: int) -> Ints:
        table = np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, width)
        if same_span:
            table[:, columns] = new_ids[table[:, columns]]
        return table.take(table[:, key].argsort(kind="stable"), axis=0)

    lexical_table = build_table(lexical, 5, [HEAD], key=TERMINAL)
    return BinaryGrammar(
        int(new_ids[START]),
        int(branching),
        build_table(binary, 4, [HEAD, LEFT, RIGHT], key=HEAD),
        lexical_table,
        np.append(0, np.cumsum(np.bincount(lexical_table[:, TERMINAL], minlength=1))),
        build_table(same_span, 5, [HEAD, LEFT, RIGHT, CHILD], key=HEAD),
        np.array(cycle_ids),
    )
