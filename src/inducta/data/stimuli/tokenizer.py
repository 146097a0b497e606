"""Converting ordinary text to the tokens of a model's vocabulary."""

from collections.abc import Container, Iterator, Sequence
from functools import cache
from itertools import chain, product

import regex

from inducta.core.protocols import OpenVocabulary, SentenceLike
from inducta.data.corpora.corpus import Sentence, as_sentence

_MARK = r"[[\p{P}`]--[%‰&#@§]]"
"""A punctuation character, other than those that are read as words."""
_LEADING_MARKS = regex.compile(rf"{_MARK}*", regex.VERSION1)
_TRAILING_MARKS = regex.compile(rf"(?r){_MARK}*", regex.VERSION1)
_MAX_MARKS_PER_TOKEN = 3
_MAX_SPLIT_LENGTH = 100
"""A longer word, in characters, is not searched for clitics or hyphens."""
_MARK_VARIANTS = {
    **dict.fromkeys("“„«", ('"', "``")),
    **dict.fromkeys("”»", ('"', "''")),
    **dict.fromkeys(["``", "''"], ('"',)),
    **dict.fromkeys("—–", ("--", "-")),
    "‘": ("'", "`"),
    "…": ("...",),
}
_JOINER = regex.compile(r"(?<=\p{L}\p{M}*)([\p{Pd}/]+)(?=\p{L})")
_ENCLITIC = regex.compile(r"(?i)(n['’]t|['’](s|re|ve|ll|d|m))\p{P}*")
_FUSED_WORDS = dict.fromkeys(["cannot", "gonna", "wanna", "gotta", "gimme", "lemme"], 3)
"""The words without an apostrophe that English treebanks split, and the index of the split."""


def split_punctuation(text: str) -> tuple[str, str, str]:
    """Return the leading punctuation of `text`, the word, and the trailing punctuation."""
    before = _LEADING_MARKS.match(text)[0]
    after = _TRAILING_MARKS.match(text, len(before))[0]
    return before, text[len(before) : len(text) - len(after)], after


class VocabularyTokenizer:
    """Tokenizes text with the letter case, punctuation and clitics of `vocabulary`.

    A word that is in `vocabulary` is never changed. Punctuation that is not in it is removed.
    An `OpenVocabulary` receives the words as they are written.
    """

    def __init__(self, vocabulary: Container[str]) -> None:
        self.vocabulary, self._is_open = vocabulary, isinstance(vocabulary, OpenVocabulary)
        self._get_tokens = cache(self._split_word)
        self._is_unknown_clitic = cache(self._detect_unknown_clitic)

    def tokenize(self, sentence: SentenceLike) -> Sentence:
        """Return the tokens of `sentence`."""
        return tuple(chain.from_iterable(self.tokenize_words(as_sentence(sentence))))

    def tokenize_words(self, words: Sequence[str]) -> list[Sentence]:
        """Return the tokens of each of `words`.

        Removed punctuation has no tokens. Nor has the second of two words that are joined, as
        `does n't` is for a vocabulary without `n't`. A sentence of symbols alone, as of a bracket
        language, keeps its unknown ones.
        """
        if not any(map(self._is_unknown_clitic, words)):
            tokens = list(map(self._get_tokens, words))
            if all(tokens) or any(map(str.isalnum, "".join(words))):
                return tokens
            return [known or (word,) for word, known in zip(words, tokens, strict=True)]
        texts, host = list(words), 0
        for index, word in enumerate(words[1:], 1):
            if self._should_join(texts[host], word):
                texts[host], texts[index] = texts[host] + word, ""
            else:
                host = index
        return [self._get_tokens(text) if text else () for text in texts]

    def _detect_unknown_clitic(self, word: str) -> bool:
        is_clitic = word.endswith(("'", "’")) or _ENCLITIC.fullmatch(word)
        return bool(is_clitic) and not self._is_open and self._find_token(word) is None

    def _should_join(self, left: str, right: str) -> bool:
        if clitic := _ENCLITIC.fullmatch(right):
            return self._find_token(clitic[1]) is None and self._find_token(right) is None
        joined = split_punctuation(left + right)[1]
        is_proclitic = self._is_unknown_clitic(left) and len(joined) > len(left)
        return is_proclitic and self._find_token(joined) is not None

    def _find_token(self, text: str) -> str | None:
        """Return the spelling of `text` in the vocabulary, up to letter case and apostrophes."""
        if text in self.vocabulary:
            return text
        spellings = dict.fromkeys([text, text.replace("’", "'"), text.replace("'", "’")])
        cases = (str, str.lower, str.capitalize)
        forms = (convert(spelling) for convert, spelling in product(cases, spellings))
        return next((form for form in forms if form in self.vocabulary), None)

    def _find_tokens(self, parts: Sequence[str]) -> Sentence | None:
        """Return the token of each of `parts`, or None if any is unknown."""
        tokens = tuple(token for part in parts if (token := self._find_token(part)))
        return tokens if len(tokens) == len(parts) else None

    def _split_word(self, text: str) -> Sentence:
        if self._is_open:
            return (text,)
        if tokens := self._find_tokens([text]) or self._find_tokens(text.split()):
            return tokens
        before, word, after = split_punctuation(text)
        if not word:
            return self.split_marks(before)
        # An abbreviation or an elision keeps its own marks: the period of "Mr.,".
        for start, end in product((1, 0)[not before :], (1, 0)[not after :]):
            split = len(before) - start
            if token := self._find_token(before[split:] + word + after[:end]):
                opening = self.split_marks(before[:split], "“")
                return (*opening, token, *self.split_marks(after[end:]))
        parts = self._split_unknown_word(word) if len(word) <= _MAX_SPLIT_LENGTH else (word,)
        return (*self.split_marks(before, "“"), *parts, *self.split_marks(after))

    def split_marks(self, marks: str, quote: str = "”") -> Sentence:
        """Return the known tokens in `marks`, longest first. A straight quote is like `quote`."""
        tokens, start = [], 0
        while start < len(marks):
            for end in range(min(start + _MAX_MARKS_PER_TOKEN, len(marks)), start, -1):
                run = marks[start:end]
                variants = [quote, *_MARK_VARIANTS[quote]] if run == '"' else []
                candidates = [run, *variants, *_MARK_VARIANTS.get(run, ())]
                if token := next(filter(None, map(self._find_token, candidates)), None):
                    tokens.append(token)
                    break
            start = end
        return tuple(tokens)

    def _split_unknown_word(self, word: str) -> Sentence:
        """Split `word` at a clitic, or at hyphens if all of its parts are known."""
        splits = list(_iter_clitic_splits(word))
        for split in splits:
            if tokens := self._find_tokens(split):
                return tokens
        for left, *middle, right in splits:
            if not middle and _ENCLITIC.fullmatch(right) and (clitic := self._find_token(right)):
                return (*self._get_tokens(left), clitic)
            if left.endswith(("'", "’")) and (clitic := self._find_token(left)):
                return (clitic, *self._get_tokens(right))
        if len(parts := _JOINER.split(word)) > 1:
            tokens = tuple(chain.from_iterable(map(self._get_tokens, parts)))
            if all(token in self.vocabulary for token in tokens):
                return tokens
        return (word,)


def _iter_clitic_splits(word: str) -> Iterator[Sentence]:
    """Yield the ways in which corpora split `word` at its last apostrophe, commonest first."""
    if index := _FUSED_WORDS.get(word.lower()):
        yield word[:index], word[index:]
    if (index := max(word.rfind("'"), word.rfind("’"))) < 0:
        return
    if index > 1 and word[index - 1 :].lower() in ("n't", "n’t"):
        yield word[: index - 1], word[index - 1 :]
    yield word[:index], word[index:]
    yield word[: index + 1], word[index + 1 :]
    yield word[:index], word[index], word[index + 1 :]
