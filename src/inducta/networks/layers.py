"""Linear layers and weight initialization."""

import numpy as np
from numpy.random import Generator

from inducta.networks.backend import Array, Weights


def init_uniform(rng: Generator, fan_in: int, fan_out: int, limit: float | None = None) -> Array:
    """Sample a (fan_in, fan_out) matrix within ±`limit`. The default preserves input variance."""
    limit = np.sqrt(3 / fan_in) if limit is None else limit
    return rng.uniform(-limit, limit, (fan_in, fan_out)).astype(np.float32)


def init_linear(rng: Generator, fan_in: int, fan_out: int, limit: float | None = None) -> Weights:
    """Return a `weight` matrix from `init_uniform` and a zero `bias`."""
    weight = init_uniform(rng, fan_in, fan_out, limit)
    return {"weight": weight, "bias": np.zeros(fan_out, np.float32)}


def apply_linear(weights: Weights, inputs: Array) -> Array:
    """Map (..., fan_in) `inputs` to (..., fan_out) net inputs."""
    return inputs @ weights["weight"] + weights["bias"]
