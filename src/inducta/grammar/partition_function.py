"""The partition function of a nonterminal: the total probability of its finite trees."""

from collections.abc import Sequence

import numpy as np
lazy from scipy.sparse import csc_array, eye_array
lazy from scipy.sparse.linalg import splu

from inducta.core.array_types import Floats
from inducta.grammar.integer_rules import (
    IntegerRule,
    count_nonterminals,
    find_productive,
    get_left_sides,
)

_MAX_NEWTON_STEPS = 200


def compute_partition_function(
    rules: Sequence[IntegerRule], probs: Floats, min_size: int = 0
) -> Floats:
    """Return Z[A] for each nonterminal A of `rules`, padded with zeros to `min_size` entries.

    Z is the least solution of Z[A] = Σ p(A -> ...) Π Z[child], which Newton's method reaches from 0
    (Etessami and Yannakakis 2009).
    """
    size, heads = max(min_size, count_nonterminals(rules)), get_left_sides(rules)
    productive = find_productive(rule for rule, prob in zip(rules, probs, strict=True) if prob > 0)
    pairs = [(index, child) for index, rule in enumerate(rules) for child in rule[1:] if child >= 0]
    rule_ids, children = np.array(pairs, np.intp).reshape(-1, 2).T
    probs = probs * [all(symbol < 0 or symbol in productive for symbol in rule) for rule in rules]
    partition = np.zeros(size)
    for _ in range(_MAX_NEWTON_STEPS):
        factors = np.maximum(partition[children], 1e-100)  # dividing by one gives the derivative
        terms = probs.copy()
        np.multiply.at(terms, rule_ids, factors)
        residuals = np.bincount(heads, terms, size) - partition
        if (residuals <= 1e-15 * partition).all():
            break
        jacobian = csc_array((terms[rule_ids] / factors, (heads[rule_ids], children)), (size, size))
        try:
            step = splu(eye_array(size, format="csc") - jacobian).solve(residuals)
        except RuntimeError:  # a singular matrix: the iterate cannot be improved
            break
        if step.min() < -1e-9:  # probabilities that were rounded up have no exact solution
            break
        partition += np.maximum(step, 0)
    return partition


def compute_finite_weights(
    rules: Sequence[IntegerRule], probs: Floats, partition: Floats
) -> Floats:
    """Return `probs`, each multiplied by the `partition` values of its rule's children."""
    values, weights = partition.tolist(), probs.copy()
    for index, rule in enumerate(rules):
        for symbol in rule[1:]:
            weights[index] *= values[symbol] if symbol >= 0 else 1.0
    return weights
