"""Formatting a corpus as text or as table rows that read back as the same sentences."""

from inducta.core.errors import InductaError
from inducta.data.corpora.corpus import Corpus
from inducta.data.corpora.formats.counts import may_have_counts
from inducta.data.corpora.formats.registry import detect_text_format
from inducta.data.spreadsheets.writer import Cell
from inducta.storage.text_decoding import MAX_LINE_CHARACTERS

MAX_LINES = 100_000_000


def format_corpus(corpus: Corpus, *, counts: bool = False) -> str:
    """Return one sentence per line, or with `counts` each distinct one, a tab and its count."""
    if counts:
        return "".join(f"{' '.join(symbols)}\t{count}\n" for symbols, count in corpus.types.items())
    if corpus.kept > MAX_LINES:
        cause = f"the output has {corpus.kept:,} lines, and the limit is {MAX_LINES:,}"
        raise InductaError(cause, remedy="Write each sentence once with --counts")
    # An explicit count of 1 keeps a sentence from being read as a blank line or another format.
    text = "".join(
        f"{' '.join(row.symbols) or '\t1'}\n" * row.frequency for row in corpus.utterances
    )
    first_lines = text[:MAX_LINE_CHARACTERS].split("\n", 2)[:2]
    is_plain = detect_text_format(text) == "text" and not may_have_counts(first_lines)
    return text if is_plain else text.replace("\n", "\t1\n", 1)


def tabulate_corpus(corpus: Corpus, *, counts: bool = False) -> list[list[Cell]]:
    """Return a header and one row per utterance, or with `counts` one per distinct sentence."""
    utterances = ((utterance.symbols, utterance.frequency) for utterance in corpus.utterances)
    pairs = corpus.types.items() if counts else utterances
    rows: list[list[Cell]] = [[" ".join(symbols), count] for symbols, count in pairs]
    return [["sentence", "count"], *rows]
