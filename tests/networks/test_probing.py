"""Sampling probes for training."""

from collections import Counter

import numpy as np
import pytest

import inducta
from inducta.networks.comprehension import probing


def test_sample_probes_is_uniform_over_probes_of_examples():
    examples = inducta.read_meanings([("a", "x=p"), ("b", "x=q, y=r")]).examples
    vocabulary, _, frames = probing.collect_symbols(examples)
    example_ids = np.tile([0, -1, 1], (3000, 1))
    table = probing.ProbeTable(examples, vocabulary, frames)
    positions, rows = table.sample_probes(example_ids, 2, np.random.default_rng(0))
    names = np.array(["_", *vocabulary.names[1:]])[rows.reshape(-1, 4)]
    pairs = zip(positions.ravel(), names, strict=True)
    counts = Counter(f"{position} {''.join(row)}" for position, row in pairs)
    assert set(counts) == {"0 _x_p", "0 _y__", "0 __px", "2 _x_q", "2 _y_r", "2 __qx", "2 __ry"}
    assert list(counts.values()) == pytest.approx([6000 / 7] * 7, rel=0.1)
