"""The executor for a Dask cluster.

A task stays on one worker, unless Dask moves it to an idle one, and its state is returned after
each time slice. The client therefore holds the state of the run, and a worker that dies loses one
slice, which Dask reschedules.
"""

import hashlib
import logging
import pickle
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

from threadpoolctl import threadpool_limits

from inducta.core.errors import InductaError, RunCancelled
from inducta.core.protocols import Scheduler
from inducta.core.version import __version__
from inducta.execution.context import ExecutionContext, use_context
from inducta.execution.replication import TaskCache, TaskRegistry
from inducta.execution.task import Task

try:
    import distributed
except ImportError as error:
    raise InductaError(
        "scheduler requires the package distributed", remedy="Install Inducta's extra cluster"
    ) from error

TIME_SLICE_SECONDS = 3.0
"""Long enough to amortize returning the state over a network."""
_CACHE_TIMEOUT_SECONDS = 600
_CLOSE_TIMEOUT_SECONDS = 0.2
"""How long `close` waits for the workers. One that misses the call lets its cache expire."""
_CONNECT_TIMEOUT_SECONDS = 5
_DASK_LOGGERS = (
    "distributed.client", "distributed.batched", "tornado.application", "concurrent.futures",
)  # fmt: skip
"""The loggers that report a lost connection with tracebacks."""

type _Reply = tuple[str, bytes | None]
"""The address of the worker that ran a time slice, and the result of `TaskCache.run_slice`."""


def _hash_sources(package_directory: Path) -> str:
    """Return a digest of the Python files in `package_directory`, regardless of line ends."""
    digest = hashlib.sha256()
    for name in sorted(
        path.relative_to(package_directory).as_posix() for path in package_directory.rglob("*.py")
    ):
        code = (package_directory / name).read_bytes().replace(b"\r\n", b"\n")
        digest.update(name.encode() + hashlib.sha256(code).digest())
    return digest.hexdigest()[:12]


_CODE_VERSION = f"{__version__} (code {_hash_sources(Path(__file__).parent.parent)})"
"""Computed on import, so that a worker that outlives an upgrade keeps its old value."""


_CACHES: dict[str, tuple[TaskCache, float]] = {}
"""On a worker, the cache of each client, and when it was last used."""


def _get_task_cache(client_id: str) -> TaskCache:
    """Return the cache of `client_id`, and discard those of clients that vanished."""
    now = time.monotonic()
    for other_id, (_, last_use) in list(_CACHES.items()):
        if now - last_use > _CACHE_TIMEOUT_SECONDS:
            _discard_task_cache(other_id)
    cache, _ = _CACHES.setdefault(client_id, (TaskCache(), now))
    _CACHES[client_id] = cache, now
    return cache


def _discard_task_cache(client_id: str) -> None:
    _CACHES.pop(client_id, None)


def _run_remote_slice(
    pickled_request: bytes, duration: float, client_id: str, client_version: str
) -> _Reply:
    """Run one time slice on a Dask worker."""
    if client_version != _CODE_VERSION:
        raise InductaError(
            f"a worker has Inducta {_CODE_VERSION}, and the client has {client_version}",
            remedy="Install the same code on every machine, and restart the workers",
        )
    request, worker = pickle.loads(pickled_request), distributed.get_worker()
    dask_task = worker.state.tasks[worker.get_current_task()]
    threadpool_limits(limits=1, user_api="blas")  # never restored: the worker's threads share it

    def is_cancelled() -> bool:
        return dask_task.state == "cancelled"

    # A nested run raises RunCancelled, after which Dask discards the result.
    with use_context(ExecutionContext(jobs=1, is_cancelled=is_cancelled)), suppress(RunCancelled):
        return worker.address, _get_task_cache(client_id).run_slice(request, duration, is_cancelled)
    return worker.address, None


class _RemoteCall:
    """A call to `function` that runs when it is unpickled.

    Dask then handles only bytes and `pickle.loads`. Given a function of Inducta, a scheduler or a
    worker that cannot import it would crash instead of reporting the error.
    """

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self.function, self.arguments = function, arguments

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return self.function, self.arguments


class DaskExecutor:
    """A client of the user's scheduler. It starts no scheduler and listens on no port."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.address = str(getattr(scheduler, "scheduler_address", scheduler))
        remedy = "Pass the address that `dask scheduler` prints, as in tcp://HOST:8786"
        if not self.address.strip():  # Dask would start a local cluster
            raise InductaError(f'scheduler must be an address, got "{self.address}"', remedy=remedy)
        try:
            self._client = distributed.Client(
                scheduler, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            cause = f"cannot connect to a Dask scheduler at {self.address}"
            raise InductaError(cause, remedy=remedy) from error
        self._executor, self._registry = self._client.get_executor(pure=False), TaskRegistry()
        if not self._client.nthreads():
            logging.getLogger("inducta").info("Waiting for the cluster's first worker.")
        for name in _DASK_LOGGERS:
            logging.getLogger(name).addFilter(self._filter_log_record)

    def _filter_log_record(self, record: logging.LogRecord) -> bool:
        """Drop Dask's reports of a lost connection, which is raised as one `InductaError`."""
        return self._client.status == "running" and "Comm Closed" not in str(record.msg)

    def _make_connection_error(self) -> InductaError:
        cause = f"the connection to the scheduler at {self.address} was lost"
        return InductaError(cause, remedy="With --checkpoint, a run can be resumed")

    def start_stage(self, tasks: Sequence[Task[Any]]) -> None:
        """Register `tasks`, whose data each worker receives once."""
        self._registry.start_stage(tasks)

    def submit(self, task: Task[Any], is_cancelled: Callable[[], bool]) -> Future[_Reply]:
        """Schedule one time slice of `task`. Cancelling the future stops it on the worker."""
        record = self._registry[task]
        request, worker = pickle.dumps(record.make_request(record.last_worker)), record.last_worker
        arguments = request, TIME_SLICE_SECONDS, self._client.id, _CODE_VERSION
        call = pickle.dumps(_RemoteCall(_run_remote_slice, *arguments))
        placement = {"workers": [worker], "allow_other_workers": True} if worker else {}
        try:
            return self._executor.submit(pickle.loads, call, **placement)
        except (distributed.client.ClosedClientError, OSError) as error:
            raise self._make_connection_error() from error

    def collect_state(self, task: Task[Any], future: Future[_Reply]) -> None:
        """Assign the state that the worker returned, or translate a failure of the cluster."""
        try:
            self._registry[task].record_reply(*future.result())
        except CancelledError as error:
            raise self._make_connection_error() from error
        except distributed.KilledWorker as error:
            cause = "several consecutive workers died while running the same task"
            raise InductaError(cause, remedy="Give the workers more memory or time") from error
        except ImportError as error:
            cause = f"a worker cannot import a module ({error})"
            remedy = "Install the same Inducta and packages on it as here"
            raise InductaError(cause, remedy=remedy) from error

    def scale_workers(self, unfinished: Sequence[Task[Any]]) -> None:
        """Only check the connection, without which a future may never finish."""
        if unfinished and self._client.status != "running":
            raise self._make_connection_error()

    def _broadcast_call(self, call: bytes) -> None:
        with suppress(OSError, CancelledError):  # the connection has closed
            self._client.run(pickle.loads, call, on_error="ignore")

    def close(self) -> None:
        """Free the workers' copies of the tasks, and disconnect from the scheduler."""
        if self._client.status == "running":
            call = pickle.dumps(_RemoteCall(_discard_task_cache, self._client.id))
            thread = Thread(target=self._broadcast_call, args=[call], daemon=True)
            thread.start()
            thread.join(_CLOSE_TIMEOUT_SECONDS)
        self._client.close()
        for name in _DASK_LOGGERS:
            logging.getLogger(name).removeFilter(self._filter_log_record)
