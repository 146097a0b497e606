import time
from types import SimpleNamespace

import pytest

from inducta import cli
from inducta.cli import entry_point
from inducta.core.errors import RunCancelled


@pytest.mark.parametrize(
    ("compile_seconds", "is_running", "other_seconds", "expected"),
    [
        (0, False, 2, KeyboardInterrupt),
        (0.5, False, 2, KeyboardInterrupt),
        (0.5, True, 2, RunCancelled),
        (9, False, 2, RunCancelled),
        (9, True, 600, KeyboardInterrupt),
    ],
)
def test_interrupt_discards_result_only_if_run_has_mostly_compiled(
    compile_seconds, is_running, other_seconds, expected, monkeypatch
):
    timer = SimpleNamespace(seconds=compile_seconds, is_running=is_running)
    monkeypatch.setattr(entry_point, "COMPILATION_TIMER", timer)
    with pytest.raises(KeyboardInterrupt) as raised:
        entry_point.raise_interrupt(time.monotonic() - compile_seconds - other_seconds)
    assert raised.type is expected


def test_interrupt_without_result_returns_status_instead_of_exiting(monkeypatch):
    def interrupt_command(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("inducta.learn_predicability", interrupt_command)
    assert cli.run(["learn", "predicability", "table.csv"]) == entry_point.INTERRUPTED_STATUS
