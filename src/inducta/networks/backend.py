"""The import of JAX and optax, which are optional dependencies, and array type aliases."""

import os
from typing import Any

from inducta.core.errors import InductaError

_THREAD_COUNT_VARIABLE = "PJRT_NPROC"
_HAS_USER_THREAD_COUNT = _THREAD_COUNT_VARIABLE in os.environ
os.environ.setdefault(_THREAD_COUNT_VARIABLE, "1")  # a small network gains nothing from more
# By default, each process that imports JAX reserves 75% of a GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

try:
    import jax
    import jax.extend.backend
    import jax.numpy as jnp
    import optax
except ImportError as error:
    raise InductaError(
        "networks need JAX and optax",
        remedy="Install them with: pip install jax optax",
    ) from error

__all__ = ["Array", "Batch", "Weights", "jax", "jnp", "optax", "set_thread_count"]

Array = Any
"""A JAX or NumPy array."""
Weights = dict[str, Any]
"""A nested dict of arrays. Its keys are the weight names in saved models."""
Batch = dict[str, Array]
"""The named arrays of one update, or of several updates stacked along the first axis."""


def set_thread_count(thread_count: int) -> None:
    """Make JAX compute on `thread_count` CPU threads from now on, unless `PJRT_NPROC` was set."""
    if not _HAS_USER_THREAD_COUNT and os.environ[_THREAD_COUNT_VARIABLE] != str(thread_count):
        os.environ[_THREAD_COUNT_VARIABLE] = str(thread_count)
        jax.extend.backend.clear_backends()  # the variable is read when a backend starts
