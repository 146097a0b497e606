import pytest

from inducta.core.errors import InductaError
from inducta.evaluation.segmentation import SegmentationScore, score_morphs, score_segmentation


def test_score_segmentation_matches_worked_example():
    scores = score_segmentation(["lookat the dog", "", "a do g"], ["look at the dog", ["a", "dog"]])
    assert scores.token == SegmentationScore(3 / 6, 3 / 6, 0.5)
    assert scores.boundary == SegmentationScore(3 / 4, 3 / 4, 0.75)
    assert scores.lexicon == SegmentationScore(3 / 6, 3 / 5, 6 / 11)


def test_token_score_requires_matching_position():
    assert score_segmentation(["a aa"], ["aa a"]).token.f == 0


def test_score_morphs_skips_absent_and_nonconcatenative_words():
    scores = score_morphs(
        {"cats": "cat s", "went": "wen t"}, {"cats": "cat s", "went": "go ed", "x": "x"}
    )
    assert (scores.scored, scores.boundary.f) == (1, 1)


def test_score_segmentation_rejects_unequal_line_counts():
    with pytest.raises(InductaError, match="2 gold lines for 1"):
        score_segmentation(["a"], ["a", "b"])


@pytest.mark.parametrize(
    ("proposed", "gold", "expected"), [("ab", "ab", 1), ("ab", "a b", 0), ("a b", "ab", 0)]
)
def test_empty_boundary_set_scores_one_only_if_both_are_empty(proposed, gold, expected):
    actual = score_segmentation([proposed], [gold]).boundary
    assert actual == SegmentationScore(expected, expected, expected)


def test_morpheme_score_counts_common_subsequence():
    found = {"hoping": "hop ing", "cats": "cat s", "abc": "a b c"}
    gold = {"hoping": "hope ing", "cats": "cat s", "abc": "abc"}
    scores = score_morphs(found, gold)
    assert (scores.scored, scores.morpheme.precision, scores.morpheme.recall) == (2, 3 / 7, 3 / 5)
    assert score_morphs(found, gold, underlying=gold).morpheme.f == 1
