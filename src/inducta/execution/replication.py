"""Copies of tasks in other processes, so that each worker receives a task's data only once.

The client holds the current state of every task. A worker keeps its copy between time slices, and
a request contains only what that copy lacks: the whole task, its state, or nothing.
"""

import pickle
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import cloudpickle

from inducta.execution.task import Task, is_resumable, run_time_slice

_TASK_IDS = count()


class SliceRequest(NamedTuple):
    """A time slice of the task `task_id` from the state `version`.

    stage_ids : the tasks of the current stage. The worker discards its other copies.
    pickled_task, pickled_state : None if the worker is expected to have them.
    """

    task_id: int
    version: int
    stage_ids: frozenset[int]
    pickled_task: bytes | None = None
    pickled_state: bytes | None = None


def _get_data_attributes(task: Task[Any]) -> dict[str, object]:
    return {name: value for name, value in vars(task).items() if name != "state"}


@dataclass
class ReplicatedTask:
    """The client's record of the copies of `task`.

    data_attributes : its attributes other than `state`, when it was first submitted.
    version : increases whenever its state may have changed.
    worker_versions : the version that each worker has, if it has a copy.
    """

    task: Task[Any]
    data_attributes: dict[str, object]
    task_id: int = field(default_factory=_TASK_IDS.__next__)
    version: int = 0
    stage_ids: frozenset[int] = frozenset()
    worker_versions: dict[Hashable, int] = field(default_factory=dict)
    last_worker: Hashable | None = None

    @property
    def has_same_data(self) -> bool:
        """Whether no attribute of the task has been replaced, other than its state."""
        old, new = self.data_attributes, _get_data_attributes(self.task)
        return old.keys() == new.keys() and all(new[name] is old[name] for name in old)

    def make_request(self, worker: Hashable | None) -> SliceRequest:
        """Return the request for the next time slice, with whatever `worker` lacks."""
        request = SliceRequest(self.task_id, self.version, self.stage_ids)
        if worker not in self.worker_versions:
            return request._replace(pickled_task=cloudpickle.dumps(self.task))
        if self.worker_versions[worker] != self.version:
            return request._replace(pickled_state=cloudpickle.dumps(self.task.state))
        return request

    def record_reply(self, worker: Hashable, pickled_state: bytes | None) -> None:
        """Assign the state from `worker`. None means that the request lacked what it needed."""
        if pickled_state is not None:
            self.task.state = pickle.loads(pickled_state)
            self.version += 1
            self.worker_versions[worker] = self.version
        elif worker == self.last_worker:  # it has lost its copy, as after a restart
            self.worker_versions.pop(worker, None)
        self.last_worker = worker


class TaskRegistry:
    """The client's records of the tasks of the current stage."""

    def __init__(self) -> None:
        self._records: dict[int, ReplicatedTask] = {}

    def __getitem__(self, task: Task[Any]) -> ReplicatedTask:
        return self._records[id(task)]

    def start_stage(self, tasks: Sequence[Task[Any]]) -> None:
        """Register `tasks`. Copies from the previous stage will need only the new state."""
        reusable = {key: record for key, record in self._records.items() if record.has_same_data}
        self._records = {
            id(task): reusable.get(id(task)) or ReplicatedTask(task, _get_data_attributes(task))
            for task in tasks
        }
        stage_ids = frozenset(record.task_id for record in self._records.values())
        for record in self._records.values():
            record.version, record.stage_ids = record.version + 1, stage_ids


class TaskCache:
    """A worker's idle copies of one client's tasks, each with the version of its state."""

    def __init__(self) -> None:
        self._copies: dict[int, tuple[Task[Any], int]] = {}

    def run_slice(
        self, request: SliceRequest, duration: float, is_cancelled: Callable[[], bool]
    ) -> bytes | None:
        """Run `request`, and return the pickled state, or None if it lacks the task or state."""
        for task_id in self._copies.copy().keys() - request.stage_ids:
            self._copies.pop(task_id, None)
        task, version = self._copies.pop(request.task_id, (None, 0))
        if request.pickled_task is not None:
            task = pickle.loads(request.pickled_task)
        elif task is None:
            return None
        elif request.pickled_state is not None:
            task.state = pickle.loads(request.pickled_state)
        elif version != request.version:
            self._copies[request.task_id] = task, version
            return None
        assert task is not None
        is_reusable = is_resumable(task)  # a generator runs to its end in one time slice
        run_time_slice(task, duration, is_cancelled)
        pickled_state: bytes = cloudpickle.dumps(task.state)
        if is_reusable:
            self._copies[request.task_id] = task, request.version + 1
        return pickled_state
