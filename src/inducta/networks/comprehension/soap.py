"""One-sided SOAP (Vyas et al. 2024): Adam in the eigenbasis of each layer's inputs.

A gestalt encodes role bindings in directions of low variance, which Adam alone learns slowly.
JAX computes only the gradients. The updates run in NumPy, which leaves less to compile.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from inducta.networks.backend import Array, Batch, Weights, jax
from inducta.networks.training import OptimizerConfig, TrainableModel, UpdateState

_MAX_ROTATED_ROWS, _MAX_ROTATED_ROWS_PER_COLUMN = 400, 3
"""A matrix that exceeds both limits, such as a large embedding table, is updated by plain Adam."""
_EARLY_REFRESH_COUNTS = (1, 4, 12)
"""The update counts at which the bases are refreshed before the first full interval has passed."""
_EPSILON, _MIN_RELATIVE_VARIANCE = 1e-7, 0.01


class MatrixState(NamedTuple):
    """The optimizer state of a (fan_in, fan_out) matrix with the gradient G.

    first_moment, second_moment : exponential sums of the rotated gradient and of its square.
    covariance : the (fan_in, fan_in) exponential sum of G Gᵀ, or None for plain Adam.
    basis : the eigenvectors of `covariance` at the last refresh, as columns, or None.
    """

    first_moment: Array
    second_moment: Array
    covariance: Array | None = None
    basis: Array | None = None


@dataclass(frozen=True)
class SoapConfig(OptimizerConfig):
    """SOAP, with Adam's schedule, clipping and weight decay. Its constants were chosen empirically.

    rate_multiplier : the step size as a multiple of the learning rate.
    max_total_weight_decay : the limit of `weight_decay` × the number of updates in a run.
    covariance_interval, refresh_interval : the number of updates between two additions to the
        covariance, and between two eigendecompositions of it.
    whitening_exponent : the step along an eigenvector is divided by this power of its relative
        gradient variance. It is 0 in the published algorithm.
    """

    rate_multiplier: float = 1.5
    max_total_weight_decay: float = math.inf
    first_moment_decay: float = 0.9
    covariance_decay: float = 0.95
    covariance_interval: int = 2
    refresh_interval: int = 32
    whitening_exponent: float = 0.2

    def limit_weight_decay(self, update_count: float) -> Self:
        """Return a copy that is within `max_total_weight_decay` after `update_count` updates."""
        max_decay = self.max_total_weight_decay / update_count
        return replace(self, weight_decay=min(self.weight_decay, max_decay))

    def init_state(self, weights: Weights) -> tuple[Array, list[MatrixState]]:
        """Return the update count, 0, and the state of each matrix in `weights`."""
        return np.zeros((), int), list(map(_init_matrix_state, _to_matrices(weights)))

    def run_updates(
        self, model: TrainableModel, state: UpdateState, batches: Batch, rates: Array, count: int
    ) -> tuple[UpdateState, Array]:
        """Update on the first `count` of `batches`, and return the new state and the losses."""
        weights, optimizer_state, carry = state
        update_count, matrix_states = jax.tree.map(np.array, optimizer_state)  # mutable copies
        matrices, losses = _to_matrices(weights), np.zeros_like(rates)
        weights = _view_as_weights(matrices, weights)
        for index in range(count):
            batch = {name: values[index] for name, values in batches.items()}
            (losses[index], carry), gradients = _compute_gradients(model, weights, carry, batch)
            gradients = _to_matrices(gradients)
            norm = math.sqrt(sum(np.vdot(gradient, gradient) for gradient in gradients))
            if not math.isfinite(norm):
                losses[index] = math.nan  # `Training` reports this as divergence
                break
            update_count += 1
            rate = self.rate_multiplier * float(rates[index])
            for matrix, gradient, moments in zip(matrices, gradients, matrix_states, strict=True):
                if norm > self.max_gradient_norm:
                    gradient *= self.max_gradient_norm / norm
                self._accumulate_gradient(moments, gradient, int(update_count))
                matrix *= 1 - rate * self.weight_decay
                matrix -= self._compute_step(moments, rate, int(update_count))
        return (weights, (update_count, matrix_states), carry), losses

    def _accumulate_gradient(self, state: MatrixState, gradient: Array, update_count: int) -> None:
        """Add `gradient` to the sums in `state`, in place."""
        first_moment, second_moment, covariance, basis = state
        if covariance is not None and basis is not None:
            if (update_count - 1) % self.covariance_interval == 0:
                covariance *= self.covariance_decay
                covariance += gradient @ gradient.T
            if update_count in _EARLY_REFRESH_COUNTS or update_count % self.refresh_interval == 0:
                new_basis = np.linalg.eigh(covariance).eigenvectors
                rotation = new_basis.T @ basis
                first_moment[:] = rotation @ first_moment
                second_moment[:] = np.square(rotation) @ second_moment
                basis[:] = new_basis
            gradient = basis.T @ gradient
        first_moment *= self.first_moment_decay
        first_moment += gradient
        second_moment *= self.second_moment_decay
        second_moment += np.square(gradient)

    def _compute_step(self, state: MatrixState, rate: float, update_count: int) -> Array:
        """Return the array to subtract from the weights, at the step size `rate`."""
        first_normalizer, second_normalizer = (
            (1 - decay**update_count) / (1 - decay)
            for decay in (self.first_moment_decay, self.second_moment_decay)
        )
        scale = rate * math.sqrt(second_normalizer) / first_normalizer
        step = np.sqrt(state.second_moment)
        step += _EPSILON * math.sqrt(second_normalizer)
        np.divide(state.first_moment, step, out=step)
        if state.basis is None:
            return scale * step
        variances = state.second_moment.sum(1)
        relative_variances = variances / (variances.mean() + _EPSILON**2) + _MIN_RELATIVE_VARIANCE
        return (state.basis * (scale / relative_variances**self.whitening_exponent)) @ step


@partial(jax.jit, static_argnums=0)
def _compute_gradients(model: TrainableModel, weights: Weights, carry: Any, batch: Batch) -> Any:
    return jax.value_and_grad(model.compute_loss, has_aux=True)(weights, carry, batch)


def _init_matrix_state(matrix: Array) -> MatrixState:
    row_count, column_count = matrix.shape
    moments = np.zeros_like(matrix), np.zeros_like(matrix)
    if row_count > max(_MAX_ROTATED_ROWS, _MAX_ROTATED_ROWS_PER_COLUMN * column_count):
        return MatrixState(*moments)
    identity = np.eye(row_count, dtype=matrix.dtype)
    return MatrixState(*moments, np.zeros_like(identity), identity)


def _is_linear_layer(node: Any) -> bool:
    is_layer = isinstance(node, dict) and node.keys() == {"weight", "bias"}
    return is_layer and node["weight"].ndim == 2 and node["weight"].shape[1:] == node["bias"].shape


def _to_matrices(weights: Weights) -> list[Array]:
    """Copy `weights` to a list of matrices. A linear layer's bias is the last row of its matrix."""
    return [
        np.vstack([node["weight"], node["bias"]])
        if _is_linear_layer(node)
        else np.array(node).reshape(math.prod(node.shape[:-1]), -1)
        for node in jax.tree.leaves(weights, _is_linear_layer)
    ]


def _view_as_weights(matrices: list[Array], template: Weights) -> Weights:
    """Invert `_to_matrices`: return views of `matrices`, in the structure of `template`."""
    nodes, structure = jax.tree.flatten(template, _is_linear_layer)
    views = [
        {"weight": matrix[:-1], "bias": matrix[-1]}
        if _is_linear_layer(node)
        else matrix.reshape(node.shape)
        for node, matrix in zip(nodes, matrices, strict=True)
    ]
    weights: Weights = jax.tree.unflatten(structure, views)
    return weights
