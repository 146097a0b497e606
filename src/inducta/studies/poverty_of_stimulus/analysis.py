"""All measurements on one tagging of one corpus."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from inducta.core.errors import InductaError
from inducta.core.result import require_complete
from inducta.data.corpora.corpus import Corpus, Utterance
from inducta.data.reading import as_corpus, read_corpus
from inducta.execution.context import report_progress, run_with_checkpoint
from inducta.grammar.grammar import Grammar
from inducta.induction.comparison.compare import compare
from inducta.induction.comparison.evaluation import build_nested_subcorpora
from inducta.induction.comparison.explanation import describe_prediction
from inducta.studies.frame import Settings
from inducta.studies.poverty_of_stimulus import fronting
from inducta.studies.poverty_of_stimulus.fronting import FrontingScores
from inducta.studies.poverty_of_stimulus.rankings import SCORES, Entry, Rankings, rank_subcorpus

_MIN_LEVEL_FREQUENCY = 10
"""A frequency level is analyzed only if each of its sentence types occurs this often."""
_MIN_TYPE_COUNT = 50


class Coverage(NamedTuple):
    """The fractions of the sentence types and tokens of a corpus that a grammar parses."""

    type_fraction: float
    token_fraction: float


@dataclass(frozen=True)
class Analysis:
    """The results for one corpus. The last of `levels` and of `epochs` is the whole corpus."""

    name: str
    levels: list[Rankings]
    epochs: list[Rankings]
    token_rankings: Rankings
    default_verdict: str
    """The verdict of `compare` on the whole corpus, whose error rates are known."""
    is_context_free_decided: bool
    later_coverage: dict[str, dict[str, Coverage]]
    """By score and grammar, the first epoch's coverage of the speech that follows it."""
    other_child_coverage: dict[str, dict[str, Coverage]]
    """By score and grammar, the final coverage of another child's input; empty if it is omitted."""
    complex_questions: list[Utterance]
    utterance_count: int
    """The utterances searched for complex questions, including those that the filters drop."""
    grammar_fronting: dict[str, dict[str, FrontingScores]]
    """By score and grammar, the fronting accuracies after training on the whole corpus."""
    baseline_fronting: dict[str, FrontingScores | str]
    induced_fronting: list[FrontingScores]
    """The fronting accuracies of the grammar induced with each seed."""

    @property
    def final_rankings(self) -> Rankings:
        """The rankings on all sentence types."""
        return self.levels[-1]

    @property
    def complex_question_count(self) -> int:
        """The number of tokens of `complex_questions`."""
        return sum(question.frequency for question in self.complex_questions)


def _compute_coverage(entry: Entry, training: Corpus, test: Corpus) -> Coverage:
    sentences = list(test.types)
    if entry.text:
        is_parsed = [p > -math.inf for p in Grammar.from_text(entry.text).log_probs(sentences)]
    else:
        is_parsed = [sentence in training.types for sentence in sentences]
    token_count = sum(compress(test.types.values(), is_parsed))
    return Coverage(sum(is_parsed) / len(is_parsed), token_count / test.kept)


def _compute_coverages(rankings: Rankings, test: Corpus) -> dict[str, dict[str, Coverage]]:
    return {
        score: {e.name: _compute_coverage(e, ranking.corpus, test) for e in ranking.entries}
        for score, ranking in rankings.items()
    }


def _run_default_comparison(corpus: Corpus, settings: Settings) -> tuple[str, bool]:
    """Return the verdict of `compare` in words, and whether it decides for context-free."""
    result = require_complete(compare(corpus, effort=settings.effort, seed=settings.seed))
    sentences = str(result.verdict), describe_prediction(result.ranking)
    return " ".join(filter(None, sentences)), result.decided and result.winner == "context-free"


def read_adult_speech(path: Path, filters: bool = True) -> Corpus:
    """Read the corpus `path` as categories, excluding the child's speech."""
    read = partial(read_corpus, path, tokens="categories", filters=filters)
    return read(speakers="adults") if "Target_Child" in (corpus := read()).speakers else corpus


def analyze_corpus(path: Path, other_child: Corpus | None, settings: Settings) -> Analysis:
    """Read the corpus `path`, withhold its complex questions, and take every measurement."""
    unfiltered = read_adult_speech(path, filters=False)
    corpus = fronting.remove_complex_questions(read_adult_speech(path))
    if len(corpus.types) < _MIN_TYPE_COUNT:
        cause = f"the study needs {_MIN_TYPE_COUNT} sentence types, got {len(corpus.types)}"
        raise InductaError(cause, file=path)
    levels = build_nested_subcorpora(corpus, "frequency")
    frequent = [level for level in levels if min(level[1].types.values()) >= _MIN_LEVEL_FREQUENCY]
    levels, epochs = frequent or levels[:1], build_nested_subcorpora(corpus, "age")
    subcorpora = [*levels, *epochs, ("whole corpus", corpus)]
    core_corpus = (levels or epochs)[0][1]

    total_work = sum(len(subcorpus.types) for _, subcorpus in subcorpora) + 2 * len(corpus.types)
    completed_work, rankings = 0, []
    for label, subcorpus in subcorpora:
        rankings.append(rank_subcorpus(label, subcorpus, core_corpus, settings))
        completed_work += len(subcorpus.types)
        report_progress(path.name, completed_work / total_work)
    by_tokens = rank_subcorpus("whole corpus, as tokens", corpus, core_corpus, settings, "tokens")

    first_epoch, final = rankings[len(levels)], rankings[-1]
    evaluate = partial(fronting.evaluate_baselines, corpus, settings)
    baselines = run_with_checkpoint(f"baselines-{corpus.sha256}", evaluate)
    grammar_scores = {
        score: {
            entry.name: fronting.evaluate_model(Grammar.from_text(entry.text))
            for entry in ranking.entries
            if entry.text
        }
        for score, ranking in final.items()
    }
    induced_scores = []
    for seed in settings.seeds:
        induce = partial(fronting.evaluate_induced_grammar, corpus, seed, settings)
        induced_scores.append(run_with_checkpoint(f"induce-{seed}-{corpus.sha256}", induce))
    run_comparison = partial(_run_default_comparison, corpus, settings)
    default_verdict, is_context_free_decided = run_with_checkpoint(
        f"compare-{corpus.sha256}", run_comparison
    )
    later_types = (corpus.types - first_epoch[SCORES[0]].corpus.types) or corpus.types
    return Analysis(
        name=path.name,
        levels=[*rankings[: len(levels)], final],
        epochs=rankings[len(levels) :],
        token_rankings=by_tokens,
        default_verdict=default_verdict,
        is_context_free_decided=is_context_free_decided,
        later_coverage=_compute_coverages(first_epoch, as_corpus(later_types)),
        other_child_coverage=_compute_coverages(final, other_child) if other_child else {},
        complex_questions=fronting.find_complex_questions(unfiltered),
        utterance_count=unfiltered.kept,
        grammar_fronting=grammar_scores,
        baseline_fronting=baselines,
        induced_fronting=induced_scores,
    )
