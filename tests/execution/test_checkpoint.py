import shutil
import subprocess
import sys
import time
from collections import Counter
from random import Random

import numpy as np
import pytest
from learners import CORPUS, LEARNERS

import inducta
from inducta.core.errors import InductaError
from inducta.execution.checkpoint import Checkpoint
from inducta.storage.model_archive import SerializedModel, read_archive, write_archive


def make_interrupter(step_log, count):
    def interrupt_run(label, fraction):
        if len(step_log) >= count:
            raise KeyboardInterrupt

    return interrupt_run


def run_fit(jobs, **options):
    grammar = inducta.Grammar.from_text("S -> S S [0.2] | 'a' [0.3] | 'b' [0.4] | S 'a' [0.1]")
    return repr(inducta.fit(grammar, ["a b a", "b a a a"], iterations=20, **options).history)


@pytest.mark.parametrize("learn", [*LEARNERS.values(), run_fit], ids=[*LEARNERS, "fit"])
def test_resumed_run_equals_uninterrupted_run(learn, step_log, tmp_path):
    expected, total = learn(jobs=1), len(step_log)
    step_log.clear()
    file = tmp_path / "run"
    for fraction in 0.3, 0.8:
        try:  # noqa: SIM105
            learn(jobs=1, checkpoint=file, progress=make_interrupter(step_log, fraction * total))
        except KeyboardInterrupt:
            pass
    assert learn(jobs=2, checkpoint=file) == expected
    step_log.clear()
    assert learn(jobs=1, checkpoint=file) == expected
    assert not step_log


@pytest.mark.parametrize("name", ["induce", "posterior", "hmm", "segment", "variational"])
def test_resumed_run_repeats_no_step(name, step_log, tmp_path):
    LEARNERS[name](jobs=1)
    total = len(step_log)
    step_log.clear()
    LEARNERS[name](
        jobs=1, checkpoint=tmp_path / "run", progress=make_interrupter(step_log, total // 2)
    )
    assert len(step_log) < total
    LEARNERS[name](jobs=1, checkpoint=tmp_path / "run")
    assert len(step_log) == total


def test_killed_command_resumes_from_checkpoint(tmp_path, inducta_cli):
    file, model = tmp_path / "run", tmp_path / "model"
    command = ["train", "hmm", CORPUS, "--sweeps", "3000", "--effort", "quick", "-o", str(model)]
    program = (
        "import inducta.execution.checkpoint as c, inducta.cli; c._MIN_INTERVAL_SECONDS = 0; "
        "inducta.cli.main()"
    )
    with subprocess.Popen([sys.executable, "-c", program, *command, "--checkpoint", file]) as run:
        while not file.exists() and run.poll() is None:
            time.sleep(0.01)
        run.kill()
    assert not model.exists()
    resumed = inducta_cli(*command, "--checkpoint", file), model.read_bytes()
    assert resumed == (inducta_cli(*command), model.read_bytes())


def test_failed_checkpoint_warns_once_and_keeps_result(tmp_path, monkeypatch, step_log, caplog):
    monkeypatch.setattr("inducta.execution.checkpoint._MIN_INTERVAL_SECONDS", 0)
    monkeypatch.setattr("inducta.execution.checkpoint._INTERVAL_TO_COST_RATIO", 0)
    (directory := tmp_path / "removable").mkdir()

    def remove_directory(label, fraction):
        shutil.rmtree(directory, ignore_errors=True)

    assert run_fit(1, checkpoint=directory / "run", progress=remove_directory) == run_fit(1)
    assert caplog.text.count("the checkpoint cannot be written") == 1


def test_checkpoint_skips_unsupported_state(tmp_path, caplog):
    checkpoint = Checkpoint(tmp_path / "run", "identity")
    checkpoint["key"] = object()
    assert "key" not in checkpoint and "cannot store a value of type object" in caplog.text


def test_checkpoint_of_other_run_is_rejected_and_unchanged(tmp_path):
    file = tmp_path / "run"
    inducta.train_hmm(CORPUS, sweeps=2, checkpoint=file)
    before = file.read_bytes()
    with pytest.raises(InductaError, match="other input, options or version"):
        inducta.train_hmm(CORPUS, sweeps=2, seed=1, checkpoint=file)
    assert file.read_bytes() == before


def test_altered_checkpoint_is_rejected(tmp_path):
    file = tmp_path / "run"
    inducta.train_hmm(CORPUS, sweeps=2, checkpoint=file)
    saved = read_archive(file)
    name = next(iter(saved.arrays))
    write_archive(
        file, SerializedModel(saved.kind, saved.fields, {**saved.arrays, name: np.array([10**9])})
    )
    with pytest.raises(InductaError, match="corrupt"):
        inducta.train_hmm(CORPUS, sweeps=2, checkpoint=file)


def test_checkpoint_round_trips_supported_types(tmp_path):
    records = np.ones(3, np.dtype([("a", np.int8), ("b", float)], align=True))
    values = [None, -np.inf, "é", (1, [2.5]), {(1, 2): {3}}, Counter("aab"), np.int32(4)]
    first = Checkpoint(tmp_path / "run", "identity")
    first["key"] = values, records, Random(1), inducta.Rule("S", ("S",), 0.5)
    first.save()
    loaded, loaded_records, random, rule = Checkpoint(tmp_path / "run", "identity")["key"]
    assert repr(loaded) == repr(values)
    assert loaded_records.dtype.isalignedstruct
    assert loaded_records.tolist() == records.tolist()
    assert (random.random(), rule) == (Random(1).random(), inducta.Rule("S", ("S",), 0.5))
