"""`parse`, `score` and `judge` keep the rows of their input, and mark those that they skip."""

import csv
from pathlib import Path

import pytest

import inducta
from inducta.data.aligned_lines import map_sentences
from inducta.grammar.parsing.spans import MAX_TOKENS

OVERLONG = "a " * (MAX_TOKENS + 1)


@pytest.fixture(autouse=True)
def input_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.pcfg").write_text("S -> 'a' S 'b' [0.25] | 'a' 'b' [0.75]\n")
    Path("rows.txt").write_text(f"\na b\n{OVERLONG}\nb a\n\na b\n")


def read_rows(path, *headings):
    with open(path, encoding="utf-8-sig", newline="") as stream:
        return [tuple(row[heading] for heading in headings) for row in csv.DictReader(stream)]


def test_parse_prints_one_line_per_row(inducta_cli):
    run = inducta_cli("parse", "g.pcfg", "rows.txt", "--count-parses")
    assert run.out.splitlines() == ["", "1\t(S a b)", "", "0\t", "", "1\t(S a b)"]
    assert "Row 3 was skipped: a sentence has 1,001 tokens" in run.err
    assert "No parse for 1 of 4 sentences" in run.err


@pytest.mark.parametrize("options", [[], ["--best", 1], ["--sample", 1], ["--incremental", "beam"]])
def test_parse_json_marks_skipped_row(inducta_cli, options):
    rows = inducta_cli("parse", "g.pcfg", "rows.txt", "--json", *options).json["sentences"]
    assert [row["tree"] for row in rows] == [None, "(S a b)", None, None, None, "(S a b)"]
    assert [index for index, row in enumerate(rows) if "error" in row] == [2]


def test_parse_keeps_row_of_malformed_tree(inducta_cli):
    Path("gold.mrg").write_text("(S (A a) (B b)\n(S (A a) (B b))\n")
    assert inducta_cli("parse", "g.pcfg", "gold.mrg").out == "\n(S a b)\n"


def test_score_keeps_line_numbers():
    scores = inducta.score(inducta.load("g.pcfg"), "rows.txt")
    starts = [
        (row["sentence"], row["word"]) for row in scores.rows() if row["position"] in (1, None)
    ]
    assert starts == [(1, None), (2, "a"), (3, None), (4, "b"), (5, None), (6, "a")]
    assert (list(scores.errors), scores.impossible) == ([2], 1)
    assert scores.perplexity == pytest.approx(0.75 ** (-1 / 3))


@pytest.mark.parametrize("frequency", ["0", "4.25"])
def test_score_keeps_sheet_rows_and_columns(inducta_cli, frequency):
    Path("items.csv").write_text(f'note,sentence,freq\n"x\ny",a b,2\nz,,\n,,\nw,a b,{frequency}\n')
    inducta_cli("score", "g.pcfg", "items.csv", "--column", "sentence", "-o", "out.csv")
    rows = read_rows("out.csv", "inducta_sentence", "note", "sentence", "freq")
    assert rows == [
        *[("1", "x\ny", "a b", "2")] * 3,
        ("2", "z", "", ""),
        ("3", "", "", ""),
        *[("4", "w", "a b", frequency)] * 3,
    ]


@pytest.mark.parametrize(
    ("options", "files"),
    [
        (
            ["--good", "good.txt", "--bad", "bad.txt"],
            {"good.txt": f"\n{OVERLONG}\na b\na b", "bad.txt": "b\nb\n\nb a"},
        ),
        (["--pairs", "a.csv"], {"a.csv": f"good,bad\n,b\n{OVERLONG},b\na b,\na b,b a"}),
    ],
)
def test_judge_keeps_item_numbers(inducta_cli, options, files):
    for name, text in files.items():
        Path(name).write_text(text)
    run = inducta_cli("judge", "g.pcfg", *options, "--json", "-o", "out.csv")
    assert run.json["models"][0]["items"] == 1
    assert [row["item"] for row in run.json["skipped"]] == [1, 2, 3]
    assert "Item 3 was skipped: it has no bad sentence" in run.err
    assert read_rows("out.csv", "item", "outcome") == [
        ("1", ""),
        ("2", ""),
        ("3", ""),
        ("4", "right"),
    ]


def test_blank_line_inside_item_does_not_shift_later_items():
    Path("pairs.txt").write_text("b\n\nb a\na b\n")
    assert inducta.read_items("pairs.txt") == [("pairs", ("a b", "b a"))]
    Path("pairs.txt").write_text("b\n\nb a\na b\n\na b\n")
    with pytest.raises(inducta.InductaError, match="line 2: this blank line is inside an item"):
        inducta.read_items("pairs.txt")


def test_map_sentences_raises_error_that_is_independent_of_row():
    def reject_batch(sentences):
        raise inducta.InductaError("width must be at least 1")

    with pytest.raises(inducta.InductaError, match="width"):
        map_sentences(reject_batch, [("a", "b"), ("b", "a")])
