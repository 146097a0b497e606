"""Presenting test items to one model."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Literal, NamedTuple

from inducta.core.errors import InductaError
from inducta.core.option_types import Normalization
from inducta.core.protocols import LanguageModel
from inducta.data.aligned_lines import map_sentences
from inducta.data.corpora.corpus import Sentence
from inducta.data.stimuli.items import AnyItem, Item, RatedSentence, SuiteItem
from inducta.data.stimuli.tokenizer import VocabularyTokenizer
from inducta.evaluation.judging.predictions import (
    TIE_TOLERANCE,
    compute_credit,
    compute_region_values,
)
from inducta.evaluation.lexicon import Lexicon
from inducta.evaluation.word_surprisal import WordSurprisals, compute_word_surprisals


class Trial(NamedTuple):
    """A model's response to one item.

    good, best_bad : the scores of the good or rated sentence, and of the best alternative. They are
        None where the item has no such sentence.
    credit : 1 if the model is right, 0 if it is wrong, and for a tie the probability that a guess
        is right. It is NaN for a rated sentence.
    prediction_credits : the credit of each prediction of a suite's item.
    """

    good: float | None
    best_bad: float | None
    unknown_word_count: int
    credit: float
    prediction_credits: tuple[float, ...] = ()

    @property
    def outcome(self) -> Literal["right", "tie", "wrong"]:
        """The model's choice. Two sentences of probability 0 are a tie."""
        return "right" if self.credit == 1 else "wrong" if self.credit == 0 else "tie"


class ScoringOptions(NamedTuple):
    """How sentences are scored. The log probability under any `unigram` model is subtracted."""

    per: Normalization
    lexicon: Lexicon | None = None
    unigram: LanguageModel | None = None


class _SentenceScore(NamedTuple):
    """A model's tokens for a sentence, and their score or the reason that they have none."""

    tokens: Sentence
    unknown_words: list[str]
    log_prob: float
    error: str | None


def run_trials(
    model: LanguageModel, items: Sequence[AnyItem], options: ScoringOptions
) -> tuple[list[Trial | str], Counter[str]]:
    """Return the trial of each of `items`, or the reason for none, and the unknown words.

    The unknown words are counted in the distinct sentences.
    """
    if options.lexicon and not options.lexicon.matches_vocabulary(model.vocabulary):
        options = options._replace(lexicon=None)
    scores = _score_sentences(model, chain.from_iterable(map(_list_sentences, items)), options)
    suite_items = [item for item in items if isinstance(item, SuiteItem)]
    if suite_items and options.lexicon:
        raise InductaError("lexicon cannot tag the regions of a suite")
    conditions = (condition.words for item in suite_items for condition in item.conditions)
    surprisals = compute_word_surprisals(model, conditions)
    unknown = {score.tokens: score.unknown_words for score in scores.values()} | {
        words: [token for token in chain(*tokens) if token not in model.vocabulary]
        for words, tokens in surprisals.tokens.items()
    }
    trials = [
        _run_suite_trial(item, surprisals, unknown)
        if isinstance(item, SuiteItem)
        else _run_sentence_trial([scores[sentence] for sentence in _list_sentences(item)])
        for item in items
    ]
    return trials, Counter(chain.from_iterable(unknown.values()))


def _list_sentences(item: AnyItem) -> Sequence[str]:
    """Return the sentences of `item` that are scored as wholes."""
    if isinstance(item, Item):
        return item.choices
    return [item.sentence] if isinstance(item, RatedSentence) else []


def _score_sentences(
    model: LanguageModel, sentences: Iterable[str], options: ScoringOptions
) -> dict[str, _SentenceScore]:
    """Return the score of each of `sentences`; with a lexicon, of its best tagging."""
    per, lexicon, unigram = options
    tokenizer = VocabularyTokenizer(lexicon or model.vocabulary)
    tokens = {text: tokenizer.tokenize(text) for text in dict.fromkeys(sentences)}
    variants = {
        row: list(lexicon.iter_taggings(row)) if lexicon else [row] for row in tokens.values()
    }
    distinct = list(dict.fromkeys(row for rows in variants.values() for row in rows))
    log_probs, errors = map_sentences(model.log_probs, distinct)
    baselines = _score_sentences(unigram, tokens, ScoringOptions("sentence")) if unigram else {}
    scores = {}
    for text, words in tokens.items():
        baseline, best, error = baselines[text].log_prob if unigram else 0.0, -math.inf, None
        for row in variants[words]:
            length = len(row) + 1 if per == "word" else 1
            best = max(best, (log_probs.get(row, -math.inf) - baseline) / length)
            error = error or (errors.get(row) if errors else None)
        unknown_words = [word for word in words if word not in tokenizer.vocabulary]
        scores[text] = _SentenceScore(words, unknown_words, best, error)
    return scores


def _run_sentence_trial(sentences: Sequence[_SentenceScore]) -> Trial | str:
    _, unknown_words, log_probs, errors = zip(*sentences, strict=True)
    if any(errors):
        return str(next(filter(None, errors)))
    unknown_count = len(set(chain(*unknown_words)))
    if len(sentences) == 1:
        return Trial(log_probs[0], None, unknown_count, math.nan)
    threshold = max(log_probs) - TIE_TOLERANCE
    is_best = [log_prob >= threshold for log_prob in log_probs]
    return Trial(log_probs[0], max(log_probs[1:]), unknown_count, is_best[0] / sum(is_best))


def _run_suite_trial(
    item: SuiteItem, surprisals: WordSurprisals, unknown: dict[Sentence, list[str]]
) -> Trial | str:
    sentences = [condition.words for condition in item.conditions]
    if error := next(filter(None, map(surprisals.errors.get, sentences)), None):
        return error
    values = compute_region_values(item, [_get_word_bits(surprisals, words) for words in sentences])
    formulas = tuple(prediction.formula for prediction in item.predictions)
    credits = tuple(compute_credit((formula,), values) for formula in formulas)
    unknown_count = len({word for words in sentences for word in unknown.get(words, ())})
    return Trial(None, None, unknown_count, compute_credit(formulas, values), credits)


def _get_word_bits(surprisals: WordSurprisals, words: Sentence) -> list[float]:
    """Return the surprisals of `words`. The sentence end stands for a removed final . ? or !"""
    *bits, end_bits = surprisals.bits[words]
    if (tokens := surprisals.tokens.get(words)) and (mark := words[-1][-1]) in ".?!":
        bits[-1] += 0.0 if "".join(tokens[-1]).endswith(mark) else end_bits
    return bits
