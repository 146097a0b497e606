"""The training loop of all networks.

A model supplies a loss and the batches of each epoch. All batches have one shape, so the loop is
compiled once, and each compiled call performs several updates.
"""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from inducta.core.errors import InductaError, check_choice, check_minimum
from inducta.core.option_types import Effort
from inducta.core.protocols import PathLike, ProgressCallback
from inducta.core.provenance import Provenance
from inducta.execution.configuration import configure_run
from inducta.execution.runner import run_tasks
from inducta.networks.backend import Array, Batch, Weights, jax, jnp, optax

_EFFORT_MULTIPLIERS = {"quick": 0.25, "normal": 1.0, "thorough": 3.0}
_ADAM_UPDATE_RMS = 0.2
"""The typical size of Adam's updates, to which Muon's are scaled so that they share a rate."""

type UpdateState = tuple[Weights, Any, Any]
"""The weights, the optimizer state and the carry."""


class TrainableModel(Hashable, Protocol):
    """An architecture with a loss. Equal instances share their compiled code."""

    def compute_loss(self, weights: Weights, carry: Any, batch: Batch) -> tuple[Array, Any]:
        """Return the mean loss on `batch`, and the next `carry`, such as a context layer."""


class EpochBudget(NamedTuple):
    """The default duration of a model's training. Its values were chosen empirically.

    base_epochs : the epoch count for a large data set.
    min_updates : a small data set gets enough epochs for this many updates,
    max_epochs : but no more than this, since further passes over it do not help,
    fit_updates : unless it is so small that they amount to fewer updates than this.
    """

    base_epochs: int
    min_updates: int
    max_epochs: int = 300
    fit_updates: int = 0

    def resolve_epochs(self, epochs: int | None, effort: Effort, batches_per_epoch: float) -> int:
        """Validate and return `epochs`, or return the default for `effort` if it is None."""
        check_choice("effort", effort, _EFFORT_MULTIPLIERS)
        if epochs is not None:
            check_minimum("epochs", epochs, 1)
            return epochs
        max_epochs = max(self.max_epochs, self.fit_updates / batches_per_epoch)
        default = min(max(self.base_epochs, self.min_updates / batches_per_epoch), max_epochs)
        return math.ceil(_EFFORT_MULTIPLIERS[effort] * default)


def _select_layer_matrices(weights: Weights) -> Weights:
    """Mark the matrices under the key `layers` for Muon, and every other array with None."""

    def mark_leaf(path: Any, leaf: Array) -> Any:
        is_selected = path[0].key == "layers" and np.ndim(leaf) == 2
        return optax.contrib.MuonDimensionNumbers() if is_selected else None

    return jax.tree.map_with_path(mark_leaf, weights)


@dataclass(frozen=True)
class OptimizerConfig:
    """The optimizer and its constants, which were chosen empirically.

    algorithm : `sgd` has a constant learning rate. Adam's rises linearly over `warmup_fraction`
        of the updates and then falls to zero, and its gradient is clipped to `max_gradient_norm`.
        `muon` is Adam, except that it orthogonalizes the update of each matrix under the key
        `layers` (Jordan et al. 2024).
    weight_decay : Adam's decoupled decay per update, as a multiple of the learning rate.
    divergence_ratio : training fails if an epoch's mean loss is this multiple of the initial loss.
    """

    algorithm: Literal["adam", "muon", "sgd"] = "adam"
    weight_decay: float = 0.0
    warmup_fraction: float = 0.03
    second_moment_decay: float = 0.99
    max_gradient_norm: float = 1.0
    divergence_ratio: float = 10

    def build_transform(self) -> Any:
        """Return the optax transformation from gradients to updates at a learning rate of 1."""
        if self.algorithm == "sgd":
            return optax.identity()
        clip = optax.clip_by_global_norm(self.max_gradient_norm)
        if self.algorithm == "muon":
            scale = optax.contrib.muon(
                learning_rate=-1.0,  # optax negates its updates, and so does the training loop
                adam_b2=self.second_moment_decay,
                consistent_rms=_ADAM_UPDATE_RMS,
                muon_weight_dimension_numbers=_select_layer_matrices,
            )
        else:
            scale = optax.scale_by_adam(b2=self.second_moment_decay)
        return optax.chain(clip, scale, optax.add_decayed_weights(self.weight_decay))

    def compute_rate_scales(self, progress: Array) -> Array:
        """Return the multiplier of the learning rate at each completed fraction in `progress`."""
        if self.algorithm == "sgd":
            return np.ones_like(progress)
        warmup = self.warmup_fraction
        return np.minimum(progress / warmup, (1 - progress) / (1 - warmup))

    @partial(jax.jit, static_argnums=0)
    def init_state(self, weights: Weights) -> Any:
        """Return the optimizer state before the first update of `weights`, as a tree of arrays."""
        return self.build_transform().init(weights)

    def run_updates(
        self, model: TrainableModel, state: UpdateState, batches: Batch, rates: Array, count: int
    ) -> tuple[UpdateState, Array]:
        """Update on the first `count` of `batches`, and return the new state and the losses."""
        return _run_updates(model, self, state, batches, rates, count)


@dataclass(frozen=True)
class TrainingConfig:
    """The model, data and schedule of one training run.

    make_batches : (epoch, rng) -> the epoch's batches, stacked along the first axis.
    updates_per_step : the number of updates per compiled call. It does not affect the weights.
    compute_held_out_loss : if given, training returns the weights of the last epoch whose held-out
        loss was within `tolerance` of the minimum.
    max_stalled_epochs : stop early after this many consecutive epochs outside that tolerance.
    stage : the label of the progress bar, and the checkpoint stage. It must be unique in a run.
    run_updates : a faster replacement for the JAX updates of this model and optimizer.
    """

    model: TrainableModel
    initial_weights: Weights
    make_batches: Callable[[int, Generator], Batch]
    epoch_count: int
    learning_rate: float
    optimizer: OptimizerConfig = field(default_factory=OptimizerConfig)
    initial_carry: Any = ()
    updates_per_step: int = 16
    compute_held_out_loss: Callable[[Weights], float] | None = None
    tolerance: float = 0.0
    max_stalled_epochs: int | None = None
    stage: str = "Training"
    run_updates: Callable[[UpdateState, Batch, Array, int], tuple[UpdateState, Array]] | None = None


@dataclass(frozen=True)
class History:
    """The mean training loss of each epoch, and the held-out loss after it, if there is one."""

    losses: list[float] = field(default_factory=list)
    held_out_losses: list[float] = field(default_factory=list)
    interrupted: bool = False


@partial(jax.jit, static_argnums=(0, 1))
def _run_updates(
    model: TrainableModel,
    optimizer: OptimizerConfig,
    initial_state: UpdateState,
    batches: Batch,
    rates: Array,
    update_count: int,
) -> tuple[UpdateState, Array]:
    """Update on the first `update_count` of `batches`, and return the new state and the losses."""
    compute_gradients = jax.value_and_grad(model.compute_loss, has_aux=True)
    transform = optimizer.build_transform()

    def update_weights(index: Array, loop_state: Any) -> Any:
        (weights, optimizer_state, carry), losses = loop_state
        batch = {name: values[index] for name, values in batches.items()}
        (loss, carry), gradients = compute_gradients(weights, carry, batch)
        updates, optimizer_state = transform.update(gradients, optimizer_state, weights)
        weights = jax.tree.map(lambda leaf, update: leaf - rates[index] * update, weights, updates)
        return (weights, optimizer_state, carry), losses.at[index].set(loss)

    loop_state = initial_state, jnp.zeros_like(rates)
    return jax.lax.fori_loop(0, update_count, update_weights, loop_state)


class TrainingState(NamedTuple):
    """The state of a `Training` task. Each step replaces it whole, so it is always consistent."""

    weights: Weights
    best_weights: Weights
    optimizer_leaves: list[Array]
    """The arrays of the optimizer state, since a checkpoint cannot store optax's classes."""
    carry: Any
    epoch: int = 0
    batch_index: int = 0
    loss_sum: float = 0.0
    initial_loss: float | None = None
    losses: tuple[float, ...] = ()
    held_out_losses: tuple[float, ...] = ()


class Training:
    """The `Task` that trains one network. Each epoch's batches depend only on `seed`."""

    def __init__(self, config: TrainingConfig, seed: int) -> None:
        self.config, self.seed, weights = config, seed, config.initial_weights
        leaves, self._optimizer_structure = jax.tree.flatten(config.optimizer.init_state(weights))
        self.state = TrainingState(weights, weights, leaves, config.initial_carry)
        self._cached_epoch, self._batch_count, self._batches = -1, 1, Batch()

    @property
    def progress(self) -> float:
        """The completed fraction of the updates, or 1 after early stopping."""
        state, max_stalled = self.state, self.config.max_stalled_epochs
        losses = state.held_out_losses
        if losses and max_stalled and self._exceeds_minimum(min(losses[-max_stalled:]), losses):
            return 1.0
        fraction = state.batch_index / self._batch_count if self._cached_epoch == state.epoch else 0
        return (state.epoch + fraction) / self.config.epoch_count

    def step(self) -> None:
        """Perform up to `updates_per_step` updates, within the current epoch."""
        config, state = self.config, self.state
        if self._cached_epoch != state.epoch:
            rng = np.random.default_rng([self.seed, state.epoch])
            self._batches = config.make_batches(state.epoch, rng)
            self._batch_count = len(next(iter(self._batches.values())))
            self._cached_epoch = state.epoch
        batch_count = self._batch_count
        indices = (state.batch_index + np.arange(config.updates_per_step)).clip(max=batch_count - 1)
        update_count = min(config.updates_per_step, batch_count - state.batch_index)
        progress = (state.epoch + (indices + 0.5) / batch_count) / config.epoch_count
        rates = config.learning_rate * config.optimizer.compute_rate_scales(progress)
        run_updates = config.run_updates or partial(config.optimizer.run_updates, config.model)
        optimizer_state = jax.tree.unflatten(self._optimizer_structure, state.optimizer_leaves)
        (weights, optimizer_state, carry), losses = run_updates(
            (state.weights, optimizer_state, state.carry),
            {name: values[indices] for name, values in self._batches.items()},
            rates.astype(np.float32),
            update_count,
        )
        losses = np.asarray(losses, float)
        state = state._replace(
            weights=weights,
            optimizer_leaves=jax.tree.leaves(optimizer_state),
            carry=carry,
            batch_index=state.batch_index + update_count,
            loss_sum=state.loss_sum + float(losses.sum()),
            initial_loss=float(losses[0]) if state.initial_loss is None else state.initial_loss,
        )
        self._check_divergence(state)
        self.state = self._finish_epoch(state) if state.batch_index == batch_count else state

    def _check_divergence(self, state: TrainingState) -> None:
        mean_loss = state.loss_sum / state.batch_index
        max_loss = self.config.optimizer.divergence_ratio * max(state.initial_loss or 0, 1)
        if not math.isfinite(mean_loss) or mean_loss > max_loss:
            raise InductaError(
                f"training diverged in epoch {state.epoch + 1}: "
                f"the loss went from {state.initial_loss:.3g} to {mean_loss:.3g}",
                remedy=f"Use a --rate below {self.config.learning_rate:g}",
            )

    def _exceeds_minimum(self, loss: float, held_out_losses: tuple[float, ...]) -> bool:
        return loss > min(held_out_losses) + self.config.tolerance

    def _finish_epoch(self, state: TrainingState) -> TrainingState:
        held_out_losses = state.held_out_losses
        if self.config.compute_held_out_loss:
            held_out_losses += (self.config.compute_held_out_loss(state.weights),)
        is_worse = held_out_losses and self._exceeds_minimum(held_out_losses[-1], held_out_losses)
        return state._replace(
            best_weights=state.best_weights if is_worse else state.weights,
            epoch=state.epoch + 1,
            batch_index=0,
            loss_sum=0.0,
            losses=(*state.losses, state.loss_sum / state.batch_index),
            held_out_losses=held_out_losses,
        )


def train_weights(
    config: TrainingConfig,
    provenance: Provenance,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
) -> tuple[Weights, History]:
    """Train as `config` specifies. After Ctrl-C, return the weights of the last completed step."""
    task = Training(config, provenance.seed or 0)
    with configure_run(provenance, checkpoint=checkpoint, progress=progress):
        outcome = run_tasks([task], config.stage, config.stage)
    state = task.state
    weights = state.best_weights if state.held_out_losses else state.weights
    history = History(list(state.losses), list(state.held_out_losses), outcome.interrupted)
    return jax.tree.map(np.asarray, weights), history
