"""py-cfg's file formats: sentences, trees, the learned grammar and the trace."""

import codecs
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from inducta.adaptor.inference.chain import Chain
from inducta.adaptor.inference.derivations import fold_items
from inducta.adaptor.inference.metropolis_hastings import PROPOSE
from inducta.adaptor.inference.proposals.parser import Parser
from inducta.adaptor.inference.sampler import Sampler
from inducta.core.array_types import Bools, Ints
from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.core.ragged_array import RaggedArray
from inducta.grammar.formats.johnson import split_ascii
from inducta.stats.pitman_yor import Hyperprior
from inducta.storage.file_input import read_bytes
from inducta.storage.text_decoding import decode_text

TRACE_HEADINGS = (
    "# It\tTemp\tTime\t-logP\t-logPcorpus\t-logPrior\ttables\tsame\tchanged\treject\tdefault_pya"
    "\t(parent pym pyn pya pyb)*"
)


def read_verbatim(path: PathLike) -> str:
    """Return the text of `path` unnormalized, such that `encode_verbatim` restores any bytes."""
    data = read_bytes(path)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return decode_text(data, path)
    return b"\n".join(data.splitlines()).decode("utf-8-sig", "surrogateescape")


def encode_verbatim(text: str) -> bytes:
    """Return the bytes from which `read_verbatim` read `text`."""
    return text.encode(errors="surrogateescape")


@dataclass(frozen=True)
class SentenceFile:
    """A file with one sentence of terminals per line. The grammar must derive every sentence."""

    name: str
    line_numbers: Ints
    encoded: RaggedArray

    @classmethod
    def read(cls, path: PathLike, parser: Parser) -> Self:
        """Read the nonblank lines of `path`, whose symbols must be terminals of `parser`."""
        name = "standard input" if path == "-" else str(path)
        lines = enumerate(map(split_ascii, read_verbatim(path).split("\n")), 1)
        sentences = {line_number: symbols for line_number, symbols in lines if symbols}
        if not sentences:
            raise InductaError("there are no sentences", file=name)
        for line_number, symbols in sentences.items():
            parser.check_length(len(symbols), line_number, name)
            parser.check_terminals(symbols, line_number, name)
        encoded = RaggedArray.from_sequences([*map(parser.compiled.encode, sentences.values())])
        return cls(name, np.array(list(sentences)), encoded)

    def select(self, mask: Bools) -> Self:
        """Return the sentences for which `mask` is true."""
        encoded = self.encoded.take(np.flatnonzero(mask))
        return type(self)(self.name, self.line_numbers[mask], encoded)

    def check_derived(self, sampler: Sampler) -> None:
        """Raise `InductaError` for the first sentence that has no derivation in `sampler`."""
        for index in np.flatnonzero(sampler.nodes["size"][sampler.lines] == 0)[:1]:
            cause = "the grammar cannot derive this sentence"
            raise InductaError(cause, file=self.name, line=int(self.line_numbers[index]))

    def sample_parses(self, trained: Sampler, rng: np.random.Generator) -> Sampler:
        """Return a sampler with a parse of each sentence under `trained`, which is unchanged."""
        sampler = Sampler(trained.parser, self.encoded, trained.export_tables(), rng)
        sampler.visit_nodes(sampler.lines, PROPOSE)
        self.check_derived(sampler)
        return sampler


def _escape_label(symbol: str) -> str:
    return re.sub(r"[()%'\\]", r"\\\g<0>", symbol)


def _make_node_formatter(
    sampler: Sampler,
    terminals: Sequence[str],
    format_phrase: Callable[[int, list[str]], str],
    annotate_table: Callable[[int, str], str] | None = None,
) -> Callable[[int], str]:
    """Return a function that formats the derivation of a node id, formatting each table once.

    terminals : the text of each terminal id.
    format_phrase : returns the text of a nonterminal id, given that of its children.
    annotate_table : returns the final text of a table, given its node id and its text.
    """
    parser, categories = sampler.parser, sampler.nodes["category"].tolist()
    derivations = list(sampler.get_derivations(np.arange(len(categories))).iter_lists())

    @cache
    def format_node(node_id: int) -> tuple[int, str]:
        items = derivations[node_id]
        text = fold_items(parser, items, terminals.__getitem__, format_phrase, format_node)
        if annotate_table and node_id >= len(sampler.lines):
            text = annotate_table(node_id, text)
        return categories[node_id], text

    return lambda node_id: format_node(node_id)[1]


def _make_tree_formatter(sampler: Sampler, compact: bool) -> Callable[[int], str]:
    """Return a function that formats a node id as `(Word#12 ...)`, 12 being the customer count.

    compact : omit the counts and the nonterminals that are not adapted.
    """
    compiled, customers = sampler.parser.compiled, sampler.nodes["customers"].tolist()
    names, adapted = list(map(_escape_label, compiled.names)), set(compiled.adapted)

    def format_phrase(symbol: int, children: list[str]) -> str:
        inside = " ".join(children)
        return inside if compact and symbol not in adapted else f"({names[symbol]} {inside})"

    def add_count(node_id: int, tree: str) -> str:
        return tree.replace(" ", f"#{max(customers[node_id], 1):.0f} ", 1)

    terminals = list(map(_escape_label, compiled.grammar.terminals))
    return _make_node_formatter(sampler, terminals, format_phrase, None if compact else add_count)


def format_trees(sampler: Sampler, compact: bool) -> list[str]:
    """Format the tree of each line of `sampler`."""
    return list(map(_make_tree_formatter(sampler, compact), sampler.lines.tolist()))


def format_segmentations(sampler: Sampler, category: str) -> list[str]:
    """Join the terminals of each line of `sampler`, with a space before each `category` node."""
    compiled = sampler.parser.compiled
    category_id = compiled.symbol_ids[category]

    def format_phrase(symbol: int, children: list[str]) -> str:
        return " " * (symbol == category_id) + "".join(children)

    format_node = _make_node_formatter(sampler, compiled.grammar.terminals, format_phrase)
    return list(map(format_node, sampler.lines.tolist()))


def format_grammar(sampler: Sampler) -> str:
    """Format each nonterminal's rules, weighted by prior plus count, and then its tables."""
    compiled, format_tree = sampler.parser.compiled, _make_tree_formatter(sampler, compact=False)
    lines: dict[str, list[str]] = {name: [] for name in compiled.names}
    weights = sampler.state.rules["prior"] + sampler.state.rules["count"]
    for (parent, children, _), weight in zip(compiled.grammar.rules, weights, strict=False):
        rule = " ".join(map(_escape_label, [parent, "-->", *children]))
        lines[parent].append(f"{weight:g}\t{rule}")
    for category in compiled.adapted:
        lines[compiled.names[category]] += map(format_tree, sampler.find_tables(category).tolist())
    return "".join(f"{line}\n" for group in lines.values() for line in group)


def format_trace_line(
    chain: Chain, prior: Hyperprior, seconds: float, default_discount: float
) -> str:
    """Format the last complete sweep of `chain` as a row under `TRACE_HEADINGS`."""
    compiled, sweep = chain.sampler.parser.compiled, chain.sweep - 1
    symbols = chain.sampler.state.symbols
    restaurants = {compiled.names[symbol]: symbols[symbol] for symbol in sorted(compiled.adapted)}
    log_prior = sum(
        prior.compute_log_density(r["discount"], r["concentration"]) for r in restaurants.values()
    )
    log_prob = chain.log_probs[-1]
    temperature = chain.config.annealing.compute_temperature(sweep)
    measures = temperature, seconds, -log_prob - log_prior, -log_prob, -log_prior
    tables = round(sum(restaurant["tables"] for restaurant in restaurants.values()))
    counts = tables, chain.unchanged, len(chain.sampler.lines) - chain.unchanged, chain.rejected
    columns = [str(sweep), *(f"{value:g}" for value in measures), *map(str, counts)]
    columns.append(f"{default_discount:g}")
    parameters = [
        f" {_escape_label(name)} {r['tables']:.0f} {r['customers']:.0f}"
        f" {r['discount']:g} {r['concentration']:g}"
        for name, r in restaurants.items()
        if any(prior)
    ]
    return "\t".join(columns) + "".join(parameters) + "\n"
