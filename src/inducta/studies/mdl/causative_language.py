"""Onnis, Roberts and Chater's language of two-word sentences, and the code length of exceptions.

A sentence is a noun and a verb, in either order. A *frame* is one verb in one order, and arrays
over frames have shape (VERB_COUNT, 2), with NV first. The general rule allows every frame. An
exception forbids one, which lengthens the grammar and makes every other sentence more probable.
"""

import math
from typing import Literal

import numpy as np

from inducta.core.array_types import Bools, Floats

ExceptionCode = Literal["sentences", "frames"]
"""Whether a grammar encodes an exception by listing its sentences or by naming its frame."""

ALTERNATING_COUNT, NV_ONLY_COUNT, VN_ONLY_COUNT = CLASS_SIZES = 16, 10, 10
VERB_COUNT = sum(CLASS_SIZES)
EXCEPTIONS: Bools = np.repeat([[False, False], [False, True], [True, False]], CLASS_SIZES, axis=0)
SOURCE = "Onnis, Roberts and Chater (2003), as reported by Dowman (2005)"


def make_uniform_probs() -> Floats:
    """Return each frame's probability under the general rule, with equally frequent verbs."""
    return np.full((VERB_COUNT, 2), 1 / (2 * VERB_COUNT))


def sample_zipfian_probs(rng: np.random.Generator) -> Floats:
    """Return frame probabilities proportional to 1 / rank, with the verbs ranked at random."""
    weights = 1 / (rng.permutation(VERB_COUNT) + 1)
    return np.column_stack([weights, weights]) / (2 * weights.sum())


def apply_exceptions(frame_probs: Floats, exceptions: Bools) -> Floats:
    """Return `frame_probs` with the frames in `exceptions` set to zero, renormalized."""
    allowed_probs = np.where(exceptions, 0.0, frame_probs)
    return allowed_probs / allowed_probs.sum()


def compute_exception_bits(code: ExceptionCode, noun_count: int = 1) -> float:
    """Return the bits needed to forbid one frame under `code`."""
    entry_count = noun_count if code == "sentences" else 1
    return entry_count * math.log2(2 * VERB_COUNT * entry_count)


def compute_saved_bits(frame_probs: Floats, exceptions: Bools) -> float:
    """Return the bits saved per sentence: -log2(1 - m), where `exceptions` have probability m."""
    return -math.log2(1 - frame_probs[exceptions].sum())


def compute_crossover(frame_probs: Floats, code: ExceptionCode, noun_count: int) -> float:
    """Return the number of sentences at which `EXCEPTIONS` save as many bits as they cost."""
    grammar_bits = int(EXCEPTIONS.sum()) * compute_exception_bits(code, noun_count)
    return grammar_bits / compute_saved_bits(frame_probs, EXCEPTIONS)


def learn_exceptions(frame_probs: Floats, gaps: Bools, sentence_count: int) -> Bools:
    """Return the subset of `gaps`, the unobserved frames, that minimizes description length.

    Every exception has the same code length, so the best k are the k most probable frames.
    """
    order = np.argsort(-np.where(gaps, frame_probs, 0), axis=None, kind="stable")[: gaps.sum()]
    candidate, best, best_gain = np.zeros_like(gaps), np.zeros_like(gaps), 0.0
    for exception_count, frame in enumerate(order, start=1):
        candidate.flat[frame] = True
        grammar_bits = exception_count * compute_exception_bits("frames")
        gain = sentence_count * compute_saved_bits(frame_probs, candidate) - grammar_bits
        if gain > best_gain:
            best, best_gain = candidate.copy(), gain
    return best
