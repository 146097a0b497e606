import os
import threading
from contextlib import closing
from dataclasses import dataclass

from inducta.core.jit_cache import COMPILATION_TIMER
from inducta.core.provenance import Provenance
from inducta.execution.configuration import configure_run
from inducta.execution.context import get_current_context
from inducta.execution.process_pool import ProcessExecutor
from inducta.execution.runner import run_tasks


def make_pid_task():
    """Return a task that records process IDs, and finishes once it has run in a subprocess."""
    parent_pid = os.getpid()

    @dataclass
    class PidTask:  # a local class is pickled by value, like one defined in a notebook
        state: frozenset = frozenset()

        @property
        def progress(self):
            return float(bool(self.state - {parent_pid}))

        def step(self):
            self.state |= {os.getpid()}

    return PidTask()


def test_subprocess_runs_tasks_and_exits_with_the_run():
    tasks = [make_pid_task(), make_pid_task()]
    with configure_run(Provenance("", {}), jobs=2):
        run_tasks(tasks, "pids", holds_gil=True)
        (worker,) = get_current_context().process_pool.workers
    assert all(task.state - {os.getpid()} for task in tasks)
    assert worker.process.poll() is not None


@dataclass
class EventTask:
    event: threading.Event  # holds a lock, which cannot be pickled
    state: float = 0.0

    @property
    def progress(self):
        return self.state

    def step(self):
        self.state = float(self.event.wait(0.01))


def test_unpicklable_task_runs_in_calling_process(monkeypatch):
    monkeypatch.setattr("inducta.execution.process_pool._SECONDS_PER_WORKER", 1e-9)
    event = threading.Event()
    tasks = [EventTask(event), EventTask(event)]
    with configure_run(Provenance("", {}), jobs=2, progress=lambda *_: event.set()):
        run_tasks(tasks, "wait", "Waiting", holds_gil=True)
        assert get_current_context().process_pool.workers == []
    assert [task.progress for task in tasks] == [1, 1]


def test_slice_of_dead_subprocess_is_retried_in_calling_process():
    with closing(ProcessExecutor(2)) as executor:
        executor.start_time -= 1
        executor.scale_workers([make_pid_task(), make_pid_task()])
        local, remote = executor.idle_workers.get(), executor.idle_workers.get(timeout=60)
        remote.terminate()
        executor.idle_workers.put(remote)
        executor.idle_workers.put(local)
        executor.start_stage([task := make_pid_task()])
        executor.submit(task, lambda: False).result()
    assert task.state == {os.getpid()}


def test_no_subprocess_starts_during_compilation():
    with closing(ProcessExecutor(2)) as executor:
        executor.start_time -= 1
        with COMPILATION_TIMER.measure_block():
            executor.scale_workers([make_pid_task(), make_pid_task()])
        assert executor.workers == []
