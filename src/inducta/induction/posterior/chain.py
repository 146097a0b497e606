"""A Markov chain whose stationary distribution is the posterior.

A sweep samples rule probabilities given the derivations, and derivations given the probabilities.
With the probabilities integrated out, it then proposes splits, merges and a new α.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from inducta.grammar.grammar import Grammar
from inducta.induction.posterior.derivation_sampler import DerivationSampler
from inducta.induction.posterior.derivation_state import HEAD, RuleStatistics
from inducta.induction.posterior.mixture import sample_grammar
from inducta.induction.posterior.prior import Prior
from inducta.induction.posterior.split_merge import run_split_merge


class ChainSchedule(NamedTuple):
    """The length of a chain, in sweeps. The last sample is taken from its final state."""

    burn_in: int
    sample_count: int
    thinning: int
    split_merge_count: int = 12  # proposals per sweep, chosen empirically

    @property
    def sweep_count(self) -> int:
        """The total, including burn-in."""
        return self.burn_in + self.sample_count * self.thinning


@dataclass(frozen=True)
class GrammarSample:
    """One grammar from the posterior, and the state of the chain when it was sampled.

    nonterminals, rules : the numbers that the derivations use, not counting the start symbol.
    """

    grammar: Grammar
    chain: int
    sweep: int
    nonterminals: int
    rules: int
    concentration: float


class ChainState(NamedTuple):
    """The state between sweeps. `trace` has the log joint after each sweep."""

    rng: np.random.Generator
    statistics: RuleStatistics
    concentration: float = 1.0
    trace: tuple[float, ...] = ()
    samples: tuple[GrammarSample, ...] = ()


@dataclass
class Chain:
    """One chain, as a `Task`."""

    index: int
    prior: Prior
    sampler: DerivationSampler
    words: Sequence[str]
    schedule: ChainSchedule
    state: ChainState

    def __post_init__(self) -> None:
        statistics, concentration = self.state.statistics, self.state.concentration
        self.initial_log_joint = self.prior.compute_log_joint(statistics, concentration)

    @property
    def progress(self) -> float:
        """The completed fraction of the sweeps."""
        return len(self.state.trace) / self.schedule.sweep_count

    def step(self) -> None:
        """Run one sweep, and record a sample if one is due."""
        prior, schedule = self.prior, self.schedule
        rng, statistics, alpha, trace, samples = self.state
        table = prior.sample_rule_probs(statistics, alpha, rng)
        derivations = self.sampler.sample_derivations(table, rng)
        derivations = run_split_merge(prior, derivations, alpha, schedule.split_merge_count, rng)
        alpha, log_joint = prior.sample_concentration(derivations.statistics, alpha, rng)
        state = ChainState(rng, derivations.statistics, alpha, (*trace, log_joint), samples)
        if len(state.trace) == schedule.burn_in + schedule.thinning * (len(samples) + 1):
            state = state._replace(samples=(*samples, self.draw_sample(state, rng)))
        self.state = state

    def draw_sample(self, state: ChainState, rng: np.random.Generator) -> GrammarSample:
        """Sample a grammar given the derivations of `state`."""
        _, statistics, concentration, trace, _ = state
        grammar = sample_grammar(self.prior, statistics, concentration, self.words, rng)
        sizes = int(np.count_nonzero(np.unique(statistics.rules[HEAD]))), len(statistics.counts)
        return GrammarSample(grammar, self.index, len(trace), *sizes, concentration)
