"""Iterated learning of the causative language, in which accidental gaps become exceptions."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from statistics import mean
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from inducta.core.array_types import Bools
from inducta.core.errors import check_minimum
from inducta.plotting.matplotlib_style import DARK_BLUE
from inducta.studies.frame import Comparison, Findings, ResultTable, Settings, Study
from inducta.studies.mdl import causative_language as language, common
from inducta.studies.mdl.causative_language import VERB_COUNT


class Learner(NamedTuple):
    """One generation's unobserved frames and forbidden frames, each of shape (VERB_COUNT, 2)."""

    gaps: Bools
    exceptions: Bools

    @property
    def verb_counts(self) -> list[int]:
        """The numbers of verbs that are allowed in both orders, in one, and in neither."""
        return np.bincount(self.exceptions.sum(axis=1), minlength=3).tolist()


Chain = Sequence[Learner]


def simulate_chain(generation_count: int, sentence_count: int, seed: int) -> Chain:
    """Simulate learners who each learn from their predecessor, starting without exceptions."""
    rng = np.random.default_rng(seed)
    frame_probs = language.sample_zipfian_probs(rng)
    exceptions, learners = np.zeros((VERB_COUNT, 2), bool), []
    for _ in range(generation_count):
        speaker_probs = language.apply_exceptions(frame_probs, exceptions)
        gaps = rng.multinomial(sentence_count, speaker_probs.ravel()).reshape(VERB_COUNT, 2) == 0
        exceptions = language.learn_exceptions(frame_probs, gaps, sentence_count)
        learners.append(Learner(gaps, exceptions))
    return learners


def has_persistent_exceptions(chain: Chain) -> bool:
    """Return whether `chain` ends with exceptions, and no learner drops one of its predecessor."""
    is_retained = ((new.exceptions >= old.exceptions).all() for old, new in pairwise(chain))
    return bool(chain[-1].exceptions.any()) and all(is_retained)


def is_quasi_regular(learner: Learner) -> bool:
    """Return whether most verbs of `learner` alternate, and some have only one order."""
    alternating_count, one_order_count, _ = learner.verb_counts
    return alternating_count > VERB_COUNT / 2 and one_order_count > 0


def _summarize_chains(sentence_count: int, chains: Sequence[Chain]) -> tuple[int | float, ...]:
    verb_counts = np.mean([chain[-1].verb_counts for chain in chains], axis=0).tolist()
    ignored_counts = [(gaps & ~exceptions).sum() for chain in chains for gaps, exceptions in chain]
    return (sentence_count, *verb_counts, float(np.mean(ignored_counts)))


def _draw_exception_counts(chains_by_size: Mapping[int, Sequence[Chain]], axes: Axes) -> None:
    for size, chains in chains_by_size.items():
        counts = [[learner.exceptions.sum() for learner in chain] for chain in chains]
        axes.plot([0, *np.mean(counts, axis=0)], label=f"{size:,} sentences each")
    axes.set(xlabel="generation", ylabel="exceptions (mean)")


def _draw_chain(chain: Chain, axes: Axes) -> None:
    gaps, exceptions = map(np.array, zip(*chain, strict=True))
    masks = {"gap attributed to chance": gaps & ~exceptions, "exception": exceptions}
    for (label, mask), color in zip(masks.items(), ("#e69f00", DARK_BLUE), strict=True):
        generations, verbs, orders = np.nonzero(mask)
        axes.plot(generations + 1, verbs + 1 + orders / 2, "s", color=color, ms=2, label=label)
    axes.set(xlabel="generation", ylabel="verb (NV, and just above it VN)")


def run_experiment(settings: Settings) -> Findings:
    """Simulate one chain per seed at each of three numbers of sentences per learner."""
    generation_count, size = settings.sizes["generations"], settings.sizes["sentences"]
    check_minimum("sentences", size, 10)
    chains_by_size = {
        count: settings.map_seeds(partial(simulate_chain, generation_count, count), f"{count}")
        for count in common.iter_with_progress([size // 10, size, size * 10], "Learning")
    }
    chains = chains_by_size[size]
    learners = [chain[-1] for chain in chains]
    rates = common.compute_rates(
        {
            "accidental gaps become exceptions": (bool(c[-1].exceptions.any()) for c in chains),
            "they persist to the final generation": map(has_persistent_exceptions, chains),
            "most verbs still alternate, and some do not": map(is_quasi_regular, learners),
        }
    )
    majority_outcome = "yes" if rates[-1].success_count > rates[-1].seed_count / 2 else "no"
    one_order_count = mean(float(learner.verb_counts[1]) for learner in learners)
    title = f"Verbs after {generation_count} generations, and gaps that a learner ignores (means)"
    header = ("sentences heard", "both orders", "one order", "verb lost", "gaps ignored")
    rows = [_summarize_chains(*item) for item in chains_by_size.items()]
    growth_caption = "Exceptions accumulate in a language that began with none."
    chain_caption = "The first seed's learners. A gap can be filled, but an exception persists."
    return Findings(
        comparisons=[
            Comparison("chance omissions leave quasi-regularities", "yes", majority_outcome),
            Comparison("verbs left with one order", None, one_order_count),
        ],
        rates=rates,
        tables=[ResultTable(title, header, rows)],
        figures=[
            common.make_figure(growth_caption, partial(_draw_exception_counts, chains_by_size)),
            common.make_figure(chain_caption, partial(_draw_chain, chains[0])),
        ],
        notes=[
            f"Each learner hears {size:,} sentences, knows the Zipfian frequencies of the"
            f" {VERB_COUNT} verbs, and forbids the unheard verb orders that shorten its"
            " description. The talk gives no results or sizes, so these are ours. The effect"
            " depends on the number of sentences: with few, a gap is too weak as evidence, and"
            " with many there are no gaps.",
            "The persistence of exceptions follows from the model: no learner produces a forbidden"
            " sentence, and an exception that shortens one learner's description shortens the"
            " next's. So exceptions only accumulate, and a verb can lose both of its orders.",
        ],
    )


STUDY = Study(
    "Iterated learning: accidental gaps become persistent exceptions",
    language.SOURCE,
    run_experiment,
    sizes={"seeds": (5, 100, 1000), "generations": (100,) * 3, "sentences": (1000,) * 3},
)
