"""The user's analyses, affixes and lexicon, as training data for each part of a morph model."""

from collections.abc import Iterable, Sequence

from inducta.adaptor.segmentation.base import mark_units
from inducta.adaptor.segmentation.crf.batch import FINAL, INITIAL, MEDIAL, POSITIONS
from inducta.adaptor.segmentation.morphology.alignment import align_analysis
from inducta.adaptor.segmentation.morphology.decoding import list_forms, split_phrases
from inducta.adaptor.segmentation.morphology.normalization import Normalizer
from inducta.adaptor.segmentation.morphology.stems import StemModel, fit_stem_model
from inducta.data.corpora.corpus import Sentence
from inducta.data.fieldwork.interlinear import PREFIX, STEM, SUFFIX, Analysis, Morpheme
from inducta.data.morph_analyses import KnownMorphs, Morph

_POSITIONS_BY_LABEL = {PREFIX: (INITIAL, MEDIAL), SUFFIX: (MEDIAL, FINAL), STEM: POSITIONS}


class Supervision:
    """The best of each word's `known` analyses, aligned with it, and all listed morphemes."""

    def __init__(self, known: KnownMorphs, affixes: Sequence[Morph], normalizer: Normalizer):
        self.normalizer, split = normalizer, normalizer.graphemes.split
        self.analyses = {
            word: align_analysis(word, best, normalizer.graphemes)
            for word, (best, *_) in known.analyses.items()
        }
        self.marks = {
            normalizer.to_symbols(word): mark_units(split(word), list_forms(analysis))
            for word, analysis in split_phrases(self.analyses)
        }
        """For the symbols of each known word, 1 where a morph begins."""
        listed = (*(Morpheme(*affix) for affix in affixes), *known.lexicon)
        self.entries = [m._replace(label=m.label or STEM) for m in listed if " " not in m.form]
        self.dictionary: dict[Sentence, list[int]] = {}
        for form, label, *_ in self.entries:
            positions = self.dictionary.setdefault(normalizer.to_symbols(form), [])
            positions[:] = sorted({*positions, *_POSITIONS_BY_LABEL[str(label)]})

    def list_affixes(self) -> list[tuple[str, Sentence]]:
        """Return the nonterminal and the symbols of each distinct listed affix."""
        affixes = (m for m in self.entries if m.label != STEM)
        pairs = ((str(m.label).capitalize(), self.normalizer.to_symbols(m.form)) for m in affixes)
        return list(dict.fromkeys(pairs))

    def _split_columns(self, analysis: Analysis) -> tuple[Sentence, list[str | None]]:
        forms = tuple(map(self.normalizer.normalize_text, list_forms(analysis)))
        return forms, [morpheme.label for morpheme in analysis]

    def fit_stem_model(self, words: Iterable[Sentence]) -> StemModel:
        """Fit a stem model to the morphs of `words`, and to the supplied labels."""
        supplied = [analysis for _, analysis in split_phrases(self.analyses)]
        supplied += [(morpheme,) for morpheme in self.entries]
        return fit_stem_model(words, map(self._split_columns, supplied))

    def label_analyses(self, stems: StemModel) -> dict[str, list[tuple[str, str]]]:
        """Return the form and label of each known morph, predicting the missing labels."""
        labeled = {}
        for entry, analysis in self.analyses.items():
            parts = (part for _, part in split_phrases({entry: analysis}))
            labels = (label for p in parts for label in stems.label_forms(*self._split_columns(p)))
            labeled[entry] = list(zip(list_forms(analysis), labels, strict=True))
        return labeled
