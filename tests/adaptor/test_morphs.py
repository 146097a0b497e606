import math
from statistics import fmean

import pytest

from inducta.adaptor.inference.options import Budget
from inducta.adaptor.segmentation import morphemes
from inducta.adaptor.segmentation.morphemes import MorphAnalyser, morphs
from inducta.adaptor.segmentation.morphology.alignment import align_analysis
from inducta.core.errors import InductaError, RunCancelled
from inducta.data.corpora.graphemes import Graphemes
from inducta.data.fieldwork.interlinear import Morpheme
from inducta.evaluation.segmentation import score_morphs

SHORT_RUN = {"sweeps": 60, "chains": 2}


def compute_boundary_f(result, gold):
    return score_morphs(
        {word: analysis.morphs for word, analysis in result.words.items()}, gold
    ).boundary.f


@pytest.fixture(scope="module")
def morphology(paradigms):
    return morphs(list(paradigms), **SHORT_RUN)


def test_morphs_recovers_and_labels_morphs(morphology, paradigms):
    assert compute_boundary_f(morphology, paradigms) > 0.85
    top_morphs = {morph for morph, _ in morphology.lexicon.most_common(6)}
    assert {("ni", "prefix"), ("ka", "suffix")} <= top_morphs
    for analysis in morphology.analyses:
        assert "".join(analysis.morphs) == analysis.word and analysis.labels.count("stem") == 1
        assert 0 < analysis.confidence + sum(prob for _, prob in analysis.alternatives) <= 1 + 1e-9
        assert all(prob <= analysis.confidence for _, prob in analysis.alternatives)


def test_stem_suffix_model_excludes_prefixes(paradigms):
    result = morphs(list(paradigms), model="stem-suffix", **SHORT_RUN)
    assert {analysis.labels for analysis in result.analyses} <= {("stem",), ("stem", "suffix")}
    with pytest.raises(InductaError, match="no nonterminal for the prefix ni"):
        morphs(["nika"], model="stem-suffix", affixes=["ni-"])


def test_affixes_and_known_words_improve_short_list(paradigms):
    words = list(paradigms)
    gold = {word: paradigms[word] for word in words[::28]}
    known = {word: paradigms[word] for word in words[5::14]}

    def compute_mean_f(**options):
        """Average F over seeds, since on this short list it varies by 0.1 between them."""
        runs = (morphs(list(gold), seed=seed, **options, **SHORT_RUN) for seed in range(4))
        return fmean(compute_boundary_f(run, gold) for run in runs)

    baseline = compute_mean_f()
    assert compute_mean_f(affixes=["ni- wa-", "-ka", "-to", "-eh"]) > baseline + 0.1
    assert compute_mean_f(known=known) > baseline + 0.1


def test_morphs_preserves_known_analysis(paradigms):
    word = next(word for word in paradigms if word.startswith("ni"))
    actual = morphs(list(paradigms), known={word: f"n- {word[1:]}"}, sweeps=4)[word]
    assert (actual.labelled, actual.confidence, actual.known) == (
        f"n/prefix {word[1:]}/stem",
        1,
        True,
    )


def test_morphs_preserves_capitals_phrases_and_graphemes(paradigms):
    word = next(word for word in paradigms if word.startswith("ni") and word.endswith("ka"))
    entries = [*paradigms, word.capitalize(), f"{word} {word}", ""]
    result = morphs(entries, graphemes=[word[1:3]], **SHORT_RUN)
    *_, capitalised, phrase, empty = result.analyses
    assert "ni" not in result[word].morphs
    assert capitalised.morphs == (result[word].morphs[0].capitalize(), *result[word].morphs[1:])
    assert all(morph.form.islower() for morph in result.lexicon)
    assert (phrase.morphs, empty.morphs) == (result[word].morphs * 2, ())


def test_loaded_analyser_splits_new_words(morphology, paradigms, tmp_path):
    morphology.model.save(tmp_path / "m")
    stem = next(parts[0] for parts in paradigms.values() if len(parts) == 1)
    result = MorphAnalyser.load(tmp_path / "m").analyse([f"wa{stem}to", "ʘʘ"])
    assert [analysis.morphs for analysis in result.analyses] == [("wa", stem, "to"), ("ʘʘ",)]


@pytest.fixture
def small_subsets(monkeypatch):
    monkeypatch.setattr(morphemes, "_BUDGET", Budget(0.004, subset_symbols=1000))


def test_morphs_trains_on_subsets_of_long_list(paradigms, small_subsets):
    result = morphs(list(paradigms), affixes=["-ka"], effort="quick")
    assert result.provenance.options["subset_lines"] < len(paradigms) / 2
    assert result.run.chains == 4 and math.isnan(result.run.r_hat)
    assert not result.errors and compute_boundary_f(result, paradigms) > 0.8
    assert "subset_lines" not in morphs(list(paradigms), sweeps=2).provenance.options


def test_morphs_resumes_prediction_from_subsets(paradigms, small_subsets, tmp_path):
    def interrupt_prediction(label, _):
        if label == "Analysing":
            raise KeyboardInterrupt

    words, options = list(paradigms), {"effort": "quick", "checkpoint": tmp_path / "checkpoint"}
    with pytest.raises(RunCancelled):
        morphs(words, **options, progress=interrupt_prediction, jobs=1)
    assert morphs(words, **options).analyses == morphs(words, effort="quick", jobs=2).analyses


def test_saved_analyser_repeats_its_run(paradigms, tmp_path):
    words = list(paradigms)[:80]
    result = morphs(words, known={word: paradigms[word] for word in words[:9]}, sweeps=4)
    result.model.save(tmp_path / "m")
    actual = MorphAnalyser.load(tmp_path / "m").analyse(words[::-1], seed=5).analyses[::-1]
    assert [a.labelled for a in actual] == [a.labelled for a in result.analyses]
    assert [a.confidence for a in actual] == pytest.approx([a.confidence for a in result.analyses])


def test_morphology_lists_affixes_and_paradigms(paradigms):
    result = morphs(list(paradigms), known=paradigms, sweeps=2)
    positions = {affix.form: affix.position for affix in result.affixes}
    assert positions == {"ni": -1, "wa": -1, "ka": 1, "to": 1, "eh": 1}
    for frames, stems in result.paradigms:
        words = {frame.replace("-", "").replace("~", stems[0]) for frame in frames}
        assert words == {word for word, parts in paradigms.items() if stems[0] in parts}
    assert result.paradigms and not result.suggest_words()


@pytest.mark.parametrize(
    ("word", "underlying", "expected"),
    [
        ("hoping", "hope ing", [("hop", "hope"), ("ing", "")]),
        ("Buses", "bus s", [("Bus", ""), ("es", "s")]),
        ("went", "go ed", [("went", "go ed")]),
        ("sheep", "sheep ∅", [("sheep", "sheep ∅")]),
    ],
)
def test_align_analysis_finds_surface_forms(word, underlying, expected):
    aligned = align_analysis(word, tuple(map(Morpheme, underlying.split())), Graphemes())
    assert [(morpheme.form, morpheme.underlying) for morpheme in aligned] == expected


def test_morphs_predicts_underlying_forms_of_new_words(paradigms):
    underlying = {
        word: ["ga" if m == "ka" else m for m in parts] for word, parts in paradigms.items()
    }
    result = morphs(list(paradigms), known=dict(list(underlying.items())[:60]), sweeps=10)
    new = [analysis for analysis in result.analyses[60:] if analysis.morphs[-1] == "ka"]
    assert len(new) > 50 and {analysis.underlying[-1] for analysis in new} == {"ga"}
    assert ("ga", "suffix", 1, ("ka",)) in [affix[:4] for affix in result.affixes]


def test_suggestions_are_distinct_unchecked_words(paradigms):
    words = list(paradigms)[:60]
    result = morphs(words, known={words[0]: paradigms[words[0]]}, sweeps=4)
    suggested = [analysis.word for analysis in result.suggest_words(100)]
    assert sorted(suggested) == sorted(words[1:]) and suggested[0] in result.advice


def test_morphs_marks_overlong_entry():
    result = morphs(["taka", "", "ta" * 200, "takami"], parser="chart", sweeps=2)
    assert list(result.errors) == [2] and "at most 300" in result.errors[2]
    assert [line.partition("\t")[0] for line in str(result).split("\n")] == list(
        result.source.entries
    )


def test_morphs_rerun_from_saved_model_equals_new_run(paradigms, tmp_path):
    words = list(paradigms)
    stale = {word: (word[:1], word[1:]) for word in words[:30]}
    known = {word: paradigms[word] for word in words[20:60]}
    morphs(words, known=stale, sweeps=10, chains=1).model.save(tmp_path / "first.inducta")
    rerun = morphs(words, model=tmp_path / "first.inducta", known=known)
    assert rerun.run is None
    assert rerun.analyses == morphs(words, known=known, sweeps=10, chains=1).analyses


def test_morphs_rerun_learns_words_that_the_model_lacks(morphology):
    rerun = morphs(["nizuzuka", "wazuzuto"], model=morphology.model, known={"zuzuʘ": "zuzu-ʘ"})
    assert rerun["wazuzuto"].morphs == ("wa", "zuzu", "to")
    assert rerun.model.analyse(["zuzuʘ"])["zuzuʘ"].morphs == ("zuzu", "ʘ")
