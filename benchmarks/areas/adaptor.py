"""Adaptor grammars compared with py-cfg and Morfessor."""

import gzip
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Literal

from areas import DATA_DIRECTORY, print_timing_row

Part = Literal[
    "sweeps", "commands", "scaling", "brent", "scripts", "morphs", "short-lists", "morfessor"
]

PYCFG_FLAGS = "-r 1 -D -E -R -1 -e 1 -f 1 -g 100 -h 0.01"
BRENT_VOWELS = "#%&()*3679AEILMOQRUaeiou~"
GRAMMARS = ("unigram", "colloc", "colloc3-syllable", "centre-recursive")
CENTER_RULES = "1 1 Words --> Word Words Word\n1 1 Words --> Word Word"
LANGUAGES = {
    "Czech": ("ces.word.test.gold.tsv", "ces.word.train.tsv"),
    "English": ("eng.word.dev.tsv",),
    "Hungarian": ("hun.word.dev.tsv",),
}
COMMAND_SIZES = 2000, 30_000
CORRECTION_COUNT = 50
EXTRA_LINE_COUNT = 20
INDUCTA = (sys.executable, "-c", "from inducta.cli import main; main()")


def main(
    *parts: Part,
    pycfg: Path | None = None,
    morfessor: Path | None = None,
    released: Path | None = None,
    only: str | None = None,
    effort: str = "normal",
    seed: int = 0,
    data: Path = DATA_DIRECTORY,
) -> None:
    """Time the sampler, and score the built-in models.

    Parameters
    ----------
    parts
        The measurements to take; by default, all.
    pycfg
        The path of the py-cfg program.
    morfessor
        The directory in which Morfessor is installed.
    released
        The `src` directory of another version, to time its commands too.
    only
        Measure only this grammar, model, language or command, such as `segment 2000`.
    effort
        Passed to `segment` and `morphs`.
    """
    with tempfile.TemporaryDirectory() as name:
        benchmark = Benchmark(data, Path(name), pycfg, morfessor, released, only, effort, seed)
        for part in parts or Part.__args__:
            getattr(benchmark, f"measure_{part.replace('-', '_')}")()


def run_process(
    command: Sequence[object], stdin: Path | None = None
) -> tuple[str, float, float, float]:
    """Run `command`, and return its output, wall and CPU seconds, and peak megabytes."""
    start = time.perf_counter()
    with open(stdin or os.devnull) as source, tempfile.TemporaryFile("w+", encoding="utf-8") as out:
        process = subprocess.Popen([*map(str, command)], stdin=source, stdout=out)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{command} failed")
        out.seek(0)
        return (
            out.read(),
            time.perf_counter() - start,
            usage.ru_utime + usage.ru_stime,
            usage.ru_maxrss / 1024,
        )


def measure_sweep_seconds(
    grammar: Path, lines: Sequence[str], warmup_count: int, timed_count: int
) -> float:
    """Return the CPU seconds per sweep with the moves of PYCFG_FLAGS, after warm-up sweeps."""
    import numpy as np

    from inducta.adaptor.compiled_grammar import CompiledGrammar
    from inducta.adaptor.grammar import AdaptorGrammar
    from inducta.adaptor.inference.chain import Chain, ChainConfig
    from inducta.adaptor.inference.proposals.parser import Parser
    from inducta.adaptor.inference.sampler import Sampler, Tables
    from inducta.core.ragged_array import RaggedArray

    compiled, rng = CompiledGrammar(AdaptorGrammar.load(grammar)), np.random.default_rng(1)
    encoded = RaggedArray.from_sequences([compiled.encode(line) for line in lines])
    chain = Chain(
        Sampler(Parser(compiled), encoded, Tables.from_prior(compiled), rng),
        ChainConfig(10**6),
        rng,
    )
    for _ in range(1 + warmup_count):
        chain.finish_sweep()
    start = time.process_time()
    for _ in range(timed_count):
        chain.finish_sweep()
    return (time.process_time() - start) / timed_count


class Benchmark:
    """One `measure_` method for each `Part`."""

    def __init__(self, data, directory, pycfg, morfessor, released, only, effort, seed):
        self.data, self.directory, self.pycfg, self.morfessor_directory = (
            data,
            directory,
            pycfg,
            morfessor,
        )
        self.released = released
        self.only, self.effort, self.seed = only, effort, seed
        self.options = "--effort", effort, "--seed", seed
        self.brent_file = data / "segmentation" / "br-phono.txt"
        self.phonemes = self.brent_file.read_text().replace(" ", "").split()

    def select_names(self, names):
        return [name for name in names if self.only in (None, name)]

    def write_lines(self, name: str, lines) -> Path:
        (self.directory / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return self.directory / name

    def prepare_grammar(self, name: str) -> Path:
        if name != "centre-recursive":
            return self.data / "benchmarks" / f"brent-{name}.lt"
        unigram = self.prepare_grammar("unigram").read_text()
        return self.write_lines(
            "centre.lt", [unigram.replace("1 1 Words --> Word Words", CENTER_RULES)]
        )

    def measure_sweeps(self) -> None:
        """Compare CPU time over the same sweeps. py-cfg's time is read from its trace."""
        corpus = self.write_lines("brent.yld", map(" ".join, self.phonemes))
        for name in self.select_names(GRAMMARS):
            grammar, peer_seconds = self.prepare_grammar(name), None
            short, long = (4, 8) if "syllable" in name else (10, 20)
            before = measure_sweep_seconds(grammar, self.phonemes, short, long - short)
            if self.pycfg:
                trace = self.directory / "trace"
                flags = [*PYCFG_FLAGS.split(), "-n", long, "-x", short, "-F", trace]
                run_process([self.pycfg, *flags, grammar], corpus)
                *_, first_row, last_row = (
                    row.split("\t") for row in trace.read_text().splitlines()
                )
                peer_seconds = (float(last_row[2]) - float(first_row[2])) / (long - short)
            after = measure_sweep_seconds(grammar, self.phonemes, short, long - short)
            job = f"{name}, sweeps {short + 1} to {long}, CPU"
            print_timing_row(job, (before + after) / 2, "py-cfg", peer_seconds)

    def read_speech(self, line_count: int) -> list[str]:
        """Return child-directed English in lowercase letters. No weights were fitted to it."""
        with gzip.open(self.data / "evaluation" / "aochildes.txt.gz", "rt") as file:
            lines = (" ".join(re.sub("[^a-z ]", "", line).split()) for line in file)
            return list(islice(filter(None, lines), line_count))

    def prepare_commands(self, size: int) -> dict:
        """Return each command's arguments for `size` lines or words, and a scorer of its output."""
        from inducta import score_morphs, score_segmentation
        from inducta.adaptor.segmentation.builtin_grammars import format_grammar

        speech = self.read_speech(size)
        letters = [line.replace(" ", "") for line in speech]
        grammar = self.write_lines("colloc.lt", [format_grammar("colloc", "".join(letters))])
        gold = self.read_analyses(LANGUAGES["Czech"][0]) | self.read_analyses(LANGUAGES["Czech"][1])
        words = random.Random(self.seed).sample(list(gold), size)
        known = [f"{word}\t{' '.join(gold[word])}" for word in words[: 2 * CORRECTION_COUNT]]

        def score_lines(lines):
            return score_segmentation(lines, speech).token.f

        def score_trees(trees):
            return score_lines(
                [
                    re.sub(r"\(\w+ |[ )]", "", t.replace("(Word ", "|")).replace("|", " ")
                    for t in trees
                ]
            )

        def score_words(rows):
            found = dict(row.split("\t") for row in rows[len(known) :])
            return score_morphs(found, {word: gold[word] for word in found}).boundary.f

        morphs = "morphs", self.write_lines("words.txt", words)
        self.write_lines("first.tsv", known[:CORRECTION_COUNT])
        return {
            "segment": (("segment", self.write_lines("speech.txt", letters)), score_lines),
            "adapt": (
                ("adapt", grammar, self.write_lines("letters.txt", map(" ".join, letters))),
                score_trees,
            ),
            "morphs": (morphs, score_words),
            "rerun": ((*morphs, "--known", self.write_lines("second.tsv", known)), score_words),
        }

    def measure_commands(self) -> None:
        """Time default runs on one core. A rerun adds corrections to those of a saved model."""
        options, model = (*self.options, "--jobs", 1), self.directory / "first.inducta"
        for size in COMMAND_SIZES:
            for name, (arguments, score) in self.prepare_commands(size).items():
                if self.only not in (None, name, f"{name} {size}"):
                    continue
                commands = {"Inducta": [*INDUCTA, *arguments, *options]}
                if self.released:
                    commands["released"] = [
                        "env",
                        f"PYTHONPATH={self.released}",
                        *commands["Inducta"],
                    ]
                if name == "rerun":
                    first = *arguments[:-1], self.directory / "first.tsv", "--save", model
                    run_process([*INDUCTA, *first, *options])
                    commands["Inducta"] += "--model", model
                for version, command in commands.items():
                    out, _, cpu, memory = run_process(command)
                    summary = f"{cpu:.1f} s CPU, {memory:.0f} MB, F {score(out.splitlines()):.3f}"
                    print(f"{name}, {size:,}, {version}: {summary}", flush=True)

    def measure_scaling(self) -> None:
        """Run `segment` on some text and on ten times as much: more of it, or mostly copies."""
        brent, speech = self.brent_file.read_text().splitlines(), self.read_speech(30_000)
        copies = brent[:-EXTRA_LINE_COUNT] * 10 + brent[-EXTRA_LINE_COUNT:]
        corpora = {"speech": (speech[:3000], speech), "copies": (brent[:-EXTRA_LINE_COUNT], copies)}
        for name in self.select_names(corpora):
            for lines in corpora[name]:
                self.measure_segment(f"{name}, {len(lines):,}", self.write_lines("text.txt", lines))

    def measure_segment(self, title: str, file: Path, *options: object) -> None:
        from inducta.evaluation.segmentation import score_segmentation

        out, wall, cpu, memory = run_process([*INDUCTA, "segment", file, *self.options, *options])
        scores = score_segmentation(out.splitlines(), file.read_text("utf-8").splitlines())
        summary = f"token F {scores.token.f:.3f}, boundary F {scores.boundary.f:.3f}"
        print(
            f"{title:18} {summary}, {wall:.0f} s wall, {cpu:.0f} s CPU, {memory:.0f} MB", flush=True
        )

    def measure_brent(self) -> None:
        for model in self.select_names(
            ["unigram", "colloc", "colloc3-syllable", "function-words", "auto"]
        ):
            vowels = ["--vowels", BRENT_VOWELS] if "syllable" in model else []
            self.measure_segment(model, self.brent_file, "--model", model, *vowels)

    def measure_scripts(self) -> None:
        for name in self.select_names(["zh-gsdsimp", "ja-gsd", "br-text"]):
            self.measure_segment(name, self.data / "segmentation" / f"{name}.txt")

    def read_analyses(self, file: str) -> dict[str, list[str]]:
        rows = (
            line.split("\t")
            for line in (self.data / "morphology" / file).read_text("utf-8").splitlines()
        )
        return {word: morphs.split(" @@") for word, morphs, *_ in rows if " " not in word}

    def iter_languages(self):
        """Yield each language, all its words, and the gold analyses in its first file."""
        for language in self.select_names(LANGUAGES):
            files = [self.read_analyses(file) for file in LANGUAGES[language]]
            yield (
                language,
                list(dict.fromkeys(word for analyses in files for word in analyses)),
                files[0],
            )

    def measure_morphs(self) -> None:
        for language, words, gold in self.iter_languages():
            out, wall, cpu, memory = run_process(
                [*INDUCTA, "morphs", self.write_lines("words.txt", words), *self.options]
            )
            score = format_boundary_f(dict(line.split("\t") for line in out.splitlines()), gold)
            timing = f"{wall:.0f} s wall, {cpu:.0f} s CPU, {memory:.0f} MB"
            print(f"{language}, {len(words):,} words: F {score}, {timing}", flush=True)

    def measure_morfessor(self) -> None:
        for language, words, gold in self.iter_languages():
            print(
                f"{language}, {len(words):,} words: {self.score_morfessor(words, gold)}", flush=True
            )

    def measure_short_lists(self) -> None:
        """Score short word lists, with affixes and known analyses from 1,000 other words."""
        from inducta.adaptor.segmentation.morphemes import morphs

        for language in self.select_names(LANGUAGES):
            gold = self.read_analyses(LANGUAGES[language][-1])
            order = random.Random(self.seed).sample(list(gold), 4000)
            others = {w: gold[w] for w in order[3000:] if "".join(gold[w]) == w and all(gold[w])}
            conditions = {
                "alone": {},
                "20 seeds": {"affixes": find_frequent_affixes(others.values(), 20)},
                "200 known": {"known": dict(list(others.items())[:200])},
            }
            for size in 500, 3000:
                scores = []
                for name, options in conditions.items():
                    result = morphs(order[:size], seed=self.seed, effort=self.effort, **options)
                    predicted = {word: analysis.morphs for word, analysis in result.words.items()}
                    scores.append(f"{name} {format_boundary_f(predicted, gold)}")
                peer_score = self.score_morfessor(order[:size], gold)
                print(f"{language}, {size}: {', '.join(scores)}; {peer_score}", flush=True)

    def score_morfessor(self, words: Sequence[str], gold) -> str:
        if not self.morfessor_directory:
            return "Morfessor: peer not given"
        sys.path.append(str(self.morfessor_directory))
        import morfessor

        morfessor.utils.show_progress_bar = False
        random.seed(self.seed)
        start, model = time.process_time(), morfessor.BaselineModel()
        model.load_data([(1, word) for word in words])
        model.train_batch()
        seconds = time.process_time() - start
        predicted = {word: model.segment(word) for word in words}
        return f"Morfessor F {format_boundary_f(predicted, gold)}, {seconds:.0f} s CPU"


def format_boundary_f(predicted, gold) -> str:
    from inducta.evaluation.segmentation import score_morphs

    score = score_morphs(predicted, gold).boundary
    return f"{score.f:.3f} (P {score.precision:.2f}, R {score.recall:.2f})"


def find_frequent_affixes(analyses, n: int) -> list[str]:
    """Return the `n` most frequent affixes in `analyses`, taking the longest morph as the stem."""
    counts = Counter()
    for morphs in analyses:
        stem = morphs.index(max(morphs, key=len))
        counts.update(
            [f"{morph}-" for morph in morphs[:stem]] + [f"-{morph}" for morph in morphs[stem + 1 :]]
        )
    return [affix for affix, _ in counts.most_common(n)]
