import pytest
from data.workbook import write_workbook

from inducta.core.errors import InductaError
from inducta.data.spreadsheets.reader import read_sheet


def get_all_cells(sheet):
    return [row.cells for row in (sheet.header, *sheet.rows)]


@pytest.mark.parametrize("headings", [(), ["NAME"]])
@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ('name,size\ncat,"0,5"\nNA,2\n', ","),
        ("name;size\r\ncat;0,5\r\nNA;2\r\n", ";"),
        ("name\tsize\ncat\t0,5\nNA\t2", "\t"),
        ("sep=|\nname|size\ncat|0,5\nNA|2\n", "|"),
        ("Pets;;;\n;;;\n;name;;size\n;cat;;0,5\n\n;NA;;2\n;;;\n", ";"),
        ('\ufeff"name", "size" \n"cat", "0,5"\n"NA", "2"\n', ","),
    ],
)
def test_read_sheet_detects_dialect(file_factory, text, separator, headings):
    sheet = read_sheet(file_factory(text), expected_headings=headings)
    assert get_all_cells(sheet) == [("name", "size"), ("cat", "0,5"), ("NA", "2")]
    assert sheet.separator == separator


def test_read_sheet_keeps_line_numbers_and_reports_titles(file_factory):
    sheet = read_sheet(file_factory('Survey\n\nid,Said Aloud,age\n1,"two\nlines",3\n2,one\n'))
    assert [row.line for row in (sheet.header, *sheet.rows)] == [3, 4, 6]
    assert sheet.rows[1].cells == ("2", "one", "")
    assert sheet.skipped == ("line 1, above the header",)
    assert sheet.require_column("text", "said_aloud") == 1


def test_read_sheet_accepts_empty_header_corner(file_factory):
    assert read_sheet(file_factory(",size\ncat,1\ndog,2\n")).header.cells == ("", "size")


def test_read_sheet_keeps_commas_in_single_column(file_factory):
    sheet = read_sheet(file_factory('text\nwell, yes\n"no, never"\n'), expected_headings=["text"])
    assert get_all_cells(sheet) == [("text",), ("well, yes",), ("no, never",)]


def test_read_sheet_keeps_quotes_in_plain_tsv(file_factory):
    sheet = read_sheet(
        file_factory('id\ttext\n1\t"no" she said\n2\t"open\n'), expected_headings=["text"]
    )
    assert [row.cells[1] for row in sheet.rows] == ['"no" she said', '"open']


def test_read_sheet_selects_worksheet_by_heading(tmp_path):
    rows = [["Pets"], [], [None, "name", "size"], [None, "cat", 3], [None, "NA", 0.5]]
    path = write_workbook(tmp_path / "pets.xlsx", about=[["Notes"]], pets=rows)
    sheet = read_sheet(path, expected_headings=["size"])
    assert get_all_cells(sheet) == [("name", "size"), ("cat", "3"), ("NA", "0.5")]
    assert sheet.rows[0].line == 4
    assert sheet.skipped == ("the sheet 'about'", "line 1, above the header")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,text\n1,yes\n2,well, no\n", "line 3: this row has 3 cells"),
        ('id,text\n1,"yes\n2,no\n', "line 2: this row cannot be split"),
        ("id,said\n1,yes\n", "no column 'text'. The headings are 'id', 'said'"),
        ("text,Text\na,b\n", "2 columns have the heading 'text'"),
        ("\n,,\n", "empty"),
        pytest.param(f"id\ttext\n1\t{'a' * 131_073}\n", "line 2: .*field limit", id="long cell"),
    ],
)
def test_read_sheet_rejects_invalid_table(file_factory, text, message):
    with pytest.raises(InductaError, match=message):
        read_sheet(file_factory(text), expected_headings=["text"]).require_column("text")
