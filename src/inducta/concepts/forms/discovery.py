"""Search of each form for its best structure."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Unpack, get_args

from threadpoolctl import threadpool_limits

from inducta.concepts.forms.bootstrap import add_support
from inducta.concepts.forms.builtin_forms import FORMS, Form
from inducta.concepts.forms.checks.gold import read_gold_tree
from inducta.concepts.forms.checks.held_out import score_held_out, split_data
from inducta.concepts.forms.checks.sample_size import build_calibrated_likelihood
from inducta.concepts.forms.embedding import create_space_task
from inducta.concepts.forms.likelihoods.from_table import TableLikelihood
from inducta.concepts.forms.phylogeny.markov_model import MarkovModel
from inducta.concepts.forms.phylogeny.search import create_phylogeny_task
from inducta.concepts.forms.productions import DerivedForm
from inducta.concepts.forms.ranking import FormRanking
from inducta.concepts.forms.reader import StructureLike
from inducta.concepts.forms.search.racing import RESTART_COUNTS, Race
from inducta.concepts.forms.verdict import rank_forms
from inducta.core.errors import RunCancelled, check_choice, check_range
from inducta.core.option_types import Effort
from inducta.core.protocols import PathLike, ProgressCallback, Scheduler
from inducta.core.provenance import Provenance
from inducta.data.tables.reader import TableLike, TableOptions, as_table
from inducta.data.tables.table import Table
from inducta.execution.configuration import configure_run
from inducta.execution.context import report_progress
from inducta.execution.task import spawn_rngs

_MAX_RESAMPLES = 10_000
_MAX_PHYLOGENY_CELLS = 4_000_000  # entities × categories; each takes about 250 bytes
_RESAMPLING_STREAM, _SPLITTING_STREAM = 1, 3


def discover_form(
    table: Table | TableLike,
    forms: Sequence[str | Form] | str | None = None,
    *,
    sample_size: int | None = None,
    bootstrap: int = 0,
    space: bool | None = None,
    gold: StructureLike | None = None,
    effort: Effort = "normal",
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler | None = None,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
    **reading: Unpack[TableOptions],
) -> FormRanking:
    """Find the best structure of each form, and rank the forms. Ctrl-C returns a partial result.

    table : a `Table`, or any source of `read_table`, whose options go in `reading`.
    forms : names of built-in forms, and forms from `define_form`; by default all that apply.
    sample_size : the number of features that similarities or distances summarise; by default, it
        is estimated from the residuals.
    bootstrap : the number of resamples to search, to estimate the support of each form and edge.
    space : whether also to learn a 2-D space; by default, only if `forms` is None.
    gold : a known tree to measure the learned trees against, as any source of `read_structure`.
    """
    check_choice("effort", effort, get_args(Effort))
    check_range("bootstrap", bootstrap, 0, _MAX_RESAMPLES)
    with threadpool_limits(limits=1, user_api="blas"):  # as in tasks; threads change the last bits
        likelihood = build_calibrated_likelihood(as_table(table, **reading), sample_size)
        splits = split_data(
            likelihood, RESTART_COUNTS[effort], *spawn_rngs(seed, 1, _SPLITTING_STREAM)
        )
    table, selected = likelihood.table, likelihood.select_forms(forms)
    if bootstrap and table.kind == "relation":
        raise table.make_error(f"bootstrap must be 0 for a binary relation, got {bootstrap}")
    gold_tree = None if gold is None else read_gold_tree(gold, table)

    has_space = not table.is_relation and (forms is None if space is None else bool(space))
    options = {"effort": effort, "kind": table.kind, "bootstrap": bootstrap} | {
        "forms": " ".join(dict.fromkeys(map(_describe_form, selected))),
        "sample_size": likelihood.sample_size,
        "space": has_space,
    }
    provenance = Provenance(table.sha256, options, seed)
    markov_model = MarkovModel.from_table(table) if FORMS["tree"] in selected else None
    notes: tuple[str, ...] = ()
    if markov_model and markov_model.indicators.size > _MAX_PHYLOGENY_CELLS:
        markov_model = None
        notes = (f"No phylogeny is fitted above {_MAX_PHYLOGENY_CELLS:,} entities × categories.",)
    space_task = create_space_task(likelihood, seed) if has_space else None
    phylogeny_task = markov_model and create_phylogeny_task(markov_model, table.entities)
    race = Race(
        likelihood, selected, effort, seed, [split.training for split in splits],
        side_tasks=[task for task in (space_task, phylogeny_task) if task],
    )  # fmt: skip
    with (
        configure_run(provenance, jobs, scheduler, checkpoint, progress),
        threadpool_limits(limits=1, user_api="blas"),
    ):
        race.run_rounds("search", "Searching")
        if not race.results:
            raise RunCancelled
        ranking = rank_forms(
            likelihood, selected, race.results, provenance,
            held_out=score_held_out(splits, race.training_results), interrupted=race.interrupted,
        )  # fmt: skip
        ranking = replace(
            ranking,
            space=space_task.best if space_task else None,
            phylogeny=phylogeny_task.best if phylogeny_task else None,
            notes=(*ranking.notes, *notes),
        )
        if bootstrap and not ranking.interrupted:
            ranking = _run_bootstrap(ranking, likelihood, selected, bootstrap, seed)
    if gold_tree:
        ranking = replace(ranking, gold=gold_tree.compare_trees(likelihood, ranking.structures))
    return _describe_search(ranking, race)


def _run_bootstrap(
    ranking: FormRanking, likelihood: TableLikelihood, forms: Sequence[Form], count: int, seed: int
) -> FormRanking:
    """Return `ranking` with its support in `count` resamples, or in those done before Ctrl-C."""
    replicates: list[FormRanking] = []
    markov_model = MarkovModel.from_table(ranking.table) if ranking.phylogeny else None
    with suppress(KeyboardInterrupt):
        for number, rng in enumerate(spawn_rngs(seed, count, _RESAMPLING_STREAM), 1):
            resample = likelihood.resample_data(rng)
            characters = markov_model and markov_model.resample_features(rng)
            tasks = (
                [create_phylogeny_task(characters, ranking.table.entities)] if characters else []
            )
            race = Race(resample, forms, "quick", seed, (), [ranking.best.form], side_tasks=tasks)
            race.run_rounds(f"resample-{number}")
            if race.interrupted:
                break
            replicate = rank_forms(resample, forms, race.results, ranking.provenance)
            replicates.append(replace(replicate, phylogeny=tasks[0].best if tasks else None))
            report_progress("Resampling", number / count)
    ranking = add_support(ranking, replicates) if replicates else ranking
    return replace(ranking, interrupted=len(replicates) < count)


def _describe_search(ranking: FormRanking, race: Race) -> FormRanking:
    """Return `ranking` with notes on the forms that `race` dropped or did not reach."""
    continued = {form.name for form in race.forms if form not in race.dropped_forms}
    scores = tuple(replace(score, stopped_early=score.form not in continued) for score in ranking)
    notes = ranking.notes
    if ranking.interrupted:
        notes += ("Interrupted: these are the best structures so far.",)
    if unsearched := {form.name for form in race.forms} - {score.form for score in scores}:
        notes += (f"These forms were not searched: {', '.join(sorted(unsearched))}.",)
    return replace(ranking, forms=scores, notes=notes)


def _describe_form(form: Form) -> str:
    return f"{form.name} ({form.production})" if isinstance(form, DerivedForm) else form.name
