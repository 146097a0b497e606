"""The margin of the best family, with an interval that covers sampling and search."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from inducta.induction.comparison.scoring import Fit
from inducta.induction.objective import Hypothesis
from inducta.induction.search.grow_prune import GrowPruneRestart
from inducta.stats.confidence_intervals import compute_sum_half_width
from inducta.stats.model_selection import DECISIVE_MARGIN, ModelSelectionResult, UndecidedReason

_RECENT_FRACTION = 0.25
"""The last fraction of a search's steps, whose gain measures its lack of convergence."""
_MAX_SETTLED_ERROR = 10.0
"""Restarts that have stalled within this many nats of each other count as agreeing."""


def _compute_recent_gain(restart: GrowPruneRestart) -> float:
    trace, start = restart.state.trace, (1 - _RECENT_FRACTION) * restart.state.step_count
    earlier_scores = [score for step, score in trace if step <= start] or [trace[0][1]]
    return trace[-1][1] - earlier_scores[-1]


def estimate_search_error(
    restarts: Sequence[GrowPruneRestart], rescored: Sequence[Sequence[Hypothesis]]
) -> float:
    """Estimate the nats that more search would gain, from the `rescored` results of `restarts`.

    The even and the odd restarts are independent, so their best scores should agree. Two short
    searches can agree by chance, so the best of each half should also have stopped improving.
    """
    if all(restart.state.converged for restart in restarts) or not all(rescored):
        return 0.0
    scores = [max(hypothesis.log_posterior for hypothesis in results) for results in rescored]
    indices = range(len(restarts))
    leaders = [max(half, key=scores.__getitem__) for half in (indices[::2], indices[1::2]) if half]
    gap = abs(scores[leaders[0]] - scores[leaders[-1]])
    traces = [restarts[index].state.trace for index in leaders if restarts[index].state.trace]
    if len(traces) == 2:  # rescoring in a narrower notation can exaggerate a small difference
        gap = min(gap, abs(traces[0][-1][1] - traces[1][-1][1]))
    gains = (_compute_recent_gain(restarts[i]) for i in leaders if restarts[i].state.trace)
    return math.hypot(gap, max(gains, default=0.0))


def has_settled(restarts: Sequence[GrowPruneRestart]) -> bool:
    """Return whether an even and an odd one of `restarts` have stalled near their best score."""
    scores = [r.state.best.log_posterior if r.state.best else -math.inf for r in restarts]
    parities = {
        index % 2
        for index, restart in enumerate(restarts)
        if restart.state.converged or len(restart.state.round_scores) > 1
        if scores[index] > max(scores) - _MAX_SETTLED_ERROR
    }
    return len(parities) == 2


def check_context_free_search(
    verdict: ModelSelectionResult,
    fits: Sequence[Fit],
    restarts: Sequence[GrowPruneRestart],
    search_error: float,
) -> ModelSelectionResult:
    """Withdraw a decision for a narrower family that the context-free `restarts` do not support.

    Every grammar is context-free, so an unfinished search may improve on the best of any family.
    It is allowed to gain as much again as it has on the whole corpus.
    """
    best_grammar = next(fit for fit in fits if not fit.chain)
    if verdict.winner == "context-free" or has_settled(restarts):
        return verdict
    traces = [restart.state.trace for restart in restarts if restart.state.trace]
    total_gain = max((trace[-1][1] - trace[0][1] for trace in traces), default=0.0)
    lower_end = estimate_margin(fits[0], best_grammar, {})[1][0] - max(search_error, total_gain)
    if verdict.interval:
        verdict = replace(
            verdict, interval=(min(verdict.interval[0], lower_end), verdict.interval[1])
        )
    return verdict if lower_end > 0 else verdict.add_doubt("unfinished search", "context-free")


def compute_sampling_error(first: Fit, second: Fit) -> float:
    """Return the half-width of a 95% interval for the difference of two scores (Vuong 1989)."""
    first_terms, second_terms = (
        fit.seating.predict_each_left_out(fit.log_probs) for fit in (first, second)
    )
    return compute_sum_half_width(first_terms - second_terms, first.seating.frequencies)


def estimate_margin(
    first: Fit, second: Fit, search_errors: Mapping[str, float]
) -> tuple[float, tuple[float, float]]:
    """Return the lead of `first` over `second`, and its interval. Search only raises scores."""
    margin = first.contender.log_posterior - second.contender.log_posterior
    error = compute_sampling_error(first, second)
    gain, loss = (search_errors.get(fit.contender.name, 0.0) for fit in (first, second))
    return margin, (margin - error - loss, margin + error + gain)


def select_family(
    fits: Sequence[Fit], search_errors: Mapping[str, float], *, finished: bool
) -> ModelSelectionResult:
    """Select the family of the first of `fits`, which are in descending order of log posterior.

    A rival is excluded if it trails by over `DECISIVE_MARGIN`, and by over the sum of the sampling
    error and its search error.
    """
    best, winner = fits[0], fits[0].contender.family
    rivals = [fit for fit in fits if fit.contender.family != winner]
    if not rivals:
        return ModelSelectionResult(winner, math.inf, None, None, (winner,))
    doubts: dict[str, UndecidedReason] = {}
    margins, intervals = zip(
        *(estimate_margin(best, fit, search_errors) for fit in rivals), strict=True
    )
    for rival, margin, (lower_end, _) in zip(rivals, margins, intervals, strict=True):
        if finished and margin <= max(DECISIVE_MARGIN, compute_sampling_error(best, rival)):
            doubts.setdefault(rival.contender.family, "weak evidence")
        elif lower_end <= 0 or not (finished or doubts):
            doubts.setdefault(rival.contender.family, "unfinished search")
    return ModelSelectionResult(
        winner,
        margins[0],
        rivals[0].contender.family,
        next(iter(doubts.values()), None),
        (winner, *doubts),
        (min(intervals)[0], intervals[0][1]),
    )


@dataclass(frozen=True)
class MarkovComparison:
    """The best Markov chain's `order`, and the `margin` over it of the best grammar, `rival`."""

    order: int
    rival: str
    margin: float
    interval: tuple[float, float]

    @property
    def is_exceeded(self) -> bool:
        """Whether the grammar is decisively better than every Markov chain."""
        return self.margin > DECISIVE_MARGIN and self.interval[0] > 0


def compare_with_markov(
    fits: Sequence[Fit], search_errors: Mapping[str, float]
) -> MarkovComparison | None:
    """Compare the best Markov chain of `fits` with the best grammar of more than one state."""
    chain = next((fit for fit in fits if fit.chain or fit.contender.family == "one-state"), None)
    rival = next(
        (fit for fit in fits if not fit.chain and fit.contender.family != "one-state"), None
    )
    if not (chain and rival and any(fit.chain for fit in fits)):
        return None
    order = chain.chain.order if chain.chain else 0
    return MarkovComparison(
        order, rival.contender.name, *estimate_margin(rival, chain, search_errors)
    )
