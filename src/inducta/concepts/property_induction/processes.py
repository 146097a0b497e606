"""Priors over which entities have a new property, and the argument strengths that they imply.

An argument's strength is the prior mass of its premises and conclusion, divided by that of its
premises. Each mass is estimated by sampling only outcomes that satisfy it, so improbable premises
do not reduce the accuracy. Independent replicates give the Monte Carlo error.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.random import Generator
from scipy.special import log_ndtr, ndtri_exp

from inducta.concepts.forms.graph import Graph
from inducta.concepts.property_induction.arguments import Claims, Query
from inducta.core.array_types import Bools, Floats
from inducta.core.errors import InductaError

_REPLICATE_COUNT = 32
_MIN_SAMPLES, _MAX_SAMPLES = 64, 4096  # per replicate; the count quadruples between these limits
_MIN_GROUP_SAMPLES = 256  # per replicate, for direct sampling
_MAX_CELLS = 8_000_000  # replicates × samples × claims, which bounds the memory
_MAX_UNSORTED_CLAIMS = 8  # a longer conclusion is sorted, so that its arguments share an estimate


class PropertyPrior(ABC):
    """A distribution over the sets of entities that have a property."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self._cache: dict[tuple[Claims, int], Floats] = {}

    @abstractmethod
    def estimate_log_mass(self, claims: Claims, sample_count: int, rng: Generator) -> Floats:
        """Return, for each replicate, the log of an unbiased estimate of P(all `claims` hold)."""

    def _get_log_mass(self, claims: Claims, sample_count: int) -> Floats:
        """Memoize `estimate_log_mass`, with common random numbers so errors cancel in a ratio."""
        if (key := (claims, sample_count)) not in self._cache:
            self._cache[key] = self.estimate_log_mass(*key, np.random.default_rng(self.seed))
        return self._cache[key]

    def estimate_strength(self, query: Query, tolerance: float) -> tuple[float, float]:
        """Return P(conclusion | premises) for `query`, and its standard error.

        The sample grows until the error is within `tolerance` times the distance of the
        probability from 0 or 1, or until it reaches a limit.
        """
        premises = dict(query.premises)
        if any(premises.get(entity, value) != value for entity, value in query.conclusion):
            return 0.0, 0.0
        new_claims = tuple(claim for claim in query.conclusion if claim[0] not in premises)
        claims, sample_count = query.premises + new_claims, _MIN_SAMPLES
        if len(new_claims) > (1 if len(premises) == 1 else _MAX_UNSORTED_CLAIMS):
            claims = tuple(sorted(claims))
        while True:
            marginal = self._get_log_mass(query.premises, sample_count)
            joint = self._get_log_mass(claims, sample_count)
            if marginal.max() == -math.inf:
                raise InductaError(f"the premises of {query.text!r} have probability 0")
            marginal, joint = np.exp(marginal - marginal.max()), np.exp(joint - marginal.max())
            ratio = float(joint.mean() / marginal.mean())
            deviation = (joint - ratio * marginal).std(ddof=1)
            error = float(deviation / marginal.mean() / _REPLICATE_COUNT**0.5)
            sample_count *= 4
            limit = min(_MAX_SAMPLES, _MAX_CELLS // (_REPLICATE_COUNT * len(claims)))
            if _is_accurate(ratio, error, tolerance) or sample_count > limit:
                return min(ratio, 1.0), error


def _is_accurate(probability: float, error: float, tolerance: float) -> bool:
    return error <= tolerance * max(min(probability, 1 - probability), 1e-9)


@cache
def _compute_richtmyer_steps(dimension_count: int) -> Floats:
    """Return the square roots of the first primes, which generate a low-discrepancy sequence."""
    is_prime = np.ones(20 + 12 * dimension_count, bool)
    for factor in range(2, math.isqrt(len(is_prime)) + 1):
        is_prime[factor * factor :: factor] = False
    return np.sqrt(np.flatnonzero(is_prime)[2 : 2 + dimension_count])


def _compute_log_row_means(log_values: Floats) -> Floats:
    maxima = np.nan_to_num(log_values.max(axis=1, keepdims=True), neginf=0.0)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(log_values - maxima).mean(axis=1)) + maxima[:, 0]


class ThresholdPrior(PropertyPrior):
    """An entity has the property if its value in y ~ N(`mean`, `covariance`) is positive.

    A zero mean gives diffusion, and a mean that increases along a line gives drift.
    """

    def __init__(self, covariance: Floats, seed: int, mean: Floats | None = None) -> None:
        super().__init__(seed)
        self.covariance = covariance + np.diag(1e-10 * covariance.diagonal() + 1e-300)
        self.mean = np.zeros(len(covariance)) if mean is None else mean

    def estimate_log_mass(self, claims: Claims, sample_count: int, rng: Generator) -> Floats:
        """Run the GHK simulator, resampling when the effective sample size falls below a half."""
        entities, indices = [entity for entity, _ in claims], np.arange(sample_count)
        signs = np.array([1.0 if value else -1.0 for _, value in claims])
        covariance = self.covariance[np.ix_(entities, entities)] * np.outer(signs, signs)
        lower = np.linalg.cholesky(covariance)
        log_weights = np.zeros((_REPLICATE_COUNT, sample_count))
        normals = np.empty((len(claims), *log_weights.shape))
        for i, step in enumerate(_compute_richtmyer_steps(len(claims))):
            mean = signs[i] * self.mean[entities[i]] + np.tensordot(lower[i, :i], normals[:i], 1)
            log_probs = log_ndtr(mean / lower[i, i])
            log_weights += log_probs
            if i == len(claims) - 1:
                break
            shifts, offsets = rng.random((2, _REPLICATE_COUNT, 1))
            uniforms = np.abs(2 * ((indices * step + shifts) % 1) - 1).clip(1e-15, 1 - 1e-15)
            normals[i] = -ndtri_exp(np.log(uniforms) + log_probs)
            log_means = _compute_log_row_means(log_weights)
            weights = np.exp(log_weights - log_means[:, None])
            for row in np.flatnonzero((weights**2).mean(axis=1) > 2):
                ancestors = np.searchsorted(weights[row].cumsum()[:-1], indices + offsets[row])
                normals[: i + 1, row] = normals[: i + 1, row, ancestors]
                log_weights[row] = log_means[row]
        return _compute_log_row_means(log_weights)

    def sample_extensions(self, entities: Sequence[int], sample_count: int) -> Bools:
        """Return which `entities` have the property: (entity, replicate, `sample_count`)."""
        lower = np.linalg.cholesky(self.covariance[np.ix_(entities, entities)])
        shape = len(entities), _REPLICATE_COUNT, sample_count
        normals = np.random.default_rng(self.seed).standard_normal(shape)
        return np.tensordot(lower, normals, 1) > -self.mean[list(entities), None, None]


class GroupSampling:
    """General arguments under the size principle (Tenenbaum and Griffiths 2001).

    The whole group has the property with probability `group_prior`, whatever its size. Otherwise
    `prior` gives it to some members but not all. A premise about a member is drawn at random from
    the members that have it, so an atypical member suggests that few do.
    """

    def __init__(self, prior: ThresholdPrior, group_prior: float) -> None:
        self.prior, self.group_prior = prior, group_prior
        self._sample: tuple[tuple[tuple[int, ...], int], Bools] | None = None

    def estimate_strength(self, query: Query, tolerance: float) -> tuple[float, float]:
        """Return P(conclusion | premises), and its standard error. Specific ones use `prior`."""
        members = tuple(entity for entity, _ in query.conclusion)
        if len(members) == 1:
            return self.prior.estimate_strength(query, tolerance)
        external = tuple(claim for claim in query.premises if claim not in query.conclusion)
        if set(query.conclusion) <= set(query.premises):
            return 1.0, 0.0
        likelihood, likelihood_error = 1.0, 0.0  # of the premises, if all members have it
        if external:
            converse = query._replace(premises=query.conclusion, conclusion=external)
            likelihood, likelihood_error = self.prior.estimate_strength(converse, tolerance)
        if likelihood == 0:
            return 0.0, 0.0
        mass, sample_count = self.group_prior * likelihood, _MIN_GROUP_SAMPLES
        while True:
            rival, rival_error = self._estimate_rival(members, query.premises, sample_count)
            probability = mass / (mass + (1 - self.group_prior) * rival)
            relative_error = math.hypot(rival_error / (rival or 1), likelihood_error / likelihood)
            error = probability * (1 - probability) * relative_error
            sample_count *= 4
            cell_count = _REPLICATE_COUNT * sample_count * (len(members) + len(external))
            is_exhausted = sample_count > _MAX_SAMPLES or cell_count > _MAX_CELLS
            if (rival and _is_accurate(probability, error, tolerance)) or is_exhausted:
                return probability, error

    def _estimate_rival(
        self, members: tuple[int, ...], premises: Claims, sample_count: int
    ) -> tuple[float, float]:
        """Return the premises' relative likelihood if only some `members` have it, with error."""
        entities = tuple(dict.fromkeys([*members, *(entity for entity, _ in premises)]))
        if self._sample is None or self._sample[0] != (entities, sample_count):
            sample = self.prior.sample_extensions(entities, sample_count)
            self._sample = (entities, sample_count), sample
        extensions = self._sample[1]
        sizes = extensions[: len(members)].sum(axis=0)
        is_partial = (sizes > 0) & (sizes < len(members))
        is_consistent = is_partial.copy()
        for entity, value in premises:
            is_consistent &= extensions[entities.index(entity)] == value
        draw_count = sum(entity in members for entity, _ in premises)
        log_weights = draw_count * np.log(len(members) / np.maximum(sizes, 1))
        totals = np.where(is_consistent, np.exp(np.minimum(log_weights, 300)), 0).sum(axis=1)
        counts = is_partial.sum(axis=1)
        mean_count = max(counts.mean(), 1e-300)
        ratio = float(totals.mean() / mean_count)
        deviation = (totals - ratio * counts).std(ddof=1)
        return ratio, float(deviation / mean_count / _REPLICATE_COUNT**0.5)


class TransmissionPrior(PropertyPrior):
    """Each entity acquires the property spontaneously with probability `background`, and transmits
    it along each outgoing edge, such as from prey to predator, with probability `rate`."""

    def __init__(self, graph: Graph, background: float, rate: float, seed: int) -> None:
        super().__init__(seed)
        self.background, self.rate = background, rate
        adjacency = np.zeros((graph.cluster_count, graph.cluster_count), bool)
        adjacency[tuple(graph.edges.T)] = True
        adjacency = adjacency[graph.assignments][:, graph.assignments]
        self.prey = [np.flatnonzero(column).tolist() for column in adjacency.T]

    def estimate_log_mass(self, claims: Claims, sample_count: int, rng: Generator) -> Floats:
        """Sample which edges transmit, and weight by the probability of each claim given them.

        An entity has the property if an upstream entity is a source; the first such is sampled.
        """
        size, log_no_source = _REPLICATE_COUNT * sample_count, math.log1p(-self.background)
        active_edges: dict[tuple[int, int], Bools] = {}
        is_source, is_decided = np.zeros((2, len(self.prey), size), bool)
        log_weights = np.zeros(size)
        for entity, value in sorted(claims, key=lambda claim: claim[1]):
            is_upstream = self._sample_upstream(entity, active_edges, size, rng)
            has_source = (is_upstream & is_source).any(axis=0)
            is_candidate = is_upstream & ~is_decided & ~has_source
            candidate_counts = is_candidate.sum(axis=0)
            if value:
                probs = -np.expm1(candidate_counts * log_no_source)
                first_rank = 1 + np.floor(np.log1p(-rng.random(size) * probs) / log_no_source)
                with np.errstate(divide="ignore"):
                    log_weights += np.where(has_source, 0, np.log(probs))
                ranks = is_candidate.cumsum(axis=0)
                is_source |= is_candidate & (ranks == first_rank)
                is_candidate &= ranks <= first_rank
            else:
                log_weights += candidate_counts * log_no_source
            is_decided |= is_candidate
        return _compute_log_row_means(log_weights.reshape(_REPLICATE_COUNT, sample_count))

    def _sample_upstream(
        self, entity: int, active_edges: dict[tuple[int, int], Bools], size: int, rng: Generator
    ) -> Bools:
        """Return an (entity_count, `size`) mask of the entities with an active path to `entity`."""
        is_upstream, queue = np.zeros((len(self.prey), size), bool), [entity]
        is_upstream[entity] = True
        while queue:
            predator = queue.pop(0)
            for prey in self.prey[predator]:
                if (prey, predator) not in active_edges:
                    active_edges[prey, predator] = rng.random(size) < self.rate
                is_new = is_upstream[predator] & active_edges[prey, predator] & ~is_upstream[prey]
                is_upstream[prey] |= is_new
                if is_new.any() and prey not in queue:
                    queue.append(prey)
        return is_upstream
