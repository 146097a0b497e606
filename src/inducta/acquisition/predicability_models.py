"""The tree and flat models of predicability (Schmidt, Kemp and Tenenbaum 2006), and their moves.

A structure is a boolean (set_count, object_count) array: the clusters of a Chinese restaurant
process, or the nodes of a binary tree over them. A predicate is sensible for one node of the tree,
or for any union of flat clusters. `gains[p, o]` is the log likelihood ratio of a pair's being
sensible, against senseless, under the rates of predicate p.
"""

from itertools import product

import numpy as np
from scipy.special import expit, gammaln, softmax

from inducta.acquisition.common import sample_index
from inducta.core.array_types import Bools, Floats

_GRID = np.array(list(product((0.05, 0.15, 0.3, 0.5, 0.7, 0.95), (0.003, 0.05), (0.25, 0.5))))
RATES, NOISE_RATES, SPAN_PROBS = _GRID[:, 0], _GRID[:, 0] * _GRID[:, 1], _GRID[:, 2]
"""By setting: the probabilities that a sensible and a senseless pair are observed, and that a
predicate spans a given flat cluster."""
_MIN_LOG_WEIGHT = -690.0
"""A lower weight would underflow, which is slow, and could make a sum of weights zero."""


def compute_gains(observed: Bools) -> tuple[Floats, Floats]:
    """Return each setting's `gains`, and each predicate's log likelihood if no pair is sensible."""
    sensible, senseless = (
        np.log(np.where(observed, rates[:, None, None], 1 - rates[:, None, None]))
        for rates in (RATES, NOISE_RATES)
    )
    return sensible - senseless, senseless.sum(axis=-1)


def integrate_settings(log_likelihoods: Floats) -> tuple[float, Floats]:
    """Sum (setting_count, predicate_count) `log_likelihoods` over settings.

    The predicates share one setting, or with equal prior probability each has its own. Returns
    the log evidence, and the posterior of each shared setting and lastly of separate settings.
    """
    log_prior = -np.log(len(log_likelihoods))
    separate = np.logaddexp.reduce(log_likelihoods + log_prior).sum()
    terms = np.append(log_likelihoods.sum(axis=1) + log_prior, separate) - np.log(2)
    return float(np.logaddexp.reduce(terms)), softmax(terms)


def compute_containment(sets: Bools) -> Bools:
    """Return the matrix whose entry (i, j) says whether set i includes set j."""
    return (~sets).astype(float) @ sets.T == 0


def compute_log_prior(sets: Bools, is_tree: bool) -> float:
    """Return the log probability of the clusters in `sets` and, if `is_tree`, of their tree."""
    sizes = sets[compute_containment(sets).sum(axis=1) == 1].sum(axis=1)
    log_tree_count = np.log(np.arange(1, 2 * len(sizes) - 2, 2)).sum()
    return float(gammaln(sizes).sum() - gammaln(sizes.sum() + 1) - is_tree * log_tree_count)


def compute_span_posteriors(sets: Bools, gains: Floats, is_tree: bool) -> tuple[Floats, Floats]:
    """Return, by setting and predicate, the log of the mean gain and each set's posterior."""
    totals = gains @ sets.T
    if is_tree:
        evidence = np.logaddexp.reduce(totals, axis=-1)
        return evidence - np.log(len(sets)), np.exp(totals - evidence[..., None])
    probs = SPAN_PROBS[:, None, None]
    log_odds = totals + np.log(probs / (1 - probs))
    return (np.logaddexp(0, log_odds) + np.log(1 - probs)).sum(axis=-1), expit(log_odds)


def move_flat_object(
    sets: Bools, item: Bools, gains: Floats, span_probs: Floats, rng: np.random.Generator
) -> Bools:
    """Draw a cluster for the one object in the mask `item`, from its conditional posterior."""
    rest = sets & ~item
    rest = np.vstack([rest[rest.any(axis=1)], np.zeros_like(item)])
    log_odds = gains @ rest.T + np.log(span_probs / (1 - span_probs))[:, None]
    changes = np.logaddexp(0, log_odds + gains[:, item]) - np.logaddexp(0, log_odds)
    rest[sample_index(changes.sum(axis=0) + np.log(rest.sum(axis=1).clip(1)), rng)] |= item
    return rest[rest.any(axis=1)]


def regraft(
    sets: Bools, item: Bools, gains: Floats, may_join: bool, rng: np.random.Generator
) -> Bools:
    """Prune the objects in `item`, and draw their position from its conditional posterior.

    `item` is a node, or if `may_join` one object. It becomes the sibling of any remaining node or,
    if `may_join`, a member of any leaf.
    """
    is_inner = ~(sets & ~item).any(axis=1)
    is_kept = ~is_inner
    if is_inner.any():  # the parent of `item` would duplicate its sibling
        is_kept[np.where(is_kept & sets[:, item.argmax()], sets.sum(axis=1), np.inf).argmin()] = 0
    inner, rest = sets[is_inner] if is_inner.any() else item[None], sets[is_kept] & ~item
    contains, count = compute_containment(rest), len(rest)
    rest_totals, inner_totals = gains @ rest.T, gains @ inner.T
    item_totals = gains[:, item].sum(axis=1, keepdims=True)
    totals = np.hstack([rest_totals, rest_totals + item_totals, inner_totals])
    weights = np.exp(np.maximum(totals - totals.max(axis=1, keepdims=True), _MIN_LOG_WEIGHT))
    without, including, inside = np.split(weights, [count, 2 * count], axis=1)
    joined = including @ contains + without @ ~contains
    branched = joined + without + inside.sum(axis=1, keepdims=True)
    join_priors = np.where(may_join & (contains.sum(axis=1) == 1), np.log(rest.sum(1)), -np.inf)
    join_scores = np.log(joined / count).sum(axis=0) + join_priors
    branch_scores = np.log(branched / (count + 2)).sum(axis=0) - np.log(count)
    is_branch, target = divmod(sample_index(np.append(join_scores, branch_scores), rng), count)
    grown = rest | np.outer(contains[:, target], item)
    return np.vstack([grown, rest[target], inner]) if is_branch else grown
