"""The built-in models: grammar files, and lexical rules for the symbols of a text."""

from collections.abc import Collection, Iterable
from pathlib import Path

from inducta.adaptor.grammar import AdaptorGrammar, WeightedRule, escape_symbol
from inducta.core.errors import InductaError

WORD_MODELS = {
    "pcfg": ["pcfg"],
    "unigram": ["unigram"],
    "colloc": ["colloc"],
    "colloc3-syllable": ["colloc3", "syllables"],
    "function-words": ["colloc3", "function-words", "syllables"],
}
MORPH_MODELS = {
    "stem-suffix": ["stem-suffix", "stems"],
    "prefixes-stem-suffixes": ["prefixes-stem-suffixes", "stems"],
}
"""The grammar files that are concatenated for each model."""

SYMBOL, VOWEL, CONSONANT = "Symbol", "Vowel", "Consonant"
"""The classes that a grammar may leave open, to be filled with the symbols of the text."""

_GRAMMAR_DIRECTORY = Path(__file__).with_name("grammars")


def _read_grammar_text(model: str) -> str:
    """Return the grammar text of the built-in `model`, without rules for its open classes."""
    files = (WORD_MODELS | MORPH_MODELS)[model]
    return "".join((_GRAMMAR_DIRECTORY / f"{name}.lt").read_text("utf-8") for name in files)


def resolve_grammar(model: str | AdaptorGrammar) -> tuple[str, AdaptorGrammar]:
    """Return the name and grammar of `model`, which is a built-in name or a custom grammar."""
    if isinstance(model, str):
        return model, AdaptorGrammar.from_text(_read_grammar_text(model))
    return "custom", model


def needs_vowels(grammar: AdaptorGrammar) -> bool:
    """Return whether `grammar` leaves the class `Vowel` or `Consonant` open."""
    return not {VOWEL, CONSONANT}.isdisjoint(grammar.terminals)


def build_class_rules(
    grammar: AdaptorGrammar, symbols: Iterable[str], vowels: Collection[str] = ()
) -> list[WeightedRule]:
    """Return rules that assign `symbols` to the open classes of `grammar`."""
    sorted_symbols = sorted(set(symbols))
    members = {
        CONSONANT: [symbol for symbol in sorted_symbols if symbol not in vowels],
        SYMBOL: sorted_symbols,
        VOWEL: [symbol for symbol in sorted_symbols if symbol in vowels],
    }
    open_classes = [name for name in members if name in grammar.terminals]
    if empty := [name for name in open_classes if not members[name]]:
        raise InductaError(
            f"the model needs vowels and consonants, but the text has no {empty[0].lower()}",
            remedy="List the vowels with --vowels, or use --model colloc",
        )
    return [WeightedRule(name, (symbol,), 1.0) for name in open_classes for symbol in members[name]]


def format_grammar(model: str, symbols: Iterable[str], vowels: Collection[str] = ()) -> str:
    """Return the editable grammar text of the built-in `model`, with rules for `symbols`."""
    text = _read_grammar_text(model)
    rules = build_class_rules(AdaptorGrammar.from_text(text), symbols, vowels)
    lines = (f"1 1 {name} --> {escape_symbol(symbol)}\n" for name, (symbol,), _ in rules)
    return text + "\n" + "".join(lines)
