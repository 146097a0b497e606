"""Interlinear notation: words, morphemes and glosses, after the Leipzig Glossing Rules."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

PREFIX, STEM, SUFFIX = LABELS = ("prefix", "stem", "suffix")
HYPHENS = "-‐‑–—=+"
_PUNCTUATION = '.,;!?"“”„«»()[]{}…¿¡—–/。，、！？।؟،'
_FINAL_COLON = re.compile(r"(?<![aeiouæøɐɑɒɔəɛɨɪɯʉʊʌ]):$", re.IGNORECASE)
"""After a vowel, a colon marks length."""
_NON_SPEECH = re.compile(r"<<.*>|<[^<>]*>|\*+|[-=_#]+")
"""Pauses, fillers and placeholders, as in `<p:>`, `<<fp>uh>` and `****`."""
_MORPH_TYPES = {
    **dict.fromkeys(("prefix", "proclitic", "prefixing interfix"), PREFIX),
    **dict.fromkeys(("stem", "root", "bound stem", "bound root", "particle"), STEM),
    **dict.fromkeys(("suffix", "enclitic", "suffixing interfix"), SUFFIX),
}


class Morpheme(NamedTuple):
    """A part of a word. `label` is prefix, stem or suffix, or None if it is unspecified.

    underlying : the underlying form, if it is given apart from `form`. Spaces separate several.
    """

    form: str
    label: str | None = None
    gloss: str = ""
    underlying: str = ""


type Analysis = tuple[Morpheme, ...]


def clean_word(token: str) -> str:
    """Return `token` in NFC without surrounding punctuation, or "" if it is not speech."""
    word = _FINAL_COLON.sub("", token.strip(_PUNCTUATION)).strip(_PUNCTUATION)
    return "" if _NON_SPEECH.fullmatch(word) else unicodedata.normalize("NFC", word)


def split_words(text: str) -> tuple[str, ...]:
    """Return the words of a transcription, without punctuation and non-speech marks."""
    return tuple(filter(None, map(clean_word, text.split())))


def parse_morphemes(
    tokens: Iterable[str], glosses: Iterable[str] = (), morph_types: Sequence[str] = ()
) -> Analysis:
    """Parse the `tokens` of one word, such as `ni- som -a` or `ni-som-a`, and their `glosses`.

    morph_types : FLEx's type of each token. Otherwise hyphens, or else glosses, give the labels.
    """
    tokens, glosses = list(map(clean_word, tokens)), list(glosses)
    has_affixes = any(token[0] in HYPHENS or token[-1] in HYPHENS for token in tokens if token)
    morphemes = []
    for index, token in enumerate(tokens):
        if not (forms := re.findall(f"[^{HYPHENS}]+", token.lstrip("*"))):
            continue
        gloss = glosses[index].strip(HYPHENS) if len(glosses) == len(tokens) else ""
        parts = re.findall(f"[^{HYPHENS}]+", gloss) if len(forms) > 1 else [gloss]
        parts = parts if len(parts) == len(forms) else [""] * len(forms)
        label = SUFFIX if token[0] in HYPHENS else PREFIX if token[-1] in HYPHENS else None
        if len(forms) == 1:
            declared = _MORPH_TYPES.get(morph_types[index]) if morph_types else None
            label = declared or label or (STEM if has_affixes else None)
        for form, part in zip(forms, parts, strict=True):
            morphemes.append(Morpheme(form, label, "" if _NON_SPEECH.fullmatch(part) else part))
    return label_by_glosses(morphemes)


def label_by_glosses(morphemes: Sequence[Morpheme]) -> Analysis:
    """Label unlabeled `morphemes`: a stem's gloss is lexical, and an affix's is in capitals."""
    is_lexical = [morpheme.gloss != morpheme.gloss.upper() for morpheme in morphemes]
    if not any(is_lexical) or any(morpheme.label for morpheme in morphemes):
        return tuple(morphemes)
    first = is_lexical.index(True)
    return tuple(
        morpheme._replace(label=STEM if is_lexical[index] else PREFIX if index < first else SUFFIX)
        for index, morpheme in enumerate(morphemes)
    )


def group_by_hyphens(tokens: Sequence[str]) -> list[list[int]]:
    """Return the indices of the `tokens` of each word. A hyphen joins a token to its neighbor."""
    groups: list[list[int]] = []
    for index, token in enumerate(tokens):
        if groups and (token[0] in "-=" or tokens[index - 1][-1] in "-="):
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups


def pair_lines(text: str, morphemes: str, glosses: str) -> list[tuple[str, Analysis]] | None:
    """Return each word of `text` with its analysis, or None if the lines' word counts differ."""
    lines = []
    for line in morphemes, glosses:
        tokens = line.split()
        lines.append([[tokens[i] for i in group] for group in group_by_hyphens(tokens)])
    morpheme_groups, gloss_groups = lines
    if len(gloss_groups) != len(morpheme_groups):
        gloss_groups = [[]] * len(morpheme_groups)
    analyses = list(filter(None, map(parse_morphemes, morpheme_groups, gloss_groups, strict=True)))
    words = split_words(text)
    return list(zip(words, analyses, strict=True)) if len(words) == len(analyses) else None


def mark_affix(text: str, label: str | None) -> str:
    """Return `text` with the hyphen of a prefix or a suffix, as in `ni-` and `-a`."""
    return f"{text}-" if label == PREFIX else f"-{text}" if label == SUFFIX else text
