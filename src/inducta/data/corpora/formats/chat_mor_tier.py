"""The %mor and %gra tiers of CHAT, in the classic MOR style or the UD style."""

import re
from collections.abc import Container, Sequence
from functools import lru_cache
from typing import NamedTuple

from inducta.data.corpora.formats.chat_main_tier import BULLET
from inducta.data.corpora.records import Word

_ITEM = re.compile(rf"{BULLET}|\[[^\[\]]*+\]|(\S*\|\S*?(?=\+?[./!?\"]*(?:\s|$))|\S+)")
"""An item, without a terminator that is attached to it. A bullet or a code gives an empty group."""
_NONWORD_ITEM = re.compile(r"[^|]*|(cm|end|beg|[be]q2?)\|\1|punct\|\W*|\*?0.*|\w+\|(xxx|yyy|www)")
"""Punctuation, an omitted word or unintelligible speech: not a word of the main tier."""
_CLITIC_BOUNDARY = re.compile(r"([~$])(?=[^|~$]+\|)")
_COMPOUND_TAG = re.compile(r"\+[^+|]*\|")
_TRANSLATION = re.compile(r"(-[A-Z][a-z][\w\[\]]*=[A-Z\d][\w,]*)|(?<=.)=(?:[^-&+]|-(?![A-Z\d]))*")
"""A translation after `=`, or in group 1 a keyed feature such as `-Number=Plur`."""
_LAST_CLITIC = re.compile(r"(.+?)(n['’]t|['’][^'’]+)")


class _Analysis(NamedTuple):
    tag: str
    lemma: str
    features: tuple[str, ...]
    morphemes: tuple[str, ...]


class _Item(NamedTuple):
    """The analyses of a word and its clitics. An item that is not a word has none."""

    analyses: tuple[_Analysis, ...] = ()
    host_index: int = 0


def split_mor_words(mor_tier: str) -> tuple[str, ...]:
    """Return the items of `mor_tier` that are words."""
    return tuple(text for text in _ITEM.findall(mor_tier) if _parse_item(text).analyses)


def align_mor_tier(
    forms: Sequence[str], post_pause_indices: Container[int], mor_tier: str, gra_tier: str
) -> tuple[Word, ...]:
    """Return `forms` as tagged words with their clitics separate, or () if they do not align.

    The words have no relations unless `gra_tier` has an entry for each of them.
    """
    items = [_parse_item(text) for text in _ITEM.findall(mor_tier) if text]
    if sum(bool(item.analyses) for item in items) != len(forms):
        return ()
    relations = list(map(_parse_relation, gra_tier.split()))
    position_count = sum(len(item.analyses) or 1 for item in items)
    if len(relations) not in (position_count, position_count - (not items[-1].analyses)):
        relations = [("", None)] * position_count
    words: list[Word] = []
    form_index = position = 0
    for analyses, host_index in items:
        for index, analysis in enumerate(analyses):
            form, is_clitic = forms[form_index] if index == host_index else analysis.lemma, False
            if index > host_index and (match := _LAST_CLITIC.fullmatch(words[-1].form)):
                words[-1], form, is_clitic = words[-1]._replace(form=match[1]), match[2], True
            relation, head = relations[position + index]
            follows_pause = index == 0 and form_index in post_pause_indices
            context = relation, position + index + 1, head, follows_pause, is_clitic
            words.append(Word._make((form, *analysis, *context)))
        form_index += bool(analyses)
        position += len(analyses) or 1
    return tuple(words)


@lru_cache(maxsize=100_000)
def _parse_relation(entry: str) -> tuple[str, int | None]:
    """Return the relation and the head of an `entry` such as `1|2|SUBJ`."""
    if not (match := re.fullmatch(r"\d+\|(\d{1,9})\|(.+)", entry)):
        return "", None
    relation = match[2].lower().replace(":", "-")
    # Some releases give the root a head other than 0, so it is identified by its label.
    return relation, None if relation.endswith("root") else int(match[1])


@lru_cache(maxsize=100_000)
def _parse_item(text: str) -> _Item:
    """Parse `text`, in which `$` follows a proclitic and `~` precedes an enclitic."""
    if _NONWORD_ITEM.fullmatch(text):
        return _Item()
    parts = _CLITIC_BOUNDARY.split(text.partition("^")[0])  # the first of several analyses
    return _Item(tuple(map(_parse_analysis, parts[::2])), parts[1::2].count("$"))


def _parse_analysis(text: str) -> _Analysis:
    """Parse one word or clitic, such as `un#v|tie-PAST`.

    MOR writes a suffix as `-PL`, a fused feature as `&PAST`, a compound as `+n|ice+n|cream` and
    a translation after `=`. UD features, such as `-Fin-Past-S3`, form a single morpheme.
    """
    pos, _, mor = text.partition("|")
    *prefixes, tag = pos.split("#")
    stems = _TRANSLATION.sub(r"\1", _COMPOUND_TAG.sub("+", mor))
    base, *suffixes = re.split(r"(?<=.)-(?=\w)", stems.lstrip("+"))
    lemma, *fused = base.split("&")
    pairs = (feature.rpartition("=") for suffix in suffixes for feature in suffix.split("&"))
    features = (*fused, *(key if key and value == "Yes" else value for key, _, value in pairs))
    if any(re.match("[A-Z][a-z]", suffix) for suffix in suffixes):
        suffixes = ["-".join(suffixes)]
    morphemes = (
        *(f"{prefix}#" for prefix in prefixes),
        *filter(None, base.split("+")),
        *(f"-{suffix}" for suffix in suffixes),
    )
    return _Analysis(tag or "?", lemma or text, features, morphemes or (text,))
