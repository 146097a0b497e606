"""Tagging test sentences for a model that was trained on tags or categories."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from itertools import product

from inducta.core.errors import InductaError
from inducta.data.corpora.corpus import Corpus, Sentence

_MIN_TAG_FRACTION, _MIN_HAPAX_TAG_FRACTION = 0.02, 0.1
"""The minimum relative frequency of a tag: for a known word, and among hapaxes for a new word."""
_MAX_TAGGINGS = 32


def _select_tags(counts: Counter[str], min_fraction: float) -> list[tuple[str, float]]:
    fractions = ((tag, count / counts.total()) for tag, count in counts.most_common())
    return [(tag, fraction) for tag, fraction in fractions if fraction >= min_fraction]


class Lexicon:
    """The tags, categories or induced classes of each word in a corpus."""

    def __init__(self, corpus: Corpus) -> None:
        if corpus.tokens not in ("tags", "categories", "classes"):
            raise InductaError("lexicon must be a tagged corpus", file=corpus.name)
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        all_words = set[str]()
        for utterance in corpus.utterances:
            for word, tag in zip(utterance.words or (), utterance.symbols, strict=False):
                counts[word.split()[-1].lower()][tag] += 1
            all_words.update((utterance.text or "").lower().split())
        for entry in corpus.classes.classes if corpus.classes else ():
            for word in entry.words:  # these have no attached punctuation
                counts.setdefault(word, Counter([entry.name]))
        self.tags = {tag for tags in counts.values() for tag in tags}
        self._word_tags = {word: _select_tags(counts[word], _MIN_TAG_FRACTION) for word in counts}
        hapax_tags = Counter(tag for tags in counts.values() if tags.total() == 1 for tag in tags)
        self._default_tags = _select_tags(hapax_tags, _MIN_HAPAX_TAG_FRACTION)
        self._untagged = all_words - counts.keys()  # such as adverbs, which have no category

    def __contains__(self, word: object) -> bool:
        return word in self._word_tags or word in self._untagged

    def matches_vocabulary(self, vocabulary: Container[str]) -> bool:
        """Return whether `vocabulary` contains most of the tags, as that of a tag model does."""
        return 2 * sum(tag in vocabulary for tag in self.tags) > len(self.tags)

    def iter_taggings(self, words: Sentence) -> Iterator[Sentence]:
        """Yield the tag sequences of `words`, dropping the rarest tags beyond `_MAX_TAGGINGS`."""
        tags = [
            self._word_tags.get(w, self._default_tags) for w in words if w not in self._untagged
        ]
        while math.prod(map(len, tags)) > _MAX_TAGGINGS:
            index = min(range(len(tags)), key=lambda i: (len(tags[i]) < 2, tags[i][-1][1]))
            tags[index] = tags[index][:-1]
        return product(*([tag for tag, _ in candidates] for candidates in tags))
