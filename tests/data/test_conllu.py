import gzip

import pytest

from inducta.data.reading import read_corpus

ENGLISH = """\
# speaker_role = Mother
# speaker_age = 30.5
1 The the DET DT _ 2 det _ _
2 owls owl NOUN NNS Number=Plur 5 nsubj _ MSeg=owl-s
3-4 can't _ _ _ _ _ _ _ _
3 ca can AUX MD _ 5 aux _ _
4 n't not PART RB _ 5 advmod _ _
5 swim swim VERB VB VerbForm=Inf 0 root _ _
5.1 swim swim VERB VB _ _ _ 5:conj _
6 . . PUNCT . _ 5 punct _ _

# speaker_role = Target_Child
# speaker_age = 40
1 your you PRON PRP$ Poss=Yes 2 nmod:poss _ _
2 turn turn NOUN NN _ 0 root _ _
"""
DUTCH = """\
1 uilen uil NOUN _ _ 0 root _ _
2 en en CCONJ _ _ 3 cc _ _
3 mussen mus NOUN _ _ 1 conj _ _
"""


def replace_spaces_with_tabs(text):
    lines = text.splitlines(keepends=True)
    return "".join(line if line[0] == "#" else line.replace(" ", "\t") for line in lines)


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        ("words", ["The owls ca n't swim", "your turn"]),
        ("tags", ["DET NOUN AUX PART VERB", "PRON NOUN"]),
        ("categories", ["det n aux vi", "det n"]),
        ("morphemes", ["the owl s can not swim -VerbForm=Inf", "you -Poss=Yes turn"]),
    ],
)
def test_conllu_supports_token_type(file_factory, sentence_reader, tokens, expected):
    path = file_factory(gzip.compress(replace_spaces_with_tabs(ENGLISH).encode()), "owls.conllu.gz")
    assert sentence_reader(path, tokens=tokens) == expected


@pytest.mark.parametrize(
    "text",
    [
        replace_spaces_with_tabs(ENGLISH),
        replace_spaces_with_tabs(ENGLISH).replace("\n\n", "\n"),
        ENGLISH,
    ],
)
def test_conllu_is_detected_by_content(file_factory, sentence_reader, text):
    assert sentence_reader(file_factory(text)) == ["The owls ca n't swim", "your turn"]


def test_conllu_reads_speaker_and_age_comments(file_factory, sentence_reader):
    path = file_factory(replace_spaces_with_tabs(ENGLISH))
    assert sentence_reader(path, speakers="adults") == ["The owls ca n't swim"]
    assert sentence_reader(path, ages="3;0-") == ["your turn"]


def test_non_english_tags_are_unfiltered(file_factory, sentence_reader):
    assert sentence_reader(file_factory(replace_spaces_with_tabs(DUTCH)), prefer_tags=True) == [
        "NOUN CCONJ NOUN"
    ]


def test_malformed_sentence_is_dropped_alone(file_factory):
    corpus = read_corpus(file_factory(replace_spaces_with_tabs(f"{DUTCH}\n1 half a\n\n{DUTCH}")))
    assert (corpus.kept, corpus.dropped) == (2, {"a word line is not ten fields": 1})
    assert "line 5" in corpus.notices[0]


def test_ud_childes_counts_every_sentence(shared_data):
    path = shared_data / "evaluation/ud-childes/Adam_Brown_eud_gold.conllu.gz"
    corpus = read_corpus(path, prefer_tags=True)
    assert corpus.tokens == "categories"
    total = gzip.decompress(path.read_bytes()).count(b"# sent_id")
    assert corpus.kept + sum(corpus.dropped.values()) == total


def test_punctuation_is_identified_by_tag_or_character_class(file_factory, sentence_reader):
    tagged = ["-LRB- _ _ -LRB-", "uilen _ N N", "5 _ NUM _", "% _ SYM _", "» _ Punc _", "! _ _ Z"]
    text = "".join(f"{n} {fields} _ 0 dep _ _\n" for n, fields in enumerate(tagged, 1))
    assert sentence_reader(file_factory(replace_spaces_with_tabs(text))) == ["uilen 5 %"]


@pytest.mark.parametrize(
    ("declaration", "row_template"),
    [
        ("", "{id} {form} _ {tag} {tag} _ {head} dep"),
        ("", "{id} {form} _ _ {tag} {tag} _ _ {head} {head} dep dep _ _ A0"),
        ("# global.columns = FORM UPOS\n", "{form} {tag}"),
        (
            "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC PARSEME:MWE\n",
            "{id} {form} _ {tag} _ _ {head} dep _ _ *",
        ),
    ],
)
def test_read_corpus_reads_other_conll_column_layouts(tmp_path, declaration, row_template):
    words = [(1, "owls", "NOUN", 2), (2, "hunt", "VERB", 0), (3, "!", "Punc", 2)]
    rows = [row_template.format(id=i, form=form, tag=tag, head=h) for i, form, tag, h in words]
    sentence = "\n".join(rows).replace(" ", "\t") + "\n\n"
    (path := tmp_path / "corpus.txt").write_text(declaration + sentence * 2)
    assert list(read_corpus(path)) == [("owls", "hunt")] * 2
    assert list(read_corpus(path, tokens="tags")) == [("NOUN", "VERB")] * 2
