"""The interface of scores, and the two Bayesian scores."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from inducta.core.array_types import Floats, Ints
from inducta.grammar.integer_rules import IntegerRule, get_left_sides
from inducta.induction.families import Notation, RuleCounts
from inducta.stats import dirichlet

LOG_2 = math.log(2)


class Score(ABC):
    """A prior over grammars, and a likelihood of their rule counts. Logarithms are natural."""

    name = "custom"
    notations: tuple[Notation, ...] = ("flat", "regular", "context-free")
    """The notations that `costs` supports."""
    one_parse = False
    """Whether a sentence's probability is that of its best parse, instead of the sum over all."""
    probability_cost = 0.0
    """The prior's cost of encoding one rule probability, in nats."""
    occam_cost = 0.0
    """The likelihood's approximate Occam penalty per rule, in nats. It affects only the search."""

    @abstractmethod
    def costs(self, rules: Sequence[IntegerRule], terminals: int, notation: Notation) -> ArrayLike:
        """Return -log prior, divided among `rules`. `terminals` is the vocabulary size."""

    def log_likelihood(self, counts: Floats, heads: Ints) -> float:
        """Return the log probability of derivations with rule `counts`; by default, its maximum."""
        return dirichlet.compute_log_likelihood(counts, dirichlet.normalize_by_group(counts, heads))

    def weights(self, counts: Floats, heads: Ints) -> Floats:
        """Return the rule weights for the next EM iteration. `heads` are the left-hand sides."""
        return self.probabilities(counts, heads)

    def probabilities(self, counts: Floats, heads: Ints) -> Floats:
        """Return the rule probabilities for prediction. `heads` are the left-hand sides."""
        return dirichlet.normalize_by_group(counts, heads)

    def as_priced(self, counts: RuleCounts) -> RuleCounts:
        """Convert the grammar `counts` to the normal form that `costs` encodes, if there is one."""
        return counts


def _compute_structure_costs(
    rules: Sequence[IntegerRule], terminal_count: int, notation: Notation
) -> tuple[Floats, Ints]:
    """Return each rule's code length, and the number of rules with its left-hand side.

    The numbers of nonterminals, of rules per nonterminal and of symbols per rule are geometric with
    p = 1/2. Each symbol is uniform over those that `notation` allows at its position.
    """
    heads = get_left_sides(rules)
    sizes = np.bincount(heads)
    nonterminal_count = np.count_nonzero(sizes)
    lengths = np.fromiter(map(len, rules), np.intp, len(rules)) - 1
    has_empty = bool(lengths.min() == 0)
    if notation == "regular":
        rhs_costs = math.log(2 + has_empty) + (lengths > 0) * math.log(terminal_count)
        rhs_costs = rhs_costs + (lengths > 1) * math.log(nonterminal_count)
    else:
        symbol_count = terminal_count if notation == "flat" else terminal_count + nonterminal_count
        rhs_costs = (lengths + has_empty) * LOG_2 + lengths * math.log(symbol_count)
    return rhs_costs + LOG_2 + LOG_2 / sizes[heads], sizes[heads]


class PerforsScore(Score):
    """The score of Perfors, Tenenbaum and Regier (2011), which discretizes rule probabilities."""

    name = "perfors"
    probability_cost = math.log(100)

    def costs(self, rules: Sequence[IntegerRule], terminals: int, notation: Notation) -> Floats:
        structure_costs, sizes = _compute_structure_costs(rules, terminals, notation)
        log_grid_sizes = np.maximum(2, np.ceil(np.log10(sizes))) * math.log(10)
        return structure_costs + log_grid_sizes * (sizes - 1) / sizes


class IntegratedScore(Score):
    """The score that integrates out rule probabilities under a uniform Dirichlet prior.

    The prior sums over the orderings of each nonterminal's rules and over the labellings of the
    nonterminals. For an ambiguous grammar, the likelihood is a variational lower bound.
    """

    name = "integrated"
    occam_cost = 3.0

    def costs(self, rules: Sequence[IntegerRule], terminals: int, notation: Notation) -> Floats:
        structure_costs, sizes = _compute_structure_costs(rules, terminals, notation)
        log_labeling_count = math.lgamma(round((1 / sizes).sum()))
        return structure_costs - gammaln(sizes + 1) / sizes - log_labeling_count / len(rules)

    def log_likelihood(self, counts: Floats, heads: Ints) -> float:
        return dirichlet.compute_log_evidence(counts, heads, 1.0)

    def weights(self, counts: Floats, heads: Ints) -> Floats:
        return dirichlet.compute_mean_field_weights(counts, heads, 1.0)

    def probabilities(self, counts: Floats, heads: Ints) -> Floats:
        return dirichlet.normalize_by_group(counts + 1, heads)
