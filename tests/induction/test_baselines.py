import math
import pickle
from itertools import combinations, permutations, product
from random import Random

import numpy as np
import pytest

import inducta
from inducta.data.reading import as_corpus
from inducta.execution.state_serialization import deserialize_state, serialize_state
from inducta.grammar.integer_rules import find_useful_rules, rename_nonterminals
from inducta.induction.objective import Objective
from inducta.induction.scores.registry import as_score
from inducta.induction.search.baselines import annealing, chunk_merge, enumeration
from inducta.induction.search.baselines.base import has_full_coverage
from inducta.induction.search.baselines.canonical_grammars import (
    fill_template,
    iter_assignments,
    iter_extensions,
    iter_lower_bounds,
    iter_multisets,
)
from inducta.induction.search.baselines.registry import create_baseline_restarts
from inducta.induction.search.penalized_em import rescore_exactly
from inducta.induction.search.rescoring import MAX_EM_ITERATIONS
from inducta.induction.search.transformations import normalize_grammar

A_N = ["a", "a a", "a a a"]
AB_N = ["a b"] * 4 + ["a b a b"] * 2 + ["a b a b a b"]
AN_BN = ["a b"] * 4 + ["a a b b"] * 2 + ["a a a b b b"]
CLAUSES = [f"{noun} {verb}" for noun in ("owls", "bats", "mice") for verb in ("fly", "eat")] * 6


def make_objective(sentences, score):
    return Objective(as_corpus(sentences).types, as_score(score))


def make_restart(search, sentences):
    objective = make_objective(sentences, "dowman")
    (restart,) = create_baseline_restarts(search, objective, "context-free", None, "quick", 0)
    return restart


def iter_all_grammars(nonterminal_count, terminal_count, max_rules):
    """Yield, by brute force, each set of useful unary and binary rules with every terminal."""
    symbols = range(-terminal_count, nonterminal_count)
    right_sides = [*product(symbols), *product(symbols, symbols)]
    all_rules = [(head, *rhs) for head in range(nonterminal_count) for rhs in right_sides]
    for rule_count in range(1, max_rules + 1):
        for rules in combinations(all_rules, rule_count):
            has_all_terminals = set().union(*rules) >= {*range(-terminal_count, 0)}
            if has_all_terminals and len(find_useful_rules(rules)) == rule_count:
                yield rules


def canonicalize_grammar(rules):
    """Return the smallest renaming of `rules` that keeps the start symbol."""
    symbols = sorted({rule[0] for rule in rules} - {0})
    renamings = (
        dict(zip(symbols, ids, strict=True)) for ids in permutations(range(1, len(symbols) + 1))
    )
    return min(
        tuple(sorted(rename_nonterminals(rule, (renaming | {0: 0}).get) for rule in rules))
        for renaming in renamings
    )


def iter_enumerated_grammars(max_rules, terminal_count):
    """Yield (path of templates, multiset, rules) for each enumerated grammar of short rules."""
    paths = [[template] for template in iter_extensions(())]
    for path in paths:
        template = path[-1]
        for multiset in iter_multisets(template, terminal_count):
            yield from ((path, multiset, rules) for rules in iter_assignments(template, multiset))
        if len(template) < max_rules:
            paths += [[*path, child] for child in iter_extensions(template) if len(child[-1]) <= 3]


def test_canonical_grammars_match_brute_force():
    actual = {
        canonicalize_grammar(rules)
        for *_, rules in iter_enumerated_grammars(3, 1)
        if len(find_useful_rules(rules)) == len(rules)
    }
    assert actual == set(map(canonicalize_grammar, iter_all_grammars(3, 1, 3)))


@pytest.fixture(scope="module")
def shuffled_grammars():
    grammars = list(iter_enumerated_grammars(4, 2))
    Random(0).shuffle(grammars)
    return grammars


@pytest.mark.parametrize("name", ["integrated", "perfors", "dowman", "adaptive"])
def test_lower_bounds_never_exceed_grammar_cost(name, shuffled_grammars):
    score = as_score(name)

    def compute_cost(rules):
        return score.costs(list(rules), 2, "context-free").sum()

    normal_form_grammars = (
        entry
        for entry in shuffled_grammars
        if all(len(score.as_priced({rule: 1})) == 1 for rule in entry[2])
    )
    for path, multiset, rules in [next(normal_form_grammars) for _ in range(200)]:
        cost = compute_cost(rules)
        assert compute_cost(fill_template(path[-1], multiset)) == pytest.approx(cost)
        for template in path:
            assert min(map(compute_cost, iter_lower_bounds(template, 2))) <= cost + 1e-9


@pytest.mark.parametrize("score", ["integrated", "dowman", "adaptive"])
def test_enumeration_reaches_brute_force_optimum(score):
    sentences = ["a a"] * 5 + ["a a a a"] * 3
    objective = make_objective(sentences, score)
    grammars = (
        normalize_grammar(dict.fromkeys(rules, 1.0)) for rules in iter_all_grammars(2, 1, 3)
    )
    best_score = max(
        rescore_exactly(objective, counts, MAX_EM_ITERATIONS).log_posterior
        for counts in grammars
        if has_full_coverage(objective, counts)
    )
    result = inducta.induce(sentences, score=score, search="enumeration")
    assert result.starts[0].settled
    assert result.total_bits <= -best_score / math.log(2) + 1e-6 < result.initial_bits + 1e-5


@pytest.mark.parametrize(
    ("sentences", "score", "family"),
    [
        (A_N, "dowman", "context-free"),
        (AB_N, "dowman", "context-free"),
        (AN_BN, "dowman", "context-free"),
        (AN_BN, "integrated", "context-free"),
        (A_N, "perfors", "context-free"),
        (AB_N, "integrated", "regular"),
        (AB_N, "perfors", "regular"),
    ],
)
def test_grow_prune_reaches_enumerated_optimum(sentences, score, family):
    expected = inducta.induce(sentences, score=score, family=family, search="enumeration")
    actual = inducta.induce(sentences, score=score, family=family, jobs=1)
    assert actual.total_bits == pytest.approx(expected.total_bits, abs=0.01)


def test_enumeration_accepts_custom_score():
    class PerSymbolScore(inducta.Score):
        notations = ("context-free",)

        def costs(self, rules, terminals, notation):
            return np.array([2.0 * len(rule) for rule in rules])

    grammar = inducta.induce(AN_BN, score=PerSymbolScore(), search="enumeration").grammar
    assert grammar.log_prob("a a a a b b b b") > grammar.log_prob("a b a b") == -math.inf


def test_enumeration_raises_at_step_limit(monkeypatch):
    monkeypatch.setitem(enumeration.MAX_STEPS, "normal", 50)
    with pytest.raises(inducta.InductaError, match="could not prove a grammar optimal in 50"):
        inducta.induce(AN_BN, search="enumeration")


@pytest.mark.parametrize("build", [chunk_merge.build_corpus_grammar, chunk_merge.build_prefix_tree])
def test_chunk_merge_starts_from_empirical_distribution(build):
    objective = make_objective(AB_N, "perfors")
    counts, expected = build(objective), sum(n * math.log(n / 7) for n in (4, 2, 1))
    assert has_full_coverage(objective, counts)
    assert objective.score_grammar(counts, "context-free").log_likelihood == pytest.approx(expected)


def test_chunk_merge_finds_recursion():
    sentences = AN_BN * 3 + ["a a a a b b b b"]
    grammar = inducta.induce(sentences, search="chunk-merge").grammar
    assert grammar.log_prob(["a"] * 6 + ["b"] * 6) > grammar.log_prob("a a b") == -math.inf


def test_chunk_merge_reaches_enumerated_regular_optimum():
    actual, expected = (
        inducta.induce(AB_N, family="regular", search=search)
        for search in ("chunk-merge", "enumeration")
    )
    assert actual.family == "regular"
    assert actual.total_bits == pytest.approx(expected.total_bits)


@pytest.fixture
def short_annealing(monkeypatch):
    monkeypatch.setitem(annealing.RESTART_AND_STEP_COUNTS, "normal", (1, 2_500))


def test_annealing_shortens_code_deterministically(short_annealing):
    first, second = (inducta.induce(CLAUSES, score="dowman", search="annealing") for _ in range(2))
    assert first.total_bits < first.initial_bits - 50
    assert (first.grammar, first.starts) == (second.grammar, second.starts)


def test_annealing_counts_prior_only_in_second_stage():
    restart = make_restart("annealing", A_N)
    padded = (*restart.state.rules, (7, 1, 1))
    for step_count, is_accepted in (restart.config.max_steps, False), (0, True):
        restart.state.step_count = step_count
        restart.evaluate_proposal(padded, threshold=-0.1)
        assert (restart.state.rules == padded) == is_accepted


def test_mutate_grammar_preserves_dowman_rule_shapes():
    rules, rng = ((0, 1), (0, 1, 0), (1, -2), (1, -1)), Random(0)
    for _ in range(500):
        rules = annealing.mutate_grammar(rules, rng) or rules
        assert all(len(rule) == 2 or (len(rule) == 3 and min(rule) >= 0) for rule in rules)


def test_annealing_extends_grammar_with_partial_coverage(short_annealing):
    grammar = inducta.Grammar.from_text("S -> 'a' 'b'")
    assert inducta.induce(AB_N, grammar=grammar, score="dowman", search="annealing").coverage == 1


@pytest.mark.parametrize("search", ["annealing", "chunk-merge", "enumeration"])
def test_restart_resumes_after_serialization_and_pickling(search):
    original, resumed, arrays = make_restart(search, AN_BN), make_restart(search, AN_BN), []
    for _ in range(2):
        original.step()
    resumed.state = deserialize_state(serialize_state(original.state, arrays), arrays)
    resumed = pickle.loads(pickle.dumps(resumed))
    for _ in range(20):
        original.step()
        resumed.step()
    assert resumed.to_summary(search) == original.to_summary(search)


@pytest.mark.parametrize(
    ("search", "sentences", "options", "cause"),
    [
        ("annealing", AB_N, {"family": "regular"}, 'got "regular"'),
        ("annealing", [f"w{i} " * 100 for i in range(60)], {}, "at most 5,000 tokens"),
        ("chunk-merge", [f"w{i}" for i in range(61)], {}, "at most 60 distinct words"),
        ("chunk-merge", ["a " * 80], {"family": "regular"}, "at most 60 distinct prefixes"),
        ("chunk-merge", A_N, {"grammar": inducta.Grammar.from_text("S -> 'a'")}, "from a grammar"),
        ("enumeration", CLAUSES, {}, "at most 4 distinct words"),
        ("enumeration", ["a " * 13], {}, "at most 12 tokens"),
    ],
)
def test_baseline_rejects_unsupported_input(search, sentences, options, cause):
    with pytest.raises(inducta.InductaError, match=f'search "{search}" .*{cause}'):
        inducta.induce(sentences, search=search, **options)
