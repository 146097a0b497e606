import math

import nltk
import pytest
from hypothesis import given, settings, strategies as st
from naive import make_random_grammar
from pytest import approx

from inducta.adaptor.grammar import AdaptorGrammar, WeightedRule
from inducta.core.errors import InductaError
from inducta.grammar.estimation import fit
from inducta.grammar.grammar import Grammar
from inducta.grammar.incremental_parser import parse_incrementally
from inducta.grammar.rules import Rule, Terminal
from inducta.grammar.smoothing import smoothed

TEXT = """
S -> NP VP [1.0]
NP -> 'I' [0.4] | "John's" N [0.35] | NP PP [0.25]
VP -> 'saw' NP [0.7] | VP PP [0.3]
PP -> 'with' NP [1.0]
N -> 'dog' [0.99999] | 'telescope' [0.00001]
"""
FRAGMENTS = [*"an1'\"|[]#\\-><→%.;(\u0303\u200c", "->", "-->", "'''", "0.5", "S", "ROOT", "```"]


def join_fragments(extra):
    return st.lists(st.sampled_from([*FRAGMENTS, *extra]), min_size=1, max_size=4).map("".join)


fields = join_fragments("").filter(lambda text: "\u0303" not in text)
names = join_fragments(" \t\xa0")
words = join_fragments(" \t\xa0\n\r\0\ufeff\u2028\udc80")


def test_grammar_round_trips_through_nltk():
    grammar, nltk_grammar = Grammar.from_text(TEXT), nltk.PCFG.fromstring(TEXT)
    assert Grammar.from_nltk(nltk_grammar) == grammar
    assert grammar.to_nltk().productions() == nltk_grammar.productions()
    assert nltk.PCFG.fromstring(grammar.to_text()).productions() == nltk_grammar.productions()
    sentence = ["I", "saw", "John's", "dog", "with", "John's", "telescope"]
    (best,) = nltk.ViterbiParser(nltk_grammar).parse(sentence)
    assert grammar.parse(sentence).to_nltk() == nltk.Tree.convert(best)


def test_fit_accepts_nltk_trees():
    texts = ["(S (NP cats) (VP sleep))", "(S (NP dogs) (VP see (NP cats)))"]
    trees = [nltk.Tree.fromstring(text) for text in texts]
    nltk_grammar = nltk.induce_pcfg(
        nltk.Nonterminal("S"), [r for t in trees for r in t.productions()]
    )
    assert set(fit(None, trees).grammar.rules) == set(Grammar.from_nltk(nltk_grammar).rules)
    with pytest.raises(InductaError, match="is not a sentence"):
        fit(None, [nltk.Tree("NP", [("cats", "NNS")])])


def test_from_nltk_rejects_feature_grammar():
    features = nltk.grammar.FeatureGrammar.fromstring("S -> A[N=?n] A[N=?n]\nA[N=?n] -> 'a'")
    with pytest.raises(InductaError, match="with features"):
        Grammar.from_nltk(features)


def test_from_nltk_gives_cfg_uniform_probabilities():
    grammar = Grammar.from_nltk(nltk.CFG.fromstring("S -> 'a' S | 'b'"))
    assert [rule.prob for rule in grammar.rules] == [0.5, 0.5]


@st.composite
def grammars(draw):
    """Grammars with awkward symbols, undefined nonterminals, pseudocounts and any start symbol."""
    parents = draw(st.lists(names, min_size=1, max_size=3, unique=True))
    symbols = st.sampled_from(parents) | words.map(Terminal) | words.map(Terminal)
    if draw(st.booleans()):
        symbols |= names
    rules = []
    for parent in parents:
        bodies = [
            (Terminal(draw(words)),),
            *draw(st.lists(st.lists(symbols, max_size=3), max_size=2)),
        ]
        weights = [draw(st.integers(1, 7)) for _ in bodies]
        total = sum(weights) * draw(st.sampled_from([1, 1, 1.005, 0.995]))  # as after rounding
        for body, weight in zip(bodies, weights, strict=True):
            pseudocount = draw(st.sampled_from([0, 0, 0.1, -2]))
            rules.append(Rule(parent, tuple(body), weight / total, pseudocount))
    return Grammar(draw(st.permutations(rules)), draw(st.sampled_from(parents)))


@settings(max_examples=200)
@given(grammar=grammars())
def test_saved_grammar_loads_equal(grammar, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "round-trip.pcfg"
    grammar.save(path)
    assert Grammar.load(path) == grammar
    try:
        grammar.save(path := path.with_suffix(".lt"))
    except InductaError as error:
        assert "Johnson's format" in error.cause
    else:
        assert Grammar.load(path) == grammar


@settings(max_examples=150)
@given(parent=fields.filter("-->".__ne__), children=st.lists(fields, min_size=1, max_size=3))
def test_johnson_format_round_trips_any_field(parent, children):
    children = [child for child in children if child != parent] or [f"{parent}x"]
    grammar = Grammar([Rule(parent, tuple(map(Terminal, children)))])
    assert Grammar.from_text(grammar.to_text("johnson")) == grammar
    adaptor_grammar = AdaptorGrammar((WeightedRule(parent, tuple(children)),), {})
    assert AdaptorGrammar.from_text(adaptor_grammar.to_text()) == adaptor_grammar


def test_save_rejects_unwritable_symbol(tmp_path):
    with pytest.raises(InductaError, match="cannot be written"):
        Grammar([Rule("a\nb", ())]).save(tmp_path / "g.pcfg")
    with pytest.raises(InductaError, match="cannot be written"):
        AdaptorGrammar((WeightedRule("S", ("a b",)),), {}).save(tmp_path / "g.lt")


def test_from_text_reads_printed_binarized_treebank_grammar():
    texts = [
        "(S (`` ``) (NP (PRP$ her) (NN 1\\/2)) (VP won (QP (# #) (CD 5) (CD m))) ('' '') (. .))",
        '(S (NP (-NONE- *)) (, ,) (VP (V it\'s"so") (NN a\u200cb)) (: --) (-LRB- -LRB-))',
    ]
    trees = [nltk.Tree("TOP", [nltk.Tree.fromstring(text)]) for text in texts]
    for tree in trees:
        tree.collapse_unary(collapsePOS=True)
        tree.chomsky_normal_form(horzMarkov=2, vertMarkov=1)
    productions = [rule for tree in trees for rule in tree.productions()][::-1]
    nltk_grammar = nltk.induce_pcfg(nltk.Nonterminal("TOP"), productions)
    assert Grammar.from_text(str(nltk_grammar)) == Grammar.from_nltk(nltk_grammar)


@pytest.mark.parametrize(
    "text",
    [
        "S -> 'x'S'y'|A\"z\"A\nA -> 'w'",
        "S -> '\\' 'a\\nb' | '\\\\' S",
        "% start B\nA -> '#' | '->' | '-->'\nB -> A \\\n  A",
        "1 -> 2 2\n2 -> 'a' 1 | 3\n3 -> 'b' 1 | 'c' 4\n4 -> | 4 4",
    ],
)
def test_from_text_agrees_with_nltk(text):
    assert Grammar.from_text(text) == Grammar.from_nltk(nltk.CFG.fromstring(text))


@pytest.mark.parametrize("word", ["o'clock", "hens'", "'tis", "rock 'n' roll", "hens' eggs", "'"])
def test_from_text_reads_escaped_quotes(word):
    escaped = word.replace("'", "\\'")
    (rule,) = Grammar.from_text(f"S -> 'a' '{escaped}' 'b'").rules
    assert rule.rhs == (Terminal("a"), Terminal(word), Terminal("b"))


@pytest.mark.parametrize(
    "text",
    [
        "# title\n3\tN\tbees\n1 N 7  # a number\n\n2\tROOT\tN hum",
        "3 N -> bees\n1 N -> 7\n2 ROOT -> N hum",
        "ROOT -> N hum 1.0\nROOT -> ROOT 1.0\nN -> bees 7.5E-1\nN -> 7 0.25",
        "ROOT -> N 'hum' 1\nN -> 'bees' 0.75 | \"7\" 0.25",
        "N -> bees ; 0.75\nN -> 7 ; 0.25\nROOT ; 1.0\nROOT -> N hum ; 1",
        "ROOT\tN hum\t1\nN\tbees\t0.75\nN\t7\t0.25",
        "ROOT-->N hum\n3 N -->bees\n#N --> wasps\n# was: N --> ants\n1 N\t-->\t7",
    ],
)
def test_from_text_reads_unquoted_formats(text):
    expected = Grammar.from_text("ROOT -> N 'hum'\nN -> 'bees' [0.75] | '7' [0.25]")
    assert Grammar.from_text(text) == expected


@pytest.mark.parametrize("text", ["Q --> # C\n# --> #x\nC --> 5", "1 Q # C\n1 # x\n1 C 5"])
def test_from_text_reads_hash_nonterminal(text):
    assert Grammar.from_text(text).nonterminals == ("Q", "#", "C")


def test_weight_first_format_expands_optional_symbols_and_alternatives():
    expected = "S -> 'a' 'b' | 'a' 'c' 'd' | 'b' | 'c' 'd' | '(' S ')' [0.5]"
    assert Grammar.from_text("1 S -> (a) {b | c d}\n1 S -> ( S )") == Grammar.from_text(expected)


def test_multiword_terminal_matches_consecutive_tokens():
    grammar = Grammar.from_text(
        "S -> 'eat' N\nN -> 'ice cream' [0.5] | 'ice' 'cream' [0.1] | 'ice' [0.3] | '<unk>' [0.1]"
    )
    sentence = "eat ice cream"
    assert str(grammar.parse(sentence)) == "(S eat (N ice cream))"
    assert grammar.parse(["eat", "ice cream"]).leaves() == ("eat", "ice cream")
    assert grammar.log_prob(sentence) == approx(math.log(0.6))
    assert grammar.surprisal(sentence) == approx([0, -math.log2(0.9), math.log2(1.5), 0])
    states = parse_incrementally(grammar, sentence).states
    assert [state.surprisal_bits for state in states] == approx(grammar.surprisal(sentence))
    assert fit(grammar, [sentence]).grammar.log_prob(sentence) == approx(0)


@given(st.text("SA ab'\"|[]->#\\\n%0.5", max_size=30))
def test_from_text_raises_only_inducta_error(text):
    try:
        assert Grammar.from_text("S -> " + text).rules
    except InductaError as error:
        assert error.cause


@pytest.mark.parametrize("name", ["g.pcfg", "g.lt"])
def test_save_round_trips_rules(tmp_path, name):
    grammar = make_random_grammar(3)
    grammar.save(tmp_path / name)
    loaded = Grammar.load(tmp_path / name)
    assert [(rule.lhs, rule.rhs) for rule in loaded.rules] == [
        (r.lhs, r.rhs) for r in grammar.rules
    ]
    assert list(loaded.coded.values()) == approx(list(grammar.coded.values()))


def test_johnson_format_reads_weights_and_pseudocounts():
    grammar = Grammar.from_text("3 0.5 S --> a S\nS --> b")
    assert grammar.rules == (
        Rule("S", (Terminal("a"), "S"), 0.75, 0.5),
        Rule("S", (Terminal("b"),), 0.25),
    )
    assert Grammar.from_text(grammar.to_text("johnson")) == grammar


def test_johnson_format_keeps_only_saved_rounded_probabilities():
    grammar = Grammar.from_text("S -> 'a' [0.33] | 'b' [0.33] | 'c' [0.33]")
    text = grammar.to_text("johnson")
    assert Grammar.from_text(text) == grammar
    assert Grammar.from_text(text.replace("+", "")).rules[0].prob == approx(1 / 3)
    assert Grammar.from_text("+3 S --> a\n+1 S --> b").rules[0].prob == 0.75


def test_fit_rejects_unwritable_johnson_output_before_reading_corpus(inducta_cli, tmp_path):
    (grammar := tmp_path / "g.cfg").write_text("S -> 'San Remo'")
    result = inducta_cli("fit", grammar, tmp_path / "absent.txt", "-o", tmp_path / "g.lt")
    assert "g.lt: 'San Remo' in" in result.err


def test_smoothed_grammar_round_trips_words_named_like_its_new_symbols():
    grammar = smoothed(Grammar.from_text("S -> 'TOP' | 'ANY' 'WORD'"), 0.25)
    assert Grammar.from_text(grammar.to_text("johnson")) == grammar


@pytest.mark.parametrize(
    "template",
    ["{} --> {} {}", "{}->{} {}", "{} ->{} {}", "{} -> {} ({})", "{} -> {} {} # see 2.1 above"],
)
def test_from_text_reads_trailing_probabilities(template):
    rules = [("S", "N runs", 1.0), ("N", "Tom", 0.75), ("N", "Ann", 0.25)]
    text = "\n".join(template.format(*rule) for rule in rules)
    expected = Grammar.from_text("S -> N 'runs'\nN -> 'Tom' [0.75] | 'Ann' [0.25]")
    assert Grammar.from_text(text) == expected


def test_johnson_format_keeps_numeric_terminals():
    assert Grammar.from_text("Price --> 1.5\nPrice --> 2.5").terminals == ("1.5", "2.5")


def test_fit_clips_negative_pseudocount_at_zero():
    grammar = Grammar.from_text("1 -2 S --> a\n1 -1 S --> b\n1 S --> c")
    fitted = fit(grammar, ["a", "b", "b", "b", "c", "c"], iterations=1).grammar
    assert [rule.prob for rule in fitted.rules] == approx([0, 0.5, 0.5])
    with pytest.raises(InductaError, match="alpha must exceed 2"):
        fit(grammar, ["a"], method="vb")


def test_parse_reads_saved_grammar_with_legacy_corpus(inducta_cli, tmp_path):
    Grammar.from_text("S -> 'pâté'").save(grammar := tmp_path / "g.pcfg")
    (corpus := tmp_path / "corpus.txt").write_text("pâté\n", "cp1252")
    assert inducta_cli("parse", grammar, corpus, "--encoding", "cp1252").out == "(S pâté)\n"


def test_load_ignores_encoding_of_comment_lines(tmp_path):
    (path := tmp_path / "g.cfg").write_bytes(b"# by Ren\xe9e\nS -> 'a'\n")
    assert Grammar.load(path).terminals == ("a",)
    path.write_bytes(b"# by Ren\xe9e\nS -> '\xe9'\n")
    with pytest.raises(InductaError, match="line 2: byte 0xE9"):
        Grammar.load(path)


def test_johnson_format_rejects_ambiguous_symbol():
    with pytest.raises(InductaError, match="is ambiguous"):
        Grammar.from_text("S -> a\na -> 'a'").to_text("johnson")


def test_from_text_ignores_whitespace_and_comments():
    text = "# a comment\n\n\tS→'a' S [0,5] # more\n  | 'b' \\\n 'c' [.5]\n"
    assert Grammar.from_text(text) == Grammar.from_text("S -> 'a' S | 'b' 'c'")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rules"),
        ("S -> 'a'\nS 'b'", "line 2: expected a symbol and then ->"),
        ("S -> 'a", "line 1: a ' is not closed"),
        ("S -> 'a' [half]", "'half' is not a probability"),
        ("S -> 'a' [0.5] 'b'", "unexpected 'b'"),
        ("S -> 'a' [0.5] | 'b' [0.2]", "sum to 0.7"),
        ("S -> 'a' [1] | 'b'", "leaves none"),
        ("S -> the dog", "no rules for the, dog; put words in quotes"),
        ("S -> 'a' S", "non-recursive rule"),
        ("S -> A[N=?n]\nA[N=?n] -> 'a'", "line 2: features are not supported"),
        ("'a' -> 'b'", "line 1: expected a symbol"),
        ("1 S a\nS b", "line 2: expected a weight"),
        ("1 S -> (a {b | c})", "line 1: .* without nesting"),
        ("1 S -> " + "(a) " * 40, "limit of 5,000,000 rules"),
        ("S -> a -0.7", "'-0.7' is not a probability"),
        ("%start Z\nS -> 'a'", "start must be"),
    ],
)
def test_load_reports_cause_of_invalid_grammar(tmp_path, text, message):
    (tmp_path / "g.cfg").write_text(text)
    with pytest.raises(InductaError, match=f"g.cfg.*{message}"):
        Grammar.load(tmp_path / "g.cfg")
