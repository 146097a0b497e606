"""The unit of work of the runner: a typed state that advances in short steps."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol, Self

import numpy as np

from inducta.core.errors import check_minimum


class Task[State](Protocol):
    """A computation that can be paused between steps, checkpointed, or moved to another process.

    `state` holds everything that `step` changes, including the random generator, and is all that a
    checkpoint stores or a worker returns. Assigning it to a newly constructed task resumes the
    computation. It may be a property, and must be a value that `serialize_state` supports.
    Workers keep copies of the other attributes, so between stages replace them; never mutate them.
    """

    state: State

    @property
    def progress(self) -> float:
        """The completed fraction of the work; 1 when the task has finished."""

    def step(self) -> None:
        """Advance `state` by at most a fraction of a second of work."""


def spawn_rngs(seed: int, count: int, stream: int = 0) -> list[np.random.Generator]:
    """Return `count` independent generators. Stages that share `seed` need distinct `stream`s."""
    check_minimum("seed", seed, 0)
    return [np.random.default_rng([seed, stream, index]) for index in range(count)]


def run_time_slice(task: Task[Any], duration: float, is_cancelled: Callable[[], bool]) -> None:
    """Step `task` for `duration` seconds, or until it completes or is cancelled.

    Slice boundaries do not affect the result. A task that is not resumable ignores `duration`.
    """
    deadline = time.monotonic() + duration if is_resumable(task) else math.inf
    while task.progress < 1 and not is_cancelled():
        task.step()
        if time.monotonic() >= deadline:
            break


@dataclass
class GeneratorTask[Value]:
    """A task that consumes a generator of (best value so far, progress) pairs.

    A generator cannot be serialized, so one worker runs it from start to end.
    """

    make_generator: Callable[[], Iterator[tuple[Value | None, float]]]
    state: tuple[Value | None, float] = (None, 0.0)

    @classmethod
    def from_call(cls, function: Callable[..., Value], *arguments: object) -> Self:
        """Return a single-step task whose `best` is `function(*arguments)`."""
        return cls(partial(_yield_once, function, *arguments))

    def __getstate__(self) -> dict[str, object]:
        return {"make_generator": self.make_generator, "state": self.state}

    @cached_property
    def _generator(self) -> Iterator[tuple[Value | None, float]]:
        return self.make_generator()

    @property
    def best(self) -> Value | None:
        """The most recently yielded value."""
        return self.state[0]

    @property
    def progress(self) -> float:
        """The most recently yielded progress, which is 1 only once the generator is exhausted."""
        return self.state[1]

    def step(self) -> None:
        """Consume one item of the generator."""
        item = next(self._generator, None)
        self.state = (item[0], min(item[1], 0.99)) if item else (self.best, 1.0)


def _yield_once[Value](
    function: Callable[..., Value], *arguments: object
) -> Iterator[tuple[Value, float]]:
    yield function(*arguments), 1.0


def is_resumable(task: Task[Any]) -> bool:
    """Return whether `task.state` is sufficient to continue `task` in another process."""
    return task.progress >= 1 or not isinstance(task, GeneratorTask)
