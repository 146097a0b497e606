"""Estimating rule probabilities: from trees by counting, and from sentences by EM or VB."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal, NamedTuple, get_args

import numpy as np

from inducta.core.array_types import Floats, Ints
from inducta.core.errors import InductaError, check_choice, check_minimum
from inducta.core.option_types import CountMode
from inducta.core.protocols import CorpusLike, PathLike, ProgressCallback
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.corpora.corpus import Corpus, Sentence
from inducta.data.corpora.tree import Tree
from inducta.data.reading import as_corpus
from inducta.execution.configuration import configure_run
from inducta.execution.runner import run_tasks
from inducta.grammar.formats import format_rule
from inducta.grammar.grammar import Grammar
from inducta.grammar.integer_rules import get_left_sides
from inducta.grammar.parsing.chart import Chart
from inducta.grammar.rules import Rule, generate_unused_names, hash_rules
from inducta.stats import dirichlet

FitMethod = Literal["em", "vb", "count"]


class StoppingConfig(NamedTuple):
    """When `fit` stops if `iterations` is None. Both values were chosen empirically."""

    max_iterations: int = 1_000
    tolerance: float = 1e-8  # the change in one iteration, as a fraction of the objective


_STOPPING = StoppingConfig()


@dataclass(frozen=True)
class Fit:
    """The result of `fit`: a grammar with estimated probabilities.

    log_likelihood : of the sentences that have a parse, under `grammar`.
    history : the objective before each iteration: the log likelihood, or for `vb` a lower bound.
    unparsed : the counts of the sentences that were omitted because they have no parse.
    """

    grammar: Grammar
    log_likelihood: float
    history: tuple[float, ...]
    unparsed: dict[Sentence, int]
    interrupted: bool
    provenance: Provenance

    def to_json(self) -> JsonObject:
        """Return the result as JSON-serializable values."""
        return {
            "log_likelihood": self.log_likelihood,
            "iterations": len(self.history),
            "history": self.history,
            "count": self.provenance.options["count"],
            "unparsed": sum(self.unparsed.values()),
            "grammar": self.grammar.to_text(),
        } | serialize_metadata(self)

    def __str__(self) -> str:
        text = f"log likelihood {self.log_likelihood:,.1f} after {len(self.history)} iterations"
        unparsed_count = sum(self.unparsed.values())
        return f"{text}; {unparsed_count:,} sentences have no parse" if unparsed_count else text


class _FitState(NamedTuple):
    """The rule weights of the next E-step, the rule probabilities, and past objective values."""

    weights: Floats
    probs: Floats
    history: tuple[float, ...] = ()


@dataclass
class _InsideOutsideTask:
    """EM, or variational Bayes with a Dirichlet(`alpha`) prior. A step is one iteration."""

    chart: Chart
    frequencies: Floats
    left_sides: Ints
    pseudocounts: Floats
    alpha: float | None
    iteration_count: int | None
    state: _FitState

    @property
    def progress(self) -> float:
        history = self.state.history
        if self.iteration_count is not None:
            return len(history) / self.iteration_count if self.iteration_count else 1.0
        if len(history) > 1:
            previous, current = history[-2:]
            if abs(current - previous) <= _STOPPING.tolerance * abs(current):
                return 1.0
        return len(history) / _STOPPING.max_iterations

    def step(self) -> None:
        state, prior = self.state, self.pseudocounts + (self.alpha or 0.0)
        log_probs, counts = self.chart.compute_expected_counts(state.weights, self.frequencies)
        objective = _sum_log_probs(log_probs, self.frequencies)
        weights = probs = _estimate_probs(counts + prior, self.left_sides, state.probs)
        if self.alpha is not None:
            objective -= dirichlet.compute_log_likelihood(counts, state.weights)
            objective += dirichlet.compute_log_evidence(counts, self.left_sides, prior)
            weights = dirichlet.compute_mean_field_weights(counts, self.left_sides, prior)
        self.state = _FitState(weights, probs, (*state.history, objective))


def _sum_log_probs(log_probs: Floats, frequencies: Floats) -> float:
    """Return the sum of the finite `log_probs`, weighted by `frequencies`."""
    return float(frequencies @ np.where(log_probs > -np.inf, log_probs, 0.0))


def _estimate_probs(counts: Floats, left_sides: Ints, old_probs: Floats) -> Floats:
    """Return relative frequencies, or `old_probs` for a nonterminal whose `counts` are all 0."""
    counts = np.maximum(counts, 0)  # a pseudocount may be negative
    is_used = dirichlet.broadcast_group_sums(counts, left_sides) > 1e-200
    return np.where(is_used, dirichlet.normalize_by_group(counts, left_sides), old_probs)


def _count_rules(corpus: Corpus, count: CountMode) -> Counter[Rule]:
    trees: Counter[Tree] = Counter()
    for utterance in corpus.utterances:
        if utterance.tree is None:
            remedy = "Counting needs bracketed trees; for plain sentences, fit a grammar by EM"
            raise InductaError("this corpus has no trees", file=corpus.name, remedy=remedy)
        trees[utterance.tree] += utterance.frequency
    counts: Counter[Rule] = Counter()
    for tree, frequency in trees.items():
        for node in tree.subtrees():
            counts[Rule.at(node)] += frequency if count == "tokens" else 1
    return counts


def extract_grammar(treebank: CorpusLike, *, count: CountMode = "tokens") -> Grammar:
    """Return the rules of `treebank` with their relative frequencies.

    If the roots of the trees have different labels, a new start symbol is added above them.
    """
    corpus = as_corpus(treebank)
    trees = [utterance.tree for utterance in corpus.utterances if utterance.tree is not None]
    roots = list(dict.fromkeys(tree.label for tree in trees))
    if len(roots) > 1:
        labels = {node.label for tree in trees for node in tree.subtrees()}
        roots = [next(generate_unused_names("TOP", labels))]
        utterances = (
            utterance._replace(tree=utterance.tree and Tree(roots[0], [utterance.tree]))
            for utterance in corpus.utterances
        )
        corpus = replace(corpus, utterances=tuple(utterances))
    counts = _count_rules(corpus, count)
    totals: Counter[str] = Counter()
    for rule, rule_count in counts.items():
        totals[rule.lhs] += rule_count
    order = {lhs: index for index, lhs in enumerate(totals)}
    ranked = sorted(counts, key=lambda rule: (order[rule.lhs], -counts[rule]))
    return Grammar((replace(rule, prob=counts[rule] / totals[rule.lhs]) for rule in ranked), *roots)


def _fit_to_trees(grammar: Grammar | None, corpus: Corpus, count: CountMode) -> Grammar:
    """Return the rules of `grammar`, or else of `corpus`, with their relative frequencies."""
    if grammar is None:
        return extract_grammar(corpus, count=count)
    unmatched = _count_rules(corpus, count)
    counts = [
        unmatched.pop(Rule(rule.lhs, rule.rhs), 0) + rule.pseudocount for rule in grammar.rules
    ]
    if unmatched:
        raise InductaError(
            f"the trees use {len(unmatched):,} rules that are not in the grammar, such as"
            f" {format_rule(next(iter(unmatched)))}",
            file=corpus.name,
            remedy="Add them, or omit the grammar to extract all rules from the trees",
        )
    left_sides, old_probs = get_left_sides(grammar.coded), np.array(list(grammar.coded.values()))
    return grammar.with_probs(_estimate_probs(np.array(counts, float), left_sides, old_probs))


def fit(
    grammar: Grammar | None,
    corpus: CorpusLike,
    *,
    method: FitMethod | None = None,
    iterations: int | None = None,
    alpha: float = 1.0,
    count: CountMode = "tokens",
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
) -> Fit:
    """Estimate the probabilities of `grammar` from `corpus`; if None, also its rules, from trees.

    method : `em` (inside-outside, the default), `vb` (variational Bayes with a Dirichlet(`alpha`)
        prior, returning the posterior mean), or `count` (relative frequency in the corpus's trees).
    iterations : the exact number of iterations (default: until the objective converges).
    """
    method = method or ("em" if grammar else "count")
    check_choice("method", method, get_args(FitMethod))
    check_minimum("iterations", iterations or 0, 0)
    check_minimum("alpha", alpha, 1e-9)
    corpus = as_corpus(corpus)
    if not (types := corpus.weighted(count)):
        raise InductaError("there are no sentences to fit", file=corpus.name)
    if method == "count":
        grammar, iterations = _fit_to_trees(grammar, corpus, count), 0
    elif grammar is None:
        raise InductaError(f'method "{method}" requires an initial grammar')

    chart, frequencies = grammar.build_chart(types), np.array(list(types.values()), float)
    probs = np.array(list(grammar.coded.values()))
    is_active = probs > 0
    task = _InsideOutsideTask(
        chart,
        frequencies,
        get_left_sides(grammar.coded)[is_active],
        np.array([rule.pseudocount for rule in grammar.rules])[is_active],
        alpha if method == "vb" else None,
        iterations,
        _FitState(weights=probs[is_active], probs=probs[is_active]),
    )
    if method == "vb" and (minimum := task.pseudocounts.min()) < 0 and minimum + alpha <= 0:
        raise InductaError(f"alpha must exceed {-minimum:g} to offset a negative pseudocount")
    options = {"method": method, "iterations": iterations, "count": count, "alpha": task.alpha}
    provenance = Provenance(corpus.sha256, options | {"grammar": hash_rules(grammar.rules)})
    with configure_run(provenance, checkpoint=checkpoint, progress=progress):
        interrupted = run_tasks([task], "inside-outside", "Fitting").interrupted
    state = task.state
    log_probs = chart.compute_log_probs(state.probs)
    unparsed = dict(compress(types.items(), (log_probs == -np.inf).tolist()))
    if len(unparsed) == len(types):
        raise InductaError(
            "the grammar parses none of these sentences",
            file=corpus.name,
            remedy=f"Its terminals ({', '.join(grammar.terminals[:5])}, ...) must match the"
            " corpus's tokens; see --tokens",
        )
    probs[is_active] = state.probs
    fitted, log_likelihood = grammar.with_probs(probs), _sum_log_probs(log_probs, frequencies)
    return Fit(fitted, log_likelihood, state.history, unparsed, interrupted, provenance)
