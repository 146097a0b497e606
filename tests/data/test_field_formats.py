import difflib
import zipfile

import pytest
from field_samples import CLDF_FORMS, ELAN, LEXICONS, TEXTS, TOOLBOX
from lxml import etree

from inducta.core.errors import InductaError
from inducta.data.field_documents import open_input
from inducta.data.fieldwork.document import TierOptions
from inducta.data.fieldwork.interlinear import Morpheme
from inducta.data.known_words import as_known_words
from inducta.data.morph_analyses import as_affixes, as_analyses
from inducta.data.reading import read_corpus
from inducta.data.word_lists import read_words

LINES = [("tala", "miko"), ("nitála",)]
PREDICTIONS = {
    "tala": (Morpheme("ta", "stem", "go", "tak"), Morpheme("la", "suffix", "PST")),
    "miko": (Morpheme("miko", "stem"),),
    "nitála": (Morpheme("ni", "prefix", "1SG"), Morpheme("tála", "stem", "sing")),
    "mi": (Morpheme("mi", "stem"),),
}


def open_documents(path, **options):
    return open_input(path, TierOptions(**options)).documents


def list_forms(known):
    return {word: [m.form for m in group[0]] for word, group in known.analyses.items()}


@pytest.fixture(params=TEXTS)
def text_path(request, file_factory):
    return file_factory(TEXTS[request.param], request.param)


def test_read_corpus_selects_transcription(text_path):
    assert list(read_corpus(text_path)) == LINES
    assert read_words(text_path).entries == ("tala", "miko", "nitála")


def test_format_is_detected_without_extension(text_path, file_factory):
    assert list(read_corpus(file_factory(text_path.read_text(), "export"))) == LINES


@pytest.mark.parametrize(
    ("name", "tier"), [("a.eaf", "ft"), ("a.flextext", "gls"), ("a.txt", "ft")]
)
def test_tier_selects_translation(file_factory, name, tier):
    assert list(read_corpus(file_factory(TEXTS[name], name), tier=tier)) == [("birds", "sing")]


def test_unknown_tier_lists_tiers(text_path):
    with pytest.raises(InductaError, match=r"'verse'.*Select one with --tier: \w"):
        read_corpus(text_path, tier="verse")


def test_as_analyses_reads_morphs_labels_and_glosses(text_path):
    analyses = as_analyses(text_path).analyses
    assert list(analyses) == ["tala", "miko"]
    assert analyses["miko"] == [(Morpheme("mi", "stem", "bird"), Morpheme("ko", "suffix", "PL"))]


def test_known_lines_exclude_untokenized_utterances(file_factory):
    assert as_known_words(file_factory(ELAN, "a.eaf")).lines == (("tala", "miko"),)


def list_original_items(path):
    """Return the lines of a text file, or the tag, attributes and text of each XML node."""
    if not path.read_text().startswith("<"):
        return path.read_text().splitlines()
    root = etree.parse(path).getroot()
    nodes = [*root.itersiblings(preceding=True), *root.iter()]
    return [
        repr((n.tag, dict(n.attrib), (n.text or "").strip())) for n in nodes if n.tag != "PROPERTY"
    ]


def assert_only_additions(original, copy):
    matcher = difflib.SequenceMatcher(None, *map(list_original_items, (original, copy)), False)
    changed = [
        matcher.a[i:j] for tag, i, j, *_ in matcher.get_opcodes() if tag != "equal" and j > i
    ]
    assert changed in ([], [["4"]])  # a TextGrid's tier count


def test_write_words_round_trips(text_path):
    copy, words = text_path.with_stem("copy"), [("ta", "lami", "ko"), ("ni", "tála")]
    open_documents(text_path).write_words(copy, words)
    assert list(read_corpus(copy, tier="wd_inducta")) == words
    assert_only_additions(text_path, copy)


def test_write_morphs_round_trips(text_path):
    copy = text_path.with_stem("copy")
    open_documents(text_path).write_morphs(copy, PREDICTIONS.__getitem__)
    expected = {word: [m.form for m in PREDICTIONS[word]] for line in LINES for word in line}
    assert list_forms(as_analyses(copy, analysis_tier="mb_inducta")) == expected
    assert as_analyses(copy).analyses == as_analyses(text_path).analyses
    assert list(read_corpus(copy)) == LINES
    assert_only_additions(text_path, copy)


def test_elan_copy_has_schema_order_and_unique_ids(file_factory):
    path = file_factory(ELAN.replace('ID="one"', 'ID="one" COLOUR="red"'), "a.eaf")
    (notice,) = open_documents(path).write_morphs(copy := path.with_stem("b"), PREDICTIONS.get)
    root = etree.parse(copy).getroot()
    order = ["HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "LOCALE", "CONSTRAINT"]
    tags, ids = [child.tag for child in root], root.xpath("//@ANNOTATION_ID")
    assert tags == sorted(tags, key=order.index) and len(set(ids)) == len(ids)
    assert set(root.xpath("//@ANNOTATION_REF | //@PREVIOUS_ANNOTATION")) <= set(ids)
    assert set(root.xpath("//@LINGUISTIC_TYPE_REF")) == set(root.xpath("//@LINGUISTIC_TYPE_ID"))
    assert f"a{root.findtext('HEADER/PROPERTY')}" == max(ids, key=lambda text: int(text[1:]))
    assert "COLOUR" in notice and "COLOUR" not in copy.read_text()


def test_write_keeps_input_and_differing_output(text_path):
    documents, copy = open_documents(text_path), text_path.with_stem("copy")
    with pytest.raises(InductaError, match="also an input"):
        documents.write_words(text_path, LINES)
    copy.write_text("corrected")
    documents.write_words(copy, LINES)
    assert documents.write_words(copy, LINES) == []
    assert [path.read_text() for path in copy.parent.glob("*.bak")] == ["corrected"]


def test_zip_of_documents_round_trips(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("one.eaf", ELAN)
        archive.writestr("more/two.eaf", ELAN)
    open_documents(tmp_path / "in.zip").write_words(tmp_path / "out.zip", LINES * 2)
    assert sorted(zipfile.ZipFile(tmp_path / "out.zip").namelist()) == ["more/two.eaf", "one.eaf"]
    assert list(read_corpus(tmp_path / "out.zip", tier="wd_inducta")) == LINES * 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_toolbox_copy_keeps_encoding_and_line_ends(tmp_path, encoding):
    (path := tmp_path / "a.sfm").write_bytes(TOOLBOX.replace("\n", "\r\n").encode(encoding))
    open_documents(path, encoding=encoding).write_words(copy := tmp_path / "b.sfm", LINES)
    lines = copy.read_bytes().decode(encoding).split("\r\n")
    assert [line for line in lines if "inducta" not in line] == TOOLBOX.split("\n")
    assert lines[-2] == "\\wd_inducta nitála"


def test_toolbox_aligns_compound_by_byte_columns(file_factory):
    path = file_factory(
        "\\t málaki    so\n\\m mála ki   so\n\\g big  house go\n".replace("house", "hut ")
    )
    assert list_forms(as_analyses(path)) == {"málaki": ["mála", "ki"], "so": ["so"]}


def test_glosses_identify_stem(file_factory):
    path = file_factory("\\t Retinay, mi.\n\\m r-eti-nay mi\n\\g IV-want-CND.CVB you\n")
    (analysis,) = as_analyses(path).analyses["Retinay"]
    assert [morpheme.label for morpheme in analysis] == ["prefix", "stem", "suffix"]


@pytest.mark.parametrize("name", LEXICONS)
def test_lexicon_gives_headwords_morphemes_and_analyses(file_factory, name):
    path = file_factory(LEXICONS[name], name)
    known = as_analyses(path)
    assert read_words(path).entries == as_known_words(None, path).lexicon == ("mi", "miko")
    assert Morpheme("go", "suffix", "PL", "ko") in known.lexicon
    assert list_forms(known) == {"miko": ["mi", "ko"]}
    assert as_affixes(path) == [("ko", "suffix"), ("go", "suffix")]
    open_documents(path).write_morphs(copy := path.with_stem("b"), lambda w: PREDICTIONS.get(w, ()))
    assert "mb_inducta" in copy.read_text()
    assert_only_additions(path, copy)


def test_cldf_selects_language_and_reads_boundaries(file_factory):
    directory = file_factory(CLDF_FORMS, "forms.csv").parent
    assert "2 languages" in read_words(directory).notices[0]
    assert read_words(directory, tier="north").entries == ("tala", "miko")
    assert list_forms(as_analyses(directory, tier="south")) == {"migo": ["mi", "ɡo"]}
    open_documents(directory, tier="north").write_morphs(directory / "b.csv", PREDICTIONS.get)
    assert (directory / "b.csv").read_text().splitlines()[1] == "1,north,sing,tala,t a l a,ta+la"


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (ELAN[:900], "a.eaf", "not well-formed"),
        (ELAN.replace('REF="a5"', 'REF="a99"'), "a.eaf", "missing or circular reference"),
        ("<html/>", "a.flextext", "expected the root element document"),
        (TEXTS["a.TextGrid"][:90], "a.TextGrid", "invalid TextGrid"),
        ("\\aa one\n\\bb two\n", "a.sfm", "--tier: aa, bb"),
    ],
    ids=range(5),
)
def test_invalid_file_names_cause(file_factory, text, name, message):
    with pytest.raises(InductaError, match=message):
        read_corpus(file_factory(text, name))
