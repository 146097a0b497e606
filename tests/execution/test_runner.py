import threading
from dataclasses import dataclass

import numpy as np
import pytest

from inducta.core.errors import InductaError, RunCancelled
from inducta.core.provenance import Provenance
from inducta.execution.configuration import configure_run
from inducta.execution.context import run_with_checkpoint
from inducta.execution.runner import map_tasks, run_tasks
from inducta.execution.task import spawn_rngs
from inducta.execution.thread_pool import map_in_threads

PROVENANCE = Provenance("", {})


@dataclass
class SamplingTask:
    state: tuple[np.random.Generator, tuple[float, ...]]

    @property
    def progress(self):
        return len(self.state[1]) / 20

    def step(self):
        rng, draws = self.state
        self.state = rng, (*draws, rng.random())


def run_sampling(**options):
    tasks = [SamplingTask((rng, ())) for rng in spawn_rngs(3, 5)]
    with configure_run(PROVENANCE, **options):
        outcome = run_tasks(tasks, "sample", "Sampling")
    return outcome, [task.state[1] for task in tasks]


def interrupt_run(label, fraction):
    if fraction > 0.2:
        raise KeyboardInterrupt


def test_run_tasks_result_is_independent_of_jobs(step_log):
    serial, parallel = (run_sampling(jobs=jobs)[1] for jobs in (1, 4))
    assert serial == parallel
    assert len(set(serial)) == 5


def test_run_tasks_keeps_partial_states_on_interrupt(step_log, caplog):
    caplog.set_level("INFO", "inducta")
    outcome, draws = run_sampling(jobs=1, progress=interrupt_run)
    assert outcome.interrupted and "Stopping" in caplog.text
    assert 20 < sum(map(len, draws)) < 100


def test_map_tasks_raises_run_cancelled_on_interrupt():
    with configure_run(PROVENANCE, progress=interrupt_run), pytest.raises(RunCancelled):
        map_tasks(abs, [-1, -2], "map", "Mapping")


def test_run_cancelled_propagates_after_states_are_checkpointed(step_log, tmp_path):
    def cancel_run(label, fraction):
        if fraction > 0.2:
            raise RunCancelled

    with pytest.raises(RunCancelled):
        run_sampling(jobs=1, progress=cancel_run, checkpoint=tmp_path / "run")
    assert (tmp_path / "run").exists()
    assert run_sampling(checkpoint=tmp_path / "run")[1] == run_sampling()[1]


def test_checkpoint_keys_depend_on_stage_name_not_call_order(tmp_path):
    with configure_run(PROVENANCE, checkpoint=tmp_path / "run"):
        run_with_checkpoint("first", lambda: 1)
        assert map_tasks(abs, [-2], "second") == [2]
    with configure_run(PROVENANCE, checkpoint=tmp_path / "run"):
        assert map_tasks(pytest.fail, [-2], "second") == [2]
        assert run_with_checkpoint("first", pytest.fail) == 1


def test_repeated_stage_name_does_not_resume_from_first_use(tmp_path):
    for _ in range(2):
        with configure_run(PROVENANCE, checkpoint=tmp_path / "run"):
            assert [map_tasks(abs, [-value], "stage") for value in (1, 2)] == [[1], [2]]


def test_invalid_jobs_and_seed_are_rejected():
    with pytest.raises(InductaError, match="jobs must be at least 1, got 0"):
        run_sampling(jobs=0)
    with pytest.raises(InductaError, match="seed must be at least 0, got -1"):
        spawn_rngs(-1, 2)


def test_map_in_threads_uses_the_configured_jobs_and_keeps_order():
    barrier = threading.Barrier(2, timeout=10)

    def negate_concurrently(item):
        barrier.wait()
        return -item

    with configure_run(PROVENANCE, jobs=2):
        assert map_in_threads(negate_concurrently, range(4)) == [0, -1, -2, -3]
    assert len(set(map_in_threads(lambda _: threading.get_ident(), range(20)))) == 1
