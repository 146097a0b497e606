"""The affixes of a language, and its stems grouped into paradigms."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from inducta.data.fieldwork.interlinear import STEM, Analysis, Morpheme, mark_affix

_EXAMPLE_COUNT = 4


class Affix(NamedTuple):
    """A prefix or a suffix, and the number of `words` that have it.

    form : its underlying form if that is known, and otherwise its only allomorph.
    position : its most frequent distance from the stem, such as -1 before it or 2 after it.
    allomorphs, glosses : most frequent first.
    """

    form: str
    label: str
    position: int
    allomorphs: tuple[str, ...]
    glosses: tuple[str, ...]
    words: int
    examples: tuple[str, ...]


class Paradigm(NamedTuple):
    """The `stems` that occur in exactly these `frames`, such as `~`, `~-ka` and `ni-~`."""

    frames: tuple[str, ...]
    stems: tuple[str, ...]


def _find_stem(word: Analysis) -> int:
    return next((index for index, morpheme in enumerate(word) if morpheme.label == STEM), 0)


def _rank_values[Value](values: Iterable[Value]) -> tuple[Value, ...]:
    return tuple(value for value, _ in Counter(values).most_common())


def _get_citation_form(morpheme: Morpheme) -> str:
    return (morpheme.underlying or morpheme.form).replace(" ", "+")


def list_affixes(words: Sequence[Analysis]) -> list[Affix]:
    """Return the affixes of `words`, most frequent first. Examples are the earliest words."""
    occurrences = defaultdict(list)
    for word in words:
        example, stem_index = "-".join(morpheme.form for morpheme in word), _find_stem(word)
        for index, morpheme in enumerate(word):
            if morpheme.label != STEM:
                occurrence = index - stem_index, morpheme.form, morpheme.gloss, example
                occurrences[_get_citation_form(morpheme), str(morpheme.label)].append(occurrence)
    affixes = []
    for (form, label), group in occurrences.items():
        positions, forms, glosses, examples = map(_rank_values, zip(*group, strict=True))
        details = forms, tuple(filter(None, glosses)), len(examples), examples[:_EXAMPLE_COUNT]
        affixes.append(Affix(form, label, positions[0], *details))
    return sorted(affixes, key=lambda affix: (-affix.words, affix.form))


def list_paradigms(words: Sequence[Analysis]) -> list[Paradigm]:
    """Group the stems that have several forms by their affixes, as signatures (Goldsmith 2001)."""
    frames_by_stem = defaultdict(set)
    for word in words:
        index, forms = _find_stem(word), list(map(_get_citation_form, word))
        parts = (mark_affix(form, m.label) for form, m in zip(forms, word, strict=True))
        frame = "".join("~" if position == index else part for position, part in enumerate(parts))
        frames_by_stem[forms[index]].add(frame)
    groups = defaultdict(list)
    for stem, frames in sorted(frames_by_stem.items()):
        if len(frames) > 1:
            groups[tuple(sorted(frames, key=lambda frame: (len(frame), frame)))].append(stem)
    paradigms = [Paradigm(frames, tuple(stems)) for frames, stems in groups.items()]
    return sorted(paradigms, key=lambda p: (-(len(p.stems) - 1) * len(p.frames), -len(p.frames)))
