"""Parsing and estimation on one core, compared with Johnson's `io` and NLTK."""

import subprocess
from contextlib import suppress
from pathlib import Path

from areas import DATA_DIRECTORY, measure_seconds, print_timing_row


def _time_inside_outside(data: Path, name: str, iterations: int, io: Path | None) -> None:
    import inducta

    grammar, sentences = data / "benchmarks" / name, data / "benchmarks/adam-types.txt"
    limits = ["-m", str(iterations), "-n", str(iterations), "-p", "0"]

    def run_inducta() -> None:
        inducta.fit(inducta.load(grammar), sentences, iterations=iterations)

    def run_peer() -> None:
        subprocess.run([io, *limits, "-g", grammar, sentences], check=True, capture_output=True)

    job = f"{iterations} EM iterations, {name}"
    print_timing_row(
        job, measure_seconds(run_inducta, 10), "io", io and measure_seconds(run_peer, 1)
    )


def main(*, data: Path = DATA_DIRECTORY, io: Path | None = None, nltk: bool = False) -> None:
    """Time inside-outside, Viterbi parsing and parse counting, including setup.

    Parameters
    ----------
    io
        The path of Johnson's inside-outside program.
    nltk
        Time NLTK too.
    """
    from threadpoolctl import threadpool_limits

    import inducta
    from inducta.storage.text_decoding import read_text

    threadpool_limits(1)
    _time_inside_outside(data, "adam-sparse.lt", 50, io)  # mostly reading, and building the forest
    _time_inside_outside(data, "adam-sparse.lt", 200, io)
    _time_inside_outside(data, "adam-dense.lt", 5, io)

    adam = inducta.load(data / "benchmarks/adam-sparse.pcfg")
    sentences = list(inducta.read_corpus(data / "benchmarks/adam-types.txt"))
    atis = inducta.load(data / "grammars/atis.cfg")
    lines = read_text(data / "grammars/atis_sentences.txt", "latin-1").splitlines()
    atis_inputs = [line.split()[2:] for line in lines if line[:1].isdigit()]
    viterbi_seconds = count_seconds = None
    if nltk:
        from nltk import CFG, ChartParser, ViterbiParser

        viterbi = ViterbiParser(adam.to_nltk())
        chart = ChartParser(
            CFG.fromstring(read_text(data / "grammars/atis.cfg", "latin-1")), max_time=None
        )

        def count_all_parses() -> None:
            for words in atis_inputs:
                with suppress(ValueError):  # NLTK raises it for an unknown word
                    sum(1 for _ in chart.parse(words))

        viterbi_seconds = measure_seconds(
            lambda: [next(viterbi.parse(words)) for words in sentences], 1
        )
        count_seconds = measure_seconds(count_all_parses, 1)
    print_timing_row(
        "best parses, adam-sparse.pcfg",
        measure_seconds(lambda: adam.parses(sentences)),
        "NLTK",
        viterbi_seconds,
    )
    print_timing_row(
        "parse counts, ATIS",
        measure_seconds(lambda: atis.parse_counts(atis_inputs)),
        "NLTK",
        count_seconds,
    )
