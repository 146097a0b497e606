"""Stimulus sets for experiments on people, on which an ideal learner prefers a chosen family."""

import math
import operator
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, product
from random import Random
from typing import get_args

from matplotlib.axes import Axes

import inducta
from inducta.core.errors import InductaError
from inducta.core.option_types import Family
from inducta.core.result import require_complete
from inducta.induction.comparison.result import Comparison
from inducta.report.pages.search_traces import FAMILY_STYLES
from inducta.stats.model_selection import DECISIVE_MARGIN
from inducta.studies.frame import Cell, Findings, ResultTable, Settings, Study
from inducta.studies.mdl.common import compute_rates, make_figure

_FAMILIES = get_args(Family)
_MAX_ATTEMPTS = 10
_MAX_SENTENCE_LENGTH = 9
_MIN_DIFFERENCE_BITS = 3.0
"""A test item's code lengths under two grammars must differ by more than this."""


def _make_flat_grammar(words: list[str], rng: Random) -> str:
    sentences = (rng.choices(words, k=rng.randint(3, 6)) for _ in range(5))
    return "S -> " + " | ".join(map(" ".join, sentences))


def _make_regular_grammar(words: list[str], _: Random) -> str:
    return "S -> {} A | {} B\nA -> {} A | {} B\nB -> {} | {} A".format(*words)


def _make_nested_grammar(words: list[str], _: Random) -> str:
    return "S -> {} S {} [0.3] | {} S {} [0.3] | {} | {}".format(*words)


_GRAMMAR_FACTORIES: dict[str, Callable[[list[str], Random], str]] = {
    "flat": _make_flat_grammar,
    "regular": _make_regular_grammar,
    "context-free": _make_nested_grammar,
}


def _sample_stimulus_set(family: str, rng: Random, settings: Settings) -> Comparison:
    """Sample nonsense sentences from a new grammar of `family`, and run `compare` on them."""
    syllables = list(map("".join, product("bdgkmnpt", "aiou", "bfklmsz")))
    words = list(map(repr, rng.sample(syllables, 6)))
    source = inducta.Grammar.from_text(_GRAMMAR_FACTORIES[family](words, rng))
    size = settings.sizes["sentences"]
    samples = source.sample(20 * size, seed=rng.getrandbits(32))
    sentences = [sample for sample in samples if len(sample) <= _MAX_SENTENCE_LENGTH][:size]
    result = inducta.compare(sentences, count="tokens", effort=settings.effort, seed=settings.seed)
    return require_complete(result)


def _design_stimulus_set(family: str, seed: int, settings: Settings) -> tuple[Comparison, int]:
    """Sample sets until `family` wins on one; return its comparison and the attempt count."""
    rng = Random(f"{family} {seed}")
    for attempt_count in range(1, _MAX_ATTEMPTS + 1):
        result = _sample_stimulus_set(family, rng, settings)
        if result.winner == family and result.margin > DECISIVE_MARGIN:
            return result, attempt_count
    raise InductaError(
        f"{family} won none of {_MAX_ATTEMPTS} sets with sentences={settings.sizes['sentences']}",
        remedy="Increase that size, as in --size sentences=100",
    )


def _iter_test_items(result: Comparison, item_count: int) -> Iterator[list[Cell]]:
    """Yield, for each family's best grammar, strings that it prefers much more than its rival."""
    grammars = {str(family): best.grammar for family, best in result.ranking.best_by_family.items()}
    for family, grammar in grammars.items():
        rival = result.winner if family != result.winner else str(result.verdict.runner_up)
        samples = dict.fromkeys(s for s in grammar.sample(2000) if len(s) <= _MAX_SENTENCE_LENGTH)
        strings = [s for s in samples if s not in result.corpus.types or family == "flat"]
        bits = {
            name: [-log_prob / math.log(2) for log_prob in model.log_probs(strings)]
            for name, model in grammars.items()
        }
        gains = map(operator.sub, bits[rival], bits[family], strict=True)
        indices = (index for index, gain in enumerate(gains) if gain > _MIN_DIFFERENCE_BITS)
        for index in islice(indices, item_count):
            lengths = [bits[name][index] if name in bits else None for name in _FAMILIES]
            in_training = "yes" if strings[index] in result.corpus.types else "no"
            yield [" ".join(strings[index]), f"{family} over {rival}", in_training, *lengths]


def _draw_deficits(results: dict[str, Comparison], axes: Axes) -> None:
    for family in _FAMILIES:
        deficits = [
            result.best.log_posterior - entry.log_posterior if entry else math.nan
            for result in results.values()
            for entry in [result.ranking.best_by_family.get(family)]
        ]
        style = FAMILY_STYLES[family] | {"linestyle": "", "markersize": 6}
        axes.plot(deficits, range(len(results)), label=family, clip_on=False, **style)
    axes.set_yticks(range(len(results)), [f"{name} set" for name in results])
    axes.set(xlabel="nats behind the best grammar", ylim=(len(results) - 0.5, -0.5))


def run_experiment(settings: Settings) -> Findings:
    """Design a stimulus set for each family and seed, and tabulate those of the first seed."""
    results, outcomes, tables = {}, {}, []
    for family in _GRAMMAR_FACTORIES:
        designs = [_design_stimulus_set(family, seed, settings) for seed in settings.seeds]
        claim = f"the first {family} set sampled is won by its family"
        outcomes[claim] = [attempt_count == 1 for _, attempt_count in designs]
        results[family] = result = designs[0][0]
        training: list[list[Cell]] = [[" ".join(s), n] for s, n in result.corpus.types.items()]
        items = list(_iter_test_items(result, settings.sizes["items"]))
        title = f"The {family} set, on which that family wins by {result.margin:.1f} nats"
        header = ["string", "favours", "in training", *(f"bits, {name}" for name in _FAMILIES)]
        tables += [ResultTable(title, ["sentence", "count"], training)]
        tables += [ResultTable(f"Test items for the {family} set", header, items)]
    caption = "The ideal learner's view of each set."
    return Findings(
        rates=compute_rates(outcomes),
        tables=tables,
        figures=[make_figure(caption, partial(_draw_deficits, results), 3.3, 1.4)],
        notes=[
            "A set is resampled until its family leads by 3 nats. Infinite bits mean probability 0."
        ],
    )


STUDY = Study(
    "Stimuli on which an ideal learner prefers a flat, a regular or a context-free grammar",
    "Proposed by Perfors, Tenenbaum and Regier; there are no published results",
    run_experiment,
    sizes={"sentences": (60, 60, 120), "items": (3, 5, 10), "seeds": (1, 3, 10)},
)
