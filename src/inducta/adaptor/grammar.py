"""An adaptor grammar: weighted rules, and a Pitman-Yor process for each adapted nonterminal.

The text format is py-cfg's, with one `[weight [a [b]]] Parent --> Child ...` per line.
"""

import math
import os
import re
import string
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from inducta.core.errors import InductaError, add_error_location, check_choice
from inducta.core.graph_algorithms import find_strong_components
from inducta.core.protocols import PathLike
from inducta.grammar.formats.johnson import ARROW, RuleFields, split_rules
from inducta.grammar.formats.lines import check_rule_count, is_single_field, split_lines
from inducta.storage.atomic_write import write_file
from inducta.storage.text_decoding import read_text
from inducta.storage.validation import MAX_MAGNITUDE

_FORMAT_HINT = "Write each rule in the form 1 1 Words --> Word Words"


class WeightedRule(NamedTuple):
    """A rule and its weight: a Dirichlet pseudo-count or, if fixed, a relative probability."""

    parent: str
    children: tuple[str, ...]
    weight: float = 1.0


class Adaptor(NamedTuple):
    """The Pitman-Yor parameters a and b. A discount of 0 is the Chinese restaurant process."""

    discount: float = 0.1
    concentration: float = 1000.0


DEFAULT_ADAPTOR = Adaptor()


@dataclass(frozen=True)
class AdaptorGrammar:
    """Weighted rules, and the Pitman-Yor parameters of each adapted nonterminal.

    The first rule's parent is the start symbol. A symbol that is never a parent is a terminal.
    """

    rules: tuple[WeightedRule, ...]
    adaptors: Mapping[str, Adaptor]

    def __post_init__(self) -> None:
        if not self.rules:
            raise InductaError("the grammar has no rules", remedy=_FORMAT_HINT)
        for parent, children, weight in self.rules:
            if not (children and 1 / MAX_MAGNITUDE <= weight <= MAX_MAGNITUDE):
                cause = f"has the weight {weight}, out of range" if children else "has no children"
                raise InductaError(f"a rule for {parent} {cause}")
        names = self.nonterminals
        for name, (a, b) in self.adaptors.items():
            check_choice("adapted nonterminal", name, names)
            if not (0 <= a <= 1 and 1 / MAX_MAGNITUDE <= b <= MAX_MAGNITUDE):
                raise InductaError(f"{name} has a = {a} and b = {b}, out of range")
        for members in find_strong_components(self._successors):
            recursive = len(members) > 1 or members[0] in self._successors[members[0]]
            for name in (names[member] for member in sorted(members)):
                if recursive and name in self.adaptors:
                    raise InductaError(
                        f"{name} is adapted and can expand to itself, which is not supported",
                        remedy=f"Begin the rules of {name} with '1 1' so that it is not adapted",
                    )

    @classmethod
    def from_text(
        cls, text: str, *, weight: float = 1.0, adaptor: Adaptor = DEFAULT_ADAPTOR
    ) -> Self:
        """Parse `text` in py-cfg's format. `weight` and `adaptor` are the column defaults."""
        return cls._parse_text(text, weight, adaptor, verbatim=False)

    @classmethod
    def _parse_text(cls, text: str, weight: float, adaptor: Adaptor, verbatim: bool) -> Self:
        check_rule_count(text)
        weights: dict[tuple[str, tuple[str, ...]], float] = {}
        adaptors: dict[str, Adaptor] = {}
        lines = split_lines(text, string.whitespace if verbatim else None)
        for fields in split_rules(lines, 3, _FORMAT_HINT, ascii_spaces=verbatim):
            columns, parent = _parse_columns(fields), unescape_symbol(fields.parent)
            children = tuple(fields.children if verbatim else map(unescape_symbol, fields.children))
            rule_weight = columns[0] if columns and columns[0] > 0 else weight
            weights[parent, children] = weights.get((parent, children), 0.0) + rule_weight
            current = adaptors.get(parent, adaptor)
            for field, value, default in zip(Adaptor._fields, columns[1:], adaptor, strict=False):
                if value != default:
                    current = current._replace(**{field: value})
            if not 0 <= current.discount <= 1 or (current.concentration <= 0 and current[0] < 1):
                raise InductaError(
                    f"{parent} has a = {current.discount:g} and b = {current.concentration:g}",
                    line=fields.line_number,
                    remedy="a must be from 0 to 1, and b above 0",
                )
            adaptors[parent] = current
        rules = tuple(WeightedRule(*key, total) for key, total in weights.items())
        return cls(rules, {name: value for name, value in adaptors.items() if value.discount < 1})

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        encoding: str | None = None,
        weight: float = 1.0,
        adaptor: Adaptor = DEFAULT_ADAPTOR,
    ) -> Self:
        """Read the file at `path`, in py-cfg's format. See `from_text` for the defaults."""
        text = read_text(path, encoding)
        with add_error_location(path):
            return cls.from_text(text, weight=weight, adaptor=adaptor)

    def to_text(self) -> str:
        """Return the grammar in py-cfg's format. `from_text` inverts this exactly."""
        lines = []
        for parent, children, weight in self.rules:
            columns = [weight, *self.adaptors.get(parent, [1.0])]
            numbers = [repr(float(value)).removesuffix(".0") for value in columns]
            symbols = map(escape_symbol, [parent, ARROW, *children])
            lines.append(" ".join([*numbers, *symbols]))
        return "\n".join(lines) + "\n"

    def save(self, path: PathLike) -> None:
        """Write the grammar to `path` in py-cfg's format."""
        for symbol in *self.nonterminals, *self.terminals:
            if not (is_single_field(symbol) and unicodedata.is_normalized("NFC", symbol)):
                raise InductaError(f"the symbol {symbol!r} cannot be written in py-cfg's format")
        if ARROW in self.nonterminals:
            raise InductaError(f"the nonterminal {ARROW} cannot be written in py-cfg's format")
        write_file(path, self.to_text())

    def with_rules(self, rules: Iterable[WeightedRule]) -> Self:
        """Return a copy of the grammar with `rules` appended."""
        return type(self)((*self.rules, *rules), self.adaptors)

    @cached_property
    def nonterminals(self) -> list[str]:
        """The parents, with the start symbol first."""
        return list(dict.fromkeys(rule.parent for rule in self.rules))

    @cached_property
    def terminals(self) -> list[str]:
        """The symbols that are never parents."""
        parents = set(self.nonterminals)
        children = (child for rule in self.rules for child in rule.children)
        return [child for child in dict.fromkeys(children) if child not in parents]

    @cached_property
    def _successors(self) -> list[list[int]]:
        """For each nonterminal, the indices of the nonterminals in its rules."""
        symbol_ids = {name: index for index, name in enumerate(self.nonterminals)}
        successors: list[list[int]] = [[] for _ in symbol_ids]
        for parent, children, _ in self.rules:
            successors[symbol_ids[parent]] += [
                symbol_ids[child] for child in children if child in symbol_ids
            ]
        return successors

    def __str__(self) -> str:
        return self.to_text().rstrip("\n")

    def __repr__(self) -> str:
        return f"AdaptorGrammar({len(self.rules):,} rules, adapted: {' '.join(self.adaptors)})"


def as_adaptor_grammar(grammar: AdaptorGrammar | PathLike) -> AdaptorGrammar:
    """Convert `grammar`, which may be text in py-cfg's format or a path, to an `AdaptorGrammar`."""
    if isinstance(grammar, AdaptorGrammar):
        return grammar
    if not isinstance(grammar, str | os.PathLike):
        cause = f"grammar must be an adaptor grammar, got {type(grammar).__name__}"
        raise InductaError(cause, remedy="Pass its text or its path")
    if isinstance(grammar, str) and "-->" in grammar:
        return AdaptorGrammar.from_text(grammar)
    return AdaptorGrammar.load(grammar)


def parse_verbatim(text: str, weight: float, adaptor: Adaptor) -> AdaptorGrammar:
    """Parse `text` like `AdaptorGrammar.from_text`, but read children exactly as py-cfg does.

    Only ASCII whitespace separates them, and a backslash is an ordinary character.
    """
    return AdaptorGrammar._parse_text(text, weight, adaptor, verbatim=True)


def unescape_symbol(symbol: str) -> str:
    """Remove the backslashes that py-cfg writes before `( ) % ' \\` in `symbol`."""
    return re.sub(r"\\([()%'\\])", r"\1", symbol) if "\\" in symbol else symbol


def escape_symbol(symbol: str) -> str:
    """Escape the backslashes in `symbol` for a grammar file."""
    return symbol.replace("\\", "\\\\")


def _parse_columns(fields: RuleFields) -> list[float]:
    """Return the numeric columns of a rule, which must have children."""
    if not fields.children:
        raise InductaError(
            f"a rule for {fields.parent} has no children",
            line=fields.line_number,
            remedy="Write one rule with the optional part and one without",
        )
    columns = []
    for field in fields.numbers:
        try:
            columns.append(float(field.replace(",", ".")))
        except ValueError:
            columns.append(math.nan)
        if not math.isfinite(columns[-1]):
            cause = f"{field!r} is not a number"
            raise InductaError(cause, line=fields.line_number, remedy=_FORMAT_HINT)
    return columns
