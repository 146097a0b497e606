"""Recurrent cells. A cell defines only its forward step, which JAX differentiates."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from inducta.core.errors import InductaError, check_choice, check_minimum
from inducta.networks.backend import Array, Weights, jax, jnp
from inducta.networks.layers import apply_linear, init_linear


@dataclass(frozen=True)
class Cell:
    """A type of recurrent unit.

    step : (weights, state, drive) -> the next state. `state` has shape (batch_size, (1 + memories)
        × units), with the hidden layer first. `drive` is the (batch_size, drives × units) net input
        from the current word.
    drives : the number of net inputs per unit: one, plus one for each gate.
    memories : the number of internal values per unit, in addition to its output.
    new : (rng, units, limit) -> the initial weights, as a dict of arrays. The default is a `weight`
        and a `bias` from the hidden layer to the drives.
    """

    name: str
    step: Callable[[Weights, Array, Array], Array] = field(repr=False)
    drives: int = 1
    memories: int = 0
    new: Callable[[Generator, int, float], Weights] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_minimum("drives", self.drives, 1)
        check_minimum("memories", self.memories, 0)


def init_cell(rng: Generator, cell: Cell, unit_count: int, limit: float | None = None) -> Weights:
    """Sample the recurrent weights of `cell` within ±`limit`, by default 1 / √unit_count."""
    limit = np.sqrt(1 / unit_count) if limit is None else limit
    if cell.new is None:
        return init_linear(rng, unit_count, cell.drives * unit_count, limit)
    return jax.tree.map(lambda leaf: np.asarray(leaf, np.float32), cell.new(rng, unit_count, limit))


def check_step_shape(cell: Cell, unit_count: int) -> None:
    """Raise `InductaError` if `cell.step` does not preserve the shape of the state."""
    state = np.zeros((2, (1 + cell.memories) * unit_count), np.float32)
    drive = np.zeros((2, cell.drives * unit_count), np.float32)
    weights = init_cell(np.random.default_rng(0), cell, unit_count)
    if getattr(jax.eval_shape(cell.step, weights, state, drive), "shape", None) != state.shape:
        raise InductaError(
            f"the step of the cell {cell.name!r} must return one array of the state's shape, "
            f"(batch_size, {state.shape[1]})",
            remedy="Concatenate the hidden layer and its memories along the last axis",
        )


def _step_logistic(weights: Weights, context: Array, drive: Array) -> Array:
    """Compute the hidden layer of Elman (1990) from `drive` and its previous value, `context`."""
    return jax.nn.sigmoid(drive + apply_linear(weights, context))


def _step_tanh(weights: Weights, context: Array, drive: Array) -> Array:
    return jnp.tanh(drive + apply_linear(weights, context))


def _init_gru(rng: Generator, unit_count: int, limit: float) -> Weights:
    weights = init_linear(rng, unit_count, 3 * unit_count, limit)
    weights["bias"][:unit_count] = 1  # the update gate initially retains most of the state
    return weights


def _step_gru(weights: Weights, state: Array, drive: Array) -> Array:
    """Compute the next `state` of a gated recurrent unit (Cho et al. 2014)."""
    input_nets, state_nets = jnp.split(drive, 3, -1), jnp.split(apply_linear(weights, state), 3, -1)
    update_gate = jax.nn.sigmoid(input_nets[0] + state_nets[0])
    reset_gate = jax.nn.sigmoid(input_nets[1] + state_nets[1])
    retained = update_gate * state
    return retained + (1 - update_gate) * jnp.tanh(input_nets[2] + reset_gate * state_nets[2])


def _init_layered(rng: Generator, unit_count: int, limit: float) -> Weights:
    hidden_weights = init_linear(rng, unit_count, unit_count, limit)
    return {"hidden": hidden_weights, "state": init_linear(rng, unit_count, unit_count)}


def _step_layered(weights: Weights, gestalt: Array, drive: Array) -> Array:
    """Compute the next `gestalt` through a hidden layer (St. John and McClelland 1990)."""
    return jnp.tanh(apply_linear(weights["state"], _step_tanh(weights["hidden"], gestalt, drive)))


BUILTIN_CELLS = {
    "logistic": Cell("logistic", _step_logistic),
    "tanh": Cell("tanh", _step_tanh),
    "layered": Cell("layered", _step_layered, new=_init_layered),
    "gru": Cell("gru", _step_gru, drives=3, new=_init_gru),
}


def as_cell(cell: str | Cell) -> Cell:
    """Return the built-in cell that `cell` names, or `cell` itself if it is a `Cell`."""
    if not isinstance(cell, Cell):
        check_choice("cell", cell, BUILTIN_CELLS)
        return BUILTIN_CELLS[cell]
    if BUILTIN_CELLS.get(cell.name, cell) != cell:  # loading would select the wrong step function
        raise InductaError(f"{cell.name!r} names a built-in cell", remedy="Choose another name")
    return cell


def resolve_saved_cell(name: str, custom_cell: Cell | None) -> Cell:
    """Return the cell `name` of a saved network. A file has no code, so `custom_cell` has it."""
    if custom_cell is None and name not in BUILTIN_CELLS:
        raise InductaError(
            f"this network was trained with the cell {name!r}, which is not built in",
            remedy="Open it in Python, with inducta.load(path, cell=...)",
        )
    cell = as_cell(custom_cell or name)
    if cell.name != name:
        raise InductaError(f"cell must be named {name!r} for this network, got {cell.name!r}")
    return cell
