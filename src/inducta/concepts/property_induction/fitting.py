"""Weighting a model's parameter settings by their fit to ratings, and cross-validating that."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Floats
from inducta.stats.correlation import compute_pearson_r

FOLD_COUNT = 10
_NATS_PER_CHANGE = 1.0  # the penalty for a parameter that differs from its default, as in AIC
_MAX_AVERAGED_COUNT, _MIN_RELATIVE_WEIGHT = 6, 0.05  # of settings, and of the heaviest one

type Setting = dict[str, float | None]


class ParameterGrid(NamedTuple):
    """Candidate settings, and for each the number of parameters that differ from the defaults."""

    settings: list[Setting]
    change_counts: Floats


def build_grid(
    defaults: Setting, axes: Mapping[str, Sequence[float]], alternatives: Sequence[str] = ()
) -> ParameterGrid:
    """Return the combinations of `defaults` and the values in `axes`, starting with `defaults`.

    alternatives : parameters with similar effects, of which a setting changes at most one.
    """
    values = [dict.fromkeys([defaults[name], *axis]) for name, axis in axes.items()]
    settings, change_counts = [], []
    for combination in itertools.product(*values):
        setting = defaults | dict(zip(axes, combination, strict=True))
        changed = {name for name in axes if setting[name] != defaults[name]}
        if len(changed.intersection(alternatives)) <= 1:
            settings.append(setting)
            change_counts.append(len(changed))
    return ParameterGrid(settings, np.array(change_counts, dtype=float))


def compute_weights(predictions: Floats, ratings: Floats, change_counts: Floats | None) -> Floats:
    """Return the weight of each row of `predictions` (setting_count, item_count), given `ratings`.

    change_counts : if None, the row with the highest r has all the weight. Otherwise the best rows
        have Akaike weights, from the likelihood of an increasing linear regression on each.
    """
    r = np.nan_to_num([compute_pearson_r(row, ratings) for row in predictions], nan=-1.0)
    if change_counts is None:
        return (np.arange(len(r)) == r.argmax()).astype(float)
    log_likelihoods = -0.5 * len(ratings) * np.sign(r) * np.log(np.maximum(1 - r**2, 1e-12))
    scores = log_likelihoods - _NATS_PER_CHANGE * change_counts
    weights = np.exp(scores - scores.max())
    weights[np.argsort(-weights, kind="stable")[_MAX_AVERAGED_COUNT:]] = 0
    weights[weights < _MIN_RELATIVE_WEIGHT] = 0
    return weights / weights.sum()


def compute_mixing_proportions(predictions: Floats, weights: Floats) -> Floats:
    """Return proportions that mix the rows of `predictions` as `weights` mix their z-scores.

    Rows can differ in scale by orders of magnitude, and the mixture must remain a probability.
    """
    proportions = weights / _compute_deviations(predictions)
    return proportions / proportions.sum() if proportions.any() else weights


def predict_held_out(
    predictions: Floats, ratings: Floats, change_counts: Floats | None, rng: np.random.Generator
) -> Floats:
    """Predict each fold of items by z-scores of `predictions`, weighted by the other folds."""
    centered = predictions - predictions.mean(axis=1, keepdims=True)
    z_scores = centered / _compute_deviations(predictions)[:, None]
    fold_ids, held_out = rng.permutation(len(ratings)) % FOLD_COUNT, np.empty(len(ratings))
    for fold in np.unique(fold_ids):
        is_test = fold_ids == fold
        weights = compute_weights(predictions[:, ~is_test], ratings[~is_test], change_counts)
        held_out[is_test] = weights @ z_scores[:, is_test]
    return held_out


def _compute_deviations(predictions: Floats) -> Floats:
    """Return the standard deviation of each row, or infinity for a constant row."""
    deviations = predictions.std(axis=1)
    return np.where(deviations > 1e-12 * np.abs(predictions).max(axis=1), deviations, np.inf)
