"""The two hypotheses without a form: no structure at all, and an unrestricted covariance."""

import math
from typing import NamedTuple

import numpy as np

from inducta.concepts.forms.builtin_forms import FORMS
from inducta.concepts.forms.graph import Graph, make_graph
from inducta.concepts.forms.likelihoods.features import FeatureModel, compute_entity_covariance
from inducta.concepts.forms.likelihoods.gaussian_field import LOG_2PI
from inducta.concepts.forms.likelihoods.relations import (
    RelationModel,
    compute_log_evidence,
    count_links,
)
from inducta.core.array_types import Floats

NO_STRUCTURE, UNRESTRICTED = "none", "unrestricted"

_MAX_CORRELATION = 1 - 1e-9
_CONCENTRATIONS = 4.0 ** np.arange(-3, 8)  # μ of a pair's rate, from sparse to Poisson counts
_PRIOR_STRENGTHS = np.geomspace(0.01, 1e4, 40)  # pseudo-features of the inverse Wishart, per entity
_PRIOR_SCALES = np.geomspace(0.01, 2, 25)  # of its scale matrix, relative to no structure
_EM_ITERATIONS = 4


class NullFit(NamedTuple):
    """The log evidence and the covariance of the best model without structure."""

    log_evidence: float
    covariance: Floats


def _build_single_cluster(entity_count: int) -> Graph:
    return make_graph(np.zeros(entity_count), [], 1)


def fit_null_model(model: FeatureModel) -> NullFit:
    """Fit three models in which no two entities are closer than any other two, and return the best.

    They are a single cluster, and one common correlation with equal or with separate variances.
    The last two are charged for their parameters as in the Bayesian information criterion. As
    in the forms, the correlation cannot be negative: see `undo_centering`.
    """
    n = model.entity_count
    fit = model.fit_graph(_build_single_cluster(n))
    fits = [NullFit(fit.log_likelihood, compute_entity_covariance(fit.graph, fit.x))]
    moment = model.compute_expected_moment(fits[0].covariance)[0]
    variances = np.maximum(moment.diagonal(), 1e-6 * moment.diagonal().mean())
    for diagonal, parameter_count in ((np.full(n, variances.mean()), 2), (variances, n + 1)):
        scales = np.sqrt(np.outer(diagonal, diagonal))
        correlation = ((moment / scales).sum() - n) / (n * (n - 1))
        correlation = np.clip(correlation, 0, _MAX_CORRELATION)
        covariance = scales * (correlation + (1 - correlation) * np.eye(n))
        penalty = parameter_count / 2 * math.log(max(model.feature_count, n))
        fits.append(NullFit(model.compute_log_likelihood(covariance) - penalty, covariance))
    return max(fits, key=lambda fit: fit.log_evidence)


def undo_centering(moment: Floats, reference: Floats) -> Floats:
    """Raise the variance of the mean over entities in `moment` to that in `reference`, if lower.

    Centering each feature removes this variance. That is no structure, so no rival may gain by it.
    """
    return moment + max(reference.mean() - moment.mean(), 0.0)


def _compute_wishart_evidence(model: FeatureModel, center: Floats) -> float:
    """Return the log evidence of a covariance with an inverse Wishart prior around `center`.

    The prior's strength and scale are averaged over a grid. If cells are missing, the result is a
    variational lower bound.
    """
    n, m, covariance = model.entity_count, model.feature_count, center
    lower = np.linalg.cholesky(center)
    whitening, strengths = np.linalg.inv(lower), n * _PRIOR_STRENGTHS
    dofs = strengths + n - 1
    log_gamma_ratios = [
        sum(math.lgamma((dof + m - j) / 2) - math.lgamma((dof - j) / 2) for j in range(n))
        for dof in dofs
    ]
    constant = -m * (n * (LOG_2PI - math.log(2)) / 2 + np.log(lower.diagonal()).sum())
    scales = np.outer(_PRIOR_SCALES, dofs)  # Ψ = scale × center
    for _ in range(1 if model.is_complete else _EM_ITERATIONS):
        moment, entropy = model.compute_expected_moment(covariance)
        observed_moment, moment = moment, undo_centering(moment, center)
        eigenvalues = np.maximum(np.linalg.eigvalsh(whitening @ moment @ whitening.T), 0)
        log_determinants = np.log(scales[:, :, None] + m * eigenvalues).sum(axis=2)
        evidence = (
            log_gamma_ratios + (dofs * n * np.log(scales) - (dofs + m) * log_determinants) / 2
        )
        row, column = np.unravel_index(evidence.argmax(), evidence.shape)
        covariance = (scales[row, column] * center + m * moment) / (dofs[column] + m)
    log_mean = np.logaddexp.reduce(evidence, axis=None) - math.log(evidence.size)
    added_cost = m / 2 * np.linalg.solve(center, moment - observed_moment).trace()
    return float(log_mean + constant + entropy + added_cost)


def _score_null_relation(model: RelationModel) -> float:
    """Return the log evidence of one link rate for all pairs. Counts may be overdispersed."""
    n = model.entity_count
    log_evidence = model.fit_graph(FORMS["partition"], _build_single_cluster(n)).log_likelihood
    if model.is_binary:
        return log_evidence
    statistics = (
        *count_links(model.relation, make_graph(np.arange(n), [], n)),
        np.ones((n, n), bool),
    )
    terms = [
        model.relation.weight * sum(compute_log_evidence(*statistics, False, np.r_[mu, 1, mu, 1]))
        for mu in _CONCENTRATIONS
    ]
    return max(log_evidence, float(np.logaddexp.reduce(terms)) - math.log(len(terms)))


def score_rivals(model: FeatureModel | RelationModel) -> dict[str, float]:
    """Return the log evidence of each rival. A relation has no unrestricted covariance."""
    if isinstance(model, RelationModel):
        return {NO_STRUCTURE: _score_null_relation(model)}
    log_evidence, covariance = fit_null_model(model)
    return {NO_STRUCTURE: log_evidence, UNRESTRICTED: _compute_wishart_evidence(model, covariance)}
