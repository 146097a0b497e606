"""Timing, memory measurement and output shared by the benchmark areas."""

import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import NamedTuple

import psutil

DATA_DIRECTORY = Path(__file__).resolve().parents[3] / "shared" / "data"


def measure_seconds(function: Callable[[], object], repeat_count: int = 3) -> float:
    """Return the shortest wall-clock time of `repeat_count` calls to `function`."""
    times = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


class CommandMeasurement(NamedTuple):
    """The standard output, wall-clock time, peak memory and CPU time of a command."""

    output: bytes
    seconds: float
    megabytes: float
    cpu_seconds: float


class CommandError(RuntimeError):
    """A measured command had an unexpected exit status."""


def _sample_memory(process: psutil.Popen, rss_samples: list[int]) -> None:
    """Append the total resident memory of `process` and its children to `rss_samples`."""
    with suppress(psutil.Error):
        while process.is_running():
            processes = [process, *process.children()]
            rss_samples.append(sum(member.memory_info().rss for member in processes))
            time.sleep(0.25)


def run_command(
    arguments: Iterable[object],
    working_directory: Path | None = None,
    interrupt_after: float | None = None,
    **variables: str,
) -> CommandMeasurement:
    """Run `inducta` with `arguments` in a subprocess, and measure it.

    interrupt_after : the delay, in seconds, before sending SIGINT (default: never).
    variables : additional environment variables.
    """
    command = [Path(sys.executable).with_name("inducta"), *map(str, arguments)]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as stderr:
        start, env, rss_samples = time.perf_counter(), os.environ | variables, [0]
        process = psutil.Popen(
            command, cwd=working_directory, env=env, stdout=output, stderr=stderr
        )
        Thread(target=_sample_memory, args=(process, rss_samples), daemon=True).start()
        if interrupt_after:
            time.sleep(interrupt_after)
            process.send_signal(signal.SIGINT)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - start
        for file in output, stderr:
            file.seek(0)
        if os.waitstatus_to_exitcode(status) != (130 if interrupt_after else 0):
            raise CommandError(f"{command} had wait status {status}: {stderr.read().decode()}")
        megabytes = max(usage.ru_maxrss / 2**10, max(rss_samples) / 2**20)
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return CommandMeasurement(output.read(), elapsed, megabytes, cpu_seconds)


def print_timing_row(job: str, seconds: float, peer: str, peer_seconds: float | None) -> None:
    """Print the time that Inducta and `peer` take for `job`, and the ratio of the two."""
    comparison = "peer not run"
    if peer_seconds is not None:
        comparison = f"{peer_seconds:9.3f} s  {peer_seconds / seconds:7.1f}x"
    print(f"{job:44} {seconds:9.4f} s   {peer:8} {comparison}", flush=True)
