"""Timings of every command and its Python call, by input size, beside a released version."""

import json
import multiprocessing
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from inputs import SIZES, write_inputs

import inducta
from areas import CommandError, CommandMeasurement, run_command


class Job(NamedTuple):
    """A command line, and the equivalent expression over the names in `inducta`.

    In both, {count} is the size of the input. `prerequisite` is the job that writes its input.
    """

    command: str
    call: str = ""
    prerequisite: str = ""


def _make_training_job(kind: str, data: str, function: str, arguments: str = "") -> Job:
    return Job(f"train {kind} {data} -o {kind}.inducta", f"{function}({data!r}, {arguments})")


_MEANING = "'walk(agent=dog(number=plural, reference=definite), tense=past)'"
_SENTENCE, _CORPUS, _GRAMMAR = "'the adult ate the steak'", "sentences.txt", "grammar.pcfg"
_LOAD_GRAMMAR = f"load({_GRAMMAR!r})"
JOBS = {
    "help": Job("--help"),
    "completion": Job("completion bash"),
    "data": Job("data", "list_data()"),
    "corpus": Job(f"corpus {_CORPUS}", f"read_corpus({_CORPUS!r})"),
    "generate": Job(f"generate {_GRAMMAR} -n {{count}}", f"{_LOAD_GRAMMAR}.sample({{count}})"),
    "parse": Job(f"parse {_GRAMMAR} {_CORPUS}", f"{_LOAD_GRAMMAR}.parses({_CORPUS!r})"),
    "fit": Job(f"fit {_GRAMMAR} {_CORPUS}", f"fit({_LOAD_GRAMMAR}, {_CORPUS!r})"),
    "score": Job(f"score {_GRAMMAR} {_CORPUS}", f"score({_LOAD_GRAMMAR}, {_CORPUS!r})"),
    "judge": Job(f"judge {_GRAMMAR} --pairs pairs.txt", f"judge({_LOAD_GRAMMAR}, 'pairs.txt')"),
    "compare": Job(f"compare {_CORPUS}", f"compare({_CORPUS!r})"),
    "induce": Job(f"induce {_CORPUS}", f"induce({_CORPUS!r})"),
    "trees": Job(f"induce {_CORPUS} --aim trees", f"induce({_CORPUS!r}, aim='trees')"),
    "posterior": Job(f"induce {_CORPUS} --posterior", f"sample_grammars({_CORPUS!r})"),
    "segment": Job("segment unspaced.txt", "segment('unspaced.txt')"),
    "morphs": Job("morphs words.txt", "morphs('words.txt')"),
    "adapt": Job("adapt adaptor.lt letters.txt", "adapt('adaptor.lt', 'letters.txt')"),
    "forms": Job("forms table.csv", "discover_form('table.csv')"),
    "generalize": Job(
        "generalize tree.nwk arguments.tsv", "generalize('tree.nwk', 'arguments.tsv')"
    ),
    "report": Job("forms table.csv --form tree --effort quick --report report.html"),
    "figures": Job(
        "figures report.html figures", "save_figures('report.html', 'figures')", "report"
    ),
    "overhypotheses": Job(
        "learn overhypotheses objects.csv", "learn_overhypotheses('objects.csv')"
    ),
    "predicability": Job(
        "learn predicability statements.csv", "learn_predicability('statements.csv')"
    ),
    "phonology": Job("learn phonology words.txt", "learn_phonology('words.txt')"),
    "parameters": Job(
        "learn parameters example:word-order clauses.txt",
        "learn_parameters('example:word-order', 'clauses.txt')",
    ),
    "study": Job("study dative --effort quick", "run_study('dative', effort='quick')"),
    "world": Job("world sentences -n {count}", "sample_world('sentences', {count})"),
    "ngram": _make_training_job("ngram", _CORPUS, "train_ngram"),
    "hmm": _make_training_job("hmm", _CORPUS, "train_hmm"),
    **{
        kind: _make_training_job(kind, _CORPUS, "train_predictor", repr(kind))
        for kind in ("srn", "gru")
    },
    **{
        kind: _make_training_job(kind, _CORPUS, f"train_{kind}") for kind in ("lstm", "transformer")
    },
    "gestalt": _make_training_job("gestalt", "events.tsv", "train_gestalt"),
    "story": _make_training_job("story", "stories.tsv", "train_gestalt", "stories=True"),
    "rohde": _make_training_job("rohde", "english.tsv", "train_rohde"),
    "questions": _make_training_job("questions", "scenes.tsv", "train_questions"),
    "inspect": Job(
        f"inspect srn.inducta {_CORPUS}", f"word_vectors(load('srn.inducta'), {_CORPUS!r})", "srn"
    ),
    "ask": Job(
        f"ask gestalt.inducta {_SENTENCE}",
        f"load('gestalt.inducta').meaning({_SENTENCE})",
        "gestalt",
    ),
    "quiz": Job(
        "quiz gestalt.inducta events.tsv", "load('gestalt.inducta').quiz('events.tsv')", "gestalt"
    ),
    "say": Job(f"say rohde.inducta {_MEANING}", f"load('rohde.inducta').say({_MEANING})", "rohde"),
}
_REPEAT_THRESHOLD_SECONDS = 4
"""A command that takes less CPU time is reported as the best of `repeats` runs."""
_PYTHON_SCRIPT = """
import json, os, sys, time
import inducta

class Names(dict):
    def __missing__(self, name):
        return getattr(inducta, name)

for directory, call in json.loads(sys.argv[1]):
    os.chdir(directory)
    start = time.process_time() + sum(os.times()[2:4])
    eval(call, {}, Names())
print(time.process_time() + sum(os.times()[2:4]) - start)
"""
"""Evaluates each call, and prints the CPU time of the last one, including its subprocesses."""
_COMPARED_COLUMNS = "command", "Python", "compiling"
_OTHER_COLUMNS = "wall", "MB", "Ctrl-C"


def prepare_inputs(directory: Path, size: str, seed: int) -> None:
    """Write the inputs in a subprocess, since our own memory would count in a child's peak."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        executor.submit(write_inputs, directory, size, seed).result()


@dataclass
class Checkout:
    """One version of Inducta: its `source` directory, and the `root` of its inputs by size."""

    source: Path
    root: Path

    def run_job(
        self, name: str, size: str, interrupt_after: float | None = None, **variables: str
    ) -> CommandMeasurement:
        """Run the command of job `name`, after its prerequisite if that has not run."""
        job, directory = JOBS[name], self.root / size
        if job.prerequisite and not any(directory.glob(f"{job.prerequisite}.*")):
            self.run_job(job.prerequisite, size)
        arguments = shlex.split(job.command.format(count=SIZES[size][0]))
        variables["PYTHONPATH"] = str(self.source)
        return run_command(arguments, directory, interrupt_after, **variables)

    def measure_command(self, name: str, size: str, repeats: int) -> dict[str, float]:
        """Return the CPU time, wall-clock time and peak memory of the command."""
        runs = [self.run_job(name, size)]
        if runs[0].cpu_seconds < _REPEAT_THRESHOLD_SECONDS:
            runs += [self.run_job(name, size) for _ in range(repeats - 1)]
        best = min(runs, key=attrgetter("cpu_seconds"))
        return {"command": best.cpu_seconds, "wall": best.seconds, "MB": best.megabytes}

    def measure_compilation(self, name: str, size: str) -> float:
        """Return the CPU time of the command with an empty cache, less that of a second run."""
        with tempfile.TemporaryDirectory() as cache:
            first, second = (self.run_job(name, size, NUMBA_CACHE_DIR=cache) for _ in range(2))
        return first.cpu_seconds - second.cpu_seconds

    def measure_interrupt(self, name: str, size: str, seconds: float) -> float:
        """Return the longest wait for Ctrl-C in a command of `seconds`, also while it compiles."""
        latencies = []
        with tempfile.TemporaryDirectory() as cache:
            for fraction, variables in (0.2, {}), (0.6, {}), (0.6, {"NUMBA_CACHE_DIR": cache}):
                delay = min(seconds, 10) * fraction
                latencies.append(self.run_job(name, size, delay, **variables).seconds - delay)
        return max(latencies)

    def measure_call(self, name: str, size: str) -> float:
        """Return the CPU time of the Python call, after a warm-up call on the small input."""
        calls = [
            (str(self.root / size_name), JOBS[name].call.format(count=SIZES[size_name][0]))
            for size_name in ("small", size)
        ]
        command = [sys.executable, "-c", _PYTHON_SCRIPT, json.dumps(calls)]
        variables = os.environ | {"PYTHONPATH": str(self.source)}
        return float(subprocess.check_output(command, env=variables))


def _format_row(current: dict[str, float], released: dict[str, float]) -> str:
    cells = []
    for column in _COMPARED_COLUMNS:
        new, old = current.get(column), released.get(column)
        cells += [new, old, old / new if old and new else None]
    cells += map(current.get, _OTHER_COLUMNS)
    return "".join(f"{'' if c is None else f'{c:.{0 if c > 99 else 2}f}':>10}" for c in cells)


def main(
    *names: str,
    size: tuple[str, ...] = tuple(SIZES),
    released: Path | None = None,
    seed: int = 0,
    repeats: int = 3,
    python: bool = True,
    cold: bool = True,
    interrupt: bool = True,
    directory: Path | None = None,
) -> None:
    """Time the jobs in `names` (default: all). Times are CPU seconds, except wall and Ctrl-C.

    Parameters
    ----------
    size
        The input sizes: small, usual or large (repeatable).
    released
        A checkout of another version, to time on the same inputs.
    seed
        The seed of the synthetic inputs.
    repeats
        The number of runs of a short command, of which the fastest is reported.
    python
        Also time the Python call.
    cold
        Also time the compilation of a first run, on the small input.
    interrupt
        Also time the exit after Ctrl-C, for commands that take over 4 s.
    directory
        Where to keep the inputs and the trained models.
    """
    if unknown := set(names) - set(JOBS):
        raise SystemExit(f"names must be among {', '.join(JOBS)}, got {', '.join(unknown)}")

    def measure_job(checkout: Checkout, name: str, size_name: str) -> dict[str, float]:
        row = checkout.measure_command(name, size_name, repeats)
        if python and JOBS[name].call:
            row["Python"] = checkout.measure_call(name, size_name)
        if cold and size_name == "small":
            row["compiling"] = checkout.measure_compilation(name, size_name)
        if interrupt and checkout is current and row["wall"] > _REPEAT_THRESHOLD_SECONDS:
            row["Ctrl-C"] = checkout.measure_interrupt(name, size_name, row["wall"])
        return row

    with tempfile.TemporaryDirectory() as temporary_directory:
        root = (directory or Path(temporary_directory)).resolve()
        current = Checkout(Path(inducta.__file__).parents[1], root / "current")
        baseline = released and Checkout(released.resolve() / "src", root / "released")
        for size_name in {"small", *size}:
            prepare_inputs(root / "inputs" / size_name, size_name, seed)
        for checkout in filter(None, [current, baseline]):
            shutil.copytree(root / "inputs", checkout.root, dirs_exist_ok=True)
        headings = [text for column in _COMPARED_COLUMNS for text in (column, "released", "ratio")]
        print(" " * 21 + "".join(f"{text:>10}" for text in [*headings, *_OTHER_COLUMNS]))
        for name in names or JOBS:
            current.run_job(name, "small")  # fills the kernel cache
            rival = baseline
            try:
                rival and rival.run_job(name, "small")
            except CommandError:  # that version lacks the command
                rival = None
            for size_name in size:
                rows = [measure_job(c, name, size_name) if c else {} for c in (current, rival)]
                print(f"{name:15}{size_name:6}{_format_row(*rows)}", flush=True)
