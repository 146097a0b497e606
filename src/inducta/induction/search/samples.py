"""Nested random samples of a corpus, on which a search runs from the smallest to the largest."""

import numpy as np

from inducta.core.array_types import Floats
from inducta.induction.families import SearchSpace
from inducta.induction.objective import Objective

_SPLITS_PER_TOKEN = 10
"""The number of span splits whose parsing takes as long as one token's."""
_FIRST_SAMPLE_COST, _GROWTH_FACTOR = 12_000, 4
_MAX_UNBIASED_COST = 70
"""A sentence with a higher cost is sampled less often, so that it cannot fill a small sample."""


def _compute_sentence_costs(objective: Objective, space: SearchSpace) -> Floats:
    lengths = np.array(list(map(len, objective.types)), float)
    split_counts = (lengths**3 - lengths) / 6 if space == "context-free" else 0
    return lengths + split_counts / _SPLITS_PER_TOKEN


def compute_parsing_cost(objective: Objective, space: SearchSpace) -> float:
    """Estimate the time, in tokens, to parse the corpus with a grammar of `space`."""
    return float(_compute_sentence_costs(objective, space).sum())


def draw_nested_samples(
    objective: Objective, space: SearchSpace, rng: np.random.Generator
) -> list[Objective]:
    """Return samples of geometrically increasing parsing cost, and then `objective` itself.

    Each occurrence of a sentence arrives at a random time, and a sample has all arrivals up to a
    deadline. The costs of the samples do not depend on the size of the corpus.
    """
    costs, frequencies = _compute_sentence_costs(objective, space), objective.frequencies
    rates = _MAX_UNBIASED_COST / np.maximum(costs, _MAX_UNBIASED_COST)
    first_arrivals = rng.exponential(1 / (rates * frequencies))
    order = np.argsort(first_arrivals)
    cumulative_costs, samples, max_cost = np.cumsum(costs[order]), [], _FIRST_SAMPLE_COST
    while 2 * max_cost < cumulative_costs[-1]:
        deadline = first_arrivals[order[cumulative_costs.searchsorted(max_cost)]]
        elapsed = deadline - first_arrivals
        weights = (elapsed > 0) * (1 + (frequencies - 1) * np.minimum(rates * elapsed, 1))
        if weights @ costs > 0:
            samples.append(objective.reweight(weights))
        max_cost *= _GROWTH_FACTOR
    return [*samples, objective]
