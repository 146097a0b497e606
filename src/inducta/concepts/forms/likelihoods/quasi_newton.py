"""L-BFGS on the edge lengths of a large graph, for a table without missing cells.

The gradient needs G, U and M only across the links. With the entities eliminated, these follow from
two sparse factorizations over the clusters, so a step costs a small fraction of a Newton step.
"""

import math
from collections import deque

import numpy as np

from inducta.concepts.forms.graph import Graph
from inducta.concepts.forms.likelihoods import gaussian_field
from inducta.concepts.forms.likelihoods.gaussian_field import LOG_2PI, MEAN_LENGTH, Factorization
from inducta.core.array_types import Bools, Floats
from inducta.core.jit import fastmath_helper, helper, kernel

_HISTORY_LENGTH = 8  # pairs of a step and its change of gradient
_MAX_EVALUATIONS = 150
_MAX_STEP = 1.5  # the largest change of a log length in one step
_MIN_CURVATURE = 0.5  # added to the preconditioner, for lengths that the data do not constrain
_MIN_STEP_FACTOR = 1e-3  # of the backtracking line search


@helper
def _invert_on_pattern(factors: Factorization, size: int) -> tuple[Floats, float]:
    """Return J⁻¹ where L is nonzero, by Takahashi's recurrence, and log |J|. The rest is unset."""
    order, pivots, offsets, neighbors, multipliers = factors
    inverse, log_determinant = np.empty((size, size)), 0.0
    for step in range(len(order) - 1, -1, -1):
        node, variance = order[step], 1.0 / pivots[step]
        for t in range(offsets[step], offsets[step + 1]):
            covariance = 0.0
            for u in range(offsets[step], offsets[step + 1]):
                covariance += multipliers[u] * inverse[neighbors[t], neighbors[u]]
            inverse[node, neighbors[t]] = inverse[neighbors[t], node] = covariance
            variance += multipliers[t] * covariance
        inverse[node, node] = variance
        log_determinant += math.log(pivots[step])
    return inverse, log_determinant


@fastmath_helper
def _compute_squared_distance(a: Floats, b: Floats) -> float:
    total = 0.0
    for column in range(len(a)):
        total += (a[column] - b[column]) ** 2
    return total


@kernel
def _fill_gradient(
    graph: Graph,
    x: Floats,
    factor: Floats,
    feature_count: float,
    is_free: Bools,
    gradient: Floats,
    information: Floats,
) -> float:
    """Return log L, and fill its gradient and the diagonal of the Fisher information.

    factor : (entity_count, any), with C = factor factorᵀ.
    is_free : (cluster_count + 1,) false only for the ground, which is last.
    """
    n, ground, link_count = len(factor), graph.cluster_count, len(x) - 1
    sigma_weight, half_count = math.exp(-2.0 * x[0]), feature_count / 2
    # An eliminated entity links its cluster to the ground: through σ⁻² in the prior, and directly
    # once it is observed.
    ends, weights = np.empty((link_count, 2), np.int64), np.empty(link_count)
    prior_weights, means = np.empty(link_count), np.zeros((ground + 1, factor.shape[1]))
    cost = n * LOG_2PI
    for link in range(link_count):
        weight = weights[link] = prior_weights[link] = math.exp(x[link + 1])
        if link < n:
            ends[link, 0], ends[link, 1] = graph.assignments[link], ground
            prior_weights[link] = weight * sigma_weight / (weight + sigma_weight)
            cost -= math.log(weight + sigma_weight)
            for column in range(factor.shape[1]):
                means[ends[link, 0], column] += weight * factor[link, column]
        else:
            ends[link, 0], ends[link, 1] = graph.edges[link - n, 0], graph.edges[link - n, 1]
    prior = gaussian_field.factorize_precision(ends, prior_weights, is_free)
    posterior = gaussian_field.factorize_precision(ends, weights, is_free)
    g, log_prior_determinant = _invert_on_pattern(prior, ground)
    u, log_posterior_determinant = _invert_on_pattern(posterior, ground)
    gaussian_field.solve_in_place(posterior, means)
    cost += log_posterior_determinant - log_prior_determinant

    gradient[0] = information[0] = 0.0
    for link in range(link_count):
        a, b, weight = ends[link, 0], ends[link, 1], weights[link]
        if link < n:
            own_variance = 1.0 / (weight + sigma_weight)
            variance = (sigma_weight * own_variance) ** 2 * g[a, a] + own_variance - u[a, a]
            moment = _compute_squared_distance(factor[link], means[a])
            entity_variance = (weight * own_variance) ** 2 * g[a, a] + own_variance
            entity_moment = _compute_squared_distance(factor[link], means[ground])
            gradient[0] -= feature_count * sigma_weight * (entity_variance - entity_moment)
            information[0] += 2 * feature_count * sigma_weight * entity_variance
            cost += sigma_weight * entity_moment
        else:
            variance = g[a, a] + g[b, b] - 2 * g[a, b] - (u[a, a] + u[b, b] - 2 * u[a, b])
            moment = _compute_squared_distance(means[a], means[b])
        gradient[link + 1] = half_count * weight * (variance - moment)
        information[link + 1] = half_count * (weight * variance) ** 2
        cost += weight * moment
    return -half_count * cost


def compute_sparse_objective(
    graph: Graph, x: Floats, factor: Floats, feature_count: float
) -> tuple[float, Floats, Floats]:
    """Return f = log L + log prior of `x`, its gradient, and a diagonal curvature that is > 0."""
    gradient, information = np.empty(len(x)), np.empty(len(x))
    is_free = np.arange(graph.cluster_count + 1) < graph.cluster_count
    value = _fill_gradient(graph, x, factor, feature_count, is_free, gradient, information)
    relative_lengths = np.exp(-x) / MEAN_LENGTH
    value += float((np.log(relative_lengths) - relative_lengths).sum())
    return value, gradient + relative_lengths - 1, information + relative_lengths + _MIN_CURVATURE


def _compute_direction(
    gradient: Floats, curvature: Floats, history: deque[tuple[Floats, Floats, float]]
) -> Floats:
    """Return the L-BFGS ascent direction, by the two-loop recursion from diagonal `curvature`."""
    direction, coefficients = gradient.copy(), []
    for step, change, product in reversed(history):
        coefficients.append(step @ direction / product)
        direction -= coefficients[-1] * change
    direction /= curvature + np.abs(gradient) / _MAX_STEP
    for (step, change, product), coefficient in zip(history, coefficients[::-1], strict=True):
        direction += (coefficient - change @ direction / product) * step
    return direction * min(1.0, _MAX_STEP / max(np.abs(direction).max(), 1e-300))


def maximize_objective(
    graph: Graph, x: Floats, factor: Floats, feature_count: float, tolerance: float
) -> tuple[Floats, float]:
    """Return `x` improved until a step predicts under `tolerance` nats, and the work done."""
    value, gradient, curvature = compute_sparse_objective(graph, x, factor, feature_count)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_HISTORY_LENGTH)
    evaluation_count, step_factor = 1, 1.0
    while evaluation_count < _MAX_EVALUATIONS and step_factor > _MIN_STEP_FACTOR:
        step = step_factor * _compute_direction(gradient, curvature, history)
        if step_factor == 1 and max(gradient @ step, gradient**2 @ (1 / curvature)) < tolerance:
            break
        candidate = compute_sparse_objective(graph, x + step, factor, feature_count)
        evaluation_count += 1
        if not candidate[0] > value:
            step_factor /= 3
            continue
        if (product := float(step @ (change := gradient - candidate[1]))) > 0:
            history.append((step, change, product))
        x, (value, gradient, curvature), step_factor = x + step, candidate, 1.0
    row_count = len(x) + graph.cluster_count + 1.5 * graph.fill_in_count
    work = 7e4 + 3.0 * graph.cluster_count**2 + row_count * (100.0 + 0.5 * factor.shape[1])
    return x, evaluation_count * work
