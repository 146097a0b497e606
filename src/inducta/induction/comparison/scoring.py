"""Scoring grammars and Markov chains on one corpus, with one treatment of repeated sentences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from operator import attrgetter

import numpy as np

from inducta.core.array_types import Floats
from inducta.grammar.grammar import Grammar
from inducta.grammar.integer_rules import START, count_nonterminals, get_left_sides
from inducta.grammar.parsing.binarization import binarize_rules
from inducta.grammar.parsing.chart import Chart
from inducta.grammar.parsing.forest import compute_log
from inducta.grammar.parsing.spans import EncodedSentences
from inducta.induction.comparison import markov
from inducta.induction.comparison.markov import MarkovChain
from inducta.induction.comparison.repeats import RepeatModel, Seating
from inducta.induction.families import RuleCounts, detect_family, detect_notation
from inducta.induction.objective import Hypothesis, Objective, to_array
from inducta.induction.scores.bayesian import IntegratedScore
from inducta.induction.search import rescoring
from inducta.induction.search.rescoring import Contender
from inducta.stats import dirichlet

_MAX_RESEATINGS, _MIN_RESEATING_GAIN = 10, 1.0  # nats
_PILOT_ORDER = 3
_get_log_posterior = attrgetter("log_posterior")


@dataclass(frozen=True)
class Fit:
    """A scored grammar, with what is needed to predict from it.

    log_probs : (type_count,) of each sentence type as one draw from the grammar.
    chain : the exact model, if the grammar is the back-off automaton of a Markov chain.
    """

    contender: Contender
    seating: Seating
    log_probs: Floats = field(repr=False)
    chain: MarkovChain | None = None


def compute_log_probs(probs: RuleCounts, sentences: EncodedSentences) -> Floats:
    """Return the log probability of each of `sentences` under the rule probabilities `probs`."""
    if detect_notation(probs) == "flat":
        rules = ((START, *(~word for word in words)) for words in sentences.token_ids)
        return compute_log(np.array([probs.get(rule, 0.0) for rule in rules]))
    return Chart(binarize_rules(list(probs)), sentences).compute_log_probs(to_array(probs))


def encode_contender(objective: Objective, contender: Contender) -> RuleCounts:
    """Return the rule probabilities that were scored for `contender`, in the corpus's word ids."""
    return rescoring.encode_grammar(objective, contender.completed or contender.grammar)[0]


class Scorer:
    """Scores hypotheses on `corpus`, whose frequencies are the numbers of utterances.

    With `infers_repeats`, each hypothesis gets the `Seating` that suits it best. A search needs
    fixed frequencies, and uses those of the best Markov chain unless `is_independent`.
    """

    def __init__(self, corpus: Objective, infers_repeats: bool, is_independent: bool = False):
        self.corpus, self._independent = corpus, Seating.from_independent_draws(corpus.frequencies)
        self._infers_repeats = infers_repeats and bool(corpus.frequencies.max() > 1)
        self._is_independent = is_independent or not self._infers_repeats

    @cached_property
    def _repeat_model(self) -> RepeatModel:
        return RepeatModel(self.corpus.frequencies)

    @cached_property
    def _ngram_index(self) -> markov.NGramIndex:
        return markov.NGramIndex(self.corpus.sentences.token_ids, len(self.corpus.words))

    @cached_property
    def search_seating(self) -> Seating:
        """The seating under which all families are searched."""
        return self._independent if self._is_independent else self._markov_chains[1]

    @cached_property
    def objective(self) -> Objective:
        """The objective of the searches."""
        return self.corpus.reweight(self.search_seating.tables)

    def _reseat[Model](
        self, fit: Callable[[Floats], tuple[Model, Floats]], seating: Seating
    ) -> tuple[Model, Floats, Seating]:
        """Alternate reseating with `fit`, from table counts to a model and its `log_probs`."""
        model, log_probs = fit(seating.tables)
        for _ in range(_MAX_RESEATINGS if self._infers_repeats else 0):
            better = self._repeat_model.infer_seating(log_probs, seating)
            gain = better.log_prob - seating.log_prob + (better.tables - seating.tables) @ log_probs
            if gain < _MIN_RESEATING_GAIN:
                break
            seating, (model, log_probs) = better, fit(better.tables)
        return model, log_probs, seating

    def fit_contender(self, fit: Callable[[Objective], Contender]) -> Fit:
        """Return the result of `fit` under its best seating."""

        def fit_tables(tables: Floats) -> tuple[Contender, Floats]:
            contender = fit(self.corpus.reweight(tables))
            probs = encode_contender(self.corpus, contender)
            return contender, compute_log_probs(probs, self.corpus.sentences)

        contender, log_probs, seating = self._reseat(fit_tables, self.search_seating)
        log_likelihood = contender.log_likelihood + seating.log_prob
        return Fit(replace(contender, log_likelihood=log_likelihood), seating, log_probs)

    def fit_hypothesis(self, hypothesis: Hypothesis, name: str) -> Fit:
        """Return the fit of a search's `hypothesis`, which is exactly scored on `objective`."""

        def refit(objective: Objective) -> Contender:
            nonlocal hypothesis
            if not np.array_equal(objective.frequencies, self.objective.frequencies):
                hypothesis = rescoring.rescore_grammar(objective, hypothesis.counts)
            return rescoring.build_contender(objective, hypothesis, name)

        return self.fit_contender(refit)

    def fit_user_grammar(self, grammar: Grammar, name: str) -> Fit:
        """Return the fit of `grammar`, with all its rules."""
        return self.fit_contender(
            partial(rescoring.score_fixed_grammar, grammar=grammar, name=name)
        )

    def fit_baselines(self) -> list[Fit]:
        """Return the fits of the flat and one-state grammars, which need no search."""

        def fit_flat(objective: Objective) -> Contender:
            scored = objective.score_grammar(objective.build_flat_grammar(), "flat")
            return rescoring.build_contender(objective, scored)

        def fit_one_state(objective: Objective) -> Contender:
            scored = objective.score_grammar(objective.build_one_state_grammar(), "regular")
            return rescoring.build_contender(objective, scored)

        # A list of sentences needs no second memory of them, so its utterances are independent.
        fits = [Scorer(self.corpus, infers_repeats=False).fit_contender(fit_flat)]
        if detect_family(self.corpus.build_one_state_grammar()) == "one-state":  # or flat
            fits.append(self.fit_contender(fit_one_state))
        return fits

    def _fit_chain(self, alphas: Sequence[float], tables: Floats) -> tuple[MarkovChain, Floats]:
        chain = markov.fit_markov_chain(self._ngram_index, tables, alphas, fitted_count=0)
        return chain, markov.predict_sentences(self._ngram_index, tables, chain)

    @cached_property
    def _markov_chains(self) -> tuple[list[MarkovChain], Seating]:
        """The chain of each order from 0, and the seating that suits the best of them."""
        index, frequencies = self._ngram_index, self.corpus.frequencies
        undamped = list(markov.iter_markov_chains(index, frequencies))
        if not self._infers_repeats:
            return undamped, self._independent
        # A chain of high order can memorize repeats, so the other solution begins with a low one.
        tables = np.ones_like(frequencies)
        chains = list(islice(markov.iter_markov_chains(index, tables), _PILOT_ORDER + 1))
        alphas = max(chains, key=_get_log_posterior).alphas
        seating = self._repeat_model.infer_seating(
            self._fit_chain(alphas, tables)[1], self._independent
        )
        *_, seating = self._reseat(partial(self._fit_chain, alphas), seating)
        if seating.process is None:
            return undamped, seating
        chains = list(markov.iter_markov_chains(index, seating.tables))
        if (best := max(chains, key=_get_log_posterior)).order != len(alphas) - 1:
            *_, seating = self._reseat(partial(self._fit_chain, best.alphas), seating)
            chains = [self._fit_chain(chain.alphas, seating.tables)[0] for chain in chains]
        gain = max(map(_get_log_posterior, chains)) - max(map(_get_log_posterior, undamped))
        return (chains, seating) if gain + seating.log_prob > 0 else (undamped, self._independent)

    def _build_markov_fit(self, chain: MarkovChain, log_probs: Floats, seating: Seating) -> Fit:
        counts = markov.build_backoff_automaton(self._ngram_index, seating.tables, chain)
        probs = dirichlet.normalize_by_group(to_array(counts), get_left_sides(counts))
        names = ["S", *(f"H{state}" for state in range(1, count_nonterminals(counts)))]
        contender = Contender(
            f"markov-{chain.order}" if chain.order else "unigram",
            "regular" if chain.order else "one-state",
            Grammar.from_integer_rules(
                dict(zip(counts, probs, strict=True)), names, self.corpus.words
            ),
            chain.log_prior,
            chain.log_likelihood + seating.log_prob,
            tuple(counts.values()),
        )
        return Fit(contender, seating, log_probs, chain)

    def exceeds_markov_chains(self, hypothesis: Hypothesis) -> bool:
        """Return whether `hypothesis`, scored on `objective`, is better than every Markov chain."""
        chains, seating = self._markov_chains
        best = max(map(_get_log_posterior, chains)) + seating.log_prob
        return hypothesis.log_posterior + self.search_seating.log_prob > best

    def fit_markov_chains(self, only_best: bool = False) -> list[Fit]:
        """Return the fits of order 0, and of either the best higher order or all up to the next.

        Their evidence is comparable only with the integrated score, so other scores have none.
        """
        if not isinstance(self.corpus.score, IntegratedScore) or self.corpus.max_length < 2:
            return []
        (unigram, *chains), seating = self._markov_chains
        best = max(chains, key=_get_log_posterior)
        fits = [
            self._build_markov_fit(*self._fit_chain(chain.alphas, seating.tables), seating)
            for chain in ([best] if only_best else chains[: best.order + 1])
        ]
        refit = partial(self._fit_chain, unigram.alphas)
        return [self._build_markov_fit(*self._reseat(refit, seating)), *fits]
