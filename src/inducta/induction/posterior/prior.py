"""The prior over grammars, and the conditional distributions given the derivations.

The number K of nonterminals is geometric. Each one's rule probabilities are Dirichlet(αH), where
the base distribution H draws a shape, and then each word and nonterminal uniformly. With the
probabilities integrated out, a nonterminal with n uses selects a rule with probability
(its count + αH) / (n + α).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from inducta.core.array_types import Floats
from inducta.core.jit import kernel
from inducta.induction.posterior.derivation_state import FIRST, HEAD, SECOND, RuleStatistics
from inducta.stats.metropolis import accept_metropolis

SampledFamily = Literal["regular", "context-free"]
RuleTable = NDArray[np.float32]
"""A value for each possible rule, indexed [first, head, second]."""

CONCENTRATIONS = 2.0 ** np.arange(-4, 8.5, 0.5)
"""The support of the uniform prior on α."""
_MAX_CONCENTRATION_STEP = 3  # indices of CONCENTRATIONS
_MIN_RULE_PROB = 1e-15  # prevents underflow
_MAX_NONTERMINALS = {"regular": 127, "context-free": 63}
_MAX_TABLE_CELLS = 1 << 24
WORD, ZERO, PHRASE = -1, 0, 1
"""The kinds of symbol, which are the signs of the symbol ids."""


class RuleShape(NamedTuple):
    """The kinds of a rule's symbols. ZERO is the start symbol as head, and absent as a child."""

    head: int
    first: int
    second: int


@kernel
def _sample_gammas(shape: float, output: RuleTable, rng: np.random.Generator) -> None:
    """Fill the zeroed `output` with Gamma(`shape` + 1) U^(1 / `shape`), skipping tiny values."""
    min_uniform = 1e-25**shape
    for first in range(output.shape[0]):
        for head in range(output.shape[1]):
            for second in range(output.shape[2]):
                uniform = rng.random()
                if uniform > min_uniform:
                    scale = uniform ** (1 / shape)
                    output[first, head, second] = rng.standard_gamma(shape + 1) * scale


@dataclass(frozen=True)
class Prior:
    """The prior over the grammars of `family` with `word_count` terminals."""

    family: SampledFamily
    word_count: int

    @cached_property
    def shape_probs(self) -> dict[RuleShape, float]:
        """The probability of each rule shape. An empty rule is as probable as one word."""
        empty_prob = 1 / (self.word_count + 1)
        if self.family == "regular":
            return {
                RuleShape(ZERO, ZERO, PHRASE): 1.0,  # S -> A
                RuleShape(PHRASE, WORD, PHRASE): 1 - empty_prob,  # A -> 'word' B
                RuleShape(PHRASE, ZERO, ZERO): empty_prob,  # A -> ε
            }
        return {
            RuleShape(ZERO, ZERO, PHRASE): 1 - empty_prob,  # S -> A
            RuleShape(ZERO, ZERO, ZERO): empty_prob,  # S -> ε
            RuleShape(PHRASE, PHRASE, PHRASE): 0.5,  # A -> B C
            RuleShape(PHRASE, WORD, ZERO): 0.5,  # A -> 'word'
        }

    @property
    def max_nonterminals(self) -> int:
        """The limit on K, which bounds the memory of a `RuleTable`."""
        memory_limit = math.isqrt(_MAX_TABLE_CELLS // self.word_count) - 1
        return min(_MAX_NONTERMINALS[self.family], memory_limit)

    def compute_base_probs(self, nonterminal_count: int) -> Floats:
        """Return H of one rule of each shape, as a (2, 3, 2) array indexed by `RuleShape`."""
        symbol_counts = {WORD: self.word_count, ZERO: 1, PHRASE: nonterminal_count}
        base_probs = np.zeros((2, 3, 2))
        for shape, prob in self.shape_probs.items():
            base_probs[shape] = prob / (symbol_counts[shape.first] * symbol_counts[shape.second])
        return base_probs

    def compute_log_joint(self, statistics: RuleStatistics, concentration: float) -> float:
        """Return log P(K, derivations | α), up to a constant."""
        nonterminal_count, rules, counts = statistics
        alphas = concentration * self.compute_base_probs(nonterminal_count)
        shapes = tuple(np.sign(rules))
        rule_terms = gammaln(counts + alphas[shapes]) - gammaln(alphas)[shapes]
        head_counts = np.bincount(rules[HEAD], counts)
        head_terms = gammaln(head_counts + concentration) - math.lgamma(concentration)
        return float(rule_terms.sum() - head_terms.sum()) - nonterminal_count * math.log(2)

    def sample_concentration(
        self, statistics: RuleStatistics, current: float, rng: np.random.Generator
    ) -> tuple[float, float]:
        """Take one Metropolis step from the `current` α. Return the new α and its log joint."""
        step = rng.integers(1, _MAX_CONCENTRATION_STEP + 1) * (1 if rng.random() < 0.5 else -1)
        index = CONCENTRATIONS.searchsorted(current) + step
        log_joint = self.compute_log_joint(statistics, current)
        if 0 <= index < len(CONCENTRATIONS):
            proposal = float(CONCENTRATIONS[index])
            proposal_log_joint = self.compute_log_joint(statistics, proposal)
            if accept_metropolis(proposal_log_joint - log_joint, 1 - rng.random()):
                return proposal, proposal_log_joint
        return current, log_joint

    def sample_rule_probs(
        self, statistics: RuleStatistics, concentration: float, rng: np.random.Generator
    ) -> RuleTable:
        """Sample rule probabilities from Dirichlet(counts + αH), by normalizing gamma variates."""
        size, rules, counts = statistics
        first_count = 1 + self.word_count + (size if self.family == "context-free" else 0)
        table = np.zeros((first_count, size + 1, size + 1), np.float32)
        axes = {WORD: slice(-self.word_count, None), ZERO: slice(1), PHRASE: slice(1, size + 1)}
        blocks = {s: table[axes[s.first], axes[s.head], axes[s.second]] for s in self.shape_probs}
        alphas = concentration * self.compute_base_probs(size)
        for shape, block in blocks.items():
            _sample_gammas(alphas[shape], block, rng)
        table[rules[FIRST], rules[HEAD], rules[SECOND]] += rng.standard_gamma(counts)
        table /= np.maximum(table.sum(axis=0).sum(axis=1), 1e-30)[:, None]
        for block in blocks.values():
            np.maximum(block, _MIN_RULE_PROB, out=block)
        return table
