"""The task that every search algorithm implements, and the summary of a finished one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from random import Random

from inducta.core.result import JsonObject
from inducta.execution.task import spawn_rngs
from inducta.induction.families import Notation
from inducta.induction.objective import Hypothesis, Objective

TIE_TOLERANCE = 1e-6
"""Log posteriors within this many nats differ only by rounding."""


@dataclass(kw_only=True)
class SearchState:
    """The part of a restart's state that all algorithms have."""

    step_count: int = 0
    converged: bool = False
    best: Hypothesis | None = None
    trace: tuple[tuple[int, float], ...] = ()

    def update_best(self, candidate: Hypothesis, tolerance: float = TIE_TOLERANCE) -> bool:
        """Record `candidate` and return True if it exceeds `best` by more than `tolerance`."""
        if self.best and candidate.log_posterior <= self.best.log_posterior + tolerance:
            return False
        self.best, self.trace = candidate, (*self.trace, (self.step_count, candidate.log_posterior))
        return True


@dataclass(frozen=True)
class RestartSummary:
    """The outcome of one independent restart.

    search : the family that was searched, or the name of the initial grammar.
    settled : whether it converged before reaching its step limit.
    trace : (step, log posterior) for each improvement of its best grammar.
    """

    search: str
    steps: int
    settled: bool
    trace: tuple[tuple[int, float], ...]

    def to_json(self) -> JsonObject:
        """Return the fields, with the last log posterior in place of `trace`."""
        best = self.trace[-1][1] if self.trace else None
        return {"search": self.search, "steps": self.steps, "settled": self.settled, "best": best}


@dataclass
class Restart[State: SearchState](ABC):
    """One independent run of a search, as a `Task`."""

    objective: Objective
    notation: Notation
    state: State

    @property
    @abstractmethod
    def progress(self) -> float:
        """The completed fraction of the work."""

    @abstractmethod
    def step(self) -> None:
        """Evaluate one more grammar."""

    def to_summary(self, search_name: str) -> RestartSummary:
        """Summarize the current state under `search_name`."""
        state = self.state
        return RestartSummary(search_name, state.step_count, state.converged, state.trace)


def spawn_python_rngs(seed: int, count: int, stream: int = 0) -> list[Random]:
    """Return `count` standard-library generators, seeded from `spawn_rngs`."""
    return [Random(int(rng.integers(1 << 62))) for rng in spawn_rngs(seed, count, stream)]
