"""Sampled state frequencies compared with the enumerated posterior."""

import inspect
from collections import Counter

import numba
import numpy as np
import pytest
from adaptor_oracle import enumerate_posterior

from inducta.adaptor.compiled_grammar import CompiledGrammar
from inducta.adaptor.grammar import AdaptorGrammar
from inducta.adaptor.inference import metropolis_hastings, sampler
from inducta.adaptor.inference.derivations import TreeDecoder
from inducta.adaptor.inference.proposals.parser import Parser
from inducta.core.ragged_array import RaggedArray

TWO_WORDS = """
1 1 S --> Word
1 1 S --> Word Word
1 0 1 Word --> a
1 0 1 Word --> a a
"""
NESTED = """
1 1 S --> Colloc
1 1 S --> Colloc S
1 0.3 0.7 Colloc --> Words
0.6 1 Words --> Word
0.4 1 Words --> Word Words
1 0.5 2 Word --> Letters
1 1 Letters --> Letter
1 1 Letters --> Letter Letters
2 1 Letter --> a
1 1 Letter --> b
"""
LEFT_RECURSIVE = """
1 1 S --> S Word
1 1 S --> Pair b
1 1 S --> Word
1 1 Pair --> S a
1 0.2 0.5 Word --> Letters
1 1 Letters --> Letters a
1 1 Letters --> a
1 1 Letters --> b
"""
CENTER_RECURSIVE = """
1 1 S --> Word S Word
1 1 S --> Word
1 1 S --> Word Word
1 0.4 0.3 Word --> Bit
1 0.4 0.3 Word --> Bit Bit
1 0 1 Bit --> a
1 0 1 Bit --> b
"""
ADAPTED_START = """
1 0.2 1 S --> x Part Part
1 0.2 1 S --> x Part
1 0.1 0.5 Part --> a
1 0.1 0.5 Part --> a a
"""
INITIAL_TERMINALS = """
1 1 S --> x Part
1 1 S --> y Part Part
1 1 S --> y Part
1 1 S --> Part a
1 0.1 0.5 Part --> a
1 0.1 0.5 Part --> y a
1 0.1 0.5 Part --> a a
"""
THINNING = 60
"""The moves per line between draws, which makes the draws nearly independent."""
UNARY_CYCLE = """
4 1 S --> Word
1 1 S --> T
4 1 T --> Word Word
1 1 T --> S
1 0 1 Word --> a
1 0 1 Word --> a a
"""


def sample_frequencies(text, lines, parser_name, fixed_weights, draw_count, subtrees=True):
    """Return the frequency of each state, keyed as in `enumerate_posterior`."""
    compiled = CompiledGrammar(AdaptorGrammar.from_text(text))
    parser, rng = Parser(compiled, parser_name), np.random.default_rng(1)
    encoded = RaggedArray.from_sequences([compiled.encode(line) for line in lines])
    chain = sampler.Sampler(
        parser, encoded, sampler.Tables.from_prior(compiled), rng, fixed_weights=fixed_weights
    )
    state_counts = Counter()
    for _ in range(draw_count):
        chain.visit_nodes(np.tile(chain.lines, THINNING), metropolis_hastings.RESAMPLE)
        for category in compiled.adapted if subtrees else ():
            chain.visit_nodes(
                rng.permutation(chain.find_tables(category)), metropolis_hastings.RESAMPLE
            )
        tables = [
            (compiled.names[c], int(n)) for c, sizes in chain.iter_table_sizes() for n in sizes
        ]
        state_counts[tuple(chain.expand_nodes(chain.lines).to_bytes()), tuple(sorted(tables))] += 1
    frequencies, decoder = Counter(), TreeDecoder(parser)
    for (derivations, tables), count in state_counts.items():
        rules = (np.frombuffer(data, np.int32) for data in derivations)
        trees = (str(decoder.build_tree(*pair)) for pair in zip(rules, lines, strict=True))
        frequencies[tuple(trees), tables] += count / draw_count
    return frequencies


def compute_chi_square(
    text, lines, parser_name="auto", fixed_weights=False, draw_count=4000, subtrees=True
):
    """Return Pearson's chi-square per degree of freedom, pooling the rare states."""
    exact = enumerate_posterior(AdaptorGrammar.from_text(text), lines, fixed_weights)
    frequencies = sample_frequencies(text, lines, parser_name, fixed_weights, draw_count, subtrees)
    assert sum(frequency for state, frequency in frequencies.items() if state not in exact) < 1e-3
    common = [state for state, prob in exact.items() if prob * draw_count > 40]
    expected, observed = (
        np.array([probs[state] for state in common]) for probs in (exact, frequencies)
    )
    expected, observed = (np.append(probs, 1 - probs.sum()) for probs in (expected, observed))
    return (
        draw_count * ((observed - expected) ** 2 / np.maximum(expected, 1e-9)).sum() / len(common)
    )


MAX_CHI_SQUARE = 3.0
"""Independent draws give about 1. The margin allows for variance and autocorrelation."""


def test_enumerate_posterior_matches_analytic_value():
    exact = enumerate_posterior(AdaptorGrammar.from_text(TWO_WORDS), ["aa"], fixed_weights=True)
    two_words = sum(prob for ((tree,), _), prob in exact.items() if tree.count("Word") == 2)
    assert two_words == pytest.approx(3 / 7)


@pytest.mark.parametrize("parser_name", ["auto", "chart"])
def test_sampler_seats_two_customers_at_one_new_table(parser_name):
    frequencies = sample_frequencies(
        TWO_WORDS, ["aa"], parser_name, fixed_weights=True, draw_count=8000
    )
    two_words = sum(
        frequency for ((tree,), _), frequency in frequencies.items() if tree.count("Word") == 2
    )
    assert two_words == pytest.approx(3 / 7, abs=0.02)


@pytest.mark.parametrize("parser_name", ["auto", "chart"])
@pytest.mark.parametrize(
    ("text", "lines", "fixed_weights"),
    [
        (NESTED, ["aaa"], False),
        (NESTED, ["abab"], True),
        (NESTED, ["aa", "ab"], False),
        (LEFT_RECURSIVE, ["aab", "aa"], False),
        (ADAPTED_START, ["xaa", "xaa", "xa"], False),
        (INITIAL_TERMINALS, ["yaa", "xa", "aa"], False),
    ],
    ids=[
        "nested",
        "fixed weights",
        "two lines",
        "left-recursive",
        "adapted start",
        "initial terminals",
    ],
)
def test_sampler_frequencies_match_posterior(text, lines, fixed_weights, parser_name):
    assert Parser(CompiledGrammar(AdaptorGrammar.from_text(text))).automata
    assert compute_chi_square(text, lines, parser_name, fixed_weights) < MAX_CHI_SQUARE


@pytest.mark.parametrize(
    ("text", "lines"), [(CENTER_RECURSIVE, ["aaaa"]), (UNARY_CYCLE, ["aa", "a"])]
)
def test_chart_sampler_matches_posterior_beyond_finite_state(text, lines):
    assert Parser(CompiledGrammar(AdaptorGrammar.from_text(text))).chart
    assert compute_chi_square(text, lines) < MAX_CHI_SQUARE


def test_line_move_matches_posterior_without_table_move():
    assert compute_chi_square(NESTED, ["aaaa"], subtrees=False) < MAX_CHI_SQUARE


def test_chi_square_detects_incorrect_acceptance_ratio(monkeypatch):
    source = inspect.getsource(metropolis_hastings)
    faulty = source.replace("/ forward[0]", "/ forward[0] ** 0.8")
    assert faulty != source
    uncached = faulty.replace("@no_alloc_kernel", "@njit(_nrt=False)")
    namespace = {"njit": numba.njit}
    exec(compile(uncached, metropolis_hastings.__file__, "exec"), namespace)
    monkeypatch.setattr(sampler, "visit_nodes", namespace["visit_nodes"])
    assert compute_chi_square(NESTED, ["aaa"]) > 3 * MAX_CHI_SQUARE
