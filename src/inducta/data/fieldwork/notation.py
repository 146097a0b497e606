"""The ways in which a list or a spreadsheet cell writes the morphs of a word."""

import re

from inducta.data.fieldwork.interlinear import LABELS, Analysis, Morpheme, parse_morphemes

_ALTERNATIVE_SEPARATOR = re.compile(r",\s+")


def parse_analysis(text: str, word: str) -> Analysis:
    """Parse `ni som a`, `ni @@som @@a`, `ni-som-a`, `ni- som -a` or `ni/prefix som/stem ...`."""
    morphemes = []
    for token in text.replace("@@", "").split():
        form, _, label = token.rpartition("/")
        morphemes.append(Morpheme(form, label) if form and label in LABELS else Morpheme(token))
    if is_spelled(word, tuple(morphemes)) or any(morpheme.label for morpheme in morphemes):
        return tuple(morphemes)
    return parse_morphemes(morpheme.form for morpheme in morphemes)


def parse_alternatives(text: str, word: str) -> list[Analysis]:
    """Parse analyses that commas separate, as in `walk ed, walke d`."""
    parts = [text] if "," in word else _ALTERNATIVE_SEPARATOR.split(text)
    return list(filter(None, (parse_analysis(part, word) for part in parts)))


def is_spelled(word: str, analysis: Analysis) -> bool:
    """Return whether the forms of `analysis` concatenate to `word`, ignoring its spaces."""
    return "".join(morpheme.form for morpheme in analysis) == word.replace(" ", "")
