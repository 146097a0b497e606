"""An estimate of a move's gain in log score, computed from the few nodes that it changes.

A move adds to the precision J a matrix Δ that is zero outside a set of nodes S. With G, U and M
restricted to S, the new moments on S are G' = (G⁻¹ + Δ)⁻¹, U' = (U⁻¹ + Δ)⁻¹ and M' = R M Rᵀ, where
R = I − U'Δ, and the log likelihood increases by exactly

    (feature_count / 2) [log |I + GΔ| − log |I + UΔ| − tr(Δ R M)].

The lengths near a move can therefore be refitted and integrated out at a cost independent of the
graph's size. The estimate omits only the change in the other lengths, so the search rescores the
graphs that it keeps. Local matrices are (|S|, |S|), and `ends` arrays are (link_count, 2).
"""

import math
from typing import NamedTuple

import numpy as np

from inducta.concepts.forms.likelihoods import gaussian_field
from inducta.concepts.forms.likelihoods.gaussian_field import LOG_2PI, Field
from inducta.core.array_types import Floats, Ints
from inducta.core.jit import fastmath_helper, helper, inline_kernel

# These values were chosen empirically.
_SMALL_MOVE_SIZE = 14  # nodes; a larger move is evaluated with probability (this / its size)²
_MAX_NEWTON_STEPS = 12  # per local fit
_UNDONE_FRACTION, _KEPT_FRACTION = 0.7, 0.3  # of a Newton step that overshoots
_CONVERGENCE_TOLERANCE = 0.05  # nats of predicted gain, below which a local fit has converged
_BOUND_FACTOR, _BOUND_NATS = 3.0, 1.5  # remaining gain is bounded by factor × predicted + nats


class LinkChange(NamedTuple):
    """A move as the difference between two lists of links, with the entities' edges first.

    old_indices : for each new link, its index among the old links, or −1.
    field_nodes : each old node's index in the field, or −1 if the field is stale there. Clusters
        keep their node indices, and new ones follow the old nodes.
    """

    old_ends: Ints
    new_ends: Ints
    old_indices: Ints
    field_nodes: Ints


@helper
def _invert_block(matrix: Floats, is_free: Ints) -> float:
    """Invert the `is_free` block in place, zero the rest, and return its log determinant."""
    size, log_determinant = len(matrix), 0.0
    for i in range(size):
        for j in range(size):
            matrix[i, j] *= is_free[i] * is_free[j]
    row = np.empty(size)
    for k in range(size):
        if is_free[k]:
            pivot = matrix[k, k]
            log_determinant += math.log(pivot)
            matrix[k, k] = 1.0
            for j in range(size):
                row[j] = matrix[k, j] / pivot
            for i in range(size):
                if is_free[i]:
                    multiplier, matrix[i, k] = matrix[i, k], 0.0
                    for j in range(size):
                        matrix[i, j] -= multiplier * row[j]
            for j in range(size):
                matrix[k, j] = row[j]
    return log_determinant


@fastmath_helper
def _multiply_by_transpose(a: Floats, b: Floats, product: Floats) -> None:
    for i in range(len(a)):
        for j in range(len(a)):
            total = 0.0
            for k in range(len(a)):
                total += a[i, k] * b[j, k]
            product[i, j] = total


@helper
def _add_links(delta: Floats, ends: Ints, x: Floats, sign: float) -> Floats:
    """Add `sign` times the Laplacian of the links to `delta`, and return their weights exp(`x`)."""
    weights = np.empty(len(x))
    for link in range(len(x)):
        a, b, weights[link] = ends[link, 0], ends[link, 1], math.exp(x[link])
        delta[a, a] += sign * weights[link]
        delta[b, b] += sign * weights[link]
        delta[a, b] -= sign * weights[link]
        delta[b, a] -= sign * weights[link]
    return weights


@helper
def _compute_laplace_terms(
    field: Field, feature_count: float, ends: Ints, weights: Floats, x: Floats, step: Floats
) -> tuple[float, float, float]:
    """Fill the Newton `step`; return the log prior of `x`, the predicted gain and log volume."""
    count = len(x)
    gradient, curvature = np.zeros(count), np.zeros((count, count))
    parameters = np.empty(count, np.int64)
    for link in range(count):
        parameters[link] = link
    gaussian_field.add_derivatives(
        field.g, field.u, field.m, feature_count, ends, weights, parameters, gradient, curvature
    )
    log_prior = gaussian_field.add_length_prior(x, gradient, curvature)
    log_volume = (count * LOG_2PI - gaussian_field.solve_newton_step(gradient, curvature, step)) / 2
    predicted_gain = 0.0
    for link in range(count):
        predicted_gain += gradient[link] * step[link] / 2
    return log_prior, predicted_gain, log_volume


@helper
def _refit_links(
    old: Field,
    is_latent: Ints,
    feature_count: float,
    removal: Floats,
    ends: Ints,
    x: Floats,
    min_score: float,
) -> tuple[float, int]:
    """Fit `x` of the new links in place, and return their local score and the step count.

    removal : the Δ that removes the old links and adds no new ones.
    min_score : the fit stops, and returns its bound on the score, once that is below this value.
    """
    size = len(is_latent)
    all_nodes = np.empty(size, np.int64)
    for node in range(size):
        all_nodes[node] = 1
    g_inverse, u_inverse = old.g.copy(), old.u.copy()
    log_ratio = _invert_block(g_inverse, all_nodes) - _invert_block(u_inverse, is_latent)
    new = Field(np.empty((size, size)), np.empty((size, size)), np.empty((size, size)))
    r, rm = np.empty((size, size)), np.empty((size, size))
    step, last_step, best_value = np.zeros(len(x)), np.zeros(len(x)), -math.inf
    for step_count in range(1, _MAX_NEWTON_STEPS + 1):
        delta = removal.copy()
        weights = _add_links(delta, ends, x, 1.0)
        for i in range(size):
            for j in range(size):
                new.g[i, j] = g_inverse[i, j] + delta[i, j]
                new.u[i, j] = u_inverse[i, j] + delta[i, j]
        gain = log_ratio + _invert_block(new.g, all_nodes) - _invert_block(new.u, is_latent)
        _multiply_by_transpose(new.u, delta, r)
        for i in range(size):
            for j in range(size):
                r[i, j] = (i == j) - r[i, j]
        _multiply_by_transpose(r, old.m, rm)
        _multiply_by_transpose(rm, r, new.m)
        for i in range(size):
            for j in range(size):
                gain -= delta[i, j] * rm[i, j]
        terms = _compute_laplace_terms(new, feature_count, ends, weights, x, step)
        log_prior, predicted_gain, log_volume = terms
        value = feature_count * gain / 2 + log_prior
        if not value > best_value:  # the step overshot, so backtrack
            for link in range(len(x)):
                x[link] -= _UNDONE_FRACTION * last_step[link]
                last_step[link] *= _KEPT_FRACTION
            continue
        best_value = value
        if predicted_gain < _CONVERGENCE_TOLERANCE:
            return value + predicted_gain + log_volume, step_count
        bound = value + log_volume + _BOUND_FACTOR * predicted_gain + _BOUND_NATS
        if bound < min_score:
            return bound, step_count
        for link in range(len(x)):
            last_step[link] = step[link]
            x[link] += last_step[link]
    return -math.inf, step_count


@helper
def select_links(change: LinkChange, max_extra_nodes: int) -> tuple[Ints, Ints, Ints, int]:
    """Return each node's index in S or −1, masks of the old and new links to refit, and |S|."""
    old_ends, new_ends, old_indices, field_nodes = change
    indices = np.zeros(len(field_nodes) + len(new_ends), np.int64)  # one-based until the final loop
    old_mask, new_mask = np.zeros(len(old_ends), np.int64), np.zeros(len(new_ends), np.int64)
    for link in range(len(old_ends)):
        old_mask[link] = 1
    for link in range(len(new_ends)):
        if old_indices[link] >= 0:
            old_mask[old_indices[link]] = 0
        else:
            new_mask[link] = 1
    size = 0
    for ends, mask in ((old_ends, old_mask), (new_ends, new_mask)):
        for link in range(len(mask)):
            for side in range(2 * mask[link]):
                if indices[ends[link, side]] == 0:
                    size += 1
                    indices[ends[link, side]] = size
    core_size = size
    for link in range(len(new_ends) - 1 if max_extra_nodes else -1, -1, -1):  # cluster edges first
        a, b = new_ends[link, 0], new_ends[link, 1]
        if old_indices[link] >= 0 and (0 < indices[a] <= core_size or 0 < indices[b] <= core_size):
            neighbor = a if indices[a] == 0 else b
            is_addable = indices[neighbor] == 0 and field_nodes[neighbor] >= 0
            if is_addable and size < core_size + max_extra_nodes:
                size += 1
                indices[neighbor] = size
            if indices[neighbor]:
                old_mask[old_indices[link]] = new_mask[link] = 1
    for node in range(len(indices)):
        indices[node] -= 1
    return indices, old_mask, new_mask, size


@helper
def _gather_links(ends: Ints, x: Floats, mask: Ints, indices: Ints) -> tuple[Ints, Floats]:
    """Return the ends, renumbered by `indices`, and the parameters of the links in `mask`."""
    count = 0
    for link in range(len(mask)):
        count += mask[link]
    local_ends, local_x, i = np.empty((count, 2), np.int64), np.empty(count), 0
    for link in range(len(mask)):
        if mask[link]:
            local_ends[i, 0], local_ends[i, 1] = indices[ends[link, 0]], indices[ends[link, 1]]
            local_x[i] = x[link + 1]
            i += 1
    return local_ends, local_x


@inline_kernel
def estimate_gain(
    field: Field,
    feature_count: float,
    entity_count: int,
    change: LinkChange,
    x: Floats,
    new_x: Floats,
    max_extra_nodes: int,
    min_gain: float,
    uniform: float,
) -> tuple[float, float]:
    """Return the estimated gain in log P(D|S) and the work done, and refit `new_x` in place.

    The gain is NaN if the move is skipped: where the field is stale, or at random if it is large.
    """
    indices, old_mask, new_mask, size = select_links(change, max_extra_nodes)
    field_nodes = change.field_nodes
    if size == 0 or uniform * size**2 > _SMALL_MOVE_SIZE**2:
        return math.nan, 0.0
    nodes, is_latent = np.zeros(size, np.int64), np.zeros(size, np.int64)  # −1 for a new node
    for node in range(len(indices)):
        if indices[node] >= 0:
            is_new = node >= len(field_nodes)
            if not is_new and field_nodes[node] < 0:
                return math.nan, 0.0
            nodes[indices[node]] = -1 if is_new else field_nodes[node]
            is_latent[indices[node]] = node >= entity_count
    old_ends, old_x = _gather_links(change.old_ends, x, old_mask, indices)
    new_ends, local_x = _gather_links(change.new_ends, new_x, new_mask, indices)

    # A node that is absent before or after the move is isolated there, with a precision of 1.
    local = Field(np.zeros((size, size)), np.zeros((size, size)), np.zeros((size, size)))
    removal = np.zeros((size, size))
    for i in range(size):
        removal[i, i] = 1.0
    for link in range(len(change.new_ends)):
        for side in range(2):
            retained = indices[change.new_ends[link, side]]
            if retained >= 0:
                removal[retained, retained] = 0.0
    for i in range(size):
        a = nodes[i]
        if a < 0:
            local.g[i, i], local.u[i, i], removal[i, i] = 1.0, 1.0, -1.0
        for j in range(size):
            b = nodes[j]
            if min(a, b) >= 0:
                local.g[i, j], local.u[i, j] = field.g[a, b], field.u[a, b]
                local.m[i, j] = field.m[a, b]
    weights = _add_links(removal, old_ends, old_x, -1.0)

    log_prior, predicted_gain, log_volume = _compute_laplace_terms(
        local, feature_count, old_ends, weights, old_x, np.zeros(len(old_x))
    )
    old_score = log_prior + predicted_gain + log_volume
    new_score, step_count = _refit_links(
        local, is_latent, feature_count, removal, new_ends, local_x, min_gain + old_score
    )
    i = 0
    for link in range(len(new_mask)):
        if new_mask[link]:
            new_x[link + 1] = local_x[i]
            i += 1
    return new_score - old_score, (step_count + 0.7) * (1000.0 + 55.0 * size**2 + 1.3 * size**3)
