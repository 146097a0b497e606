"""Estimation of the strength of inductive arguments, and of each model's fit to human ratings."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import get_args

import numpy as np

from inducta.concepts.forms.embedding import Space
from inducta.concepts.forms.reader import StructureLike, read_structures
from inducta.concepts.forms.structure import Structure
from inducta.concepts.property_induction.arguments import (
    Argument,
    ArgumentsLike,
    NameResolver,
    Query,
    UnknownNameError,
    read_arguments,
)
from inducta.concepts.property_induction.fitting import (
    FOLD_COUNT,
    Setting,
    build_grid,
    compute_mixing_proportions,
    compute_weights,
    predict_held_out,
)
from inducta.concepts.property_induction.inputs import ModelInputs
from inducta.concepts.property_induction.registry import (
    ALTERNATIVE_PARAMETERS,
    MODELS,
    find_unmet_parameter_requirement,
    find_unmet_requirement,
    list_candidate_values,
)
from inducta.concepts.property_induction.result import (
    ArgumentStrength,
    Generalization,
    ModelFit,
    WeightedSetting,
)
from inducta.core.array_types import Floats
from inducta.core.errors import InductaError, check_choice
from inducta.core.option_types import Effort
from inducta.core.protocols import PathLike, ProgressCallback, Scheduler
from inducta.core.provenance import Provenance, compute_sha256
from inducta.core.result import require_complete
from inducta.data.tables.reader import TableLike, TableOptions, as_table
from inducta.data.tables.table import Table
from inducta.execution.configuration import configure_run
from inducta.execution.runner import run_tasks
from inducta.execution.task import GeneratorTask, spawn_rngs
from inducta.stats.confidence_intervals import compute_fisher_interval
from inducta.stats.correlation import compute_pearson_r

_TOLERANCES = {"quick": 0.1, "normal": 0.02, "thorough": 0.002}  # relative Monte Carlo errors
_MAX_STRUCTURE_COUNT = 100  # of the trees in a file
_EQUAL_STRENGTH_NOTE = (
    "Arguments from one member to its whole group are equally strong: each entity has the property "
    "with probability 1/2, so P(all | one) = 2 P(all). With --set group_prior=0.5, diffusion "
    "treats a premise as a sample of the members that have it, which favours typical members."
)


def generalize(
    structure: StructureLike | Sequence[Structure],
    arguments: ArgumentsLike | None = None,
    *,
    premises: str | Iterable[str] | None = None,
    conclusion: str | None = None,
    process: str = "diffusion",
    parameters: Mapping[str, float] | None = None,
    features: Table | TableLike | None = None,
    groups: Mapping[str, str | Iterable[str]] | None = None,
    aliases: Mapping[str, str] | None = None,
    skip_unknown: bool = False,
    compare: bool = True,
    effort: Effort = "normal",
    seed: int = 0,
    encoding: str | None = None,
    jobs: int | None = None,
    scheduler: Scheduler | None = None,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
) -> Generalization:
    """Estimate P(`conclusion` | `premises`) for one argument, or for each of `arguments`.

    structure : any source of `read_structure`; or, to average over them, a file of several trees
        or a list of structures.
    arguments : a file, a data frame or a list of `(premises, conclusion[, rating])`.
    parameters : fixed values, such as `{"slope": 2}`; the others are fitted to the ratings.
    features : a table for the baselines and the learned space, if `structure` includes none.
    groups, aliases : the members of groups such as "all birds"; alternative spellings of names.
    skip_unknown : whether to omit, and count, the arguments that contain an unknown name.
    compare : whether also to run every other applicable model, if there are ratings.
    """
    check_choice("process", process, MODELS)
    check_choice("effort", effort, get_args(Effort))
    _check_parameters(parameters := parameters or {})
    if (arguments is None) == (conclusion is None) or (premises and conclusion is None):
        raise InductaError("specify either arguments, or premises and conclusion")
    structures = read_structures(structure, _MAX_STRUCTURE_COUNT, encoding=encoding)
    structure = structures[0]
    source = [(premises or (), conclusion)] if arguments is None else arguments
    parsed, notes = read_arguments(source, encoding=encoding)
    notes[:0] = _describe_structures(structures)
    table = None if isinstance(structure, Space) else structure.table
    reading: TableOptions = (
        {"encoding": encoding} if isinstance(features, str | os.PathLike) else {}
    )
    table = table if features is None else as_table(features, **reading)
    inputs = ModelInputs(structures, None if table is None or table.is_relation else table, seed)
    if process == "space" and isinstance(structure, Space):
        process = "diffusion"  # over the supplied space

    resolver = NameResolver(structure.entities, groups or {}, aliases or {})
    parsed, queries = _resolve_arguments(parsed, resolver, skip_unknown, notes)
    if requirement := find_unmet_requirement(process, inputs, queries):
        raise InductaError(f"process {process} needs {requirement}")
    ratings = np.array([math.nan if a.rating is None else a.rating for a in parsed])
    rivals = [name for name in MODELS if name == process or name != "size-principle"]
    candidates = rivals if compare and not np.isnan(ratings).all() else [process]
    names = [name for name in candidates if not find_unmet_requirement(name, inputs, queries)]
    if unused := set(parameters).difference(*(MODELS[name].parameters for name in names)):
        raise InductaError(f"{min(unused)} is not a parameter of {' or '.join(names)}")
    for name, value in parameters.items():
        if value and (requirement := find_unmet_parameter_requirement(name, inputs)):
            raise InductaError(f"the parameter {name} needs {requirement}")
    if "drift" in names and (positions := inputs.positions) is not None:
        low, high = structure.entities[positions.argmin()], structure.entities[positions.argmax()]
        notes.append(f"With a positive slope, drift increases from {low!r} to {high!r}.")

    fold_seed = int(spawn_rngs(seed, 1)[0].integers(2**32))
    task_inputs = inputs, queries, ratings, parameters, _TOLERANCES[effort], fold_seed
    tasks = [GeneratorTask(partial(_fit_model, name, *task_inputs)) for name in names]
    data = [s.coordinates.tolist() if isinstance(s, Space) else s.to_json() for s in structures]
    input_sha256 = compute_sha256(repr((data, table and table.sha256, queries, ratings.tolist())))
    options = {"process": process, "models": " ".join(names), "effort": effort, **parameters}
    provenance = Provenance(input_sha256, options, seed)
    with configure_run(provenance, jobs, scheduler, checkpoint, progress):
        require_complete(run_tasks(tasks, "strengths", "Rating arguments"))
    models = tuple(task.best for task in tasks if task.best)
    fit = models[names.index(process)]
    if _are_single_premises_equivalent(fit, queries):
        notes.append(_EQUAL_STRENGTH_NOTE)
    strengths = tuple(
        ArgumentStrength(argument.premises, argument.conclusion, prob, error, argument.rating)
        for argument, prob, error in zip(parsed, fit.predictions, fit.errors, strict=True)
    )
    return Generalization(process, strengths, models, tuple(notes), provenance)


def _describe_structures(structures: Sequence[Structure | Space]) -> list[str]:
    notes = [note for s in structures[:1] if isinstance(s, Structure) for note in s.notes]
    if len(structures) > 1:
        notes.append(f"The covariances of {len(structures):,} structures were averaged.")
    return notes


def _are_single_premises_equivalent(fit: ModelFit, queries: Sequence[Query]) -> bool:
    """Return whether `queries` has a general argument in which `fit` ignores the one premise."""
    if fit.process not in ("diffusion", "space", "covariance"):
        return False
    names = ("threshold", "group_prior")
    if any(setting.parameters.get(name) for setting in fit.settings for name in names):
        return False
    return any(
        len(query.premises) == 1 < len(query.conclusion) and query.premises[0] in query.conclusion
        for query in queries
    )


def _check_parameters(values: Mapping[str, float]) -> None:
    parameters = {name: p for model in MODELS.values() for name, p in model.parameters.items()}
    for name, value in values.items():
        check_choice("a parameter name", name, parameters)
        lower, upper = parameters[name].lower, parameters[name].upper
        if not lower < value < upper:
            bounds = f"{round(lower, 9) + 0:g} and {round(upper, 9):g}"
            raise InductaError(f"{name} must be between {bounds}, got {value:g}")


def _resolve_arguments(
    arguments: Sequence[Argument], resolver: NameResolver, skip_unknown: bool, notes: list[str]
) -> tuple[list[Argument], list[Query]]:
    resolved, queries, errors = [], [], []
    for argument in arguments:
        try:
            queries.append(resolver.resolve_argument(argument))
            resolved.append(argument)
        except UnknownNameError as error:
            if not skip_unknown:
                raise
            errors.append(error)
    if not resolved:
        raise errors[0] if errors else InductaError("arguments is empty")
    if errors:
        notes.append(
            f"Skipped {len(errors):,} of {len(arguments):,} arguments for unknown names; "
            f"in the first, {errors[0].cause}."
        )
    if resolver.universal_group:
        notes.append(
            f"'all {resolver.universal_group}' was interpreted as all {len(resolver.entities):,} "
            "entities in the structure. List its members with --group if it is smaller."
        )
    return resolved, queries


def _fit_model(
    name: str,
    inputs: ModelInputs,
    queries: Sequence[Query],
    ratings: Floats,
    fixed: Mapping[str, float],
    tolerance: float,
    fold_seed: int,
) -> Iterator[tuple[ModelFit | None, float]]:
    """Estimate all `queries` under the model `name`, with a grid search over free parameters."""
    model, is_rated = MODELS[name], ~np.isnan(ratings)
    ratings, rated_queries = ratings[is_rated], list(itertools.compress(queries, is_rated))
    defaults = {key: fixed.get(key, value.default) for key, value in model.parameters.items()}
    axes = list_candidate_values(model, inputs, rated_queries) if len(ratings) >= FOLD_COUNT else {}
    axes = {key: values for key, values in axes.items() if key not in fixed}
    grid = build_grid(defaults, axes, ALTERNATIVE_PARAMETERS)
    weights = proportions = np.ones(1)
    held_out, search_fraction = None, 0.5 * bool(axes)
    if axes:
        strengths = np.empty((len(grid.settings), len(ratings)))
        for row, setting in enumerate(grid.settings):
            estimate = model.build_estimator(inputs, **setting)
            for column, query in enumerate(rated_queries):
                strengths[row, column] = estimate(query, model.grid_tolerance)[0]
                yield None, search_fraction * (row + column / len(ratings)) / len(strengths)
        change_counts = grid.change_counts if model.averages_settings else None
        weights = compute_weights(strengths, ratings, change_counts)
        proportions = compute_mixing_proportions(strengths, weights)
        rng = np.random.default_rng(fold_seed)
        held_out = predict_held_out(strengths, ratings, change_counts, rng)
    rows = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)].tolist()
    estimates = np.zeros((len(queries), 2))  # errors are added, because the settings share a seed
    for rank, row in enumerate(rows):
        estimate = model.build_estimator(inputs, **grid.settings[row])
        for index, query in enumerate(queries):
            estimates[index] += proportions[row] * np.array(estimate(query, tolerance))
            fraction = (rank + index / len(queries)) / len(rows)
            yield None, search_fraction + (1 - search_fraction) * fraction
    r = compute_pearson_r(estimates[is_rated, 0] if held_out is None else held_out, ratings)
    interval = None if math.isnan(r) else compute_fisher_interval(r, len(ratings))
    settings = tuple(
        WeightedSetting(_omit_unset(grid.settings[row]), float(weights[row])) for row in rows
    )
    predictions, errors = map(tuple, np.minimum(estimates, [1, np.inf]).T.tolist())
    fit = ModelFit(
        name, model.is_baseline, settings[0].parameters, tuple(axes), predictions, errors,
        None if math.isnan(r) else r, interval, settings,
    )  # fmt: skip
    yield fit, 1


def _omit_unset(setting: Setting) -> dict[str, float]:
    return {name: float(value) for name, value in setting.items() if value is not None}
