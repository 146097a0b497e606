"""The candidate units of some lines, and the dynamic programs of a semi-Markov model over them.

The lines are concatenated. Position p lies before symbol p, and no span crosses the edge of a line,
so one pass covers every line.
"""

import math
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.jit import no_alloc_kernel
from inducta.core.ragged_array import concatenate_ranges


class Posterior(NamedTuple):
    """The distribution over segmentations, as a Markov chain from left to right."""

    log_partition: float
    transition_probs: Floats
    """(span_count,): the probability of each span, given a boundary at its start."""
    boundary_probs: Floats
    """(symbol_count + 1,): the probability of a boundary at each position."""


class Lattice(NamedTuple):
    """Spans from `starts` to `ends`, sorted by start. Those from p begin at index `offsets[p]`."""

    starts: Ints
    ends: Ints
    offsets: Ints

    @classmethod
    def build(cls, lengths: Ints, max_length: int, marks: Ints) -> Lattice:
        """Return every span of up to `max_length` symbols in lines of these `lengths`.

        marks : (symbol_count,) nonzero where a unit begins. These units are spans at any length.
        """
        positions = np.arange(len(marks))
        counts = np.minimum(np.repeat(np.cumsum(lengths), lengths) - positions, max_length)
        edges = np.append(np.flatnonzero(marks), len(marks))
        is_long = np.diff(edges) > max_length
        counts[edges[:-1][is_long]] += 1
        offsets, ends = np.append(0, np.cumsum(counts)), concatenate_ranges(positions + 1, counts)
        ends[offsets[edges[:-1][is_long] + 1] - 1] = edges[1:][is_long]
        return cls(np.repeat(positions, counts), ends, offsets)

    def compute_posterior(self, scores: Floats) -> Posterior:
        """Normalize the product of exp(`scores`) over the spans of each segmentation."""
        transition_probs, boundary_probs = np.empty(len(scores)), np.zeros(len(self.offsets))
        log_partition = _run_backward_forward(
            self.offsets,
            self.ends,
            scores,
            np.zeros(len(self.offsets)),
            transition_probs,
            boundary_probs,
        )
        return Posterior(log_partition, transition_probs, boundary_probs)

    def compute_span_probs(self, boundary_probs: Floats) -> Floats:
        """Return the probability of each span, if positions are boundaries independently."""
        probs = np.append(boundary_probs, 1.0)
        log_gaps = np.cumsum(np.log1p(-np.minimum(probs, 1 - 1e-9)))
        inside = np.exp(log_gaps[self.ends - 1] - log_gaps[self.starts])
        return probs[self.starts] * inside * probs[self.ends]

    def find_best(self, posterior: Posterior, lengths: Ints, count: int) -> tuple[Ints, Floats]:
        """Return the `count` most probable segmentations of each line, most probable first.

        Returns marks of shape (count, symbol_count), which are 1 where a unit begins, and
        probabilities of shape (count, line_count), which are 0 where a line has no more.
        """
        size = len(self.offsets)
        marks, probs = np.zeros((count, size - 1), np.uint8), np.zeros((count, len(lengths)))
        if not count:
            return marks, probs
        with np.errstate(divide="ignore"):
            log_probs = np.log(posterior.transition_probs)
        edges = np.append(0, np.cumsum(lengths))
        scores, pointers = np.full((size, count), -np.inf), np.zeros((size, count, 2), np.int64)
        _run_k_best(self.offsets, self.ends, log_probs, edges, scores, pointers, marks, probs)
        return marks, probs


@no_alloc_kernel
def _run_backward_forward(
    offsets: Ints,
    ends: Ints,
    scores: Floats,
    log_backward: Floats,
    transition_probs: Floats,
    boundary_probs: Floats,
) -> float:
    """Fill `log_backward` and the two arrays of `Posterior`; return the log partition function."""
    size = len(offsets) - 1
    for position in range(size - 1, -1, -1):
        first, last = offsets[position], offsets[position + 1]
        maximum, total = -np.inf, 0.0
        for span in range(first, last):
            maximum = max(maximum, scores[span] + log_backward[ends[span]])
        for span in range(first, last):
            transition_probs[span] = math.exp(scores[span] + log_backward[ends[span]] - maximum)
            total += transition_probs[span]
        for span in range(first, last):
            transition_probs[span] /= total
        log_backward[position] = maximum + math.log(total)
    boundary_probs[0] = 1.0
    for position in range(size):
        for span in range(offsets[position], offsets[position + 1]):
            boundary_probs[ends[span]] += boundary_probs[position] * transition_probs[span]
    return log_backward[0]


@no_alloc_kernel
def _run_k_best(
    offsets: Ints,
    ends: Ints,
    log_probs: Floats,
    edges: Ints,
    scores: Floats,
    pointers: Ints,
    marks: Ints,
    probs: Floats,
) -> None:
    """Fill `marks` and `probs` by the k-best Viterbi algorithm, from the end of each line.

    scores[p, k] is the log probability of the kth best path from position p to the line's end, and
    pointers[p, k] holds that path's next position and its rank there.
    """
    count = len(marks)
    for line in range(len(edges) - 1):
        start, stop = edges[line], edges[line + 1]
        scores[stop, 0] = 0.0
        for rank in range(count):
            scores[start, rank] = -np.inf
        for position in range(stop - 1, start - 1, -1):
            for span in range(offsets[position], offsets[position + 1]):
                for next_rank in range(count):
                    score, rank = log_probs[span] + scores[ends[span], next_rank], count
                    while rank and score > scores[position, rank - 1]:
                        rank -= 1
                    if rank == count:
                        break
                    for lower in range(count - 1, rank, -1):
                        scores[position, lower] = scores[position, lower - 1]
                        pointers[position, lower, 0] = pointers[position, lower - 1, 0]
                        pointers[position, lower, 1] = pointers[position, lower - 1, 1]
                    scores[position, rank] = score
                    pointers[position, rank, 0], pointers[position, rank, 1] = ends[span], next_rank
        for best in range(count):
            probs[best, line] = math.exp(scores[start, best])
            position, rank = start, best
            while position < stop and scores[start, best] > -np.inf:
                marks[best, position] = 1
                position, rank = pointers[position, rank, 0], pointers[position, rank, 1]
