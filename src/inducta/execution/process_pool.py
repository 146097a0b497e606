"""The executor for tasks that spend their time in Python code, which holds the GIL.

The calling process is the first worker. A subprocess takes about a second to start, so more are
started only as the run gets longer, and each receives tasks once it has loaded its kernels.
"""

import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import IO, Any, cast

import cloudpickle
from threadpoolctl import threadpool_limits

from inducta.core.jit_cache import COMPILATION_TIMER
from inducta.execution.replication import TaskCache, TaskRegistry
from inducta.execution.task import Task, is_resumable
from inducta.execution.thread_pool import ThreadExecutor

_TIME_SLICE_SECONDS = 0.2
"""Longer than on a thread, to amortize pickling."""
_SECONDS_PER_WORKER = 0.15
"""A run may have one worker for each such interval that has elapsed without compilation."""
_WORKER_SCRIPT = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as m; m.serve_tasks()"


def serve_tasks() -> None:
    """Warm up on a task, and run each `SliceRequest`, until the input closes or a task fails."""
    replies, sys.stdout = sys.stdout.buffer, open(os.devnull, "w")  # noqa: SIM115
    gc.set_threshold(50_000)
    if is_resumable(task := pickle.load(sys.stdin.buffer)):
        task.step()  # a warm-up step, which loads the kernels
    del task
    cache, reply = TaskCache(), cast(bytes | None, b"")
    with threadpool_limits(limits=1, user_api="blas"):
        while True:
            pickle.dump(reply, replies)
            replies.flush()
            request = pickle.load(sys.stdin.buffer)
            reply = cache.run_slice(request, _TIME_SLICE_SECONDS, lambda: False)


class _Worker:
    """A subprocess that runs `serve_tasks`."""

    def __init__(self) -> None:
        pipe, command = subprocess.PIPE, [sys.executable, "-c", _WORKER_SCRIPT, *sys.path]
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)

    def send_message(self, message: bytes) -> bytes | None:
        """Return the reply to the pickle `message`, or None if the process has exited."""
        stdin, stdout = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
            stdin.write(message)
            stdin.flush()
            return pickle.load(stdout)
        return None

    def terminate(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


class ProcessExecutor(ThreadExecutor):
    """Runs time slices in this process and in up to `worker_count` - 1 subprocesses."""

    def __init__(self, worker_count: int) -> None:
        super().__init__(worker_count)
        self.worker_count, self.start_time = worker_count, time.monotonic()
        self.workers: list[_Worker] = []
        self.idle_workers = queue.SimpleQueue[_Worker | None]()
        self.idle_workers.put(None)  # None is this process
        self._registry = TaskRegistry()

    def start_stage(self, tasks: Sequence[Task[Any]]) -> None:
        """Register `tasks`, whose data each subprocess receives once."""
        self._registry.start_stage(tasks)

    def _run_slice(self, task: Task[Any], is_cancelled: Callable[[], bool]) -> None:
        """Run on the first idle worker. A subprocess that fails is dropped, and the next tries."""
        record = self._registry[task]
        while (worker := self.idle_workers.get()) and not is_cancelled():
            if state := worker.send_message(pickle.dumps(record.make_request(worker))):
                self.idle_workers.put(worker)
                return record.record_reply(worker, state)
        record.version += 1
        try:
            super()._run_slice(task, is_cancelled)
        finally:
            self.idle_workers.put(worker)

    def scale_workers(self, unfinished: Sequence[Task[Any]]) -> None:
        """Start one more subprocess, if the elapsed time and the `unfinished` tasks justify it."""
        if COMPILATION_TIMER.is_running:  # a subprocess would compile the same kernels again
            self.start_time = time.monotonic()
        time_limit = (time.monotonic() - self.start_time) // _SECONDS_PER_WORKER
        if 1 + len(self.workers) < min(self.worker_count, len(unfinished), time_limit):
            try:
                pickled_task = cloudpickle.dumps(unfinished[-1])
            except TypeError, RuntimeError, pickle.PicklingError:  # such as for an open file
                return
            self.workers.append(worker := _Worker())
            warm_up = partial(self._warm_up_worker, worker, pickled_task)
            threading.Thread(target=warm_up, daemon=True).start()

    def _warm_up_worker(self, worker: _Worker, pickled_task: bytes) -> None:
        if worker.send_message(pickled_task) is not None:
            self.idle_workers.put(worker)

    def close(self) -> None:
        """Cancel the queued time slices, and terminate the subprocesses."""
        super().close()
        for worker in self.workers:
            worker.terminate()
