"""The result of testing a comprehension network on examples with known answers."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from inducta.core.formatting import format_table
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject, serialize_metadata


@dataclass(frozen=True, repr=False)
class ProbeAccuracy:
    """The numbers of probes and of correct answers by category. `provenance` is the network's."""

    probe_counts: dict[str, int]
    correct_counts: dict[str, int]
    unknown_words: Counter[str]
    dropped_counts: Mapping[str, int]
    provenance: Provenance
    interrupted: bool = False

    @classmethod
    def from_outcomes(
        cls,
        outcomes: Iterable[tuple[str, bool]],
        unknown_words: Counter[str],
        dropped_counts: Mapping[str, int],
        provenance: Provenance,
    ) -> Self:
        """Count `outcomes`, which are (category, is_correct) pairs."""
        counts = Counter(outcomes)
        correct_counts = {category: counts[category, True] for category, _ in counts}
        totals = Counter({key: n + counts[key, False] for key, n in correct_counts.items()})
        probe_counts = dict(totals.most_common())
        return cls(probe_counts, correct_counts, unknown_words, dropped_counts, provenance)

    @property
    def accuracy(self) -> float:
        """The fraction of all probes that were answered correctly."""
        return sum(self.correct_counts.values()) / sum(self.probe_counts.values())

    def to_json(self) -> JsonObject:
        """Return the accuracy, the counts and the provenance as JSON values."""
        counts = {"asked": self.probe_counts, "right": self.correct_counts}
        skipped = {"unknown_words": self.unknown_words, "dropped": self.dropped_counts}
        return {"accuracy": self.accuracy, **counts, **skipped, **serialize_metadata(self)}

    def __repr__(self) -> str:
        rows = [
            (category, f"{count:,}", f"{self.correct_counts[category] / count:.1%}")
            for category, count in self.probe_counts.items()
        ]
        total = ("all", f"{sum(self.probe_counts.values()):,}", f"{self.accuracy:.1%}")
        return format_table(("", "probes", "correct"), [*rows, total])
