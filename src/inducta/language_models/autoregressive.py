"""The base class of language models that predict each next word."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from inducta.core.array_types import Floats
from inducta.core.errors import InductaError
from inducta.core.protocols import CorpusLike, SentenceLike
from inducta.data.corpora.corpus import Sentence
from inducta.data.reading import as_corpus


class AutoregressiveModel(ABC):
    """A `LanguageModel` defined by its left-to-right conditional word probabilities."""

    @abstractmethod
    def _compute_word_log_probs(self, sentences: Sequence[Sentence]) -> Iterable[Floats]:
        """Return log P(token | preceding tokens) for the tokens and end of each of `sentences`."""

    def log_prob(self, sentence: SentenceLike) -> float:
        """Return the natural log probability of `sentence`, including its end."""
        return self.log_probs([sentence])[0]

    def log_probs(self, corpus: CorpusLike) -> list[float]:
        """Return the `log_prob` of each sentence of `corpus`."""
        return [
            math.fsum(row.tolist()) for row in self._compute_word_log_probs(list(as_corpus(corpus)))
        ]

    def surprisal(self, sentence: SentenceLike) -> list[float]:
        """Return -log2 P(word | preceding words) for each word of `sentence` and for its end."""
        return self.surprisals([sentence])[0]

    def surprisals(self, corpus: CorpusLike) -> list[list[float]]:
        """Return the `surprisal` of each sentence of `corpus`."""
        log_probs = self._compute_word_log_probs(list(as_corpus(corpus)))
        return [(0.0 - row / math.log(2)).tolist() for row in log_probs]

    def perplexity(self, corpus: CorpusLike) -> float:
        """Return the perplexity per word of `corpus`, counting each sentence end as a word."""
        if not (types := as_corpus(corpus).types):
            raise InductaError("corpus has no sentences")
        pairs = zip(types.values(), self.log_probs(list(types)), strict=True)
        word_count = sum(count * (len(sentence) + 1) for sentence, count in types.items())
        return math.exp(-sum(count * log_prob for count, log_prob in pairs) / word_count)
