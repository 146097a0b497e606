import json
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from inducta.cli import run
from inducta.execution.task import run_time_slice

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--update-snapshots", action="store_true", help="rewrite tests/snapshots")


@pytest.fixture(scope="session")
def shared_data():
    """The directory of public data beside the checkout."""
    directory = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("needs the public data in ../shared/data")
    return directory


@pytest.fixture(autouse=True, scope="session")
def isolated_data_directory(tmp_path_factory):
    """Point `INDUCTA_DATA` at an empty directory, so that no test reads the user's downloads."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INDUCTA_DATA", str(tmp_path_factory.mktemp("downloads")))
        yield


@pytest.fixture
def step_log(monkeypatch):
    """Limit each time slice to one step, and return a list with the task type of each step."""
    task_types = []

    def run_one_step(task, duration, is_cancelled):
        run_time_slice(task, 0, lambda: is_cancelled() or task_types.append(type(task)))

    monkeypatch.setattr("inducta.execution.thread_pool.run_time_slice", run_one_step)
    return task_types


@pytest.fixture(scope="module")
def unoptimized_jax():
    """Disable XLA's optimizations, since tiny networks take longer to compile than to train."""
    from inducta.networks.backend import jax

    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def inducta_cli(capsys):
    """Return a function that runs a command line in this process."""

    def run_command(*arguments):
        status = run([str(argument) for argument in arguments])
        return CommandResult(status, *capsys.readouterr())

    return run_command
