"""Reading a corpus: open, decode, detect the format, parse, select and tokenize."""

import os
from dataclasses import replace
from typing import Any, TypedDict, Unpack

from inducta.core.errors import InductaError, check_choice
from inducta.core.option_types import CorpusFormat, TokenType
from inducta.core.protocols import CorpusLike, PathLike
from inducta.data.corpora.corpus import Corpus
from inducta.data.corpora.formats.python_values import parse_values
from inducta.data.corpora.formats.registry import FORMATS, detect_format
from inducta.data.corpora.records import ParserInput, ReadStatistics
from inducta.data.corpora.source import decode_source, open_source
from inducta.data.corpora.speaker_filter import Ages, Speakers, select_utterances
from inducta.data.corpora.tokenization import TokenOptions, tokenize_corpus
from inducta.data.word_classes.inventory import ClassInventory


class ReadOptions(TypedDict, total=False):
    """The keyword parameters of `read_corpus`."""

    tokens: TokenType | None
    speakers: Speakers | None
    ages: Ages | None
    mapping: PathLike | None
    filters: bool
    column: str | None
    format: CorpusFormat | None
    encoding: str | None
    prefer_tags: bool
    tier: str | None
    keep_rows: bool
    class_count: int | None
    classes_from: Corpus | PathLike | None


def _get_classes(corpus: Corpus | None) -> ClassInventory | None:
    if corpus is not None and corpus.classes is None:
        cause = f'classes_from must have the tokens "classes", got "{corpus.tokens}"'
        raise InductaError(cause, file=corpus.name)
    return None if corpus is None else corpus.classes


def read_corpus(
    source: PathLike,
    *,
    tokens: TokenType | None = None,
    speakers: Speakers | None = None,
    ages: Ages | None = None,
    mapping: PathLike | None = None,
    filters: bool = True,
    column: str | None = None,
    format: CorpusFormat | None = None,
    encoding: str | None = None,
    prefer_tags: bool = False,
    tier: str | None = None,
    keep_rows: bool = False,
    class_count: int | None = None,
    classes_from: Corpus | PathLike | None = None,
) -> Corpus:
    """Read a corpus from text, CHAT, CoNLL-U, bracketed trees or a spreadsheet.

    source : a file, directory or zip archive; `-` for standard input; or `example:NAME`.
    tokens : the unit that counts as one symbol (default: words, or categories with `mapping`).
    speakers : speaker codes, roles, `adults` (the default for CHAT), `children` or `all`.
    ages : an inclusive range of the child's age, as `"2;6-3;0"` or in months as `(30, 36)`.
    mapping : a table from tags to categories, which replaces the built-in English table.
    filters : with English categories, clean the utterances and drop the complex ones.
    column : the header of the spreadsheet column that contains the sentences.
    format : the format of `source` (default: detected).
    encoding : the text encoding of `source` (default: UTF-8, or UTF-16 with a byte-order mark).
    prefer_tags : make the default `tokens` categories for tagged English, and tags for any other
        tagged corpus.
    tier : the tier to read, such as `pho` in CHAT (default: the main tier).
    keep_rows : keep blank rows, unreadable rows and rows with a count of 0, as utterances of
        frequency 0, and keep a spreadsheet's other columns.
    class_count : with `tokens="classes"`, the number of word classes to induce (default: 40).
    classes_from : use the word classes of this corpus, and add new words to them. A path is read
        with the same `class_count`, `speakers`, `column`, `encoding` and `tier`.
    """
    if format is not None:
        check_choice("format", format, FORMATS)
    if isinstance(classes_from, str | os.PathLike):
        classes_from = read_corpus(
            classes_from,
            tokens="classes",
            speakers=speakers,
            column=column,
            encoding=encoding,
            tier=tier,
            class_count=class_count,
        )
    classes, statistics = _get_classes(classes_from), ReadStatistics()

    opened = open_source(source, format or ("sheet" if column is not None else None), encoding)
    statistics.record_skipped_files(opened.name, opened.skipped)
    files = decode_source(opened)
    detected = detect_format(files, opened.format)
    if tier is not None and not detected.has_tiers:
        cause = f"the {detected.name} format has no tiers, got tier={tier!r}"
        raise InductaError(cause, file=opened.name, remedy="Omit --tier")
    needs_tags = prefer_tags or tokens not in (None, "words", "chars")
    needs_tags |= any(option is not None for option in (mapping, class_count, classes))
    parsed = detected.parse(ParserInput(files, statistics, column, tier, keep_rows, needs_tags))
    selected = select_utterances(
        opened.name, parsed, speakers, ages, detected.default_speakers, statistics
    )
    token_options = TokenOptions(tokens, mapping, filters, prefer_tags, class_count, classes)
    corpus = tokenize_corpus(opened.name, selected, token_options, statistics)

    if corpus.is_blank:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in corpus.dropped.items())
        cause = f"every utterance was dropped ({reasons})" if reasons else "there are no sentences"
        raise InductaError(cause, file=opened.name)
    return replace(corpus, format=detected.name, note=opened.note)


def as_corpus(data: CorpusLike, **options: Unpack[ReadOptions]) -> Corpus:
    """Convert `data` to a `Corpus`, with the options of `read_corpus`.

    data : a `Corpus`, which is returned unchanged; a path; or strings, token lists or trees, or a
        mapping from these to counts. Empty sentences are kept, and trees are not pruned.
    """
    if isinstance(data, Corpus):
        return data
    if isinstance(data, str | os.PathLike):
        return read_corpus(data, **options)
    specified: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    if invalid := [name for name in specified if name not in TokenOptions._fields]:
        raise InductaError(f"{invalid[0]} applies only to a path, got {specified[invalid[0]]!r}")
    if (source := specified.get("classes_from")) is not None:
        training = as_corpus(source, tokens="classes", class_count=specified.get("class_count"))
        specified["classes_from"] = _get_classes(training)
    token_options = TokenOptions(**specified)
    return tokenize_corpus("corpus", parse_values(data), token_options, ReadStatistics())
