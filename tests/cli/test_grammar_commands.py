import math
import re
import subprocess
import sys

import pytest
from pytest import approx

import inducta


@pytest.fixture
def input_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.cfg").write_text("S -> S S | 'a'\n")
    (tmp_path / "c.txt").write_text("a a a\nb\na\n")
    (tmp_path / "nested.txt").write_text(
        "".join(f"{'<b> ' * n}{'$x$ ' * n}\t{2 ** (7 - n)}\n" for n in range(1, 8))
    )
    (tmp_path / "nested.cfg").write_text("S -> '<b>' S '$x$' | '<b>' '$x$'\n")
    return tmp_path


def test_parse_prints_trees_counts_and_samples(input_directory, inducta_cli):
    run = inducta_cli("parse", "g.cfg", "c.txt")
    assert run.out.split("\n")[1:] == ["", "(S a)", ""]
    assert "No parse for 1 of 3 sentences. Unknown words: b" in run.err
    rows = inducta_cli("parse", "g.cfg", "c.txt", "--count-parses", "--json").json["sentences"]
    assert [row["parses"] for row in rows] == [2, 0, 1]
    assert [row["log_prob"] for row in rows] == [
        approx(math.log(2 / 32)),
        None,
        approx(math.log(0.5)),
    ]
    assert inducta_cli("parse", "g.cfg", "c.txt", "--best", 5).out.count("\t(S") == 3
    assert inducta_cli("parse", "g.cfg", "c.txt", "--sample", 4).out.count("\n(S") == 7


def test_generate_samples_from_fitted_grammar(input_directory, inducta_cli):
    result = inducta_cli("fit", "g.cfg", "c.txt", "--iterations", 3, "-o", "f.lt", "--json").json
    assert (result["iterations"], result["unparsed"]) == (3, 1)
    assert result["log_likelihood"] == approx(math.log(2 * (1 / 3) ** 2 * (2 / 3) ** 4))
    lines = inducta_cli("generate", "f.lt", "-n", 7).out.splitlines()
    assert lines == [" ".join(words) for words in inducta.load("f.lt").sample(7)]


def test_fit_extracts_grammar_from_trees(input_directory, inducta_cli):
    inducta_cli("generate", "nested.cfg", "-n", 50, "--trees", "-o", "trees.txt")
    extracted = inducta.Grammar.from_text(inducta_cli("fit", "trees.txt").out)
    assert {rule.rhs for rule in extracted.rules} == {
        rule.rhs for rule in inducta.load("nested.cfg").rules
    }


def test_compare_writes_json_grammars_and_report(input_directory, inducta_cli):
    options = ["--grammar", "nested.cfg", "--count", "tokens", "--effort", "quick", "--by", "age"]
    options += ["--test", "nested.txt", "-o", "saved", "--report", "page.html"]
    result = inducta_cli("compare", "nested.txt", *options, "--json").json
    assert (result["winner"], result["decided"], result["count"]) == (
        "context-free",
        True,
        "tokens",
    )
    for entry in result["grammars"]:
        assert entry["log_posterior"] == approx(entry["log_prior"] + entry["log_likelihood"])
        assert entry["coverage"] == 1
    assert len(list((input_directory / "saved").iterdir())) == len(result["grammars"]) > 6
    assert inducta.load("saved/context-free.pcfg").parse("<b> " * 9 + "$x$ " * 9)
    page = (input_directory / "page.html").read_text()
    assert "A context-free model explains this corpus best." in page
    assert page.count("<svg") > 5 and "<bdi>&lt;b&gt;</bdi>" in page and "<b> $x$" not in page
    assert not re.search(r'(src|href)="(?!#|data:)', page)


def test_compare_prints_winner(input_directory, inducta_cli):
    out = inducta_cli("compare", "nested.txt", "--grammar", "nested.cfg", "--no-search").out
    assert "(no search) between context-free" in out and "No family was searched" in out


def test_compare_tabulates_corpora_and_seeds(input_directory, inducta_cli):
    options = ["--seeds", "2", "--no-search", "-o", "runs", "--report", "page.html", "--json"]
    rows = inducta_cli("compare", "nested.txt", "example:english", *options).json["rows"]
    assert [(row["corpus"], row["seed"]) for row in rows[1:3]] == [
        ("nested.txt", 1),
        ("example:english", 0),
    ]
    assert len((input_directory / "runs" / "comparisons.csv").read_text().splitlines()) == 5
    assert (input_directory / "page.html").read_text().count("<svg") == 1


def test_induce_recovers_grammar_and_writes_report(input_directory, inducta_cli):
    run = inducta_cli("induce", "nested.txt", "-o", "induced.pcfg", "--report", "page.html")
    for grammar in inducta.Grammar.from_text(run.out), inducta.load("induced.pcfg"):
        assert {rule.rhs for rule in grammar.rules} == {
            rule.rhs for rule in inducta.load("nested.cfg").rules
        }
    assert "Description length by rule" in (input_directory / "page.html").read_text()
    arguments = ["induce", "nested.txt", "--grammar", "induced.pcfg", "--search", "none"]
    result = inducta_cli(*arguments, "--json").json
    assert f"{result['grammar_bits']:.2f} bits and the data {result['data_bits']:.2f}" in run.err
    assert "Grammar bits" in inducta_cli(*arguments, "--bits").out
    assert "'<unk>'" in inducta_cli(*arguments, "--smooth", 0.01).out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("parse absent.cfg c.txt", "absent.cfg: cannot be read"),
        ("parse c.txt g.cfg", "c.txt, line 1: expected a symbol"),
        ("fit g.cfg c.txt -o g.cfg", "also an input"),
        ("compare c.txt -o c.txt", "got a file"),
        ("compare c.txt --report absent/page.html", "does not exist"),
        ("compare example:child-speach", 'closest match is "child-speech"'),
        ("generate g.cfg -n -1", "at least 0"),
        ("induce c.txt --smooth 2", "probability below 1"),
    ],
)
def test_invalid_input_prints_one_message_with_status_2(
    input_directory, inducta_cli, command, message
):
    run = inducta_cli(*command.split())
    assert (run.status, run.out) == (2, "")
    assert message in run.err and run.err.count("\n") == 1


def test_help_does_not_import_numpy():
    program = (
        "from inducta.cli import run; run(['--help']); import sys; sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0
