"""Grouping phrases into kinds, each of which becomes one nonterminal."""

import numpy as np

from inducta.core.array_types import Ints
from inducta.induction.constituency.config import CONFIG


def cluster_phrases(features: Ints, rng: np.random.Generator) -> Ints:
    """Return the most probable component of each phrase in a naive Bayes mixture, fitted by EM.

    features : (phrase_count, feature_count) small non-negative integers.
    """
    if not len(features):
        return np.zeros(0, int)
    patterns, indices, counts = np.unique(features, axis=0, return_inverse=True, return_counts=True)
    indicators = [np.eye(column.max() + 1)[column] for column in patterns.T]
    posteriors = rng.dirichlet(np.ones(CONFIG.phrase_kind_count), len(patterns))
    for _ in range(CONFIG.phrase_kind_iterations):
        expected = posteriors * counts[:, None]
        posteriors = expected.sum(axis=0)
        for indicator in indicators:
            feature_counts = indicator.T @ expected + CONFIG.phrase_kind_pseudocount
            posteriors = posteriors * (indicator @ (feature_counts / feature_counts.sum(axis=0)))
        posteriors /= posteriors.sum(axis=1, keepdims=True)
    return posteriors.argmax(axis=1)[indices]
