"""Threads, for work that spends its time in kernels or NumPy, which release the GIL."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from inducta.execution.context import ExecutionContext, get_current_context, use_context
from inducta.execution.task import Task, run_time_slice

TIME_SLICE_SECONDS = 0.1


class ThreadExecutor:
    """Steps tasks in place on `worker_count` threads."""

    def __init__(self, worker_count: int) -> None:
        self._threads = ThreadPoolExecutor(worker_count)

    def start_stage(self, tasks: Sequence[Task[Any]]) -> None:
        """Do nothing: the threads share the tasks."""

    def submit(self, task: Task[Any], is_cancelled: Callable[[], bool]) -> Future[None]:
        """Schedule one time slice of `task`."""
        return self._threads.submit(self._run_slice, task, is_cancelled)

    def _run_slice(self, task: Task[Any], is_cancelled: Callable[[], bool]) -> None:
        with use_context(ExecutionContext(jobs=1, is_cancelled=is_cancelled)):
            run_time_slice(task, TIME_SLICE_SECONDS, is_cancelled)

    def collect_state(self, task: Task[Any], future: Future[None]) -> None:
        """Raise the error of `future`, if any. `task.state` is already up to date."""
        future.result()

    def scale_workers(self, unfinished: Sequence[Task[Any]]) -> None:
        """Do nothing: threads start on demand."""

    def close(self) -> None:
        """Cancel the queued time slices, and let the threads exit."""
        self._threads.shutdown(wait=False, cancel_futures=True)


def map_in_threads[Item, Value](
    function: Callable[[Item], Value], items: Iterable[Item]
) -> list[Value]:
    """Return `function(item)` for each item, on the `jobs` of the configured run, or on one thread.

    The calls are not tasks, so they are never checkpointed or sent to another process.
    """
    threads = ThreadPoolExecutor(get_current_context().jobs or 1)
    try:
        return list(threads.map(function, items))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for the calls
