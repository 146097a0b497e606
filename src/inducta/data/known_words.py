"""Reading what is known about the words of a text: segmented lines, and dictionaries."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from inducta.core.protocols import CorpusLike, PathLike
from inducta.data.aligned_lines import as_aligned_lines
from inducta.data.corpora.corpus import Sentence, as_sentence
from inducta.data.field_documents import open_input
from inducta.data.fieldwork.document import TierOptions
from inducta.data.fieldwork.interlinear import HYPHENS
from inducta.data.word_lists import read_words


class KnownWords(NamedTuple):
    """Correctly segmented `lines`, and the words of a `lexicon`."""

    lines: tuple[Sentence, ...] = ()
    lexicon: tuple[str, ...] = ()


def as_known_words(
    known: KnownWords | CorpusLike | None,
    lexicon: PathLike | Iterable[str] | None = None,
    *,
    tier: str | None = None,
    encoding: str | None = None,
) -> KnownWords:
    """Read the segmented lines `known`, from `tier` if they have tiers, and the `lexicon`."""
    lines, words = _read_lines(known, TierOptions(tier, encoding=encoding))
    if isinstance(lexicon, str | os.PathLike):
        lexicon = read_words(lexicon, encoding=encoding).entries
    listed = (word for entry in (*words, *(lexicon or ())) for word in as_sentence(entry))
    free_forms = dict.fromkeys(word for word in listed if word == word.strip(HYPHENS))
    return KnownWords(tuple(filter(None, lines)), tuple(free_forms))


def _read_lines(known: KnownWords | CorpusLike | None, options: TierOptions) -> KnownWords:
    if known is None or isinstance(known, KnownWords):
        return known or KnownWords()
    if not isinstance(known, str | os.PathLike):
        return KnownWords(tuple(as_aligned_lines(known).symbols))
    if not (documents := open_input(known, options).documents):
        lines = as_aligned_lines(known, tier=options.tier, encoding=options.encoding)
        return KnownWords(tuple(lines.symbols))
    passages = documents.passages
    if documents.documents[0].is_lexicon:
        return KnownWords(lexicon=tuple(word for passage in passages for word in passage.words))
    tokenized = [passage for passage in passages if passage.is_tokenized]
    return KnownWords(tuple(passage.words for passage in tokenized or passages))
