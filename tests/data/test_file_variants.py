"""Every reader returns the same result for variants in encoding, layout and compression."""

import csv
import gzip
import io
import json
import re
from unicodedata import normalize
from zipfile import ZipFile

import openpyxl
import pytest
from data.samples import SAMPLES, as_text
from data.workbook import write_workbook

from inducta import InductaError, read_corpus, read_items, read_table
from inducta.data.morph_analyses import as_affixes
from inducta.data.word_lists import read_words

APPLE_DOUBLE = b"\0\x05\x16\x07\0\x02\0\0Mac OS X        \0\x02"


def build_macos_zip(name, data):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        archive.mkdir("study")
        archive.writestr("study/.DS_Store", b"\0\0\0\x01Bud1")
        archive.writestr(f"study/{name}", data)
        archive.writestr(f"__MACOSX/study/._{name}", APPLE_DOUBLE)
    return buffer.getvalue()


def make_encoder(encoding, bom=""):
    return lambda name, text: (name, (bom + text).encode(encoding))


def make_text_variant(transform):
    return lambda name, text: (name, transform(text).encode())


TEXT_VARIANTS = {
    "crlf": make_text_variant(lambda text: text.replace("\n", "\r\n")),
    "cr": make_text_variant(lambda text: text.replace("\n", "\r")),
    "bom": make_encoder("utf-8-sig"),
    "bom of a joined file": make_text_variant(
        lambda text: "\ufeff" + text.replace("\n", "\n\ufeff", 1)
    ),
    "utf-16": make_encoder("utf-16-le", "\ufeff"),
    "utf-16 big-endian": make_encoder("utf-16-be", "\ufeff"),
    "nfd": make_text_variant(lambda text: normalize("NFD", text)),
    "non-breaking spaces": make_text_variant(lambda text: text.replace(" ", "\xa0")),
    "double spaces": make_text_variant(lambda text: text.replace(" ", "  ")),
    "tabs": make_text_variant(lambda text: text.replace(" ", "\t")),
    "trailing spaces": make_text_variant(lambda text: text.replace("\n", " \n")),
    "trailing tabs": make_text_variant(lambda text: text.replace("\n", "\t\t\n")),
    "blank lines": make_text_variant(
        lambda text: "\n \n" + text.replace("\n", "\n\n", 1) + "\n\t\n\n"
    ),
    "no final newline": make_text_variant(str.rstrip),
    "markdown fence": make_text_variant(lambda text: f"```text\n{text}```\n"),
    "gzip": lambda name, text: (f"{name}.gz", gzip.compress(text.encode())),
    "macos zip": lambda name, text: ("Archive.zip", build_macos_zip(name, text.encode())),
    "accented path": lambda name, text: (normalize("NFD", f"Données été/é {name}"), text.encode()),
    "capital extension": lambda name, text: (name.upper(), text.encode()),
}


def map_cells(transform):
    return lambda rows: [rows[0], *([transform(cell) for cell in row] for row in rows[1:])]


def add_title_rows(rows):
    blank = [""] * len(rows[0])
    return [["Table 1. Results, by item", *blank[1:]], ["May 2024", *blank[1:]], blank, *rows]


def add_empty_columns(rows):
    return [["", row[0], "", *row[1:], "", ""] for row in rows]


def add_total_row(rows):
    columns = list(zip(*rows[1:], strict=True))[1:]
    numeric = [[cell for cell in column if not isinstance(cell, str)] for column in columns]
    return [*rows, ["Total", *(sum(column) if column else "" for column in numeric)]]


def make_boolean_encoder(yes, no):
    """Return a transform that writes the 0/1 columns of a table with `yes` and `no`."""

    def transform(rows):
        binary = [set(column) == {0, 1} for column in zip(*rows[1:], strict=True)]
        encoded_rows = (
            [
                (yes if cell else no) if flag else cell
                for cell, flag in zip(row, binary, strict=True)
            ]
            for row in rows[1:]
        )
        return [rows[0], *encoded_rows]

    return transform


def make_csv_variant(transform=list, **dialect):
    return lambda rows, directory: ("a.csv", as_text(transform(rows), **dialect).encode())


def make_xlsx_variant(transform=list):
    def build_workbook(rows, directory):
        nullable_rows = [[None if cell == "" else cell for cell in row] for row in transform(rows)]
        return "a.xlsx", write_workbook(directory / "book", data=nullable_rows).read_bytes()

    return build_workbook


use_decimal_commas = map_cells(lambda c: str(c).replace(".", ",") if isinstance(c, float) else c)
SHEET_VARIANTS = {
    "semicolons": make_csv_variant(use_decimal_commas, delimiter=";"),
    "quoted decimal commas": make_csv_variant(use_decimal_commas),
    "all quoted": make_csv_variant(quoting=csv.QUOTE_ALL),
    "tsv": lambda rows, directory: ("a.tsv", as_text(rows, "\t").encode()),
    "excel unicode text": lambda rows, directory: (
        "a.txt",
        as_text(rows, "\t").replace("\n", "\r\n").encode("utf-16"),
    ),
    "title rows": make_csv_variant(add_title_rows),
    "bare title": make_csv_variant(lambda rows: [["My data"], [], *rows]),
    "titled tsv": lambda rows, directory: ("a.tsv", as_text(add_title_rows(rows), "\t").encode()),
    "empty rows": make_csv_variant(
        lambda rows: [r for row in rows for r in (row, [""] * len(row))]
    ),
    "empty columns": make_csv_variant(add_empty_columns),
    "header case": make_csv_variant(lambda rows: [[cell.upper() for cell in rows[0]], *rows[1:]]),
    "row numbers": make_csv_variant(lambda rows: [[n or "", *row] for n, row in enumerate(rows)]),
    "remarks": make_csv_variant(
        lambda rows: [[*rows[0], "Remarks"], *([*r, "checked"] for r in rows[1:])]
    ),
    "total row": make_csv_variant(add_total_row),
    "na": make_csv_variant(map_cells(lambda cell: "NA" if cell == "" else cell)),
    "yes/no": make_csv_variant(make_boolean_encoder("Yes", "no")),
    "y/n": make_csv_variant(make_boolean_encoder("Y", "N")),
    "true/false": make_csv_variant(make_boolean_encoder("TRUE", "FALSE")),
    "xlsx": make_xlsx_variant(),
    "xlsx with title": make_xlsx_variant(lambda rows: add_empty_columns(add_title_rows(rows))),
    "xlsx in macos zip": lambda rows, directory: (
        "Archive.zip",
        build_macos_zip(*make_xlsx_variant()(rows, directory)),
    ),
}


def is_applicable(reader, variant):
    """Return whether `variant` changes the sample file of `reader`, but not its meaning."""
    contents = SAMPLES[reader].contents
    is_sheet, text = not isinstance(contents, str), as_text(contents)
    if variant == "tabs":  # where a tab does not separate columns
        has_columns = is_sheet or "\t" in text or reader in ("graphemes", "pair lines")
        return " " in text and not has_columns
    if (reader, variant) == ("graphml", "non-breaking spaces"):  # XML forbids them
        return False
    if variant in TEXT_VARIANTS:
        return " " in text or not re.search("breaking|double", variant)
    if not is_sheet:
        return False
    numbers = {cell for row in contents for cell in row if not isinstance(cell, str)}
    if variant == "na":
        return bool(numbers) and any("" in row for row in contents[1:])
    if variant == "total row":
        return bool(numbers)
    if variant in ("yes/no", "y/n", "true/false"):
        return make_boolean_encoder("y", "n")(contents) != contents
    return variant != "quoted decimal commas" or float in map(type, numbers)


def write_file(directory, name, data):
    (path := directory / name).parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    return path


def write_variant(reader, variant, directory):
    name, contents, *_ = SAMPLES[reader]
    if variant in SHEET_VARIANTS:
        return write_file(directory, *SHEET_VARIANTS[variant](contents, directory))
    return write_file(directory, *TEXT_VARIANTS[variant](name, as_text(contents)))


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.fixture(scope="module")
def baseline_results(directory):
    return {
        reader: read(write_file(directory, name, as_text(contents).encode()))
        for reader, (name, contents, read, _) in SAMPLES.items()
    }


CASES = [(r, f) for r in SAMPLES for f in (*TEXT_VARIANTS, *SHEET_VARIANTS) if is_applicable(r, f)]


@pytest.mark.parametrize("reader", SAMPLES)
def test_reader_parses_baseline_sample(reader, baseline_results):
    assert SAMPLES[reader].expected_substring in str(baseline_results[reader])


@pytest.mark.parametrize(("reader", "variant"), CASES)
def test_reader_result_is_invariant_to_variant(reader, variant, directory, baseline_results):
    assert (
        SAMPLES[reader].read(write_variant(reader, variant, directory)) == baseline_results[reader]
    )


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "the dog’s “café”\n"),
        ("mac_roman", "le bébé est là\nça va très bien à la fenêtre\n"),
        ("cp1250", "děti mají rády zmrzlinu a čokoládu\n"),
        ("cp1254", "ışık bahçede oynuyor\nçocuklar güneş ağaç kız\n"),
        ("cp1251", "мама мыла раму\nкошка спит\n"),
        ("cp1255", "הילד אוכל תפוח\nאמא באה הביתה\n"),
        ("shift_jis", "猫 が 寝 て いる\n子供 は りんご を 食べる\n"),
    ],
)
def test_read_corpus_requires_legacy_encoding(file_factory, sentence_reader, encoding, text):
    path = file_factory(f"ok\n{text}".encode(encoding))
    with pytest.raises(InductaError, match=f"line 2: byte 0x.*--encoding: .*{encoding}"):
        read_corpus(path)
    assert sentence_reader(path, encoding=encoding) == ["ok", *text.splitlines()]


@pytest.mark.parametrize("reader", SAMPLES)
def test_reader_rejects_undeclared_legacy_encoding(reader, directory):
    name, contents, read, _ = SAMPLES[reader]
    with pytest.raises(InductaError, match="--encoding"):
        read(write_file(directory, name, as_text(contents).encode("latin-1")))


@pytest.mark.parametrize(
    ("language", "main_line", "morphology", "tags"),
    [
        ("jpn", "猫 が 寝た", "n|neko=cat ptl:case|ga=NOM v:v|ne-PAST=sleep", "n ptl:case v:v"),
        ("heb", "ha yéled ʔaḳál", "det|ha=the n|yéled&gen:ms v|ʔaḳál&root:ʔkl", "det n v"),
        ("heb", "הילד אכל", "noun|ילד-Masc verb|אכל-Past-S3", "noun verb"),
        ("fra", "l'eau coule", "det|le~noun|eau-Fem verb|couler-Fin-Ind-Pres-S3", "det noun verb"),
    ],
)
def test_prefer_tags_uses_chat_tags_or_words(
    file_factory, sentence_reader, language, main_line, morphology, tags
):
    chat_text = (
        f"@Begin\n@Languages:\t{language}\n@Participants:\tMOT Mother\n*MOT:\t{main_line} .\n"
    )
    assert sentence_reader(
        file_factory(f"{chat_text}%mor:\t{morphology} .\n@End\n"), prefer_tags=True
    ) == [tags]
    assert sentence_reader(file_factory(f"{chat_text}@End\n"), prefer_tags=True) == [main_line]


@pytest.mark.parametrize(
    ("text", "last_entry"),
    [
        ("word,count\na,4\nb,5\ntotal,7", "total"),
        ("word,gloss\na,x\nb,y\ntotal,", "total"),
        ("word,gloss\na,x\nb,y\nSumme,sum", "Summe"),
        ("word\na\nb\nTotal", "Total"),
        ("word,gloss\na,x\nb,y\nTotal,", "b"),
    ],
)
def test_read_words_distinguishes_total_row_from_word(file_factory, text, last_entry):
    assert read_words(file_factory(text, "a.csv")).entries[-1] == last_entry


@pytest.mark.parametrize(
    "text",
    [
        "a b;3\nc;12\n",
        'sentence,count\n"a b",3\nc,12\n',
        "My counts\n\na b\t3\nc\t12\n",
        "# from Adam\n# adults\na b\t3\nc\t12\n",
    ],
)
def test_read_corpus_parses_titled_or_csv_counts(file_factory, text):
    corpus = read_corpus(file_factory(text))
    assert corpus.types == {("a", "b"): 3, ("c",): 12}
    assert corpus.notices


def test_read_items_parses_json_array(file_factory):
    text = json.dumps([{"sentence_good": "a b", "sentence_bad": "b a"}] * 2, indent=1)
    assert read_items(file_factory(text, "x.json")) == [("x", ("a b", "b a"))] * 2


def test_readers_accept_full_width_characters(file_factory):
    full_width, plain = "吃\t吃（agent＝他，theme＝饭）\n", "吃\t吃(agent=他, theme=饭)\n"
    assert SAMPLES["cogs"].read(file_factory(full_width)) == SAMPLES["cogs"].read(
        file_factory(plain)
    )
    assert read_table(file_factory("name,x\na,－０．５\nb,１\n")).values.tolist() == [[-0.5], [1]]


def test_read_table_decodes_plus_minus_matrix(file_factory):
    table = read_table(file_factory("name,voice,round\np,-,0\nb,+,−\nu,+,+\n", "a.csv"))
    assert str(table.values.tolist()) == "[[0.0, nan], [1.0, 0.0], [1.0, 1.0]]"


def test_read_table_skips_cover_sheet(tmp_path):
    sheets = {"about": [["Exported in May"], ["by Ann"]], "data": [["", "x"], ["a", 1], ["b", 2]]}
    table = read_table(write_workbook(tmp_path / "a.xlsx", **sheets))
    assert table.entities == ("a", "b") and "the sheet 'about'" in table.notes[0]


def test_read_items_normalizes_macos_zip_names(file_factory):
    buffer = build_macos_zip("accords XXXXXX.txt", b"a b\nb a\n")
    unflagged = buffer.replace(b"XXXXXX", normalize("NFD", "éé").encode())
    assert read_items(file_factory(unflagged, "a.zip"))[0].paradigm == "accords éé"


@pytest.mark.parametrize(
    ("reader", "name", "contents", "message"),
    [
        ("text", "a.txt", "{\\rtf1\\ansi the dog}", "rich text"),
        ("features", "a.csv", "name;x\na;1,200\nb;3,400", "could mark decimals or thousands"),
        ("analysis sheet", "a.csv", "word\nniños\n", "there is no column 'morphs'"),
        ("pair json", "a.jsonl", '{"sentence_good": "", "sentence_bad": "a"}', "no good sent"),
        ("pair json", "a.jsonl", '// x\n{"sentence_good": "b", "sentence_bad": "a"}', "line 1: "),
        ("pair lines", "a.txt", "a b\tb a\nc d\td c\n", "contains a tab"),
    ],
)
def test_reader_rejects_ambiguous_file(file_factory, reader, name, contents, message):
    with pytest.raises(InductaError, match=message):
        SAMPLES[reader].read(file_factory(contents, name))


def test_as_affixes_reports_excel_error_cell(tmp_path):
    book = openpyxl.Workbook()
    for cell in ("affix", "ni-", "#NAME?"):
        book.active.append([cell])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InductaError, match="line 3: '#NAME"):
        as_affixes(tmp_path / "a.xlsx")
