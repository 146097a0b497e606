"""The surprisal of the user's words, under a model whose tokens may differ from them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise

from inducta.core.errors import InductaError
from inducta.core.protocols import LanguageModel
from inducta.data.aligned_lines import map_sentences
from inducta.data.corpora.corpus import Sentence
from inducta.data.stimuli.tokenizer import VocabularyTokenizer

type ModelsLike = LanguageModel | Mapping[str, LanguageModel]


def check_language_model(model: object, name: str | None = None) -> None:
    """Raise `InductaError`, naming the file `name`, unless `model` is a `LanguageModel`."""
    if not isinstance(model, LanguageModel):
        remedy = "Use a grammar, an ARPA file, hf:NAME, or a next-word model from inducta train"
        cause = f"a {type(model).__name__} is not a language model"
        raise InductaError(cause, file=name, remedy=remedy)


def as_named_models(models: ModelsLike) -> dict[str, LanguageModel]:
    """Validate `models`, and return them by name. A single model is named `model`."""
    if isinstance(models, list | tuple):
        raise InductaError("several models need names", remedy='Pass {"name": model, ...}')
    if not isinstance(models, Mapping):
        check_language_model(models)
        return {"model": models}
    if not models:
        raise InductaError("at least one model is required")
    for name, model in models.items():
        check_language_model(model, name)
    return dict(models)


@dataclass(frozen=True)
class WordSurprisals:
    """A model's surprisals for some sentences.

    bits : for each sentence, the surprisal of each word, summed over its tokens, and of the end.
    tokens : the tokens of each word, for the sentences that have a word outside the vocabulary.
    errors : the reason that each other sentence cannot be scored.
    """

    bits: dict[Sentence, list[float]]
    tokens: dict[Sentence, list[Sentence]]
    errors: dict[Sentence, str]


def compute_word_surprisals(
    model: LanguageModel, sentences: Iterable[Sentence], verbatim: bool = False
) -> WordSurprisals:
    """Tokenize and score `sentences` in one batch. With `verbatim`, each word is one token."""
    distinct, vocabulary = list(dict.fromkeys(sentences)), model.vocabulary
    unmatched = {word for word in set(chain.from_iterable(distinct)) if word not in vocabulary}
    tokenizer = VocabularyTokenizer(vocabulary)
    tokens: dict[Sentence, list[Sentence]] = {
        words: [(word,) for word in words] if verbatim else tokenizer.tokenize_words(words)
        for words in distinct
        if not unmatched.isdisjoint(words)
    }
    inputs = {
        words: tuple(chain.from_iterable(tokens[words])) if words in tokens else words
        for words in distinct
    }
    token_bits, errors = map_sentences(model.surprisals, list(dict.fromkeys(inputs.values())))
    bits = {words: token_bits[row] for words, row in inputs.items() if row in token_bits}
    for words in tokens.keys() & bits.keys():
        values, bounds = bits[words], accumulate(map(len, tokens[words]), initial=0)
        bits[words] = [
            *(math.fsum(values[start:end]) for start, end in pairwise(bounds)),
            values[-1],
        ]
    return WordSurprisals(
        bits, tokens, {words: errors[row] for words, row in inputs.items() if row in errors}
    )
