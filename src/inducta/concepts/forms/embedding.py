"""A spatial embedding of the entities, as the alternative to a graph.

Features have the covariance K_ij = exp(−distance(i, j)), plus independent noise on each entity.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Unpack

import numpy as np
lazy from scipy.optimize import minimize

from inducta.concepts.forms.likelihoods.features import FeatureModel
from inducta.concepts.forms.likelihoods.from_table import TableLikelihood, build_likelihood
from inducta.concepts.forms.likelihoods.gaussian_field import LOG_2PI
from inducta.concepts.forms.search.initialization import compute_principal_coordinates
from inducta.core.array_types import Floats
from inducta.core.errors import RunCancelled
from inducta.core.protocols import PathLike
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.tables.reader import TableLike, TableOptions, as_table
from inducta.data.tables.table import Table
from inducta.execution.runner import run_tasks
from inducta.execution.task import GeneratorTask, spawn_rngs
from inducta.plotting.svg_figure import SvgFigure
lazy from inducta.plotting.graphs import render_graph

_PRIOR_SCALE = 3.0  # the prior standard deviation of a coordinate
_SMOOTHING = 1e-6  # added to squared distances, to keep them differentiable at zero
# An iteration is cubic in the entity count, so tables above these sizes get smaller budgets.
_MAX_SMALL_ENTITIES, _SMALL_STEPS, _LARGE_STEPS = 100, (9, 3), (4, 4)  # in all, and per restart
_MAX_MEDIUM_ENTITIES, _MEDIUM_ITERATIONS, _LARGE_ITERATIONS = 400, 60, 20  # of L-BFGS, per step
_FIRST_JITTER, _RESTART_JITTER = 0.01, 0.2  # standard deviations of the initial coordinates' noise


@dataclass(frozen=True, eq=False)
class Space:
    """Entities with coordinates. One unit of distance reduces a correlation by a factor of e.

    noise : the independent variance of each entity, relative to the spatial variance.
    log_likelihood : at the fitted coordinates, and so not comparable with the score of a form.
    """

    entities: tuple[str, ...]
    coordinates: Floats
    provenance: Provenance
    noise: float = 1e-6
    log_likelihood: float | None = None
    interrupted: bool = False

    def covariance(self, sigma: float | None = None) -> Floats:
        """Return K up to its scale, with distances divided by `sigma` (by default 1)."""
        distances = compute_distances(self.coordinates / (sigma or 1))
        return np.exp(-distances) + self.noise * np.eye(len(self.entities))

    def to_json(self) -> JsonObject:
        """Return the fields as JSON-serializable values."""
        return vars(self) | {"coordinates": self.coordinates.tolist()} | serialize_metadata(self)

    def svg(self) -> str:
        """Return a scatter plot of the labeled entities, as SVG."""
        padded = np.pad(self.coordinates, ((0, 0), (0, 1)))
        return render_graph(padded[:, :2], [[name] for name in self.entities], [])

    def save(self, path: PathLike) -> None:
        """Write the scatter plot to `path`, which ends in `.svg` or `.pdf`."""
        SvgFigure(self.svg()).save(path)

    _repr_svg_ = svg


def compute_distances(points: Floats) -> Floats:
    """Return the Euclidean distance between each pair of rows of `points`."""
    return np.sqrt(sum((axis[:, None] - axis) ** 2 for axis in points.T))


def compute_loss(parameters: Floats, moment: Floats, feature_count: float) -> tuple[float, Floats]:
    """Return −log posterior per feature and its gradient, at (log scale, log noise, x, y, ...)."""
    scale, noise = np.exp(parameters[0]), np.exp(parameters[1])
    points = parameters[2:].reshape(-1, 2)
    distances = np.sqrt(compute_distances(points) ** 2 + _SMOOTHING)
    spatial = scale * np.exp(-distances)
    covariance = spatial + noise * np.eye(len(points))
    precision = np.linalg.inv(covariance)
    log_determinant = 2 * np.log(np.linalg.cholesky(covariance).diagonal()).sum()
    loss = (len(points) * LOG_2PI + log_determinant + (precision * moment).sum()) / 2
    d_covariance = (precision - precision @ moment @ precision) / 2
    weights = -2 * d_covariance * spatial / distances
    d_prior = points / (_PRIOR_SCALE**2 * feature_count)
    d_points = weights.sum(axis=1)[:, None] * points - weights @ points + d_prior
    d_variances = [(d_covariance * spatial).sum(), noise * d_covariance.trace()]
    gradient = np.concatenate([d_variances, d_points.ravel()])
    return loss + _compute_prior_loss(points) / feature_count, gradient


def _compute_prior_loss(points: Floats) -> float:
    return float((points**2).sum() / (2 * _PRIOR_SCALE**2))


def _fit_space(likelihood: TableLikelihood, seed: int) -> Iterator[tuple[Space, float]]:
    """Run L-BFGS from perturbed principal coordinates, yielding the best space and the progress."""
    model, table, (rng,) = likelihood.model, likelihood.table, spawn_rngs(seed, 1, stream=2)
    if not isinstance(model, FeatureModel):
        raise table.make_error(
            f"a space needs a table of features or similarities, got {table.kind}"
        )
    options = {"kind": table.kind, "sample_size": likelihood.sample_size}
    provenance = Provenance(table.sha256, options, seed)
    variance, min_loss = model.moment.diagonal().mean(), np.inf
    axes = compute_principal_coordinates(model.distances)[:, :2]
    axes = axes / max(axes.std(), 1e-9) / 2
    bounds = [(np.log(variance) - 12, np.log(variance) + 5)] * 2 + [(None, None)] * axes.size
    size = model.entity_count
    step_count, steps_per_restart = _SMALL_STEPS if size <= _MAX_SMALL_ENTITIES else _LARGE_STEPS
    max_iterations = _MEDIUM_ITERATIONS if size <= _MAX_MEDIUM_ENTITIES else _LARGE_ITERATIONS
    for step in range(step_count):
        if step % steps_per_restart == 0:
            points = axes + rng.normal(0, _RESTART_JITTER if step else _FIRST_JITTER, axes.shape)
            parameters = np.concatenate([np.log([variance, variance / 5]), points.ravel()])
        optimum = minimize(
            compute_loss, parameters, (model.moment, model.feature_count),
            method="L-BFGS-B", jac=True, bounds=bounds, options={"maxiter": max_iterations},
        )  # fmt: skip
        parameters = optimum.x
        if step == 0 or optimum.fun < min_loss:
            points, min_loss = parameters[2:].reshape(-1, 2), optimum.fun
            log_likelihood = _compute_prior_loss(points) - model.feature_count * min_loss
            noise = float(np.exp(parameters[1] - parameters[0]))
            fields = table.entities, points[likelihood.row_indices], provenance, noise
        progress = (step + 1) / step_count
        yield Space(*fields, log_likelihood if model.is_complete else None, progress < 1), progress


def create_space_task(likelihood: TableLikelihood, seed: int) -> GeneratorTask[Space]:
    """Return a task that fits a 2-D space to the table of `likelihood`."""
    return GeneratorTask(partial(_fit_space, likelihood, seed))


def learn_space(
    table: Table | TableLike, *, seed: int = 0, **reading: Unpack[TableOptions]
) -> Space:
    """Embed the entities of `table` in two dimensions, so that similar ones are close."""
    task = create_space_task(build_likelihood(as_table(table, **reading)), seed)
    if run_tasks([task], "space").interrupted or task.best is None:
        raise RunCancelled
    return task.best
