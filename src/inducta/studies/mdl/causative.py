"""The causative alternation: how many sentences rule out *John arrived the train*?"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from statistics import mean, median

import numpy as np
from matplotlib.axes import Axes

import inducta
from inducta.studies.frame import Comparison, Findings, ResultTable, Settings, Study
from inducta.studies.mdl import causative_language as language, common
from inducta.studies.mdl.causative_language import EXCEPTIONS, VERB_COUNT, compute_crossover

PUBLISHED_CROSSOVER = 16_000
_CODE_LABELS: dict[language.ExceptionCode, str] = {
    "sentences": "listing sentences",
    "frames": "listing verb orders",
}
_CORPUS_SIZES = common.make_geometric_sizes(64, 1024, 2)
"""The sentence counts at which the grammars with verb classes are scored."""


def sample_sentences(sentence_count: int, noun_count: int, seed: int) -> list[str]:
    """Sample `sentence_count` sentences of the language, with equally frequent words."""
    rng = np.random.default_rng(seed)
    probs = language.apply_exceptions(language.make_uniform_probs(), EXCEPTIONS)
    verbs, orders = np.divmod(rng.choice(probs.size, sentence_count, p=probs.ravel()), 2)
    samples = zip(verbs, orders, rng.integers(noun_count, size=sentence_count), strict=True)
    return [f"v{verb} n{noun}" if is_vn else f"n{noun} v{verb}" for verb, is_vn, noun in samples]


def compute_class_gain(corpus: Sequence[str]) -> float:
    """Return the bits that three verb classes save over one on `corpus`, in Dowman's code."""
    words = {word for sentence in corpus for word in sentence.split()}

    def format_verb_rules(symbol: str, verbs: Iterable[int]) -> str:
        return common.format_lexical_rules(symbol, sorted(words & {f"v{verb}" for verb in verbs}))

    nouns = common.format_lexical_rules("N", sorted(word for word in words if word.startswith("n")))
    one_class = "S -> N V | V N\n" + format_verb_rules("V", range(VERB_COUNT))
    three_classes = (
        "S -> N V | V N | N Last | First N\n"
        + format_verb_rules("V", np.flatnonzero(~EXCEPTIONS.any(axis=1)))
        + format_verb_rules("Last", np.flatnonzero(EXCEPTIONS[:, 1]))
        + format_verb_rules("First", np.flatnonzero(EXCEPTIONS[:, 0]))
    )
    one_class_bits, three_class_bits = (
        common.score_grammar(Counter(corpus), inducta.Grammar.from_text(rules + nouns)).total_bits
        for rules in (one_class, three_classes)
    )
    return one_class_bits - three_class_bits


def find_last_crossing(sizes: Sequence[int], gains: Sequence[float]) -> int | None:
    """Interpolate the size after which `gains` stay positive; None if it is outside `sizes`."""
    nonpositive_indices = [index for index, gain in enumerate(gains) if gain <= 0]
    if not nonpositive_indices or gains[-1] <= 0:
        return None
    bracket = slice(nonpositive_indices[-1], nonpositive_indices[-1] + 2)
    return round(float(np.interp(0, gains[bracket], sizes[bracket])))


def _draw_net_savings(noun_count: int, class_gains: Sequence[float], axes: Axes) -> None:
    probs = language.make_uniform_probs()
    saved_bits = language.compute_saved_bits(probs, EXCEPTIONS)
    crossovers = {code: compute_crossover(probs, code, noun_count) for code in _CODE_LABELS}
    sizes = np.geomspace(30, 3 * max(PUBLISHED_CROSSOVER, crossovers["sentences"]), 400)
    for code, label in _CODE_LABELS.items():
        axes.plot(sizes, saved_bits * (1 - crossovers[code] / sizes), label=label)
    class_savings = np.divide(class_gains, _CORPUS_SIZES)
    axes.plot(_CORPUS_SIZES, class_savings, marker=".", label="verb classes")
    axes.axvline(PUBLISHED_CROSSOVER, color="black", linestyle=":", label="published crossover")
    axes.axhline(0, color="grey", linewidth=0.5)
    axes.set(xscale="log", xlabel="sentences heard", ylim=(-1, 0.6))
    axes.set_ylabel("net bits saved per sentence")


def run_experiment(settings: Settings) -> Findings:
    """Find the crossover under three codes. As in the published study, there is no search."""
    noun_count, uniform = settings.sizes["nouns"], language.make_uniform_probs()
    zipfian = list(map(language.sample_zipfian_probs, map(np.random.default_rng, settings.seeds)))
    gains_by_seed = []
    for seed in common.iter_with_progress(settings.seeds, "Scoring"):
        corpus = sample_sentences(_CORPUS_SIZES[-1], noun_count, seed)
        gains_by_seed.append([compute_class_gain(corpus[:size]) for size in _CORPUS_SIZES])
    mean_gains = list(map(mean, zip(*gains_by_seed, strict=True)))

    def build_row(code: language.ExceptionCode, count: int) -> tuple[str, int, int, int]:
        zipfian_median = round(median(compute_crossover(probs, code, count) for probs in zipfian))
        crossover = round(compute_crossover(uniform, code, count))
        return _CODE_LABELS[code], count, crossover, zipfian_median

    noun_counts = common.make_geometric_sizes(-(-noun_count // 4), 2 * noun_count)
    rows = [build_row("sentences", count) for count in noun_counts]
    rows.append(build_row("frames", noun_count))
    crossovers: dict[str, int | None] = {}
    outcomes = {}
    for code, label in _CODE_LABELS.items():
        crossovers[label] = round(compute_crossover(uniform, code, noun_count))
        claim = f"{label}, Zipfian verbs: crossover within a factor of 2 of {PUBLISHED_CROSSOVER:,}"
        sizes = (compute_crossover(probs, code, noun_count) for probs in zipfian)
        outcomes[claim] = [1 / 2 < size / PUBLISHED_CROSSOVER < 2 for size in sizes]
    crossovers["verb classes in Dowman's code"] = find_last_crossing(_CORPUS_SIZES, mean_gains)
    claim = f"one verb class wins at {_CORPUS_SIZES[0]} sentences, three at {_CORPUS_SIZES[-1]:,}"
    outcomes[claim] = [gains[0] < 0 < gains[-1] for gains in gains_by_seed]
    header = ("code", "nouns", "equally frequent verbs", "Zipfian verbs (median)")
    caption = "Above zero, the grammar with exceptions gives the shorter description."
    return Findings(
        comparisons=[
            Comparison(f"crossover, {label}", PUBLISHED_CROSSOVER, size)
            for label, size in crossovers.items()
        ],
        rates=common.compute_rates(outcomes),
        tables=[ResultTable("The crossover, in sentences", header, rows)],
        figures=[common.make_figure(caption, partial(_draw_net_savings, noun_count, mean_gains))],
        notes=[
            "The crossover is the corpus size beyond which exceptions shorten the description."
            " Every code has one, but its value depends on the code. The talk gives neither the"
            " code nor the number of nouns, so these are our choices, and a value near the"
            " published one does not confirm it.",
            f"Of the {VERB_COUNT} verbs, {language.ALTERNATING_COUNT} take both orders,"
            f" {language.NV_ONLY_COUNT} only NV and {language.VN_ONLY_COUNT} only VN. Words are"
            " equally frequent unless marked Zipfian, in which case each seed ranks the verbs at"
            " random. Verb classes are scored on sampled corpora, and their crossover is that of"
            " the mean over seeds.",
        ],
    )


STUDY = Study(
    "The causative alternation: when exceptions shorten the description",
    language.SOURCE,
    run_experiment,
    sizes={"seeds": (3, 20, 200), "nouns": (VERB_COUNT,) * 3},
)
