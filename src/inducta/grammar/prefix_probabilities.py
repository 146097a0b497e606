"""Prefix probabilities, computed as the sentence probabilities of a transformed grammar.

Each nonterminal A gets a copy A' that derives every nonempty prefix of A's yields. For a rule
A -> X1 ... Xn and each child Xi in which the prefix may end, there is a rule A' -> X1 ... Xi',
weighted by the partition functions of the later children. Left recursion becomes a cycle of unary
rules, which the chart sums exactly.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from inducta.core.array_types import Floats
from inducta.grammar.integer_rules import (
    START,
    IntegerRule,
    count_nonterminals,
    find_preterminals,
    find_useful_rules,
)
from inducta.grammar.partition_function import compute_partition_function


def build_prefix_grammar(
    rules: Sequence[IntegerRule], probs: Floats
) -> tuple[list[IntegerRule], Floats]:
    """Return rules and weights that give a string its prefix probability under `rules`."""
    size, partition = count_nonterminals(rules), compute_partition_function(rules, probs).tolist()
    preterminals = find_preterminals(rules) - {START}

    def to_complete(symbol: int) -> int:
        return symbol if symbol < 0 else size + symbol

    def to_prefix(symbol: int) -> int:
        return to_complete(symbol) if symbol in preterminals else symbol

    weights: dict[IntegerRule, float] = defaultdict(float)
    for rule, prob in zip(rules, probs.tolist(), strict=True):
        weights[tuple(map(to_complete, rule))] += prob
        for last in range(len(rule) - 1, 0, -1) if rule[0] not in preterminals else ():
            weights[rule[0], *map(to_complete, rule[1:last]), to_prefix(rule[last])] += prob
            prob *= partition[rule[last]] if rule[last] >= 0 else 1.0
    useful_rules = find_useful_rules([rule for rule, weight in weights.items() if weight > 0])
    return useful_rules, np.array([weights[rule] for rule in useful_rules])
