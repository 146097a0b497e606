"""Unlabelled bracket precision, recall and F1 against a treebank, with branching baselines.

A bracket is a distinct span of two or more tokens, including the whole utterance. Counts
are pooled over all the utterances, repeats included, and a second figure averages by sentence.
The gold brackets of a dependency tree are the spans of its subtrees that have no gap.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from inducta.core.errors import InductaError, check_minimum
from inducta.core.formatting import format_table
from inducta.core.protocols import CorpusLike
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.corpora.corpus import Arc, Corpus, Utterance
from inducta.data.corpora.tree import Tree
from inducta.data.reading import as_corpus
from inducta.evaluation.match_counts import MatchCounts
from inducta.grammar.grammar import Grammar

Brackets = set[tuple[int, int]]

_MAX_SHOWN_LABELS = 12


@dataclass(frozen=True, repr=False)
class BracketScore:
    """The bracket scores of `trees` and of the right- and left-branching baselines.

    utterances, unparsed : the number scored, and the number of those without a proposed tree.
    skipped : the number of utterances that are too short, too long, or without a gold tree.
    sentence_f1 : for the same three, the mean F1 of an utterance, without its whole span. An
        utterance with no other gold or proposed bracket scores 1, and an unparsed one 0.
    labels : for each gold label, most frequent first, its number of brackets (`gold`), how many
        were found (`matched`), and their `recall`. Whole utterances are not counted.
    """

    trees: MatchCounts
    right_branching: MatchCounts
    left_branching: MatchCounts
    utterances: int
    unparsed: int
    skipped: int
    max_length: int | None
    provenance: Provenance
    sentence_f1: Mapping[str, float]
    labels: Mapping[str, Mapping[str, float]]
    interrupted = False

    def to_json(self) -> JsonObject:
        """Return the result as JSON-serializable values."""
        return {
            key: value.to_json() if isinstance(value, MatchCounts) else value
            for key, value in vars(self).items()
        } | serialize_metadata(self)

    def __str__(self) -> str:
        rows = []
        for key, mean_f1 in self.sentence_f1.items():
            counts = getattr(self, key)
            scores = counts.precision, counts.recall, counts.f1, mean_f1
            name = "these trees" if key == "trees" else key.replace("_", "-")
            rows.append([name, *(f"{100 * score:.1f}" for score in scores)])
        header = ["Unlabelled brackets", "Precision", "Recall", "F1", "Sentence F1"]
        label_rows = [
            [label, f"{counts['gold']:,}", f"{100 * counts['recall']:.1f}"]
            for label, counts in list(self.labels.items())[:_MAX_SHOWN_LABELS]
        ]
        sections = [
            f"{format_table(header, rows)}\nScored {self.utterances:,} utterances of"
            f" {_format_lengths(self.max_length)}, {self.unparsed:,} of them without a parse;"
            f" skipped {self.skipped:,}."
        ]
        if label_rows:
            sections.append(format_table(["Gold label", "Brackets", "Recall"], label_rows))
        return "\n\n".join(sections)

    __repr__ = __str__


def _format_lengths(max_length: int | None) -> str:
    return "2 or more words" if max_length is None else f"2 to {max_length} words"


def extract_brackets(tree: Tree | None) -> Brackets:
    """Return the (start, end) positions of each phrase of `tree` with two or more tokens."""
    return {(start, end) for _, start, end in tree.spans() if end - start > 1} if tree else set()


def _iter_subtree_spans(arcs: Sequence[Arc]) -> Iterator[tuple[str, int, int]]:
    """Yield the relation, start and end of each subtree of `arcs` that has no gap."""
    descendants: list[set[int]] = [set() for _ in arcs]
    for word in range(len(arcs)):
        ancestor: int | None = word
        while ancestor is not None and word not in descendants[ancestor]:  # ends a cycle too
            descendants[ancestor].add(word)
            ancestor = arcs[ancestor][0]
    for (_, relation), words in zip(arcs, descendants, strict=True):
        if max(words) - min(words) + 1 == len(words):
            yield relation or "_", min(words), max(words) + 1


def extract_gold_spans(utterance: Utterance) -> set[tuple[str, int, int]]:
    """Return the (label, start, end) of each gold phrase of `utterance` with two or more tokens."""
    if utterance.tree is not None:
        spans = utterance.tree.spans()
    else:
        spans = iter([("root", 0, len(utterance.arcs)), *_iter_subtree_spans(utterance.arcs)])
    return {(label, start, end) for label, start, end in spans if end - start > 1}


def _is_scorable(utterance: Utterance, max_length: int | None) -> bool:
    """Return whether `utterance` has 2 to `max_length` symbols, one for each gold word."""
    length = len(utterance.symbols)
    if not (utterance.frequency and 2 <= length <= (max_length or length)):
        return False
    return length == len(utterance.tree.leaves() if utterance.tree else utterance.arcs)


def has_scorable_trees(corpus: Corpus, max_length: int | None = 20) -> bool:
    """Return whether `corpus` has a gold tree of 2 to `max_length` tokens."""
    return any(_is_scorable(utterance, max_length) for utterance in corpus.utterances)


def _check_alignment(trees: Sequence[Tree | None], corpus: Corpus) -> None:
    """Raise `InductaError` unless the leaves of `trees` are the utterances of `corpus`."""
    remedy = "Pass one tree, or None, for each utterance, in corpus order"
    if len(trees) != len(corpus):
        cause = f"there are {len(trees):,} trees for {len(corpus):,} utterances"
        raise InductaError(cause, file=corpus.name, remedy=remedy)
    for number, (tree, sentence) in enumerate(zip(trees, corpus, strict=True), 1):
        if tree is not None and tree.leaves() != sentence:
            actual, expected = " ".join(tree.leaves()), " ".join(sentence)
            cause = f"tree {number:,} has the leaves {actual!r}, expected {expected!r}"
            raise InductaError(cause, file=corpus.name, remedy=remedy)


def _compute_sentence_f1(proposed: Brackets, gold: Brackets, length: int) -> float:
    """Return the F1 without the whole sentence's span, or 0 if nothing at all is `proposed`."""
    whole = {(0, length)}
    return MatchCounts.from_sets(proposed - whole, gold - whole).f1 if proposed else 0.0


def _compute_label_recall(
    utterances: Sequence[Utterance],
    gold: Sequence[set[tuple[str, int, int]]],
    proposed: Sequence[Brackets],
) -> dict[str, dict[str, float]]:
    totals, matches = Counter[str](), Counter[str]()
    for utterance, spans, brackets in zip(utterances, gold, proposed, strict=True):
        for label, start, end in sorted(spans):
            if end - start < len(utterance.symbols):
                totals[label] += utterance.frequency
                matches[label] += utterance.frequency * ((start, end) in brackets)
    return {
        label: {"gold": total, "matched": matches[label], "recall": matches[label] / total}
        for label, total in totals.most_common()
    }


def score_brackets(
    trees: Grammar | Iterable[Tree | None], treebank: CorpusLike, *, max_length: int | None = 20
) -> BracketScore:
    """Score `trees`, one per utterance, or a grammar's best parses, against `treebank`.

    treebank : a `Corpus` with trees or dependencies, its path, or the gold trees.
    max_length : longer utterances are skipped; None for no limit.
    """
    if max_length is not None:
        check_minimum("max_length", max_length, 2)
    corpus = as_corpus(treebank)
    if not (scored := [line for line in corpus.utterances if _is_scorable(line, max_length)]):
        cause = f"there are no gold trees of {_format_lengths(max_length)} to score against"
        raise InductaError(cause, file=corpus.name, remedy="Use bracketed trees or CoNLL-U")
    if isinstance(trees, Grammar):
        parses = trees.parses([line.symbols for line in scored])
    else:
        _check_alignment(trees := list(trees), corpus)
        pairs = zip(trees, corpus.utterances, strict=True)
        parses = [tree for tree, line in pairs if _is_scorable(line, max_length)]

    def sum_weighted(values: Iterable[float]) -> float:
        return sum(value * line.frequency for value, line in zip(values, scored, strict=True))

    labelled = list(map(extract_gold_spans, scored))
    gold = [{(start, end) for _, start, end in spans} for spans in labelled]
    lengths, scored_count = [len(line.symbols) for line in scored], sum_weighted([1] * len(scored))
    proposals = {
        "trees": [extract_brackets(tree) for tree in parses],
        "right_branching": [{(start, length) for start in range(length - 1)} for length in lengths],
        "left_branching": [{(0, end) for end in range(2, length + 1)} for length in lengths],
    }
    pooled, sentence_f1 = [], {}
    for name, proposed in proposals.items():
        matched = map(set.intersection, proposed, gold, strict=True)
        sizes = (sum_weighted(map(len, sets)) for sets in (proposed, gold, matched))
        pooled.append(MatchCounts(*map(int, sizes)))
        scores = map(_compute_sentence_f1, proposed, gold, lengths, strict=True)
        sentence_f1[name] = sum_weighted(scores) / scored_count
    return BracketScore(
        *(pooled[0], pooled[1], pooled[2]),
        int(scored_count),
        int(sum_weighted(tree is None for tree in parses)),
        corpus.kept - int(scored_count),
        max_length,
        Provenance(corpus.sha256, {"max_length": max_length}),
        sentence_f1,
        _compute_label_recall(scored, labelled, proposals["trees"]),
    )
