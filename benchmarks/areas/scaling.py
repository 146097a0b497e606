"""The speed-up from more workers: predicted by a cost model, and measured on two.

A command is run on one thread, which records the CPU time of each task and of everything else. The
model replays that trace: stages run in turn, and their time slices go to the first free worker.
"""

import heapq
import io
import multiprocessing
import os
import shlex
import tempfile
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle
lazy import distributed

from areas import run_command
from areas.commands import JOBS, prepare_inputs
from inducta import cli
from inducta.execution.context import ExecutionContext, use_context
from inducta.execution.task import Task, is_resumable, run_time_slice
lazy from inducta.execution.dask_backend import TIME_SLICE_SECONDS

_DEFAULT_JOBS = "induce:usual", "compare:usual", "forms:large", "segment:usual", "hmm:large"
_LOCAL_SLICE_SECONDS = 0.1
_DASK_LATENCY_SECONDS = 0.02
"""From the end of one time slice to the start of the next, on a local cluster."""
_DASK_CLIENT_SECONDS = 0.002
"""The client's CPU time for each time slice, besides unpickling the state."""
_CLUSTER_SIZES = 2, 8, 64


@dataclass
class TaskCost:
    """The CPU seconds of one task in one stage, and of pickling and unpickling its state."""

    is_resumable: bool
    seconds: float = 0.0
    transfer_seconds: float = 0.0


@dataclass
class Trace:
    """The tasks of each stage of a command, and the CPU seconds outside them."""

    stages: list[list[TaskCost]] = field(default_factory=list)
    serial_seconds: float = 0.0

    @property
    def task_seconds(self) -> float:
        """The CPU time of all the tasks."""
        return sum(task.seconds for stage in self.stages for task in stage)

    def predict_stage_seconds(self, worker_count: int, on_cluster: bool) -> float:
        """Return the wall-clock time of all the stages on `worker_count` workers."""
        return sum(_simulate_stage(stage, worker_count, on_cluster) for stage in self.stages)


def _simulate_stage(tasks: Sequence[TaskCost], worker_count: int, on_cluster: bool) -> float:
    """Return the time at which the last of `tasks` finishes. A cluster's client is one thread."""
    duration = TIME_SLICE_SECONDS if on_cluster else _LOCAL_SLICE_SECONDS
    queue = deque((0.0, task.seconds, task) for task in tasks if task.seconds)
    running: list[tuple[float, int, float, TaskCost]] = []
    now = client_time = 0.0
    while queue or running:
        while queue and len(running) < worker_count:
            ready_time, remaining, task = queue.popleft()
            seconds = min(remaining, duration) if task.is_resumable else remaining
            end_time = max(now, ready_time) + seconds
            end_time += on_cluster * (_DASK_LATENCY_SECONDS + task.transfer_seconds)
            heapq.heappush(running, (end_time, id(task), remaining - seconds, task))
        now, _, remaining, task = heapq.heappop(running)
        client_seconds = on_cluster * (_DASK_CLIENT_SECONDS + task.transfer_seconds)
        client_time = max(client_time, now) + client_seconds
        if remaining > 0:
            queue.append((client_time, remaining, task))
    return client_time


class _TracingExecutor:
    """An `Executor` that runs each task to its end on the calling thread, and records its cost."""

    def __init__(self) -> None:
        self.trace = Trace()

    def start_stage(self, tasks: Sequence[Task[Any]]) -> None:
        self.trace.stages.append([])

    def submit(self, task: Task[Any], is_cancelled: Callable[[], bool]) -> Future[None]:
        cost, start_time = TaskCost(is_resumable(task)), time.process_time()
        with use_context(ExecutionContext(jobs=1)):
            run_time_slice(task, float("inf"), is_cancelled)
        end_time = time.process_time()
        cloudpickle.loads(cloudpickle.dumps(task.state))
        cost.seconds, cost.transfer_seconds = end_time - start_time, time.process_time() - end_time
        self.trace.stages[-1].append(cost)
        (future := Future[None]()).set_result(None)
        return future

    def collect_state(self, task: Task[Any], future: Future[None]) -> None:
        pass

    def scale_workers(self, unfinished: Sequence[Task[Any]]) -> None:
        pass


def _trace_command(arguments: Sequence[str], directory: Path) -> Trace:
    """Run a command in this process, which must be new, so that its imports count as serial."""
    os.chdir(directory)
    executor, output = _TracingExecutor(), io.StringIO()
    context = ExecutionContext(cluster=executor)
    with use_context(context), redirect_stdout(output), redirect_stderr(output):
        if cli.run(arguments):
            raise RuntimeError(output.getvalue())
    trace = executor.trace
    transfer_seconds = sum(task.transfer_seconds for stage in trace.stages for task in stage)
    trace.serial_seconds = time.process_time() - trace.task_seconds - transfer_seconds
    return trace


def _print_core_row(trace: Trace, arguments: list[str], directory: Path, measure: bool) -> None:
    serial, total = trace.serial_seconds, trace.serial_seconds + trace.task_seconds
    stage_seconds = trace.predict_stage_seconds(2, on_cluster=False)
    idle = stage_seconds - trace.task_seconds / 2
    print(
        f"  2 cores: {idle:.1f} s with one idle; predicted {total / (serial + stage_seconds):.2f}x"
    )
    if measure:
        one, two = (run_command([*arguments, "--jobs", jobs], directory) for jobs in (1, 2))
        print(
            f"  measured {one.seconds / two.seconds:.2f}x: {one.seconds:.1f} s and"
            f" {two.seconds:.1f} s; same output: {one.output == two.output}"
        )


def _print_cluster_rows(trace: Trace, arguments: list[str], directory: Path, measure: bool) -> None:
    for worker_count in _CLUSTER_SIZES:
        seconds = trace.predict_stage_seconds(worker_count, on_cluster=True)
        print(
            f"  {worker_count:2} workers: predicted {trace.serial_seconds + seconds:.1f} s;"
            f" {trace.task_seconds / worker_count / seconds:.0%} busy during the stages"
        )
    if measure:
        with distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster:
            run = run_command([*arguments, "--scheduler", cluster.scheduler_address], directory)
        print(f"   2 workers: measured  {run.seconds:.1f} s")


def main(
    *jobs: str,
    effort: str = "normal",
    chains: int | None = None,
    cluster: bool = False,
    measure: bool = True,
    seed: int = 0,
) -> None:
    """Predict and measure the speed-up of `jobs`, each NAME:SIZE of the benchmark `commands`.

    Parameters
    ----------
    chains
        The number of chains of segment, morphs and adapt.
    cluster
        Use Dask workers on the loopback interface, instead of the cores of one process.
    measure
        Check the prediction for two workers, which needs two idle cores.
    seed
        The seed of the synthetic inputs.
    """
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle BLAS threads would count as serial time
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name, size in (job.split(":") for job in jobs or _DEFAULT_JOBS):
            small, directory = (Path(temporary_directory) / entry for entry in ("small", size))
            for path in small, directory:
                if not path.exists():
                    prepare_inputs(path, path.name, seed)
            command = shlex.split(JOBS[name].command)
            run_command([*command, "--effort", "quick"], small)  # fills the kernel cache
            arguments = [
                *command,
                "--effort",
                effort,
                *(["--chains", str(chains)] if chains else []),
            ]
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
                trace = executor.submit(_trace_command, arguments, directory).result()
            print(
                f"{name} {size}: {trace.serial_seconds:.1f} s serial, {trace.task_seconds:.1f} s"
                f" in {len(trace.stages)} stages of up to {max(map(len, trace.stages))} tasks"
            )
            print_rows = _print_cluster_rows if cluster else _print_core_row
            print_rows(trace, arguments, directory, measure)
