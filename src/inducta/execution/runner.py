"""The scheduler of restarts, chains, forms and seeds.

Each task has its own random generator and one BLAS thread, and results are combined in index order.
They are therefore identical for any worker count or executor, and after resuming a checkpoint.
"""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Any, cast

from threadpoolctl import threadpool_limits

from inducta.core.errors import RunCancelled
from inducta.core.result import require_complete
from inducta.execution.configuration import resolve_worker_count
from inducta.execution.context import ExecutionContext, enter_stage
from inducta.execution.executor import Executor
from inducta.execution.task import GeneratorTask, Task, is_resumable
from inducta.execution.thread_pool import ThreadExecutor

_POLL_SECONDS = 0.2
"""The maximum interval between progress reports and cancellation checks."""
_DRAIN_TIMEOUT_SECONDS = 0.3
"""How long Ctrl-C waits for the steps that are running."""


@dataclass(frozen=True)
class RunOutcome:
    """Whether Ctrl-C stopped `run_tasks` before every task had finished."""

    interrupted: bool
    _running: Sequence[Future[Any]] = field(default=(), repr=False)

    def wait_for_steps(self) -> None:
        """After Ctrl-C, wait until no step is still modifying a task's state."""
        wait(self._running)


class _TaskScheduler:
    """Submits time slices of some tasks to an executor, and checkpoints their states."""

    def __init__(
        self, tasks: Sequence[Task[Any]], context: ExecutionContext, executor: Executor
    ) -> None:
        self.tasks, self.context, self.executor = tasks, context, executor
        self.keys = [f"{context.key_prefix}{index}" for index in range(len(tasks))]
        self.running: dict[Future[Any], int] = {}
        self.checkpoint_times = [time.monotonic()] * len(tasks)
        self.completed: set[int] = set()
        """The tasks whose final state is in the checkpoint."""
        self.is_stopped = False
        for task, key in zip(tasks, self.keys, strict=True):
            if context.checkpoint and key in context.checkpoint:
                task.state = context.checkpoint[key]

    def is_cancelled(self) -> bool:
        return self.is_stopped or self.context.is_cancelled()

    def run(self, label: str) -> None:
        """Run time slices until every task has finished, reporting progress under `label`."""
        tasks, context = self.tasks, self.context
        self.executor.start_stage(tasks)
        ready = list(range(len(tasks)))
        while True:
            for index in ready:
                if tasks[index].progress < 1:
                    self.running[self.executor.submit(tasks[index], self.is_cancelled)] = index
            if not self.running:
                return
            finished = wait(self.running, _POLL_SECONDS, FIRST_COMPLETED).done
            ready = [self._collect_state(future) for future in finished]
            for index in ready:
                self._checkpoint_task(index, force=False)
            if context.is_cancelled():
                raise RunCancelled
            self.executor.scale_workers([task for task in tasks if task.progress < 1])
            if context.progress and label:
                context.progress(label, sum(task.progress for task in tasks) / len(tasks))
            if context.checkpoint:
                context.checkpoint.save_if_due()

    def _collect_state(self, future: Future[Any]) -> int:
        self.executor.collect_state(self.tasks[self.running[future]], future)
        return self.running.pop(future)

    def _checkpoint_task(self, index: int, force: bool) -> None:
        """Store the state of an idle task, if it has finished, is due, or `force` is set."""
        task, checkpoint, now = self.tasks[index], self.context.checkpoint, time.monotonic()
        if not (checkpoint and task.progress and is_resumable(task)) or index in self.completed:
            return
        if task.progress >= 1:
            self.completed.add(index)
            force = True
        if force or now - self.checkpoint_times[index] >= checkpoint.interval_seconds:
            checkpoint[self.keys[index]], self.checkpoint_times[index] = task.state, now

    def cancel_pending(self) -> None:
        """Cancel the queued time slices, and stop the running ones after their current step."""
        self.is_stopped = True
        self.running = {future: i for future, i in self.running.items() if not future.cancel()}

    def drain_futures(self) -> None:
        """Collect the time slices that finish within a timeout, and checkpoint every idle task."""
        for future in wait(self.running, _DRAIN_TIMEOUT_SECONDS).done:
            if future.exception() is None:
                self._collect_state(future)
        for index in set(range(len(self.tasks))) - set(self.running.values()):
            self._checkpoint_task(index, force=True)


def run_tasks(
    tasks: Sequence[Task[Any]], stage: str, label: str = "", *, holds_gil: bool = False
) -> RunOutcome:
    """Step `tasks` in place until all have finished. Ctrl-C leaves the states reached so far.

    stage : names the tasks in the checkpoint; see `enter_stage`.
    label : names the progress bar. Without a label, no progress is reported.
    holds_gil : whether the steps run mostly outside kernels, and so need processes to be parallel.
    """
    with enter_stage(stage) as context, ExitStack() as stack:
        executor = context.cluster or (context.process_pool if holds_gil else None)
        if executor is None:
            worker_count = resolve_worker_count(context.jobs)
            executor = stack.enter_context(closing(ThreadExecutor(worker_count)))
        scheduler = _TaskScheduler(tasks, context, executor)
        try:
            with threadpool_limits(limits=1, user_api="blas"):
                try:
                    scheduler.run(label)
                finally:
                    scheduler.cancel_pending()
        except KeyboardInterrupt as interrupt:
            if context.is_cancelled():
                raise
            logging.getLogger("inducta").info("Stopping.")
            scheduler.drain_futures()
            if isinstance(interrupt, RunCancelled):  # no result is expected
                raise
            return RunOutcome(True, list(scheduler.running))
    return RunOutcome(False)


def map_tasks[Item, Value](
    function: Callable[[Item], Value], items: Iterable[Item], stage: str, label: str = ""
) -> list[Value]:
    """Return `function(item)` for each item, running each call as a task of `run_tasks`."""
    tasks = [GeneratorTask.from_call(function, item) for item in items]
    require_complete(run_tasks(tasks, stage, label, holds_gil=True))
    return [cast(Value, task.best) for task in tasks]
