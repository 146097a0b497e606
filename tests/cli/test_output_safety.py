"""No command overwrites its input, starts work that it cannot save, or stops at a closed pipe."""

import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import inducta.cli
from inducta.cli import make_app, pycfg
from inducta.core.errors import InductaError
from inducta.storage.atomic_write import write_file, write_files
from inducta.storage.path_checks import check_outputs

OUTPUT_OPTIONS = {
    *("--output", "--report", "--save", "--checkpoint", "--save-mapping", "--save-brackets"),
}
INPUT_OPTIONS = {
    *("--affixes", "--classes", "--features", "--first", "--gold", "--grammar", "--graphemes"),
    *("--groups", "--known", "--lexicon", "--mapping", "--model", "--pairs", "--structure"),
    "--test",
}
NON_PATH_ARGUMENTS = {"ask": {1: "a"}, "study": {0: "brent"}, "world": {0: "elman-1990"}}
INPUT_TEXT = "S -> 'original'"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX devices and signals")


def iter_commands(app, prefix=()):
    for name in app:
        if name.startswith("-"):
            continue
        if app[name].default_command is None:
            yield from iter_commands(app[name], (*prefix, name))
        else:
            yield " ".join((*prefix, name)), app[name].assemble_argument_collection()


APP = make_app()
WRITING_COMMANDS = {
    name: arguments
    for name, arguments in iter_commands(APP)
    if name != "data" and OUTPUT_OPTIONS & {argument.name for argument in arguments}
}


@pytest.mark.parametrize("command", WRITING_COMMANDS)
def test_command_validates_outputs_before_running(command, inducta_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(inducta.cli, "make_app", lambda _: APP)
    arguments = WRITING_COMMANDS[command]
    options = {argument.name for argument in arguments}
    assert {argument.name for argument in arguments if "Path" in str(argument.hint)} <= {
        *OUTPUT_OPTIONS,
        *INPUT_OPTIONS,
        "DATA",
    }
    indices = range(sum(argument.index is not None for argument in arguments) or command == "judge")
    tokens = [NON_PATH_ARGUMENTS.get(command, {}).get(index, f"input{index}") for index in indices]
    for option in sorted(INPUT_OPTIONS & options):
        tokens += [option, f"input{option}"]
    inputs = [Path(token) for token in tokens if token.startswith("input")]
    for path in inputs:
        path.write_text(INPUT_TEXT)
        os.link(path, f"alias-{path}")
    required = {
        argument.name: "unused"
        for argument in arguments
        if argument.required and argument.name in OUTPUT_OPTIONS
    }

    def run_expecting_error(outputs):
        command_line = itertools.chain(command.split(), tokens, *(required | outputs).items())
        result = inducta_cli(*command_line)
        assert result.status == 2
        return result.err

    for option in sorted(OUTPUT_OPTIONS & options):
        for path in inputs:
            is_directory = (command, option) == ("compare", "--output")
            expected = "got a file" if is_directory else "also an input"
            assert expected in run_expecting_error({option: f"alias-{path}"}), (option, path)
        assert "does not exist" in run_expecting_error({option: "absent/out"}), option
        if option != "--checkpoint" and (command, option) != ("compare", "--output"):
            assert ".docx cannot be written" in run_expecting_error({option: "out.docx"}), option
    for first, second in itertools.combinations(sorted(OUTPUT_OPTIONS & options), 2):
        assert "two outputs" in run_expecting_error({first: "out", second: tmp_path / "out"}), (
            first,
            second,
        )
    assert {path.read_text() for path in tmp_path.iterdir()} <= {INPUT_TEXT}


@posix_only
def test_check_outputs_detects_input_via_symlink_or_directory(tmp_path):
    (directory := tmp_path / "corpus").mkdir()
    for name in "a.cha", "page.html":
        (directory / name).write_text("original")
    (link := tmp_path / "link").symlink_to(directory / "a.cha")
    for output, source in (
        (link, directory),
        (directory / "a.cha", link),
        (directory / "a.cha", tmp_path),
    ):
        with pytest.raises(InductaError, match="also an input"):
            check_outputs([output], [source])
    check_outputs([directory / "page.html", os.devnull, os.devnull], [directory])


@posix_only
def test_write_files_replaces_nothing_when_disk_is_full(tmp_path):
    if not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    write_file(tmp_path / "first", "old")
    with pytest.raises(InductaError, match="No space left"):
        write_files({tmp_path / "first": "new", "/dev/full": "new"})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@posix_only
def test_open_atomic_keeps_previous_file_when_killed(tmp_path):
    write_file(tmp_path / "model", "old")
    script = """if True:
        import os, signal
        from inducta.storage.atomic_write import open_atomic
        with open_atomic("model") as write:
            write("half")
            os.kill(os.getpid(), signal.SIGKILL)"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path)
    assert result.returncode == -signal.SIGKILL and (tmp_path / "model").read_text() == "old"


@pytest.fixture
def closed_pipe():
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with open(write_descriptor, "w", encoding="utf-8", buffering=1) as stream:
        yield stream


@pytest.mark.parametrize("run", [inducta.cli.run, pycfg.run])
def test_run_ignores_closed_stdout_pipe(run, closed_pipe, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdout", closed_pipe)
    assert run(["--help"]) == 0 and capsys.readouterr().err == ""


def test_run_saves_files_after_stderr_pipe_closes(closed_pipe, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stderr", closed_pipe)
    command_line = [
        "corpus",
        "example:english",
        f"--save-mapping={tmp_path / 'a'}",
        f"-o{tmp_path / 'b'}",
    ]
    assert inducta.cli.run(command_line) == 0 and (tmp_path / "b").read_text()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_run_reports_full_disk_on_stdout(monkeypatch, capsys):
    with open("/dev/full", "w", encoding="utf-8") as full:
        monkeypatch.setattr(sys, "stdout", full)
        assert inducta.cli.run(["data"]) == 2
    assert "standard output: cannot be written (No space left" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command_line",
    [
        "generate absent -o out.docx",
        "generate absent -o out.json",
        "generate absent -o out.txt.gz",
        "world elman-1990 -o out.PARQUET",
        "train hmm absent -o out.arpa",
        "train ngram absent -o out.inducta.gz",
        "train hmm absent -o out.pkl",
        "train srn absent -o out.pt",
        "study brent --report out.pdf",
    ],
)
def test_command_refuses_unwritable_format_before_reading_input(
    command_line, inducta_cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(inducta.cli, "make_app", lambda _: APP)
    result = inducta_cli(*command_line.split())
    suffix = Path(command_line).suffix.lower()
    assert result.status == 2 and f"{suffix} cannot be written" in result.err
    assert not list(tmp_path.iterdir())


@pytest.fixture
def full_disk(tmp_path, monkeypatch):
    """A path that passes the early checks and then fails. Recovery copies go to `tmp_path`."""
    if not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return "/dev/full"


def test_failed_text_output_is_printed(full_disk, inducta_cli, tmp_path):
    (grammar := tmp_path / "g.cfg").write_text(INPUT_TEXT)
    result = inducta_cli("generate", grammar, "-n", 1, "-o", full_disk)
    assert (result.status, result.out) == (2, "original\n") and "No space left" in result.err


def test_failed_model_output_leaves_recovery_copy(full_disk, inducta_cli, tmp_path):
    command = "train", "ngram", "example:english", "-o"
    expected, actual = inducta_cli(*command, tmp_path / "model"), inducta_cli(*command, full_disk)
    (copy,) = tmp_path.glob("inducta-*/*")
    assert (actual.status, actual.out) == (2, expected.out) and f"saved as {copy}" in actual.err
    assert copy.read_bytes() == (tmp_path / "model").read_bytes()


@pytest.mark.parametrize(
    "command_line",
    [
        "induce text.txt -o",
        "forms example:creatures --form partition -o",
        "segment text.txt --sweeps 2 --save",
        "morphs text.txt --sweeps 2 --save",
        "adapt words.lt text.txt --sweeps 2 --save",
    ],
)
def test_failed_output_keeps_result_and_report(
    command_line, full_disk, inducta_cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text("ab ba\nba ab\n")
    Path("words.lt").write_text("1 1 S --> W W\nW --> ab\nW --> ba\n")
    options = "--report", "page.html", "--effort", "quick", "--jobs", 1
    result = inducta_cli(*command_line.split(), full_disk, *options)
    assert result.status == 2 and result.out and Path("page.html").exists()
    assert len(list(tmp_path.glob("inducta-*/*"))) == 1
