import math
from collections import Counter
from itertools import product

import numpy as np
import pytest
from pytest import approx

from inducta.induction.comparison.repeats import RepeatModel, Seating
from inducta.stats.model_selection import PARAMETER_COST
from inducta.stats.pitman_yor import PitmanYor

PROBS = 1 / np.arange(1, 2001) / (1 / np.arange(1, 2001)).sum()


def iter_partitions(size):
    """Yield the block sizes of each set partition of `size` items."""
    if size == 0:
        yield ()
        return
    for sizes in iter_partitions(size - 1):
        yield (*sizes, 1)
        yield from ((*sizes[:i], n + 1, *sizes[i + 1 :]) for i, n in enumerate(sizes))


def infer_seating(draws):
    counts = Counter(draws)
    frequencies, log_probs = np.array([*counts.values()], float), np.log(PROBS[list(counts)])
    initial = Seating.from_independent_draws(frequencies)
    return RepeatModel(frequencies).infer_seating(log_probs, initial)


@pytest.mark.parametrize("discount", [0.05, 0.75])
def test_seating_bound_is_close_below_enumerated_likelihood(discount):
    frequencies, log_probs = [5, 3, 1, 1, 1, 1], np.log([0.2, 0.02, 0.1, 0.01, 0.01, 0.03])
    model = RepeatModel(np.array(frequencies, float))
    seatings = (model.compute_seating(log_probs, discount, x) for x in np.linspace(0, 5, 60))
    best = max(seatings, key=lambda seating: seating.log_prob + seating.tables @ log_probs)
    expected = sum(
        math.exp(best.process.log_prob(sum(parts, ())) + log_probs @ list(map(len, parts)))
        for parts in product(*map(iter_partitions, frequencies))
    )
    actual = best.log_prob + 2 * PARAMETER_COST + best.tables @ log_probs
    assert math.log(expected) - 0.1 < actual <= math.log(expected)


@pytest.mark.parametrize("seed", range(5))
def test_infer_seating_counts_independent_draws_as_tokens(seed):
    draws = np.random.default_rng(seed).choice(len(PROBS), 12_000, p=PROBS)
    assert infer_seating(draws.tolist()).process is None


@pytest.mark.parametrize("process", [PitmanYor(0.3, 300), PitmanYor(0.75, 20)])
def test_infer_seating_recovers_number_of_draws(process):
    tables = process.sample_tables(5_000)
    labels = np.random.default_rng(1).choice(len(PROBS), max(tables) + 1, p=PROBS)
    seating = infer_seating(labels[tables].tolist())
    assert seating.tables.sum() == approx(len(labels), rel=0.1)
    assert seating.process.discount == approx(process.discount, abs=0.26)


def test_predictive_probabilities_sum_to_one():
    seating = Seating(np.array([7.0, 1]), np.array([2.5, 1]), PitmanYor(0.5, 3))
    seen = np.array([7.0, 1, 0]), np.array([2.5, 1, 0])
    assert np.exp(seating.predict(np.log([0.1, 0.3, 0.6]), *seen)).sum() == approx(1)
