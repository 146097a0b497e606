"""The tokenize stage: converting utterances to words, morphemes, tags, classes or characters."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

import regex

from inducta.core.errors import InductaError, check_choice, check_range
from inducta.core.option_types import TokenType
from inducta.core.protocols import PathLike
from inducta.data.corpora import utterance_filters
from inducta.data.corpora.categories import OMITTED, CategoryMapping
from inducta.data.corpora.corpus import Corpus, Utterance
from inducta.data.corpora.records import LineRecords, RawUtterance, ReadStatistics, Word
from inducta.data.word_classes.inventory import ClassInventory
lazy from inducta.data.word_classes.assignment import TaggedSentence, assign_classes

DEFAULT_CLASS_COUNT, MAX_CLASS_COUNT = 40, 1_000
_GRAPHEME = regex.compile(r"\X")
_SAMPLE_UTTERANCE_COUNT = 2000
# Frequent in English, and rare as words of other languages.
_ENGLISH_WORDS = {
    *("the", "you", "it", "that", "this", "what", "and", "with", "they", "she", "not", "n't"),
    *("your", "does", "there", "would", "where", "which", "from", "were", "his"),
}


class TokenOptions(NamedTuple):
    """The options of `read_corpus` that control tokenization."""

    tokens: TokenType | None = None
    mapping: PathLike | None = None
    filters: bool = True
    prefer_tags: bool = False
    class_count: int | None = None
    classes_from: ClassInventory | None = None


def tokenize_corpus(
    name: str, records: Sequence[RawUtterance], options: TokenOptions, statistics: ReadStatistics
) -> Corpus:
    """Tokenize `records`, and return them with `statistics` as the corpus `name`."""
    tokens = _get_default_tokens(records, options) if options.tokens is None else options.tokens
    _check_tokens(name, records, tokens, options.mapping)
    _check_class_options(tokens, options)
    utterances: Sequence[Utterance]
    classes = None
    if tokens == "words" and isinstance(records, LineRecords):
        utterances = records.utterances
    elif tokens == "classes":
        utterances, classes = _classify_records(records, options, statistics)
    elif tokens == "categories":
        utterances = tuple(_categorize_records(records, options, statistics))
    else:
        utterances = tuple(_split_records(records, tokens, statistics))
    return Corpus(
        utterances,
        name,
        tokens,
        dropped=dict(statistics.dropped.most_common()),
        removed=dict(statistics.removed.most_common()),
        speakers=dict(statistics.speakers.most_common()),
        other_speakers=dict(statistics.other_speakers.most_common()),
        notices=tuple(statistics.notices),
        classes=classes,
    )


def _get_default_tokens(records: Sequence[RawUtterance], options: TokenOptions) -> TokenType:
    if options.mapping is not None:
        return "categories"
    if options.class_count is not None or options.classes_from is not None:
        return "classes"
    if not (options.prefer_tags and _is_tagged(records)):
        return "words"
    return "categories" if _is_tagged_english(records) else "tags"


def _check_tokens(
    name: str, records: Sequence[RawUtterance], tokens: TokenType, mapping: PathLike | None
) -> None:
    check_choice("tokens", tokens, get_args(TokenType))
    if mapping is not None and tokens != "categories":
        cause = f'tokens must be "categories" with a mapping, got "{tokens}"'
        raise InductaError(cause, remedy="Omit --tokens")
    if tokens not in ("tags", "categories") or not records:
        return
    if not any(record.tagged or record.tag_error for record in records):
        cause = f'tokens is "{tokens}", but this corpus is not tagged'
        raise InductaError(cause, file=name, remedy="Use --tokens words to read symbols as written")
    if tokens == "categories" and mapping is None and not _is_tagged_english(records):
        cause = "the built-in categories are for English with MOR, UD or Penn tags"
        raise InductaError(cause, file=name, remedy="Use --tokens tags, or pass a --mapping table")


def _check_class_options(tokens: TokenType, options: TokenOptions) -> None:
    for name in ("class_count", "classes_from"):
        if getattr(options, name) is not None and tokens != "classes":
            cause = f'tokens must be "classes" with {name}, got "{tokens}"'
            raise InductaError(cause, remedy="Omit --tokens")
    if options.class_count is not None:
        check_range("class_count", options.class_count, 1, MAX_CLASS_COUNT)


def _is_tagged(records: Sequence[RawUtterance]) -> bool:
    """Return whether at least half of `records` have tags, even misaligned ones."""
    return 0 < len(records) <= 2 * sum(bool(r.tagged or r.tag_error) for r in records)


def _is_tagged_english(records: Sequence[RawUtterance]) -> bool:
    """Return whether the built-in mapping and filters apply to `records`.

    A declared language takes precedence. Otherwise at least 5% of the words must be frequent
    English words, and the mapping must cover at least 90% of the tagged words.
    """
    declared = [record.is_english for record in records if record.is_english is not None]
    if declared:
        return 2 * sum(declared) > len(declared)
    sample = records[:: len(records) // _SAMPLE_UTTERANCE_COUNT + 1]
    words = [word.lower() for record in sample for word in record.words]
    if 20 * sum(word in _ENGLISH_WORDS for word in words) < len(words):
        return False
    english = CategoryMapping()
    categories = [label for record in sample for label in english.categorize_words(record.tagged)]
    return 10 * categories.count(None) <= len(categories)


def _split_records(
    records: Sequence[RawUtterance], tokens: TokenType, statistics: ReadStatistics
) -> Iterator[Utterance]:
    """Yield `records` as words, morphemes, tags or characters."""
    needs_tags = tokens == "tags" or (tokens == "morphemes" and _is_tagged(records))
    for record in records:
        if needs_tags and record.words and not record.tagged:
            _drop_untagged(record, statistics)
        elif tokens == "words":
            statistics.record_removed_tokens(record.removed)
            yield Utterance(
                *(record.words, record.frequency, None, record.age, record.tree, None, record.row),
                *(record.pauses, record.arcs),
            )
        else:
            yield _build_utterance(record, _split_record(record, tokens), statistics)


def _drop_untagged(record: RawUtterance, statistics: ReadStatistics) -> None:
    if record.tag_error:
        statistics.record_malformed(*record.tag_error)
    else:
        statistics.dropped["no tags"] += record.frequency


def _split_record(record: RawUtterance, tokens: TokenType) -> list[tuple[str, str]]:
    """Return the (symbol, surface form) pairs of `record`."""
    if tokens == "tags":
        return [(word.tag, word.form) for word in record.tagged]
    if tokens == "chars" and record.row and record.row.phones:
        return [(phone, phone) for phone in record.row.phones]
    if tokens == "chars":
        return [(char, char) for word in record.words for char in _GRAPHEME.findall(word)]
    if record.tagged and record.tree is None:
        return [(morpheme, morpheme) for word in record.tagged for morpheme in word.morphemes]
    return [(part, part) for word in record.words for part in re.findall("[^-=]+", word) or [word]]


def _classify_records(
    records: Sequence[RawUtterance], options: TokenOptions, statistics: ReadStatistics
) -> tuple[tuple[Utterance, ...], ClassInventory]:
    """Return `records` as induced word classes, and those classes."""
    sentences = [TaggedSentence(r.words, r.frequency, _align_tags(r)) for r in records]
    class_count = options.class_count or DEFAULT_CLASS_COUNT
    names, classes = assign_classes(sentences, class_count, options.classes_from)
    utterances = (
        _build_utterance(record, [(names[word], word) for word in record.words], statistics)
        for record in records
    )
    return tuple(utterances), classes


def _align_tags(record: RawUtterance) -> list[str]:
    """Return one tag per word of `record`, or none. A word with clitics has its host's tag."""
    tagged = record.tagged
    if len(tagged) != len(record.words):
        tagged = tuple(word for word in tagged if not word.is_clitic)
    return [word.tag for word in tagged] if len(tagged) == len(record.words) else []


def _categorize_records(
    records: Sequence[RawUtterance], options: TokenOptions, statistics: ReadStatistics
) -> Iterator[Utterance]:
    """Yield `records` as categories. The filters use the built-in ones, whatever the mapping."""
    use_filters = options.filters and _is_tagged_english(records)
    english = CategoryMapping()
    custom = None if options.mapping is None else CategoryMapping(options.mapping)
    needs_english = use_filters or custom is None
    if use_filters and not any(word.relation for record in records for word in record.tagged):
        statistics.notices.append(
            "The corpus has no grammatical relations, so the filters miss most complex sentences."
        )
    for record in records:
        if not record.frequency:
            yield _build_utterance(record, [], statistics)
            continue
        if not (words := record.tagged):
            _drop_untagged(record, statistics)
            continue
        categories = english.categorize_words(words) if needs_english else []
        removals: dict[int, str] = {}
        reason = "not in English" if record.is_english is False and needs_english else None
        if use_filters and not reason:
            pairs = list(map(utterance_filters.CategorizedWord, words, categories, strict=True))
            removals = utterance_filters.find_removals(pairs)
            remaining = [pair for index, pair in enumerate(pairs) if index not in removals]
            reason = record.defect or utterance_filters.find_complex_construction(remaining)
        if custom is not None:
            categories = custom.categorize_words(words)
        if reason := reason or _find_mapping_failure(words, categories, removals):
            statistics.dropped[reason] += record.frequency
        else:
            symbols = _align_categories(words, categories, removals, statistics)
            yield _build_utterance(record, symbols, statistics)


def _find_mapping_failure(
    words: Sequence[Word], categories: Sequence[str | None], removals: dict[int, str]
) -> str | None:
    """Return the reason to drop an utterance with an unmapped word, or with no symbols."""
    kept = [i for i, category in enumerate(categories) if category != OMITTED and i not in removals]
    for index in kept:
        if categories[index] is None:
            return f"no category for the tag {words[index].tag}"
    return None if kept else "only words that are left out"


def _align_categories(
    words: Sequence[Word],
    categories: Sequence[str | None],
    removals: dict[int, str],
    statistics: ReadStatistics,
) -> list[tuple[str, str]]:
    """Return (category, surface form) pairs. A form includes its compound and omitted clitics."""
    pairs: list[tuple[str, str]] = []
    compound = ""
    is_host_kept = False
    for index, (word, category) in enumerate(zip(words, categories, strict=True)):
        reason = removals.get(index) or ("left out by the mapping" if category == OMITTED else None)
        if reason is None:
            pairs.append((str(category), compound + word.form))
        else:
            statistics.removed[reason] += 1
            if word.is_clitic and is_host_kept:
                pairs[-1] = pairs[-1][0], pairs[-1][1] + word.form
        compound = f"{compound}{word.form} " if reason == utterance_filters.COMPOUND else ""
        is_host_kept = reason is None
    return pairs


def _build_utterance(
    record: RawUtterance, pairs: Sequence[tuple[str, str]], statistics: ReadStatistics
) -> Utterance:
    statistics.record_removed_tokens(record.removed)
    symbols, forms = zip(*pairs, strict=True) if pairs else ((), ())
    words, text = None if forms == symbols else forms, " ".join(record.words)
    aligned = (record.pauses, record.arcs) if forms == record.words else ((), ())
    return Utterance(
        symbols, record.frequency, words, record.age, record.tree, text, record.row, *aligned
    )
