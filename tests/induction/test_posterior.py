import json
import math
from collections import Counter
from itertools import product

import numpy as np
import pytest
from pytest import approx

from inducta.core.errors import InductaError
from inducta.execution.runner import RunOutcome
from inducta.grammar.grammar import Grammar
from inducta.induction.families import detect_family
from inducta.induction.posterior import sampling, split_merge
from inducta.induction.posterior.chain import Chain, ChainSchedule, ChainState
from inducta.induction.posterior.derivation_sampler import DerivationSampler
from inducta.induction.posterior.derivation_state import HEAD, RuleStatistics
from inducta.induction.posterior.prior import CONCENTRATIONS, Prior
from inducta.induction.posterior.sampling import SamplerConfig, sample_grammars

WORDS = "ab"
SIZES = np.arange(1, 41)[:, None]  # larger values of K have a prior probability below 2^-40
TINY_CORPORA = {"regular": ["ab", "ab", ""], "context-free": ["aab", "b", ""]}


def enumerate_trees(family, sentence):
    """Return every unlabelled tree of `sentence`. A node is a tuple of words and child nodes."""
    if family == "regular":
        return [(sentence[0], *enumerate_trees(family, sentence[1:]))] if sentence else [()]
    if len(sentence) == 1:
        return [(sentence,)]
    return [
        pair
        for split in range(1, len(sentence))
        for pair in product(
            enumerate_trees(family, sentence[:split]), enumerate_trees(family, sentence[split:])
        )
    ]


def enumerate_labelings(head, children, label_count):
    """Return (rules, label count) for each labelling below `head`, numbered by first use."""

    def label_children(children, label_count):
        if not children:
            yield (), [], label_count
        elif isinstance(children[0], str):
            for rhs, rules, final_count in label_children(children[1:], label_count):
                yield (children[0], *rhs), rules, final_count
        else:
            for label in range(1, label_count + 2):
                subtrees = enumerate_labelings(label, children[0], max(label_count, label))
                for subtree_rules, next_count in subtrees:
                    for rhs, rules, final_count in label_children(children[1:], next_count):
                        yield (label, *rhs), subtree_rules + rules, final_count

    labelings = label_children(children, label_count)
    return [([(head, rhs), *rules], final_count) for rhs, rules, final_count in labelings]


def enumerate_derivations(family, sentences):
    """Return (rules in order of use, label count) for each derivation, up to renaming."""
    derivations = [([], 0)]
    for sentence in sentences:
        roots = [(tree,) for tree in enumerate_trees(family, sentence)] or [()]
        derivations = [
            (rules + new_rules, new_count)
            for rules, label_count in derivations
            for root in roots
            for new_rules, new_count in enumerate_labelings(0, root, label_count)
        ]
    return derivations


def compute_base_prob(family, head, rhs):
    """Return the documented base probability H of the rule `head` -> `rhs`, for each of SIZES."""
    empty_prob = 1 / (len(WORDS) + 1)
    if not rhs:
        return empty_prob
    if head == 0:
        return (1 if family == "regular" else 1 - empty_prob) / SIZES
    if family == "regular":
        return (1 - empty_prob) / len(WORDS) / SIZES
    return 0.5 / len(WORDS) if len(rhs) == 1 else 0.5 / SIZES**2


def compute_joint(family, rules, label_count):
    """Return P(K, α, derivation) by the chain rule, summed over renamings of the labels."""
    choice_counts = np.maximum(SIZES - np.arange(label_count), 0)
    renaming_counts = np.prod(choice_counts, axis=1, keepdims=True, dtype=float)
    prob, counts = renaming_counts * 0.5**SIZES * np.ones(len(CONCENTRATIONS)), Counter()
    for head, rhs in rules:
        pseudocount = CONCENTRATIONS * compute_base_prob(family, head, rhs)
        prob *= (counts[head, rhs] + pseudocount) / (counts[head] + CONCENTRATIONS)
        counts.update([head, (head, rhs)])
    return prob


def compute_evidence(family, sentences):
    derivations = enumerate_derivations(family, sentences)
    return sum(compute_joint(family, *derivation).sum() for derivation in derivations)


def compute_exact_posterior(family):
    """Return the marginals of K, of the numbers of used labels and rules, and of α."""
    sizes, usage, concentrations = 0, Counter(), 0
    for rules, label_count in enumerate_derivations(family, TINY_CORPORA[family]):
        prob = compute_joint(family, rules, label_count)
        sizes, concentrations = sizes + prob.sum(axis=1), concentrations + prob.sum(axis=0)
        usage[label_count, len(set(rules))] += prob.sum()
    return dict(enumerate(sizes, 1)), usage, dict(zip(CONCENTRATIONS, concentrations, strict=True))


def compute_total_variation(first, second):
    """Return the distance between the unnormalized distributions `first` and `second`."""
    totals = sum(first.values()), sum(second.values())
    differences = (
        first.get(k, 0) / totals[0] - second.get(k, 0) / totals[1] for k in first | second
    )
    return sum(map(abs, differences)) / 2


def make_empty_statistics(nonterminal_count):
    return RuleStatistics(nonterminal_count, np.empty((3, 0), np.intp), np.empty(0))


def iter_chain_states(prior, sampler, words, schedule):
    state = ChainState(np.random.default_rng(0), make_empty_statistics(1))
    chain = Chain(0, prior, sampler, words, schedule, state)
    while chain.progress < 1:
        chain.step()
        yield chain.state


def run_tiny_chain(family, sweep_count, sample_count=1):
    types = [[WORDS.index(word) for word in sentence] for sentence in TINY_CORPORA[family]]
    sampler = DerivationSampler(family, types, np.arange(len(types)))
    schedule = ChainSchedule(0, sample_count, sweep_count // sample_count, split_merge_count=2)
    return list(iter_chain_states(Prior(family, len(WORDS)), sampler, WORDS, schedule))


def compute_marginal_errors(family, states):
    """Return the total variation between each marginal of `states` and of the exact posterior."""
    sizes, usage, concentrations = Counter(), Counter(), Counter()
    for state in states:
        size, rules, counts = state.statistics
        sizes[size] += 1
        usage[len(set(rules[HEAD].tolist())) - 1, len(counts)] += 1
        concentrations[state.concentration] += 1
    actual, expected = (sizes, usage, concentrations), compute_exact_posterior(family)
    return list(map(compute_total_variation, expected, actual, strict=True))


@pytest.mark.parametrize("family", TINY_CORPORA)
def test_chain_marginals_and_predictions_match_enumeration(family):
    states, corpus = run_tiny_chain(family, 4000, sample_count=200), TINY_CORPORA[family]
    size_error, usage_error, concentration_error = compute_marginal_errors(family, states)
    assert size_error < 0.05 and usage_error < 0.07 and concentration_error < 0.15

    # These sentences use each nonterminal at most once, so their mean probability is exact.
    sentence = "" if family == "regular" else "a"
    expected = compute_evidence(family, [*corpus, sentence]) / compute_evidence(family, corpus)
    probs = [math.exp(sample.grammar.log_prob(list(sentence))) for sample in states[-1].samples]
    assert np.mean(probs) == approx(expected, abs=3 * np.std(probs) / math.sqrt(len(probs)))


def test_enumeration_detects_missing_hastings_correction(monkeypatch):
    allocate_nodes = split_merge._allocate_nodes
    monkeypatch.setattr(split_merge, "_allocate_nodes", lambda *args: 0 * allocate_nodes(*args))
    assert compute_marginal_errors("regular", run_tiny_chain("regular", 1000))[0] > 0.15


def test_chain_trace_holds_log_joint_of_each_state():
    prior = Prior("regular", len(WORDS))
    states = run_tiny_chain("regular", 30)
    expected = [prior.compute_log_joint(state.statistics, state.concentration) for state in states]
    assert states[-1].trace == approx(expected)


@pytest.mark.parametrize("family", TINY_CORPORA)
def test_derivation_sampler_matches_enumeration(family):
    rng, sentence, draw_count = np.random.default_rng(1), "abba", 40_000
    table = Prior(family, len(WORDS)).sample_rule_probs(make_empty_statistics(2), 6.0, rng)

    def to_table_index(head, rhs):
        symbols = [~WORDS.index(child) if isinstance(child, str) else child for child in rhs]
        first, second = ([0] * (head == 0) + symbols + [0, 0])[:2]
        return first, head, second

    expected = Counter()
    for rules, label_count in enumerate_derivations(family, [sentence]):
        for ids in ([0, 1, 2], [0, 2, 1]) if label_count <= 2 else ():
            indices = [
                to_table_index(ids[head], [c if isinstance(c, str) else ids[c] for c in rhs])
                for head, rhs in rules
            ]
            expected[tuple(indices)] += math.prod(float(table[index]) for index in indices)
    types = [[WORDS.index(word) for word in sentence]]
    sampler = DerivationSampler(family, types, np.zeros(draw_count, int))
    nodes = sampler.sample_derivations(table, rng).nodes
    trees = nodes[[1, 0, 2]].T.reshape(draw_count, -1, 3).tolist()
    actual = Counter(tuple(map(tuple, tree)) for tree in trees)
    assert compute_total_variation(expected, actual) < 0.04


@pytest.fixture(scope="module", autouse=True)
def short_chains():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sampling.SAMPLER_CONFIGS, "normal", SamplerConfig(2, 60, 3, 60, 1e7))
        yield


@pytest.fixture(scope="module")
def source():
    """The grammar of (a a b)*, in which two states emit the same word."""
    return Grammar.from_text("S -> A0 [0.6] | [0.4]\nA0 -> 'a' A1\nA1 -> 'a' A2\nA2 -> 'b' S")


@pytest.fixture(scope="module")
def posterior(source):
    return sample_grammars(source.sample(400), family="regular", jobs=1)


def test_posterior_predictions_match_source_grammar(posterior, source):
    unseen = "a a b " * 20
    assert tuple(unseen.split()) not in posterior.corpus.types
    assert posterior.log_prob(unseen) == approx(source.log_prob(unseen), rel=0.15)
    assert posterior.log_prob("") == approx(math.log(0.4), abs=0.1)
    assert all(-math.inf < value < -8 for value in posterior.log_probs(["b b a", "a new word"]))
    assert min(source.log_probs(posterior.sample(30))) > -math.inf


def test_split_moves_add_nonterminals_with_more_data():
    def compute_median_size(sentence_count):
        sampler = DerivationSampler("regular", [[0, 1, 2, 3, 4]], np.zeros(sentence_count, int))
        schedule = ChainSchedule(40, 10, 4)
        *_, state = iter_chain_states(Prior("regular", 5), sampler, "abcde", schedule)
        return np.median([sample.nonterminals for sample in state.samples])

    assert compute_median_size(1) < 4 and compute_median_size(200) in (6, 7)


def test_mixture_round_trips_as_regular_grammar(posterior):
    sentences = ["", "a a b", "b a", "new"]
    loaded = Grammar.from_text(posterior.grammar.to_text())
    assert loaded.log_probs(sentences) == approx(posterior.log_probs(sentences))
    assert loaded.parse("a a b").leaves() == ("a", "a", "b")
    assert detect_family(loaded.coded) == "regular"


def test_posterior_formats_as_text_and_json(posterior):
    assert "6 regular grammars from the posterior" in str(posterior)
    document = json.loads(json.dumps(posterior.to_json()))
    assert sum(sample["weight"] for sample in document["samples"]) == approx(1)
    assert Grammar.from_text(document["samples"][0]["grammar"]) == posterior.grammars[0]
    assert document["provenance"]["seed"] == 0 and not document["interrupted"]


def test_posterior_reports_diagnostics(posterior):
    run = posterior.run
    assert (run.chains, run.sweeps, run.burn_in, np.shape(run.traces)) == (2, 60, 30, (2, 61))
    assert np.isfinite(run.traces).all() and run.r_hat > 0.9
    assert posterior.to_json()["run"]["r_hat"] == run.r_hat
    assert f"\n2 chains of 60 sweeps. R-hat {run.r_hat:.2f}" in str(posterior)


def test_sample_grammars_depends_on_seed_but_not_jobs(posterior):
    parallel = sample_grammars(posterior.corpus, family="regular", jobs=3)
    assert parallel.grammars == posterior.grammars
    assert sample_grammars(posterior.corpus, family="regular", seed=1).grammars != parallel.grammars


def test_context_free_posterior_generalizes_to_longer_sentences():
    corpus = {" ".join("a" * n + "b" * n): 2 ** (6 - n) for n in range(6)}
    posterior = sample_grammars(corpus, effort="quick", jobs=1)
    matched, unmatched, empty = posterior.log_probs(["a " * 8 + "b " * 8, "a " * 8 + "b " * 7, ""])
    assert matched > -12 and -math.inf < unmatched < matched - 3
    assert empty == approx(math.log(0.5), abs=0.15)


@pytest.mark.parametrize("stage", ["Warming up", "Sampling"])
def test_interrupted_sampling_returns_usable_grammar(stage):
    def interrupt_run(label, fraction):
        if label == stage:
            raise KeyboardInterrupt

    posterior = sample_grammars(["a b", "a"], family="regular", jobs=1, progress=interrupt_run)
    assert posterior.interrupted and "interrupted" in str(posterior)
    assert -math.inf < Grammar.from_text(posterior.grammar.to_text()).log_prob("a b") < 0


def test_diagnostics_accept_interrupted_chains_of_unequal_length(monkeypatch):
    def run_unequal_steps(tasks, stage, label):
        for task, step_count in zip(tasks, (5, 2), strict=True):
            for _ in range(step_count):
                task.step()
        return RunOutcome(interrupted=stage == "sample")

    monkeypatch.setattr(sampling, "run_tasks", run_unequal_steps)
    posterior = sample_grammars(["a b", "a"], family="regular")
    assert list(map(len, posterior.to_json()["run"]["traces"])) == [6, 3]
    assert "Interrupted after 2 chains of 2 sweeps." in str(posterior)


def test_sample_grammars_avoids_underflow_on_long_sentence():
    sentence = "a b c " * 1700
    assert sample_grammars([sentence], family="regular", jobs=1).log_prob(sentence) > -100


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        ([], {}, "no sentences"),
        ([""], {"family": "regular"}, "no sentences"),
        (["a"], {"family": "flat"}, '"regular" or "context-free", got "flat"'),
        (["a"], {"effort": "thorogh"}, "thorough"),
        (["a " * 5000], {}, "5,000 tokens"),
        ({"a b": 10**9}, {}, "Count types"),
        ([[str(word) for word in range(20_001)]], {}, "distinct words, got 20,001"),
    ],
)
def test_sample_grammars_rejects_invalid_input(corpus, options, message):
    with pytest.raises(InductaError, match=message):
        sample_grammars(corpus, **options)
