"""The analysis of one word."""

from typing import NamedTuple

from inducta.data.corpora.corpus import Sentence


class WordAnalysis(NamedTuple):
    """An entry's likeliest morphs, the probability that exactly these are right, and other splits.

    underlying, glosses : one for each morph, or none if no known analysis has any. A `+` joins
        underlying forms that share a morph, and an unknown gloss is empty.
    error : the reason that the entry was not analysed.
    """

    word: str
    morphs: Sentence
    labels: tuple[str, ...]
    confidence: float
    alternatives: tuple[tuple[Sentence, float], ...] = ()
    known: bool = False
    underlying: Sentence = ()
    glosses: Sentence = ()
    error: str | None = None

    @property
    def labelled(self) -> str:
        """The morphs with their labels, as in `ni/prefix som/stem a/suffix`."""
        return " ".join(map("/".join, zip(self.morphs, self.labels, strict=True)))

    @property
    def morphemes(self) -> Sentence:
        """The underlying form of each morpheme, or the morphs if none is known."""
        return tuple(" ".join(self.underlying).replace("+", " ").split()) or self.morphs
