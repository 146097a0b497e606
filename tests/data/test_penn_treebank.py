import pytest
from hypothesis import given, strategies as st

from inducta.core.errors import InductaError
from inducta.data.corpora.formats.brackets import parse_trees
from inducta.data.corpora.tree import Tree
from inducta.data.reading import read_corpus

TREE = "(S (NP (DT the) (NN owl)) (VP (VBZ hoots)))"
labels = st.sampled_from(["S", "NP-1", "PRP$", "x", "0", "A(B)"])
tokens = st.sampled_from(["a", "(", ")", "*", ".", "é", "f(x)"])
trees = st.recursive(
    st.builds(Tree, labels, st.lists(tokens, max_size=2)),
    lambda subtrees: st.builds(Tree, labels, st.lists(subtrees | tokens, min_size=1, max_size=3)),
)


@given(st.lists(trees.filter(Tree.leaves), min_size=1, max_size=3))
def test_treebank_round_trips(tmp_path_factory, forest):
    path = tmp_path_factory.mktemp("trees") / "parses.trees"
    path.write_text("\n".join(map(str, forest)), encoding="utf-8")
    assert [utterance.tree for utterance in read_corpus(path).utterances] == forest


def test_treebank_reads_maximum_depth(file_factory):
    (utterance,) = read_corpus(file_factory("(S a " * 20_000 + ")" * 20_000)).utterances
    assert utterance.symbols == ("a",) * 20_000


@pytest.mark.parametrize(
    "text",
    [
        "(S(NP(DT the)(NN owl))(VP(VBZ hoots))(. .))",
        "( (S\n    (NP (DT the) (NN owl) )\n    (VP (VBZ hoots) )\n) )",
        "(S\n(NP (DT the)\n(NN owl))\n(VP (VBZ hoots)))",
        f"# from the wood\n  {TREE}",
        "(S (NP-1-<ANIM> (DT the) (NN owl)) (VP (VBZ-<V1> hoots) (NP (-NONE-A- *T*-1))) (, ,))",
    ],
)
def test_treebank_styles_parse_identically(file_factory, text):
    corpus = read_corpus(file_factory(f"{text}\n{text}\n"))
    assert [utterance.tree for utterance in corpus.utterances] == parse_trees(TREE) * 2


def test_penn_tags_map_to_categories(file_factory, sentence_reader):
    clause = f"(S (NP (PRP I)) (VP (VBP think) (SBAR {TREE})))"
    path = file_factory(f"{TREE}\n{clause}")
    assert sentence_reader(path, tokens="tags") == ["DT NN VBZ", "PRP VBP DT NN VBZ"]
    corpus = read_corpus(path, prefer_tags=True)
    assert (list(corpus), corpus.dropped) == ([("det", "n", "v")], {"sentential complement": 1})


def test_unknown_tags_are_preserved(file_factory, sentence_reader):
    assert sentence_reader(file_factory("(S (Art the) (Nomen owl))"), prefer_tags=True) == [
        "Art Nomen"
    ]


def test_malformed_tree_is_dropped_alone(file_factory):
    corpus = read_corpus(file_factory("\n".join([TREE, TREE[:-1], TREE, f"{TREE})", TREE])))
    assert (corpus.kept, corpus.dropped) == (3, {"brackets do not match": 2})
    assert "line 2" in corpus.notices[0]


@pytest.mark.parametrize(
    "text",
    [
        "(laughs) look at that",
        "(Laughs loudly)\nlook at that",
        "(oh) look at that (sighs)",
        "()(())\n(())",
        "( ( ) ) ( )",
        "([()])\n([([])])",
        "( a + b )\n( ( a + b ) * c )",
        "(a + (b * c))\na + b",
    ],
)
def test_detect_format_treats_parenthetical_text_as_text(file_factory, sentence_reader, text):
    assert sentence_reader(file_factory(text)) == text.split("\n")


def test_format_option_overrides_detection(file_factory, sentence_reader):
    assert sentence_reader(file_factory("(a + b)"), format="text") == ["(a + b)"]


@pytest.mark.parametrize("source", ["childes/childes-treebank-adam.zip", "induction/childes"])
def test_childes_treebank_matches_published_size(shared_data, source):
    corpus = read_corpus(shared_data / source)
    assert (corpus.kept, sum(map(len, corpus))) == (10_965 + 5_724, 82_694)


HISTORICAL = """\
/~*
The bishop's letter (draft
*~/
( (CODE <heading>) (ID LETTER,1))
( (IP-MAT (NP-SBJ *con*) (VBD sente) (LB |)
          (NP-OB1 (NUM 0) (NS bokes$) (D $ne)
                  (CP-REL (WNP-1 0) (C 0) (IP-SUB (NP-SBJ *T*-1) (TO *) (VBD $laye))))
          (CODE {COM:torn}) (E_S .))
  (METADATA (AUTHOR Anon)) (ID LETTER,2))
"""


@pytest.mark.parametrize("name", ["letter.psd", "letter.txt"])
def test_historical_conventions_are_removed(file_factory, name):
    corpus = read_corpus(file_factory(HISTORICAL, name))
    expected = "(IP (VBD sente) (NP (NUM 0) (NS bokes) (D ne) (CP (IP (VBD laye)))))"
    assert [str(utterance.tree) for utterance in corpus.utterances] == [expected]
    assert corpus.dropped == {"no words": 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("( (IP (N-N Ný-ár-ný-ár) (NP *con*-hann) (V kom-koma) (, --- )) (ID A,1))", "Ný-ár kom"),
        ("(S (ID total) (OP *) (NUM 0))", "total * 0"),
        ("(S (NP (N (sea otters))) (VP (V (float))))", "sea otters float"),
        ("(S (N otters)\n(SYM ;-\\)) (CD 1\\/2) (SYM \\*T\\*))", "otters ;-) 1/2 *T*"),
        ("(S (N otters) (SYM \\))", "otters \\"),
        ("(S (-LRB- () (N otters) (-RRB- )) (-LCB- -LCB-) ($( -) (V float))", "otters float"),
        ("(S (PONCT «) (N otters) (POS ') (N %) (Z …) (X 。))", "otters ' %"),
        ("(S (L -LRB-) (S (L -LSB-) (R -RSB-)) (R -RRB-))", "( [ ] )"),
    ],
)
def test_treebank_leaves_are_words(file_factory, sentence_reader, text, expected):
    assert sentence_reader(file_factory(text, "a.mrg")) == [expected]


def test_labels_are_treated_alike_in_all_files(file_factory):
    file_factory("(S (NP-TMP (N today)) (V rains))", "bank/1.mrg")
    directory = file_factory("(S (NP-SBJ (-NONE- *)) (NP-TMP (N now)))", "bank/2.mrg").parent
    trees = [utterance.tree for utterance in read_corpus(directory).utterances]
    assert [tree.children[0].label for tree in trees] == ["NP", "NP"]


@pytest.mark.parametrize("text", ["(car (cdr xs))\n(null xs)", "(Laughs loudly)\n(Door slams)"])
def test_ambiguous_brackets_require_format(file_factory, text):
    path = file_factory(text)
    with pytest.raises(InductaError, match="either bracketed trees or plain text"):
        read_corpus(path)
    assert read_corpus(path, format="trees").kept == read_corpus(path, format="text").kept == 2


@pytest.mark.parametrize("text", ["(S a (S a b) b)", "(X1 a b)\n(X1 b)", "(s (np owls) (v hoot))"])
def test_brackets_with_start_symbol_are_trees(file_factory, text):
    assert read_corpus(file_factory(text)).format == "trees"
