"""Splitting lines into symbols, and into the chunks that a word model segments."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import regex

from inducta.data.aligned_lines import AlignedLines
from inducta.data.corpora.corpus import Sentence
from inducta.data.corpora.graphemes import Graphemes

_SYLLABIC_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Yi}ー]")
UNSPACED, PUNCTUATION = "unspaced", "punctuation"


class Chunk(NamedTuple):
    """Normalized `symbols` of one script. Only `UNSPACED` ones are segmented by the model."""

    symbols: Sentence
    script: str


class ChunkedText:
    """The `symbols` of each line as it is spelled, and its `chunks`.

    logographic : whether other scripts, digits and punctuation delimit chunks (default: detected).
    """

    def __init__(
        self, lines: AlignedLines, graphemes: Graphemes, logographic: bool | None = None
    ) -> None:
        self.lines, self.graphemes = lines, graphemes
        rows = lines.phones or (graphemes.split("".join(line)) for line in lines.symbols)
        self.symbols = list(map(list, rows))
        if logographic is None:
            counts = Counter(symbol for line in self.symbols for symbol in line)
            logograms = sum(counts[s] for s in counts if _classify_script(s) == UNSPACED)
            logographic = 3 * logograms > counts.total()
        self.logographic = logographic
        self.chunks = list(map(self.split_chunks, self.symbols))

    def split_chunks(self, symbols: Sequence[str]) -> list[Chunk]:
        """Return the chunks of one line."""
        runs = groupby(symbols, _classify_script) if self.logographic else [(UNSPACED, symbols)]
        chunks = (Chunk(self.graphemes.normalize_graphemes(run), script) for script, run in runs)
        return [chunk for chunk in chunks if chunk.symbols]

    def iter_unspaced(self) -> Iterator[tuple[Sentence, int]]:
        """Yield each chunk that the model segments, with the frequency of its line."""
        for chunks, frequency in zip(self.chunks, self.lines.frequencies, strict=True):
            yield from ((symbols, frequency) for symbols, script in chunks if script == UNSPACED)


def _classify_script(symbol: str) -> str:
    if _SYLLABIC_SCRIPT.match(symbol):
        return UNSPACED
    return "digits" if symbol[0].isdigit() else "letters" if symbol[0].isalpha() else PUNCTUATION
