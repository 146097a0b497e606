from zipfile import ZipFile

import pytest
from data.transcripts import OWLS, make_transcript, make_turn

from inducta.core.errors import InductaError
from inducta.data.corpora.formats import chat
from inducta.data.reading import read_corpus

FAMILY = make_transcript(
    make_turn("up", speaker="CHI"),
    make_turn("sit"),
    make_turn("eat", speaker="FAT"),
    make_turn("mine", speaker="BRO"),
)


@pytest.mark.parametrize(
    ("speakers", "expected"),
    [
        (None, ["sit", "eat"]),
        ("children", ["up", "mine"]),
        ("all", ["up", "sit", "eat", "mine"]),
        ("mot, Brother", ["sit", "mine"]),
        (["CHI"], ["up"]),
    ],
)
def test_speakers_selects_by_role_or_code(file_factory, sentence_reader, speakers, expected):
    assert sentence_reader(file_factory(FAMILY), speakers=speakers) == expected


def test_unselected_speakers_are_counted_separately(file_factory):
    corpus = read_corpus(file_factory(FAMILY))
    assert corpus.other_speakers == {"CHI (Target_Child)": 1, "BRO (Brother)": 1}
    assert corpus.dropped == {}


def test_unselected_turns_are_not_parsed(file_factory, monkeypatch):
    parsed_texts = []
    parse = chat.parse_main_tier
    monkeypatch.setattr(chat, "parse_main_tier", lambda t: parsed_texts.append(t) or parse(t))
    read_corpus(file_factory(FAMILY), speakers="FAT")
    assert parsed_texts == ["\teat ."]


def test_speaker_age_overrides_role(file_factory, sentence_reader):
    text = FAMILY.replace("*CHI", "@ID:\teng|Test|BRO|24;|male|||Brother|||\n*CHI")
    assert sentence_reader(file_factory(text)) == ["sit", "eat", "mine"]


@pytest.fixture
def recordings(file_factory):
    file_factory(make_transcript(make_turn("late"), age="3;00.20"), "nora/a.cha")
    file_factory(make_transcript(make_turn("undated"), age=""), "nora/b.cha")
    file_factory(make_transcript(make_turn("second"), age="2;06.00"), "nora/more/d.CHA")
    file_factory("About Nora", "nora/notes.txt")
    return file_factory(make_transcript(make_turn("first"), age="2;06.00"), "nora/c.cha").parent


def test_transcripts_sort_by_age_then_name(recordings):
    corpus = read_corpus(recordings)
    assert list(corpus) == [("first",), ("second",), ("late",), ("undated",)]
    assert [utterance.age for utterance in corpus.utterances] == [
        30,
        30,
        pytest.approx(36.67, 0.01),
        None,
    ]
    assert "skipped notes.txt" in corpus.notices[0]


@pytest.mark.parametrize(
    ("ages", "expected_count"),
    [
        ("2;6-3;0", 3),
        ("31-", 1),
        ("-35", 2),
        ("2;", 2),
        ("3;0.20", 1),
        ("-3;0.19", 2),
        ((36, 36), 1),
    ],
)
def test_age_range_is_inclusive(recordings, ages, expected_count):
    corpus = read_corpus(recordings, ages=ages)
    assert corpus.kept == expected_count
    assert corpus.dropped["no age given"] == 1
    assert corpus.kept + sum(corpus.dropped.values()) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ages": "2-3"}, "run from 2;06 to 3;00; a plain number means months"),
        ({"ages": "2.5-3"}, "ages must be an age range, got '2.5-3'"),
        ({"speakers": "MOT,Mohter"}, 'closest match is "mother"'),
        ({"speakers": "children"}, 'no utterance matches speakers "children"'),
        ({"tokens": "tags"}, "not tagged"),
    ],
)
def test_read_corpus_rejects_unsatisfiable_options(recordings, options, message):
    with pytest.raises(InductaError, match=message):
        read_corpus(recordings, **options)


@pytest.fixture
def archive(tmp_path):
    with ZipFile(tmp_path / "nora.zip", "w") as zip_file:
        zip_file.writestr("Nora/a.cha", FAMILY.replace("\n", "\r\n").encode("utf-16"))
        zip_file.writestr("__MACOSX/Nora/._a.cha", b"\x00\x05\x16\x07")
        zip_file.writestr("Nora/.DS_Store", b"\x00\x00\x00\x01")
    return tmp_path / "nora.zip"


def test_read_corpus_ignores_macos_zip_metadata(archive, sentence_reader):
    assert sentence_reader(archive) == ["sit", "eat"]


def test_read_corpus_rejects_truncated_or_oversized_zip(archive, file_factory, monkeypatch):
    with pytest.raises(InductaError, match="cannot be decompressed"):
        read_corpus(file_factory(archive.read_bytes()[:200], "cut.zip"))
    monkeypatch.setattr("inducta.storage.decompression.MAX_BYTES", 100)
    with pytest.raises(InductaError, match="uncompressed size exceeds"):
        read_corpus(archive)


def test_chat_words_exclude_transcription_codes(file_factory, sentence_reader):
    annotated_turn = make_turn(
        "<the owl> [/] &-um the birdie [: bird] (.) (i)s , b@l &=laughs [+ x]"
    )
    assert sentence_reader(file_factory(make_transcript(annotated_turn))) == ["the bird is b"]


def test_malformed_utterances_are_counted_with_line_numbers(file_factory):
    misaligned = make_turn("owls hoot loudly", "noun|owl")
    text = make_transcript(
        OWLS, misaligned, "*MOT\tno colon .", make_turn("xxx"), make_turn("untagged"), OWLS
    )
    corpus = read_corpus(file_factory(text), tokens="tags")
    assert list(corpus) == [("noun", "verb")] * 2
    assert corpus.dropped == {
        "words and %mor tier do not align": 1,
        "malformed line": 1,
        "no intelligible words": 1,
        "no tags": 1,
    }
    assert sorted(notice.split("line ")[1].split(":")[0] for notice in corpus.notices) == [
        "11",
        "9",
    ]


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        ("words", "she's untying shoe+laces"),
        ("tags", "pro:sub aux part n"),
        ("morphemes", "she be&3S un# tie -PRESP shoe lace -PL"),
        ("categories", "pro aux part n"),
    ],
)
def test_chat_supports_token_type(file_factory, sentence_reader, tokens, expected):
    mor = "pro:sub|she~aux|be&3S\n\tun#part|tie-PRESP n|+n|shoe+n|lace-PL"
    path = file_factory(make_transcript(make_turn("she's untying\n\tshoe+laces", mor)))
    assert sentence_reader(path, tokens=tokens) == [expected]


def test_ud_features_form_one_morpheme(file_factory, sentence_reader):
    assert sentence_reader(file_factory(make_transcript(OWLS)), tokens="morphemes") == [
        "owl -Plur hoot -Fin-Ind-Pres-P3"
    ]


def test_prefer_tags_depends_on_language_and_tagging(file_factory):
    french = make_turn(
        "l'eau et Léa", "det|le$n|eau conj|et n:prop|Léa", "2|DET 0|ROOT 2|CONJ 3|COORD"
    )
    texts = [make_transcript(OWLS), make_transcript(french, language="fra"), FAMILY]
    english, other, untagged = (read_corpus(file_factory(text), prefer_tags=True) for text in texts)
    assert (english.tokens, other.tokens, untagged.tokens) == ("categories", "tags", "words")
    assert list(other) == [("det", "n", "conj", "n:prop")]
    with pytest.raises(InductaError, match="for English"):
        read_corpus(file_factory(texts[1]), tokens="categories")


def test_categories_drop_non_english_utterance(file_factory):
    text = make_transcript(OWLS, OWLS, make_turn("[- deu] Eulen", "noun|Eule-Plur"))
    assert read_corpus(file_factory(text), tokens="categories").dropped == {"not in English": 1}


@pytest.mark.parametrize("tagging", ["mor", "ud"])
def test_adam_corpus_approximates_published_counts(shared_data, tagging):
    corpus = read_corpus(shared_data / "childes" / f"brown-adam-{tagging}.zip", prefer_tags=True)
    categories = "det n adj prep pro prop to part vi v aux comp wh"
    assert {symbol for sentence in corpus for symbol in sentence} == set(categories.split())
    assert corpus.speakers["MOT (Mother)"] == 20_344
    assert corpus.kept + sum(corpus.dropped.values()) == sum(corpus.speakers.values())
    assert corpus.kept == pytest.approx(21_792, rel=0.1)  # the authors' figure
    assert all(len(utterance.words) == len(utterance.symbols) for utterance in corpus.utterances)
    ages = [utterance.age for utterance in corpus.utterances]
    assert ages == sorted(ages)


@pytest.mark.parametrize(
    ("main_line", "expected"),
    [
        ("frogs \x15100_200\x15 leap . \x15200_900\x15", "frogs leap"),
        ("frogs leap . •200_900•", "frogs leap"),
        ("↫f-f↫fro::gs ∆le^ap∆ ↑hi≠gh↘", "frogs leap high"),
        ("⌈2 frogs⌉2 le⌊ap ⌋ ⌈&=croak⌉ ≈", "frogs leap"),
        ("\x02\x01frogs\x02\x02 (1:02.5) leap(..) ☺ˈhigh☺ .", "frogs leap high"),
        ("+< frogs, über+all?", "frogs über+all"),
        ("frogs leap+...", "frogs leap"),
        ('+" “frogs” said xxx+"/.', "frogs said"),
        ("<toads <no> [/] no> [>] [//] frogs &-um [/] leap [% not toads .] .", "frogs leap"),
        ("frog [: frogs] [* m] 0can leap [:: swim] oh [e] . [+ bch]", "frogs leap"),
        ("ranas@s:spa$n &*FAT:yes &{l=X (a)bout &}l=X ˈli:p@u .", "ranas about ˈli:p"),
        ("Ἡρα giἩggles .", "Ἡρα giggles"),
    ],
)
def test_main_tier_marks_are_removed(file_factory, sentence_reader, main_line, expected):
    assert sentence_reader(file_factory(make_transcript(f"*MOT:\t{main_line}"))) == [expected]


def test_defects_come_from_speech_and_not_from_comments(file_factory):
    mor = "%mor:\tn|frog-PL v|leap ."
    endings = ["[% or xxx, 0is +...] .", "+!?", "yyy.", "[* s] ."]
    turns = [f"*MOT:\tfrogs leap {ending}\n{mor}" for ending in endings]
    corpus = read_corpus(file_factory(make_transcript(*turns)), tokens="categories")
    assert corpus.kept == 1
    assert corpus.dropped == {"unfinished": 1, "partly unintelligible": 1, "ungrammatical": 1}


@pytest.mark.parametrize(
    ("mor", "expected"),
    [
        ("noun|frog-Case=Nom-Number=Plur", "frog -Case=Nom-Number=Plur"),
        ("pron|who-PronType=Int,Rel", "who -PronType=Int,Rel"),
        ("n|rana-PL=tree-frog", "rana -PL"),
        ("0det|the bq|bq n|frog eq|eq unk|xxx", "frog"),
    ],
)
def test_mor_tier_gives_morphemes(file_factory, sentence_reader, mor, expected):
    path = file_factory(make_transcript(make_turn("word", mor)))
    assert sentence_reader(path, tokens="morphemes") == [expected]


def test_broken_tier_matters_only_when_needed(file_factory):
    broken_mor, broken_gra = (
        make_turn("owls hoot", "n|owl"),
        OWLS.replace(" 2|2|ROOT 3|1|PUNCT", ""),
    )
    path = file_factory(make_transcript(OWLS, broken_mor, broken_gra))
    counts = [read_corpus(path, tokens=tokens).kept for tokens in ("words", "tags", "categories")]
    assert counts == [3, 2, 1]


def test_tier_selects_dependent_tier(file_factory, sentence_reader, inducta_cli):
    tiers = "%xpho:\t‹ˈaʊlz (.)\n\thuːt› \x151_2\x15\n%eng:\tOwls hoot.\n%trn:\tn|owl v|hoot ."
    path = file_factory(make_transcript(f"{OWLS}\n{tiers}\n@Comment:\tat dusk", OWLS))
    assert inducta_cli("corpus", path, "--tier", "%PHO", "-o", "-").out == "ˈaʊlz huːt\n"
    assert read_corpus(path, tier="pho").dropped == {"no %pho tier": 1}
    assert sentence_reader(path, tier="eng") == ["Owls hoot"]
    assert sentence_reader(path, tier="trn", tokens="tags") == ["n v"]
    with pytest.raises(InductaError, match=r'tier must be "main", "eng", .* got "sin"'):
        read_corpus(path, tier="sin")
    with pytest.raises(InductaError, match="text format has no tiers"):
        read_corpus(file_factory("owls hoot"), tier="pho")


def test_each_child_has_own_age(file_factory):
    text = make_transcript(
        "@ID:\teng|Test|IDA|4;03.||||Target_Child|||\n@Birth of LEO:\t20-NOV-2000",
        "@Date:\t05-JAN-2004",
        *(make_turn("hi", speaker=code) for code in ("CHI", "IDA", "LEO", "MOT")),
        participants="CHI Target_Child, IDA Target_Child, LEO Target_Child, MOT Mother",
    )
    corpus = read_corpus(file_factory(text), speakers="all")
    assert [utterance.age for utterance in corpus.utterances] == [30, 51, 37.5, 30]


def test_neutral_roles_are_adults_unless_child_is_present(file_factory):
    header = "@Begin\n@Participants:\tAMY Student, BEN Friend, TEA Teacher"
    turns = "\n".join(make_turn("hi", speaker=code) for code in ("AMY", "BEN", "TEA"))
    corpus = read_corpus(file_factory(f"{header}\n{turns}"))
    assert (corpus.kept, corpus.notices) == (3, ())
    corpus = read_corpus(file_factory(f"{header}, KID Child\n{turns}"))
    assert corpus.kept == 1
    assert "no age is given for the excluded AMY (Student)" in corpus.notices[0]


def test_default_speakers_are_all_if_none_is_adult(file_factory):
    corpus = read_corpus(file_factory(make_transcript(make_turn("up", speaker="CHI"))))
    assert corpus.kept == 1
    assert "no speaker is an adult" in corpus.notices[0]
