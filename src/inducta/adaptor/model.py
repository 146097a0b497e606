"""A trained adaptor grammar, and its analyses of a corpus."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, NamedTuple, Self

import numpy as np

from inducta.adaptor.grammar import Adaptor, AdaptorGrammar
from inducta.adaptor.inference.derivations import TreeDecoder, fold_items
from inducta.adaptor.inference.prediction import PredictionTask
from inducta.adaptor.inference.proposals.parser import Parser
from inducta.adaptor.inference.sample_counts import SampleCounts, TreeCounts
from inducta.adaptor.inference.sampler import Tables
from inducta.adaptor.result import AdaptorResult
from inducta.adaptor.validation import deserialize_parser, deserialize_tables
from inducta.core.errors import add_error_location, check_choice, check_minimum
from inducta.core.protocols import CorpusLike, PathLike
from inducta.core.provenance import Provenance, compute_sha256
from inducta.core.ragged_array import RaggedArray
from inducta.core.result import JsonObject
from inducta.data.aligned_lines import AlignedLines, as_aligned_lines
from inducta.data.corpora.corpus import Sentence
from inducta.data.corpora.tree import Tree, format_trees
from inducta.execution.task import spawn_rngs
from inducta.grammar.grammar import Grammar
from inducta.grammar.rules import Rule, Terminal
from inducta.stats.mcmc_diagnostics import SamplerDiagnostics
from inducta.storage import model_archive
from inducta.storage.file_input import is_model_archive, read_bytes
from inducta.storage.text_decoding import decode_text

DEFAULT_SAMPLE_COUNT = 40
"""The number of derivations of a new line that are sampled to select its analysis."""
_SPACE = Terminal(" ")


class CachedYield(NamedTuple):
    """A yield that a nonterminal has cached, with its customer and table counts."""

    symbols: Sentence
    customers: float
    tables: int


class Analysis(NamedTuple):
    """A line's most probable tree and its probability; `tree` is None if it has no derivation."""

    tree: Tree | None
    prob: float


def read_grammar_or_model[Model: model_archive.SerializableModel](
    path: PathLike, model_class: type[Model], encoding: str | None = None
) -> AdaptorGrammar | Model:
    """Read `path` as an archive of `model_class` if it is one, and otherwise as a grammar."""
    if is_model_archive(data := read_bytes(path)):
        with model_archive.translate_load_errors(path):
            return model_class.deserialize(
                model_archive.decode_archive(data, path, model_class.kind)
            )
    text = decode_text(data, path, encoding)
    with add_error_location(path):
        return AdaptorGrammar.from_text(text)


class AdaptorModel(model_archive.SerializableModel):
    """A grammar and its learned tables. Parsing new text does not change the tables."""

    kind: ClassVar[str] = "adaptor grammar"

    def __init__(self, parser: Parser, tables: Tables) -> None:
        self.parser, self.tables, self.grammar = parser, tables, parser.compiled.grammar

    @property
    def adaptors(self) -> dict[str, Adaptor]:
        """The learned discount a and concentration b of each adapted nonterminal."""
        tables, compiled = self.tables, self.parser.compiled
        parameters = np.column_stack([tables.discounts, tables.concentrations]).tolist()
        return {compiled.names[symbol]: Adaptor(*parameters[symbol]) for symbol in compiled.adapted}

    def cached(self, nonterminal: str) -> list[CachedYield]:
        """Return the yields that the adapted `nonterminal` has cached, most frequent first.

        A table of a larger unit counts as one customer of each of its parts, whatever its size.
        """
        check_choice("nonterminal", nonterminal, self.grammar.adaptors)
        category = self.parser.compiled.symbol_ids[nonterminal]
        table_ids = np.flatnonzero(self.tables.categories == category)
        customers: dict[Sentence, list[float]] = {}
        yields = self.tables.yields.take(table_ids).iter_lists()
        for terminals, count in zip(yields, self.tables.customers[table_ids].tolist(), strict=True):
            symbols = tuple(self.grammar.terminals[terminal] for terminal in terminals)
            customers.setdefault(symbols, []).append(int(count) if count.is_integer() else count)
        entries = [CachedYield(key, sum(sizes), len(sizes)) for key, sizes in customers.items()]
        return sorted(entries, key=lambda entry: (-entry.customers, entry.symbols))

    def analyse(
        self,
        corpus: CorpusLike | AlignedLines,
        *,
        samples: int = DEFAULT_SAMPLE_COUNT,
        seed: int = 0,
    ) -> Adaptation:
        """Return the most frequent of `samples` sampled trees for each line of `corpus`."""
        lines = as_aligned_lines(corpus).symbols
        for line_number, line in enumerate(lines, 1):
            self.parser.check_length(len(line), line_number)
        counts = TreeCounts(list(dict.fromkeys(filter(None, lines))))
        sample_analyses(self, counts, samples, seed)
        provenance = Provenance(compute_sha256(repr(lines)), {"model": "saved"}, seed)
        return Adaptation(lines, decode_trees(self.parser, lines, counts), self, None, provenance)

    def to_grammar(self, units: Collection[str] = ()) -> Grammar:
        """Return the predictive PCFG of the next line: the rules, plus one for each cached yield.

        units : nonterminals before which a space is inserted, also within cached yields.
        """
        compiled, tables, grammar = self.parser.compiled, self.tables, self.grammar
        weights = (compiled.priors + tables.rule_counts)[: len(grammar.rules)]
        parents = compiled.parents[: len(weights)]
        customer_counts = np.bincount(tables.categories, tables.customers, compiled.symbol_count)
        table_counts = np.bincount(tables.categories, minlength=compiled.symbol_count)
        totals = customer_counts + tables.concentrations
        new_table_probs = (tables.discounts * table_counts + tables.concentrations) / totals
        probs = weights / np.bincount(parents, weights)[parents] * new_table_probs[parents]
        rules = []
        for (parent, children, _), prob in zip(grammar.rules, probs.tolist(), strict=True):
            rhs = (child if child in compiled.symbol_ids else Terminal(child) for child in children)
            rules.append(Rule(parent, (*[_SPACE] * (parent in units), *rhs), prob))
        reuse = (tables.customers - tables.discounts[tables.categories]) / totals[tables.categories]
        cached = zip(tables.categories, self._build_yields(units), reuse.tolist(), strict=True)
        rules += [Rule(compiled.names[category], rhs, prob) for category, rhs, prob in cached]
        return Grammar(rules, start=compiled.names[0])

    def _build_yields(self, units: Collection[str]) -> list[tuple[Terminal, ...]]:
        compiled, categories = self.parser.compiled, self.tables.categories.tolist()
        derivations = list(self.tables.derivations.iter_lists())
        leaves = [(Terminal(terminal),) for terminal in self.grammar.terminals]

        def make_phrase(symbol: int, children: list[tuple[Terminal, ...]]) -> tuple[Terminal, ...]:
            return sum(children, (_SPACE,) if compiled.names[symbol] in units else ())

        @cache
        def get_table(table_id: int) -> tuple[int, tuple[Terminal, ...]]:
            items = derivations[table_id]
            terminals = fold_items(self.parser, items, leaves.__getitem__, make_phrase, get_table)
            return categories[table_id], terminals

        return [get_table(table_id)[1] for table_id in range(len(categories))]

    def sample(self, n: int = 1, *, seed: int = 0) -> list[Sentence]:
        """Sample `n` independent lines from the predictive distribution."""
        return self.to_grammar().sample(n, seed=seed)

    def serialize(self) -> model_archive.SerializedModel:
        """Return the fields and arrays of the model's archive."""
        compiled = self.parser.compiled
        fields = {
            "rules": self.grammar.rules,
            "adaptors": dict(self.grammar.adaptors),
            "units": [compiled.names[unit] for unit in compiled.units],
            "parser": "chart" if self.parser.chart else "auto",
        }
        return model_archive.SerializedModel(self.kind, fields, self.tables.to_arrays())

    @classmethod
    def deserialize(cls, saved: model_archive.SerializedModel) -> Self:
        """Validate `saved`, and invert `serialize`."""
        parser = deserialize_parser(saved.fields)
        return cls(parser, deserialize_tables(saved.arrays, parser))

    def __repr__(self) -> str:
        return f"AdaptorModel({self.grammar!r}, {len(self.tables.customers):,} tables)"


@dataclass(frozen=True)
class Adaptation(AdaptorResult):
    """The analysis of each line, and the model. `run` is None if the model was already trained."""

    lines: list[Sentence]
    analyses: list[Analysis]
    model: AdaptorModel
    run: SamplerDiagnostics | None
    provenance: Provenance

    @property
    def trees(self) -> list[Tree | None]:
        """The most probable tree of each line, or None if it has no derivation."""
        return [analysis.tree for analysis in self.analyses]

    @property
    def unparsed(self) -> dict[str, int]:
        """The number of nonblank lines without a tree, by reason."""
        terminals = set(self.model.grammar.terminals)
        reasons = Counter(
            "no derivation" if terminals >= set(line) else "a symbol is not in the grammar"
            for line, tree in zip(self.lines, self.trees, strict=True)
            if line and tree is None
        )
        return dict(reasons)

    def to_json(self) -> JsonObject:
        """Return the trees, parameters and cached yields as JSON-serializable values."""
        model, adaptors = self.model, self.model.adaptors
        return {
            "sentences": [{"tree": tree and str(tree), "prob": p} for tree, p in self.analyses],
            "unparsed": self.unparsed,
            "adaptors": {name: adaptor._asdict() for name, adaptor in adaptors.items()},
            "cached": {name: [item._asdict() for item in model.cached(name)] for name in adaptors},
        } | super().to_json()

    def __str__(self) -> str:
        texts = iter(format_trees(list(filter(None, self.trees))))
        return "\n".join(next(texts) if tree else "" for tree in self.trees)

    def __repr__(self) -> str:
        return f"Adaptation({len(self.lines):,} lines, {self.model!r})"


def sample_analyses(
    model: AdaptorModel, counts: SampleCounts, samples: int = DEFAULT_SAMPLE_COUNT, seed: int = 0
) -> None:
    """Add `samples` analyses of each of its lines to `counts`. An unknown symbol has any class."""
    check_minimum("samples", samples, 1)
    encoded = RaggedArray.from_sequences([*map(model.parser.compiled.encode, counts.lines)])
    task = PredictionTask(
        model.parser, model.tables, encoded, counts, samples, *spawn_rngs(seed, 1)
    )
    while task.progress < 1:
        task.step()


def decode_trees(parser: Parser, lines: Sequence[Sentence], counts: TreeCounts) -> list[Analysis]:
    """Return the most frequent tree in `counts` for each of `lines`."""
    decoder = TreeDecoder(parser)
    best = {
        line: Analysis(decoder.build_tree(items, line), prob)
        for line, (items, prob) in counts.find_modes().items()
    }
    return [best.get(line, Analysis(None, 0.0)) for line in lines]
