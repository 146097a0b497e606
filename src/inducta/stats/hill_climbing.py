"""Maximizing a smooth function of one hyperparameter with few evaluations."""

from collections.abc import Callable, Sequence
from functools import cache

_MIN_GAIN = 0.1  # nats


def climb_hill(
    function: Callable[[float], float],
    start: float,
    step_sizes: Sequence[float],
    bounds: tuple[float, float],
) -> float:
    """Return a local maximizer within `bounds`, taking steps of each of `step_sizes` in turn."""
    evaluate, (low, high) = cache(function), bounds
    point = min(max(start, low), high)
    for step in (sign * size for size in step_sizes for sign in (1, -1)):
        while evaluate(trial := min(max(point + step, low), high)) > evaluate(point) + _MIN_GAIN:
            point = trial
    return point
