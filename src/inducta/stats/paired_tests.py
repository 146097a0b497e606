"""Two-sided tests that a mean difference is zero, for independent or clustered observations."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtr, stdtrit

from inducta.core.array_types import Floats, Ints

SIGNIFICANCE_LEVEL = 0.05


class Estimate(NamedTuple):
    """A value, its 95% interval, and the p-value of the hypothesis that it is zero."""

    value: float
    low: float
    high: float
    p_value: float


class Variance(NamedTuple):
    """The estimated variance of a statistic, and the degrees of freedom of that estimate."""

    value: float
    degrees_of_freedom: float


def compute_t_estimate(value: float, *variances: Variance) -> Estimate:
    """Return Student's interval and test for `value`, whose variance is the sum of `variances`.

    Their degrees of freedom are combined by Satterthwaite's approximation.
    """
    total = sum(variance.value for variance in variances)
    if total == 0:
        return Estimate(value, value, value, float(value == 0))
    degrees = 1 / sum((part / total) ** 2 / part_degrees for part, part_degrees in variances)
    half_width = float(stdtrit(degrees, 1 - SIGNIFICANCE_LEVEL / 2)) * math.sqrt(total)
    p_value = 2 * float(stdtr(degrees, -abs(value) / math.sqrt(total)))
    return Estimate(value, value - half_width, value + half_width, p_value)


def compute_cluster_variance(values: Floats, clusters: Ints) -> Variance:
    """Return the jackknife variance of the mean of `values`, deleting one of `clusters` at a time.

    The degrees of freedom follow Kish's effective number of clusters, so unequal sizes reduce them.
    """
    sizes, sums = np.bincount(clusters), np.bincount(clusters, values)
    sizes, sums = sizes[sizes > 0], sums[sizes > 0]
    deviations = (sums.sum() - sums) / (len(values) - sizes) - values.mean()
    effective_count = len(values) ** 2 / float(sizes @ sizes)
    variance = (1 - 1 / len(sizes)) * float(deviations @ deviations)
    return Variance(variance, max(effective_count - 1, 1))


def compute_mcnemar_estimate(differences: Floats, units: Ints) -> Estimate:
    """Return the score test of the mean of `differences`, whose `units` are independent.

    For differences of -1, 0 and 1 this is McNemar's test with a continuity correction. The interval
    excludes zero exactly if the test is significant.
    """
    sums = np.bincount(units, differences)
    if not len(sums := sums[sums != 0]):
        # The exact upper bound on the rate of a difference that no unit shows.
        bound = 1 - (SIGNIFICANCE_LEVEL / 2) ** (1 / len(np.unique(units)))
        return Estimate(0.0, -bound, bound, 1.0)
    mean, correction = float(differences.mean()), float(np.abs(sums).min()) / len(differences)
    standard_error = math.sqrt(sums @ sums) / len(differences)
    half_width = NormalDist().inv_cdf(1 - SIGNIFICANCE_LEVEL / 2) * standard_error + correction
    p_value = 2 * NormalDist().cdf(-max(abs(mean) - correction, 0) / standard_error)
    return Estimate(mean, mean - half_width, mean + half_width, p_value)


def adjust_holm(p_values: Sequence[float]) -> list[float]:
    """Return Holm's adjustment of `p_values`, which controls the family-wise error rate."""
    order = np.argsort(p_values)
    scaled = np.array(p_values, float)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return list(adjusted.tolist())
