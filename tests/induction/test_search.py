import math
from collections import Counter
from itertools import pairwise
from random import Random

import numpy as np
import pytest
from pytest import approx

import inducta
from inducta.grammar.integer_rules import get_left_sides
from inducta.grammar.parsing import chart
from inducta.induction.families import detect_family, is_regular_rule
from inducta.induction.objective import Objective, to_array
from inducta.induction.scores.registry import SCORES
from inducta.induction.search import penalized_em, samples
from inducta.induction.search.approximation import approximate_by_automaton
from inducta.induction.search.coverage import extend_coverage
from inducta.induction.search.grow_prune import SEARCH_CONFIGS, create_restarts
from inducta.induction.search.initialization import build_one_class_grammar, init_from_grammar
from inducta.induction.search.penalized_em import build_penalty_schedule, fit_and_prune, run_em
from inducta.induction.search.proposals import propose_grammar
from inducta.induction.search.rescoring import encode_grammar
from inducta.induction.search.transformations import (
    fold_sequence,
    inline_nonterminal,
    merge_nonterminals,
    normalize_grammar,
    split_nonterminal,
)
from inducta.stats import dirichlet

SOURCE = inducta.Grammar.from_text(
    "S -> P 'v' P | P\nP -> 'n' [.5] | 'd' 'n' [.3] | 'n' 'p' P [.2]"
)
CORPUS = "example:child-speech"


def make_objective(score="perfors", extra_sentences=()):
    return Objective(dict.fromkeys([*SOURCE.sample(40), *extra_sentences], 2), SCORES[score])


def compute_log_probs(objective, counts):
    probs = dirichlet.normalize_by_group(to_array(counts), get_left_sides(counts))
    return objective.build_chart(list(counts)).compute_log_probs(probs)


def test_transformations_preserve_sentence_probabilities():
    objective = make_objective()
    counts = objective.build_one_state_grammar()
    expected = compute_log_probs(objective, counts)
    split = split_nonterminal(counts, 0, 0.0, Random(0))
    folded = fold_sequence(counts, (~0,), 1, 1.0)
    for result in split, merge_nonterminals(split, 0, 1), folded, inline_nonterminal(folded, 1):
        assert compute_log_probs(objective, result) == approx(expected)
    assert inline_nonterminal(folded, 1) == approx(counts)


def test_normalize_grammar_removes_unary_cycles_and_useless_rules():
    counts = {(0, 2): 5.0, (2, 0): 1.0, (2, ~0): 3.0, (1, ~1): 1.0, (0, 3, ~0): 1.0}
    assert normalize_grammar(counts) == {(0, 1): 5.0, (1, ~0): 3.0}


@pytest.mark.parametrize("extra_sentences", [(), [()]], ids=["nonempty", "empty-sentence"])
@pytest.mark.parametrize("notation", ["regular", "context-free"])
@pytest.mark.parametrize("score", ["perfors", "integrated", "adaptive"])
def test_fit_and_prune_never_exceeds_exact_score(score, notation, extra_sentences):
    objective, rng = make_objective(score, extra_sentences), Random(1)
    counts = objective.build_one_state_grammar()
    for _ in range(40):
        proposal = propose_grammar(counts, len(objective.words), notation, rng)
        assert notation != "regular" or all(map(is_regular_rule, proposal))
        if candidate := fit_and_prune(objective, proposal, notation, build_penalty_schedule(0.2)):
            counts = candidate.counts
            refitted, entropy = run_em(objective, counts, 100)
            exact = objective.score_grammar(refitted, notation, entropy)
            assert candidate.log_posterior < exact.log_posterior + 0.1


@pytest.mark.parametrize("score", ["perfors", "dowman"])
def test_edge_list_em_matches_chart_em(score, monkeypatch):
    counts = split_nonterminal(make_objective(score).build_one_state_grammar(), 0, 1.0, Random(2))

    def compute_fitted_score():
        penalties = build_penalty_schedule(0.1)
        return fit_and_prune(make_objective(score), counts, "context-free", penalties).log_posterior

    expected = compute_fitted_score()
    monkeypatch.setattr(chart, "_MAX_BATCH_SPANS", 50)
    assert compute_fitted_score() == approx(expected)
    monkeypatch.setattr(chart.Chart, "build_edge_list", lambda self: None)
    assert compute_fitted_score() == approx(expected, abs=0.5)


def test_reported_score_matches_saved_grammar():
    result = inducta.compare(SOURCE.sample(200), score="perfors", count="types", effort="quick")
    sentences = list(result.corpus.types)
    for entry in result.grammars:
        loaded = inducta.Grammar.from_text(entry.grammar.to_text())
        assert entry.log_likelihood == approx(sum(loaded.log_probs(sentences)), abs=0.05)
        rescored = inducta.compare(sentences, loaded, score="perfors", count="types", search=False)[
            "given"
        ]
        assert (rescored.family, rescored.log_prior) == (entry.family, approx(entry.log_prior))


def test_search_depends_on_seed_but_not_jobs():
    def run_search(**options):
        result = inducta.induce(CORPUS, family="regular", effort="quick", **options)
        return result.grammar.to_text(), [restart.trace for restart in result.starts]

    assert run_search(jobs=1) == run_search(jobs=3) != run_search(seed=1)


def test_search_handles_sentence_probability_underflow():
    sentence = np.random.default_rng(0).choice(list("abcdefgh"), 400).tolist()
    result = inducta.induce([sentence], family="regular", effort="quick")
    assert 400 * math.log2(6) < result.data_bits < 400 * math.log2(9)


@pytest.mark.parametrize("unparsed", [{}, {"c c": 3}])
def test_init_from_grammar_keeps_improbable_rule(unparsed):
    counts = {"a " * n + "b " * n: 2 ** (9 - n) for n in range(1, 8)} | {"c": 1} | unparsed
    types = {tuple(text.split()): count for text, count in counts.items()}
    objective = Objective(types, SCORES["integrated"])
    text = "S -> 'a' S 'b' [0.5] | 'a' 'b' [0.499999] | 'c' [0.000001]"
    rules, _ = encode_grammar(objective, inducta.Grammar.from_text(text))
    initial = init_from_grammar(objective, rules, "context-free")
    one_state = objective.score_grammar(objective.build_one_state_grammar(), "regular")
    assert initial.log_posterior > one_state.log_posterior + 500


def test_right_linear_proposals_stay_finite_state():
    objective, rng = make_objective("integrated"), Random(0)
    counts, shapes = build_one_class_grammar(objective), set()
    for _ in range(150):
        proposal = propose_grammar(counts, len(objective.words), "right-linear", rng)
        assert detect_family(proposal) != "context-free"
        shapes |= {tuple(symbol >= 0 for symbol in rule[1:]) for rule in proposal}
        if candidate := fit_and_prune(
            objective, proposal, "context-free", build_penalty_schedule(0.1)
        ):
            counts = candidate.counts
    assert {(True,), (False, False, True)} <= shapes


@pytest.mark.parametrize("space", ["regular", "right-linear", "context-free"])
def test_extend_coverage_parses_corpus_within_space(space):
    objective = make_objective(extra_sentences=[(), ("new", "v", "v"), ("p", "new")])
    small = objective.reweight(np.array([float(0 < len(s) < 2) for s in objective.types]))
    counts = {
        "regular": small.build_one_state_grammar(),
        "right-linear": build_one_class_grammar(small) | {(0, 1, 0): 1.0},
        "context-free": encode_grammar(objective, SOURCE)[0],
    }[space]
    extended = extend_coverage(objective, counts, space)
    assert not objective.compute_parsed_mask(counts).all()
    assert objective.compute_parsed_mask(extended).all()
    assert space == "context-free" or detect_family(extended) != "context-free"
    assert space != "regular" or all(map(is_regular_rule, extended))


def test_automaton_approximation_preserves_probabilities_within_its_stacks():
    grammar = inducta.Grammar.from_text(
        "S -> P V P\nP -> N | D N\nN -> 'n' | 'm'\nD -> 'd'\nV -> 'v'"
    )
    objective = Objective(dict.fromkeys(grammar.sample(50), 1), SCORES["integrated"])
    counts = encode_grammar(objective, grammar)[0]
    automaton = approximate_by_automaton(counts, 20)
    assert (detect_family(counts), detect_family(automaton)) == ("context-free", "regular")
    assert compute_log_probs(objective, automaton) == approx(compute_log_probs(objective, counts))


def test_larger_corpus_adds_stages_and_keeps_steps_of_first_ones():
    rng, restarts = Random(0), []
    lines = [tuple(rng.choices("abcdef", k=8)) for _ in range(30_000)]
    for size in 1_000, 6_000, 30_000:
        objective = Objective(Counter(lines[:size]), SCORES["integrated"])
        restarts.append(create_restarts(objective, "context-free", SEARCH_CONFIGS["normal"], 0)[0])
    assert [len(restart.stages) for restart in restarts] == [1, 3, 4]
    assert [restart.stage_ends[:2] for restart in restarts] == [[300], [300, 600], [300, 600]]
    assert all({*a.types} < {*b.types} for a, b in pairwise(restarts[-1].stages))


def test_staged_search_covers_corpus_even_if_interrupted(monkeypatch):
    def interrupt_run(label, fraction):
        if fraction > 0.05:
            raise KeyboardInterrupt

    monkeypatch.setattr(samples, "_FIRST_SAMPLE_COST", 100)
    corpus = [*SOURCE.sample(150), ("rare", "v")]
    for progress in None, interrupt_run:
        result = inducta.induce(corpus, effort="quick", progress=progress, jobs=1)
        assert all(result.grammar.parses(corpus)) and result.interrupted == bool(progress)


def test_rule_scales_keep_long_sentences_in_edge_list_kernel(monkeypatch):
    sentence = tuple(Random(0).choices("abcdefgh", k=900))
    objective = Objective({sentence: 1}, SCORES["perfors"])
    counts = objective.build_one_state_grammar()
    monkeypatch.delattr(penalized_em, "_run_e_step")
    actual = fit_and_prune(objective, counts, "regular", np.zeros(3))
    assert actual.log_posterior == approx(objective.score_grammar(counts, "regular").log_posterior)
