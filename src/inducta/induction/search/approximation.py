"""The finite-state approximation of a context-free grammar, by bounding a top-down parser's stack.

It gives the finite-state search whatever the context-free one has found, such as word classes, so
that only the reuse of phrases separates the two.
"""

import heapq
from itertools import takewhile

from inducta.grammar.integer_rules import START, count_nonterminals, find_preterminals
from inducta.induction.families import RuleCounts
from inducta.induction.search.transformations import (
    Symbols,
    compute_expansions,
    merge_duplicate_rules,
    normalize_grammar,
)


def approximate_by_automaton(counts: RuleCounts, state_count: int) -> RuleCounts:
    """Return a right-linear grammar whose states are the `state_count` likeliest stacks.

    A stack is a sequence of symbols of `counts` that remain to be derived. The result derives the
    sentences that need no other stack.
    """
    classes, first_id = find_preterminals(counts) - {START}, count_nonterminals(counts)
    phrases = {rule[0] for rule in counts} - classes
    expansions = {symbol: compute_expansions(counts, symbol) for symbol in phrases}
    state_ids: dict[Symbols, int] = {}
    transitions: list[tuple[Symbols, Symbols, float]] = []
    queue: list[tuple[float, Symbols]] = [(-1.0, (START,))]
    while queue and len(state_ids) < state_count:
        negated_prob, stack = heapq.heappop(queue)
        if not stack or stack in state_ids:
            continue
        state_ids[stack] = first_id + len(state_ids) if state_ids else START
        for rhs, prob in expansions.get(stack[0], {stack[:1]: 1.0}).items():
            tokens = tuple(takewhile(lambda symbol: symbol not in phrases, rhs))
            successor = (*rhs[len(tokens) :], *stack[1:])
            transitions.append(((state_ids[stack], *tokens), successor, prob))
            heapq.heappush(queue, (negated_prob * prob, successor))
    entries = [(rule, count) for rule, count in counts.items() if rule[0] in classes]
    for rule, successor, prob in transitions:
        if not successor or successor in state_ids:
            entries.append(((*rule, state_ids[successor]) if successor else rule, prob))
    return normalize_grammar(merge_duplicate_rules(entries))
