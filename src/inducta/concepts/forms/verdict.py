"""Pooling of the fits of all restarts into one score per form, and selection of the winner."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from inducta.concepts.forms import shapes
from inducta.concepts.forms.builtin_forms import Form
from inducta.concepts.forms.checks.held_out import HeldOutGains
from inducta.concepts.forms.checks.misfit import find_misfits
from inducta.concepts.forms.checks.rivals import NO_STRUCTURE, UNRESTRICTED, score_rivals
from inducta.concepts.forms.graph import compute_fingerprint, make_graph
from inducta.concepts.forms.likelihoods.features import Fit
from inducta.concepts.forms.likelihoods.from_table import TableLikelihood
from inducta.concepts.forms.likelihoods.relations import LinkSemantics, build_adjacency
from inducta.concepts.forms.membership import is_member
from inducta.concepts.forms.ranking import FormRanking, FormScore
from inducta.concepts.forms.search.racing import RestartResult
from inducta.concepts.forms.structure import Structure
from inducta.core.provenance import Provenance
from inducta.stats.model_selection import DECISIVE_MARGIN, ModelSelectionResult, select_model


class _Entry(NamedTuple):
    """A `result` as scored under one of the forms that generate it."""

    score: FormScore
    result: RestartResult


def _can_generate(
    form: Form, result: RestartResult, results: Sequence[RestartResult], is_relation: bool
) -> bool:
    """Return whether `form` generates the graph of `result`, with the same likelihood."""
    graph = result.fit.graph
    if form is result.form:
        return True
    a, b = map(LinkSemantics.from_form, (form, result.form))
    if is_relation and not np.array_equal(build_adjacency(a, graph), build_adjacency(b, graph)):
        return False
    if form.shape != shapes.DERIVED:
        return is_member(form, graph, directed=is_relation and form.directed)
    derived = (other.fit.graph for other in results if other.form is form)
    return compute_fingerprint(graph) in map(compute_fingerprint, derived)


def _build_structure(likelihood: TableLikelihood, form: Form, fit: Fit) -> Structure:
    """Return `fit` with entity names and edge lengths, and with the identical rows restored."""
    table, rows = likelihood.table, likelihood.row_indices
    graph = fit.graph._replace(assignments=fit.graph.assignments[rows])
    if table.is_relation:
        return Structure(table.entities, graph, form.name, form.directed, table=table)
    entity_lengths, lengths = np.split(np.exp(-fit.x[1:]), [likelihood.model.entity_count])
    parameters = lengths, entity_lengths[rows], float(np.exp(fit.x[0]))
    return Structure(table.entities, graph, form.name, False, *parameters, table=table)


def _score_results(
    likelihood: TableLikelihood, forms: Sequence[Form], results: Sequence[RestartResult]
) -> list[_Entry]:
    """Score each of `results` under all `forms` that generate it, and count it for the narrowest.

    The narrowest form is the one that gives the structure the highest prior. A structure of one or
    two clusters belongs to nearly every form, and counts for the first.
    """
    is_relation, entries = likelihood.table.is_relation, []
    for result in results:
        graph, log_likelihood = result.fit.graph, result.fit.log_likelihood
        generating = (form for form in forms if _can_generate(form, result, results, is_relation))
        priors = {form: form.compute_log_prior(graph) for form in generating}
        owner = max(priors, key=lambda form: round(priors[form], 6) * (graph.cluster_count > 2))
        structure = _build_structure(likelihood, owner, result.fit)
        for form, log_prior in priors.items():
            same_as = None if owner.name == form.name else owner.name
            variant = form.variant_description if is_relation else None
            score = FormScore(form.name, log_prior, log_likelihood, structure, same_as, variant)
            entries.append(_Entry(score, result))
    return entries


def _select_winner(
    entries: Sequence[_Entry], rivals: dict[str, float], is_finished: bool
) -> ModelSelectionResult:
    """Select a form or no structure, given `entries` in descending order of score.

    The best form also loses if it is closer to no structure than to the unrestricted covariance.
    """
    restart_count = 1 + max(entry.result.restart_index for entry in entries)
    restart_scores = [{NO_STRUCTURE: rivals[NO_STRUCTURE]} for _ in range(restart_count)]
    for score, result in entries:
        if not score.same_as:
            restart_scores[result.restart_index].setdefault(score.form, score.log_score)
    best = entries[0].score
    gain = best.log_score - rivals[NO_STRUCTURE]
    deficit = rivals.get(UNRESTRICTED, -np.inf) - best.log_score
    if gain > 0 and deficit > max(gain, DECISIVE_MARGIN):
        scores = {NO_STRUCTURE: rivals[UNRESTRICTED], best.form: best.log_score}
        return select_model([scores], finished=is_finished)
    verdict = select_model(restart_scores, finished=is_finished)
    # The margin must also exceed the difference between the winner's own searches.
    halves = (restart_scores[parity::2] for parity in range(min(restart_count, 2)))
    worst = min(max(scores.get(verdict.winner, -np.inf) for scores in half) for half in halves)
    if verdict.decided and verdict.runner_up and best.log_score - worst > verdict.margin:
        contenders = (verdict.winner, verdict.runner_up)
        return replace(verdict, doubt="unfinished search", contenders=contenders)
    return verdict


def rank_forms(
    likelihood: TableLikelihood,
    forms: Sequence[Form],
    results: Sequence[RestartResult],
    provenance: Provenance,
    *,
    held_out: HeldOutGains | None = None,
    interrupted: bool = False,
) -> FormRanking:
    """Rank `forms` by the best of `results` that counts for each, beside the rivals."""
    entries = _score_results(likelihood, forms, results)
    entries.sort(key=lambda entry: (bool(entry.score.same_as), -entry.score.log_score))
    rivals, table, scores = score_rivals(likelihood.model), likelihood.table, dict[str, FormScore]()
    for score, _ in entries:
        scores.setdefault(score.form, score)
    verdict, notes = _select_winner(entries, rivals, not interrupted), table.notes
    if held_out:
        scores = {
            name: replace(
                score,
                held_out_gain=held_out.gains.get(name),
                explained=held_out.compute_explained(name),
            )
            for name, score in scores.items()
        }
        # Features with heavy tails, such as rare ones, can beat no structure by chance.
        if likelihood.matrix and held_out.gains.get(verdict.winner, 1) <= 0:
            contenders = tuple(dict.fromkeys((*verdict.contenders, NO_STRUCTURE)))
            verdict = replace(verdict, doubt="weak evidence", contenders=contenders)
            notes += (f"The {verdict.winner} predicts held-out data no better than no structure.",)
    single_cluster = Structure(table.entities, make_graph([0] * len(table.entities), [], 1))
    return FormRanking(
        tuple(scores.values()),
        verdict,
        table,
        provenance,
        sample_size=likelihood.sample_size,
        interrupted=interrupted,
        notes=notes,
        no_structure=FormScore(NO_STRUCTURE, 0.0, rivals[NO_STRUCTURE], single_cluster),
        unrestricted_log_score=rivals.get(UNRESTRICTED),
        misfits=find_misfits(likelihood, entries[0].result) * (verdict.winner != NO_STRUCTURE),
    )
