"""Conventions that hold across all model families."""

import json

import pytest

import inducta

GRAMMAR_TEXT = "S -> 'a' S 'b' | 'a' 'b'"
GRAMMAR = inducta.Grammar.from_text(GRAMMAR_TEXT)
ADAPTOR_GRAMMAR = "1 1 S --> W\n1 1 S --> W S\nW --> a\nW --> b"
SENTENCES = ["a b", "a a b b", "a b"]
TABLE = {"ant": [1, 1, 0], "bee": [1, 0, 0], "cow": [0, 0, 1], "doe": [0, 1, 1]}
TREE = "((ant, bee), (cow, doe));"
CHAINS = {"sweeps": 12, "chains": 2, "jobs": 1}
QUICK = {"effort": "quick", "jobs": 1}
NETWORK = {"hidden": 8, "embedding": 8, "epochs": 1}

SAMPLERS = {
    "adapt": lambda: inducta.adapt(ADAPTOR_GRAMMAR, SENTENCES, **CHAINS),
    "morphs": lambda: inducta.morphs(["walks", "walked", "talks"], **CHAINS),
    "sample_grammars": lambda: inducta.sample_grammars(SENTENCES, family="regular", **QUICK),
    "segment": lambda: inducta.segment(SENTENCES, **CHAINS),
    "train_hmm": lambda: inducta.train_hmm(SENTENCES, states=2, sweeps=40, jobs=1),
}
RESULTS = SAMPLERS | {
    "compare": lambda: inducta.compare(SENTENCES, **QUICK),
    "discover_form": lambda: inducta.discover_form(TABLE, ["chain"], **QUICK),
    "fit": lambda: inducta.fit(GRAMMAR, SENTENCES),
    "generalize": lambda: inducta.generalize(TREE, premises=["ant"], conclusion="bee", **QUICK),
    "induce": lambda: inducta.induce(SENTENCES, **QUICK),
    "judge": lambda: inducta.judge(GRAMMAR, [("a b", "b a")]),
    "learn_overhypotheses": lambda: inducta.learn_overhypotheses([{"category": "a", "f": "x"}]),
    "learn_parameters": lambda: inducta.learn_parameters("example:word-order", ["subj verb"]),
    "learn_phonology": lambda: inducta.learn_phonology(SENTENCES),
    "learn_predicability": lambda: inducta.learn_predicability([("a", "p"), ("b", "q")]),
    "learn_space": lambda: inducta.learn_space(TABLE),
    "parse_incrementally": lambda: inducta.parse_incrementally(GRAMMAR, "a b"),
    "run_study": lambda: inducta.run_study("iterated-learning", sizes={"seeds": 1}, **QUICK),
    "score": lambda: inducta.score(GRAMMAR, SENTENCES),
    "score_brackets": lambda: inducta.score_brackets(GRAMMAR, GRAMMAR.parses(["a a a b b b"])),
    "score_morphs": lambda: inducta.score_morphs({"ab": ["a", "b"]}, {"ab": ["a", "b"]}),
    "score_segmentation": lambda: inducta.score_segmentation(SENTENCES, SENTENCES),
    "score_structure": lambda: inducta.score_structure(TABLE, TREE),
    "train_gestalt": lambda: inducta.train_gestalt(
        inducta.sample_world("sentences", 20), **NETWORK
    ),
    "train_lstm": lambda: inducta.train_lstm(SENTENCES, epochs=1, hidden=4, jobs=1),
    "train_transformer": lambda: inducta.train_transformer(SENTENCES, epochs=1, hidden=32, jobs=1),
    "train_ngram": lambda: inducta.train_ngram(SENTENCES),
    "train_predictor": lambda: inducta.train_predictor(SENTENCES, epochs=1, hidden=4),
    "train_questions": lambda: inducta.train_questions(
        inducta.sample_world("scenes", 20), **NETWORK
    ),
    "train_rohde": lambda: inducta.train_rohde(
        inducta.sample_world("english", 20), message=8, **NETWORK
    ),
}


@pytest.mark.usefixtures("unoptimized_jax")
@pytest.mark.parametrize("name", RESULTS)
def test_result_implements_interface(name):
    result = RESULTS[name]()
    assert isinstance(result, inducta.Result)
    document = json.loads(json.dumps(result.to_json()))
    assert document["interrupted"] is result.interrupted is False
    assert document["provenance"]["version"] == result.provenance.version == inducta.__version__


def test_result_cases_cover_every_learner_and_evaluation():
    prefixes = ("train_", "score", "learn_", "discover_")
    assert {name for name in inducta.__all__ if name.startswith(prefixes)} <= RESULTS.keys()


@pytest.mark.parametrize("name", SAMPLERS)
def test_sampler_reports_diagnostics(name):
    result = SAMPLERS[name]()
    assert isinstance(result.run, inducta.SamplerDiagnostics)
    assert [len(trace) for trace in result.run.traces] == [
        result.run.sweeps + 1
    ] * result.run.chains
    assert {"r_hat", "effective_samples"} <= result.to_json()["run"].keys()


@pytest.mark.parametrize(
    "command",
    [
        "parse toy.pcfg ab.txt",
        "generate toy.pcfg",
        "score toy.pcfg ab.txt",
        "judge toy.pcfg --pairs pairs.txt",
        "segment ab.txt --sweeps 4 --jobs 1",
        "morphs ab.txt --sweeps 4 --jobs 1",
        "adapt toy.lt ab.txt --sweeps 4 --jobs 1",
    ],
    ids=lambda command: command.split()[0],
)
def test_output_file_receives_json_only_with_json_extension(
    command, tmp_path, monkeypatch, inducta_cli
):
    monkeypatch.chdir(tmp_path)
    inputs = {"toy.pcfg": GRAMMAR_TEXT, "toy.lt": ADAPTOR_GRAMMAR, "pairs.txt": "b a\na b"}
    for name, text in (inputs | {"ab.txt": "\n".join(SENTENCES)}).items():
        (tmp_path / name).write_text(text)

    def capture_stdout(options):
        result = inducta_cli(*f"{command} {options}".split())
        assert result.status == 0
        return result.out

    document = capture_stdout("--json")
    capture_stdout("-o plain.csv")
    assert capture_stdout("--json -o with_json.csv") == document
    assert (tmp_path / "with_json.csv").read_bytes() == (tmp_path / "plain.csv").read_bytes()
    assert capture_stdout("--json -o result.json") == ""
    assert (tmp_path / "result.json").read_text() == document


def test_public_names_import_and_have_docstrings():
    names = set(inducta.__all__) - {"__version__"}
    assert len(names) > 50
    assert [name for name in names if not getattr(inducta, name).__doc__] == []
