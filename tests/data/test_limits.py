"""Input that exceeds a size limit raises an error that states the limit."""

import struct
import zlib
from pathlib import Path
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import numpy as np
import openpyxl
import pytest
from scipy.io import savemat
from scipy.sparse import csc_array

import inducta
from inducta.cli.entry_point import run_with_error_handling
from inducta.core.errors import InductaError
from inducta.data.corpora.formats import brackets
from inducta.data.spreadsheets import workbooks
from inducta.grammar.formats import lines
from inducta.storage import decompression, file_input, model_archive, text_decoding

load_adaptor_grammar = inducta.AdaptorGrammar.load


@pytest.mark.parametrize(
    ("read", "name", "parts", "message"),
    [
        (inducta.read_corpus, "a.txt", ("a\n", "b ", 2_500_001), "line 2: .* 5,000,000 char"),
        (inducta.read_corpus, "a.mrg", ("(S a)\n", "(S ", 20_001), "line 2: .* 20,000 levels"),
        (inducta.read_structure, "a.nwk", ("", "(", 20_000), "6,000 nodes"),
        (inducta.load, "a.cfg", ("S -> 'a'\n", "|" * 1000 + "\n", 5000), "5,000,000 rules"),
        (inducta.load, "a.cfg", ("S -> ", "'a' ", 10_001), "10,000 children"),
        (inducta.load, "a.lt", ("S --> ", "a ", 10_001), "10,000 children"),
        (load_adaptor_grammar, "a.lt", ("S --> ", "a ", 10_001), "10,000 children"),
        (load_adaptor_grammar, "a.lt", ("1e200 S --> ", "a ", 1), "weight 1e\\+200, out of range"),
        (inducta.read_table, "a.csv", ("a," * 10_000, "\nb,1", 2001), "20,000,000 cells"),
    ],
    ids=range(9),
)
def test_readers_reject_text_over_limit(file_factory, read, name, parts, message):
    prefix, unit, repeat_count = parts
    with pytest.raises(InductaError, match=message):
        read(file_factory(prefix + unit * repeat_count, name))


def write_zip_with_declared_size(path, size, *names):
    """Write a zip whose last member declares `size` bytes, but contains 4,000."""
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, "a b\n" * 1000)
        archive.filelist[-1].file_size = size
    return path


@pytest.mark.parametrize(
    ("read", "members"),
    [
        (inducta.read_corpus, ["a.txt"]),
        (inducta.read_items, ["a.txt", "b.txt"]),
        (inducta.read_table, ["xl/workbook.xml", "xl/worksheets/sheet1.xml"]),
        (inducta.load, ["inducta.json", "arcs.npy"]),
    ],
)
def test_readers_check_declared_archive_size(tmp_path, read, members):
    with pytest.raises(InductaError, match="uncompressed size exceeds"):
        read(write_zip_with_declared_size(tmp_path / "a", 10**9 + 1, *members))


@pytest.mark.parametrize("compressed", [True, False])
def test_model_archive_is_exempt_from_size_limit(tmp_path, monkeypatch, compressed):
    for module in (file_input, decompression, model_archive):
        monkeypatch.setattr(module, "MAX_BYTES", 10_000)
    model = model_archive.SerializedModel("checkpoint", {}, {"state": np.zeros(10_000)})
    model_archive.write_archive(tmp_path / "a", model, compressed=compressed)
    assert model_archive.read_archive(tmp_path / "a").arrays["state"].tolist() == [0] * 10_000
    (tmp_path / "b").write_text("a b\n" * 2501)
    with pytest.raises(InductaError, match="file size exceeds the limit"):
        inducta.read_corpus(tmp_path / "b")


def test_size_limit_ignores_unselected_members(tmp_path):
    assert (
        len(
            inducta.read_corpus(
                write_zip_with_declared_size(tmp_path / "a", 10**10, "a.txt", "a.wav")
            )
        )
        == 1000
    )


def test_read_corpus_rejects_unverifiable_archive_size(tmp_path):
    with pytest.raises(InductaError, match="cannot be decompressed"):
        inducta.read_corpus(write_zip_with_declared_size(tmp_path / "a", 10, "a.txt"))
    with ZipFile(tmp_path / "b", "w", ZIP_BZIP2) as archive:
        archive.writestr("a.txt", "a b\n")
    with pytest.raises(InductaError, match="compression method must be deflate"):
        inducta.read_corpus(tmp_path / "b")


def test_workbook_limit_counts_distant_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["name", "x"])
    book.active["CL1000000"].number_format = "0.0"  # formatting alone is harmless
    book.active["A2"], book.active["B2"], book.active["A3"], book.active["B3"] = "a", 1, "b", 2
    book.save(tmp_path / "a.xlsx")
    assert inducta.read_table(tmp_path / "a.xlsx").entities == ("a", "b")
    book.active["CL1000000"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InductaError, match="1,000,000 rows by 90 columns"):
        inducta.read_table(tmp_path / "a.xlsx")


def test_workbook_limit_counts_repeated_open_document_cells(tmp_path):
    with ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr(
            "content.xml",
            '<table:table><table:table-row table:number-rows-repeated="1000000">'
            '<table:table-cell table:number-columns-repeated="90" office:value-type="float"/>',
        )
    with pytest.raises(InductaError, match="1,000,000 rows by 90 columns"):
        inducta.read_table(tmp_path / "a.ods")


def test_read_table_rejects_matlab_over_limit(tmp_path):
    path = tmp_path / "a.mat"
    savemat(path, {"data": {"R": csc_array((10**5, 10**4))}})
    with pytest.raises(InductaError, match="100,000 rows by 10,000 columns"):
        inducta.read_table(path)
    compressed = zlib.compress(struct.pack("<II", 14, 10**9))
    path.write_bytes(path.read_bytes()[:128] + struct.pack("<II", 15, len(compressed)) + compressed)
    with pytest.raises(InductaError, match="uncompressed size exceeds"):
        inducta.read_table(path)


def test_memory_error_prints_one_line(capsys):
    assert run_with_error_handling("inducta", lambda: np.empty(2**59).size) == 2
    assert capsys.readouterr().err == "inducta: there is not enough memory. Use a smaller input.\n"


def test_limits_page_matches_constants():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text("utf-8")
    for size in (
        decompression.MAX_BYTES,
        decompression.MAX_GZIP_BYTES,
        workbooks.MAX_WORKBOOK_BYTES,
    ):
        assert f"| {size // 10**6:,} MB |" in page
    for count, unit in [
        (text_decoding.MAX_LINE_CHARACTERS, "characters"),
        (brackets.MAX_DEPTH, "levels"),
        (lines.MAX_RULES, "rules"),
        (lines.MAX_CHILDREN, "children"),
        (workbooks.MAX_CELLS, "cells"),
    ]:
        assert f"| {count:,} {unit} |" in page
