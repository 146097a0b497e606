"""The levels of a grammar, such as words and collocations, whose boundaries are evidence."""

import re
from collections.abc import Iterable, Mapping

from inducta.adaptor.grammar import AdaptorGrammar
from inducta.adaptor.inference.sample_counts import StartCounts
from inducta.adaptor.model import AdaptorModel
from inducta.adaptor.segmentation.crf.batch import UNIT
from inducta.adaptor.segmentation.crf.evidence import quantize_probs
from inducta.core.array_types import Ints
from inducta.core.errors import InductaError
from inducta.data.corpora.corpus import Sentence

type LevelPatterns = Mapping[str, str]
"""The regular expression that matches the nonterminals of each level."""

WORD_LEVELS = {
    "colloc": "Colloc",
    "colloc2": "Colloc2",
    "colloc3": "Colloc3",
    "function word": r"FunctionWord\d",
    UNIT: r"\w*Word\d*",
}
MORPH_LEVELS = {
    "prefix": "Prefix",
    "stem": "Stem",
    "suffix": "Suffix",
    "suffix group": "SuffixGroup",
    "chunk": "(First|Last)?Chunk",
    "piece": "Piece",
    UNIT: "Prefix|Stem|Suffix",
}


def find_nonterminals(grammar: AdaptorGrammar, pattern: str) -> list[str]:
    """Return the nonterminals of `grammar` that match `pattern`."""
    return [name for name in grammar.nonterminals if re.fullmatch(pattern, name)]


def check_units(grammar: AdaptorGrammar, patterns: LevelPatterns, expected: str) -> None:
    """Raise `InductaError` unless `grammar` has a unit, such as the nonterminal `expected`."""
    if not find_nonterminals(grammar, patterns[UNIT]):
        raise InductaError(
            f"the grammar has no nonterminal called {expected}",
            remedy="Start from the grammar that --print-grammar prints",
        )


def group_by_level(units: Iterable[str], patterns: LevelPatterns) -> dict[str, list[str]]:
    """Return the nonterminals among `units` of each level that has any."""
    names = list(units)
    return {
        level: group
        for level, pattern in patterns.items()
        if (group := [name for name in names if re.fullmatch(pattern, name)])
    }


def find_levels(model: AdaptorModel, patterns: LevelPatterns) -> dict[str, list[str]]:
    """Return the nonterminals of each level that `model` marks."""
    compiled = model.parser.compiled
    return group_by_level((compiled.names[unit] for unit in compiled.units), patterns)


def to_samples(counts: StartCounts) -> dict[Sentence, Ints]:
    """Return the `Samples` of each line of `counts` that has sampled analyses."""
    probs, is_sampled = quantize_probs(counts.compute_probs()), counts.sample_counts > 0
    rows = zip(counts.lines, counts.offsets.tolist(), is_sampled.tolist(), strict=True)
    return {line: probs[:, start : start + len(line)] for line, start, kept in rows if kept}
