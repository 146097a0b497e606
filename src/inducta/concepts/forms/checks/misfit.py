"""The pairs of entities that a structure fits worst."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from inducta.concepts.forms.likelihoods.features import FeatureModel, compute_entity_covariance
from inducta.concepts.forms.likelihoods.from_table import TableLikelihood
from inducta.concepts.forms.likelihoods.relations import RelationModel
from inducta.concepts.forms.search.racing import RestartResult
from inducta.core.array_types import Floats

_MAX_MISFITS = 5
_FAMILYWISE_ERROR = 0.05  # of reporting any pair for a structure that is true


@dataclass(frozen=True)
class Misfit:
    """A pair whose `observed` value differs from the `expected` one by `z_score` standard errors.

    quantity : `distance`, a mean squared difference, or `link`, from the first to the second.
    """

    entities: tuple[str, str]
    quantity: str
    observed: float
    expected: float
    z_score: float

    def __str__(self) -> str:
        separator = " → " if self.quantity == "link" else " and "
        values = f"{self.quantity} {self.observed:.2g}, expected {self.expected:.2g}"
        return f"{separator.join(self.entities)}: {values}"


def _compare_distances(model: FeatureModel, result: RestartResult) -> tuple[Floats, Floats, Floats]:
    """Return the observed and expected distances, and z by Wilson and Hilferty's cube root."""
    covariance = compute_entity_covariance(result.fit.graph, result.fit.x)
    observed, expected = (
        np.maximum(matrix.diagonal() + matrix.diagonal()[:, None] - 2 * matrix, 1e-12)
        for matrix in (model.compute_expected_moment(covariance)[0], covariance)
    )
    variance = 2 / (9 * model.feature_count)
    z_scores = (np.cbrt(observed / expected) - 1 + variance) / math.sqrt(variance)
    return observed, expected, np.triu(z_scores, 1)


def _compare_links(model: RelationModel, result: RestartResult) -> tuple[Floats, Floats, Floats]:
    """Return the observed and expected links, and the deviance residuals."""
    observed = np.nan_to_num(model.table)
    expected = model.estimate_rates(result.form, result.fit.graph)
    deviances = model.compute_cell_terms(observed) - model.compute_cell_terms(expected)
    return observed, expected, np.sign(observed - expected) * np.sqrt(2 * deviances.clip(0))


def find_misfits(likelihood: TableLikelihood, result: RestartResult) -> tuple[Misfit, ...]:
    """Return the worst pairs beyond a Bonferroni threshold, with no entity in two of them."""
    model, names = likelihood.model, np.array(likelihood.table.entities)
    names = names[likelihood.distinct_entities]
    if isinstance(model, RelationModel):
        quantity, (observed, expected, z_scores) = "link", _compare_links(model, result)
    else:
        quantity, (observed, expected, z_scores) = "distance", _compare_distances(model, result)
    threshold, misfits = -NormalDist().inv_cdf(_FAMILYWISE_ERROR / z_scores.size), list[Misfit]()
    while len(misfits) < _MAX_MISFITS and np.abs(z_scores).max() > threshold:
        pair = a, b = divmod(int(np.abs(z_scores).argmax()), len(names))
        values = (float(matrix[pair]) for matrix in (observed, expected, z_scores))
        misfits.append(Misfit((str(names[a]), str(names[b])), quantity, *values))
        z_scores[[a, b]] = z_scores[:, [a, b]] = 0
    return tuple(misfits)
