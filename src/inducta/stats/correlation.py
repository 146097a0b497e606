"""Pearson correlation between predictions and ratings."""

import math

import numpy as np

from inducta.core.array_types import Floats


def compute_pearson_r(predictions: Floats, ratings: Floats) -> float:
    """Return Pearson's r, or NaN if either input is constant or has fewer than three items."""
    if (
        len(ratings) < 3
        or min(np.ptp(x) / max(np.abs(x).max(), 1e-300) for x in (predictions, ratings)) < 1e-12
    ):
        return math.nan
    return float(np.corrcoef(predictions, ratings)[0, 1])
