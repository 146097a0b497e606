"""The Gaussian field over a weighted graph: its moments, and the derivatives of its likelihood.

Nodes are the entities, then the clusters, then a *ground* node that is fixed at zero. The term σ⁻²
on an entity's diagonal is a link of that weight to the ground, so the precision J is a Laplacian.
For one feature, G = J⁻¹ is the prior covariance of the nodes, U their covariance given the
observed entities, and M the second moment of their conditional means.

Shapes: G, U and M are (node_count, node_count); `ends` is (link_count, 2); `weights` is
(link_count,); `is_free` is (node_count,); `x`, `gradient` and `step` are (parameter_count,); and
`curvature`, the lower triangle of the negative Hessian, is (parameter_count, parameter_count).
"""

import math
from typing import NamedTuple

import numpy as np

from inducta.core.array_types import Bools, Floats, Ints
from inducta.core.jit import (
    fastmath_helper,
    fastmath_kernel,
    helper,
    inline_kernel,
    kernel,
    no_alloc_kernel,
)

LOG_2PI = math.log(2 * math.pi)
MEAN_LENGTH = 0.4  # β, the mean of the exponential prior on each edge length and on 1/σ
MAX_STEP = 2.5  # the largest change of a log length in one Newton step
MAX_DAMPING_ATTEMPTS = 30  # per step; only a curvature that has overflowed reaches this limit
_INITIAL_DAMPING = 0.6  # a multiple of the scale below; all three were chosen empirically
_CURVATURE_WEIGHT, _MIN_SCALE = 0.02, 0.1  # scale = |gradient| + weight × |curvature| + minimum


class Field(NamedTuple):
    """The matrices G, U and M."""

    g: Floats
    u: Floats
    m: Floats


class Factorization(NamedTuple):
    """J = L D Lᵀ over the free nodes, in elimination order.

    Step s eliminates node `order[s]`, with D = `pivots[s]`. For t from `offsets[s]` up to
    `offsets[s + 1]`, the entry of L at node `neighbors[t]` is −`multipliers[t]`.
    """

    order: Ints
    pivots: Floats
    offsets: Ints
    neighbors: Ints
    multipliers: Floats


@helper
def factorize_precision(ends: Ints, weights: Floats, is_free: Bools) -> Factorization:
    """Eliminate the free nodes in minimum-degree order, which limits fill-in."""
    node_count = len(is_free)
    adjacency, degrees = np.zeros((node_count, node_count)), np.zeros(node_count, np.int64)
    fixed_weights = np.zeros(node_count)  # the total weight of each node's links to fixed nodes
    for link in range(len(weights)):
        for side in range(2):
            node, other = ends[link, side], ends[link, 1 - side]
            if is_free[other]:
                degrees[node] += 1
                adjacency[node, other] += weights[link]
            else:
                fixed_weights[node] += weights[link]
    size, removed = 0, 2 * node_count  # `removed` is the degree of a fixed or eliminated node
    for node in range(node_count):
        size += is_free[node]
        if not is_free[node]:
            degrees[node] = removed
    order, pivots, offsets = np.zeros(size, np.int64), np.zeros(size), np.zeros(size + 1, np.int64)
    neighbors, multipliers = np.empty(size * size // 2, np.int64), np.empty(size * size // 2)
    for step in range(size):
        node, min_degree = 0, removed
        for other in range(node_count):
            if degrees[other] < min_degree:
                node, min_degree = other, degrees[other]
        degrees[node] = removed
        pivot, stop = fixed_weights[node], offsets[step]
        for other in range(node_count):
            if adjacency[node, other] > 0.0 and degrees[other] < removed:
                neighbors[stop] = other
                pivot += adjacency[node, other]
                stop += 1
        order[step], pivots[step], offsets[step + 1] = node, pivot, stop
        for t in range(offsets[step], stop):
            a = neighbors[t]
            multipliers[t] = adjacency[node, a] / pivot
            fixed_weights[a] += multipliers[t] * fixed_weights[node]
            degrees[a] -= 1
            for u in range(offsets[step], stop):
                if u != t:
                    degrees[a] += adjacency[a, neighbors[u]] == 0.0
                    adjacency[a, neighbors[u]] += multipliers[t] * adjacency[node, neighbors[u]]
    return Factorization(order, pivots, offsets, neighbors, multipliers)


@fastmath_helper
def _add_row(matrix: Floats, target: int, source: int, multiplier: float) -> None:
    target_row, source_row = matrix[target], matrix[source]
    for column in range(len(target_row)):
        target_row[column] += multiplier * source_row[column]


@helper
def solve_in_place(factors: Factorization, rows: Floats) -> None:
    """Left-multiply the free nodes' `rows` by J⁻¹."""
    order, pivots, offsets, neighbors, multipliers = factors
    for step in range(len(order)):
        for t in range(offsets[step], offsets[step + 1]):
            _add_row(rows, neighbors[t], order[step], multipliers[t])
    for step in range(len(order) - 1, -1, -1):
        row, scale = rows[order[step]], 1.0 / pivots[step]
        for column in range(len(row)):
            row[column] *= scale
        for t in range(offsets[step], offsets[step + 1]):
            _add_row(rows, order[step], neighbors[t], multipliers[t])


@kernel
def fill_inverse(ends: Ints, weights: Floats, is_free: Bools, inverse: Floats, m: Floats) -> float:
    """Fill the zero matrix `inverse` with J⁻¹ over the free nodes, and return log |J| + tr(J M).

    m : the observed moment C in the rows and columns of the fixed entities, which is extended to
        M in place; or empty, if only the ground is fixed. tr(J M) equals tr(K⁻¹C).
    """
    factors, log_determinant = factorize_precision(ends, weights, is_free), 0.0
    for step in range(len(factors.order)):
        inverse[factors.order[step], factors.order[step]] = 1.0
        log_determinant += math.log(factors.pivots[step])
    solve_in_place(factors, inverse)
    return log_determinant + (_extend_moment(factors, ends, weights, is_free, m) if len(m) else 0.0)


@inline_kernel
def _extend_moment(
    factors: Factorization, ends: Ints, weights: Floats, is_free: Bools, m: Floats
) -> float:
    """Extend `m` in place from the observed entities' second moment C to M, and return tr(J M).

    The conditional means are linear in the observed values, so the same map is applied to the
    rows of C and then to its columns. Link i joins entity i to its cluster.
    """
    for axis in range(2):
        for node in range(len(is_free) - 1):
            if not is_free[node]:
                _add_row(m, ends[node, 1], node, weights[node])
        solve_in_place(factors, m)
        if axis == 0:
            for a in range(len(is_free)):
                for b in range(a):
                    m[a, b], m[b, a] = m[b, a], m[a, b]
    trace = 0.0
    for link in range(len(weights)):
        a, b = ends[link, 0], ends[link, 1]
        trace += weights[link] * (m[a, a] - m[a, b] - m[b, a] + m[b, b])
    return trace


@kernel
def add_derivatives(
    g: Floats,
    u: Floats,
    m: Floats,
    feature_count: float,
    ends: Ints,
    weights: Floats,
    parameters: Ints,
    gradient: Floats,
    curvature: Floats,
) -> None:
    """Add the log likelihood's derivatives in the log weights to `gradient` and `curvature`.

    parameters : (link_count,) the index of the parameter that sets each link, in ascending order.

    With A_eh for A between the differences across links e and h, and c = `feature_count` / 2,
    ∂/∂w_e = c (G − U − M)_ee and ∂²/∂w_e∂w_h = c (U_eh² − G_eh² + 2 U_eh M_eh).
    """
    differences = np.empty((len(g), 3))
    for e in range(len(weights)):
        a, b = ends[e, 0], ends[e, 1]
        for node in range(len(g)):
            differences[node, 0] = g[a, node] - g[b, node]
            differences[node, 1] = u[a, node] - u[b, node]
            differences[node, 2] = m[a, node] - m[b, node]
        scale, row = 0.5 * feature_count * weights[e], parameters[e]
        for h in range(len(weights)):
            if parameters[h] > row:
                break
            c, d = ends[h, 0], ends[h, 1]
            g_eh = differences[c, 0] - differences[d, 0]
            u_eh = differences[c, 1] - differences[d, 1]
            m_eh = differences[c, 2] - differences[d, 2]
            second_derivative = u_eh * u_eh - g_eh * g_eh + 2.0 * u_eh * m_eh
            curvature[row, parameters[h]] -= scale * weights[h] * second_derivative
            if h == e:
                gradient[row] += scale * (g_eh - u_eh - m_eh)
                curvature[row, row] -= scale * (g_eh - u_eh - m_eh)


@no_alloc_kernel
def add_length_prior(x: Floats, gradient: Floats, curvature: Floats) -> float:
    """Return the log prior density of `x` = −log(length), and accumulate its derivatives."""
    log_density = 0.0
    for j in range(len(x)):
        relative_length = math.exp(-x[j]) / MEAN_LENGTH
        log_density -= math.log(MEAN_LENGTH) + x[j] + relative_length
        gradient[j] += relative_length - 1.0
        curvature[j, j] += relative_length
    return log_density


@fastmath_helper
def _fill_cholesky(matrix: Floats, lower: Floats) -> bool:
    """Fill `lower` with the Cholesky factor, and return whether `matrix` is positive definite."""
    for i in range(len(matrix)):
        row_i = lower[i]
        for j in range(i + 1):
            row_j, dot_product = lower[j], 0.0
            for k in range(j):
                dot_product += row_i[k] * row_j[k]
            residual = matrix[i, j] - dot_product
            if i == j and not residual > 0.0:
                return False
            row_i[j] = math.sqrt(residual) if i == j else residual / row_j[j]
    return True


@no_alloc_kernel
def damp_curvature(gradient: Floats, curvature: Floats, attempt: int) -> None:
    """Add Levenberg-Marquardt damping to `curvature`, doubling it with each `attempt`."""
    damping = math.ldexp(_INITIAL_DAMPING, attempt)
    for j in range(len(gradient)):
        scale = abs(gradient[j]) + _CURVATURE_WEIGHT * abs(curvature[j, j]) + _MIN_SCALE
        curvature[j, j] += damping * scale


@kernel
def solve_newton_step(gradient: Floats, curvature: Floats, step: Floats) -> float:
    """Fill `step` with the Newton step, and return the log determinant of `curvature`.

    `curvature` is damped in place until it is positive definite and the step is within `MAX_STEP`.
    """
    lower = np.empty(curvature.shape)
    for attempt in range(MAX_DAMPING_ATTEMPTS):
        if _fill_cholesky(curvature, lower) and solve_cholesky(lower, gradient, step) <= MAX_STEP:
            log_determinant = 0.0
            for j in range(len(step)):
                log_determinant += 2.0 * math.log(lower[j, j])
            return log_determinant
        damp_curvature(gradient, curvature, attempt)
    return math.nan


@fastmath_kernel
def solve_cholesky(lower: Floats, gradient: Floats, step: Floats) -> float:
    """Solve L Lᵀ `step` = `gradient` for L = `lower`, and return the maximum norm of `step`."""
    max_norm = 0.0
    for i in range(len(step)):
        dot_product = 0.0
        for k in range(i):
            dot_product += lower[i, k] * step[k]
        step[i] = (gradient[i] - dot_product) / lower[i, i]
    for i in range(len(step) - 1, -1, -1):
        solution = step[i] / lower[i, i]
        step[i], max_norm = solution, max(max_norm, abs(solution))
        for k in range(i):
            step[k] -= lower[i, k] * solution
    return max_norm
