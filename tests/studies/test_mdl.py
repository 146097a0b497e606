import math
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, strategies as st
from pytest import approx

import inducta
from inducta.studies import run_study
from inducta.studies.mdl import (
    adaptive_coder,
    causative,
    causative_language,
    common,
    dative,
    dative_language,
    english,
    iterated_learning,
    letters,
    mirror,
)
from inducta.studies.mdl.song_lyrics import SONGS


def run_quick_study(name, data=None, **sizes):
    findings = run_study(name, data, effort="quick", sizes=sizes, jobs=1).findings
    assert findings.figures and all("<svg" in figure.svg for figure in findings.figures)
    return findings


def get_reproduced_values(findings):
    return [comparison.reproduced for comparison in findings.comparisons]


def test_example_corpora_match_study_generators():
    target = inducta.Grammar.from_text(english.TARGET_GRAMMAR)
    assert list(inducta.read_corpus("example:english")) == target.sample(30)
    lines = map(" ".join, inducta.read_corpus("example:dative"))
    assert list(lines) == dative_language.sample_corpus(150, 0)


def test_english_study_reproduces_dowman_grammar(shared_data, monkeypatch):
    monkeypatch.setattr(
        "inducta.induction.search.baselines.annealing.RESTART_AND_STEP_COUNTS", {"quick": (1, 50)}
    )
    findings = run_quick_study("english", shared_data / "induction")
    assert get_reproduced_values(findings) == [
        13,
        5,
        "yes",
        approx(406.50, abs=0.01),
        approx(329.54, abs=0.01),
    ]
    assert [rate.seed_count for rate in findings.rates] == [3, 1, 1]
    assert findings.rates[1].success_count == 0  # 50 annealing steps cannot reach the target


def test_dative_grammar_bits_match_published_values():
    results = dative.score_competing_grammars(dative_language.sample_corpus(150, 0))
    actual = [result.grammar_bits for result in results.values()]
    assert actual == approx([190.31, 298.18, 321.03, 322.17], abs=0.005)


def test_double_object_prob_of_donated_is_positive_only_with_one_class():
    results = dative.score_competing_grammars(dative_language.sample_corpus(150, 0))
    one_class, two_classes = (
        results[dative_language.ONE_CLASS],
        results[dative_language.SENT_REGULAR],
    )
    assert dative.compute_double_object_prob(one_class, "donated") == approx(42 / 150 * 66 / 150)
    assert dative.compute_double_object_prob(two_classes, "donated") == 0
    assert dative.compute_double_object_prob(two_classes, "sent") > 0


@pytest.mark.parametrize(
    ("errors", "expected"),
    [([0, 0.1, 0], True), ([0.1, 0.1, 0], False), ([0, 0, 0.1], False), ([0, 0, 0], False)],
)
def test_is_u_shaped_requires_errors_only_in_middle(errors, expected):
    assert dative.is_u_shaped([dative.CurvePoint("", prob) for prob in errors]) == expected


def test_dative_study_compares_search_with_generating_grammar():
    findings = run_quick_study("dative", seeds=1, samples=1)
    ((_, generating, induced, excess),) = findings.tables[0].rows
    assert generating == dative.compute_reference_bits(dative_language.sample_corpus(150, 0))
    assert excess == approx(induced - generating, abs=0.001)
    assert findings.rates[3].success_count == (excess <= common.TOLERANCE_BITS)


def test_compute_crossover_matches_sentence_probabilities():
    noun_count, exceptions = 3, causative_language.EXCEPTIONS
    frame_probs = causative_language.sample_zipfian_probs(np.random.default_rng(0))
    restricted = causative_language.apply_exceptions(frame_probs, exceptions)
    saving = np.log2(restricted[~exceptions] / frame_probs[~exceptions])
    cost = 20 * noun_count * math.log2(72 * noun_count)
    assert saving * causative_language.compute_crossover(
        frame_probs, "sentences", noun_count
    ) == approx(cost)


def test_causative_sentences_cover_exactly_allowed_frames():
    frames = {sentence.replace("n0", "N") for sentence in causative.sample_sentences(2000, 1, 0)}
    nv_frames = {f"N v{verb}" for verb in range(26)}
    assert frames == nv_frames | {f"v{verb} N" for verb in (*range(16), *range(26, 36))}


def test_causative_crossover_depends_on_code():
    by_sentence, by_frame, by_class = get_reproduced_values(run_quick_study("causative", seeds=1))
    assert (by_sentence, by_frame) == (17_391, 263)
    assert 64 < by_class < 1024


def test_find_last_crossing_ignores_earlier_crossings():
    assert causative.find_last_crossing([10, 20, 30, 40], [-1, 1, -3, 1]) == 38
    assert causative.find_last_crossing([10, 20], [1, -1]) is None


@pytest.mark.parametrize("sentence_count", [30, 300, 600, 3000])
def test_learn_exceptions_matches_exhaustive_search(sentence_count):
    rng = np.random.default_rng(1)
    frame_probs = causative_language.sample_zipfian_probs(rng).ravel()
    gaps = rng.choice(72, 8, replace=False)

    def compute_gain(frames):
        mass = sum(frame_probs[frame] for frame in frames)
        return -sentence_count * math.log2(1 - mass) - len(frames) * math.log2(72)

    best = max(
        (subset for size in range(9) for subset in combinations(gaps, size)), key=compute_gain
    )
    unheard = np.isin(np.arange(72), gaps).reshape(36, 2)
    learned = causative_language.learn_exceptions(
        frame_probs.reshape(36, 2), unheard, sentence_count
    )
    assert compute_gain(np.flatnonzero(learned)) == approx(compute_gain(best))


def test_simulate_chain_derives_persistent_exceptions_from_gaps():
    learners = iterated_learning.simulate_chain(60, 1000, seed=0)
    assert all((learner.gaps >= learner.exceptions).all() for learner in learners)
    assert any((learner.gaps > learner.exceptions).any() for learner in learners)
    assert iterated_learning.has_persistent_exceptions(learners)
    assert not iterated_learning.has_persistent_exceptions(
        [learners[-1], learners[len(learners) // 10], learners[-1]]
    )


def test_iterated_learning_stays_regular_with_large_samples():
    findings = run_quick_study("iterated-learning", seeds=2, generations=20, sentences=100_000)
    assert get_reproduced_values(findings) == ["no", 0]


@given(st.text("abc ", max_size=40))
def test_encode_text_round_trips_within_one_bit_of_code_length(text):
    message = adaptive_coder.encode_text(text, "abc ")
    expected_counts = [text.count(char) + 1 for char in "abc "]
    assert adaptive_coder.decode_text(message, "abc ", len(text)) == (text, expected_counts)
    assert -1e-9 <= len(message) - sum(letters.compute_letter_bits(text, "abc ")) <= 1


def test_letter_code_satisfies_kraft_equality():
    texts = map("".join, product("abc", repeat=4))
    assert sum(2 ** -sum(letters.compute_letter_bits(text, "abc")) for text in texts) == approx(1)


def test_letters_study_reproduces_example_and_encodes_user_text(tmp_path):
    (tmp_path / "input.txt").write_text("Tři sta,\ntřicet 3 tři!", encoding="utf-8")
    findings = run_quick_study("letters", tmp_path / "input.txt")
    assert get_reproduced_values(findings) == [
        "1/4",
        "1/5",
        "2/6",
        "ABB",
        "2 3 1 1",
        approx(math.log2(60)),
    ]
    assert findings.tables[0].title.startswith("18 letters and spaces, from an alphabet of 8")
    _, two_part, stepwise, integrated, _ = (row[1] for row in findings.tables[0].rows)
    assert two_part > stepwise == approx(integrated)
    assert all(rate.success_count == rate.seed_count for rate in findings.rates)


def test_letters_study_rejects_text_without_letters(tmp_path):
    (tmp_path / "input.txt").write_text("1 2 3")
    with pytest.raises(inducta.InductaError, match=r"input\.txt: the text has no letters"):
        run_study("letters", tmp_path)


def test_song_lines_match_only_their_template():
    for song, other in product(SONGS.values(), repeat=2):
        assert {song.match_line(line.split()) for line in other.lines} == {song is other}


def test_songs_study_finds_regular_grammars_except_for_repetition():
    families = get_reproduced_values(run_quick_study("songs", seeds=1))
    assert families == ["regular", "flat", "regular", "regular"]


def test_count_minimal_states_matches_known_automata():
    assert mirror.count_minimal_states([("a", "a"), ("b", "b")]) == 4
    assert mirror.count_minimal_states(product("ab", repeat=5)) == 6


def test_mirror_study_needs_exponential_states_but_four_rules():
    findings = run_quick_study("mirror")
    assert all(
        states >= 2**depth for depth, states in enumerate(get_reproduced_values(findings), start=1)
    )
    assert findings.tables[0].rows[-1][1::2] == (4, 1)


@pytest.mark.parametrize(
    ("name", "sizes", "message"),
    [
        ("dative", {"sentences": 10}, "at least 60"),
        ("iterated-learning", {"sentences": 9}, "at least 10"),
        ("mirror", {"sentences": 16}, "at least 32"),
        ("mirror", {"depth": 40}, "depth must be from 1 to 14, got 40"),
    ],
)
def test_run_study_rejects_out_of_range_size(name, sizes, message):
    with pytest.raises(inducta.InductaError, match=message):
        run_study(name, sizes=sizes)


def test_stimulus_sets_are_won_by_their_family():
    tables = inducta.run_study("stimuli", effort="quick").findings.tables
    for family, sentences in ("flat", tables[0]), ("context-free", tables[4]):
        assert (
            inducta.compare(dict(sentences.rows), count="tokens", effort="quick").winner == family
        )
    nested = [row for row in tables[-1].rows if row[1] == "context-free over regular"]
    assert nested and all(row[-1] + 3 < row[-2] for row in nested)


def test_iterated_learning_checkpoints_every_corpus_size(tmp_path, step_log):
    options = {"effort": "quick", "checkpoint": tmp_path / "run", "jobs": 1}
    expected = run_study("iterated-learning", **options)
    step_log.clear()
    assert run_study("iterated-learning", **options) == expected
    assert not step_log
