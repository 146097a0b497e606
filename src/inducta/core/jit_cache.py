"""The location and status of the on-disk cache of compiled code. This does not import Numba."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path


class CompilationTimer:
    """The wall-clock time that this process has spent compiling kernels, one at a time."""

    def __init__(self) -> None:
        self._finished_seconds = 0.0
        self._start_time: float | None = None

    @property
    def is_running(self) -> bool:
        """Whether a kernel is being compiled."""
        return self._start_time is not None

    @property
    def seconds(self) -> float:
        """The time so far, including the current compilation."""
        start_time = self._start_time
        return self._finished_seconds + (time.monotonic() - start_time if start_time else 0)

    @contextmanager
    def measure_block(self) -> Iterator[None]:
        """Count the block as compilation."""
        self._start_time = time.monotonic()
        try:
            yield
        finally:
            self._finished_seconds, self._start_time = self.seconds, None


COMPILATION_TIMER = CompilationTimer()


def get_cache_directory() -> Path:
    """Return `NUMBA_CACHE_DIR` if it is set, and otherwise the user's cache directory."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("inducta"))
