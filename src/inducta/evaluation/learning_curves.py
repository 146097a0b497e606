"""Training learners on growing samples of a corpus, and judging each model."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple, get_args

import numpy as np

from inducta.core.array_types import Bools, Floats, Ints
from inducta.core.errors import RunCancelled, check_choice, check_range
from inducta.core.option_types import Effort, Normalization
from inducta.core.protocols import CorpusLike, LanguageModel, PathLike, ProgressCallback, Scheduler
from inducta.core.provenance import Provenance, compute_sha256
from inducta.data.corpora.corpus import Corpus
from inducta.data.minimal_pairs import ItemsLike, as_items
from inducta.data.reading import as_corpus
from inducta.data.stimuli.items import ItemList, RatedSentence
from inducta.evaluation.judging.accuracy import get_chance
from inducta.evaluation.judging.curves import CurveRun, LearningCurves
from inducta.evaluation.judging.item_groups import ALL_PARADIGMS, ItemGroups
from inducta.evaluation.judging.learners import (
    LearnersLike,
    Trainer,
    accepts_seed,
    resolve_learners,
)
from inducta.evaluation.judging.ratings import Ratings
from inducta.evaluation.judging.trials import ScoringOptions, run_trials
from inducta.evaluation.minimal_pairs import resolve_scoring_options
from inducta.evaluation.word_surprisal import ModelsLike, as_named_models, check_language_model
from inducta.execution.configuration import configure_run
from inducta.execution.context import report_progress, run_with_checkpoint
from inducta.execution.task import spawn_rngs

MAX_SEEDS, MAX_UTTERANCES = 1000, 50_000_000
_DEFAULT_DIVISORS = (100, 30, 10, 3, 1)
"""The default sizes are the size of the corpus divided by these."""
_MIN_DEFAULT_WORDS = 100


class _Responses(NamedTuple):
    """One model's credit or score for each item, and the reasons for the items that it skips."""

    values: Floats
    has_unknown: Bools
    errors: dict[int, str]
    word_count: int | None = None


type _RunKey = tuple[str, int | None, int | None]
"""The name, size and seed of a run."""


def compute_learning_curves(
    learners: LearnersLike,
    corpus: CorpusLike,
    items: ItemsLike,
    *,
    sizes: Sequence[int] | None = None,
    seeds: int = 3,
    in_order: bool = False,
    models: ModelsLike | None = None,
    per: Normalization | None = None,
    lexicon: CorpusLike | None = None,
    frequency_corpus: CorpusLike | None = None,
    effort: Effort = "normal",
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler | None = None,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
) -> LearningCurves:
    """Train each of `learners` on samples of `corpus`, and `judge` each model on `items`.

    All learners get the same samples, and a seed's larger samples include its smaller ones. Ctrl-C
    returns the runs that have finished.

    learners : kinds of `inducta train`, with any options, as in `["lstm", "ngram:order=2"]`; or a
        mapping from names to those or to functions `train(corpus, seed=...)`.
    sizes : the sample sizes in words (default: 1/100, 1/30, 1/10, 1/3 and all of `corpus`).
    seeds : the number of runs at each size. A seed sets the sample and the training.
    in_order : take each sample from the start of `corpus`, as for speech in order of age.
    models : trained models, which are judged once for reference.
    per, lexicon, frequency_corpus : as for `judge`.
    """
    check_choice("effort", effort, get_args(Effort))
    check_range("seeds", seeds, 1, MAX_SEEDS)
    trainers, items = resolve_learners(learners, effort=effort, jobs=jobs), as_items(items)
    references = {} if models is None else as_named_models(models)
    options, recorded = resolve_scoring_options(items, per, lexicon, frequency_corpus)
    corpus = as_corpus(corpus)
    total = sum(len(utterance.symbols) * utterance.frequency for utterance in corpus.utterances)
    check_range("the number of utterances in corpus", corpus.kept, 1, MAX_UTTERANCES)
    if sizes is None:
        sizes = [total // n for n in _DEFAULT_DIVISORS if n == 1 or total >= n * _MIN_DEFAULT_WORDS]
    for size in sizes or [0]:
        check_range("a size in words", size, 1, total)
    sizes = sorted(set(map(int, sizes)))
    recorded |= {"learners": _describe_learners(learners, trainers), "models": list(references)}
    recorded |= {"sizes": sizes, "seeds": seeds, "in_order": in_order, "effort": effort}
    provenance = Provenance(compute_sha256(corpus.sha256 + repr(items)), recorded, seed)

    responses: dict[_RunKey, _Responses] = {}
    is_interrupted, completed_words = False, 0
    try:
        with configure_run(provenance, jobs, scheduler, checkpoint, progress):
            for name, model in references.items():
                responses[name, None, None] = _collect_responses(model, items, options)
            for size, run_seed in product(sizes, range(seed, seed + seeds)):
                sample = _sample_corpus(corpus, size, None if in_order else run_seed)
                for name, trainer in trainers.items():
                    is_repeat = (in_order or size == total) and not accepts_seed(trainer)
                    run = partial(_run_learner, trainer, sample, run_seed, items, options)
                    responses[name, size, run_seed] = (
                        is_repeat and responses.get((name, size, seed))
                    ) or run_with_checkpoint(f"{name} {size} {run_seed}", run)
                completed_words += size
                report_progress("Learning curves", completed_words / (seeds * sum(sizes)))
    except KeyboardInterrupt:
        if not responses:
            raise
        is_interrupted = True
    names = [*trainers, *references]
    ordered = dict(sorted(responses.items(), key=lambda entry: names.index(entry[0][0])))
    return _build_curves(items, ordered, provenance, is_interrupted)


def _describe_learners(learners: LearnersLike, trainers: Mapping[str, Trainer]) -> list[str]:
    specifications = learners if isinstance(learners, Mapping) else {}
    return [
        f"{name}={text}" if isinstance(text := specifications.get(name), str) else name
        for name in trainers
    ]


def _sample_corpus(corpus: Corpus, size: int, seed: int | None) -> Corpus:
    """Return the fewest utterances with `size` words: random ones, or the first without `seed`."""
    utterances = corpus.utterances
    indices = np.repeat(np.arange(len(utterances)), [row.frequency for row in utterances])
    if seed is not None:
        indices = spawn_rngs(seed, 1)[0].permutation(indices)
    lengths = np.array([len(row.symbols) for row in utterances])
    counts = np.bincount(indices[: lengths[indices].cumsum().searchsorted(size) + 1]).tolist()
    sampled = (
        row if row.frequency == count else row._replace(frequency=count)
        for row, count in zip(utterances, counts, strict=False)
        if count
    )
    return replace(corpus, utterances=tuple(sampled))


def _run_learner(
    trainer: Trainer, sample: Corpus, seed: int, items: ItemList, options: ScoringOptions
) -> _Responses:
    model = trainer(sample, seed=seed) if accepts_seed(trainer) else trainer(sample)
    if getattr(model, "interrupted", False):
        raise RunCancelled
    check_language_model(model)
    word_count = sum(len(row.symbols) * row.frequency for row in sample.utterances)
    return _collect_responses(model, items, options)._replace(word_count=word_count)


def _collect_responses(
    model: LanguageModel, items: ItemList, options: ScoringOptions
) -> _Responses:
    responses = _Responses(np.zeros(len(items)), np.zeros(len(items), bool), {})
    is_rated = isinstance(items[0], RatedSentence)
    for index, trial in enumerate(run_trials(model, items, options)[0]):
        if isinstance(trial, str):
            responses.errors[index] = trial
        else:
            responses.values[index] = trial.good if is_rated else trial.credit
            responses.has_unknown[index] = trial.unknown_word_count > 0
    return responses


def _build_curves(
    items: ItemList,
    responses: Mapping[_RunKey, _Responses],
    provenance: Provenance,
    is_interrupted: bool,
) -> LearningCurves:
    """Compute the metric of each run, on the items that every run scored."""
    errors = {index: error for run in responses.values() for index, error in run.errors.items()}
    kept = np.array([index for index in range(len(items)) if index not in errors], int)
    items, ratings = items.skip_items(errors), None
    if isinstance(items[0], RatedSentence):
        ratings = Ratings.from_items(items)
    positions = ratings.item_indices if ratings else np.arange(len(items))
    kept = kept[positions]
    groups = ItemGroups.from_flags(
        [items[i] for i in positions], [run.has_unknown[kept] for run in responses.values()]
    )
    paradigms = list(groups.iter_paradigms()) if len(groups.names) > 1 else []

    def compute_metric(values: Floats, indices: Ints) -> float:
        terms = ratings.compute_pseudovalues(values, indices) if ratings else values[indices]
        return float(terms.mean()) if terms is not None and len(terms) else math.nan

    def iter_runs(key: _RunKey) -> Iterator[CurveRun]:
        run = responses[key]
        values, has_unknown = run.values[kept], run.has_unknown[kept]
        for paradigm, indices in [*paradigms, (ALL_PARADIGMS, groups.indices)]:
            known = groups.select_known(indices)
            tie_count = 0 if ratings else int(np.count_nonzero(values[indices] % 1))
            yield CurveRun(
                *(*key, run.word_count, paradigm, len(indices), compute_metric(values, indices)),
                *(tie_count, int(has_unknown[indices].sum())),
                *(len(known), compute_metric(values, known)),
            )

    metric = ratings.metric if ratings else "accuracy"
    chance = {"auc": 0.5, "spearman": 0.0}.get(metric, sum(map(get_chance, items)) / len(items))
    runs = tuple(run for key in responses for run in iter_runs(key))
    return LearningCurves(metric, chance, runs, items.errors, provenance, is_interrupted)
