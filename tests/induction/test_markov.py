import math
from collections import Counter
from itertools import product
from random import Random

import numpy as np
import pytest
from pytest import approx

from inducta.grammar.integer_rules import get_left_sides
from inducta.grammar.parsing.spans import EncodedSentences
from inducta.induction.comparison import markov
from inducta.induction.comparison.markov import MarkovChain, NGramIndex
from inducta.induction.comparison.scoring import compute_log_probs
from inducta.induction.objective import to_array
from inducta.stats.dirichlet import normalize_by_group

SENTENCES = [[0], [0, 1], [1, 1, 0], [0, 1, 1, 1], [1]]
FREQUENCIES = np.array([9.0, 6, 2, 1, 12])


def compute_prequential_log_probs(sentences, alphas, stop_prob, has_empty):
    """Code `sentences` over two words one event at a time, with dictionaries of counts."""
    counts, totals, log_probs = Counter(), Counter(), []
    for sentence in sentences:
        events, history = [], ("<s>",) * len(alphas)
        for position, word in enumerate([*sentence, None]):
            if position or has_empty:
                is_stop = word is None
                events.append(("stop", history, is_stop, stop_prob if is_stop else 1 - stop_prob))
            if word is not None:
                events.append(("word", history, word, 0.5))
            history = (word, *history)
        log_probs.append(0.0)
        for kind, history, outcome, prob in events:
            updates = []
            for order, alpha in enumerate(alphas):
                key = kind, order, history[: max(order, kind == "stop")]
                updates.append((key, alpha * prob / (counts[key, outcome] + alpha * prob)))
                prob = (counts[key, outcome] + alpha * prob) / (totals[key] + alpha)
            log_probs[-1] += math.log(prob)
            increment = 1.0
            for key, fraction in reversed(updates):
                counts[key, outcome] += increment
                totals[key] += increment
                increment *= fraction
    return log_probs


@pytest.mark.parametrize("extra", [[], [[]]], ids=["nonempty", "empty-sentence"])
@pytest.mark.parametrize("alphas", [[2.0], [2.0, 0.5], [1.0, 2.0, 0.3, 4.0]])
def test_code_sentences_matches_naive_prequential_code(alphas, extra):
    sentences = [*SENTENCES, *extra]
    sequence = np.random.default_rng(0).integers(len(sentences), size=30)
    index, weights = NGramIndex(sentences, 2), np.ones(30)
    stop_prob = index.estimate_stop_prob(sequence, weights)
    ordered = [sentences[i] for i in sequence]
    expected = compute_prequential_log_probs(ordered, alphas, stop_prob, bool(extra))
    assert index.code_sentences(sequence, weights, alphas)[0] == approx(expected)


def predict_all_strings(alphas, max_length):
    strings = [list(s) for n in range(1, max_length + 1) for s in product((0, 1), repeat=n)]
    index = NGramIndex([*SENTENCES, *strings], 2)
    frequencies = np.append(FREQUENCIES, np.zeros(len(strings)))
    return strings, markov.predict_sentences(index, frequencies, MarkovChain(alphas, 0.0))[5:]


def test_sentence_probabilities_sum_to_one():
    assert np.exp(predict_all_strings((1.0, 2.0, 0.5), 13)[1]).sum() == approx(1, abs=1e-3)


@pytest.mark.parametrize("alphas", [(2.0,), (2.0, 0.5)])
def test_backoff_automaton_is_exact_up_to_order_one(alphas):
    strings, expected = predict_all_strings(alphas, 4)
    chain = MarkovChain(alphas, 0.0)
    counts = markov.build_backoff_automaton(NGramIndex(SENTENCES, 2), FREQUENCIES, chain)
    probs = normalize_by_group(to_array(counts), get_left_sides(counts))
    actual = compute_log_probs(dict(zip(counts, probs, strict=True)), EncodedSentences(strings))
    assert actual == approx(expected)


@pytest.mark.parametrize("order", [0, 1, 3])
def test_best_chain_has_order_of_source(order):
    rng, types = Random(order), Counter()
    for _ in range(400):
        words = [rng.randrange(3)]
        while rng.random() < 0.85:
            copies = 0 < order <= len(words) and rng.random() < 0.7
            words.append(words[-order] if copies else rng.randrange(3))
        types[tuple(words)] += 1
    chains = markov.iter_markov_chains(
        NGramIndex(list(types), 3), np.array([*types.values()], float)
    )
    assert max(chains, key=lambda chain: chain.log_posterior).order == order
