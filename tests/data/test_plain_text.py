import pytest
from data.workbook import write_workbook

from inducta.core.errors import InductaError
from inducta.data.aligned_lines import as_aligned_lines
from inducta.data.corpora.writer import format_corpus
from inducta.data.reading import as_corpus, read_corpus


@pytest.mark.parametrize("text", ["ok\r\npiñata", "ok\nnaïve ☃", "ok\nсова"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_without_bom_requires_encoding(file_factory, sentence_reader, text, encoding):
    path = file_factory(text.encode(encoding))
    with pytest.raises(InductaError, match="--encoding utf-16-le or utf-16-be"):
        read_corpus(path)
    assert sentence_reader(path, encoding=encoding) == text.splitlines()


def test_decoding_error_previews_encodings(file_factory):
    with pytest.raises(InductaError, match=r"line 2: byte 0xF1 .* cp1252 for 'piña'.* 'pińa'"):
        read_corpus(file_factory("una\rdulce piña".encode("cp1252")))
    with pytest.raises(InductaError, match="name of a text encoding, got 'klingon'"):
        read_corpus(file_factory("owls"), encoding="klingon")


def test_ascii_escape_sequences_are_not_decoded(file_factory, sentence_reader):
    assert sentence_reader(file_factory("ni+AGE-ka ~{AB~}")) == ["ni+AGE-ka ~{AB~}"]


def test_direction_marks_are_removed(file_factory, tmp_path):
    lines = ["\u202bبومة\u202c", "\u061cبومة", "بومة\u2069"]
    assert read_corpus(file_factory("\n".join(lines))).types == {("بومة",): 3}
    book = write_workbook(tmp_path / "a.xlsx", data=[["text"], *([line] for line in lines)])
    assert read_corpus(book, column="text").types == {("بومة",): 3}


@pytest.mark.parametrize(
    "text",
    [
        "<s> <s> owls hoot </s> </s>\n<S>bats</S>",
        "<s> owls hoot </s> <s> bats </s>",
        "<s>\nowls hoot <eos>\n</s>\nbats <eos>",
    ],
)
def test_sentence_markers_are_not_words(file_factory, sentence_reader, text):
    assert sentence_reader(file_factory(text)) == ["owls hoot", "bats"]


@pytest.mark.parametrize(
    "text",
    [
        "9\towl\n12\tbat\n1\telk",
        "My words\n\nFreq\tWord\n9\towl\n12\tbat\n1\telk",
        '"9"\t"owl"\n1.2e+01\tbat\n1.0\telk',
        "9,owl\n12,bat\n1,elk",
        "9 owl\n12 bat\n1 elk",
        "owl 9\nbat 12\nelk 1",
        "      9 owl\n     12 bat\n      1 elk",
    ],
)
def test_counts_are_read_from_either_column(file_factory, text):
    assert read_corpus(file_factory(text)).types == {("owl",): 9, ("bat",): 12, ("elk",): 1}


def test_invalid_leading_count_is_rejected(file_factory):
    with pytest.raises(InductaError, match="line 1: expected a number, a tab and a sentence"):
        read_corpus(file_factory("NA\towl\n12\tbat\n1\telk"))


def test_line_numbers_are_not_counts(file_factory):
    expected = {("owls", "hoot"): 1, ("bats",): 1}
    assert read_corpus(file_factory("1\towls hoot\n2\tbats")).types == expected
    assert read_corpus(file_factory("id\ttext\n7\towls hoot\n4\tbats")).types == expected
    with pytest.raises(InductaError, match="either counts or IDs"):
        read_corpus(file_factory("".join(f"{n * n}\towl{n}\n" for n in range(1, 9))))


def test_sentences_that_resemble_counts_round_trip(file_factory):
    corpus = as_corpus(["3 owls", "5 bats", "2 elks"])
    assert list(read_corpus(file_factory(format_corpus(corpus)))) == list(corpus)


def test_wordseg_tags_give_words_and_phones(file_factory):
    path = file_factory("aʊ l ;esyll z ;esyll ;eword h uː t ;esyll ;eword\n\nb æ t ;eword\n")
    lines = as_aligned_lines(path)
    assert lines.has_word_tags
    assert lines.symbols == [("aʊlz", "huːt"), (), ("bæt",)]
    assert lines.phones == [("aʊ", "l", "z", "h", "uː", "t"), (), ("b", "æ", "t")]
    assert next(iter(read_corpus(path, tokens="chars"))) == lines.phones[0]


@pytest.mark.parametrize(
    ("line", "is_phones"),
    [
        ("AW1 L Z HH UW1 T", True),
        ("tʃ aɪ l d", True),
        ("tS aI l d i:", True),
        ("the owl is in it", False),
        ("yu si D6 bUk", False),
        ("tu pi ro", False),
        ("我们 喜欢 猫", False),
    ],
)
def test_spaced_phones_are_recognized(line, is_phones):
    assert as_aligned_lines([line]).phones == ([tuple(line.split())] if is_phones else None)
