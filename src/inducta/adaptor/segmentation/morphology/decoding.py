"""Turning boundaries into labeled and annotated analyses."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from inducta.adaptor.segmentation.base import mark_units, split_at_marks
from inducta.adaptor.segmentation.crf.model import Prediction
from inducta.adaptor.segmentation.morphology.analysis import WordAnalysis
from inducta.adaptor.segmentation.morphology.normalization import Normalizer
from inducta.adaptor.segmentation.morphology.stems import StemModel
from inducta.adaptor.segmentation.morphology.underlying import MorphemeModel
from inducta.core.array_types import Ints
from inducta.data.corpora.corpus import Sentence
from inducta.data.fieldwork.interlinear import LABELS, Analysis, Morpheme

ANALYSIS_COUNT = 4
"""The likeliest analysis of a word, and its alternatives."""
_MIN_ALTERNATIVE_PROB = 0.02


def split_phrases(known: Mapping[str, Analysis]) -> Iterator[tuple[str, Analysis]]:
    """Yield each word of the entries of `known`, with its part of their analyses."""
    for entry, analysis in known.items():
        morphemes = iter(analysis)
        for word in entry.split():
            part: Analysis = ()
            while sum(len(morpheme.form) for morpheme in part) < len(word):
                part += (next(morphemes),)
            yield word, part


def list_forms(analysis: Iterable[Morpheme]) -> Sentence:
    """Return the form of each morpheme of `analysis`."""
    return tuple(morpheme.form for morpheme in analysis)


class Decoder:
    """Completes analyses, given the labeled `known` ones and the morphemes of a `lexicon`.

    stems : None if labels come from the samples of the grammar's `levels`.
    """

    def __init__(
        self,
        normalizer: Normalizer,
        stems: StemModel | None,
        levels: Sequence[str],
        known: Mapping[str, Analysis],
        lexicon: Iterable[Morpheme],
    ) -> None:
        self.normalizer, self.stems, self.known = normalizer, stems, dict(split_phrases(known))
        self.label_rows = {label: levels.index(label) for label in LABELS if label in levels}
        self.known_by_symbols = {normalizer.to_symbols(word): word for word in self.known}
        examples = chain(self.known.values(), ((morpheme,) for morpheme in lexicon))
        self.morphemes = MorphemeModel(map(self._normalize_forms, examples))

    def _normalize_forms(self, analysis: Analysis) -> Analysis:
        return tuple(m._replace(form=self.normalizer.normalize_text(m.form)) for m in analysis)

    def decode_known(self, word: str, symbols: Sentence) -> WordAnalysis | None:
        """Return the known analysis of `word`, or of its variant in case, if there is one."""
        if (source := word if word in self.known else self.known_by_symbols.get(symbols)) is None:
            return None
        analysis, split = self.known[source], self.normalizer.graphemes.split
        forms = list_forms(analysis)
        if source != word:
            forms = split_at_marks(split(word), mark_units(split(source), forms))
        if len(forms) != len(analysis):
            return None
        # What the user left as it is spelled has no other underlying form.
        analysis = tuple(
            m._replace(underlying=m.underlying or m.form) for m in self._normalize_forms(analysis)
        )
        return self._annotate_word(word, forms, analysis, 1.0)._replace(known=True)

    def decode_prediction(self, word: str, prediction: Prediction, samples: Ints) -> WordAnalysis:
        """Return the likeliest analysis of `word` in `prediction`, with its alternatives."""
        graphemes, (_, marks, probs) = self.normalizer.graphemes.split(word), prediction
        morphs = split_at_marks(graphemes, marks[0])
        forms = tuple(map(self.normalizer.normalize_text, morphs))
        if self.stems:
            labels = self.stems.label_forms(forms)
        else:
            votes = samples[list(self.label_rows.values())][:, marks[0] > 0]
            labels = tuple(list(self.label_rows)[row] for row in votes.argmax(axis=0))
        alternatives = tuple(
            (split_at_marks(graphemes, other), prob)
            for other, prob in zip(marks[1:], probs[1:].tolist(), strict=True)
            if prob >= _MIN_ALTERNATIVE_PROB
        )
        analysis = self._annotate_word(
            word, morphs, tuple(map(Morpheme, forms, labels, strict=True)), float(probs[0])
        )
        return analysis._replace(alternatives=alternatives)

    def _annotate_word(
        self, word: str, morphs: Sentence, analysis: Analysis, confidence: float
    ) -> WordAnalysis:
        result = WordAnalysis(word, morphs, tuple(str(m.label) for m in analysis), confidence)
        has_underlying, has_glosses = self.morphemes.has_underlying, bool(self.morphemes.glosses)
        if not (has_underlying or has_glosses):
            return result
        annotated = list(self.morphemes.annotate_word(analysis))
        underlying = tuple(m.underlying.replace(" ", "+") for m in annotated if has_underlying)
        return result._replace(
            underlying=underlying, glosses=tuple(m.gloss for m in annotated if has_glosses)
        )


def join_analyses(entry: str, parts: Sequence[WordAnalysis]) -> WordAnalysis:
    """Return the analysis of `entry`, whose words have the analyses `parts`."""
    if len(parts) == 1:
        return parts[0]
    error = next((part.error for part in parts if part.error), None)
    morphs, labels, underlying, glosses = (
        tuple(value for part in parts for value in getattr(part, name))
        for name in ("morphs", "labels", "underlying", "glosses")
    )
    confidence = float(math.prod(part.confidence for part in parts))
    is_known = bool(parts) and all(part.known for part in parts)
    annotations = (values if len(values) == len(morphs) else () for values in (underlying, glosses))
    return WordAnalysis(
        entry, morphs, labels, confidence, (), is_known, next(annotations), next(annotations), error
    )
