"""Collapsed Gibbs sampling of an HMM's states (Goldwater and Griffiths 2007).

The arrays `words` and `states` have shape (position_count,). They hold the concatenated sentences,
each with two boundary positions before it and one after.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Self, get_args

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.errors import check_choice, check_minimum, check_range
from inducta.core.jit import no_alloc_helper, no_alloc_kernel, typed_int
from inducta.core.option_types import CountMode, Effort
from inducta.core.protocols import CorpusLike, PathLike, ProgressCallback, Scheduler
from inducta.core.provenance import Provenance
from inducta.data.corpora.vocabulary import END_ID, Vocabulary
from inducta.data.reading import as_corpus
from inducta.execution.configuration import configure_run
from inducta.execution.runner import run_tasks
from inducta.execution.task import spawn_rngs
from inducta.language_models.hmm import BOUNDARY, MAX_STATES, Hmm
from inducta.stats.dirichlet import compute_symmetric_log_evidence
from inducta.stats.mcmc_diagnostics import SamplerDiagnostics
from inducta.stats.metropolis import CoolingSchedule, accept_metropolis

MAX_TOKENS = 20_000_000


class GibbsConfig(NamedTuple):
    """The sampler's settings, chosen empirically."""

    chain_count: int
    sweep_count: int
    initial_temperature: float = 2.0
    annealing_divisor: int = 5  # anneal during the first sweep_count // 5 sweeps
    initial_prior: float = 0.1  # of α and of β
    prior_range: tuple[float, float] = (1e-4, 10)  # the support of their log-uniform hyperprior
    proposal_scale: float = 0.1  # the standard deviation of a step in log α or log β
    tokens_per_step: int = 200_000  # keeps a step short, since Ctrl-C waits for it


_CONFIGS = {
    "quick": GibbsConfig(2, 100),
    "normal": GibbsConfig(2, 400),
    "thorough": GibbsConfig(64, 800),
}


class Counts(NamedTuple):
    """The sufficient statistics of an assignment of states."""

    trigrams: Ints  # [first, second, state]
    histories: Ints  # [first, second]
    emissions: Ints  # [word, state]
    state_totals: Ints  # [state]

    @classmethod
    def from_states(cls, words: Ints, states: Ints, size: int, vocabulary_size: int) -> Self:
        """Count the trigrams and emissions of `states`, whose values are below `size`."""
        trigrams = np.zeros((size,) * 3, np.int64)
        emissions = np.zeros((vocabulary_size, size), np.int64)
        is_word, ends = words != END_ID, find_predicted_positions(words)
        np.add.at(trigrams, (states[ends - 2], states[ends - 1], states[ends]), 1)
        np.add.at(emissions, (words[is_word], states[is_word]), 1)
        return cls(trigrams, trigrams.sum(axis=2), emissions, emissions.sum(axis=0))


def find_predicted_positions(words: Ints) -> Ints:
    """Return the positions in `words` of the words and sentence ends (every third END_ID)."""
    return np.flatnonzero((words != END_ID) | (np.cumsum(words == END_ID) % 3 == 0))


@no_alloc_helper
def _compute_weight(
    counts: Counts, words: Ints, states: Ints, index: int, state: int, alpha: float, beta: float
) -> float:
    """Return the Gibbs weight of `state` at `index`, if its trigrams have distinct histories."""
    trigrams, histories, emissions, totals = counts
    first, second, following = states[index - 2], states[index - 1], states[index + 1]
    alpha_sum = alpha * len(totals)
    weight = (emissions[words[index], state] + beta) * (trigrams[first, second, state] + alpha)
    divisor = (totals[state] + beta * (len(emissions) - 1)) * (histories[first, second] + alpha_sum)
    weight *= trigrams[second, state, following] + alpha
    divisor *= histories[second, state] + alpha_sum
    if following != BOUNDARY:
        weight *= trigrams[state, following, states[index + 2]] + alpha
        divisor *= histories[state, following] + alpha_sum
    return weight / divisor


@no_alloc_helper
def _update_counts(
    counts: Counts, words: Ints, states: Ints, index: int, delta: int, alpha: float, beta: float
) -> float:
    """Add `delta` to the emission and trigrams at `index`; for +1, return their Gibbs weight."""
    trigrams, histories, emissions, totals = counts
    word, state = words[index], states[index]
    weight = emissions[word, state] + beta
    divisor = totals[state] + beta * (len(emissions) - 1)
    emissions[word, state] += delta
    totals[state] += delta
    for end in range(index, index + (2 if words[index + 1] == END_ID else 3)):
        first, second, third = states[end - 2], states[end - 1], states[end]
        weight *= trigrams[first, second, third] + alpha
        divisor *= histories[first, second] + alpha * len(totals)
        trigrams[first, second, third] += delta
        histories[first, second] += delta
    return weight / divisor


@no_alloc_kernel
def resample_states(
    counts: Counts,
    words: Ints,
    states: Ints,
    positions: Ints,
    uniforms: Floats,
    priors: tuple[float, float],
    inverse_temperature: float,
    cdf: Floats,
) -> None:
    """Resample `states` at `positions`, with one of `uniforms` each. `cdf` is a (size,) buffer."""
    alpha, beta = priors
    add, remove = typed_int(1), typed_int(-1)
    for index, position in enumerate(positions):
        _update_counts(counts, words, states, position, remove, alpha, beta)
        total = 0.0
        for state in range(BOUNDARY + 1, len(cdf)):
            if state == states[position - 1] or state == states[position - 2]:
                states[position] = state  # its trigrams may increment one another's counts
                weight = _update_counts(counts, words, states, position, add, alpha, beta)
                _update_counts(counts, words, states, position, remove, alpha, beta)
            else:
                weight = _compute_weight(counts, words, states, position, state, alpha, beta)
            if inverse_temperature != 1:
                weight = math.exp(inverse_temperature * math.log(weight))
            total += weight
            cdf[state] = total
        state = BOUNDARY + 1
        while cdf[state] < uniforms[index] * total:
            state += 1
        states[position] = state
        _update_counts(counts, words, states, position, add, alpha, beta)


@dataclass
class ChainState:
    """The state of a chain. `trace` has its log joint initially and after each sweep."""

    states: Ints
    counts: Counts
    rng: np.random.Generator
    priors: tuple[float, float]
    update_count: int = 0
    trace: list[float] = field(default_factory=list)

    def collect_multinomials(self) -> list[tuple[Ints, Ints, int]]:
        """Return the nonzero counts, totals and outcome count of transitions, then of emissions."""
        trigrams, histories, emissions, totals = self.counts
        return [
            (trigrams[trigrams > 0], histories, len(totals)),
            (emissions[emissions > 0], totals, len(emissions) - 1),
        ]

    def compute_log_joint(self) -> float:
        """Return log P(words, states | α, β)."""
        pairs = zip(self.collect_multinomials(), self.priors, strict=True)
        return sum(compute_symmetric_log_evidence(*counts, prior) for counts, prior in pairs)


@dataclass
class _ChainTask:
    """A Gibbs chain over the `positions` of the words. A step modifies `state` in place."""

    words: Ints
    positions: Ints
    config: GibbsConfig
    cooling: CoolingSchedule
    state: ChainState

    @property
    def progress(self) -> float:
        return self.state.update_count / (self.config.sweep_count * len(self.positions))

    def _resample_priors(self) -> float:
        """Take one Metropolis step for α and one for β, and return the new log joint."""
        state, (minimum, maximum), priors, log_joint = self.state, self.config.prior_range, [], 0.0
        for counts, prior in zip(state.collect_multinomials(), state.priors, strict=True):
            proposal = prior * state.rng.lognormal(0, self.config.proposal_scale)
            old, new = (compute_symmetric_log_evidence(*counts, x) for x in (prior, proposal))
            uniform = 1 - state.rng.random()
            is_accepted = minimum < proposal < maximum and accept_metropolis(new - old, uniform)
            priors.append(proposal if is_accepted else prior)
            log_joint += new if is_accepted else old
        state.priors = priors[0], priors[1]
        return log_joint

    def step(self) -> None:
        state = self.state
        sweep, start = divmod(state.update_count, len(self.positions))
        block = self.positions[start : start + self.config.tokens_per_step]
        exponent = 1 / self.cooling.compute_temperature(sweep)
        uniforms, cdf = state.rng.random(len(block)), np.empty(len(state.counts.state_totals))
        resample_states(
            state.counts, self.words, state.states, block, uniforms, state.priors, exponent, cdf
        )
        if block[-1] == self.positions[-1]:
            state.trace.append(
                self._resample_priors() if exponent == 1 else state.compute_log_joint()
            )
        state.update_count += len(block)


def _count_arcs(words: Ints, states: Ints) -> Ints:
    """Return the (arc_count, 6) table of an `Hmm`. An empty sentence's arc emits END_ID."""
    ends = find_predicted_positions(words)
    ends = ends[(words[ends] != END_ID) | (words[ends - 1] == END_ID)]
    is_last = (words[ends] != END_ID) & (np.append(words, END_ID)[ends + 1] == END_ID)
    rows = np.column_stack([states[ends - 2], states[ends - 1], states[ends], words[ends], is_last])
    return np.column_stack(np.unique(rows, axis=0, return_counts=True))


def train_hmm(
    corpus: CorpusLike,
    *,
    states: int = 16,
    count: CountMode = "tokens",
    sweeps: int | None = None,
    effort: Effort = "normal",
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler | None = None,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
) -> Hmm:
    """Train an HMM on `corpus` by Gibbs sampling, and return the most probable chain's last sample.

    The first fifth of the `sweeps` anneals from a temperature of 2; the rest also sample α and β.
    The model's `run` has the R-hat of the second half. Ctrl-C returns the current sample.
    """
    check_choice("count", count, get_args(CountMode))
    check_choice("effort", effort, get_args(Effort))
    check_range("states", states, 1, MAX_STATES)
    check_minimum("sweeps", sweeps := _CONFIGS[effort].sweep_count if sweeps is None else sweeps, 1)
    config, corpus = _CONFIGS[effort]._replace(sweep_count=sweeps), as_corpus(corpus)
    types = corpus.weighted(count)
    token_count = sum(len(sentence) * frequency for sentence, frequency in types.items())
    check_range("the number of tokens in corpus", token_count, 1, MAX_TOKENS)
    vocabulary = Vocabulary(sorted({word for sentence in types for word in sentence}))
    rows = [
        [END_ID, END_ID, *vocabulary.encode_tokens(row), END_ID] * types[row]
        for row in sorted(types)
    ]
    words = np.concatenate(rows, dtype=np.int64)

    cooling = CoolingSchedule(config.initial_temperature, 1.0, sweeps // config.annealing_divisor)
    chains = []
    for rng in spawn_rngs(seed, config.chain_count):
        initial = rng.integers(BOUNDARY + 1, states + 1, len(words)) * (words != END_ID)
        counts = Counts.from_states(words, initial, states + 1, len(vocabulary))
        state = ChainState(initial, counts, rng, (config.initial_prior, config.initial_prior))
        state.trace.append(state.compute_log_joint())
        chains.append(_ChainTask(words, np.flatnonzero(words), config, cooling, state))
    options = {"states": states, "sweeps": sweeps, "effort": effort, "count": count}
    provenance = Provenance(corpus.sha256, options | {"tokens": corpus.tokens}, seed)
    with configure_run(provenance, jobs, scheduler, checkpoint, progress):
        outcome = run_tasks(chains, "hmm-gibbs", "Sampling")
    outcome.wait_for_steps()
    traces = [chain.state.trace for chain in chains]
    run = SamplerDiagnostics.from_traces(traces, sweeps // 2, outcome.interrupted)
    best = max((chain.state for chain in chains), key=ChainState.compute_log_joint)
    arcs = _count_arcs(words, best.states)
    return Hmm(vocabulary, states, arcs, *best.priors, provenance, outcome.interrupted, run)
