"""Process setup and error handling, shared by `inducta` and `inducta-pycfg`."""

import errno
import gc
import logging
import os
import platform
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from typing import Any, TextIO

from inducta.core.errors import InductaError, RunCancelled
from inducta.core.jit_cache import COMPILATION_TIMER, get_cache_directory
from inducta.storage.atomic_write import translate_write_errors
from inducta.storage.deferred_errors import collect_errors

INTERRUPTED_STATUS = 130
"""The exit status after Ctrl-C: 128 + SIGINT."""
_BROKEN_PIPE_ERRNOS = (errno.EPIPE, errno.EINVAL)
"""The errors from writing to a closed pipe, as after `| head`. Windows reports EINVAL."""
_MAX_DISCARDED_SECONDS = 5.0
"""The most time, including start-up, whose result Ctrl-C discards to avoid the compiler."""


class _FaultTolerantStream:
    """A standard stream that records write errors, so that the command can still save its files."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.write_error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._capture_write_errors():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._capture_write_errors():
            self._stream.flush()

    @contextmanager
    def _capture_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.write_error = error
            with open(os.devnull, "wb") as null_device:
                os.dup2(null_device.fileno(), self._stream.fileno())


class _StderrHandler(logging.Handler):
    """A log handler that looks up `sys.stderr` on each call, to print above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


def run_with_error_handling(program: str, command: Callable[[], int | None]) -> int:
    """Return the exit status of `command`. Print an error as one line, prefixed with `program`."""
    stdout: Any = _FaultTolerantStream(sys.stdout)
    stderr: Any = _FaultTolerantStream(sys.stderr)
    status = 2
    with redirect_stdout(stdout), redirect_stderr(stderr), collect_errors() as errors:
        try:
            status = command() or 0
            stdout.flush()
            if stdout.write_error and stdout.write_error.errno not in _BROKEN_PIPE_ERRNOS:
                with translate_write_errors("standard output"):
                    raise stdout.write_error
        except InductaError as error:
            errors.append(error)
        except MemoryError:
            errors.append(InductaError("there is not enough memory", remedy="Use a smaller input"))
        except KeyboardInterrupt:
            status = INTERRUPTED_STATUS
        stdout.flush()
        for failure in errors:
            print(f"{program}: {failure}", file=stderr)
        stderr.flush()
    return status or (2 if errors else 0)


def _enable_jax_cache() -> None:
    """Enable JAX's compilation cache. The setting is process-wide, so the library leaves it off."""
    directory = get_cache_directory() / f"jax-{platform.node()}"  # the code is host-specific
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(directory))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    warnings.filterwarnings("ignore", "Error .* persistent compilation cache")  # JAX recompiles


def raise_interrupt(start_time: float, *_: object) -> None:
    """Handle SIGINT. A run since `start_time` that has done little but compile ends with no result.

    A partial result would have to wait for the remaining kernels to compile.
    """
    compiler = COMPILATION_TIMER
    other_seconds = time.monotonic() - start_time - compiler.seconds
    is_compiling = compiler.is_running or compiler.seconds > other_seconds
    if is_compiling and other_seconds < _MAX_DISCARDED_SECONDS:
        raise RunCancelled
    raise KeyboardInterrupt


def run_program(run: Callable[[Sequence[str]], int]) -> None:
    """Set the standard streams to UTF-8, and exit with the status of `run(sys.argv[1:])`."""
    for name in "stdout", "stderr":
        stream: Any = getattr(sys, name) or open(os.devnull, "w")  # noqa: SIM115
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
        setattr(sys, name, stream)
    logger = logging.getLogger("inducta")  # it reports delays, such as kernel compilation
    logger.setLevel(logging.INFO)
    logger.addHandler(_StderrHandler())
    _enable_jax_cache()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # tasks use one, and idle ones spin
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # not in a background job
        signal.signal(signal.SIGINT, partial(raise_interrupt, time.monotonic()))
    gc.set_threshold(50_000)  # importing libraries allocates many long-lived objects
    status = run(sys.argv[1:])
    if status == INTERRUPTED_STATUS:  # skip joining threads that are in a kernel or the compiler
        os._exit(status)
    if "torch" not in sys.modules:  # its extensions would print every frozen object as a leak
        gc.freeze()  # collecting the compiler's objects would only delay the exit
    sys.exit(status)
