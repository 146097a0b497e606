"""A Gibbs sampler for the hierarchical model of Kemp, Perfors and Tenenbaum (2007).

Categories are partitioned into kinds by a Chinese restaurant process. For each kind and feature,
α ~ Exponential(1) and β ~ Dirichlet(1); each category draws its values from θ ~ Dirichlet(αβ).
θ is integrated out. Given the table counts of the equivalent Pólya urn, so are α and β.

With several kinds, a feature's β may instead be Dirichlet(100), which is nearly uniform. Otherwise
a feature whose values never recur, such as a distinct shape per category, would split the kinds.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln

from inducta.acquisition.common import sample_index
from inducta.core.array_types import Floats, Ints

KIND_CONCENTRATION, BETA_PSEUDOCOUNTS = 0.5, np.array([1.0, 100.0])
ALPHAS = np.geomspace(1e-4, 1e3, 71)
"""The quadrature nodes of α, evenly spaced in log α."""
_LOG_WEIGHTS = np.log(ALPHAS) - ALPHAS - np.log(ALPHAS @ np.exp(-ALPHAS))


class KindSample(NamedTuple):
    """Each category's kind, and each kind's α (one per feature) and β (one per value)."""

    kinds: Ints
    alpha: Floats
    beta: Floats


def _integrate_beta(tables: Floats, membership: Floats, prior: Floats) -> Floats:
    """Return each feature's log probability of `tables`, given its pseudocount in `prior`."""
    totals, bases = prior * membership.sum(axis=0), membership @ prior
    normalizers = gammaln(totals) - gammaln(totals + tables @ membership)
    return normalizers + (gammaln(bases + tables) - gammaln(bases)) @ membership


def _resample_kinds(
    kinds: Ints, alpha_terms: Floats, tables: Floats, integrate_beta: Callable, rng: Generator
) -> Ints:
    """Reassign each category in turn. Each row of `statistics` is one category's contribution."""
    statistics = np.hstack([np.ones((len(kinds), 1)), tables, alpha_terms.reshape(len(kinds), -1)])
    sums = np.zeros((len(kinds) + 1, statistics.shape[1]))
    np.add.at(sums, kinds, statistics)
    for category, row in enumerate(statistics):
        sums[kinds[category]] -= row
        sizes = sums[:, 0]
        options = np.append(sizes.nonzero()[0], sizes.argmin())  # the last is a new kind
        both = np.stack([sums[options], sums[options] + row])
        _, summed_tables, terms = np.split(both, [1, 1 + tables.shape[1]], axis=-1)
        terms = terms.reshape(2, len(options), -1, len(ALPHAS))
        alpha_evidence = np.logaddexp.reduce(terms + _LOG_WEIGHTS, axis=-1)
        before, after = (alpha_evidence + integrate_beta(summed_tables)).sum(axis=-1)
        log_prior = np.log(np.append(sizes[options[:-1]], KIND_CONCENTRATION))
        kinds[category] = options[sample_index(log_prior + after - before, rng)]
        sums[kinds[category]] += row
    return np.unique(kinds, return_inverse=True)[1]


def _add_value_terms(
    log_posterior: Floats, beta: Floats, features: Ints, cells: tuple[Ints, Ints, Ints]
) -> None:
    """Add log Γ(αβ + count) − log Γ(αβ) to `log_posterior` (kind, feature, α) for each of `cells`.

    cells : their kinds, values and counts. Equal cells are evaluated once.
    """
    shape = (*beta.shape, cells[2].max() + 1)
    codes, repeats = np.unique(np.ravel_multi_index(cells, shape), return_counts=True)
    kinds, values, counts = np.unravel_index(codes, shape)
    grid = beta[kinds, values, None] * ALPHAS
    terms = gammaln(grid + counts[:, None]) - gammaln(grid)
    np.add.at(log_posterior, (kinds, features[values]), repeats[:, None] * terms)


def iter_kind_samples(
    counts: Ints, features: Ints, kinds: Ints, infer_kinds: bool, rng: Generator
) -> Iterator[KindSample]:
    """Yield one sample per sweep, without end, starting from the partition `kinds`.

    counts : (category_count, value_count) occurrences of the values of all features.
    features : (value_count,) the index of the feature that each value belongs to.
    """
    membership = np.eye(features.max() + 1)[features]
    size_terms = gammaln(ALPHAS) - gammaln(ALPHAS + (counts @ membership)[..., None])
    rows, values = counts.nonzero()
    cell_counts = counts[rows, values]
    cells = np.repeat(np.arange(len(rows)), cell_counts)  # of each observation
    ranks = np.arange(len(cells)) - (cell_counts.cumsum() - cell_counts)[cells]
    tables, prior = np.minimum(counts, 1.0), np.ones(features.max() + 1)
    while True:
        if infer_kinds:
            sums = np.eye(kinds.max() + 1)[kinds].T @ tables
            options = [np.full(len(prior), value) for value in BETA_PSEUDOCOUNTS]
            evidence = [_integrate_beta(sums, membership, option).sum(0) for option in options]
            prior = BETA_PSEUDOCOUNTS[sample_index(np.transpose(evidence), rng)]
            integrate = partial(_integrate_beta, membership=membership, prior=prior)
            alpha_terms = size_terms + (tables @ membership)[..., None] * np.log(ALPHAS)
            kinds = _resample_kinds(kinds.copy(), alpha_terms, tables, integrate, rng)
        members = np.eye(kinds.max() + 1)[kinds].T
        beta = rng.gamma(prior[features] + members @ tables)
        beta /= (beta @ membership)[:, features]
        cell_beta, owners = beta[kinds[rows], values], (kinds[rows], features[values])
        log_posterior = _LOG_WEIGHTS + np.tensordot(members, size_terms, 1)
        _add_value_terms(log_posterior, beta, features, (kinds[rows], values, cell_counts))
        alpha = ALPHAS[sample_index(log_posterior, rng)]
        weights = (alpha[owners] * cell_beta)[cells]
        opens_table = rng.random(len(cells)) < weights / (weights + ranks)
        tables[rows, values] = np.bincount(cells, opens_table)
        yield KindSample(kinds, alpha, beta)
