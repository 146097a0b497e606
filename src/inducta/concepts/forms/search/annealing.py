"""The simulated annealing driver of the feature, relation and derivation searches.

A search is budgeted in estimated work rather than in time, so that a seed determines its result.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from numpy.random import Generator

from inducta.concepts.forms.builtin_forms import Form
from inducta.concepts.forms.likelihoods.features import Fit
from inducta.concepts.forms.membership import is_proper
from inducta.concepts.forms.search.proposals import sort_neighbors
from inducta.core.array_types import Floats
from inducta.stats.metropolis import compute_geometric_temperature


class SearchState(NamedTuple):
    """The best fit of a search, followed by its best proper fit if that is another.

    gain : the nats by which the search improved on its initial fits or, if it had none, on
        its best fits halfway through.
    """

    fits: tuple[Fit, ...] = ()
    gain: float = 0.0


SearchSteps = Iterator[tuple[SearchState, float]]
"""After each step of a search, its state and its progress."""


class AnnealingSearch(ABC):
    """One restart of the search over the structures of `form`, with a `budget` of work.

    It keeps the best fit, and the best *proper* fit, which belongs to no narrower form. If the best
    hierarchy is a chain, the chain's margin is over the best hierarchy that branches.
    """

    best_fit: Fit

    def __init__(self, form: Form, distances: Floats, budget: float, rng: Generator) -> None:
        self.form, self.distances, self.budget, self.rng = form, distances, budget, rng
        self.neighbors, self.progress = sort_neighbors(distances), 0.0
        self.best_proper_fit: Fit | None = None
        self.best_score = self._best_proper_score = -math.inf

    @abstractmethod
    def _refit_graph(self, fit: Fit) -> Fit:
        """Fit the graph of `fit`, which may be from other data, and record the result."""

    @abstractmethod
    def _run_phases(self) -> Iterator[None]:
        """Search, recording fits and updating `progress`, and yield after each short step."""

    def iter_steps(self, initial_fits: Sequence[Fit] = ()) -> SearchSteps:
        """Run the search, continuing from any `initial_fits`, until its budget is spent."""
        for fit in initial_fits:
            self._refit_graph(fit)
        initial_scores = self.best_score, self._best_proper_score
        for _ in chain(self._run_phases(), [None]):
            proper, scores = self.best_proper_fit, (self.best_score, self._best_proper_score)
            fits = (self.best_fit, *([proper] if proper and proper is not self.best_fit else []))
            if not initial_fits and self.progress < 0.5:
                initial_scores = scores
            gains = (b - a for a, b in zip(initial_scores, scores, strict=True) if a > -math.inf)
            yield SearchState(fits, max(gains, default=0.0)), self.progress

    @property
    def has_fit(self) -> bool:
        """Whether a fit has been recorded."""
        return self.best_score > -math.inf

    def _score_fit(self, fit: Fit) -> float:
        """Return the log score of `fit`, up to the normalizer of the form's prior."""
        return fit.log_likelihood + self.form.compute_log_weight(fit.graph)

    def _record_fit(self, fit: Fit) -> Fit:
        """Update the best fits with `fit`, and return it."""
        score = self._score_fit(fit)
        if score > self.best_score:
            self.best_fit, self.best_score = fit, score
        if score > self._best_proper_score and is_proper(self.form, fit.graph):
            self.best_proper_fit, self._best_proper_score = fit, score
        return fit


def iter_temperatures(
    initial: float, final: float, get_progress: Callable[[], float]
) -> Iterator[float]:
    """Yield temperatures that cool from `initial` toward `final` until `get_progress()` is 1."""
    while (progress := get_progress()) < 1:
        yield compute_geometric_temperature(initial, final, progress)
