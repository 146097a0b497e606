import csv

import pytest
from field_samples import TEXTS
from openpyxl import load_workbook

import inducta
from inducta.data.morph_analyses import as_analyses

SHORT_RUN = "--sweeps", 10, "--chains", 2
GRAMMAR = "1 1 S --> W\n1 1 S --> W S\nW --> a b\nW --> <script>\n"
SHEET = "Form;Gloss\nnisoma;=1+1\nnisomaka;1SG-read\n;no word\nwasoma;<script>\n<script>ka;-PL\n"


@pytest.fixture
def write_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_file(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return name

    return write_file


def test_segment_aligns_output_and_scores_gold(inducta_cli, write_input, tmp_path):
    text = write_input("text.txt", "mama lo\n\nlo <script> mama\r\n" * 5)
    result = inducta_cli(
        "segment", text, "--gold", text, "--report", "r.html", "--save", "m", *SHORT_RUN
    )
    assert result.out.replace(" ", "") == "mamalo\n\nlo<script>mama\n" * 5
    assert "boundary" in result.err and "per 100 words" in result.err and "R-hat" not in result.err
    page = (tmp_path / "r.html").read_text()
    assert "<script>" not in page and "least certain" in page and page.count("<svg") == 2
    reloaded = inducta_cli("segment", text, "--model", "m", "--gold", text, "--json").json
    assert len(reloaded["boundary_probs"][0]) == 5 and reloaded["run"] is None
    assert set(reloaded["scores"]["token"]) == {"precision", "recall", "f"}


def test_segment_rejects_mismatched_gold(inducta_cli, write_input):
    result = inducta_cli(
        "segment", write_input("a", "ab\ncd\n"), "--gold", write_input("b", "a b\n\nc e\n")
    )
    assert result.status == 2 and "b, line 3: the gold line spells 'ce'" in result.err


def test_segment_rejects_overwriting_input(inducta_cli, write_input):
    result = inducta_cli("segment", write_input("a", "ab\n"), "--checkpoint", "a")
    assert result.status == 2 and "also an input" in result.err


def test_adapt_writes_trees_yields_and_report(inducta_cli, write_input, tmp_path):
    files = write_input("g.lt", GRAMMAR), write_input("c.txt", "a b <script>\na\na b\n")
    result = inducta_cli("adapt", *files, "-o", "m.inducta", "--report", "r.html", *SHORT_RUN)
    assert result.out == "(S (W a b) (S (W <script>)))\n\n(S (W a b))\n"
    assert "no derivation): 1" in result.err
    assert "<script>" not in (tmp_path / "r.html").read_text()
    assert inducta_cli("adapt", "m.inducta", files[1], "--list", "W").out == "a b\t2\n<script>\t1\n"
    assert inducta_cli("adapt", *files, "--json", *SHORT_RUN).json["sentences"][1]["tree"] is None


def test_morphs_writes_source_rows_as_text(inducta_cli, write_input, tmp_path):
    sheet = write_input("words.csv", SHEET)
    assert (
        inducta_cli("morphs", sheet, "-o", "out.xlsx", "--report", "r.html", *SHORT_RUN).status == 0
    )
    rows = list(load_workbook(tmp_path / "out.xlsx").active.iter_rows())
    assert [cell.value for cell in rows[0][:5]] == [
        "Form",
        "Gloss",
        "morphs",
        "labelled morphs",
        "confidence",
    ]
    assert [row[1].value for row in rows[1:]] == ["=1+1", "1SG-read", "no word", "<script>", "-PL"]
    assert {row[1].data_type for row in rows} == {"s"}
    assert "<script>" not in (tmp_path / "r.html").read_text()


def test_morphs_reads_corrected_sheet(inducta_cli, write_input, tmp_path):
    inducta_cli("morphs", write_input("words.csv", SHEET), "-o", "first.csv", *SHORT_RUN)

    def read_rows(name):
        return list(
            csv.reader((tmp_path / name).read_text("utf-8-sig").splitlines(), delimiter=";")
        )

    first = read_rows("first.csv")
    assert first[1][1] == "'=1+1"
    first[2][2], first[2][-1] = "ni- som -a -ka", "x"
    write_input("fixed.csv", "\n".join(";".join(f'"{cell}"' for cell in row) for row in first))
    inducta_cli("morphs", "fixed.csv", "--known", "fixed.csv", "-o", "second.csv", *SHORT_RUN)
    second = read_rows("second.csv")
    assert [row[:2] for row in second] == [row[:2] for row in first] and second[0] == first[0]
    assert second[2][2:4] == ["ni som a ka", "ni/prefix som/stem a/suffix ka/suffix"]
    assert [row[-1] for row in second[1:]] == ["", "x", "", "", ""]


@pytest.mark.parametrize("heading", ["note", "morphs"])
def test_morphs_known_uses_only_corrected_or_checked_rows(
    inducta_cli, write_input, tmp_path, heading
):
    sheet = write_input(
        "words.tsv", f"word\t{heading}\nnisoma\tmine\nwasoma\t\nnilala\t\nwalala\t\n"
    )
    inducta_cli("morphs", sheet, "-o", "first.tsv", *SHORT_RUN)
    unedited = inducta_cli("morphs", sheet, "--known", "first.tsv")
    assert unedited.status == 2 and "no row of this sheet has been corrected" in unedited.err

    def read_rows(name):
        return [line.split("\t") for line in (tmp_path / name).read_text().splitlines()]

    first = read_rows("first.tsv")
    first[1][2] = "n is o m a"
    first[2][2:4], first[2][-1] = ["wa soma", "wa/stem soma/suffix"], "x"
    first[3][-1] = "no"
    write_input("fixed.tsv", "\n".join(map("\t".join, first)))
    inducta_cli("morphs", "fixed.tsv", "--known", "fixed.tsv", "-o", "second.tsv", *SHORT_RUN)
    second = read_rows("second.tsv")
    assert second[0] == first[0] and second[1][:3] == ["nisoma", "mine", "n is o m a"]
    assert second[2][3] == "wa/stem soma/suffix"
    assert [row[-1] for row in second[1:]] == ["x", "x", "", ""]


def test_write_report_and_generate_accept_adaptor_results(inducta_cli, tmp_path):
    lines, path = ["ab ab", "ab"] * 5, tmp_path / "file"
    for result in (
        inducta.segment(lines, model="unigram", sweeps=4),
        inducta.morphs(["ab", "aab"], sweeps=4),
        inducta.adapt("1 1 S --> W\n1 1 S --> W S\nW --> ab", lines, sweeps=4),
    ):
        inducta.write_report(result, path)
        assert "The lexicon" in path.read_text()
        result.model.save(path)
        sampled = inducta_cli("generate", path, "-n", 5).out.splitlines()
        assert len(sampled) == 5 and set("".join(sampled)) <= set("ab ")


def test_morphs_ignores_analyses_in_word_list(inducta_cli, write_input):
    gold = write_input("gold.tsv", "nisoma\tni @@soma\nwasoma\twa @@soma\nwent\tgo @@ed\n")
    unscored = inducta_cli("morphs", write_input("list.txt", "nisoma\nwasoma\nwent\n"), *SHORT_RUN)
    scored = inducta_cli("morphs", gold, "--gold", gold, *SHORT_RUN)
    assert scored.out == unscored.out and unscored.out.startswith("nisoma\t")
    assert "2 scored" in scored.err


def edit_sheet(path, changes):
    """Set cells of the CSV file `path`, given by word and heading. Return its rows by word."""
    rows = {row["word"]: row for row in csv.DictReader(path.read_text("utf-8-sig").splitlines())}
    for (word, heading), value in changes.items():
        rows[word][heading] = value
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(next(iter(rows.values()))))
        writer.writeheader()
        writer.writerows(rows.values())
    return rows


def test_check_mark_confirms_cuts_and_edit_confirms_labels(inducta_cli, write_input, tmp_path):
    words = write_input("words.txt", "nisoma\nwasoma\nnilala\nwalala\n")
    inducta_cli("morphs", words, "-o", "first.csv", *SHORT_RUN)
    changes = {
        ("nisoma", "checked"): "x",
        ("wasoma", "labelled morphs"): "was/stem oma/suffix",
        ("nilala", "morphs"): "nil lala",
    }
    edit_sheet(tmp_path / "first.csv", changes)
    inducta_cli("morphs", "first.csv", "--known", "first.csv", "-o", "second.csv", *SHORT_RUN)
    for name in "first.csv", "second.csv":
        analyses = as_analyses(name).analyses
        assert list(analyses) == ["nisoma", "wasoma", "nilala"]
        assert {morpheme.label for morpheme in analyses["nisoma"][0]} == {None}
        assert [m[:2] for m in analyses["wasoma"][0]] == [("was", "stem"), ("oma", "suffix")]
        assert [m.underlying or m.form for m in analyses["nilala"][0]] == ["nil", "lala"]


@pytest.mark.parametrize(("heading", "value"), [("checked", "x"), ("morphs", "n is o m a")])
def test_morphs_never_overwrites_unread_corrections(
    inducta_cli, write_input, tmp_path, heading, value
):
    words, known = write_input("words.txt", "nisoma\nwasoma\n"), write_input("k.txt", "wa-soma\n")
    command = "morphs", words, "--known", known, "-o", "out.csv", *SHORT_RUN
    assert [inducta_cli(*command).status for _ in range(2)] == [0, 0]
    edit_sheet(tmp_path / "out.csv", {("nisoma", heading): value})
    corrected = (tmp_path / "out.csv").read_bytes()
    result = inducta_cli(*command)
    assert result.status == 2 and "out.csv, line 2: this output has corrections" in result.err
    assert (tmp_path / "out.csv").read_bytes() == corrected


@pytest.mark.parametrize("name", TEXTS)
def test_field_file_is_input_known_gold_and_output(inducta_cli, write_input, tmp_path, name):
    source, copy = write_input(name, TEXTS[name]), name.replace("a.", "b.")
    options = "--known", source, "--gold", source, "-o", copy, "--json", *SHORT_RUN
    words = inducta_cli("morphs", source, *options).json["words"]
    assert (words[1]["morphs"], words[1]["glosses"]) == (["mi", "ko"], ["bird", "PL"])
    assert "mb_inducta" in (tmp_path / copy).read_text()
    assert inducta_cli("segment", source, *options).json["utterances"][0] == ["tala", "miko"]
    assert "wd_inducta" in (tmp_path / copy).read_text()
    assert (tmp_path / source).read_text() == TEXTS[name]


def test_field_output_requires_field_input(inducta_cli, write_input):
    result = inducta_cli("segment", write_input("a.txt", "ab\n"), "-o", "b.eaf")
    assert result.status == 2 and ".eaf cannot be written" in result.err


def test_segment_keeps_phones_whole_and_scores_word_tags(inducta_cli, write_input):
    text = write_input("a.txt", "sh iy ;eword s iy z ;eword\nsh iy ;eword\n")
    document = inducta_cli("segment", text, "--json", *SHORT_RUN).json
    assert (
        list(map(len, document["boundary_probs"])) == [4, 1] and document["scores"]["scored"] == 2
    )
