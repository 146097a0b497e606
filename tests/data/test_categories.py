import pytest
from data.transcripts import OWLS, make_transcript, make_turn

from inducta.core.errors import InductaError
from inducta.data.reading import read_corpus


@pytest.fixture
def category_reader(file_factory):
    """A function that reads one turn as categories, followed by a turn that is always kept."""

    def read_categories(*tiers, **options):
        return read_corpus(
            file_factory(make_transcript(make_turn(*tiers), OWLS)), tokens="categories", **options
        )

    return read_categories


@pytest.mark.parametrize(
    ("main_line", "mor", "ud", "expected"),
    [
        (
            "is the owl that is hooting grey",
            (
                "cop|be&3S det:art|the n|owl pro:rel|that aux|be&3S part|hoot-PRESP adj|grey",
                "0|ROOT 3|DET 1|SUBJ 6|LINK 6|AUX 3|CMOD 1|PRED",
            ),
            (
                "aux|be-Fin det|the-Def noun|owl pron|that-Rel aux|be-Fin verb|hoot-Part adj|grey",
                "7|COP 3|DET 7|NSUBJ 6|NSUBJ 6|AUX 3|ACL-RELCL 7|ROOT",
            ),
            "aux det n comp aux part adj",
        ),
        (
            "oh you really want to sit on my knee",
            (
                "co|oh pro:per|you adv|really v|want inf|to v|sit prep|on det:poss|my n|knee",
                "4|COM 4|SUBJ 4|JCT 0|ROOT 6|INF 4|XCOMP 6|JCT 9|MOD 7|POBJ",
            ),
            (
                "intj|oh pron|you adv|really verb|want-Fin part|to verb|sit-Inf "
                "adp|on pron|my noun|knee",
                "4|DISCOURSE 4|NSUBJ 4|ADVMOD 9|ROOT 6|MARK 4|XCOMP 9|CASE 9|NMOD-POSS 6|OBL",
            ),
            "pro v to vi prep det n",
        ),
        (
            "why doesn't Tom wake up",
            (
                "adv:int|why mod|do&3S~neg|not n:prop|Tom v|wake adv|up",
                "5|LINK 5|AUX 2|NEG 5|SUBJ 0|ROOT 5|JCT",
            ),
            (
                "adv|why aux|do-Fin~part|not noun|Tom verb|wake-Inf adp|up",
                "5|ADVMOD 5|AUX 5|ADVMOD 5|NSUBJ 6|ROOT 5|COMPOUND-PRT",
            ),
            "wh aux prop vi",
        ),
    ],
)
def test_mor_and_ud_tags_map_to_same_categories(category_reader, main_line, mor, ud, expected):
    for tiers in (mor, ud):
        assert category_reader(main_line, *tiers).utterances[0].symbols == tuple(expected.split())


def test_cleaning_preserves_surface_forms(category_reader):
    tiers = (
        "and it isn't a barn owl (.) is it (.) Nora",
        "cconj|and pron|it aux|be~part|not det|a noun|barn noun|owl aux|be pron|it noun|Nora",
        "7|CC 7|NSUBJ 7|COP 7|ADVMOD 7|DET 7|COMPOUND 7|ROOT 9|COP 7|PARATAXIS 7|CCOMP",
    )
    corpus = category_reader(*tiers)
    first = corpus.utterances[0]
    assert first.symbols == ("pro", "aux", "det", "n")
    assert first.words == ("it", "isn't", "a", "barn owl")
    assert first.text == "and it isn't a barn owl is it Nora"
    assert (corpus.removed["tag question"], corpus.removed["vocative"]) == (2, 1)
    unfiltered = category_reader(*tiers, filters=False).utterances[0]
    assert " ".join(unfiltered.symbols) == "c pro aux det n n aux pro prop"


@pytest.mark.parametrize(
    ("main_line", "mor", "expected"),
    [
        ("oh (.) Nora", "co|oh n:prop|Nora", "prop"),
        ("I see Nora", "pro:sub|I v|see&PAST n:prop|Nora", "pro v prop"),
        ("well (.) isn't it", "co|well cop|be&3S~neg|not pro:per|it", "aux pro"),
        ("it fell didn't it", "pro:per|it v|fall&PAST mod|do~neg|not pro:per|it", "pro v"),
    ],
)
def test_cleaning_removes_only_extraclausal_words(category_reader, main_line, mor, expected):
    assert category_reader(main_line, mor).utterances[0].symbols == tuple(expected.split())


@pytest.mark.parametrize(
    ("main_line", "mor", "relations", "reason"),
    [
        ("say owls hoot", "v|say n|owl v|hoot", "0|ROOT 3|SUBJ 1|COMP", "sentential complement"),
        (
            "say owls hoot",
            "verb|say noun|owl verb|hoot",
            "3|ROOT 3|NSUBJ 1|CCOMP",
            "sentential complement",
        ),
        (
            "hide when told",
            "v|hide conj|when part|tell&PASTP",
            "0|ROOT 3|LINK 1|CJCT",
            "subordinate clause",
        ),
        (
            "because it fell",
            "sconj|because pron|it verb|fall",
            "3|MARK 3|NSUBJ 3|ROOT",
            "subordinate clause",
        ),
        ("owls and bats", "noun|owl cconj|and noun|bat", "3|ROOT 3|CC 1|CONJ", "conjunction"),
        ("go look", "verb|go-Fin-Imp verb|look-Inf", "2|ROOT 1|XCOMP", "serial verbs"),
        ("owls I like", "noun|owl pron|I verb|like", "3|OBJ 3|NSUBJ 3|ROOT", "topicalisation"),
        ("it goed [*]", "pron|it verb|go", "2|NSUBJ 2|ROOT", "ungrammatical"),
        ("xxx owl", "noun|owl", "1|ROOT", "partly unintelligible"),
    ],
)
def test_filters_drop_utterance_unless_disabled(category_reader, main_line, mor, relations, reason):
    assert category_reader(main_line, mor, relations).dropped == {reason: 1}
    assert category_reader(main_line, mor, relations, filters=False).kept == 2


def test_utterance_without_symbols_counts_as_dropped(category_reader):
    assert category_reader("oh", "intj|oh").dropped == {"only words that are left out": 1}
    assert category_reader("zib", "odd|zib").dropped == {"no category for the tag odd": 1}


def test_custom_mapping_replaces_builtin(file_factory, sentence_reader):
    mapping = file_factory("Tag;Features;Category\nNOUN;Plur;many\nnoun;;one\nv*;;-\n", "mine.csv")
    for language in ("eng", "fra"):
        assert sentence_reader(
            file_factory(make_transcript(OWLS, language=language)), mapping=mapping
        ) == ["many"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("tag,category\nnoun,n\nverb,\n", "line 3: category must be one word, got ''"),
        ("tag,lema,category\nnoun,owl,n\n", "unknown column: .*lema"),
        ("noun,n\nverb,v\n", "no column 'tag'"),
    ],
)
def test_mapping_rejects_invalid_table(file_factory, table, message):
    with pytest.raises(InductaError, match=message):
        read_corpus(file_factory(make_transcript(OWLS)), mapping=file_factory(table, "mine.csv"))
