"""For the classroom: does a learner find the regular grammars in children's songs?"""

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import mean
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from inducta.induction.result import Induction
from inducta.plotting.matplotlib_style import DARK_BLUE, LIGHT_BLUE
from inducta.studies.frame import Cell, Comparison, Findings, ResultTable, Settings, Study
from inducta.studies.mdl import common
from inducta.studies.mdl.song_lyrics import SONGS, Song

_FAMILY_LABELS = {"one-state": "any string", "flat": "list of lines", "regular": "regular"}
_MIN_TEMPLATE_FRACTION = 0.99


class SongTrial(NamedTuple):
    """The grammars induced from one song with one seed."""

    results: dict[str, Induction]
    """The best grammar of each family."""
    template_fraction: float
    """The fraction of the regular grammar's lines that match the song's template."""
    novel_fraction: float
    """The fraction of the regular grammar's lines that are not in the song."""

    @property
    def winner(self) -> str:
        """The narrowest family that contains the grammar with the shortest description."""
        return min(self.results.values(), key=lambda result: result.total_bits).family


def _run_trial(song: Song, settings: Settings, seed: int) -> SongTrial:
    """Induce a grammar of each family from `song`, with each line as a sentence."""
    corpus = dict.fromkeys(song.lines, settings.sizes["hearings"])
    search = partial(common.run_search, corpus, settings, seed)
    results = {family: search(family=family) for family in _FAMILY_LABELS}
    grammar = results["regular"].grammar
    novel_fraction = common.estimate_fraction(grammar, lambda line: " ".join(line) not in corpus)
    return SongTrial(results, common.estimate_fraction(grammar, song.match_line), novel_fraction)


def _compute_mean_bits(trials: Sequence[SongTrial], family: str) -> float:
    return mean(trial.results[family].total_bits for trial in trials)


def _draw_bits(trials_by_song: Mapping[str, Sequence[SongTrial]], axes: Axes) -> None:
    rows = np.arange(len(trials_by_song))
    colors = DARK_BLUE, LIGHT_BLUE, "#d55e00"  # distinguishable in grayscale
    for index, (family, label) in enumerate(_FAMILY_LABELS.items()):
        bits = [_compute_mean_bits(trials, family) for trials in trials_by_song.values()]
        axes.barh(rows + (index - 1) / 4, bits, height=1 / 4, color=colors[index], label=label)
    axes.set(yticks=rows, yticklabels=list(trials_by_song), xlabel="bits for grammar and song")
    axes.invert_yaxis()


def run_experiment(settings: Settings) -> Findings:
    """Compare each song's regular grammar with its flat and one-state grammars."""
    trials_by_song, comparisons, outcomes, appendix = {}, [], {}, []
    rows: list[Sequence[Cell]] = []
    for name, song in common.iter_with_progress(list(SONGS.items()), "Learning songs"):
        trials = [_run_trial(song, settings, seed) for seed in settings.seeds]
        trials_by_song[name] = trials
        best = min(trials, key=lambda trial: trial.results["regular"].total_bits)
        comparisons.append(Comparison(f"{name}: family", song.published_family, best.winner))
        outcomes[f"{name}: a regular grammar wins, and generates '{song.template}'"] = [
            trial.winner == "regular" and trial.template_fraction >= _MIN_TEMPLATE_FRACTION
            for trial in trials
        ]
        bits = (_compute_mean_bits(trials, family) for family in _FAMILY_LABELS)
        rows.append((name, *bits, mean(trial.novel_fraction for trial in trials)))
        if best.winner == "regular" and best.novel_fraction:
            appendix.append(common.build_rule_table(name, best.results["regular"]))
    header = ("song", *_FAMILY_LABELS.values(), "fraction of new lines")
    caption = "Each song under three kinds of grammar. Shorter is better."
    draw_bits = partial(_draw_bits, trials_by_song)
    return Findings(
        comparisons=comparisons,
        rates=common.compute_rates(outcomes),
        tables=[ResultTable("Mean description lengths, in bits", header, rows)],
        appendix=appendix,
        figures=[common.make_figure(caption, draw_bits, 3.0, 0.5 * len(SONGS))],
        notes=[
            "The talk presents Teddy Bear and Mary Mack as regular grammars, and asks whether the"
            " model would learn them; it gives no results. A grammar generates a template if"
            f" {_MIN_TEMPLATE_FRACTION:.0%} of its lines match it. The appendix lists the winning"
            " grammars that generate new lines.",
            "A regular grammar can reuse a fixed phrase across lines, but it cannot express"
            " 'repeat the last word'. For Mary Mack it needs new states for every repeated word.",
        ],
    )


STUDY = Study(
    "Children's songs as regular grammars",
    common.PERFORS,
    run_experiment,
    sizes={"seeds": (2, 10, 20), "hearings": (1, 1, 1)},
)
