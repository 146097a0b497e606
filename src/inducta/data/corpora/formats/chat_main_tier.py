"""The words of a CHAT main tier, following TalkBank's manual and its validator, Chatter."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from inducta.data.corpora.punctuation import is_punctuation

BULLET = r"\x15[^\x15]*\x15|[•·]\d+_\d+-?[•·]"
"""A link to a time span of the recording: as stored, or as CLAN displays it."""
PAUSE = r"\([\d:]*\.[\d.]*\)"
_SEPARATORS = '.?!,;‡„“”"→↗↘⇗⇘≈≋∞≡。？！，、؟،'
_GROUP_STARTS, _GROUP_ENDS = "<‹〔", ">›〕"
_WORD_CHARACTER = rf"[^\s\x15\[\]+(&{_SEPARATORS}{_GROUP_STARTS}{_GROUP_ENDS}]"
_TOKEN = re.compile(
    rf"{BULLET}|\[[^\[\]]*+\]|{PAUSE}"
    r'|\+(?:"/?\.|[/!=]*[.?]+|[<,^+"≈≋])'  # a special terminator or a linker
    rf"|(?:&|{_WORD_CHARACTER}|\()(?:{_WORD_CHARACTER}++|&(?!=)|\+(?![./!?\"\s])|(?!{PAUSE})\()*|\S"
)
_PROSODY = re.compile(
    r"↫[^↫]*↫"  # a repeated segment
    r"|[⌈⌉⌊⌋][2-9]?"  # an overlap point and its index
    r"|[()\x01-\x08]"  # shortening and underlining
    r"|[:^ˈˌ](?!.*@u\b)"  # lengthening, a pause in a word and stress, unless the word is phonetic
    r"|[⁑↑↓↻≠∙∾⤆⤇⍨⁇§⁎°∆∇∬∮▁▔◉☺♋⍥↫]"  # the marks of Conversation Analysis
)
_GREEK_VOICE_MARK = re.compile(r"(?<![Ͱ-Ͽἀ-῿])[ἩΫ](?![Ͱ-Ͽἀ-῿])")
"""The former marks for laughter and yawning, which are letters in a Greek word."""
_WORD_SUFFIX = re.compile(r"(?<=.)[@$].*")
"""A special form marker, a language or a part of speech."""
_EXCLUSION_CODES = ("[/]", "[//]", "[///]", "[/-]", "[/?]", "[e]")
_INCOMPLETE_TERMINATORS = ("+...", "+..?", "+/.", "+/?", "+//.", "+//?", "+!?")
_UNINTELLIGIBLE = ("xxx", "yyy", "www")


class _Kind(Enum):
    WORD = auto()
    NONWORD = auto()
    """An event, a filler or a fragment, which a code can have as its scope."""
    IGNORED = auto()
    PUNCTUATION = auto()
    COMMA = auto()
    INCOMPLETE = auto()
    PAUSE = auto()
    UNINTELLIGIBLE = auto()
    OMISSION = auto()
    ERROR = auto()
    GROUP_START = auto()
    GROUP_END = auto()
    EXCLUSION = auto()
    REPLACEMENT = auto()
    LANGUAGE = auto()


class MainTier(NamedTuple):
    """The words that a %mor tier aligns with, and the annotations that the filters use."""

    words: tuple[str, ...]
    post_pause_indices: set[int]
    """The indices of the `words` that follow a pause or a comma."""
    language: str | None
    defect: str | None
    removed: tuple[str, ...]


def parse_main_tier(text: str) -> MainTier:
    """Parse `text`, applying replacements and omitting retraced material."""
    words: list[str] = []
    kinds: list[_Kind] = []
    pauses: set[int] = set()
    group_starts: list[int] = []
    scope_start, language = 0, None
    for kind, value in map(_classify_token, _TOKEN.findall(text)):
        if kind is _Kind.WORD:
            scope_start = len(words)
            words.append(value)
            continue
        kinds.append(kind)
        match kind:
            case _Kind.PAUSE | _Kind.COMMA:
                pauses.add(scope_start := len(words))
            case _Kind.NONWORD | _Kind.UNINTELLIGIBLE | _Kind.OMISSION:
                scope_start = len(words)
            case _Kind.GROUP_START:
                group_starts.append(len(words))
            case _Kind.GROUP_END if group_starts:
                scope_start = group_starts.pop()
            case _Kind.EXCLUSION | _Kind.REPLACEMENT:
                has_pause = not pauses.isdisjoint(inner := range(scope_start + 1, len(words) + 1))
                pauses.difference_update(inner)
                pauses.update([scope_start] * has_pause)
                words[scope_start:] = parse_main_tier(value).words if value else ()
            case _Kind.LANGUAGE:
                language = value
    punctuation_count = sum(map(kinds.count, (_Kind.PUNCTUATION, _Kind.COMMA, _Kind.INCOMPLETE)))
    removed = ("punctuation",) * punctuation_count
    removed += ("unintelligible",) * kinds.count(_Kind.UNINTELLIGIBLE)
    return MainTier(tuple(words), pauses, language, _find_defect(kinds), removed)


def _find_defect(kinds: list[_Kind]) -> str | None:
    if _Kind.UNINTELLIGIBLE in kinds:
        return "partly unintelligible"
    if _Kind.INCOMPLETE in kinds:
        return "unfinished"
    return "ungrammatical" if _Kind.ERROR in kinds or _Kind.OMISSION in kinds else None


@lru_cache(maxsize=100_000)
def _classify_token(token: str) -> tuple[_Kind, str]:
    """Return the kind of `token`, and its text if it is a word, a replacement or a language."""
    if token[0] == "[":
        return _classify_code(" ".join(token.split()))
    if re.fullmatch(rf"{PAUSE}|#[#\d_:]*", token):  # `#` is the former notation
        return _Kind.PAUSE, ""
    if re.fullmatch(BULLET, token):
        return _Kind.IGNORED, ""
    if token in _GROUP_STARTS or token in _GROUP_ENDS:
        return _Kind.GROUP_START if token in _GROUP_STARTS else _Kind.GROUP_END, ""
    if token in _INCOMPLETE_TERMINATORS:
        return _Kind.INCOMPLETE, ""
    if token in _SEPARATORS or re.fullmatch(r"\+\W*", token):
        return _Kind.COMMA if token in ",‡„，،" else _Kind.PUNCTUATION, ""
    return _classify_word(token)


def _classify_code(code: str) -> tuple[_Kind, str]:
    if code in _EXCLUSION_CODES:
        return _Kind.EXCLUSION, ""
    if code.startswith("[:") and not code.startswith(("[::", "[:=")):
        return _Kind.REPLACEMENT, code[2:-1]
    if code.startswith("[- "):
        return _Kind.LANGUAGE, code[2:-1].strip()
    return _Kind.ERROR if code.startswith(("[*", "[+ gram]")) else _Kind.IGNORED, ""


def _classify_word(token: str) -> tuple[_Kind, str]:
    word = _WORD_SUFFIX.sub("", _GREEK_VOICE_MARK.sub("", _PROSODY.sub("", token)))
    if not word or is_punctuation(word):
        return _Kind.IGNORED, ""
    if word[0] == "&" or word == "0":
        return _Kind.NONWORD, ""
    if word[0] == "0":
        return _Kind.OMISSION, ""
    return (_Kind.UNINTELLIGIBLE, "") if word in _UNINTELLIGIBLE else (_Kind.WORD, word)
