"""`induce_tree_grammar`: bracketing a corpus, and estimating a grammar from the trees."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import NamedTuple, get_args

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.errors import InductaError, check_choice
from inducta.core.option_types import CountMode, Direction, Effort
from inducta.data.corpora.corpus import Corpus, Sentence
from inducta.execution.runner import run_tasks
from inducta.execution.task import GeneratorTask, spawn_rngs
from inducta.grammar.bracketing import Bracketing
from inducta.grammar.grammar import Grammar
from inducta.induction.constituency.config import CONFIG
from inducta.induction.constituency.segments import SegmentedText, infer_direction, segment_corpus
from inducta.induction.constituency.span_chart import compute_span_probs, maximize_expected_f1
from inducta.induction.constituency.span_cues import SpanCues
from inducta.induction.constituency.tree_grammar import Phrase, TreeBank
from inducta.induction.constituency.word_cues import TaggerCues, learn_cues
from inducta.induction.constituency.word_order import has_word_order

_TAGGER_COUNTS = {"quick": 4, "normal": 16, "thorough": 64}


class TreeGrammar(NamedTuple):
    """An induced grammar, the branching direction, and the trees of the corpus's sentences.

    uses : the count of each of the grammar's rules in those trees.
    has_word_order : if not, every bracketing was taken to be equally probable.
    """

    grammar: Grammar
    uses: tuple[float, ...]
    interrupted: bool
    direction: Direction
    has_word_order: bool
    build_bracketing: Callable[[Sentence], Bracketing]


def train_ensemble(text: SegmentedText, effort: Effort, seed: int) -> tuple[list[TaggerCues], bool]:
    """Train taggers of several sizes. Return the finished ones, and whether Ctrl-C stopped any."""
    rngs = spawn_rngs(seed, _TAGGER_COUNTS[effort])
    tasks = [
        GeneratorTask(partial(learn_cues, text.stream, text.features, class_count, rng))
        for rng, class_count in zip(rngs, cycle(CONFIG.class_counts), strict=False)
    ]
    interrupted = run_tasks(tasks, "taggers", "Learning word classes").interrupted
    return [task.best for task in tasks if task.best], interrupted


def _score_uniformly(positions: Ints) -> Floats:
    return np.zeros((*positions.shape, positions.shape[1]))


def find_phrases(text: SegmentedText, score_spans: Callable[[Ints], Floats]) -> list[list[Phrase]]:
    """Return the phrases of each sentence of `text` in preorder, chosen for their expected F1."""
    batches = list(text.iter_batches())
    probs = [compute_span_probs(score_spans(positions))[0] for _, positions in batches]
    brackets, _ = maximize_expected_f1(probs)
    phrases: list[list[Phrase]] = [[] for _ in text.sentences]
    for (indices, _), batch_probs, is_bracket in zip(batches, probs, brackets, strict=True):
        is_bracket[:, 0, -1] = False
        rows, firsts, lasts = np.nonzero(is_bracket)
        columns = indices[rows], firsts, lasts, batch_probs[is_bracket]
        for index, *fields in zip(*(column.tolist() for column in columns), strict=True):
            phrases[index].append(Phrase(*fields))
    return [sorted(spans, key=lambda span: (span.first, -span.last)) for spans in phrases]


def induce_tree_grammar(
    corpus: Corpus,
    *,
    direction: Direction | None = None,
    count: CountMode = "tokens",
    effort: Effort = "normal",
    seed: int = 0,
) -> TreeGrammar:
    """Learn a grammar whose best parses approximate the constituent structure of `corpus`.

    Only the words and the punctuation are used, never the trees. The grammar parses any sentence.

    direction : right as in English, or left as in Japanese. By default it is inferred.
    count : how repeated sentences count in the rule probabilities. The trees ignore repeats.

    After Ctrl-C, only the finished taggers are used.
    """
    check_choice("effort", effort, get_args(Effort))
    if not any(corpus.types):
        raise InductaError("the corpus has no sentences that contain a token")
    sentences = segment_corpus(corpus)
    direction = direction or infer_direction(sentences)
    check_choice("direction", direction, get_args(Direction))
    text = SegmentedText(sentences, direction)
    ensemble, interrupted = train_ensemble(text, effort, seed)
    kind_rng, test_rng = spawn_rngs(seed, 2, stream=1)
    is_ordered = has_word_order(text.stream, test_rng)
    phrases = find_phrases(
        text, SpanCues(text, ensemble).score_spans if is_ordered else _score_uniformly
    )
    tags = ensemble[0].tags if ensemble else np.zeros_like(text.stream.token_ids)
    treebank = TreeBank(text, tags, phrases, corpus.weighted(count), kind_rng)
    return TreeGrammar(
        treebank.grammar,
        treebank.uses,
        interrupted,
        direction,
        is_ordered,
        treebank.build_bracketing,
    )
