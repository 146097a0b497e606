"""The base of word and morph models: an adaptor grammar whose units segment written text."""

import dataclasses
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import ClassVar, Self, cast

import numpy as np

from inducta.adaptor.grammar import AdaptorGrammar, WeightedRule, as_adaptor_grammar
from inducta.adaptor.inference.sample_counts import StartCounts
from inducta.adaptor.model import AdaptorModel, read_grammar_or_model, sample_analyses
from inducta.adaptor.segmentation.builtin_grammars import build_class_rules
from inducta.adaptor.segmentation.crf.batch import UNIT
from inducta.adaptor.segmentation.crf.evidence import Evidence, Samples
from inducta.adaptor.segmentation.crf.model import BoundaryModel, fit_boundary_model
from inducta.adaptor.segmentation.crf.prior import SAMPLES, load_prior
from inducta.adaptor.segmentation.crf.serialization import (
    deserialize_boundary_model,
    serialize_boundary_model,
)
from inducta.adaptor.segmentation.levels import (
    LevelPatterns,
    find_levels,
    find_nonterminals,
    to_samples,
)
from inducta.core.array_types import Bools, Ints
from inducta.core.errors import InductaError, check_choice
from inducta.core.protocols import PathLike
from inducta.data.corpora.corpus import Sentence
from inducta.data.corpora.graphemes import Graphemes
from inducta.storage.model_archive import SerializableModel, SerializedModel
from inducta.storage.validation import require_valid, validate_dataclass, validate_field


@dataclass(frozen=True, repr=False)
class UnitModel(SerializableModel):
    """A trained grammar and boundary model, and the `graphemes` that split text into symbols."""

    level_patterns: ClassVar[LevelPatterns]
    adaptor: AdaptorModel
    graphemes: Graphemes
    name: str
    """The name of the built-in model, or `custom`."""
    boundary_model: BoundaryModel = field(kw_only=True)

    @property
    def grammar(self) -> AdaptorGrammar:
        """The adaptor grammar of the model."""
        return self.adaptor.grammar

    def sample(self, n: int = 1, *, seed: int = 0) -> list[Sentence]:
        """Sample `n` lines, each as a tuple of its words or morphs."""
        grammar = self.adaptor.to_grammar(
            find_nonterminals(self.grammar, self.level_patterns[UNIT])
        )
        return [tuple("".join(line).split()) for line in grammar.sample(n, seed=seed)]

    def sample_levels(self, lines: Iterable[Sentence], seed: int) -> Samples:
        """Return the samples of those of `lines` that have any: from training, or else new ones."""
        stored, max_length = self.boundary_model.evidence.samples, self.adaptor.parser.max_length
        usable = [line for line in dict.fromkeys(lines) if 0 < len(line) <= max_length]
        samples = {line: stored[line] for line in usable if line in stored}
        if new := [line for line in usable if line not in stored]:
            counts = StartCounts([*find_levels(self.adaptor, self.level_patterns).values()], new)
            sample_analyses(self.adaptor, counts, seed=seed)
            samples |= to_samples(counts)
        return samples

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name}, {len(self.adaptor.tables.customers):,} tables)"

    def serialize(self) -> SerializedModel:
        """Return the fields and arrays of the model's archive."""
        saved = self.adaptor.serialize()
        boundary_fields, arrays = serialize_boundary_model(self.boundary_model)
        names = {f.name for f in dataclasses.fields(self)} - {"adaptor", "boundary_model"}
        text_fields = {name: value for name, value in vars(self).items() if name in names}
        text_fields["graphemes"] = self.graphemes.listed
        fields = {**saved.fields, "text": text_fields, "boundaries": boundary_fields}
        return SerializedModel(self.kind, fields, {**saved.arrays, **arrays}, format_version=2)

    @classmethod
    def deserialize(cls, saved: SerializedModel) -> Self:
        """Validate `saved`, and invert `serialize`. A model in format 1 has only its grammar."""
        text_fields = dict(saved.fields["text"])
        graphemes = Graphemes(validate_field(text_fields, "graphemes", list[str]))
        del text_fields["graphemes"]
        adaptor = AdaptorModel.deserialize(saved)
        levels = list(find_levels(adaptor, cls.level_patterns))
        require_valid(UNIT in levels, "units has no word or morph")
        if "boundaries" in saved.fields:
            model = deserialize_boundary_model(saved.fields["boundaries"], saved.arrays)
            require_valid(model.evidence.levels[: len(levels)] == levels, "levels does not match")
        else:
            model = fit_boundary_model(Evidence(levels, {}), load_prior(SAMPLES))
        parts = {"adaptor": adaptor, "graphemes": graphemes, "boundary_model": model}
        return validate_dataclass(cls, text_fields, **parts)


def resolve_model[Model: UnitModel](
    model: Model | AdaptorGrammar | PathLike, model_class: type[Model], names: Collection[str]
) -> Model | AdaptorGrammar | str:
    """Return `model` as one of the built-in `names`, a grammar, or a trained `model_class`."""
    if isinstance(model, model_class):
        return model
    if not isinstance(model, str | os.PathLike) or "-->" in os.fspath(model):
        return as_adaptor_grammar(cast(AdaptorGrammar | PathLike, model))
    if model in names:
        return str(model)
    if not os.path.exists(model):
        check_choice("model, unless it is a file,", os.fspath(model), names)
    return read_grammar_or_model(model, model_class)


def cover_symbols(
    grammar: AdaptorGrammar, lines: Iterable[Sentence], vowels: Collection[str] = ()
) -> AdaptorGrammar:
    """Return `grammar` with rules for its open classes, so that it covers the symbols of `lines`.

    A symbol that is still missing is added to every class of several terminals.
    """
    symbols = {symbol for line in lines for symbol in line}
    grammar = grammar.with_rules(build_class_rules(grammar, symbols, vowels))
    terminals = set(grammar.terminals)
    missing = sorted(symbols - terminals)
    if conflicts := set(missing) & set(grammar.nonterminals):
        cause = f"{min(conflicts)} is both a symbol of the text and a nonterminal of the grammar"
        raise InductaError(cause, remedy="Rename the nonterminal")
    classes: dict[str, list[float]] = {}
    for parent, children, weight in grammar.rules:
        if len(children) == 1 and children[0] in terminals:
            classes.setdefault(parent, []).append(weight)
    return grammar.with_rules(
        WeightedRule(parent, (symbol,), min(weights))
        for parent, weights in classes.items()
        for symbol in missing
        if len(weights) > 1
    )


def split_at_marks(graphemes: Sequence[str], marks: Ints | Bools) -> Sentence:
    """Return the text of each unit of `graphemes`, given `marks` that are nonzero at its start."""
    edges = [*marks.nonzero()[0].tolist(), len(graphemes)]
    return tuple(["".join(graphemes[start:end]) for start, end in pairwise(edges)])


def mark_units(graphemes: Sequence[str], units: Iterable[str]) -> Ints:
    """Invert `split_at_marks`. A boundary within one of `graphemes` is ignored."""
    starts = set(accumulate(map(len, units), initial=0))
    offsets = list(accumulate(map(len, graphemes), initial=0))[:-1]
    return np.array([offset in starts for offset in offsets], np.uint8)
