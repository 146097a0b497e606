"""The parser of corpora that are Python values: strings, token lists and trees."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from inducta.core.errors import InductaError
from inducta.core.protocols import DataFrame
from inducta.data.corpora.corpus import as_sentence
from inducta.data.corpora.formats.penn_treebank import convert_tree
from inducta.data.corpora.records import RawUtterance
from inducta.data.corpora.tree import Tree


def parse_values(data: object) -> list[RawUtterance]:
    """Convert `data`, an iterable of sentences or a mapping to their counts, to utterances."""
    if not isinstance(data, Iterable) or isinstance(data, bytes | DataFrame):
        remedy = "Pass a path, a list or column of sentences, or a mapping to their counts"
        raise InductaError(f"a value of type {type(data).__name__} is not a corpus", remedy=remedy)
    pairs = data.items() if isinstance(data, Mapping) else ((sentence, 1) for sentence in data)
    records = (_convert_sentence(sentence, count) for sentence, count in pairs)
    return [record for record in records if record.frequency]


def _convert_sentence(sentence: Any, count: object) -> RawUtterance:
    if not isinstance(count, Real) or count < 0 or not float(count).is_integer():
        raise InductaError(f"the count of {sentence!r} is {count!r}, not a non-negative integer")
    frequency = int(float(count))
    if isinstance(sentence, Tree):
        return convert_tree(sentence)._replace(frequency=frequency)
    try:
        if hasattr(sentence, "productions"):  # an `nltk.Tree`; importing NLTK takes a second
            return _convert_sentence(Tree.from_nltk(sentence), frequency)
        return RawUtterance(as_sentence(sentence), frequency)
    except (TypeError, AttributeError) as error:
        remedy = "Pass a string, a list of strings or a Tree"
        raise InductaError(f"{sentence!r} is not a sentence", remedy=remedy) from error
