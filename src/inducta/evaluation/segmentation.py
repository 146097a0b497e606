"""Token, boundary and lexicon scores of a segmentation, as in Goldwater et al. (2009)."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import asdict, dataclass, replace
from itertools import accumulate, pairwise, starmap

from inducta.core.errors import InductaError
from inducta.core.formatting import format_table
from inducta.core.protocols import SentenceLike
from inducta.core.provenance import Provenance, compute_sha256
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.corpora.corpus import Sentence, as_sentence
from inducta.evaluation.match_counts import MatchCounts


@dataclass(frozen=True)
class SegmentationScore:
    """The precision, recall and F1 (`f`) of one kind of unit."""

    precision: float
    recall: float
    f: float


@dataclass(frozen=True, repr=False)
class SegmentationScores:
    """Scores pooled over the `scored` lines or words. The ends of a line are not boundaries."""

    token: SegmentationScore
    boundary: SegmentationScore
    lexicon: SegmentationScore
    scored: int
    provenance: Provenance
    morpheme: SegmentationScore | None = None
    """For morphs, the score of SIGMORPHON 2022, which includes morphs that do not spell a word."""
    interrupted = False

    def to_json(self) -> JsonObject:
        """Return the result as JSON-serializable values."""
        return asdict(self) | serialize_metadata(self)

    @property
    def rows(self) -> list[list[str]]:
        """A table row for each score: its name, precision, recall and F."""
        named = {"token": self.token, "boundary": self.boundary, "lexicon": self.lexicon}
        named |= {"morpheme": self.morpheme} if self.morpheme else {}
        return [
            [name, *(f"{x:.3f}" for x in vars(score).values())] for name, score in named.items()
        ]

    def __str__(self) -> str:
        return format_table([f"{self.scored:,} scored", "precision", "recall", "F"], self.rows)

    __repr__ = __str__


def check_gold(
    lines: Iterable[SentenceLike],
    gold: Iterable[SentenceLike],
    file: str | None = None,
    line_numbers: Sequence[int] | None = None,
) -> None:
    """Raise `InductaError` unless `gold` equals `lines`, ignoring spaces and blank lines."""
    texts = ["".join(units) for units in map(as_sentence, lines) if units]
    gold_texts = [(i, "".join(units)) for i, units in enumerate(map(as_sentence, gold)) if units]
    remedy = "The gold file must be the same text, with spaces between its words"
    for text, (index, gold_text) in zip(texts, gold_texts, strict=False):
        if text != gold_text:
            raise InductaError(
                f"the gold line spells {gold_text[:40]!r}, but the text has {text[:40]!r}",
                file=file,
                line=line_numbers[index] if line_numbers else index + 1,
                remedy=remedy,
            )
    if len(texts) != len(gold_texts):
        cause = f"there are {len(gold_texts):,} gold lines for {len(texts):,} of text"
        raise InductaError(cause, file=file, remedy=remedy)


def score_segmentation(
    found: Iterable[SentenceLike], gold: Iterable[SentenceLike]
) -> SegmentationScores:
    """Score the segmented lines `found` against `gold`. A line is a string or a list of units."""
    segmentations = [list(filter(None, map(as_sentence, lines))) for lines in (found, gold)]
    check_gold(segmentations[0], segmentations[1])
    tokens = [
        {
            (index, *span)
            for index, units in enumerate(lines)
            for span in pairwise(accumulate(map(len, units), initial=0))
        }
        for lines in segmentations
    ]
    boundaries = [{(index, start) for index, start, _ in spans if start} for spans in tokens]
    lexicons = [{unit for units in lines for unit in units} for lines in segmentations]
    provenance = Provenance(compute_sha256(repr(segmentations)), {})
    scores = _score_sets(*tokens), _score_sets(*boundaries), _score_sets(*lexicons)
    return SegmentationScores(*scores, len(segmentations[0]), provenance)


def score_unknown_lines(
    found: Iterable[Sentence], gold: Iterable[Sentence], known: Iterable[Sentence]
) -> SegmentationScores:
    """Score the lines of `found` that are not among the `known` lines, unless all of them are."""
    texts = set(map("".join, known))
    pairs = list(zip(filter(None, found), filter(None, gold), strict=True))
    pairs = [pair for pair in pairs if "".join(pair[0]) not in texts] or pairs
    return score_segmentation(*zip(*pairs, strict=True))


def _score_sets(proposed: Set[Hashable], gold: Set[Hashable]) -> SegmentationScore:
    return _score_counts(MatchCounts.from_sets(proposed, gold))


def _score_counts(counts: MatchCounts) -> SegmentationScore:
    return SegmentationScore(counts.precision, counts.recall, counts.f1)


def _count_common_morphemes(found: Sequence[str], gold: Sequence[str]) -> int:
    """Return the length of the longest common subsequence of `found` and `gold`."""
    lengths = [0] * (len(gold) + 1)
    for morpheme in found:
        previous = lengths.copy()
        for index, expected in enumerate(gold):
            lengths[index + 1] = max(
                lengths[index], previous[index + 1], previous[index] + (morpheme == expected)
            )
    return lengths[-1]


def select_closest(found: Sequence[str], alternatives: Iterable[Sequence[str]]) -> Sequence[str]:
    """Return the first of `alternatives` whose morphemes agree best with `found`."""
    return max(
        alternatives, key=lambda a: _count_common_morphemes(found, a) / (len(found) + len(a))
    )


def score_morphs(
    found: Mapping[str, SentenceLike],
    gold: Mapping[str, SentenceLike],
    *,
    underlying: Mapping[str, SentenceLike] | None = None,
) -> SegmentationScores:
    """Score the words of `found` against `gold`. Letter case is ignored.

    The `morpheme` score covers every word that both have, and the others cover the words whose
    morphs in `gold` concatenate to the word.

    underlying : the predicted underlying forms, which replace `found` in the `morpheme` score.
    """

    def normalize(morphs: SentenceLike) -> list[str]:
        return [morph.casefold() for morph in as_sentence(morphs)]

    expected = {word: normalize(morphs) for word, morphs in gold.items() if word in found}
    words = [w for w, morphs in expected.items() if "".join(morphs) == "".join(normalize(w))]
    if not words:
        raise InductaError("no gold analysis concatenates to a word that was analysed")
    pairs = [(normalize((underlying or found)[word]), expected[word]) for word in expected]
    sizes = (sum(map(len, side)) for side in zip(*pairs, strict=True))
    counts = MatchCounts(next(sizes), next(sizes), sum(starmap(_count_common_morphemes, pairs)))
    scores = score_segmentation([normalize(found[w]) for w in words], [expected[w] for w in words])
    return replace(scores, morpheme=_score_counts(counts))
