import io
import os
import re

import pytest

from inducta.adaptor.pycfg_output import encode_verbatim
from inducta.cli.pycfg import run

GRAMMAR = "1 1 S --> Word\n1 1 S --> Word S\nWord --> P P\n1 1 P --> a\n1 1 P --> (\n"


@pytest.fixture
def run_pycfg(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def run_command(flags, sentences="a ( a (\na (\n", grammar=GRAMMAR):
        (tmp_path / "g.lt").write_bytes(encode_verbatim(grammar))
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(encode_verbatim(sentences))))
        return run([*flags.split(), "g.lt"]), *capfd.readouterr()

    return run_command


def test_pycfg_writes_parses_grammar_and_trace(run_pycfg, tmp_path):
    status, *_ = run_pycfg("-r 1 -n 5 -x 2 -N 2 -D -E -R -1 -a 0 -b 1e-9 -A A -G G -F F -X cat>X")
    word = r"(Word#3 (P a) (P \())"
    sample = f"(S {word} (S {word}))\n(S {word})\n\n"
    assert status == 0 and (tmp_path / "A").read_text() == sample * 2
    assert (tmp_path / "X").read_text().count("\n\n") == 4
    assert (tmp_path / "G").read_text().splitlines() == [
        *("3\tS --> Word", "2\tS --> Word S", "2\tWord --> P P", word),
        *("2\tP --> a", "2\tP --> \\("),
    ]
    trace = (tmp_path / "F").read_text().splitlines()
    assert trace[1] == "# 6 tokens in 2 sentences"
    assert [row.split("\t")[0] for row in trace[4:]] == ["0", "2", "4", "5"]
    # S's rules give 1/12 and P's 1/6, and the seating has probability near 1.
    assert float(trace[-1].split("\t")[4]) == pytest.approx(4.27667)


def test_pycfg_pipes_test_sentences_as_compact_trees(run_pycfg, tmp_path):
    (tmp_path / "test").write_text("a a ( a\n")
    _, out, _ = run_pycfg("-n 2 -C -P -e 1 -f 1 -g 10 -h 0.1 -T 2 -m 2 -u test -U cat -F F")
    assert out == "(Word a a) (Word \\( a)\n\n" * 3
    assert re.search(r"\t0\.1 Word \d 3 \S+ \S+\n$", (tmp_path / "F").read_text())


def test_pycfg_samples_exact_posterior(run_pycfg, tmp_path):
    grammar = "1 1 S --> Word\n1 1 S --> Word Word\nWord --> a\nWord --> a a\n"
    run_pycfg("-r 1 -a 0 -b 1 -n 6000 -N 6000 -x 6000 -C -A A", "a a\n", grammar)
    assert (tmp_path / "A").read_text().count("(Word a) (Word a)") / 6000 == pytest.approx(
        3 / 7, abs=0.04
    )


def read_trace(directory):
    return [row.split("\t") for row in (directory / "F").read_text().splitlines()[4:]]


@pytest.mark.parametrize(
    ("flags", "expected_resampled"),
    [
        ("-e 2 -f 2", (False, False)),
        ("-e 2 -f 2 -g 10", (False, False)),
        ("-e 2 -g 10 -h 1", (False, True)),
        ("-e 2 -f 2 -g 10 -h 1", (True, True)),
    ],
)
def test_pycfg_resamples_adaptors_like_py_cfg(run_pycfg, monkeypatch, flags, expected_resampled):
    history = []

    def record_adaptor(chain, *_):
        (word,) = chain.sampler.state.symbols[chain.sampler.parser.compiled.adapted]
        history.append((word["discount"] != 0.1, word["concentration"] != 1000))
        return ""

    monkeypatch.setattr("inducta.adaptor.pycfg_output.format_trace_line", record_adaptor)
    run_pycfg(f"-r 1 -n 3 {flags}")
    assert history == [(False, False)] * 3 + [expected_resampled]


def test_pycfg_anneals_default_discount(run_pycfg, tmp_path):
    run_pycfg("-n 6 -e -4 -f -2 -g 1 -h 1 -F F")
    parameters = [row[-1].split() for row in read_trace(tmp_path)]
    expected = ["0.999", "0.999", "0.9375", "0.75", "0.4375", "0", "0"]
    assert [row[0] for row in parameters] == [row[4] for row in parameters] == expected


@pytest.mark.parametrize(
    "flags",
    [
        "-H 1 -I 1",
        "-H1 -I -D",
        "-r -7 -R -3 -m -1 -d -1",
        "-n 3.0 -x 2.0",
        "-T 1e9 -t 0.001 -Z 0 -z 2",
        "-e -5 -f 1 -g -1 -h 0",
        "-U cat -V cat",
        "-a 1 -b 0",
        "-s 0",
    ],
)
def test_pycfg_accepts_values_of_py_cfg(run_pycfg, tmp_path, flags):
    assert run_pycfg(f"-n 3 -A A {flags}")[0] == 0
    assert (tmp_path / "A").read_text().count("(P a)") == 3


@pytest.mark.parametrize("flags", ["", "-S"])
def test_pycfg_parses_all_sentences_but_trains_on_fraction(run_pycfg, tmp_path, flags):
    lengths = range(1, 9)
    run_pycfg(f"-r 3 -n 2 -s 0.3 {flags} -A A -F F", "".join("a a " * n + "\n" for n in lengths))
    trees = (tmp_path / "A").read_text().splitlines()
    assert [tree.count("Word") for tree in trees] == [*lengths, 0]
    size = (tmp_path / "F").read_text().splitlines()[1]
    assert size.endswith("in 2 sentences") and size.startswith("# 6 tokens") == (not flags)


def test_pycfg_prints_segmentations_for_wordseg(run_pycfg, tmp_path):
    (tmp_path / "test").write_text("a a ( a\na (\n")
    flags = "-E -d 0 -a 0.0001 -b 10000 -e 1 -f 1 -g 100 -h 0.01 -R -1 -P -x 1000 -u test -c Word"
    assert run_pycfg(flags) == (0, " aa (a\n a(\n\n" * 3, "")


def test_pycfg_preserves_bytes_of_symbols(run_pycfg, tmp_path):
    symbols = ["e\u0301", "\xe9", "\udce9", "\xa0", "x\u3000y", "\\", "\\\\"]
    grammar = "1 1 S --> P S\n1 1 S --> P\n" + "".join(f"P -->{symbol}\n" for symbol in symbols)
    run_pycfg("-n 1 -C -A A", " ".join(symbols), grammar)
    expected = " ".join(f"(P {symbol})" for symbol in symbols).replace("\\", "\\\\")
    assert (tmp_path / "A").read_bytes() == encode_verbatim(f"{expected}\n\n")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_pycfg_writes_other_outputs_after_one_fails(run_pycfg, tmp_path):
    status, _, err = run_pycfg("-n 3 -F /dev/full -A A -G G")
    assert (status, err.count("No space left")) == (2, 1)
    assert "Word" in (tmp_path / "A").read_text() and "Word" in (tmp_path / "G").read_text()


@pytest.mark.parametrize(
    ("flags", "sentences", "message"),
    [
        ("-Q", "a a", "the flag -Q is not supported"),
        ("-s 2", "a a", "-s must be from 0 to 1"),
        ("-c Wort", "a a", 'The closest match is "Word"'),
        ("-n many", "a a", "-n must be an integer"),
        ("-A g.lt", "a a", "also an input"),
        ("", "a a\nb", "line 2: 'b' is not a terminal"),
        ("", "a a\n\na", "line 3: the grammar cannot derive"),
    ],
)
def test_pycfg_rejects_invalid_input(run_pycfg, flags, sentences, message):
    status, _, err = run_pycfg(flags, sentences)
    assert status == 2 and message in err
