"""The Pitman-Yor process and its special case, the Chinese restaurant process.

With n customers at m tables, the next one joins table k with probability (n_k - a)/(n + b) and
opens a new table with probability (m a + b)/(n + b). a is the discount and b the concentration.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.errors import InductaError, check_minimum
from inducta.core.jit import no_alloc_kernel

_LOG_CONCENTRATION_RANGE = (-40.0, 25.0)
_DISCOUNT_RANGE = (1e-12, 1 - 1e-12)
_MAX_SLICE_TRIALS = 64
_PriorParameters = tuple[float, float, float, float]
_SizeHistogram = tuple[Ints, Ints]
"""The distinct table sizes, and the number of tables of each size."""


class Hyperprior(NamedTuple):
    """A Beta(α, β) prior on a and a Gamma(shape, scale) prior on b. None fixes the parameter."""

    discount_beta: tuple[float, float] | None = (1.0, 1.0)
    concentration_gamma: tuple[float, float] | None = (0.01, 100.0)

    @property
    def parameters(self) -> _PriorParameters:
        """α, β, the shape and the scale, with zeros for a fixed parameter."""
        alpha, beta = self.discount_beta or (0, 0)
        shape, scale = self.concentration_gamma or (0, 0)
        return float(alpha), float(beta), float(shape), float(scale)

    def compute_log_density(self, discount: float, concentration: float) -> float:
        """Return the log prior density of the free parameters. A discount of 0 is fixed."""
        return _compute_log_prior(float(discount), float(concentration), self.parameters)


VAGUE_HYPERPRIOR = Hyperprior()
FIXED_HYPERPRIOR = Hyperprior(None, None)


def _build_histogram(sizes: Sequence[float] | Floats | Ints) -> _SizeHistogram:
    table_counts = np.bincount(np.asarray(sizes).astype(np.int64), minlength=1)
    distinct_sizes = table_counts[1:].nonzero()[0] + 1
    return distinct_sizes, table_counts[distinct_sizes]


@no_alloc_kernel
def _compute_log_prior(a: float, b: float, prior: _PriorParameters) -> float:
    alpha, beta, shape, scale = prior
    total = 0.0
    if alpha > 0 and a > 0:
        total += (alpha - 1) * math.log(a) + (beta - 1) * math.log1p(-a)
        total += math.lgamma(alpha + beta) - math.lgamma(alpha) - math.lgamma(beta)
    if shape > 0:
        total += (shape - 1) * math.log(b) - b / scale
        total -= math.lgamma(shape) + shape * math.log(scale)
    return total


@no_alloc_kernel
def _compute_seating_log_prob(histogram: _SizeHistogram, a: float, b: float) -> float:
    """Return the log probability of a seating of n customers at m tables, in closed form."""
    sizes, table_counts = histogram
    m, n, total = 0, 0, 0.0
    for index in range(len(sizes)):
        total += table_counts[index] * (math.lgamma(sizes[index] - a) - math.lgamma(1 - a))
        m, n = m + table_counts[index], n + table_counts[index] * sizes[index]
    if a == 0:
        total += m * math.log(b)
    elif b > 1e7 * a:  # the difference of two large log-gammas would lose precision
        for table in range(m):
            total += math.log(table * a + b)
    else:
        total += m * math.log(a) + math.lgamma(m + b / a) - math.lgamma(b / a)
    return total + math.lgamma(b) - math.lgamma(n + b)


@no_alloc_kernel
def _slice_sample(
    histogram: _SizeHistogram,
    a: float,
    b: float,
    prior: _PriorParameters,
    sample_b: bool,
    uniforms: Floats,
) -> float:
    """Resample a, or log b, by Neal's (2003) shrinkage procedure, starting from the full range.

    If `uniforms` is exhausted, the current value is returned, which keeps the transition valid.
    """
    low, high = _LOG_CONCENTRATION_RANGE if sample_b else _DISCOUNT_RANGE
    current, slice_level = min(max(math.log(b) if sample_b else a, low), high), 0.0
    for trial in range(len(uniforms)):
        point = low + uniforms[trial] * (high - low) if trial else current
        a, b = (a, math.exp(point)) if sample_b else (point, b)
        log_density = _compute_seating_log_prob(histogram, a, b) + _compute_log_prior(a, b, prior)
        log_density += point * sample_b  # the Jacobian of log b
        if trial == 0:
            slice_level = log_density + math.log1p(-uniforms[0])
        elif log_density >= slice_level:
            return b if sample_b else a
        else:
            low, high = (point, high) if point < current else (low, point)
    return math.exp(current) if sample_b else current


@dataclass(frozen=True)
class PitmanYor:
    """A distribution over the seatings of customers at tables."""

    discount: float
    concentration: float

    def __post_init__(self) -> None:
        if not 0 <= self.discount < 1:
            raise InductaError(f"discount must be at least 0 and below 1, got {self.discount}")
        if not 0 < (concentration := self.concentration) < math.inf:
            raise InductaError(f"concentration must be positive and finite, got {concentration}")

    def seat_probs(self, sizes: Sequence[int]) -> Floats:
        """Return the next customer's probability of each table in `sizes`, then of a new table."""
        new_table_weight = self.discount * len(sizes) + self.concentration
        weights = np.append(np.asarray(sizes, float) - self.discount, new_table_weight)
        return weights / (sum(sizes) + self.concentration)

    def log_prob(self, sizes: Sequence[float] | Floats | Ints) -> float:
        """Return the log probability of one seating sequence that yields tables of `sizes`."""
        a, b = float(self.discount), float(self.concentration)
        return _compute_seating_log_prob(_build_histogram(sizes), a, b)

    def sample_tables(self, n: int, *, seed: int = 0) -> list[int]:
        """Sample the table index of each of `n` customers. Tables are numbered as they open."""
        check_minimum("n", n, 0)
        check_minimum("seed", seed, 0)
        tables: list[int] = []
        joined: list[int] = []  # a table has weight 1 - a, plus 1 for each entry in this list
        for customer_count, uniform in enumerate(np.random.default_rng(seed).random(n).tolist()):
            table_count = customer_count - len(joined)
            point = uniform * (customer_count + self.concentration)
            if point < len(joined):
                tables.append(joined[int(point)])
            else:
                tables.append(min(int((point - len(joined)) / (1 - self.discount)), table_count))
            if tables[-1] < table_count:
                joined.append(tables[-1])
        return tables

    def sample[Label: Hashable](
        self, n: int, base: Callable[[], Label], *, seed: int = 0
    ) -> list[Label]:
        """Sample `n` labels, calling `base` for the label of each new table."""
        tables = self.sample_tables(n, seed=seed)
        labels = [base() for _ in set(tables)]
        return [labels[table] for table in tables]

    def resample(
        self,
        sizes: Sequence[float] | Floats | Ints,
        rng: np.random.Generator,
        prior: Hyperprior = VAGUE_HYPERPRIOR,
    ) -> PitmanYor:
        """Slice-sample b and then a, given the table `sizes`. A discount of 0 stays 0."""
        histogram, a, b = _build_histogram(sizes), float(self.discount), float(self.concentration)
        if prior.concentration_gamma:
            uniforms = rng.random(_MAX_SLICE_TRIALS)
            b = _slice_sample(histogram, a, b, prior.parameters, True, uniforms)
        if prior.discount_beta and a > 0:
            uniforms = rng.random(_MAX_SLICE_TRIALS)
            a = _slice_sample(histogram, a, b, prior.parameters, False, uniforms)
        return PitmanYor(a, b)


class ChineseRestaurant(PitmanYor):
    """The Pitman-Yor process with a discount of 0."""

    def __init__(self, concentration: float) -> None:
        super().__init__(0.0, concentration)
