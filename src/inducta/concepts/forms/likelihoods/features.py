"""P(D|S) for features and similarities: a Gaussian field, with its edge lengths integrated out.

The parameters are x = (log σ, then −log length of each entity's edge, then of each cluster edge).
Searches are budgeted in *work*: nanoseconds as predicted by a deterministic cost model.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from inducta.concepts.forms.graph import Graph
from inducta.concepts.forms.likelihoods import gaussian_field
from inducta.concepts.forms.likelihoods.gaussian_field import LOG_2PI, Field
from inducta.concepts.forms.likelihoods.quasi_newton import maximize_objective
from inducta.core.array_types import Bools, Floats, Ints
from inducta.core.jit import no_alloc_kernel

JITTER = 1e-9  # on the diagonal of C; bounds the likelihood of identical entities
EXACT_TOLERANCE = 1e-7  # nats of predicted gain, at which a fit has full precision
_NO_MOMENT = np.zeros((0, 0))
_MIN_LAPACK_SIZE = 150  # parameters from which LAPACK replaces the Cholesky kernel
_MIN_QUASI_NEWTON_SIZE = 80  # parameters from which L-BFGS precedes the Newton steps
_MAX_EVALUATIONS, _MAX_BACKTRACKS = 200, 12  # per fit, and per Newton step
_IMPUTATION_ITERATIONS = 12  # of EM without a structure


class Fit(NamedTuple):
    """A graph, its log P(D|S), its fitted parameters, and the work that fitting it took."""

    graph: Graph
    log_likelihood: float
    x: Floats
    work: float


@dataclass(frozen=True)
class MissingnessPattern:
    """The features that are observed on the same entities.

    values : (entity_count, any), with zero rows for unobserved entities; C = values valuesᵀ.
    """

    is_observed: Bools
    feature_count: float
    values: Floats
    jitter: float = JITTER

    @cached_property
    def moment(self) -> Floats:
        """C, the (entity_count, entity_count) second moment of these features."""
        return self.values @ self.values.T + np.diag(self.jitter * self.is_observed)

    @cached_property
    def factor(self) -> Floats:
        """A matrix X of at most `entity_count` columns, with C = X Xᵀ, if no entity is missing."""
        is_factor = self.values.shape[1] <= len(self.values) and self.jitter <= JITTER
        return np.ascontiguousarray(self.values if is_factor else np.linalg.cholesky(self.moment))


@no_alloc_kernel
def _fill_links(
    assignments: Ints, edges: Ints, ground: int, x: Floats, ends: Ints, weights: Floats
) -> None:
    n = len(assignments)
    for entity in range(n):
        ends[entity, 0], ends[entity, 1] = entity, n + assignments[entity]
        ends[entity - n, 0], ends[entity - n, 1] = entity, ground
    for edge in range(len(edges)):
        ends[n + edge, 0], ends[n + edge, 1] = n + edges[edge, 0], n + edges[edge, 1]
    for link in range(len(weights)):
        weights[link] = math.exp(x[link + 1] if link + 1 < len(x) else -2.0 * x[0])


def build_links(graph: Graph, x: Floats) -> tuple[Ints, Floats]:
    """Return the ends and weights of the entities' edges, cluster edges and links to the ground."""
    n = len(graph.assignments)
    link_count = 2 * n + len(graph.edges)
    ends, weights = np.empty((link_count, 2), np.int64), np.empty(link_count)
    _fill_links(graph.assignments, graph.edges, n + graph.cluster_count, x, ends, weights)
    return ends, weights


def _invert_precision(
    ends: Ints, weights: Floats, is_free: Bools, moment: Floats = _NO_MOMENT
) -> tuple[Floats, float]:
    inverse = np.zeros((len(is_free), len(is_free)))
    return inverse, gaussian_field.fill_inverse(ends, weights, is_free, inverse, moment)


def _build_free_mask(graph: Graph) -> Bools:
    is_free = np.ones(len(graph.assignments) + graph.cluster_count + 1, bool)
    is_free[-1] = False  # the ground
    return is_free


def compute_entity_covariance(graph: Graph, x: Floats) -> Floats:
    """Return K, the covariance of one feature over the entities of `graph` with parameters `x`."""
    n = len(graph.assignments)
    return _invert_precision(*build_links(graph, x), _build_free_mask(graph))[0][:n, :n].copy()


@dataclass(frozen=True)
class FeatureModel:
    """The likelihood of a feature table, or of a similarity matrix treated as its covariance.

    max_exact_cells : patterns × entities² up to which the Hessian is exact.
    max_em_iterations : per fit, above that size. Before convergence, a score is a lower bound.
    """

    patterns: tuple[MissingnessPattern, ...]
    max_exact_cells: float = 1e6
    max_em_iterations: int = 30

    @classmethod
    def from_covariance(cls, covariance: Floats, feature_count: float) -> FeatureModel:
        """Treat the positive definite `covariance` as the moment of `feature_count` features."""
        lower = np.linalg.cholesky(covariance).astype(float, copy=False)
        return cls((MissingnessPattern(np.ones(len(lower), bool), feature_count, lower),))

    @property
    def entity_count(self) -> int:
        """The number of rows."""
        return len(self.patterns[0].is_observed)

    @cached_property
    def feature_count(self) -> float:
        """The effective number of features, or the sample size of a similarity matrix."""
        return float(sum(pattern.feature_count for pattern in self.patterns))

    @cached_property
    def is_complete(self) -> bool:
        """Whether no cell is missing."""
        return all(pattern.is_observed.all() for pattern in self.patterns)

    @property
    def is_exact(self) -> bool:
        """Whether there are few enough missingness patterns to compute the exact Hessian."""
        return len(self.patterns) <= max(self.max_exact_cells / self.entity_count**2, 1)

    @cached_property
    def imputation_work(self) -> float:
        """The work of one call of `impute_missing`."""
        n, counts = self.entity_count, np.array([p.is_observed.sum() for p in self.patterns], float)
        sizes = np.minimum(counts, n - counts)
        work = (7e4 + sizes * (15.0 * sizes + 0.1 * sizes**2 + 2.0 * n)).sum() + 0.3 * n**3
        return 0.0 if self.is_complete else float(work)

    def compute_expected_moment(self, covariance: Floats) -> tuple[Floats, float]:
        """Return E[C] given the observed cells and `covariance`, and the missing cells' entropy.

        Each pattern inverts the smaller of two blocks: that of the precision over its missing
        entities, or that of `covariance` over its observed ones.
        """
        if self.is_complete:
            return self.patterns[0].moment, 0.0
        n, precision, entropy, blocks = self.entity_count, np.linalg.inv(covariance), 0.0, []
        log_determinant = np.linalg.slogdet(covariance)[1]
        residual, observed_precision = np.zeros((2, n, n))
        sparse_count = 0.0  # the features of the patterns that are mostly missing
        for pattern in self.patterns:
            count, values = pattern.feature_count, pattern.values.copy()
            missing, observed = map(np.flatnonzero, (~pattern.is_observed, pattern.is_observed))
            if len(missing) <= len(observed):
                conditional = np.linalg.inv(precision[block := np.ix_(missing, missing)])
                values[missing] = -conditional @ (precision[missing] @ values)
                residual[block] += count * conditional
                log_volume = np.linalg.slogdet(conditional)[1]
            else:
                inverse = np.linalg.inv(covariance[block := np.ix_(observed, observed)])
                values = covariance[:, observed] @ (inverse @ values[observed])
                observed_precision[block] += count * inverse
                sparse_count += count
                log_volume = log_determinant + np.linalg.slogdet(inverse)[1]
            residual[observed, observed] += count * pattern.jitter
            blocks.append(values * math.sqrt(count))
            entropy += count * (len(missing) * (LOG_2PI + 1) + log_volume) / 2
        if sparse_count:
            residual += sparse_count * covariance - covariance @ observed_precision @ covariance
        imputed = np.hstack(blocks)
        return (imputed @ imputed.T + residual) / self.feature_count, float(entropy)

    def compute_log_likelihood(self, covariance: Floats) -> float:
        """Return the log density of the observed cells, if each feature has `covariance`."""
        moment, entropy = self.compute_expected_moment(covariance)
        cost = np.linalg.slogdet(covariance)[1] + np.linalg.solve(covariance, moment).trace()
        return float(entropy - self.feature_count * (self.entity_count * LOG_2PI + cost) / 2)

    @cached_property
    def moment(self) -> Floats:
        """C over all entities, with missing cells imputed by EM under an unconstrained K."""
        if self.is_complete:
            return self.patterns[0].moment
        moment = np.eye(self.entity_count)
        for _ in range(_IMPUTATION_ITERATIONS):
            ridge = np.eye(self.entity_count) * 0.01 * moment.diagonal().mean()
            moment = self.compute_expected_moment(moment + ridge)[0]
        return moment

    @cached_property
    def distances(self) -> Floats:
        """The mean squared difference between each pair of entities."""
        diagonal = self.moment.diagonal()
        return np.maximum(diagonal[:, None] + diagonal - 2 * self.moment, 0)

    def impute_missing(self, graph: Graph, x: Floats) -> tuple[FeatureModel, float]:
        """Return the expected complete model given `graph` and `x`, and the imputation entropy."""
        if self.is_complete:
            return self, 0.0
        moment, entropy = self.compute_expected_moment(compute_entity_covariance(graph, x))
        return self.from_covariance(moment, self.feature_count), entropy

    def iter_fields(
        self, graph: Graph, ends: Ints, weights: Floats
    ) -> Iterator[tuple[Field, float]]:
        """Yield the field and the log likelihood of each missingness pattern."""
        n, is_free = self.entity_count, _build_free_mask(graph)
        g, log_prior_determinant = _invert_precision(ends, weights, is_free)
        for pattern in self.patterns:
            is_free[:n] = ~pattern.is_observed
            m = np.zeros(g.shape)
            m[:n, :n] = pattern.moment
            u, energy = _invert_precision(ends, weights, is_free, m)
            cost = np.count_nonzero(pattern.is_observed) * LOG_2PI + energy - log_prior_determinant
            yield Field(g, u, m), -pattern.feature_count * cost / 2

    def compute_objective(self, graph: Graph, x: Floats) -> tuple[float, Floats, Floats]:
        """Return f = log L + log prior of `x`, its gradient, and −Hessian's lower triangle."""
        ends, weights = build_links(graph, x)
        # `add_derivatives` requires ascending parameter indices, so the links of σ come first.
        order = np.arange(-self.entity_count, len(x) - 1)
        links = ends.take(order, 0), weights[order], np.maximum(order + 1, 0)
        value, gradient, curvature = 0.0, np.zeros(len(x)), np.zeros((len(x), len(x)))
        fields = self.iter_fields(graph, ends, weights)
        for pattern, (field, log_likelihood) in zip(self.patterns, fields, strict=True):
            value += log_likelihood
            feature_count = float(pattern.feature_count)
            gaussian_field.add_derivatives(*field, feature_count, *links, gradient, curvature)
        gradient[0] *= -2  # the chain rule, from log σ⁻² to log σ
        curvature[:, 0] *= -2
        curvature[0, 0] *= -2
        return value + gaussian_field.add_length_prior(x, gradient, curvature), gradient, curvature

    def _init_parameters(self, graph: Graph) -> Floats:
        """Return an initial x for `graph`, with lengths from nearest-neighbor distances."""
        nearest = np.partition(self.distances, 1, axis=1)[:, 1]
        median = max(float(np.median(nearest)), 1e-3)
        entity_lengths = np.maximum(nearest, median / 20) / 2
        return -np.log(np.concatenate([[0.5], entity_lengths, np.full(len(graph.edges), median)]))

    def fit_graph(
        self, graph: Graph, x: Floats | None = None, tolerance: float = EXACT_TOLERANCE
    ) -> Fit:
        """Maximize f from the initial `x`, and integrate over x by the Laplace approximation."""
        x = self._init_parameters(graph) if x is None else x
        return (self._run_newton if self.is_exact else self._run_em)(graph, x, tolerance)

    def estimate_field_work(self, graph: Graph) -> float:
        """Return the work of computing one field of `graph`."""
        node_count = self.entity_count + graph.cluster_count
        return 3e4 + 5.0 * node_count * (node_count + graph.fill_in_count)

    def _run_newton(self, graph: Graph, x: Floats, tolerance: float) -> Fit:
        evaluation_count, size, sparse_work = 1, len(x), 0.0
        if self.is_complete and size >= _MIN_QUASI_NEWTON_SIZE:
            factor = self.patterns[0].factor
            x, sparse_work = maximize_objective(graph, x, factor, self.feature_count, tolerance / 4)
        value, gradient, curvature = self.compute_objective(graph, x)
        while True:
            step, log_determinant = _compute_newton_step(gradient, curvature)
            if gradient @ step < tolerance or evaluation_count > _MAX_EVALUATIONS:
                break
            for _ in range(_MAX_BACKTRACKS):
                del curvature  # free the largest array before allocating its replacement
                evaluation_count += 1
                next_value, next_gradient, curvature = self.compute_objective(graph, x + step)
                if next_value > value:
                    break
                step /= 3
            else:
                break  # converged to within rounding error
            x, value, gradient = x + step, next_value, next_gradient
        pattern_work = self.estimate_field_work(graph) + 1.5 * (size + self.entity_count) ** 2
        work = len(self.patterns) * pattern_work + 4e4 + 6.0 * size**2 + 0.007 * size**3
        log_likelihood = float(value + (size * LOG_2PI - log_determinant) / 2)
        return Fit(graph, log_likelihood, x, evaluation_count * work + sparse_work)

    def _run_em(self, graph: Graph, x: Floats, tolerance: float) -> Fit:
        """Alternate imputation and fitting until convergence, where the likelihood is exact.

        The imputed table overstates the curvature, so each entity's observed fraction corrects it.
        """
        work, previous = 0.0, -math.inf
        for _ in range(self.max_em_iterations):
            imputed, entropy = self.impute_missing(graph, x)
            fit = imputed.fit_graph(graph, x, tolerance)
            x, work = fit.x, work + fit.work + self.imputation_work
            if abs(fit.log_likelihood + entropy - previous) < max(10 * tolerance, 1e-3):
                break
            previous = fit.log_likelihood + entropy
        observed = sum(pattern.feature_count * pattern.is_observed for pattern in self.patterns)
        correction = -np.log(observed / self.feature_count).sum() / 2
        return Fit(graph, float(fit.log_likelihood + entropy + correction), x, work)

    def resample_features(self, rng: np.random.Generator, count: int) -> FeatureModel:
        """Return a model of `count` new Gaussian features with this covariance.

        Bartlett's decomposition of their Wishart moment needs at most `entity_count` columns.
        """
        (pattern,) = self.patterns
        rank = min(count, size := pattern.values.shape[1])
        draws = np.tril(rng.standard_normal((size, rank)), -1)
        draws[np.diag_indices(rank)] = np.sqrt(rng.chisquare(count - np.arange(rank)))
        return FeatureModel((replace(pattern, values=pattern.values @ draws / math.sqrt(count)),))


def _compute_newton_step(gradient: Floats, curvature: Floats) -> tuple[Floats, float]:
    """Return a damped Newton step, and the log determinant of the damped `curvature`."""
    step = np.zeros(len(gradient))
    if len(step) < _MIN_LAPACK_SIZE:
        return step, gaussian_field.solve_newton_step(gradient, curvature, step)
    for attempt in range(gaussian_field.MAX_DAMPING_ATTEMPTS):
        with suppress(np.linalg.LinAlgError):
            lower = np.linalg.cholesky(curvature).astype(float, copy=False)
            if gaussian_field.solve_cholesky(lower, gradient, step) <= gaussian_field.MAX_STEP:
                return step, 2 * float(np.log(lower.diagonal()).sum())
            del lower
        gaussian_field.damp_curvature(gradient, curvature, attempt)
    return step, math.nan
