"""The tuned constants of constituency induction, except the cue weights of `span_cues.py`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ConstituencyConfig:
    """The model sizes and smoothing, chosen empirically."""

    class_counts: tuple[int, ...] = (32, 12, 48, 20, 8, 24, 64, 16)  # the grammar uses the first
    em_iterations: int = 12
    initial_smoothing: float = 0.1  # fraction of a word's count that is spread over all classes
    transition_pseudocount: float = 0.1
    emission_pseudocount: float = 0.002
    pmi_pseudocount: float = 0.5
    left_branching_margin: float = 0.05  # nats; a prior in favour of right-branching
    min_next_end: float = -1.0  # nats; so that an incomplete next word does not exclude a break
    minor_break: float = -1.0  # nats; see `SpanCues._parse_greedily`
    major_break: float = 1.0  # nats
    speech_length: float = 6.5  # words; up to this mean sentence length, a corpus is all speech
    prose_length: float = 8.0  # words; from this mean sentence length, it is all prose
    phrase_kind_count: int = 24
    phrase_kind_iterations: int = 30
    phrase_kind_pseudocount: float = 0.05
    fallback_weight: float = 0.001  # of unknown words and of sentences that no other rule derives
    unpunctuated_weight: float = 0.1  # of a punctuated sentence's copy without its punctuation


CONFIG = ConstituencyConfig()
