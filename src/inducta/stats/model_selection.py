"""The decision rule that `compare` and `forms` share for naming a winner."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

DECISIVE_MARGIN = 3.0
"""The margin, in nats, that the winner must exceed: posterior odds of about 20 to 1."""

PARAMETER_COST = 3.0
"""The nats charged to a model for each hyperparameter that is fitted to the data."""

UndecidedReason = Literal[
    "weak evidence",
    "unfinished search",
    "no search",
    "worse prediction",
    "only more compact",
    "depends on the score",
    "small corpus",
    "long lines",
    "controls",
]


def format_interval(interval: tuple[float, float]) -> str:
    """Return `interval`, in nats, as a phrase."""
    return "interval {:z,.0f} to {:z,.0f}".format(*interval)


@dataclass(frozen=True)
class ModelSelectionResult:
    """The best model, its margin in nats over the runner-up, and why it is undecided, if it is."""

    winner: str
    margin: float
    runner_up: str | None
    doubt: UndecidedReason | None
    contenders: tuple[str, ...]
    """The winner and every model that cannot be ruled out, best first."""
    interval: tuple[float, float] | None = None
    """The range of `margin` that sampling error and further search allow, if it was estimated."""

    @property
    def decided(self) -> bool:
        """Whether the margin is decisive, and the winner passes every other check."""
        return self.doubt is None

    def add_doubt(self, reason: UndecidedReason, *rivals: str) -> ModelSelectionResult:
        """Return an undecided copy in which `rivals` are contenders. The first reason is kept."""
        contenders = tuple(dict.fromkeys([*self.contenders, *rivals]))
        return replace(self, doubt=self.doubt or reason, contenders=contenders)

    def __str__(self) -> str:
        interval = f" ({format_interval(self.interval)})" if self.interval else ""
        if not self.decided:
            names = " and ".join(", ".join(self.contenders).rsplit(", ", 1))
            lead = f"leads by {self.margin:,.1f} nats{interval}"
            return f"Undecided ({self.doubt}) between {names}: {self.winner} {lead}."
        if self.runner_up is None:
            return f"{self.winner} is the only candidate."
        return f"{self.winner} wins, by {self.margin:,.1f} nats over {self.runner_up}{interval}."


class ModelSelectionMixin:
    """Exposes the `verdict` attribute of a result as `winner`, `margin` and `decided`."""

    verdict: Any  # a `ModelSelectionResult`, as a field or a property

    @property
    def winner(self) -> str:
        """The name of the grammar family or structural form with the highest score."""
        return self.verdict.winner

    @property
    def margin(self) -> float:
        """The winner's lead in nats over the best hypothesis of another family or form."""
        return self.verdict.margin

    @property
    def decided(self) -> bool:
        """Whether the winner passes every check. Otherwise `verdict.doubt` gives the reason."""
        return self.verdict.decided


def _rank_models(restarts: Sequence[Mapping[str, float]]) -> list[tuple[str, float]]:
    """Return each model's name and best score over `restarts`, in descending order of score."""
    best_scores: dict[str, float] = {}
    for scores in restarts:
        for name, score in scores.items():
            best_scores[name] = max(score, best_scores.get(name, -math.inf))
    return sorted(best_scores.items(), key=lambda entry: -entry[1])


def select_model(
    restarts: Sequence[Mapping[str, float]], *, finished: bool = True
) -> ModelSelectionResult:
    """Select a model, given the log score that each independent restart reached for each model.

    A restart lists a hypothesis under the narrowest model that contains it, and a score that needs
    no search appears in every restart. The restarts are split into two halves by index parity.
    """
    (winner, best_score), *others = _rank_models(restarts)
    halves = [_rank_models(restarts[parity::2]) for parity in (0, 1)]
    half_winners = {half[0][0] for half in halves if half}
    plausible = [
        name
        for name, score in others
        if best_score - score <= DECISIVE_MARGIN or name in half_winners
    ]
    runner_up, margin = (others[0][0], best_score - others[0][1]) if others else (None, math.inf)
    reason: UndecidedReason | None = None
    if not finished:
        reason, plausible = "unfinished search", plausible or [name for name, _ in others[:1]]
    elif margin <= DECISIVE_MARGIN:
        reason = "weak evidence"
    elif plausible:
        reason = "unfinished search"
    return ModelSelectionResult(winner, margin, runner_up, reason, (winner, *plausible))
