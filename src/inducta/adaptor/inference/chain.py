"""One Markov chain. A sweep resamples each line, each table's subtree, and each a and b."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from inducta.adaptor.inference.franchise import Franchise
from inducta.adaptor.inference.metropolis_hastings import PROPOSE, RESAMPLE, SEAT
from inducta.adaptor.inference.sample_counts import SampleCounts
from inducta.adaptor.inference.sampler import Sampler
from inducta.core.array_types import Ints
from inducta.stats.dirichlet import compute_log_evidence, compute_log_likelihood
from inducta.stats.metropolis import CoolingSchedule
from inducta.stats.pitman_yor import VAGUE_HYPERPRIOR, Hyperprior, PitmanYor

_COUNTING = -1
_NO_LINES = np.zeros(0, np.int64)


@dataclass(frozen=True)
class ChainConfig:
    """The moves and length of a chain. Sweeps are numbered from 1."""

    sweeps: int
    sampled_sweeps: range = range(0)
    """The sweeps after which the analyses are counted."""
    hyperprior: Hyperprior = VAGUE_HYPERPRIOR
    annealing: CoolingSchedule = field(default_factory=CoolingSchedule)
    subtree_sweeps: int | None = None
    """The number of initial sweeps that resample the tables' subtrees; None for all."""
    uncorrected_sweeps: int = 0
    """The number of initial sweeps that accept every proposal. They must be within the burn-in."""
    initialize_from_prior: bool = True
    """Whether initial analyses are drawn from the prior, instead of sequentially."""
    warm_up_sizes: Sequence[int] = ()
    """The increasing numbers of lines in the sweeps before sweep 0, which visit a random subset."""


class ChainState(NamedTuple):
    """The attributes of a `Chain` that its steps modify."""

    franchise: Franchise
    sample_counts: tuple[Ints, Ints] | None
    rng: np.random.Generator
    sweep: int
    phase: int
    pending: Ints
    log_probs: list[float]
    unchanged: int
    rejected: int


class Chain:
    """A `Task` that runs one Markov chain. Only the chain may draw from `rng` once it exists.

    type_ids : the line of `counts` that each of the sampler's first lines is a copy of.
    """

    def __init__(
        self,
        sampler: Sampler,
        config: ChainConfig,
        rng: np.random.Generator,
        counts: SampleCounts | None = None,
        type_ids: Ints = _NO_LINES,
    ) -> None:
        self.sampler, self.config, self.rng = sampler, config, rng
        self.counts, self.type_ids = counts, type_ids
        self.sweep = -len(config.warm_up_sizes)
        """The current sweep. After sweep 0, every line has an analysis."""
        self.phase = 0
        """0 for the lines, then one for each resampled nonterminal, and then `_COUNTING`."""
        self.ranks = np.zeros(len(sampler.lines), np.int64)
        """A warm-up sweep visits the lines whose rank is below its size."""
        if config.warm_up_sizes:
            self.ranks[: len(type_ids)] = rng.permutation(len(type_ids))
        self.pending = self._select_lines()
        self.log_probs: list[float] = []
        """The log probability of the corpus, its analyses and their seating after each sweep."""
        self.unchanged = self.rejected = 0
        """The numbers of line proposals that were unchanged and rejected in the last sweep."""

    @property
    def state(self) -> ChainState:
        """The resumable state. It shares its arrays with the chain."""
        counts = self.counts.to_arrays() if self.counts else None
        position = self.sweep, self.phase, self.pending
        statistics = self.log_probs, self.unchanged, self.rejected
        return ChainState(self.sampler.state, counts, self.rng, *position, *statistics)

    @state.setter
    def state(self, state: ChainState) -> None:
        self.sampler.state, self.rng, self.log_probs = state.franchise, state.rng, state.log_probs
        self.sweep, self.phase, self.pending = state.sweep, state.phase, state.pending
        self.unchanged, self.rejected = state.unchanged, state.rejected
        if self.counts and state.sample_counts:
            self.counts.load_arrays(state.sample_counts)

    @property
    def progress(self) -> float:
        """The completed fraction of the line visits."""
        sizes, line_count = self.config.warm_up_sizes, max(len(self.ranks), 1)
        completed = sum(sizes[: self._elapsed_sweeps]) + max(self.sweep, 0) * line_count
        return completed / (sum(sizes) + (self.config.sweeps + 1) * line_count)

    @property
    def _elapsed_sweeps(self) -> int:
        return self.sweep + len(self.config.warm_up_sizes)

    def _select_lines(self) -> Ints:
        """Return the lines of the current sweep. Late sweeps are sorted, for speed."""
        is_early = self._elapsed_sweeps <= self.config.uncorrected_sweeps
        line_ids = self.sampler.lines if is_early else self.sampler.sorted_lines
        if self.sweep >= 0:
            return line_ids
        return line_ids[self.ranks[line_ids] < self.config.warm_up_sizes[self.sweep]]

    def finish_sweep(self) -> None:
        """Step to the end of the current sweep."""
        sweep = self.sweep
        while self.sweep == sweep:
            self.step()

    def step(self) -> None:
        """Visit the next batch of lines or tables."""
        if self.phase == _COUNTING:
            self._count_batch()
            return
        sampler, config, status = self.sampler, self.config, self.sampler.status
        temperature = config.annealing.compute_temperature(max(self._elapsed_sweeps - 1, 0))
        status["inverse_temperature"] = 1 / temperature
        status["hastings"] = self._elapsed_sweeps > config.uncorrected_sweeps
        is_first = not self._elapsed_sweeps
        is_batch_start = is_first and config.initialize_from_prior
        action = (PROPOSE, SEAT)[self.phase] if is_batch_start else RESAMPLE
        self.pending = self.pending[sampler.visit_batch(self.pending, action) :]
        if len(self.pending):
            return
        if self.phase == 0:
            self.unchanged, self.rejected = int(status["unchanged"]), int(status["rejected"])
        adapted, last_sweep = sampler.parser.compiled.resampled, config.subtree_sweeps
        resamples_tables = not is_first and (last_sweep is None or self.sweep <= last_sweep)
        if is_batch_start and self.phase == 0:
            self.pending = self._select_lines()
        elif resamples_tables and self.phase < len(adapted):
            # The order is random, since a table's index depends on its history.
            tables = self.rng.permutation(sampler.find_tables(adapted[self.phase]))
            # No move changes a yield, and sorting by length helps branch prediction.
            lengths = sampler.nodes["length"][tables].astype(np.uint8)
            self.pending = tables[np.argsort(lengths, kind="stable")]
        else:
            self._resample_parameters()
            is_counted = self.counts is not None and self.sweep in config.sampled_sweeps
            self.phase, self.pending = _COUNTING, sampler.lines[: len(self.type_ids) * is_counted]
            self._count_batch()
            return
        self.phase += 1

    def _resample_parameters(self) -> None:
        sampler, log_prob = self.sampler, self._compute_rule_log_prob()
        for category, sizes in sampler.iter_table_sizes():
            restaurant = sampler.state.symbols[category]
            process = PitmanYor(float(restaurant["discount"]), float(restaurant["concentration"]))
            if self._elapsed_sweeps:
                process = process.resample(sizes, self.rng, self.config.hyperprior)
            restaurant["discount"] = process.discount
            restaurant["concentration"] = process.concentration
            log_prob += process.log_prob(sizes)
        if self.sweep >= 0:
            self.log_probs.append(log_prob)

    def _count_batch(self) -> None:
        """Count the analyses of a batch of the pending lines, and end the sweep after the last."""
        sampler = self.sampler
        if self.counts is not None and len(self.pending):
            batch = sampler.select_batch(self.pending)
            sampler.count_analyses(self.counts, batch, self.type_ids[batch])
            self.pending = self.pending[len(batch) :]
        if not len(self.pending):
            sampler.compact_tables()
            sampler.status["unchanged"] = sampler.status["rejected"] = 0
            self.sweep, self.phase = self.sweep + 1, 0
            self.pending = self._select_lines()

    def _compute_rule_log_prob(self) -> float:
        sampler, compiled = self.sampler, self.sampler.parser.compiled
        if sampler.status["learns_weights"]:
            known = slice(compiled.known_rule_count)
            counts = sampler.state.rules["count"][known]
            return compute_log_evidence(counts, compiled.parents[known], compiled.priors[known])
        return compute_log_likelihood(
            sampler.count_rule_uses(), compiled.priors / compiled.prior_totals[compiled.parents]
        )
