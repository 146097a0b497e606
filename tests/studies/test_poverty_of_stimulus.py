import math

import pytest

import inducta
from inducta.data.reading import as_corpus
from inducta.studies.poverty_of_stimulus import fronting, rankings
from inducta.studies.poverty_of_stimulus.reference_grammars import build_reference_grammars

SOURCE_GRAMMAR = inducta.Grammar.from_text("""
S -> NP VBZ JJ [0.4] | VBZ NP JJ [0.3] | NP VBD NP [0.3]
NP -> PRP [0.4] | DT NN [0.4] | NP PP [0.1] | NP SBAR [0.1]
PP -> IN NP
SBAR -> WDT VBZ JJ | WDT VBD NP
PRP -> 'it'
DT -> 'the'
NN -> 'dog' | 'box'
VBZ -> 'is'
VBD -> 'saw'
JJ -> 'big'
IN -> 'near'
WDT -> 'that'
""")
CATEGORY_SENTENCES = [
    "pro aux adj",
    "det n prep det n aux adj",
    "aux det n adj",
    "n comp aux adj v",
    "to to",
]


def test_regular_grammars_are_increasingly_general():
    grammars = build_reference_grammars(as_corpus(CATEGORY_SENTENCES))
    for grammar in grammars.values():
        assert -math.inf not in grammar.log_probs(CATEGORY_SENTENCES[:-1])
    for narrow, broad in ("REG-N", "REG-M"), ("REG-M", "REG-B"):
        assert -math.inf not in grammars[broad].log_probs(grammars[narrow].sample(50))


def test_depth_limited_grammar_rejects_deep_embedding():
    nested = ["det n" + " prep det n" * depth for depth in range(5)]
    grammars = build_reference_grammars(as_corpus(nested[:3]))
    assert grammars["CFG-DL"].parse(nested[2]) and not grammars["CFG-DL"].parse(nested[4])
    assert grammars["CFG-S"].parse(nested[4])


def test_build_test_items_varies_fronted_auxiliary():
    words, categories = fronting.build_test_items(False), fronting.build_test_items(True)
    pair = "is the boy who was hungry happy", "was the boy who hungry is happy"
    assert pair in words["subject relative"]
    assert {len(item) for item in words["six-way choice"]} == {6}
    assert {len(item) for item in categories["six-way choice"]} == {3}
    questions = as_corpus([item[0] for items in categories.values() for item in items])
    assert not fronting.remove_complex_questions(questions).utterances


def test_study_reports_claims_and_resumes_from_checkpoint(tmp_path, inducta_cli, monkeypatch):
    trees = [tree for tree in SOURCE_GRAMMAR.sample_trees(500) if len(tree.leaves()) < 13]
    (corpus := tmp_path / "speech.mrg").write_text("\n".join(map(str, trees)))
    command = "study", "poverty-of-stimulus", corpus, "--effort=quick", "--size=steps=1", "--json"
    options = "--with", f"child={corpus}", "--checkpoint", tmp_path / "checkpoint"
    first = inducta_cli(*command, *options, "--report", tmp_path / "page.html").json
    outcomes = {claim: cells for claim, *cells in first["headline"]["rows"]}
    question_count = sum(
        tree.leaves()[:4:3] == ("is", "that") or tree.leaves()[:3] == ("is", "it", "that")
        for tree in trees
    )
    expected = f"{question_count / len(trees):.3%}"
    assert expected in outcomes["Complex questions are under 1% of the input"][0]
    assert outcomes["Of the written grammars, a context-free one leads"][0].startswith("yes")
    assert "Which claims reproduced" in (tmp_path / "page.html").read_text()
    monkeypatch.setattr(rankings, "rank_grammars", lambda *_, **__: pytest.fail("searched again"))
    assert inducta_cli(*command, *options).json == first
