"""Choosing between a tree of predicability and flat clusters, from sparse true statements."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, get_args

import numpy as np
from scipy.cluster import hierarchy
from scipy.special import softmax

from inducta.acquisition import common, predicability_models as models
from inducta.core.array_types import Bools, Floats
from inducta.core.errors import check_choice, check_range
from inducta.core.option_types import Effort
from inducta.core.provenance import Provenance, compute_sha256
from inducta.execution.configuration import configure_run
from inducta.execution.runner import map_tasks
from inducta.execution.task import spawn_rngs
from inducta.stats.dirichlet import compute_symmetric_log_evidence
from inducta.stats.model_selection import ModelSelectionMixin, ModelSelectionResult, select_model

MAX_OBJECTS, MAX_PREDICATES = 500, 2000
_SWEEP_COUNTS = {"quick": 8, "normal": 20, "thorough": 200}  # per chain; the first half is burn-in
_STATUSES = "senseless", "uncertain", "false or unheard"
_RESTART_COUNT, _INITIAL_CLUSTER_COUNT = 4, 16


class StructureSample(NamedTuple):
    """A structure, its log joint probability, and the posterior that each pair is sensible."""

    log_score: float
    sets: Bools
    sensible: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Predicability(common.LearningResult, ModelSelectionMixin):
    """The verdict between `tree`, `flat` and `none`, and what it implies.

    log_scores : of each model's best structure. A structure of one cluster belongs to `none`.
    groups : the winner's clusters, or the nodes of its tree, in preorder.
    sensible : by predicate and object, the probability that an unseen statement is sensible.
    """

    verdict: ModelSelectionResult
    log_scores: dict[str, float]
    groups: list[list[str]]
    sensible: dict[str, dict[str, float]]

    def rows(self) -> list[dict[str, Any]]:
        """Return one record per unseen statement, with a status at odds of at least 4 to 1."""
        return [
            {"object": name, "predicate": predicate, "sensible": prob}
            | {"status": _STATUSES[(prob > 0.2) + (prob > 0.8)]}
            for predicate, probs in self.sensible.items()
            for name, prob in probs.items()
        ]

    def __str__(self) -> str:
        lines = [str(self.verdict)]
        for group in self.groups:
            depth = sum(set(group) < set(other) for other in self.groups)
            is_fork = any(set(other) < set(group) for other in self.groups)
            lines.append("  " * depth + ("+" if is_fork else f"- {', '.join(group)}"))
        return "\n".join(lines)


def _initialize_structure(observed: Bools, is_tree: bool, rng: np.random.Generator) -> Bools:
    """Return the top of a Ward dendrogram of the objects, on randomly weighted predicates."""
    points = observed.T * rng.exponential(size=len(observed)) ** 0.5
    points /= np.linalg.norm(points, axis=1, keepdims=True).clip(1e-9)
    nodes, merges = list(np.eye(len(points), dtype=bool)), hierarchy.ward(points)[:, :2].astype(int)
    for left, right in merges:
        nodes.append(nodes[left] | nodes[right])
    sets = np.array(nodes)[[-1, *merges[1 - _INITIAL_CLUSTER_COUNT :].flat]]
    return sets if is_tree else sets[models.compute_containment(sets).sum(axis=1) == 1]


def iter_structure_samples(
    observed: Bools, is_tree: bool, rng: np.random.Generator
) -> Iterator[StructureSample]:
    """Yield one Gibbs sample per sweep, given the (predicate_count, object_count) `observed`."""
    all_gains, baselines = models.compute_gains(observed)
    sets = _initialize_structure(observed, is_tree, rng)
    while True:
        log_gains, spans = models.compute_span_posteriors(sets, all_gains, is_tree)
        log_likelihoods = log_gains + baselines
        log_evidence, sharing = models.integrate_settings(log_likelihoods)
        posterior = sharing[:-1, None] + sharing[-1] * softmax(log_likelihoods, axis=0)
        sensible = np.einsum("sp,spk->pk", posterior, spans) @ sets
        log_score = log_evidence + models.compute_log_prior(sets, is_tree)
        yield StructureSample(log_score, sets, sensible)

        settings = np.full(len(observed), rng.choice(len(sharing), p=sharing))
        if settings[0] == len(sharing) - 1:
            settings = common.sample_index(log_likelihoods.T, rng)
        gains = all_gains[settings, np.arange(len(observed))]
        for item in rng.permutation(np.eye(observed.shape[1], dtype=bool)):
            if not is_tree:
                sets = models.move_flat_object(sets, item, gains, models.SPAN_PROBS[settings], rng)
                continue
            sets = models.regraft(sets, item, gains, True, rng)
            if not (node := sets[rng.integers(len(sets))]).all():
                sets = models.regraft(sets, node, gains, False, rng)


def _run_restart(
    observed: Bools, sweep_count: int, rng: np.random.Generator
) -> dict[str, tuple[StructureSample, Floats]]:
    """Return each model's best sample of several clusters, if any, and its mean `sensible`."""
    results = {}
    for name in "tree", "flat":
        chain = iter_structure_samples(observed, name == "tree", rng)
        samples = list(islice(chain, sweep_count // 2, sweep_count))
        if clustered := [sample for sample in samples if len(sample.sets) > 1]:
            top = max(clustered, key=lambda sample: sample.log_score)
            results[name] = top, np.mean([sample.sensible for sample in samples], axis=0)
    return results


def _score_unstructured(observed: Bools) -> float:
    """Return the log evidence that every pair is sensible, though objects may differ in rate."""
    gains, baselines = models.compute_gains(observed)
    counts = np.stack([observed.sum(axis=0), (~observed).sum(axis=0)], axis=1)
    separate, shared = (
        compute_symmetric_log_evidence(rows, rows.sum(axis=-1, keepdims=True), 2, 1.0)
        for rows in (counts, counts.sum(axis=0))
    )
    return models.integrate_settings(gains.sum(axis=-1) + baselines)[0] + max(separate - shared, 0)


def learn_predicability(
    table: common.RecordsLike,
    *,
    effort: Effort = "normal",
    seed: int = 0,
    jobs: int | None = None,
    encoding: str | None = None,
) -> Predicability:
    """Test the M-constraint on true statements, and infer which unseen statements are sensible.

    table : (object, predicate) pairs, or a table with the columns `object` and `predicate`.
    """
    check_choice("effort", effort, get_args(Effort))
    sheet = common.as_sheet(table, headings := ("object", "predicate"), encoding)
    columns = [common.read_labels(sheet, sheet.require_column(name)) for name in headings]
    for heading, column in zip(headings, columns, strict=True):
        if "" in column:
            raise sheet.make_error(f"{heading} is missing", sheet.rows[column.index("")].line)
    if sheet.find_column("value", "true", "truth") is not None:
        remedy = "Delete the false statements, and then that column"
        raise sheet.make_error("expected only true statements, got a truth column", remedy=remedy)
    (objects, object_ids), (predicates, ids) = (np.unique_inverse(column) for column in columns)
    check_range("the number of objects", len(objects), 2, MAX_OBJECTS)
    check_range("the number of predicates", len(predicates), 2, MAX_PREDICATES)
    observed = np.zeros((len(predicates), len(objects)), bool)
    observed[ids, object_ids] = True

    everything = np.ones((1, len(objects)), bool)
    best = {"none": StructureSample(_score_unstructured(observed), everything, np.ones(1))}
    means, sweep_count = {"none": np.full(observed.shape, 0.5)}, _SWEEP_COUNTS[effort]
    restarts = [{"none": best["none"].log_score} for _ in range(_RESTART_COUNT)]
    statements = sorted(set(zip(*columns, strict=True)))
    provenance = Provenance(compute_sha256(repr(statements)), {"effort": effort}, seed)
    with configure_run(provenance, jobs):
        run_restart = partial(_run_restart, observed, sweep_count)
        results = map_tasks(run_restart, spawn_rngs(seed, _RESTART_COUNT), "restarts")
    for scores, result in zip(restarts, results, strict=True):
        for name, (top, mean) in result.items():
            scores[name] = top.log_score
            if name not in best or top.log_score > best[name].log_score:
                best[name], means[name] = top, mean
    if (verdict := select_model(restarts)).winner == "none":  # sparse data can hide any clusters
        verdict = replace(verdict, doubt="weak evidence", contenders=("none", "tree", "flat"))
    log_scores = {name: sample.log_score for name, sample in best.items()}
    sensible = np.tensordot(softmax(list(log_scores.values())), list(means.values()), 1)
    sets = best[verdict.winner].sets
    paths = [sorted((-node.sum(), node.argmax()) for node in sets if node[s].all()) for s in sets]
    preorder = sorted(range(len(sets)), key=paths.__getitem__)
    unseen = common.label_matrix(sensible.clip(0, 1), predicates.tolist(), objects.tolist())
    for name, predicate in statements:
        del unseen[predicate][name]
    return Predicability(
        verdict,
        log_scores,
        [objects[sets[index]].tolist() for index in preorder],
        unseen,
        provenance=provenance,
        notes=tuple(common.describe_skipped(sheet)),
    )
