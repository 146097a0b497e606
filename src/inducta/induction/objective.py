"""The objective of a search: the log posterior of a grammar, given a corpus and a score."""

import math
from collections import defaultdict
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from inducta.core.array_types import Floats, Ints
from inducta.core.errors import InductaError
from inducta.data.corpora.corpus import Sentence
from inducta.grammar.integer_rules import START, IntegerRule, get_left_sides
from inducta.grammar.parsing.binarization import binarize_rules
from inducta.grammar.parsing.chart import Chart
from inducta.grammar.parsing.spans import EncodedSentences
from inducta.induction.families import Notation, RuleCounts, detect_notation
from inducta.induction.scores.bayesian import Score

_MAX_CACHED_RULES, _MAX_CACHED_GRAMMARS = 50, 2_000
"""Limits of the cache of priors. A search revisits small grammars often."""


@dataclass(frozen=True)
class Hypothesis:
    """A grammar and its score."""

    counts: RuleCounts
    log_prior: float
    log_likelihood: float

    @property
    def log_posterior(self) -> float:
        """The unnormalized log posterior."""
        return self.log_prior + self.log_likelihood


def to_array(counts: RuleCounts) -> Floats:
    """Return the values of `counts`, with shape (rule_count,)."""
    return np.fromiter(counts.values(), float, len(counts))


class Objective:
    """The integer-encoded sentence `types` of a corpus, their frequencies, and a `score`."""

    def __init__(self, types: Mapping[Sentence, float], score: Score) -> None:
        self.score = score
        self.types = sorted(types)  # makes results independent of the order of the input lines
        self.words = sorted({word for sentence in types for word in sentence})
        if not self.words:
            raise InductaError("the corpus has no sentences that contain a token")
        word_ids = {word: index for index, word in enumerate(self.words)}
        self.sentences = EncodedSentences([[word_ids[word] for word in s] for s in self.types])
        self._set_frequencies(np.array([types[sentence] for sentence in self.types], float))
        self._prior_cache: dict[object, tuple[float, Ints]] = {}

    def _set_frequencies(self, frequencies: Floats) -> None:
        lengths = list(map(len, self.types))
        self.frequencies, self.token_count = frequencies, float(frequencies @ lengths)
        self.unweighted_token_count, self.max_length = sum(lengths), max(lengths)

    def reweight(self, frequencies: Floats) -> Objective:
        """Return a copy with other `frequencies` and equal word ids. A type with 0 is removed."""
        objective, is_kept = copy(self), frequencies > 0
        if not is_kept.all():
            objective.types = list(compress(self.types, is_kept))
            token_ids = list(compress(self.sentences.token_ids, is_kept))
            objective.sentences = EncodedSentences(token_ids)
        objective._set_frequencies(frequencies[is_kept].astype(float))
        return objective

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_prior_cache": {}}

    def build_chart(self, rules: list[IntegerRule]) -> Chart:
        """Parse the corpus with `rules`."""
        return Chart(binarize_rules(rules), self.sentences)

    def compute_parsed_mask(self, counts: RuleCounts) -> NDArray[np.bool_]:
        """Return whether the grammar `counts` parses each sentence type."""
        return self.build_chart(list(counts)).compute_parsed_mask()

    def select_notation(self, counts: RuleCounts) -> Notation:
        """Return the most restrictive notation that allows `counts` and that the score supports."""
        notation = detect_notation(counts)
        return notation if notation in self.score.notations else "context-free"

    def compute_rule_costs(
        self, rules: list[IntegerRule], notation: Notation, terminal_count: int | None = None
    ) -> Floats:
        """Return each rule's term of -log prior. `terminal_count` defaults to the corpus's."""
        terminal_count = terminal_count or len(self.words)
        costs = np.asarray(self.score.costs(rules, terminal_count, notation), float)
        if costs.shape != (len(rules),) or not math.isfinite(costs.sum()):
            raise InductaError(
                f'costs() of score "{self.score.name}" must return one finite cost for each of'
                f" {len(rules)} rules, got shape {costs.shape} and sum {costs.sum()}",
                remedy="Divide a cost of the whole grammar among its rules, and give a forbidden"
                " rule a large finite cost",
            )
        return costs

    def score_grammar(
        self, counts: RuleCounts, notation: Notation, entropy: float = 0.0
    ) -> Hypothesis:
        """Score the grammar `counts`. Its log likelihood is that of the derivations plus `entropy`.

        entropy : of the derivations given the sentences; 0 for an unambiguous grammar.
        """
        key = tuple(counts), notation
        log_prior, heads = self._prior_cache.get(key) or self._compute_prior(*key)
        log_likelihood = self.score.log_likelihood(to_array(counts), heads)
        return Hypothesis(counts, log_prior, log_likelihood + entropy)

    def _compute_prior(
        self, rules: tuple[IntegerRule, ...], notation: Notation
    ) -> tuple[float, Ints]:
        """Return the log prior and the left-hand sides of `rules`, and cache them."""
        entry = -float(self.compute_rule_costs(list(rules), notation).sum()), get_left_sides(rules)
        if len(rules) <= _MAX_CACHED_RULES:
            if len(self._prior_cache) > _MAX_CACHED_GRAMMARS:
                self._prior_cache.clear()
            self._prior_cache[rules, notation] = entry
        return entry

    def build_flat_grammar(self) -> RuleCounts:
        """Return the grammar with one rule per sentence type."""
        rules = ((START, *(~word for word in sentence)) for sentence in self.sentences.token_ids)
        return dict(zip(rules, self.frequencies.tolist(), strict=True))

    def build_one_state_grammar(self) -> RuleCounts:
        """Return S -> 'word' S for each non-final word, and S -> 'word' for each final word.

        If the corpus has an empty sentence, every derivation ends with an empty rule instead.
        """
        has_empty = not self.types[0]  # the types are sorted
        counts: RuleCounts = defaultdict(float)
        for words, frequency in zip(
            self.sentences.token_ids, self.frequencies.tolist(), strict=True
        ):
            for word in words if has_empty else words[:-1]:
                counts[START, ~word, START] += frequency
            counts[(START,) if has_empty else (START, ~words[-1])] += frequency
        return dict(counts)
