"""The result of `induce`: a grammar and its description length."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from textwrap import fill

from inducta.core.formatting import format_count, format_table
from inducta.core.option_types import Family
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.corpora.corpus import Corpus, Sentence
from inducta.grammar.bracketing import Bracketing
from inducta.grammar.formats import format_rule
from inducta.grammar.grammar import Grammar
from inducta.grammar.rules import Rule
from inducta.induction.families import detect_notation
from inducta.induction.search.restart import RestartSummary


@dataclass(frozen=True)
class RuleBits:
    """A rule's expected count (`uses`), and its code length in the grammar and in the data."""

    rule: Rule
    uses: float
    grammar_bits: float
    data_bits: float


@dataclass(frozen=True, repr=False)
class Induction:
    """The best grammar that a search found, and its description length.

    initial_bits : the total for the search's initial grammar, which allows any string.
    starts : a summary of each independent restart.
    """

    grammar: Grammar
    family: Family
    grammar_bits: float
    data_bits: float
    initial_bits: float
    rules: tuple[RuleBits, ...]
    coverage: float
    corpus: Corpus
    provenance: Provenance
    starts: tuple[RestartSummary, ...] = ()
    interrupted: bool = False
    _build_bracketing: Callable[[Sentence], Bracketing] | None = field(default=None, compare=False)

    @cached_property
    def bracketings(self) -> list[Bracketing]:
        """With aim `trees`, each utterance's tree and the probabilities of its brackets."""
        if self._build_bracketing is None:
            return []
        by_sentence = {sentence: self._build_bracketing(sentence) for sentence in self.corpus.types}
        return [by_sentence[u.symbols] for u in self.corpus.utterances if u.frequency]

    @property
    def total_bits(self) -> float:
        """The sum of `grammar_bits` and `data_bits`: -log2 of the unnormalized posterior."""
        return self.grammar_bits + self.data_bits

    def description(self) -> str:
        """Return a summary in a few sentences."""
        options, corpus = self.provenance.options, self.corpus
        sentences = [
            f"A {self.family} grammar of {format_count(len(self.rules), 'rule')} for"
            f" {format_count(corpus.kept, 'sentence')} ({format_count(len(corpus.types), 'type')}),"
            f" counted as {options['count']}.",
            f"Under the {options['score']} score, the grammar takes {self.grammar_bits:,.2f} bits"
            f" and the data {self.data_bits:,.2f}: {self.total_bits:,.2f} in total, compared with"
            f" {self.initial_bits:,.2f} for a grammar that allows any string.",
        ]
        if self.family != "context-free" and detect_notation(self.grammar.coded) == "context-free":
            sentences.append("It branches in only one direction, like a finite automaton.")
        if options["aim"] == "trees":
            sentences.append(
                f"It was selected for its trees, which branch to the {options['direction']}, and"
                " not for its description length."
            )
        if self.coverage < 1:
            sentences.append(
                f"It parses {self.coverage:.1%} of the sentences, so it is scored in a mixture with"
                " the one-state grammar."
            )
        if self.interrupted:
            sentences.append("The search was interrupted; this is the best grammar so far.")
        return " ".join([*sentences, corpus.note]).strip()

    def bits_table(self) -> tuple[list[str], list[list[str]]]:
        """Return the header and rows of a table of each rule's description length."""
        rows = [
            [
                format_rule(Rule(entry.rule.lhs, entry.rule.rhs)),
                f"{entry.rule.prob:.3f}",
                *(f"{n:,.1f}" for n in (entry.uses, entry.grammar_bits, entry.data_bits)),
            ]
            for entry in self.rules
        ]
        grammar_residual = self.grammar_bits - sum(entry.grammar_bits for entry in self.rules)
        data_residual = self.data_bits - sum(entry.data_bits for entry in self.rules)
        if abs(grammar_residual) + abs(data_residual) > 0.05:
            label = "other (probabilities, ambiguity, coverage)"
            rows.append([label, "", "", f"{abs(grammar_residual):,.1f}", f"{data_residual:,.1f}"])
        rows.append(["total", "", "", f"{self.grammar_bits:,.1f}", f"{self.data_bits:,.1f}"])
        return ["Rule", "Probability", "Uses", "Grammar bits", "Data bits"], rows

    def to_json(self) -> JsonObject:
        """Return the result as JSON-serializable values."""
        keys = ("family", "grammar_bits", "data_bits", "total_bits", "initial_bits", "coverage")
        return {key: getattr(self, key) for key in keys} | {
            **{key: self.provenance.options[key] for key in ("score", "count", "tokens")},
            "grammar": self.grammar.to_text(),
            "rules": [vars(entry) | {"rule": format_rule(entry.rule)} for entry in self.rules],
            "starts": [restart.to_json() for restart in self.starts],
            "dropped": self.corpus.dropped,
            **({"sentences": [b.to_json() for b in self.bracketings]} if self.bracketings else {}),
            **serialize_metadata(self),
        }

    def __str__(self) -> str:
        return f"{format_table(*self.bits_table())}\n\n{fill(self.description(), 100)}"

    __repr__ = __str__
