"""Each parser's total probability of a line, compared with that of the equivalent PCFG."""

import math

import numpy as np
import pytest

from inducta.adaptor.compiled_grammar import CompiledGrammar
from inducta.adaptor.grammar import AdaptorGrammar
from inducta.adaptor.inference.metropolis_hastings import PROPOSE, RESAMPLE
from inducta.adaptor.inference.proposals.parser import Parser
from inducta.adaptor.inference.sampler import Sampler, Tables
from inducta.adaptor.model import AdaptorModel
from inducta.core.ragged_array import RaggedArray

LETTERS = [f"x{number}" for number in range(72)]
"""More letters than a 64-bit mask distinguishes."""
LEXICAL_RULES = ["1 1 Ls --> L", "1 1 Ls --> L Ls", *(f"1 1 L --> {letter}" for letter in LETTERS)]
PHRASE_RULES = {
    "topics": [
        "1 1 S --> W",
        "1 1 S --> W S",
        *(f"1 1 W --> T{topic}\n1 0.1 2 T{topic} --> Ls" for topic in range(40)),
    ],
    "left and centre recursion": [
        *("1 1 S --> S S", "1 1 S --> W", "1 1 S --> T", "1 1 T --> S W S", "1 1 T --> W L"),
        "1 0.1 2 W --> Ls",
    ],
    "unary cycle": [
        *("1 1 S --> T", "2 1 S --> W", "1 1 T --> S", "1 1 T --> T W", "1 1 T --> W S"),
        "1 0.1 2 W --> Ls",
    ],
}


def compute_log_total(sampler, length):
    machine = sampler.nodes["machine"][0]
    if chart := sampler.chart:
        root = chart.plans[machine]["root"]
        return math.log(chart.inside[root * (length + 1) + length] / chart.scales.prod())
    start = sampler.automata.machines[machine]["start"]
    return math.log(sampler.automata.backward[start]) + math.log(2) * sampler.automata.exponents[0]


@pytest.mark.parametrize(
    ("grammar_name", "parser_name"), [("topics", "auto"), *((key, "chart") for key in PHRASE_RULES)]
)
def test_parser_counts_every_cached_yield_and_edge_once(grammar_name, parser_name):
    compiled = CompiledGrammar(
        AdaptorGrammar.from_text("\n".join(PHRASE_RULES[grammar_name] + LEXICAL_RULES))
    )
    parser, rng = Parser(compiled, parser_name), np.random.default_rng(0)
    weights = np.tile([8.0] + [0.1] * 7, 9)
    *lines, line = (
        rng.choice(LETTERS, length, p=weights / weights.sum()).tolist()
        for length in [5] * 200 + [40]
    )
    lines.insert(0, line)
    learner = Sampler(
        parser,
        RaggedArray.from_sequences([*map(compiled.encode, lines)]),
        Tables.from_prior(compiled),
        rng,
    )
    learner.visit_nodes(np.tile(learner.lines, 2), RESAMPLE)
    model = AdaptorModel(parser, learner.export_tables())
    sampler = Sampler(
        parser, RaggedArray.from_sequences([compiled.encode(line)]), model.tables, rng
    )
    sampler.visit_nodes(sampler.lines, PROPOSE)
    learner.visit_nodes(learner.lines[:1], PROPOSE)  # its trie was built incrementally
    expected = pytest.approx(model.to_grammar().log_prob(line))
    assert compute_log_total(sampler, len(line)) == expected
    assert compute_log_total(learner, len(line)) == expected
