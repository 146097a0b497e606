"""Aligning underlying forms with the word that they do not spell."""

import unicodedata
from collections.abc import Sequence

from inducta.adaptor.segmentation.vowels import VOWEL, classify_letter
from inducta.data.corpora.graphemes import Graphemes
from inducta.data.fieldwork.interlinear import STEM, Analysis, Morpheme
from inducta.data.fieldwork.notation import is_spelled

_GAP_COST, _DIACRITIC_COST, _SAME_CLASS_COST, _OTHER_CLASS_COST = 1.0, 0.3, 1.0, 1.6
"""The costs of an insertion or deletion, and of substitutions by how alike the symbols are."""
_MAX_COST_PER_SYMBOL = 0.75
"""A costlier alignment means suppletion, as in `went` for `go ed`, and the word is not split."""
_MAX_CELLS = 100_000


def _compute_substitution_cost(first: str, second: str) -> float:
    first, second = (unicodedata.normalize("NFD", symbol.lower()) for symbol in (first, second))
    if first[0] == second[0]:
        return _DIACRITIC_COST * (first != second)
    is_same_class = (classify_letter(first) == VOWEL) == (classify_letter(second) == VOWEL)
    return _SAME_CLASS_COST if is_same_class else _OTHER_CLASS_COST


def _find_offsets(underlying: Sequence[str], surface: Sequence[str]) -> list[int] | None:
    """Return where each prefix of `underlying` ends in `surface`, by minimum edit distance.

    An inserted symbol goes with what follows it, and of two like symbols the first is deleted.
    """
    if len(underlying) * len(surface) > _MAX_CELLS:
        return None
    rows = [[(_GAP_COST * j, 0, 1) for j in range(len(surface) + 1)]]
    for i, symbol in enumerate(underlying, 1):
        row = [(_GAP_COST * i, 1, 0)]
        for j, other in enumerate(surface, 1):
            moves = (
                (rows[-1][j - 1][0] + _compute_substitution_cost(symbol, other), 1, 1),
                (rows[-1][j][0] + _GAP_COST, 1, 0),
                (row[-1][0] + _GAP_COST, 0, 1),
            )
            row.append(min(moves, key=lambda move: round(move[0], 6)))
        rows.append(row)
    i, j = len(underlying), len(surface)
    if rows[i][j][0] > _MAX_COST_PER_SYMBOL * max(i, j):
        return None
    offsets = [0] * (i + 1)
    while i:
        offsets[i], (_, consumed, produced) = j, rows[i][j]
        i, j = i - consumed, j - produced
    return [*offsets[:-1], len(surface)]


def align_analysis(word: str, analysis: Analysis, graphemes: Graphemes) -> Analysis:
    """Return `analysis` with forms that spell `word`, keeping the given ones as underlying forms.

    A morpheme that no symbol realizes is merged with its neighbor.
    """
    if is_spelled(word, analysis):
        return analysis
    surface, parts = graphemes.split(word), [graphemes.split(m.form) for m in analysis]
    symbols = [symbol for part in parts for symbol in part]
    offsets = _find_offsets(symbols, surface) or [0] + [len(surface)] * len(symbols)
    aligned: list[Morpheme] = []
    start = 0
    for morpheme, part in zip(analysis, parts, strict=True):
        form = "".join(surface[offsets[start] : offsets[start + len(part)]])
        start += len(part)
        underlying = morpheme.underlying or morpheme.form * (morpheme.form.lower() != form.lower())
        current = morpheme._replace(form=form, underlying=underlying)
        if aligned and not (form and aligned[-1].form):
            current = _merge_morphemes(aligned.pop(), current)
        aligned.append(current)
    return tuple(aligned)


def _merge_morphemes(first: Morpheme, second: Morpheme) -> Morpheme:
    label = STEM if STEM in (first.label, second.label) else (first if first.form else second).label
    gloss = "+".join(filter(None, (first.gloss, second.gloss)))
    underlying = " ".join(morpheme.underlying or morpheme.form for morpheme in (first, second))
    return Morpheme(first.form + second.form, label, gloss, underlying)
