import csv

import openpyxl
import pytest

from inducta import read_corpus
from inducta.cli import run
from inducta.data.spreadsheets.writer import write_sheet
from inducta.data.word_lists import read_words

FORMULAS = ["=1+1", "+A1", "-ka", "@SUM(A1)", "'=1+1", "=", " =1+1", "\t=1+1", "-1+1"]
WORDS = ["<script>", "$x$", "#N/A", "NA", "007", "_x0041_", *FORMULAS]
ROWS = [["word", "bits"], *([word, -1.5] for word in WORDS)]


def test_write_sheet_stores_xlsx_words_as_text(tmp_path):
    write_sheet(tmp_path / "a.xlsx", ROWS)
    _, *rows = openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows()
    assert {(word.data_type, bits.value) for word, bits in rows} == {("s", -1.5)}


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.tsv", "\t")])
def test_write_sheet_escapes_formulas_in_delimited_text(tmp_path, name, delimiter):
    write_sheet(tmp_path / name, ROWS)
    with (tmp_path / name).open(encoding="utf-8-sig", newline="") as text:
        _, *rows = csv.reader(text, delimiter=delimiter)
    expected = [f"'{word}" if word in FORMULAS and word != "=" else word for word in WORDS]
    assert rows == [[word, "-1.5"] for word in expected]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
def test_write_sheet_round_trips_words(tmp_path, name):
    write_sheet(tmp_path / name, ROWS)
    assert read_words(tmp_path / name).entries == tuple(word.strip() for word in WORDS)


@pytest.mark.parametrize("counts", [[], ["--counts"]])
@pytest.mark.parametrize("name", ["b.csv", "b.tsv", "b.xlsx"])
def test_corpus_sheet_output_escapes_formulas_and_round_trips(file_factory, tmp_path, name, counts):
    source, path = file_factory('=1+1 b\n-ka , "c"\n"=2"\n=1+1 b\n'), tmp_path / name
    assert run(["corpus", str(source), *counts, "-o", str(path)]) == 0
    if name == "b.xlsx":
        assert openpyxl.load_workbook(path).active["A2"].data_type == "s"
    else:
        assert path.read_text("utf-8").count("=1+1") == path.read_text("utf-8").count("'=1+1")
    column = None if name == "b.tsv" else "sentence"
    assert read_corpus(path, column=column).types == read_corpus(source).types


def test_generate_sheet_output_escapes_formulas(file_factory, tmp_path):
    grammar, path = file_factory("S -> '=1+1' 'a,b'", "a.cfg"), tmp_path / "b.csv"
    assert run(["generate", str(grammar), "-n", "1", "-o", str(path)]) == 0
    assert path.read_text("utf-8-sig") == '"\'=1+1 a,b"\n'
