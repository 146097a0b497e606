"""The dative alternation: learning that *John donated the museum a painting* is not English."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from statistics import mean
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from inducta.core.errors import check_minimum
from inducta.induction.result import Induction
from inducta.studies.frame import Comparison, Findings, ResultTable, Settings, Study
from inducta.studies.mdl import common, dative_language as language
from inducta.studies.mdl.dative_language import ANY_STRING, ONE_CLASS, SENT_IRREGULAR, SENT_REGULAR

PUBLISHED_BITS = {SENT_REGULAR: (321.0, 1382.3, 1703.4), SENT_IRREGULAR: (322.2, 1381.4, 1703.6)}
"""The grammar, data and total bits of the two grammars with two verb classes."""
_ERROR_THRESHOLD = 0.01
"""The probability of an error above which a learner counts as overgeneralizing."""


class SearchTrial(NamedTuple):
    """The result of the default search on one corpus, and the generating grammar's total bits."""

    seed: int
    result: Induction
    reference_bits: float

    @property
    def excess_bits(self) -> float:
        """The description length of `result` minus `reference_bits`."""
        return round(self.result.total_bits - self.reference_bits, 3) + 0.0  # avoids -0.0


class CurvePoint(NamedTuple):
    """The best competing grammar at one corpus size, and its probability of an error."""

    winner: str
    error_prob: float


def score_competing_grammars(corpus: Sequence[str]) -> dict[str, Induction]:
    """Return the description length of each competing grammar on `corpus`."""
    grammars = language.build_competing_grammars(corpus)
    return {name: common.score_grammar(corpus, grammar) for name, grammar in grammars.items()}


def compute_double_object_prob(result: Induction, verb: str) -> float:
    """Return the probability that the grammar of `result` generates `verb` with two objects."""
    sentences = language.list_double_object_sentences(verb)
    return float(np.exp(result.grammar.log_probs(sentences)).sum())


def compute_curve_point(corpus: Sequence[str]) -> CurvePoint:
    """Select the competing grammar with the shortest description of `corpus`."""
    name, best = min(score_competing_grammars(corpus).items(), key=lambda item: item[1].total_bits)
    return CurvePoint(name, compute_double_object_prob(best, "donated"))


def is_u_shaped(curve: Sequence[CurvePoint]) -> bool:
    """Return whether errors occur in `curve`, but at neither its first nor its last point."""
    has_errors = [point.error_prob > _ERROR_THRESHOLD for point in curve]
    return not has_errors[0] and any(has_errors) and not has_errors[-1]


def compute_reference_bits(corpus: Sequence[str]) -> float:
    """Return the total bits of the better grammar with two verb classes on `corpus`."""
    results = score_competing_grammars(corpus)
    return min(result.total_bits for name, result in results.items() if name in PUBLISHED_BITS)


def _run_trial(seed: int, settings: Settings) -> SearchTrial:
    corpus = language.sample_corpus(settings.sizes["sentences"], seed)
    result = common.run_search(corpus, settings, seed, score="dowman")
    return SearchTrial(seed, result, compute_reference_bits(corpus))


def _evaluate_trials(trials: Sequence[SearchTrial]) -> dict[str, Iterable[bool]]:
    def is_alternating(trial: SearchTrial, verb: str) -> bool:
        return compute_double_object_prob(trial.result, verb) > 0

    return {
        "search: matches or beats the generating grammar": (
            trial.excess_bits <= common.TOLERANCE_BITS for trial in trials
        ),
        "search: gave, passed and lent alternate, and donated does not": (
            all(is_alternating(trial, verb) for verb in language.ALTERNATING_VERBS)
            and not is_alternating(trial, "donated")
            for trial in trials
        ),
        "search: sent alternates": (is_alternating(trial, "sent") for trial in trials),
    }


def _draw_learning_curves(points_by_size: Mapping[int, Sequence[CurvePoint]], axes: Axes) -> None:
    sizes, groups = list(points_by_size), points_by_size.values()
    for name in ANY_STRING, ONE_CLASS, SENT_REGULAR:
        percentages = [100 * mean(point.winner == name for point in group) for group in groups]
        axes.plot(sizes, percentages, linewidth=1.2, label=f"best: {name.partition(',')[0]}")
    percentages = [100 * mean(p.error_prob <= _ERROR_THRESHOLD for p in group) for group in groups]
    axes.plot(sizes, percentages, "k.-", linewidth=2, label="avoids the error", zorder=1)
    axes.set(xscale="log", xlabel="sentences heard", ylabel="% of learners")


def run_experiment(settings: Settings) -> Findings:
    """Score the competing grammars on `samples` corpora, and run a search on `seeds` corpora."""
    size = settings.sizes["sentences"]
    check_minimum("sentences", size, 60)  # so that every corpus has every verb
    sample_seeds = range(settings.seed, settings.seed + settings.sizes["samples"])
    scores = [score_competing_grammars(language.sample_corpus(size, seed)) for seed in sample_seeds]
    totals = [{name: result.total_bits for name, result in row.items()} for row in scores]
    corpora = [language.sample_sentences(2 * size, seed) for seed in sample_seeds]
    curve_sizes = common.make_geometric_sizes(5, 2 * size, 2)
    points_by_size = {
        count: [compute_curve_point(corpus[:count]) for corpus in corpora]
        for count in common.iter_with_progress(curve_sizes, "Learning curve")
    }
    seeds = common.iter_with_progress(settings.seeds, "Searching")
    trials = [_run_trial(seed, settings) for seed in seeds]

    comparisons = []
    for name, published in PUBLISHED_BITS.items():
        for part, bits in zip(("grammar", "data", "total"), published, strict=True):
            mean_bits = mean(getattr(row[name], f"{part}_bits") for row in scores)
            comparisons.append(Comparison(f"{name}: {part} bits", bits, mean_bits))
    saved_bits = mean(bits[SENT_IRREGULAR] - bits[SENT_REGULAR] for bits in totals)
    outcomes: dict[str, Iterable[bool]] = {
        f"scores: two verb classes beat one at {size} sentences": (
            min(bits[name] for name in PUBLISHED_BITS) < bits[ONE_CLASS] for bits in totals
        ),
        "scores: sent joins the alternating class": (
            bits[SENT_REGULAR] < bits[SENT_IRREGULAR] for bits in totals
        ),
        "scores: learning is U-shaped": map(
            is_u_shaped, zip(*points_by_size.values(), strict=True)
        ),
    }
    header = ("seed", "generating grammar", "induced grammar", "excess bits")
    rows = [
        (trial.seed, trial.reference_bits, trial.result.total_bits, trial.excess_bits)
        for trial in trials
    ]
    caption = "Learners start to say 'John donated the museum a painting', and later stop."
    first_results = scores[0] | {"found by search": trials[0].result}
    return Findings(
        comparisons=[*comparisons, Comparison("bits saved if sent alternates", 0.2, saved_bits)],
        rates=common.compute_rates(outcomes | _evaluate_trials(trials)),
        tables=[ResultTable("Description lengths of the search results, in bits", header, rows)],
        appendix=[common.build_rule_table("The first seed's grammar", trials[0].result)],
        figures=[
            common.make_figure(caption, partial(_draw_learning_curves, points_by_size)),
            common.plot_description_lengths("The first seed's corpus.", first_results),
        ],
        notes=[
            "Dowman's 150 sentences are not available, so each seed samples a corpus from our"
            " generator, and the reproduced bits are means. The data bits depend on the"
            " generator, and are not expected to match his.",
            "The learning curve selects the shortest of three fixed grammars, without search. A"
            f" learner makes the error if over {_ERROR_THRESHOLD:.0%} of its sentences have donated"
            " with two objects. At first it avoids the error only because it has no constructions:"
            " its grammar allows any string. Children's early correct use is not reproduced.",
        ],
    )


STUDY = Study(
    "The dative alternation, without negative evidence",
    common.DOWMAN,
    run_experiment,
    sizes={"seeds": (2, 10, 20), "samples": (10, 100, 1000), "sentences": (150, 150, 150)},
)
