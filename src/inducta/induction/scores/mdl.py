"""Description-length scores (Dowman 2000), which encode each sentence by its best parse."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy.special import gammaln

from inducta.core.array_types import Floats, Ints
from inducta.grammar.integer_rules import START, IntegerRule
from inducta.grammar.parsing.binarization import split_long_rules
from inducta.grammar.parsing.spans import Branching
from inducta.induction.families import Notation, RuleCounts
from inducta.induction.scores.bayesian import LOG_2, Score


class DowmanScore(Score):
    """The two-part code: the grammar, and then the derivation of each sentence.

    Rules are A -> B C, A -> B or A -> 'word'. Each is encoded as three symbols, padded with a null,
    plus 5 bits for its frequency. A symbol costs -log of its relative frequency in the grammar.
    A longer rule costs as much as its binarization.
    """

    name = "dowman"
    notations = ("context-free",)
    one_parse = True
    probability_cost = 5 * LOG_2

    def costs(self, rules: Sequence[IntegerRule], terminals: int, notation: Notation) -> Floats:
        padded = [(*rule, None, None)[:3] for rule in split_long_rules(rules, Branching.ANY)]
        frequencies = Counter(chain.from_iterable(padded))
        cost = {symbol: math.log(3 * len(padded) / n) for symbol, n in frequencies.items()}
        symbol_costs = np.array([cost[a] + cost[b] + cost[c] for a, b, c in padded])
        all_costs = symbol_costs + self.probability_cost
        costs, auxiliary_costs = all_costs[: len(rules)], all_costs[len(rules) :]
        if len(auxiliary_costs):
            auxiliary_counts = np.array(
                [len(r) - 3 + sum(s < 0 for s in r) if len(r) > 2 else 0 for r in rules]
            )
            costs += auxiliary_costs.sum() * auxiliary_counts / auxiliary_counts.sum()
        return costs

    def as_priced(self, counts: RuleCounts) -> RuleCounts:
        rules = split_long_rules(list(counts), Branching.ANY)
        binarized = dict(zip(rules, counts.values(), strict=False))
        for added in reversed(rules[len(counts) :]):  # an auxiliary rule precedes those that use it
            binarized[added] = sum(n * rule[1:].count(added[0]) for rule, n in binarized.items())
        return binarized


def compute_adaptive_cost(counts: Sequence[int], outcome_count: int) -> float:
    """Return -log probability of a sequence with `counts` under Laplace's rule of succession."""
    log_numerator = sum(math.lgamma(count + 1) for count in counts)
    return math.lgamma(sum(counts) + outcome_count) - math.lgamma(outcome_count) - log_numerator


class AdaptiveScore(Score):
    """The one-part code, which has no separate grammar and encodes each rule at its first use.

    A nonterminal with n uses so far reuses a rule with probability (its count) / (n + 1), and adds
    a rule with probability 1 / (n + 1). The nonterminals of a new rule also follow this Chinese
    restaurant process, so their number is unbounded. Shapes and words have adaptive codes.
    """

    name = "adaptive"
    one_parse = True
    occam_cost = 3.0

    def costs(self, rules: Sequence[IntegerRule], terminals: int, notation: Notation) -> Floats:
        symbol_counts = Counter(symbol for rule in rules for symbol in rule[1:])
        word_counts = [count for symbol, count in symbol_counts.items() if symbol < 0]
        symbol_counts[START] += 1
        table_sizes = [count for symbol, count in symbol_counts.items() if symbol >= 0]
        if notation == "regular":
            shape_cost = compute_adaptive_cost(list(Counter(map(len, rules)).values()), 3)
        else:  # each position is the end of the rule, a word or a nonterminal
            kind_counts = [len(rules), sum(word_counts), sum(table_sizes) - 1]
            shape_cost = compute_adaptive_cost(kind_counts, 2 if notation == "flat" else 3)
        seating_cost = math.lgamma(sum(table_sizes) + 1) - sum(map(math.lgamma, table_sizes))
        total_cost = shape_cost + compute_adaptive_cost(word_counts, terminals) + seating_cost
        lengths = np.fromiter(map(len, rules), float, len(rules))
        return total_cost * lengths / lengths.sum()

    def log_likelihood(self, counts: Floats, heads: Ints) -> float:
        log_numerator = gammaln(np.maximum(counts, 1)).sum()
        return float(log_numerator - gammaln(np.bincount(heads, counts) + 1).sum())
