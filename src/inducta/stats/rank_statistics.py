"""Agreement between scores and labels or ratings, with the pseudo-values of each statistic.

The mean of a statistic's pseudo-values is the statistic. Their deviations are its influence
function, so they can be tested like independent observations.
"""

from collections.abc import Callable

import numpy as np

from inducta.core.array_types import Bools, Floats

_FOLD_COUNT = 10


def compute_fractions_below(
    values: Floats, reference: Floats, weights: Floats | None = None
) -> Floats:
    """Return the mean of `weights` times [`reference` < value] for each value. Ties count half."""
    order = np.argsort(reference)
    totals = np.append(0, np.cumsum(np.ones(len(order)) if weights is None else weights[order]))
    left, right = (reference[order].searchsorted(values, side) for side in ("left", "right"))
    return (totals[left] + totals[right]) / (2 * len(order))


def compute_auc_pseudovalues(scores: Floats, labels: Floats) -> Floats | None:
    """Return DeLong's pseudo-values of the area under the ROC curve, or None for one class."""
    is_positive = labels == 1
    if is_positive.all() or not is_positive.any():
        return None
    positive, negative = scores[is_positive], scores[~is_positive]
    placements = np.empty(len(scores))
    placements[is_positive] = compute_fractions_below(positive, negative)
    placements[~is_positive] = 1 - compute_fractions_below(negative, positive)
    auc = placements[is_positive].mean()
    class_fractions = np.where(is_positive, len(positive), len(negative)) / len(scores)
    return np.asarray(auc + (placements - auc) / class_fractions)


def compute_spearman_pseudovalues(scores: Floats, ratings: Floats) -> Floats | None:
    """Return the pseudo-values of Spearman's correlation, which is 0 for constant `scores`.

    Returns None for constant `ratings`, or fewer than three.
    """
    x, y = (compute_fractions_below(values, values) - 0.5 for values in (scores, ratings))
    if len(x) < 3 or not y.any():
        return None
    if not x.any():
        return np.zeros(len(x))
    x_scale, y_scale = x.std(), y.std()
    rho = (x * y).mean() / (x_scale * y_scale)
    influence = x * y / (x_scale * y_scale) - rho * ((x / x_scale) ** 2 + (y / y_scale) ** 2) / 2
    # An observation also changes the ranks of the others.
    influence -= compute_fractions_below(scores, scores, y / y_scale - rho * x / x_scale) / x_scale
    influence -= (
        compute_fractions_below(ratings, ratings, x / x_scale - rho * y / y_scale) / y_scale
    )
    return np.asarray(rho + influence - influence.mean())


def compute_mcc(hits: Floats, false_alarms: Floats, positives: float, negatives: float) -> Floats:
    """Return Matthews's correlation from counts. It is 0 if every prediction is the same."""
    accepted = hits + false_alarms
    scale = np.sqrt(accepted * (positives + negatives - accepted) * positives * negatives)
    return np.asarray((hits * negatives - false_alarms * positives) / np.maximum(scale, 1))


def count_correct(hits: Floats, false_alarms: Floats, positives: float, negatives: float) -> Floats:
    """Return the number of correct predictions, from the counts that `compute_mcc` takes."""
    return hits + negatives - false_alarms


def predict_held_out_labels(
    scores: Floats, labels: Floats, objective: Callable[[Floats, Floats, float, float], Floats]
) -> Bools:
    """Return whether each score exceeds the threshold that maximizes `objective` on other folds."""
    folds, predictions = np.arange(len(scores)) % _FOLD_COUNT, np.empty(len(scores), bool)
    for fold in range(min(_FOLD_COUNT, len(scores))):
        is_test = folds == fold
        levels, level_ids = np.unique(scores[~is_test], return_inverse=True)
        by_level = (np.bincount(level_ids, labels[~is_test] == label) for label in (1, 0))
        # Entry i counts the scores that remain if the lowest i levels are rejected.
        hits, false_alarms = (np.append(np.cumsum(counts[::-1])[::-1], 0) for counts in by_level)
        best = objective(hits, false_alarms, hits[0], false_alarms[0]).argmax()
        if 0 < best < len(levels):
            predictions[is_test] = scores[is_test] > levels[best - 1 : best + 1].mean()
        else:
            predictions[is_test] = best == 0
    return predictions
