"""The state of a chain: one derivation for each sentence of the corpus.

A rule is three integers: its head and its first and second children. Nonterminals are positive and
word t is ~t. The start symbol, 0, is never a child, so 0 also marks an absent child. A table over
all possible rules is indexed [first, head, second], and words index its first axis from the end.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.jit import kernel

HEAD, FIRST, SECOND = range(3)
ABSENT = 0


@kernel
def _index_rules(nodes: Ints, id_table: Ints, rule_ids: Ints, first_nodes: Ints) -> int:
    """Number the distinct rules of `nodes` (3, node_count) by first use, and return their count.

    Fills `rule_ids` and `first_nodes` (node_count,). `id_table` is a zeroed table over all rules.
    """
    rule_count = 0
    for node in range(len(rule_ids)):
        cell = nodes[FIRST, node], nodes[HEAD, node], nodes[SECOND, node]
        if id_table[cell] == 0:
            first_nodes[rule_count] = node
            rule_count += 1
            id_table[cell] = rule_count
        rule_ids[node] = id_table[cell] - 1
    return rule_count


class RuleStatistics(NamedTuple):
    """The sufficient statistics of some derivations."""

    nonterminal_count: int  # includes unused nonterminals, but not the start symbol
    rules: Ints  # (3, rule_count)
    counts: Ints | Floats  # (rule_count,)


@dataclass(frozen=True)
class Derivations:
    """The nodes of all derivation trees, with parents before their children."""

    nodes: Ints  # (3, node_count): the rule at each node
    parent_slots: Ints  # (node_count,): 2 * the parent's index, plus 1 for a second child
    statistics: RuleStatistics
    rule_ids: Ints  # (node_count,): the index of each node's rule in `statistics`

    @classmethod
    def from_nodes(cls, nonterminal_count: int, nodes: Ints, parent_slots: Ints) -> Self:
        """Count the rules of `nodes`."""
        first_count = 1 + max(nodes[FIRST].max(), 0) - min(nodes[FIRST].min(), 0)
        id_table = np.zeros((first_count, nonterminal_count + 1, nonterminal_count + 1), np.int32)
        rule_ids, first_nodes = np.empty((2, len(parent_slots)), np.intp)
        rule_count = _index_rules(nodes, id_table, rule_ids, first_nodes)
        rules = nodes[:, first_nodes[:rule_count]].astype(np.intp)
        statistics = RuleStatistics(nonterminal_count, rules, np.bincount(rule_ids))
        return cls(nodes, parent_slots, statistics, rule_ids)
