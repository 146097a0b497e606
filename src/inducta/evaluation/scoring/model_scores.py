"""One model's scores for the sentences of some `Stimuli`."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from inducta.core.formatting import format_count
from inducta.core.protocols import LanguageModel
from inducta.core.result import JsonObject
from inducta.data.aligned_lines import add_row_errors
from inducta.data.corpora.corpus import Sentence
from inducta.data.stimuli.layouts import Stimuli
from inducta.data.stimuli.tokenizer import VocabularyTokenizer, split_punctuation
from inducta.evaluation.word_surprisal import compute_word_surprisals

_MAX_LISTED_TOKENS = 8


class ScoredSentence(NamedTuple):
    """The surprisal of each word of a sentence, and then of its end.

    A blank or skipped row has no surprisals, and a `log_prob` of NaN.
    """

    sentence: Sentence
    frequency: int
    log_prob: float
    surprisal_bits: list[float]


@dataclass(frozen=True)
class ModelScores:
    """The scores of the model `name`.

    tokens : the tokens of each word, by sentence index, where a word is not in the vocabulary.
    unknown, removed : counts of the unknown tokens, and of the punctuation that was not scored.
    errors : the reason that each skipped sentence could not be scored, by index.
    perplexity : per scored word and sentence end, excluding `impossible` sentences.
    """

    name: str
    sentences: tuple[ScoredSentence, ...]
    tokens: dict[int, list[Sentence]]
    unknown: Counter[str]
    removed: Counter[str]
    errors: dict[int, str]
    perplexity: float

    @property
    def impossible(self) -> int:
        """The number of sentences with probability 0."""
        return sum(line.frequency for line in self.sentences if line.log_prob == -math.inf)

    def flag_unknown_words(self, sentence: int, start: int, end: int) -> list[bool]:
        """Return whether each position from `start` to `end` of a sentence has an unknown token."""
        words = self.tokens.get(sentence, [])[start:end]
        flags = [not self.unknown.keys().isdisjoint(tokens) for tokens in words]
        return flags + [False] * (end - start - len(flags))

    def to_json(self) -> JsonObject:
        """Return the scores as JSON-serializable values."""
        sentences = (
            {
                "sentence": " ".join(words),
                "count": frequency,
                "log_prob": log_prob if bits else None,
                "surprisal_bits": bits,
                "tokens": " ".join(chain(*self.tokens.get(index, [words]))),
            }
            for index, (words, frequency, log_prob, bits) in enumerate(self.sentences)
        )
        return {
            "sentences": add_row_errors(sentences, self.errors),
            "perplexity": self.perplexity,
            "impossible": self.impossible,
            "unknown": dict(self.unknown),
            "removed": dict(self.removed),
        }

    def __str__(self) -> str:
        scored = (line.frequency for line in self.sentences if line.surprisal_bits)
        size = format_count(sum(scored), "sentence")
        text = f"{size}, perplexity {self.perplexity:,.2f} per word."
        if self.impossible:
            text += f" The perplexity excludes {self.impossible:,} with probability 0."
        for label, counts in ("Unknown words", self.unknown), ("Removed punctuation", self.removed):
            if counts:
                examples = " ".join(token for token, _ in counts.most_common(_MAX_LISTED_TOKENS))
                text += f" {label}: {counts.total():,} ({examples})."
        return text


def score_model(
    name: str, model: LanguageModel, stimuli: Stimuli, verbatim: bool, whole_texts: bool
) -> ModelScores:
    """Score `stimuli`. With `whole_texts`, the context of a word includes earlier sentences."""
    utterances, errors = stimuli.corpus.utterances, dict(stimuli.errors)
    if whole_texts and stimuli.running_text:
        groups = [text.sentences for text in stimuli.running_text.texts]
        inputs = [tuple(chain(*(utterances[i].symbols for i in group))) for group in groups]
    else:
        indices = [i for i, row in enumerate(utterances) if not row.is_blank and i not in errors]
        groups, inputs = [range(i, i + 1) for i in indices], [utterances[i][0] for i in indices]
    surprisals = compute_word_surprisals(model, inputs, verbatim)

    all_bits: dict[int, list[float]] = {}
    tokens: dict[int, list[Sentence]] = {}
    occurrences = Counter[Sentence]()
    total_bits, word_count = 0.0, 0
    for group, words in zip(groups, inputs, strict=True):
        if (bits := surprisals.bits.get(words)) is None:
            errors.update(dict.fromkeys(group, surprisals.errors[words]))
            continue
        frequency, start = utterances[group[0]].frequency, 0
        word_tokens = surprisals.tokens.get(words, [])
        for index in group:
            end = start + len(utterances[index].symbols)
            all_bits[index] = [*bits[start:end], bits[-1] if index == group[-1] else 0.0]
            if word_tokens:
                tokens[index] = word_tokens[start:end]
            start = end
        if word_tokens:
            occurrences[words] += frequency or 1
        if (group_bits := math.fsum(bits)) < math.inf:
            total_bits += frequency * group_bits
            word_count += frequency * (len(bits) - word_tokens.count(()))

    tokenizer = VocabularyTokenizer(model.vocabulary)
    unknown, removed = Counter[str](), Counter[str]()
    for words, frequency in occurrences.items():
        for token in chain(*surprisals.tokens[words]):
            if token not in tokenizer.vocabulary:
                unknown[token] += frequency
        for mark in _iter_removed_marks(tokenizer, words, surprisals.tokens[words]):
            removed[mark] += frequency
    sentences = tuple(
        ScoredSentence(row.symbols, row.frequency, 0.0 - math.log(2) * math.fsum(bits), bits)
        if (bits := all_bits.get(index))
        else ScoredSentence(row.symbols, row.frequency, math.nan, [])
        for index, row in enumerate(utterances)
    )
    perplexity = 2 ** (total_bits / word_count) if word_count else math.inf
    errors = dict(sorted(errors.items()))
    return ModelScores(name, sentences, tokens, unknown, removed, errors, perplexity)


def _iter_removed_marks(
    tokenizer: VocabularyTokenizer, words: Sentence, tokens: Sequence[Sentence]
) -> Iterator[str]:
    """Yield each punctuation mark around `words` that their `tokens` do not represent."""
    for index, (word, word_tokens) in enumerate(zip(words, tokens, strict=True)):
        if word_tokens != (word,) and not word.isalnum():
            before, stem, after = split_punctuation(word)
            is_joined = bool(stem) and not word_tokens
            kept = "".join(tokens[index - 1] if is_joined else word_tokens)
            marks = (mark for mark in before + after if mark not in kept)
            yield from (mark for mark in marks if not tokenizer.split_marks(mark))
