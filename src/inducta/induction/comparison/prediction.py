"""Predicting held-out sentences, in a way that gives every model a probability for each of them.

If the held-out sentences have unknown words, these and the words seen once in training become one
token. Each model is then mixed with a unigram model, at the weight that predicts best.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from inducta.core.array_types import Floats
from inducta.core.option_types import Family
from inducta.data.corpora.corpus import Sentence
from inducta.grammar.parsing.spans import EncodedSentences
from inducta.induction.comparison import markov
from inducta.induction.comparison.scoring import Fit, compute_log_probs, encode_contender
from inducta.induction.objective import Objective
from inducta.induction.search.transformations import merge_duplicate_rules
from inducta.stats.confidence_intervals import compute_sum_half_width

_UNIGRAM_WEIGHTS = (*np.geomspace(1e-5, 0.3, 10), 0.6, 0.9)


@dataclass(frozen=True)
class Prediction:
    """A model's log likelihood of held-out sentences.

    difference : its lead over the winning family's best predictor, in nats; negative if it trails.
    interval : the paired 95% interval of `difference`.
    """

    name: str
    family: Family
    log_likelihood: float
    difference: float
    interval: tuple[float, float]


class Predictor:
    """Scores the sentence types `held_out`, with their frequencies, by fits to `training`.

    Without `merges_rare_words`, a sentence with an unknown word has probability 0 as a draw.
    """

    def __init__(
        self,
        training: Objective,
        held_out: Mapping[Sentence, float],
        merges_rare_words: bool = True,
    ) -> None:
        self.frequencies = np.array(list(held_out.values()), float)
        self._training, counts = training, Counter[str]()
        for sentence, frequency in zip(training.types, training.frequencies, strict=True):
            for word in sentence:
                counts[word] += round(frequency)
        unknown = {word for word in chain.from_iterable(held_out) if word not in counts}
        known = [word for word in counts if counts[word] > 1 or not (unknown and merges_rare_words)]
        self._word_ids, self._unknown_id = {word: i for i, word in enumerate(known)}, len(known)
        self._sentences = EncodedSentences(list(map(self._encode_sentence, held_out)))
        log_unknown_count = math.log(max(len(unknown) + len(counts) - len(known), 1))
        unknown_counts = [words.count(self._unknown_id) for words in self._sentences.token_ids]
        self._log_spellings = -log_unknown_count * np.array(unknown_counts)
        self._is_possible = (np.array(unknown_counts) == 0) | merges_rare_words
        indices = {sentence: index for index, sentence in enumerate(training.types)}
        self._training_indices = np.array([indices.get(sentence, -1) for sentence in held_out])

        word_counts = np.ones(len(known) + 1)
        np.add.at(word_counts, self._encode_sentence(tuple(counts)), list(counts.values()))
        sentence_count = training.frequencies.sum()
        total = word_counts.sum() + sentence_count
        log_word_probs = np.log(word_counts / total)
        self._unigram_log_probs = math.log(sentence_count / total) + np.array(
            [log_word_probs[words].sum() for words in self._sentences.token_ids]
        )

    def _encode_sentence(self, sentence: Sentence) -> list[int]:
        return [self._word_ids.get(word, self._unknown_id) for word in sentence]

    def compute_draw_log_probs(self, fit: Fit) -> Floats:
        """Return each sentence's log probability as one draw from the model; it may be -inf."""
        if fit.chain:
            training = list(map(self._encode_sentence, self._training.types))
            index = markov.NGramIndex([*training, *self._sentences.token_ids], self._unknown_id + 1)
            tables = np.append(fit.seating.tables, np.zeros_like(self.frequencies))
            log_probs = markov.predict_sentences(index, tables, fit.chain)[len(training) :]
            return np.where(self._is_possible, log_probs, -np.inf)
        new_ids = dict(enumerate(self._encode_sentence(tuple(self._training.words))))
        probs = merge_duplicate_rules(
            (tuple(s if s >= 0 else ~new_ids.get(~s, self._unknown_id) for s in rule), prob)
            for rule, prob in encode_contender(self._training, fit.contender).items()
        )
        return np.where(self._is_possible, compute_log_probs(probs, self._sentences), -np.inf)

    def predict_sentences(self, fit: Fit) -> Floats:
        """Return the finite log probability of each held-out type under `fit`."""
        log_probs, seating = self.compute_draw_log_probs(fit), fit.seating
        seen = [
            np.append(n, 0)[self._training_indices] for n in (seating.frequencies, seating.tables)
        ]
        mixtures = (
            np.logaddexp(
                log_probs + math.log1p(-weight), self._unigram_log_probs + math.log(weight)
            )
            for weight in _UNIGRAM_WEIGHTS
        )
        predictions = (
            seating.predict(mixture + self._log_spellings, *seen) for mixture in mixtures
        )
        return max(predictions, key=self.frequencies.__matmul__)


def compare_predictions(
    log_probs: Mapping[tuple[str, Family], Floats], frequencies: Floats, winner: str
) -> tuple[Prediction, ...]:
    """Compare the held-out `log_probs` of each model with the best of the family `winner`."""
    ranked = sorted(log_probs, key=lambda key: -(frequencies @ log_probs[key]))
    reference = log_probs[next((key for key in ranked if key[1] == winner), ranked[0])]
    predictions = []
    for name, family in ranked:
        differences = log_probs[name, family] - reference
        total, error = (
            float(frequencies @ differences),
            compute_sum_half_width(differences, frequencies),
        )
        log_likelihood = float(frequencies @ log_probs[name, family])
        predictions.append(
            Prediction(name, family, log_likelihood, total, (total - error, total + error))
        )
    return tuple(predictions)


def find_best_rival(predictions: Sequence[Prediction], winner: str) -> Prediction | None:
    """Return the prediction outside the family `winner` with the highest upper end."""
    rivals = [entry for entry in predictions if entry.family != winner]
    if len(rivals) == len(predictions):
        return None
    better = [entry for entry in rivals if entry.interval[0] > 0]
    return max(better or rivals, key=lambda entry: entry.interval[1], default=None)
