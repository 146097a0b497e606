"""Precision, recall and F1."""

from collections.abc import Hashable, Set
from dataclasses import asdict, dataclass
from typing import Self

from inducta.core.result import JsonObject


@dataclass(frozen=True)
class MatchCounts:
    """The sizes of a proposed set, a gold set and their intersection.

    A score whose denominator is 0 is 1 if both sets are empty, and otherwise 0.
    """

    proposed: int
    gold: int
    matched: int

    @classmethod
    def from_sets(cls, proposed: Set[Hashable], gold: Set[Hashable]) -> Self:
        """Count the elements of `proposed`, of `gold` and of both."""
        return cls(len(proposed), len(gold), len(proposed & gold))

    def _divide_matches(self, denominator: float) -> float:
        return self.matched / denominator if denominator else float(self.proposed == self.gold)

    @property
    def precision(self) -> float:
        """The fraction of the proposed elements that are gold."""
        return self._divide_matches(self.proposed)

    @property
    def recall(self) -> float:
        """The fraction of the gold elements that were proposed."""
        return self._divide_matches(self.gold)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return self._divide_matches((self.proposed + self.gold) / 2)

    def to_json(self) -> JsonObject:
        """Return the three counts and the three scores."""
        return asdict(self) | {"precision": self.precision, "recall": self.recall, "f1": self.f1}
