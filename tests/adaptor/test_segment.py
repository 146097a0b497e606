import pytest

from inducta.adaptor.segmentation.vowels import find_vowels
from inducta.adaptor.segmentation.words import Segmenter, segment, word_grammar
from inducta.core.errors import InductaError
from inducta.data.aligned_lines import as_aligned_lines
from inducta.evaluation.segmentation import score_segmentation

SHORT_RUN = {"sweeps": 40, "chains": 2}


@pytest.mark.parametrize("model", ["auto", "unigram", "colloc", "colloc3-syllable"])
def test_segment_recovers_words(speech, model):
    result = segment(speech, model=model, **SHORT_RUN)
    assert score_segmentation(result.utterances, speech).token.f > 0.8
    assert result.lexicon.total() == sum(map(len, result.utterances))


def test_pcfg_baseline_has_low_f_score(speech):
    result = segment(speech, model="pcfg", **SHORT_RUN)
    assert score_segmentation(result.utterances, speech).token.f < 0.3


def test_segment_ignores_input_spaces(speech):
    without_spaces = [line.replace(" ", "") for line in speech]
    spaced, unspaced = (segment(text, sweeps=4, chains=1) for text in (speech, without_spaces))
    assert str(spaced) == str(unspaced)


def test_segment_preserves_spelling_of_every_line(speech):
    unusual_lines = ["pst", "", "t͡ʃʰaːŋã̰", "Ngakw’a", "\\(#"]
    result = segment([*speech, *unusual_lines], graphemes=["ng", "kw'"], **SHORT_RUN)
    assert ["".join(words) for words in result.utterances[-5:]] == unusual_lines
    assert result.symbols[-3:-1] == [["t͡ʃʰ", "aː", "ŋ", "ã̰"], ["Ng", "a", "kw’", "a"]]
    assert result.underived == 0
    assert (result.model.name, set(result.model.vowels) >= set("aeiou")) == ("function-words", True)


def test_boundaries_match_probabilities_above_half(speech):
    result = segment(speech, model="colloc", sweeps=2, chains=4)
    for words, symbols, probs in zip(
        result.utterances, result.symbols, result.boundary_probs, strict=True
    ):
        expected = "".join(
            s + " " * int(p > 0.5) for s, p in zip(symbols, [*probs, 0], strict=True)
        )
        assert expected == " ".join(words)
    boundaries = result.least_certain(5)
    assert len(boundaries) == 5 and all(0 < boundary.prob < 1 for boundary in boundaries)


def test_segment_logographic_text_isolates_punctuation(speech):
    han = [line.translate({c: 0x4E00 + c for c in range(97, 123)}) for line in speech]
    gold = [f"{line} ， 2024 GPU 。" for line in han]
    result = segment(gold, **SHORT_RUN)
    assert not result.model.vowels
    assert score_segmentation(result.utterances, gold).token.f > 0.9


def test_word_grammar_output_is_accepted_as_model(speech):
    text = word_grammar(speech, model="colloc")
    options = {"sweeps": 4, "chains": 1}
    assert str(segment(speech, model=text, **options)) == str(
        segment(speech, model="colloc", **options)
    )
    assert segment([*speech, "qq"], model=text, **options).underived == 0


def test_loaded_segmenter_segments_and_samples(speech, tmp_path):
    segment(speech, sweeps=60, chains=2).model.save(tmp_path / "m")
    model = Segmenter.load(tmp_path / "m")
    assert str(model.segment(["dorinbensa", "", "ʘ"])) == "dorin bensa\n\nʘ"
    sampled_words = [word for line in model.sample(100) for word in line]
    assert sum(word in " ".join(speech).split() for word in sampled_words) > 0.7 * len(
        sampled_words
    )


def test_find_vowels_handles_unknown_script(speech):
    substitution = {ord(letter): 0x16A0 + index for index, letter in enumerate("eiou")}
    actual = find_vowels([tuple(line.replace(" ", "").translate(substitution)) for line in speech])
    assert set(actual) == set("aeiou".translate(substitution))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "coloc"}, 'closest match is "colloc"'),
        ({"vowels": "q"}, "none of the vowels"),
        ({"model": "unigram", "vowels": "a"}, "does not use vowels"),
        ({"model": "colloc3-syllable", "vowels": "ab"}, "needs vowels and consonants"),
        ({"model": "1 1 S --> a\n1 1 S --> b"}, "no nonterminal called Word"),
    ],
)
def test_segment_rejects_invalid_options(options, message):
    with pytest.raises(InductaError, match=message):
        segment(["ab"], **options)


def test_segment_reaches_expected_f_on_brent(shared_data):
    gold = as_aligned_lines(shared_data / "segmentation" / "br-phono.txt").symbols[:2500]
    result = segment(gold, sweeps=50, chains=1)
    assert score_segmentation(result.utterances, gold).token.f > 0.8


def test_known_lines_set_word_granularity(speech):
    gold = [line.replace("bensa", "ben sa").replace("salet", "sa let") for line in speech]
    unaided, taught = (segment(speech[30:], known=k, **SHORT_RUN) for k in (None, gold[:30]))
    assert score_segmentation(unaided.utterances, gold[30:]).token.f < 0.85
    assert score_segmentation(taught.utterances, gold[30:]).token.f > 0.97


def test_segment_batches_are_independent_of_jobs(speech, monkeypatch):
    monkeypatch.setattr("inducta.adaptor.segmentation.crf.evidence._SYMBOLS_PER_BATCH", 300)
    serial, threaded = (segment(speech, **SHORT_RUN | {"jobs": jobs}) for jobs in (1, 2))
    assert serial.to_json()["boundary_probs"] == threaded.to_json()["boundary_probs"]
    assert score_segmentation(threaded.utterances, speech).token.f > 0.9


def test_lexicon_improves_short_text(speech):
    lines, lexicon = speech[:6], set(" ".join(speech).split())
    unaided, taught = (segment(lines, lexicon=words, **SHORT_RUN) for words in (None, lexicon))
    scores = [score_segmentation(result.utterances, lines).token.f for result in (unaided, taught)]
    assert scores[1] > scores[0] + 0.05


def test_saved_segmenter_repeats_its_run(speech, tmp_path):
    result = segment(speech[:40], known=["ma hotiku"], lexicon=["lo"], sweeps=4)
    result.model.save(tmp_path / "m")
    loaded = Segmenter.load(tmp_path / "m").segment([*speech[:40], "mahotiku"], seed=3)
    assert loaded.utterances == [*result.utterances, ("ma", "hotiku")]
    for actual, expected in zip(loaded.boundary_probs, result.boundary_probs, strict=False):
        assert actual == pytest.approx(expected)


def test_segment_marks_overlong_line():
    result = segment(["ab ab", "", "ab" * 200, "ab"], model="unigram", parser="chart", sweeps=2)
    assert list(result.errors) == [2] and result.underived == 0
    assert ["".join(words) for words in result.utterances] == ["abab", "", "ab" * 200, "ab"]


def test_find_vowels_excludes_second_letter_of_digraph():
    assert find_vowels([tuple(word) for word in ["bhabvi", "ghobva", "bvobhi", "gabvo"]]) == list(
        "aio"
    )


def test_segment_rerun_from_saved_model_equals_new_run(speech, tmp_path):
    stale = [line.replace(" ", "") for line in speech[:30]]
    segment(speech, known=stale, sweeps=6, chains=1).model.save(tmp_path / "first.inducta")
    rerun = segment(speech, model=tmp_path / "first.inducta", known=speech[20:50])
    expected = segment(speech, known=speech[20:50], sweeps=6, chains=1)
    assert rerun.run is None
    assert rerun.to_json()["boundary_probs"] == expected.to_json()["boundary_probs"]


def test_segment_default_model_is_invariant_to_repeated_lines(speech):
    once = segment([*speech, "lo pu lo ki ki"], sweeps=6, chains=1)
    repeated = segment([*speech, "lo pu lo ki ki", *speech[:100] * 9], sweeps=6, chains=1)
    assert repeated.utterances == once.utterances + once.utterances[:100] * 9
    assert repeated.run.traces == once.run.traces
    assert repeated.lexicon.total() == sum(map(len, repeated.utterances))


def test_segment_named_model_samples_every_copy(speech):
    once, twice = (segment(speech * n, model="unigram", sweeps=6, chains=1) for n in (1, 2))
    assert twice.run.traces[0][-1] < 1.5 * once.run.traces[0][-1] < 0
