"""Sampling derivations from a grammar, conditioned on their being finite."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from inducta.core.array_types import Floats
from inducta.core.errors import InductaError
from inducta.grammar.integer_rules import START, IntegerRule
from inducta.grammar.partition_function import compute_finite_weights, compute_partition_function

MAX_RULES = 100_000
"""A derivation that reaches this many rules is discarded and resampled."""
_MAX_ATTEMPTS = 30


def generate_derivations(
    rules: Sequence[IntegerRule], probs: Floats, rng: np.random.Generator
) -> Iterator[list[int]]:
    """Yield random finite leftmost derivations indefinitely, as lists of indices into `rules`."""
    weights = compute_finite_weights(
        rules, probs, compute_partition_function(rules, probs)
    ).tolist()
    rule_ids: dict[int, list[int]] = defaultdict(list)
    for index, rule in enumerate(rules):
        rule_ids[rule[0]].append(index)
    cdfs = {lhs: list(accumulate(weights[i] for i in ids)) for lhs, ids in rule_ids.items()}
    children = [[symbol for symbol in rule[:0:-1] if symbol >= 0] for rule in rules]
    uniforms = (value for _ in iter(int, 1) for value in rng.random(1024).tolist())
    failure_count = 0
    while failure_count < _MAX_ATTEMPTS:
        derivation: list[int] = []
        stack = [START]
        while stack and len(derivation) < MAX_RULES:
            cdf = cdfs[symbol := stack.pop()]
            derivation.append(rule_ids[symbol][bisect(cdf, next(uniforms) * cdf[-1])])
            stack += children[derivation[-1]]
        failure_count = failure_count + 1 if stack else 0
        if not stack:
            yield derivation
    raise InductaError(
        f"{_MAX_ATTEMPTS} consecutive derivations exceeded the limit of {MAX_RULES:,} rules",
        remedy="Lower the probability of the recursive rules",
    )
