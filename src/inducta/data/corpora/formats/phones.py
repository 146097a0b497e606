"""Recognizing a transcription whose spaces separate phones, and not words."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

import regex

from inducta.data.corpora.corpus import Sentence

_ARPABET = regex.compile(
    r"(?i)(?:a[aehowxy]|axr|ax-h|e[hlmnry]|eng|i[hxy]|o[wy]|u[hwx]|[cdjstz]h|h[hv]|n[gx]|dx|wh"
    r"|[bdgkpt]cl|[b-df-hj-np-tv-z]|sil|spn?|pau|epi|h#)[0-2]?"
)
"""The phones of CMUdict and TIMIT, with an optional stress digit."""
_MODIFIER = regex.compile(r"[\p{M}\p{Lm}\p{Sk}:'\"`\\~=\d]")
_VOWEL = "[aeiouyæøœɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᵻAEIOUVYQ@{}&]"
_CONSONANT = rf"(?:(?!{_VOWEL})[\p{{Latin}}βθχ])"
_PHONE = regex.compile(rf".?|{_VOWEL}{{2,3}}|{_CONSONANT}{{2}}|{_VOWEL}ɹ|əl")
"""A symbol, a diphthong, an affricate or digraph, or one of eSpeak's rhotic or syllabic units."""
_MIN_PHONE_FRACTION = 0.95


def is_spaced_phones(sentences: Iterable[Sentence]) -> bool:
    """Return whether the tokens are phones in ARPAbet, IPA or SAMPA, some of several letters."""
    counts = Counter(token for sentence in sentences for token in sentence)
    bases = {token: _MODIFIER.sub("", unicodedata.normalize("NFD", token)) for token in counts}
    phone_count = sum(
        count
        for token, count in counts.items()
        if _ARPABET.fullmatch(token) or _PHONE.fullmatch(bases[token])
    )
    has_long_phone = any(len(token) > 1 and token.isascii() for token in counts) or any(
        len(base) > 1 and _PHONE.fullmatch(base) for base in bases.values()
    )
    return has_long_phone and phone_count >= _MIN_PHONE_FRACTION * counts.total()
