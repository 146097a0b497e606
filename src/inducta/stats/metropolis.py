"""The Metropolis criterion and geometric cooling, callable from Python and from kernels."""

import math
from dataclasses import dataclass

from inducta.core.errors import check_minimum, check_range
from inducta.core.jit import jitable

MIN_TEMPERATURE, MAX_TEMPERATURE = 0.05, 1_000_000
"""Outside this range, tempered probabilities underflow or are uniform."""


@jitable
def compute_acceptance_threshold(uniform: float, temperature: float) -> float:
    """Return the log ratio that a proposal must exceed, for rejecting before it is fully scored.

    uniform : a draw from (0, 1], such as `1 - rng.random()`.
    """
    return temperature * math.log(uniform)


@jitable
def accept_metropolis(log_ratio: float, uniform: float, temperature: float = 1.0) -> bool:
    """Accept with probability min(1, exp(`log_ratio` / `temperature`)) over draws of `uniform`."""
    return log_ratio > compute_acceptance_threshold(uniform, temperature)


@jitable
def compute_geometric_temperature(initial: float, final: float, progress: float) -> float:
    """Interpolate geometrically from `initial` at `progress` 0 to `final` at `progress` 1."""
    return initial * (final / initial) ** progress


@dataclass(frozen=True)
class CoolingSchedule:
    """Geometric cooling from `initial` to `final` in `step_count` steps; constant thereafter."""

    initial: float = 1.0
    final: float = 1.0
    step_count: int = 0

    def __post_init__(self) -> None:
        check_minimum("the number of annealing sweeps", self.step_count, 0)
        for temperature in (self.initial, self.final):
            check_range("the annealing temperature", temperature, MIN_TEMPERATURE, MAX_TEMPERATURE)

    def compute_temperature(self, step: int) -> float:
        """Return the temperature at the zero-based `step`."""
        if step >= self.step_count:
            return self.final
        progress = step / max(self.step_count - 1, 1)
        return compute_geometric_temperature(self.initial, self.final, progress)
