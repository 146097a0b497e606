"""Training and scoring a 5-gram on five million words, compared with KenLM."""

import gzip
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from areas import DATA_DIRECTORY

_ORDER = 5
_HELD_OUT_INTERVAL = 10
"""Every tenth line is held out."""
_INDUCTA = [sys.executable, "-c", "from inducta.cli import main; main()"]


def _measure_command(command: list[object]) -> tuple[float, float]:
    """Run `command`, and return its CPU seconds (user and system) and peak megabytes."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(list(map(str, command)), **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} had wait status {status}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**10


def _make_inducta_command(corpus: Path, output: Path) -> list[object]:
    return [*_INDUCTA, "train", "ngram", corpus, "--order", _ORDER, "-o", output]


def _make_lmplz_command(kenlm: Path, corpus: Path, output: Path) -> list[object]:
    options = ["-o", _ORDER, "-S", "1G", "-T", output.parent]
    return [kenlm / "lmplz", *options, "--text", corpus, "--arpa", output]


def _time_training(corpus: Path, directory: Path, kenlm: Path | None, repeat_count: int) -> None:
    commands = {
        f"inducta -o model.{suffix}": _make_inducta_command(corpus, directory / f"model.{suffix}")
        for suffix in ("arpa", "inducta")
    }
    if kenlm:
        commands["lmplz"] = _make_lmplz_command(kenlm, corpus, directory / "kenlm.arpa")
    _measure_command(commands["inducta -o model.arpa"])  # compiles the kernels
    rounds = [list(map(_measure_command, commands.values())) for _ in range(repeat_count)]
    for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        seconds, megabytes = map(median, zip(*runs, strict=True))
        print(f"{name:28} {seconds:6.2f} CPU s {megabytes:6.0f} MB", flush=True)


def _query_perplexity(kenlm: Path, model: Path, corpus: Path) -> float:
    with corpus.open("rb") as stream:
        command = [kenlm / "query", "-v", "summary", model]
        summary = subprocess.run(command, stdin=stream, capture_output=True, check=True).stdout
    return float(re.search(rb"including OOVs:\s*(\S+)", summary)[1])


def _compare_perplexities(corpus: Path, directory: Path, kenlm: Path | None) -> None:
    import inducta

    lines = gzip.decompress(corpus.read_bytes()).splitlines(keepends=True)
    training, held_out = directory / "training.txt", directory / "held-out.txt"
    held_out.write_bytes(b"".join(lines[::_HELD_OUT_INTERVAL]))
    del lines[::_HELD_OUT_INTERVAL]
    training.write_bytes(b"".join(lines))
    _measure_command(_make_inducta_command(training, directory / "inducta.arpa"))
    if kenlm:
        _measure_command(_make_lmplz_command(kenlm, training, directory / "lmplz.arpa"))
    for trainer in ("inducta", "lmplz") if kenlm else ("inducta",):
        path, start = directory / f"{trainer}.arpa", time.process_time()
        model = inducta.load(path)
        seconds, perplexity = time.process_time() - start, model.perplexity(held_out)
        peer = f"{_query_perplexity(kenlm, path, held_out):.5f}" if kenlm else "peer not given"
        print(f"Held-out perplexity of {path.name}: Inducta {perplexity:.5f}, KenLM {peer}")
        print(f"  Inducta reads it in {seconds:.2f} CPU s")


def _time_scoring(model_path: Path, zorro: Path) -> None:
    import inducta

    sentences = [choice for item in inducta.read_items(zorro) for choice in item.choices]
    model, start = inducta.load(model_path), time.process_time()
    model.log_probs(sentences)
    print(f"Scoring Zorro's {len(sentences):,} sentences: {time.process_time() - start:.2f} CPU s")


def main(*, data: Path = DATA_DIRECTORY, kenlm: Path | None = None, repeats: int = 3) -> None:
    """Measure whole training commands, held-out perplexity and scoring.

    Parameters
    ----------
    kenlm
        The directory that contains KenLM's programs lmplz and query.
    repeats
        The number of alternating runs of each command, of which the median is printed.
    """
    corpus = data / "evaluation/aochildes.txt.gz"
    with tempfile.TemporaryDirectory() as directory:
        _time_training(corpus, Path(directory), kenlm, repeats)
        _compare_perplexities(corpus, Path(directory), kenlm)
        _time_scoring(Path(directory, "model.inducta"), data / "evaluation/zorro")
