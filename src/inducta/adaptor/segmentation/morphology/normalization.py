"""Converting words to the symbols that a morph model sees."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from inducta.data.corpora.corpus import Sentence
from inducta.data.corpora.graphemes import Graphemes


class Normalizer(NamedTuple):
    """Converts a word to lowercase graphemes, preserving the contrastive `capitals`."""

    graphemes: Graphemes
    capitals: str

    def to_symbols(self, text: str) -> Sentence:
        """Return the normalized graphemes of `text`."""
        symbols = self.graphemes.normalize_graphemes(self.graphemes.split(text))
        return tuple(symbol if symbol[0] in self.capitals else symbol.lower() for symbol in symbols)

    def normalize_text(self, text: str) -> str:
        """Return `text` in normalized graphemes."""
        is_normal = text.islower() and not self.graphemes.listed
        return text if is_normal else "".join(self.to_symbols(text))


def find_contrastive_capitals(words: Iterable[str]) -> str:
    """Return the capitals that often follow a lowercase letter in `words`, as N for ŋ does."""
    medial, total = Counter[str](), Counter[str]()
    for word in words:
        if not word.islower():
            total.update(filter(str.isupper, word))
            medial.update(b for a, b in pairwise(word) if a.islower() and b.isupper())
    return "".join(sorted(letter for letter in medial if 4 * medial[letter] > total[letter]))
