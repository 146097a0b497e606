"""The sampled softmax (Bengio and Senécal 2008), which replaces the full one during training.

Each batch has a random set of candidates, which includes each word w independently with probability
q(w). The network learns to pick the target out of the target and the candidates. By Bayes's rule, w
is the target with probability proportional to P(w | context) / q(w). The loss subtracts log q(w)
from each logit, so the logits converge to those of P(w | context) over the whole vocabulary.
"""

import math

import numpy as np
from numpy.random import Generator

from inducta.core.array_types import Floats, Ints
from inducta.networks.backend import Array, jax, jnp
from inducta.networks.batching import PADDING_INDEX

_FREQUENCY_EXPONENT = 0.75
"""q(w) is proportional to this power of the frequency of w, up to 1 (Mikolov et al. 2013)."""
_CAPACITY_DEVIATIONS = 4
"""A batch has room for this many standard deviations more than the mean number of candidates."""


def compute_inclusion_probs(counts: Floats, candidate_count: int) -> Floats:
    """Return q(w) for words with the positive `counts`. It sums to `candidate_count`."""
    masses = counts**_FREQUENCY_EXPONENT
    descending = np.sort(masses)[::-1]
    remaining_masses = np.cumsum(descending[::-1])[::-1][:candidate_count]
    # scales[k] applies if the k most frequent words are always included. The largest is consistent.
    scales = np.arange(candidate_count, 0, -1) / remaining_masses
    return np.minimum(scales.max() * masses, 1)


def sample_candidates(rng: Generator, inclusion_probs: Floats, batch_count: int) -> Ints:
    """Return one row of word ids per batch, padded with `PADDING_INDEX` to a fixed capacity."""
    deviation = math.sqrt(inclusion_probs @ (1 - inclusion_probs))
    capacity = round(inclusion_probs.sum() + _CAPACITY_DEVIATIONS * deviation)
    rows = np.full((batch_count, capacity), PADDING_INDEX, np.int32)
    for row in rows:
        word_ids = np.flatnonzero(rng.random(len(inclusion_probs)) < inclusion_probs)[:capacity]
        row[: len(word_ids)] = word_ids
    return rows


def compute_sampled_losses(
    targets: Array, target_logits: Array, candidates: Array, candidate_logits: Array
) -> Array:
    """Return -log P(target | the target and the candidates), from logits less log q(w).

    candidate_logits : (target_count, candidate_count).
    """
    is_rival = (candidates != targets[:, None]) & (candidates != PADDING_INDEX)
    log_total = jax.nn.logsumexp(jnp.where(is_rival, candidate_logits, -1e9), -1)
    return jnp.logaddexp(target_logits, log_total) - target_logits
