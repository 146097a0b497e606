"""For the classroom: on a mirror language, regular grammars grow and context-free ones do not.

A sentence is a string of a and b followed by its reverse. Its depth is half its length.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import product
from statistics import mean

from matplotlib.axes import Axes

import inducta
from inducta.core.errors import check_minimum, check_range
from inducta.data.corpora.corpus import Sentence
from inducta.studies.frame import Comparison, Findings, ResultTable, Settings, Study
from inducta.studies.mdl import common
lazy from inducta.induction.result import Induction

MIRROR_GRAMMAR = "S -> 'a' S 'a' | 'b' S 'b' | 'a' 'a' | 'b' 'b'"
FAMILIES = ("regular", "context-free")
MAX_DEPTH = 14
_MIN_CORPUS_SIZE = 16
_EXACTNESS_DEPTH = 8

type RunsBySize = Mapping[int, Sequence[Induction]]
"""For each corpus size, the search result of each seed."""


def is_mirror(sentence: Sentence) -> bool:
    """Return whether `sentence` is a palindrome of even length."""
    return len(sentence) % 2 == 0 and sentence == sentence[::-1]


def list_sentences(depth: int) -> list[Sentence]:
    """Return every sentence of the mirror language up to `depth`."""
    return [half + half[::-1] for n in range(1, depth + 1) for half in product("ab", repeat=n)]


def count_minimal_states(sentences: Iterable[Sentence]) -> int:
    """Return the state count of the minimal deterministic automaton for exactly `sentences`.

    Two prefixes lead to the same state only if they have the same suffixes (Myhill-Nerode).
    """
    suffixes = defaultdict(set)
    for sentence in sentences:
        for index in range(len(sentence) + 1):
            suffixes[sentence[:index]].add(sentence[index:])
    return len(set(map(frozenset, suffixes.values())))


def is_exact(result: Induction) -> bool:
    """Return whether `result` generates only mirror strings, and all up to `_EXACTNESS_DEPTH`."""
    is_sound = common.estimate_fraction(result.grammar, is_mirror) == 1
    return is_sound and all(result.grammar.parses(list_sentences(_EXACTNESS_DEPTH)))


def _compute_mean_rule_count(runs: Sequence[Induction]) -> float:
    return mean(float(len(run.rules)) for run in runs)


def _draw_state_counts(state_counts: Mapping[int, int], nonterminal_count: int, axes: Axes) -> None:
    depths = list(state_counts)
    axes.plot(depths, list(state_counts.values()), marker=".", label="smallest exact automaton")
    axes.plot(depths, [nonterminal_count] * len(depths), marker=".", label="context-free grammar")
    axes.plot(depths, [2**depth for depth in depths], "k:", label="Chomsky's bound")
    axes.set(yscale="log", xlabel="greatest depth", ylabel="states or nonterminals")
    axes.locator_params("x", integer=True)


def _draw_rule_counts(results: Mapping[str, RunsBySize], axes: Axes) -> None:
    for family, runs_by_size in results.items():
        rule_counts = list(map(_compute_mean_rule_count, runs_by_size.values()))
        axes.plot(list(runs_by_size), rule_counts, marker=".", label=family)
    axes.set(xscale="log", xlabel="sentences heard", ylabel="rules (mean)", ylim=(0, None))


def _evaluate_claims(regular: RunsBySize, context_free: RunsBySize) -> dict[str, Iterable[bool]]:
    first, last = min(regular), max(regular)

    def has_grown(initial: Induction, final: Induction) -> bool:
        return len(initial.rules) < len(final.rules)

    return {
        f"the regular grammar grows from {first} to {last:,} sentences": map(
            has_grown, regular[first], regular[last], strict=True
        ),
        "the context-free one does not": (
            not has_grown(initial, final)
            for initial, final in zip(context_free[first], context_free[last], strict=True)
        ),
        "the last regular grammar is inexact": (not is_exact(run) for run in regular[last]),
        "the last context-free grammar is exact": map(is_exact, context_free[last]),
        "the last context-free grammar gives the shorter description": (
            run.total_bits < regular_run.total_bits
            for run, regular_run in zip(context_free[last], regular[last], strict=True)
        ),
    }


def run_experiment(settings: Settings) -> Findings:
    """Count the states of exact automata, and induce grammars of both families from samples."""
    max_depth, max_size = settings.sizes["depth"], settings.sizes["sentences"]
    check_minimum("sentences", max_size, 2 * _MIN_CORPUS_SIZE)
    check_range("depth", max_depth, 1, MAX_DEPTH)
    depths = range(1, max_depth + 1)
    state_counts = {depth: count_minimal_states(list_sentences(depth)) for depth in depths}

    source = inducta.Grammar.from_text(MIRROR_GRAMMAR)
    sizes = common.make_geometric_sizes(_MIN_CORPUS_SIZE, max_size, steps_per_doubling=0.5)
    results: dict[str, dict[int, list[Induction]]] = {family: {} for family in FAMILIES}
    rows = []
    for family in FAMILIES:
        for size in common.iter_with_progress(sizes, f"Searching {family} grammars"):
            results[family][size] = runs = [
                common.run_search(source.sample(size, seed=seed), settings, seed, family=family)
                for seed in settings.seeds
            ]
            bits = mean(run.total_bits for run in runs)
            precision = mean(common.estimate_fraction(run.grammar, is_mirror) for run in runs)
            label = f"{family}, {size:,} sentences"
            rows.append((label, _compute_mean_rule_count(runs), bits, precision))
    header = ("", "rules", "bits", "fraction of mirror strings")
    example = results["context-free"][max_size][0]
    draw_states = partial(_draw_state_counts, state_counts, len(source.nonterminals))
    state_caption = "An automaton must remember the whole first half of a sentence."
    rule_caption = "The best grammars found in each family, as the corpus grows."
    return Findings(
        comparisons=[
            Comparison(f"states for depth {depth}", f"at least {2**depth:,}", state_count)
            for depth, state_count in state_counts.items()
        ],
        rates=common.compute_rates(_evaluate_claims(*results.values())),
        tables=[
            ResultTable("The induced grammars (means)", header, rows),
            common.build_rule_table("The first seed's context-free grammar", example),
        ],
        figures=[
            common.make_figure(state_caption, draw_states),
            common.make_figure(rule_caption, partial(_draw_rule_counts, results)),
        ],
        notes=[
            "The published values are Chomsky's (1956) bound: m nested dependencies need 2^m"
            " states. An induced regular grammar need not be exact, so it grows more slowly than"
            " that, and generates sentences that are not mirror strings.",
            f"A grammar counts as exact if {common.SAMPLE_SIZE:,} sentences sampled from it are all"
            f" mirror strings, and it parses every mirror string up to depth {_EXACTNESS_DEPTH}.",
        ],
    )


STUDY = Study(
    "Regular and context-free grammars of a mirror language",
    common.PERFORS,
    run_experiment,
    sizes={"seeds": (1, 5, 20), "sentences": (64, 1024, 4096), "depth": (4, 8, 12)},
)
