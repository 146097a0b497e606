"""Rules as tuples of integers, the representation that parsers and searches use.

An integer rule is its left-hand side followed by its right-hand side. Nonterminal ids start at 0,
which is the start symbol, and terminal id t is stored as ~t, which is negative.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from operator import itemgetter

import numpy as np

from inducta.core.array_types import Ints
from inducta.core.graph_algorithms import find_strong_components

IntegerRule = tuple[int, ...]
START = 0


def get_left_sides(rules: Collection[IntegerRule]) -> Ints:
    """Return the left-hand side of each of `rules`."""
    return np.fromiter(map(itemgetter(0), rules), np.intp, len(rules))


def count_nonterminals(rules: Iterable[IntegerRule]) -> int:
    """Return the highest nonterminal id in `rules`, plus 1."""
    return max(set().union(*rules), default=START) + 1


def find_productive(rules: Iterable[IntegerRule]) -> set[int]:
    """Return the nonterminals that derive some string under `rules`."""
    productive: set[int] = set()
    dependents: dict[int, list[tuple[int, set[int]]]] = defaultdict(list)
    for rule in rules:
        if rule[0] in productive:
            continue
        pending = {symbol for symbol in rule[1:] if symbol >= 0} - productive
        for symbol in pending:
            dependents[symbol].append((rule[0], pending))
        queue = [] if pending else [rule[0]]
        for symbol in queue:
            productive.add(symbol)
            for parent, parent_pending in dependents.pop(symbol, ()):
                parent_pending.remove(symbol)
                if not parent_pending:
                    queue.append(parent)
    return productive


def find_nullable(rules: Collection[IntegerRule]) -> set[int]:
    """Return the nonterminals that derive the empty string under `rules`."""
    if 1 not in map(len, rules):
        return set()
    return find_productive(rule for rule in rules if min(rule) >= 0)


def build_successor_lists(rules: Collection[IntegerRule]) -> list[list[int]]:
    """Return, for each nonterminal, the nonterminals on the right-hand sides of its `rules`."""
    successors: list[list[int]] = [[] for _ in range(count_nonterminals(rules))]
    for rule in rules:
        for symbol in rule[1:]:
            if symbol >= 0:
                successors[rule[0]].append(symbol)
    return successors


def find_reachable(
    successors: Sequence[Iterable[int]] | Mapping[int, Iterable[int]], root: int = START
) -> list[int]:
    """Return the symbols reachable from `root` through `successors`, in breadth-first order."""
    queue, visited = [root], {root}
    for symbol in queue:
        for child in successors[symbol]:
            if child not in visited:
                visited.add(child)
                queue.append(child)
    return queue


def find_useful_rules(rules: Collection[IntegerRule]) -> list[IntegerRule]:
    """Return the `rules` that occur in the derivation of some sentence."""
    nonterminals = {symbol for symbol in set().union(*rules) if symbol >= 0}
    unproductive = nonterminals - find_productive(rules)
    productive_rules = list(filter(unproductive.isdisjoint, rules) if unproductive else rules)
    successors: dict[int, set[int]] = defaultdict(set)
    for rule in productive_rules:
        successors[rule[0]].update(rule)
    reachable = set(find_reachable(successors))
    return [rule for rule in productive_rules if rule[0] in reachable]


def find_preterminals(rules: Collection[IntegerRule]) -> set[int]:
    """Return the nonterminals that always derive exactly one token under `rules`."""
    parents: list[list[int]] = [[] for _ in range(count_nonterminals(rules) + 1)]
    parents[-1].extend({rule[0] for rule in rules if len(rule) != 2})  # a virtual root
    for rule in rules:
        if len(rule) == 2 and rule[1] >= 0:
            parents[rule[1]].append(rule[0])
    return set(range(len(parents))) - set(find_reachable(parents, len(parents) - 1))


def rename_nonterminals(rule: IntegerRule, get_new_id: Callable[[int], int]) -> IntegerRule:
    """Return `rule` with `get_new_id` applied to each nonterminal."""
    return tuple([symbol if symbol < 0 else get_new_id(symbol) for symbol in rule])


def find_self_embedding(rules: Collection[IntegerRule]) -> list[int]:
    """Return the nonterminals A that derive x A y with nonempty x and y (Chomsky 1959).

    A grammar without any generates a regular language, whatever the shape of its `rules`.
    """
    rules = find_useful_rules(rules)
    successors = build_successor_lists(rules)
    lexical = {rule[0] for rule in rules if min(rule) < 0}
    component: dict[int, int] = {}
    overt: set[int] = set()  # nonterminals that can derive at least one token
    for index, members in enumerate(find_strong_components(successors)):
        component.update(dict.fromkeys(members, index))
        if any(symbol in lexical or overt.intersection(successors[symbol]) for symbol in members):
            overt.update(members)
    with_left_context, with_right_context = set(), set()
    for parent, *children in rules:
        overt_children = [child for child in children if child < 0 or child in overt]
        for index, child in enumerate(overt_children):
            if component.get(child) == component[parent]:
                if index > 0:
                    with_left_context.add(component[parent])
                if index < len(overt_children) - 1:
                    with_right_context.add(component[parent])
    embedding = with_left_context & with_right_context
    return sorted(symbol for symbol in component if component[symbol] in embedding)
