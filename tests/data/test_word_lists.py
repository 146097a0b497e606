import pytest

from inducta.core.errors import InductaError
from inducta.data.corpora.graphemes import Graphemes
from inducta.data.fieldwork.interlinear import Morpheme
from inducta.data.morph_analyses import as_affixes, as_analyses
from inducta.data.spreadsheets.writer import escape_formula, unescape_formula
from inducta.data.word_lists import as_word_list, read_words


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("soma\n kw'a \n", "list.txt"),
        ("12\tsoma\n3\tkw'a\n", "counts.txt"),
        ("soma\t12\nkw'a\t3\n", "counts.tsv"),
        ("soma, kw'a!\n“soma” 12 — 'soma'.\n", "story.txt"),
        ("gloss\tWord\nread\tsoma\ngo\tkw'a\n", "table.txt"),
        ("My words\n\nword;gloss\nsoma;read\nkw'a;go\n", "sheet.csv"),
        ("soma\nkw'a\n", "column.csv"),
    ],
)
def test_read_words_accepts_layout(file_factory, text, name):
    assert read_words(file_factory(text, name)).entries == ("soma", "kw'a")


@pytest.mark.parametrize("text", ["soma\n\nlala\n", "word,note\nsoma,a\n,\nlala,b\n"])
def test_read_words_keeps_blank_row(file_factory, text):
    assert read_words(file_factory(text)).entries == ("soma", "", "lala")


def list_forms(source):
    analyses = as_analyses(source).analyses
    return {word: [" ".join(m.form for m in a) for a in group] for word, group in analyses.items()}


def test_read_words_requires_column_for_unknown_header(file_factory):
    path = file_factory("Swahili,English\nsoma,read\n", "s.csv")
    assert read_words(path, column="swahili").entries == ("soma",)
    with pytest.raises(InductaError, match="--column"):
        read_words(path)


def test_as_word_list_reads_data_frame():
    import pandas

    frame = pandas.DataFrame({"word": ["soma", None, " kw'a"], "count": [1, 2, 3]})
    assert as_word_list(frame).entries == ("soma", "", "kw'a")


def test_as_affixes_parses_hyphens(file_factory):
    expected = [("ni", "prefix"), ("ka", "suffix"), ("ta", "prefix"), ("ta", "suffix")]
    assert as_affixes(file_factory("# mine\nni-\t1SG\n‑ka, -ta-\n")) == expected
    assert (
        as_affixes(file_factory("gloss,affix\n1SG,ni-\nPL,'-ka\nFUT,-ta-\n", "a.csv")) == expected
    )
    with pytest.raises(InductaError, match="line 2: 'ka' is not marked"):
        as_affixes(file_factory("ni-\nka\n"))


@pytest.mark.parametrize(
    "line", ["nisoma\tni som a", "nisoma\tni @@som @@a\t110", "ni-som-a", "ni som a"]
)
def test_as_analyses_parses_notation(file_factory, line):
    assert as_analyses(file_factory(line)).analyses == {
        "nisoma": [tuple(map(Morpheme, ["ni", "som", "a"]))]
    }


def test_as_analyses_skips_unanalyzed_word(file_factory):
    assert list_forms(file_factory('My list\n"ab"\t"a b"\ncd\t\n')) == {"ab": ["a b"]}


def test_as_analyses_keeps_hyphen_inside_word():
    assert list_forms({"e-mails": "e-mail s"}) == {"e-mails": ["e-mail s"]}


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_as_analyses_reads_alternatives(file_factory, separator):
    path = file_factory(f"hoped{separator}hop ed, hope d\nhops{separator}hop s\n")
    assert list_forms(path) == {"hoped": ["hop ed", "hope d"], "hops": ["hop s"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a-b\nab", "line 2.*another"),
        ("ab;a b", "expected one analysis"),
        ("a b\tab", "do not spell"),
    ],
)
def test_as_analyses_rejects_invalid_analysis(file_factory, text, message):
    with pytest.raises(InductaError, match=message):
        as_analyses(file_factory(text))


@pytest.mark.parametrize(
    "text", ["ng\nng'\nkw'\n", "ng, ng' kw'", "Grapheme\tIPA\nng\tŋg\nng'\tŋ\nkw'\tkʼ\n"]
)
def test_graphemes_split_prefers_longest_match(file_factory, text):
    graphemes = Graphemes.load(file_factory(text))
    actual = graphemes.split("Ngang’okw'ˈt͡sʰaː")
    assert actual == ["Ng", "a", "ng’", "o", "kw'", "ˈt͡sʰ", "aː"]
    assert graphemes.normalize_graphemes(actual)[2] == "ng'"


@pytest.mark.parametrize("text", ["=1+1", "-ka", "'=x", "@a", "'tis", "-3.5", "a-"])
def test_escape_formula_round_trips(text):
    assert unescape_formula(escape_formula(text)) == text
    assert escape_formula(text)[0] not in "=-@" or text == "-3.5"
