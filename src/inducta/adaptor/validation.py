"""Deserializing an adaptor grammar, and validating its tables against its rules."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from inducta.adaptor.compiled_grammar import CompiledGrammar
from inducta.adaptor.grammar import Adaptor, AdaptorGrammar, WeightedRule
from inducta.adaptor.inference.derivations import fold_items
from inducta.adaptor.inference.proposals.parser import Parser
from inducta.adaptor.inference.sampler import Tables
from inducta.core.ragged_array import RaggedArray
from inducta.storage.validation import require_valid, validate_array, validate_field

Phrase = tuple[int, tuple[int, ...]]
"""A nonterminal, or ~t for the terminal t, and the terminals that it covers."""


def deserialize_parser(fields: Mapping[str, Any]) -> Parser:
    """Validate the grammar in the `fields` of a model archive, and return its parser."""
    saved_rules = validate_field(fields, "rules", list[tuple[str, list[str], float]])
    rules = tuple(WeightedRule(parent, tuple(children), w) for parent, children, w in saved_rules)
    parameters = validate_field(fields, "adaptors", dict[str, tuple[float, float]])
    adaptors = {name: Adaptor(*values) for name, values in parameters.items()}
    units = validate_field(fields, "units", list[str])
    compiled = CompiledGrammar(AdaptorGrammar(rules, adaptors), units)
    return Parser(compiled, fields["parser"])


def deserialize_tables(arrays: Mapping[str, Any], parser: Parser) -> Tables:
    """Validate `arrays` against `parser`, and invert `Tables.to_arrays`."""
    compiled, get_array = parser.compiled, partial(validate_array, arrays)
    categories = get_array("categories", np.int64, [None], 0, compiled.symbol_count - 1)
    require_valid(np.isin(categories, compiled.adapted).all(), "a table's category is not adapted")
    count = len(categories)
    lengths = get_array("lengths", np.int64, [count], 1, parser.max_length)
    sizes = get_array("sizes", np.int64, [count], 1, arrays["items"].size)
    discounts = get_array("discounts", float, [compiled.symbol_count], 0, 1)
    tables = Tables(
        categories,
        get_array("customers", float, [count], np.nextafter(discounts[categories], 2)),
        RaggedArray(
            get_array("yields", np.int32, [lengths.sum()], 0, compiled.unknown_id - 1), lengths
        ),
        RaggedArray(
            get_array("items", np.int32, [sizes.sum()], -count, compiled.known_rule_count - 1),
            sizes,
        ),
        get_array("rule_counts", float, [len(compiled.priors)]),
        discounts,
        get_array("concentrations", float, [compiled.symbol_count], 1e-100),
    )
    require_valid(tables.rule_counts[-1] == 0, "rule_counts is nonzero for the padding rule")
    _check_derivations(tables, parser)
    return tables


def _check_derivations(tables: Tables, parser: Parser) -> None:
    """Check that each table's items derive its yield from its category, with no unused rule.

    No adapted nonterminal can contain itself, so valid tables have no cyclic references.
    """
    compiled = parser.compiled
    symbol_ids = compiled.symbol_ids | {name: ~index for name, index in compiled.terminals.items()}
    rules = [
        tuple(symbol_ids[name] for name in (rule.parent, *rule.children))
        for rule in compiled.grammar.rules
    ]
    yields = map(tuple, tables.yields.iter_lists())
    phrases = list(zip(tables.categories.tolist(), yields, strict=True))
    applied_rules: list[tuple[int, ...]] = []

    def make_leaf(terminal: int) -> Phrase:
        return ~terminal, (terminal,)

    def make_phrase(symbol: int, children: list[Phrase]) -> Phrase:
        applied_rules.append((symbol, *(child for child, _ in children)))
        return symbol, tuple(chain.from_iterable(covered for _, covered in children))

    def get_table(index: int) -> tuple[int, Phrase]:
        return phrases[index][0], phrases[index]

    for items, expected in zip(tables.derivations.iter_lists(), phrases, strict=True):
        applied_rules.clear()
        actual = fold_items(parser, items, make_leaf, make_phrase, get_table)
        covered = sum(len(phrases[~i][1]) if i < 0 else compiled.is_lexical[i] for i in items)
        listed_rules = Counter(rules[item] for item in items if 0 <= item < len(rules))
        is_complete = Counter(applied_rules) == listed_rules and covered == len(expected[1])
        is_valid = applied_rules and is_complete and actual == expected
        require_valid(is_valid, "items do not derive the table's yield")
