"""The evidence that a span is a phrase: a weighted sum of cues, all estimated from the text.

The cues are for right-branching order. Their weights are the same for every language, except that
the mean sentence length selects between those for prose and for speech.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inducta.core.array_types import Bools, Floats, Ints
from inducta.data.word_classes.token_stream import BOUNDARY
from inducta.induction.constituency.config import CONFIG
from inducta.induction.constituency.segments import SegmentedText
from inducta.induction.constituency.word_cues import TaggerCues, average_cues

CUE_WEIGHTS: dict[str, tuple[float, float]] = {
    "constant": (-0.20, -0.27),
    "log length": (-0.22, 0.02),
    "initial": (-0.60, -0.45),
    "final": (1.46, 0.97),
    "whole segment": (1.91, 1.94),
    "starts inside a segment": (-0.60, -0.63),
    "ends inside a segment": (-0.27, -0.27),
    "first word starts": (0.43, 0.36),
    "first word usually starts": (-0.41, -0.31),
    "previous word usually starts": (-0.12, 0.06),
    "left cohesion": (-0.04, -0.29),
    "last word ends": (0.15, 0.07),
    "last word usually ends": (0.54, 0.69),
    "last word starts": (-0.07, 0.11),
    "last word closed": (0.29, -0.36),
    "next word usually starts": (-0.17, 0.48),
    "right cohesion": (-0.16, -0.33),
    "final, first word ends": (0.16, -0.57),
    "final, first word closed": (0.23, -0.66),
    "final, previous word closed": (0.26, 0.54),
    "deletion": (0.11, 0.16),
    "inner break": (-0.06, -0.05),
    "greedy parse": (0.35, 0.74),
}
"""Log odds per unit of each cue, in prose and in speech, from `benchmarks/run.py trees --fit`."""


def compute_speech_fraction(text: SegmentedText) -> float:
    """Return 1 if the distinct sentences of `text` are as short as speech, and 0 if like prose.

    The weights for speech hold only for right-branching languages, so others count as prose.
    """
    if text.direction == "left":
        return 0.0
    lengths = CONFIG.speech_length, CONFIG.prose_length
    return float(np.interp(text.lengths.mean(), lengths, (1, 0)))


class SpanCues:
    """Computes the cues of spans of `text`, from an `ensemble` of taggers."""

    def __init__(self, text: SegmentedText, ensemble: Sequence[TaggerCues]) -> None:
        self._ensemble, self._tokens = ensemble, average_cues(text.stream, ensemble)
        self._is_boundary = text.stream.token_ids == BOUNDARY
        speech = compute_speech_fraction(text)
        self.weights = {name: np.interp(speech, (0, 1), pair) for name, pair in CUE_WEIGHTS.items()}

    def _compute_inner_breaks(self, positions: Ints) -> Floats:
        """Return, for each span, the best log odds that it is two utterances, up to a constant."""
        tokens, length = self._tokens, positions.shape[1]
        breaks = tokens.end[positions - 1] + tokens.start[positions] - tokens.cohesion[positions]
        is_inside = np.triu(np.ones((length, length), bool), 1)
        maxima = np.maximum.accumulate(np.where(is_inside, breaks[:, None, :], -np.inf), axis=2)
        return np.where(is_inside, maxima, 0)

    def _parse_greedily(self, positions: Ints) -> Bools:
        """Return the phrases of a left-to-right parser, whose decisions depend on each other.

        A word opens a phrase if it ends utterances less often than chance. A minor break closes the
        phrase that was opened last, and a major break closes all of them.
        """
        tokens, following = self._tokens, positions + 1
        ends, is_final = tokens.end[positions], self._is_boundary[following]
        # A break is more probable between two complete words, as in "your shoes | Adam".
        completeness = ends + np.maximum(tokens.end[following], CONFIG.min_next_end)
        breaks = ends + tokens.start[following] - tokens.cohesion[following] + completeness
        opens, breaks = (ends < 0) & ~is_final, np.where(is_final, np.inf, breaks)
        is_phrase = np.zeros((*positions.shape, positions.shape[1]), bool)
        for row in range(len(positions)):
            stack, last_opened = [], None
            for index, strength in enumerate(breaks[row].tolist()):
                if opens[row, index]:
                    stack.append(last_opened := index)
                elif strength > CONFIG.major_break:
                    is_phrase[row, stack, index], stack = True, []
                elif strength > CONFIG.minor_break and stack and stack[-1] == last_opened:
                    is_phrase[row, stack.pop(), index] = True
        return is_phrase

    def compute_cues(self, positions: Ints) -> dict[str, NDArray[Any]]:
        """Return each cue, broadcastable to (sentence_count, first word, last word).

        positions : (sentence_count, length) the indices of some sentences' words in the stream.
        """
        tokens, first, last = self._tokens, positions[:, :, None], positions[:, None, :]
        previous, following = first - 1, last + 1
        is_initial, is_final = self._is_boundary[previous], self._is_boundary[following]
        indices = np.arange(positions.shape[1])
        lengths = np.maximum(indices - indices[:, None] + 1, 1)
        has_pause = last - first >= lengths
        deletion = sum(m.pmi[m.tags[previous], m.tags[following]] for m in self._ensemble)
        return {
            # The span's size, and its position in its segments
            "constant": np.ones(1),
            "log length": np.log(lengths),
            "initial": is_initial,
            "final": is_final,
            "whole segment": is_initial & is_final & ~has_pause,
            "starts inside a segment": has_pause & ~is_initial,
            "ends inside a segment": has_pause & ~is_final,
            # Could an utterance begin as the span does?
            "first word starts": tokens.start[first],
            "first word usually starts": tokens.usual_start[first],
            "previous word usually starts": tokens.usual_start[previous],
            "left cohesion": tokens.cohesion[first] * ~is_initial,
            # Could one end as it does?
            "last word ends": tokens.end[last] * ~is_final,
            "last word usually ends": tokens.usual_end[last] * ~is_final,
            "last word starts": tokens.start[last] * ~is_final,
            "last word closed": tokens.closedness[last] * ~is_final,
            "next word usually starts": tokens.usual_start[following],
            "right cohesion": tokens.cohesion[following],
            # Is the rest of the segment the complement of a function word?
            "final, first word ends": tokens.end[first] * is_final,
            "final, first word closed": tokens.closedness[first] * is_final,
            "final, previous word closed": tokens.closedness[previous] * is_final,
            # Could the span be deleted, and does it hold together?
            "deletion": np.asarray(deletion) / max(len(self._ensemble), 1),
            "inner break": self._compute_inner_breaks(positions),
            "greedy parse": self._parse_greedily(positions),
        }

    def score_spans(self, positions: Ints) -> Floats:
        """Return the weighted sum of `compute_cues`, of shape (sentence_count, length, length)."""
        scores = np.zeros((*positions.shape, positions.shape[1]))
        for name, values in self.compute_cues(positions).items():
            scores += self.weights[name] * values
        return scores
