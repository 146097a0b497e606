"""`segment`: word segmentation of text without spaces."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import ClassVar, NamedTuple, Unpack

import numpy as np

from inducta.adaptor.fitting import check_corpus_size
from inducta.adaptor.grammar import AdaptorGrammar
from inducta.adaptor.inference.options import Budget, InferenceKeywords, parse_options
from inducta.adaptor.result import AdaptorResult
from inducta.adaptor.segmentation import builtin_grammars, levels
from inducta.adaptor.segmentation.base import (
    UnitModel,
    cover_symbols,
    mark_units,
    resolve_model,
    split_at_marks,
)
from inducta.adaptor.segmentation.chunks import PUNCTUATION, UNSPACED, ChunkedText
from inducta.adaptor.segmentation.crf.batch import POSITIONS
from inducta.adaptor.segmentation.crf.prior import WORDS
from inducta.adaptor.segmentation.sampled_corpus import SampledCorpus
from inducta.adaptor.segmentation.vowels import VOWEL, classify_letter, find_vowels
from inducta.core.array_types import Floats, Ints
from inducta.core.errors import InductaError, check_choice
from inducta.core.protocols import CorpusLike, PathLike
from inducta.core.provenance import Provenance, compute_sha256
from inducta.core.result import JsonObject
from inducta.data.aligned_lines import AlignedLines, as_aligned_lines
from inducta.data.corpora.corpus import Sentence, as_sentence
from inducta.data.corpora.graphemes import Graphemes
from inducta.data.field_documents import open_input
from inducta.data.fieldwork.document import TierOptions
from inducta.data.known_words import KnownWords, as_known_words
from inducta.execution.configuration import configure_run
from inducta.stats.mcmc_diagnostics import SamplerDiagnostics

_SYLLABLE_MODEL = "function-words"
_BUDGET = Budget(0.16)
"""That of the default model, whose boundary model gains little from more."""
_MIN_VOWEL_FRACTION = 0.15
"""The fraction of known vowel letters from which `auto` selects a syllable model."""


class UncertainBoundary(NamedTuple):
    """A position with a boundary probability near 0.5, and the text before and after it."""

    line: int
    before: str
    after: str
    prob: float


@dataclass(frozen=True, repr=False)
class Segmenter(UnitModel):
    """A trained word segmentation model.

    In `logographic` text, each punctuation mark and each run of other scripts or digits is a word.
    """

    kind: ClassVar[str] = "segmenter"
    level_patterns: ClassVar[levels.LevelPatterns] = levels.WORD_LEVELS
    logographic: bool = False
    vowels: Sequence[str] = ()

    def segment(self, text: CorpusLike | AlignedLines, *, seed: int = 0) -> Segmentation:
        """Segment new `text`, which may contain symbols that did not occur in training."""
        chunked = ChunkedText(as_aligned_lines(text), self.graphemes, self.logographic)
        provenance = Provenance(compute_sha256(repr(chunked.symbols)), {"model": self.name}, seed)
        return _segment_chunks(chunked, self, None, provenance)


@dataclass(frozen=True)
class Segmentation(AdaptorResult):
    """The words of each line. `run` is None if the model was already trained."""

    utterances: list[Sentence]
    symbols: list[list[str]] = field(repr=False)
    """The graphemes of each line."""
    boundary_probs: list[Floats] = field(repr=False)
    """For each line, the probability of a boundary between each symbol and the next."""
    times: list[int] = field(repr=False)
    underived: int
    """The number of chunks that the grammar cannot derive. Each is output as one word."""
    model: Segmenter
    run: SamplerDiagnostics | None
    provenance: Provenance
    errors: Mapping[int, str] = field(default_factory=dict)
    """The reason that a line was not segmented, by its index."""

    @property
    def advice(self) -> str:
        """The number of errors that the probabilities imply, and how to reduce it."""
        probs = np.concatenate([[], *self.boundary_probs])
        word_count = max(sum(map(len, self.utterances)), 1)
        rate = 100 * np.minimum(probs, 1 - probs).sum() / word_count
        text = f"Expect about {rate:.0f} wrong or missing boundaries per 100 words."
        if not (numbers := sorted(boundary.line for boundary in self.least_certain(5))):
            return text
        lines = ", ".join(map(str, numbers))
        return (
            f"{text} To reduce that, correct some lines, such as {lines}, and pass them as --known."
        )

    def save_document(
        self,
        source: PathLike,
        path: PathLike,
        *,
        tier: str | None = None,
        encoding: str | None = None,
    ) -> list[str]:
        """Copy the segmented field file `source` to `path`, with a new tier. Return notices."""
        if not (documents := open_input(source, TierOptions(tier, encoding=encoding)).documents):
            raise InductaError("source must be a file with tiers, such as ELAN's", file=source)
        return documents.write_words(path, self.utterances)

    @cached_property
    def lexicon(self) -> Counter[str]:
        """The frequency of each word, most frequent first."""
        counts: Counter[str] = Counter()
        for words, times in zip(self.utterances, self.times, strict=True):
            for word in words:
                counts[word] += times
        return Counter(dict((+counts).most_common()))

    def least_certain(self, n: int = 20, context: int = 12) -> list[UncertainBoundary]:
        """Return the `n` boundaries with probability nearest 0.5, with `context` symbols per side.

        There is at most one for each line, and one for each pair of adjacent words.
        """
        boundaries: dict[Sentence, UncertainBoundary] = {}
        for index, probs in enumerate(self.boundary_probs):
            if len(probs) and 0 < probs[gap := int(np.abs(probs - 0.5).argmin())] < 1:
                spaced = [
                    symbol + " " * int(p > 0.5)
                    for symbol, p in zip(self.symbols[index], [*probs, 0], strict=True)
                ]
                before = "".join(spaced[max(gap + 1 - context, 0) : gap + 1]).strip()
                after = "".join(spaced[gap + 1 : gap + 1 + context]).strip()
                pair = before.split()[-1], after.split()[0]
                before = "…" * (gap + 1 > context) + before
                after += "…" * (gap + 1 + context < len(spaced))
                boundary = UncertainBoundary(index + 1, before, after, float(probs[gap]))
                boundaries.setdefault(pair, boundary)
        return sorted(boundaries.values(), key=lambda boundary: abs(boundary.prob - 0.5))[:n]

    def to_json(self) -> JsonObject:
        """Return the words, boundary probabilities and lexicon as JSON-serializable values."""
        return {
            "utterances": self.utterances,
            "boundary_probs": [probs.round(4).tolist() for probs in self.boundary_probs],
            "lexicon": dict(self.lexicon),
            "model": self.model.name,
            "vowels": self.model.vowels,
            "underived": self.underived,
            "errors": [{"line": index + 1, "error": cause} for index, cause in self.errors.items()],
        } | super().to_json()

    def __str__(self) -> str:
        return "\n".join(" ".join(words) for words in self.utterances)

    def __repr__(self) -> str:
        return f"Segmentation({len(self.utterances):,} lines, {len(self.lexicon):,} distinct words)"


def _segment_chunks(
    text: ChunkedText, model: Segmenter, run: SamplerDiagnostics | None, provenance: Provenance
) -> Segmentation:
    """Put a boundary wherever it is more likely than not. An overlong chunk stays whole."""
    samples = model.sample_levels(
        (chunk for chunk, _ in text.iter_unspaced()), provenance.seed or 0
    )
    predictions = model.boundary_model.predict(samples, count=0)
    utterances, boundary_probs, errors, underived = [], [], {}, 0
    for index, (line, chunks) in enumerate(zip(text.symbols, text.chunks, strict=True)):
        parts = [np.zeros(0)]
        for symbols, script in chunks:
            if script == UNSPACED and symbols in predictions:
                parts.append(predictions[symbols].boundary_probs)
                continue
            parts.append(np.append(1.0, np.full(len(symbols) - 1, script == PUNCTUATION)))
            if script == UNSPACED and (
                cause := model.adaptor.parser.find_length_error(len(symbols))
            ):
                errors[index] = cause
            else:
                underived += script == UNSPACED
        probs = np.concatenate(parts)
        utterances.append(split_at_marks(line, probs > 0.5))
        boundary_probs.append(probs[1:])
    lines = text.lines.mark_rows(errors)
    counts = lines.frequencies, underived
    return Segmentation(
        utterances, text.symbols, boundary_probs, *counts, model, run, provenance, lines.errors
    )


def _encode_known_words(
    known: KnownWords, text: ChunkedText
) -> tuple[dict[Sentence, Ints], dict[Sentence, Sequence[int]]]:
    """Return the marks of each chunk of the `known` lines, and the symbols of each listed word."""
    alphabet, marks_by_chunk = text.graphemes, {}
    if phones := text.lines.phones:
        alphabet = Graphemes(sorted({phone for line in phones for phone in line}))
    symbols_by_text = {"".join(symbols): symbols for symbols in text.symbols}
    for words in known.lines:
        line = symbols_by_text.get(joined := "".join(words)) or alphabet.split(joined)
        marks, start = mark_units(line, words), 0
        for symbols, script in text.split_chunks(line):
            if script == UNSPACED:
                marks[start] = 1
                marks_by_chunk[symbols] = marks[start : start + len(symbols)]
            start += len(symbols)
    entries = (text.graphemes.normalize_graphemes(alphabet.split(word)) for word in known.lexicon)
    return marks_by_chunk, dict.fromkeys(entries, tuple(POSITIONS))


def _select_grammar(
    text: ChunkedText, model: str | AdaptorGrammar, vowels: Sequence[str] | None
) -> tuple[str, AdaptorGrammar, list[str]]:
    """Return the name, grammar and vowels of `model`, resolving `auto`. Classes remain open."""
    counts = Counter(symbol for chunk, _ in text.iter_unspaced() for symbol in chunk)
    if not counts:
        raise InductaError("there is no text to learn from", file=text.lines.name)
    if model == "auto":
        has_vowels = vowels is not None or (_is_alphabetic(counts) and not text.logographic)
        vowel_list = _resolve_vowels(text, counts, vowels) if has_vowels else []
        syllabic = 0 < len(vowel_list) < len(counts)
        name = _SYLLABLE_MODEL if syllabic else "colloc"
        return *builtin_grammars.resolve_grammar(name), vowel_list if syllabic else []
    name, grammar = builtin_grammars.resolve_grammar(model)
    if builtin_grammars.needs_vowels(grammar):
        return name, grammar, _resolve_vowels(text, counts, vowels)
    if vowels is not None:
        raise InductaError(f"the {name} model does not use vowels", remedy="Omit --vowels")
    return name, grammar, []


def _resolve_vowels(
    text: ChunkedText, symbols: Iterable[str], requested: Sequence[str] | None
) -> list[str]:
    if requested is None:
        return find_vowels([chunk for chunk, _ in text.iter_unspaced()])
    vowels = [s for s in sorted(symbols) if s in requested or s.lstrip("ˈˌ")[:1] in requested]
    if not vowels:
        cause = f"none of the vowels {' '.join(requested)} is in the text"
        raise InductaError(cause, file=text.lines.name)
    return vowels


def _is_alphabetic(counts: Counter[str]) -> bool:
    vowel_count = sum(count for symbol, count in counts.items() if classify_letter(symbol) == VOWEL)
    return vowel_count >= _MIN_VOWEL_FRACTION * counts.total()


def _parse_vowels(vowels: str | Iterable[str] | None, graphemes: Graphemes) -> list[str] | None:
    if vowels is None:
        return None
    parts = [vowels] if isinstance(vowels, str) else list(vowels)
    words = (word for part in parts for word in as_sentence(part))
    return [
        symbol for word in words for symbol in graphemes.normalize_graphemes(graphemes.split(word))
    ]


def word_grammar(
    text: CorpusLike | AlignedLines,
    *,
    model: str = "auto",
    vowels: str | Iterable[str] | None = None,
    graphemes: Graphemes | PathLike | Iterable[str] | None = None,
) -> str:
    """Return the grammar that `segment` would use for `text`, to edit and pass as `model`."""
    check_choice("model", model, ["auto", *builtin_grammars.WORD_MODELS])
    alphabet = Graphemes.from_source(graphemes)
    chunked = ChunkedText(as_aligned_lines(text), alphabet)
    name, _, vowel_list = _select_grammar(chunked, model, _parse_vowels(vowels, alphabet))
    symbols = chain.from_iterable(chunk for chunk, _ in chunked.iter_unspaced())
    return builtin_grammars.format_grammar(name, symbols, vowel_list)


def segment(
    text: CorpusLike | AlignedLines,
    *,
    model: Segmenter | AdaptorGrammar | PathLike = "auto",
    vowels: str | Iterable[str] | None = None,
    graphemes: Graphemes | PathLike | Iterable[str] | None = None,
    known: KnownWords | CorpusLike | None = None,
    lexicon: PathLike | Iterable[str] | None = None,
    **options: Unpack[InferenceKeywords],
) -> Segmentation:
    """Segment each line of `text` into words. Existing spaces are ignored.

    text : a path, or a list of lines.
    model : `auto`, `pcfg`, `unigram`, `colloc`, `colloc3-syllable` or `function-words`; a grammar
        whose words are the nonterminals named Word or ...Word, and which may leave Symbol, Vowel
        and Consonant to be filled from the text; or a trained `Segmenter`. Any `known` and
        `lexicon` replace those that it was trained with.
    vowels : the vowels, for models with syllables. By default they are inferred from the text.
    graphemes : sequences such as ng that are one symbol, or the path of a list of them.
    known : correctly segmented lines to learn from, or their path. They need not be in `text`.
    lexicon : words that are known to exist, or the path of a word list or a dictionary.
    options : the fields of `Inference`, such as `effort`, `sweeps`, `method` and `seed`.
    """
    settings, alphabet = parse_options(options), Graphemes.from_source(graphemes)
    resolved = resolve_model(model, Segmenter, ["auto", *builtin_grammars.WORD_MODELS])
    known_words = as_known_words(known, lexicon)
    if isinstance(resolved, Segmenter):
        if vowels is not None:
            cause = "vowels cannot be set for a trained model"
            raise InductaError(cause, remedy="Omit --vowels, or omit --model")
        if alphabet.listed not in ((), resolved.graphemes.listed):
            raise InductaError("graphemes differ from the model's", remedy="Omit --graphemes")
        if not any(known_words):
            return resolved.segment(text, seed=settings.seed)
    lines = as_aligned_lines(text)
    check_corpus_size(
        map(len, map("".join, lines.symbols)), lines.frequencies, "characters", lines.name
    )
    script = (
        (resolved.graphemes, resolved.logographic)
        if isinstance(resolved, Segmenter)
        else (alphabet, None)
    )
    chunked = ChunkedText(lines, *script)
    marks, dictionary = _encode_known_words(known_words, chunked)
    frequencies = Counter[Sentence]()
    for chunk, frequency in chunked.iter_unspaced():
        frequencies[chunk] += max(frequency, 1)
    chunks = [*frequencies, *sorted(marks.keys() - frequencies.keys())]
    if isinstance(resolved, Segmenter):
        sampled = SampledCorpus.from_model(resolved, chunks, settings.seed)
        vowel_list = list(resolved.vowels)
    else:
        name, grammar, vowel_list = _select_grammar(
            chunked, resolved, _parse_vowels(vowels, alphabet)
        )
        grammar = cover_symbols(grammar, chunks, vowel_list)
        levels.check_units(grammar, levels.WORD_LEVELS, "Word")
        sampled = SampledCorpus.from_grammar(
            grammar,
            chunks,
            levels.WORD_LEVELS,
            settings,
            name=name,
            default_budget=_BUDGET if (resolved, name) == ("auto", _SYLLABLE_MODEL) else None,
            file=lines.name,
            # Repeats favour caching a whole line, so `auto` samples each distinct line once.
            times=None if resolved == "auto" else [max(frequencies[chunk], 1) for chunk in chunks],
        )
    provenance = sampled.build_provenance(known_words if any(known_words) else None)
    with configure_run(provenance, settings.jobs):
        trained = Segmenter(
            sampled.adaptor,
            chunked.graphemes,
            sampled.name,
            chunked.logographic,
            vowel_list,
            boundary_model=sampled.fit_boundaries(WORDS, vowel_list, marks, dictionary),
        )
        return _segment_chunks(chunked, trained, sampled.run, provenance)
