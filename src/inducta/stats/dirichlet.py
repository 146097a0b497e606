"""Dirichlet-multinomial arithmetic. `groups[i]` is the multinomial that entry i belongs to."""

import numpy as np
lazy from scipy.special import digamma, gammaln

from inducta.core.array_types import Floats, Ints


def sum_by_group(values: Floats, groups: Ints, min_group_count: int = 0) -> Floats:
    """Return the sum of `values` in each group, with shape (group_count,)."""
    return np.bincount(groups, values, min_group_count).astype(float, copy=False)


def broadcast_group_sums(values: Floats, groups: Ints) -> Floats:
    """Return, for each entry of `values`, the sum of its group."""
    return sum_by_group(values, groups)[groups]


def normalize_by_group(counts: Floats, groups: Ints) -> Floats:
    """Return the maximum-likelihood probabilities, which are 0 in a group without counts."""
    return counts / np.maximum(broadcast_group_sums(counts, groups), 1e-300)


def compute_log_likelihood(counts: Floats, probs: Floats) -> float:
    """Return the log probability under `probs` of one sequence of outcomes with `counts`."""
    is_used = counts > 1e-200  # the probability of a smaller expected count may underflow
    return float(counts @ np.log(probs, where=is_used, out=np.zeros_like(probs)))


def compute_log_evidence(counts: Floats, groups: Ints, alpha: Floats | float) -> float:
    """Return the log marginal likelihood of `counts` under a Dirichlet(`alpha`) prior per group."""
    alphas = np.broadcast_to(alpha, counts.shape)
    alpha_sums, count_sums = np.bincount(groups, alphas), np.bincount(groups, counts)
    count_sums, alpha_sums = count_sums[alpha_sums > 0], alpha_sums[alpha_sums > 0]
    return _compute_log_rising_factorial(alphas, counts) - _compute_log_rising_factorial(
        alpha_sums, count_sums
    )


def compute_symmetric_log_evidence(
    counts: Ints, count_sums: Ints, outcome_count: int, alpha: float
) -> float:
    """Return `compute_log_evidence` for multinomials that all have `outcome_count` outcomes.

    counts, count_sums : of each outcome and of each multinomial, in any shape. Zeros are skipped.
    """
    numerator = _compute_log_rising_factorial(alpha, counts[counts > 0])
    return numerator - _compute_log_rising_factorial(
        outcome_count * alpha, count_sums[count_sums > 0]
    )


def _compute_log_rising_factorial(bases: Floats | float, counts: Floats | Ints) -> float:
    """Return the sum of log Γ(base + count) - log Γ(base)."""
    return float((gammaln(counts + bases) - gammaln(bases)).sum())


def compute_mean_field_weights(counts: Floats, groups: Ints, alpha: Floats | float) -> Floats:
    """Return exp E[log probability] under the posterior: the rule weights of variational Bayes."""
    return np.exp(digamma(counts + alpha) - digamma(broadcast_group_sums(counts + alpha, groups)))
