import gzip
from typing import get_args

import pytest
from data.workbook import write_workbook
from hypothesis import given, strategies as st

from inducta.core.errors import InductaError
from inducta.core.option_types import CorpusFormat
from inducta.data import input_files
from inducta.data.corpora.corpus import as_sentence
from inducta.data.corpora.formats.registry import FORMATS, Format
from inducta.data.corpora.records import RawUtterance
from inducta.data.corpora.tree import Tree
from inducta.data.corpora.writer import format_corpus
from inducta.data.reading import as_corpus, read_corpus


@pytest.mark.parametrize(
    "contents",
    [
        "le café fume\nil bout\n",
        "\ufeff le  cafe\u0301\u00a0fume \r\n\r\n\til bout",
        "le café fume\ril bout".encode("utf-16"),
        gzip.compress("le café fume\nil bout\n".encode()),
    ],
)
def test_read_corpus_normalizes_encoding_and_whitespace(file_factory, sentence_reader, contents):
    assert sentence_reader(file_factory(contents)) == ["le café fume", "il bout"]


def test_read_corpus_parses_tab_separated_counts(file_factory):
    corpus = read_corpus(file_factory("Sentence\tCount\na b\t3\nroom 12\n\t2\na b\t1.0\t\nc\t0\n"))
    assert corpus.types == {("a", "b"): 4, ("room", "12"): 1, (): 2}
    assert corpus.dropped == {"count of zero": 1}
    assert "header" in corpus.notices[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\t2\nb\t1,200\n", "line 2: count must be .*, got '1,200'"),
        ("a\t2\nb\t0.5\n", "line 2: count must be .*, got '0.5'"),
        ("a\t-2\n", "line 1: count must be .*, got '-2'"),
        ("a\t2\nb\tmany\n", "line 2: expected a count after the tab"),
        ("\n \n", "no sentences"),
    ],
)
def test_read_corpus_rejects_invalid_text(file_factory, text, message):
    with pytest.raises(InductaError, match=message):
        read_corpus(file_factory(text))


@pytest.mark.parametrize(
    "text",
    ["a b\t1e+05\nc\t2\n", '"a b"\t"100000"\n"c"\t"2"\n', "a b\t100 000\nc\t2\nTotal\t100002"],
)
def test_read_corpus_normalizes_count_notation(file_factory, text):
    assert read_corpus(file_factory(text)).types == {("a", "b"): 100_000, ("c",): 2}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("My counts\na\t2\nb\t3\n", "no count were counted once, first on line 1"),
        ("sentence;speaker;count\na;x;2\nb;y;3\n", "--column"),
        ("owls\tnoun\nhoot\tverb\n", "--column"),
        ("owls hoot at night\nbats squeak and flutter about\x1b[0m\n", "control characters"),
    ],
)
def test_read_corpus_warns_about_suspicious_text(file_factory, text, expected):
    (notice,) = read_corpus(file_factory(text)).notices
    assert expected in notice


def test_char_tokens_are_grapheme_clusters(file_factory):
    assert list(read_corpus(file_factory("ɛ̃n a\t2"), tokens="chars")) == [("ɛ̃", "n", "a")]


def test_plain_text_morphemes_split_at_hyphens(file_factory, sentence_reader):
    assert sentence_reader(file_factory("ev-ler=de - su"), tokens="morphemes") == ["ev ler de - su"]


def test_spreadsheet_requires_column(file_factory):
    path = file_factory("id;Said;Frequency\n1;well, yes;2\n2;;1\n", "said.csv")
    corpus = read_corpus(path, column="said")
    assert (corpus.types, corpus.dropped) == ({("well,", "yes"): 2}, {"empty cell": 1})
    with pytest.raises(InductaError, match=r"'Said'.*--column"):
        read_corpus(path)


def test_workbook_is_not_read_as_zip_archive(tmp_path, sentence_reader):
    path = write_workbook(tmp_path / "said", first=[["id", "text"], [1, "owls hoot"]])
    assert sentence_reader(path, column="text") == ["owls hoot"]


def test_directory_requires_single_format(file_factory):
    directory = file_factory(b"\x89PNG", "wood/owl.png").parent
    with pytest.raises(InductaError, match=r"only \.png files"):
        read_corpus(directory)
    file_factory("owls hoot", "wood/a.txt")
    file_factory("(S (N owls) (V hoot))", "wood/b.txt")
    with pytest.raises(InductaError, match="formats are mixed"):
        read_corpus(directory)


def test_registry_matches_format_option():
    assert set(FORMATS) == set(get_args(CorpusFormat))


def test_registered_format_is_detected_and_parsed(file_factory, sentence_reader, monkeypatch):
    def parse_tier(source):
        return [RawUtterance(tuple(file.text.split()[1:])) for file in source.files]

    entry = Format("tier", [], lambda text: text.startswith("\\tx"), parse_tier)
    monkeypatch.setitem(FORMATS, entry.name, entry)
    assert sentence_reader(file_factory("\\tx owl-s hoot"), tokens="morphemes") == ["owl s hoot"]


def test_example_comment_becomes_note(file_factory, monkeypatch):
    monkeypatch.setattr(
        input_files,
        "EXAMPLE_DIRECTORY",
        file_factory("# Made\n# up.\nowls hoot\n", "owls.txt").parent,
    )
    corpus = read_corpus("example:owls")
    assert (corpus.note, list(corpus)) == ("Made up.", [("owls", "hoot")])
    with pytest.raises(InductaError, match='must be "owls"'):
        read_corpus("example:bats-and-mice")


def test_as_corpus_converts_python_values():
    tree = Tree("S", [Tree("N", ["a"]), Tree(".", ["."])])
    corpus = as_corpus(["a  b", ["a", "b"], "", tree])
    assert corpus.types == {("a", "b"): 2, (): 1, ("a", "."): 1}
    assert corpus.utterances[-1].tree is tree
    assert as_corpus(corpus, tokens="chars") is corpus
    assert as_corpus({"ab": 3, "c": 0}, tokens="chars").types == {("a", "b"): 3}
    assert as_sentence(["e\u0301"]) == as_sentence(" e\u0301 ") == ("é",)


@pytest.mark.parametrize("data", [3, [None], [[1, 2]], {"a": -1}, {"a": 0.5}, {"a": "2"}])
def test_as_corpus_rejects_invalid_values(data):
    with pytest.raises(InductaError, match="not a"):
        as_corpus(data)


ambiguous_tokens = st.sampled_from(
    ["a", "é", "1", "#", "(S", "a)", "@Begin", "*MOT:", "sep=,", "a,1", '"']
)


@given(
    st.lists(st.lists(ambiguous_tokens, max_size=3).map(tuple), min_size=1, max_size=4),
    st.booleans(),
)
def test_format_corpus_round_trips(tmp_path_factory, expected, counts):
    path = tmp_path_factory.mktemp("text") / "corpus.txt"
    path.write_text(format_corpus(as_corpus(expected), counts=counts), encoding="utf-8")
    assert read_corpus(path).types == as_corpus(expected).types
    assert counts or list(read_corpus(path)) == expected


def test_format_corpus_rejects_too_many_lines():
    with pytest.raises(InductaError, match="--counts"):
        format_corpus(as_corpus({"a": 10**12}))
