"""Bracket scores of `induce --aim trees`, and tag scores of `--tokens classes`."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from areas import DATA_DIRECTORY
from areas.trees.brown import cluster_brown
from areas.trees.cue_weights import report_weights
from inducta.core.option_types import Effort
from inducta.data.corpora.corpus import Corpus, Utterance
from inducta.data.reading import read_corpus
from inducta.data.word_classes.inventory import TagAgreement
from inducta.data.word_classes.spelling import normalize_word
from inducta.data.word_classes.token_stream import BOUNDARY, TokenStream
from inducta.evaluation.brackets import extract_brackets, extract_gold_spans, score_brackets
from inducta.grammar.bracketing import Bracketing
from inducta.induction.constituency.induce_trees import induce_tree_grammar

_TREEBANKS = sorted((DATA_DIRECTORY / "treebanks").glob("*.trees"))
_MAX_LENGTH = 20
_BIN_EDGES = 0.4, 0.5, 0.6, 0.7, 0.8, 0.9


def _read_default_treebanks() -> dict[str, Corpus]:
    paths = sorted((DATA_DIRECTORY / "induction" / "childes").glob("*.trees"))
    adam = Corpus(tuple(utterance for path in paths for utterance in read_corpus(path).utterances))
    return {path.stem: read_corpus(path) for path in _TREEBANKS} | {"adam": adam}


def _report_calibration(source: str, pairs: Iterable[tuple[Utterance, Bracketing]]) -> None:
    """Print the mean probability and the precision of the brackets, in bins of probability."""
    rows = []
    for utterance, bracketing in pairs:
        gold = {(start, end) for _, start, end in extract_gold_spans(utterance)}
        brackets = bracketing.brackets
        rows += [(probability, (start, end) in gold) for _, start, end, probability in brackets]
    probs, is_gold = np.array(rows).T
    bins = np.digitize(probs, _BIN_EDGES)
    masks = [bins == index for index in np.unique(bins)]
    error = sum(abs((probs - is_gold)[mask].sum()) for mask in masks) / len(probs)
    print(
        f"  {source}: stated {probs.mean():.2f}, right {is_gold.mean():.2f},",
        f"calibration error {error:.3f};",
        *(f"{probs[m].mean():.2f}: {is_gold[m].mean():.2f} ({m.mean():.0%})" for m in masks),
    )


def _report_purity(pairs: Iterable[tuple[Utterance, Bracketing]]) -> None:
    """Print how many matched brackets have their nonterminal's most frequent gold label."""
    label_counts = defaultdict[str, Counter[str]](Counter)
    for utterance, bracketing in pairs:
        assert utterance.tree
        gold_labels = {(start, end): label for label, start, end in utterance.tree.spans()}
        for nonterminal, start, end, _ in bracketing.brackets:
            if (start, end) in gold_labels:
                label_counts[nonterminal][gold_labels[start, end]] += 1
    totals = sum(label_counts.values(), Counter[str]())
    purity = sum(max(counts.values()) for counts in label_counts.values()) / totals.total()
    print(
        f"  purity {purity:.1%} (majority label {max(totals.values()) / totals.total():.1%}) of"
        f" {len(label_counts)} nonterminals, on {totals.total():,} matched brackets"
    )


def report_trees(name: str, treebank: Corpus, training: Corpus, effort: Effort, seed: int) -> None:
    """Learn from `training`, and score the grammar's best parses against `treebank`."""
    start = time.process_time()
    result = induce_tree_grammar(training, effort=effort, seed=seed)
    learned = time.process_time()
    scored = Corpus(tuple(u for u in treebank.utterances if 2 <= len(u.symbols) <= _MAX_LENGTH))
    trees = result.grammar.parses(scored)
    score = score_brackets(trees, scored)
    initial_phrases = [
        (0, end) in extract_brackets(tree)
        for utterance, tree in zip(scored.utterances, trees, strict=True)
        for label, first, end in extract_gold_spans(utterance)
        if label == "NP" and first == 0 and end < len(utterance.symbols)
    ]
    print(
        f"{name}, seed {seed}: F1 {score.trees.f1:.1%} (right-branching"
        f" {score.right_branching.f1:.1%}, left-branching {score.left_branching.f1:.1%}), sentence"
        f" F1 {', '.join(f'{f1:.1%}' for f1 in score.sentence_f1.values())};"
        f" {sum(initial_phrases):,} of {len(initial_phrases):,} initial NPs; {result.direction},"
        f" {len(result.grammar.coded):,} rules; CPU {learned - start:.0f} s to learn and"
        f" {time.process_time() - learned:.0f} s to parse",
        flush=True,
    )
    if training is treebank:
        pairs = ((u, result.build_bracketing(u.symbols)) for u in scored.utterances)
        _report_calibration("learner", pairs)
        return
    bracketings = zip(scored.utterances, result.grammar.compute_bracketings(scored), strict=True)
    parsed = [(utterance, bracketing) for utterance, bracketing in bracketings if bracketing]
    _report_calibration("grammar", parsed)
    if all(utterance.tree for utterance, _ in parsed):
        _report_purity(parsed)


def report_classes(path: Path) -> None:
    """Print the scores of 40 induced classes, and of 40 Brown clusters, against the tags."""
    corpus = read_corpus(path, tokens="tags")
    stream = TokenStream(
        [list(map(normalize_word, u.words or u.symbols)) for u in corpus.utterances]
    )
    clusters = cluster_brown(stream, 40)[stream.token_ids[stream.token_ids != BOUNDARY]]
    tags = (tag for sentence in corpus for tag in sentence)
    brown = TagAgreement.from_counts(Counter(zip(map(str, clusters), tags, strict=True)))
    inventory = read_corpus(path, tokens="classes").classes
    assert inventory and inventory.agreement
    print(
        f"{path.name}: many-to-one {inventory.agreement.many_to_one:.1%} (Brown"
        f" {brown.many_to_one:.1%}), V-measure {inventory.agreement.v_measure:.1%} (Brown"
        f" {brown.v_measure:.1%})",
        flush=True,
    )


def main(
    *treebanks: Path,
    seeds: int = 3,
    effort: Effort = "normal",
    held_out: bool = False,
    classes: bool = False,
    fit: bool = False,
) -> None:
    """Learn from the words of each of `treebanks`, and score the best parses against its trees.

    Args:
        treebanks: By default, English news, Japanese, Chinese and speech to Adam.
        held_out: Learn from nine tenths of the sentences, and score the others, with the
            calibration of `parse --brackets` and the purity of the nonterminals.
        classes: Score word classes instead; by default on UD English-CHILDES too.
        fit: Fit the cue weights to the default treebanks, and test them on each one left out.
    """
    if classes:
        childes = sorted((DATA_DIRECTORY / "evaluation" / "ud-childes").glob("*.conllu.gz"))
        for path in treebanks or (*_TREEBANKS, *childes):
            report_classes(path)
        return
    if fit:
        report_weights(_read_default_treebanks(), "adam")
        return
    corpora = {path.name: read_corpus(path) for path in treebanks} or _read_default_treebanks()
    for name, treebank in corpora.items():
        training, utterances = treebank, tuple(treebank.utterances)
        if held_out:
            training = Corpus(tuple(u for index, u in enumerate(utterances) if index % 10))
            treebank = Corpus(utterances[::10])
        for seed in range(seeds):
            report_trees(name, treebank, training, effort, seed)
