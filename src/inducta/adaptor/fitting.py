"""Fitting an adaptor grammar to lines, by MCMC or by variational inference."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import mul
from statistics import fmean
from typing import NamedTuple, cast

import numpy as np

from inducta.adaptor.compiled_grammar import CompiledGrammar
from inducta.adaptor.grammar import AdaptorGrammar
from inducta.adaptor.inference.chain import Chain, ChainConfig
from inducta.adaptor.inference.options import (
    FULL_BUDGET,
    Budget,
    Inference,
    resolve_run_length,
    select_hyperprior,
)
from inducta.adaptor.inference.prediction import PredictionTask
from inducta.adaptor.inference.proposals.parser import Parser
from inducta.adaptor.inference.sample_counts import SampleCounts
from inducta.adaptor.inference.sampler import Sampler, Tables
from inducta.adaptor.inference.variational import VariationalLearner, VariationalTask
from inducta.adaptor.model import DEFAULT_SAMPLE_COUNT, AdaptorModel, sample_analyses
from inducta.core.array_types import Ints
from inducta.core.errors import InductaError, RunCancelled
from inducta.core.provenance import Provenance, compute_sha256
from inducta.core.ragged_array import RaggedArray
from inducta.core.result import require_complete
from inducta.data.corpora.corpus import Sentence
from inducta.execution.configuration import configure_run
from inducta.execution.runner import run_tasks
from inducta.execution.task import spawn_rngs
from inducta.grammar.integer_rules import START
from inducta.stats.mcmc_diagnostics import SamplerDiagnostics
from inducta.stats.metropolis import CoolingSchedule

MAX_SYMBOLS = 20_000_000
"""The maximum number of symbols in a corpus, including repeated lines."""
_MIN_SAMPLES_PER_CHAIN, _SAMPLED_SYMBOLS_PER_CHAIN = 50, 1_000_000
"""Thinning keeps the larger of these two amounts, so a short corpus has more samples."""
_SUBSET_STREAM, _PREDICTION_STREAM = 1, 2

type _CountsFactory[Counts] = Callable[[Sequence[Sentence]], Counts]


@dataclass(frozen=True)
class Posterior[Counts: SampleCounts]:
    """The sampled analyses of each line, and the most probable final state of any chain."""

    counts: Counts
    model: AdaptorModel
    run: SamplerDiagnostics
    provenance: Provenance


class _TrainingData(NamedTuple):
    """Encoded training lines: the corpus lines, with their `type_ids`, then observed customers."""

    parser: Parser
    lines: RaggedArray
    roots: Ints
    type_ids: Ints
    distinct_lines: list[Sentence]
    warm_up_sizes: Sequence[int]


def fit_grammar[Counts: SampleCounts](
    grammar: AdaptorGrammar,
    lines: Sequence[Sentence],
    options: Inference,
    make_counts: _CountsFactory[Counts],
    *,
    times: Sequence[int] | None = None,
    units: Sequence[str] = (),
    observed: Sequence[tuple[str, Sentence]] = (),
    file: str | None = None,
    model_name: str | None = None,
    budget: Budget = FULL_BUDGET,
) -> Posterior[Counts]:
    """Fit `grammar` to `lines`, skipping empty lines and those with an unknown symbol.

    make_counts : returns the empty counts of some distinct lines.
    times : the frequency of each line.
    units : the nonterminals whose starts are counted. With any, overlong lines are skipped.
    observed : additional customers whose nonterminal is known, such as a suffix.
    file : the source of `lines`, for error messages.
    model_name : recorded as the `model` option in the provenance.
    budget : how much of the effort level's work to use.
    """
    compiled = CompiledGrammar(grammar, units)
    parser = Parser(compiled, options.parser, [compiled.symbol_ids[name] for name, _ in observed])
    if units and any(0 < len(line) <= parser.max_length for line in lines):
        lines = [line if len(line) <= parser.max_length else () for line in lines]
    for line_number, line in enumerate(lines, 1):
        parser.check_length(len(line), line_number, file)
    times = times or [1] * len(lines)
    check_corpus_size(map(len, lines), times, "symbols", file)
    distinct = _select_usable_lines(lines, compiled, file)
    type_id_of = {line: type_id for type_id, line in enumerate(distinct)}
    type_ids = np.repeat([type_id_of.get(line, -1) for line in lines], times)
    type_ids = type_ids[type_ids >= 0]
    encoded = RaggedArray.from_sequences(
        [compiled.encode(line) for line in (*distinct, *(symbols for _, symbols in observed))]
    )
    encoded = encoded.take(np.concatenate([type_ids, len(distinct) + np.arange(len(observed))]))
    roots = np.array([START] * len(type_ids) + [compiled.symbol_ids[name] for name, _ in observed])

    work = float(parser.estimate_work(encoded.lengths).sum())
    lengths = encoded.lengths[: len(type_ids)]
    run_length = resolve_run_length(options, work, lengths, len(compiled.adapted), budget)
    options, warm_up, subset_size = run_length
    data = _TrainingData(parser, encoded, roots, type_ids, distinct, warm_up)
    recorded = dict(vars(options))
    if warm_up:
        recorded |= {"warm_up_sweeps": len(warm_up), "warm_up_lines": warm_up[0]}
    if subset_size:
        recorded["subset_lines"] = subset_size
    execution = {key: recorded.pop(key) for key in ("jobs", "scheduler", "checkpoint", "progress")}
    inputs = grammar.to_text(), list(lines), list(times), list(observed), list(units)
    provenance = Provenance(compute_sha256(repr(inputs)), recorded, recorded.pop("seed"))
    counts = make_counts(distinct)
    with configure_run(provenance, **execution):
        if subset_size:
            model, run = _run_on_subsets(data, options, subset_size, counts, make_counts)
        elif options.method == "mcmc":
            model, run = _run_mcmc(data, options, counts, make_counts)
        else:
            model, run = _run_variational(data, options, counts)
    if model_name:
        provenance = replace(provenance, options={"model": model_name, **recorded})
    return Posterior(counts, model, run, provenance)


def check_corpus_size(
    lengths: Iterable[int], times: Sequence[int], unit: str, file: str | None
) -> None:
    """Raise `InductaError` if `lengths`, weighted by `times`, sum to more than `MAX_SYMBOLS`."""
    if (size := sum(map(mul, lengths, times, strict=True))) > MAX_SYMBOLS:
        cause = f"the corpus must have at most {MAX_SYMBOLS:,} {unit} with repeats, got {size:,}"
        raise InductaError(cause, file=file, remedy="Train on a subset, and apply the saved model")


def _select_usable_lines(
    lines: Sequence[Sentence], compiled: CompiledGrammar, file: str | None
) -> list[Sentence]:
    """Return the distinct `lines` that consist of terminals. At least half of them must."""
    known, distinct = compiled.terminals.keys(), [line for line in dict.fromkeys(lines) if line]
    if not distinct:
        raise InductaError("there is no text to learn from", file=file)
    usable = [line for line in distinct if known >= set(line)]
    if 2 * len(usable) < len(distinct):
        unknown = " ".join(dict.fromkeys(s for line in distinct for s in line if s not in known))
        raise InductaError(
            f"most lines have a symbol that the grammar lacks ({unknown[:60]})",
            file=file,
            remedy="Add rules for them, put spaces between terminals, or use --tokens chars",
        )
    return usable


def _build_chain(
    data: _TrainingData,
    options: Inference,
    rng: np.random.Generator,
    counts: SampleCounts | None = None,
) -> Chain:
    sweeps, burn_in = options.sweeps or 0, options.burn_in or 0
    samples = max(_MIN_SAMPLES_PER_CHAIN, _SAMPLED_SYMBOLS_PER_CHAIN // len(data.lines.values))
    early_sweeps = max(burn_in // 2, len(data.warm_up_sizes) // 4)
    config = ChainConfig(
        sweeps,
        sampled_sweeps=range(sweeps, burn_in, -math.ceil((sweeps - burn_in) / samples)),
        hyperprior=select_hyperprior(options),
        annealing=CoolingSchedule(options.anneal or 1.0, 1.0, early_sweeps),
        uncorrected_sweeps=early_sweeps,
        warm_up_sizes=data.warm_up_sizes,
    )
    prior = Tables.from_prior(data.parser.compiled)
    sampler = Sampler(
        data.parser, data.lines, prior, rng, roots=data.roots, fixed_weights=options.fixed_weights
    )
    return Chain(sampler, config, rng, counts, data.type_ids)


def _run_mcmc[Counts: SampleCounts](
    data: _TrainingData, options: Inference, counts: Counts, make_counts: _CountsFactory[Counts]
) -> tuple[AdaptorModel, SamplerDiagnostics]:
    """Run the chains, and add their samples to `counts`."""
    rngs, burn_in = spawn_rngs(options.seed, options.chains or 0), options.burn_in or 0
    chains = [_build_chain(data, options, rng, make_counts(data.distinct_lines)) for rng in rngs]
    outcome = run_tasks(chains, "sample", "Sampling")
    if not (chains := [chain for chain in chains if chain.sweep > 0]):
        raise RunCancelled
    outcome.wait_for_steps()
    for chain in chains:
        if chain.sweep <= min(chain.config.sampled_sweeps):  # interrupted without a whole sample
            chain.sampler.count_analyses(counts, np.arange(len(data.type_ids)), data.type_ids)
        else:
            counts.merge(cast(Counts, chain.counts))
    traces = [chain.log_probs for chain in chains]
    rejected = sum(chain.rejected for chain in chains) / (len(chains) * len(data.roots))
    tables = max(chains, key=lambda chain: chain.log_probs[-1]).sampler.export_tables()
    del chains  # lowers the peak memory while the diagnostics are computed
    run = SamplerDiagnostics.from_traces(traces, burn_in, outcome.interrupted, rejected)
    return AdaptorModel(data.parser, tables), run


def _iter_subsets(data: _TrainingData, size: int, count: int, seed: int) -> Iterator[_TrainingData]:
    """Yield `count` random subsets of `size` corpus lines, which overlap as little as possible.

    Each has all the observed customers.
    """
    (rng,), line_count = spawn_rngs(seed, 1, _SUBSET_STREAM), len(data.type_ids)
    for line_ids in np.resize(rng.permutation(line_count), (count, size)):
        kept = np.append(line_ids, np.arange(line_count, len(data.roots)))
        yield data._replace(
            lines=data.lines.take(kept), roots=data.roots[kept], type_ids=data.type_ids[line_ids]
        )


def _run_on_subsets[Counts: SampleCounts](
    data: _TrainingData,
    options: Inference,
    subset_size: int,
    counts: Counts,
    make_counts: _CountsFactory[Counts],
) -> tuple[AdaptorModel, SamplerDiagnostics]:
    """Run each chain on its own subset, and add samples of all lines from its last state.

    The chains have different posteriors, so there is no R-hat. The model is that of the first.
    """
    rngs = spawn_rngs(options.seed, options.chains or 0)
    subsets = _iter_subsets(data, subset_size, len(rngs), options.seed)
    chains = [_build_chain(subset, options, rng) for subset, rng in zip(subsets, rngs, strict=True)]
    require_complete(run_tasks(chains, "sample", "Sampling"))
    rejected = fmean(chain.rejected / len(chain.sampler.lines) for chain in chains)
    traces = [chain.log_probs for chain in chains]
    run = SamplerDiagnostics.from_traces(traces, options.burn_in or 0, False, rejected)
    lines = data.lines.take(np.unique(data.type_ids, return_index=True)[1])
    sample_count = math.ceil(DEFAULT_SAMPLE_COUNT / len(chains))
    tasks = [
        PredictionTask(
            data.parser,
            chain.sampler.export_tables(),
            lines,
            make_counts(data.distinct_lines),
            sample_count,
            rng,
        )
        for chain, rng in zip(
            chains, spawn_rngs(options.seed, len(chains), _PREDICTION_STREAM), strict=True
        )
    ]
    require_complete(run_tasks(tasks, "predict", "Analysing"))
    for task in tasks:
        counts.merge(cast(Counts, task.counts))
    return AdaptorModel(data.parser, tasks[0].tables), run


def _run_variational(
    data: _TrainingData, options: Inference, counts: SampleCounts
) -> tuple[AdaptorModel, SamplerDiagnostics]:
    """Fit the variational distribution, and add samples from it to `counts`."""
    learner = VariationalLearner(data.parser, options, len(data.roots))
    task = VariationalTask(learner, data.lines, data.roots, options.sweeps or 0)
    outcome = run_tasks([task], "optimize", "Learning")
    if not task.progress:
        raise RunCancelled
    outcome.wait_for_steps()
    model = AdaptorModel(data.parser, learner.tables)
    sample_count = 1 if outcome.interrupted else DEFAULT_SAMPLE_COUNT
    pass_count = learner.line_count // len(data.roots)
    run = SamplerDiagnostics("variational", pass_count, interrupted=outcome.interrupted)
    sample_analyses(model, counts, sample_count, options.seed)
    return model, run
