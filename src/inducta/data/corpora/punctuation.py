"""Identifying the punctuation of a tagged corpus, by tag or by Unicode character class."""

from functools import lru_cache

import regex

_PUNCTUATION_TAGS = frozenset(
    [*".,:()", "``", "''", "$.", "$,", "$(", "HYPH", "PU", "PUNC", "PUNCT"]
)
_WORD_TAGS = frozenset(["SYM", "UH", "INTJ", "POS", "PART", "CC", "CCONJ", "IN", "TO", "ADP"])
"""Tags for marks that stand for words: an emoticon, a possessive ', a / for "or", a - for "to"."""
_PUNCTUATION = regex.compile(r"[[\p{P}`´]--[%‰&#@*§_]]+", regex.VERSION1)
"""Unicode's punctuation, without the characters that are read as words."""
_PAUSE_MARK = regex.compile(r"[\p{Term}()（）–—…]|--")


def has_punctuation_tag(tag: str) -> bool:
    """Return whether `tag` denotes punctuation in a common tag set."""
    return tag in _PUNCTUATION_TAGS


@lru_cache(maxsize=100_000)
def is_punctuation(form: str, tag: str = "") -> bool:
    """Return whether `form` has a punctuation tag, or consists of punctuation characters."""
    if has_punctuation_tag(tag):
        return True
    return tag not in _WORD_TAGS and bool(_PUNCTUATION.fullmatch(form))


@lru_cache(maxsize=1_000)
def marks_pause(punctuation: str) -> bool:
    """Return whether `punctuation` separates phrases, as a comma does and a hyphen does not."""
    return bool(_PAUSE_MARK.search(punctuation))
