"""`ClassInventory`: named word classes, and their agreement with a corpus's tags."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Self

from inducta.core.formatting import format_table
from inducta.core.result import JsonObject

_MAX_EXAMPLES = 8


@dataclass(frozen=True)
class WordClass:
    """A class, named after its two most frequent words.

    words : its members in lower case, most frequent first.
    count : the number of its tokens in the corpus.
    tag : the most frequent tag of those tokens, if the corpus has tags.
    """

    name: str
    words: tuple[str, ...] = field(repr=False)
    count: int = 0
    tag: str | None = None


def compute_entropy(counts: Collection[int]) -> float:
    """Return the entropy, in nats, of the relative frequencies of the positive `counts`."""
    total = sum(counts)
    return -sum(count / total * math.log(count / total) for count in counts)


@dataclass(frozen=True)
class TagAgreement:
    """The agreement of classes with tags, over `tokens` tagged tokens.

    many_to_one : the accuracy when each class stands for its most frequent tag.
    v_measure : the harmonic mean of homogeneity and completeness (Rosenberg and Hirschberg 2007).
    """

    many_to_one: float
    v_measure: float
    tokens: int

    @classmethod
    def from_counts(cls, pair_counts: Mapping[tuple[str, str], int]) -> Self:
        """Compute the scores from the positive number of tokens of each (class, tag) pair."""
        class_counts, tag_counts, majorities = Counter[str](), Counter[str](), Counter[str]()
        for (name, tag), count in pair_counts.items():
            class_counts[name] += count
            tag_counts[tag] += count
            majorities[name] = max(majorities[name], count)
        total = class_counts.total()
        entropies = sum(compute_entropy(c.values()) for c in (class_counts, tag_counts))
        information = max(entropies - compute_entropy(pair_counts.values()), 0.0)
        return cls(
            majorities.total() / total, 2 * information / entropies if entropies else 1.0, total
        )


@dataclass(frozen=True, repr=False)
class ClassInventory:
    """The word classes of a corpus. `agreement` is None if the corpus has no tags."""

    classes: tuple[WordClass, ...]
    agreement: TagAgreement | None = None

    @property
    def names(self) -> set[str]:
        """The names of the classes, which are the symbols of the corpus."""
        return {entry.name for entry in self.classes}

    def to_json(self) -> JsonObject:
        """Return the classes with example words, and the scores, as JSON-serializable values."""
        rows = [
            {"name": entry.name, "count": entry.count, "word_count": len(entry.words)}
            | {"examples": list(entry.words[:_MAX_EXAMPLES]), "tag": entry.tag}
            for entry in self.classes
        ]
        scores = {key: getattr(self.agreement, key, None) for key in ("many_to_one", "v_measure")}
        return {"classes": rows} | scores

    def __str__(self) -> str:
        rows = [
            [
                *(entry.name, " ".join(entry.words[:_MAX_EXAMPLES]), entry.tag or ""),
                *(f"{len(entry.words):,}", f"{entry.count:,}"),
            ]
            for entry in self.classes
        ]
        header = ["Class", "Examples", "Tag" if self.agreement else "", "Words", "Tokens"]
        table = format_table(header, rows, text_columns=3)
        if not (scores := self.agreement):
            return table
        return (
            f"{table}\nAgainst the tags of {scores.tokens:,} tokens, many-to-one accuracy is"
            f" {scores.many_to_one:.1%} and V-measure {scores.v_measure:.1%}."
        )

    __repr__ = __str__
