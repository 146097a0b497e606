"""The models of argument strength: the Bayesian processes, and the baselines."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from inducta.concepts.forms.embedding import compute_distances
from inducta.concepts.forms.likelihoods.features import FeatureModel
from inducta.concepts.forms.likelihoods.from_table import build_likelihood
from inducta.concepts.forms.structure import Structure
from inducta.concepts.property_induction.arguments import Query
from inducta.concepts.property_induction.inputs import ModelInputs
from inducta.concepts.property_induction.processes import (
    GroupSampling,
    ThresholdPrior,
    TransmissionPrior,
)
from inducta.concepts.property_induction.size_principle import build_size_principle
from inducta.core.array_types import Floats
from inducta.data.tables.table import Table

Estimator = Callable[[Query, float], tuple[float, float]]
"""Maps a query and a relative tolerance to the strength and its Monte Carlo error."""


@dataclass(frozen=True)
class Parameter:
    """A model parameter: its default, the `grid` that ratings select from, and exclusive bounds."""

    default: float | None
    grid: Sequence[float] = ()
    lower: float = -math.inf
    upper: float = math.inf


def _build_diffusion(
    inputs: ModelInputs,
    sigma: float | None,
    resampled: float | None,
    empirical: float | None,
    threshold: float | None,
    group_prior: float | None,
) -> Estimator:
    """Return diffusion with a weighted mean of the structures' and the table's covariances."""
    covariance = inputs.compute_covariance(sigma)
    if resampled:
        covariance += resampled * (inputs.resampled_covariance - covariance)
    if empirical:
        covariance += empirical * (inputs.empirical_covariance - covariance)
    return _build_threshold_estimator(covariance, inputs.seed, threshold, group_prior)


def _build_space(
    inputs: ModelInputs, threshold: float | None, group_prior: float | None
) -> Estimator:
    return _build_threshold_estimator(inputs.space_covariance, inputs.seed, threshold, group_prior)


def _build_threshold_estimator(
    covariance: Floats, seed: int, threshold: float | None, group_prior: float | None
) -> Estimator:
    prior = ThresholdPrior(covariance, seed, np.full(len(covariance), -(threshold or 0.0)))
    return (GroupSampling(prior, group_prior) if group_prior else prior).estimate_strength


def _build_drift(inputs: ModelInputs, slope: float) -> Estimator:
    """Return diffusion on the line, with a mean of `slope` times the standardized position."""
    positions = np.asarray(inputs.positions)
    distances, n = compute_distances(positions[:, None]), len(positions)
    covariance = np.exp(-distances * (1 - 1 / n) / distances.mean()) + 1e-6 * np.eye(n)
    return ThresholdPrior(covariance, inputs.seed, slope * positions).estimate_strength


def _build_transmission(inputs: ModelInputs, background: float, rate: float) -> Estimator:
    graph = cast(Structure, inputs.structure).graph
    return TransmissionPrior(graph, background, rate, inputs.seed).estimate_strength


def _build_covariance(inputs: ModelInputs) -> Estimator:
    """Return diffusion with the empirical covariance of the table, and no structure."""
    likelihood = build_likelihood(cast(Table, inputs.table))
    rows = likelihood.row_indices[inputs.rows]
    moment = cast(FeatureModel, likelihood.model).moment[np.ix_(rows, rows)]
    return ThresholdPrior(moment + 1e-6 * np.eye(len(rows)), inputs.seed).estimate_strength


def _build_coverage(inputs: ModelInputs, alpha: float) -> Estimator:
    """Return the similarity-coverage model of Osherson et al. (1990)."""

    def compute_strength(query: Query, tolerance: float) -> tuple[float, float]:
        maxima = inputs.similarity[[entity for entity, _ in query.premises]].max(axis=0)
        similarity = float(maxima[[entity for entity, _ in query.conclusion]].mean())
        if len(query.conclusion) > 1:
            return similarity, 0.0
        return alpha * similarity + (1 - alpha) * float(maxima[list(query.covering)].mean()), 0.0

    return compute_strength


def _build_overlap(inputs: ModelInputs) -> Estimator:
    """Return Sloman's (1993) model: the fraction of the conclusion's features in the premises."""
    features = inputs.features - min(inputs.features.min(), 0)

    def compute_strength(query: Query, tolerance: float) -> tuple[float, float]:
        premises = features[[entity for entity, _ in query.premises]].max(axis=0)
        conclusion = features[[entity for entity, _ in query.conclusion]].mean(axis=0)
        overlap = np.minimum(premises, conclusion) @ conclusion
        return float(overlap / np.maximum(conclusion @ conclusion, 1e-300)), 0.0

    return compute_strength


@dataclass(frozen=True)
class Model:
    """A process or a baseline. `build_estimator` takes `ModelInputs` and the `parameters`.

    grid_tolerance : the relative Monte Carlo error in a grid search, which only ranks settings.
    averages_settings : whether fitting averages the best settings, instead of selecting one.
    """

    build_estimator: Callable[..., Estimator]
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    is_baseline: bool = False
    grid_tolerance: float = math.inf
    averages_settings: bool = False


_SLOPE = Parameter(1.0, (-4, -2, -1, -0.5, 0, 0.5, 1, 2, 4), -100, 100)
_BACKGROUND = Parameter(0.1, (0.02, 0.1, 0.3), 0, 1)
_RATE = Parameter(0.5, (0.1, 0.3, 0.5, 0.7, 0.9), -1e-12, 1 + 1e-12)
_ALPHA = Parameter(0.5, (0, 0.25, 0.5, 0.75, 1), -1e-12, 1 + 1e-12)
_SIGMA_FACTORS = (0.5, 2)  # multiples of the structure's own sigma
_COVARIANCE_PARAMETERS = {
    "sigma": Parameter(None, (), 1e-6, 1e6),
    "resampled": Parameter(None, (0.5,), -1e-12, 1 + 1e-12),
    "empirical": Parameter(None, (0.5, 0.9), -1e-12, 1),
}
_THRESHOLD_PARAMETERS = {
    "threshold": Parameter(None, (-1, -0.5, 0.5, 1), -10, 10),
    "group_prior": Parameter(None, (0.5,), -1e-12, 1),
}
_BASIC_LEVEL_PARAMETERS = {
    "basic_bias": Parameter(1.0, (), 0, 1e9),
    "basic_height": Parameter(0.5, (), 0, 1),
}
ALTERNATIVE_PARAMETERS = tuple(_COVARIANCE_PARAMETERS)
"""Fitting changes at most one of these from its default."""
MODELS = {
    "diffusion": Model(
        _build_diffusion, _COVARIANCE_PARAMETERS | _THRESHOLD_PARAMETERS, averages_settings=True
    ),
    "space": Model(_build_space, _THRESHOLD_PARAMETERS, averages_settings=True),
    "drift": Model(_build_drift, {"slope": _SLOPE}),
    "transmission": Model(
        _build_transmission, {"background": _BACKGROUND, "rate": _RATE}, grid_tolerance=0.05
    ),
    "size-principle": Model(build_size_principle, _BASIC_LEVEL_PARAMETERS),
    "coverage": Model(_build_coverage, {"alpha": _ALPHA}, is_baseline=True),
    "overlap": Model(_build_overlap, is_baseline=True),
    "covariance": Model(_build_covariance, is_baseline=True),
}


def find_unmet_requirement(name: str, inputs: ModelInputs, queries: Sequence[Query]) -> str | None:
    """Describe what the model `name` needs and `inputs` or `queries` lack, or return None."""
    structure, table = inputs.structure, inputs.table
    is_positive = all(q.premises and all(v for _, v in q.premises + q.conclusion) for q in queries)
    if name in ("drift", "transmission", "size-principle") and len(inputs.structures) > 1:
        return f"one structure, got {len(inputs.structures)}"
    if name == "size-principle":
        graph = structure.graph if isinstance(structure, Structure) else None
        if graph is None or not graph.is_connected or len(graph.edges) >= graph.cluster_count:
            return "a tree"
        if not all(any(value for _, value in query.premises) for query in queries):
            return "an example among the premises of every argument"
    if name == "drift" and inputs.positions is None:
        return "a chain, or a single column of coordinates"
    if name == "transmission" and not (isinstance(structure, Structure) and structure.directed):
        return "directed edges, such as a list of prey and predators"
    if name in ("space", "covariance") and table is None:
        return "a table of features or similarities (--features)"
    if name == "overlap" and not inputs.has_features:
        return "a table of features (--features)"
    if name in ("coverage", "overlap") and not is_positive:
        return "arguments that have premises and no negation"
    return None


def find_unmet_parameter_requirement(name: str, inputs: ModelInputs) -> str | None:
    """Describe what the parameter `name` needs and `inputs` lack, or return None."""
    if name == "resampled" and not inputs.has_features:
        return "a table of features (--features)"
    if name == "empirical" and inputs.table is None:
        return "a table of features or similarities (--features)"
    return None


def list_candidate_values(
    model: Model, inputs: ModelInputs, queries: Sequence[Query]
) -> dict[str, Sequence[float]]:
    """Return the grid of each parameter of `model` that can affect the strengths of `queries`."""
    grids = {name: parameter.grid for name, parameter in model.parameters.items()}
    if "sigma" in grids:
        grids["sigma"] = [factor * inputs.default_sigma for factor in _SIGMA_FACTORS]
    if all(len(query.conclusion) == 1 for query in queries):
        grids.pop("group_prior", None)
    return {
        name: grid
        for name, grid in grids.items()
        if grid and not find_unmet_parameter_requirement(name, inputs)
    }
