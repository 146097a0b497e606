"""Choosing the words whose correction would teach the model most."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence

from inducta.adaptor.segmentation.morphology.analysis import WordAnalysis

_COVERED_DISCOUNT = 0.4
"""The factor by which a morph's value falls with each known or chosen word that has it."""


def _list_candidate_morphs(analysis: WordAnalysis) -> list[str]:
    splits = analysis.morphs, *(morphs for morphs, _ in analysis.alternatives)
    return sorted({morph.lower() for morphs in splits for morph in morphs})


def suggest_words(analyses: Sequence[WordAnalysis], count: int) -> list[WordAnalysis]:
    """Return `count` uncertain `analyses` whose candidate morphs are frequent and little checked.

    The choice is greedy. Gains only fall, so a stale one is recomputed when it reaches the top.
    """
    usable = [analysis for analysis in analyses if not analysis.error]
    candidates = list(map(_list_candidate_morphs, usable))
    uncertainty, covered = dict[str, float](), Counter[str]()
    for analysis, morphs in zip(usable, candidates, strict=True):
        covered.update(morphs if analysis.known else ())
        for morph in morphs:
            uncertainty[morph] = uncertainty.get(morph, 0) + 1 - analysis.confidence

    def compute_gain(index: int) -> float:
        values = (
            math.log1p(uncertainty[m]) * _COVERED_DISCOUNT ** covered[m] for m in candidates[index]
        )
        return (1 - usable[index].confidence) * sum(values)

    heap = [(-compute_gain(i), i) for i, analysis in enumerate(usable) if analysis.confidence < 1]
    heapq.heapify(heap)
    chosen: list[WordAnalysis] = []
    while heap and len(chosen) < count:
        stale_priority, index = heapq.heappop(heap)
        if (priority := -compute_gain(index)) > stale_priority:
            heapq.heappush(heap, (priority, index))
        else:
            chosen.append(usable[index])
            covered.update(candidates[index])
    return chosen
