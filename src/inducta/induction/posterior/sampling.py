"""`sample_grammars`: Markov chain Monte Carlo over the grammars of a corpus."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

import numpy as np

from inducta.core.errors import InductaError, check_choice
from inducta.core.option_types import CountMode, Effort
from inducta.core.protocols import CorpusLike, PathLike, ProgressCallback, Scheduler
from inducta.core.provenance import Provenance
from inducta.data.corpora.corpus import Sentence
from inducta.data.corpora.vocabulary import UNKNOWN_TOKEN
from inducta.data.reading import as_corpus
from inducta.execution.configuration import configure_run
from inducta.execution.runner import run_tasks
from inducta.execution.task import spawn_rngs
from inducta.induction.induce import induce
from inducta.induction.objective import Objective
from inducta.induction.posterior import initialization
from inducta.induction.posterior.chain import Chain, ChainSchedule, ChainState
from inducta.induction.posterior.derivation_sampler import DerivationSampler
from inducta.induction.posterior.prior import Prior, SampledFamily
from inducta.induction.posterior.result import Posterior
from inducta.induction.scores.mdl import AdaptiveScore
from inducta.stats.mcmc_diagnostics import SamplerDiagnostics

MAX_TOKENS = 5_000_000
"""The limit includes repeated sentences, because a chain stores a derivation of each."""
MAX_WORDS = 20_000
_ORDER_STREAM, _WARM_UP_STREAM, _CHAIN_STREAM, _INTERRUPT_STREAM = range(1, 5)


@dataclass(frozen=True)
class SamplerConfig:
    """The number of chains and the budget of each, chosen empirically."""

    chain_count: int
    warm_up_updates: int
    sample_count: int
    max_sweeps: int
    max_cost: float  # of all sweeps, in the units of `estimate_sweep_cost`
    table_cells_per_node: float = 40  # rule table cells that take as long as one derivation node
    chart_operations_per_node: float = 10_000  # likewise, for a context-free chart

    def estimate_sweep_cost(self, objective: Objective, prior: Prior, size: int) -> float:
        """Estimate the time for the table and chart of `size` nonterminals, in derivation nodes."""
        cost = prior.word_count * size**2 / self.table_cells_per_node
        if prior.family == "context-free":
            span_count = sum(len(sentence) ** 2 / 2 for sentence in objective.types)
            operation_count = span_count * size**3 + 3 * objective.sentences.split_count * size**2
            cost += operation_count / self.chart_operations_per_node
        return cost

    def build_schedule(self, sweep_cost: float) -> ChainSchedule:
        """Return a schedule within the budget, in which half of the sweeps are burn-in."""
        sweep_count = int(min(self.max_sweeps, self.max_cost / sweep_cost))
        burn_in = max(sweep_count // 2, self.sample_count // 2)
        sample_count = min(self.sample_count, burn_in)
        return ChainSchedule(burn_in, sample_count, burn_in // sample_count)


SAMPLER_CONFIGS = {
    "quick": SamplerConfig(2, 400, 5, 60, 1e7),
    "normal": SamplerConfig(4, 1500, 10, 240, 6e7),
    "thorough": SamplerConfig(64, 4000, 3, 1200, 3e8),
}


def _check_size(types: Mapping[Sentence, int]) -> None:
    token_count = sum((len(sentence) + 1) * count for sentence, count in types.items())
    if token_count > MAX_TOKENS:
        raise InductaError(
            f"corpus must have at most {MAX_TOKENS:,} tokens with end markers, got {token_count:,}",
            remedy="Count types instead of tokens, or use part of the corpus",
        )
    if (word_count := len({word for sentence in types for word in sentence})) > MAX_WORDS:
        raise InductaError(
            f"corpus must have at most {MAX_WORDS:,} distinct words, got {word_count:,}",
            remedy=f"Replace the rare words by {UNKNOWN_TOKEN}, or use tags",
        )


def sample_grammars(
    corpus: CorpusLike,
    *,
    family: SampledFamily = "context-free",
    count: CountMode = "tokens",
    effort: Effort = "normal",
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler | None = None,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
) -> Posterior:
    """Sample grammars of `family` from their posterior distribution, given `corpus`.

    corpus : a `Corpus`, a path, or sentences.

    The result's `run` reports R-hat. Ctrl-C stops the sampling and returns the samples so far.
    """
    check_choice("family", family, get_args(SampledFamily))
    check_choice("count", count, get_args(CountMode))
    check_choice("effort", effort, get_args(Effort))
    corpus, config = as_corpus(corpus), SAMPLER_CONFIGS[effort]
    _check_size(types := corpus.weighted(count))
    objective = Objective(types, AdaptiveScore())
    words = list(dict.fromkeys([*objective.words, UNKNOWN_TOKEN]))
    prior, sentences = Prior(family, len(words)), objective.sentences.token_ids
    type_ids = np.repeat(np.arange(len(sentences)), objective.frequencies.astype(int))
    order = spawn_rngs(seed, 1, _ORDER_STREAM)[0].permutation(type_ids)

    options = {"family": family, "count": count, "tokens": corpus.tokens, "effort": effort}
    provenance = Provenance(corpus.sha256, options, seed)
    with configure_run(provenance, jobs, scheduler, checkpoint, progress):
        if family == "regular":
            sampler = DerivationSampler(family, sentences, order)
            batch_count = max(sampler.node_count // initialization.WARM_UP_CONFIG.batch_nodes, 1)
            batch_orders = np.array_split(order, min(batch_count, len(order)))
            batches = [DerivationSampler(family, sentences, indices) for indices in batch_orders]
            size = initialization.compute_initial_state_count(prior, sum(map(len, sentences)))
            warm_ups = [
                initialization.WarmUp(prior, size, batches, config.warm_up_updates, rng)
                for rng in spawn_rngs(seed, config.chain_count, _WARM_UP_STREAM)
            ]
            interrupted = run_tasks(warm_ups, "warm-up", "Warming up").interrupted
            initial = [warm_up.to_statistics(sampler.node_count) for warm_up in warm_ups]
        else:
            induced = induce(corpus, count=count, effort=effort, seed=seed)  # also checks lengths
            sampler = DerivationSampler(family, sentences, order)
            counts = initialization.compute_grammar_statistics(induced.grammar, types, words, prior)
            initial, interrupted = [counts] * config.chain_count, induced.interrupted

        cost = config.estimate_sweep_cost(objective, prior, initial[0].nonterminal_count)
        schedule = config.build_schedule(sampler.node_count + cost)
        chains = [
            Chain(index, prior, sampler, words, schedule, ChainState(rng, initial[index]))
            for index, rng in enumerate(spawn_rngs(seed, config.chain_count, _CHAIN_STREAM))
        ]
        interrupted = interrupted or run_tasks(chains, "sample", "Sampling").interrupted
    samples = [sample for chain in chains for sample in chain.state.samples]
    if not samples:  # an abandoned step may still be using a chain's generator
        rngs = spawn_rngs(seed, config.chain_count, _INTERRUPT_STREAM)
        samples = [chain.draw_sample(chain.state, rngs[chain.index]) for chain in chains]

    traces = [[chain.initial_log_joint, *chain.state.trace] for chain in chains]
    diagnostics = SamplerDiagnostics.from_traces(traces, schedule.burn_in, interrupted)
    weights = (1 / len(samples),) * len(samples)
    return Posterior(tuple(samples), weights, family, corpus, provenance, diagnostics)
