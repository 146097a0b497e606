"""95% confidence intervals for proportions, correlations and sums."""

import math

from inducta.core.array_types import Floats

_Z = 1.959964
"""The 0.975 quantile of the standard normal distribution."""


def compute_wilson_interval(successes: float, trials: int) -> tuple[float, float]:
    """Return Wilson's score interval for the proportion `successes` / `trials`."""
    center = successes + _Z**2 / 2
    half_width = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    low, high = ((center + sign * half_width) / (trials + _Z**2) for sign in (-1, 1))
    return max(low, 0.0), min(high, 1.0)


def compute_sum_half_width(values: Floats, frequencies: Floats) -> float:
    """Return the half-width for the sum of independent draws with `values` and `frequencies`."""
    deviations = values - frequencies @ values / frequencies.sum()
    return _Z * math.sqrt(frequencies @ deviations**2)


def compute_fisher_interval(r: float, item_count: int) -> tuple[float, float]:
    """Return Fisher's z interval for a correlation `r` over `item_count` independent items."""
    if item_count <= 3 or math.isnan(r):
        return math.nan, math.nan
    center = math.atanh(max(min(r, 1 - 1e-15), 1e-15 - 1))
    half_width = round(_Z, 2) / math.sqrt(item_count - 3)
    return math.tanh(center - half_width), math.tanh(center + half_width)
