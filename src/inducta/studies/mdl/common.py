"""Scoring, searching, tables and figures that the description-length studies share."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from statistics import mean
from typing import Any

from matplotlib.axes import Axes

import inducta
from inducta.core.protocols import CorpusLike
from inducta.core.result import require_complete
from inducta.data.corpora.corpus import Sentence
from inducta.execution.context import report_progress
from inducta.plotting import matplotlib_style as style
from inducta.studies.frame import Figure, ReplicationRate, ResultTable, Settings
lazy from inducta.grammar.grammar import Grammar
lazy from inducta.induction.result import Induction

DOWMAN = "Dowman (2005), Minimum Description Length: An Adequate Syntactic Theory?"
PERFORS = "Perfors, Tenenbaum and Regier, A Bayesian approach to the poverty of the stimulus"
TOLERANCE_BITS = 0.005
"""Description lengths that differ by no more than this count as equal."""
SAMPLE_SIZE = 1000
"""The number of sentences sampled to estimate a property of a grammar's language."""


def format_lexical_rules(symbol: str, words: Iterable[str]) -> str:
    """Return grammar text with one rule that rewrites `symbol` as each of `words`."""
    return "".join(f"{symbol} -> '{word}'\n" for word in words)


def build_initial_grammar(words: Iterable[str]) -> Grammar:
    """Return Dowman's initial grammar, which generates any string of `words`."""
    return inducta.Grammar.from_text("S -> X S | X\n" + format_lexical_rules("X", words))


def score_grammar(corpus: CorpusLike, grammar: Grammar, score: str = "dowman") -> Induction:
    """Fit the probabilities of `grammar` to `corpus`, and compute its description length."""
    return inducta.induce(corpus, grammar=grammar, search="none", score=score)


def run_search(corpus: CorpusLike, settings: Settings, seed: int, **options: Any) -> Induction:
    """Call `induce` at the study's effort. Ctrl-C cancels, so that no partial run is counted."""
    return require_complete(inducta.induce(corpus, seed=seed, effort=settings.effort, **options))


def estimate_fraction(grammar: Grammar, predicate: Callable[[Sentence], bool]) -> float:
    """Return the fraction of sentences sampled from `grammar` that satisfy `predicate`."""
    return mean(map(float, map(predicate, grammar.sample(SAMPLE_SIZE))))


def compute_rates(outcomes: Mapping[str, Iterable[bool]]) -> list[ReplicationRate]:
    """Return the replication rate of each claim in `outcomes`, which has one value per seed."""
    return [ReplicationRate.from_outcomes(claim, values) for claim, values in outcomes.items()]


def iter_with_progress[Item](items: Sequence[Item], label: str) -> Iterator[Item]:
    """Yield `items`, and report progress under `label` after each."""
    for completed_count, item in enumerate(items, start=1):
        yield item
        report_progress(label, completed_count / len(items))


def make_geometric_sizes(first: int, last: int, steps_per_doubling: float = 1) -> list[int]:
    """Return a rounded geometric sequence of sizes from `first` to `last`, inclusive."""
    sizes: list[int] = []
    while (size := round(first * 2 ** (len(sizes) / steps_per_doubling))) < last:
        sizes.append(size)
    return sorted({*sizes, last})


def build_rule_table(title: str, result: Induction) -> ResultTable:
    """Return a table of the rules of `result` and their code lengths."""
    return ResultTable(title, *result.bits_table())


def make_figure(caption: str, draw: Callable[[Axes], None], *size: float) -> Figure:
    """Return the plot that `draw` makes, with a legend. `size` is (width, height) in inches."""

    def draw_with_legend(axes: Axes) -> None:
        draw(axes)
        style.add_legend(axes)

    return Figure(caption, style.render_figure(draw_with_legend, *size))


def plot_description_lengths(caption: str, results: Mapping[str, Induction]) -> Figure:
    """Return a figure with one stacked bar of grammar bits and data bits for each of `results`."""
    names = [style.wrap_text(name, 22) for name in results]
    line_break_count = max(name.count("\n") for name in names)
    grammar_bits = [result.grammar_bits for result in results.values()]
    data_bits = [result.data_bits for result in results.values()]
    total_bits = [result.total_bits for result in results.values()]

    def draw_bars(axes: Axes) -> None:
        axes.barh(names, grammar_bits, color=style.DARK_BLUE, label="grammar")
        bars = axes.barh(names, data_bits, left=grammar_bits, color=style.LIGHT_BLUE, label="data")
        axes.bar_label(bars, [f"{bits:,.1f}" for bits in total_bits], padding=3)
        axes.set(xlabel="bits", xlim=(0, 1.3 * max(total_bits)))
        axes.invert_yaxis()

    return make_figure(caption, draw_bars, 3.0, (0.34 + 0.15 * line_break_count) * len(results))
