"""The options of inference, and the run length that each effort level implies."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypedDict, get_args

import numpy as np

from inducta.adaptor.inference.proposals.parser import ParserName
from inducta.core.array_types import Ints
from inducta.core.errors import InductaError, check_choice, check_minimum, check_range
from inducta.core.option_types import Effort
from inducta.core.protocols import PathLike, ProgressCallback, Scheduler
from inducta.execution.configuration import resolve_worker_count
from inducta.stats.metropolis import MAX_TEMPERATURE, MIN_TEMPERATURE
from inducta.stats.pitman_yor import FIXED_HYPERPRIOR, VAGUE_HYPERPRIOR, Hyperprior

Method = Literal["mcmc", "variational"]


class EffortConfig(NamedTuple):
    """The empirically chosen budget of an effort level. Work is as in `Parser.estimate_work`."""

    total_work: float  # for all chains together
    sweep_range: tuple[int, int]  # per chain
    chain_range: tuple[int, int]
    subset_chains: int  # the chain count if each chain has its own subset of the lines
    max_passes: int  # of variational inference
    min_budget: float = 0.0  # overrides a lower `Budget.fraction`
    short_corpus_symbols: int = 15_000  # a shorter corpus mixes sooner, so it gets fewer sweeps
    min_sweep_fraction: float = 0.1  # the lower bound of that scaling
    negligible_work: float = 1e8  # the scaling never shortens a run below this
    sweep_overhead: int = 25_000  # work per adapted nonterminal, independent of the corpus
    long_corpus_symbols: int = 200_000  # a longer one has proportionally fewer variational passes
    warm_up_budget: float = 0.35  # the fraction of the budget for the sweeps of the first subset
    warm_up_growth: float = 1.3  # the factor by which each further sweep enlarges the subset
    full_sweep_budget: float = 0.15  # the fraction for the sweeps that follow a warm-up
    min_full_sweeps: int = 4  # the lower bound of their number
    max_subset_fraction: float = 0.7  # if a subset would be larger, chains have all the lines
    subset_budget: float = 0.5  # the fraction of the budget for chains on subsets


_EFFORT_CONFIGS = {
    "quick": EffortConfig(3e9, (30, 200), (2, 2), 4, 4),
    "normal": EffortConfig(2e10, (60, 1000), (2, 4), 8, 16),
    "thorough": EffortConfig(1.6e12, (500, 4000), (64, 64), 64, 64, min_budget=1.0),
}


class Budget(NamedTuple):
    """The `fraction` of an effort level's work to use, and whether to use the fewest chains.

    subset_symbols : in a much longer corpus, each chain is trained on this many symbols only.
    """

    fraction: float = 1.0
    has_long_chains: bool = False
    subset_symbols: float = math.inf


FULL_BUDGET = Budget()


@dataclass(frozen=True, kw_only=True)
class Inference:
    """The options that `adapt`, `segment` and `morphs` share.

    sweeps, chains : by default, set from `effort` and the sizes of the grammar and the text. With
        the variational method, a sweep is one pass over the lines.
    burn_in : the number of sweeps before the first sample; by default, half of them.
    anneal : the initial temperature. It falls to 1 in the first half of the burn-in. By
        default it is 1.6 for `adapt` without `sweeps`, and otherwise 1.
    fixed_weights : treat rule weights as probabilities instead of Dirichlet pseudo-counts.
    fixed_adaptors : keep each discount a and concentration b at its value in the grammar.
    """

    method: Method = "mcmc"
    effort: Effort = "normal"
    sweeps: int | None = None
    chains: int | None = None
    burn_in: int | None = None
    anneal: float | None = None
    fixed_weights: bool = False
    fixed_adaptors: bool = False
    parser: ParserName = "auto"
    seed: int = 0
    jobs: int | None = None
    scheduler: Scheduler | None = None
    checkpoint: PathLike | None = None
    progress: ProgressCallback | None = None

    def __post_init__(self) -> None:
        check_choice("method", self.method, get_args(Method))
        check_choice("effort", self.effort, get_args(Effort))
        if self.anneal is not None:
            check_range("anneal", self.anneal, MIN_TEMPERATURE, MAX_TEMPERATURE)
        resolve_worker_count(self.jobs)
        check_minimum("seed", self.seed, 0)
        for name, minimum in ("sweeps", 1), ("chains", 1), ("burn_in", 0):
            if (value := getattr(self, name)) is not None:
                check_minimum(name, value, minimum)
        needs_mcmc = (
            self.chains not in (None, 1) or self.burn_in is not None or self.anneal not in (None, 1)
        )
        if self.method == "variational" and needs_mcmc:
            raise InductaError('chains, burn_in and anneal need method "mcmc", got "variational"')


class InferenceKeywords(TypedDict, total=False):
    """The fields of `Inference`, as keyword arguments."""

    method: Method
    effort: Effort
    sweeps: int | None
    chains: int | None
    burn_in: int | None
    anneal: float | None
    fixed_weights: bool
    fixed_adaptors: bool
    parser: ParserName
    seed: int
    jobs: int | None
    scheduler: Scheduler | None
    checkpoint: PathLike | None
    progress: ProgressCallback | None


def parse_options(keywords: Mapping[str, Any]) -> Inference:
    """Convert `keywords` to `Inference`, raising `InductaError` for an unknown name."""
    for name in keywords:
        check_choice("option", name, Inference.__dataclass_fields__)
    return Inference(**keywords)


def select_hyperprior(options: Inference) -> Hyperprior:
    """Return the prior on a and b that `options.fixed_adaptors` implies."""
    return FIXED_HYPERPRIOR if options.fixed_adaptors else VAGUE_HYPERPRIOR


class RunLength(NamedTuple):
    """`options` with their sweeps, chains and burn-in, and `ChainConfig.warm_up_sizes`.

    subset_size : the number of lines that each chain is trained on, or None for all.
    """

    options: Inference
    warm_up_sizes: Sequence[int] = ()
    subset_size: int | None = None


def resolve_run_length(
    options: Inference, work: float, lengths: Ints, adaptor_count: int, budget: Budget
) -> RunLength:
    """Fill in the sweeps, chains and burn-in that `options` omits, given the `work` of a sweep.

    lengths : the length of each line.

    A chain needs about as many sweeps to mix in a large corpus as in a small one. If the budget
    does not cover them, they are made on a subset, which then grows to the whole corpus.
    """
    config, symbol_count = _EFFORT_CONFIGS[options.effort], int(lengths.sum())
    options = replace(options, anneal=options.anneal or 1.0)
    if options.method == "variational":
        passes = config.max_passes * config.long_corpus_symbols // symbol_count
        passes = options.sweeps or int(np.clip(passes, 1, config.max_passes))
        return RunLength(replace(options, sweeps=passes))
    (min_sweeps, max_sweeps), (min_chains, max_chains) = config.sweep_range, config.chain_range
    work_fraction = max(budget.fraction, config.min_budget)
    if budget.has_long_chains:
        max_sweeps, max_chains = max_sweeps * max_chains // min_chains, min_chains
    total_sweeps = work_fraction * config.total_work / work
    default_chains = max_chains if total_sweeps >= max_chains * min_sweeps else min_chains
    chains = options.chains or default_chains
    coverage = total_sweeps / (default_chains * min_sweeps)
    is_default = options.sweeps is None and options.burn_in is None
    subset_fraction = budget.subset_symbols / symbol_count
    if is_default and subset_fraction <= config.max_subset_fraction:
        chains = options.chains or config.subset_chains
        subset_sweeps = config.subset_budget * total_sweeps / subset_fraction
        sweeps = int(np.clip(subset_sweeps / chains, *config.sweep_range))
        options = replace(options, sweeps=sweeps, chains=chains, burn_in=sweeps - 1)
        return RunLength(options, subset_size=math.ceil(subset_fraction * len(lengths)))
    if is_default and coverage < 1:
        sweeps = round(config.full_sweep_budget * coverage * min_sweeps)
        sweeps = max(sweeps, config.min_full_sweeps)
        options = replace(options, sweeps=sweeps, chains=chains, burn_in=sweeps // 3)
        return RunLength(options, _plan_warm_up(config, len(lengths), coverage))
    sweep_work = work + (1 + adaptor_count) * config.sweep_overhead
    fraction = np.clip(symbol_count / config.short_corpus_symbols, config.min_sweep_fraction, 1)
    sweep_limit = max(
        work_fraction * max_sweeps * fraction, config.negligible_work / sweep_work / chains
    )
    sweeps = int(np.clip(min(total_sweeps / chains, sweep_limit), *config.sweep_range)) // 10 * 10
    sweeps = options.sweeps or max(sweeps, 2 * (options.burn_in or 0))
    burn_in = sweeps // 2 if options.burn_in is None else options.burn_in
    if burn_in >= sweeps:
        raise InductaError(f"burn_in must be less than sweeps ({sweeps:,}), got {burn_in:,}")
    return RunLength(replace(options, sweeps=sweeps, chains=chains, burn_in=burn_in))


def _plan_warm_up(config: EffortConfig, line_count: int, coverage: float) -> list[int]:
    """Return the number of lines in each warm-up sweep: constant, and then growing."""
    subset_fraction = config.warm_up_budget * coverage
    growth_steps = math.ceil(-math.log(subset_fraction, config.warm_up_growth))
    fractions = np.geomspace(subset_fraction, 1, growth_steps, endpoint=False).tolist()
    fractions = [subset_fraction] * config.sweep_range[0] + fractions[1:]
    return [math.ceil(fraction * line_count) for fraction in fractions]
