from dataclasses import dataclass

import pytest

from inducta.execution.replication import TaskCache, TaskRegistry


@dataclass
class CountingTask:
    increment: int = 1
    state: int = 0
    progress = 0.0

    def step(self):
        self.state += self.increment


class Client:
    """One task, and two workers that run one step in each time slice."""

    def __init__(self):
        self.task, self.registry = CountingTask(), TaskRegistry()
        self.workers = {"a": TaskCache(), "b": TaskCache()}
        self.registry.start_stage([self.task])

    def run_slice(self, worker, expected_worker=None):
        """Return what was sent, and the task's state afterwards."""
        record = self.registry[self.task]
        request = record.make_request(expected_worker or worker)
        record.record_reply(worker, self.workers[worker].run_slice(request, 0, lambda: False))
        sent = "task" if request.pickled_task else "state" if request.pickled_state else None
        return sent, self.task.state


@pytest.fixture
def client():
    started = Client()
    assert started.run_slice("a") == ("task", 1)
    return started


def test_request_contains_only_what_the_worker_lacks(client):
    actual = [client.run_slice(worker) for worker in "abba"]
    assert actual == [(None, 2), ("task", 3), (None, 4), ("state", 5)]


def test_new_stage_sends_changed_state_but_not_data(client):
    client.task.state = 10
    client.registry.start_stage([client.task])
    assert client.run_slice("a") == ("state", 11)


def test_new_stage_sends_task_whose_data_was_replaced(client):
    client.task.increment = 5
    client.registry.start_stage([client.task])
    assert client.run_slice("a") == ("task", 6)


def test_request_that_is_moved_to_a_stale_copy_changes_nothing(client):
    client.run_slice("b")
    assert client.run_slice("a", expected_worker="b") == (None, 2)
    assert client.run_slice("a") == ("state", 3)


def test_task_is_sent_again_to_a_restarted_worker(client):
    client.workers["a"] = TaskCache()
    assert [client.run_slice("a"), client.run_slice("a")] == [(None, 1), ("task", 2)]


def test_worker_discards_tasks_of_earlier_stages(client):
    old_request = client.registry[client.task].make_request("a")
    client.task = CountingTask()
    client.registry.start_stage([client.task])
    client.run_slice("a")
    assert client.workers["a"].run_slice(old_request, 0, lambda: False) is None
