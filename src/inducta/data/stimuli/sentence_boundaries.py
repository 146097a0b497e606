"""Finding the ends of the sentences in running text."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from inducta.data.corpora.corpus import Sentence

_TERMINATED = regex.compile(r"(?r)[\p{Sentence_Terminal}…][\p{Pe}\p{Pf}\p{Pi}'\"]*")
_CLOSING_MARKS = regex.compile(r"[\p{Pe}\p{Pf}\p{Sentence_Terminal}]+|''")
_ABBREVIATION = regex.compile(
    r"\p{P}*+((?i:mrs?|ms|dr|prof|st|mt|vs|mme|mlle|sra?)\.|(?!I\.)\p{Lu}\.|(\p{L}\.){2,})"
)
_LOWERCASE_START = regex.compile(r"\p{P}*\p{Ll}")


def iter_sentence_ends(regions: Sequence[Sentence]) -> Iterator[int]:
    """Yield the index after the last of each sentence's `regions`, which are not empty.

    A sentence ends at a terminal mark, except after an abbreviation or, in a text that has capital
    letters, before a lower-case word.
    """
    has_capitals = any(word != word.lower() for words in regions for word in words)
    is_terminated = False
    for index, (words, following) in enumerate(pairwise(regions), 1):
        last = words[-1]
        if _TERMINATED.match(last):
            is_terminated = not _ABBREVIATION.fullmatch(last)
        elif not _CLOSING_MARKS.fullmatch(last):
            is_terminated = False
        continues = has_capitals and _LOWERCASE_START.match(following[0])
        if is_terminated and not continues and not _CLOSING_MARKS.fullmatch(following[0]):
            yield index
    yield len(regions)
