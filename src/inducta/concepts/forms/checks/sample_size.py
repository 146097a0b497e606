"""The effective sample size of a similarity matrix, estimated from the residuals of pilot fits.

A covariance of m features has sampling noise of variance about 1 / m. The pilots are no structure,
heuristic graphs of each form, and a smooth function of distance in a plane. The plane keeps a
regular pattern that no graph captures from being counted as noise. The pilot with the shortest
description of the matrix provides the estimate.
"""

import math
from dataclasses import replace
from itertools import islice

import numpy as np
lazy from scipy.optimize import least_squares

from inducta.concepts.forms.builtin_forms import FORMS
from inducta.concepts.forms.checks.rivals import fit_null_model
from inducta.concepts.forms.embedding import compute_distances
from inducta.concepts.forms.likelihoods.features import FeatureModel, compute_entity_covariance
from inducta.concepts.forms.likelihoods.from_table import (
    NOMINAL_SAMPLE_SIZE,
    TableLikelihood,
    build_likelihood,
    normalize_similarities,
)
from inducta.concepts.forms.search.initialization import (
    compute_principal_coordinates,
    iter_initial_graphs,
)
from inducta.core.array_types import Floats
from inducta.data.tables.table import Table

_MAX_ENTITIES = 50  # larger matrices are subsampled
_PILOT_FORMS, _GRAPHS_PER_FORM = ("partition", "chain", "ring", "hierarchy", "tree", "grid"), 7
_MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE = 3, 100_000
_MIN_VARIANCE = 1e-12  # of residuals; bounds the description length of an exact fit
_MAX_PLANE_EVALUATIONS = 40


def _compute_description_length(variance: float, cell_count: int, parameter_count: int) -> float:
    """Return the nats, up to a constant, of the parameters and of residuals of `variance`."""
    log_variance = math.log(max(variance, _MIN_VARIANCE))
    return (cell_count * log_variance + parameter_count * math.log(cell_count)) / 2


def _estimate_from_graphs(moment: Floats) -> tuple[float, float]:
    """Return the description length of the best pilot covariance, and the sample size it implies.

    Under Wishart noise, m times the Stein loss is χ² with one degree of freedom per free cell.
    """
    n, rng = len(moment), np.random.default_rng(0)
    model, cell_count = FeatureModel.from_covariance(moment, NOMINAL_SAMPLE_SIZE), n * (n - 1) // 2
    pilots = [(fit_null_model(model).covariance, 1, 0.0)]
    for form in map(FORMS.__getitem__, _PILOT_FORMS):
        for graph in islice(
            iter_initial_graphs(form.shape, model.distances, rng), _GRAPHS_PER_FORM
        ):
            if len(graph.edges) + 1 < cell_count:
                covariance = compute_entity_covariance(graph, model.fit_graph(graph, None, 0.1).x)
                pilots.append((covariance, len(graph.edges) + 1, form.compute_log_prior(graph)))
    estimates = []
    for covariance, parameter_count, log_prior in pilots:
        ratio = np.linalg.solve(covariance, moment)
        loss = max(ratio.trace() - np.linalg.slogdet(ratio)[1] - n, _MIN_VARIANCE)
        wishart_variance = loss / cell_count * math.exp(2 * np.linalg.slogdet(covariance)[1] / n)
        cell_variance = np.mean((moment - covariance)[np.triu_indices(n, 1)] ** 2)
        variance = min(wishart_variance, float(cell_variance))
        length = _compute_description_length(variance, cell_count, parameter_count) - log_prior
        estimates.append((length, (cell_count - parameter_count) / loss))
    return min(estimates)


def _estimate_from_plane(similarities: Floats) -> tuple[float, float]:
    """Fit a + b exp(−distance ** c) in a plane; return its description length and sample size."""
    n = len(similarities)
    upper, parameter_count = np.triu_indices(n, 1), 2 * n
    if (cell_count := len(upper[0])) <= 2 * parameter_count:
        return math.inf, 0.0

    def compute_residuals(parameters: Floats) -> Floats:
        offset, scale, exponent = parameters[:3]
        distances = compute_distances(parameters[3:].reshape(n, 2))[upper] + 1e-9
        return offset + scale * np.exp(-(distances ** abs(exponent))) - similarities[upper]

    points = compute_principal_coordinates(2 * (similarities.max() - similarities))[:, :2]
    initial = np.r_[similarities.min(), np.ptp(similarities), 1.5, 1.5 * points.ravel()]
    with np.errstate(over="ignore"):
        residuals = least_squares(compute_residuals, initial, max_nfev=_MAX_PLANE_EVALUATIONS).fun
    variance = max(float(np.mean(residuals**2)), _MIN_VARIANCE)
    length = _compute_description_length(variance, cell_count, parameter_count)
    sample_size = (1 - parameter_count / cell_count) / variance
    return length, min(sample_size, NOMINAL_SAMPLE_SIZE)


def estimate_sample_size(moment: Floats, similarities: Floats) -> int:
    """Estimate the sample size of `similarities`, whose positive definite repair is `moment`."""
    subset = np.sort(np.random.default_rng(0).permutation(len(moment))[:_MAX_ENTITIES])
    graph_length, estimate = _estimate_from_graphs(moment[np.ix_(subset, subset)])
    plane_length, plane_estimate = _estimate_from_plane(similarities[np.ix_(subset, subset)])
    if plane_length < graph_length:
        estimate = max(estimate, plane_estimate)
    return round(float(f"{min(max(estimate, _MIN_SAMPLE_SIZE), _MAX_SAMPLE_SIZE):.2g}"))


def build_calibrated_likelihood(table: Table, sample_size: int | None) -> TableLikelihood:
    """Return the likelihood of `table`, estimating the `sample_size` of a matrix if it is None."""
    likelihood = build_likelihood(table, sample_size)
    model, table, distinct = likelihood.model, likelihood.table, likelihood.distinct_entities
    if sample_size or not likelihood.sample_size or not isinstance(model, FeatureModel):
        return likelihood
    similarities = normalize_similarities(table, table.values[np.ix_(distinct, distinct)])
    sample_size = estimate_sample_size(model.moment, similarities)
    table = table.with_note(
        f"The noise in the matrix is that of {sample_size:,} features, as estimated from the "
        "residuals. Margins grow with this number; if you know it, set --sample-size."
    )
    model = FeatureModel.from_covariance(model.moment, sample_size)
    return replace(likelihood, table=table, model=model, sample_size=sample_size)
