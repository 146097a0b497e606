"""The interface of the backends that run tasks."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Protocol

from inducta.execution.task import Task


class Executor(Protocol):
    """Runs time slices of tasks on threads, processes or a cluster."""

    def start_stage(self, tasks: Sequence[Task[Any]]) -> None:
        """Prepare to run `tasks`. Until the next call, only time slices change them."""

    def submit(self, task: Task[Any], is_cancelled: Callable[[], bool]) -> Future[Any]:
        """Schedule one time slice of `task`, which ends early once `is_cancelled()` is true."""

    def collect_state(self, task: Task[Any], future: Future[Any]) -> None:
        """Update `task.state` from its finished time slice `future`, or raise that one's error."""

    def scale_workers(self, unfinished: Sequence[Task[Any]]) -> None:
        """Start more workers for the `unfinished` tasks, if the backend manages their number."""

    def close(self) -> None:
        """Release the workers, without waiting for running time slices."""
