import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from pytest import approx
from scipy.stats import multivariate_normal

from inducta.concepts.forms import shapes
from inducta.concepts.forms.builtin_forms import FORMS
from inducta.concepts.forms.embedding import compute_loss
from inducta.concepts.forms.graph import build_lattice
from inducta.concepts.forms.likelihoods import features
from inducta.concepts.forms.likelihoods.feature_matrix import FeatureMatrix
from inducta.concepts.forms.likelihoods.features import build_links, compute_entity_covariance
from inducta.concepts.forms.likelihoods.quasi_newton import (
    compute_sparse_objective,
    maximize_objective,
)
from inducta.concepts.forms.search.feature_search import CONFIG
from inducta.concepts.forms.search.initialization import iter_initial_graphs
from inducta.concepts.forms.search.move_sampler import (
    BatchOptions,
    MoveContext,
    create_cache,
    sample_moves,
)
from inducta.concepts.forms.search.proposals import sort_neighbors
from inducta.concepts.forms.search.racing import convert_lattice

CYLINDER = build_lattice(shapes.CYLINDER, [0, 0, 1, 1, 2, 2, 2], [0, 1, 0, 0, 0, 1, 1])


def sample_model(missing_fraction=0.0, feature_count=60):
    rng = np.random.default_rng(0)
    x = rng.normal(1, 0.4, 1 + 7 + len(CYLINDER.edges))
    table = np.linalg.cholesky(compute_entity_covariance(CYLINDER, x)) @ rng.normal(
        size=(7, feature_count)
    )
    table[rng.random(table.shape) < missing_fraction] = np.nan
    return FeatureMatrix.from_values(table).to_model(), x


def test_entity_covariance_matches_inverse_laplacian():
    _, x = sample_model()
    pairs = [*enumerate(CYLINDER.assignments + 7), *(CYLINDER.edges + 7)]
    precision = np.diag([math.exp(-2 * x[0])] * 7 + [0.0] * 6)
    for (a, b), weight in zip(pairs, np.exp(x[1:]), strict=True):
        incidence = np.eye(13)[a] - np.eye(13)[b]
        precision += weight * np.outer(incidence, incidence)
    assert compute_entity_covariance(CYLINDER, x) == approx(np.linalg.inv(precision)[:7, :7])


@pytest.mark.parametrize("missing_fraction", [0.2, 0.55])
def test_likelihood_matches_gaussian_density_of_observed_cells(missing_fraction):
    model, x = sample_model(missing_fraction)
    covariance, expected = compute_entity_covariance(CYLINDER, x), 0.0
    for pattern in (pattern for pattern in model.patterns if pattern.is_observed.any()):
        mask = pattern.is_observed
        samples = pattern.values[mask].T * math.sqrt(pattern.feature_count)
        expected += multivariate_normal(cov=covariance[mask][:, mask]).logpdf(samples).sum()
    assert sum(
        term for _, term in model.iter_fields(CYLINDER, *build_links(CYLINDER, x))
    ) == approx(expected)
    assert model.compute_log_likelihood(covariance) == approx(expected)


@pytest.mark.parametrize("missing_fraction", [0, 0.2])
def test_objective_derivatives_match_finite_differences(missing_fraction):
    model, x = sample_model(missing_fraction)
    _, gradient, curvature = model.compute_objective(CYLINDER, x)
    for j, delta in enumerate(1e-5 * np.eye(len(x))):
        above, below = (
            model.compute_objective(CYLINDER, x + delta),
            model.compute_objective(CYLINDER, x - delta),
        )
        assert gradient[j] == approx((above[0] - below[0]) / 2e-5, abs=1e-5)
        assert -curvature[j:, j] == approx(((above[1] - below[1]) / 2e-5)[j:], abs=1e-5)


@pytest.mark.parametrize("feature_count", [4, 60])
def test_sparse_objective_matches_dense_objective(feature_count):
    model, x = sample_model(feature_count=feature_count)
    value, gradient, _ = compute_sparse_objective(
        CYLINDER, x, model.patterns[0].factor, feature_count
    )
    expected_value, expected_gradient, _ = model.compute_objective(CYLINDER, x)
    assert value == approx(expected_value)
    assert gradient == approx(expected_gradient, abs=1e-5)


def test_quasi_newton_reaches_newton_optimum():
    model, x = sample_model()
    actual, _ = maximize_objective(CYLINDER, x, model.patterns[0].factor, 60.0, 1e-9)
    assert actual == approx(model.fit_graph(CYLINDER, x).x, abs=1e-3)


def test_resampled_moment_has_wishart_mean_and_variance():
    model, rng = sample_model()[0], np.random.default_rng(0)
    for count in (3, 20):
        moments = np.array([model.resample_features(rng, count).moment for _ in range(3000)])
        variances = (model.moment**2 + np.outer(*[model.moment.diagonal()] * 2)) / count
        assert moments.mean(axis=0) == approx(model.moment, abs=0.05)
        assert moments.var(axis=0) == approx(variances, rel=0.2)


def test_convert_lattice_cuts_weakest_row_and_keeps_lengths():
    model, x = sample_model()
    x[1 + 7 : 1 + 7 + 2] = -30  # the edges between rows 0 and 1 are in effect absent
    expected = compute_entity_covariance(CYLINDER, x)
    grid = convert_lattice(features.Fit(CYLINDER, 0.0, x, 0.0), shapes.GRID)
    assert compute_entity_covariance(grid.graph, grid.x) == approx(expected)
    cylinder = convert_lattice(grid, shapes.CYLINDER)
    assert len(cylinder.graph.edges) == len(CYLINDER.edges)
    assert len(cylinder.x) == len(x)
    assert np.isfinite(model.fit_graph(cylinder.graph, cylinder.x).log_likelihood)


def test_em_fit_approximates_exact_fit():
    model, _ = sample_model(missing_fraction=0.05, feature_count=400)
    exact = model.fit_graph(CYLINDER)
    model = replace(model, max_exact_cells=0)
    assert not model.is_exact
    assert model.fit_graph(CYLINDER).log_likelihood == approx(exact.log_likelihood, abs=0.5)


def test_lapack_newton_step_solves_linear_system():
    rng = np.random.default_rng(0)
    root, gradient = rng.normal(size=(160, 400)), rng.normal(size=160)
    step, log_determinant = features._compute_newton_step(gradient, np.tril(root @ root.T))
    assert root @ root.T @ step == approx(gradient)
    assert log_determinant == approx(np.linalg.slogdet(root @ root.T)[1])


def create_context(model, form):
    neighbors, cache = sort_neighbors(model.distances), create_cache(model.entity_count)
    return MoveContext(form.shape, model.feature_count, model.distances, neighbors, 5.0, *cache)


def compute_gain_errors(name):
    """Return the exact minus the estimated gain of each move in a random walk of form `name`."""
    (model, _), form, rng = sample_model(), FORMS[name], np.random.default_rng(1)
    fit, errors = model.fit_graph(next(iter_initial_graphs(form.shape, model.distances, rng))), []
    context = create_context(model, form)
    for _ in range(20):
        field = next(model.iter_fields(fit.graph, *build_links(fit.graph, fit.x)))[0]
        options = BatchOptions(temperature=1.0, slack=30.0, min_work=0.0, max_work=1e7)
        proposal, x, gain, _ = sample_moves(context, options, fit.graph, fit.x, field, rng)
        new_fit = model.fit_graph(proposal, x)
        prior_gain = form.compute_log_weight(proposal) - form.compute_log_weight(fit.graph)
        errors.append(new_fit.log_likelihood - fit.log_likelihood + prior_gain - gain)
        fit = new_fit
    return errors


@pytest.mark.parametrize("name", ["chain", "ring", "hierarchy", "tree", "grid"])
def test_estimated_gain_approximates_exact_gain(name):
    assert np.median(np.abs(compute_gain_errors(name))) < 0.5


def test_batch_gain_approximates_exact_gain_of_all_its_moves():
    rng, form = np.random.default_rng(0), FORMS["tree"]
    model = FeatureMatrix.from_values(rng.normal(size=(120, 200)).cumsum(axis=0)).to_model()
    graph = next(iter_initial_graphs(form.shape, model.distances, rng))
    fit = model.fit_graph(graph._replace(assignments=np.roll(graph.assignments, 1)))
    field = next(model.iter_fields(fit.graph, *build_links(fit.graph, fit.x)))[0]
    options = BatchOptions(temperature=0.0, slack=0.0, min_work=1e7, max_work=1e7)
    graph, x, gain, _ = sample_moves(
        create_context(model, form), options, fit.graph, fit.x, field, rng
    )
    prior_gain = form.compute_log_weight(graph) - form.compute_log_weight(fit.graph)
    expected = model.fit_graph(graph, x).log_likelihood - fit.log_likelihood + prior_gain
    assert gain > 100
    assert gain == approx(expected, rel=0.15)


def test_partition_gain_error_is_within_wide_slack():
    assert np.abs(compute_gain_errors("partition")).max() < CONFIG.wide_slack


def test_embedding_gradient_matches_finite_differences():
    model, _ = sample_model()
    parameters = np.random.default_rng(0).normal(size=16)
    loss = partial(compute_loss, moment=model.moment, feature_count=60)
    expected = [
        (loss(parameters + h)[0] - loss(parameters - h)[0]) / 2e-6 for h in 1e-6 * np.eye(16)
    ]
    assert loss(parameters)[1] == approx(expected, abs=1e-6)
