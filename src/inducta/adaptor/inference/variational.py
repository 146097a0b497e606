"""Online variational inference, after the hybrid method of Zhai, Boyd-Graber and Cohen (2014).

Each adapted nonterminal has a growing set of *atoms*, one per yield. Given the atoms, their
probabilities and the remaining mass are Dirichlet(n_1 - a, ..., n_K - a, b + K a) (Pitman 1996),
and the variational distribution has this form with expected counts n_k. A step samples analyses of
a batch of lines under the weights exp E[log probability], and interpolates the counts with those of
the batch. An atom's subtree counts once, and rarely used atoms are pruned. Memory therefore depends
on the batch and the lexicon, and not on the corpus.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from inducta.adaptor.inference.metropolis_hastings import PROPOSE
from inducta.adaptor.inference.options import Inference, select_hyperprior
from inducta.adaptor.inference.proposals.parser import Parser
from inducta.adaptor.inference.sampler import Sampler, Tables, renumber_tables
from inducta.core.array_types import Floats, Ints
from inducta.core.ragged_array import RaggedArray
from inducta.execution.task import spawn_rngs
from inducta.stats.pitman_yor import PitmanYor


@dataclass(frozen=True)
class VariationalConfig:
    """The constants of online variational inference, all chosen empirically."""

    min_batch_size: int = 100  # lines
    atoms_per_batch_line: int = 20  # batches grow with the lexicon, to amortize its update
    min_batches_per_pass: int = 20
    max_window: int = 50_000  # lines that the counts represent; older lines decay
    forgetting_rate: float = 3.0  # step t has size rate / t, so early counts decay as t ** -rate
    min_atom_count: float = 0.25  # expected uses below which an atom is pruned
    resampled_fraction: float = 0.2  # of the atoms, whose subtrees each step resamples


_CONFIG = VariationalConfig()


class VariationalState(NamedTuple):
    """The attributes of a `VariationalTask` and of its learner that a step modifies."""

    atoms: Tables
    direct_counts: Floats
    direct_rule_counts: Floats
    line_count: int
    rng: np.random.Generator
    pending: Ints


class VariationalLearner:
    """The variational distribution, whose counts represent the last `window` lines."""

    def __init__(self, parser: Parser, options: Inference, window: int = _CONFIG.max_window):
        self.parser, self.hyperprior = parser, select_hyperprior(options)
        self.fixed_weights, self.window = options.fixed_weights, min(window, _CONFIG.max_window)
        (self.rng,) = spawn_rngs(options.seed, 1)
        self.atoms = Tables.from_prior(parser.compiled)
        self.direct_counts = np.zeros(0)
        """The uses of each atom directly by lines. `atoms.customers` adds those within atoms."""
        self.direct_rule_counts = np.zeros(len(parser.compiled.priors))
        self.line_count = 0

    @property
    def tables(self) -> Tables:
        """The atoms as tables, each with at least one customer."""
        return replace(self.atoms, customers=np.maximum(self.atoms.customers, 1.0))

    @property
    def batch_size(self) -> int:
        """The number of lines for the next update."""
        return max(_CONFIG.min_batch_size, len(self.direct_counts) // _CONFIG.atoms_per_batch_line)

    def update_parameters(self, lines: RaggedArray, roots: Ints | None = None) -> None:
        """Run one step of stochastic variational inference on `lines`, derived from `roots`."""
        sampler = self._build_mean_field_sampler(lines, roots)
        count, atom_count = len(lines.lengths), len(self.direct_counts)
        sampler.visit_nodes(sampler.lines, PROPOSE)
        resampled = np.flatnonzero(self.rng.random(atom_count) < _CONFIG.resampled_fraction)
        sampler.visit_nodes(count + resampled, PROPOSE)
        self.line_count += count
        step_size = max(_CONFIG.forgetting_rate * count / self.line_count, count / self.window)
        decay = max(0.0, 1 - step_size)

        # The first node of each dish is its atom, so an existing atom absorbs new tables.
        nodes = sampler.nodes
        tables = np.flatnonzero(nodes["category"] >= 0)[count:]
        _, first, dishes = np.unique(nodes["dish"][tables], return_index=True, return_inverse=True)
        atoms, atom_ids = tables[first], np.zeros(len(nodes), np.int32)
        atom_ids[tables] = dishes
        items = renumber_tables(sampler.get_derivations(sampler.lines), atom_ids).values
        direct_counts = np.bincount(~items[items < 0], minlength=len(atoms)).astype(float)
        direct_counts[atom_ids[count : count + atom_count]] += decay * self.direct_counts
        self.direct_rule_counts = decay * self.direct_rule_counts + self._count_rules(items)
        text = sampler.state.text.view(np.int32)
        yields = RaggedArray.from_slices(text, nodes["start"][atoms], nodes["length"][atoms])
        subtrees = renumber_tables(sampler.get_derivations(atoms), atom_ids)
        categories = nodes["category"][atoms].astype(np.int64)
        self._prune_atoms(categories, direct_counts, yields, subtrees)

    def _build_mean_field_sampler(self, lines: RaggedArray, roots: Ints | None) -> Sampler:
        """Return a sampler of `lines` whose proposal has the weights exp E[log probability]."""
        compiled, atoms = self.parser.compiled, self.atoms
        weights = np.exp(digamma(self.tables.customers - atoms.discounts[atoms.categories]))
        undiscounted = replace(
            atoms, customers=np.maximum(weights, 1e-30), discounts=np.zeros(compiled.symbol_count)
        )
        sampler = Sampler(self.parser, lines, undiscounted, self.rng, roots=roots)
        symbols, rules = sampler.state.symbols, sampler.state.rules
        total = np.bincount(atoms.categories, self.tables.customers, compiled.symbol_count)
        remaining_mass = atoms.concentrations + atoms.discounts * symbols["tables"]
        symbols["concentration"] = _compute_exp_digamma(remaining_mass)
        normalizers = _compute_exp_digamma(total + atoms.concentrations)
        symbols["customers"] = normalizers - symbols["concentration"]
        if not self.fixed_weights:
            rules["prior"][:-1] = _compute_exp_digamma(rules["prior"] + rules["count"])[:-1]
            symbols["prior"] = _compute_exp_digamma(symbols["prior"] + symbols["count"])
            rules["count"] = symbols["count"] = 0
        return sampler

    def _count_rules(self, items: Ints) -> Floats:
        counts = np.bincount(items[items >= 0], minlength=len(self.direct_rule_counts))
        return counts.astype(np.float64) * (not self.fixed_weights)

    def _prune_atoms(
        self, categories: Ints, direct_counts: Floats, yields: RaggedArray, subtrees: RaggedArray
    ) -> None:
        """Add the uses of atoms within other atoms, top-down, and prune the rare atoms."""
        customers = direct_counts.copy()
        owners = np.repeat(np.arange(len(direct_counts)), subtrees.lengths)
        discounts, concentrations = self.atoms.discounts.copy(), self.atoms.concentrations.copy()
        for category in self.parser.compiled.adapted:
            used = (categories == category) & (customers >= _CONFIG.min_atom_count)
            items = subtrees.values[used[owners]]
            customers += np.bincount(~items[items < 0], minlength=len(customers))
            process = PitmanYor(discounts[category], concentrations[category])
            sizes = np.maximum(customers[used], 1).round()
            process = process.resample(sizes, self.rng, self.hyperprior)
            discounts[category], concentrations[category] = process.discount, process.concentration
        used = customers >= _CONFIG.min_atom_count
        kept = np.flatnonzero(used)
        subtrees = renumber_tables(subtrees.take(kept), np.cumsum(used) - 1)
        rule_counts = self.direct_rule_counts + self._count_rules(subtrees.values)
        self.direct_counts = direct_counts[kept]
        tables = categories[kept], customers[kept], yields.take(kept), subtrees
        self.atoms = Tables(*tables, rule_counts, discounts, concentrations)


def _compute_exp_digamma(counts: Floats) -> Floats:
    """Return exp(digamma(`counts`)), floored so that a rule with a tiny prior can be proposed."""
    return np.maximum(np.exp(digamma(counts)), 1e-6 * counts)


class VariationalTask:
    """A `Task` that makes `pass_count` passes over a corpus, in shuffled batches."""

    def __init__(
        self, learner: VariationalLearner, lines: RaggedArray, roots: Ints, pass_count: int
    ) -> None:
        self.learner, self.lines, self.roots, self.pass_count = learner, lines, roots, pass_count
        self.pending: Ints = np.zeros(0, np.int64)

    @property
    def state(self) -> VariationalState:
        """The resumable state. The task and its learner draw from the one `learner.rng`."""
        learner = self.learner
        counts = learner.direct_counts, learner.direct_rule_counts, learner.line_count
        return VariationalState(learner.atoms, *counts, learner.rng, self.pending)

    @state.setter
    def state(self, state: VariationalState) -> None:
        learner = self.learner
        learner.atoms, learner.rng, self.pending = state.atoms, state.rng, state.pending
        learner.direct_counts, learner.line_count = state.direct_counts, state.line_count
        learner.direct_rule_counts = state.direct_rule_counts

    @property
    def progress(self) -> float:
        """The completed fraction of all passes."""
        return self.learner.line_count / (self.pass_count * len(self.roots))

    def step(self) -> None:
        """Update the learner with the next batch."""
        if not len(self.pending):
            self.pending = self.learner.rng.permutation(len(self.roots))
        size = min(self.learner.batch_size, len(self.roots) // _CONFIG.min_batches_per_pass + 1)
        batch, self.pending = self.pending[:size], self.pending[size:]
        self.learner.update_parameters(self.lines.take(batch), self.roots[batch])
