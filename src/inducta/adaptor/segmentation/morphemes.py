"""`morphs`: splitting words into prefixes, stems and suffixes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import ClassVar, Self, Unpack

from inducta.adaptor.grammar import AdaptorGrammar
from inducta.adaptor.inference.options import Budget, InferenceKeywords, parse_options
from inducta.adaptor.result import AdaptorResult
from inducta.adaptor.segmentation import levels
from inducta.adaptor.segmentation.base import (
    UnitModel,
    cover_symbols,
    resolve_model,
    split_at_marks,
)
from inducta.adaptor.segmentation.builtin_grammars import (
    MORPH_MODELS,
    format_grammar,
    resolve_grammar,
)
from inducta.adaptor.segmentation.crf.model import Prediction
from inducta.adaptor.segmentation.crf.prior import MORPHS
from inducta.adaptor.segmentation.morphology import inventory
from inducta.adaptor.segmentation.morphology.analysis import WordAnalysis
from inducta.adaptor.segmentation.morphology.decoding import ANALYSIS_COUNT, Decoder, join_analyses
from inducta.adaptor.segmentation.morphology.normalization import (
    Normalizer,
    find_contrastive_capitals,
)
from inducta.adaptor.segmentation.morphology.sheet import build_rows
from inducta.adaptor.segmentation.morphology.stems import StemModel
from inducta.adaptor.segmentation.morphology.suggestions import suggest_words
from inducta.adaptor.segmentation.morphology.supervision import Supervision
from inducta.adaptor.segmentation.sampled_corpus import SampledCorpus
from inducta.adaptor.segmentation.vowels import find_vowels
from inducta.core.errors import InductaError, check_choice
from inducta.core.formatting import format_count
from inducta.core.protocols import CorpusLike, DataFrame, PathLike
from inducta.core.provenance import Provenance, compute_sha256
from inducta.core.result import JsonObject
from inducta.data.corpora.corpus import Sentence
from inducta.data.corpora.graphemes import Graphemes
from inducta.data.fieldwork.interlinear import LABELS, STEM, Analysis, Morpheme
from inducta.data.fieldwork.notation import is_spelled
from inducta.data.morph_analyses import AnalysesLike, Morph, as_affixes, as_analyses
from inducta.data.spreadsheets.writer import Cell, write_sheet
from inducta.data.word_lists import WordList, as_word_list
from inducta.execution.configuration import configure_run
from inducta.stats.mcmc_diagnostics import SamplerDiagnostics
from inducta.storage.model_archive import SerializedModel
from inducta.storage.validation import require_valid

DEFAULT_MODEL = "prefixes-stem-suffixes"
_BUDGET = Budget(0.2, subset_symbols=25_000)
"""That of the default model. Its boundary model gains little from longer chains, and more from
chains that differ in their words than from one long list."""
SEED_CUSTOMERS = 10
"""The number of customers that each user-supplied affix contributes."""
_SUGGESTION_COUNT = 50
_ADVISED_COUNT = 5

type WordsLike = WordList | CorpusLike | DataFrame
type SavedMorpheme = tuple[str, str | None, str, str]


@dataclass(frozen=True, repr=False)
class MorphAnalyser(UnitModel):
    """A trained morph model. `capitals` are the uppercase letters that are separate symbols."""

    kind: ClassVar[str] = "morph analyser"
    level_patterns: ClassVar[levels.LevelPatterns] = levels.MORPH_LEVELS
    capitals: str = ""
    known: Mapping[str, Sequence[Sequence[str]]] = field(default_factory=dict)
    """The form and label of each morph, for the words whose analyses were supplied."""
    supplied: Mapping[str, Sequence[SavedMorpheme]] = field(default_factory=dict)
    """For those words, each morph's form, and any label, gloss and underlying form supplied."""
    entries: Sequence[SavedMorpheme] = ()
    """The same for the morphemes of a supplied lexicon."""
    label_counts: Mapping[str, int] = field(default_factory=dict)
    """The counts that identify stems. Without any, labels are those of the grammar."""

    def analyse(
        self, words: WordsLike, *, column: str | None = None, tier: str | None = None, seed: int = 0
    ) -> Morphology:
        """Split `words`, which may be new and may contain letters that training did not."""
        word_list = as_word_list(words, column=column, tier=tier)
        provenance = Provenance(compute_sha256(repr(word_list.entries)), {"model": self.name}, seed)
        return Morphology(
            _analyze_entries(word_list, self, seed, {}), word_list, self, None, provenance
        )

    @classmethod
    def deserialize(cls, saved: SerializedModel) -> Self:
        """Validate `saved`, and invert `serialize`."""
        model = super().deserialize(saved)
        for word, analysis in _list_known_analyses(model).items():
            is_valid = is_spelled(word, analysis) and all(
                m.form and m.label in LABELS for m in analysis
            )
            require_valid(is_valid, f"known has an invalid analysis of {word!r}")
        require_valid(
            min(model.label_counts.values(), default=1) > 0, "label_counts is not positive"
        )
        require_valid(all(form for form, *_ in model.entries), "entries has an empty form")
        return model


@dataclass(frozen=True)
class Morphology(AdaptorResult):
    """The analysis of each entry, in order. `run` is None if the model was already trained."""

    analyses: list[WordAnalysis]
    source: WordList = field(repr=False)
    model: MorphAnalyser
    run: SamplerDiagnostics | None
    provenance: Provenance

    @cached_property
    def words(self) -> dict[str, WordAnalysis]:
        """The analysis of each distinct entry."""
        return {analysis.word: analysis for analysis in self.analyses if analysis.word}

    @cached_property
    def _normalized_analyses(self) -> list[Analysis]:
        """The distinct analyses in normalized spelling, most certain first."""
        normalize = Normalizer(self.model.graphemes, self.model.capitals).normalize_text
        ranked = sorted(self.words.values(), key=lambda analysis: -analysis.confidence)
        analyses = (_to_morphemes(analysis) for analysis in ranked if not analysis.error)
        return list(
            dict.fromkeys(tuple(m._replace(form=normalize(m.form)) for m in a) for a in analyses)
        )

    @cached_property
    def lexicon(self) -> Counter[Morph]:
        """The number of distinct words that contain each labelled morph, most frequent first."""
        morphs = ({Morph(m.form, m.label) for m in word} for word in self._normalized_analyses)
        return Counter(dict(Counter(sorted(chain.from_iterable(morphs))).most_common()))

    @cached_property
    def affixes(self) -> list[inventory.Affix]:
        """Each affix with its position, allomorphs, glosses and examples, most frequent first."""
        return inventory.list_affixes(self._list_single_words())

    @cached_property
    def paradigms(self) -> list[inventory.Paradigm]:
        """The stems that have several forms, grouped by the affixes that they take."""
        return inventory.list_paradigms(self._list_single_words())

    def _list_single_words(self) -> list[Analysis]:
        return [
            word for word in self._normalized_analyses if sum(m.label == STEM for m in word) == 1
        ]

    @property
    def errors(self) -> dict[int, str]:
        """The reason that an entry was not analysed, by its index."""
        return {index: a.error for index, a in enumerate(self.analyses) if a.error}

    @property
    def advice(self) -> str:
        """The accuracy that the confidences imply, and the words to check next."""
        confidences = [a.confidence for a in self.words.values() if not (a.known or a.error)]
        if not (words := [analysis.word for analysis in self.suggest_words(_ADVISED_COUNT)]):
            return "No analysis is left to check."
        accuracy, count = sum(confidences) / len(confidences), len(confidences)
        return (
            f"Expect about {accuracy:.0%} of the {format_count(count, 'unchecked word')} to be"
            " split exactly right. To raise that, correct some and pass them as --known."
            f" Start with: {', '.join(words)}."
        )

    def least_certain(self, n: int = 20) -> list[WordAnalysis]:
        """Return the `n` analyses with the lowest confidence."""
        uncertain = (analysis for analysis in self.words.values() if analysis.confidence < 1)
        return sorted(uncertain, key=lambda analysis: analysis.confidence)[:n]

    def suggest_words(self, n: int = _SUGGESTION_COUNT) -> list[WordAnalysis]:
        """Return the `n` analyses whose correction should improve the others most."""
        return suggest_words(list(self.words.values()), n)

    def rows(self) -> list[list[Cell]]:
        """Return a header, and each source row with its analysis replacing any earlier one."""
        supplied = {word: tuple(Morpheme(*m) for m in a) for word, a in self.model.supplied.items()}
        suggested = [analysis.word for analysis in self.suggest_words()]
        return build_rows(self.analyses, self.source.sheet, supplied, suggested)

    def save_sheet(self, path: PathLike) -> None:
        """Write `rows()` to `path` as .xlsx, .csv or TSV."""
        write_sheet(path, self.rows(), self.source.sheet.separator if self.source.sheet else None)

    def save_document(self, path: PathLike) -> list[str]:
        """Copy the field file of the words to `path`, with morphs as new tiers. Return notices."""
        if not self.source.documents:
            raise InductaError(
                "the words must be from a file with tiers, such as ELAN's", file=path
            )
        analyses = {word: _to_morphemes(analysis) for word, analysis in self.words.items()}
        return self.source.documents.write_morphs(path, lambda word: analyses.get(word, ()))

    def to_json(self) -> JsonObject:
        """Return the analyses and the morphology as JSON-serializable values."""
        return {
            "words": [analysis._asdict() for analysis in self.analyses],
            "lexicon": [morph._asdict() | {"words": n} for morph, n in self.lexicon.items()],
            "affixes": [affix._asdict() for affix in self.affixes],
            "paradigms": [paradigm._asdict() for paradigm in self.paradigms],
            "suggestions": [analysis.word for analysis in self.suggest_words()],
            "model": self.model.name,
        } | super().to_json()

    def __getitem__(self, word: str) -> WordAnalysis:
        return self.words[word]

    def __str__(self) -> str:
        return "\n".join(
            word and f"{word}\t{' '.join(morphs)}" for word, morphs, *_ in self.analyses
        )

    def __repr__(self) -> str:
        return f"Morphology({len(self.words):,} words, {len(self.lexicon):,} morphs)"


def _to_morphemes(analysis: WordAnalysis) -> Analysis:
    blanks = [""] * len(analysis.morphs)
    columns = analysis.labels, analysis.glosses or blanks, analysis.underlying or blanks
    return tuple(map(Morpheme, analysis.morphs, *columns, strict=True))


def _list_tokens(word_list: WordList) -> list[str]:
    return list(dict.fromkeys(token for entry in word_list.entries for token in entry.split()))


def _list_known_analyses(model: MorphAnalyser) -> dict[str, Analysis]:
    """Return the supplied analyses of `model`, with every label."""
    analyses = {}
    for word, pairs in model.known.items():
        supplied = model.supplied.get(word) or [("", None, "", "")] * len(pairs)
        parts = zip(pairs, supplied, strict=True)
        analyses[word] = tuple(Morpheme(form, label, *given[2:]) for (form, label), given in parts)
    return analyses


def _analyze_entries(
    word_list: WordList, model: MorphAnalyser, seed: int, predictions: Mapping[Sentence, Prediction]
) -> list[WordAnalysis]:
    """Return the analysis of each entry. A word that the grammar cannot derive stays whole.

    predictions : those of the boundary model that are already computed.
    """
    normalizer = Normalizer(model.graphemes, model.capitals)
    symbols_by_token = {token: normalizer.to_symbols(token) for token in _list_tokens(word_list)}
    samples = model.sample_levels(symbols_by_token.values(), seed)
    remaining = {line: probs for line, probs in samples.items() if line not in predictions}
    predictions = {**predictions, **model.boundary_model.predict(remaining, ANALYSIS_COUNT)}
    decoder = Decoder(
        normalizer,
        StemModel(model.label_counts) if model.label_counts else None,
        model.boundary_model.evidence.levels,
        _list_known_analyses(model),
        (Morpheme(*entry) for entry in model.entries),
    )

    def analyze_token(token: str, symbols: tuple[str, ...]) -> WordAnalysis:
        if known := decoder.decode_known(token, symbols):
            return known
        if symbols in predictions:
            return decoder.decode_prediction(token, predictions[symbols], samples[symbols])
        cause = (
            model.adaptor.parser.find_length_error(len(symbols)) or "the grammar cannot derive it"
        )
        return WordAnalysis(token, (token,), (STEM,), 0.0, error=cause)

    by_token = {token: analyze_token(token, symbols) for token, symbols in symbols_by_token.items()}
    return [
        join_analyses(entry, [by_token[t] for t in entry.split()]) for entry in word_list.entries
    ]


def morph_grammar(
    words: WordsLike,
    *,
    model: str = DEFAULT_MODEL,
    column: str | None = None,
    graphemes: Graphemes | PathLike | Iterable[str] | None = None,
) -> str:
    """Return the grammar that `morphs` would use for `words`, to edit and pass as `model`."""
    check_choice("model", model, MORPH_MODELS)
    tokens = _list_tokens(as_word_list(words, column=column))
    normalizer = Normalizer(Graphemes.from_source(graphemes), find_contrastive_capitals(tokens))
    return format_grammar(model, chain.from_iterable(map(normalizer.to_symbols, tokens)))


def morphs(
    words: WordsLike,
    *,
    model: MorphAnalyser | AdaptorGrammar | PathLike = DEFAULT_MODEL,
    column: str | None = None,
    tier: str | None = None,
    affixes: PathLike | Iterable[str | Morph] | None = None,
    known: AnalysesLike | None = None,
    graphemes: Graphemes | PathLike | Iterable[str] | None = None,
    **options: Unpack[InferenceKeywords],
) -> Morphology:
    """Split each of `words` into morphs. Each distinct word counts once.

    words : a list of words, a data frame, or the path of a word list, text or spreadsheet.
    model : `prefixes-stem-suffixes` or `stem-suffix`; a grammar with nonterminals named Prefix,
        Stem and Suffix; or a trained `MorphAnalyser`. Any `known` and `affixes` replace those
        that it was trained with.
    column : the heading of the word column in a spreadsheet or data frame.
    tier : the tier of the words in an ELAN, FLEx, LIFT, Toolbox, TextGrid or CLDF file.
    affixes : known affixes, written as `ni-` and `-ka`, or the path of a list of them.
    known : words with their correct analyses, which are kept and learned from, or the path of a
        list, a corrected sheet, an interlinear text or a lexicon. Morphs may be underlying forms.
    graphemes : sequences such as ng that are one letter, or the path of a list of them.
    options : the fields of `Inference`, such as `effort`, `sweeps`, `method` and `seed`.
    """
    settings, resolved = parse_options(options), resolve_model(model, MorphAnalyser, MORPH_MODELS)
    knowledge, seeds = as_analyses(known, column=column), as_affixes(affixes)
    if isinstance(resolved, MorphAnalyser):
        if Graphemes.from_source(graphemes).listed not in ((), resolved.graphemes.listed):
            raise InductaError("graphemes differ from the model's", remedy="Omit --graphemes")
        if not (seeds or any(knowledge)):
            return resolved.analyse(words, column=column, tier=tier, seed=settings.seed)
    word_list = as_word_list(words, column=column, tier=tier)
    if not (tokens := _list_tokens(word_list)):
        raise InductaError("there are no words", file=word_list.name)
    if isinstance(resolved, MorphAnalyser):
        normalizer = Normalizer(resolved.graphemes, resolved.capitals)
    else:
        normalizer = Normalizer(Graphemes.from_source(graphemes), find_contrastive_capitals(tokens))
    supervision = Supervision(knowledge, seeds, normalizer)
    lines = list(dict.fromkeys([*map(normalizer.to_symbols, tokens), *sorted(supervision.marks)]))
    if isinstance(resolved, MorphAnalyser):
        vowels = resolved.boundary_model.evidence.vowels or find_vowels(lines)
        sampled = SampledCorpus.from_model(resolved, lines, settings.seed)
    else:
        vowels, (name, grammar) = find_vowels(lines), resolve_grammar(resolved)
        affix_symbols = supervision.list_affixes()
        grammar = cover_symbols(grammar, [*lines, *(line for _, line in affix_symbols)], vowels)
        _check_nonterminals(grammar, seeds)
        sampled = SampledCorpus.from_grammar(
            grammar,
            lines,
            levels.MORPH_LEVELS,
            settings,
            name=name,
            default_budget=_BUDGET if name == DEFAULT_MODEL else None,
            file=word_list.name,
            observed=[a for a in affix_symbols if a[0] in grammar.nonterminals] * SEED_CUSTOMERS,
        )
    with configure_run(sampled.provenance, settings.jobs):
        boundary_model = sampled.fit_boundaries(
            MORPHS, vowels, supervision.marks, supervision.dictionary
        )
        predictions = boundary_model.predict(boundary_model.evidence.samples, ANALYSIS_COUNT)
    splits = (split_at_marks(line, prediction.marks[0]) for line, prediction in predictions.items())
    stems = supervision.fit_stem_model(splits if sampled.is_default or supervision.analyses else ())
    trained = MorphAnalyser(
        sampled.adaptor,
        normalizer.graphemes,
        sampled.name,
        normalizer.capitals,
        supervision.label_analyses(stems),
        supervision.analyses,
        supervision.entries,
        stems.counts if sampled.is_default else {},
        boundary_model=boundary_model,
    )
    provenance = sampled.build_provenance(
        (*knowledge[:2], *seeds) if seeds or any(knowledge) else None
    )
    analyses = _analyze_entries(word_list, trained, settings.seed, predictions)
    return Morphology(analyses, word_list, trained, sampled.run, provenance)


def _check_nonterminals(grammar: AdaptorGrammar, affixes: Iterable[Morph]) -> None:
    """Raise `InductaError` unless `grammar` has morphs, and a nonterminal for each of `affixes`."""
    levels.check_units(grammar, levels.MORPH_LEVELS, "Stem")
    for form, label in affixes:
        if str(label).capitalize() not in grammar.nonterminals:
            raise InductaError(f"the model has no nonterminal for the {label} {form}")
