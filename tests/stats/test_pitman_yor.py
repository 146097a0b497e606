import math
from collections import Counter

import numpy as np
import pytest

from inducta.core.errors import InductaError
from inducta.stats.pitman_yor import ChineseRestaurant, Hyperprior, PitmanYor


def compute_sequence_prob(process, seats):
    sizes, prob = [], 1.0
    for seat in seats:
        prob *= process.seat_probs(sizes)[seat]
        sizes += [0] * (seat == len(sizes))
        sizes[seat] += 1
    return prob, sizes


@pytest.mark.parametrize(
    "process", [ChineseRestaurant(2), PitmanYor(0.4, 1.5), PitmanYor(1e-12, 9)]
)
def test_log_prob_equals_product_of_seat_probs(process):
    prob, sizes = compute_sequence_prob(process, [0, 0, 1, 0, 2, 1])
    assert process.log_prob(sizes) == pytest.approx(math.log(prob))


def test_sample_tables_matches_exact_distribution():
    process = PitmanYor(0.5, 0.7)
    counts = Counter(tuple(process.sample_tables(4, seed=seed)) for seed in range(6000))
    assert len(counts) == 15
    for seats, count in counts.items():
        assert count / 6000 == pytest.approx(compute_sequence_prob(process, seats)[0], abs=0.02)


def test_sample_assigns_one_label_per_table():
    process = ChineseRestaurant(3)
    assert process.sample(30, iter(range(30)).__next__, seed=2) == process.sample_tables(30, seed=2)


def test_resample_matches_grid_posterior():
    sizes, prior = [6, 3, 1, 1, 1], Hyperprior((2, 3), (2, 1.5))
    grid = [(a, b) for a in np.arange(0.01, 1, 0.02) for b in np.arange(0.1, 25, 0.2)]
    weights = np.exp(
        [PitmanYor(a, b).log_prob(sizes) + prior.compute_log_density(a, b) for a, b in grid]
    )
    process, rng = PitmanYor(0.1, 1000), np.random.default_rng(0)
    draws = [(process := process.resample(sizes, rng, prior)) for _ in range(3000)][50:]
    actual = np.mean([(draw.discount, draw.concentration) for draw in draws], axis=0)
    assert actual == pytest.approx(np.average(grid, axis=0, weights=weights), rel=0.06)


def test_invalid_discount_is_rejected():
    with pytest.raises(InductaError, match="discount must be at least 0 and below 1, got 1"):
        PitmanYor(1, 1)
