"""Initial states of chains. They affect the burn-in time, but not the stationary distribution."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from inducta.data.corpora.corpus import Sentence
from inducta.grammar.grammar import Grammar
from inducta.grammar.integer_rules import START
from inducta.induction.posterior.derivation_sampler import DerivationSampler
from inducta.induction.posterior.derivation_state import ABSENT, FIRST, HEAD, SECOND, RuleStatistics
from inducta.induction.posterior.prior import Prior, RuleTable
from inducta.induction.search.transformations import merge_duplicate_rules


@dataclass(frozen=True)
class WarmUpConfig:
    """The parameters of stepwise EM, chosen empirically."""

    batch_nodes: int = 8_000  # derivation nodes per minibatch; about one per token
    step_size: float = 0.3
    smoothing: float = 0.02  # fraction of the counts spread over all rules, so that none is lost
    updates_per_step: int = 10
    min_states: int = 8
    max_table_cells: int = 1 << 20
    min_count: float = 0.01  # a rule with a lower final count is dropped


WARM_UP_CONFIG = WarmUpConfig()


def compute_grammar_statistics(
    grammar: Grammar, types: Mapping[Sentence, int], words: Sequence[str], prior: Prior
) -> RuleStatistics:
    """Return the expected counts of `grammar` in Chomsky normal form, on the corpus `types`.

    If it exceeds `prior.max_nonterminals`, its least frequent nonterminals are merged.
    """
    grammar, max_id = grammar.to_chomsky_normal_form(), prior.max_nonterminals
    expected = zip(grammar.coded, grammar.expected_counts(types).values(), strict=True)
    counts = {rule: count for rule, count in expected if len(rule) > 1 and count > 0}
    head_counts = merge_duplicate_rules((rule[:1], count) for rule, count in counts.items())
    heads = sorted(head_counts, key=head_counts.__getitem__, reverse=True)
    new_ids = {symbol: min(rank, max_id) for rank, (symbol,) in enumerate(heads, 1)}
    word_ids = {word: index for index, word in enumerate(words)}
    new_ids |= {~old: ~word_ids[word] for old, word in enumerate(grammar.terminals)}
    entries = [((*map(new_ids.__getitem__, rule), ABSENT)[:3], n) for rule, n in counts.items()]
    entries += [((START, ABSENT, new_ids[START] if s else ABSENT), n) for s, n in types.items()]
    rules, size = merge_duplicate_rules(entries), min(len(heads), max_id)
    return RuleStatistics(size, np.array(list(rules)).T, np.array(list(rules.values())))


def compute_initial_state_count(prior: Prior, token_count: int) -> int:
    """Return more states than types with `token_count` tokens need, leaving capacity for splits."""
    estimate = max(math.isqrt(token_count) // 2, WARM_UP_CONFIG.min_states)
    memory_limit = math.isqrt(WARM_UP_CONFIG.max_table_cells // prior.word_count)
    return min(estimate, 3 * prior.max_nonterminals // 4, memory_limit)


class WarmUpState(NamedTuple):
    """The running rule counts after `update_count` updates."""

    rng: np.random.Generator
    counts: RuleTable
    update_count: int = 0


class WarmUp:
    """Stepwise EM on sampled derivations, for a regular grammar that is drawn from the prior.

    Each update parses one of `batches` and moves the running counts towards its counts. The states
    therefore specialize much sooner than in sweeps over the whole corpus.
    """

    def __init__(
        self,
        prior: Prior,
        state_count: int,
        batches: Sequence[DerivationSampler],
        max_updates: int,
        rng: np.random.Generator,
    ) -> None:
        no_counts = RuleStatistics(state_count, np.empty((3, 0), np.intp), np.empty(0))
        table = prior.sample_rule_probs(no_counts, 2.0 * prior.word_count, rng)
        self.batches, self.max_updates, self.rule_mask = batches, max_updates, np.sign(table)
        self.state = WarmUpState(rng, table * np.float32(batches[0].node_count / state_count))

    @property
    def progress(self) -> float:
        """The completed fraction of the updates."""
        return self.state.update_count / self.max_updates

    def step(self) -> None:
        """Run `updates_per_step` updates."""
        config, (rng, counts, start) = WARM_UP_CONFIG, self.state
        counts, end = counts.copy(), min(start + config.updates_per_step, self.max_updates)
        pseudocounts = self.rule_mask * (config.smoothing * counts.sum() / self.rule_mask.sum())
        for index in range(start, end):
            table = counts + pseudocounts
            table /= table.sum(axis=0).sum(axis=1)[:, None]
            batch = self.batches[index % len(self.batches)]
            _, rules, batch_counts = batch.sample_derivations(table, rng).statistics
            counts *= 1 - config.step_size
            counts[rules[FIRST], rules[HEAD], rules[SECOND]] += config.step_size * batch_counts
        self.state = WarmUpState(rng, counts, end)

    def to_statistics(self, node_count: int) -> RuleStatistics:
        """Scale the running counts to a corpus of `node_count` nodes, and drop negligible ones."""
        counts = self.state.counts
        counts = counts * (node_count / counts.sum())
        first, head, second = cells = np.nonzero(counts > WARM_UP_CONFIG.min_count)
        rules = np.array([head, np.where(first > 0, first - len(counts), ABSENT), second])
        return RuleStatistics(counts.shape[1] - 1, rules, counts[cells].astype(float))
