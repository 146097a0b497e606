"""A real scheduler and two worker processes, all on loopback."""

import logging
import os
import shutil
import socket
import sys
import time
from pathlib import Path

import psutil
import pytest
from learners import CORPUS, LEARNERS

import inducta
from inducta.core.errors import InductaError
from inducta.core.provenance import Provenance
from inducta.execution.configuration import configure_run
from inducta.execution.runner import map_tasks, run_tasks
from inducta.execution.task import GeneratorTask

distributed = pytest.importorskip("distributed", reason="needs the extra cluster")
pytestmark = pytest.mark.xdist_group("cluster")
LOOPBACK_OPTIONS = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK_OPTIONS) as started:
        yield started


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster, set_as_default=False) as connected:
        yield connected


@pytest.fixture
def short_slices(monkeypatch):
    monkeypatch.setattr("inducta.execution.dask_backend.TIME_SLICE_SECONDS", 0.02)


def find_busy_workers(client):
    counts = client.run(lambda dask_worker: len(dask_worker.state.executing))
    return [address for address, count in counts.items() if count]


@pytest.mark.parametrize("learn", LEARNERS.values(), ids=LEARNERS)
def test_cluster_result_equals_serial_result(learn, cluster, short_slices, monkeypatch):
    expected = learn(jobs=1)
    monkeypatch.delattr("inducta.execution.thread_pool.ThreadExecutor.submit")
    assert learn(scheduler=cluster.scheduler_address) == expected


@pytest.mark.parametrize(
    "command",
    [
        ("compare", CORPUS, "--effort", "quick"),
        ("study", "iterated-learning", "--effort", "quick"),
    ],
    ids=["compare", "study"],
)
def test_cluster_command_output_equals_serial_output(command, cluster, inducta_cli, monkeypatch):
    expected = inducta_cli(*command, "--json", "--jobs", 1)
    monkeypatch.delattr("inducta.execution.thread_pool.ThreadExecutor.submit")
    actual = inducta_cli(*command, "--json", "--scheduler", cluster.scheduler_address)
    assert (actual.status, actual.out) == (0, expected.out)


def test_killed_worker_does_not_change_result(cluster, client, short_slices):
    def learn(**options):
        result = inducta.segment(["abcab", "cabd", "dab"] * 50, sweeps=100, chains=4, **options)
        return result.utterances, result.run.traces

    killed = []

    def kill_worker(label, fraction):
        if not killed and fraction > 0.2 and (busy := find_busy_workers(client)):
            killed.append(client.run(lambda: psutil.Process().pid, workers=busy)[busy[0]])
            psutil.Process(killed[0]).kill()

    assert learn(scheduler=cluster, progress=kill_worker) == learn(jobs=1)
    assert killed
    client.wait_for_workers(2)


def test_worker_receives_task_data_once_and_frees_it(cluster, client, short_slices, monkeypatch):
    class SleepingTask:
        def __init__(self):
            self.data, self.state = bytes(100_000), 0

        @property
        def progress(self):
            return self.state / 10

        def step(self):
            time.sleep(0.02)
            self.state += 1

    def count_caches():
        return len(getattr(sys.modules.get("inducta.execution.dask_backend"), "_CACHES", ()))

    sizes, submit = [], distributed.Client.submit

    def record_size(self, function, call, **options):
        sizes.append(len(call))
        return submit(self, function, call, **options)

    monkeypatch.setattr(distributed.Client, "submit", record_size)
    monkeypatch.setattr("inducta.execution.dask_backend._CLOSE_TIMEOUT_SECONDS", 10)
    task = SleepingTask()
    with configure_run(Provenance("", {}), scheduler=cluster):
        for stage in "first", "second":
            task.state = 0
            run_tasks([task], stage)
        cache_count = sum(client.run(count_caches).values())
    assert len(sizes) >= 20
    assert sum(size > 100_000 for size in sizes) <= 2  # Dask may move it to the other worker
    assert sum(client.run(count_caches).values()) < cache_count


def test_interrupt_cancels_remote_tasks(cluster, client):
    def yield_forever():
        while True:
            time.sleep(0.01)
            yield None, 0.5

    def interrupt_run(label, fraction):
        if find_busy_workers(client):
            raise KeyboardInterrupt

    with configure_run(Provenance("", {}), scheduler=cluster, progress=interrupt_run):
        assert run_tasks(
            [GeneratorTask(yield_forever), GeneratorTask(yield_forever)], "wait", "Waiting"
        ).interrupted
    assert client.gather(client.map(abs, [-1, -2], pure=False)) == [1, 2]


def test_client_listens_on_no_port(cluster):
    def list_listening_ports(*_):
        return {c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"}

    before = list_listening_ports()
    with configure_run(Provenance("", {}), scheduler=cluster.scheduler_address):
        assert map_tasks(abs, [-1], "map") == [1]
        assert list_listening_ports() == before


def test_worker_error_keeps_file_line_and_remedy(cluster):
    def raise_error(_):
        raise InductaError("invalid value", file="a.txt", line=2, remedy="Correct it")

    with (
        configure_run(Provenance("", {}), scheduler=cluster),
        pytest.raises(InductaError) as raised,
    ):
        map_tasks(raise_error, [1], "map")
    assert str(raised.value) == "a.txt, line 2: invalid value. Correct it."


def test_worker_with_different_code_is_refused(cluster, monkeypatch, tmp_path):
    from inducta.execution import dask_backend

    original = Path(inducta.__file__).parent
    shutil.copytree(original, copy := tmp_path / "copy", ignore=shutil.ignore_patterns("*.pyc"))
    old_hash = dask_backend._hash_sources(original)
    assert dask_backend._hash_sources(copy) == old_hash
    with (copy / "stats" / "dirichlet.py").open("a") as file:
        file.write("EDITED = True")
    version = dask_backend._CODE_VERSION.replace(old_hash, dask_backend._hash_sources(copy))
    monkeypatch.setattr(dask_backend, "_CODE_VERSION", version)
    with (
        configure_run(Provenance("", {}), scheduler=cluster),
        pytest.raises(InductaError, match="Install the same code"),
    ):
        map_tasks(abs, [1], "map")


def test_worker_without_backend_module_is_refused_and_survives(cluster, client):
    name = "inducta.execution.dask_backend"
    pids = client.run(os.getpid)
    client.run(lambda: sys.modules.update({name: None}))
    try:
        with (
            configure_run(Provenance("", {}), scheduler=cluster),
            pytest.raises(InductaError, match="Install the same Inducta"),
        ):
            map_tasks(abs, [1], "map")
    finally:
        client.run(lambda: sys.modules.pop(name))
    assert client.run(os.getpid) == pids


@pytest.mark.parametrize("is_between_stages", [False, True])
def test_lost_scheduler_gives_one_error(is_between_stages, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
    with distributed.LocalCluster(n_workers=0, **LOOPBACK_OPTIONS) as doomed:

        def close_scheduler(*_):
            doomed.close()

        options = {"scheduler": doomed.scheduler_address, "progress": close_scheduler}
        with (
            pytest.raises(InductaError, match="was lost"),
            configure_run(Provenance("", {}), **options),
        ):
            if is_between_stages:
                close_scheduler()
                time.sleep(0.2)
            map_tasks(abs, [1], "map", "Mapping")
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


def test_invalid_scheduler_address_is_reported(inducta_cli, monkeypatch):
    monkeypatch.setattr("inducta.execution.dask_backend._CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as unconnected:
        unconnected.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unconnected.getsockname()[1]}"
        result = inducta_cli("induce", CORPUS, "--scheduler", address)
    assert (result.status, f"cannot connect to a Dask scheduler at {address}" in result.err) == (
        2,
        True,
    )
    assert "must be an address" in inducta_cli("induce", CORPUS, "--scheduler", " ").err
